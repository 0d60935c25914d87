"""Find a Markov blanket, for the feature selector and for the Bayesian network."""

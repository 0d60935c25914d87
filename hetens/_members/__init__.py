"""Clone, seed, route to and fit any one estimator. Start at ``recipe.py``."""

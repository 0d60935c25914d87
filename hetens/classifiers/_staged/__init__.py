"""Classifiers that learn in rounds, and take the number of rounds from held-out rows."""

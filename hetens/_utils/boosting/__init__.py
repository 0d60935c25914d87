"""Gradient boosting of symmetric trees, for a classifier and for the view that screens with it."""

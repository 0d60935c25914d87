"""Gradient boosting of symmetric trees, for a classifier and for the views that screen with it."""

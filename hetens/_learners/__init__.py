"""The bases of hetens's own classifiers."""

"""Scorers, the metrics that their names stand for, and the kernels that make them fast."""

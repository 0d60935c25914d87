"""The kernels behind the metrics, and any scorer as an objective over many blends."""

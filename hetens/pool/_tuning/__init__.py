"""The inner search of the paper's members."""

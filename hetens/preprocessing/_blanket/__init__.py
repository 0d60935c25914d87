"""Find the columns that make the label independent of all others."""

"""Turn a table that has been read into features."""

"""Read a raw table as numbers, dates and categories."""

"""The preprocessing of Bogaert and Delaere (2023)."""

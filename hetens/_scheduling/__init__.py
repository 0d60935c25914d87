"""Fit the members in order, in parallel and on time, and collect their scores."""

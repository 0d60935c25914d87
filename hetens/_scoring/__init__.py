"""Scorers, the metrics that their names stand for, and the kernels that make them fast.

A scorer's name and its fast path both lead to a metric's function, and other packages need both.
So those functions are defined here, and ``hetens.metrics`` publishes them.
"""

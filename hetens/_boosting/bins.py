"""Turn each column into one byte a row."""

import numpy as np
from numpy.typing import NDArray

from hetens._utils.deadline import check_deadline
from hetens._utils.types import Floats, Reals

Bins = NDArray[np.uint8]  # of shape (n_columns, n_rows)

N_EDGES = 255
_SAMPLED_ROWS = 20_000
_MANY_ROWS = 1000


def find_edges(X: Reals, rng: np.random.Generator) -> Floats:
    """Return each column's sorted edges, in shape (n_columns, 255). An edge may repeat."""
    if len(X) > _SAMPLED_ROWS:
        X = X[rng.choice(len(X), _SAMPLED_ROWS, replace=False)]
    return np.array([_edges(column) for column in X.T])


def to_bins(X: Reals, edges: Floats) -> Bins:
    """Return how many edges lie below each value. NaN lies above them all."""
    bins = np.empty(X.shape[::-1], dtype=np.uint8)
    for j, column in enumerate(X.T):
        check_deadline()
        bins[j] = (
            edges[j].searchsorted(column) if len(X) < _MANY_ROWS else _bisect(edges[j], column)
        )
    return bins


def _bisect(edges: Floats, column: Reals) -> Bins:
    """Search for all rows in step. Without branches, that is four times as fast as NumPy's."""
    column = np.ascontiguousarray(column, dtype=np.float64)
    if edges[0] == edges[-1]:  # as for a one-hot column
        return (~(column <= edges[0])).view(np.uint8) * np.uint8(N_EDGES)
    below = np.zeros(len(column), dtype=np.uint8)
    for step in (128, 64, 32, 16, 8, 4, 2, 1):
        below += (~(column <= edges[step - 1 :].take(below))).view(np.uint8) * np.uint8(step)
    return below


def _edges(column: Reals) -> Floats:
    values = np.sort(column[np.isfinite(column)]).astype(np.float64)
    gaps = np.flatnonzero(values[1:] != values[:-1])
    if not len(gaps):
        return np.full(N_EDGES, values[0] if len(values) else 0.0)
    # Half by rows and half by distinct values: the tail of a mostly constant column keeps its bins.
    places = ((gaps + 1) / len(values) + np.arange(1, len(gaps) + 1) / (len(gaps) + 1)) / 2
    levels = (np.arange(N_EDGES) + 0.5) / N_EDGES
    nearest = gaps[np.searchsorted((places[1:] + places[:-1]) / 2, levels)]
    return values[nearest] / 2 + values[nearest + 1] / 2

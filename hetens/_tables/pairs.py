"""Score a customer both ways where a column of two values holds neither of them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from hetens._tables.cells import GOLDEN, has_two_values
from hetens._tables.shifts import LEAST_ROWS, RARELY_BLANK
from hetens._tables.table import CleanTable
from hetens._utils.types import Floats, Indices


class Variants(NamedTuple):
    """A table with several variants of some rows: the row that each stands for, and its weight."""

    table: CleanTable
    rows: Indices
    weights: Floats

    def mean(self, outputs: Floats) -> Floats:
        """Return probabilities for each of the original rows."""
        starts = np.flatnonzero(np.diff(self.rows, prepend=-1))
        return np.add.reduceat((outputs.T * self.weights).T, starts).clip(max=1)


def learn_pairs(table: CleanTable) -> Floats:
    """Return a row for each column of two values.

    It has the column's position, the two values, the share of the second, and 1 if training had
    enough blanks to learn what they mean.
    """
    pairs = []
    for j, (kind, column) in enumerate(zip(table.kinds, table.values.T, strict=True)):
        if kind in ("number", "category") and has_two_values(column):
            filled = column[~np.isnan(column)]
            low, high, n_blank = filled.min(), filled.max(), len(column) - len(filled)
            knows_blanks = n_blank >= min(LEAST_ROWS, RARELY_BLANK * len(column))
            pairs.append([j, low, high, np.mean(filled == high), knows_blanks])
    return np.array(pairs, dtype=np.float64).reshape(-1, 5)


def fill_both_ways(table: CleanTable, pairs: Floats) -> Variants | None:
    """Return variants in which each open cell has either value, as often as training had it."""
    positions, (low, high, share, knows_blanks) = pairs[:, 0].astype(np.intp), pairs.T[1:]
    cells = table.values[:, positions]
    is_blank = np.isnan(cells)
    # Beside codes such as 0 and 1, another number is a new code. Beside two prices, it is a price.
    is_open = is_blank | ((high - low == 1) & (cells != low) & (cells != high))
    if not is_open.any():
        return None
    for i in np.flatnonzero(knows_blanks):
        is_open[:, i] &= ~is_blank[:, i] | pd.notna(table.unseen.get(positions[i]))
    # Each open cell has its second value along an arc of one circle. The pieces between the arcs'
    # ends are the variants: two for each cell at most, where all combinations would be 2 ** k.
    starts = is_open * ((is_open.cumsum(axis=1) - 1) * GOLDEN % 1)
    ends = np.sort(np.hstack([starts, is_open * ((starts + share) % 1)]), axis=1)
    lengths = np.diff(ends, append=1, axis=1)
    rows, pieces = np.nonzero(lengths)
    middles = ends[rows, pieces] + lengths[rows, pieces] / 2
    filled = np.where((middles[:, None] - starts[rows]) % 1 < share, high, low)
    varied = table[rows]
    varied.values[:, positions] = np.where(is_open[rows], filled, varied.values[:, positions])
    return Variants(replace(varied, unseen={}), rows, lengths[rows, pieces])

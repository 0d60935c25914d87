"""Grow and apply symmetric trees, in which all nodes of a level ask the same question.

A level then costs a few array operations whatever its number of nodes, which suits NumPy. Sums of
gradients and of curvatures travel together as complex numbers, to halve the passes over the rows.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hetens._boosting.bins import Bins
from hetens._boosting.margins import base_margins, expected_targets, targets_of
from hetens._rows.labelled import LabelledRows
from hetens._utils.deadline import check_deadline
from hetens._utils.parameters import check_number
from hetens._utils.types import Floats, Indices, Reals

MAX_DEPTH = 8  # a leaf's number fits in a byte

# A tree sees 16 bins as one, from a random start: few thresholds each, and all of them in the end.
_SHIFT, _WIDTH, _N_COARSE = 4, 16, 17
_RUNNING_SUM = np.tri(_N_COARSE, dtype=np.float32)
_LEAST_COLUMNS, _USUAL_COLUMNS = 5, 24
_EXPLORATION, _MEMORY = 0.3, 0.99
_BLOCK_CELLS = 2**18  # trees times rows, to stay in the processor's cache
_MANY_ROWS = 2000
_USUAL_ROWS, _RATE_POWER, _MAX_RATE = 5000, 0.4, 0.3


class Trees(NamedTuple):
    """A row goes right at a level if its bin in ``columns`` is above the one in ``thresholds``."""

    columns: Indices  # (n_trees, depth)
    thresholds: NDArray[np.uint8]  # (n_trees, depth)
    leaves: Reals  # (n_trees, n_outputs, 2**depth)


def tree_margins(trees: Trees, bins: Bins) -> Floats:
    """Return the sum of the trees' leaves, in shape (n_outputs, n_rows)."""
    while bins.shape[1] >= _MANY_ROWS and 2 * trees.columns.shape[1] <= MAX_DEPTH:
        trees = _in_pairs(trees)
    n_trees, n_outputs, n_leaves = trees.leaves.shape
    margins = np.zeros((n_outputs, bins.shape[1]))
    step = max(_BLOCK_CELLS // bins.shape[1], 1)
    for start in range(0, n_trees, step):
        check_deadline()
        columns, thresholds, leaves = Trees._make(part[start : start + step] for part in trees)
        cells = _leaves_of(bins, columns, thresholds) + n_leaves * np.arange(len(leaves))[:, None]
        for output in range(n_outputs):
            margins[output] += leaves[:, output].astype(np.float64).take(cells).sum(axis=0)
    return margins


def _in_pairs(trees: Trees) -> Trees:
    """Join each two trees into one of twice the depth, whose leaf is looked up once."""
    if len(trees.leaves) % 2:
        trees = Trees._make(np.concatenate([part, np.zeros_like(part[:1])]) for part in trees)
    n_pairs, n_outputs = len(trees.leaves) // 2, trees.leaves.shape[1]
    sums = trees.leaves[::2, :, None, :].astype(np.float64) + trees.leaves[1::2, :, :, None]
    columns, thresholds = trees.columns.reshape(n_pairs, -1), trees.thresholds.reshape(n_pairs, -1)
    return Trees(columns, thresholds, sums.reshape(n_pairs, n_outputs, -1))


def _leaves_of(bins: Bins, columns: Indices, thresholds: Bins) -> Bins:
    leaf = np.zeros((len(columns), bins.shape[1]), dtype=np.uint8)
    for level in reversed(range(columns.shape[1])):
        leaf += leaf
        leaf += (bins[columns[:, level]] > thresholds[:, level, None]).view(np.uint8)
    return leaf


def sample_rows(
    gradient: Reals, curvature: Reals, n_wanted: float, rng: np.random.Generator
) -> tuple[Indices, NDArray[np.complex64]]:
    """Draw rows by the size of their gradients (Ibragimov & Gusev 2019).

    Returns their positions, and gradients and curvatures that sum to those of all rows on average.
    """
    chance = np.sqrt((gradient**2 + 0.1 * curvature).sum(axis=0))
    chance *= n_wanted / max(chance.sum(), 1e-20)
    rows = np.flatnonzero(rng.random(len(chance), dtype=np.float32) < chance)
    chance = np.minimum(chance.take(rows), 1)
    return rows, paired(*(part.take(rows, axis=1) / chance for part in (gradient, curvature)))


def paired(gradient: Reals, curvature: Reals) -> NDArray[np.complex64]:
    pairs = np.empty(gradient.shape, dtype=np.complex64)
    pairs.real, pairs.imag = gradient, curvature
    return pairs


def sum_by_cell(
    cells: Indices, pairs: NDArray[np.complex64], n_cells: int
) -> NDArray[np.complex64]:
    """Add each row's pairs to all its ``cells``, of shape (n_rows, k), for each output."""
    sums = np.zeros((len(pairs), n_cells), dtype=np.complex64)
    for total, values in zip(sums, pairs, strict=True):
        np.add.at(total, cells.ravel(), values.repeat(cells.shape[1]))
    return sums


class Booster:
    """A fit under way. ``gains`` tells how much each column has lowered the loss."""

    def __init__(
        self,
        bins: Bins,
        rows: LabelledRows,
        rng: np.random.Generator,
        *,
        depth: int,
        learning_rate: float,
        l2: float = 3.0,
        column_share: float = 0.4,
        usual_rows: int = 4000,
    ) -> None:
        self.bins, self.rng = bins, rng
        self.depth, self.learning_rate, self.l2 = depth, learning_rate, l2
        n_columns, n_rows = bins.shape
        self.weights = None if (rows.weights == 1).all() else rows.weights.astype(np.float32)
        self.targets, self.base = targets_of(rows), base_margins(rows)
        self.margins = self.base.repeat(n_rows, axis=1).astype(np.float32)
        self.n_rows = min(max(n_rows / 2, 50), usual_rows * max(n_rows / 10_000, 1) ** 0.5)
        wanted = min(round(column_share * n_columns), max(_USUAL_COLUMNS, n_columns // 8))
        self.n_columns = min(max(wanted, _LEAST_COLUMNS), n_columns)
        self.gains, self._recent_gains, self._recent_draws = np.zeros((3, n_columns))

    def derivatives(self) -> tuple[Reals, Reals]:
        """Return the negative gradient of the loss and its curvature, shaped like the margins."""
        expected = expected_targets(self.margins)
        gradient, curvature = self.targets - expected, expected * (1 - expected)
        if self.weights is None:
            return gradient, curvature
        return gradient * self.weights, curvature * self.weights

    def grow(self, n_trees: int) -> Trees:
        """Add trees, and return them."""
        columns, thresholds, leaves = zip(*(self._add_tree() for _ in range(n_trees)), strict=True)
        return Trees(np.array(columns), np.array(thresholds), np.array(leaves))

    def _add_tree(self) -> tuple[Indices, Bins, Reals]:
        check_deadline()
        gradient, curvature = self.derivatives()
        rows, pairs = sample_rows(gradient, curvature, self.n_rows, self.rng)
        columns, thresholds = self._find_splits(rows, pairs, self._draw_columns())
        # The sample chose the splits; all rows set the leaves.
        leaf = _leaves_of(self.bins, columns[None], thresholds[None])[0].astype(np.intp)
        sums = sum_by_cell(leaf[:, None], paired(gradient, curvature), 2**self.depth)
        leaves = self.learning_rate * sums.real / (sums.imag + self.l2)
        self.margins += leaves.take(leaf, axis=1)
        return columns, thresholds, leaves

    def _draw_columns(self) -> Indices:
        """Draw mostly the columns that have gained of late, so that useless ones cost little."""
        keys = self.rng.exponential(size=len(self.gains))
        if (total := self._recent_gains.sum()) > 0:
            merit = self._recent_gains + total / self._recent_draws.sum()
            merit /= self._recent_draws + 1
            keys /= _EXPLORATION + (1 - _EXPLORATION) * merit * len(merit) / merit.sum()
        drawn = keys.argsort()[: self.n_columns]
        self._recent_draws[drawn] += 1
        self._recent_draws *= _MEMORY
        self._recent_gains *= _MEMORY
        return drawn

    def _find_splits(
        self, rows: Indices, pairs: NDArray[np.complex64], drawn: Indices
    ) -> tuple[Indices, Bins]:
        k = len(drawn)
        offsets = self.rng.integers(_WIDTH, size=k, dtype=np.int32)
        coarse = (self.bins[drawn].take(rows, axis=1) + offsets[:, None]) >> _SHIFT
        cells = np.ascontiguousarray((coarse * k + np.arange(k, dtype=np.int32)[:, None]).T)
        left = _running_sums(cells.astype(np.intp), pairs, 1)
        node = np.zeros(len(rows), dtype=np.intp)
        columns, thresholds = np.empty(self.depth, np.intp), np.empty(self.depth, np.uint8)
        for level in range(self.depth):
            right = left[..., -1:, :] - left
            scores = left[0] ** 2 / (left[1] + self.l2) + right[0] ** 2 / (abs(right[1]) + self.l2)
            scores = scores.reshape(-1, _N_COARSE, k).sum(axis=0)
            gains = scores[:-1] - scores[-1]
            cut, j = divmod(int(gains.argmax()), k)
            columns[level], thresholds[level] = drawn[j], (cut + 1) * _WIDTH - 1 - offsets[j]
            self.gains[drawn[j]] += max(gains[cut, j], 0)
            self._recent_gains[drawn[j]] += max(gains[cut, j], 0)
            if level == self.depth - 1:
                break
            # Only the smaller side is counted. The other is what remains.
            goes_right = coarse[j] > cut
            few_go_right = 2 * np.count_nonzero(goes_right) < len(rows)
            few = np.flatnonzero(goes_right if few_go_right else ~goes_right)
            moved = cells.take(few, axis=0) + (node[few] * (_N_COARSE * k))[:, None]
            part = _running_sums(moved, pairs.take(few, axis=1), 2**level)
            left = np.concatenate([left - part, part] if few_go_right else [part, left - part], 2)
            node += goes_right * 2**level
        return columns, thresholds


def _running_sums(cells: Indices, pairs: NDArray[np.complex64], n_nodes: int) -> Reals:
    """Return sums up to each bin, in shape (2, n_outputs, n_nodes, n_bins, n_columns)."""
    k = cells.shape[1]
    sums = sum_by_cell(cells, pairs, n_nodes * _N_COARSE * k).reshape(-1, _N_COARSE, k)
    running = _RUNNING_SUM @ sums.view(np.float32)
    return running.reshape(len(pairs), n_nodes, _N_COARSE, k, 2).transpose(4, 0, 1, 2, 3).copy()


def scaled_rate(learning_rate: float, n_rows: int) -> float:
    """Return a booster's rate for this many rows, which keeps its rounds within bounds."""
    rate = check_number(learning_rate, "learning_rate", ends="()")
    return min(rate * (n_rows / _USUAL_ROWS) ** _RATE_POWER, _MAX_RATE)

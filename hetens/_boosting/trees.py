"""Grow and apply symmetric trees, in which all nodes of a level ask the same question.

A level then costs a few array operations whatever its number of nodes, which suits NumPy. Sums of
gradients and of curvatures travel together as complex numbers, to halve the passes over the rows.

On few rows it is the number of operations that costs. So trees grow in bunches, from the same
gradients but each with its own rows and columns. On many rows a bunch is one tree.
"""

from functools import cache, reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hetens._boosting.bins import Bins
from hetens._boosting.margins import base_margins, expected_targets, targets_of
from hetens._rows.labelled import LabelledRows
from hetens._utils.deadline import check_deadline
from hetens._utils.parameters import check_number
from hetens._utils.types import Floats, Indices, Mask, Reals

MAX_DEPTH = 8  # a leaf's number fits in a byte

# A tree sees 16 bins as one, from a random start: few thresholds each, and all of them in the end.
_WIDTH = 16
_FEW_ROWS = 2500  # on fewer, a tree tries half of the usual thresholds and columns
_BUNCH_TREES, _BUNCH_CELLS = 15, 200_000  # trees times margins times drawn columns
# A bunch's trees may all agree. So that it cannot overshoot, their rates sum to less than Newton's
# whole step, and their leaves to a bounded change in the log-odds.
_BUNCH_RATE, _MAX_CHANGE = 0.95, 3.0
_LEAST_COLUMNS, _USUAL_COLUMNS = 5, 24
_EXPLORATION, _MEMORY = 0.3, 0.99
_BLOCK_CELLS = 2**18  # trees times rows, to stay in the processor's cache
_MANY_ROWS = 2000
USUAL_ROWS, _RATE_POWER, _MAX_RATE = 5000, 0.4, 0.3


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
    gradient: Reals, curvature: Reals, n_wanted: float, rng: np.random.Generator, n_samples: int = 1
) -> tuple[Indices, NDArray[np.complex64]]:
    """Draw rows by the size of their gradients (Ibragimov & Gusev 2019).

    Returns their positions, and gradients and curvatures that sum to those of all rows on average.
    Each further sample is drawn from another copy of the rows, whose positions count on.
    """
    chance = np.sqrt(reduce(np.add, gradient**2 + 0.1 * curvature))
    chance *= n_wanted * 2**16 / max(chance.sum(), 1e-20)  # 16 random bits are quicker than a float
    size = n_samples * len(chance)
    draws = rng.bit_generator.random_raw(size // 4 + 1).view(np.uint16)[:size]
    places = np.flatnonzero(draws.reshape(n_samples, -1) < chance)
    rows = places - places // len(chance) * len(chance)  # far quicker than %
    chance = np.minimum(chance.take(rows) / 2**16, 1)
    return places, paired(*(part.take(rows, axis=1) / chance for part in (gradient, curvature)))


def paired(gradient: Reals, curvature: Reals) -> NDArray[np.complex64]:
    pairs = np.empty(gradient.shape, dtype=np.complex64)
    pairs.real, pairs.imag = gradient, curvature
    return pairs


def sum_by_cell(
    cells: Indices, pairs: NDArray[np.complex64], n_cells: int
) -> NDArray[np.complex64]:
    """Add each row's pairs to all its ``cells``, of shape (n_rows, k), for each output."""
    sums, k = np.zeros((len(pairs), n_cells), dtype=np.complex64), cells.shape[1]
    for total, values in zip(sums, pairs, strict=True):
        np.add.at(total, cells.ravel(), values.repeat(k) if k > 1 else values)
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
        thrift = 2 if n_rows < _FEW_ROWS else 1
        self.width, usual_columns = _WIDTH * thrift, _USUAL_COLUMNS // thrift
        wanted = min(round(column_share * n_columns), max(usual_columns, n_columns // 8))
        self.n_columns = min(max(wanted, _LEAST_COLUMNS), n_columns)
        self.gains, self._recent_gains, self._recent_draws = np.zeros((3, n_columns))
        room = min(_BUNCH_RATE / learning_rate, _BUNCH_CELLS / (self.margins.size * self.n_columns))
        self.n_trees = min(max(int(room), 1), _BUNCH_TREES)
        self._waiting: list[tuple[np.ndarray, ...]] = []

    def derivatives(self) -> tuple[Reals, Reals]:
        """Return the negative gradient of the loss and its curvature, shaped like the margins."""
        expected = expected_targets(self.margins)
        gradient, curvature = self.targets - expected, expected * (1 - expected)
        if self.weights is None:
            return gradient, curvature
        return gradient * self.weights, curvature * self.weights

    def grow(self, n_trees: int) -> Trees:
        """Add trees, and return them. The rest of their last bunch is in the margins already."""
        while len(self._waiting) < n_trees:
            self._waiting += zip(*self._add_bunch(), strict=True)
        grown, self._waiting = self._waiting[:n_trees], self._waiting[n_trees:]
        columns, thresholds, leaves, gains = map(np.array, zip(*grown, strict=True))
        np.add.at(self.gains, columns, gains)
        return Trees(columns, thresholds, leaves)

    def _add_bunch(self) -> tuple[Indices, Bins, Reals, Floats]:
        check_deadline()
        gradient, curvature = self.derivatives()
        samples = sample_rows(gradient, curvature, self.n_rows, self.rng, self.n_trees)
        columns, thresholds, gains = self._find_splits(*samples, self._draw_columns())
        np.add.at(self._recent_gains, columns, gains)
        # The samples chose the splits; all rows set the leaves.
        n_leaves, limit = 2**self.depth, _MAX_CHANGE / self.n_trees
        starts = n_leaves * np.arange(self.n_trees)[:, None]
        cells = _leaves_of(self.bins, columns, thresholds) + starts
        sums = sum_by_cell(cells.T, paired(gradient, curvature), self.n_trees * n_leaves)
        leaves = (self.learning_rate * sums.real / (sums.imag + self.l2)).clip(-limit, limit)
        for of_tree in cells:
            self.margins += leaves.take(of_tree, axis=1, mode="wrap")  # quicker than a check
        return columns, thresholds, leaves.reshape(len(sums), -1, n_leaves).swapaxes(0, 1), gains

    def _draw_columns(self) -> Indices:
        """Draw mostly the columns that have gained of late, so that useless ones cost little."""
        keys = self.rng.exponential(size=(self.n_trees, len(self.gains)))
        if (total := self._recent_gains.sum()) > 0:
            merit = self._recent_gains + total / self._recent_draws.sum()
            merit /= self._recent_draws + 1
            keys /= _EXPLORATION + (1 - _EXPLORATION) * merit * len(merit) / merit.sum()
        drawn = keys.argsort()[:, : self.n_columns]
        np.add.at(self._recent_draws, drawn, 1.0)
        self._recent_draws *= _MEMORY**self.n_trees
        self._recent_gains *= _MEMORY**self.n_trees
        return drawn

    def _find_splits(
        self, places: Indices, pairs: NDArray[np.complex64], drawn: Indices
    ) -> tuple[Indices, Bins, Floats]:
        """Return the columns, thresholds and gains of a bunch, each in shape (n_trees, depth).

        A level's sums lie in the order of output, node, tree, drawn column and coarse bin.
        """
        (n_trees, k), n_coarse = drawn.shape, 256 // self.width + 1
        offsets = self.rng.integers(self.width, size=(k, 1), dtype=np.int16)
        coarse = self.bins[drawn.T].reshape(k, -1).take(places, axis=1) + offsets
        coarse //= self.width
        bounds = places.searchsorted(np.arange(n_trees + 1) * self.bins.shape[1])
        samples = [coarse[:, start:end] for start, end in pairwise(bounds.tolist())]
        cells = (coarse + n_coarse * np.arange(k, dtype=np.int32)[:, None]).T.copy()
        # For each row of a sample, where the sums of its node start.
        nodes = (k * n_coarse * np.arange(n_trees, dtype=np.int32)).repeat(np.diff(bounds))
        sums = sum_by_cell(_moved(cells, nodes), pairs, n_trees * k * n_coarse)
        best, gains = np.empty((n_trees, self.depth), np.intp), np.empty((n_trees, self.depth))
        for level in range(self.depth):
            of_splits = _split_gains(sums.reshape(-1, n_trees, k, n_coarse), self.l2)
            best[:, level], gains[:, level] = of_splits.argmax(axis=1), of_splits.max(axis=1)
            if level == self.depth - 1:
                break
            # Only the smaller side is counted. The other is what remains.
            splits = zip(samples, best[:, level].tolist(), strict=True)
            sides = [_smaller_side(sample[split % k] > split // k) for sample, split in splits]
            few = np.concatenate(sides).nonzero()[0]
            starts = nodes.take(few)
            moved = _moved(cells.take(few, axis=0), starts)
            part = sum_by_cell(moved, pairs.take(few, axis=1), sums.shape[1])
            nodes[few] = starts + sums.shape[1]
            sums = np.concatenate([sums - part, part], axis=1)
        cuts, j = np.divmod(best, k)
        thresholds = ((cuts + 1) * self.width - 1 - offsets[j, 0]).astype(np.uint8)
        return drawn[np.arange(n_trees)[:, None], j], thresholds, np.maximum(gains, 0)


def _moved(cells: NDArray[np.int32], shifts: NDArray[np.int32]) -> Indices:
    """Add a shift to each row. To broadcast it along such short rows would be slower."""
    return (cells + shifts.repeat(cells.shape[1]).reshape(cells.shape)).astype(np.intp)


def _smaller_side(goes_right: Mask) -> Mask:
    return goes_right if 2 * np.count_nonzero(goes_right) < len(goes_right) else ~goes_right


def _split_gains(sums: NDArray[np.complex64], l2: float) -> Reals:
    """Return each tree's gains by cut and column, from sums by node, tree, column and bin."""
    _, n_trees, k, n_coarse = sums.shape
    left = _running_sum(n_coarse) @ sums.view(np.float32).reshape(-1, 2 * n_coarse).T
    left = left.reshape(2, n_coarse, -1, n_trees, k)
    scores = _scores(left[:, -1:] - left, l2)
    scores += _scores(left, l2)
    scores = np.einsum("bntk->btk", scores)
    return (scores[:-1] - scores[-1]).swapaxes(0, 1).reshape(n_trees, -1)


def _scores(sums: Reals, l2: float) -> Reals:
    """Return twice the loss that each leaf would save. ``sums`` are overwritten."""
    gradient, curvature = sums[0], sums[1]
    np.abs(curvature, out=curvature)  # a difference of sums may round to under 0
    curvature += l2
    gradient *= gradient
    gradient /= curvature
    return gradient


@cache
def _running_sum(n_bins: int) -> Reals:
    """Return the map from the bins' pairs to the running sums of gradients, then of curvatures."""
    return np.vstack([np.kron(np.tri(n_bins), part) for part in np.eye(2)], dtype=np.float32)


def scaled_rate(learning_rate: float, n_rows: int) -> float:
    """Return a booster's rate for this many rows, which keeps its rounds within bounds."""
    rate = check_number(learning_rate, "learning_rate", ends="()")
    return min(rate * (n_rows / USUAL_ROWS) ** _RATE_POWER, _MAX_RATE)

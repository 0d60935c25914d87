"""Class rates of cells, each a value of a column or a pair of values, as shifts in log-odds.

A training row's rate never counts its own label or those of its group. Folds alone do not hide
them: a tree that recognises a cell reads the fold's labels off what is missing from the cell's
total. So each row learns from the groups before its own, in a random order (Prokhorenkova et al.
2018). That wastes half the rows, so folds serve where cells are too many to be recognised.

scikit-learn's ``TargetEncoder`` takes no weights, and depends on which class sorts first.
"""

from collections.abc import Callable

import numpy as np

from hetens._boosting.margins import targets_of
from hetens._rows.labelled import LabelledRows
from hetens._utils.types import Floats, Indices, Reals

# A cell of so many rows is shrunk halfway to the overall rate.
_PRIOR_ROWS, _LINEAR_PRIOR_ROWS = 5, 20


def log_shifts(sums: Floats, overall: Floats) -> Floats:
    """Return shifts in log-odds, from weights in all and in each class: the cells', and overall."""
    prior = (overall[1:] + 0.5) / (overall[0] + 1)
    events = sums[1:].clip(0) / prior + _PRIOR_ROWS
    others = (sums[0] - sums[1:]).clip(0) / (1 - prior) + _PRIOR_ROWS
    return np.log(events / others)


def linear_shifts(sums: Floats, overall: Floats) -> Floats:
    """Return shifts in the rates themselves, which suit a linear model, in about the same unit."""
    prior = overall[1:] / np.where(overall[0] > 0, overall[0], 1)
    shifts = (sums[1:] - prior * sums[0]) / (sums[0] + _LINEAR_PRIOR_ROWS)
    return shifts / np.maximum(prior * (1 - prior), 0.01)


class Rates:
    """Training labels in a random order of groups. Rates have shape (n_targets, n_rows)."""

    def __init__(
        self,
        rows: LabelledRows,
        rng: np.random.Generator,
        n_folds: int = 10,
        shifts: Callable[[Floats, Floats], Floats] = log_shifts,
    ) -> None:
        self.rows, self.targets, self.weights = rows, targets_of(rows), rows.weights
        self.n_folds, self.shifts = n_folds, shifts
        # Each row's weight, and then its weight in each class.
        self._amounts = np.vstack([np.ones(len(rows.codes)), self.targets]) * rows.weights
        self._turns = rng.permutation(rows.units.max() + 1)[rows.units]
        self.folds = self._turns % n_folds
        self._order = np.argsort(self._turns, kind="stable")
        one_cell = np.zeros(len(rows.codes), dtype=np.intp)
        self._all_before, self._all_outside = self._before(one_cell), self._outside(one_cell)

    def ordered(self, cells: Indices) -> Floats:
        """Return each row's rates among the groups before its own."""
        return self.shifts(self._before(cells), self._all_before)

    def folded(self, cells: Indices) -> Floats:
        """Return each row's rates in the other folds."""
        return self.shifts(self._outside(cells), self._all_outside)

    def of_cells(self, cells: Indices, n_cells: int = 0) -> Floats:
        """Return each cell's rates among all rows."""
        return self.shifts(self._sums(cells, n_cells), self._amounts.sum(axis=1, keepdims=True))

    def counts(self, cells: Indices) -> tuple[Floats, Floats]:
        """Return the number of groups in each cell, and for each row that of the others in its own.

        Weights and a group's rows must not count. What is missing from a cell's total would give
        them away, and they may follow the label: class weights do, and churners have fewer months.
        """
        n_turns = len(self._turns)
        visits, own = np.unique(cells * n_turns + self._turns, return_inverse=True)
        is_counted = np.bincount(own, self.weights) > 0
        totals = np.asarray(np.bincount(visits // n_turns, is_counted), dtype=np.float64)
        return totals, totals[cells] - is_counted[own]

    def evidence(self, rates: Floats, known: list[Reals]) -> Floats:
        """Return a z-score for each target: what ``rates`` add to the ``known`` ones."""
        scores, root = [], np.sqrt(self.weights)
        for k, target in enumerate(self.targets):
            given = np.array([root, *(root * other[k] for other in known)])
            rest = np.array([target, rates[k]]) * root
            rest -= np.linalg.lstsq(given @ given.T, given @ rest.T)[0].T @ given
            # A group's rows are one piece of evidence.
            products = np.bincount(self._turns, rest[0] * rest[1])
            scores.append(products.sum() / np.sqrt(products @ products + 1e-9))
        return np.array(scores)

    def _sums(self, cells: Indices, n_cells: int = 0) -> Floats:
        return np.array([np.bincount(cells, amount, n_cells) for amount in self._amounts])

    def _outside(self, cells: Indices) -> Floats:
        parts = cells * self.n_folds + self.folds
        return self._sums(cells).take(cells, axis=1) - self._sums(parts).take(parts, axis=1)

    def _before(self, cells: Indices) -> Floats:
        small = cells[self._order].astype(np.min_scalar_type(cells.max()))  # sorts by radix
        order = self._order[np.argsort(small, kind="stable")]
        running = np.zeros((len(self._amounts), len(order) + 1))
        np.cumsum(self._amounts.take(order, axis=1), axis=1, out=running[:, 1:])
        new_cell = np.diff(cells[order], prepend=-1) != 0
        new_turn = new_cell | (np.diff(self._turns[order], prepend=-1) != 0)
        places = np.arange(len(order))
        start, end = (np.maximum.accumulate(places * new) for new in (new_cell, new_turn))
        places[order] = np.arange(len(order))
        return running.take(end[places], axis=1) - running.take(start[places], axis=1)

"""The alternating decision tree."""

import math
from collections import deque
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hetens._learners.base import to_probabilities
from hetens._rows.labelled import NumericRows
from hetens._utils.deadline import check_deadline
from hetens._utils.parameters import check_count
from hetens._utils.types import Floats, Indices, Label, Mask
from hetens.classifiers._conditions import Bins, ReadableClassifier, Rule, covers, describe


class AlternatingDecisionTreeClassifier(ReadableClassifier):
    """A boosted tree in which a row follows many paths, and adds up the values on them.

    Each iteration hangs one split, with a value on either side, under whichever earlier node
    lowers the exponential loss most. The sum of a row's values is its margin, which estimates
    half its log-odds. Nothing is random. Binary only.

    Parameters
    ----------
    n_estimators : int, default=50
        The number of boosting iterations, and so of splits. Time grows with its square.
    max_bins : int, default=256
        A column with more distinct values than this is split only at its quantiles.

    Attributes
    ----------
    rules_ : DataFrame of shape (2 * n_estimators + 1, 6)
        The prediction nodes, the root first. Each has its ``rule`` in words, the ``value`` that
        it adds to the margin, the ``iteration`` that made it, its ``parent`` (a row of this
        table, or -1), its ``support`` (share of the training rows) and its ``conditions``:
        (column, side, threshold) tuples.
    classes_ : ndarray of shape (2,)
        The labels.

    References
    ----------
    Freund and Mason (1999). The alternating decision tree learning algorithm.

    Examples
    --------
    >>> import pandas as pd
    >>> from hetens.classifiers import AlternatingDecisionTreeClassifier
    >>> X = pd.DataFrame({"calls": [0, 1, 2, 3, 4, 5]})
    >>> y = ["no", "no", "no", "yes", "yes", "yes"]
    >>> print(AlternatingDecisionTreeClassifier(n_estimators=1).fit(X, y).export_text())
    Half the log-odds of 'yes': add every line that holds, along with those it is under
    +0 all rows
    |  -0.693147 (1) calls <= 2.5
    |  +0.693147 (1) calls > 2.5
    """

    def __init__(self, n_estimators: int = 50, *, max_bins: int = 256) -> None:
        self.n_estimators = n_estimators
        self.max_bins = max_bins

    def _fit(self, rows: NumericRows) -> None:
        check_count(self.n_estimators, "n_estimators")
        check_count(self.max_bins, "max_bins", least=2)
        rows = rows.weighted()
        X, y, weight = rows.X, rows.codes, rows.weights
        bins = Bins(rows, self.max_bins)
        search = _SplitSearch(bins.codes, y)
        direction = 2 * y - 1

        negative, positive = np.bincount(y, weight)
        rules: list[Rule] = [()]
        values, parents = [np.log(positive / negative) / 2], [-1]
        masks = [np.ones(len(y), dtype=bool)]
        weight = weight * np.exp(-direction * values[0])
        for _ in range(self.n_estimators if bins.codes.any() else 0):
            parent, column, code = search.best(masks, weight)
            for rule in bins.split(rules[parent], column, code):
                mask = covers(rule, X)
                negative, positive = np.bincount(y[mask], weight[mask], minlength=2) + 1
                value = np.log(positive / negative) / 2
                weight[mask] *= np.exp(-direction[mask] * value)
                rules.append(rule)
                values.append(value)
                parents.append(parent)
                masks.append(mask)
        self.rules_ = self._tabulate(
            rules,
            rows,
            value=self._sign * np.array(values) + 0.0,  # adding zero clears -0.0
            iteration=(np.arange(len(rules)) + 1) // 2,
            parent=parents,
        )

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return each row's margin for ``classes_[1]``, in shape (n_samples,)."""
        return deque(self.staged_decision_function(X), maxlen=1)[0]

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return each row's probabilities of ``classes_``, in shape (n_samples, 2)."""
        return to_probabilities(2 * self.decision_function(X))

    def staged_decision_function(self, X: ArrayLike) -> Iterator[Floats]:
        """Yield ``decision_function`` as it stood after 1, 2, ..., ``n_estimators`` iterations."""
        table = self._check_table(X)
        margin = np.zeros(len(table))
        for i, node in enumerate(self.rules_.itertuples()):
            margin = margin + node.value * covers(node.conditions, table)
            if i and i % 2 == 0:
                yield margin
        if len(self.rules_) == 1:  # no column varied, so every iteration left the root alone
            yield from [margin] * self.n_estimators

    def staged_predict_proba(self, X: ArrayLike) -> Iterator[Floats]:
        """Yield ``predict_proba`` as it stood after 1, 2, ..., ``n_estimators`` iterations."""
        for margin in self.staged_decision_function(X):
            yield to_probabilities(2 * margin)

    def _lines(self, names: list[str], label: Label) -> list[str]:
        lines = [
            f"Half the log-odds of {label!r}: add every line that holds, "
            "along with those it is under"
        ]
        nodes = list(self.rules_.itertuples())
        waiting = [(nodes[0], 0)]
        while waiting:
            node, depth = waiting.pop()
            step = f"({node.iteration}) " if depth else ""
            test = describe(node.conditions[-1:], names)
            lines.append(f"{'|  ' * depth}{node.value:+.6g} {step}{test}")
            waiting += [(child, depth + 1) for child in nodes[::-1] if child.parent == node.Index]
        return lines


class _SplitSearch:
    """Finds the node and the split that minimise Freund and Mason's Z, from histograms."""

    def __init__(self, codes: NDArray[np.int32], y: Indices) -> None:
        n_columns, n_bins = codes.shape[1], int(codes.max()) + 1
        self.shape = (2, n_columns, n_bins)
        self.cells = (y[:, None] * n_columns + np.arange(n_columns)) * n_bins + codes
        # Padding, which is most of the histogram of a table of dummies, is never scored.
        self.columns, self.codes = np.nonzero(np.arange(n_bins) < codes.max(axis=0)[:, None])
        self.splits = self.columns * n_bins + self.codes

    def best(self, masks: list[Mask], weight: Floats) -> tuple[int, int, int]:
        """Return the best node, column and last code on the left."""
        gains = np.array([self._gains(self._histogram(mask, weight)) for mask in masks])
        # Among splits that differ only by rounding, the earliest node and column win.
        node, split = np.argwhere(gains >= gains.max() - 1e-10 * weight.sum())[0]
        return int(node), int(self.columns[split]), int(self.codes[split])

    def _histogram(self, mask: Mask, weight: Floats) -> Floats:
        check_deadline()
        members = np.flatnonzero(mask)
        cells = self.cells.take(members, axis=0).ravel()
        weights = np.repeat(weight[members], self.shape[1])
        return np.bincount(cells, weights, math.prod(self.shape)).astype(float).reshape(self.shape)

    def _gains(self, histogram: Floats) -> Floats:
        """Return the total weight less Z for each split, or -inf where one side is empty."""
        below = histogram.cumsum(axis=2)
        left = below.reshape(2, -1).take(self.splits, axis=1)
        right = below[:, :, -1].take(self.columns, axis=1) - left
        gains = np.subtract(*np.sqrt(left)) ** 2 + np.subtract(*np.sqrt(right)) ** 2
        return np.where(left.any(axis=0) & right.any(axis=0), gains, -np.inf)

"""Conditions such as ``age <= 42.5``: where they may cut, whom they cover, and how they read."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.tree import BaseDecisionTree
from sklearn.utils.validation import check_is_fitted

from hetens._learners.base import LogOddsClassifier
from hetens._rows.labelled import NumericRows
from hetens._utils.deadline import check_deadline
from hetens._utils.types import Floats, Label, Mask

# A column's position, "<=" or ">", and a threshold in the column's own units.
Condition = tuple[int, str, float]
Rule = tuple[Condition, ...]


class Bins:
    """Each value's rank among its column's values, or among ``max_bins`` of equal weight.

    scikit-learn's trees work in single precision, which merges timestamps and tiny values.
    Grown on ranks, they do not depend on a column's units.
    """

    def __init__(self, rows: NumericRows, max_bins: int | None = None) -> None:
        self.codes = np.empty(rows.X.shape, dtype=np.int32)
        self._gaps = []
        for column, x in enumerate(rows.X.T):
            check_deadline()
            values, ranks = np.unique(x, return_inverse=True)
            cuts = np.arange(len(values) - 1)
            if max_bins is not None and len(values) > max_bins:
                below = np.bincount(ranks, rows.weights).cumsum()
                quantiles = below[-1] * np.arange(1, max_bins) / max_bins
                cuts = np.unique(np.searchsorted(below, quantiles).clip(max=cuts[-1]))
            self.codes[:, column] = np.searchsorted(cuts, ranks)
            self._gaps.append(np.column_stack([values[cuts], values[cuts + 1]]))

    def split(self, rule: Rule, column: int, code: int) -> tuple[Rule, Rule]:
        """Return ``rule`` narrowed to the codes up to ``code``, and to those above it."""
        low, high = self._gaps[column][code].tolist()
        # A short number in mid-gap, so that the printed threshold is the one in use.
        threshold = round(low / 2 + high / 2, -math.floor(math.log10(high - low) - math.log10(2)))
        if not low <= threshold < high:
            threshold = low
        left, right = (
            (*(old for old in rule if old[:2] != (column, side)), (column, side, threshold))
            for side in ("<=", ">")
        )
        return left, right


class Tree:
    """A scikit-learn tree that was grown on the codes of ``bins``, with each node's rule.

    ``branches`` lists each inner node with its two children, parents first.
    """

    def __init__(self, model: BaseDecisionTree, bins: Bins) -> None:
        self.nodes = nodes = model.tree_
        children = zip(nodes.children_left.tolist(), nodes.children_right.tolist(), strict=True)
        self.branches = [(node, *pair) for node, pair in enumerate(children) if pair[0] >= 0]
        self.rules: list[Rule] = [()] * nodes.node_count
        for node, left, right in self.branches:
            column, code = int(nodes.feature[node]), int(nodes.threshold[node])
            self.rules[left], self.rules[right] = bins.split(self.rules[node], column, code)

    def prune(self, costs: Floats) -> Mask:
        """Return the nodes that are leaves once each costs no more than its subtree would.

        ``costs`` has a row for each node. Each of its columns, if any, is a pruning of its own.
        """
        least, is_leaf = costs.copy(), np.ones(costs.shape, dtype=bool)
        for node, left, right in reversed(self.branches):
            is_leaf[node] = costs[node] <= least[left] + least[right]
            least[node] = np.minimum(costs[node], least[left] + least[right])
        is_reached = np.ones(costs.shape, dtype=bool)
        for node, left, right in self.branches:
            is_reached[left] = is_reached[right] = is_reached[node] & ~is_leaf[node]
        return is_leaf & is_reached


def covers(rule: Rule, X: Floats) -> Mask:
    """Return which rows meet all of a rule's conditions."""
    mask = np.ones(len(X), dtype=bool)
    for column, side, threshold in rule:
        mask &= X[:, column] <= threshold if side == "<=" else X[:, column] > threshold
    return mask


def describe(rule: Rule, names: Sequence[str]) -> str:
    """Return a rule in words."""
    words = [f"{names[column]} {side} {str(cut).removesuffix('.0')}" for column, side, cut in rule]
    return " and ".join(words) or "all rows"


class ReadableClassifier(LogOddsClassifier):
    """A binary classifier made of rules. Subclasses also give ``_lines``."""

    def export_text(self, feature_names: Sequence[str] | None = None) -> str:
        """Return the whole model as text, in the units of the columns.

        Parameters
        ----------
        feature_names : sequence of str of shape (n_features,), default=None
            By default, the column names seen in ``fit``, or else ``x0``, ``x1``, and so on.

        Returns
        -------
        text : str
            Its first line names the class that a positive number speaks for: ``classes_[1]``.
        """
        check_is_fitted(self)
        names = self._names() if feature_names is None else [str(name) for name in feature_names]
        if len(names) != self.n_features_in_:
            raise ValueError(
                f"feature_names has {len(names)} names, but the model was fitted on "
                f"{self.n_features_in_} columns. Give one name per column."
            )
        return "\n".join(self._lines(names, self.classes_.tolist()[1]))

    def _lines(self, names: list[str], label: Label) -> list[str]:
        raise NotImplementedError

    def _names(self) -> list[str]:
        numbered = (f"x{column}" for column in range(self.n_features_in_))
        return list(getattr(self, "feature_names_in_", numbered))

    def _tabulate(
        self, rules: Sequence[Rule], rows: NumericRows, **columns: ArrayLike
    ) -> pd.DataFrame:
        names = self._names()
        support = [np.average(covers(rule, rows.X), weights=rows.weights) for rule in rules]
        return pd.DataFrame(
            {
                "rule": [describe(rule, names) for rule in rules],
                **columns,
                "support": np.array(support),
                "conditions": pd.Series(rules, dtype=object),
            }
        )

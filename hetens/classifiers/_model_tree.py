"""The logistic model tree."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.utils import check_scalar

from hetens._learners.base import TrainingRows
from hetens._utils.deadline import check_deadline
from hetens._utils.parameters import check_count
from hetens._utils.seeds import draw_generator
from hetens._utils.types import Floats, Mask, Seed
from hetens.classifiers._conditions import Rule, branches, covers
from hetens.classifiers._linear import log_losses, prior_log_odds, standardize
from hetens.classifiers._sampling import folds
from hetens.classifiers._segments import SegmentedClassifier, pruned_leaves

# The prices of a leaf that cross-validation tries, in log-likelihood. Ties go to the first.
_LEAF_PRICES = np.append(np.inf, np.geomspace(1e4, 0.5, 60))
_MAX_RESPONSE = 3


class LogisticModelTreeClassifier(SegmentedClassifier):
    """A tree whose every node refines its parent's logistic regression by LogitBoost.

    The tree splits by information gain. Each LogitBoost iteration adds a regression on one
    column. Cost-complexity pruning, cross-validated on log loss, then keeps the splits that
    help: on linear data, none. Binary only.

    Parameters
    ----------
    max_iter : int, default=200
        The most LogitBoost iterations at a node.
    early_stopping : bool, default=True
        Whether a node stops at the first iteration that fails to lower AIC. If not, every node
        runs ``max_iter`` iterations, which is many times slower.
    min_samples_leaf : int or float, default=15
        The fewest rows in a segment, as a count or a fraction.
    max_depth : int, default=None
        The most splits above a segment.
    cv : int, splitter or iterable of splits, default=5
        The folds that choose how far to prune. An integer means shuffled, stratified folds.
    random_state : int, RandomState instance or None, default=None
        Draws the folds, and breaks ties between splits.

    Attributes
    ----------
    segments_ : DataFrame of shape (n_segments, 4)
        The leaves, laid out as in :class:`LogitLeafClassifier`.
    coef_ : ndarray of shape (n_segments, n_features)
        Log-odds of ``classes_[1]`` per unit of each column, summed from the root to the leaf.
    intercept_ : ndarray of shape (n_segments,)
        Each leaf's intercept.
    n_iter_ : int
        The most iterations that any node ran.
    classes_ : ndarray of shape (2,)
        The labels.

    References
    ----------
    Landwehr, Hall and Frank (2005). Logistic model trees.

    Sumner, Frank and Hall (2005). Speeding up logistic model tree induction.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from hetens.classifiers import LogisticModelTreeClassifier
    >>> X, y = make_moons(500, noise=0.2, random_state=0)
    >>> model = LogisticModelTreeClassifier(random_state=0).fit(X[:400], y[:400])
    >>> model.score(X[400:], y[400:]) > 0.9
    True
    """

    def __init__(
        self,
        *,
        max_iter: int = 200,
        early_stopping: bool = True,
        min_samples_leaf: float = 15,
        max_depth: int | None = None,
        cv: Any = 5,
        random_state: Seed = None,
    ) -> None:
        self.max_iter = max_iter
        self.early_stopping = early_stopping
        self.min_samples_leaf = min_samples_leaf
        self.max_depth = max_depth
        self.cv = cv
        self.random_state = random_state

    def _fit(self, rows: TrainingRows) -> None:
        check_count(self.max_iter, "max_iter")
        check_scalar(self.early_stopping, "early_stopping", (bool, np.bool_))
        rng = draw_generator(self.random_state)
        rows = rows.relative()
        held_out = np.zeros(len(_LEAF_PRICES))
        for train, test in folds(rows, self.cv, rng):
            tree, rules = self._grow(train, rng)
            models, losses, _ = self._boost_nodes(tree, rules, train)
            held_out += _pruned_loss(tree, _prune(tree, losses), rules, models, test)

        rows = rows.weighted()
        tree, rules = self._grow(rows, rng)
        models, losses, self.n_iter_ = self._boost_nodes(tree, rules, rows)
        leaves = pruned_leaves(tree, _prune(tree, losses)[:, held_out.argmin()])
        self._store(rows, [rules[leaf] for leaf in leaves], models[leaves])

    def _boost_nodes(
        self, tree: Any, rules: list[Rule], rows: TrainingRows
    ) -> tuple[Floats, Floats, int]:
        """Return each node's model and training loss, and the most iterations that one ran."""
        models = np.zeros((tree.node_count, rows.X.shape[1] + 1))
        models[0, -1] = prior_log_odds(rows)
        losses, n_iter = np.zeros(tree.node_count), 0
        for node, parent, members in _descend(tree, rules, rows):
            models[node], losses[node], ran = self._logitboost(members, models[parent])
            n_iter = max(n_iter, ran)
        return models, losses, n_iter

    def _logitboost(self, rows: TrainingRows, start: Floats) -> tuple[Floats, float, int]:
        """Resume from the model ``start``; return the new one, its loss, and the iterations."""
        X, y, weight, _ = rows
        Z, mean, scale = standardize(X, weight)
        squares = Z**2
        slopes, offset = np.zeros(X.shape[1]), 0.0
        log_odds = X @ start[:-1] + start[-1]
        loss = weight @ log_losses(log_odds, y)
        n_iter = 0
        while n_iter < self.max_iter:
            check_deadline()
            n_iter += 1
            p = expit(log_odds)
            residual = y - p
            # Capping the working response through its weight leaves the gradient exact.
            working = weight * np.maximum(p * (1 - p), np.abs(residual) / _MAX_RESPONSE + 1e-12)
            residual *= weight
            total, shift = working.sum(), residual.sum()
            center = working @ Z / total
            covariance = residual @ Z - center * shift
            variance = np.maximum(working @ squares - total * center**2, 1e-9 * total)
            best = (covariance**2 / variance).argmax()
            slope = covariance[best] / variance[best]
            intercept = shift / total - slope * center[best]

            boosted = log_odds + slope * Z[:, best] + intercept
            new_loss = weight @ log_losses(boosted, y)
            if self.early_stopping and loss - new_loss <= 1:
                break
            slopes[best] += slope
            offset, log_odds, loss = offset + intercept, boosted, new_loss
        slopes /= scale
        return start + np.append(slopes, offset - slopes @ mean), float(loss), n_iter


def _descend(
    tree: Any, rules: list[Rule], rows: TrainingRows
) -> Iterator[tuple[int, int, TrainingRows]]:
    """Yield each node with its parent and its rows, parents first. The root is its own parent."""
    left, right = tree.children_left, tree.children_right
    waiting = [(0, 0, rows)]
    while waiting:
        check_deadline()
        node, parent, members = waiting.pop()
        yield node, parent, members
        if left[node] >= 0:
            goes_left = covers(rules[left[node]][-1:], members.X)
            waiting.append((right[node], node, members.take(~goes_left)))
            waiting.append((left[node], node, members.take(goes_left)))


def _prune(tree: Any, losses: Floats) -> Mask:
    """Return, for each node and each price of a leaf, whether it is cheapest to stop there."""
    cost = losses[:, None] + _LEAF_PRICES
    stop = np.ones(cost.shape, dtype=bool)
    for node, left, right in reversed(branches(tree)):
        below = cost[left] + cost[right]
        stop[node] = cost[node] <= below
        cost[node] = np.minimum(cost[node], below)
    return stop


def _pruned_loss(
    tree: Any, stop: Mask, rules: list[Rule], models: Floats, rows: TrainingRows
) -> Floats:
    """Return the loss on ``rows`` of the tree pruned at each price."""
    loss = np.empty(stop.shape)
    for node, _, (X, y, weight, _) in _descend(tree, rules, rows):
        loss[node] = weight @ log_losses(X @ models[node, :-1] + models[node, -1], y)
    for node, left, right in reversed(branches(tree)):
        loss[node] = np.where(stop[node], loss[node], loss[left] + loss[right])
    return loss[0]

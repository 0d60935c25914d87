"""The logistic model tree."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit
from sklearn.utils import check_scalar

from hetens._rows.labelled import NumericRows
from hetens._rows.samples import inner_folds
from hetens._utils.deadline import check_deadline
from hetens._utils.parameters import check_count
from hetens._utils.seeds import draw_generator
from hetens._utils.types import Floats, Folds, Mask, Seed
from hetens.classifiers._conditions import Tree, covers
from hetens.classifiers._linear import log_losses, prior_log_odds, standardize
from hetens.classifiers._segments import SegmentedClassifier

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
        cv: Folds = 5,
        random_state: Seed = None,
    ) -> None:
        self.max_iter = max_iter
        self.early_stopping = early_stopping
        self.min_samples_leaf = min_samples_leaf
        self.max_depth = max_depth
        self.cv = cv
        self.random_state = random_state

    def _fit(self, rows: NumericRows) -> None:
        check_count(self.max_iter, "max_iter")
        check_scalar(self.early_stopping, "early_stopping", (bool, np.bool_))
        rng = draw_generator(self.random_state)
        rows = rows.relative()
        held_out = np.zeros(len(_LEAF_PRICES))
        for train, test in inner_folds(rows, self.cv, rng):
            tree, models, is_leaf, _ = self._grow_models(train, rng)
            for node, _, part in _descend(tree, test):
                log_odds = part.X @ models[node, :-1] + models[node, -1]
                held_out += is_leaf[node] * (part.weights @ log_losses(log_odds, part.codes))

        rows = rows.weighted()
        tree, models, is_leaf, self.n_iter_ = self._grow_models(rows, rng)
        leaves = np.flatnonzero(is_leaf[:, held_out.argmin()])
        self._store(rows, [tree.rules[leaf] for leaf in leaves], models[leaves])

    def _grow_models(
        self, rows: NumericRows, rng: np.random.Generator
    ) -> tuple[Tree, Floats, Mask, int]:
        """Return a tree, each node's model, the leaves at each price, and the most iterations."""
        tree = self._grow(rows, rng)
        models = np.zeros((len(tree.rules), rows.X.shape[1] + 1))
        models[0, -1] = prior_log_odds(rows)
        losses, n_iter = np.zeros(len(tree.rules)), 0
        for node, parent, members in _descend(tree, rows):
            models[node], losses[node], ran = self._logitboost(members, models[parent])
            n_iter = max(n_iter, ran)
        return tree, models, tree.prune(losses[:, None] + _LEAF_PRICES), n_iter

    def _logitboost(self, rows: NumericRows, start: Floats) -> tuple[Floats, float, int]:
        """Resume from the model ``start``; return the new one, its loss, and the iterations."""
        standard, mean, scale = standardize(rows)
        X, Z, y, weight = rows.X, standard.X, rows.codes, rows.weights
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


def _descend(tree: Tree, rows: NumericRows) -> Iterator[tuple[int, int, NumericRows]]:
    """Yield each node with its parent and its rows, parents first. The root is its own parent."""
    left, right = tree.nodes.children_left, tree.nodes.children_right
    waiting = [(0, 0, rows)]
    while waiting:
        check_deadline()
        node, parent, members = waiting.pop()
        yield node, parent, members
        if left[node] >= 0:
            goes_left = covers(tree.rules[left[node]][-1:], members.X)
            waiting.append((right[node], node, members.take(~goes_left)))
            waiting.append((left[node], node, members.take(goes_left)))

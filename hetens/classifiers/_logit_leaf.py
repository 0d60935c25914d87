"""The logit leaf model."""

from dataclasses import replace
from itertools import compress

import numpy as np
from scipy.special import betaincinv, expit, logit

from hetens._rows.labelled import NumericRows
from hetens._utils.deadline import check_deadline
from hetens._utils.parameters import check_number
from hetens._utils.seeds import draw_generator
from hetens._utils.types import Floats, Mask, Seed
from hetens.classifiers._conditions import Tree, covers
from hetens.classifiers._linear import log_losses, prior_log_odds, ridge_logit, standardize
from hetens.classifiers._segments import SegmentedClassifier


class LogitLeafClassifier(SegmentedClassifier):
    """A pruned tree that segments the rows, with a logistic regression in each segment.

    The tree splits by information gain and is pruned by C4.5's pessimistic error. Each leaf
    then selects its own variables, forwards, while AIC falls. Binary only.

    Parameters
    ----------
    min_samples_leaf : int or float, default=100
        The fewest rows in a segment, as a count or a fraction.
    confidence : float or None, default=0.25
        C4.5's confidence factor, in (0, 0.5]. Smaller prunes more; None does not prune.
    max_depth : int, default=None
        The most splits above a segment.
    alpha : float, default=1.0
        The ridge penalty on standardised coefficients, which keeps them finite in a segment
        whose classes are separable.
    random_state : int, RandomState instance or None, default=None
        Breaks ties between equally good splits.

    Attributes
    ----------
    segments_ : DataFrame of shape (n_segments, 4)
        Each segment's ``rule`` in words, its ``rate`` of ``classes_[1]``, its ``support``
        (share of the training rows) and its ``conditions``: (column, side, threshold) tuples.
    coef_ : ndarray of shape (n_segments, n_features)
        Log-odds of ``classes_[1]`` per unit of each column; 0 where it was not selected.
    intercept_ : ndarray of shape (n_segments,)
        Each segment's intercept.
    classes_ : ndarray of shape (2,)
        The labels.

    See Also
    --------
    LogisticModelTreeClassifier : Slower, but keeps only the splits that a regression needs.

    References
    ----------
    De Caigny, Coussement and De Bock (2018). A new hybrid classification algorithm for customer
    churn prediction based on logistic regression and decision trees.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from hetens.classifiers import LogitLeafClassifier
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> model = LogitLeafClassifier(max_depth=1, random_state=0).fit(X, y)
    >>> model.segments_["rule"].tolist()
    ['worst perimeter <= 105.95', 'worst perimeter > 105.95']
    """

    def __init__(
        self,
        *,
        min_samples_leaf: float = 100,
        confidence: float | None = 0.25,
        max_depth: int | None = None,
        alpha: float = 1.0,
        random_state: Seed = None,
    ) -> None:
        self.min_samples_leaf = min_samples_leaf
        self.confidence = confidence
        self.max_depth = max_depth
        self.alpha = alpha
        self.random_state = random_state

    def _fit(self, rows: NumericRows) -> None:
        check_number(self.alpha, "alpha", ends="()")
        if self.confidence is not None:
            check_number(self.confidence, "confidence", 0, 0.5, "(]")
        rows = rows.weighted()
        tree = self._grow(rows, draw_generator(self.random_state))
        segments = list(compress(tree.rules, _leaves(tree, self.confidence)))
        models = [_select_forwards(rows.take(covers(s, rows.X)), self.alpha) for s in segments]
        self._store(rows, segments, np.array(models))


def _leaves(tree: Tree, confidence: float | None) -> Mask:
    """Return the leaves that are left, where a subtree must promise fewer errors than its root."""
    if confidence is None:
        return tree.nodes.children_left < 0
    size = tree.nodes.weighted_n_node_samples
    wrong = size * tree.nodes.value[:, 0].min(axis=1)
    # The upper confidence limit of a binomial error rate.
    return tree.prune(size * betaincinv(wrong + 1, size - wrong, 1 - confidence))


def _select_forwards(rows: NumericRows, alpha: float) -> Floats:
    """Return the coefficients, then the intercept, of a logit with forward selection."""
    y, coef = rows.codes, np.zeros(rows.X.shape[1])
    if y.min() == y.max():
        return np.append(coef, prior_log_odds(rows))
    rows, mean, scale = standardize(rows)
    chosen: list[int] = []
    intercept = logit(np.average(y, weights=rows.weights))
    log_odds = np.full(len(y), intercept)
    while len(chosen) < len(coef):
        check_deadline()
        trial = [*chosen, _best_candidate(rows, chosen, expit(log_odds), alpha)]
        slopes, offset = ridge_logit(replace(rows, X=rows.X[:, trial]), alpha)
        refitted = rows.X[:, trial] @ slopes + offset
        # AIC charges one unit of log-likelihood for a coefficient.
        if rows.weights @ (log_losses(log_odds, y) - log_losses(refitted, y)) <= 1:
            break
        chosen, coef[trial], intercept, log_odds = trial, slopes, offset, refitted
    coef /= scale
    return np.append(coef, intercept - coef @ mean)


def _best_candidate(rows: NumericRows, chosen: list[int], p: Floats, alpha: float) -> int:
    """Return the unused column with the largest score statistic, which needs no refit."""
    Z, y, weight = rows.X, rows.codes, rows.weights
    curvature = weight * p * (1 - p)
    used = np.column_stack([np.ones(len(y)), Z[:, chosen]])
    shared = (used.T * curvature) @ Z
    information = (used.T * curvature) @ used + alpha * np.diag([0] + [1] * len(chosen))
    explained = (shared * np.linalg.solve(information, shared)).sum(axis=0)
    statistic = ((weight * (y - p)) @ Z) ** 2 / (curvature @ Z**2 - explained + alpha)
    statistic[chosen] = -np.inf
    return int(statistic.argmax())

"""The improved balanced random forest."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from sklearn.tree import DecisionTreeClassifier

from hetens._learners.base import BinaryClassifier, in_threads
from hetens._rows.labelled import NumericRows
from hetens._rows.samples import bootstrap
from hetens._utils.parameters import check_count, check_number
from hetens._utils.seeds import draw_generator, next_seed
from hetens._utils.types import Floats, Seed


class ImprovedBalancedForestClassifier(BinaryClassifier):
    """A random forest whose trees each draw their own class balance and class weights.

    Each tree draws a share ``a`` uniformly from an interval. Out of ``n`` rows it samples
    ``n * a`` of the majority and ``n * (1 - a)`` of the minority, with replacement, and weights
    them ``1 - a`` and ``a``. The probabilities therefore overstate the minority: calibrate them
    before reading them as rates. Binary only.

    Parameters
    ----------
    n_estimators : int, default=50
        The number of trees.
    interval_center : float, default=0.5
        The middle of the interval: the paper's ``m``.
    interval_width : float, default=0.1
        Its length: the paper's ``d``. The interval must lie strictly between 0 and 1.
    max_features : {"sqrt", "log2"}, int, float or None, default="sqrt"
        How many columns each split tries.
    min_samples_leaf : int or float, default=1
        The fewest distinct rows in a leaf.
    max_depth : int, default=None
        The greatest depth of a tree.
    n_jobs : int, default=None
        How many trees to grow at once. The result does not depend on it.
    random_state : int, RandomState instance or None, default=None
        Draws the shares, the samples and the columns that a split tries.

    Attributes
    ----------
    estimators_ : list of DecisionTreeClassifier
        The trees, on each value's rank in ``column_values_``. Their class 1 is the minority.
    majority_shares_ : ndarray of shape (n_estimators,)
        Each tree's ``a``.
    minority_class_ : label
        The class with the smaller total weight.
    feature_importances_ : ndarray of shape (n_features,)
        The mean of the trees' impurity-based importances.
    column_values_ : list of ndarray
        Each column's distinct training values, sorted.
    classes_ : ndarray of shape (2,)
        The labels.

    References
    ----------
    Xie, Li, Ngai and Ying (2009). Customer churn prediction using improved balanced random
    forests.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from hetens.classifiers import ImprovedBalancedForestClassifier
    >>> X, y = make_classification(200, weights=[0.1], random_state=0)
    >>> ImprovedBalancedForestClassifier(random_state=0).fit(X, y).minority_class_
    0
    """

    def __init__(
        self,
        n_estimators: int = 50,
        *,
        interval_center: float = 0.5,
        interval_width: float = 0.1,
        max_features: str | float | None = "sqrt",
        min_samples_leaf: float = 1,
        max_depth: int | None = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.interval_center = interval_center
        self.interval_width = interval_width
        self.max_features = max_features
        self.min_samples_leaf = min_samples_leaf
        self.max_depth = max_depth
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _fit(self, rows: NumericRows) -> None:
        check_count(self.n_estimators, "n_estimators")
        center, width = self.interval_center, self.interval_width
        check_number(center, "interval_center", 0, 1, "()")
        check_number(width, "interval_width", 0, 2 * min(center, 1 - center), "[)")
        rows = rows.weighted()
        self.column_values_ = [np.unique(x) for x in rows.X.T]
        ranked = replace(rows, X=self._ranks(rows.X))
        rng = draw_generator(self.random_state)
        self.majority_shares_ = center + width * rng.uniform(-0.5, 0.5, self.n_estimators)
        draws = zip(self.majority_shares_, rng.spawn(self.n_estimators), strict=True)
        self.estimators_ = in_threads(lambda draw: self._grow(ranked, *draw), draws, self.n_jobs)
        self.minority_class_ = rows.classes.tolist()[1]
        self.feature_importances_ = np.mean([t.feature_importances_ for t in self.estimators_], 0)

    def _ranks(self, X: Floats) -> Floats:
        """Ranks survive the trees' single precision, which merges timestamps and tiny values."""
        pairs = zip(X.T, self.column_values_, strict=True)
        return np.column_stack([np.interp(x, seen, np.arange(len(seen))) for x, seen in pairs])

    def _grow(
        self, rows: NumericRows, share: float, rng: np.random.Generator
    ) -> DecisionTreeClassifier:
        n = len(rows.codes)
        n_majority = min(max(round(n * share), 1), n - 1)
        sample = [
            bootstrap(rows, np.flatnonzero(rows.codes == label), size, rng)
            for label, size in enumerate([n_majority, n - n_majority])
        ]
        return DecisionTreeClassifier(
            max_features=self.max_features,
            min_samples_leaf=self.min_samples_leaf,
            max_depth=self.max_depth,
            class_weight={0: 1 - share, 1: share},
            random_state=next_seed(rng),
        ).fit(rows.X, rows.codes, sample_weight=np.bincount(np.concatenate(sample), minlength=n))

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return the trees' mean probabilities of ``classes_``, in shape (n_samples, 2)."""
        ranks = self._ranks(self._check_table(X))
        total = np.zeros((len(ranks), 2))
        for tree in self.estimators_:
            total[:, self.class_order_] += tree.predict_proba(ranks)
        return total / len(self.estimators_)

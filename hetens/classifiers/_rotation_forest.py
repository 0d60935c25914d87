"""The rotation forest."""

import math
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from sklearn.tree import DecisionTreeClassifier

from hetens._learners.base import TableClassifier, in_threads
from hetens._rows.labelled import NumericRows
from hetens._rows.samples import bootstrap
from hetens._utils.parameters import check_count
from hetens._utils.seeds import draw_generator, next_seed
from hetens._utils.types import Floats, Indices, Seed
from hetens.classifiers._linear import standardize

Rotation = list[tuple[Indices, Floats]]


class RotationForestClassifier(TableClassifier):
    """Trees that each see all the rows along their own principal axes.

    For each tree, the standardised columns are dealt into random groups. Each group is rotated
    by a PCA of a 75% bootstrap sample from a random subset of the classes, with every component
    kept. The trees' probabilities are averaged.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    group_size : int, default=3
        The columns in a group. The last group takes what is left.
    min_samples_leaf : int or float, default=5
        The fewest rows in a leaf, as a count or a fraction.
    max_depth : int, default=None
        The greatest depth of a tree.
    max_features : {"sqrt", "log2"}, int, float or None, default="sqrt"
        How many rotated columns each split tries. None tries all, as Rodríguez et al. do.
    n_jobs : int, default=None
        How many trees to grow at once. The result does not depend on it.
    random_state : int, RandomState instance or None, default=None
        Draws the groups, the samples and the columns that a split tries.

    Attributes
    ----------
    estimators_ : list of DecisionTreeClassifier
        The trees. Their class ``k`` is ``classes_[class_order_[k]]``.
    rotations_ : list of list of (ndarray, ndarray)
        For each tree, each group's column positions and its orthogonal matrix.
    mean_, scale_ : ndarray of shape (n_features,)
        What standardises the columns before they are rotated.
    classes_ : ndarray of shape (n_classes,)
        The labels.
    class_order_ : ndarray of shape (n_classes,)
        Indices in ``classes_``, from the commonest class to the rarest.

    References
    ----------
    Rodríguez, Kuncheva and Alonso (2006). Rotation forest: a new classifier ensemble method.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from hetens.classifiers import RotationForestClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> RotationForestClassifier(10, random_state=0).fit(X, y).predict([[5.0, 3.5, 1.4, 0.2]])
    array([0])
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        group_size: int = 3,
        min_samples_leaf: float = 5,
        max_depth: int | None = None,
        max_features: str | float | None = "sqrt",
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.group_size = group_size
        self.min_samples_leaf = min_samples_leaf
        self.max_depth = max_depth
        self.max_features = max_features
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _fit(self, rows: NumericRows) -> None:
        check_count(self.n_estimators, "n_estimators")
        check_count(self.group_size, "group_size")
        rows, self.mean_, self.scale_ = standardize(rows.weighted())
        generators = draw_generator(self.random_state).spawn(self.n_estimators)
        grown = in_threads(partial(self._grow, rows), generators, self.n_jobs)
        self.rotations_, self.estimators_ = map(list, zip(*grown, strict=True))

    def _grow(
        self, rows: NumericRows, rng: np.random.Generator
    ) -> tuple[Rotation, DecisionTreeClassifier]:
        columns = rng.permutation(rows.X.shape[1])
        groups = np.split(columns, range(self.group_size, len(columns), self.group_size))
        rotation = [(group, _principal_axes(rows, group, rng)) for group in groups]
        tree = DecisionTreeClassifier(
            criterion="entropy",
            min_samples_leaf=self.min_samples_leaf,
            max_depth=self.max_depth,
            max_features=self.max_features,
            random_state=next_seed(rng),
        )
        return rotation, tree.fit(_rotate(rows.X, rotation), rows.codes, sample_weight=rows.weights)

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return each row's probabilities of ``classes_``, in shape (n_samples, n_classes)."""
        Z = (self._check_table(X) - self.mean_) / self.scale_
        total = np.zeros((len(Z), len(self.classes_)))
        for rotation, tree in zip(self.rotations_, self.estimators_, strict=True):
            total[:, self.class_order_[tree.classes_]] += tree.predict_proba(_rotate(Z, rotation))
        return total / len(self.estimators_)


def _principal_axes(rows: NumericRows, group: Indices, rng: np.random.Generator) -> Floats:
    """Return a group's principal axes, as columns, in a sample from some of the classes."""
    among = np.empty(0, dtype=np.intp)
    while not len(among):
        among = np.flatnonzero((rng.random(rows.codes.max() + 1) < 0.5)[rows.codes])
    sample = rows.X[:, group][bootstrap(rows, among, math.ceil(0.75 * len(among)), rng)]
    sample -= sample.mean(axis=0)
    return np.linalg.eigh(sample.T @ sample).eigenvectors


def _rotate(Z: Floats, rotation: Rotation) -> Floats:
    return np.hstack([Z[:, group] @ axes for group, axes in rotation])

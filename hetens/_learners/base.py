"""What the classifiers of numeric tables share: input checks, class order and prediction."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags, check_consistent_length
from sklearn.utils.validation import check_is_fitted, validate_data

from hetens._rows.alignment import check_same_order
from hetens._rows.labels import encode_labels
from hetens._rows.metadata import as_counts, check_groups, check_sample_weight
from hetens._stored.state import Estimator
from hetens._utils.deadline import DEADLINE, until
from hetens._utils.types import Floats, Indices

T = TypeVar("T")
R = TypeVar("R")


class TrainingRows(NamedTuple):
    """Checked rows. In ``y``, 0 is the commonest class, 1 the next, and so on."""

    X: Floats
    y: Indices
    weight: Floats
    groups: Indices | None = None

    def take(self, index: np.ndarray) -> "TrainingRows":
        """Return the rows at ``index``."""
        groups = None if self.groups is None else self.groups[index]
        return TrainingRows(self.X[index], self.y[index], self.weight[index], groups)

    def weighted(self) -> "TrainingRows":
        """Return the rows that have a weight, which must hold two classes."""
        rows = self if self.weight.all() else self.take(self.weight > 0)
        if len(np.unique(rows.y)) < 2:
            raise ValueError(
                "Only one class is left among the training rows with a positive sample_weight. "
                "Give rows of at least two classes, in every training fold too."
            )
        return rows

    def relative(self) -> "TrainingRows":
        """Return the rows with their positive weights scaled to a mean of 1."""
        return self._replace(weight=self.weight / self.weight[self.weight > 0].mean())


class TableClassifier(ClassifierMixin, Estimator):
    """A classifier of dense numbers. Subclasses give ``_fit`` and ``predict_proba``."""

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Numbers on any scale, none of them missing.
        y : array-like of shape (n_samples,)
            Class labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Row weights. Rows of weight 0 are left out.

        Returns
        -------
        self : object
            The fitted model.
        """
        self._fit(self._check_rows(X, y, sample_weight))
        return self

    def _check_rows(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, groups: Any = None
    ) -> TrainingRows:
        check_same_order(X=X, y=y, sample_weight=sample_weight, groups=groups)
        table = self._check_table(X, reset=True)
        classes, codes = encode_labels(y)
        check_consistent_length(table, codes)
        if len(classes) > 2 and not self.__sklearn_tags__().classifier_tags.multi_class:
            raise ValueError(
                f"Only binary classification is supported by {type(self).__name__}, and y has "
                f"{len(classes)} classes. Wrap it in sklearn.multiclass.OneVsRestClassifier."
            )
        weight = check_sample_weight(sample_weight, len(table))
        if weight is None:
            weight = np.ones(len(table))
        # Numbering the classes by size, then by first row, keeps their names out of every
        # random draw and every rounding error.
        first_row = np.unique(codes, return_index=True)[1]
        self.classes_ = classes
        self.class_order_ = np.lexsort((first_row, -np.bincount(codes, weight)))
        if groups is not None:
            groups = pd.factorize(check_groups(groups, len(table)))[0]
        return TrainingRows(table, np.argsort(self.class_order_)[codes], as_counts(weight), groups)

    def _fit(self, rows: TrainingRows) -> None:
        raise NotImplementedError

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the most probable class of each row, in shape (n_samples,)."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _check_table(self, X: ArrayLike, *, reset: bool = False) -> Floats:
        if not reset:
            check_is_fitted(self)
        try:
            return validate_data(self, X, dtype=np.float64, reset=reset)
        except ValueError as error:
            if "could not convert" not in str(error):
                raise
            raise ValueError(
                f"{type(self).__name__} takes numbers only ({error}). Encode the other columns "
                "first, for example with pandas.get_dummies or OneHotEncoder."
            ) from error


class BinaryClassifier(TableClassifier):
    """A classifier that refuses a third class."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


class LogOddsClassifier(BinaryClassifier):
    """A binary classifier. Subclasses give ``_fit`` and ``decision_function``."""

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return each row's probabilities of ``classes_``, in shape (n_samples, 2)."""
        return to_probabilities(self.decision_function(X))

    @property
    def _sign(self) -> int:
        """What turns log-odds of the minority, which ``_fit`` learns, to those of classes_[1]."""
        return 1 if self.class_order_[1] == 1 else -1


def to_probabilities(log_odds: Floats) -> Floats:
    """Return both classes' probabilities from the log-odds of the second."""
    return expit(np.column_stack([-log_odds, log_odds]))


def in_threads(work: Callable[[T], R], items: Iterable[T], n_jobs: int | None) -> list[R]:
    """Do the work for each item, and stop between two of them if time runs out."""
    deadline = DEADLINE.get()  # other threads do not see it

    def run(item: T) -> R:
        with until(deadline):
            return work(item)

    return Parallel(n_jobs, prefer="threads")(map(delayed(run), items))

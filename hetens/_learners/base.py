"""What the classifiers of numeric tables share: input checks, class order and prediction."""

from collections.abc import Callable, Iterable
from typing import Self, TypeVar

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from hetens._rows.alignment import check_same_order
from hetens._rows.labelled import NumericRows, read_rows
from hetens._rows.metadata import as_counts
from hetens._rows.most_probable import MostProbableMixin
from hetens._stored.state import Estimator
from hetens._utils.deadline import DEADLINE, until
from hetens._utils.types import Floats

T = TypeVar("T")
R = TypeVar("R")


class TableClassifier(MostProbableMixin, Estimator):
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
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        groups: ArrayLike | None = None,
    ) -> NumericRows:
        check_same_order(X=X, y=y, sample_weight=sample_weight, groups=groups)
        table = self._check_table(X, reset=True)
        given = read_rows(y, len(table), sample_weight=sample_weight, groups=groups)
        if len(given.classes) > 2 and not self.__sklearn_tags__().classifier_tags.multi_class:
            raise ValueError(
                f"Only binary classification is supported by {type(self).__name__}, and y has "
                f"{len(given.classes)} classes. Wrap it in sklearn.multiclass.OneVsRestClassifier."
            )
        rows = given.by_size().reweighted(as_counts(given.weights))
        self.classes_, self.class_order_ = given.classes, given.classes.searchsorted(rows.classes)
        return NumericRows(rows.classes, rows.codes, metadata=rows.metadata, X=table)

    def _fit(self, rows: NumericRows) -> None:
        raise NotImplementedError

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

"""A classifier that is fitted on class numbers, and answers in the user's labels."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.utils.metaestimators import available_if

from hetens._members.cloning import clone_member
from hetens._rows.labelled import LabelledRows
from hetens._rows.labels import encode_labels
from hetens._stored.state import Estimator
from hetens._utils.types import Floats, Label, Table


class LabelEncodedClassifier(ClassifierMixin, MetaEstimatorMixin, Estimator):
    """Fit a classifier on the labels 0, 1, ..., and answer in the user's.

    The ensemble puts this around XGBoost, which takes no other labels, and numbers the classes in
    sorted order. When churn sorts first, it also puts this around a preset's members, with churn
    as 1, so that their results do not depend on the names of the classes.

    Parameters
    ----------
    estimator : classifier
    pos_label : int, bool or str, default=None
        Of two classes, the one that becomes 1. None keeps the sorted order.

    Attributes
    ----------
    estimator_ : classifier
        The fitted classifier.
    classes_ : ndarray of shape (n_classes,)
        The user's labels, in the order of their numbers, which is that of the output's columns.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> model = LabelEncodedClassifier(GaussianNB(), pos_label="churn")
    >>> model.fit([[0], [1], [5], [6]], ["stay", "stay", "churn", "churn"]).classes_.tolist()
    ['stay', 'churn']
    """

    def __init__(self, estimator: BaseEstimator, *, pos_label: Label | None = None) -> None:
        self.estimator = estimator
        self.pos_label = pos_label

    def fit(self, X: Table, y: ArrayLike, **params: Any) -> Self:
        """Fit a clone of ``estimator``, which also gets ``params``."""
        self.classes_, codes = encode_labels(y)
        if len(self.classes_) == 2 and self.classes_.tolist()[0] == self.pos_label:
            self.classes_, codes = self.classes_[::-1], 1 - codes
        if params.get("eval_set"):
            number = pd.Index(self.classes_).get_indexer
            params["eval_set"] = [(rows, number(labels)) for rows, labels in params["eval_set"]]
        self.estimator_ = clone_member(self.estimator).fit(X, codes, **params)
        return self

    def __getattr__(self, name: str) -> Any:
        # A wrapper such as SelectFromModel reads these from the model that it fitted.
        if name in ("feature_importances_", "coef_", "n_features_in_", "feature_names_in_"):
            return getattr(self.estimator_, name)
        raise AttributeError(f"'LabelEncodedClassifier' object has no attribute {name!r}")

    def predict(self, X: Table) -> np.ndarray:
        """Return the predicted labels."""
        return self.classes_[np.asarray(self.estimator_.predict(X), dtype=int).ravel()]

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Table) -> Floats:
        """Return probabilities, with columns in the order of ``classes_``."""
        return self.estimator_.predict_proba(X)

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))
    def decision_function(self, X: Table) -> Floats:
        """Return margins; of two classes, that of ``classes_[1]``."""
        return self.estimator_.decision_function(X)


def answering_in_labels(
    fitted: BaseEstimator, unfitted: BaseEstimator, rows: LabelledRows
) -> LabelEncodedClassifier:
    """Wrap a model of two classes that was fitted with churn, which sorts first, as 1."""
    model = LabelEncodedClassifier(unfitted, pos_label=rows.pos_label)
    model.estimator_, model.classes_ = fitted, rows.classes[::-1]
    return model

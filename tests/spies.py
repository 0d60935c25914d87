"""Members that record, or spoil, what happens to them."""

from typing import ClassVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_info

from hetens.selectors import get_selector


def make_data(n=400, n_classes=2, seed=0):
    return make_classification(
        n,
        6,
        n_informative=4,
        n_classes=n_classes,
        weights=[0.7] if n_classes == 2 else None,
        flip_y=0.2,
        random_state=seed,
    )


def members():
    return [
        ("lr", LogisticRegression()),
        ("nb", GaussianNB()),
        ("tree", DecisionTreeClassifier(max_depth=3, random_state=0)),
    ]


def quick(alias):
    """A selector on a small budget."""
    if alias == "stack":
        return get_selector(alias, final_estimator=RandomForestClassifier(20, min_samples_leaf=10))
    if alias != "auto" and "max_evals" in get_selector(alias).get_params():
        return get_selector(alias, max_evals=300)
    return alias


class Log(list):
    """A list that is no part of a cache key."""

    def __reduce_ex__(self, protocol):
        return Log, ()


class Spy(ClassifierMixin, BaseEstimator):
    """Naive Bayes that logs every call."""

    fits: ClassVar = Log()
    predictions: ClassVar = Log()

    def __init__(self, tag="spy", columns=None):
        self.tag = tag
        self.columns = columns

    def fit(self, X, y, sample_weight=None, clv=None, region=None):
        Spy.fits.append(
            dict(tag=self.tag, X=X, y=y, sample_weight=sample_weight, clv=clv, region=region)  # noqa: C408
        )
        self.model_ = GaussianNB().fit(self._read(X), y, sample_weight)
        self.classes_ = self.model_.classes_
        return self

    def predict_proba(self, X):
        Spy.predictions.append({"tag": self.tag, "X": X})
        return self.model_.predict_proba(self._read(X))

    def _read(self, X):
        return np.asarray(X)[:, self.columns or slice(None)]


class Constant(ClassifierMixin, BaseEstimator):
    """Takes any container, and remembers its type."""

    def fit(self, X, y):
        self.classes_, self.container_ = np.unique(y), type(X)
        return self

    def predict_proba(self, X):
        assert type(X) is self.container_
        return np.full((X.shape[0] if hasattr(X, "shape") else len(X), 2), 0.5)


class Flaky(GaussianNB):
    """Raises, or returns NaN, when its training rows lack the marked one."""

    def __init__(self, marked=0.0, how="raise"):
        super().__init__()
        self.marked = marked
        self.how = how

    def fit(self, X, y):
        self.broken_ = self.marked not in X[:, 0]
        if self.broken_ and self.how == "raise":
            raise ArithmeticError("singular")
        return super().fit(X, y)

    def predict_proba(self, X):
        return super().predict_proba(X) * (np.nan if self.broken_ else 1)


class ThreadCounter(GaussianNB):
    def fit(self, X, y):
        self.threads_ = {(pool["user_api"], pool["num_threads"]) for pool in threadpool_info()}
        return super().fit(X, y)

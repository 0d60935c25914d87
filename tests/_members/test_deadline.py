"""Under a deadline a fit is the usual one, or ends early. The clock here is make-believe."""

import pickle
import time
from itertools import count

import numpy as np
import pytest
from joblib import parallel_config
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from hetens import HeterogeneousEnsembleClassifier
from hetens._members.recipe import prepare
from hetens._members.routing import takes_weights
from hetens._rows.labelled import LabelledRows
from hetens._utils.deadline import OutOfTime, until
from hetens.pool import TunedClassifier
from tests.boosters import BOOSTERS, booster, customers

X, y = customers(200)
WEIGHTS = {"sample_weight": 1.0 + np.arange(200) % 3}
STUMP, PENALTIES = DecisionTreeClassifier(max_depth=1), [2.0**power for power in range(-6, 6)]
STOPPABLE = [
    *(booster(kind, n_estimators=12) for kind in BOOSTERS),
    *(make_pipeline(StandardScaler(), booster(kind, n_estimators=12)) for kind in BOOSTERS),
    booster(XGBClassifier, n_estimators=12, early_stopping_rounds=50),
    RandomForestClassifier(30, oob_score=True, class_weight="balanced"),
    ExtraTreesClassifier(12),
    GradientBoostingClassifier(n_estimators=12, subsample=0.5),
    VotingClassifier([("a", ExtraTreesClassifier(12))], voting="soft"),
    AdaBoostClassifier(STUMP, n_estimators=12),
    BaggingClassifier(STUMP, 12),
    CalibratedClassifierCV(SVC(), cv=12),
    StackingClassifier([("a", GaussianNB())], cv=12),
    GridSearchCV(make_pipeline(SVC()), {"svc__C": PENALTIES}, cv=2),
    GridSearchCV(
        VotingClassifier([("a", GaussianNB())], voting="soft"),
        {"a__var_smoothing": PENALTIES},
        cv=2,
    ),
    GridSearchCV(HistGradientBoostingClassifier(max_iter=3, early_stopping=True), {}, cv=12),
    TunedClassifier(GaussianNB(), {"var_smoothing": PENALTIES}),
    HeterogeneousEnsembleClassifier([ExtraTreesClassifier(12)], cv=2),
    RandomForestClassifier(30, random_state=np.random.RandomState(0)),
]


class Pruning(ClassifierMixin, BaseEstimator):
    """A user's wrapper, which sets its model up by hand."""

    def __init__(self, model):
        self.model = model

    def fit(self, X, y, sample_weight=None):
        self.model_, self.classes_ = clone(self.model), np.unique(y)
        self.model_.max_depth = 1
        self.model_.fit(X, y, sample_weight)
        return self

    def predict_proba(self, X):
        return self.model_.predict_proba(X)


def own_scorer(model, X, y, sample_weight=None):
    return model.var_smoothing if isinstance(model, GaussianNB) else 0


OTHERS = [
    Pruning(RandomForestClassifier(3)),
    BaggingClassifier(KNeighborsClassifier(), 3),
    GridSearchCV(BaggingClassifier(STUMP, 3), {"estimator": [STUMP, KNeighborsClassifier()]}, cv=2),
    GridSearchCV(GaussianNB(), {"var_smoothing": [1e-6, 1]}, scoring=own_scorer, cv=2),
    GridSearchCV(
        make_pipeline(StandardScaler(), SVC()),
        {"standardscaler": [make_pipeline("passthrough")]},
        cv=2,
    ),
    CalibratedClassifierCV(make_pipeline(HistGradientBoostingClassifier(max_iter=3)), cv=2),
    GaussianNB(),
    CalibratedClassifierCV(FrozenEstimator(GaussianNB().fit(X, np.where(y, "yes", "no")))),
]


def fit(model, deadline, metadata):
    rows = LabelledRows(np.array(["no", "yes"]), y, "yes", metadata)
    recipe = prepare(model, rows, 0)
    with until(deadline):
        return recipe.fit(X, rows)


def name(model):
    return type(model).__name__


@pytest.mark.filterwarnings("error:class_weight")
@pytest.mark.parametrize(
    ("model", "metadata"),
    [(m, given) for m in STOPPABLE + OTHERS for given in ({}, WEIGHTS)[: 1 + takes_weights(m)]],
    ids=name,
)
def test_a_fit_that_ends_in_time_is_the_usual_one(model, metadata):
    usual = fit(model, None, metadata)
    timed = fit(model, time.time() + 1e6, metadata)
    method = "predict_proba" if hasattr(usual, "predict_proba") else "decision_function"
    assert_array_equal(getattr(timed, method)(X), getattr(usual, method)(X))
    assert getattr(timed, "oob_score_", None) == getattr(usual, "oob_score_", None)
    assert "RandomState" in repr(usual) or repr(timed) == repr(usual)
    assert b"hetens._" not in pickle.dumps(timed)


@pytest.mark.parametrize("model", STOPPABLE, ids=name)
def test_a_fit_stops_midway(model, monkeypatch, capfd):
    # Each look at the clock takes a second.
    monkeypatch.setattr(time, "time", count().__next__)
    with pytest.raises(OutOfTime):
        fit(model, 8, {})
    assert capfd.readouterr().err == ""


def test_a_model_without_a_place_to_stop_runs_to_its_end(monkeypatch):
    monkeypatch.setattr(time, "time", count().__next__)
    assert fit(GaussianNB(), 8, {}).predict(X).shape == (200,)


def test_a_search_stops_in_its_workers_too():
    search = GridSearchCV(booster(XGBClassifier, n_estimators=10**7), {}, cv=2, n_jobs=2)
    with parallel_config("threading"), pytest.raises(OutOfTime):
        fit(search, time.time() + 0.3, {})

"""Each of hetens's own models looks at the deadline all through its fit."""

import time
from itertools import count

import numpy as np
import pytest
from sklearn.base import clone

from hetens import classifiers, pool, preprocessing
from hetens._utils.deadline import OutOfTime, until

MODELS = [
    classifiers.AlternatingDecisionTreeClassifier(),
    classifiers.CSBoostClassifier(),
    classifiers.GatedNetworkClassifier(),
    classifiers.ImprovedBalancedForestClassifier(),
    classifiers.ImprovedBalancedForestClassifier(n_jobs=2),
    classifiers.LearnedKernelClassifier(),
    classifiers.LogisticModelTreeClassifier(),
    classifiers.LogitLeafClassifier(),
    classifiers.RotationForestClassifier(),
    classifiers.RuleEnsembleClassifier(),
    classifiers.SymmetricBoostingClassifier(),
    classifiers.UniformSubsampledClassifier(),
    pool.StagedLightGBMClassifier(),
    preprocessing.ArithmeticEncoder(with_table=False),
    preprocessing.CrossEncoder(with_table=False),
    preprocessing.TableEncoder(),
]


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_a_fit_stops_when_the_deadline_passes(model, monkeypatch):
    X = np.random.default_rng(0).integers(20, size=(300, 6))
    monkeypatch.setattr(time, "time", count().__next__)  # each look at the clock takes a second
    with until(5), pytest.raises(OutOfTime):
        clone(model).fit(X, X.sum(axis=1) > 57)

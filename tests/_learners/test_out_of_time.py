"""Each of hetens's own models looks at the deadline all through its fit."""

import time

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


class Deadline(float):
    """It passes once it has been compared with the clock so often, whatever the machine's speed."""

    looks = 0

    def __le__(self, now):
        self.looks += 1
        return self.looks > 5


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_a_fit_stops_when_the_deadline_passes(model):
    X = np.random.default_rng(0).integers(20, size=(300, 6))
    with until(Deadline(time.time() + 1e6)), pytest.raises(OutOfTime):
        clone(model).fit(X, X.sum(axis=1) > 57)

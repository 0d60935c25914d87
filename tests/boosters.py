"""Small boosters of the three libraries, and data on which to try them."""

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from scipy.special import expit
from xgboost import XGBClassifier

from hetens import HeterogeneousEnsembleClassifier

QUIET = {
    LGBMClassifier: {"n_jobs": 1, "verbose": -1},
    XGBClassifier: {"n_jobs": 1},
    CatBoostClassifier: {"thread_count": 1, "verbose": 0, "allow_writing_files": False},
}
BOOSTERS = list(QUIET)


def booster(kind, **params):
    return kind(**{"n_estimators": 8, "max_depth": 2, "learning_rate": 0.3} | QUIET[kind] | params)


def customers(n=300, seed=0):
    """A table in which `tenure` lowers the risk and `calls` raises it, and 1 for each churner."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 3)), columns=["tenure", "calls", "monthly fee"])
    return X, (rng.random(n) < expit(X.calls - 1.5 * X.tenure - 1)).to_numpy(dtype=int)


def alone(member, **params):
    return HeterogeneousEnsembleClassifier([("m", member)], **{"cv": 2, "random_state": 0} | params)

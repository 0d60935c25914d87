"""Settings share a fit where its stages are what separate fits would give, and only there."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from scipy.sparse import csr_array
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    RandomTreesEmbedding,
)
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier, XGBRFClassifier

from hetens.pool import TunedClassifier
from tests.boosters import booster, customers

X, y = customers()
N = "n_estimators"
xgb, lgbm = partial(booster, XGBClassifier), partial(booster, LGBMClassifier)
catboost = partial(booster, CatBoostClassifier, leaf_estimation_iterations=2)
trees = GradientBoostingClassifier(n_estimators=5)


@pytest.fixture
def count_fits(monkeypatch):
    """Count the fits of a search with ``staged_param``, which must score as one without."""
    log, fit = [], TunedClassifier._fit_setting
    monkeypatch.setattr(TunedClassifier, "_fit_setting", lambda *a: log.append(a) or fit(*a))

    def count(model, grid, X=X, y=y):
        scores = []
        for staged in (None, next(iter(grid))):
            log.clear()
            tuned = TunedClassifier(model, grid, staged_param=staged, scoring="neg_brier_score")
            tuned.set_params(random_state=0).fit(X, np.where(y, "yes", "no"))
            scores.append(tuned.cv_results_["mean_test_score"])
        assert scores[1] == pytest.approx(scores[0], abs=1e-9)
        return len(log) - 1  # without the refit

    return count


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (xgb(num_parallel_tree=2, subsample=0.5), N),
        (Pipeline([("s", StandardScaler()), ("p", Pipeline([("m", xgb())]))]), f"p__m__{N}"),
        (lgbm(), N),
        (lgbm(), "num_iterations"),
        (catboost(), N),
        (HistGradientBoostingClassifier(), "max_iter"),
        (BaggingClassifier(), N),
    ],
)
def test_rounds_share_a_fit(model, name, count_fits):
    assert count_fits(model, {name: [2, 6]}) == 1


@pytest.mark.filterwarnings("ignore:.*XGBRFClassifier.*deprecated", "ignore:.*`booster=dart`")
@pytest.mark.parametrize(
    ("make", "name"),
    [
        (lambda: XGBRFClassifier(n_jobs=1), N),
        (lambda: xgb(booster="dart", one_drop=True), N),
        (xgb, "max_depth"),
        (lambda: lgbm(num_boost_round=9), N),
        (lambda: lgbm(boosting_type="DART"), N),
        (lgbm, "num_leaves"),
        (lambda: catboost(eval_fraction=0.3), N),
        (catboost, "max_depth"),
        (lambda: trees, "max_depth"),
        (lambda: BaggingClassifier(RidgeClassifier()), N),
        (
            lambda: AdaBoostClassifier(DecisionTreeClassifier()),
            "estimator__max_depth",
        ),
        (lambda: Pipeline([("e", RandomTreesEmbedding()), ("m", trees)]), f"e__{N}"),
    ],
)
def test_what_is_no_stage_is_fitted_apart(make, name, count_fits):
    assert count_fits(make(), {name: [1 if name == N else 2, 6]}) == 2


def test_only_some_settings_may_share(count_fits):
    assert count_fits(xgb(), {N: [None, 0, 2, 6]}) == 3
    grid = {f"m__{N}": [2, 6], "m": [trees, RandomForestClassifier()]}
    assert count_fits(Pipeline([("m", trees)]), grid) == 3


def test_bagging_has_stages_on_sparse_rows(count_fits):
    assert count_fits(BaggingClassifier(), {N: [2, 6]}, csr_array(X.to_numpy())) == 1


@pytest.mark.parametrize(("params", "n_fits"), [({}, 2), ({"max_ctr_complexity": 2}, 1)])
def test_catboost_crosses_categories_only_in_long_fits(params, n_fits, count_fits):
    table = pd.DataFrame(np.random.default_rng(0).integers(4, size=(300, 2)), columns=["a", "b"])
    table, labels = table.astype("category"), (table.a + table.b) % 2
    assert count_fits(catboost(**params), {N: [20, 200]}, table, labels) == n_fits

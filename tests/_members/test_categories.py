"""A booster never takes values for the codes of categories, or codes for values."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import (
    BaggingClassifier,
    HistGradientBoostingClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from xgboost import Booster, XGBClassifier

from hetens.pool import TunedClassifier
from tests.boosters import alone, booster

pytestmark = pytest.mark.filterwarnings("ignore:X (does not have valid|has) feature names")

rng = np.random.default_rng(0)
CODES = rng.integers(4, size=200)
PLAIN = pd.DataFrame({"plan": 10 + 10 * CODES, "fee": rng.normal(size=200)})
PLANS = pd.CategoricalDtype([10, 20, 30, 40])
TABLE, ARRAY = PLAIN.astype({"plan": PLANS}), PLAIN.to_numpy()
y = (rng.random(200) < np.array([0.7, 0.3, 0.6, 0.4])[CODES]).astype(int)
lgbm = partial(booster, LGBMClassifier)
xgb = partial(booster, XGBClassifier, enable_categorical=True)
each_booster = pytest.mark.parametrize("make", [lgbm, xgb], ids=["lightgbm", "xgboost"])
NESTS = [
    lambda model: model,
    lambda model: make_pipeline(FunctionTransformer(), make_pipeline(model)),
    lambda model: GridSearchCV(make_pipeline(model), {}, cv=2),
    lambda model: CalibratedClassifierCV(model, cv=2),
    lambda model: VotingClassifier([("a", model)], voting="soft"),
    lambda model: StackingClassifier([("a", model)], cv=2),
    OneVsRestClassifier,
    FixedThresholdClassifier,
    lambda model: TunedClassifier(model, {"max_depth": [2]}),
    lambda model: FrozenEstimator(make_pipeline(model).fit(TABLE, y)),
    lambda model: getattr(model.fit(TABLE, y), "booster_", None) or model.get_booster(),
]


def as_table(X):
    plan, fee = np.asarray(X, dtype=float).T
    return pd.DataFrame({"plan": pd.Categorical(plan.astype(int), dtype=PLANS), "fee": fee})


@each_booster
@pytest.mark.parametrize("nest", NESTS)
def test_values_are_not_taken_for_codes(make, nest):
    model = alone(nest(make())).fit(TABLE, y)
    assert_allclose(model.predict_proba(TABLE[:1]), model.predict_proba(TABLE)[:1])
    for rows in (ARRAY, ARRAY.tolist(), PLAIN, pl.from_pandas(PLAIN)):
        with pytest.raises(ValueError, match=r"'m' failed to predict.*categorical"):
            model.predict_proba(rows)


@each_booster
def test_other_ways_to_the_booster_are_guarded(make):
    for model in (alone(make(), refit=False), TunedClassifier(make(), {"max_depth": [2]})):
        with pytest.raises(ValueError, match="categorical"):
            model.fit(TABLE, np.where(y, "yes", "no")).predict_proba(ARRAY)
    with pytest.raises(ValueError, match="categorical"):
        alone(make().fit(TABLE, y)).set_params(cv="prefit").fit(ARRAY, y)


@each_booster
@pytest.mark.parametrize("rows", [ARRAY, PLAIN], ids=["array", "frame"])
def test_codes_are_not_taken_for_values(make, rows):
    with pytest.raises(ValueError, match="categorical"):
        alone(make()).fit(rows, y).predict_proba(TABLE)


@each_booster
@pytest.mark.parametrize(
    "nest",
    [
        lambda model: make_pipeline(FunctionTransformer(as_table), model),
        lambda model: make_pipeline(StandardScaler(), model),
        lambda model: BaggingClassifier(model, 2),
    ],
)
def test_a_member_that_sets_the_types_itself_takes_any_container(make, nest):
    model = alone(nest(make())).fit(TABLE, y)
    assert_allclose(model.predict_proba(ARRAY), model.predict_proba(TABLE))


def test_a_subclass_may_set_the_types_itself():
    class Casting(LGBMClassifier):
        def predict_proba(self, X):
            return super().predict_proba(as_table(X))

    model = alone(booster(LGBMClassifier)).fit(TABLE, y)
    own = alone(Casting(**lgbm().get_params())).fit(TABLE, y)
    assert_allclose(own.predict_proba(ARRAY), model.predict_proba(TABLE))


@each_booster
def test_categories_that_are_their_own_codes_pass_in_an_array(make):
    if make is xgb and not hasattr(Booster, "get_categories"):
        pytest.skip("This XGBoost does not store its categories.")
    table = TABLE.assign(plan=pd.Categorical(CODES))
    model = alone(make()).fit(table, y)
    assert_allclose(model.predict_proba(table.to_numpy(float)), model.predict_proba(table))


@pytest.mark.parametrize("as_given", [np.asarray, pd.DataFrame])
def test_xgboost_that_was_told_of_codes_takes_them(as_given):
    rows = PLAIN.assign(plan=CODES)
    model = alone(xgb(feature_types=["c", "q"])).fit(as_given(rows), y)
    assert_allclose(model.predict_proba(rows.to_numpy()), model.predict_proba(rows))


@pytest.mark.parametrize(
    "member", [booster(CatBoostClassifier), HistGradientBoostingClassifier(max_iter=5)]
)
def test_the_other_boosters_know_a_category_by_its_value(member):
    model = alone(member).fit(TABLE, y)
    for rows in (TABLE.to_numpy(object), PLAIN):
        assert_allclose(model.predict_proba(rows), model.predict_proba(TABLE))

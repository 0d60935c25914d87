"""A booster that stops early validates on its own training rows."""

import pickle

import numpy as np
import pytest
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier, early_stopping, record_evaluation
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingClassifier, VotingClassifier
from sklearn.model_selection import GridSearchCV, KFold, TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from xgboost import XGBClassifier
from xgboost.callback import EarlyStopping

from hetens.comparison import compare
from hetens.pool import TunedClassifier
from tests.boosters import BOOSTERS, alone, booster, customers

TABLE, y = customers(400)
X = np.column_stack([np.arange(400), TABLE])  # column 0 numbers the rows
GROUPS = np.random.default_rng(0).integers(80, size=400)
NESTS = [
    lambda model: model,
    lambda model: make_pipeline(FunctionTransformer(), model),
    lambda model: GridSearchCV(make_pipeline(model), {"xgbclassifier__max_depth": [1]}, cv=2),
    lambda model: CalibratedClassifierCV(model, cv=2),
    lambda model: VotingClassifier([("a", model)], voting="soft"),
    lambda model: TunedClassifier(model, {"max_depth": [1, 2]}),
    lambda model: GridSearchCV(
        Pipeline([("m", GaussianNB())]), {"m": [GaussianNB(), model]}, cv=2, error_score="raise"
    ),
]


@pytest.fixture
def fits(monkeypatch):
    """The training rows, validation rows and further arguments of each fit of XGBoost."""
    log, fit = [], XGBClassifier.fit

    def logged(self, X, y, *, sample_weight=None, **params):
        log.append((X[:, 0], params["eval_set"][0][0][:, 0], params | {"weights": sample_weight}))
        return fit(self, X, y, sample_weight=sample_weight, **params)

    monkeypatch.setattr(XGBClassifier, "fit", logged)
    return log


def stopper(kind=XGBClassifier, **params):
    return booster(kind, n_estimators=500, **params or {"early_stopping_rounds": 3})


@pytest.mark.parametrize("weights", [None, 1.0 + y])
@pytest.mark.parametrize("kind", BOOSTERS)
def test_each_library_stops(kind, weights, capsys):
    model = alone(make_pipeline(StandardScaler(), stopper(kind)), pos_label="churn")
    model.fit(TABLE, np.where(y, "churn", "stay"), sample_weight=weights)
    fitted = model.named_estimators_.m[-1]
    best = fitted.estimator_.best_iteration if kind is XGBClassifier else fitted.best_iteration_
    assert 2 < best < 100
    assert model.summary().roc_auc.item() > 0.75
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    "member",
    [
        stopper(callbacks=[EarlyStopping(rounds=3)]),
        stopper(LGBMClassifier, early_stopping_round=3, class_weight={0: 1, 1: 2}),
        stopper(CatBoostClassifier, od_type="Iter", od_wait=3),
        GridSearchCV(stopper(gamma=0), {"early_stopping_rounds": [3]}, cv=2, error_score="raise"),
    ],
)
def test_other_ways_to_ask_for_it(member):
    fitted = alone(member).fit(TABLE, y).named_estimators_.m
    fitted = getattr(fitted, "best_estimator_", fitted)
    assert 2 < (getattr(fitted, "best_iteration_", None) or fitted.best_iteration) < 100


def test_lightgbms_callback_asks_for_it_too():
    with config_context(enable_metadata_routing=True):
        model = alone(booster(LGBMClassifier, n_estimators=500).set_fit_request(callbacks=True))
        model.fit(TABLE, y, callbacks=[early_stopping(3, verbose=False)])
    assert 2 < model.named_estimators_.m.best_iteration_ < 100


def test_a_search_scores_a_pipeline_around_catboost_that_gets_groups():
    steps = Pipeline([("m", stopper(CatBoostClassifier))])
    search = GridSearchCV(steps, {"m__max_depth": [1]}, cv=2, error_score="raise")
    assert alone(search).fit(TABLE, y, groups=GROUPS).named_estimators_.m.best_score_ > 0.65


def test_the_rows_are_the_folds_own_after_preprocessing_with_their_weights(fits):
    shifted = FunctionTransformer(lambda X: X + 1000)
    model = alone(make_pipeline(shifted, stopper()), cv=KFold(2), preprocessor=shifted)
    model.fit(X, y, sample_weight=1 + X[:, 0])
    for (train, validation, params), own in zip(fits, [X[200:], X[:200], X], strict=True):
        assert_array_equal(np.sort(np.r_[train, validation]) - 2000, own[:, 0])
        assert len(validation) == pytest.approx(len(own) / 5, abs=1)
        assert y[validation.astype(int) - 2000].mean() == pytest.approx(
            y[own[:, 0].astype(int)].mean(), abs=0.03
        )
        assert_array_equal(params["weights"], train - 1999)
        assert_array_equal(params["sample_weight_eval_set"][0], validation - 1999)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("nest", NESTS)
def test_groups_stay_whole(fits, nest, routing):
    with config_context(enable_metadata_routing=routing):
        alone(nest(stopper())).fit(X, y, groups=GROUPS)
    assert len(fits) >= 3
    for train, validation, _ in fits:
        assert not {*GROUPS[train.astype(int)]} & {*GROUPS[validation.astype(int)]}


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("nest", NESTS)
def test_the_validation_rows_are_the_latest(fits, nest, routing):
    with config_context(enable_metadata_routing=routing):
        alone(nest(stopper()), cv=TimeSeriesSplit(2)).fit(X, y)
        compare({"m": nest(stopper())}, {"d": (X, y)}, scoring="roc_auc", cv=TimeSeriesSplit(2))
    assert len(fits) >= 5
    assert all(train.max() < validation.min() for train, validation, _ in fits)


def test_time_is_read_from_the_folds_of_an_unsorted_table(fits):
    month = np.random.default_rng(0).integers(5, size=400)
    folds = [(np.flatnonzero(month < m), np.flatnonzero(month == m)) for m in (2, 3, 4)]
    alone(stopper(), cv=folds).fit(X, y)
    for train, validation, _ in fits[1:]:
        assert month[train.astype(int)].max() < month[validation.astype(int)].min()


def test_scikit_learns_booster_respects_groups_too():
    # Each customer has four identical rows, so a random split never sees it overfit.
    table, labels = np.repeat(X[:, 1:], 4, axis=0), np.repeat(y, 4)
    member = HistGradientBoostingClassifier(early_stopping=True, min_samples_leaf=4, max_iter=60)
    model = alone(member).fit(table, labels, groups=np.arange(1600) // 4)
    assert model.named_estimators_.m.n_iter_ < 40 < member.fit(table, labels).n_iter_


def test_too_few_rows_are_refused():
    with pytest.raises(ValueError, match=r"'m' failed.*fixed number of rounds"):
        alone(stopper()).fit(X[:6], [0, 1, 0, 1, 0, 1][::-1], groups=[0, 0, 1, 1, 2, 2])


def test_the_users_own_validation_rows_are_used_or_refused():
    labels = np.where(y, 1, 2)
    own = [(X[300:], labels[300:])]
    with config_context(enable_metadata_routing=True):
        model = alone(stopper().set_fit_request(eval_set="fresh"))
        member = model.fit(X[:300], labels[:300], fresh=own).named_estimators_.m
        with pytest.raises(ValueError, match="'m' would get its eval_set without the preprocessor"):
            model.set_params(preprocessor=StandardScaler()).fit(X[:300], labels[:300], fresh=own)
    by_hand = stopper().fit(X[:300], 1 - y[:300], eval_set=[(X[300:], 1 - y[300:])])
    assert_allclose(member.predict_proba(X), by_hand.predict_proba(X))


@pytest.mark.filterwarnings("ignore:Member 'm' is already fitted")
@pytest.mark.parametrize(
    ("nest", "metric"), [*((nest, "logloss") for nest in NESTS), (NESTS[0], "auc")]
)
def test_xgboost_forgets_how_its_callback_stopped_before(nest, metric):
    fresh, used = (stopper(callbacks=[EarlyStopping(rounds=3)]) for _ in range(2))
    used.set_params(n_estimators=40).fit(X, y, eval_set=[(X, y)], verbose=False)
    before = pickle.dumps(used.callbacks)
    expected, found = (
        alone(nest(member.set_params(n_estimators=40, eval_metric=metric))).fit(X, y)
        for member in (fresh, used)
    )
    assert_array_equal(found.oof_predictions_, expected.oof_predictions_)
    assert_array_equal(found.predict_proba(X), expected.predict_proba(X))
    assert pickle.dumps(used.callbacks) == before


@pytest.mark.filterwarnings("ignore:Only training set found", "ignore:The argument 'eval_set'")
def test_lightgbm_stops_though_its_callback_was_once_switched_off():
    fresh, used = (early_stopping(3, verbose=False) for _ in range(2))
    booster(LGBMClassifier).fit(X, y, eval_set=[(X, y)], callbacks=[used])
    assert not used.enabled
    rounds, log = [], {}
    for callback in (fresh, used):
        before = pickle.dumps(callback)
        with config_context(enable_metadata_routing=True):
            model = alone(booster(LGBMClassifier, n_estimators=200).set_fit_request(callbacks=True))
            model.fit(X, y, callbacks=[callback, record_evaluation(log)])
        rounds.append(model.named_estimators_.m.n_estimators_)
        assert pickle.dumps(callback) == before
    assert rounds[0] == rounds[1] < 200
    assert log  # a callback that reports to the user still does

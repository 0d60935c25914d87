"""Members of every kind, fitted or not."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier, StackingClassifier, VotingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC, LinearSVC
from xgboost import XGBClassifier

from hetens import HeterogeneousEnsembleClassifier as Ensemble
from hetens.datasets import make_churn
from hetens.pool import make_pool
from hetens.selectors import SELECTORS
from tests.spies import Flaky, Spy, make_data, members, quick


@pytest.fixture
def halves():
    X, y = make_data(800)
    return X[:400], y[:400], X[400:], y[400:]


class Foreign:
    """A fitted model from outside scikit-learn, whose classes are in falling order."""

    def __init__(self, model):
        self.model, self.classes_ = model, model.classes_[::-1]

    def predict_proba(self, X):
        return self.model.predict_proba(X)[:, ::-1]


def test_fitted_pool_in_a_pipeline_in_a_search_over_all_selectors(halves):
    X, y, X_new, y_new = halves
    scaler = StandardScaler().fit(X)
    pool = [(f"m{i}", Spy(columns=[i, i + 1]).fit(scaler.transform(X), y)) for i in range(3)]
    state = pickle.dumps(pool)
    pipeline = Pipeline(
        [("scale", FrozenEstimator(scaler)), ("blend", Ensemble(pool, cv="prefit"))]
    )
    grid = {"blend__selector": [quick(alias) for alias in SELECTORS]}
    search = GridSearchCV(pipeline, grid, cv=2, scoring="roc_auc", error_score="raise")
    search.fit(X_new, y_new)
    cross_validate(pipeline, X_new, y_new, cv=2, error_score="raise")
    assert len(Spy.fits) == 3
    assert pickle.dumps(pool) == state
    assert (search.cv_results_["mean_test_score"] > 0.6).all()


def test_frozen_members_in_a_mixed_pool_and_as_a_grid_value(halves):
    X, y, X_new, y_new = halves
    frozen = FrozenEstimator(Spy().fit(X, y))
    model = Ensemble([frozen, LogisticRegression()], refit=False).fit(X_new, y_new)
    assert_allclose(model.oof_predictions_[:, 0], frozen.predict_proba(X_new)[:, 1])
    assert_allclose(
        model.member_probabilities(X, calibrated=False)["spy"], frozen.predict_proba(X), atol=1e-12
    )
    grid = {"estimators": [[frozen]], "cv": ["prefit", 3]}
    GridSearchCV(Ensemble(), grid, cv=2, error_score="raise").fit(X_new, y_new)
    assert len(Spy.fits) == 1


def test_classes_in_another_order_are_aligned(halves):
    X, y, X_new, y_new = halves
    inner = GaussianNB().fit(X, y)
    model = Ensemble([Foreign(inner)], cv="prefit", selector="avgs", calibrator=None)
    assert_allclose(
        clone(model).fit(X_new, y_new).predict_proba(X), inner.predict_proba(X), atol=1e-12
    )


def test_other_labels_are_refused(data):
    X, y = data
    with pytest.raises(ValueError, match=r"'nb'.*\[0, 1\].*\['churn', 'stay'\]"):
        Ensemble([("nb", GaussianNB().fit(X, y))], cv="prefit").fit(X, np.where(y, "churn", "stay"))


def test_prefit_needs_fitted_members(data):
    with pytest.raises(NotFittedError, match="'lr' is not fitted"):
        Ensemble(members(), cv="prefit").fit(*data)


def test_a_fitted_member_is_refitted_with_a_warning_and_left_unchanged(halves):
    X, y, X_new, y_new = halves
    member = LogisticRegression().fit(X, y)
    before = member.coef_.copy()
    with pytest.warns(UserWarning, match="cv='prefit'"):
        model = Ensemble([("lr", member)]).fit(X_new, y_new)
    assert_array_equal(member.coef_, before)
    assert_allclose(model.named_estimators_.lr.coef_, LogisticRegression().fit(X_new, y_new).coef_)
    with pytest.raises(ValueError, match="never changed"):
        model.set_params(lr__tol=1)
    assert member.tol != 1


def test_a_preprocessor_is_never_refitted_in_front_of_fitted_members(halves):
    X, y, X_new, y_new = halves
    pca = PCA(3).fit(X)
    member = GaussianNB().fit(pca.transform(X), y)
    with pytest.raises(ValueError, match="FrozenEstimator"):
        Ensemble([member], cv="prefit", preprocessor=PCA(3)).fit(X_new, y_new)
    mixed = [FrozenEstimator(member), LogisticRegression()]
    with pytest.raises(ValueError, match="FrozenEstimator"):
        Ensemble(mixed, preprocessor=pca).fit(X_new, y_new)
    for model in (
        Ensemble([member], cv="prefit", preprocessor=pca),
        Ensemble(mixed, preprocessor=FrozenEstimator(pca)),
    ):
        scores = clone(model).fit(X_new, y_new).oof_predictions_[:, 0]
        assert_allclose(scores, member.predict_proba(pca.transform(X_new))[:, 1])


def test_members_that_have_seen_the_rows_are_named():
    X, y = make_data(6000)
    pool = [
        ("lgbm", LGBMClassifier(verbose=-1, n_jobs=1).fit(X[:4000], y[:4000])),
        ("rf", RandomForestClassifier(40, random_state=0).fit(X[:4000], y[:4000])),
        ("lr", LogisticRegression().fit(X[:4000], y[:4000])),
    ]
    with pytest.warns(UserWarning, match="fresh rows") as caught:
        Ensemble(pool, cv="prefit").fit(X[:4000], y[:4000])
    assert sorted(str(w.message).split("'")[1] for w in caught) == ["lgbm", "rf"]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        Ensemble(pool, cv="prefit").fit(X[4000:], y[4000:])


def test_a_fitted_lightgbm_is_not_handed_reordered_columns(halves):
    X, y, X_new, y_new = halves
    names = [f"column {i}" for i in range(6)]
    member = LGBMClassifier(n_estimators=5, verbose=-1).fit(pd.DataFrame(X, columns=names), y)
    table = pd.DataFrame(X_new, columns=names)
    model = Ensemble([member], cv="prefit").fit(table[names[::-1]], y_new)
    assert_allclose(model.oof_predictions_[:, 0], member.predict_proba(table)[:, 1])


def test_text_labels_with_xgboost_and_class_weights(data):
    X, y = data
    labels = np.where(y, "churn", "stay")
    xgb = XGBClassifier(n_estimators=5, scale_pos_weight=3, n_jobs=1)
    weighted = LogisticRegression(class_weight={"churn": 5})
    pool = [("xgb", make_pipeline(StandardScaler(), xgb)), ("lr", weighted)]
    model = Ensemble(pool, pos_label="churn").fit(X, labels)
    assert set(model.predict(X)) == {"churn", "stay"}
    raw = model.member_probabilities(X, calibrated=False)
    assert_allclose(raw["xgb"], pool[0][1].fit(X, 1 - y).predict_proba(X), atol=1e-6)
    assert_allclose(raw["lr"], weighted.fit(X, labels).predict_proba(X))


def test_catboost_with_a_list_parameter(data):
    X, y = data
    table = pd.DataFrame({"number": X[:, 0], "kind": np.where(X[:, 1] > 0, "a", "b")})
    member = CatBoostClassifier(5, cat_features=["kind"], verbose=0, allow_writing_files=False)
    model = clone(Ensemble([member], cv=2)).fit(table, y)
    assert model.summary()["roc_auc"].item() > 0.5
    assert not member.is_fitted()


def test_margins_need_a_calibrator(data):
    with pytest.raises(ValueError, match=r"'linearsvc' has no predict_proba.*calibrator=None"):
        Ensemble([LinearSVC()], calibrator=None).fit(*data)


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize(("how", "cause"), [("raise", "singular"), ("nan", "NaN")])
def test_a_member_that_fails_in_one_fold(data, how, cause, n_jobs):
    X, y = data
    pool = [("flaky", Flaky(X[0, 0], how)), *members()]
    model = Ensemble(pool, n_jobs=n_jobs, random_state=0)
    with pytest.raises((ValueError, RuntimeError), match=f"'flaky' failed in fold .*{cause}"):
        model.fit(X, y)
    with pytest.warns(UserWarning, match="'flaky' failed"):
        model.set_params(on_error="drop").fit(X, y)
    assert cause in model.failed_members_["flaky"]
    without = Ensemble(members(), random_state=0).fit(X, y)
    assert_allclose(model.predict_proba(X), without.predict_proba(X))
    with pytest.raises(ValueError, match="Every member failed"):
        model.set_params(estimators=pool[:1]).fit(X, y)


def test_nan_never_reaches_a_prediction(data):
    X, y = data
    model = Ensemble([("nb", GaussianNB())]).fit(X, y)
    model.named_estimators_.nb.predict_proba = lambda X: np.full((len(X), 2), np.nan)
    with pytest.raises(ValueError, match=r"'nb' failed to predict.*NaN"):
        model.predict_proba(X)


def test_useless_members_are_not_selected():
    X, y = make_data(3000)
    inverted = Foreign(GaussianNB().fit(X[:1000], 1 - y[:1000]))
    pool = [m.fit(X[:1000], y[:1000]) for m in (GaussianNB(), GaussianNB(), DummyClassifier())]
    rng = np.random.default_rng(0)
    noise = [GaussianNB().fit(X[:50], rng.permutation(y[:50])) for _ in range(5)]
    for member in noise:
        member.predict_proba = lambda X: rng.dirichlet([1, 1], len(X))
    model = Ensemble([*pool, inverted, *noise], cv="prefit").fit(X[1000:], y[1000:])
    assert model.support_.tolist() == [True] * 2 + [False] * 7


def test_names_and_nested_parameters(data):
    pool = [GaussianNB(), GaussianNB(), ("lr", LogisticRegression())]
    model = Ensemble(pool, selector="ga")
    assert model.get_params()["lr__tol"] == 1e-4
    model.set_params(lr__tol=0.1, selector__max_evals=50, **{"gaussiannb-1": "drop"}).fit(*data)
    assert list(model.named_estimators_) == ["gaussiannb-2", "lr"]
    assert (model.named_estimators_.lr.tol, model.selector_.max_evals) == (0.1, 50)
    assert len(model.weights_) == 2
    assert isinstance(pool[0], GaussianNB)
    with pytest.raises(ValueError, match="make_pool"):
        Ensemble("fast").set_params(rf__max_depth=2)


@pytest.mark.parametrize(
    ("pool", "message"),
    [
        ([], "no members"),
        ([("a", "drop")], "no members"),
        ([("a", GaussianNB()), ("a", GaussianNB())], "named 'a'"),
        ([("a__b", GaussianNB())], "clash"),
        ([("cv", GaussianNB())], "clash"),
        ([GaussianNB], r"GaussianNB\(\)"),
        ([LinearRegression()], "neither predict_proba"),
        ({"a": GaussianNB()}, "items"),
        ("quick", "fast"),
    ],
)
def test_bad_pools(data, pool, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Ensemble(pool).fit(*data)


def test_seen_rows_are_noticed_when_most_members_recall_them():
    X, y = make_data(6000)
    pool = [(f"lgbm{n}", LGBMClassifier(n_estimators=n, verbose=-1, n_jobs=1)) for n in (100, 120)]
    pool = [(name, m.fit(X[:4000], y[:4000])) for name, m in [*pool, ("lr", LogisticRegression())]]
    with pytest.warns(UserWarning, match="fresh rows") as caught:
        model = Ensemble(pool, cv="prefit").fit(X[:4000], y[:4000])
    assert model.summary()["roc_auc"].max() < 0.999
    assert sorted(str(w.message).split("'")[1] for w in caught) == ["lgbm100", "lgbm120"]


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: CalibratedClassifierCV(FrozenEstimator(model)),
        lambda model: make_pipeline(FrozenEstimator(model)),
    ],
)
def test_seen_rows_are_noticed_inside_a_wrapper(data, wrap):
    forest = RandomForestClassifier(40, random_state=0).fit(*data)
    with pytest.warns(UserWarning, match="'inner'.*fresh rows") as caught:
        Ensemble([("inner", wrap(forest)), GaussianNB()], cv=2).fit(*data)
    assert len(caught) == 1


@pytest.mark.parametrize("routing", [False, True])
def test_a_fitted_pool_as_a_member_is_left_unchanged(halves, routing):
    X, y, X_new, y_new = halves
    pool = [(name, member.fit(X, y)) for name, member in members()]
    before = pickle.dumps(pool)
    with config_context(enable_metadata_routing=routing):
        model = Ensemble([("inner", Ensemble(pool, cv="prefit")), GaussianNB()], cv=2)
        model.fit(X_new, y_new, sample_weight=1 + y_new)
    assert model.named_estimators_.inner.named_estimators_.lr is pool[0][1]
    assert model.named_estimators_.inner.random_state is not None
    assert pickle.dumps(pool) == before


def test_a_fitted_lightgbm_is_not_handed_other_columns(data):
    X, y = data
    table = pd.DataFrame(X, columns=list("abcdef"))
    member = LGBMClassifier(n_estimators=2, verbose=-1, n_jobs=1)
    Ensemble([member.fit(X, y)], cv="prefit").fit(table, y)
    with pytest.raises(ValueError, match="fitted on the columns"):
        Ensemble([member.fit(table, y)], cv="prefit").fit(table.add_prefix("other_"), y)


@pytest.mark.parametrize("routing", [False, True])
def test_stacks_and_votes_are_members_that_take_weights(data, routing):
    X, y = data
    weights = 1.0 + 3 * y
    inner = [("nb", GaussianNB()), ("gone", "drop")]
    pool = [("vote", VotingClassifier(inner, voting="soft")), ("stack", StackingClassifier(inner))]
    with config_context(enable_metadata_routing=routing):
        model = Ensemble(pool, cv=2, calibrator=None).fit(X, y, sample_weight=weights)
    expected = np.bincount(y, weights) / weights.sum()
    for member in model.named_estimators_.values():
        assert_allclose(member.estimators_[0].class_prior_, expected)


def test_margins_for_pairs_of_classes_are_not_read_as_classes(data):
    pool = [make_pipeline(StandardScaler(), SVC(decision_function_shape="ovo"))]
    Ensemble(pool, cv=2).fit(*data)
    with pytest.raises(ValueError, match="decision_function_shape='ovr'"):
        Ensemble(pool, cv=2).fit(*make_data(150, n_classes=3))


def test_a_member_cannot_change_the_rows_of_the_others(data):
    X, y = data
    given = X.copy()
    pool = [make_pipeline(MinMaxScaler(copy=False), LogisticRegression()), ("nb", GaussianNB())]
    model = Ensemble(pool, cv=2).fit(given, y)
    assert_array_equal(given, X)
    assert_allclose(model.named_estimators_.nb.theta_, GaussianNB().fit(X, y).theta_)


def test_a_raw_table_without_a_preprocessor_names_the_fix():
    X, y, _ = make_churn(100, random_state=0)
    with pytest.raises((TypeError, ValueError), match="make_preprocessor"):
        Ensemble(make_pool("fast")).fit(X, y)


def test_200_members(halves):
    X, y, X_new, y_new = halves
    pool = [GaussianNB().fit(X[i : i + 200], y[i : i + 200]) for i in range(200)]
    model = Ensemble(pool, cv="prefit", calibrator="sigmoid").fit(X_new, y_new)
    assert model.weights_.shape == (200,)
    assert model.weights_.min() >= 0
    assert model.weights_.sum() == pytest.approx(1)
    assert_array_equal(model.prune().predict_proba(X), model.predict_proba(X))

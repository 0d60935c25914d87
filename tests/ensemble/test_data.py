"""Containers, labels, splitters and metadata."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.ensemble import AdaBoostClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    RepeatedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_validate,
)
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import LinearSVC

from hetens import HeterogeneousEnsembleClassifier as Ensemble
from hetens.datasets import make_churn
from hetens.metrics import empb_scorer
from tests.spies import Constant, Spy, make_data, members

routing = pytest.mark.parametrize("routed", [False, True])


@pytest.fixture
def numbered(data):
    """Data whose first column is the row's position."""
    X, y = data
    return np.c_[np.arange(len(y)), X], y


@pytest.mark.parametrize(
    "container",
    [
        pd.DataFrame,
        pl.DataFrame,
        sparse.csr_matrix,
        sparse.csc_array,
        np.ndarray.tolist,
        lambda X: pd.DataFrame({"a": pd.Categorical(X[:, 0] > 0), "b": np.nan}),
    ],
)
def test_members_get_the_users_container(data, container):
    X = container(data[0])
    model = Ensemble([Constant()], selector="avgs").fit(X, data[1])
    assert model.named_estimators_["constant"].container_ is type(X)
    assert len(model.predict(X)) == 400


def test_lists_of_text():
    texts, y = ["cancel my plan", "lovely service"] * 20, [1, 0] * 20
    model = Ensemble([make_pipeline(CountVectorizer(), MultinomialNB())]).fit(texts, y)
    assert model.predict(["please cancel", "so lovely"]).tolist() == [1, 0]


def test_rows_go_by_position_whatever_the_index(data):
    X, y = data
    index = np.random.default_rng(0).permutation(len(y))
    weights = np.linspace(1, 3, len(y))
    plain = Ensemble(members(), random_state=0).fit(X, y, weights)
    indexed = Ensemble(members(), random_state=0)
    indexed.fit(pd.DataFrame(X, index), pd.Series(y, index), pd.Series(weights, index))
    assert_allclose(indexed.oof_predictions_, plain.oof_predictions_)


@pytest.mark.parametrize("names", [list("abcdef"), list(range(6))])
def test_changed_columns_are_named(data, names):
    table = pd.DataFrame(data[0], columns=names)
    model = Ensemble([Spy()]).fit(table, data[1])
    with pytest.raises(ValueError, match=rf"(?s)same order.*Moved: \[{names[-1]!r}"):
        model.predict(table[names[::-1]])
    with pytest.raises(ValueError, match=f"missing:\n- {names[2]}"):
        model.predict(table.drop(columns=names[2]))
    with pytest.raises(ValueError, match="- other"):
        model.predict(table.rename(columns={names[2]: "other"}))


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["Yes", "No", None, "No"], "missing"),
        ([1, 0, np.nan, 0], "missing"),
        (["Yes"] * 4, "one class"),
        (["Yes", "yes ", "No", "No"], "'Yes' and 'yes '"),
    ],
)
def test_bad_labels(data, labels, message):
    with pytest.raises(ValueError, match=message):
        Ensemble(members()).fit(data[0], labels * 100)


def test_fewer_churners_than_folds(data):
    X, _ = data
    with pytest.warns(UserWarning, match=r"only 3 row.*cv=5"):
        Ensemble([Spy()], selector="avgs").fit(X, np.arange(400) < 3)
    assert len(Spy.fits) == 3 + 1
    with pytest.raises(ValueError, match=r"only 1 row.*cv=5"):
        Ensemble([Spy()]).fit(X, np.arange(400) < 1)
    with pytest.raises(ValueError, match="fold 1 hold only one class"):
        Ensemble([Spy()], cv=KFold(5)).fit(X, np.arange(400) < 3)


def test_a_rare_class_that_a_fold_lacks():
    X, y = make_data()
    y[:3] = 2
    model = Ensemble([GaussianNB(), LinearSVC()], cv=KFold(4)).fit(X, y)
    assert (model.oof_predictions_[:100, 0, 2] == 0).all()
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@routing
def test_weights_and_clv_are_sliced_with_their_rows(numbered, routed):
    X, y = numbered
    pool = [
        ("bare", Spy()),
        ("piped", make_pipeline(FunctionTransformer(), make_pipeline(Spy()))),
    ]
    with config_context(enable_metadata_routing=routed):
        Ensemble(pool, cv=2).fit(X, y, sample_weight=X[:, 0] + 1, clv=X[:, 0] + 2)
    assert len(Spy.fits) == 6
    for fit in Spy.fits:
        assert_array_equal(fit["sample_weight"], fit["X"][:, 0] + 1)
        assert_array_equal(fit["clv"], fit["X"][:, 0] + 2)


def test_weights_reach_calibrator_and_selector():
    X, y = make_data(1200)
    pool = [member.fit(X[:600], y[:600]) for _, member in members()]
    X, y = X[600:], y[600:]
    weights = np.random.default_rng(0).integers(0, 4, 600) * (1 + y)
    weighted = Ensemble(pool, cv="prefit").fit(X, y, weights)
    repeated = Ensemble(pool, cv="prefit").fit(X.repeat(weights, axis=0), y.repeat(weights))
    assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-5)


@routing
def test_who_cannot_take_weights_is_named(data, routed):
    class Unweighted:
        def fit(self, scores, y): ...
        def predict(self, scores): ...

    pool = [("knn", make_pipeline(StandardScaler(), KNeighborsClassifier()))]
    with config_context(enable_metadata_routing=routed):
        with pytest.raises(TypeError, match="'knn' cannot take sample_weight"):
            Ensemble(pool).fit(*data, sample_weight=np.ones(400))
        with pytest.raises(TypeError, match="Unweighted cannot take sample_weight"):
            Ensemble(members(), calibrator=Unweighted()).fit(*data, sample_weight=np.ones(400))


@routing
def test_a_preset_takes_all_metadata(routed):
    X, y, clv = make_churn(300, random_state=0)
    with config_context(enable_metadata_routing=routed):
        model = Ensemble("default", cv=2, random_state=0)
        model.fit(X, y, sample_weight=1 + 9 * y, groups=np.arange(300) // 2, clv=clv)
    plain = Ensemble("default", cv=2, random_state=0).fit(X, y, groups=np.arange(300) // 2)
    rise = dict(
        zip(
            model.named_estimators_,
            (model.oof_predictions_ - plain.oof_predictions_).T,
            strict=True,
        )
    )
    assert rise.pop("extra_trees").any()  # leaves of one row have no rate for weights to raise
    assert all(change.mean() > 0.02 for change in rise.values())


def test_a_member_without_routing_support_gets_weights_with_routing_on(data):
    X, y = data
    model = Ensemble([AdaBoostClassifier(n_estimators=3)], cv=2, random_state=0)
    expected = model.fit(X, y, sample_weight=1 + 4 * y).oof_predictions_
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(model).fit(X, y, sample_weight=1 + 4 * y, clv=np.ones(400))
    assert_array_equal(pipeline[-1].oof_predictions_, expected)


def test_other_metadata_follows_requests(numbered):
    X, y = numbered
    with pytest.raises(TypeError, match="enable_metadata_routing"):
        Ensemble([Spy()]).fit(X, y, region=X[:, 0])
    with config_context(enable_metadata_routing=True):
        with pytest.raises(TypeError, match="regoin"):
            Ensemble([Spy()]).fit(X, y, regoin=X[:, 0])
        member = Spy().set_fit_request(region="area", sample_weight=False)
        params = {"area": X[:, 0], "sample_weight": np.ones(400)}
        cross_validate(Ensemble([member], cv=2), X, y, cv=2, scoring=lambda *_: 0, params=params)
    assert len(Spy.fits) == 6
    for fit in Spy.fits:
        assert_array_equal(fit["region"], fit["X"][:, 0])
        assert fit["sample_weight"] is None


def test_clv_and_groups_pass_through_a_pipeline_and_a_search(numbered):
    X, y = numbered
    model = Ensemble([Spy(), GaussianNB()], scoring="empb", cv=GroupKFold(2))
    pipeline = make_pipeline(FunctionTransformer(), model)
    grid = {"heterogeneousensembleclassifier__selector": ["best", "greedy"]}
    search = GridSearchCV(
        pipeline, grid, scoring=empb_scorer, cv=GroupKFold(2), error_score="raise"
    )
    with config_context(enable_metadata_routing=True):
        search.fit(X, y, clv=X[:, 0] + 200, groups=X[:, 0] // 7)
    assert search.best_score_ > 0
    for fit in Spy.fits:
        assert_array_equal(fit["clv"], fit["X"][:, 0] + 200)


def test_a_clv_that_reaches_fit_but_not_the_scorer_is_an_error(data):
    options = {"scoring": empb_scorer, "params": {"clv": np.full(400, 99)}, "error_score": "raise"}
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        cross_validate(Ensemble(members()), *data, **options)
    with pytest.raises(ValueError, match=r"clv has shape \(3,\)"):
        Ensemble(members()).fit(*data, clv=[1, 2, 3])


@routing
@pytest.mark.parametrize("cv", [3, GroupKFold(3)])
def test_no_group_is_on_both_sides(numbered, cv, routed):
    X, y = numbered
    groups = np.array([f"g{i % 40}" for i in range(400)])
    tuned = GridSearchCV(Spy(), {"tag": ["inner"]}, cv=GroupKFold(2), scoring="neg_log_loss")
    with config_context(enable_metadata_routing=routed):
        Ensemble([tuned], cv=cv).fit(X, y, groups=groups)
    assert len(Spy.fits) == len(Spy.predictions) == 4 * 3
    calls = zip(Spy.fits, Spy.predictions, strict=True)
    for fit, prediction in (call for call in calls if len(call[0]["X"]) < 400):
        assert not set(fit["X"][:, 0] % 40) & set(prediction["X"][:, 0] % 40)


def test_groups_that_are_ignored_or_absent_are_errors(data):
    with pytest.raises(ValueError, match="same groups on both sides"):
        Ensemble(members(), cv=KFold(3)).fit(*data, groups=np.arange(400) % 40)
    with pytest.raises(ValueError, match="needs groups"):
        Ensemble(members(), cv=GroupKFold(3)).fit(*data)
    with pytest.raises(ValueError, match="trains on rows that it holds out"):
        Ensemble(members(), cv=[(np.arange(400), np.arange(200))]).fit(*data)


def test_time_series_never_train_on_the_future(numbered):
    X, y = numbered
    model = Ensemble([Spy(columns=[1, 2])], cv=TimeSeriesSplit(3), refit=False).fit(X, y)
    for fit, prediction in zip(Spy.fits, Spy.predictions, strict=True):
        assert fit["X"][:, 0].max() < prediction["X"][:, 0].min()
    assert_array_equal(np.isnan(model.oof_predictions_[:, 0]), np.arange(400) < 100)
    by_hand = model.calibrators_["spy"].__class__().fit(model.oof_predictions_[100:, 0], y[100:])
    assert by_hand.predict([0.3]) == model.calibrators_["spy"].predict([0.3])


@pytest.mark.parametrize(
    "cv", [RepeatedKFold(n_splits=2, n_repeats=3, random_state=0), ShuffleSplit(4, random_state=0)]
)
def test_repeats_are_averaged(data, cv):
    X, y = data
    folds = [
        pd.Series(LogisticRegression().fit(X[a], y[a]).predict_proba(X[b])[:, 1], b)
        for a, b in cv.split(X)
    ]
    expected = pd.concat(folds).groupby(level=0).mean().reindex(range(400))
    assert_allclose(
        Ensemble([LogisticRegression()], cv=cv).fit(X, y).oof_predictions_[:, 0], expected
    )


def test_the_preprocessor_is_fitted_once_per_fold_on_its_training_rows(data):
    X, y = data
    Ensemble([Spy(), Spy()], cv=3, preprocessor=StandardScaler()).fit(X, y)
    assert len({fit["X"].tobytes() for fit in Spy.fits}) == 4
    for fit in Spy.fits:
        assert_allclose(fit["X"].mean(axis=0), 0, atol=1e-12)


def test_a_pyarrow_table_is_known_by_its_column_names(data):
    pa = pytest.importorskip("pyarrow")
    X, y = data
    table = pa.table(dict(zip("abcdef", X.T, strict=True)))
    model = Ensemble([GaussianNB()], cv=2, random_state=0)
    expected = model.fit(X, y).predict_proba(X[:5])
    assert_allclose(model.fit(table, y).predict_proba(table.slice(0, 5)), expected)
    with pytest.raises(ValueError, match="same order"):
        model.predict(table.select(list("fedcba")))


def test_routed_weights_reach_the_default_score(data):
    X, y = data
    weights = 1.0 + 3 * y
    train, test = np.arange(200), np.arange(200, 400)
    model = Ensemble([GaussianNB()], cv=2, random_state=0)
    with config_context(enable_metadata_routing=True):
        result = cross_validate(model, X, y, cv=[(train, test)], params={"sample_weight": weights})
    right = model.fit(X[train], y[train], weights[train]).predict(X[test]) == y[test]
    assert result["test_score"][0] == pytest.approx(np.average(right, weights=weights[test]))

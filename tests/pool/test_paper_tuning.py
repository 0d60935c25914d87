from typing import ClassVar

import numpy as np
import pytest
from sklearn import config_context
from sklearn.ensemble import AdaBoostClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from hetens import HeterogeneousEnsembleClassifier
from hetens.metrics import empb_score
from hetens.pool import TunedClassifier
from tests.boosters import BOOSTERS, booster, customers

N = 200


class Reader(GaussianNB):
    """Naive Bayes on one column. It logs the rows that it meets, which column 0 numbers."""

    log: ClassVar = []

    def __init__(self, column=1, a=0, b=0):
        super().__init__()
        self.column = column
        self.a = a
        self.b = b

    def fit(self, X, y, sample_weight=None):
        Reader.log.append(("fit", X[:, 0].astype(int), sample_weight))
        return super().fit(X[:, [self.column]], y, sample_weight)

    def predict_proba(self, X):
        Reader.log.append(("predict", X[:, 0].astype(int), None))
        return super().predict_proba(X[:, [self.column]])


@pytest.fixture
def data():
    Reader.log.clear()
    rng = np.random.default_rng(0)
    y = (np.arange(N) % 5 == 0).astype(int)
    return np.column_stack([np.arange(N), rng.normal(size=(N, 2)) + np.outer(y, [0.3, 2])]), y


def tuned(**params):
    return TunedClassifier(Reader(), {"column": [1, 2]}, random_state=0, **params)


def test_it_tunes_on_stratified_halves_and_refits_the_best(data):
    X, y = data
    model = tuned().fit(X, y)
    train, test, train_again, test_again, refit = (rows for _, rows, _ in Reader.log)
    assert sorted([*train, *test]) == refit.tolist() == list(range(N))
    assert (len(train), y[train].sum()) == (100, 20)
    np.testing.assert_array_equal([train, test], [train_again, test_again])
    assert model.best_params_ == {"column": model.best_estimator_.column} == {"column": 2}


@pytest.mark.parametrize("routing", [False, True])
def test_in_an_ensemble_it_sees_only_training_rows_and_whole_groups(data, routing):
    X, y = data
    groups, weight = np.arange(N) // 4, 1.0 + np.arange(N)
    folds = [(np.arange(120), np.arange(120, N))]
    ensemble = HeterogeneousEnsembleClassifier([tuned()], cv=folds, refit=False, calibrator=None)
    with config_context(enable_metadata_routing=routing):
        ensemble.fit(X, y, sample_weight=weight, groups=groups)
    *tuning, (_, held_out, _) = Reader.log
    assert held_out.tolist() == list(range(120, N))
    assert [call for call, _, _ in tuning] == ["fit", "predict", "fit", "predict", "fit"]
    assert max(rows.max() for _, rows, _ in tuning) == 119
    assert not set(groups[tuning[0][1]]) & set(groups[tuning[1][1]])
    for _, rows, given in tuning[::2]:
        np.testing.assert_array_equal(given, weight[rows])


@pytest.mark.parametrize("churn", ["a", "z"])
@pytest.mark.parametrize("scoring", [None, "empb"])
def test_scores_use_the_churn_label_and_the_held_out_weights_and_clv(data, scoring, churn):
    X, y = data
    weight, clv = np.random.default_rng(1).uniform([[1], [50]], [[3], [900]], (2, N))
    ensemble = HeterogeneousEnsembleClassifier(
        [("m", tuned(scoring=scoring))], cv=2, calibrator=None, pos_label=churn
    ).fit(X, np.where(y, churn, "m"), sample_weight=weight, clv=clv)
    train, test = Reader.log[-6][1], Reader.log[-5][1]  # of the refit, which runs last
    expected = []
    for column in (1, 2):
        p = Reader(column).fit(X[train], y[train], weight[train]).predict_proba(X[test])[:, 1]
        metric, extra = (empb_score, {"clv": clv[test]}) if scoring else (roc_auc_score, {})
        expected.append(metric(y[test], p, sample_weight=weight[test], **extra))
    found = ensemble.named_estimators_["m"].cv_results_["mean_test_score"]
    assert found == pytest.approx(expected)


def test_one_candidate_is_the_estimators_own_setting_without_a_search(data):
    model = tuned(n_candidates=1).fit(*data)
    assert [(call, len(rows)) for call, rows, _ in Reader.log] == [("fit", N)]
    assert model.best_params_ == {"column": 1}


def test_capped_candidates_are_nested_spread_out_and_free_of_the_seed(data):
    def tried(cap, seed=0):
        grid = {"a": range(7), "b": range(7)}
        model = TunedClassifier(Reader(a=3, b=3), grid, n_candidates=cap, random_state=seed)
        return [(s["a"], s["b"]) for s in model.fit(*data).cv_results_["params"]]

    five = tried(5)
    assert five == tried(9, seed=1)[:5]
    assert five[0] == (3, 3)
    for values in zip(*five, strict=True):
        assert min(values) <= 1
        assert max(values) >= 5
    assert not {(0, 0), (0, 6), (6, 0), (6, 6)} & set(five)
    assert len(set(tried(48))) == 48
    assert len(set(tried(None))) == len(tried(100)) == 49


def test_iterations_share_one_fit_even_if_it_stops_early(data, monkeypatch):
    _, y = data
    counts, fit = [], AdaBoostClassifier.fit

    def counted(self, X, y):
        counts.append(self.n_estimators)
        return fit(self, X, y)

    monkeypatch.setattr(AdaBoostClassifier, "fit", counted)
    grid = {"n_estimators": [5, 50, 500]}
    model = TunedClassifier(AdaBoostClassifier(), grid, staged_param="n_estimators")
    assert model.fit(y[:, None], y).cv_results_["mean_test_score"] == [1, 1, 1]
    assert counts == [500, 50]


@pytest.mark.parametrize(
    ("params", "metadata", "message"),
    [
        ({}, {"groups": np.arange(N) % 5}, "too few groups"),
        ({}, {"sample_weight": np.arange(N) < 5}, "too few weighted rows"),
        ({}, {"clv": [1, 2]}, "one value per row"),
        ({"max_rows": N - 1}, {}, "max_rows=199"),
        ({"param_grid": {"a": []}}, {}, "non-empty list"),
        ({"param_grid": [{"a": [1]}]}, {}, "one dict"),
        ({"param_grid": {"a": range(50), "b": range(50)}}, {}, "2,500 settings"),
        ({"staged_param": "column"}, {}, "after each iteration"),
        ({"estimator": SVC()}, {}, "no predict_proba"),
        ({"estimator": KNeighborsClassifier()}, {"sample_weight": np.ones(N)}, "cannot take"),
    ],
)
def test_bad_input_is_named(data, params, metadata, message):
    with pytest.raises((ValueError, TypeError), match=message):
        tuned().set_params(**params).fit(*data, **metadata)


@parametrize_with_checks(
    [TunedClassifier(LogisticRegression(), {"fit_intercept": [False, True]})],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": "Repeated rows are split apart."
        for kind in ("dense", "sparse")
    },
    xfail_strict=False,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_shared_fits_pass_over_a_step_that_resamples():
    pipelines = pytest.importorskip("imblearn.pipeline", exc_type=ImportError)
    sampler = pytest.importorskip("imblearn.under_sampling").RandomUnderSampler()
    steps = pipelines.Pipeline([("s", sampler), ("m", booster(BOOSTERS[0]))])
    shared, own = (
        TunedClassifier(steps, {"m__n_estimators": [1, 8]}, staged_param=name, random_state=0)
        .fit(*customers())
        .cv_results_["mean_test_score"]
        for name in ("m__n_estimators", None)
    )
    assert shared == pytest.approx(own)

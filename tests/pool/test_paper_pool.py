import pickle
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.datasets import make_circles
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from hetens import HeterogeneousEnsembleClassifier
from hetens.metrics import get_scorer
from hetens.pool import BoundedSVC, TunedClassifier, make_pool, make_preprocessor

BOOSTERS = ["XGB", "CATB", "LGBM"]
BOOSTING = {"n_estimators": [50, 100, 250, 500], "max_depth": [4, 6, 8]}
# Tables 2 and 3 of Bogaert and Delaere (2023). The lasso's grid has a test of its own.
GRIDS = {
    "DT": {"min_samples_leaf": [0.01, 0.025, 0.05, 0.1, 0.25, 0.5], "ccp_alpha": [0, 0.01]},
    "SVM": {
        "C": [1 / 32, 1 / 2, 8, 128, 2048, 32768],
        "gamma": [1 / 32768, 1 / 2048, 1 / 128, 1 / 8, 2, 8],
    },
    "ANN": {"alpha": [0.002, 0.02, 0.2], "hidden_layer_sizes": [(n,) for n in range(2, 21)]},
    "BAG": {"n_estimators": [10, 20, 30, 40, 50, 60, 70, 80, 90, 100]},
    "USE": {"n_estimators": [10, 15]},
    "ADA": {"n_estimators": [10, 50, 100, 250, 500, 1000]},
    "ADT": {"n_estimators": [10, 20, 30, 40, 50]},
} | dict.fromkeys([*BOOSTERS, "SGB"], BOOSTING)
FIXED = {
    "LR": {"estimator__model__l1_ratio": 1},
    "SVM": {"estimator__model__estimator__kernel": "rbf"},
    "ANN": {"estimator__model__max_iter": 5000, "estimator__model__activation": "logistic"},
    "LLM": {"min_samples_leaf": 100, "confidence": 0.25},
    "USE": {"estimator__kernel": "rbf"},
    "RSM": {"n_estimators": 100, "bootstrap": False},
    "RF": {"n_estimators": 500, "max_features": "sqrt"},
    "IBRF": {"n_estimators": 50, "interval_center": 0.5, "interval_width": 0.1},
    "LMT": {"max_iter": 200},
    "ROTFOR": {"n_estimators": 100, "group_size": 3},
} | {name: {"estimator__learning_rate": 0.1} for name in [*BOOSTERS, "SGB"]}


def table(n=200):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n, 3)), columns=["fee [€]", 'a<b: "c", d', "{x}"])
    return X, np.where(2 * X["fee [€]"] + rng.normal(size=n) > 1, "gone", "stays")


def test_the_members_are_those_of_table_6(shared):
    ranks = pd.read_csv(shared / "reference" / "paper_table6.csv")
    expected = ranks.query("family != 'Heterogeneous'")["classifier"].tolist()
    assert [name for name, _ in make_pool("paper")] == expected


def test_the_grids_and_fixed_settings_are_the_papers():
    pool = dict(make_pool("paper", n_candidates=None))
    tuned = {name: m for name, m in pool.items() if isinstance(m, TunedClassifier)}
    grids = {
        name: {key.rpartition("__")[2]: values for key, values in member.param_grid.items()}
        for name, member in tuned.items()
    }
    lasso = grids.pop("LR")
    lambdas = lasso.get("alpha") or [1 / C for C in lasso["C"]]
    assert np.log2(lambdas).tolist() == [-14, -12, -10, -8, -6, -4, -2, 0, 2, 4, 6, 8, 10, 12, 14]
    assert grids == GRIDS
    assert len(pool) == 20
    for name, settings in FIXED.items():
        assert {key: pool[name].get_params()[key] for key in settings} == settings
    for member in tuned.values():
        assert member.n_candidates is None
        own = member.estimator.get_params()
        assert all(own[key] in values for key, values in member.param_grid.items())


@pytest.mark.parametrize("name", ["BAG", "ADA", "SGB", "ADT", *BOOSTERS])
def test_staged_tuning_agrees_with_separate_fits(name):
    X, y = table()
    weight = np.random.default_rng(1).integers(1, 4, len(y))
    # CatBoost changes some defaults at 200 iterations.
    grid = {"n_estimators": [1, 4, 12, 210 if name == "CATB" else 20]}
    staged = dict(make_pool("paper", n_candidates=None, scoring="neg_brier_score"))[name]
    assert staged.staged_param == "n_estimators"
    staged.set_params(param_grid=grid, random_state=0).fit(X, y, weight)
    separate = clone(staged).set_params(staged_param=None).fit(X, y, weight)
    scores = staged.cv_results_["mean_test_score"]
    assert len(set(scores)) == 4
    assert scores == pytest.approx(separate.cv_results_["mean_test_score"], abs=1e-9)
    assert staged.best_params_ == separate.best_params_


@pytest.mark.parametrize("name", BOOSTERS)
def test_boosters_are_quiet_and_take_any_names(name, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    X, y = table()
    with warnings.catch_warnings(action="error"):
        model = dict(make_pool("paper", n_candidates=2))[name].fit(X, y)
        assert model.score(X, y) > 0.8
    assert capfd.readouterr() == ("", "")
    assert not list(tmp_path.iterdir())
    params = model.best_estimator_.get_params()
    assert params.get("n_jobs", params.get("thread_count")) == 1
    with pytest.raises(ValueError, match="same order"):
        model.predict(X.iloc[:, ::-1])


@pytest.mark.parametrize("name", BOOSTERS)
def test_the_ensemble_seeds_the_boosters(name):
    pool = [pair for pair in make_pool("paper", n_candidates=1) if pair[0] == name]

    X, y = table()

    def seed(random_state):
        model = HeterogeneousEnsembleClassifier(
            pool, cv=2, calibrator=None, random_state=random_state
        )
        return model.fit(X, y == "gone").named_estimators_[name].best_estimator_.get_params()

    assert seed(0)["random_state"] == seed(0)["random_state"] != seed(1)["random_state"]


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("name", ["LR", *GRIDS])
def test_weights_reach_each_tuned_member(name, routing):
    X, y = table()
    member = dict(make_pool("paper", n_candidates=1))[name].set_params(random_state=0)
    plain = clone(member).fit(X, y).predict_proba(X)[:, 0]
    with config_context(enable_metadata_routing=routing):
        weighted = member.fit(X, y, np.where(y == "gone", 9.0, 1.0)).predict_proba(X)[:, 0]
    assert weighted.mean() > plain.mean() + 0.005


def test_the_whole_pool_fits_a_raw_table_and_prints_its_names():
    X, y = table(240)
    X = X.assign(id=[f"{i:04}-AB" for i in range(240)], plan=["a", "b", "c"] * 80)
    model = HeterogeneousEnsembleClassifier(
        make_pool("paper", n_candidates=1),
        preprocessor=make_preprocessor("paper"),
        cv=2,
        refit=False,
        calibrator=None,
        pos_label="gone",
        random_state=0,
    ).set_params(RF__n_estimators=30, ROTFOR__n_estimators=10, RSM__n_estimators=20)
    with warnings.catch_warnings(action="error"):
        warnings.simplefilter("ignore", DeprecationWarning)  # between scikit-learn and NumPy
        model.fit(X, y)
    assert model.summary()["roc_auc"].min() > 0.7
    for name in ["LLM", "LMT", "ADT", "PRE"]:
        assert "fee [€]" in model.named_estimators_[name][0].export_text()
    saved = pickle.dumps(model)
    assert b"hetens.pool._" not in saved
    np.testing.assert_array_equal(pickle.loads(saved).predict_proba(X), model.predict_proba(X))


def test_members_fit_with_routing_on_and_a_scorer_that_names_churn():
    pool = make_pool("paper", n_candidates=2, scoring=get_scorer("empc", pos_label="gone"))
    model = HeterogeneousEnsembleClassifier(
        [pair for pair in pool if pair[0] in ("ADA", "SVM", "LR", *BOOSTERS)], cv=2, calibrator=None
    )
    X, y = table()
    with config_context(enable_metadata_routing=True):
        model.fit(X, y, sample_weight=np.ones(len(y)), clv=np.full(len(y), 300))
    assert model.named_estimators_["XGB"].classes_.tolist() == ["gone", "stays"]


def test_too_many_rows_are_refused_before_any_svm_or_slow_member_is_fitted(monkeypatch):
    monkeypatch.setattr(SVC, "fit", lambda *_, **__: pytest.fail("fitted an SVM"))
    with pytest.raises(ValueError, match=r"'SVM' failed on all rows.*20,001 rows.*20,000"):
        HeterogeneousEnsembleClassifier("paper").fit(*table(20_001))
    assert [name for name, _ in make_pool("paper")][:3] == ["LR", "DT", "SVM"]


def test_the_svm_stops_quietly_at_the_largest_cost():
    X, y = make_circles(300, noise=0.5, random_state=0)
    svm = dict(make_pool("paper"))["SVM"].estimator["model"].estimator
    svm.set_params(C=2**15, gamma=2)
    with warnings.catch_warnings(action="error"):
        assert not svm.fit(X, y).converged_
    with pytest.warns(ConvergenceWarning):
        plain = SVC(C=2**15, gamma=2, max_iter=100_000).fit(X, y)
    np.testing.assert_array_equal(svm.decision_function(X), plain.decision_function(X))
    assert BoundedSVC().fit(X, y).converged_


@pytest.mark.parametrize("library", ["xgboost", "lightgbm", "catboost"])
def test_a_missing_library_names_the_extra(library, monkeypatch):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(ImportError, match=r'pip install "\.\[boosting\]"'):
        HeterogeneousEnsembleClassifier("paper").fit(*table())


def test_the_libraries_are_imported_only_for_the_pool():
    code = (
        "import sys, hetens.pool; hetens.pool.make_preprocessor('paper');"
        "assert not {'xgboost', 'lightgbm', 'catboost'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("preset", "options", "message"),
    [
        ("paper", {"n_candidates": 0}, "n_candidates"),
        ("paper", {"scoring": "luck"}, "not a scoring name"),
        ("fast", {"scoring": "empc"}, "tunes nothing"),
    ],
)
def test_bad_options_are_refused_at_once(preset, options, message):
    with pytest.raises(ValueError, match=message):
        make_pool(preset, **options)

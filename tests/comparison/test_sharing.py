from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from hetens import HeterogeneousEnsembleClassifier as Ensemble
from hetens.comparison import compare
from hetens.metrics import get_scorer
from tests.spies import Flaky, Spy, make_data, quick

X, y = make_data(300)
FOLDS = StratifiedKFold(2, shuffle=True, random_state=0)
SETTINGS = {
    "nnbl": {},
    "ga": {"selector": quick("ga"), "scoring": "empc", "calibrator": "isotonic"},
    "stack": {"selector": quick("stack"), "calibrator": "sigmoid"},
    "raw": {"selector": "avgs", "calibrator": None},
}


def ensemble(**settings):
    return Ensemble([("spy", Spy()), ("trees", ExtraTreesClassifier(4))], cv=2, **settings)


def run(models, **options):
    return compare(models, {"d": (X, y)}, scoring="neg_brier_score", cv=FOLDS, **options)


def nested(model):
    return make_pipeline(StandardScaler(), make_pipeline("passthrough", model))


@pytest.mark.parametrize("wrap", [lambda model: model, nested], ids=["bare", "in pipelines"])
def test_one_pool_fit_gives_the_scores_of_separate_fits(wrap):
    models = {name: wrap(ensemble(random_state=3, **own)) for name, own in SETTINGS.items()}
    scores = run(models).scores
    assert len(Spy.fits) == 2 * 3  # in each outer fold, two inner folds and the refit
    for name, model in models.items():
        alone = cross_val_score(model, X, y, cv=FOLDS, scoring=get_scorer("neg_brier_score"))
        assert_array_equal(scores["score"][scores["model"] == name], alone)


def test_unseeded_ensembles_share_their_pool_its_time_and_its_predictions():
    scores = run({name: ensemble(**own) for name, own in SETTINGS.items()}).scores
    assert len(Spy.fits) == 2 * 3
    assert Counter(len(call["X"]) for call in Spy.predictions)[150] == 2
    assert (scores.groupby("fold")["shared_fit_time"].nunique() == 1).all()
    assert (scores["fit_time"] > scores["shared_fit_time"]).all()
    assert (scores["shared_fit_time"] > 0).all()


@pytest.mark.parametrize(
    "change",
    [{"cv": 3}, {"random_state": 9}, {"refit": False}, {"spy__columns": [0]}, {"pos_label": 0}],
)
def test_ensembles_that_differ_in_their_pool_do_not_share_it(change):
    data = {"d": {"X": X, "y": y, "pos_label": 1}}
    models = {"a": ensemble(calibrator=None), "b": ensemble(calibrator=None).set_params(**change)}
    scores = compare(models, data, scoring="roc_auc", cv=2).scores
    assert (scores["shared_fit_time"] == 0).all()


def test_a_users_own_kind_of_pipeline_is_fitted_as_it_is():
    class Tuned(Pipeline):
        def fit(self, X, y):
            selectors.append(self[-1].selector)
            return super().fit(X, y)

    selectors = []
    run({alias: Tuned([("e", ensemble(selector=alias))]) for alias in ("best", "nnbl")})
    assert selectors == ["best", "nnbl"] * 2


def test_a_sampler_is_shared_with_the_pool():
    imblearn = pytest.importorskip("imblearn", exc_type=ImportError)
    sampler = imblearn.under_sampling.RandomUnderSampler(random_state=0)
    models = {
        alias: imblearn.pipeline.make_pipeline(sampler, ensemble(selector=alias, random_state=3))
        for alias in ("best", "nnbl")
    }
    scores = run(models).scores
    assert len(Spy.fits) == 2 * 3
    alone = cross_val_score(models["best"], X, y, cv=FOLDS, scoring=get_scorer("neg_brier_score"))
    assert_array_equal(scores["score"][:2], alone)


def test_a_failing_selector_or_calibrator_spares_the_others():
    pool = [Spy(), LinearSVC()]
    models = {
        "unknown": Ensemble(pool, cv=2, selector="nonesuch"),
        "margins": Ensemble(pool, cv=2, calibrator=None),
        "no clv": Ensemble(pool, cv=2, scoring="empb"),
        "sound": Ensemble(pool, cv=2, calibrator="sigmoid"),
    }
    with pytest.warns(UserWarning, match="3 model"):
        result = run(models)
    assert np.isnan(result.table().loc["d"]).tolist() == [True, True, True, False]
    assert len(Spy.fits) == 2 * 3


def test_a_failing_pool_is_recorded_for_all_who_share_it():
    models = {alias: Ensemble([Flaky()], selector=alias) for alias in ("avgs", "nnbl")}
    with pytest.warns(UserWarning, match="2 model"):
        errors = run(models).scores["error"]
    assert errors.str.contains("Member 'flaky' failed").tolist() == [True] * 4


def test_a_selector_added_on_a_rerun_scores_as_it_would_have(tmp_path):
    models = {name: ensemble(**SETTINGS[name]) for name in ("raw", "ga")}
    run({"raw": models["raw"]}, results_dir=tmp_path)
    resumed = run(models, results_dir=tmp_path).scores
    assert_array_equal(resumed["score"], run(models, random_state=0).scores["score"])

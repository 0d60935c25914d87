"""Caching, parallel fits, and what a fit leaves behind."""

import os
import pickle
import subprocess
import sys
import textwrap

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from hetens import HeterogeneousEnsembleClassifier as Ensemble
from hetens.datasets import make_churn
from hetens.metrics import empc_scorer
from hetens.selectors import SELECTORS
from tests.spies import Spy, ThreadCounter, members, quick


def run(script, folder):
    command = [sys.executable, "-B", "-c", textwrap.dedent(script)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)


@pytest.mark.parametrize("random_state", [0, None])
def test_memory_fits_the_pool_once_per_outer_fold(data, tmp_path, random_state):
    def fits(selectors, folder):
        Spy.fits.clear()
        pool = [Spy(), RandomForestClassifier(3)]
        model = Ensemble(pool, cv=2, memory=tmp_path / folder, random_state=random_state)
        pipeline = make_pipeline(StandardScaler(), model)
        grid = {"heterogeneousensembleclassifier__selector": selectors}
        GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(*data)
        return len(Spy.fits)

    assert fits([quick(alias) for alias in SELECTORS], "all") == fits(["avgs"], "one") == 3 * 3


def test_memory_misses_when_what_a_member_gets_changes(data, tmp_path):
    X, y = data

    def fits(X=X, y=y, metadata=None, **params):
        Spy.fits.clear()
        model = Ensemble([("../a", Spy())], cv=2, memory=str(tmp_path / "cache"), random_state=0)
        model.set_params(**params).fit(X, y, **metadata or {})
        return len(Spy.fits)

    assert fits() == 3
    assert fits(calibrator="sigmoid", scoring="f1") == 0
    assert fits(X=X + 1) == fits(y=1 - y) == fits(preprocessor=StandardScaler()) == 3
    assert fits(metadata={"sample_weight": 1 + y}) == fits(metadata={"clv": 1 + y}) == 3
    assert fits(estimators=[Spy(columns=[0])]) == 3
    assert fits(random_state=1) == fits(refit=False) == 2
    assert os.listdir(tmp_path) == ["cache"]


def test_memory_misses_when_a_members_code_is_edited(data, tmp_path, monkeypatch):
    model = Ensemble([make_pipeline(StandardScaler(), Spy())], cv=2, random_state=0)
    before = clone(model).set_params(memory=tmp_path).fit(*data).oof_predictions_
    monkeypatch.setattr(Spy, "_read", lambda self, X: np.asarray(X)[:, :1])
    after = clone(model).set_params(memory=tmp_path).fit(*data).oof_predictions_
    assert_array_equal(after, model.fit(*data).oof_predictions_)
    assert not np.allclose(after, before)


def test_memory_finds_a_raw_table_again_and_survives_a_torn_file(tmp_path):
    X, y, _ = make_churn(300, random_state=0)
    model = Ensemble("fast", cv=2, memory=tmp_path, random_state=0)
    first = clone(model).fit(X.iloc[np.arange(250)], y[:250])
    files = sorted(tmp_path.rglob("output.pkl"))
    second = clone(model).fit(X.iloc[np.arange(250)], y[:250])
    assert sorted(tmp_path.rglob("output.pkl")) == files
    assert_array_equal(first.summary()["fit_time"], second.summary()["fit_time"])
    files[0].write_bytes(files[0].read_bytes()[:40])
    third = model.fit(X.iloc[np.arange(250)], y[:250])
    assert_array_equal(third.predict_proba(X), first.predict_proba(X))


def test_an_interrupted_fit_keeps_what_finished(data, tmp_path, monkeypatch):
    model = Ensemble([Spy()], cv=3, memory=tmp_path)
    fit = GaussianNB.fit

    def interrupt(self, *args):
        if len(Spy.fits) == 3:
            raise KeyboardInterrupt
        return fit(self, *args)

    with monkeypatch.context() as patch:
        patch.setattr(GaussianNB, "fit", interrupt)
        with pytest.raises(KeyboardInterrupt):
            model.set_params(on_error="drop").fit(*data)
    Spy.fits.clear()
    model.fit(*data)
    assert len(Spy.fits) == 2


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_the_same_seed_gives_the_same_weights_in_parallel(data, backend):
    pool = [*members(), ("rf", RandomForestClassifier(10))]
    options = {"cv": KFold(3, shuffle=True), "preprocessor": StandardScaler(), "random_state": 0}
    model = Ensemble(pool, selector=quick("ga"), **options)
    serial = cross_validate(model, *data, cv=2, return_estimator=True)["estimator"]
    weights = clone(model).fit(*data).weights_
    with parallel_config(backend):
        assert_allclose(model.set_params(n_jobs=2).fit(*data).weights_, weights)
        nested = cross_validate(model, *data, cv=2, n_jobs=2, return_estimator=True)["estimator"]
    assert_allclose([m.weights_ for m in nested], [m.weights_ for m in serial])
    assert not np.allclose(model.set_params(random_state=1).fit(*data).weights_, weights)


@pytest.mark.parametrize(
    ("backend", "cores", "n_jobs", "share"),
    [
        ("threading", 12, 2, 6),
        ("threading", 12, 5, 2),
        ("threading", 3, 4, 1),
        ("loky", 7, 2, 3),
    ],
)
def test_the_jobs_share_the_cores_of_any_machine(data, monkeypatch, backend, cores, n_jobs, share):
    monkeypatch.setattr("hetens._utils.workers.cpu_count", lambda: cores)
    pool = [
        ("count", ThreadCounter()),
        ("unset", LGBMClassifier(n_estimators=2, verbose=-1)),
        ("all", RandomForestClassifier(2, n_jobs=-1)),
        ("own", RandomForestClassifier(2, n_jobs=4)),
    ]
    with parallel_config(backend):
        fitted = Ensemble(pool, cv=2, n_jobs=n_jobs).fit(*data).named_estimators_
    # In a worker process, joblib itself limits BLAS.
    ours = {"openmp", "blas"} if backend == "threading" else {"openmp"}
    assert {threads for library, threads in fitted.count.threads_ if library in ours} == {share}
    assert fitted.unset.n_jobs == fitted.all.n_jobs == share
    assert fitted.own.n_jobs == 4


def test_progress_bar(data, capsys):
    Ensemble(members(), cv=2, verbose=1).fit(*data)
    assert "9/9" in capsys.readouterr().err


def test_import_and_fit_leave_no_trace(tmp_path):
    script = """
        import logging, os, pickle, random, warnings
        import numpy as np, pandas, scipy.stats, sklearn, sklearn.ensemble

        def state():
            root = logging.getLogger()
            random_states = pickle.dumps((random.getstate(), np.random.get_state()))
            return (list(root.handlers), root.level, list(warnings.filters), sklearn.get_config(),
                    random_states, dict(os.environ))

        before = state()
        from hetens import HeterogeneousEnsembleClassifier
        from hetens.datasets import make_churn
        from hetens.selectors import get_selector
        X, y, _ = make_churn(300)
        model = HeterogeneousEnsembleClassifier(cv=2).fit(X, y)
        for alias in ["ga", "de", "pso", "gsa", "ma", "soma"]:
            model.with_selector(get_selector(alias, max_evals=500)).predict(X)
        for old, new in zip(before, state()):
            assert old == new, (old, new)
    """
    tmp_path.chmod(0o555)
    result = run(script, tmp_path)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    assert not os.listdir(tmp_path)


def test_a_pickle_with_a_profit_scorer_predicts_alike_in_a_new_process(tmp_path):
    X, y, clv = make_churn(300, random_state=0)
    model = Ensemble("fast", scoring=empc_scorer, cv=2).fit(X, y, clv=clv)
    (tmp_path / "model.pkl").write_bytes(pickle.dumps((model, X)))
    script = """
        import pickle, numpy
        model, X = pickle.load(open("model.pkl", "rb"))
        numpy.save("proba.npy", model.predict_proba(X))
    """
    assert run(script, tmp_path).stderr == ""
    assert_array_equal(np.load(tmp_path / "proba.npy"), model.predict_proba(X))


def test_memory_tells_the_containers_of_transformers_apart(data, tmp_path):
    X, y = pd.DataFrame(data[0], columns=list("abcdef")), data[1]
    model = Ensemble([Spy()], cv=2, preprocessor=StandardScaler(), memory=tmp_path).fit(X, y)
    with config_context(transform_output="pandas"):
        model.fit(X, y)
    assert isinstance(Spy.fits[-1]["X"], pd.DataFrame)


def test_awkward_names_stay_text(data, tmp_path):
    names = ["../a", "=1+1", "$x$", "<i>x"]
    X, y = pd.DataFrame(data[0][:, :4], columns=names), data[1]
    pool = [(name, Spy(name)) for name in names]
    model = Ensemble(pool, cv=2, selector="avgs", memory=tmp_path / "cache").fit(X, y)
    assert model.summary().index.tolist() == list(model.prune().named_estimators_) == names
    assert model.feature_names_in_.tolist() == names
    assert "<i>x" not in model._repr_html_()
    assert os.listdir(tmp_path) == ["cache"]


def test_a_process_killed_while_it_writes_the_cache_leaves_nothing_half_written(data, tmp_path):
    script = """
        import os, pickle
        from sklearn.naive_bayes import GaussianNB
        from hetens import HeterogeneousEnsembleClassifier

        class Fatal:
            def __reduce__(self):
                os._exit(9)

        def fit(self, X, y, fit=GaussianNB.fit):
            self.fatal_ = Fatal()
            return fit(self, X, y)

        GaussianNB.fit = fit
        model, X, y = pickle.load(open("job.pkl", "rb"))
        model.fit(X, y)
    """
    model = Ensemble(members()[:2], cv=2, memory=tmp_path / "cache", random_state=0)
    (tmp_path / "job.pkl").write_bytes(pickle.dumps((model, *data)))
    assert run(script, tmp_path).returncode == 9
    written = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("output.pkl")}
    assert len(written) == 5  # all but the second member's refit
    resumed = model.fit(*data).predict_proba(data[0])
    assert {path: path.stat().st_mtime_ns for path in written} == written
    assert_array_equal(resumed, model.set_params(memory=None).fit(*data).predict_proba(data[0]))

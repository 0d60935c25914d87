"""The order of the fits, and who is left out when time runs short. No test here times anything."""

import time
import warnings
from types import SimpleNamespace

import numpy as np
import pytest
from catboost import CatBoostClassifier
from dask.distributed import Client
from joblib import parallel_config
from numpy.testing import assert_array_equal
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from hetens import HeterogeneousEnsembleClassifier as Ensemble
from hetens import exceptions
from hetens.classifiers import SymmetricBoostingClassifier
from hetens.selectors import get_selector
from tests.boosters import BOOSTERS, booster
from tests.spies import Log, make_data

X, y = make_data(120)
EVENTS = Log()
CLOCK = SimpleNamespace(now=0.0)


class Timed(GaussianNB):
    """Takes `seconds` on a make-believe clock for each fit, and logs when it starts and ends."""

    def __init__(self, tag="", seconds=0.0, fails=False):
        super().__init__()
        self.tag, self.seconds, self.fails = tag, seconds, fails

    def fit(self, X, y):
        EVENTS.append((self.tag, len(y), "start"))
        CLOCK.now += self.seconds
        if self.fails:
            raise ArithmeticError("singular")
        time.sleep(0.01)
        EVENTS.append((self.tag, len(y), "end"))
        return super().fit(X, y)


class Noisy(GaussianNB):
    def fit(self, X, y):
        warnings.warn("The same in every fold.", UserWarning, stacklevel=1)
        return super().fit(X, y)


@pytest.fixture(autouse=True)
def _clear_events():
    EVENTS.clear()


@pytest.fixture
def clock(monkeypatch):
    for name in ("time", "perf_counter"):
        monkeypatch.setattr(time, name, lambda: CLOCK.now)


def timed(**seconds):
    return [(tag, Timed(tag, value)) for tag, value in seconds.items()]


def started():
    return "".join(tag for tag, _, event in EVENTS if event == "start")


def test_members_run_one_after_another_with_the_refit_last():
    Ensemble(timed(a=0, b=0), cv=2).fit(X, y)
    assert [(tag, n) for tag, n, _ in EVENTS[::2]] == [(t, n) for t in "ab" for n in (60, 60, 120)]


@pytest.mark.parametrize("n_jobs", [2, 5])
def test_in_parallel_a_refit_waits_for_its_folds(n_jobs):
    with parallel_config("threading"):
        Ensemble(timed(a=0, b=0, c=0, d=0), cv=3, n_jobs=n_jobs).fit(X, y)
    for tag in "abcd":
        own = [event[1:] for event in EVENTS if event[0] == tag]
        assert len(own) == 8
        assert own[-2:] == [(120, "start"), (120, "end")]


def test_dask_runs_no_more_than_n_jobs_at_once(tmp_path):
    class Marks(GaussianNB):
        def fit(self, X, y):
            for step in "+-":
                with open(tmp_path / "log", "a") as log:
                    log.write(step)
                time.sleep(0.05)
            return super().fit(X, y)

    cluster = {"processes": False, "threads_per_worker": 6, "n_workers": 1}
    with Client(**cluster, dashboard_address=None), parallel_config("dask"):
        Ensemble([Marks(), Marks()], cv=4, n_jobs=2).fit(X, y)
    running = np.cumsum([1 if step == "+" else -1 for step in (tmp_path / "log").read_text()])
    assert len(running) == 20
    assert running.max() <= 2


def test_a_member_that_fails_is_not_tried_again():
    with pytest.warns(exceptions.FitFailedWarning, match="'a' failed in fold 1"):
        Ensemble([("a", Timed("a", fails=True)), *timed(b=0)], cv=3, on_error="drop").fit(X, y)
    assert started() == "abbbb"


@pytest.mark.usefixtures("clock")
@pytest.mark.parametrize(
    ("max_time", "fits", "skipped"),
    [
        (1000, "aaaabbbbcccc", []),
        (45, "aaaa", ["b", "c"]),
        (135, "aaaabcccc", ["b"]),
        (195, "aaaabbcccc", ["b"]),
        (1, "aaaa", ["b", "c"]),
    ],
)
def test_a_member_is_complete_or_left_out(max_time, fits, skipped):
    model = Ensemble(timed(a=11.25, b=50, c=1), cv=3, max_time=max_time, random_state=0).fit(X, y)
    assert (started(), model.skipped_members_) == (fits, skipped)
    kept = [pair for pair in model.estimators if pair[0] not in skipped]
    without = Ensemble(kept, cv=3, random_state=0).fit(X, y)
    assert_array_equal(model.predict_proba(X), without.predict_proba(X))
    assert model.prune().skipped_members_ == skipped
    assert ("No time was left for b" in model._repr_html_()) == bool(skipped)


@pytest.mark.parametrize("backend", ["sequential", "threading", "multiprocessing"])
def test_one_member_is_fitted_even_if_the_first_fails(backend):
    pool = [("a", Timed("a", fails=True)), *timed(b=0, c=0)]
    with parallel_config(backend), pytest.warns(exceptions.FitFailedWarning):
        model = Ensemble(pool, on_error="drop", max_time=1e-6, n_jobs=2).fit(X, y)
    assert ([*model.named_estimators_], model.skipped_members_) == (["b"], ["c"])


def test_fitted_members_are_never_skipped():
    old = ("old", FrozenEstimator(GaussianNB().fit(X, y)))
    model = Ensemble([*timed(a=0, b=0), old], max_time=1e-6).fit(X, y)
    assert ([*model.named_estimators_], model.skipped_members_) == (["a", "old"], ["b"])
    model = Ensemble([old, "fast"], max_time=1e-6).fit(X, y)
    assert [*model.named_estimators_] == ["old"]
    assert model.predict_proba(X).shape == (120, 2)


@pytest.mark.parametrize(
    "member",
    [
        RandomForestClassifier(10**6),
        GridSearchCV(Timed(), {"tag": [*map(str, range(10**4))]}, cv=2),
        SymmetricBoostingClassifier(n_rounds=10**7),
        *(booster(kind, n_estimators=10**6) for kind in BOOSTERS),
        make_pipeline(FunctionTransformer(), booster(CatBoostClassifier, n_estimators=10**6)),
    ],
)
def test_a_fit_that_would_not_end_is_stopped(member):
    model = Ensemble([("quick", GaussianNB()), ("slow", member)], cv=2, max_time=0.5).fit(X, y)
    assert model.skipped_members_ == ["slow"]


def test_a_deadline_that_is_not_reached_changes_nothing():
    pool = [GaussianNB(), *map(booster, BOOSTERS)]
    models = [Ensemble(pool, cv=2, max_time=t, random_state=0).fit(X, y) for t in (None, 1e9)]
    assert_array_equal(*(model.oof_predictions_ for model in models))


def test_a_search_selector_gets_the_time_that_is_left():
    model = Ensemble(timed(a=0, b=0), selector=get_selector("de", max_evals=50), max_time=600)
    assert 0 < model.fit(X, y).selector_.max_time < 600
    assert model.selector.max_time is None


@pytest.mark.parametrize("max_time", [0, -1, np.nan, "1m"])
def test_a_bad_max_time_is_refused(max_time):
    with pytest.raises(ValueError, match="max_time must be"):
        Ensemble(timed(a=0), max_time=max_time).fit(X, y)


@pytest.mark.parametrize("backend", ["sequential", "threading", "loky"])
def test_a_warning_appears_once_a_fit(backend):
    with parallel_config(backend), warnings.catch_warnings(record=True, action="always") as caught:
        for _ in range(2):
            Ensemble([Noisy(), Noisy()], n_jobs=2).fit(X, y)
    assert [str(warning.message) for warning in caught] == ["The same in every fold."] * 2


def test_a_members_warning_appears_before_the_next_member_starts():
    class Watching(GaussianNB):
        def fit(self, X, y):
            assert len(caught) == 1
            return super().fit(X, y)

    with warnings.catch_warnings(record=True, action="always") as caught:
        Ensemble([Noisy(), Watching()]).fit(X, y)


def test_a_warning_of_both_a_member_and_the_selector_appears_once():
    with warnings.catch_warnings(record=True, action="always") as caught:
        Ensemble([Noisy()], selector=get_selector("stack", final_estimator=Noisy())).fit(X, y)
    assert len(caught) == 1

"""What holds for every selector."""

import json
import os
import pickle
import pickletools
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils import estimator_checks

from hetens.selectors import SELECTORS, BaseSelector, check_selector, get_selector


def test_conforms(alias, quick):
    check_selector(quick(alias), finds_best_blend=alias not in {"avgs", "avgw", "best", "stack"})


class IgnoresWeights(BaseSelector):
    def _find_weights(self, P, y, sample_weight):
        return P.reshape(len(P), P.shape[1], -1)[y == 1, :, 0].mean(axis=0) + 0.1


class DrawsGlobally(BaseSelector):
    def _find_weights(self, P, y, sample_weight):
        return np.random.random(P.shape[1])  # noqa: NPY002


class Unseeded(BaseSelector):
    def _find_weights(self, P, y, sample_weight):
        return np.random.default_rng().random(P.shape[1])


@pytest.mark.parametrize(
    ("faulty", "check"),
    [
        (IgnoresWeights(), "repeated row"),
        (DrawsGlobally(), "NumPy's global generator"),
        (Unseeded(), "same seed"),
        (get_selector("avgs"), "0.6 of one member"),
    ],
)
def test_the_suite_names_the_fault(faulty, check):
    with pytest.raises(AssertionError, match=check):
        check_selector(faulty)


@pytest.mark.parametrize(
    "check",
    [
        "check_no_attributes_set_in_init",
        "check_parameters_default_constructible",
        "check_get_params_invariance",
        "check_set_params",
        "check_estimators_unfitted",
        "check_do_not_raise_errors_in_init_or_set_params",
    ],
)
def test_follows_scikit_learn_conventions(alias, check):
    # The other checks fit on features that are no probabilities.
    getattr(estimator_checks, check)(alias, get_selector(alias))


def test_200_members(alias, quick, make_pool):
    P, y = make_pool(150, 200)
    selector = quick(alias).fit(P, y)
    assert_allclose(selector.predict_proba(P).sum(axis=1), 1)
    if alias != "stack":
        assert selector.weights_.min() >= 0
        assert selector.weights_.sum() == pytest.approx(1)


def test_only_useless_members(alias, quick, make_pool):
    P, y = make_pool()
    for useless in (1 - P, np.full_like(P, 0.3), np.zeros_like(P)):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*plain average")
            selector = quick(alias).fit(useless, y)
        assert_allclose(selector.predict_proba(useless).sum(axis=1), 1)


def test_finds_the_one_good_member_of_three_classes(alias, quick):
    rng = np.random.default_rng(0)
    P = rng.dirichlet([0.4] * 3, size=(500, 3))
    y = np.array(["a", "b", "c"])[rng.multinomial(1, P[:, 1]).argmax(axis=1)]
    selector = quick(alias).fit(P[:400], y[:400])
    assert selector.pos_label_ is None
    assert selector.score(P[400:], y[400:]) > 0.45
    if alias not in {"avgs", "stack"}:
        assert selector.weights_.argmax() == 1


def test_threads_do_not_share_random_numbers(alias, quick, make_pool):
    P, y = make_pool()

    def predict(_):
        return quick(alias).fit(P, y).predict_proba(P)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    try:
        with ThreadPoolExecutor(3) as threads:
            results = list(threads.map(predict, range(3)))
    finally:
        sys.setswitchinterval(interval)
    assert_array_equal(results, [predict(None)] * 3)


def test_pickles_hold_no_private_module(alias, quick, make_pool):
    data = pickle.dumps(quick(alias).fit(*make_pool()))
    texts = [item for _, item, _ in pickletools.genops(data) if isinstance(item, str)]
    assert [text for text in texts if text.startswith("hetens")] == ["hetens.selectors"]


FIRST_USE = """
import json, logging, os, pickle, random, sys, warnings
from concurrent.futures import ThreadPoolExecutor
import numpy as np, pandas, sklearn.ensemble

logging.basicConfig(level=logging.DEBUG)
def state():
    return (list(warnings.filters), list(logging.root.handlers), logging.root.level,
            dict(os.environ), random.getstate(), pickle.dumps(np.random.get_state()))
before = state()
from hetens.selectors import SELECTORS, get_selector
eager = sorted({"cma", "deap", "pyswarms"} & set(sys.modules))
P = np.random.default_rng(0).random((60, 3))
def fit(alias):
    budget = {"max_evals": 700} if "max_evals" in get_selector(alias).get_params() else {}
    return get_selector(alias, **budget).fit(P, P[:, 0] + P[:, 1] > 1)
threaded = sys.argv[1] == "threads"
with ThreadPoolExecutor(4 if threaded else 1) as threads:
    list(threads.map(fit, ["pso", "ma", "pso", "ma", *SELECTORS]))
changed = [i for i, (old, new) in enumerate(zip(before, state())) if old != new]
if threaded:  # scikit-learn's own validation races on the warning filters
    changed = [i for i in changed if i]
print(json.dumps([eager, changed, "matplotlib" in sys.modules]))
"""


@pytest.mark.parametrize(("mode", "order"), [(0o555, "threads"), (0o755, "in turn")])
def test_first_use_leaves_no_trace(tmp_path, mode, order):
    tmp_path.chmod(mode)
    run = subprocess.run(
        [sys.executable, "-c", FIRST_USE, order],
        cwd=tmp_path,
        env={**os.environ, "HOME": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert run.stderr == ""
    assert json.loads(run.stdout) == [[], [], False]
    assert list(tmp_path.iterdir()) == []


def test_the_shortcuts_of_cma_still_work(quick, make_pool):
    quick("ma").fit(*make_pool())
    import cma

    assert cma.s.es is cma.evolution_strategy


def test_aliases():
    papers = "avgs avgw stack hces_bag nnbl ginnls lhnnls ga de pso gsa ma soma"
    assert list(SELECTORS) == [*papers.split(), "best", "greedy", "shrunk"]
    assert len(set(SELECTORS.values())) == 16
    assert get_selector("GA", patience=3).patience == 3
    for unknown in ("genetic", None):
        with pytest.raises(ValueError, match=r"Unknown selector .* avgs, avgw"):
            get_selector(unknown)

"""What a fit and a prediction cost, and how that grows.

    python examples/benchmarks/engine.py [greedy] [stages] [deploy] [rows] [large] [jobs] [paper]

"greedy" and "deploy" need AutoGluon, "rows" needs 8 GB, and "jobs" needs two idle cores.
"""

import pickle
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import pandas as pd
from common import DATA, FOLDS, SETS, cpu_seconds, load_arena, load_set, make_system
from scipy.special import expit
from sklearn.datasets import make_classification
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from hetens.selectors import GreedySelector


def greedy():
    """Greedy selection beside AutoGluon's: 20 members, AUC, 25 rounds, scored on fresh rows."""
    from autogluon.core.metrics import roc_auc
    from autogluon.core.models.greedy_ensemble.ensemble_selection import EnsembleSelection

    for n in (5_000, 50_000):
        rng = np.random.default_rng(0)
        truth = rng.normal(-1.5, 1.5, (2 * n, 1))
        y = (rng.random(2 * n) < expit(truth[:, 0])).astype(int)
        P = expit(truth + rng.normal(0, np.linspace(0.7, 2.5, 20), (2 * n, 20)))
        ours, theirs = GreedySelector(n_iterations=25), EnsembleSelection(25, "binary", roc_auc)
        members = list(np.ascontiguousarray(P[:n].T))
        fits = partial(ours.fit, P[:n], y[:n]), partial(theirs.fit, members, y[:n])
        for name, model, fit in zip(("hetens", "AutoGluon"), (ours, theirs), fits, strict=True):
            seconds = cpu_seconds(fit, repeats=3)
            seen, fresh = (
                roc_auc_score(y[rows], P[rows] @ model.weights_) for rows in np.s_[:n, n:]
            )
            print(f"{n} rows, {name}: {seconds:.3f} s, AUC {seen:.5f}, on fresh rows {fresh:.5f}")


def stages():
    """The share of a default fit that calibration and selection take."""
    for name in SETS:
        model = make_system("default")
        whole = cpu_seconds(partial(model.fit, *first_fold(name)))
        blend = cpu_seconds(partial(model.with_selector, "auto"))
        print(f"{name}: {blend:.2f} s of {whole:.1f} s, {blend / whole:.1%}")


def deploy():
    """The size of a pruned model of telco, and the time to predict one row and 100,000."""
    from autogluon.tabular import TabularPredictor

    X, y = first_fold("telco")
    for preset in ("fast", "default", "best"):
        model = make_system(preset).fit(X, y).prune()
        size = len(pickle.dumps(model)) / 1e6
        print(f"{preset}: {len(model.weights_)} members, {size:.2f} MB, {latencies(model, X)}")
    X["TotalCharges"] = pd.to_numeric(X["TotalCharges"], errors="coerce")
    with tempfile.TemporaryDirectory() as folder:
        peer = TabularPredictor("_y", eval_metric="roc_auc", path=folder, verbosity=0)
        peer.fit(X.assign(_y=y), num_cpus=1, excluded_model_types=["FASTAI"])
        print(f"AutoGluon: {latencies(peer, X)}")
        peer.persist()
        print(f"AutoGluon, kept in memory: {latencies(peer, X)}")


def latencies(model, X):
    one, many = X.iloc[[0]], X.sample(100_000, replace=True, random_state=0, ignore_index=True)
    row = np.median([cpu_seconds(partial(model.predict_proba, one)) for _ in range(50)])
    return f"{row * 1e3:.1f} ms, {cpu_seconds(partial(model.predict_proba, many), 2):.2f} s"


def rows():
    """The time and peak memory of a fast fit, each size in a process of its own."""
    for shape in [(10_000, 50), (10_000, 500), (100_000, 50), (1_000_000, 50)]:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            seconds, peak = process.submit(fit_rows, *shape).result()
        print(f"{shape}: {seconds:.1f} s, {peak:.2f} GB", flush=True)


def large():
    """Each preset's test AUC on airline, and the time of its fit."""
    X, X_test, y, y_test = load_arena("airline")
    for preset in ("fast", "default", "best"):
        model = make_system(preset)
        seconds = cpu_seconds(partial(model.fit, X, y))
        auc = roc_auc_score(y_test, model.predict_proba(X_test)[:, 1])
        print(f"{preset}: {auc:.5f} in {seconds:.1f} s", flush=True)


def jobs():
    """The wall-clock time of a default fit of airline on one core, and twice on two."""
    X, _, y, _ = load_arena("airline")
    for n_jobs in (1, 2, 2):  # the last finds its workers running
        start = time.perf_counter()
        model = make_system("default").set_params(n_jobs=n_jobs).fit(X, y)
        seconds, members = time.perf_counter() - start, model.summary()["fit_time"]
        print(f"n_jobs={n_jobs}: {seconds:.1f} s", flush=True)
        if n_jobs == 1:
            print(f"With a core for each member: {seconds - members.sum() + members.max():.1f} s")


def paper():
    """The time that the paper's pool takes on all of telco, as published."""
    X = pd.read_csv(DATA / "telco.csv")
    y = X.pop("Churn")
    print(f"{cpu_seconds(partial(make_system('paper').fit, X, y)):.0f} s")


def first_fold(name):
    X, y = load_set(name)
    train = next(FOLDS.split(X, y))[0]
    return X.iloc[train], y[train]


def fit_rows(n, k):
    X, y = make_classification(n, k, n_informative=15, weights=[0.8], flip_y=0.1, random_state=0)
    with threadpool_limits(1):
        seconds = cpu_seconds(partial(make_system("fast").fit, pd.DataFrame(X, copy=False), y))
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


if __name__ == "__main__":
    parts = {part.__name__: part for part in (greedy, stages, deploy, rows, large, jobs, paper)}
    for part in sys.argv[1:] or parts:
        print(parts[part].__doc__)
        with threadpool_limits(1):
            parts[part]()

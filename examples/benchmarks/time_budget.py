"""How closely each preset keeps to `max_time`, and what a short one costs.

python examples/benchmarks/time_budget.py [overruns] [quality]
"""

import json
import sys
import time
import warnings
from itertools import product

import pandas as pd
from common import ARENA, SYSTEMS, load_arena, make_system
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from hetens import HeterogeneousEnsembleClassifier
from hetens.datasets import make_churn
from hetens.exceptions import FitFailedWarning


def overruns():
    """The time of each preset's fit of synthetic customers, beside what its budget allows."""
    warnings.simplefilter("ignore", FitFailedWarning)  # the paper's SVM refuses 50,000 rows

    print("preset     rows  budget  seconds  allowed  fitted  skipped")
    for preset, n_rows, budget in product([*SYSTEMS, "paper"], [5000, 50_000], [2, 5, 15]):
        X, y, _ = make_churn(n_rows, random_state=0)
        model = HeterogeneousEnsembleClassifier(
            preset, max_time=budget, on_error="drop", random_state=0
        )
        start = time.perf_counter()
        model.fit(X, y)
        seconds, allowed = time.perf_counter() - start, 1.1 * budget + 1
        n_fitted, n_skipped = len(model.named_estimators_), len(model.skipped_members_)
        # The first member is fitted however long it takes.
        note = "" if seconds <= allowed else "over" if n_fitted > 1 else "over, with one member"
        print(
            f"{preset:8}{n_rows:7}{budget:8g}{seconds:9.2f}{allowed:9.2f}{n_fitted:8}{n_skipped:9}",
            note,
            flush=True,
        )


def quality():
    """The lead in test AUC over "fast", with a budget of some times the time that "fast" takes."""
    specs, leads = json.loads((ARENA / "sets.json").read_text()), {}
    for name in (name for name, spec in specs.items() if spec["pos_label"] is not None):
        X, X_test, y, y_test = load_arena(name)
        start = time.perf_counter()
        models = {("fast", 1): make_system("fast").fit(X, y)}
        seconds = time.perf_counter() - start
        for preset, times in product(["default", "best"], [1, 2, 4]):
            model = make_system(preset).set_params(max_time=times * seconds)
            models[preset, times] = model.fit(X, y)
        auc = {
            key: roc_auc_score(y_test, m.predict_proba(X_test)[:, 1]) for key, m in models.items()
        }
        leads[name] = pd.Series(auc).drop(("fast", 1)) - auc["fast", 1]
    table = pd.DataFrame(leads).T
    table.loc["mean"] = table.mean()
    print(table.round(4).to_string())


if __name__ == "__main__":
    parts = {part.__name__: part for part in (overruns, quality)}
    for part in sys.argv[1:] or parts:
        print(parts[part].__doc__)
        with threadpool_limits(1):
            parts[part]()

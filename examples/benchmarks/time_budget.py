"""How closely each preset keeps to `max_time`, on synthetic customers.

python examples/benchmarks/time_budget.py --presets fast default --rows 5000 --budgets 2 5
"""

import argparse
import time
import warnings
from itertools import product

from hetens import HeterogeneousEnsembleClassifier
from hetens.datasets import make_churn
from hetens.exceptions import FitFailedWarning


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--presets", nargs="+", default=["fast", "default", "best", "paper"])
    parser.add_argument("--rows", nargs="+", type=int, default=[5000, 50_000])
    parser.add_argument("--budgets", nargs="+", type=float, default=[2, 5, 15])
    parser.add_argument("--n-jobs", type=int)
    args = parser.parse_args()
    warnings.simplefilter("ignore", FitFailedWarning)  # the paper's SVM refuses 50,000 rows

    print("preset     rows  budget  seconds  allowed  fitted  skipped")
    for preset, n_rows, budget in product(args.presets, args.rows, args.budgets):
        X, y, _ = make_churn(n_rows, random_state=0)
        model = HeterogeneousEnsembleClassifier(
            preset, max_time=budget, on_error="drop", n_jobs=args.n_jobs, random_state=0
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


if __name__ == "__main__":
    main()

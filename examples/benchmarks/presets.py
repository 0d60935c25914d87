"""Test scores of the presets on public churn data, and what calibration and selection add.

    python examples/benchmarks/presets.py FOLDER [--systems fast default] [--sets telco mlc]

Each figure is a mean over five stratified folds. FOLDER keeps each system's scores on each set.
"""

import argparse
from pathlib import Path

import pandas as pd
from common import FOLDS, SETS, SYSTEMS, load_set, make_system
from sklearn.metrics import log_loss, roc_auc_score
from threadpoolctl import threadpool_limits

from hetens.calibration import BinnedForestCalibrator
from hetens.metrics import empc_score

# Each changes one stage of the default preset, over the same fitted members.
ABLATION = {
    "no calibration": {"selector": "auto", "calibrator": None},
    "sigmoid": {"selector": "auto", "calibrator": "sigmoid"},
    "isotonic": {"selector": "auto", "calibrator": "isotonic"},
    "step forest": {"selector": "auto", "calibrator": BinnedForestCalibrator(monotone=False)},
    **{alias: {"selector": alias} for alias in ("best", "avgs", "nnbl", "lhnnls", "greedy")},
}


def score_folds(system, name):
    X, y = load_set(name)
    for train, test in FOLDS.split(X, y):
        models = {system: make_system(system).fit(X.iloc[train], y[train])}
        if system == "default":
            models |= {
                f"default, {label}": models[system].with_selector(**change)
                for label, change in ABLATION.items()
            }
        for label, model in models.items():
            churn = model.predict_proba(X.iloc[test])[:, 1]
            yield {
                "system": label,
                "set": name,
                "auc": roc_auc_score(y[test], churn),
                "log_loss": log_loss(y[test], churn),
                "empc": empc_score(y[test], churn),
            }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--systems", nargs="*", choices=SYSTEMS, default=SYSTEMS)
    parser.add_argument("--sets", nargs="+", default=SETS)
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    for system in args.systems:
        for name in args.sets:
            with threadpool_limits(1):
                folds = pd.DataFrame(score_folds(system, name))
            folds.to_csv(args.folder / f"scores-{system}-{name}.csv", index=False)

    scores = pd.concat(map(pd.read_csv, args.folder.glob("scores-*.csv")))
    for metric in ("auc", "log_loss", "empc"):
        table = scores.pivot_table(metric, "system", "set")
        table["mean of five"] = table.reindex(columns=SETS).mean(axis=1, skipna=False)
        print(table.rename_axis(columns=metric).round(4).to_string(), end="\n\n")


if __name__ == "__main__":
    main()

"""The presets among TabArena's published methods, with and without each view.

    python examples/benchmarks/arena.py FOLDER [--systems fast "fast, no crosses"] [--sets heloc]

FOLDER keeps each system's scores, and gets the plot of rank against time. "autogluon" is its
default fit, run by the script beside the data, and needs what that script needs.
"""

import argparse
import json
import runpy
import time
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from common import ARENA, load_arena
from sklearn.metrics import log_loss, roc_auc_score
from threadpoolctl import threadpool_limits

from hetens import HeterogeneousEnsembleClassifier
from hetens.pool import make_pool, make_preprocessor

SETS = json.loads((ARENA / "sets.json").read_text())
PUBLISHED = pd.read_csv(ARENA / "published.csv")
DROPPED = {
    "fast, no arithmetic": ["arithmetic"],
    "fast, no crosses": ["crosses"],
    "fast, no views": ["arithmetic", "crosses"],
}
PRESETS = ["fast", "default", "best"]
NAMED = {
    "CAT (default)": "CatBoost, bagged",
    "AutoGluon 1.4 (best, 4h)": "AutoGluon best",
    "AutoGluon 1.5 (extreme, 4h)": "AutoGluon extreme",
}


def make_system(name):
    if name in DROPPED:
        model = HeterogeneousEnsembleClassifier(make_pool("fast"), preprocessor=make_preprocessor())
        drops = {f"boosting__views__{view}": "drop" for view in DROPPED[name]}
        return model.set_params(random_state=0, **drops)
    return HeterogeneousEnsembleClassifier(name, random_state=0)


def measure(system, name):
    """Return the test AUC, or the log loss of more than two classes, and the CPU seconds."""
    if system == "autogluon":
        row = runpy.run_path(ARENA / "score.py")["score_set"](system, name)
        return row.get("auc", row.get("log_loss")), row["seconds"]
    X, X_test, y, y_test = load_arena(name)
    start = time.process_time()
    with threadpool_limits(1):
        proba = make_system(system).fit(X, y).predict_proba(X_test)
    seconds = time.process_time() - start
    if SETS[name]["pos_label"] is None:
        return log_loss(y_test, proba), seconds
    return roc_auc_score(y_test, proba[:, 1]), seconds


def share_ahead(name, score):
    """Return the share of the published methods that do better on a set."""
    if not SETS[name]["tabarena"]:
        return float("nan")
    others = PUBLISHED.value[PUBLISHED.dataset == SETS[name]["tabarena"]]
    return (others < score if SETS[name]["pos_label"] is None else others > score).mean()


def summarise(runs):
    runs = runs.assign(ahead=list(map(share_ahead, runs.set, runs.score))).dropna(subset="ahead")
    runs["auc"] = runs.score.where([SETS[name]["pos_label"] is not None for name in runs.set])
    table = runs.groupby("system").agg(
        {"auc": "mean", "ahead": "mean", "seconds": "sum", "set": "size"}
    )
    return table[table.set == sum(bool(spec["tabarena"]) for spec in SETS.values())]


def plot(ours, folder):
    names = {spec["tabarena"]: name for name, spec in SETS.items()}
    listed = PUBLISHED[PUBLISHED.dataset.isin(names)]
    columns = {"method": "system", "value": "score", "train_seconds": "seconds"}
    published = summarise(listed.assign(set=listed.dataset.map(names)).rename(columns=columns))
    figure, ax = plt.subplots(figsize=(7.5, 4.6), layout="constrained")
    ax.plot(
        published.seconds,
        published.ahead,
        ".",
        color="silver",
        label="Published, on other hardware",
    )
    here = ours.reindex([*PRESETS, "autogluon"]).dropna()
    ax.plot(here.seconds, here.ahead, "o", color="C0", label="Measured here, on one thread")
    ax.plot(published.seconds[[*NAMED]], published.ahead[[*NAMED]], "o", color="dimgray")
    labels = (
        NAMED | {name: f'hetens "{name}"' for name in PRESETS} | {"autogluon": "AutoGluon default"}
    )
    for system, row in pd.concat([here, published.loc[[*NAMED]]]).iterrows():
        place = row.seconds, row.ahead
        is_left = system in PRESETS or system.startswith(("AutoGluon", "CAT"))
        offset, side = ((-6, -3), "right") if is_left else ((6, -3), "left")
        ax.annotate(labels[system], place, offset, textcoords="offset points", ha=side)
    ax.set(xscale="log", xlabel="Seconds, summed over 11 sets", ylim=(1, 0))
    ax.set_xlim(left=0.8)  # room for the first label
    ax.set_ylabel("Share of published methods that do better")
    ax.grid(alpha=0.3)
    ax.legend(loc="lower center")
    figure.savefig(folder / "rank_against_time.png", dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--systems", nargs="*", default=[*PRESETS, *DROPPED, "autogluon"])
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    for system in args.systems:
        for name in args.sets:
            score, seconds = measure(system, name)
            run = {"system": system, "set": name, "score": score, "seconds": seconds}
            pd.DataFrame([run]).to_csv(args.folder / f"arena-{system}-{name}.csv", index=False)
    runs = pd.concat(map(pd.read_csv, args.folder.glob("arena-*.csv")), ignore_index=True)
    print(runs.pivot_table("score", "set", "system").round(4).to_string(), end="\n\n")
    print(runs.pivot_table("seconds", "set", "system", "sum", margins=True).round(1).to_string())
    print(summarise(runs).round(4).to_string())
    plot(summarise(runs), args.folder)


if __name__ == "__main__":
    main()

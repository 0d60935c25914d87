"""The distilled model against its blend and a plain booster, and the cost of its exports.

    python examples/benchmarks/deploy.py FOLDER [--sets telco hotel]

FOLDER keeps each set's pruned ensemble. The churn sets hold out a stratified third, and the arena
sets their test rows. It needs the ``deploy`` extra and ONNX Runtime.
"""

import argparse
import json
import time
from pathlib import Path

import joblib
import numpy as np
import onnxruntime
import pandas as pd
from common import DATA, SETS, cpu_seconds, load_arena, load_set, make_system
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

from hetens.deploy import distill
from hetens.preprocessing import TableCleaner

ARENA = DATA.parent / "arena"
SPECS = json.loads((ARENA / "sets.json").read_text())
BINARY = [name for name, spec in SPECS.items() if spec["pos_label"] is not None]
LEAD_IS_IN_THE_VIEWS = ["amazon", "bankruptcy"]


def split(name):
    if name in SETS:
        X, y = load_set(name)
        return train_test_split(X, y, test_size=1 / 3, stratify=y, random_state=0)
    return load_arena(name)


def plain_risk(X, y, X_test):
    """Fit the same booster on the labels, with native categories where it can take so many."""
    table = TableCleaner().fit_read(X)
    native = [labels is not None and len(labels) <= 255 for labels in table.categories]
    booster = HistGradientBoostingClassifier(
        learning_rate=0.05,
        max_iter=1000,
        early_stopping=True,
        categorical_features=native,
        random_state=0,
    )
    return booster.fit(table.values, y).predict_proba(table.cleaner.transform(X_test))[:, 1]


def microseconds(job, n_calls):
    return 1e6 * cpu_seconds(lambda: [job() for _ in range(n_calls)], repeats=5) / n_calls


def onnx_microseconds(small, row):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(small.to_onnx().SerializeToString(), options)
    table = small.profile_.cleaner.read(row)
    numbers = dict(zip(table.names, table.values[0], strict=True))
    inputs = {
        i.name: np.array([[str(row[i.name].item()) if "string" in i.type else numbers[i.name]]])
        for i in session.get_inputs()
    }
    return microseconds(lambda: session.run(None, inputs), 300)


def measure(name, folder):
    X, X_test, y, y_test = split(name)
    if not (path := folder / f"{name}.pkl").exists():
        joblib.dump(make_system("default").fit(X, y).prune(), path)
    blend, start = joblib.load(path), time.process_time()
    small = distill(blend, X, random_state=0)
    seconds = time.process_time() - start
    risks = {"blend": blend.predict_proba(X_test)[:, 1], "small": small.predict_proba(X_test)[:, 1]}
    risks["plain"] = plain_risk(X, y, X_test)
    return {system: roc_auc_score(y_test, risk) for system, risk in risks.items()} | {
        "gap": np.abs(risks["blend"] - risks["small"]).mean(),
        "fidelity": small.fidelity_["mean_gap"],
        "seconds": seconds,
        "sql_kb": len(small.to_sql("customers").encode()) / 1000,
        "onnx_us": onnx_microseconds(small, X_test[:1]),
        "blend_us": microseconds(lambda: blend.predict_proba(X_test[:1]), 10),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", nargs="+", default=[*SETS, *BINARY])
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    with threadpool_limits(1):
        table = pd.DataFrame({name: measure(name, args.folder) for name in args.sets}).T
    print(table.assign(loss=table.blend - table.small).round(4).to_string())
    means = table.drop(LEAD_IS_IN_THE_VIEWS, errors="ignore").mean()
    print(f"Lead kept: {(means.small - means.plain) / (means.blend - means.plain):.0%}")
    print(f"Least lead over the plain booster: {(table.small - table.plain).min():.4f}")
    print(f"Seconds in all: {table.seconds.sum():.0f}")


if __name__ == "__main__":
    main()

"""What the benchmarks share: the public data sets, their folds, the systems, and a clock."""

import json
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.model_selection import StratifiedKFold

from hetens import HeterogeneousEnsembleClassifier

DATA = Path(__file__).parents[3] / "shared" / "data"
ARENA = DATA.parent / "arena"
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
SETS = ["telco", "mlc", "bank", "iranian", "creditcard"]
SYSTEMS = ["fast", "default", "best"]


def load_set(name: str, folder: Path = DATA) -> tuple[pd.DataFrame, np.ndarray]:
    """Return a set as published, less the columns that sets.json drops, with churn as 1."""
    spec = json.loads((folder / "sets.json").read_text())[name]
    table = pd.read_csv(folder / spec["file"]).drop(columns=spec["drop"])
    if spec["drop_duplicates"]:
        table = table.drop_duplicates().reset_index(drop=True)
    return table, (table.pop(spec["target"]) == spec["pos_label"]).to_numpy().astype(int)


def load_arena(name: str) -> list:
    """Return a TabArena set's first split, in the order of ``train_test_split``."""
    folder = ARENA / "large" if name == "airline" else ARENA
    spec = json.loads((folder / "sets.json").read_text())[name]
    X = pd.read_csv(folder / f"{name}.csv.gz").astype(
        dict.fromkeys(spec["categorical"], "category")
    )
    is_test, y = X.pop("is_test").astype(bool), X.pop(spec["target"])
    y = pd.factorize(y, sort=True)[0] if spec["pos_label"] is None else 1 * (y == spec["pos_label"])
    return [X[~is_test], X[is_test], y[~is_test], y[is_test]]


def make_system(name: str) -> BaseEstimator:
    """Return a preset's ensemble."""
    return HeterogeneousEnsembleClassifier(name, random_state=0)


def cpu_seconds(job: Callable[[], object], repeats: int = 1) -> float:
    """Return the least CPU time that ``job`` takes in ``repeats`` runs."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)

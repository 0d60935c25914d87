"""The checks on tables: their false alarms, what they catch, and what they and the reading cost.

Run it with the names of the parts to run: refusals, alarms, catches, checks, reading, text.
"""

import json
import sys
import time
import warnings
from collections.abc import Iterator
from unittest import mock

import numpy as np
import pandas as pd
from common import DATA, cpu_seconds, load_set
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

from hetens import HeterogeneousEnsembleClassifier
from hetens.datasets import make_churn
from hetens.exceptions import DataWarning, ShiftWarning
from hetens.preprocessing import TableCleaner, TableEncoder

ARENA = DATA.parent / "arena"
MOST_TRAINED = 12_000


def public_sets() -> Iterator[tuple[str, pd.DataFrame, np.ndarray]]:
    for name in json.loads((DATA / "sets.json").read_text()):
        yield name, *load_set(name)
    table = pd.read_csv(DATA / "hillstrom.csv.gz").drop(columns=["conversion", "spend"])
    yield "hillstrom", table, table.pop("visit").to_numpy()
    table = pd.read_csv(DATA / "reviews.csv.gz").drop(columns="is_test")
    yield "reviews", table, table.pop("Recommended IND").to_numpy()
    for folder in (ARENA, ARENA / "large"):
        for name, spec in json.loads((folder / "sets.json").read_text()).items():
            table = pd.read_csv(folder / f"{name}.csv.gz").drop(columns="is_test")
            y = table.pop(spec["target"]).to_numpy()
            yield name, table.astype(dict.fromkeys(spec["categorical"], "category")), y


def fit_on_a_split(X: pd.DataFrame, y: np.ndarray, seed: int) -> tuple:
    size = min(MOST_TRAINED, 2 * len(X) // 3)
    train, test, labels, _ = train_test_split(X, y, train_size=size, random_state=seed)
    model = HeterogeneousEnsembleClassifier("fast", cv=2, random_state=seed)
    return model.fit(train, labels), test


def verdict(model: HeterogeneousEnsembleClassifier, X: pd.DataFrame) -> str:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            model.predict_proba(X)
        except ValueError:
            return "refused"
    return "warned" if any(w.category is ShiftWarning for w in caught) else "passed"


def real_splits(X: pd.DataFrame, kinds: dict) -> Iterator[tuple[str, str, np.ndarray]]:
    """Yield a column, a way to pick real rows by it, and those rows, which no model may see."""
    for name, kind in kinds.items():
        cells = X[name]
        if kind == "date":
            cells = pd.to_datetime(cells)
        elif kind == "number":
            cells = pd.to_numeric(cells, errors="coerce").fillna(np.nan)
            cells = cells if cells.notna().any() else X[name]
        order = cells.reset_index(drop=True).sort_values(kind="stable").index.to_numpy()
        for fold in np.array_split(order, 3):
            yield name, "sorted fold", fold
        if kind == "category":
            for label in cells.value_counts().index[:10]:
                yield name, "new category", np.flatnonzero(cells == label)
        elif kind == "number":
            order = order[: cells.notna().sum()]
            yield name, "tail", order[: len(X) // 100]
            yield name, "tail", order[-len(X) // 100 :]


def refusals(n_rows: int = 3000) -> None:
    """Score real rows that are unlike those of training, none of which should be refused."""
    found = []
    for name, X, y in public_sets():
        rows = np.random.default_rng(0).permutation(len(X))[:n_rows]
        X, y = X.iloc[rows], y[rows]
        model = HeterogeneousEnsembleClassifier(
            [LogisticRegression()], preprocessor=TableEncoder(), cv=2, random_state=0
        )
        with warnings.catch_warnings(action="ignore"):
            whole = clone(model).fit(X, y)
            for column, way, test in real_splits(X, whole.column_kinds_):
                train = np.setdiff1d(np.arange(len(X)), test)
                if not len(test) or (pd.Series(y[train]).value_counts() >= 5).sum() < len(set(y)):
                    continue
                models = {way: clone(model).fit(X.iloc[train], y[train])}
                models |= {"tail, seen": whole} if way == "tail" else {}
                found += [(name, column, w, verdict(m, X.iloc[test])) for w, m in models.items()]
    table = pd.DataFrame(found, columns=["set", "column", "way", "verdict"])
    print(pd.crosstab(table.way, table.verdict, margins=True))
    print(table[table.verdict == "refused"].to_string())


def honest_tables(model: HeterogeneousEnsembleClassifier, X: pd.DataFrame) -> Iterator:
    """Yield the test rows, both ends of their risk, and each segment of one category."""
    yield X
    for probabilities in model.predict_proba(X).T:
        yield X.iloc[np.argsort(-probabilities)[: len(X) // 10]]
    for name, kind in model.column_kinds_.items():
        if kind == "category" or X[name].nunique() <= 12:
            yield from (rows for _, rows in X.groupby(name, observed=True) if len(rows) >= 30)


def alarms() -> None:
    """Count the verdicts on honest tables, none of which should be refused."""
    found = []
    for name, X, y in public_sets():
        for seed in range(2):
            model, test = fit_on_a_split(X, y, seed)
            found += [(name, verdict(model, table)) for table in honest_tables(model, test)]
    sets, verdicts = zip(*found, strict=True)
    print(pd.crosstab(np.array(sets), np.array(verdicts), margins=True))


def catches() -> None:
    """Break each column of the churn sets in turn; show how far the unrefused move the risk."""
    found = []
    for name in ("telco", "mlc", "bank", "creditcard"):
        model, test = fit_on_a_split(*load_set(name), 0)
        clean = model.predict_proba(test)[:, 1]
        for column, cells in test.items():
            breaks = {"emptied": np.nan}
            if cells.dtype.kind in "if":
                breaks |= {"times 100": 100 * cells, "over 100": cells / 100}
            elif model.column_kinds_[column] == "category":
                breaks["renamed"] = cells.replace(cells.mode()[0], "something else")
            for fault, broken in breaks.items():
                X = test.assign(**{column: broken})
                result = verdict(model.set_params(on_shift="raise"), X)
                with warnings.catch_warnings(action="ignore"):
                    risk = model.set_params(on_shift="ignore").predict_proba(X)[:, 1]
                moves = np.abs(risk - clean).mean(), risk.mean() - clean.mean()
                found.append((name, column, fault, result, *moves))
    table = pd.DataFrame(found, columns=["set", "column", "fault", "verdict", "error", "mean"])
    print(table.groupby(["fault", "verdict"]).error.agg(["size", "mean", "max"]).round(3))
    print(table[table.verdict != "refused"].nlargest(20, "error").round(3).to_string())


def checks() -> None:
    """Time a prediction, and the share of it that the checks take."""
    X, y = load_set("telco")
    numbers = X[["tenure", "MonthlyCharges", "SeniorCitizen"]]
    for name, members, table in [("fast", "fast", X), ("own", [LogisticRegression()], numbers)]:
        model = HeterogeneousEnsembleClassifier(members, random_state=0).fit(table, y)
        for n_rows, repeats in [(1, 300), (100_000, 30)]:
            rows, times = table.sample(n_rows, replace=True, random_state=0), {}
            for on_shift in ("ignore", "raise") * repeats:
                model.on_shift = on_shift
                seconds = cpu_seconds(lambda: model.predict_proba(rows))  # noqa: B023
                times[on_shift] = min(seconds, times.get(on_shift, np.inf))
            extra = times["raise"] / times["ignore"] - 1
            print(f"{name}, {n_rows} rows: {1000 * times['ignore']:.2f} ms, checks {extra:+.1%}")


def reading(n_rows: int = 20_000) -> None:
    """Time the cleaner within a fit, on a table of text and dates."""
    X, y, _ = make_churn(n_rows, random_state=0)
    seconds = np.random.default_rng(0).integers(0, 30_000_000, n_rows)
    stamps = pd.Timestamp("2023") + pd.to_timedelta(seconds, "s")
    X = X.assign(
        customer_id=[f"C{i}" for i in range(n_rows)],
        signup_date=X.signup_date.dt.strftime("%d/%m/%Y"),
        monthly_charge=X.monthly_charge.map("${:,.2f}".format),
    )
    for style in ("%Y-%m-%d", "%Y-%m-%d %H:%M:%S", "%m/%d/%Y %I:%M:%S %p"):
        table, spent = X.assign(last_login=stamps.strftime(style)), []
        timers = {name: _timed(name, spent) for name in ("fit_read", "read")}
        model = HeterogeneousEnsembleClassifier("fast", random_state=0)
        with mock.patch.multiple(TableCleaner, **timers):
            total = cpu_seconds(lambda: model.fit(table, y))  # noqa: B023
        print(f"{style}: {sum(spent):.2f} s of {total:.2f} s, {sum(spent) / total:.1%}")


def text() -> None:
    """Print the test AUC and the time of "default" on the reviews, by what is in their texts."""
    X = pd.read_csv(DATA / "reviews.csv.gz")
    is_test, y = X.pop("is_test") == 1, X.pop("Recommended IND") == 0
    texts, rng = X[["Title", "Review Text"]], np.random.default_rng(0)
    is_silent = pd.Series(rng.random(len(X)) < 1 / 3)
    tables = {
        "as written": X,
        "a third without comment": X.assign(**texts.mask(is_silent, "No comment", axis=0)),
        "shuffled": X.assign(**texts.sample(frac=1, random_state=0, ignore_index=True)),
        "dropped": X.drop(columns=texts.columns),
    }
    for name, table in tables.items():
        model = HeterogeneousEnsembleClassifier("default", random_state=0)
        seconds = cpu_seconds(lambda: model.fit(table[~is_test], y[~is_test]))  # noqa: B023
        auc = roc_auc_score(y[is_test], model.predict_proba(table[is_test])[:, 1])
        print(f"{name}: AUC {auc:.4f} in {seconds:.1f} s")


def _timed(name: str, spent: list[float]):
    method = getattr(TableCleaner, name)

    def timed(*args, **kwargs):
        start = time.process_time()
        result = method(*args, **kwargs)
        spent.append(time.process_time() - start)
        return result

    return timed


if __name__ == "__main__":
    warnings.simplefilter("ignore", DataWarning)
    parts = {part.__name__: part for part in (refusals, alarms, catches, checks, reading, text)}
    for name in sys.argv[1:] or parts:
        parts[name]()

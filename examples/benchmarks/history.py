"""Measure hetens.history: its tables' quality, its peers, its growth in time, and its memory.

Run ``python examples/benchmarks/history.py quality peers growth memory``, or some of these.
``peers`` needs featuretools and lifetimes, and so pandas 2 and ``setuptools<80``. ``growth`` and
``memory`` need DuckDB, and ``memory`` a run of its own.
"""

import resource
import sys
from contextlib import redirect_stdout, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd
from common import DATA, cpu_seconds, make_system
from sklearn.metrics import roc_auc_score

from hetens.history import History

HORIZON = pd.Timedelta("90D")
AGGREGATIONS = ["count", "sum", "mean", "max", "min", "std", "num_unique"]
AGGREGATIONS += ["time_since_last", "time_since_first", "avg_time_between"]
# In no order, so that DuckDB can skip nothing, and with nearly every line a visit of its own.
EVENTS = """
SELECT 'C' || hash(i, 1) % {n_customers} AS customer_id,
    TIMESTAMP '2023-01-01' + to_seconds(CAST(hash(i, 2) % (730 * 86400) AS BIGINT)) AS date,
    hash(i, 3) % 10000 / 100 AS amount,
    ['web', 'app', 'phone'][CAST(1 + hash(i, 4) % 3 AS INT)] AS channel,
    i AS order_id
FROM range({n_events}) AS lines(i)
"""


class Case(NamedTuple):
    log: pd.DataFrame
    train: list[pd.Timestamp]
    test: pd.Timestamp

    def history(self) -> History:
        return History(self.log, customer="customer_id", time="date", horizon=HORIZON, value="paid")

    def tables(self) -> tuple[pd.DataFrame, pd.Series, pd.DataFrame, pd.Series]:
        history = self.history()
        return *history.training_table(self.train), *history.training_table(self.test)


def load_cases() -> dict[str, Case]:
    folder = DATA.parent / "events"
    cdnow = pd.read_csv(folder / "cdnow.csv.gz", parse_dates=["date"])
    retail = pd.read_csv(folder / "retail.csv.gz", parse_dates=["InvoiceDate"])
    retail = retail.rename(columns={"CustomerID": "customer_id", "InvoiceDate": "date"})
    return {
        "cdnow": Case(
            cdnow.rename(columns={"dollar_value": "paid"}),
            list(pd.date_range("1997-07-01", "1998-01-01", freq="MS")),
            pd.Timestamp("1998-04-01"),
        ),
        "retail": Case(
            retail.assign(paid=retail.Quantity * retail.UnitPrice),
            [pd.Timestamp(2011, month, 10) for month in range(3, 7)],
            pd.Timestamp("2011-09-10"),
        ),
    }


def quality() -> None:
    for name, case in load_cases().items():
        X, y, X_test, y_test = case.tables()
        for seed in range(3):
            model = make_system("fast").set_params(random_state=seed).fit(X, y)
            risk = model.predict_proba(X_test)[:, 1]
            print(
                f"{name}, seed {seed}: AUC {roc_auc_score(y_test, risk):.4f}, "
                f"mean risk {risk.mean():.3f}, churn {y_test.mean():.3f}"
            )


def featuretools_seconds(case: Case) -> float:
    import featuretools as ft

    rows = pd.concat(case.tables()[::2])
    times = rows.snapshot.dt.as_unit("ns")
    cutoffs = pd.DataFrame({"customer_id": rows.customer_id, "time": times})
    log = case.log.dropna(subset="customer_id").astype({"customer_id": int})

    def build() -> None:
        entities = ft.EntitySet().add_dataframe(
            log.copy(), "events", "line", make_index=True, time_index="date"
        )
        entities.normalize_dataframe("events", "customers", "customer_id")
        ft.dfs(
            entityset=entities,
            target_dataframe_name="customers",
            cutoff_time=cutoffs,
            include_cutoff_time=False,
            agg_primitives=AGGREGATIONS,
            trans_primitives=[],
            max_depth=1,
        )

    return cpu_seconds(build)


def lifetimes_value(case: Case, purchases_only: bool) -> pd.Series:
    """Return BG/NBD's visits times Gamma-Gamma's amount, from all of each customer's visits."""
    from lifetimes import BetaGeoFitter, GammaGammaFitter
    from lifetimes.utils import ConvergenceError, summary_data_from_transaction_data

    past = case.log[case.log.date < case.test]
    visits = past.groupby(["customer_id", past.date.dt.floor("D")]).paid.sum().reset_index()
    visits = visits[visits.paid > 0] if purchases_only else visits
    summary = summary_data_from_transaction_data(
        visits, "customer_id", "date", observation_period_end=case.test
    )
    counts = summary["frequency"], summary["recency"], summary["T"]
    for penalty in (0, 0.001, 0.01, 0.1):  # the least with which it converges
        with suppress(ConvergenceError), redirect_stdout(None):
            expected = BetaGeoFitter(penalty).fit(*counts).predict(HORIZON.days, *counts)
            break
    amounts = visits.groupby("customer_id").paid.agg(["size", "mean"]).query("mean > 0")
    spending = amounts["size"], amounts["mean"]
    model = GammaGammaFitter().fit(*spending)
    return expected * model.conditional_expected_average_profit(*spending)


def peers() -> None:
    for name, case in load_cases().items():
        history, log = case.history(), case.log
        coming = log[log.date.between(case.test, case.test + HORIZON, inclusive="left")]
        ids = history.table(case.test).customer_id
        real = ids.map(coming.groupby("customer_id").paid.sum())  # blank for those who left
        values = {
            "hetens": history.value(case.test),
            "lifetimes": ids.map(lifetimes_value(case, False)).fillna(0),
            "lifetimes without refunds": ids.map(lifetimes_value(case, True)).fillna(0),
        }
        for system, value in values.items():
            print(f"{name}, {system}: Spearman {value.corr(real, method='spearman'):.3f}")
        ours, theirs = cpu_seconds(case.tables, repeats=3), featuretools_seconds(case)
        print(f"{name}: {ours:.2f} s, featuretools {theirs:.1f} s, ratio {ours / theirs:.3f}")


def time_snapshots(n_events: int, in_memory: bool = False) -> float:
    """Return the seconds for six snapshots of a Parquet file, with 100 events a customer."""
    import duckdb

    with TemporaryDirectory() as folder:
        path = str(Path(folder, "events.parquet"))
        duckdb.sql(EVENTS.format(n_events=n_events, n_customers=n_events // 100)).to_parquet(path)
        log = pd.read_parquet(path) if in_memory else duckdb.read_parquet(path)

        def build() -> None:
            history = History(
                log, customer="customer_id", time="date", horizon=HORIZON, value="amount"
            )
            history.training_table(pd.date_range("2024-05-01", periods=6, freq="MS"))

        return cpu_seconds(build, repeats=3 if n_events < 10**7 else 1)


def growth() -> None:
    for engine in ("pandas", "DuckDB"):
        small, large = (time_snapshots(n, engine == "pandas") for n in (500_000, 5_000_000))
        print(f"{engine}: {small:.2f} s, then {large:.2f} s, {large / small:.1f} times as long")


def memory() -> None:
    small, large = time_snapshots(5_000_000), time_snapshots(50_000_000)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9  # Linux counts KiB
    print(f"50 million events: {large:.0f} s, {large / small:.1f} times a tenth's, {peak:.2f} GB")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["quality"]:
        {"quality": quality, "peers": peers, "growth": growth, "memory": memory}[part]()

"""Tables with one row for each customer: what is known of them today, and when contracts ended."""

from collections.abc import Hashable

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from narwhals.typing import IntoFrame

from hetens._tables.cells import Cells, in_days, quote
from hetens._tables.dates import PLAUSIBLE_DAYS
from hetens._tables.raw import RawTable
from hetens._utils.types import Floats
from hetens.history._days import (
    NEVER,
    are_dates,
    as_stamps,
    find_unread,
    read_times,
    warn_of_unread,
)
from hetens.history._ids import match_ids, tidy_ids
from hetens.history._lines import as_lazy, check_column
from hetens.history._log import Log

_MOST_LATE = 0.05  # the share of the rows with a date that may have it on or after their snapshot


def read_facts(table: IntoFrame, customer: Hashable, log: Log) -> pd.DataFrame:
    """Return a table's other columns, with a row for each customer of the log, and dates typed."""
    source = as_lazy(table)
    raw = RawTable(source.collect().to_native() if isinstance(source, nw.LazyFrame) else source)
    check_column("customer", customer, [*raw.keys, *raw.levels])
    columns = {name: raw.cells(name) for name in raw.keys if name != customer}
    for name, cells in columns.items():
        if are_dates(name, cells):
            days = read_times(name, cells, log.zone)
            warn_of_unread(name, cells, days)
            columns[name] = as_stamps(days.clip(max=NEVER))
        elif cells.dtype.kind == "O" and not isinstance(cells, pd.Categorical):
            columns[name] = np.where(pd.isna(cells), np.nan, np.asarray(cells))  # in any engine
    advice = "Keep one for each, or if it is a log, name its column of times with time=."
    facts = pd.DataFrame(columns, index=pd.RangeIndex(raw.n_rows))
    return _by_customer(facts, raw.cells(customer), log, "the joined table", advice)


def read_ends(ended: pd.Series, log: Log) -> Floats:
    """Return the day on which each customer's contract ended; infinity if it has not."""
    if not isinstance(ended, pd.Series):
        raise TypeError(f"ended must be a pandas Series of dates by customer, not {ended!r:.60}.")
    if ended.empty:
        return np.full(len(log.ids), np.inf)
    is_numbered = ended.index.name is None and ended.index.equals(pd.RangeIndex(len(ended)))
    if ended.index.nlevels > 1 or (is_numbered and 0 not in log.ids):
        raise ValueError(
            "ended must have the customers' IDs as its index, not row numbers or several levels. "
            "Give customers.set_index('customer_id')['cancelled'], or name the index."
        )
    raw = RawTable(pd.DataFrame({"ended": ended.array, "id": ended.index}))
    days = read_times("ended", raw.cells("ended"), log.zone)
    if unread := find_unread(raw.cells("ended"), days):
        raise ValueError(
            f"ended must hold dates, and blanks for running contracts, but has {quote(unread)}."
        )
    advice = "Give each customer one date: the end of their last contract, or a blank."
    ends = _by_customer(pd.DataFrame({"day": days}), raw.cells("id"), log, "ended", advice)
    return np.floor(ends["day"].fillna(np.inf).to_numpy())


def find_late(facts: pd.DataFrame, since: Floats, until: Floats) -> set[Hashable]:
    """Return the dates that fail to precede daily snapshots, in a span for each row.

    Blanks, and stand-ins such as 1900-01-01, do not count, since even a few dates of cancellation
    give those labels away.
    """
    lengths, late = np.nan_to_num(until - since).clip(0), set()
    for name, dates in facts.select_dtypes("datetime").items():
        days = np.floor(in_days(dates.to_numpy()))
        n_late = np.nansum((days + 1 - since).clip(0, lengths))
        if n_late > _MOST_LATE * lengths[days > PLAUSIBLE_DAYS[0]].sum():
            late.add(name)
    return late


def _by_customer(
    table: pd.DataFrame, cells: Cells, log: Log, title: str, advice: str
) -> pd.DataFrame:
    codes, ids = tidy_ids(cells, title)
    table = table.set_axis(codes)[codes >= 0]
    if not table.index.is_unique:  # rows that an export has merely repeated are no conflict
        table = table[~table.astype(str).reset_index(allow_duplicates=True).duplicated().to_numpy()]
    if len(repeated := table.index[table.index.duplicated()].unique()):
        raise ValueError(
            f"There are several rows in {title} for {quote(ids[repeated].tolist(), 3)}. {advice}"
        )
    return table.reindex(match_ids(log.ids, ids, title)).reset_index(drop=True)

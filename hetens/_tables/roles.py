"""Learn a whole table: each column's kind, the date of its snapshots, and who its customers are."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hetens._tables.cells import Reading, distinct_values, quote
from hetens._tables.dates import are_packed_dates, looks_like_date
from hetens._tables.identifiers import (
    fixes_the_traits,
    is_id_of_a_snapshot,
    look_like_ids,
    number_customers,
)
from hetens._tables.kinds import READ_KINDS, Learnt, Settings, learn_column
from hetens._tables.names import (
    LAST_RANK,
    SURE_RANK,
    SURE_SNAPSHOT,
    VAGUE_SNAPSHOT,
    lies_in_the_past,
    marks_a_start,
    names_a_date,
    names_a_thing,
    snapshot_rank,
)
from hetens._tables.raw import Key, RawTable

_MOST_PERIODS, _LEAST_PER_PERIOD = 120, 10
_LEAST_CODES = 50
_PLAUSIBLE_DAYS = (365, 47_000)  # 1971 to 2098: beyond them, a date stands for "never"


@dataclass
class Layout:
    """What :func:`learn_layout` found. ``snapshot`` and ``customer_id`` are keys of ``columns``."""

    columns: dict[Key, Learnt]
    snapshot: Key | None = None
    customer_id: Key | None = None
    customers: NDArray[np.intp] | None = None

    def of_kind(self, *kinds: str) -> list[Key]:
        return [key for key, column in self.columns.items() if column.reading["kind"] in kinds]

    def values(self, key: Key) -> NDArray[np.float64]:
        return np.asarray(self.columns[key].values)


def learn_layout(
    raw: RawTable, kinds: dict[Key, str], as_of: Key | None, settings: Settings, is_strict: bool
) -> Layout:
    """Learn every column. Unless ``is_strict``, one that cannot be read is "unreadable"."""
    positions = {key: j for j, key in enumerate(raw.names or range(raw.n_columns))}

    def learn(key: Key, kind: str | None, settings: Settings = settings) -> Learnt:
        try:
            return learn_column(key, raw.column(positions[key]), kind, settings)
        except (ValueError, TypeError):
            if is_strict:
                raise
            return Learnt({"kind": "unreadable"})

    # A few snapshots seldom show the order of day and month, so the other dates are read first.
    named = [key for key in positions if key not in kinds and snapshot_rank(key) is not None]
    later = named if as_of is None else [as_of]
    columns = {key: learn(key, kinds.get(key)) for key in positions if key not in later}
    hinted = replace(settings, hint=_common_order([c.reading for c in columns.values()]))
    columns |= {key: learn(key, None if as_of is None else "date", hinted) for key in later}
    layout = Layout({key: columns[key] for key in positions})

    if as_of is None:
        constants = [key for key in layout.of_kind("constant") if _is_a_date(raw, key, positions)]
        _find_snapshot(layout, kinds, named, constants, lambda key: learn(key, "date", hinted))
    elif as_of not in layout.of_kind("date"):
        raise ValueError(f"as_of names the column {as_of!r}, which holds no dates.")
    else:
        layout.snapshot = as_of
    if layout.snapshot is not None:
        reading, days = layout.columns[layout.snapshot]
        layout.columns[layout.snapshot] = Learnt(reading | {"kind": "as_of"}, days)
        _find_recurring_ids(layout, kinds)
    _find_nameless_ids(layout, kinds)
    if not layout.of_kind(*READ_KINDS):
        # Distinct integers with nothing beside them are more likely a feature than an ID.
        for key in layout.of_kind("identifier"):
            is_numeric = raw.column(positions[key]).dtype.kind in "iuf"
            if is_numeric and "rank" not in layout.columns[key].reading:
                layout.columns[key] = learn(key, "number")
    if is_strict and not layout.of_kind(*READ_KINDS):
        found = [(key, column.reading["kind"]) for key, column in layout.columns.items()]
        raise ValueError(
            f"X has no column to learn from in its {raw.n_rows} sample(s): {quote(found)}. "
            "Give columns that describe the customers."
        )
    _find_customers(layout)
    return layout


def _common_order(readings: list[Reading]) -> Reading:
    shown = {
        part: {reading.get(part) for reading in readings} - {None}
        for part in ("dayfirst", "yearfirst")
    }
    return {part: orders.pop() for part, orders in shown.items() if len(orders) == 1}


def _is_a_date(raw: RawTable, key: Key, positions: dict[Key, int]) -> bool:
    cell = distinct_values(raw.column(positions[key])[:1])[1][0]
    with suppress(ValueError, TypeError):
        if names_a_date(key) and are_packed_dates(np.array([cell], dtype=np.float64)):
            return True
    return looks_like_date(cell)


def _find_snapshot(
    layout: Layout,
    kinds: dict[Key, str],
    named: list[Key],
    constants: list[Key],
    learn_date: Callable[[Key], Learnt],
) -> None:
    """Take a few dates under a name that says so, or else one date throughout."""
    dates = layout.of_kind("date")
    periods = [key for key in named if key in dates and _are_periods(key, layout.values(key))]
    best = min(periods, key=lambda key: snapshot_rank(key) or 0, default=None)
    # Beside a constant "snapshot_date", a "month" is that of some event.
    is_outranked = any(snapshot_rank(key) == SURE_SNAPSHOT for key in constants if key in named)
    if best is not None and (snapshot_rank(best) == SURE_SNAPSHOT or not is_outranked):
        layout.snapshot = best
        return
    # An export that took some minutes has stamped each row with another time of one day.
    constants = constants + [
        key for key in dates if key not in kinds and np.ptp(layout.values(key) // 1) == 0
    ]
    dates = [key for key in dates if key not in constants]
    if not dates:
        return  # there is nothing to measure, so later tables need not have the column
    latest, found = max(np.nanmedian(layout.values(key)) for key in dates), {}
    for key in [key for key in constants if key in named] or constants:
        learnt = learn_date(key)
        day = learnt.reading.get("range", [np.nan])[0]
        # Without a name to vouch for it, a snapshot must follow the events that it records.
        past = (
            [] if key in named else dates if marks_a_start(key) else filter(lies_in_the_past, dates)
        )
        level = 0.99 if marks_a_start(key) else 0.5
        earliest = max((np.nanquantile(layout.values(k), level) - 1 for k in past), default=0)
        if max(_PLAUSIBLE_DAYS[0], earliest) < day < _PLAUSIBLE_DAYS[1]:
            found[key] = (snapshot_rank(key) or 0, day < latest, abs(day - latest)), learnt
    if found:
        layout.snapshot = min(found, key=lambda key: found[key][0])
        layout.columns[layout.snapshot] = found[layout.snapshot][1]


def _are_periods(name: Key, days: NDArray[np.float64]) -> bool:
    if np.isnan(days).mean() > 0.1:
        return False
    if snapshot_rank(name) == SURE_SNAPSHOT:  # each customer may then have a date of their own
        return True
    periods = np.unique(np.floor(days[~np.isnan(days)]))
    if snapshot_rank(name) == VAGUE_SNAPSHOT and (np.diff(periods) < 5).any():
        return False  # a "date" that runs from day to day may be that of any event
    return len(periods) <= min(_MOST_PERIODS, len(days) / _LEAST_PER_PERIOD)


def _find_recurring_ids(layout: Layout, kinds: dict[Key, str]) -> None:
    """Find what is an ID within one snapshot, whatever its name."""
    periods = pd.factorize(np.floor(layout.values(layout.snapshot)), use_na_sentinel=False)[0]
    if not periods.any():
        return
    largest = periods == np.bincount(periods).argmax()
    for key in layout.of_kind("number", "category"):
        reading, values = layout.columns[key].reading, layout.values(key)
        if key not in kinds and is_id_of_a_snapshot(values[largest], reading["kind"]):
            layout.columns[key] = Learnt({"kind": "identifier", "rank": LAST_RANK}, values)


def _find_nameless_ids(layout: Layout, kinds: dict[Key, str]) -> None:
    """Find codes, whatever their name, whose rows are all but the same customer."""
    numbers = [layout.values(key) for key in layout.of_kind("number")]
    for key in layout.of_kind("category"):
        labels = layout.columns[key].reading["categories"]
        if key in kinds or len(labels) < _LEAST_CODES or names_a_thing(key):
            continue
        if look_like_ids(labels[:: len(labels) // 100 + 1]) and fixes_the_traits(
            layout.values(key), numbers
        ):
            layout.columns[key] = Learnt(
                {"kind": "identifier", "rank": LAST_RANK}, layout.values(key)
            )


def _find_customers(layout: Layout) -> None:
    ranks = {key: c.reading["rank"] for key, c in layout.columns.items() if "rank" in c.reading}
    for key in sorted(ranks, key=ranks.__getitem__):
        layout.customers = number_customers(layout.values(key))
        if layout.customers is not None:
            layout.customer_id = key
        # Where "customer_id" never repeats, a "referrer_customer_id" that does is no group.
        if layout.customers is not None or ranks[key] <= SURE_RANK:
            return

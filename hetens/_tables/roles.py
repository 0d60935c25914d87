"""Learn a whole table: each column's kind, the date of its snapshots, and who its customers are."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hetens._tables import names
from hetens._tables.cells import Reading, distinct_values, quote
from hetens._tables.dates import PLAUSIBLE_DAYS, looks_like_date
from hetens._tables.identifiers import LEAST_TRAITS, NEARLY_ALL, Candidate, look_like_codes
from hetens._tables.kinds import READ_KINDS, Learnt, Settings, holds_dates, learn_column
from hetens._tables.raw import Key, RawTable
from hetens._utils.types import Floats, Indices

_MOST_PERIODS, _LEAST_PER_PERIOD = 120, 10
_LEAST_CODES = 50
_NEAR_DAYS, _NEAREST = 180, 0.02


@dataclass
class Layout:
    """What was ``learnt`` of the index's levels and of the columns, given the user's ``kinds``."""

    raw: RawTable
    kinds: dict[Key, str]
    learnt: dict[Key, Learnt]
    snapshot: Key | None = None
    customer: Key | None = None

    def of_kind(self, *kinds: str) -> list[Key]:
        return [key for key in self.raw.keys if self.learnt[key].reading["kind"] in kinds]

    def values(self, key: Key) -> Floats:
        return np.asarray(self.learnt[key].values)


def learn_layout(
    raw: RawTable, kinds: dict[Key, str], as_of: Key | None, settings: Settings, is_strict: bool
) -> Layout:
    """Learn every column. Unless ``is_strict``, one that cannot be read is "unreadable"."""

    def learn(key: Key, kind: str | None, settings: Settings = settings) -> Learnt:
        try:
            return learn_column(key, raw.cells(key), kind, settings)
        except (ValueError, TypeError):
            if is_strict and key not in raw.levels:
                raise
            return Learnt({"kind": "unreadable"})

    # A few snapshots seldom show the order of day and month, so the other dates are read first.
    named = [key for key in raw.keys if key not in kinds and names.snapshot_rank(key) is not None]
    later = named if as_of is None else [as_of]
    columns = {key: learn(key, kinds.get(key)) for key in raw.keys if key not in later}
    hinted = replace(settings, hint=_common_order([c.reading for c in columns.values()]))
    columns |= {key: learn(key, None if as_of is None else "date", hinted) for key in later}
    levels = {key: learn(key, None) for key in raw.levels}
    layout = Layout(raw, kinds, levels | {key: columns[key] for key in raw.keys}, as_of)

    if as_of is None:
        layout.snapshot = _find_snapshot(layout, named, lambda key: learn(key, "date", hinted))
    elif as_of not in layout.of_kind("date"):
        raise ValueError(f"as_of names the column {as_of!r}, which holds no dates.")
    if layout.snapshot is not None:
        layout.learnt[layout.snapshot].reading["kind"] = "as_of"
    _find_customer(layout)
    if is_strict and not layout.of_kind(*READ_KINDS):
        found = [(key, layout.learnt[key].reading["kind"]) for key in raw.keys]
        raise ValueError(
            f"X has no column to learn from in its {raw.n_rows} sample(s): {quote(found)}. "
            "Give columns that describe the customers."
        )
    return layout


def _common_order(readings: list[Reading]) -> Reading:
    shown = {
        part: {reading.get(part) for reading in readings} - {None}
        for part in ("dayfirst", "yearfirst")
    }
    return {part: orders.pop() for part, orders in shown.items() if len(orders) == 1}


def _is_a_date(raw: RawTable, key: Key) -> bool:
    cell = distinct_values(raw.cells(key)[:1])[1][0]
    number = np.array([pd.to_numeric(str(cell), errors="coerce")], dtype=np.float64)
    return looks_like_date(cell) or holds_dates(key, number)


def _find_snapshot(layout: Layout, named: list[Key], learn: Callable[[Key], Learnt]) -> Key | None:
    """Take a nominated column whose dates behave as snapshots, or else one date throughout."""
    # An export that took some minutes has stamped each row with another time of one day.
    of_one_day = [key for key in layout.of_kind("date") if np.ptp(layout.values(key)) < 1]
    constants = [key for key in layout.of_kind("constant") if _is_a_date(layout.raw, key)]
    constants += [key for key in of_one_day if key not in layout.kinds]
    dates = [key for key in layout.of_kind("date") if key not in constants]
    ranks = {key: names.snapshot_rank(key) or 0 for key in named}
    # Beside a constant "snapshot_date", a "month" is that of some event.
    is_outranked = any(ranks.get(key) == names.SURE_SNAPSHOT for key in constants)
    for key in sorted(ranks, key=ranks.__getitem__):
        may_be = key in dates and (ranks[key] == names.SURE_SNAPSHOT or not is_outranked)
        if may_be and _are_snapshots(layout, key, [other for other in dates if other != key]):
            return key
    if not dates:
        return None  # there is nothing to measure, so later tables need not have the column
    latest, found = max(np.nanmedian(layout.values(key)) for key in dates), {}
    for key in [key for key in constants if key in named] or constants:
        learnt = learn(key)
        day = learnt.reading.get("range", [np.nan])[0]
        # Without a name to vouch for it, a snapshot must follow the events that it records.
        is_start = names.marks_a_start(key)
        past = [] if key in named else [k for k in dates if is_start or _lies_in_the_past(k)]
        level = 0.99 if is_start else 0.5
        earliest = max((np.nanquantile(layout.values(k), level) - 1 for k in past), default=0)
        if max(PLAUSIBLE_DAYS[0], earliest) < day < PLAUSIBLE_DAYS[1]:
            found[key] = (ranks.get(key, 0), day < latest, abs(day - latest)), learnt
    snapshot = min(found, key=lambda key: found[key][0], default=None)
    if found:
        layout.learnt[snapshot] = found[snapshot][1]
    return snapshot


def _lies_in_the_past(name: Key) -> bool:
    return names.marks_a_start(name) or names.marks_the_last(name)


def _are_snapshots(layout: Layout, key: Key, dates: list[Key]) -> bool:
    """Tell whether customers recur across these dates, or the other ``dates`` lead up to them."""
    days, rank = layout.values(key), names.snapshot_rank(key)
    periods = np.unique(np.floor(days[~np.isnan(days)]))
    are_few = len(periods) <= min(_MOST_PERIODS, len(days) / _LEAST_PER_PERIOD)
    # A "date" that runs from day to day may be that of any event.
    is_daily = rank == names.VAGUE_SNAPSHOT and (np.diff(periods) < 5).any()
    if np.isnan(days).mean() > 1 - NEARLY_ALL or is_daily:
        return False
    if not are_few and rank != names.SURE_SNAPSHOT:  # which may differ from customer to customer
        return False
    numbered = _number_periods(days)
    if any(candidate.recurs_across(numbered) for _, candidate in _candidates(layout)):
        return True
    leads_up = []
    for other in dates:
        then = layout.values(other)
        known = ~np.isnan(days - then) & (then < PLAUSIBLE_DAYS[1])
        if known.sum() < 2:
            continue
        # A month may be dated on its first day, and hold the events that follow within it.
        ages = (days - then)[known]
        share_before = np.mean(ages > -max(np.diff(periods).min(initial=np.inf), 1))
        if share_before < 1 - NEARLY_ALL and _lies_in_the_past(other):
            return False
        is_near = np.quantile(np.abs(ages), _NEAREST) < _NEAR_DAYS
        if share_before > NEARLY_ALL:
            leads_up.append(is_near or (are_few and rank == names.SURE_SNAPSHOT))
        else:
            leads_up.append(is_near and ages.var() < then[known].var())
    return any(leads_up)


def _number_periods(days: Floats) -> Indices:
    return pd.factorize(np.floor(days), use_na_sentinel=False)[0]


def _candidates(layout: Layout) -> Iterator[tuple[Key, Candidate]]:
    for key, learnt in layout.learnt.items():
        if learnt.may_be_id:
            yield key, Candidate(layout.values(key), learnt.labels)


def _find_customer(layout: Layout) -> None:
    """Leave the IDs out, and take the surest of them as the customer."""
    learnt, kinds, features = layout.learnt, layout.kinds, layout.of_kind(*READ_KINDS)
    ids = {
        key: candidate
        for key, candidate in _candidates(layout)
        if kinds.get(key, "identifier") == "identifier" and _is_id(layout, key, candidate, features)
    }
    if {*features} <= {*ids}:
        # Distinct integers with nothing beside them are more likely a feature than an ID.
        lone = [key for key in layout.of_kind("number") if names.id_rank(key) == names.NAMELESS]
        ids = {key: candidate for key, candidate in ids.items() if key not in lone}
    preferences = {}
    for key, candidate in ids.items():
        rank = -1 if key in kinds else names.id_rank(key)
        # What has no name, and merely differs from row to row, may be a note or a postcode.
        is_doubtful = layout.raw.has_labels or learnt[key].is_prose or candidate.counts.max() > 1
        is_nobody = rank == names.NAMELESS and is_doubtful and not candidate.repeats
        if rank != names.ROW_NUMBER and not is_nobody:
            # A panel has an "id" for each row. But that an "employer_id" repeats makes it nobody.
            recurs = candidate.repeats and (rank != names.ANY_ID or layout.snapshot is not None)
            preferences[key] = rank >= 0, rank > names.PERSON, not recurs, rank
    layout.customer = min(preferences, key=preferences.__getitem__, default=None)
    for key in ids:
        if key == layout.customer or not learnt[key].is_typed:
            is_expected = key == layout.customer or names.id_rank(key) < names.NAMELESS
            notes = learnt[key].notes if learnt[key].is_prose and not is_expected else ()
            learnt[key] = Learnt({"kind": "identifier"}, learnt[key].values, notes)


def _is_id(layout: Layout, key: Key, candidate: Candidate, features: list[Key]) -> bool:
    learnt, rank = layout.learnt[key], names.id_rank(key)
    if learnt.reading["kind"] == "identifier" or candidate.were_handed_out():
        return True
    if layout.snapshot is not None:
        periods = _number_periods(layout.values(layout.snapshot))
        if rank < names.NAMELESS and candidate.recurs_across(periods):
            return True
        in_one = np.where(periods == np.bincount(periods).argmax(), layout.values(key), np.nan)
        if periods.any() and Candidate(in_one, learnt.labels).were_handed_out():
            return True
    # Many rows that share some "..._id" may as well share a county or a job.
    if rank < names.ROW_NUMBER or (rank < names.NAMELESS and candidate.has_few_rows_each):
        traits = [layout.values(other) for other in features if other != key]
        if candidate.fits_the_name(names.says_id(key), traits):
            return True
    labels = learnt.labels or ()
    if len(labels) < _LEAST_CODES or names.names_a_thing(key) or not look_like_codes(labels):
        return False
    numbers = [layout.values(other) for other in layout.of_kind("number")]
    return candidate.count_fixed(numbers) >= max(LEAST_TRAITS, len(numbers) / 2)

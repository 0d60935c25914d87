"""Learn what one column holds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from hetens._tables.categories import is_flag, label, learn_categories, read_categories
from hetens._tables.cells import FEW, PLACEHOLDERS, Cells, Reading, Value, distinct_values, quote
from hetens._tables.column import bound_infinities, note_strays, read_amounts, read_typed, spread
from hetens._tables.date_order import find_order
from hetens._tables.dates import are_packed_dates, counted_days, looks_like_date, read_dates
from hetens._tables.durations import are_durations, starts_with_minutes
from hetens._tables.identifiers import NEARLY_ALL, look_like_codes
from hetens._tables.names import hints_at_time, names_a_date
from hetens._tables.numbers import common_unit, learn_notation, parse_number
from hetens._tables.prose import is_free_text
from hetens._tables.raw import Key, are_long
from hetens._tables.words import learn_terms, read_words
from hetens._utils.types import Floats, Indices

READ_KINDS = ("number", "date", "category", "text")

# One decimal number among words, or a day, a word and a year.
_NEARLY_READABLE = re.compile(r"\D*\d[\d.,]*[.,]\d+\D*|\d\d?\W+[^\W\d]\D+(?:19|20)\d\d")
_BAND = re.compile(r"\D{0,3}\d[\d.,]*\w? ?(?:-|\u2013|/|to) ?\D{0,3}\d[\d.,]*\D*")
_LONG_CODE = re.compile(r"\d{16,}")
_N_SAMPLED = 2000
_RECENT_YEARS, _MOST_YEARS = (1990, 2040), 20  # for numbers whose name only hints at dates


class Learnt(NamedTuple):
    """How to read a column, its values, and what the user should hear of it.

    The values of strings are positions among their ``labels``. ``may_be_id`` marks those, and
    plain whole numbers. ``is_typed`` marks a categorical type, and ``is_prose`` strings that are
    no codes. Free text has its numbers of words as values, and its ``bags``.
    """

    reading: Reading
    values: Floats | None = None
    notes: Sequence[str] = ()
    labels: Sequence[Value] | None = None
    may_be_id: bool = False
    is_typed: bool = False
    is_prose: bool = False
    bags: np.ndarray | None = None


@dataclass(frozen=True)
class Settings:
    """The user's notation, and the order of other columns' dates."""

    decimal: str | None
    dayfirst: bool | None
    hint: Reading = field(default_factory=dict)


def learn_column(name: Key, cells: Cells, kind: str | None, settings: Settings) -> Learnt:
    """Learn a column. Without a ``kind``, it may also be "empty", "constant" or "identifier"."""
    if kind == "drop":
        return Learnt({"kind": kind})
    typed = kind or ("date" if cells.dtype.kind == "M" else "number")
    if (values := read_typed(cells, typed)) is None:
        learnt = _learn_strings(name, cells, kind, settings)
    elif typed == "date":
        learnt = Learnt({"kind": typed, "dayfirst": settings.dayfirst}, values)
    else:
        fractional = [*map(parse_number, values[values > np.floor(values)][:1].tolist())]
        notation = learn_notation(name, fractional, settings.decimal)
        notation |= {"minutes_first": False} if cells.dtype.kind == "m" else {}
        learnt = Learnt({"kind": typed, **notation}, values)
    reading, values = learnt[:2]
    if values is None or reading["kind"] not in READ_KINDS:
        return learnt

    finite = values[np.isfinite(values)]
    if not len(finite):
        return Learnt({"kind": "empty"}, notes=learnt.notes)
    if reading["kind"] == "text":
        return learnt
    if kind is None and len(finite) == len(values) and finite.min() == finite.max():
        return Learnt({"kind": "constant"})
    if reading["kind"] == "number" and not ("minutes_first" in reading or reading["currency"]):
        if kind is None and not reading["unit"] and holds_dates(name, finite):
            return learn_column(name, cells, "date", settings)
        is_whole = (finite == np.floor(finite)).all() and not are_long(finite)
        learnt = learnt._replace(may_be_id=bool(is_whole) and not reading["unit"])
    reading["range"] = [float(finite.min()), float(finite.max())]
    return learnt._replace(values=bound_infinities(values, reading))


def holds_dates(name: Key, numbers: Floats) -> bool:
    """Tell numbers such as 20240131, or under a date's name 45292 and 1704067200."""
    if are_packed_dates(numbers):
        return hints_at_time(name) or bool(len(pd.unique(numbers)) >= 30 and np.ptp(numbers) > 1000)
    if not hints_at_time(name):
        return False
    days = counted_days(numbers[numbers != 0])  # 0 stands for "never"
    if np.isfinite(days).sum() <= NEARLY_ALL * len(days):
        return False
    first, last = np.nanquantile(1970 + days / 365.25, [0.01, 0.99])
    return names_a_date(name) or bool(
        max(_RECENT_YEARS[0], last - _MOST_YEARS) < first <= last < _RECENT_YEARS[1]
    )


def _learn_strings(name: Key, cells: Cells, kind: str | None, settings: Settings) -> Learnt:
    codes, distinct = distinct_values(cells)
    counts = np.bincount(codes + 1, minlength=len(distinct) + 1)[1:]
    is_typed, is_prose, notes = isinstance(cells, pd.Categorical), False, list[str]()
    if not distinct and kind in (None, "text"):
        return Learnt({"kind": "empty"})
    if kind is None:
        if counts[0] == len(codes):
            return Learnt({"kind": "constant"})
        kind = _infer_kind(name, distinct, counts, is_typed, notes)
        if kind == "category" and is_free_text(name, cells, codes, counts):
            kind = "text"
        if kind == "category" and len(distinct) > max(NEARLY_ALL * counts.sum(), 2):
            is_prose = not look_like_codes(distinct)
            kind = kind if is_typed else "identifier"
    if kind == "text":
        reading = {"kind": kind, **learn_terms(distinct)}
        values, bags = read_words(codes, distinct, reading)
        return Learnt(reading, values, bags=bags)
    if kind == "identifier":
        note = (
            f"Column {name!r} is left out, since nearly all its cells differ and are not "
            f"numbers, dates, durations or free text: {quote(distinct, 3)}. If it matters, convert "
            "it first, or name it in TableEncoder(kinds=...) as 'text'. If not, name it as 'drop'."
        )
        notes = [note] if is_prose and len(distinct) > FEW else []
        values = np.where(codes < 0, np.nan, codes)
        return Learnt({"kind": kind}, values, notes, distinct, bool(distinct), is_prose=is_prose)
    if kind == "category":
        reading = {"kind": kind, **learn_categories(distinct)}
        values = spread(read_categories(distinct, reading), codes)
        return Learnt(reading, values, notes, reading["categories"], True, is_typed, is_prose)
    if kind == "date":
        order = find_order(name, distinct, {"dayfirst": settings.dayfirst}, settings.hint)
        reading, values = {"kind": kind, **order}, read_dates(distinct, order)
    else:
        reading, values = _learn_numbers(name, distinct, kind == "duration", settings.decimal)
    strays = note_strays(name, distinct, values, reading, notes)
    is_mostly_stray = 2 * len(strays) > len(distinct) and 2 * counts[[*strays]].sum() > sum(counts)
    if kind == "date" and is_mostly_stray:
        raise ValueError(
            f"Column {name!r} cannot be read as dates: {quote([*strays.values()], 3)}. Write them "
            "as YYYY-MM-DD, with any time zone as an offset such as +01:00, or convert them with "
            "pandas.to_datetime. TableEncoder(kinds=...) names another kind for the column."
        )
    reading["strays"] = {str(stray) for stray in strays.values()}
    return Learnt(reading, spread(values, codes), notes)


def _learn_numbers(
    name: Key, distinct: list[Value], is_duration: bool, decimal: str | None
) -> tuple[Reading, Floats]:
    numbers = [None if is_duration else parse_number(value) for value in distinct]
    reading = {"kind": "number", **learn_notation(name, numbers, decimal)}
    # "3 days" is also how pandas writes a duration, and "3 days 04:00:00" may follow.
    if is_duration or reading["unit"] == "day":
        reading["minutes_first"] = starts_with_minutes(distinct)
    return reading, read_amounts(name, distinct, numbers, reading)


def _infer_kind(
    name: Key, distinct: list[Value], counts: Indices, is_typed: bool, notes: list[str]
) -> str:
    filled = [i for i, value in enumerate(distinct) if value not in PLACEHOLDERS]
    filled = filled[:: len(filled) // _N_SAMPLED + 1]
    sample, counts = [distinct[i] for i in filled], counts[filled]
    labels = [label(value) for value in sample]
    if is_flag(set(labels)) and any(text.isalpha() for text in labels):
        return "category"
    if is_typed and all(text.lstrip("-").isdigit() for text in labels):
        return "category"
    is_few = len(sample) <= FEW

    def prevails(is_kind: list[bool]) -> bool:
        # Distinct values count first: bands such as "0", "1-5", "6+" may be "0" in most rows.
        found = sum(is_kind)
        fills_the_rows = bool(counts[is_kind].sum() > NEARLY_ALL * counts.sum())
        return 2 * found > len(sample) or (found > 1 and fills_the_rows)

    def loses_little(is_kind: list[bool]) -> bool:
        # A handful of labels lose nothing as categories, while "never" or "1-5" would be blank.
        others = np.flatnonzero(np.logical_not(is_kind))
        is_common = counts[others] >= max(5, 0.01 * counts.sum())
        return not is_few or not (
            is_common.any() or any(_BAND.fullmatch(labels[i]) for i in others)
        )

    if prevails([looks_like_date(value) for value in sample]):
        return "date"
    if prevails([bool(_LONG_CODE.fullmatch(text)) for text in labels]):
        longs = np.array([*filter(_LONG_CODE.fullmatch, labels)], dtype=np.float64)
        return "date" if holds_dates(name, longs) else "category"
    numbers = [parse_number(value) for value in sample]
    unit = common_unit(numbers)
    is_number = [number is not None and number.unit == unit for number in numbers]
    if all(is_number) and sample:
        return "number"
    is_duration = are_durations(sample)
    if is_typed:
        return "duration" if all(is_duration) and sample else "category"
    if sum(is_duration) > sum(is_number) and prevails(is_duration) and loses_little(is_duration):
        return "duration"
    if prevails(is_number) and loses_little(is_number) and not (unit and is_few):
        return "number"
    is_near = [
        number is not None or bool(_NEARLY_READABLE.fullmatch(text))
        for number, text in zip(numbers, labels, strict=True)
    ]
    if not is_few and prevails(is_near):
        notes.append(
            f"Column {name!r} is read as text labels, since its units or notation are mixed or "
            f"unknown: {quote(sample)}. If these are amounts or dates, convert them first."
        )
    return "category"

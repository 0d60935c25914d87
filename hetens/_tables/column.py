"""Read one column the way that was learnt for it."""

from typing import NamedTuple

import numpy as np

from hetens._tables.categories import TRUTH, label, read_categories
from hetens._tables.cells import (
    PLACEHOLDERS,
    Cells,
    Reading,
    Value,
    distinct_values,
    native_values,
    quote,
    spell,
)
from hetens._tables.date_order import find_order
from hetens._tables.dates import counted_days, read_dates
from hetens._tables.durations import read_durations
from hetens._tables.numbers import Number, parse_number, read_numbers
from hetens._tables.raw import Key
from hetens._tables.words import read_words
from hetens._utils.types import Floats, Indices, Mask


class Column(NamedTuple):
    """A column's values, each row's category where fit never saw it, and the bags of free text."""

    values: Floats
    unseen: np.ndarray | None = None
    bags: np.ndarray | None = None


def read_column(name: Key, cells: Cells, reading: Reading, notes: list[str]) -> Column:
    """Return a column of a later table. What the user should hear of is added to ``notes``."""
    kind = reading["kind"]
    values = read_typed(cells, kind)
    if values is not None and not reading.get("unit"):
        return Column(bound_infinities(values, reading))

    codes, distinct = distinct_values(cells, reading.get("spell", spell))
    if respell := reading.get("respell"):
        distinct = [cell if cell in PLACEHOLDERS else respell(cell, reading) for cell in distinct]
    if kind == "text":
        values, bags = read_words(codes, distinct, reading)
        return Column(values, bags=bags)
    if kind == "category":
        values = read_categories(distinct, reading)
        return Column(spread(values, codes), _name_unseen(codes, distinct, np.isnan(values)))
    if kind == "date":
        values = read_dates(distinct, find_order(name, distinct, reading, {}))
    else:
        flags = TRUTH if reading["range"] == [0, 1] else {}
        numbers = [parse_number(float(flags[cell]) if cell in flags else cell) for cell in distinct]
        values = read_amounts(name, distinct, numbers, reading)
    strays = note_strays(name, distinct, values, reading, notes)
    if len(strays) >= 5 and np.isin(codes, [*strays]).mean() > 0.5:
        raise ValueError(
            f"Column {name!r} held {_describe(reading)} in fit, but now mostly holds "
            f"{quote([*strays.values()])}. Give it as it was given to fit."
        )
    return Column(bound_infinities(spread(values, codes), reading))


def read_typed(cells: Cells, kind: str) -> Floats | None:
    """Return a column whose type leaves nothing to parse as that kind; else None."""
    values, is_dated = native_values(cells), cells.dtype.kind == "M"
    if values is None or kind != "date" or is_dated:
        return values if kind == ("date" if is_dated else "number") else None
    days = counted_days(values)
    return days if (np.isnan(days) == np.isnan(values)).all() else None


def _name_unseen(codes: Indices, distinct: list[Value], is_new: Mask) -> np.ndarray | None:
    if not is_new.any():
        return None
    labels = [label(value) if new else None for value, new in zip(distinct, is_new, strict=True)]
    return np.array([*labels, None], dtype=object)[codes]


def read_amounts(
    name: Key, distinct: list[Value], numbers: list[Number | None], reading: Reading
) -> Floats:
    """Return the values of parsed ``numbers``, and in a column of durations those of the rest."""
    values = read_numbers(name, numbers, reading)
    if "minutes_first" in reading:
        unread = np.flatnonzero(np.isnan(values))
        values[unread] = read_durations([distinct[i] for i in unread], reading["minutes_first"])
    return values


def note_strays(
    name: Key, distinct: list[Value], values: Floats, reading: Reading, notes: list[str]
) -> dict[int, Value]:
    """Note the unreadable cells that the user has not yet heard of, and return them by position."""
    known = reading.get("strays", ())
    unread = {i: distinct[i] for i in np.flatnonzero(np.isnan(values)).tolist()}
    strays = {i: v for i, v in unread.items() if v not in PLACEHOLDERS and str(v) not in known}
    if strays:
        notes.append(
            f"Column {name!r} holds {_describe(reading)}, but also {quote([*strays.values()])}. "
            "Those cells are read as blank. Correct them, or name the column's kind in "
            "TableEncoder(kinds=...)."
        )
    return strays


def spread(values: Floats, codes: Indices) -> Floats:
    """Return each row's value from those of the distinct cells; NaN for the code -1."""
    return np.concatenate([values, [np.nan]])[codes]


def _describe(reading: Reading) -> str:
    if reading.get("unit"):
        return f"numbers in {reading['unit']!r}"
    return "durations" if "minutes_first" in reading else f"{reading['kind']}s"


def bound_infinities(values: Floats, reading: Reading) -> Floats:
    if not np.isinf(values).any():
        return values
    low, high = reading["range"]
    return np.nan_to_num(values, nan=np.nan, neginf=low, posinf=high)

"""Learn what one column holds."""

import re
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hetens._tables.categories import (
    is_flag,
    label,
    learn_categories,
    read_categories,
)
from hetens._tables.cells import (
    PLACEHOLDERS,
    Cells,
    Reading,
    Value,
    distinct_values,
    native_values,
    quote,
)
from hetens._tables.column import (
    add_durations,
    bound_infinities,
    find_strays,
    note_strays,
    spread,
)
from hetens._tables.date_order import find_order
from hetens._tables.dates import are_packed_dates, looks_like_date, read_dates
from hetens._tables.durations import are_durations, starts_with_minutes
from hetens._tables.identifiers import identify, look_like_ids, were_handed_out
from hetens._tables.names import customer_rank, names_a_date
from hetens._tables.numbers import (
    common_unit,
    learn_notation,
    parse_number,
    read_numbers,
)
from hetens._tables.raw import Key

READ_KINDS = ("number", "date", "category")

# One decimal number among words, or a day, a word and a year.
_NEARLY_READABLE = re.compile(r"\D*\d[\d.,]*[.,]\d+\D*|\d\d?\W+[^\W\d]\D+(?:19|20)\d\d")
_BAND = re.compile(r"\D{0,3}\d[\d.,]*\w? ?(?:-|\u2013|/|to) ?\D{0,3}\d[\d.,]*\D*")
_LONG_CODE = re.compile(r"\d{16,}")
_FEW_LABELS = 12
_N_SAMPLED = 2000


class Learnt(NamedTuple):
    """How to read a column, and its values. Those of an ID only tell equal cells."""

    reading: Reading
    values: NDArray[np.float64] | None = None


@dataclass(frozen=True)
class Settings:
    """The user's notation, the order of other columns' dates, and what to tell the user."""

    decimal: str | None
    dayfirst: bool | None
    hint: Reading = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def learn_column(name: Key, cells: Cells, kind: str | None, settings: Settings) -> Learnt:
    """Learn a column. Without a ``kind``, it may also be "empty", "constant" or "identifier"."""
    if kind == "drop":
        return Learnt({"kind": kind})
    values, is_date = native_values(cells), cells.dtype.kind == "M"
    reading: Reading
    if values is not None and is_date and kind in (None, "date"):
        reading = {"kind": "date", "dayfirst": settings.dayfirst}
    elif values is not None and not is_date and kind in (None, "number"):
        fractional = [
            parse_number(value) for value in values[values > np.floor(values)][:1].tolist()
        ]
        reading = {"kind": "number", **learn_notation(name, fractional, settings.decimal)}
        reading |= {"minutes_first": False} if cells.dtype.kind == "m" else {}
    else:
        reading, values = _learn_text(name, cells, kind, settings)
    if values is None or reading["kind"] not in READ_KINDS:
        return Learnt(reading, values)

    finite = values[np.isfinite(values)]
    if not len(finite):
        return Learnt({"kind": "empty"})
    if kind is None and len(finite) == len(values) and finite.min() == finite.max():
        return Learnt({"kind": "constant"})
    is_plain = reading["kind"] == "number" and "minutes_first" not in reading
    if kind is None and is_plain and (finite == np.floor(finite)).all():
        n_distinct = len(pd.unique(finite))
        if (rank := customer_rank(name, n_distinct, is_text=False)) is not None:
            return Learnt({"kind": "identifier", "rank": rank}, values)
        is_dated = names_a_date(name) or (n_distinct >= 30 and np.ptp(finite) > 1000)
        if is_dated and are_packed_dates(finite):
            return learn_column(name, cells, "date", replace(settings, notes=[]))
        if found := identify(name, len(finite), n_distinct):
            return Learnt(found, values)
        if were_handed_out(finite, n_distinct):
            return Learnt({"kind": "identifier"}, values)
    reading["range"] = [float(finite.min()), float(finite.max())]
    return Learnt(reading, bound_infinities(values, reading))


def _learn_text(name: Key, cells: Cells, kind: str | None, settings: Settings) -> Learnt:
    codes, distinct = distinct_values(cells)
    counts = np.bincount(codes + 1, minlength=len(distinct) + 1)[1:]

    def as_id(reading: Reading) -> Learnt:
        # In sorted order, IDs that repeat make the folds that they would make as `groups`.
        ids = np.arange(len(distinct), dtype=np.float64)
        if counts.max(initial=0) > 1:
            ids[sorted(range(len(ids)), key=lambda i: str(distinct[i]))] = ids.copy()
        ids[[value in PLACEHOLDERS for value in distinct]] = np.nan
        return Learnt(reading, spread(ids, codes))

    if kind == "identifier":
        return as_id({"kind": kind, "rank": -1})
    if kind is None:
        if not distinct or counts[0] == len(codes):
            return Learnt({"kind": "constant" if distinct else "empty"})
        if (rank := customer_rank(name, len(distinct), is_text=False)) is not None:
            return as_id({"kind": "identifier", "rank": rank})
        n_notes = len(settings.notes)
        kind = _infer_kind(name, distinct, counts, isinstance(cells, pd.Categorical), settings)
        if kind == "category" and (found := _identify_text(name, distinct, int(counts.sum()))):
            if found.pop("is_doubtful", False):
                settings.notes[n_notes:] = [
                    f"Column {name!r} is left out, since nearly all its cells differ and are not "
                    f"numbers, dates or durations: {quote(distinct, 3)}. If it matters, convert "
                    "it first. If not, drop it, or name it in TableEncoder(kinds=...) as 'drop'."
                ]
            return as_id(found)

    if kind == "category":
        reading = {"kind": kind, **learn_categories(distinct)}
        return Learnt(reading, spread(read_categories(distinct, reading), codes))
    if kind == "date":
        order = find_order(name, distinct, {"dayfirst": settings.dayfirst}, settings.hint)
        reading, values = {"kind": kind, **order}, read_dates(distinct, order)
    else:
        reading, values = _learn_numbers(name, distinct, kind == "duration", settings.decimal)
    positions = find_strays(distinct, values, reading)
    strays = [distinct[i] for i in positions]
    if (
        kind == "date"
        and 2 * len(strays) > len(distinct)
        and 2 * counts[positions].sum() > sum(counts)
    ):
        raise ValueError(
            f"Column {name!r} cannot be read as dates: {quote(strays, 3)}. Write them as "
            "YYYY-MM-DD, with any time zone as an offset such as +01:00, or convert them with "
            "pandas.to_datetime. TableEncoder(kinds=...) names another kind for the column."
        )
    note_strays(name, strays, reading, settings.notes)
    return Learnt(reading | {"strays": {str(stray) for stray in strays}}, spread(values, codes))


def _identify_text(name: Key, distinct: list[Value], n_values: int) -> Reading | None:
    if (rank := customer_rank(name, len(distinct), is_text=True)) is not None:
        return {"kind": "identifier", "rank": rank}
    if found := identify(name, n_values, len(distinct)):
        return found
    if len(distinct) <= max(0.9 * n_values, 2):
        return None
    is_doubtful = len(distinct) > _FEW_LABELS and not look_like_ids(_thin(distinct))
    return {"kind": "identifier", "is_doubtful": is_doubtful}


def _learn_numbers(
    name: Key, distinct: list[Value], is_duration: bool, decimal: str | None
) -> tuple[Reading, NDArray[np.float64]]:
    numbers = [None if is_duration else parse_number(value) for value in distinct]
    reading = {"kind": "number", **learn_notation(name, numbers, decimal)}
    # "3 days" is also how pandas writes a duration, and "3 days 04:00:00" may follow.
    if is_duration or reading["unit"] == "day":
        reading["minutes_first"] = starts_with_minutes(distinct)
    return reading, add_durations(read_numbers(name, numbers, reading), distinct, reading)


def _thin(items: list) -> list:
    return items[:: len(items) // _N_SAMPLED + 1]


def _infer_kind(
    name: Key, distinct: list[Value], counts: NDArray[np.intp], is_typed: bool, settings: Settings
) -> str:
    filled = _thin([i for i, value in enumerate(distinct) if value not in PLACEHOLDERS])
    sample, counts = [distinct[i] for i in filled], counts[filled]
    labels = [label(value) for value in sample]
    if is_flag(set(labels)) and any(text.isalpha() for text in labels):
        return "category"
    if is_typed and all(text.lstrip("-").isdigit() for text in labels):
        return "category"
    is_few = len(sample) <= _FEW_LABELS

    def prevails(is_kind: list[bool]) -> bool:
        # Distinct values count first: bands such as "0", "1-5", "6+" may be "0" in most rows.
        found = sum(is_kind)
        fills_the_rows = bool(counts[is_kind].sum() > 0.9 * counts.sum())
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
        return "category"
    numbers = [parse_number(value) for value in sample]
    unit = common_unit(numbers)
    is_number = [number is not None and number.unit == unit for number in numbers]
    if all(is_number) and sample:
        return "number"
    is_duration = are_durations(sample)
    if sum(is_duration) > sum(is_number) and prevails(is_duration) and loses_little(is_duration):
        return "duration"
    if prevails(is_number) and loses_little(is_number) and not (unit and is_few):
        return "number"
    is_near = [
        number is not None or bool(_NEARLY_READABLE.fullmatch(text))
        for number, text in zip(numbers, labels, strict=True)
    ]
    if not is_few and prevails(is_near):
        settings.notes.append(
            f"Column {name!r} is read as text, since its units or notation are mixed or unknown: "
            f"{quote(sample)}. If these are amounts or dates, convert them first."
        )
    return "category"

"""Read dates that are held as text, without ever guessing the order of day and month."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hetens.preprocessing._reading._columns import Value

_TIME = r"(?P<time>(?:t|,? )\d\d?:\d\d.*)?"
_YEAR_LAST = re.compile(
    rf"(?P<a>[0-3]?\d)(?P<sep>[-/.]) ?(?P<b>[0-3]?\d)(?P=sep) ?(?P<year>\d{{4}}|\d\d){_TIME}"
)
_YEAR = r"(?:19|20)\d\d"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_MONTH_YEAR = re.compile(rf"(?P<month>{_MONTH})(?:-|[- ](?=\d{{4}}))(?P<year>{_YEAR}|\d\d)")
_UNAMBIGUOUS = re.compile(
    rf"(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|{_YEAR}[-/][01]\d|[01]?\d[-/]{_YEAR}"
    rf"|(?:[a-z]{{3,9}},? )?(?:{_DAY}[-/ ]?{_MONTH},?[-/ ]?|{_MONTH}[-/ ]{_DAY},?[-/ ])"
    rf"(?:\d{{4}}|\d\d)){_TIME}"
)
_FIRST_SHORT_YEAR = 1940
_MICROSECONDS_PER_DAY = 86_400e6


def looks_like_date(cell: Value) -> bool:
    """Tell whether a tidied cell is a date, or is written like one."""
    if isinstance(cell, str):
        return any(form.fullmatch(cell) for form in (_UNAMBIGUOUS, _YEAR_LAST, _MONTH_YEAR))
    return isinstance(cell, pd.Timestamp)


def find_dayfirst(name: Any, cells: Sequence[Value], dayfirst: bool | None) -> bool | None:
    """Return whether the day comes first: as given, else as the cells show; None if moot.

    Raises where the cells contradict that order or each other, or leave it open.
    """
    matches = [m for cell in cells if isinstance(cell, str) and (m := _YEAR_LAST.fullmatch(cell))]
    proofs = {int(m["a"]) > 12: m[0] for m in matches if (int(m["a"]) > 12) != (int(m["b"]) > 12)}
    if dayfirst is None and proofs:
        dayfirst = next(iter(proofs))
    if dayfirst is not None:
        if (not dayfirst) in proofs:
            raise ValueError(
                f"Column {name!r} has dates with the {'day' if dayfirst else 'month'} first, but "
                f"{proofs[not dayfirst]!r} has the other order. Write them all as YYYY-MM-DD."
            )
        return dayfirst
    unsure = [m for m in matches if int(m["a"]) != int(m["b"]) and int(m["a"]) <= 12]
    if not unsure:
        return None
    if all(m["sep"] == "." for m in unsure):  # no country writes month.day.year
        return True
    for field, order in [("a", True), ("b", False)]:  # monthly cohorts, dated on the first
        is_always_one = all(int(m[field]) == 1 for m in matches)
        if is_always_one and len(unsure) >= 12 and len({m["year"] for m in unsure}) > 1:
            return order
    raise ValueError(
        f"Column {name!r} has dates such as {unsure[0][0]!r}, and none shows whether the day or "
        "the month comes first. Write them as YYYY-MM-DD, convert them with pandas.to_datetime, "
        "or pass preprocessor=TableEncoder(dayfirst=True) or dayfirst=False."
    )


def read_dates(cells: Sequence[Value], dayfirst: bool | None) -> NDArray[np.float64]:
    """Return days since 1970, in UTC where a cell has a time zone; NaN where there is no date."""
    return np.array([_days(cell, dayfirst) for cell in cells], dtype=np.float64)


def _year(digits: str) -> str:
    if len(digits) == 4:
        return digits
    return str(_FIRST_SHORT_YEAR + (int(digits) - _FIRST_SHORT_YEAR) % 100)


def _days(cell: Value, dayfirst: bool | None) -> float:
    if not looks_like_date(cell):
        return np.nan
    if isinstance(cell, str):
        if match := _YEAR_LAST.fullmatch(cell):
            day, month = match.group("a", "b") if dayfirst else match.group("b", "a")
            cell = f"{_year(match['year'])}-{month:0>2}-{day:0>2}{match['time'] or ''}"
        elif match := _MONTH_YEAR.fullmatch(cell):
            cell = f"1 {match['month']} {_year(match['year'])}"
        cell = cell.upper()
    try:
        stamp = pd.Timestamp(cell)
    except (ValueError, OverflowError):
        return np.nan
    return stamp.to_datetime64().astype("datetime64[us]").astype(np.int64) / _MICROSECONDS_PER_DAY

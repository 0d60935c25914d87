"""Respell cells for a model that 0.1.0 stored, so that they are read as they were in its fit.

Its members have learnt that reading, faults and all, so a better one would change their answers.
The forms here are frozen, and do not follow today's.
"""

import re
from typing import Any

import pandas as pd

_NAME = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY, _WEEKDAY = r"\d\d?(?:st|nd|rd|th|\.)?", r"(?:[a-z]{3,9},? )?"
_YEAR, _TIME = r"(?:\d{4}|\d\d)", r"((?:t|,? )\d\d?:\d\d.*)?"
_YEAR_LAST = re.compile(rf"(\d\d?)([-/.]) ?([0-3]?\d)\2 ?({_YEAR}){_TIME}")
_NAME_YEAR = re.compile(rf"({_NAME})(?:-|[- ](?=\d{{4}}))((?:19|20)\d\d|\d\d)")
_OTHER_DATE = re.compile(
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|(?:19|20)\d\d[-/][01]\d|[01]?\d[-/](?:19|20)\d\d"
    rf"|{_WEEKDAY}(?:{_DAY}[-/ ]?{_NAME},?[-/ ]?|{_NAME}[-/ ]{_DAY},?[-/ ]){_YEAR}){_TIME}"
)
_OPEN_END = re.compile(
    r"(?:[<>\u2264\u2265]|(?:over|above|under|below|at least|up to|\w+ than) ).+"
    r"|.*[\d%km] ?\+(?: ?[^\W\d_]+)?|.+ (?:or|and) \w+(?: \w+)?"
)
_UNREAD = "{} (which hetens 0.1.0 could not read)"


def respell(cell: Any, reading: dict[str, Any]) -> Any:
    """Return what stands, in today's reader, for a tidied cell as 0.1.0 read it."""
    if isinstance(cell, pd.Timestamp):
        return cell
    if reading["kind"] == "date":
        return _as_date(str(cell), reading["dayfirst"])
    if not isinstance(cell, str):
        return cell
    if reading["kind"] == "number":
        return _UNREAD.format(cell) if _OPEN_END.fullmatch(cell) else cell
    is_rounded = cell.isdecimal() and float(cell) >= 2**53 and cell not in reading["codes"]
    return float(cell) if is_rounded else cell


def _as_date(cell: str, dayfirst: bool | None) -> pd.Timestamp | str:
    text = cell
    if match := _YEAR_LAST.fullmatch(cell):
        if dayfirst is None:
            return cell  # the column's other cells must show the order
        day, month = match.group(1, 3) if dayfirst else match.group(3, 1)
        text = f"{_full_year(match[4]):04}-{month:0>2}-{day:0>2}{match[5] or ''}"
    elif match := _NAME_YEAR.fullmatch(cell):
        text = f"1 {match[1]} {_full_year(match[2])}"
    elif not _OTHER_DATE.fullmatch(cell):
        return _UNREAD.format(cell)
    try:
        return pd.Timestamp(text.upper())
    except (ValueError, OverflowError):
        return _UNREAD.format(cell)


def _full_year(digits: str) -> int:
    return int(digits) if len(digits) == 4 else 1940 + (int(digits) - 1940) % 100

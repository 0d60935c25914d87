"""Respell cells for a stored model, so that they are read as they were in its fit.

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
_COUNTED_DATE = re.compile(r"(?!(?:19|20)\d\d[01]\d(?:[0-3]\d)?(?:\.0)?$)\d+(?:\.\d+)?")
_LATER_CURRENCY = re.compile(
    r"\W*(?!(?:us|[acr])\$|usd|eur|gbp|chf|jpy|cny|inr|cad|aud|brl|sek|nok|dkk|pln|kr|zł)"
    r"(?:[^\W\d]{2,4}[.$]?|s\$|[₫₱₴₸]) ?[-+(]?[\d.,' ]+\)?"
)


def as_in_0_1(cell: Any, reading: dict[str, Any]) -> Any:
    """Return what stands, in today's reader, for a tidied cell as 0.1.0 read it."""
    if isinstance(cell, pd.Timestamp):
        return cell
    if reading["kind"] == "date":
        return _as_date(str(cell), reading)
    if not isinstance(cell, str):
        return cell
    if reading["kind"] == "number":
        return _unread(cell, reading) if _OPEN_END.fullmatch(cell) else cell
    is_rounded = cell.isdecimal() and float(cell) >= 2**53 and cell not in reading["codes"]
    return float(cell) if is_rounded else cell


def as_in_0_3(cell: Any, reading: dict[str, Any]) -> Any:
    """Keep unreadable what was so up to 0.3.0: a spreadsheet's days, and currencies in letters."""
    form = _COUNTED_DATE if reading["kind"] == "date" else _LATER_CURRENCY
    is_new = form.fullmatch(str(cell)) and not _OPEN_END.fullmatch(str(cell))
    return _unread(str(cell), reading) if is_new else cell


def _unread(cell: str, reading: dict[str, Any]) -> str:
    """Return what is read as blank: with a warning, unless fit has given one."""
    is_known = cell in reading.get("strays", ())
    return "unknown" if is_known else f"{cell} (unreadable when this model was fitted)"


def _as_date(cell: str, reading: dict[str, Any]) -> pd.Timestamp | str:
    text, dayfirst = cell, reading["dayfirst"]
    if match := _YEAR_LAST.fullmatch(cell):
        if dayfirst is None:
            return cell  # the column's other cells must show the order
        day, month = match.group(1, 3) if dayfirst else match.group(3, 1)
        text = f"{_full_year(match[4]):04}-{month:0>2}-{day:0>2}{match[5] or ''}"
    elif match := _NAME_YEAR.fullmatch(cell):
        text = f"1 {match[1]} {_full_year(match[2])}"
    elif not _OTHER_DATE.fullmatch(cell):
        return _unread(cell, reading)
    try:
        return pd.Timestamp(text.upper())
    except (ValueError, OverflowError):
        return _unread(cell, reading)


def _full_year(digits: str) -> int:
    return int(digits) if len(digits) == 4 else 1940 + (int(digits) - 1940) % 100

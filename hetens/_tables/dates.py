"""Read dates that are held as text. Every form is explicit, so none is ever guessed."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta

import numpy as np
import pandas as pd

from hetens._tables.cells import Reading, Value, in_days
from hetens._utils.types import Floats

_TIME = r"(?P<time>(?:t|,? )\d\d?:\d\d.*)?"
_YEAR, _ANY_YEAR = r"(?P<year>(?:19|20)\d\d)", r"(?P<year>\d{4}|\d\d)"
_NAME = r"(?P<name>(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_WEEKDAY = r"(?:(?P<weekday>[a-z]{3,9}),? )?"

YEAR_LAST = re.compile(rf"(?P<a>\d\d?)(?P<sep>[-/.]) ?(?P<b>[0-3]?\d)(?P=sep) ?{_ANY_YEAR}{_TIME}")
DAY_NAME_YEAR = re.compile(rf"{_WEEKDAY}{_DAY}[-/ ]?{_NAME},?[-/ ]?{_ANY_YEAR}{_TIME}")
_FORMS = [
    re.compile(rf"(?P<year>\d{{4}})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?){_TIME}"),
    YEAR_LAST,
    DAY_NAME_YEAR,
    re.compile(rf"{_WEEKDAY}{_NAME}[-/ ]{_DAY},?[-/ ]{_ANY_YEAR}{_TIME}"),
    re.compile(rf"{_NAME}(?:-|[- ](?=\d{{4}}))(?P<year>(?:19|20)\d\d|\d\d)"),
    re.compile(rf"{_YEAR}[-/](?P<month>[01]\d){_TIME}"),
    re.compile(rf"(?P<month>[01]?\d)[-/]{_YEAR}{_TIME}"),
    re.compile(rf"{_YEAR}[-/ ]{_NAME}(?:[-/ ]{_DAY}{_TIME})?"),
    re.compile(rf"{_YEAR}[- ]?q(?P<quarter>[1-4])"),
]
# 20240131 is a date only in a column that is known to hold dates.
_PACKED = re.compile(rf"{_YEAR}(?P<month>[01]\d)(?P<day>[0-3]\d)?(?:\.0)?")
_CLOCK = re.compile(
    r"(?:t|,? )(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r" ?(?P<half>[ap]\.?m\.?)? ?\(?(?:utc|gmt|z)? ?"
    r"(?P<zone>(?P<sign>[-+\u2212])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?)?\)?(?: utc| \(.*\))?"
)
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:length]: number
    for number, name in enumerate(_MONTHS.split(), start=1)
    for length in (3, 4, len(name))
}
_DIRECTIVES = {
    **{"month": "%m", "day": "%d", "hour": "%H", "minute": "%M", "second": "%S"},
    **{"fraction": "%f", "half": "%p", "zone": "%z"},
}
_FIRST_SHORT_YEAR = 1940
_EPOCH = datetime(1970, 1, 1)
_MICROSECONDS_PER_DAY = 86_400e6
PLAUSIBLE_DAYS = (365, 47_000)  # 1971 to 2098: beyond them, a date stands for "never"
# Numbers that count time: the least and the most, how many make a day, and which is 1970.
_COUNTS: list[tuple[float, float, float, float]] = [
    (10_000, 73_000, 1, 25_569),  # a spreadsheet's days
    *[(1e8 * scale, 4.1e9 * scale, 86_400 * scale, 0) for scale in (1, 1e3, 1e6, 1e9)],  # Unix
]
_LEAST_IN_BULK, _MAX_FORMATS = 50, 6


def looks_like_date(cell: Value) -> bool:
    """Tell whether a tidied cell is a date, or is written like one."""
    return bool(_match(cell)) if isinstance(cell, str) else isinstance(cell, pd.Timestamp)


def are_packed_dates(numbers: Floats) -> bool:
    """Tell whether all these numbers spell dates, as 20240131 does, or months, as 202401 does."""
    if not 190_001 <= numbers.min() <= numbers.max() <= 20_991_231:
        return False
    return not any(np.isnan(_days(number, {})) for number in pd.unique(numbers).tolist())


def counted_days(numbers: Floats) -> Floats:
    """Return the dates that spreadsheets and Unix mean by these numbers; NaN where none is."""
    days = np.full(len(numbers), np.nan)
    for least, most, per_day, origin in _COUNTS:
        rows = (least <= numbers) & (numbers <= most)
        days[rows] = numbers[rows] / per_day - origin
    return days


def full_year(digits: str) -> int:
    if len(digits) == 4:
        return int(digits)
    return _FIRST_SHORT_YEAR + (int(digits) - _FIRST_SHORT_YEAR) % 100


def read_dates(cells: Sequence[Value], order: Reading) -> Floats:
    """Return days since 1970, in UTC where a cell has a time zone; NaN where there is no date."""
    days = np.full(len(cells), np.nan)
    if len(cells) >= _LEAST_IN_BULK:
        _read_in_bulk(cells, order, days)
    unread = np.flatnonzero(np.isnan(days))
    days[unread] = [_days(cells[i], order) for i in unread.tolist()]
    if len(unread := np.flatnonzero(np.isnan(days))):
        numbers = pd.to_numeric([str(cells[i]) for i in unread.tolist()], errors="coerce")
        days[unread] = counted_days(numbers.astype(np.float64))
    return days


def _read_in_bulk(cells: Sequence[Value], order: Reading, days: Floats) -> None:
    """Fill in ``days`` with one call of pandas for each of the column's formats, mostly one."""
    # Whatever the format, pandas takes the words "now" and "today" for dates.
    texts = np.array(
        [c.upper() if isinstance(c, str) and len(c) > 5 else "" for c in cells], object
    )
    unread, tried = np.flatnonzero(texts != ""), set()
    for attempt in range(_MAX_FORMATS):
        if len(unread) < _LEAST_IN_BULK:
            return
        example = int(unread[attempt * len(unread) // _MAX_FORMATS])
        form = _format_of(str(cells[example]), order)
        if form is None or form in tried:
            continue
        tried.add(form)
        stamps = pd.to_datetime(texts[unread], format=form, errors="coerce", utc=True, cache=False)
        found = stamps.tz_localize(None).to_numpy(dtype="datetime64[us]", copy=True)
        if "%y" in form:  # whose century turns at 69 in pandas
            found[np.asarray(stamps.year >= _FIRST_SHORT_YEAR + 100)] -= np.timedelta64(36_525, "D")
        days[unread] = in_days(found)
        unread = unread[np.isnat(found)]


def _format_of(cell: str, order: Reading) -> str | None:
    """Return the ``strptime`` format of the upper-case cell, if one says what it means."""
    if not (match := _match(cell)) or "quarter" in match.re.groupindex:
        return None
    spans = {role: match.span(group) for role, group in _roles(match, order).items()}
    if "time" in spans:
        if not (clock := _CLOCK.fullmatch(cell, spans.pop("time")[0])):
            return None
        spans |= {role: clock.span(role) for role in _DIRECTIVES.keys() & _filled(clock)}
    directives = _DIRECTIVES | ({"hour": "%I"} if "half" in spans else {})
    for role, short, long in [("year", "%y", "%Y"), ("name", "%b", "%B"), ("weekday", "%a", "%A")]:
        start, end = spans.get(role, (0, 0))
        directives[role] = short if end - start <= 3 else long
    form = cell.upper()
    for role, (start, end) in sorted(spans.items(), key=lambda item: item[1], reverse=True):
        form = form[:start] + directives[role] + form[end:]
    return form if cell.isascii() and "%" not in cell else None


def _match(cell: str) -> re.Match[str] | None:
    return next(filter(None, (form.fullmatch(cell) for form in _FORMS)), None)


def _filled(match: re.Match[str]) -> list[str]:
    return [group for group, text in match.groupdict().items() if text]


def _roles(match: re.Match[str], order: Reading) -> dict[str, str]:
    """Return the group of the match that holds the year, the month, the day and so on."""
    roles = {group: group for group in _filled(match) if group not in ("a", "b", "sep")}
    if match.re is YEAR_LAST:
        if order.get("yearfirst") and len(match["year"]) == 2:
            return roles | {"year": "a", "month": "b", "day": "year"}
        day, month = "ab" if order.get("dayfirst") else "ba"
        return roles | {"day": day, "month": month}
    if match.re is DAY_NAME_YEAR and order.get("yearfirst") and len(match["year"]) == 2:
        return roles | {"year": "day", "day": "year"}
    return roles


def _days(cell: Value, order: Reading) -> float:
    if isinstance(cell, pd.Timestamp):
        return float(in_days(cell.to_datetime64()))
    text = str(cell)
    if not (match := _match(text) or _PACKED.fullmatch(text)):
        return np.nan
    parts = {role: match[group] for role, group in _roles(match, order).items()}
    month = int(parts.get("month", 3 * int(parts.get("quarter", 0)) - 2))
    try:
        day = datetime(
            full_year(parts["year"]),
            _MONTH_NUMBERS[parts["name"]] if "name" in parts else month,
            int(parts.get("day", 1)),
        )
        since = day - _EPOCH + (_time_in_utc(parts["time"]) if "time" in parts else timedelta())
    except (KeyError, ValueError):
        return np.nan
    return since // timedelta(microseconds=1) / _MICROSECONDS_PER_DAY


def on_the_wall_clock(cell: Value) -> Value:
    """Return a tidied date without its time zone, so that local midnight stays in its day."""
    if isinstance(cell, pd.Timestamp):
        return cell.tz_localize(None)
    clock = _CLOCK.search(cell) if isinstance(cell, str) else None
    return str(cell)[: clock.start("zone")] if clock and clock["zone"] else cell


def _time_in_utc(text: str) -> timedelta:
    if not (clock := _CLOCK.fullmatch(text)):
        raise ValueError(text)  # a zone such as "CST", which several places use
    hour, minute, second, hours, minutes = (
        int(clock[part] or 0) for part in ("hour", "minute", "second", "hours", "minutes")
    )
    if hour > 24 or minute > 59 or second > 60 or hours > 14:
        raise ValueError(text)
    if clock["half"] and hour <= 12:
        hour = hour % 12 + 12 * clock["half"].startswith("p")
    ahead = (60 * hours + minutes) * (1 if clock["sign"] == "+" else -1)
    micro = int((clock["fraction"] or "")[:6].ljust(6, "0"))
    return timedelta(hours=hour, minutes=minute - ahead, seconds=second, microseconds=micro)

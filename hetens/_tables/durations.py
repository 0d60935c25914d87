"""Read durations and times of day that are held as text: "2 days 03:00:00", "1h 30m", "PT45M"."""

import re
from collections.abc import Sequence

import numpy as np

from hetens._tables.cells import Value
from hetens._utils.types import Floats

_AMOUNT = r"(\d+(?:\.\d+)?)"
_CLOCK = re.compile(
    r"(?:(?P<days>-?\d+)(?: ?d(?:ays?)?,? \+?|\.(?=\d\d:\d\d:))|(?P<minus>-))?"
    r"(?P<first>\d+):(?P<second>[0-5]\d)(?::(?P<third>[0-5]\d))?(?P<fraction>\.\d+)?"
    r"(?: ?(?P<half>[ap])m)?"
)
_UNITS = [r"w(?:ee)?ks?|w", r"days?|d", r"h(?:ou)?rs?|h", r"min(?:ute)?s?|m", r"sec(?:ond)?s?|s"]
_WORDS = re.compile("(-)?" + "".join(rf"(?:{_AMOUNT} ?(?:{unit}),? ?)?" for unit in _UNITS))
_ISO = re.compile(
    rf"(-)?p(?:{_AMOUNT}w)?(?:{_AMOUNT}d)?(?:t(?:{_AMOUNT}h)?(?:{_AMOUNT}m)?(?:{_AMOUNT}s)?)?"
)
_SECONDS = (604_800, 86_400, 3600, 60, 1)
_BARE_M = re.compile(r"[\d.]+ ?m")
_HOURS_OR_SECONDS = re.compile(r"\d ?[hs]|:")


def are_durations(cells: Sequence[Value]) -> list[bool]:
    """Tell which tidied cells are durations. "3m" may be months, unless hours stand beside it."""
    texts = [cell if isinstance(cell, str) else "" for cell in cells]
    m_is_minutes = any(map(_HOURS_OR_SECONDS.search, texts))
    return [
        not np.isnan(_seconds(text, False)) and (m_is_minutes or not _BARE_M.fullmatch(text))
        for text in texts
    ]


def starts_with_minutes(cells: Sequence[Value]) -> bool:
    """Tell whether "12:30" is minutes and seconds, as it is beside "1:02:30"."""
    clocks = [m for cell in cells if isinstance(cell, str) and (m := _CLOCK.fullmatch(cell))]
    short = [int(m["first"]) for m in clocks if not m["third"] and not m["half"]]
    # Times of day, some of them written without their seconds, stay under 24 and reach past 12.
    long = [int(m["first"]) for m in clocks if m["third"]]
    return bool(short and long) and (max(short) >= 24 or max(long) < 12)


def read_durations(cells: Sequence[Value], minutes_first: bool) -> Floats:
    """Return days, which a number is taken to be already; NaN where there is no duration."""
    days = [
        cell if isinstance(cell, float) else _seconds(str(cell), minutes_first) / 86_400
        for cell in cells
    ]
    return np.array(days, dtype=np.float64)


def _seconds(text: str, minutes_first: bool) -> float:
    if match := _CLOCK.fullmatch(text):
        hours, minutes, seconds = (int(match[part] or 0) for part in ("first", "second", "third"))
        if match["half"]:
            hours = hours % 12 + 12 * (match["half"] == "p")
        elif not match["third"] and (minutes_first or match["fraction"]):
            hours, minutes, seconds = 0, hours, minutes
        total = 3600 * hours + 60 * minutes + seconds + float(match["fraction"] or 0)
        return -total if match["minus"] else 86_400 * int(match["days"] or 0) + total
    match = _WORDS.fullmatch(text) or _ISO.fullmatch(text)
    if not match or not any(amounts := match.groups()[1:]):
        return np.nan
    total = sum(float(n) * size for n, size in zip(amounts, _SECONDS, strict=True) if n)
    return -total if match[1] else total

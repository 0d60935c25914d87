"""Find the order of year, month and day in a column of dates, or refuse to guess it."""

from collections.abc import Sequence

import numpy as np

from hetens._tables.cells import Reading, Value
from hetens._tables.dates import DAY_NAME_YEAR, YEAR_LAST, full_year
from hetens._tables.raw import Key
from hetens._utils.types import Indices

_Fields = dict[tuple[str, ...], str]  # first number, separator, second and last number: a cell


def find_order(name: Key, cells: Sequence[Value], known: Reading, hint: Reading) -> Reading:
    """Return ``dayfirst`` and ``yearfirst``, each None where no cell depends on it.

    What is ``known`` holds, and the ``hint`` decides only what the cells leave open. Raises where
    the cells contradict that or each other, or leave the order open.
    """
    texts = [cell for cell in cells if isinstance(cell, str)]
    numeric: _Fields = {
        m.group("a", "sep", "b", "year"): m[0] for m in map(YEAR_LAST.fullmatch, texts) if m
    }
    yearfirst = known.get("yearfirst")
    if yearfirst is None:
        named = filter(None, map(DAY_NAME_YEAR.fullmatch, texts))
        fields = numeric | {(m["day"], "", m["name"], m["year"]): m[0] for m in named if m["day"]}
        yearfirst = _find_yearfirst(name, fields, known, hint)
    if yearfirst:
        numeric = {fields: cell for fields, cell in numeric.items() if len(fields[3]) == 4}
    dayfirst = _find_dayfirst(name, numeric, known.get("dayfirst"), hint.get("dayfirst"))
    return {"dayfirst": dayfirst, "yearfirst": yearfirst}


def _find_yearfirst(name: Key, dates: _Fields, known: Reading, hint: Reading) -> bool | None:
    """Tell "24-01-31" from "31-01-24", by which end runs through the days of a month."""
    short = {fields: cell for fields, cell in dates.items() if len(fields[3]) == 2}
    if not short:
        return None
    first, last = (np.array([int(fields[i]) for fields in short]) for i in (0, 3))
    has_month_between = all(not f[2].isdigit() or int(f[2]) <= 12 for f in short)
    if not has_month_between or any(len(f[0]) == 1 for f in short) or _no_days(last):
        return False
    if _no_days(first):
        return True
    if _fills_a_month(first) != _fills_a_month(last):
        return _fills_a_month(last)
    if hint.get("yearfirst") is not None:
        return hint["yearfirst"]
    if known.get("dayfirst") is not None:
        return False
    if _fills_a_month(first):  # and so does the other end
        is_plain = False
    elif "range" in known:  # a later table, whose years follow those of fit
        latest = 1970 + known["range"][1] / 365.25
        gaps = [abs(full_year(f"{int(np.median(end)):02}") - latest) for end in (first, last)]
        is_plain = gaps[1] <= gaps[0] or not any(first != last)
    else:
        # Snapshots fall on the first or the last of a month. Other days spread more than years.
        edges = [bool((end == 1).all() or (end >= 28).all()) for end in (first, last)]
        is_plain = not edges[1] and (edges[0] or bool(np.ptp(first) >= np.ptp(last)))
    if is_plain:
        return False
    raise ValueError(
        f"Column {name!r} has dates such as {next(iter(short.values()))!r}, and none shows whether "
        "the year comes first or last. Write the years in full, or convert the column with "
        "pandas.to_datetime(..., format=...). If the year is last, "
        "preprocessor=TableEncoder(dayfirst=True) or dayfirst=False says so."
    )


def _no_days(numbers: Indices) -> bool:
    # A stray typing error must not turn the whole column round.
    return bool(np.mean((numbers < 1) | (numbers > 31)) > 0.02)


def _fills_a_month(numbers: Indices) -> bool:
    return bool(len(np.unique(numbers)) >= 15 and numbers.min() <= 4 and numbers.max() >= 28)


def _find_dayfirst(
    name: Key, dates: _Fields, dayfirst: bool | None, hint: bool | None
) -> bool | None:
    found = [(int(a), sep, int(b), year, cell) for (a, sep, b, year), cell in dates.items()]
    proofs = {a > 12: cell for a, _, b, _, cell in found if (a > 12) != (b > 12) and a < 40}
    if dayfirst is None and proofs:
        dayfirst = next(iter(proofs))
    if dayfirst is not None:
        if (not dayfirst) in proofs:
            raise ValueError(
                f"Column {name!r} has dates with the {'day' if dayfirst else 'month'} first, but "
                f"{proofs[not dayfirst]!r} has the other order. Write them all as YYYY-MM-DD."
            )
        return dayfirst
    if hint is not None:
        return hint
    unsure = [(sep, year, cell) for a, sep, b, year, cell in found if a != b and a <= 12]
    if not unsure:
        return None
    separators, years, cells = zip(*unsure, strict=True)
    if set(separators) == {"."}:  # no country writes month.day.year
        return True
    for field, order in [(0, True), (2, False)]:  # monthly cohorts, dated on the first
        if all(date[field] == 1 for date in found) and len(unsure) >= 12 and len(set(years)) > 1:
            return order
    raise ValueError(
        f"Column {name!r} has dates such as {cells[0]!r}, and none shows whether the day or "
        "the month comes first. Write them as YYYY-MM-DD, convert them with pandas.to_datetime, "
        "or pass preprocessor=TableEncoder(dayfirst=True) or dayfirst=False."
    )

"""Dates as whole days since 1970, on the clock of the log."""

from collections.abc import Hashable, Iterable
from datetime import date, datetime, timedelta
from typing import TypeAlias

import numpy as np
import pandas as pd

from hetens._tables.cells import PLACEHOLDERS, Cells, distinct_values, in_days, quote, sample_rows
from hetens._tables.dates import PLAUSIBLE_DAYS, looks_like_date, on_the_wall_clock
from hetens._tables.kinds import Learnt, Settings, holds_dates, learn_column
from hetens._utils.filters import warn
from hetens._utils.types import Floats
from hetens.exceptions import DataWarning

Date: TypeAlias = str | date | np.datetime64
Span: TypeAlias = str | timedelta | np.timedelta64

NEVER = PLAUSIBLE_DAYS[1]  # later dates, such as 9999-12-31, stand for none
_NONE = {*PLACEHOLDERS, "never", "0", 0.0}
_N_SAMPLED = 100


class Spans:
    """The lengths of time, in days, that follow from the horizon."""

    def __init__(self, horizon: Span, active: Span | None) -> None:
        self.horizon = days = _read_span("horizon", horizon)
        self.active = 2 * days if active is None else _read_span("active", active)
        self.third, self.memory = -(-days // 3), 4 * days
        self.windows = sorted({self.third, days, self.memory})
        self.half_lives = sorted({self.third, days, 3 * days})

    def marks(self, snapshots: Iterable[int]) -> list[int]:
        """Return these days, and those on which their windows start."""
        return [day - back for day in snapshots for back in (0, *self.windows)]


def learn(name: Hashable, cells: Cells, kind: str | None = None, mark: str | None = None) -> Learnt:
    """Read a column as the presets do, but give advice that needs no ``TableEncoder``."""
    try:
        return learn_column(name, cells, kind, Settings(decimal=mark, dayfirst=None))
    except ValueError as error:
        cause = str(error).split(". ")[0]
        raise ValueError(
            f"{cause}. Convert the column first: dates with pandas.to_datetime(..., format=...), "
            "and amounts to plain numbers in one currency."
        ) from None


def find_unread(cells: Cells, values: Floats) -> list[str]:
    """Return the cells that gave no value, although they are not blank."""
    unread = distinct_values(cells[np.isnan(values)])[1]
    return [str(cell) for cell in unread if cell not in _NONE]


def warn_of_unread(name: Hashable, cells: Cells, values: Floats) -> None:
    if unread := find_unread(cells, values):
        note = f"Column {name!r} has unreadable cells, which are read as blank: {quote(unread)}."
        warn(note, DataWarning)


def are_dates(name: Hashable, cells: Cells) -> bool:
    """Tell a column of dates, even if most of its cells say "never" or 0."""
    filled = [cell for cell in distinct_values(cells)[1] if cell not in _NONE][:_N_SAMPLED]
    if cells.dtype.kind == "M" or 2 * sum(map(looks_like_date, filled)) >= max(len(filled), 1):
        return True
    numbers = pd.to_numeric([*map(str, filled)], errors="coerce").astype(np.float64)
    numbers = numbers[np.isfinite(numbers)]
    return 2 * len(numbers) >= max(len(filled), 1) and holds_dates(name, numbers)


def read_times(name: Hashable, cells: Cells, zone: str | None) -> Floats:
    """Return days since 1970, on the clock of ``zone``, or else on that which each shows."""
    if isinstance(cells.dtype, pd.DatetimeTZDtype):
        times = pd.DatetimeIndex(cells)
        return in_days(times.tz_convert(zone or times.tz).tz_localize(None).to_numpy())
    if (days := learn(name, cells, "date").values) is None:
        return np.full(len(cells), np.nan)
    sample = distinct_values(cells[sample_rows(len(cells), _N_SAMPLED)])[1]
    if not any(on_the_wall_clock(c) != c or str(c).endswith(("z", "utc")) for c in sample):
        return days
    if zone is not None:
        return read_times(name, pd.array(as_stamps(days)).tz_localize("UTC"), zone)
    codes, distinct = distinct_values(cells)
    local = np.array([*map(on_the_wall_clock, distinct), None], dtype=object)
    return np.asarray(learn(name, local, "date").values)[codes]


def read_dates(name: str, dates: Date | Iterable[Date], zone: str | None) -> Floats:
    """Return the one date, or the several, that a parameter holds."""
    several = dates if isinstance(dates, Iterable) and not isinstance(dates, str) else [dates]
    cells = np.array([*several], dtype=object)
    days = np.concatenate([[], *(read_times(name, cells[[i]], zone) for i in range(len(cells)))])
    if not len(days) or not (days < NEVER).all():
        raise ValueError(f"{name} must hold dates such as '2024-07-01', not {quote([*cells])}.")
    return days


def _read_span(name: str, span: Span) -> int:
    try:
        days = pd.Timedelta(span) / pd.Timedelta(days=1)
    except (ValueError, TypeError):
        days = np.nan
    # pandas would take "3m" for minutes, and 90 for nanoseconds.
    if not days >= 1 or days % 1:
        raise ValueError(f"{name} must be a whole number of days, such as '90D', not {span!r}.")
    return int(days)


def as_stamps(days: Floats) -> np.ndarray:
    return (days * 86_400e6).round().astype("datetime64[us]")


def stamp(day: int) -> datetime:
    return datetime(1970, 1, 1) + timedelta(days=int(day))


def show(day: int) -> str:
    return str(stamp(day).date())

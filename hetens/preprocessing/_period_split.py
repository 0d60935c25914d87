"""Train on earlier snapshots, and test on later ones."""

from collections.abc import Iterator
from datetime import timedelta
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.tseries.frequencies import to_offset
from pandas.tseries.offsets import BaseOffset
from sklearn.model_selection import BaseCrossValidator

from hetens._stored.state import Versioned
from hetens._tables.cells import Cells, distinct_values, native_values, quote
from hetens._tables.cleaner import TableCleaner
from hetens._tables.dates import on_the_wall_clock
from hetens._tables.kinds import Settings, learn_column
from hetens._tables.raw import Key, RawTable
from hetens._tables.survey import survey_table
from hetens._utils.parameters import check_count
from hetens._utils.types import Floats, Indices, Split, Table


class PeriodSplit(Versioned, BaseCrossValidator):
    """Hold out each of the last periods in turn, and train on the periods before it.

    The rows may come in any order, and a period may have any number of them. Customers may be on
    both sides, as they are when a model scores them a month later.

    Parameters
    ----------
    period : str or int
        The column of ``X`` (position, for an array) that holds each row's period: dates of any
        form that :class:`TableCleaner` reads, or numbers that rise with time.
    n_splits : int, default=3
        How many of the last periods are held out.
    gap : int, str, timedelta or pandas.DateOffset, default=0
        For the label's horizon, since a row can be trained on only once its label is known. A
        number leaves that many periods out before each test period. A time, such as "90D", keeps
        the rows that are at least that much older than the test period's first.
    freq : str, default=None
        Merges dates into periods of pandas, such as "W", "M" or "Q". None takes each day as one.

    Examples
    --------
    >>> import pandas as pd
    >>> from hetens.preprocessing import PeriodSplit
    >>> X = pd.DataFrame({"month": ["2024-01", "2024-02", "2024-03", "2024-04", "2024-01"]})
    >>> for train, test in PeriodSplit("month", n_splits=2, gap=1).split(X):
    ...     print(train, test)
    [0 4] [2]
    [0 1 4] [3]
    """

    def __init__(
        self, period: Key, n_splits: int = 3, *, gap: Any = 0, freq: str | None = None
    ) -> None:
        self.period = period
        self.n_splits = n_splits
        self.gap = gap
        self.freq = freq

    def get_n_splits(self, X: object = None, y: object = None, groups: object = None) -> int:
        """Return the number of splits."""
        return self.n_splits

    def split(
        self, X: Table, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Iterator[Split]:
        """Yield the positions of the training rows and the test rows. Only ``X`` is used."""
        check_count(self.n_splits, "n_splits")
        horizon, times = self._horizon(), self._read(X)
        codes, periods = pd.factorize(times.to_period(self.freq) if self.freq else times, sort=True)
        for test in range(len(periods) - self.n_splits, len(periods)):
            if horizon is None:
                is_known = codes < test - self.gap
            else:
                is_known = (codes < test) & (times <= times[codes == test].min() - horizon)
            if not is_known.any():
                raise ValueError(
                    f"Column {self.period!r} has {len(periods)} period(s), which leaves none to "
                    f"train on with n_splits={self.n_splits} and gap={self.gap!r}. Lower either, "
                    "or give more periods."
                )
            yield np.flatnonzero(is_known), np.flatnonzero(codes == test)

    def rank_rows(self, X: Table) -> Indices:
        """Return a number for each row that is higher for later ones."""
        return pd.factorize(self._read(X), sort=True)[0]

    def __getstate__(self) -> dict[str, object]:
        # skops cannot store a length of time, in any of its types.
        gap = self.gap
        if isinstance(gap, timedelta | np.timedelta64):
            gap = {"timedelta": pd.Timedelta(gap).isoformat()}
        elif type(gap) is pd.DateOffset:
            gap = {"offset": {"n": gap.n, "normalize": gap.normalize, **gap.kwds}}
        elif isinstance(gap, BaseOffset):
            gap = {"frequency": gap.freqstr}
        return super().__getstate__() | {"gap": gap}

    def __setstate__(self, state: dict[str, object]) -> None:
        super().__setstate__(state)
        match self.gap:
            case {"timedelta": text}:
                self.gap = pd.Timedelta(text)
            case {"offset": parts}:
                self.gap = pd.DateOffset(**parts)
            case {"frequency": text}:
                self.gap = to_offset(text)

    def _horizon(self) -> pd.Timedelta | BaseOffset | None:
        if isinstance(self.gap, Integral):
            check_count(self.gap, "gap", least=0)
            return None
        if isinstance(self.gap, BaseOffset):
            return self.gap
        try:
            horizon = pd.Timedelta(self.gap)
        except ValueError:
            horizon = pd.NaT
        # pandas would take "3m" for minutes, and 1.5 for nanoseconds.
        if not horizon >= pd.Timedelta(days=1):
            raise ValueError(
                "gap must be a number of periods, a time of a day or more such as '90D', or "
                f"pandas.DateOffset(months=3), not {self.gap!r}."
            )
        return horizon

    def _read_dates(self, X: Table, cells: Cells) -> Floats | None:
        if cells.dtype == object:  # text, or times in several zones
            codes, distinct = distinct_values(cells)
            cells = _typed(np.array([*map(on_the_wall_clock, distinct), None], dtype=object))[codes]
        try:
            return learn_column(self.period, cells, "date", Settings(None, None)).values
        except ValueError as error:
            # A few periods seldom show the order of day and month, but the other dates may.
            table = survey_table(X, [TableCleaner(as_of=self.period)])
            if table is not None and table.cleaner.as_of_ == self.period:
                return table.snapshots
            raise ValueError(
                f"The periods in column {self.period!r} cannot be read as dates, or not in one way "
                "only. Convert them with pandas.to_datetime, or number them."
            ) from error

    def _read(self, X: Table) -> pd.Index:
        raw = RawTable(X)
        if self.period not in raw.keys:
            raise ValueError(
                f"period must name a column of X, but is {self.period!r:.60}, and X's columns are "
                f"{quote(list(raw.keys), 30)}."
            )
        cells = _typed(raw.cells(self.period))
        is_number = cells.dtype.kind in "iuf" and self._horizon() is None and self.freq is None
        values = native_values(cells) if is_number else self._read_dates(X, cells)
        if values is None or np.isnan(values).any():
            raise ValueError(
                f"Column {self.period!r} has cells that are blank or unreadable. Give each row "
                "its period."
            )
        return pd.Index(values if is_number else np.floor(values).astype("datetime64[D]"))


def _typed(cells: Cells) -> np.ndarray:
    """Return cells as numbers or times where they all are. Times of one zone keep its clock."""
    column = pd.Series(cells if cells.dtype.kind == "M" else np.asarray(cells)).infer_objects()
    return (column.dt.tz_localize(None) if column.dtype.kind == "M" else column).to_numpy()

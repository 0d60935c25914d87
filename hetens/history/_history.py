"""Turn logs of events into tables of customers at snapshot dates."""

from collections import Counter
from collections.abc import Hashable, Iterable
from copy import copy
from typing import Self

import numpy as np
import pandas as pd
from narwhals.typing import IntoFrame

from hetens._tables.cells import quote
from hetens._utils.filters import warn
from hetens._utils.types import Indices, Mask
from hetens.exceptions import DataWarning
from hetens.history._coverage import warn_of_holes
from hetens.history._days import Date, Span, Spans, as_stamps, read_dates, show, stamp
from hetens.history._facts import find_late, read_ends, read_facts
from hetens.history._features import tabulate
from hetens.history._ids import match_ids
from hetens.history._log import Log, Totals
from hetens.history._spending import expect_amount, expect_bills, expect_visits

_LEAST_DATES, _MOST_DATES = 6, 12
_LEAST_VISITS = 100  # to correct the expected visits by


class History:
    """A log of events, from which come churn tables that hold nothing from the future.

    A table has a row for each snapshot date and each customer with an event in the ``active`` span
    before it. Its features use only events strictly before that date, and its label says whether
    the customer had no event within the ``horizon`` from it. A visit is a day with any event.

    Parameters
    ----------
    events : table
        One line for each event or part of one: pandas, Polars or Arrow, or with typed times and
        amounts also DuckDB, lazy Polars or Dask. Its other columns give features too: numbers are
        added up, a column of few values gives its mix, and codes are counted. Other dates and
        times are left out, and so are lines without a customer.
    customer, time : str
        The columns that say who, and when. Days are those of the times' own zone.
    horizon : str or timedelta
        The whole days without an event that make churn, such as ``"90D"``.
    value : str, optional
        The column of amounts spent, which :meth:`value` needs. Refunds are negative.
    active : str or timedelta, optional
        How recent a customer's last event must be. By default, two horizons.
    end : date, optional
        The midnight up to which the log is complete. By default, that after its last event.
    ended : Series, optional
        For contracts, the dates of cancellation, indexed by customer; blank or absent if it runs.
        Churn is then ending within the horizon, and the rows are the customers who have had their
        first event and have not yet ended.

    Attributes
    ----------
    horizon, active : Timedelta
    end : Timestamp

    See Also
    --------
    hetens.datasets.make_events : A synthetic log to try it on.

    Examples
    --------
    >>> import pandas as pd
    >>> from hetens.history import History
    >>> orders = pd.DataFrame(
    ...     {
    ...         "customer": ["Ada", "Ben", "Ada", "Ada"],
    ...         "date": ["2024-01-05", "2024-01-20", "2024-01-25", "2024-03-01"],
    ...     }
    ... )
    >>> history = History(orders, customer="customer", time="date", horizon="30D")
    >>> X, y = history.training_table(at=["2024-02-01"])
    >>> X[["customer", "days_since_last_visit", "visits_last_30_days"]].assign(churn=y)
      customer  days_since_last_visit  visits_last_30_days  churn
    0      Ada                    7.0                    2      0
    1      Ben                   12.0                    1      1
    """

    def __init__(
        self,
        events: IntoFrame,
        *,
        customer: str,
        time: str,
        horizon: Span,
        value: str | None = None,
        active: Span | None = None,
        end: Date | None = None,
        ended: pd.Series | None = None,
    ) -> None:
        self._customer, self._spans = customer, Spans(horizon, active)
        self._log = log = Log(events, customer, time, value, self._spans)
        last = log.daily.index[-1]
        day, *more = [last + 1] if end is None else read_dates("end", end, log.zone)
        if more:
            raise ValueError(f"end must be one date, not {end!r}.")
        self._end = int(day)
        self.end = pd.Timestamp(stamp(self._end))
        self.horizon = pd.Timedelta(days=self._spans.horizon)
        self.active = pd.Timedelta(days=self._spans.active)
        if self._end <= log.start:
            raise ValueError(f"end must follow the log's start, {show(log.start)}, but is {end!r}.")
        self._ends = None if ended is None else read_ends(ended, log)
        self._joined: list[tuple[Log, Indices]] = []
        self._facts: list[tuple[pd.DataFrame, set[Hashable]]] = []
        warn_of_holes(log, self._end)

    def join(
        self,
        table: IntoFrame,
        *,
        name: str | None = None,
        time: str | None = None,
        customer: str | None = None,
        value: str | None = None,
    ) -> Self:
        """Return a new history, with more features from another table. Rows and labels stay.

        Parameters
        ----------
        table : table
            With ``time``, another log, which is cut off at each snapshot too. Without, one row for
            each customer. Such values are today's, so any that changed after a snapshot can leak
            its labels. Dates that do not precede nearly every row's snapshot are left out, with a
            warning.
        name : str, optional
            What its features' names start with. For a log, by default the name of ``time``.
        time : str, optional
            A log's column of times.
        customer : str, optional
            Its column of IDs, if that has another name than in the first log.
        value : str, optional
            A log's chief column of amounts, which is added up over three spans instead of one.

        Returns
        -------
        History
        """
        joined, main, spans = copy(self), self._log, self._spans
        customer = self._customer if customer is None else customer
        if time is not None:
            log = Log(table, customer, time, value, spans, name or str(time), main.zone)
            joined._joined = [*self._joined, (log, match_ids(main.ids, log.ids, log.title))]
            warn_of_holes(log, self._end)
            return joined
        if value is not None:
            raise ValueError(f"value={value!r} is for a log. Also give its time, or leave it out.")

        facts = read_facts(table, customer, main).add_prefix(f"{name}_" if name else "")
        # Dates are judged on all days that could be trained on, so that today's table, which every
        # last login precedes, has the training table's columns.
        stop = self._end - spans.horizon + 1
        seen = main.totals([stop])[stop]
        since = np.maximum(seen.first + 1, min(main.start + spans.active, stop - 1))
        until = seen.last + spans.active if self._ends is None else self._ends
        late = find_late(facts, since, np.minimum(until + 1, stop))
        joined._facts = [*self._facts, (facts, late)]
        return joined

    def training_table(
        self, at: Date | Iterable[Date] | None = None
    ) -> tuple[pd.DataFrame, pd.Series]:
        """Return the customers of several dates, and whether each churned.

        Parameters
        ----------
        at : date or list of dates, optional
            The snapshots, each at least a horizon before ``end``. By default, the last such date
            and up to eleven earlier ones, a third of a horizon apart, that have at least a whole
            ``active`` span behind them.

        Returns
        -------
        X : DataFrame
            The ID, ``snapshot`` and the features, sorted by snapshot and ID, on a plain index.
        y : Series
            1 for churn, else 0.
        """
        horizon = self._spans.horizon
        latest = self._end - horizon
        days = self._default_days(latest) if at is None else self._read_days(at)
        if days[-1] > latest:
            raise ValueError(
                f"The horizon of {show(days[-1])} runs past the log's end, {show(self._end)}, so "
                f"who churns is not yet known. Train on dates up to {show(latest)}."
            )
        totals = self._log.totals([*self._spans.marks(days), *(day + horizon for day in days)])
        rows = self._rows(totals, days)
        churned = np.concatenate([~self._stays(totals, day)[rows[day]] for day in rows])
        return self._table(totals, rows), pd.Series(churned, dtype=int, name="churn")

    def table(self, at: Date | None = None) -> pd.DataFrame:
        """Return the customers of one date, by default ``end``, as in the training table."""
        days = [self._read_day(at)]
        totals = self._log.totals(self._spans.marks(days))
        return self._table(totals, self._rows(totals, days))

    def value(self, at: Date | None = None) -> pd.Series:
        """Return what each customer in ``table(at)`` would spend in one horizon if they stay.

        It is their expected visits times their expected amount per visit, both from the four
        horizons before ``at``, and both shrunk toward everybody's where their own history is thin.
        It is never negative, and is on that table's index.
        """
        if self._log.value is None:
            raise ValueError("value() needs the amounts. Name their column in History(value=...).")
        day, spans = self._read_day(at), self._spans
        before = day - spans.horizon
        totals = self._log.totals([day, before, day - spans.memory, before - spans.memory])
        rows = self._rows(totals, [day])[day]
        amount = expect_amount(totals, rows, day, spans)
        if self._ends is not None:
            return pd.Series(amount * expect_bills(totals, rows, day, spans), name="value")
        value = amount * expect_visits(totals, rows, day, spans)
        # Visits are seldom quite Poisson: see how the last horizon went.
        known, stayed = self._are_active(totals, before), self._stays(totals, before)
        real = (totals[day].visits - totals[before].visits)[known & stayed].sum()
        if real >= _LEAST_VISITS:
            value *= real / expect_visits(totals, known, before, spans)[stayed[known]].sum()
        return pd.Series(value, name="value")

    def __repr__(self) -> str:
        return (
            f"<History of {self._log.daily.sum():,} events of {len(self._log.ids):,} customers, "
            f"{show(self._log.start)} to {show(self._end)}, horizon {self._spans.horizon} days>"
        )

    def _default_days(self, latest: int) -> list[int]:
        spans, start = self._spans, self._log.start
        days = range(latest, start + spans.active - 1, -spans.third)[:_MOST_DATES]
        if not days:
            raise ValueError(
                f"The log has {self._end - start} days, but a training date needs {spans.active} "
                f"behind it and {spans.horizon} after it. Give a longer log, a shorter horizon or "
                "active span, or dates of your own with at=."
            )
        # Where the log allows it, the longest window is full too.
        return sorted(days[: max(sum(day >= start + spans.memory for day in days), _LEAST_DATES)])

    def _read_days(self, at: Date | Iterable[Date]) -> list[int]:
        days = read_dates("at", at, self._log.zone)
        if (days % 1).any():
            raise ValueError(
                f"A snapshot is at midnight on the log's clock, but at is {at!r:.80}. Give the "
                "date alone, without a time of day."
            )
        return np.unique(days).astype(int).tolist()

    def _read_day(self, at: Date | None) -> int:
        day, *more = [self._end] if at is None else self._read_days(at)
        if more:
            raise ValueError("at must be one date. training_table takes several.")
        if day > self._end:
            warn(
                f"{show(day)} is past the log's end, {show(self._end)}, so every customer seems to "
                "have been idle since then. Leave at out, or give a newer log.",
                DataWarning,
            )
        return day

    def _are_active(self, totals: dict[int, Totals], day: int) -> Mask:
        if self._ends is None:
            return totals[day].last >= day - self._spans.active
        return (totals[day].visits > 0) & (self._ends >= day)

    def _stays(self, totals: dict[int, Totals], day: int) -> Mask:
        if self._ends is None:
            return totals[day + self._spans.horizon].last >= day
        return self._ends >= day + self._spans.horizon

    def _rows(self, totals: dict[int, Totals], days: list[int]) -> dict[int, Indices]:
        rows = {day: np.flatnonzero(self._are_active(totals, day)) for day in days}
        if empty := [show(day) for day in rows if not len(rows[day])]:
            note = f"No customer is active on {quote(empty)}, in {self!r}. Give other dates."
            if len(empty) == len(days):
                raise ValueError(note)
            warn(note, DataWarning)
        return rows

    def _table(self, totals: dict[int, Totals], rows: dict[int, Indices]) -> pd.DataFrame:
        who = np.concatenate([*rows.values()])
        days = np.repeat([*rows], [*map(len, rows.values())])
        columns = [(self._customer, self._log.ids[who]), ("snapshot", as_stamps(days))]
        columns += tabulate(self._log, totals, rows)
        for log, positions in self._joined:
            its_rows = {day: positions[rows[day]] for day in rows}
            columns += tabulate(log, log.totals(self._spans.marks(rows)), its_rows)
        for facts, always_late in self._facts:
            joined = facts.iloc[who]
            late = always_late | find_late(joined, days, days + 1)
            columns += [(name, cells.array) for name, cells in joined.items() if name not in late]
            if late:
                warn(
                    f"The dates in {quote(sorted(late, key=str), 20)} are left out, since they "
                    "often follow a row's snapshot, and would give its label away. Drop them, or "
                    "join the log that they come from.",
                    DataWarning,
                )
        if repeated := [name for name, n in Counter(name for name, _ in columns).items() if n > 1]:
            raise ValueError(
                f"The table would have several columns named {quote(repeated)}. Rename them, or "
                "give each joined table a name= of its own."
            )
        return pd.DataFrame(dict(columns), copy=False)

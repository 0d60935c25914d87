"""One log, and the queries that see all its lines. They run in its engine, through Narwhals."""

import re
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from narwhals.typing import IntoFrame

from hetens._tables.categories import learn_categories, read_categories
from hetens._tables.cells import FEW, Reading, distinct_values
from hetens._tables.identifiers import Candidate, is_stand_in
from hetens._tables.names import NAMELESS, id_rank, names_a_thing
from hetens._utils.filters import warn
from hetens._utils.types import Floats, Indices
from hetens.exceptions import DataWarning
from hetens.history._days import Spans, are_dates, learn
from hetens.history._lines import EagerLines, LazyLines, as_lazy, check_column

# A log is summed in slices of whole days, so that neither its engine nor we hold all its visits.
_N_SLICES, _LINES_PER_SLICE = 16, (200_000, 4_000_000)
DECIMALS = 8
_MANY_LINES = 100
_CODE_NAME = re.compile(r"(?:^|[\W_]|[a-z](?=[A-Z]))(?i:id|no|nr|number|code|key|ref|sku|zip)$")


class Totals(NamedTuple):
    """Each customer's history before some day. A visit is a day with any line."""

    first: np.ndarray  # the day of the first visit, or NaN
    last: np.ndarray
    previous: np.ndarray  # that of the visit before the last
    visits: np.ndarray
    squares: Floats  # the sum of the squared gaps between visits
    faded: Floats  # a row for each half-life: the events as they count on the last visit
    sums: Floats  # a row for each amount
    counts: np.ndarray  # a row for the events, and then for those that have each amount

    def spent_since(self, then: "Totals", amount: int) -> Floats:
        # Rounded, since engines add up in different orders.
        return (self.sums[amount] - then.sums[amount]).round(DECIMALS)


class Log:
    """A log whose columns' uses are settled from its first ``active`` days.

    The lines of a joined log, which has a ``name``, are its events. Those of the main log are
    often the parts of one order, so its events are its visits.
    """

    def __init__(
        self,
        table: IntoFrame,
        customer: str,
        time: str,
        value: str | None,
        spans: Spans,
        name: str | None = None,
        zone: str | None = None,
    ) -> None:
        self.name, self.value, self.spans = name, value, spans
        self.title = "the log" if name is None else f"the log {name!r}"
        source = as_lazy(table)
        self._lines = lines = (
            LazyLines(source, customer, time, zone)
            if isinstance(source, nw.LazyFrame)
            else EagerLines(source, customer, time, zone)
        )
        self.ids, self.zone = lines.ids, lines.zone
        # A joined log has one more, for the customers who are not in it.
        self.n_slots = len(self.ids) + bool(name)
        daily = lines.frame.lazy().group_by("day").agg(nw.len()).collect()
        self.daily = pd.Series(daily["len"].to_numpy(), _days(daily), np.int64).sort_index()
        if self.daily.empty:
            raise ValueError(f"No line of {self.title} has both a {customer!r} and a {time!r}.")
        sizes = lines.sizes
        if n_undated := sizes.sum() - self.daily.sum():
            warn(
                f"Column {time!r} is blank or unreadable in {n_undated} line(s) of "
                f"{self.title}, which are left out. Correct them, or their customers may seem to "
                "have left.",
                DataWarning,
            )
        if (is_stand_in(sizes) & (sizes > _MANY_LINES)).any():
            warn(
                f"The ID {self.ids.tolist()[sizes.argmax()]!r} has "
                f"{sizes.max() / sizes.sum():.0%} of the lines of {self.title}, and counts as "
                "one customer. If it stands for all guests, make it blank.",
                DataWarning,
            )
        # A stray date long before all others, such as 1970-01-01, does not start the log.
        gaps = np.append(np.diff(self.daily.index), 0)
        self.start = int(self.daily.index[gaps <= max(spans.active, 2 * np.median(gaps))][0])
        settled = self.start + spans.active

        self.amounts: dict[str, Hashable] = {}
        self.codes: dict[str, tuple[Hashable, Reading | None]] = {}
        if value is not None:
            check_column("value", value, [c for c in lines.columns if c not in (customer, time)])
        others = [column for column in lines.columns if column not in (customer, time, value)]
        for j, column in enumerate(others if value is None else [value, *others]):
            use = "amount" if column == value else _find_use(lines, column, settled)
            if use == "amount":
                lines.add_amounts(column, f"amount{j}", settled)
                self.amounts[f"amount{j}"] = column
            elif use == "code":
                lines.add_codes(column, f"code{j}")
                mix = learn_categories(distinct_values(lines.values(column, settled))[1][: FEW**2])
                self.codes[f"code{j}"] = column, mix if len(mix["categories"]) <= FEW else None

    def totals(self, days: Iterable[int]) -> dict[int, Totals]:
        """Return the totals before each of these days, from one pass through the log."""
        due, n, k = sorted(set(days), reverse=True), self.n_slots, len(self.amounts)
        lives = np.array(self.spans.half_lives)[:, None]
        first, last, previous = np.full((3, n), np.nan, np.float32)
        visits, squares, faded = np.zeros(n, np.int32), np.zeros(n), np.zeros((len(lives), n))
        sums, counts = np.zeros((k, n)), np.zeros((k + 1, n), np.int32)
        now = Totals(first, last, previous, visits, squares, faded, sums, counts)
        found = {}
        for day, who, amounts, lines in self._visits(due[0]):
            while due[-1] <= day:
                found[due.pop()] = Totals(*map(np.copy, now))
            events = lines if self.name else lines > 0
            gaps = np.nan_to_num(day - last[who].astype(np.float64))
            first[who[gaps == 0]] = day
            previous[who], last[who] = last[who], day
            visits[who] += 1
            squares[who] += gaps**2
            faded[:, who] = faded[:, who] * np.exp2(-gaps / lives) + events[0]
            sums[:, who] += amounts
            counts[:, who] += events
        return found | dict.fromkeys(due, now)

    def count_distinct(self, alias: str, since: int, before: int) -> np.ndarray:
        """Return how many distinct values each customer has in a span."""
        lines = self._lines.between(since, before).select("who", alias).drop_nulls(alias)
        found = lines.group_by("who").agg(nw.col(alias).n_unique()).collect()
        return np.bincount(self._who(found), found[alias].to_numpy(), self.n_slots)

    def count_mix(self, alias: str, mix: Reading, since: int, before: int) -> np.ndarray:
        """Return each customer's lines in a span by category, and in a last row all the others."""
        lines = self._lines.between(since, before).select("who", alias).drop_nulls(alias)
        found = lines.group_by("who", alias).agg(nw.len()).collect()
        codes, distinct = distinct_values(self._lines.decode(alias, found[alias].to_numpy()))
        n = len(mix["categories"])
        categories = np.nan_to_num(read_categories(distinct, mix), nan=n).astype(np.intp)
        cells = np.append(categories, n)[codes] * self.n_slots + self._who(found)
        counts = np.bincount(cells, found["len"].to_numpy(), (n + 1) * self.n_slots)
        return counts.reshape(n + 1, -1)

    def _visits(self, before: int) -> Iterator[tuple[int, Indices, Floats, np.ndarray]]:
        """Yield each day, who came on it, the sums of their amounts, and their counts."""
        daily = self.daily[self.daily.index < before]
        size = np.clip(daily.sum() // _N_SLICES, *_LINES_PER_SLICE)
        starts = daily.index[~(daily.cumsum() // size).duplicated()].tolist()
        sums = {alias: nw.col(alias).sum() for alias in self.amounts}
        counts = {"lines": nw.len()} | {f"n_{a}": nw.col(a).count() for a in self.amounts}
        for since, stop in zip(starts, [*starts[1:], before], strict=False):
            lines = self._lines.between(since, stop)
            found = lines.group_by("who", "day").agg(**sums, **counts).collect()
            who, days = self._who(found), _days(found)
            added = np.nan_to_num(_stack(found, sums, np.float64))
            counted = _stack(found, counts, np.int32)
            # In the order of the customers, the running totals are quicker to reach.
            order = np.argsort(days * self.n_slots + who)
            for rows in np.split(order, np.flatnonzero(np.diff(days[order])) + 1):
                yield days[rows[0]], who[rows], added[:, rows], counted[:, rows]

    def _who(self, found: nw.DataFrame) -> Indices:
        keys, column = self._lines.keys, found["who"]
        if column.dtype == nw.String:  # which an engine looks up far quicker than pandas does
            positions = list(range(len(keys)))
            column = column.replace_strict(keys.tolist(), positions, default=-1)
            who = column.to_numpy().astype(np.intp)
        else:
            who = keys.get_indexer(column.to_numpy())
        if (who < 0).any():
            raise ValueError(f"The source of {self.title} has changed. Make a new History of it.")
        return who


def _find_use(lines: EagerLines | LazyLines, name: Hashable, before: int) -> str | None:
    """Return "amount" or "code", from the lines before a day. None is for what is left out.

    Another date in a log, such as that of shipping, is often filled in later.
    """
    cells, sample = lines.sample(name, before)
    distinct = distinct_values(cells[: FEW**3])[1]
    if not distinct or pd.api.types.is_list_like(cells[0]) or are_dates(name, cells):
        return None
    if id_rank(name) < NAMELESS or names_a_thing(name) or _CODE_NAME.search(str(name)):
        return "code"
    if any(re.fullmatch(r"0\d+", str(cell)) for cell in distinct):
        return "code"
    learnt = learn(name, cells)
    if learnt.reading["kind"] == "constant":
        learnt = learn(name, cells, "number")
    if learnt.reading["kind"] != "number":
        return None if learnt.reading["kind"] == "date" else "code"
    if not learnt.may_be_id:
        is_clock = "minutes_first" in learnt.reading and ":" in "".join(map(str, distinct))
        return None if is_clock else "amount"
    # The number of an order recurs within its visit, and hardly ever beyond it.
    visits = {column: sample[column].to_numpy() for column in ("who", "day")}
    numbers = pd.DataFrame(visits | {"number": learnt.values}).drop_duplicates()["number"]
    return "code" if Candidate(numbers.to_numpy(), None).were_handed_out() else "amount"


def _days(found: nw.DataFrame) -> np.ndarray:
    return found["day"].to_numpy().astype("datetime64[D]").astype(np.int64)


def _stack(found: nw.DataFrame, names: Iterable[str], dtype: type) -> np.ndarray:
    return np.array([found[name].to_numpy() for name in names], dtype).reshape(-1, len(found))

"""Tell the four ways in which a column breaks from the many in which real customers differ.

Broken is a column that was emptied, is in another unit, has had a category renamed, or holds dates
of last activity that have moved on. Any other departure from training is at most suspect.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from hetens._tables.cells import FEW, LARGEST_EXACT, quote
from hetens._tables.dates import PLAUSIBLE_DAYS
from hetens._tables.names import marks_a_start, marks_the_last
from hetens._tables.raw import Key
from hetens._tables.summary import Summary, show, state_shares, tolerated, typical_values
from hetens._tables.table import CleanTable
from hetens._utils.types import Floats, Mask

LEAST_ROWS = 30  # in a smaller table, any shift may be chance
RARELY_BLANK = 0.01
SNAPSHOT_ADVICE = (
    "Dates move on, so measure them from the day of each table: add a column with its snapshot "
    "date, in fit and in later tables, and name it in preprocessor=TableEncoder(as_of=...)."
)

_COMMON = 0.05  # a share of the rows; all but that is nearly all of them
_PLAINLY = 0.2  # a change in the share of the rows
_ACTIVE_DAYS = 180  # customers sign up over years, and are last seen within months
_USUAL_TIMES = 10  # by which one segment's amounts may differ from another's
_ABOUT = 0.1  # of a category's share
_BEYOND_CHANCE = 3  # standard errors

# To tell another unit from customers whose amounts really are larger or smaller:
_LEAST_FACTOR = 3
_ALIKE = 1.5  # the ratio within which two quantiles are the same
_WIDE = 10  # the ratio of two values that have another number of digits
_FINEST_STEP = 1e-4
_LEAST_FOR_STEPS = 100  # rows
_LARGEST_BASE = 30  # times the training rows
_FAR = 20  # times the end of the training range

_Test = Callable[[int], bool]


class Shift(NamedTuple):
    """What changed in one column, and the rows of the table that show it."""

    position: int
    name: Key
    is_broken: bool
    change: str
    rows: Mask
    advice: str = ""


class _Rescaling(NamedTuple):
    """A column that is spread as in training, but ``factor`` times as large.

    ``is_no_tail`` tells that it is not just one end of the training values, and ``is_sure`` that
    it is no other kind of customer either.
    """

    factor: float
    is_no_tail: bool
    is_sure: bool


def find_shifts(
    table: CleanTable, summaries: list[Summary], suspects: list[int], n_trained: int
) -> list[Shift]:
    """Return the worst shift of each suspect column that has one."""
    names, found = table.names, []
    columns = {j: _Column(j, names[j], table, summaries[j]) for j in suspects}
    if len(table) < LEAST_ROWS:
        return [shift for c in columns.values() if (shift := c.moved_on() or c.oddity())]
    rescalings = {j: _find_rescaling(c.values, c.summary, n_trained) for j, c in columns.items()}

    def is_segment(own: int) -> bool:
        # Among the business customers, say, other columns differ from training too.
        skipped = {own} | {j for j, found in rescalings.items() if found and found.is_no_tail}
        others = (j for j in range(len(names)) if j not in skipped)
        return any(_Column(j, names[j], table, summaries[j]).has_moved() for j in others)

    for j, column in columns.items():
        shifts = [column.rescaled(rescalings[j], is_segment), column.renamed(is_segment)]
        shifts += [column.moved_on(), column.emptied(is_segment), column.unseen(), column.outside()]
        found += sorted(filter(None, shifts), key=lambda shift: not shift.is_broken)[:1]
    return found


def is_last_activity(name: Key, summary: Summary) -> bool:
    """Tell dates that move on with the calendar: so named, or crowded against the last day."""
    if summary["unit"] not in ("date", "age") or marks_a_start(name):
        return False
    (low, high), median = summary["usual"], summary["median"]
    is_crowded = 2 * (high - median) < min(median - low, _ACTIVE_DAYS)
    return marks_the_last(name) or (summary["unit"] == "date" and is_crowded)


class _Column:
    """One column of a later table, beside its summary from training."""

    def __init__(self, position: int, name: Key, table: CleanTable, summary: Summary) -> None:
        self.position, self.name, self.summary = position, name, summary
        self.values, self.cleaner = table.values[:, position], table.cleaner
        self.new = table.unseen.get(position, np.full(len(table), None))
        self.is_new = pd.notna(self.new)
        self.is_blank = np.isnan(self.values) & ~self.is_new

    def emptied(self, is_segment: _Test) -> Shift | None:
        now, then = self.is_blank.mean(), self.summary["blank"]
        is_broken = now >= 1 - _COMMON and (then < RARELY_BLANK or self.summary["is_telling"])
        if is_broken and not self.summary["is_telling"] and (then > 0 or now < 1):
            is_broken = not is_segment(self.position)  # today's new customers have no bill yet
        least = max(min(_COMMON + then, _PLAINLY, 1 - then), self._noise(then))
        if not is_broken and now - then < least:
            return None
        change = f"{now:.0%} of its cells are blank, against {then:.0%} in training"
        if self.summary["is_telling"]:
            change += ", where its blanks gave the label away"
        return self._shift(is_broken, change, self.is_blank)

    def rescaled(self, found: _Rescaling | None, is_segment: _Test) -> Shift | None:
        if found is None:
            return None
        times = max(found.factor, 1 / found.factor)
        is_explained = not found.is_sure and is_segment(self.position)
        if is_explained and times < _USUAL_TIMES:
            return None
        is_broken = found.is_no_tail and not is_explained
        size = f"{times:.3g} times" if found.factor > 1 else f"1/{times:.3g} of"
        change = (
            f"its values are about {size} those of training" + ", as in another unit" * is_broken
        )
        return self._shift(is_broken, change, ~self.is_blank)

    def renamed(self, is_segment: _Test) -> Shift | None:
        if "range" in self.summary:
            return None
        then, now = self.summary["shares"][:-1], state_shares(self.values, self.summary)[:-1]
        is_common = then >= _COMMON
        is_gone = is_common & (now <= _COMMON * then)
        kept = is_common & ~is_gone
        if not is_gone.any() or kept.sum() < 2:
            return None
        # A CSV reader turns categories such as "None" and "NA" into blanks.
        rows = self.is_new | (self.is_blank & (self.summary["blank"] < RARELY_BLANK))
        heirs = pd.Series(self.new[rows]).fillna("").value_counts()[: is_gone.sum()]
        if len(heirs) < is_gone.sum():
            return None
        now = np.append(now[kept], heirs / len(self.values))
        then = np.append(then[kept], np.sort(then[is_gone])[::-1])
        if (np.abs(now - then) > np.minimum(_ABOUT * then + self._noise(then), then / 2)).any():
            return None
        # Of many categories, such as job titles, any segment has some of its own.
        if (len(heirs) > 1 or self.summary["n_categories"] > FEW) and is_segment(self.position):
            return None
        lost = [self.cleaner.categories_[self.name][i] for i in np.flatnonzero(is_gone)]
        change = f"it no longer holds {quote(lost)}, but the unseen {quote([*heirs.index])}"
        return self._shift(True, change, rows)

    def moved_on(self) -> Shift | None:
        if not is_last_activity(self.name, self.summary):
            return None
        n_dates = np.count_nonzero(~self.is_blank)
        if self.summary["unit"] == "age":  # a few may follow a snapshot, but not most
            rows = self.values < min(self.summary["range"][0], 0) - 1
            advice = f"Check that {self.cleaner.as_of_!r} holds the day of this table's snapshot."
            shift = self._shift(True, "its dates lie after their snapshot", rows, advice)
            return shift if 2 * rows.sum() > n_dates >= LEAST_ROWS else None
        # Training's own day is about as far beyond its usual dates as the last few spread.
        days = np.append(self.summary["typical"][:-1], self.summary["usual"][1])
        before, last = np.append([0, 0], days[days < PLAUSIBLE_DAYS[1]])[-2:]
        rows = (self.values > 2 * last - before + 1) & (self.values < PLAUSIBLE_DAYS[1])
        change = f"its dates have moved on, past {show(last, 'date')}"
        shift = self._shift(True, change, rows, SNAPSHOT_ADVICE)
        return shift if rows.sum() > _COMMON * n_dates else None

    def unseen(self) -> Shift | None:
        share, expected = self.is_new.mean(), 2 * self.summary.get("novelty", 0)
        if share < expected + max(_COMMON, self._noise(min(expected, 1))):
            return None
        new = quote([*pd.Series(self.new).value_counts().index])
        change = f"{share:.0%} of it is categories that fit never saw: {new}"
        return self._shift(False, change, self.is_new)

    def outside(self) -> Shift | None:
        summary, values = self.summary, self.values
        if "range" not in summary or summary["unit"] == "text":
            return None
        low, high = tolerated(summary["range"], summary)
        if summary["unit"] == "age" and marks_a_start(self.name):
            high = np.inf  # customers who stay grow older
        counted = ~self.is_blank & ~(summary["has_zeros"] & (values == 0))
        rows = counted & ((values < low) | (values > high))
        if rows.sum() <= max(_COMMON * counted.sum(), _BEYOND_CHANCE):
            return None
        median = np.median(values[rows])
        least, most, middle = (show(v, summary["unit"]) for v in (*summary["range"], median))
        change = f"{rows.mean():.0%} of its values, such as {middle}, lie outside {least} to {most}"
        return self._shift(False, change, rows)

    def oddity(self) -> Shift | None:
        """In a few rows, only what is odd on its own is a shift."""
        if self.summary["unit"] == "text":
            return None
        if "range" in self.summary:
            low, high = far_range(self.summary)
            rows = (self.values < low) | (self.values > high)
            change = "its values lie far outside its training range"
        else:
            rows = self.is_new & (self.summary["novelty"] == 0)
            change = f"it holds {quote([*dict.fromkeys(self.new[rows])])}, which fit never saw"
        return self._shift(False, change, rows) if 2 * rows.sum() > len(rows) else None

    def has_moved(self) -> bool:
        """Tell whether the filled cells are spread otherwise than in training. Dates always are."""
        if self.summary["unit"] in ("date", "age") or self.is_blank.all():
            return False
        now = state_shares(self.values[~self.is_blank], self.summary)
        change = now[:-1] - self.summary["shares"][:-1] / (1 - self.summary["blank"])
        size = np.abs(change.cumsum() if "range" in self.summary else change).max()
        return bool(max(size, now[-1]) > _PLAINLY + 1 / np.sqrt(len(self.values)))

    def _noise(self, share: float | Floats) -> float | Floats:
        return _BEYOND_CHANCE * np.sqrt(share * (1 - share) / len(self.values))

    def _shift(self, is_broken: object, change: str, rows: Mask, advice: str = "") -> Shift:
        return Shift(self.position, self.name, bool(is_broken), change, rows, advice)


def far_range(summary: Summary) -> tuple[float, float]:
    """Return the bounds beyond which a single value is suspect."""
    low, high = summary["range"]
    reach = _BEYOND_CHANCE * max(high - low, abs(low), abs(high))
    return low - reach, high + reach


def _find_rescaling(values: Floats, summary: Summary, n_trained: int) -> _Rescaling | None:
    """Return how a column of numbers has been scaled as a whole, if it has."""
    present = np.sort(values[~np.isnan(values)])
    if summary["unit"] not in ("number", "duration") or np.count_nonzero(present) < FEW:
        return None
    now, then = typical_values(present), summary["typical"]
    if not (both := now * then > 0).any():
        return None
    ratios = now[both] / then[both]
    factor = float(np.median(ratios))
    n_alike = np.count_nonzero(_times(ratios / factor) < _ALIKE)
    n_compared = np.count_nonzero((now != 0) | (then != 0))
    if _times(factor) < _LEAST_FACTOR or _ALIKE * n_alike < n_compared:
        return None

    # On a logarithmic scale that runs away from training, the first size is the nearest to it.
    away = np.sign(np.log(factor))
    sizes = np.sort(away * np.log(np.abs(present[present != 0])))
    low, high = summary["range"]
    end = max(-low, high) if away > 0 else max(low, -high, np.finfo(float).tiny)
    gap = sizes[0] - away * np.log(end)
    # A tail is cut off where it is densest. A whole column thins out toward its edge.
    first, third = np.quantile(sizes, [0.25, 0.75])
    thins_out = _ALIKE * (first - sizes[0]) > third - first > 0
    is_sure = gap > np.log(_FAR) or _is_regrained(present, np.r_[then, summary["levels"]], factor)
    # So many rows at one end of the range would take a far larger base than that of training.
    are_too_many = gap < 0 and len(values) * _times(factor) > _LARGEST_BASE * n_trained
    is_no_tail = is_sure or (len(ratios) > 2 and (thins_out or are_too_many or gap > np.log(2)))
    return _Rescaling(factor, bool(is_no_tail), bool(is_sure))


def _is_regrained(now: Floats, then: Floats, factor: float) -> bool:
    """Tell that the steps have scaled too, as whole euros become hundreds of cents."""
    sizes = np.unique(np.abs(now[now != 0]))
    # Where a number of digits is kept, and not of decimals, larger values have larger steps anyway.
    largest = sizes[sizes >= _WIDE * sizes[0]][-FEW:]
    if len(largest) < FEW or _step(largest) != _step(sizes) or len(now) < _LEAST_FOR_STEPS:
        return False
    is_split = factor < 1 and _step(sizes) * _FINEST_STEP < 1 <= _step(then) * _FINEST_STEP
    return bool(is_split or _times(_step(sizes) / _step(then) / factor) < _ALIKE)


def _times(ratio: float | Floats) -> Floats:
    return np.maximum(ratio, 1 / ratio)


def _step(values: Floats) -> int:
    """Return the largest multiple of the finest step of which all these values are multiples."""
    counts = np.rint(values / _FINEST_STEP).clip(-LARGEST_EXACT, LARGEST_EXACT)
    return max(int(np.gcd.reduce(counts.astype(np.int64))), 1)

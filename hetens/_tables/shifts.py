"""Tell a broken column from the honest ways in which a later table differs from training.

Honest are a segment of the customers, a modest rise in prices, and a column that is shuffled or
set to one of its values in order to inspect a model.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hetens._tables.blanks import Expectation, expect_blanks, is_significant
from hetens._tables.cells import PLACEHOLDERS, quote
from hetens._tables.names import marks_a_start
from hetens._tables.raw import Key
from hetens._tables.summary import TAIL, Floats, Summary, distance, state_shares
from hetens._tables.table import CleanTable

LEAST_ROWS = 30  # in a smaller table, any shift may be chance

_FAR_BLANKER, _BLANKER = 0.4, 0.15
_TOLERANCE = 0.15  # by which a number may exceed the range, as prices do over time
_MOSTLY, _PARTLY = 0.5, 0.2
_COMMON = 0.04
_OPEN = 0.005  # the share of rows in rare categories, from which a column is never complete
_LEAST_CELLS = 8
_SEGMENT_DISTANCE = 0.15


class Shift(NamedTuple):
    """What changed in one column, and the rows of the table that show it."""

    position: int
    name: Key
    is_severe: bool
    change: str
    rows: NDArray[np.bool_]
    advice: str = ""


def tolerated(bounds: list[float], summary: Summary) -> list[float]:
    """Widen a range of numbers by what prices may rise or fall. Dates get no such slack."""
    slack = 0 if summary["unit"] == "date" else _TOLERANCE
    return [bounds[0] - slack * abs(bounds[0]), bounds[1] + slack * abs(bounds[1])]


@dataclass
class Comparison:
    """A later table beside the summaries of ``n_trained`` rows. ``suspects`` may have shifted."""

    table: CleanTable
    summaries: list[Summary]
    n_trained: int
    suspects: NDArray[np.bool_]
    n_customers: int

    def shifts(self) -> list[Shift]:
        """Return the worst shift of each column that has one."""
        found = []
        for j in np.flatnonzero(self.suspects).tolist():
            by_kind = self._outside if "levels" in self.summaries[j] else self._new_categories
            if shifts := [shift for shift in (by_kind(j), self._blanks(j)) if shift]:
                worst = max(shifts, key=lambda shift: shift.is_severe)
                found.append(worst._replace(is_severe=worst.is_severe and self._is_of_some_size))
        return found

    @cached_property
    def _names(self) -> list[Key]:
        return self.table.names

    @cached_property
    def _is_constant(self) -> NDArray[np.bool_]:
        values = np.nan_to_num(self.table.values, nan=np.inf)
        return (values == values[0]).all(axis=0)

    @cached_property
    def _is_of_some_size(self) -> bool:
        # One customer's row, repeated with other offers or over time, is still one customer.
        varied = np.array([summary["shares"].max() < 0.8 for summary in self.summaries])
        fixed = self._is_constant[varied & ~self.suspects]
        return self.n_customers >= LEAST_ROWS and not (len(fixed) >= 3 and fixed.mean() > 0.7)

    @cached_property
    def _has_moved(self) -> NDArray[np.bool_]:
        """The columns that are spread otherwise than in training, as they are in a segment."""
        least = _SEGMENT_DISTANCE + 1.5 / float(np.sqrt(self.n_customers))

        def has_moved(j: int) -> bool:
            values, summary = self.table.values[:, j], self.summaries[j]
            if "levels" not in summary:  # a broken column loses categories, and gains none
                gain = (state_shares(values, summary) - summary["shares"])[:-1].max()
                return bool(gain > least) or self._is_one_more(j)
            if summary["unit"] in ("date", "age") or self.suspects[j]:
                return False
            return distance(values, summary) > least

        return np.array([has_moved(j) for j in range(len(self.summaries))])

    def _is_one_more(self, j: int) -> bool:
        """Tell the segment of one unseen town or job title, of which there are always more."""
        labels = set(self.table.unseen.get(j, [None]))
        is_open = self.summaries[j]["novelty"] >= _OPEN
        return is_open and len(labels) == 1 and not labels & {None, *PLACEHOLDERS}

    def _is_segment(self, j: int) -> bool:
        return bool(np.delete(self._has_moved, j).any())

    def _shift(
        self, j: int, is_severe: bool | np.bool_, change: str, rows: NDArray, advice: str = ""
    ) -> Shift:
        return Shift(j, self._names[j], bool(is_severe), change, rows, advice)

    def _is_blank(self, j: int) -> NDArray[np.bool_]:
        is_nan = np.isnan(self.table.values[:, j])
        return is_nan & pd.isna(self.table.unseen[j]) if j in self.table.unseen else is_nan

    def _blanks(self, j: int) -> Shift | None:
        summary, rows = self.summaries[j], self._is_blank(j)
        share = float(rows.mean())
        if share - summary["blank"] < _BLANKER and share < 1:
            return None
        # A failed join empties many at once.
        ignored = np.asarray(np.isnan(self.table.values).all(axis=0))
        expected = expect_blanks(j, self.table.values, self.summaries, self.n_trained, ignored)
        # Customers who were picked by their risk differ in many columns, with none held fixed.
        if np.delete(self._has_moved & ~self._is_constant, j).any():
            extreme = Expectation(summary.get("blank_at_extremes", 0), self.n_trained / 10)
            expected = max(expected, extreme)
        excess = share - expected.share
        if not is_significant(share, self.n_customers, expected) or (
            excess < _BLANKER and share < 1
        ):
            return None
        change = (
            f"{share:.0%} of its cells are blank, against {expected.share:.0%} in training rows "
            "like these"
        )
        is_severe = (share == 1 or excess >= _FAR_BLANKER) and not expected.is_of_blank_rows
        return self._shift(j, is_severe, change, rows)

    def _new_categories(self, j: int) -> Shift | None:
        summary, values = self.summaries[j], self.table.values[:, j]
        labels = pd.Series(self.table.unseen.get(j, [None] * len(values)), dtype=object)
        counts, rows, blank = labels.value_counts(), labels.notna().to_numpy(), self._is_blank(j)
        share, novelty, new = float(rows.mean()), summary["novelty"], quote(list(counts.index), 3)
        then, now = summary["shares"][:-1], state_shares(values, summary)[:-1]
        gone = np.flatnonzero((then >= _COMMON) & (now <= 0.1 * then))
        categories = self.table.cleaner.categories_[self._names[j]]
        lost = f"it no longer holds {quote([categories[i] for i in gone], 3)}"
        # What stands in for a category is about as common. A segment lacks some anyway.
        least = max(_LEAST_CELLS, 0.5 * then[gone].min(initial=1) * len(values))
        is_plain = not self._is_segment(j) or np.isnan(values).mean() >= 0.5 * then[gone].sum()
        is_open = novelty >= _OPEN
        is_honest = is_open and (self._is_one_more(j) or self._is_segment(j))
        if len(gone) and not is_honest and (counts.max() if is_open else counts.sum()) >= least:
            return self._shift(
                j, is_plain, f"{lost}, and {share:.0%} of it is the unseen {new}", rows
            )
        # A CSV reader turns categories such as "None" and "NA" into blanks.
        if len(gone) and summary["blank"] < 0.002 and blank.sum() >= least and not blank.all():
            return self._shift(j, is_plain, f"{lost}, and {blank.mean():.0%} of it is blank", blank)
        excess = share - 2 * novelty
        if excess < 0.05 or (excess < _MOSTLY and self._is_segment(j)):
            return None
        if not is_significant(share, self.n_customers, Expectation(novelty, self.n_trained)):
            return None
        change = f"{share:.0%} of it is categories that fit never saw: {new}"
        return self._shift(j, excess > _MOSTLY and not is_honest, change, rows)

    def _outside(self, j: int) -> Shift | None:
        summary, values = self.summaries[j], self.table.values[:, j]
        counted = ~np.isnan(values) & ~(summary["has_zeros"] & (values == 0))
        (low, high), usual = (tolerated(summary[part], summary) for part in ("range", "usual"))
        rows = counted & ((values < low) | (values > high))
        unusual = counted & ((values < usual[0]) | (values > usual[1]))
        if unusual.sum() < _LEAST_CELLS:
            return None
        share, median = rows.sum() / counted.sum(), float(np.median(values[counted]))
        is_severe = share > _MOSTLY and rows.sum() >= 2 * _LEAST_CELLS
        bounds, scope = summary["range"], "its training range"
        verdict = None if is_severe else self._is_rescaled(j, values[counted], unusual, rows)
        if verdict is not None:
            is_severe, rows, share = verdict, unusual, unusual.sum() / counted.sum()
            bounds, scope = summary["usual"], "the range of nearly all its training values"
        elif len(summary["levels"]) == 2 and rows.mean() >= _COMMON:  # a flag, coded anew
            is_severe |= not (np.isin(summary["levels"], values).all() or self._is_segment(j))
        if not is_severe and share < _PARTLY:
            return None
        least, most, middle = (_show(value, summary["unit"]) for value in (*bounds, median))
        span = least if least == most else f"{least} to {most}"
        if summary["has_zeros"] and bounds[0] > 0:
            span = f"0 to {most}" if median > bounds[1] else f"0 or {span}"
        change = f"{share:.0%} of its values lie outside {scope}, {span}"
        change += f", and their median is {middle}"
        has_moved_on = summary["unit"] in ("date", "age") and median > summary["median"]
        advice = _DATE_ADVICE if has_moved_on and summary["unit"] == "date" else ""
        if summary["unit"] == "age":
            advice = (
                f"Check that {self.table.cleaner.as_of_!r} holds the day of this table's snapshot."
            )
        is_expected = has_moved_on and marks_a_start(self._names[j])
        if is_expected and summary["unit"] == "age":
            return None  # customers who stay grow older
        return self._shift(j, is_severe and not is_expected, change, rows, advice)

    def _is_rescaled(
        self, j: int, values: Floats, unusual: NDArray[np.bool_], outside: NDArray[np.bool_]
    ) -> bool | None:
        """Tell a change of unit that a few extreme training values keep within the range.

        False stands for a mere suspicion, and None for none.
        """
        summary = self.summaries[j]
        if self._is_constant[j]:
            return None
        small, large = sorted([abs(float(np.median(values))), summary["median"]])
        is_far = summary["usual"][0] >= 0 and large >= 20 * small
        if is_far and outside.sum() >= max(_LEAST_CELLS, 0.02 * len(values)):
            return True
        if unusual.sum() <= _MOSTLY * len(values) or self._is_segment(j):
            return None
        # The rows at one end of the training values are a segment too, but there are few of them.
        if unusual.sum() > min(3 * TAIL * self.n_trained, 1000) + LEAST_ROWS:
            return True
        return False if is_far else None


_DATE_ADVICE = (
    "Dates move on, so measure them from the day of each table: add a column with its snapshot "
    "date, in fit and here, and name it in preprocessor=TableEncoder(as_of=...)."
)


def describe_move(values: Floats, summary: Summary, categories: list[str] | None) -> str:
    """Say what has moved most in a column that is sound."""
    now, then = state_shares(values, summary), summary["shares"]
    if categories is not None:
        i = int(np.abs(now - then).argmax())
        what = repr(categories[i]) if i < len(categories) else "blank or unseen"
        return f"{what} is {now[i]:.0%} of it, against {then[i]:.0%} in training"
    if now[-1] == 1 or abs(now[-1] - then[-1]) >= 0.5 * distance(values, summary) > 0:
        return f"{now[-1]:.0%} of it is blank, against {then[-1]:.0%} in training"
    middles = np.nanmedian(values), np.median(summary["typical"])
    middle, before = (_show(value, summary["unit"]) for value in middles)
    if middle != before:
        return f"its median is {middle}, against {before} in training"
    below, usually = now[:-1].cumsum()[1::2], then[:-1].cumsum()[1::2]
    i = int(np.abs(below - usually).argmax())
    level = _show(summary["levels"][i], summary["unit"])
    return f"{below[i]:.0%} of it is at most {level}, against {usually[i]:.0%} in training"


def _show(value: float, unit: str) -> str:
    if unit == "date":
        return str(np.datetime64(int(value // 1), "D"))
    suffix = {"age": " days before the snapshot", "duration": " days"}.get(unit, "")
    return f"{value:,.0f}{suffix}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}{suffix}"

"""Refuse a table, or warn of it, by how far its shifted columns move the predictions."""

from collections.abc import Callable
from functools import cache

import numpy as np
from sklearn.utils import _safe_indexing

from hetens._tables.cells import FEW, sample_rows
from hetens._tables.containers import count_rows
from hetens._tables.notes import IS_CHECKED
from hetens._tables.profile import TableProfile
from hetens._tables.shifts import SNAPSHOT_ADVICE, Shift
from hetens._tables.summary import N_TYPICAL
from hetens._tables.table import CleanTable
from hetens._utils.filters import warn
from hetens._utils.types import Floats, Indices, Table
from hetens.exceptions import DataWarning, ShiftError, ShiftWarning

Predict = Callable[[Table], Floats]

_N_PROBED = 600
# A column matters if it moves the affected rows by a point, or by a tenth of a risk that is small.
_LEAST_EFFECT, _LEAST_RELATIVE_EFFECT = 0.01, 0.1
_ROUNDING = 1e-6


def check_on_shift(on_shift: object) -> None:
    if not isinstance(on_shift, str) or on_shift not in ("raise", "warn", "ignore"):
        raise ValueError(f"on_shift must be 'raise', 'warn' or 'ignore', not {on_shift!r}.")


def check_shifts(
    profile: TableProfile,
    X: Table,
    table: CleanTable | None,
    predict: Predict,
    on_shift: str,
    notes: list[str],
) -> None:
    """Raise, or warn once. ``predict`` checks nothing.

    ``table`` is ``X`` if it has been read, and ``notes`` on that reading may explain a refusal.
    """
    if on_shift == "ignore" or not IS_CHECKED.get():
        return
    sample, shifts = profile.find_shifts(X, table)
    if not shifts:
        return
    marked = {shift.position: shift.rows for shift in shifts}

    @cache
    def effect(*columns: int) -> float:
        rows = np.flatnonzero(np.logical_or.reduce([marked[j] for j in columns]))
        of_texts = [profile._summaries[j].get("effect", 0) for j in columns]
        return max(_effect(profile, sample, rows, [*columns], predict), *of_texts)

    def those_that_matter(shifts: list[Shift], least: float) -> list[Shift]:
        alone = [shift for shift in shifts[:FEW] if effect(shift.position) >= least]
        if alone or len(shifts) < 2:
            return alone
        # Several columns can each hide the others' effect, or matter only together.
        return shifts if effect(*(shift.position for shift in shifts)) >= least else []

    broken = [shift for shift in shifts if shift.is_broken]
    if on_shift == "raise" and (refused := those_that_matter(broken, 1)):
        raise ShiftError(
            f"{_describe(refused)}\nThe predictions depend on this, and would be wrong. Correct "
            "the table, or fit again on one like it. To predict all the same, call "
            "set_params(on_shift='warn') on the fitted ensemble." + "".join(f"\n{n}" for n in notes)
        )
    suspect = [shift for shift in shifts if not shift.is_broken]
    if found := those_that_matter(broken, _ROUNDING) + those_that_matter(suspect, 1):
        message = f"{_describe(found)}\nThe predictions for those rows may be off."
        warn(message, ShiftWarning)


def weigh_texts(profile: TableProfile, X: Table, predict: Predict) -> None:
    """Note what the loss of each free text would do. Later there is none to put in its place."""
    for j, summary in enumerate(profile._summaries):
        if summary["unit"] == "text":
            summary["effect"] = _effect(profile, X, np.arange(count_rows(X)), [j], predict)


def warn_of_undated(profile: TableProfile, X: Table, predict: Predict) -> None:
    """Say in ``fit`` which dates will get later tables refused."""
    undated = [
        name
        for j, name in profile.find_undated().items()
        if _effect(profile, X, np.arange(count_rows(X)), [j], predict) >= _ROUNDING
    ]
    if undated:
        warn(
            f"The columns {undated} hold dates of last activity, and X has no snapshot to measure "
            f"them from, so a later table will be refused. {SNAPSHOT_ADVICE}",
            DataWarning,
        )


def _effect(
    profile: TableProfile, X: Table, rows: Indices, columns: list[int], predict: Predict
) -> float:
    """Return how far the rows' predictions move with other values in these columns; 1 matters."""
    rows = rows[sample_rows(len(rows), _N_PROBED)]
    restored = X = _safe_indexing(X, np.resize(rows, max(len(rows), N_TYPICAL)))
    try:
        for position in columns:
            restored = profile.restore(restored, position)
        found, usual = predict(X), predict(restored)
    except Exception:  # a member that fails on a column depends on it
        return np.inf
    risk = max(1 - usual.mean(axis=0).max(), _ROUNDING)
    change = np.abs(found - usual).max(axis=1).mean()
    return float(change / min(_LEAST_EFFECT, _LEAST_RELATIVE_EFFECT * risk))


def _describe(shifts: list[Shift]) -> str:
    lines = [f"Column {s.name!r} is not as it was in fit: {s.change}." for s in shifts]
    more = [f"Nor are {len(lines) - FEW} more."] * (len(lines) > FEW)
    advice = dict.fromkeys(shift.advice for shift in shifts if shift.advice)
    return "\n".join([*lines[:FEW], *more, *advice])

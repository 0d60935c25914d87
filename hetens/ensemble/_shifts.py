"""Refuse a table in which a column that the predictions depend on has broken."""

import inspect
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import _safe_indexing

from hetens._tables.notes import IS_CHECKED
from hetens._tables.shifts import Shift
from hetens.exceptions import ShiftError, ShiftWarning
from hetens.preprocessing import CleanTable, TableProfile

Predict = Callable[[Any], NDArray[np.float64]]

_N_PROBED, _MOST_COLUMNS = 600, 12
# A column matters if it moves the affected rows by a point, or by a tenth of a risk that is small.
_LEAST_EFFECT, _LEAST_RELATIVE_EFFECT = 0.01, 0.1


def check_on_shift(on_shift: object) -> None:
    if not isinstance(on_shift, str) or on_shift not in ("raise", "warn", "ignore"):
        raise ValueError(f"on_shift must be 'raise', 'warn' or 'ignore', not {on_shift!r}.")


def check_shifts(
    profile: TableProfile,
    X: Any,
    table: CleanTable | None,
    predict: Predict,
    on_shift: str,
    notes: list[str],
) -> None:
    """Raise or warn. ``predict`` checks nothing.

    ``table`` is ``X`` if it has been read, and ``notes`` on that reading may explain a refusal.
    """
    if not IS_CHECKED.get():
        return
    sample, shifts = profile.find_shifts(X, table)
    if not shifts or _is_partial_dependence():
        return
    shifts.sort(key=lambda shift: not shift.is_severe)
    effects = [_effect(profile, sample, [shift], predict) for shift in shifts[:_MOST_COLUMNS]]
    effects += [0.0] * (len(shifts) - len(effects))
    found = list(zip(shifts, effects, strict=True))
    broken = [shift for shift, effect in found if shift.is_severe and effect >= 1]
    severe = [shift for shift in shifts if shift.is_severe]
    # Several broken columns can each hide the others' effect, or matter only together.
    if not broken and len(severe) > 1 and _effect(profile, sample, severe, predict) >= 1:
        broken = severe
    if broken and on_shift == "raise":
        raise ShiftError(
            f"{_describe(broken)}\nThe predictions depend on this, and would be wrong. Correct the "
            "table, or fit again on one like it. To predict all the same, call "
            "set_params(on_shift='warn') on the fitted ensemble." + "".join(f"\n{n}" for n in notes)
        )
    if broken := broken + [s for s, effect in found if effect > 1e-6 and not _is_in(s, broken)]:
        message = f"{_describe(broken)}\nThe predictions for those rows may be off."
        warnings.warn(message, ShiftWarning, stacklevel=5)


def _effect(profile: TableProfile, X: Any, shifts: list[Shift], predict: Predict) -> float:
    """Return how far the predictions move if these columns are restored; from 1, it matters."""
    rows = np.flatnonzero(np.logical_or.reduce([shift.rows for shift in shifts]))
    restored = X = _safe_indexing(X, rows[:: len(rows) // _N_PROBED + 1])
    try:
        for shift in shifts:
            restored = profile.restore(restored, shift)
        found, usual = predict(X), predict(restored)
    except Exception:  # a member that fails on a column depends on it
        return np.inf
    risk = max(1 - usual.mean(axis=0).max(), 1e-6)
    change = np.abs(found - usual).max(axis=1).mean()
    return float(change / min(_LEAST_EFFECT, _LEAST_RELATIVE_EFFECT * risk))


def _is_partial_dependence() -> bool:
    """Tell a call from scikit-learn's partial dependence.

    Its grid holds NaN if the column does, and that table is cell for cell an emptied export.
    """
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__") != "sklearn.inspection._partial_dependence":
        frame = frame.f_back
    return frame is not None


def _is_in(shift: Shift, shifts: list[Shift]) -> bool:
    return any(shift is other for other in shifts)


def _describe(shifts: list[Shift]) -> str:
    lines = [f"Column {s.name!r} is not as it was in fit: {s.change}." for s in shifts]
    more = [f"Nor are {len(lines) - _MOST_COLUMNS} more."] * (len(lines) > _MOST_COLUMNS)
    advice = dict.fromkeys(shift.advice for shift in shifts if shift.advice)
    return "\n".join([*lines[:_MOST_COLUMNS], *more, *advice])

"""Take a column apart into its distinct, tidied values."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from datetime import date, timedelta
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hetens._utils.types import Floats, Indices

LARGEST_EXACT = 2**53  # beyond it, floats skip whole numbers
FEW = 12  # so few distinct values are kinds of something
GOLDEN = (5**0.5 - 1) / 2  # its multiples spread more evenly than any other number's

# Among numbers or dates these mean "no value". Among categories they are categories.
PLACEHOLDERS = frozenset(
    {"na", "n.a.", "none", "nil", "unknown", "missing", "not available", "not applicable"}
    | {"-", "--", "---", "\u2013", "\u2014", ".", "??", "???", "0000-00-00"}
    | {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
BLANKS = frozenset(["", "?", "nan", "nat", "<na>", "null", "\\n", "n/a", "#n/a"])

Cells: TypeAlias = np.ndarray | pd.api.extensions.ExtensionArray  # one column
Spell: TypeAlias = Callable[[object], str]
Value: TypeAlias = str | float | pd.Timestamp
Reading: TypeAlias = dict[str, Any]  # how to read a column; plain, so that pickles outlive the code


def in_days(stamps: NDArray[np.datetime64] | np.datetime64) -> Floats:
    return (stamps.astype("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "D")


def native_values(column: Cells) -> Floats | None:
    """Return a column of numbers, or of dates or durations in days; None for any other type."""
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        column = pd.Index(column).tz_convert(None).to_numpy()
    if not isinstance(column, np.ndarray):
        return None
    if column.dtype.kind in "iuf":
        return column.astype(np.float64, copy=False)
    if column.dtype.kind == "M":
        return in_days(column)
    return column / np.timedelta64(1, "D") if column.dtype.kind == "m" else None


def spell(cell: object) -> str:
    """Spell bytes as their text, and a collection as a list or dict, whichever library made it."""
    return cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(_plain(cell))


def _plain(cell: object) -> object:
    if isinstance(cell, np.ndarray | np.generic):
        cell = cell.tolist()
    if isinstance(cell, dict):
        return {key: _plain(value) for key, value in cell.items()}
    if isinstance(cell, set | frozenset):
        cell = sorted(cell, key=str)
    return [*map(_plain, cell)] if isinstance(cell, list | tuple) else cell


def distinct_values(column: Cells, spell: Spell = spell) -> tuple[Indices, list[Value]]:
    """Return each row's position among the tidied distinct values (-1 if blank), and those."""
    codes, cells = _factorise(column, spell)
    positions: dict[Value, int] = {}
    tidied = (_tidy(cell, spell) for cell in cells)
    merged = [-1 if v is None else positions.setdefault(v, len(positions)) for v in tidied]
    return np.array([*merged, -1])[codes], list(positions)


def _factorise(column: Cells, spell: Spell) -> tuple[Indices, Iterable[object]]:
    if len(column) == 1 and isinstance(cell := column[0], str):  # a tenth of the time of pandas
        return np.zeros(1, dtype=np.intp), [cell]
    try:
        codes, raw = pd.factorize(column)
    except TypeError:  # cells that hold lists or dicts
        codes, raw = pd.factorize(pd.Series(column).map(spell, na_action="ignore"))
    return codes, pd.Index(raw) if raw.dtype.kind in "mM" else np.asarray(raw, dtype=object)


def _tidy(cell: object, spell: Spell) -> Value | None:
    if not isinstance(cell, str):
        if isinstance(cell, bool | np.bool_):
            return "true" if cell else "false"
        if isinstance(cell, timedelta | np.timedelta64):
            return pd.Timedelta(cell) / pd.Timedelta(days=1)
        if isinstance(cell, Real | Decimal):
            is_long = isinstance(cell, Integral | Decimal) and abs(float(cell)) >= LARGEST_EXACT
            return str(cell).lower() if is_long else float(cell)
        if isinstance(cell, date | np.datetime64):
            return pd.Timestamp(cell)
        if isinstance(cell, pd.Period):
            return cell.start_time
        cell = spell(cell)
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("\u200b", "").replace("\ufeff", "")
    text = " ".join(cell.casefold().replace("\0", "").split())
    return None if text in BLANKS else text


def has_two_values(values: Floats) -> bool:
    """Tell a column of exactly two values, blanks aside."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    return bool(low < high and not ((low < values) & (values < high)).any())


def sample_rows(n_rows: int, size: int) -> Indices:
    """Return at most ``size`` positions, always the same, that owe nothing to the rows' order."""
    if n_rows <= size:
        return np.arange(n_rows)
    # One row of each stretch, at a place that no period in the table can follow.
    starts = np.arange(size + 1) * n_rows // size
    return starts[:-1] + (np.diff(starts) * (np.arange(size) * GOLDEN % 1)).astype(np.intp)


def quote(values: Sequence[object], limit: int = 5) -> str:
    """List the first few values, for a message."""
    listed = ", ".join(repr(value)[:60] for value in values[:limit])
    return listed if len(values) <= limit else f"{listed} and {len(values) - limit} more"

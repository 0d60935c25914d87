"""Learn what one column holds, and read it the same way ever after.

What is learnt is a plain dict, so that pickles do not depend on this module.
"""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hetens.preprocessing._reading._columns import Value, distinct_values, native_values, quote
from hetens.preprocessing._reading._dates import find_dayfirst, looks_like_date, read_dates
from hetens.preprocessing._reading._identifiers import is_identifier, is_numeric_identifier
from hetens.preprocessing._reading._numbers import (
    common_unit,
    learn_notation,
    parse_number,
    read_numbers,
)

# Among numbers or dates these mean "no value". Among categories they are categories.
_PLACEHOLDERS = frozenset(
    {"na", "n.a.", "none", "nil", "unknown", "missing", "not available", "not applicable"}
    | {"-", "--", "---", "\u2013", "\u2014", ".", "??", "???", "0000-00-00"}
    | {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
# One decimal number among words, or a day, a word and a year.
_NEARLY_READABLE = re.compile(r"\D*\d[\d.,]*[.,]\d+\D*|\d\d?\W+[^\W\d]\D+(?:19|20)\d\d")
_FEW_LABELS = 12
_TRUTH = dict.fromkeys(["yes", "y", "true", "t", "1"], 1) | dict.fromkeys(
    ["no", "n", "false", "f", "0"], 0
)
_N_SAMPLED = 2000


def learn_column(
    name: Any, cells: Any, kind: str | None, decimal: str | None, dayfirst: bool | None
) -> tuple[dict[str, Any], NDArray[np.float64] | None]:
    """Return how to read a column, and its values (None if it is left out).

    Without a ``kind``, it is inferred, and may be "empty", "constant" or "identifier".
    """
    if kind == "drop":
        return {"kind": kind}, None
    values = native_values(cells)
    column: dict[str, Any]
    if values is not None and cells.dtype.kind == "M" and kind in (None, "date"):
        column = {"kind": "date", "dayfirst": dayfirst}
    elif values is not None and cells.dtype.kind != "M" and kind in (None, "number"):
        fractional = values[values > np.floor(values)][:1].tolist()
        notation = learn_notation(name, [parse_number(value) for value in fractional], decimal)
        column = {"kind": "number", **notation}
    else:
        column, values = _learn_text(name, cells, kind, decimal, dayfirst)
    if values is None:
        return column, None

    finite = values[np.isfinite(values)]
    if not len(finite):
        return {"kind": "empty"}, None
    if kind is None and len(finite) == len(values) and finite.min() == finite.max():
        return {"kind": "constant"}, None
    if kind is None and column["kind"] == "number" and is_numeric_identifier(name, finite):
        return {"kind": "identifier"}, None
    column["range"] = [float(finite.min()), float(finite.max())]
    return column, _bound_infinities(values, column)


def _learn_text(
    name: Any, cells: Any, kind: str | None, decimal: str | None, dayfirst: bool | None
) -> tuple[dict[str, Any], NDArray[np.float64] | None]:
    codes, distinct = distinct_values(cells)
    counts = np.bincount(codes + 1, minlength=len(distinct) + 1)[1:]
    if kind is None:
        if not distinct or counts[0] == len(codes):
            return {"kind": "constant" if distinct else "empty"}, None
        n_values = int(counts.sum())
        is_coded = isinstance(cells, pd.Categorical) and cells.categories.dtype.kind in "iu"
        kind = "category" if is_coded else _infer_kind(name, distinct, counts)
        if kind == "category" and is_identifier(name, n_values, len(distinct), is_text=True):
            return {"kind": "identifier"}, None

    column: dict[str, Any] = {"kind": kind}
    if kind == "category":
        labels = sorted({_label(value) for value in distinct})
        is_flag = _is_flag(set(labels))
        column["codes"] = _TRUTH.copy() if is_flag else {label: i for i, label in enumerate(labels)}
        column["categories"] = ["no", "yes"] if is_flag else labels
        values = _read_categories(distinct, column)
    elif kind == "date":
        column["dayfirst"] = find_dayfirst(name, distinct, dayfirst)
        values = read_dates(distinct, column["dayfirst"])
    else:
        numbers = [parse_number(value) for value in distinct]
        column |= learn_notation(name, numbers, decimal)
        values = read_numbers(name, numbers, column)
    if kind != "category":
        strays = [distinct[i] for i in _find_strays(distinct, values, column)]
        _warn_of_strays(name, strays, column)
        column["strays"] = {str(stray) for stray in strays}
    return column, np.append(values, np.nan)[codes]


def _infer_kind(name: Any, distinct: list[Value], counts: NDArray[np.intp]) -> str:
    filled = [i for i, value in enumerate(distinct) if value not in _PLACEHOLDERS]
    filled = filled[:: len(filled) // _N_SAMPLED + 1]
    sample, counts = [distinct[i] for i in filled], counts[filled]
    if _is_flag({_label(value) for value in sample}) and any(map(_is_word, sample)):
        return "category"

    def prevails(is_kind: list[bool]) -> bool:
        # Distinct values count first: bands such as "0", "1-5", "6+" may be "0" in most rows.
        found = sum(is_kind)
        fills_the_rows = bool(counts[is_kind].sum() > 0.9 * counts.sum())
        return 2 * found > len(sample) or (found > 1 and fills_the_rows)

    if prevails([looks_like_date(value) for value in sample]):
        return "date"
    numbers = [parse_number(value) for value in sample]
    unit = common_unit(numbers)
    is_number = [number is not None and number.unit == unit for number in numbers]
    # A handful of labels such as "1 year", "2 years", "monthly" lose nothing as categories.
    if prevails(is_number) and (not unit or all(is_number) or len(sample) > _FEW_LABELS):
        return "number"
    is_near = [
        number is not None or bool(_NEARLY_READABLE.fullmatch(str(value)))
        for number, value in zip(numbers, sample, strict=True)
    ]
    if len(sample) > _FEW_LABELS and prevails(is_near):
        warnings.warn(
            f"Column {name!r} is read as text, since its units or notation are mixed or unknown: "
            f"{quote(sample)}. If these are amounts or dates, convert them first.",
            stacklevel=2,
        )
    return "category"


def _is_flag(labels: set[str]) -> bool:
    # Side by side, "n" and "f" are more likely two codes than two spellings of no.
    return labels <= _TRUTH.keys() and not (labels >= {"n", "f"} or labels >= {"y", "t"})


def _is_word(value: Value) -> bool:
    return isinstance(value, str) and value.isalpha()


def read_column(name: Any, cells: Any, column: dict[str, Any]) -> NDArray[np.float64]:
    """Return a column's values, read as it was learnt."""
    kind = column["kind"]
    values = native_values(cells)
    native_kind = "date" if cells.dtype.kind == "M" else "number"
    if values is not None and kind == native_kind and not column.get("unit"):
        return _bound_infinities(values, column)

    codes, distinct = distinct_values(cells)
    if kind == "category":
        values = _read_categories(distinct, column)
        if np.isnan(values).all() and np.count_nonzero(codes >= 0) >= 20:
            warnings.warn(
                f"Column {name!r} holds {quote(distinct)}, and none of the categories seen in fit: "
                f"{quote(column['categories'])}. All its cells are read as blank.",
                stacklevel=2,
            )
        return np.append(values, np.nan)[codes]
    if kind == "date":
        values = read_dates(distinct, find_dayfirst(name, distinct, column["dayfirst"]))
    else:
        flags = _TRUTH if column["range"] == [0, 1] else {}
        cleaned = [float(flags[value]) if value in flags else value for value in distinct]
        values = read_numbers(name, [parse_number(value) for value in cleaned], column)
    positions = _find_strays(distinct, values, column)
    strays = [distinct[i] for i in positions]
    if len(strays) >= 5 and np.isin(codes, positions).mean() > 0.5:
        raise ValueError(
            f"Column {name!r} held {_describe(column)} in fit, but now mostly holds "
            f"{quote(strays)}. Give it as it was given to fit."
        )
    _warn_of_strays(name, strays, column)
    return _bound_infinities(np.append(values, np.nan)[codes], column)


def _label(value: Value) -> str:
    """Spell 7, 7.0, "7.0" and "7" alike: one blank turns a column of integer codes into floats."""
    text = str(value).removesuffix(".")
    return text[:-2] if text.endswith(".0") and text[:-2].lstrip("-").isdigit() else text


def _read_categories(distinct: list[Value], column: dict[str, Any]) -> NDArray[np.float64]:
    return np.array([column["codes"].get(_label(v), np.nan) for v in distinct], dtype=np.float64)


def _find_strays(
    distinct: list[Value], values: NDArray[np.float64], column: dict[str, Any]
) -> list[int]:
    """Return the positions of the unreadable values that the user has not yet been told of."""
    known = column.get("strays", ())
    return [
        i
        for i in np.flatnonzero(np.isnan(values)).tolist()
        if distinct[i] not in _PLACEHOLDERS and str(distinct[i]) not in known
    ]


def _warn_of_strays(name: Any, strays: list[Value], column: dict[str, Any]) -> None:
    if strays:
        warnings.warn(
            f"Column {name!r} holds {_describe(column)}, but also {quote(strays)}. Those cells are "
            "read as blank. Correct them, or name the column's kind in TableEncoder(kinds=...).",
            stacklevel=2,
        )


def _describe(column: dict[str, Any]) -> str:
    return f"numbers in {column['unit']!r}" if column.get("unit") else f"{column['kind']}s"


def _bound_infinities(values: NDArray[np.float64], column: dict[str, Any]) -> NDArray[np.float64]:
    if not np.isinf(values).any():
        return values
    low, high = column["range"]
    return np.nan_to_num(values, nan=np.nan, neginf=low, posinf=high)

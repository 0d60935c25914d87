"""Class labels: check them, encode them, and find the one that means churn."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import type_of_target

from hetens._utils.types import Indices, Label


class Encoded(NamedTuple):
    """Checked labels: the sorted classes, and each row's position among them."""

    classes: np.ndarray
    codes: Indices


def encode_labels(y: ArrayLike | Encoded | None, *, allow_one_class: bool = False) -> Encoded:
    """Check and encode the labels, unless that has been done."""
    if isinstance(y, Encoded):
        return y
    if y is None:
        raise ValueError("This requires y to be passed, but the target y is None.")
    if isinstance(y, list | tuple) and any(isinstance(label, str) for label in y):
        y = np.array(y, dtype=object)  # NumPy would turn a NaN among strings into "nan"
    labels = column_or_1d(np.asarray(y), warn=True)
    if not len(labels):
        raise ValueError("y is empty: found 0 sample(s), and at least 1 is required.")
    codes, distinct = pd.factorize(labels)
    blank = [i for i, label in enumerate(distinct) if isinstance(label, str) and not label.strip()]
    missing = np.flatnonzero(np.isin(codes, [-1, *blank]))
    if len(missing):
        raise ValueError(
            f"y has {len(missing)} missing label(s) (NaN, None or blank), the first at position "
            f"{missing[0]}. Drop those rows, or fill in their labels."
        )
    distinct = _check_classes(np.asarray(distinct, dtype=labels.dtype))
    if len(distinct) == 1 and not allow_one_class:
        raise ValueError(
            f"y has only one class, {distinct.tolist()[0]!r}. Give rows of at least two classes."
        )
    classes, order = np.unique(distinct, return_inverse=True)
    return Encoded(classes, order[codes])


def _check_classes(distinct: np.ndarray) -> np.ndarray:
    values = distinct.tolist()
    texts = [value for value in values if isinstance(value, str)]
    if not texts:
        numbers = np.array(values) if distinct.dtype == object else distinct
        if numbers.dtype.kind == "f" and not np.isfinite(numbers).all():
            raise ValueError("y contains infinity. Give class labels.")
        kind = type_of_target(numbers[:20]) if numbers.dtype.kind != "f" else "multiclass"
        if kind == "unknown" or (numbers.dtype.kind == "f" and (numbers % 1).any()):
            raise ValueError(
                f"Unknown label type: y holds continuous values or objects, such as {values[:3]}. "
                "Give class labels: integers, booleans or text."
            )
        return numbers
    if len(texts) < len(values):
        raise ValueError(f"y mixes text with other values: {values[:10]}. Use one type of label.")
    spellings: dict[str, str] = {}
    for text in texts:
        other = spellings.setdefault(text.strip().casefold(), text)
        if other != text:
            raise ValueError(
                f"y has the labels {other!r} and {text!r}, which differ only in case or outer "
                "spaces. Spell them alike, for example with y.str.strip().str.lower()."
            )
    return distinct


def resolve_pos_label(classes: np.ndarray, pos_label: Label | None = None) -> Label | None:
    """Return the class that means churn, or None where only a guess could name it.

    Without ``pos_label``, only 0/1, -1/1 and booleans resolve. ``classes`` may hold one class,
    as a small test fold can; the result then need not be among them.
    """
    values = np.asarray(classes).tolist()
    if pos_label is None:
        if not (set(values) <= {0, 1} or set(values) <= {-1, 1}):
            return None
        pos_label = 1
    if pos_label in values:
        return values[values.index(pos_label)]
    if len(values) == 1 and isinstance(values[0], str) == isinstance(pos_label, str):
        return pos_label
    raise ValueError(f"pos_label={pos_label!r} is not one of the classes {values}.")


def require_pos_label(classes: np.ndarray, pos_label: Label | None, needed_by: str) -> Label:
    """Return the class that means churn, for something that is binary and cannot do without."""
    values = np.asarray(classes).tolist()
    if len(values) > 2:
        raise ValueError(
            f"Only binary classification is supported: {needed_by} needs two classes, and there "
            f"are {len(values)}."
        )
    resolved = resolve_pos_label(classes, pos_label)
    if resolved is None:
        raise ValueError(
            f"{needed_by} needs to know which of the classes {values} means churn. "
            "Name it with pos_label."
        )
    return resolved


def positive_index(classes: np.ndarray, pos_label: Label | None) -> int:
    """Return the position of a resolved ``pos_label`` among two classes; the second for None."""
    return 1 if pos_label is None else np.asarray(classes).tolist().index(pos_label)

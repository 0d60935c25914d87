"""Check a data set, and split it into the outer folds."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hetens._rows.alignment import check_same_order
from hetens._rows.folds import make_folds, splits_by_group, time_order
from hetens._rows.labelled import LabelledRows
from hetens._rows.labels import encode_labels, resolve_pos_label
from hetens._rows.metadata import (
    OWN_METADATA,
    check_row_metadata,
)
from hetens._tables.containers import check_table
from hetens._tables.copies import with_structure
from hetens._tables.survey import survey_table
from hetens._utils.types import Split

_KEYS = ["X", "y", "pos_label", *OWN_METADATA]


@dataclass(frozen=True)
class Dataset:
    X: Any
    rows: LabelledRows
    folds: list[Split]


def read_dataset(
    given: Any, models: list[Any], named_labels: list[Any], cv: Any, seed: int
) -> Dataset:
    """Check what the user gave. ``named_labels`` are the churn labels of models and scorers."""
    if isinstance(given, tuple | list) and len(given) == 2:
        given = {"X": given[0], "y": given[1]}
    if not isinstance(given, Mapping):
        raise TypeError(f"Give (X, y), or a dict with keys among {_KEYS}, not {given!r:.60}.")
    if not {"X", "y"} <= set(given) <= set(_KEYS):
        raise ValueError(f"Its keys are {list(given)}. Give 'X', 'y' and any of {_KEYS[2:]}.")
    check_same_order(**{key: given[key] for key in _KEYS if key in given})
    classes, codes = encode_labels(given["y"])
    X = check_table(given["X"], len(codes))
    metadata = check_row_metadata(given, len(codes))
    rows = LabelledRows(
        classes, codes, _churn(classes, given.get("pos_label"), named_labels), metadata
    )
    # Groups that nobody gave shape the folds alone. Each model gets what it would get without them.
    found = with_structure(rows, X, survey_table(X, models), cv)
    if "groups" not in found.metadata and hasattr(cv, "split") and splits_by_group(cv):
        raise ValueError(f"cv={cv!r} needs groups. Give a dict of X, y and groups.")
    folds = make_folds(cv, X, found, seed)
    return Dataset(X, replace(rows, order=time_order(folds, found)), folds)


def _churn(classes: np.ndarray, pos_label: Any, named_labels: list[Any]) -> Any:
    """Return one churn label for all models, whose scores could not be compared otherwise."""
    if pos_label is None:
        named = [label for label in classes.tolist() if label in named_labels]
        if len(named) > 1:
            raise ValueError(
                f"The models and scorers disagree on which of {named} means churn. "
                "Give a dict of X, y and pos_label."
            )
        pos_label = named[0] if named else None
    churn = resolve_pos_label(classes, pos_label)
    return churn if len(classes) == 2 else None

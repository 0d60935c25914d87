"""Check what ``fit`` and ``predict`` are given."""

from collections.abc import Hashable
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags
from sklearn.utils.validation import validate_data

from hetens._members.parts import parts
from hetens._rows.alignment import check_same_order
from hetens._rows.metadata import OWN_METADATA, check_row_metadata
from hetens._tables.containers import check_table, column_names, count_rows
from hetens._utils.types import Indices, Params, Table
from hetens.pool import FittedPool


def check_metadata(
    ensemble: BaseEstimator, classes: np.ndarray, codes: Indices, given: Params
) -> dict[str, Any]:
    """Return the metadata that is not None, with the ensemble's own checked."""
    metadata = {name: values for name, values in given.items() if values is not None}
    others = {name: values for name, values in metadata.items() if name not in OWN_METADATA}
    if others and not get_config()["enable_metadata_routing"]:
        raise TypeError(
            f"fit got {sorted(others)}, which can reach members only through metadata routing. "
            "Call sklearn.set_config(enable_metadata_routing=True), and have members request it."
        )
    if others:
        ensemble.get_metadata_routing().validate_metadata(method="fit", params=others)
    for name, values in check_row_metadata(metadata, len(codes)).items():
        metadata[name] = np.array(values)
    totals = np.bincount(codes, metadata.get("sample_weight"))
    if not totals.all():
        label = classes.tolist()[totals.argmin()]
        raise ValueError(
            f"sample_weight is zero for every row of the class {label!r}. "
            "Give some of them weight, or remove them."
        )
    return metadata


def hash_index(values: object) -> np.ndarray | None:
    """Return the index of a pandas object as plain numbers, which a fitted model can hold."""
    if not isinstance(values, pd.DataFrame | pd.Series):
        return None
    return pd.util.hash_pandas_object(values.index).to_numpy()


def check_order_of_clv(index: np.ndarray | None, clv: object) -> None:
    """Refuse a Series in another order than the table of ``fit``, whose hashed index is given."""
    if index is not None and (own := hash_index(clv)) is not None:
        check_same_order(X=pd.Series(0, index), clv=pd.Series(0, own))


def check_columns(ensemble: BaseEstimator, X: Table, *, is_fitting: bool) -> None:
    """Record the columns of ``X`` when fitting; else require the same, in the same order."""
    columns = column_names(X)
    if is_fitting:
        ensemble._columns = columns
    elif columns is not None and ensemble._columns not in (None, columns):
        raise ValueError(_describe_change(ensemble._columns, columns))
    validate_data(ensemble, X, reset=is_fitting, skip_check_array=True)


def check_finite(pool: FittedPool, X: Table) -> None:
    """Refuse NaN if a member is known to, so that the answer does not hang on who was selected."""
    if pool.preprocessors[0] is not None or not isinstance(X, np.ndarray) or X.dtype.kind != "f":
        return
    if np.isfinite(X).all():
        return
    rows = X[~np.isfinite(X).all(axis=1)][:1]
    for name, member in pool.members:
        if len(parts(member)) > 1 or not isinstance(member, BaseEstimator):
            continue  # the tags of a composite, or of a stranger, say nothing
        try:
            if not get_tags(member).input_tags.allow_nan:
                pool.scores(rows, [name])  # a user's own class may take NaN without saying so
        except ValueError as error:
            raise ValueError(
                f"X contains NaN or infinity, which member {name!r} cannot take. "
                "Impute them in the preprocessor, or in that member's own pipeline."
            ) from error


def _describe_change(fitted: list[Hashable], given: list[Hashable]) -> str:
    # scikit-learn's own check skips names that are not text, and names no column that has moved.
    new = [column for column in given if column not in fitted]
    missing = [column for column in fitted if column not in given]
    lines = ["The feature names should match those that were passed during fit."]
    if new:
        lines += ["Feature names unseen at fit time:", *(f"- {column}" for column in new)]
    if missing:
        lines += ["Feature names seen at fit time, yet now missing:", *(f"- {c}" for c in missing)]
    if not new and not missing:
        moved = [now for then, now in zip_longest(fitted, given) if now != then]
        lines += ["Feature names must be in the same order as they were in fit.", f"Moved: {moved}"]
    return "\n".join([*lines, ""])


def check_rows(ensemble: BaseEstimator, X: Table, n_rows: int | None = None) -> Table:
    """Return ``X`` if it has ``n_rows`` rows, as it must in ``fit``, or else any."""
    X = check_table(X, n_rows)
    if not count_rows(X):
        raise ValueError("X has no rows: found 0 sample(s), and at least 1 is required.")
    if n_rows is None and getattr(X, "ndim", 2) == 1 and hasattr(ensemble, "n_features_in_"):
        raise ValueError(
            "X has one dimension. Reshape your data: for one row, pass X.iloc[[i]] or X[[i]]."
        )
    return X

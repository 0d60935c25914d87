"""Warn of columns that were made from the label, or filled in after the customer left."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import hypergeom
from sklearn.metrics import roc_auc_score
from sklearn.utils import _safe_indexing

from hetens._tables.cells import PLACEHOLDERS
from hetens._tables.containers import column_names
from hetens._tables.raw import with_column
from hetens._utils.labelled_rows import LabelledRows
from hetens.exceptions import LeakageWarning
from hetens.pool import IMPLAUSIBLE_AUC, FittedPool
from hetens.preprocessing import CleanTable

_LEAST_PER_CLASS = 100  # fewer rows are often a toy, and may be separable by chance
_SAMPLED_PER_CLASS = 2500
_MAX_CATEGORIES = 20
_N_PROBED = 200
_PURITY, _CHANCE = 0.98, 0.002
_ADVICE = (
    "If they were made from the label, or filled in after the customer left, drop them: new "
    "customers will not have them."
)


def warn_of_leaks(auc: pd.Series, X: Any, table: CleanTable | None, rows: LabelledRows) -> None:
    """Name the columns that give the label away, or whose blanks do so for some of the rows."""
    messages = []
    if telling := _telling_columns(auc, X, rows):
        messages.append(
            f"Member {auc.idxmax()!r} has a held-out AUC of {auc.max():.3f}, and each of the "
            f"columns {telling} separates the classes on its own."
        )
    blanks = {} if table is None else dict(_blanks(X, table))
    sizes = np.bincount(rows.codes)
    churn = [rows.positive] if rows.pos_label is not None else np.argsort(sizes)[:-1].tolist()
    for code in churn:
        is_churner = rows.codes == code
        names = [
            name
            for name, blank in blanks.items()
            if name not in telling
            and min(_chance(blank, is_churner), _chance(~blank, is_churner)) < _CHANCE / len(blanks)
        ]
        if names:
            messages.append(
                f"Each of the columns {names} is filled in, or is blank, only for rows of the "
                f"class {rows.classes.tolist()[code]!r}."
            )
    for message in messages:
        warnings.warn(f"{message} {_ADVICE}", LeakageWarning, stacklevel=5)


def warn_of_id_as_feature(pool: FittedPool, X: Any, table: CleanTable, names: list[str]) -> None:
    """Name those of the user's own members whose scores change with a recurring customer's ID."""
    key = table.cleaner.customer_id_
    if key not in table.cleaner.kinds_ or not names or column_names(X) is None:
        return
    rows = _safe_indexing(X, np.arange(0, len(table), len(table) // _N_PROBED + 1))
    others = with_column(rows, key, pd.Series(np.asarray(rows[key])[::-1]))
    users = []
    for name in names:
        with suppress(Exception):  # a member may be strict about the column's type
            same = np.allclose(pool.scores(rows, [name]), pool.scores(others, [name]), atol=1e-4)
            users += [] if same else [name]
    if users:
        warnings.warn(
            f"The members {users} use the customer's ID in column {key!r} as a feature, and so "
            "learn who left instead of why. Drop that column in their pipelines.",
            LeakageWarning,
            stacklevel=5,
        )


def _blanks(X: Any, table: CleanTable) -> Iterator[tuple[Any, NDArray[np.bool_]]]:
    """Yield the blanks of each column that has some. A category such as "none" counts as one."""
    for name, values, labels in zip(table.names, table.values.T, table.categories, strict=True):
        blank = np.isnan(values)
        if labels is not None:
            blank |= np.isin(values, [i for i, label in enumerate(labels) if label in PLACEHOLDERS])
        if blank.any():
            yield name, blank
    for name in column_names(X) or ():
        if table.cleaner.kinds_[name] == "identifier":
            cells = pd.Series(np.asarray(X[name]))
            if (blank := (cells.isna() | cells.isin(["", " "])).to_numpy()).any():
                yield name, blank


def _chance(marked: NDArray[np.bool_], is_churner: NDArray[np.bool_]) -> float:
    """Return the chance that the marked rows are all but all churners; 1 if they are not."""
    n_marked, n_churners, n_both = marked.sum(), is_churner.sum(), (marked & is_churner).sum()
    if n_both < _PURITY * n_marked:
        return 1.0
    return float(hypergeom.sf(n_both - 1, len(marked), n_churners, n_marked))


def _telling_columns(auc: pd.Series, X: Any, rows: LabelledRows) -> list[Any]:
    """If a member is all but perfect, return the columns that give the label away on their own."""
    if auc.max() < IMPLAUSIBLE_AUC or len(rows.classes) > 2:
        return []
    if np.bincount(rows.codes).min() < _LEAST_PER_CLASS:
        return []
    classes = (np.flatnonzero(rows.codes == code) for code in (0, 1))
    sample = np.concatenate([found[:: len(found) // _SAMPLED_PER_CLASS + 1] for found in classes])
    codes = rows.codes[sample]
    return [name for name in column_names(X) or () if _tells(np.asarray(X[name])[sample], codes)]


def _tells(cells: np.ndarray, codes: np.ndarray) -> bool:
    """Tell whether a column's blanks, categories or numbers all but equal the label."""
    if cells.ndim != 1:
        return False
    text = pd.Series(cells).map(str).str.strip()
    readings = [pd.isna(cells) | (text == "")]
    if text.nunique() <= _MAX_CATEGORIES:
        readings.append(pd.Series(codes).groupby(text).transform("mean"))
    readings.append(pd.to_numeric(text, errors="coerce").rank(na_option="top"))
    return any(abs(roc_auc_score(codes, r) - 0.5) >= IMPLAUSIBLE_AUC - 0.5 for r in readings)

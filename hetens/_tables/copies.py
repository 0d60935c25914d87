"""Find rows that are not independent, and so must not score a model that learnt from the others."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.neighbors import NearestNeighbors

from hetens._tables.table import CleanTable
from hetens._utils.labelled_rows import LabelledRows

_LEAST_COPIED, _LEAST_SHARE, _ODDS_RATIO = 5, 0.05, 5
_N_TRIED, _LEAST_TRIED = 300, 40
_HUGGING, _HUGGING_IF_BALANCED = 0.65, 0.88


class Repeats(NamedTuple):
    """A group for each row, and what makes the groups, for a message."""

    groups: NDArray[np.intp]
    cause: str


def with_structure(rows: LabelledRows, X: Any, table: CleanTable | None, cv: Any) -> LabelledRows:
    """Add what the table says of its rows: their times, and their groups unless some are given."""
    times = None if table is None else table.snapshots
    rows = replace(rows, times=cv.rank_rows(X) if hasattr(cv, "rank_rows") else times)
    if "groups" in rows.metadata:
        return rows
    # Under cv="prefit" the rows go into no folds, so copies do no harm.
    found = _find_customers(X, table) if isinstance(cv, str) else find_repeats(X, table, rows.codes)
    if found is None:
        return rows
    return replace(rows, metadata=rows.metadata | {"groups": found.groups}, grouped_by=found.cause)


def find_repeats(X: Any, table: CleanTable | None, codes: NDArray[np.intp]) -> Repeats | None:
    """Group the rows of each customer, or else the copies that oversampling made of a row.

    ``table`` is ``X`` as it was read, and ``codes`` are the classes. Raises for rows that were
    made up from others, since each may belong with several.
    """
    if customers := _find_customers(X, table):
        return customers
    values = None if table is None or not table.shape[1] else table.values
    if values is not None:
        _refuse_made_up(values, codes)
        rows = _number_rows(values.T, codes)
    elif sparse.issparse(X):
        rows = _number_rows([X @ np.random.default_rng(0).random(X.shape[1])], codes)
    elif isinstance(X, list | pd.Series) and all(isinstance(text, str) for text in X):
        rows = _number_rows([pd.factorize(np.asarray(X, dtype=object))[0]], codes)
    else:
        return None
    is_copied = _find_copies(rows, codes, values)
    if not is_copied.any():
        return None
    groups = np.where(is_copied[rows], rows, len(is_copied) + np.arange(len(rows)))
    return Repeats(groups, "the copies of a row that oversampling made")


def _find_customers(X: Any, table: CleanTable | None) -> Repeats | None:
    if table is None or table.customers is None:
        return None
    return Repeats(table.customers, f"the customers in column {table.cleaner.customer_id_!r}")


def _number_rows(columns: Any, codes: NDArray[np.intp]) -> NDArray[np.intp]:
    """Return the same number for rows whose cells and class are the same."""
    hashes = codes.astype(np.uint64)
    for column in columns:
        hashes = hashes * np.uint64(1_000_003) ^ pd.util.hash_array(np.asarray(column))
    return pd.factorize(hashes)[0]


def _find_copies(
    rows: NDArray[np.intp], codes: NDArray[np.intp], values: NDArray[np.float64] | None
) -> NDArray[np.bool_]:
    """Mark the distinct rows whose repeats are copies.

    Natural repeats come from coarse columns, in every class alike. New rows will repeat them too,
    so a model is right to remember them, and the folds must let it.
    """
    _, first, counts = np.unique(rows, return_index=True, return_counts=True)
    classes, repeats = codes[first], counts > 1
    if repeats.sum() < _LEAST_COPIED:
        return np.zeros(len(first), dtype=bool)
    n_distinct, n_repeated = np.bincount(classes), np.bincount(classes, repeats)
    odds = (n_repeated + 1) / (n_distinct - n_repeated + 1)
    natural = odds[n_distinct.argmax()]  # oversampling leaves the largest class as it is
    is_oversampled = (odds > _ODDS_RATIO * natural) & (natural < 1)
    is_oversampled &= n_repeated >= np.maximum(_LEAST_COPIED, _LEAST_SHARE * n_distinct)
    if values is not None and repeats.mean() > 0.2 and len(first) >= 50:
        # Rows cannot agree by chance in a measurement that tells nearly all rows apart.
        is_oversampled |= any(len(pd.unique(c)) > 0.95 * len(first) for c in values[first].T)
    # One pattern that very many share, such as no use at all, is natural among copies too.
    return is_oversampled[classes] & repeats & (counts <= 10 * np.median(counts[repeats]))


def _refuse_made_up(values: NDArray[np.float64], codes: NDArray[np.intp]) -> None:
    """Know the work of SMOTE and its kin: last come rows of one class that hug earlier ones."""
    start = int(np.flatnonzero(codes != codes[-1]).max(initial=-1)) + 1
    n_last = len(codes) - start
    parents = np.flatnonzero(codes[:start] == codes[-1])
    if n_last < max(_LEAST_TRIED, _LEAST_SHARE * len(codes)) or len(parents) < _LEAST_COPIED:
        return
    if values.shape[1] < 3:  # in so few dimensions, distances vary too much to tell
        return
    tried = start + np.unique(np.linspace(0, n_last - 1, _N_TRIED).astype(np.intp))
    points = np.nan_to_num(values[np.r_[tried, parents]])
    points = (points - points.mean(axis=0)) / np.where(
        np.ptp(points, axis=0), points.std(axis=0), 1
    )
    tried, parents = np.split(points, [len(tried)])
    search = NearestNeighbors(algorithm="brute").fit(parents)
    gaps, nearest = (found[:, 0] for found in search.kneighbors(tried, 1))
    spacing = search.kneighbors(parents[nearest], 2)[0][:, 1]
    # A real row is about as far from its neighbour as that is from its own. Copies are for later.
    is_new = (gaps > 1e-5) & (spacing > 1e-5)
    sizes = np.bincount(codes)
    limit = _HUGGING_IF_BALANCED if sizes.min() == sizes.max() else _HUGGING
    if is_new.sum() >= _LEAST_TRIED and np.median(gaps[is_new] / spacing[is_new]) < limit:
        raise ValueError(
            f"The last {n_last} rows of X are of one class and lie close to earlier ones, as "
            "oversampling with SMOTE leaves them. No fold can hold them out, so members that "
            "memorise would win. Give the real rows, and put the sampler inside each member's own "
            "pipeline, if at all. If these rows are real, pass groups, such as one for each row."
        )

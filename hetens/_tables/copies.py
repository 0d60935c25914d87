"""Find rows that are not independent, and so must not score a model that learnt from the others."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

from hetens._rows.labelled import LabelledRows
from hetens._tables.table import CleanTable
from hetens._utils.types import Floats, Indices, Table

_LEAST_DISTINCT, _LEAST_OF_A_CLASS = 50, 5
# Of natural repeats, at least this share of as many disagree on the label as of random pairs.
_DISAGREEING = 0.1
_UNLIKELY = 0.001
_CROWD = 10  # times the usual number of a row's repeats
_N_TRIED, _LEAST_TRIED, _LEAST_MADE_UP = 300, 40, 0.05
_HUGGING, _HUGGING_IF_BALANCED, _SAME = 0.65, 0.88, 1e-5


class Copies(NamedTuple):
    """A number that each row shares with its copies, and one that it shares with any repeats."""

    groups: Indices
    repeats: Indices


def with_structure(
    rows: LabelledRows, X: Table, table: CleanTable | None, cv: object
) -> LabelledRows:
    """Add what the table says of its rows: their times, their copies, and their groups.

    Unless some are given, the groups are the customers, or else each row with its copies.
    """
    times, customers = (None, None) if table is None else (table.snapshots, table.customers)
    rows = replace(rows, times=cv.rank_rows(X) if hasattr(cv, "rank_rows") else times)
    groups = rows.metadata.get("groups", customers)
    # Under cv="prefit" the rows go into no folds.
    needs_groups = groups is None and not (isinstance(cv, str) and cv == "prefit")
    if needs_groups and table is not None:
        _refuse_made_up(table.values, rows.codes)
    # Rows of different customers are no copies, however alike.
    columns = _columns(X, table)
    known = columns if groups is None else [*columns, groups]
    copies = _find_copies(known, rows.codes) if columns else None
    if copies is not None:
        # Natural repeats count in every class alike, so that they cancel in the classes' ratio.
        real = copies.repeats if times is None else number_rows([copies.repeats, times])
        n_real = np.bincount(rows.codes[np.unique(real, return_index=True)[1]])
        rows = replace(rows, copies=np.bincount(rows.codes) / n_real)
    if table is not None and customers is not None and groups is customers:
        cause = f"the customers in {table.cleaner.customer_id_!r}"
    elif needs_groups and copies is not None:
        groups, cause = copies.groups, "the copies of a row"
    else:
        return rows
    return replace(rows, metadata=rows.metadata | {"groups": groups}, grouped_by=cause)


def _find_copies(columns: Sequence[np.ndarray], codes: Indices) -> Copies | None:
    """Find the classes whose rows repeat more than chance explains; None if there is none.

    Natural repeats are no copies. New rows will repeat them too, so a model is right to remember
    them, and the folds must let it.
    """
    patterns = number_rows(columns)
    rows = number_rows([patterns, codes])
    _, first, counts = np.unique(rows, return_index=True, return_counts=True)
    classes, sizes = codes[first], np.bincount(codes[first])
    # What very many share, such as no use at all, is natural among copies too.
    is_crowd = counts > _CROWD * (np.bincount(codes) / sizes)[classes]
    repeats = (counts > 1) & ~is_crowd
    if repeats.sum() < 2 or len(first) < _LEAST_DISTINCT:
        return None

    # Copies are made of any row, and natural repeats crowd where rows are common.
    twins = _expect_twins([column[first] for column in columns])
    is_rare = twins <= pd.Series(twins).groupby(classes).transform("median").to_numpy()
    n_rare, found = np.bincount(classes, is_rare), np.bincount(classes, is_rare & repeats)
    by_chance = 2 * np.bincount(classes, is_rare * -np.expm1(-twins))
    # Repeats that disagree on the label are natural, and stand for many more that happen to agree.
    n_disagreeing = len(first) - patterns.max() - 1
    impurity = 1 - np.sum((sizes / sizes.sum()) ** 2)
    by_labels = n_disagreeing / (_DISAGREEING * impurity) * n_rare / len(first)
    # Nor does any class repeat far more than the largest by nature.
    largest = sizes.argmax()
    odds = _LEAST_OF_A_CLASS * (found[largest] + 1) / (n_rare[largest] - found[largest] + 1)
    by_class = n_rare * odds / (1 + odds)
    natural = np.minimum(np.maximum(by_chance, by_labels), by_class)
    is_copied = (found > natural + 3 * np.sqrt(natural)) & (sizes >= _LEAST_OF_A_CLASS)
    if not is_copied.any():
        return None
    alone = len(first) + np.arange(len(rows))
    repeated = np.where(repeats[rows], rows, alone)
    # Where some rows were copied, a class may have too few copies to show it by itself.
    is_copy = is_copied[classes] | (twins < _UNLIKELY)
    return Copies(np.where(is_copy[rows], repeated, alone), repeated)


def _columns(X: Table, table: CleanTable | None) -> Sequence[np.ndarray]:
    if table is not None:
        return [*table.values.T, *table.bags.values()]
    if isinstance(X, sparse.sparray | sparse.spmatrix):
        return [X @ np.random.default_rng(0).random(X.shape[1])]
    is_text = isinstance(X, list | pd.Series) and all(isinstance(text, str) for text in X)
    return [np.asarray(X, dtype=object)] if is_text else []


def number_rows(columns: Sequence[np.ndarray]) -> Indices:
    """Return the same number for rows whose cells are the same."""
    hashes = np.zeros(len(columns[0]), dtype=np.uint64)
    for column in columns:
        hashes = hashes * np.uint64(1_000_003) ^ pd.util.hash_array(np.asarray(column))
    return pd.factorize(hashes)[0]


def _expect_twins(columns: Sequence[np.ndarray]) -> Floats:
    """Return how many others would equal each distinct row, were the columns unrelated."""
    twins = np.full(len(columns[0]), float(len(columns[0])))
    for column in columns:
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        twins *= (np.bincount(codes)[codes] - 1) / (len(codes) - 1)
    return twins


def _refuse_made_up(values: Floats, codes: Indices) -> None:
    """Know the work of SMOTE and its kin: last come rows of one class that hug earlier ones."""
    start = int(np.flatnonzero(codes != codes[-1]).max(initial=-1)) + 1
    n_last = len(codes) - start
    parents = np.flatnonzero(codes[:start] == codes[-1])
    if n_last < max(_LEAST_TRIED, _LEAST_MADE_UP * len(codes)) or len(parents) < _LEAST_OF_A_CLASS:
        return
    if values.shape[1] < 3:  # in so few dimensions, distances vary too much to tell
        return
    tried = start + np.unique(np.linspace(0, n_last - 1, _N_TRIED).astype(np.intp))
    points = np.nan_to_num(values[np.r_[tried, parents]])
    points = StandardScaler().set_output(transform="default").fit_transform(points)
    tried, parents = np.split(points, [len(tried)])
    search = NearestNeighbors(algorithm="brute").fit(parents)
    gaps, nearest = (found[:, 0] for found in search.kneighbors(tried, 1))
    spacing = search.kneighbors(parents[nearest], 2)[0][:, 1]
    # A real row is about as far from its neighbour as that is from its own. Copies are for later.
    is_new = (gaps > _SAME) & (spacing > _SAME)
    sizes = np.bincount(codes)
    limit = _HUGGING_IF_BALANCED if sizes.min() == sizes.max() else _HUGGING
    if is_new.sum() >= _LEAST_TRIED and np.median(gaps[is_new] / spacing[is_new]) < limit:
        raise ValueError(
            f"The last {n_last} rows of X are of one class and lie close to earlier ones, as "
            "oversampling with SMOTE leaves them. No fold can hold them out, so members that "
            "memorise would win. Give the real rows, and put the sampler inside each member's own "
            "pipeline, if at all. If these rows are real, pass groups, such as one for each row."
        )

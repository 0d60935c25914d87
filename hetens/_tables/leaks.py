"""Find columns that were made from the label, or filled in after the snapshot.

One test serves them all: some rows that a column sets apart are all but all of one class.
"""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import hypergeom

from hetens._rows.labelled import LabelledRows
from hetens._tables.cells import PLACEHOLDERS, Cells, distinct_values, sample_rows
from hetens._tables.copies import number_rows
from hetens._tables.customers import number_customers
from hetens._tables.dates import PLAUSIBLE_DAYS
from hetens._tables.raw import Key, RawTable
from hetens._tables.table import CleanTable
from hetens._tables.words import spell_term, tf_idf
from hetens._utils.types import Floats, Indices, Table

_N_TESTED = 100_000
_ODDS = 50  # for the class, among the rows that are set apart, and against those of the others
_CHANCE = 0.002
_MANY_STAYERS = 0.25
_BY_BLANKS = ["is filled in", "is blank"]


class Leak(NamedTuple):
    """How a column gives a class away, and whether its blanks do."""

    sign: str
    is_by_blanks: bool


class _Marks(NamedTuple):
    """Sets of rows: each row's set from 0 up, or else -1, and what to call each set.

    An honest category or tail can be pure too, so a set must hold the ``least`` share of each
    class in order to give it away. Each was picked from ``n_tried``.
    """

    sets: Indices
    signs: list[str]
    least: Floats | float
    n_tried: int = 1


def find_leaks(X: Table, table: CleanTable, rows: LabelledRows) -> dict[Key, Leak]:
    """Return the columns that give the class of many rows away, each with how it does."""
    sample = sample_rows(len(table), _N_TESTED)
    if rows.copies is not None and rows.groups is not None:  # a copy is no further evidence
        columns = [*table.values.T, *table.bags.values(), np.asarray(rows.groups), rows.codes]
        sample = sample[~pd.Index(number_rows([cells[sample] for cells in columns])).duplicated()]
    table = table[sample]
    codes, sizes = rows.codes[sample], np.bincount(rows.codes[sample], minlength=len(rows.classes))
    is_churn = sizes < sizes.max() if rows.pos_label is None else np.arange(2) == rows.positive
    # An entry that only churners have is suspect however few of them have it.
    of_entries, found = np.where(is_churn, 0, _MANY_STAYERS), {}
    for name, values in _columns(X, table, sample):
        ways = _marks(name, values, table, sizes, of_entries)
        if table.cleaner.kinds_[name] == "text":
            ways = chain(ways, _phrases(RawTable(X).cells(name)[sample], name, table, codes, sizes))
        for marks in ways:
            chance = _CHANCE / (len(table.cleaner.kinds_) * len(marks.signs) * marks.n_tried)
            if (telling := _find_telling(marks, codes, table.customers, sizes, chance)) is not None:
                label = rows.classes.tolist()[telling[1]]
                sign = f"{marks.signs[telling[0]]} only for rows of the class {label!r}"
                found[name] = Leak(sign, marks.signs is _BY_BLANKS)
                break
    return found


def _find_telling(
    marks: _Marks, codes: Indices, customers: Indices | None, sizes: Indices, chance: float
) -> tuple[int, int] | None:
    """Return a set and a class, if the set is all but all of that class, and not by chance."""
    shape = len(marks.signs) + 1, len(sizes)
    cells = (marks.sets + 1) * len(sizes) + codes
    inside = np.bincount(cells, minlength=np.prod(shape)).reshape(shape)[1:]
    n_rows = inside.sum(axis=1, keepdims=True)
    others, outside = n_rows - inside, sizes - inside
    odds_outside = outside / np.maximum(len(codes) - n_rows - outside, 1)
    least = np.maximum(marks.least * sizes, 1)
    is_pure = (inside >= _ODDS * others * np.maximum(odds_outside, 1)) & (inside >= least)
    for i, code in np.argwhere(is_pure).tolist():
        # A lapsed customer's values stand still, so their further snapshots prove nothing more.
        is_hit = (marks.sets == i) & (codes == code)
        hits = inside[i, code] if customers is None else len(np.unique(customers[is_hit]))
        n_drawn = round(hits * n_rows[i, 0] / inside[i, code])
        if hypergeom.sf(hits - 1, len(codes), sizes[code], n_drawn) < chance:
            return i, code
    return None


def _columns(X: Table, table: CleanTable, sample: Indices) -> Iterator[tuple[Key, Floats]]:
    """Yield each column's name and values. Of an identifier, only the blanks are known."""
    for name, labels, values in zip(table.names, table.categories, table.values.T, strict=True):
        # A category such as "none" counts as a blank.
        empty = [i for i, label in enumerate(labels or ()) if label in PLACEHOLDERS]
        yield name, np.where(np.isin(values, empty), np.nan, values)
    if left_out := [key for key, kind in table.cleaner.kinds_.items() if kind == "identifier"]:
        raw = RawTable(X)
        for name in left_out:
            yield name, np.where(number_customers(raw.labels(name)[sample]).is_anonymous, np.nan, 0)


def _marks(
    name: Key, values: Floats, table: CleanTable, sizes: Indices, of_entries: Floats
) -> Iterator[_Marks]:
    """Yield each way in which a column sets rows apart."""
    yield _Marks(np.isnan(values).astype(np.intp), _BY_BLANKS, of_entries)
    kind, labels = table.cleaner.kinds_[name], table.cleaner.categories_.get(name)
    if kind == "identifier":
        return
    snapshots = table.snapshots if kind == "date" else None
    # The usual value may stand for "nothing": 0, "active", or the date 9999-12-31.
    cells = values if snapshots is None else (snapshots - values).round(2)
    if kind == "text":
        cells = np.where(np.isnan(values), np.nan, table.bags[table.names.index(name)])
    codes = pd.factorize(cells.clip(max=PLAUSIBLE_DAYS[1]) if kind == "date" else cells)[0]
    is_usual = codes == np.bincount(codes + 1, minlength=2)[1:].argmax()
    signs = ["departs from its usual value", "has its usual value"]
    yield _Marks(np.where(codes < 0, -1, is_usual), signs, of_entries)
    if kind == "text":
        return
    if snapshots is not None:
        yield _Marks((values <= -1) - 1, ["follows the snapshot"], 0)
    shares = _least_shares(sizes)
    if labels is not None:
        signs = [f"is {label!r}" for label in labels]
        yield _Marks(np.nan_to_num(values, nan=-1).astype(np.intp), signs, shares)
        return
    if kind == "number":
        yield _Marks((values < 0) - 1, ["is negative"], np.ceil(of_entries))
    # A score that was made from the label puts a whole class at one end.
    ordered = np.sort(values[codes >= 0])
    for size in np.minimum(sizes, len(ordered))[sizes > 0] if len(ordered) else ():
        yield _Marks((values <= ordered[size - 1]) - 1, ["is low"], shares)
        yield _Marks((values >= ordered[-size]) - 1, ["is high"], shares)


def _phrases(
    cells: Cells, name: Key, table: CleanTable, codes: Indices, sizes: Indices
) -> Iterator[_Marks]:
    """Yield, for each class, the rows with the commonest term that hardly any other class has."""
    reading = table.cleaner._readings()[name]
    holds = tf_idf(table.bags[table.names.index(name)], reading["idf"]).astype(bool).T
    counts = holds @ (codes[:, None] == np.arange(len(sizes))).astype(np.int32)
    counts *= counts >= _ODDS * (counts.sum(axis=1, keepdims=True) - counts)
    for term in (of_class.argmax() for of_class in counts.T if of_class.any()):
        rows = holds[[term]].toarray()[0]
        text = distinct_values(cells[rows][:1])[1][0]
        sign = f"says {spell_term(text, reading['terms'][term])!r}"
        yield _Marks(rows - 1, [sign], _least_shares(sizes), len(counts))


def _least_shares(sizes: Indices) -> Floats:
    return (sizes / sizes.sum()) ** 1.5  # less of a rare class will do

"""Random parts of the rows, for a model's own use. In their ``codes``, later classes are rarer."""

from collections.abc import Iterator
from numbers import Integral
from typing import TypeVar

import numpy as np
from sklearn.model_selection import check_cv

from hetens._rows.labelled import LabelledRows, NumericRows
from hetens._utils.parameters import check_count
from hetens._utils.types import Floats, Folds, Indices, Split

Rows = TypeVar("Rows", bound=LabelledRows)

_HELD_OUT = 0.2


def _line_up(rows: LabelledRows, rng: np.random.Generator) -> tuple[Indices, Floats]:
    """Return each row's place in a line, and how far into its class that is, from 0 to 1.

    Class follows class, each in a random order. A group takes one place, in its rarest class.
    """
    strata = np.zeros(rows.units.max() + 1, dtype=np.intp)
    np.maximum.at(strata, rows.units, rows.codes)
    places = np.lexsort((rng.random(len(strata)), strata)).argsort()
    sizes = np.bincount(strata)
    depths = (places - (sizes.cumsum() - sizes)[strata] + 0.5) / sizes[strata]
    return places[rows.units], depths[rows.units]


def deal(rows: LabelledRows, n_parts: int, rng: np.random.Generator) -> Indices:
    """Return each row's part. There are fewer parts if one would otherwise lack a class."""
    rarest = int(np.bincount(rows.codes).min())
    if rarest < 2:
        raise ValueError(
            "One class has only 1 sample, so none of it can be held out. "
            "Give at least two rows of each class."
        )
    return _line_up(rows, rng)[0] % min(n_parts, rarest)


def inner_folds(
    rows: NumericRows, cv: Folds, rng: np.random.Generator
) -> Iterator[tuple[NumericRows, NumericRows]]:
    """Yield each fold's training and held-out rows. An integer means shuffled, stratified folds."""
    if isinstance(cv, Integral):
        rows = rows.weighted()
        parts = deal(rows, check_count(cv, "cv", least=2), rng)
        splits = [(parts != part, parts == part) for part in range(parts.max() + 1)]
    else:
        splits = check_cv(cv, rows.codes, classifier=True).split(rows.X, rows.codes)
    for train, test in splits:
        yield rows.take(train).weighted(), rows.take(test)


def hold_out_fifth(rows: LabelledRows, rng: np.random.Generator) -> Split | None:
    """Hold out the latest rows if they have an order, else some of each class's groups.

    Returns None if the rows cannot spare any and keep every class.
    """
    counted = rows.weights > 0
    if rows.order is not None and np.ptp(times := rows.order[counted]) > 0:
        start = min(np.quantile(times, 1 - _HELD_OUT), times[times < times.max()].max())
        held_out = rows.order > start
    else:
        held_out = _line_up(rows, rng)[1] < _HELD_OUT
    if not (held_out & counted).any() or not np.isin(rows.codes, rows.codes[~held_out]).all():
        return None
    return np.flatnonzero(~held_out), np.flatnonzero(held_out)


def bootstrap(rows: LabelledRows, among: Indices, size: int, rng: np.random.Generator) -> Indices:
    """Draw ``size`` of the rows ``among`` with replacement, in proportion to their weights."""
    weights = rows.weights[among]
    return np.repeat(among, rng.multinomial(size, weights / weights.sum()))


def class_chances(rows: LabelledRows, balance: float) -> Floats:
    """Return each row's weight over this power of its class's. At 1 the classes are level."""
    return rows.weights / np.bincount(rows.codes, rows.weights)[rows.codes] ** balance


def draw_by_class(
    rows: LabelledRows, size: int, rng: np.random.Generator, balance: float = 1
) -> tuple[Indices, Floats]:
    """Return about ``size`` of the rows that have a weight, and the chance that each one had.

    The draw follows ``class_chances``, and what a rare class leaves over goes to the others.
    This is priority sampling (Duffield et al. 2007).
    """
    used = np.flatnonzero(rows.weights)
    if len(used) <= size:
        return used, np.ones(len(used))
    chances = class_chances(rows.take(used), balance)
    waits = rng.random(len(used)) / chances
    limit = np.partition(waits, size)[size]
    is_drawn = waits < limit
    is_drawn[np.unique(rows.codes[used], return_index=True)[1]] = True  # no class is lost
    return used[is_drawn], np.minimum(chances[is_drawn] * limit, 1)


def thin(rows: Rows, size: int, rng: np.random.Generator, balance: float = 1) -> Rows:
    """Return the rows of ``draw_by_class``, with weights that restore the classes' shares."""
    drawn, chances = draw_by_class(rows, size, rng, balance)
    return rows.take(drawn).reweighted(rows.weights[drawn] / chances)

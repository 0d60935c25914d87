"""From a table that has passed its checks to the members' scores, and to the blend's."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field, fields
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import _safe_indexing

from hetens._blending.blend import as_probabilities
from hetens._tables.cleaner import TableCleaner
from hetens._tables.pairs import fill_both_ways
from hetens._tables.table import CleanTable
from hetens._utils.types import Floats, Table
from hetens.pool import FittedPool


class Scored(NamedTuple):
    """Members' raw scores, for one or more variants of each row, and how to average over those."""

    scores: Floats
    mean: Callable[[Floats], Floats]


@dataclass(frozen=True, eq=False, repr=False)
class _RememberingPool(FittedPool):
    """Keeps the scores of ``X``, by the member's name and the class that they stand for."""

    X: Table | None = None
    known: dict[tuple[str, int], Scored] = field(default_factory=dict)


def score(pool: FittedPool, X: Table, names: list[str], table: CleanTable | None) -> Scored:
    """Score ``X`` with the named members. ``table`` is ``X`` as read, if the pool reads once."""
    if table is None or pool.pairs is None or not (variants := fill_both_ways(table, pool.pairs)):
        return Scored(pool.scores(X, names, table), np.asarray)
    if {*names} & {*pool.raw_readers}:
        X = _safe_indexing(X, variants.rows)
    return Scored(pool.scores(X, names, variants.table), variants.mean)


def predict_unchecked(
    ensemble: BaseEstimator, X: Table, names: list[str], table: CleanTable | None
) -> Floats:
    """Return the blend's probabilities, or else the mean of the named members'."""
    scores, mean = score(ensemble.pool_, X, names, table)
    if names == ensemble.blend_.selected:
        return mean(ensemble.blend_.predict_proba(scores))
    average = mean(ensemble.blend_.calibrate(scores, names)).mean(axis=1)
    return as_probabilities(average, ensemble.pool_.positive)


def sole_reader(
    ensemble: BaseEstimator,
) -> tuple[TableCleaner, Callable[[CleanTable], Floats]] | None:
    """Return the cleaner through which the selected members see all, and what scores its table."""
    names = ensemble.blend_.selected
    if ensemble.profile_ is None or {*names} & {*ensemble.pool_.raw_readers}:
        return None
    return ensemble.profile_.cleaner, lambda table: predict_unchecked(ensemble, table, names, table)


def remembering(ensemble: BaseEstimator, X: Table) -> BaseEstimator:
    """Return a copy in which each member scores ``X`` once, for it and all made from it."""
    other, pool = copy(ensemble), ensemble.pool_
    if isinstance(pool, _RememberingPool) and X is pool.X:
        return other
    other.pool_ = _RememberingPool(
        **{f.name: getattr(pool, f.name) for f in fields(FittedPool)}, X=X
    )
    return other


def recall(
    pool: FittedPool, X: Table, names: list[str], compute: Callable[[list[str]], Scored]
) -> Scored:
    """Return the named members' scores of ``X``, computed as far as they are not remembered."""
    if not (isinstance(pool, _RememberingPool) and X is pool.X):
        return compute(names)
    if new := [name for name in names if (name, pool.positive) not in pool.known]:
        scores, mean = compute(new)
        for column, name in enumerate(new):
            pool.known[name, pool.positive] = Scored(scores[:, column], mean)
    found = [pool.known[name, pool.positive] for name in names]
    return Scored(np.stack([one.scores for one in found], axis=1), found[0].mean)

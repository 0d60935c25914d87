"""Random parts of the training rows."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from hetens._learners.base import TrainingRows
from hetens._utils.parameters import check_count
from hetens._utils.types import Indices


def bootstrap(rows: TrainingRows, among: Indices, size: int, rng: np.random.Generator) -> Indices:
    """Draw ``size`` of the rows ``among`` with replacement, in proportion to their weights."""
    weight = rows.weight[among]
    return np.repeat(among, rng.multinomial(size, weight / weight.sum()))


def stratified_parts(y: Indices, n_parts: int, rng: np.random.Generator) -> Indices:
    """Return each row's part. There are fewer parts if one would otherwise lack a class."""
    rarest = int(np.bincount(y).min())
    if rarest < 2:
        raise ValueError(
            "One class has only 1 sample, so none of it can be held out. "
            "Give at least two rows of each class."
        )
    parts = np.empty_like(y)
    parts[np.lexsort((rng.random(len(y)), y))] = np.arange(len(y)) % min(n_parts, rarest)
    return parts


def folds(
    rows: TrainingRows, cv: Any, rng: np.random.Generator
) -> Iterator[tuple[TrainingRows, TrainingRows]]:
    """Yield each fold's training and held-out rows. An integer means shuffled, stratified folds."""
    if isinstance(cv, Integral):
        check_count(int(cv), "cv", least=2)
        rows = rows.weighted()
        parts = stratified_parts(rows.y, int(cv), rng)
        splits = [(parts != part, parts == part) for part in range(parts.max() + 1)]
    else:
        splits = check_cv(cv, rows.y, classifier=True).split(rows.X, rows.y)
    for train, test in splits:
        yield rows.take(train).weighted(), rows.take(test)

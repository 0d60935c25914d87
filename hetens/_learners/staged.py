"""Grow a model in stages, and find the stage at which held-out rows fare best."""

from collections.abc import Iterator, Sequence
from copy import copy
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hetens._boosting.margins import class_probabilities
from hetens._learners.base import TableClassifier
from hetens._rows.labelled import NumericRows
from hetens._rows.samples import hold_out_fifth, thin
from hetens._utils.deadline import OutOfTime
from hetens._utils.parameters import check_count
from hetens._utils.seeds import draw_generator
from hetens._utils.types import Floats, Reals, Seed

_LEAST_STEP, _GROWTH = 15, 0.1
_PATIENCE, _LEAST_PATIENCE = 0.2, 25
_LEAST_GAIN = 2e-4  # as a share of the loss
_LEAST_EVIDENCE = 0.25  # in log-likelihood of all held-out rows: a few easy ones are soon learnt
_WATCHED_ROWS = 20_000
_MAX_SPREADS = 100.0


class Stage(NamedTuple):
    """A model after some rounds, with its summed loss on held-out rows of this total weight."""

    model: "StagedClassifier"
    loss: float
    weight: float
    n_rows: int


class Unfinished(OutOfTime):
    """Time ran out during the search for the best stage. ``models`` are the best so far."""

    def __init__(self, models: list["StagedClassifier"]) -> None:
        self.models = models


def best_stage(folds: Sequence[Iterator[Stage]]) -> list["StagedClassifier"]:
    """Grow the folds' models side by side, and return them at the least pooled loss."""
    best: list[StagedClassifier] = []
    least = np.inf
    try:
        for stages in zip(*folds, strict=True):
            loss = sum(s.loss for s in stages) / (sum(s.weight for s in stages) or 1)
            needed = max(_LEAST_GAIN * loss, _LEAST_EVIDENCE / sum(s.n_rows for s in stages))
            if not best or loss < least - needed:
                best, least = [stage.model for stage in stages], loss
            if stages[0].model.n_rounds_ >= (1 + _PATIENCE) * best[0].n_rounds_ + _LEAST_PATIENCE:
                break
    except OutOfTime:
        if best:
            raise Unfinished(best) from None
        raise
    return best


class StagedClassifier(TableClassifier):
    """Subclasses give ``_margins``, and ``_grow``, which never writes into a fitted array."""

    n_rounds: int | str
    max_rounds: int
    random_state: Seed

    def stages(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        held_out: tuple[ArrayLike, ArrayLike, ArrayLike | None],
    ) -> Iterator[Stage]:
        """Yield fitted copies of ever more rounds, up to ``max_rounds``, each with its log loss.

        ``held_out`` is the table, labels and weights (or None) of the rows that score them.
        ``groups`` matter only to a model whose ``fit`` takes them.
        """
        model, rng = copy(self), draw_generator(self.random_state)
        rows = model._check_rows(X, y, sample_weight, groups).weighted().relative()
        table, labels, weights = held_out
        matches = np.asarray(labels)[:, None] == rows.classes
        # A class that the training rows lack cannot be predicted at any stage.
        weights = matches.any(axis=1) * (1.0 if weights is None else np.asarray(weights, float))
        watched = NumericRows(rows.classes, matches.argmax(axis=1), X=model._check_table(table))
        return model._stages(rows, watched.reweighted(weights), rng)

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return each row's probabilities of ``classes_``, in shape (n_samples, n_classes)."""
        margins = self._margins(self._check_table(X))
        return class_probabilities(margins)[:, np.argsort(self.class_order_)]

    def _fit(self, rows: NumericRows) -> None:
        rows, rng = rows.weighted().relative(), draw_generator(self.random_state)
        if self.n_rounds == "auto":
            self.n_rounds_ = self._rounds_from_a_split(rows, rng)
        else:
            self.n_rounds_ = check_count(self.n_rounds, "n_rounds, unless it is 'auto',")
        next(self._grow(rows, rows.X[:1], [self.n_rounds_], rng))

    def _rounds_from_a_split(self, rows: NumericRows, rng: np.random.Generator) -> int:
        split = hold_out_fifth(rows, rng)
        if split is None:
            return min(_LEAST_STEP, check_count(self.max_rounds, "max_rounds"))
        train, held = map(rows.take, split)
        return int(best_stage([copy(self)._stages(train, held, rng)])[0].n_rounds_)

    def _stages(
        self, rows: NumericRows, watched: NumericRows, rng: np.random.Generator
    ) -> Iterator[Stage]:
        limit, steps = check_count(self.max_rounds, "max_rounds"), list[int]()
        while (done := sum(steps)) < limit:
            steps.append(min(max(_LEAST_STEP, int(_GROWTH * done)), limit - done))
        if np.count_nonzero(watched.weights) > _WATCHED_ROWS:
            watched = thin(watched, _WATCHED_ROWS, rng)
        growth = self._grow(rows, watched.X, steps, rng)
        truth, weight = (np.arange(len(watched.codes)), watched.codes), watched.weights
        del rows, watched  # other folds are about to need the memory
        for self.n_rounds_, margins in zip(np.cumsum(steps).tolist(), growth, strict=True):
            loss = -weight @ np.log(class_probabilities(margins)[truth].clip(1e-9))
            yield Stage(copy(self), loss, weight.sum(), len(weight))

    def _grow(
        self, rows: NumericRows, watched: Floats, steps: list[int], rng: np.random.Generator
    ) -> Iterator[Reals]:
        """Add each step's rounds, and yield the margins of ``watched``."""
        raise NotImplementedError

    def _margins(self, X: Floats) -> Reals:
        raise NotImplementedError


class ScalingClassifier(StagedClassifier):
    """Centres its columns, and scales them to a spread of at most 1 and a range of at least 1.

    Scaling all to the same spread would blow up rare one-hot columns.
    """

    def _learn_scale(self, X: Floats) -> None:
        self.mean_, span = X.mean(axis=0), np.ptp(X, axis=0)
        is_constant = span <= 1e-12 * np.abs(self.mean_)
        self.scale_ = np.where(is_constant, 1, np.maximum(X.std(axis=0), np.minimum(span, 1)))

    def _scale(self, X: Floats) -> Floats:
        scaled = X - self.mean_
        scaled /= self.scale_
        return scaled.clip(-_MAX_SPREADS, _MAX_SPREADS, out=scaled)

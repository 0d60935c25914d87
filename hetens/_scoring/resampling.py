"""Score fixed predictions on a thousand bootstrap resamples, at about the cost of a few."""

import warnings
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, stats
from sklearn import metrics

from hetens._rows.labelled import LabelledRows
from hetens._scoring.any_scorer import metric_of
from hetens._scoring.auc import Auc
from hetens._scoring.blends import HALF
from hetens._scoring.cutoffs import RankingKernel
from hetens._scoring.inputs import ScoredRows
from hetens._scoring.objective import any_objective, has_fast_path, ranking_kernel
from hetens._utils.types import Floats, Indices
from hetens.exceptions import DataWarning

# Beyond these, rows are drawn in random bundles, and neighbouring scores share a cut-off.
_MOST_UNITS, _MOST_CUTOFFS = 2000, 1000
# A resample holds only the kinds of customer that the rows do. With fewer than these in a class,
# an interval is blank, is widened, or is blank if it has no width.
_FEWEST, _FEW, _MANY = 10, 30, 100


class Bootstrap:
    """Resamples of some rows, or of their groups. All models meet the same, so leads are paired."""

    def __init__(self, rows: LabelledRows, n_resamples: int, seed: int) -> None:
        rng, self.rows = np.random.default_rng(seed), rows
        units = pd.factorize(rows.metadata.get("groups", np.arange(len(rows.codes))))[0]
        n_units = min(units.max() + 1, _MOST_UNITS)
        if n_units < 2:
            raise ValueError("An interval needs rows of at least two groups, and there is one.")
        self.units = (rng.permutation(units.max() + 1) % n_units)[units]
        self.weights = rows.metadata.get("sample_weight", np.ones(len(units)))
        self.least = _smallest_class(rows.codes, units, self.weights)
        if self.least < _FEWEST:
            unit = "group" if "groups" in rows.metadata else "row"
            warnings.warn(
                f"A class has only {self.least} {unit}(s), or weights that are worth as few, so "
                f"the intervals are blank. They need {_FEWEST} of each class.",
                DataWarning,
                stacklevel=3,
            )
        counts = rng.multinomial(n_units, np.full(n_units, 1 / n_units), n_resamples)
        counts = np.vstack([np.ones(n_units), counts])
        # Few metrics are defined on a resample that has lost a class.
        by_class = counts @ self._by_unit(self.weights, rows.codes)
        self.counts = counts[((by_class > 0) == (by_class[0] > 0)).all(axis=1)]

    def scores(self, P: Floats, scorer: Any) -> tuple[Floats, Floats]:
        """Return the score of each column of ``P``, and its scores on the resamples, by row.

        ``P`` has shape (n_rows, n_models) for two classes, and else (n_rows, n_models, n_classes).
        """
        exact = score_columns(P, self.rows, scorer)
        if (found := self._quick_scores(P, scorer)) is None:
            found = [exact, *self._slow_scores(P, scorer)]
        return exact, np.array(found)[1:] + (exact - found[0])

    def quantiles(self, resampled: Floats, tails: Floats) -> Floats:
        """Return the two ends of each column's interval, or NaN where a class is too small."""
        if self.least < _FEWEST:
            return np.full((2, *resampled.shape[1:]), np.nan)
        if (n := self.least) < _FEW:  # Hesterberg's expanded percentiles
            tails = stats.norm.cdf(stats.t.ppf(tails, n - 1) * np.sqrt(n / (n - 1)))
        return np.quantile(resampled, tails, axis=0)

    def interval(self, resampled: Floats, tails: Floats) -> Floats:
        """Return those ends, or NaN where they meet, as when a few churners all rank first."""
        ends = self.quantiles(resampled, tails)
        is_flat = np.isclose(ends[0], ends[1], rtol=1e-12, atol=1e-12)
        return np.where(is_flat & (self.least < _MANY), np.nan, ends)

    def _quick_scores(self, P: Floats, scorer: Any) -> Any:
        if not has_fast_path(scorer):
            return None
        rows, metric, models = self.rows, metric_of(scorer), range(P.shape[1])
        if metric in (metrics.log_loss, metrics.brier_score_loss, metrics.accuracy_score):
            values = _row_scores(P, rows.numbered, metric)
            return np.column_stack([self._mean(values[:, j]) for j in models])
        if metric is metrics.f1_score:
            churn, contact = rows.numbered[:, None], P > HALF
            hits, sizes = 2.0 * churn * contact, 1.0 * churn + contact
            return np.column_stack(
                [self._mean(hits[:, j]) / self._mean(sizes[:, j]) for j in models]
            )
        if P.ndim == 3:
            aucs = [Auc(ScoredRows.weigh(rows.codes == k, self.weights)) for k in range(P.shape[2])]
            ranked = [[self._ranked(auc, P[:, j, k]) for j in models] for k, auc in enumerate(aucs)]
            return np.mean(ranked, axis=0).T
        scored = ScoredRows.weigh(rows.numbered == 1, self.weights)
        kernel = ranking_kernel(scorer, scored, rows.metadata.get("clv"))
        return np.column_stack([self._ranked(kernel, P[:, j]) for j in models])

    def _ranked(self, kernel: RankingKernel, scores: Floats) -> list[float]:
        distinct, cutoff = np.unique(-scores, return_inverse=True)
        cutoff = 1 + cutoff * min(len(distinct), _MOST_CUTOFFS) // len(distinct)
        sums = [(self.counts @ self._by_unit(c, cutoff)).cumsum(axis=1) for c in kernel.columns]
        totals = self.counts @ np.bincount(self.units, kernel.rows.share)
        return [kernel.from_sums(one) for one in np.stack(sums, axis=1) / totals[:, None, None]]

    def _mean(self, values: Floats) -> Floats:
        sums, totals = (np.bincount(self.units, self.weights * v) for v in (values, 1))
        return (self.counts @ sums) / (self.counts @ totals)

    def _by_unit(self, values: Floats, columns: Any) -> Any:
        return sparse.csc_array((values, (self.units, columns)))

    def _slow_scores(self, P: Floats, scorer: Any) -> list[Floats]:
        found = []
        for counts in self.counts[1:].astype(np.intp):
            drawn = np.repeat(np.arange(len(P)), counts[self.units])
            with suppress(ValueError):  # a metric that is undefined on these rows
                found.append(score_columns(P[drawn], self.rows.take(drawn), scorer))
        return found


def score_columns(P: Floats, rows: LabelledRows, scorer: Any) -> Floats:
    """Score each model's predictions, which are shaped as for :meth:`Bootstrap.scores`."""
    given = {name: rows.metadata.get(name) for name in ("sample_weight", "clv")}
    objective = any_objective(P, rows.encoded, scorer, pos_label=rows.pos_label, **given)
    return objective(np.eye(P.shape[1]))


def _smallest_class(codes: Indices, units: Indices, weights: Floats) -> int:
    """Return how many units of equal weight would tell as much as the weakest class's do."""
    totals = sparse.csr_array((weights / weights.max(), (codes, units)))
    sums, squares = totals.sum(axis=1), totals.power(2).sum(axis=1)
    return round((sums[squares > 0] ** 2 / squares[squares > 0]).min())


def _row_scores(P: Floats, y: Any, metric: Any) -> Floats:
    """Return each row's part in a metric that is a mean over the rows."""
    if P.ndim == 2:
        of_truth = np.where(y[:, None], P, 1 - P)
        is_right, errors = (P > HALF) == y[:, None], (1 - of_truth) ** 2
    else:
        of_truth = P[np.arange(len(y)), :, y]
        is_right, errors = P.argmax(axis=2) == y[:, None], (P**2).sum(axis=2) - 2 * of_truth + 1
    if metric is metrics.log_loss:
        return np.log(of_truth.clip(np.finfo(np.float64).eps))
    return is_right if metric is metrics.accuracy_score else -errors

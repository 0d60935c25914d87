"""Score fixed predictions on a thousand bootstrap resamples, at about the cost of a few."""

from contextlib import suppress

import numpy as np
from scipy import sparse, stats
from sklearn import metrics

from hetens._rows.labelled import LabelledRows
from hetens._scoring import pointwise
from hetens._scoring.blends import HALF
from hetens._scoring.churn_scorer import Scorer, ScorerLike
from hetens._scoring.objective import any_objective, has_fast_path, ranking_kernel
from hetens._scoring.ranking_kernels import Auc, RankingKernel
from hetens._utils.types import Floats, Indices

# Beyond these, rows are drawn in random bundles, and neighbouring scores share a cut-off.
_MOST_UNITS, _MOST_CUTOFFS = 2000, 1000
# A resample holds only the kinds of customer that the rows do. With fewer than these in a class,
# an interval is blank, is widened, or is blank if it has no width.
FEWEST, _FEW, _MANY = 10, 30, 100


class Bootstrap:
    """Resamples of some rows, or of their groups. All models meet the same, so leads are paired."""

    def __init__(self, rows: LabelledRows, n_resamples: int, seed: int) -> None:
        rng, self.rows = np.random.default_rng(seed), rows
        n_units = min(int(rows.units.max()) + 1, _MOST_UNITS)
        self.units = (rng.permutation(rows.units.max() + 1) % n_units)[rows.units]
        self.least = smallest_class(rows)
        counts = rng.multinomial(n_units, np.full(n_units, 1 / n_units), n_resamples)
        counts = np.vstack([np.ones(n_units), counts])
        # Few metrics are defined on a resample that has lost a class.
        by_class = counts @ self._by_unit(rows.weights, rows.codes)
        self.counts = counts[((by_class > 0) == (by_class[0] > 0)).all(axis=1)]

    def scores(self, P: Floats, scorer: ScorerLike) -> tuple[Floats, Floats]:
        """Return the score of each column of ``P``, and its scores on the resamples, by row.

        ``P`` has shape (n_rows, n_models) for two classes, and else (n_rows, n_models, n_classes).
        """
        exact = score_columns(P, self.rows, scorer)
        if self.least < FEWEST:
            return exact, np.empty((0, len(exact)))
        if not has_fast_path(scorer):
            return exact, self._slow_scores(P, scorer)
        found = np.transpose(self._quick_scores(P, scorer))
        return exact, found[1:] + (exact - found[0])

    def quantiles(self, resampled: Floats, tails: Floats) -> Floats:
        """Return the two ends of each column's interval, or NaN where a class is too small."""
        if self.least < FEWEST:
            return np.full((2, *resampled.shape[1:]), np.nan)
        return np.quantile(resampled, self._expand(tails) if self.least < _FEW else tails, axis=0)

    def interval(self, resampled: Floats, tails: Floats) -> Floats:
        """Return those ends, or NaN where they meet, as when a few churners all rank first."""
        ends = self.quantiles(resampled, tails)
        is_flat = np.isclose(ends[0], ends[1], rtol=1e-12, atol=1e-12)
        return np.where(is_flat & (self.least < _MANY), np.nan, ends)

    def lead_interval(self, resampled: Floats, tails: Floats) -> Floats:
        """Return the interval of each column's lead over the first."""
        leads = resampled - resampled[:, :1]
        if not len(leads):
            return self.interval(leads, tails)
        # A lead rests on fewer customers than a score does, so its percentiles are always expanded.
        ends = self.interval(leads, tails if self.least < _FEW else self._expand(tails))
        # Lift and accuracy move in steps of one customer, whose size the share of ties gives away.
        # Those who tip the lead the other way may just not have come, so there is room for two.
        step = np.isclose(leads, 0, atol=1e-9).mean(axis=0) * leads.std(axis=0) * np.sqrt(2 * np.pi)
        return ends + np.outer([-2, 2], step)

    def churn_rate(self, tails: Floats) -> Floats:
        """Return the share who churned and its interval, which holds even if nobody did.

        That is Clopper and Pearson's, for as many independent rows as these are worth.
        """
        rows = self.rows
        rate = float(np.average(rows.churn, weights=rows.weights))
        errors = np.bincount(rows.units, rows.share * (rows.churn - rate))
        # A few churners cannot show how far a group's rows go together, so it then counts as one.
        shares = np.bincount(rows.units, rows.share) if self.least < FEWEST else rows.share
        size = 1 / max(shares @ shares, errors @ errors / (rate * (1 - rate) or 1))
        ends = stats.beta.ppf(tails, size * rate + np.r_[0, 1], size * (1 - rate) + np.r_[1, 0])
        return np.r_[rate, np.where(np.isnan(ends), [0, 1], ends)]

    def _expand(self, tails: Floats) -> Floats:
        """Return Hesterberg's expanded percentiles, which allow for a small class."""
        n = self.least
        return stats.norm.cdf(stats.t.ppf(tails, n - 1) * np.sqrt(n / (n - 1)))

    def _quick_scores(self, P: Floats, scorer: Scorer) -> list[Floats]:
        """Return each model's score on the rows as they are, and then on each resample."""
        y, models = self.rows.numbered, P.swapaxes(0, 1)
        if scorer.metric is metrics.f1_score:
            return [self._mean(2 * y * said) / self._mean(y + said) for said in models > HALF]
        if scorer.metric in pointwise.OBJECTIVES:
            return [self._mean(values) for values in pointwise.by_row(P, y, scorer.metric).T]
        if P.ndim == 3:
            aucs = Auc.of_each_class(self.rows)
            return [np.mean([*map(self._ranked, aucs, model.T)], axis=0) for model in models]
        kernel = ranking_kernel(scorer, self.rows)
        return [self._ranked(kernel, model) for model in models]

    def _ranked(self, kernel: RankingKernel, scores: Floats) -> Floats:
        distinct, cutoff = np.unique(-scores, return_inverse=True)
        cutoff = 1 + cutoff * min(len(distinct), _MOST_CUTOFFS) // len(distinct)
        sums = [(self.counts @ self._by_unit(c, cutoff)).cumsum(axis=1) for c in kernel.columns]
        totals = self.counts @ np.bincount(self.units, kernel.rows.share)
        return np.array([*map(kernel.from_sums, np.stack(sums, axis=1) / totals[:, None, None])])

    def _mean(self, values: Floats) -> Floats:
        sums, totals = (np.bincount(self.units, self.rows.weights * v) for v in (values, 1))
        return (self.counts @ sums) / (self.counts @ totals)

    def _by_unit(self, values: Floats, columns: Indices) -> sparse.csc_array:
        return sparse.csc_array((values, (self.units, columns)))

    def _slow_scores(self, P: Floats, scorer: ScorerLike) -> Floats:
        found = []
        for counts in self.counts[1:].astype(np.intp):
            drawn = np.repeat(np.arange(len(P)), counts[self.units])
            with suppress(ValueError):  # a metric that is undefined on these rows
                found.append(score_columns(P[drawn], self.rows.take(drawn), scorer))
        return np.reshape(found, (-1, P.shape[1]))


def score_columns(P: Floats, rows: LabelledRows, scorer: ScorerLike) -> Floats:
    """Score each model's predictions, which are shaped as for :meth:`Bootstrap.scores`."""
    return any_objective(P, rows, scorer)(np.eye(P.shape[1]))


def smallest_class(rows: LabelledRows) -> int:
    """Return how many units of equal weight would tell as much as the weakest class's do."""
    scale = rows.weights.max() or 1
    totals = sparse.csr_array((rows.weights / scale, (rows.codes, rows.units)))
    sums, squares = totals.sum(axis=1), totals.power(2).sum(axis=1)
    return round((sums**2 / squares).min()) if np.count_nonzero(squares) == len(rows.classes) else 0


def check_enough(rows: LabelledRows) -> list[str]:
    """Refuse rows that cannot be resampled. Return a note if they are too few for an interval."""
    if not rows.units.any():
        raise ValueError("An interval needs rows of at least two groups, and there is one.")
    least, unit = smallest_class(rows), "row" if rows.groups is None else "group"
    note = (
        f"A class has only {least} {unit}(s), or weights that are worth as few, so the intervals "
        f"are blank. They need {FEWEST} of each class."
    )
    return [note] if least < FEWEST else []

"""Equal-frequency bins and a random forest."""

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import logit
from sklearn.ensemble import RandomForestRegressor
from sklearn.utils import check_random_state

from hetens._utils.parameters import check_count
from hetens._utils.types import Floats, Indices, Seed
from hetens.calibration._base import BaseCalibrator
from hetens.calibration._sigmoid import SigmoidCalibrator, to_probability

_MIN_BINS, _MAX_BINS = 4, 100
_MIN_ROWS_PER_BIN = 25
_LEAST_TRUST, _MOST_TRUST = 0.25, 0.98


class BinnedForestCalibrator(BaseCalibrator):
    """A random forest from each bin's mean score to its event rate (Bogaert & Delaere 2023).

    The scores are cut into bins of equal frequency, in which equal scores share a bin. A forest
    is a step function, and its steps would tie or reorder rows that the classifier told apart.
    So its rates are made non-decreasing, and averaged with those of a fitted sigmoid. The worse
    the sigmoid fits the bins, the more weight the forest gets: from 25% to 98%.

    One point (a knot) is kept for each bin, and predictions interpolate between them. The map is
    continuous and strictly increasing, also beyond the outer knots, and never reaches 0 or 1.
    With under 25 rows a bin, or too few distinct scores for four bins, the sigmoid is used alone.

    Parameters
    ----------
    n_bins : int or "auto", default="auto"
        "auto" is the cube root of the number of rows, at most 100.
    n_estimators : int, default=30
        Trees in the forest.
    monotone : bool, default=True
        False predicts with the forest itself: the paper's step function.
    random_state : int, RandomState instance or None, default=0
        Seeds the forest.

    Attributes
    ----------
    n_bins_ : int
        Bins used; 0 where the map is the sigmoid.
    sigmoid_ : SigmoidCalibrator
    knots_, shifts_ : ndarray of shape (n_knots,)
        The sigmoid's log-odds at each knot, and what the map adds to them.
    forest_ : RandomForestRegressor or None
        Kept only for ``monotone=False``.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> scores = rng.random(20_000)
    >>> y = rng.random(20_000) < scores**2
    >>> BinnedForestCalibrator().fit(scores, y).predict([0.3, 0.7, 0.9]).round(1)
    array([0.1, 0.5, 0.8])
    """

    def __init__(
        self,
        n_bins: int | str = "auto",
        *,
        n_estimators: int = 30,
        monotone: bool = True,
        random_state: Seed = 0,
    ) -> None:
        self.n_bins = n_bins
        self.n_estimators = n_estimators
        self.monotone = monotone
        self.random_state = random_state

    def _fit(self, scores: Floats, rates: Floats, counts: Floats) -> None:
        self.sigmoid_ = SigmoidCalibrator()
        self.sigmoid_._fit(scores, rates, counts)
        self.n_bins_, self.forest_ = 0, None
        self.knots_, self.shifts_ = np.zeros(1), np.zeros(1)
        starts = self._bin_starts(counts)
        if len(starts) < _MIN_BINS or counts.sum() < _MIN_ROWS_PER_BIN * len(starts):
            return

        self.n_bins_ = len(starts)
        sizes = np.add.reduceat(counts, starts)
        mean_scores, observed, expected = (
            np.add.reduceat(counts * values, starts) / sizes
            for values in (scores, rates, self.sigmoid_._predict(scores))
        )
        n_trees = check_count(self.n_estimators, "n_estimators")
        if not self.monotone:
            forest = RandomForestRegressor(n_trees, random_state=self.random_state)
            self.forest_ = forest.fit(mean_scores[:, None], observed)
            return

        leaves = _leaves(self.n_bins_, n_trees, self.random_state)
        # The forest draws each bin towards its neighbours, which would flatten both ends of the
        # map. Drawing the knot's own place along with it cancels that.
        smooth, places = observed[leaves].mean(axis=0), expected[leaves].mean(axis=0)
        trust = _trust_in_bins(observed, expected, sizes)
        mixed = trust * isotonic_regression(smooth, weights=sizes).x + (1 - trust) * places
        self.knots_, first = np.unique(logit(places), return_index=True)
        self.shifts_ = np.sort(logit(mixed[first])) - self.knots_

    def _predict(self, scores: Floats) -> Floats:
        if self.forest_ is not None:
            return self.forest_.predict(scores[:, None])
        log_odds = self.sigmoid_._log_odds(scores)
        return to_probability(log_odds + np.interp(log_odds, self.knots_, self.shifts_))

    def _bin_starts(self, counts: Floats) -> np.ndarray:
        """Return the position, among the distinct scores, at which each bin starts."""
        total = counts.sum()
        if self.n_bins == "auto":
            n_bins = min(int(np.cbrt(total)), _MAX_BINS)
        else:
            n_bins = check_count(self.n_bins, "n_bins", least=_MIN_BINS)
        middles = np.cumsum(counts) - counts / 2
        return np.unique((middles * n_bins / total).astype(int), return_index=True)[1]


def _leaves(n_bins: int, n_trees: int, random_state: Seed) -> Indices:
    """Return the bin whose rate each tree of a forest on the bins' ranks gives to each bin.

    A full tree on one column predicts by the nearest point of its sample, so none need be grown.
    The samples are those of scikit-learn's forest, with which stored models were calibrated.
    """
    seeds = check_random_state(random_state).randint(2**31 - 1, size=n_trees)
    samples = np.sort([np.random.RandomState(seed).randint(n_bins, size=n_bins) for seed in seeds])
    cuts = (samples[:, 1:] + samples[:, :-1]) / 2
    return np.take_along_axis(samples, np.array([c.searchsorted(range(n_bins)) for c in cuts]), 1)


def _trust_in_bins(observed: Floats, expected: Floats, sizes: Floats) -> float:
    """Return the forest's weight: the share of the sigmoid's chi-square that exceeds noise."""
    chi_square = np.sum(sizes * (observed - expected) ** 2 / (expected * (1 - expected)))
    by_chance = len(sizes) - 2
    return float(np.clip(1 - by_chance / max(chi_square, by_chance), _LEAST_TRUST, _MOST_TRUST))

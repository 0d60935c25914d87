"""Platt scaling."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from hetens._utils.types import Floats
from hetens.calibration._base import BaseCalibrator

_FLAT_SLOPE = 1e-6
_MAX_INPUT_LOG_ODDS = 12.0
_MAX_OUTPUT_LOG_ODDS = 20.0


class SigmoidCalibrator(BaseCalibrator):
    """A logistic curve through the scores (Platt 1999).

    Scores that all lie in [0, 1] are read as probabilities, and the curve is fitted to their
    log-odds, so that calibrated scores stay as they are. The slope is kept positive: the order
    of the scores survives, and scores that point the wrong way end up near the base rate.

    Attributes
    ----------
    slope_, intercept_ : float
        The curve, on the scale of log-odds.
    limit_ : float or None
        For probabilities, the log-odds beyond which scores are drawn together, which gives 0 and
        1 a finite place. None for margins.

    Examples
    --------
    >>> calibrator = SigmoidCalibrator().fit([-2, -1, 1, 2], [0, 0, 1, 1])
    >>> calibrator.predict([-1, 0, 1]).round(2)
    array([0.34, 0.5 , 0.66])
    """

    def _fit(self, scores: Floats, rates: Floats, counts: Floats) -> None:
        self.limit_ = None
        if scores[0] >= 0 and scores[-1] <= 1:
            inner = np.abs(logit(scores[(scores > 0) & (scores < 1)]))
            self.limit_ = float(min(inner.max(initial=0), _MAX_INPUT_LOG_ODDS))
        margins = self._margins(scores)
        total, events = counts.sum(), counts @ rates
        shares = counts / total
        # Platt's targets stop short of 0 and 1, so separable scores have a finite slope.
        targets = rates * (events + 1) / (events + 2) + (1 - rates) / (total - events + 2)
        centre = shares @ margins
        scale = np.sqrt(shares @ (margins - centre) ** 2) if len(scores) > 1 else 1.0
        standard = (margins - centre) / (scale or 1.0)

        def loss(params: Floats) -> tuple[float, Floats]:
            log_odds = params[0] * standard + params[1]
            errors = shares * (expit(log_odds) - targets)
            value = shares @ (np.logaddexp(0, log_odds) - targets * log_odds)
            return value, np.array([errors @ standard, errors.sum()])

        # A slope under its own sampling error cannot be told from zero. A far smaller one would
        # leave a useless member almost constant, and so free to take any weight in a blend.
        least_slope = 1 / np.sqrt(total)
        slope, intercept = minimize(
            loss,
            [1.0, logit(shares @ targets)],
            jac=True,
            method="L-BFGS-B",
            bounds=[(least_slope, None), (None, None)],
            options={"ftol": 1e-14, "gtol": 1e-9},
        ).x
        # Scores that differ by rounding at most say nothing of others: the map is all but flat.
        is_constant = np.ptp(scores) <= 1e-13 * np.abs(scores).max()
        self.slope_ = _FLAT_SLOPE if is_constant else float(slope / (scale or 1.0))
        self.intercept_ = float(intercept - self.slope_ * centre)

    def _predict(self, scores: Floats) -> Floats:
        return to_probability(self._log_odds(scores))

    def _log_odds(self, scores: Floats) -> Floats:
        return self.slope_ * self._margins(scores) + self.intercept_

    def _margins(self, scores: Floats) -> Floats:
        if self.limit_ is None:
            return scores
        inside = np.clip(scores, 0, 1)
        return _draw_in(logit(inside), self.limit_) + (scores - inside)


def to_probability(log_odds: Floats) -> Floats:
    """Invert the logit without reaching 0 or 1, and without the ties that clipping would make."""
    return expit(_draw_in(log_odds, _MAX_OUTPUT_LOG_ODDS))


def _draw_in(values: Floats, limit: float) -> Floats:
    """Keep values within ``limit`` of zero, and fit the rest, in order, into one more unit."""
    if np.abs(values).max() <= limit:
        return values
    inside = np.clip(values, -limit, limit)
    return inside + np.sign(values) * (1 - 1 / (1 + np.abs(values - inside)))

"""Isotonic regression."""

import numpy as np
from scipy.optimize import isotonic_regression

from hetens._utils.types import Floats
from hetens.calibration._base import BaseCalibrator


class IsotonicCalibrator(BaseCalibrator):
    """Isotonic regression: the best non-decreasing fit (Zadrozny & Elkan 2002).

    The map has flat stretches, which tie scores that differed. With ``n`` rows, probabilities stay
    ``0.5 / n`` away from 0 and 1.

    Attributes
    ----------
    knots_, probabilities_ : ndarray of shape (n_knots,)
        The scores at which the map bends, and its values there.

    Examples
    --------
    >>> IsotonicCalibrator().fit([1, 2, 3, 4], [0, 1, 0, 1]).predict([2, 3])
    array([0.5, 0.5])
    """

    def _fit(self, scores: Floats, rates: Floats, counts: Floats) -> None:
        fit = isotonic_regression(rates, weights=counts)
        ends = np.union1d(fit.blocks[:-1], fit.blocks[1:] - 1)
        margin = 0.5 / counts.sum()
        self.knots_ = scores[ends]
        self.probabilities_ = np.clip(fit.x[ends], margin, 1 - margin)

    def _predict(self, scores: Floats) -> Floats:
        return np.interp(scores, self.knots_, self.probabilities_)

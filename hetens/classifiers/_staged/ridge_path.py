"""Follow a logistic regression's solution while its ridge penalty falls."""

import numpy as np
from scipy.linalg import eigh

from hetens._boosting.margins import expected_targets
from hetens._utils.types import Reals


class RidgePath:
    """Conjugate gradients, with one step for each penalty.

    The features' covariance, taken apart once, preconditions them at any penalty. ``features``
    are centred in place. ``targets`` and the margins have shape (n_rows, n_outputs).
    """

    def __init__(self, features: Reals, targets: Reals, weights: Reals, base: Reals) -> None:
        self.targets, self.weights = targets, weights.astype(np.float32)[:, None]
        self.means = self.weights[:, 0] @ features / self.weights.sum()
        features -= self.means
        self.features, weighted = features, features * np.sqrt(self.weights)
        variances, self.axes = eigh(weighted.T @ weighted, driver="evd")
        self.variances = variances.clip(0)[:, None]
        # The last row of each is for the intercept.
        self.values, self.direction, self.gradient = np.zeros((3, len(self.axes) + 1, len(base)))
        self.values[-1], self.descent = base, np.inf
        self.margins = np.tile(base, (len(targets), 1))

    def solution(self) -> tuple[Reals, Reals]:
        """Return new arrays of the coefficients and the intercepts, for uncentred features."""
        return self.values[:-1].copy(), self.values[-1] - self.means @ self.values[:-1]

    def step(self, penalty: float) -> None:
        """Lower the summed log loss plus half of ``penalty`` times the squared coefficients."""
        expected = expected_targets(self.margins, axis=1)
        errors = (self.weights * (expected - self.targets)).astype(np.float32)
        slopes = self.features.T @ errors + penalty * self.values[:-1]
        gradient = np.vstack([slopes, errors.sum(axis=0)])
        curvature = (self.weights * expected * (1 - expected)).sum(axis=0) + 1e-9
        along_axes = self.axes.T @ slopes.astype(np.float32)
        along_axes /= self.variances * curvature / self.weights.sum() + penalty
        scaled = np.vstack([self.axes @ along_axes, gradient[-1] / curvature])
        memory = np.vdot(gradient - self.gradient, scaled) / self.descent  # Polak and Ribière's
        self.direction = max(memory, 0) * self.direction - scaled
        self.gradient, self.descent = gradient, np.vdot(gradient, scaled) + 1e-30
        change = self.features @ self.direction[:-1].astype(np.float32) + self.direction[-1]
        length = self._length(expected, change, penalty)
        self.values += length * self.direction
        self.margins += length * change

    def _length(self, expected: Reals, change: Reals, penalty: float) -> float:
        """Return Newton's step along the direction, damped so that the loss cannot rise.

        As margins move apart by t, the loss's curvature grows at most exp(t) times (Bach 2010).
        """
        mean = (expected * change).sum(axis=1)
        variance = (expected * change**2).sum(axis=1) - mean**2
        curvature = self.weights[:, 0] @ variance + penalty * (self.direction[:-1] ** 2).sum()
        newton = -np.vdot(self.gradient, self.direction) / (curvature + 1e-30)
        reach = abs(newton * change).max() * min(change.shape[1], 2) + 1e-9
        return float(newton * np.log1p(reach) / reach)

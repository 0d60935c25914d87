"""Small pieces of logistic models."""

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from hetens._learners.base import TrainingRows
from hetens._utils.types import Floats, Indices
from hetens._utils.versions import logistic_penalty


def standardize(X: Floats, weight: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the standardised columns, their means and their scales. A constant becomes 0."""
    share = weight / weight.sum()
    # Measured from the first row, a constant's mean is exact and leaves no noise to scale up.
    mean = X[0] + share @ (X - X[0])
    centered = X - mean
    scale = np.sqrt(share @ centered**2)
    scale[scale == 0] = 1
    centered /= scale
    return centered, mean, scale


def log_losses(log_odds: Floats, y: Indices) -> Floats:
    """Return each row's negative log-likelihood."""
    return np.log1p(np.exp(-np.abs(log_odds))) + np.maximum(log_odds, 0) - y * log_odds


def prior_log_odds(rows: TrainingRows) -> float:
    """Return the log-odds of class 1, kept finite by half a row of each class."""
    counts = np.bincount(rows.y, rows.weight, minlength=2) + 0.5
    return float(np.log(counts[1] / counts[0]))


def ridge_logit(rows: TrainingRows, alpha: float) -> tuple[Floats, float]:
    """Return the coefficients and intercept of a logistic regression with a ridge penalty."""
    rate = np.average(rows.y, weights=rows.weight)
    if np.abs((rows.weight * (rows.y - rate)) @ rows.X).max() < 1e-6 * rows.weight.sum():
        # No column helps. scikit-learn 1.8 warns when Newton's method starts at the optimum.
        return np.zeros(rows.X.shape[1]), float(logit(rate))
    model = LogisticRegression(solver="newton-cholesky", tol=1e-6, **logistic_penalty(alpha))
    model.fit(rows.X, rows.y, sample_weight=rows.weight)
    return model.coef_[0], float(model.intercept_[0])

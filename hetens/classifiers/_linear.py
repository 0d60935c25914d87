"""Small pieces of logistic models."""

from dataclasses import replace

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from hetens._rows.labelled import NumericRows
from hetens._utils.types import Floats, Indices
from hetens._utils.versions import logistic_penalty


def standardize(rows: NumericRows) -> tuple[NumericRows, Floats, Floats]:
    """Return the rows with standardised columns, the means and the scales. A constant becomes 0."""
    # Measured from the first row, a constant's mean is exact and leaves no noise to scale up.
    mean = rows.X[0] + rows.share @ (rows.X - rows.X[0])
    centered = rows.X - mean
    scale = np.sqrt(rows.share @ centered**2)
    scale[scale == 0] = 1
    centered /= scale
    return replace(rows, X=centered), mean, scale


def log_losses(log_odds: Floats, y: Indices) -> Floats:
    """Return each row's negative log-likelihood."""
    return np.log1p(np.exp(-np.abs(log_odds))) + np.maximum(log_odds, 0) - y * log_odds


def prior_log_odds(rows: NumericRows) -> float:
    """Return the log-odds of class 1, kept finite by half a row of each class."""
    counts = np.bincount(rows.codes, rows.weights, minlength=2) + 0.5
    return float(np.log(counts[1] / counts[0]))


def ridge_logit(rows: NumericRows, alpha: float) -> tuple[Floats, float]:
    """Return the coefficients and intercept of a logistic regression with a ridge penalty."""
    rate = np.average(rows.codes, weights=rows.weights)
    if np.abs((rows.weights * (rows.codes - rate)) @ rows.X).max() < 1e-6 * rows.weights.sum():
        # No column helps. scikit-learn 1.8 warns when Newton's method starts at the optimum.
        return np.zeros(rows.X.shape[1]), float(logit(rate))
    model = LogisticRegression(solver="newton-cholesky", tol=1e-6, **logistic_penalty(alpha))
    model.fit(rows.X, rows.codes, sample_weight=rows.weights)
    return model.coef_[0], float(model.intercept_[0])

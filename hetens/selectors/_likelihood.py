"""Non-negative binomial likelihood."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls
from scipy.special import expit, log_softmax, softmax
from sklearn.exceptions import ConvergenceWarning

from hetens._utils.filters import warn
from hetens._utils.types import Floats, Indices
from hetens.selectors._base import BaseSelector

Derivatives = tuple[float, Floats, Floats]  # a loss, its gradient and its Hessian
Block = tuple[Floats, Indices, Floats]  # log-odds, labels, and shares of all the weight

_CLIP = 1e-6  # keeps the logits of 0 and 1 finite
_RIDGE = 1e-8  # keeps coefficients finite on separable rows, and unique for duplicate members
_NEGLIGIBLE = 1e-6  # what rounding leaves of a constant member's coefficient
_TOLERANCE = 1e-13
_MAX_STEPS = 200
_BLOCK_ROWS = 4096  # a block's temporaries stay in the processor's cache


class BinomialLikelihoodSelector(BaseSelector):
    """A non-negative blend of logits, fitted by maximum likelihood (``"nnbl"``).

    The model is ``expit(intercept_ + logit(P) @ coef_)`` with ``coef_ >= 0``; with more than two
    classes, a softmax over the same blend of log-probabilities. It predicts with that model, and
    ``weights_`` are the coefficients' shares. Probabilities are read as at least 1e-6 from 0 and
    1. The loss is fixed, so it ignores the ensemble's ``scoring``.

    Parameters
    ----------
    pos_label : int, str or bool, default=None
        The class that means churn. See :class:`BaseSelector`, also for the fitted attributes.

    Attributes
    ----------
    coef_ : ndarray of shape (n_members,)
        Exactly zero for unused members. If all are, it warns and predicts the plain average.
    intercept_ : float or ndarray of shape (n_classes,)
        The positive class's or, with more than two classes, one for each.

    Examples
    --------
    >>> from hetens.selectors import BinomialLikelihoodSelector
    >>> P = [[0.2, 0.7], [0.6, 0.6], [0.4, 0.5], [0.9, 0.2], [0.5, 0.8], [0.3, 0.9]]
    >>> BinomialLikelihoodSelector().fit(P, [0, 0, 1, 1, 0, 0]).weights_
    array([1., 0.])
    """

    def _find_weights(self, P: Floats, y: Indices, sample_weight: Floats) -> Floats:
        shares = sample_weight / sample_weight.sum()
        spans = [slice(start, start + _BLOCK_ROWS) for start in range(0, len(y), _BLOCK_ROWS)]
        blocks = [(_log_odds(P[span]), y[span], shares[span]) for span in spans]
        intercepts, coef = self._blend(blocks, sample_weight)
        self.coef_ = np.where(coef < _NEGLIGIBLE, 0.0, coef)
        self.intercept_ = float(intercepts[0]) if P.ndim == 2 else np.r_[0.0, intercepts]
        return self.coef_

    def _blend(self, blocks: list[Block], sample_weight: Floats) -> tuple[Floats, Floats]:
        """Return the intercepts and the coefficients with the least penalised loss."""
        n_members, n_intercepts = blocks[0][0].shape[1], len(self.classes_) - 1
        penalty = np.pad(self._penalty(blocks, sample_weight), (n_intercepts, 0))

        def penalised(theta: Floats) -> Derivatives:
            loss, gradient, hessian = mean_loss(theta, blocks)
            loss += float(theta @ penalty @ theta) / 2
            return loss, gradient + penalty @ theta, hessian + penalty

        start = np.r_[np.zeros(n_intercepts), np.full(n_members, 1 / n_members)]
        theta = _minimise(penalised, start, n_intercepts)
        return theta[:n_intercepts], theta[n_intercepts:]

    def _penalty(self, blocks: list[Block], sample_weight: Floats) -> Floats:
        """Return the matrix of the quadratic penalty on the coefficients, beside the mean loss."""
        return _RIDGE * np.eye(blocks[0][0].shape[1])

    def _combine(self, P: Floats) -> Floats:
        if not self.coef_.any():
            return super()._combine(P)
        coef = self.coef_[self.support_]
        if P.ndim == 3:
            return softmax(coef @ _log_odds(P) + self.intercept_, axis=1)
        margin = _log_odds(P) @ coef + self.intercept_
        return np.column_stack([expit(-margin), expit(margin)])


def mean_loss(theta: Floats, blocks: list[Block]) -> Derivatives:
    """Return the log loss and its derivatives. ``theta`` is the intercepts and coefficients."""
    derivatives = _binomial if blocks[0][0].ndim == 2 else _multinomial
    loss, gradient, hessian = derivatives(theta, *blocks[0])
    for block in blocks[1:]:
        terms = derivatives(theta, *block)
        loss, gradient, hessian = loss + terms[0], gradient + terms[1], hessian + terms[2]
    return loss, gradient, hessian


def _log_odds(P: Floats) -> Floats:
    """Return logits or, for more than two classes, log-odds against the first class."""
    odds = np.clip(P, _CLIP, 1 - _CLIP, dtype=np.float64)
    odds /= 1 - odds if P.ndim == 2 else odds[:, :, :1].copy()
    return np.log(odds, out=odds)


def _binomial(theta: Floats, logits: Floats, y: Indices, shares: Floats) -> Derivatives:
    margin = logits @ theta[1:] + theta[0]
    lesser_odds = np.exp(-np.abs(margin))
    lesser = lesser_odds / (1 + lesser_odds)
    loss = shares @ (np.log1p(lesser_odds) + np.maximum(margin, 0) - y * margin)
    residual = shares * (0.5 + np.copysign(0.5 - lesser, margin) - y)
    curvature = shares * lesser * (1 - lesser)
    hessian = np.empty((len(theta), len(theta)))
    hessian[0, 0] = curvature.sum()
    hessian[0, 1:] = hessian[1:, 0] = curvature @ logits
    hessian[1:, 1:] = (logits.T * curvature) @ logits
    return loss, np.append(residual.sum(), residual @ logits), hessian


def _multinomial(theta: Floats, log_odds: Floats, y: Indices, shares: Floats) -> Derivatives:
    n_rows, _, n_classes = log_odds.shape
    intercepts, coef = np.split(theta, [n_classes - 1])
    log_proba = log_softmax(coef @ log_odds + np.r_[0.0, intercepts], axis=1)
    proba, rows = np.exp(log_proba), np.arange(n_rows)
    mass = shares[:, None] * proba
    # The Hessian is the covariance, over classes, of the log-odds and the class indicators.
    centred = log_odds - log_odds @ proba[:, :, None]
    weighted = centred * mass[:, None, :]
    cross = weighted.sum(axis=0)
    hessian = np.block(
        [
            [np.diag(mass.sum(axis=0)) - mass.T @ proba, cross.T],
            [cross, np.tensordot(weighted, centred, axes=([0, 2], [0, 2]))],
        ]
    )
    excess = mass.sum(axis=0) - np.bincount(y, shares, n_classes)
    gradient = np.r_[excess, -shares @ centred[rows, :, y]]
    return -shares @ log_proba[rows, y], gradient[1:], hessian[1:, 1:]


def _minimise(function: Callable[[Floats], Derivatives], theta: Floats, n_free: int) -> Floats:
    """Run Newton's method, with all but the first ``n_free`` parameters kept non-negative.

    Members are so correlated that first-order methods need ten times the passes over the rows.
    """
    loss, gradient, hessian = function(theta)
    for _ in range(_MAX_STEPS):
        target = _newton_target(theta, gradient, hessian, n_free)
        step = target - theta
        slope = gradient @ step
        if slope > -_TOLERANCE:
            return target
        while (trial := function(theta + step))[0] > loss + 1e-4 * slope:
            step, slope = step / 2, slope / 2
            if slope > -_TOLERANCE:
                return theta
        theta, (loss, gradient, hessian) = theta + step, trial
    warn(
        f"NNBL did not converge in {_MAX_STEPS} steps. Its blend is usable, but not the best.",
        ConvergenceWarning,
    )
    return theta


def _newton_target(theta: Floats, gradient: Floats, hessian: Floats, n_free: int) -> Floats:
    """Minimise the quadratic model under the bounds, as a non-negative least-squares problem."""
    # Damping guards the factorisation against rounding, and does not move the optimum.
    root = cholesky(hessian + 1e-14 * np.eye(len(theta)))
    goal = root @ theta - solve_triangular(root, gradient, trans="T")
    # The factor is triangular, so its last rows involve only the bounded parameters.
    free, bounded = slice(n_free), slice(n_free, None)
    coef = nnls(root[bounded, bounded], goal[bounded], maxiter=30 * len(theta))[0]
    intercepts = solve_triangular(root[free, free], goal[free] - root[free, bounded] @ coef)
    return np.r_[intercepts, coef]

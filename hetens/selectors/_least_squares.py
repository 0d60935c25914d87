"""Non-negative least squares, by two different solvers."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import nnls

from hetens._utils.types import Floats, Indices
from hetens.selectors._base import BaseSelector

_RIDGE = 1e-11  # relative to the Gram matrix, which duplicate members make singular
_TOLERANCE = 1e-9


class LawsonHansonSelector(BaseSelector):
    """Non-negative least squares by Lawson and Hanson's (1974) method (``"lhnnls"``), on SciPy.

    It regresses the labels on the probabilities, without an intercept, and scales the coefficients
    to a sum of one. The loss is fixed, so it ignores the ensemble's ``scoring``.

    Parameters
    ----------
    pos_label : int, str or bool, default=None
        The class that means churn. See :class:`BaseSelector`, also for the fitted attributes.

    Examples
    --------
    >>> from hetens.selectors import LawsonHansonSelector
    >>> LawsonHansonSelector().fit([[0.2, 0.7], [0.9, 0.4], [0.1, 0.5]], [0, 1, 0]).weights_
    array([1., 0.])
    """

    def _find_weights(self, P: Floats, y: Indices, sample_weight: Floats) -> Floats:
        return nnls(*_regression(P, y, sample_weight), maxiter=30 * P.shape[1])[0]


class GoldfarbIdnaniSelector(BaseSelector):
    """Non-negative least squares by Goldfarb and Idnani's (1983) dual method (``"ginnls"``).

    It solves the problem of :class:`LawsonHansonSelector` as a quadratic programme on the Gram
    matrix, which is faster with many rows. Duplicate members share their weight. The loss is
    fixed, so it ignores the ensemble's ``scoring``.

    Parameters
    ----------
    pos_label : int, str or bool, default=None
        The class that means churn. See :class:`BaseSelector`, also for the fitted attributes.

    Examples
    --------
    >>> from hetens.selectors import GoldfarbIdnaniSelector
    >>> GoldfarbIdnaniSelector().fit([[0.2, 0.7], [0.9, 0.4], [0.1, 0.5]], [0, 1, 0]).weights_
    array([1., 0.])
    """

    def _find_weights(self, P: Floats, y: Indices, sample_weight: Floats) -> Floats:
        design, target = _regression(P, y, sample_weight)
        gram = design.T @ design
        gram += _RIDGE * (gram.diagonal().max() or 1) * np.eye(len(gram))
        return _goldfarb_idnani(gram, target @ design)


def _regression(P: Floats, y: Indices, sample_weight: Floats) -> tuple[Floats, Floats]:
    """Return the weighted design and target; with more than two classes, a row for each."""
    scale = np.sqrt(sample_weight / sample_weight.sum())
    if P.ndim == 2:
        return P * scale[:, None], y * scale
    design = P.transpose(0, 2, 1) * scale[:, None, None]
    return design.reshape(-1, P.shape[1]), (np.eye(P.shape[2])[y] * scale[:, None]).ravel()


def _goldfarb_idnani(gram: Floats, moments: Floats) -> Floats:
    """Minimise ``x @ gram @ x / 2 - moments @ x`` over ``x >= 0``.

    From the unconstrained minimum, impose the most violated bound until none is violated. The
    multipliers of the active bounds stay non-negative throughout.
    """
    active = np.zeros(len(gram), dtype=bool)

    def solve(right: Floats) -> Floats:
        solution, free = np.zeros(len(gram)), ~active
        solution[free] = cho_solve(cho_factor(gram[np.ix_(free, free)]), right[free])
        return solution

    for _ in range(100 * len(gram)):
        x = solve(moments)
        violated = x.argmin()
        if x[violated] >= -_TOLERANCE:
            return np.where(x > _TOLERANCE * x.max(), x, 0.0)
        normal = (np.arange(len(gram)) == violated).astype(np.float64)
        while not active[violated]:
            direction = solve(normal)
            full_step = -x[violated] / direction[violated]
            multipliers, rates = gram @ x - moments, gram @ direction
            falling = np.flatnonzero(active & (rates < 0))
            partial_steps = multipliers[falling].clip(min=0) / -rates[falling]
            if partial_steps.min(initial=np.inf) < full_step:
                x += partial_steps.min() * direction
                active[falling[partial_steps.argmin()]] = False
            else:
                active[violated] = True
    raise RuntimeError("Rounding made the Goldfarb-Idnani method cycle. Use selector='lhnnls'.")

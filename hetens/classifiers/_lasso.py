"""A logistic lasso over many overlapping rules, warm-started from one penalty to the next.

scikit-learn's lasso solvers cannot resume (liblinear) or crawl on such collinear columns (saga).
"""

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls
from scipy.special import expit, logit

from hetens._utils.deadline import check_deadline
from hetens._utils.types import Floats, Indices, Mask
from hetens.classifiers._linear import log_losses

_MAX_STEPS = 100
_ENTRANTS_PER_STEP = 40


class LogisticLasso:
    """Minimises mean log loss + ``alpha * sum(abs(coef))`` by proximal Newton steps.

    The terms are the rows of ``rules``, which stay one byte a cell, then those of ``linear``.
    """

    def __init__(self, rules: Mask, linear: Floats, y: Indices, weight: Floats) -> None:
        self.rules, self.linear, self.y = rules, linear, y
        self.share = weight / weight.sum()
        self.coef = np.zeros(len(rules) + len(linear))
        self.intercept = float(logit(self.share @ y))
        self._move_to(np.full(len(y), self.intercept))

    def _move_to(self, log_odds: Floats) -> None:
        self.log_odds, self.p = log_odds, expit(log_odds)
        self.residual = self.share * (self.y - self.p)
        of_rules = np.einsum("ij,j->i", self.rules, self.residual)
        self.pull = np.concatenate([of_rules, self.linear @ self.residual])

    def solve(self, alpha: float, tol: float) -> None:
        """Step until the optimality conditions hold to within ``tol * alpha``."""
        for _ in range(_MAX_STEPS):
            check_deadline()
            active = self.coef != 0
            sign = np.sign(np.where(active, self.coef, self.pull))
            excess = sign * self.pull - alpha
            if np.where(active, np.abs(excess), excess).max() <= tol * alpha:
                return
            entrants = np.argsort(np.where(active, np.inf, -excess))[:_ENTRANTS_PER_STEP]
            active[entrants[excess[entrants] > 0]] = True
            self._step(np.flatnonzero(active), sign[active], alpha)

    def _step(self, terms: Indices, sign: Floats, alpha: float) -> None:
        """With each term's sign held, the Newton step is a non-negative least squares problem."""
        is_rule = terms < len(self.rules)
        design = np.vstack(
            [self.rules[terms[is_rule]], self.linear[terms[~is_rule] - len(self.rules)]]
        )
        curvature = self.share * np.maximum(self.p * (1 - self.p), 1e-9)
        center = design @ curvature / curvature.sum()
        design -= center[:, None]
        gradient = sign * (design @ self.residual) - alpha
        root = np.sqrt(curvature)
        design *= root
        hessian = design @ design.T * np.outer(sign, sign)
        # A rule is the sum of its two children, so the Hessian can be singular.
        factor = cholesky(hessian + 1e-7 * curvature.sum() * np.eye(len(terms)))
        size = np.abs(self.coef[terms])
        target = factor @ size + solve_triangular(factor, gradient, trans="T")
        change = sign * (nnls(factor, target, maxiter=50 * len(terms))[0] - size)
        shift = self.residual.sum() / curvature.sum()
        movement = change @ design / root + shift

        def objective(length: float) -> float:
            loss = self.share @ log_losses(self.log_odds + length * movement, self.y)
            return loss + alpha * np.abs(self.coef[terms] + length * change).sum()

        length, before = 1.0, objective(0)
        while length > 1e-6 and objective(length) > before:
            length /= 2
        self.coef[terms] += length * change
        self.intercept += length * (shift - center @ change)
        self._move_to(self.log_odds + length * movement)

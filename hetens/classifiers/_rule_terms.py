"""The candidate terms of a rule ensemble."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import compress

import numpy as np

from hetens._rows.labelled import NumericRows
from hetens._utils.deadline import check_deadline
from hetens._utils.types import Floats, Mask
from hetens.classifiers._conditions import Rule, covers
from hetens.classifiers._lasso import LogisticLasso
from hetens.classifiers._linear import log_losses, standardize

# The standard deviation of a typical rule, which puts linear terms on an equal footing.
_LINEAR_SPREAD = 0.4


class RuleTerms:
    """The distinct rules and the linear terms of some training rows, and the lasso on them."""

    def __init__(
        self, rules: list[Rule], rows: NumericRows, winsorize: float, max_overlap: float
    ) -> None:
        X, y, weight = rows.X, rows.codes, rows.weights
        self.rules, covered = _distinct(rules, rows, max_overlap)
        tails = [winsorize, 1 - winsorize]
        self.bounds = np.quantile(X, tails, axis=0, weights=weight, method="inverted_cdf")
        # Clipping would erase a rare dummy altogether.
        erased = self.bounds[0] == self.bounds[1]
        self.bounds[:, erased] = X.min(axis=0)[erased], X.max(axis=0)[erased]
        clipped, self.mean, scale = standardize(replace(rows, X=X.clip(*self.bounds)))
        self.scale = scale / _LINEAR_SPREAD
        linear = np.ascontiguousarray(clipped.X.T) * _LINEAR_SPREAD
        self.lasso = LogisticLasso(covered, linear, y, weight)

    def model(self) -> tuple[Floats, Floats, float]:
        """Return the rules' coefficients, the columns' in their own units, and the intercept."""
        coef, linear = np.split(self.lasso.coef.copy(), [len(self.rules)])
        linear /= self.scale
        return coef, linear, float(self.lasso.intercept - linear @ self.mean)

    def losses(self, rows: NumericRows) -> Floats:
        """Return each row's log loss under the lasso as it stands."""
        coef, linear, intercept = self.model()
        log_odds = rows.X.clip(*self.bounds) @ linear + intercept
        return log_losses(log_odds + sum_rules(self.rules, coef, rows.X), rows.codes)


def _distinct(rules: list[Rule], rows: NumericRows, max_overlap: float) -> tuple[list[Rule], Mask]:
    """Drop each rule that nearly repeats, or negates, a shorter or stronger one.

    Returns the rules that are left, and the rows that each covers.
    """
    X, n_rows, share = np.asfortranarray(rows.X), len(rows.codes), rows.share
    residual = share * (rows.codes - share @ rows.codes)
    rules = list(dict.fromkeys(rules))
    bits = np.empty((len(rules), (n_rows + 7) // 8), dtype=np.uint8)
    sizes, strength = np.empty((2, len(rules)))
    for i, rule in enumerate(rules):
        check_deadline()
        mask = covers(rule, X)
        bits[i], sizes[i] = np.packbits(mask), min(mask.sum(), n_rows - mask.sum())
        strength[i] = (residual @ mask) ** 2 / ((share @ mask) * (share @ ~mask))

    kept = np.zeros(len(rules), dtype=bool)
    for i in np.lexsort((-strength, np.array([len(rule) for rule in rules]))).tolist():
        check_deadline()
        allowed = (1 - max_overlap) * sizes[i]
        rivals = kept & (np.abs(sizes - sizes[i]) <= allowed)
        differing = np.bitwise_count(bits[rivals] ^ bits[i]).sum(axis=1)
        kept[i] = (np.minimum(differing, n_rows - differing) > allowed).all()
    covered = np.unpackbits(bits[kept], axis=1, count=n_rows).view(bool)
    return list(compress(rules, kept)), covered


def sum_rules(rules: Iterable[Rule], coef: Iterable[float], X: Floats) -> Floats:
    """Return, for each row, the sum of the coefficients of the rules that it meets."""
    total = np.zeros(len(X))
    for rule, value in zip(rules, coef, strict=True):
        if value:
            total += value * covers(rule, X)
    return total

"""The prediction rule ensemble."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import compress

import numpy as np
from numpy.typing import ArrayLike
from sklearn.ensemble import GradientBoostingClassifier

from hetens._rows.labelled import NumericRows
from hetens._rows.samples import inner_folds
from hetens._utils.deadline import check_deadline
from hetens._utils.parameters import check_count, check_number
from hetens._utils.seeds import draw_generator, next_seed
from hetens._utils.types import Floats, Folds, Label, Mask, Seed
from hetens.classifiers._conditions import Bins, ReadableClassifier, Rule, Tree, covers, describe
from hetens.classifiers._lasso import LogisticLasso
from hetens.classifiers._linear import log_losses, standardize

# The penalties tried, as shares of the least that keeps every term out.
_PATH = 0.7 ** np.arange(24)
_PATIENCE = 2
# The standard deviation of a typical rule, which puts linear terms on an equal footing.
_LINEAR_SPREAD = 0.4


class RuleEnsembleClassifier(ReadableClassifier):
    """A sparse logistic regression on rules from boosted trees, and on the columns themselves.

    Every node of every tree is a candidate rule, and every column, winsorised, is a candidate
    linear term. A lasso keeps a few. Its penalty is the strongest whose cross-validated log loss
    is within one standard error of the best. Each fold grows its own rules. Binary only.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of boosted trees.
    max_depth : int, default=3
        Their depth: the most conditions in a rule.
    learning_rate : float, default=0.05
        The shrinkage of the boosting.
    subsample : float, default=0.5
        The share of the rows that each tree sees.
    winsorize : float, default=0.025
        The share of each tail at which a linear term is clipped.
    max_overlap : float, default=0.85
        A rule is no candidate if it differs from a shorter or stronger one, or from its negation,
        on at most ``1 - max_overlap`` times the rows on its smaller side. The lasso would spread
        one effect over all such near copies. 1 drops exact copies only.
    alpha : float, default=None
        The lasso penalty, against the mean log loss. None chooses it by cross-validation.
    max_terms : int, default=200
        The penalty stops falling before the model has more rules and linear terms than this.
    cv : int, splitter or iterable of splits, default=3
        The folds that choose the penalty. An integer means shuffled, stratified folds.
    random_state : int, RandomState instance or None, default=None
        Draws the subsamples and the folds.

    Attributes
    ----------
    rules_ : DataFrame of shape (n_rules, 5)
        The rules kept, the most important first. Each has its ``rule`` in words, the ``coef``
        that it adds to the log-odds of ``classes_[1]``, its ``importance`` (the standard
        deviation of that contribution), its ``support`` (share of the training rows) and its
        ``conditions``: (column, side, threshold) tuples.
    linear_coef_ : ndarray of shape (n_features,)
        Log-odds per unit of each clipped column; 0 where the lasso dropped it.
    linear_bounds_ : ndarray of shape (2, n_features)
        The lower and upper bounds at which the columns are clipped.
    intercept_ : float
        The constant term.
    alpha_ : float
        The penalty used.
    classes_ : ndarray of shape (2,)
        The labels.

    References
    ----------
    Friedman and Popescu (2008). Predictive learning via rule ensembles.

    Fokkema (2020). Fitting prediction rule ensembles with R package pre.

    Examples
    --------
    >>> import numpy as np
    >>> from hetens.classifiers import RuleEnsembleClassifier
    >>> X = np.random.default_rng(0).integers(10, size=(300, 3))
    >>> model = RuleEnsembleClassifier(20, random_state=0).fit(X, (X[:, 0] > 6) & (X[:, 2] < 5))
    >>> model.rules_["rule"][0]
    'x0 > 6.5 and x2 <= 4.5'
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        max_depth: int = 3,
        learning_rate: float = 0.05,
        subsample: float = 0.5,
        winsorize: float = 0.025,
        max_overlap: float = 0.85,
        alpha: float | None = None,
        max_terms: int = 200,
        cv: Folds = 3,
        random_state: Seed = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.learning_rate = learning_rate
        self.subsample = subsample
        self.winsorize = winsorize
        self.max_overlap = max_overlap
        self.alpha = alpha
        self.max_terms = max_terms
        self.cv = cv
        self.random_state = random_state

    def _fit(self, rows: NumericRows) -> None:
        check_number(self.winsorize, "winsorize", 0, 0.5, "[)")
        check_number(self.max_overlap, "max_overlap", 0, 1, "(]")
        check_count(self.max_terms, "max_terms")
        if self.alpha is not None:
            check_number(self.alpha, "alpha", ends="()")
        rng = draw_generator(self.random_state)
        rows = rows.relative()
        training = rows.weighted()
        terms = self._candidates(training, rng)
        alphas = max(np.abs(terms.lasso.pull).max(), 1e-9) * _PATH
        alpha = self._choose_alpha(rows, alphas, rng) if self.alpha is None else self.alpha

        self.alpha_, (coef, linear, intercept) = float(max(alphas[0], alpha)), terms.model()
        for step in [*alphas[alphas > alpha], alpha]:
            terms.lasso.solve(step, tol=0.001 if step == alpha else 0.05)
            if np.count_nonzero(terms.lasso.coef) > self.max_terms:
                break
            self.alpha_, (coef, linear, intercept) = float(step), terms.model()

        kept = np.flatnonzero(coef)
        table = self._tabulate(
            [terms.rules[i] for i in kept], training, coef=self._sign * coef[kept]
        )
        spread = np.sqrt(table["support"] * (1 - table["support"]))
        table.insert(2, "importance", table["coef"].abs() * spread)
        self.rules_ = table.sort_values("importance", ascending=False, ignore_index=True)
        self.linear_coef_ = self._sign * linear + 0.0  # adding zero clears -0.0
        self.linear_bounds_, self.intercept_ = terms.bounds, self._sign * intercept

    def _candidates(self, rows: NumericRows, rng: np.random.Generator) -> "_Terms":
        bins = Bins(rows, max_bins=256)
        booster = GradientBoostingClassifier(
            n_estimators=self.n_estimators,
            max_depth=self.max_depth,
            learning_rate=self.learning_rate,
            subsample=self.subsample,
            min_samples_leaf=5,
            random_state=next_seed(rng),
        ).fit(
            bins.codes, rows.codes, sample_weight=rows.weights, monitor=lambda *_: check_deadline()
        )
        trees = booster.estimators_[:, 0]
        rules = [rule for tree in trees for rule in Tree(tree, bins).rules[1:]]
        return _Terms(rules, rows, self.winsorize, self.max_overlap)

    def _choose_alpha(self, rows: NumericRows, alphas: Floats, rng: np.random.Generator) -> float:
        folds = inner_folds(rows, self.cv, rng)
        fits = [(self._candidates(train, rng), test) for train, test in folds]
        weight = np.concatenate([test.weights for _, test in fits])
        share = weight / weight.sum()
        losses, means = [], []
        for step, alpha in enumerate(alphas):
            for terms, _ in fits:
                terms.lasso.solve(alpha, tol=0.05)
            losses.append(np.concatenate([terms.losses(test) for terms, test in fits]))
            means.append(share @ losses[-1])
            sizes = [np.count_nonzero(terms.lasso.coef) for terms, _ in fits]
            if step - np.argmin(means) >= _PATIENCE or min(sizes) > self.max_terms:
                break
        behind = np.array(losses) - losses[np.argmin(means)]
        gap = behind @ share
        standard_error = np.sqrt((behind - gap[:, None]) ** 2 @ share**2)
        return alphas[np.argmax(gap <= standard_error)]

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return each row's log-odds of ``classes_[1]``, in shape (n_samples,)."""
        table = self._check_table(X)
        linear = table.clip(*self.linear_bounds_) @ self.linear_coef_ + self.intercept_
        return linear + _sum_rules(self.rules_["conditions"], self.rules_["coef"], table)

    def _lines(self, names: list[str], label: Label) -> list[str]:
        low, high = self.linear_bounds_
        return [
            f"Log-odds of {label!r}: add every line that holds",
            f"{self.intercept_:+.6g}",
            *(
                f"{rule.coef:+.6g} if {describe(rule.conditions, names)}"
                f"  ({rule.support:.1%} of rows)"
                for rule in self.rules_.itertuples()
            ),
            *(
                f"{self.linear_coef_[j]:+.6g} * {names[j]}"
                f"  (clipped to {low[j]:.10g} .. {high[j]:.10g})"
                for j in np.flatnonzero(self.linear_coef_)
            ),
        ]


class _Terms:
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
        return log_losses(log_odds + _sum_rules(self.rules, coef, rows.X), rows.codes)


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


def _sum_rules(rules: Iterable[Rule], coef: Iterable[float], X: Floats) -> Floats:
    """Return, for each row, the sum of the coefficients of the rules that it meets."""
    total = np.zeros(len(X))
    for rule, value in zip(rules, coef, strict=True):
        if value:
            total += value * covers(rule, X)
    return total

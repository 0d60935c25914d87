"""The uniformly subsampled ensemble of support vector machines."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.svm import SVC

from hetens._learners.base import LogOddsClassifier, in_threads
from hetens._rows.labelled import NumericRows
from hetens._rows.samples import deal
from hetens._utils.parameters import check_count
from hetens._utils.seeds import draw_generator, next_seed
from hetens._utils.types import Floats, Indices, Seed
from hetens.classifiers._linear import ridge_logit, standardize

# Plenty for a sigmoid's two parameters; scoring every row would cost more than the fit.
_SIGMOID_ROWS_PER_CLASS = 1000


class UniformSubsampledClassifier(LogOddsClassifier):
    """Kernel SVMs on disjoint, stratified parts of the rows, averaged.

    The columns are standardised first. A sigmoid turns the mean margin into a probability. It is
    fitted on margins that each row gets from the SVMs that did not see it. Binary only.

    Parameters
    ----------
    n_estimators : int, default=10
        The number of parts, and so of SVMs; at most one per row of the rarer class.
    C : float, default=1.0
        Each SVM's cost of a margin violation.
    kernel : {"rbf", "linear", "poly", "sigmoid"}, default="rbf"
        Each SVM's kernel.
    gamma : {"scale", "auto"} or float, default="scale"
        The kernel's coefficient, on standardised columns.
    max_part_size : int, default=20_000
        ``fit`` refuses to give one SVM more rows than this, since its time grows at least with
        their square. With ten parts, that is a table of 200,000 rows.
    n_jobs : int, default=None
        How many SVMs to fit, or to predict with, at once. The result does not depend on it.
    random_state : int, RandomState instance or None, default=None
        Deals the rows into parts.

    Attributes
    ----------
    estimators_ : list of SVC
        The SVMs, on standardised columns. Their class 1 is the minority.
    slope_, intercept_ : float
        The map from their mean margin to the log-odds of ``classes_[1]``.
    mean_, scale_ : ndarray of shape (n_features,)
        What standardises the columns.
    classes_ : ndarray of shape (2,)
        The labels.

    References
    ----------
    Kim, Jung, Kim and Lee (2012). Uniformly subsampled ensemble (USE) for churn management:
    theory and implementation.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> from hetens.classifiers import UniformSubsampledClassifier
    >>> X, y = make_circles(400, noise=0.1, factor=0.4, random_state=0)
    >>> UniformSubsampledClassifier(random_state=0).fit(X, y).predict([[0, 0], [1, 0]])
    array([1, 0])
    """

    def __init__(
        self,
        n_estimators: int = 10,
        *,
        C: float = 1.0,
        kernel: str = "rbf",
        gamma: str | float = "scale",
        max_part_size: int = 20_000,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.max_part_size = max_part_size
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _fit(self, rows: NumericRows) -> None:
        check_count(self.n_estimators, "n_estimators", least=2)
        check_count(self.max_part_size, "max_part_size")
        rows, rng = rows.weighted().relative(), draw_generator(self.random_state)
        parts = deal(rows, self.n_estimators, rng)
        n_rows, sizes = len(parts), np.bincount(parts)
        if sizes.max() > self.max_part_size:
            raise ValueError(
                f"{n_rows:,} rows in {len(sizes)} parts would give one kernel SVM {sizes.max():,} "
                f"rows, and the limit is max_part_size={self.max_part_size:,}. Fit on a sample, "
                f"raise n_estimators to {math.ceil(n_rows / self.max_part_size)} (each part needs "
                "a row of the rarer class), or raise max_part_size and wait."
            )
        rows, self.mean_, self.scale_ = standardize(rows)
        svm = SVC(C=self.C, kernel=self.kernel, gamma=self.gamma, random_state=next_seed(rng))
        shares = (rows.take(parts == part) for part in range(len(sizes)))
        self.estimators_ = in_threads(
            lambda own: clone(svm).fit(own.X, own.codes, own.weights), shares, self.n_jobs
        )
        self._fit_sigmoid(rows, parts, rng)

    def _fit_sigmoid(self, rows: NumericRows, parts: Indices, rng: np.random.Generator) -> None:
        shuffled = rng.permutation(len(parts))
        drawn = np.concatenate(
            [shuffled[rows.codes[shuffled] == code][:_SIGMOID_ROWS_PER_CLASS] for code in (0, 1)]
        )
        sample = rows.take(drawn)
        ratios = np.bincount(rows.codes, rows.weights) / np.bincount(sample.codes, sample.weights)
        sample = sample.reweighted(sample.weights * ratios[sample.codes])
        margins = self._margins(sample.X)
        margins[parts[drawn], np.arange(len(drawn))] = np.nan
        sample, mean, scale = standardize(replace(sample, X=np.nanmean(margins, axis=0)[:, None]))
        coef, intercept = ridge_logit(sample, alpha=1.0)
        self.slope_ = self._sign * float(coef[0] / scale[0])
        self.intercept_ = self._sign * intercept - self.slope_ * float(mean[0])

    def _margins(self, Z: Floats) -> Floats:
        margins = in_threads(lambda svm: svm.decision_function(Z), self.estimators_, self.n_jobs)
        return np.array(margins)

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return each row's log-odds of ``classes_[1]``, in shape (n_samples,)."""
        Z = (self._check_table(X) - self.mean_) / self.scale_
        return self.slope_ * self._margins(Z).mean(axis=0) + self.intercept_

"""A support vector machine for which running out of iterations is an expected outcome."""

import warnings
from typing import Self

from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from hetens._stored.state import Versioned
from hetens._utils.types import Table


class BoundedSVC(Versioned, SVC):
    """An ``SVC`` that records reaching ``max_iter``, where scikit-learn's warns.

    On overlapping classes the solver's time grows with ``C``, almost without limit. A search over
    large values needs a bound, and judges a fit that reached it on held-out rows like any other.
    The parameters are those of :class:`sklearn.svm.SVC`.

    Attributes
    ----------
    converged_ : bool
        Whether the solver finished within ``max_iter`` iterations.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> from hetens.pool import BoundedSVC
    >>> X, y = make_circles(200, noise=0.3, random_state=0)
    >>> BoundedSVC(C=2**15, max_iter=100).fit(X, y).converged_
    False
    """

    def fit(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit as ``SVC`` does, without its warning."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Solver terminated early", ConvergenceWarning)
            super().fit(X, y, sample_weight)
        self.converged_ = self.fit_status_ == 0
        return self

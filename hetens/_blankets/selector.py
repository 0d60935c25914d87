"""Select the columns in the target's Markov blanket."""

from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from hetens._blankets.independence import IndependenceTests
from hetens._blankets.ipc_mb import ipc_mb
from hetens._blankets.literal import LiteralTableEstimator, learn_states, state_codes
from hetens._rows.alignment import check_same_order
from hetens._rows.labelled import read_rows
from hetens._rows.metadata import as_counts
from hetens._utils.filters import warn
from hetens._utils.parameters import check_count, check_number
from hetens._utils.types import Mask, Table


class BlanketEstimator(LiteralTableEstimator):
    """The settings and first steps of an estimator that searches for a Markov blanket."""

    def __init__(
        self,
        *,
        n_bins: int = 5,
        strategy: str = "uniform",
        test: str = "chi2",
        alpha: float = 0.05,
        max_condition_size: int = 3,
        max_tests: int = 200_000,
    ) -> None:
        self.n_bins = n_bins
        self.strategy = strategy
        self.test = test
        self.alpha = alpha
        self.max_condition_size = max_condition_size
        self.max_tests = max_tests

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _check_settings(self) -> None:
        check_count(self.n_bins, "n_bins", least=2)
        check_count(self.max_condition_size, "max_condition_size", least=0)
        check_count(self.max_tests, "max_tests")
        check_number(self.alpha, "alpha", 0, 1, "()")
        if self.strategy not in ("uniform", "quantile"):
            raise ValueError(f"strategy must be 'uniform' or 'quantile'; got {self.strategy!r}.")
        if self.test not in ("chi2", "g2"):
            raise ValueError(f"test must be 'chi2' or 'g2'; got {self.test!r}.")

    def _prepare(
        self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> tuple[IndependenceTests, list[pd.Index], np.ndarray]:
        """Return tests on the columns and then the target, the columns' states, and the classes."""
        self._check_settings()
        table = self._read(X, reset=True)
        check_same_order(X=X, y=y, sample_weight=sample_weight)
        rows = read_rows(y, len(table), sample_weight=sample_weight)
        used = rows.weights > 0
        table, labels = table[used], rows.codes[used]
        # Weights that sum to 1 would count as one row, in which no test finds anything.
        weights = as_counts(rows.weights[used])

        states = [learn_states(table[name], weights, self.n_bins, self.strategy) for name in table]
        tests = IndependenceTests(
            [*(state_codes(table[s.name], s) for s in states), labels],
            [*map(len, states), len(rows.classes)],
            weights,
            test=self.test,
            alpha=self.alpha,
            max_condition_size=self.max_condition_size,
            max_tests=self.max_tests,
        )
        untestable = [s.name for v, s in enumerate(states) if not tests.is_testable(v, len(states))]
        if untestable:
            warn(
                f"The columns {untestable} have too many states to test on {len(labels)} rows, "
                "and are left out. Drop identifiers, group rare categories, and convert numbers "
                "held as text with pandas.to_numeric."
            )
        return tests, states, rows.classes


class MarkovBlanketSelector(SelectorMixin, BlanketEstimator):
    """Keep the columns in the target's Markov blanket, found by IPC-MB.

    The blanket holds the target's parents, its children, and its children's other parents (its
    spouses). Given these, the other columns say nothing more about the target. Unlike a filter
    that scores each column alone, the search drops redundant columns and keeps spouses.

    Numbers are binned for the search only: ``transform`` returns the columns as they came. Text,
    boolean and categorical columns are categories. A test skips the rows in which one of its
    variables is missing.
    A text column of numbers is read as numbers; as codes if all are whole and none is blank.

    Parameters
    ----------
    n_bins : int, default=5
        Bins per numeric column. A column with no more distinct values keeps them.
    strategy : {"uniform", "quantile"}, default="uniform"
        Bins of equal width, or of equal frequency, which suit skewed columns.
    test : {"chi2", "g2"}, default="chi2"
        The independence test: Pearson's chi-square, or the likelihood ratio.
    alpha : float, default=0.05
        Significance level of each test. A lower one gives a smaller blanket.
    max_condition_size : int, default=3
        The most variables with which to try to separate two others.
    max_tests : int, default=200_000
        A search that needs more tests, each one pass over the rows, raises a ``ValueError``.

    Attributes
    ----------
    markov_blanket_ : list of str
        Names of the selected columns, in the order of ``X``.
    spouses_ : list of str
        Those among them that matter only through a child that they share with the target.
    n_features_in_ : int
        Number of columns seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they had any. Otherwise they are called x0, x1, ...

    References
    ----------
    Fu and Desmarais (2008), as used by Brandusoiu and Toderean, "Churn prediction in the
    telecommunications sector using Bayesian networks".

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from hetens.preprocessing import MarkovBlanketSelector
    >>> rng = np.random.default_rng(0)
    >>> churn, outage, noise = rng.random((3, 2000)) < 0.3
    >>> X = pd.DataFrame({"called": churn | outage, "outage": outage, "noise": noise})
    >>> selector = MarkovBlanketSelector().fit(X, churn)
    >>> selector.markov_blanket_, selector.spouses_
    (['called', 'outage'], ['outage'])
    """

    def fit(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Find the blanket.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            Numbers and categories, which may be missing.
        y : array-like of shape (n_samples,)
            Class labels.
        sample_weight : array-like of shape (n_samples,), default=None
            How many rows each row counts as. Weights with a mean under 1 are scaled to 1.

        Returns
        -------
        self
        """
        tests, states, _ = self._prepare(X, y, sample_weight)
        blanket = ipc_mb(tests, len(states))
        self.markov_blanket_ = [states[v].name for v in blanket.members]
        self.spouses_ = [states[v].name for v in blanket.members if v not in blanket.neighbours]
        return self

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self, "markov_blanket_")
        return np.isin(self._column_names(), self.markov_blanket_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

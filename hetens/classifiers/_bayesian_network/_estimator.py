"""The Bayesian network classifier of Brandusoiu and Toderean."""

from math import prod
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from hetens._blankets.independence import IndependenceTests
from hetens._blankets.ipc_mb import ipc_mb
from hetens._blankets.literal import state_codes
from hetens._blankets.selector import BlanketEstimator
from hetens._rows.most_probable import MostProbableMixin
from hetens._utils.parameters import check_count, check_number
from hetens._utils.types import Floats, Table
from hetens.classifiers._bayesian_network._inference import Factor, posterior
from hetens.classifiers._bayesian_network._structure import learn_structure


class BayesianNetworkClassifier(MostProbableMixin, BlanketEstimator):
    """A discrete Bayesian network over the target and its Markov blanket.

    Numbers are binned, and so are dates, as days since 1970. Text, boolean and categorical columns
    are taken as they are. IPC-MB finds the blanket, the PC algorithm finds the edges inside it,
    and each variable's probability table is the posterior mean under a Dirichlet prior.
    A text column of numbers is read as numbers; as codes if all are whole and none is blank.

    At prediction, a missing value or an unseen category is summed out exactly, and a number goes
    to the nearest bin. In ``fit``, each test and table uses the rows that have all its variables.

    A variable gains a further parent only while 20 rows remain for each free parameter of its
    table. Past that the edge is turned round or, unless it is the target's, left out.

    Parameters
    ----------
    n_bins, strategy, test, alpha, max_condition_size, max_tests
        As in :class:`hetens.preprocessing.MarkovBlanketSelector`, with the same defaults. A lower
        ``alpha`` gives a sparser network.
    prior_strength : float, default=2.0
        Imaginary rows spread evenly over each table's cells. More of them smooth it more.
    max_table_size : int, default=1_000_000
        A table with more cells, in the network or in summing out one row's missing values,
        raises a ``ValueError`` before it is built.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels.
    target_name_ : str
        The target's name in the network: that of ``y``, or else "target". Underscores are
        appended until it differs from every column's.
    markov_blanket_ : list of str
        Names of the columns that the network uses, in the order of ``X``.
    edges_ : list of (str, str)
        The (parent, child) pairs. A direction is not a claim about cause.
    probability_tables_ : dict of str to DataFrame
        For the target and each member of its blanket, a table with one row per combination of
        the parents' states and one column per state of its own. Each row sums to one.
    n_features_in_, feature_names_in_
        The number of columns seen in ``fit``, and their names. Unnamed ones are called x0, x1, ...

    See Also
    --------
    hetens.preprocessing.MarkovBlanketSelector : IPC-MB alone, as a feature selector.

    References
    ----------
    Brandusoiu and Toderean, "Churn prediction in the telecommunications sector using Bayesian
    networks".

    Examples
    --------
    >>> import pandas as pd
    >>> from hetens.classifiers import BayesianNetworkClassifier
    >>> X = pd.DataFrame({"contract": ["monthly"] * 49 + ["yearly"] * 49})
    >>> y = pd.Series([1] * 29 + [0] * 20 + [1] * 4 + [0] * 45, name="churn")
    >>> network = BayesianNetworkClassifier().fit(X, y)
    >>> network.edges_
    [('churn', 'contract')]
    >>> new = pd.DataFrame({"contract": ["monthly", "weekly", None]})
    >>> network.predict_proba(new)[:, 1].round(2)
    array([0.59, 0.34, 0.34])
    """

    def __init__(
        self,
        *,
        n_bins: int = 5,
        strategy: str = "uniform",
        test: str = "chi2",
        alpha: float = 0.05,
        prior_strength: float = 2.0,
        max_condition_size: int = 3,
        max_tests: int = 200_000,
        max_table_size: int = 1_000_000,
    ) -> None:
        super().__init__(
            n_bins=n_bins,
            strategy=strategy,
            test=test,
            alpha=alpha,
            max_condition_size=max_condition_size,
            max_tests=max_tests,
        )
        self.prior_strength = prior_strength
        self.max_table_size = max_table_size

    def fit(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the blanket, the edges and the tables.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            Numbers and categories, which may be missing.
        y : array-like of shape (n_samples,)
            Class labels.
        sample_weight : array-like of shape (n_samples,), default=None
            How many rows each row counts as, in the tests too. Weights with a mean under 1 are
            scaled to 1.

        Returns
        -------
        self
        """
        check_count(self.max_table_size, "max_table_size")
        check_number(self.prior_strength, "prior_strength", ends="()")
        tests, states, self.classes_ = self._prepare(X, y, sample_weight)
        target = len(states)
        self.target_name_ = _name_target(y, [s.name for s in states])
        states.append(pd.Index(self.classes_, name=self.target_name_))

        parents = learn_structure(tests, ipc_mb(tests, target))
        self.markov_blanket_ = [states[v].name for v in parents if v != target]
        self.edges_ = [(states[u].name, states[v].name) for v in parents for u in parents[v]]
        self.probability_tables_ = {
            states[v].name: self._estimate(tests, states, [*parents[v], v]) for v in parents
        }
        return self

    def _estimate(
        self, tests: IndependenceTests, states: list[pd.Index], family: list[int]
    ) -> pd.DataFrame:
        """Estimate the table of the last variable in ``family`` given the others."""
        *given, own = (states[v] for v in family)
        size = prod(tests.sizes[v] for v in family)
        if size > self.max_table_size:
            raise ValueError(
                f"The probability table of {own.name!r} given {[s.name for s in given]} would "
                f"have {size} cells, over max_table_size={self.max_table_size}. Lower n_bins or "
                "alpha, group rare categories, or raise max_table_size."
            )
        counts = tests.counts(family).reshape(-1, len(own)) + self.prior_strength / size
        if len(given) > 1:
            index = pd.MultiIndex.from_product(given)
        else:
            index = given[0] if given else pd.Index(["probability"])
        return pd.DataFrame(counts / counts.sum(axis=1, keepdims=True), index=index, columns=own)

    def predict_proba(self, X: Table) -> Floats:
        """Return the probabilities of ``classes_`` given what is known of each row of ``X``."""
        check_is_fitted(self, "probability_tables_")
        columns = self._read(X, reset=False)
        tables = self.probability_tables_
        if not self.markov_blanket_:
            return np.tile(tables[self.target_name_].to_numpy(), (len(columns), 1))
        factors = {}
        for name, table in tables.items():
            scope = [*(parent for parent, child in self.edges_ if child == name), name]
            shape = [tables[v].shape[1] for v in scope]
            factors[name] = Factor(scope, np.log(table.to_numpy()).reshape(shape))
        evidence = {v: state_codes(columns[v], tables[v].columns) for v in self.markov_blanket_}
        return posterior(factors, evidence, self.target_name_, self.max_table_size)


def _name_target(y: ArrayLike, taken: list[str]) -> str:
    name = getattr(y, "name", None)
    if not (isinstance(name, str) and name):
        name = "target"
    while name in taken:
        name += "_"
    return name

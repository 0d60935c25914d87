"""Tests of conditional independence between discrete variables."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import prod

import numpy as np
from scipy.special import chdtrc, xlogy

from hetens._utils.deadline import check_deadline
from hetens._utils.types import Floats, Indices

ROWS_PER_PARAMETER = 5
MAX_PARAMETERS = 100_000
# A small table is cheap and its test is all the evidence that a few rows can give.
ALWAYS_TESTED = 20
# Sets of two or more come from this many variables, or their number would explode.
MAX_CONDITIONERS = 10


@dataclass
class IndependenceTests:
    """Count and test the variables of one data set, each known by its position.

    ``codes[v]`` holds variable ``v``'s state in each row, or ``sizes[v]`` where it is missing.
    """

    codes: Sequence[Indices]
    sizes: Sequence[int]
    weights: Floats
    test: str
    alpha: float
    max_condition_size: int
    max_tests: int

    def __post_init__(self) -> None:
        self.max_parameters = min(self.weights.sum() / ROWS_PER_PARAMETER, MAX_PARAMETERS)
        self._widths = [size + (size in self.codes[v]) for v, size in enumerate(self.sizes)]
        self._results: dict[tuple[int, ...], tuple[float, float] | None] = {}

    def counts(self, variables: Sequence[int]) -> Floats:
        """Return the contingency table of the rows in which all ``variables`` are known."""
        shape = [self._widths[v] for v in variables]
        cells = self.codes[variables[0]].copy()
        for v in variables[1:]:
            cells *= self._widths[v]
            cells += self.codes[v]
        table = np.bincount(cells, self.weights, prod(shape)).astype(float).reshape(shape)
        return table[tuple(slice(self.sizes[v]) for v in variables)]

    def is_testable(self, a: int, b: int) -> bool:
        """Tell whether two variables have few enough states to be tested at all."""
        return self._dof(a, b, ()) <= max(self.max_parameters, ALWAYS_TESTED)

    def weakness(self, a: int, b: int, given: Iterable[int] = ()) -> tuple[float, float]:
        """Return a key that sorts the strongest dependence first, and an untested one last."""
        return self._result(a, b, given) or (1.0, 0.0)

    def dependent(self, a: int, b: int, given: Iterable[int] = ()) -> bool:
        """Tell whether a test can be made, and rejects independence."""
        return self.weakness(a, b, given)[0] <= self.alpha

    def separator(self, a: int, b: int, among: Sequence[int], size: int) -> frozenset[int] | None:
        """Return the first ``size`` variables given which ``a`` and ``b`` test as independent.

        ``among`` holds the variables most strongly tied to ``a`` first.
        """
        if size == 0:
            return None if self.dependent(a, b) else frozenset()
        for given in combinations(among if size == 1 else among[:MAX_CONDITIONERS], size):
            result = self._result(a, b, given)
            if result is not None and result[0] > self.alpha:
                return frozenset(given)
        return None

    def _result(self, a: int, b: int, given: Iterable[int]) -> tuple[float, float] | None:
        key = (*sorted((a, b)), *sorted(given))
        if key not in self._results:
            check_deadline()
            if len(self._results) >= self.max_tests:
                raise ValueError(
                    f"The search needs more than max_tests={self.max_tests} independence tests. "
                    "Give fewer columns (SelectKBest), lower max_condition_size or alpha, or "
                    "raise max_tests."
                )
            self._results[key] = self._run(key[0], key[1], key[2:])
        return self._results[key]

    def _dof(self, a: int, b: int, given: Sequence[int]) -> int:
        return (self.sizes[a] - 1) * (self.sizes[b] - 1) * prod(self.sizes[v] for v in given)

    def _run(self, a: int, b: int, given: Sequence[int]) -> tuple[float, float] | None:
        """Return the p-value and minus the statistic's z-score; None if rows are too few."""
        dof = self._dof(a, b, given)
        if dof <= 0 or (dof > self.max_parameters if given else not self.is_testable(a, b)):
            return None
        observed = self.counts([a, b, *given]).reshape(self.sizes[a], self.sizes[b], -1)
        if given and observed.sum() < ROWS_PER_PARAMETER * dof:
            return None
        statistic, dof = chi_square(observed, self.test)
        if dof == 0:
            return 1.0, 0.0
        # The z-score orders dependences so strong that their p-values underflow to zero.
        return chdtrc(dof, statistic), (dof - statistic) / (2 * dof) ** 0.5


def chi_square(observed: Floats, test: str) -> tuple[float, int]:
    """Sum a statistic and its degrees of freedom over the strata on the last of three axes.

    The empty rows and columns of a stratum add no degrees of freedom.
    """
    rows, columns = observed.sum(axis=1), observed.sum(axis=0)
    totals = rows.sum(axis=0)
    used = totals > 0
    dof = (((rows > 0).sum(axis=0) - 1) * ((columns > 0).sum(axis=0) - 1))[used].sum()
    expected = rows[:, None] * (columns / np.where(used, totals, 1))
    possible = expected > 0
    observed, expected = observed[possible], expected[possible]
    if test == "g2":
        return max(2 * xlogy(observed, observed / expected).sum(), 0.0), int(dof)
    return ((observed - expected) ** 2 / expected).sum(), int(dof)

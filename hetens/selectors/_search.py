"""One run of a search: it scores candidates, keeps the best, and ends when the budget does."""

import math
from time import monotonic
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hetens._scoring.any_scorer import own_pos_label
from hetens._scoring.objective import Objective, make_objective
from hetens.selectors._inputs import Floats, SelectionRows

# Negative weights count as zero. With a wall at zero, a population that has dropped a member
# would lose all spread there, and could never take that member back.
BOX = (-1, 1)
_CANDIDATES_PER_CLOCK_CHECK = 32


class StopSearch(Exception):
    """Unwinds a search, through any library's loop, when its budget or patience runs out."""


def prepare_objective(rows: SelectionRows, scoring: Any, pos_label: Any) -> Objective:
    """Return a function from rows of weights to their scores."""
    P = rows.P
    if pos_label is None and P.ndim == 2 and own_pos_label(scoring) == rows.labels.classes[0]:
        P = 1 - P  # it is the second class's, and the scorer asks for the first's
    return make_objective(
        P, rows.labels, scoring, sample_weight=rows.sample_weight, clv=rows.clv, pos_label=pos_label
    )


class Search:
    """What a search selector's ``_search`` method works with. The selector builds it.

    Attributes
    ----------
    n_members : int
        The length of a candidate.
    rng : numpy.random.Generator
        The only source of randomness that a search should use.
    best_weights : ndarray of shape (n_members,)
        The best blend scored so far; the first of equals.
    best_score : float
        Its score.
    n_evals : int
        The number of candidates scored so far.
    """

    def __init__(self, objective: Objective, n_members: int, rng: np.random.Generator) -> None:
        self.n_members = n_members
        self.rng = rng
        self.best_weights: Floats = np.full(n_members, 1 / n_members)
        self.best_score = -math.inf
        self.n_evals = 0
        self._objective = objective
        self._history: list[float] = []
        self._history_evals: list[int] = []
        self._best_member = 0
        self._min_weight = 0.0
        self._max_evals: int | None = None
        self._deadline: float | None = None
        self._patience: int | None = None

    def score(self, candidates: ArrayLike) -> Floats:
        """Score blends, and remember the best. Many at once is faster than one at a time.

        Parameters
        ----------
        candidates : array-like of shape (n_candidates, n_members)
            Weights on any scale. Those that are negative, or under ``min_weight`` times the row's
            largest, count as zero. A row with no positive weight is the plain average.

        Returns
        -------
        ndarray of shape (n_candidates,)
            Higher is better. When the budget is spent, the search ends here instead.
        """
        weights = self._to_weights(np.asarray(candidates, dtype=np.float64))
        if self._deadline is None:
            return self._score_weights(weights)
        blocks = np.array_split(weights, math.ceil(len(weights) / _CANDIDATES_PER_CLOCK_CHECK))
        return np.concatenate([self._score_weights(block) for block in blocks])

    def end_iteration(self) -> None:
        """Add an entry to the history. When patience has run out, the search ends here."""
        self._record()
        history, patience = self._history, self._patience
        if (
            patience is not None
            and len(history) > patience
            and history[-1] <= history[-1 - patience]
        ):
            raise StopSearch

    def initial_population(self, size: int) -> Floats:
        """Return ``size`` candidates in [0, 1]: the plain average, the best member, random ones."""
        # Uniform draws would all be close to the plain average; powers make some of them sparse.
        powers = self.n_members ** self.rng.random((size, 1))
        population = self.rng.random((size, self.n_members)) ** powers
        population[:1] = 0.5
        population[1:2] = np.arange(self.n_members) == self._best_member
        return population

    def _start(
        self, min_weight: float, max_evals: int | None, max_time: float | None, patience: int | None
    ) -> None:
        """Score each member and the plain average, whatever the budget; then impose the limits."""
        deadline = None if max_time is None else monotonic() + max_time
        scores = self.score(np.vstack([np.eye(self.n_members), np.ones(self.n_members)]))
        self._best_member = int(scores[:-1].argmax())
        self._record()
        self._min_weight, self._max_evals = min_weight, max_evals
        self._deadline, self._patience = deadline, patience

    def _record(self) -> None:
        if not self._history_evals or self.n_evals > self._history_evals[-1]:
            self._history.append(self.best_score)
            self._history_evals.append(self.n_evals)

    def _to_weights(self, candidates: Floats) -> Floats:
        if candidates.ndim != 2 or candidates.shape[1] != self.n_members:
            raise ValueError(
                f"candidates must have shape (n_candidates, {self.n_members}), "
                f"not {candidates.shape}."
            )
        largest = candidates.max(axis=1, keepdims=True)
        weights = np.where(candidates < self._min_weight * largest, 0.0, candidates)
        if largest.min() <= 0:
            weights[largest[:, 0] <= 0] = 1
        weights /= weights.sum(axis=1, keepdims=True)
        return weights

    def _score_weights(self, weights: Floats) -> Floats:
        room = len(weights) if self._max_evals is None else self._max_evals - self.n_evals
        if room <= 0 or (self._deadline is not None and monotonic() >= self._deadline):
            raise StopSearch
        scores = self._objective(weights[:room])
        self.n_evals += len(scores)
        best = scores.argmax()
        if scores[best] > self.best_score:
            self.best_score, self.best_weights = float(scores[best]), weights[best].copy()
        if room < len(weights):
            raise StopSearch
        return scores

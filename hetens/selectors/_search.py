"""The base classes of the selectors that maximise a score, and one run of their search."""

import math
from contextlib import suppress
from time import monotonic

import numpy as np
from numpy.typing import ArrayLike

from hetens._rows.labelled import LabelledRows
from hetens._scoring.objective import Objective
from hetens._utils.parameters import check_count, check_number
from hetens._utils.types import Floats, Label, Scoring
from hetens.selectors._base import BaseSelector, SeedOrGenerator, make_generator, prepare_objective

# Negative weights count as zero. With a wall at zero, a population that has dropped a member
# would lose all spread there, and could never take that member back.
BOX = (-1, 1)
_CANDIDATES_PER_CLOCK_CHECK = 32
_ROUNDING = 1e-12  # Sums in another order can part equal scores by up to this share of them.


def beats(score: float, other: float) -> bool:
    """Tell whether a score is higher than another by more than rounding."""
    return score > other and not math.isclose(score, other, rel_tol=_ROUNDING)


def first_best(scores: Floats) -> int:
    """Return the position of the first score that no other beats. Scores may be infinite."""
    return int(np.isclose(scores, scores.max(), rtol=_ROUNDING, atol=0).argmax())


class StopSearch(Exception):
    """Unwinds a search, through any library's loop, when its budget or patience runs out."""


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
        best, patience = self._history, self._patience
        if patience is not None and len(best) > patience and best[-1] <= best[-1 - patience]:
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
        self._best_member = first_best(scores[:-1])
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
        if beats(scores.max(), self.best_score):
            best = first_best(scores)
            self.best_score, self.best_weights = float(scores[best]), weights[best].copy()
        if room < len(weights):
            raise StopSearch
        return scores


class BaseSearchSelector(BaseSelector):
    """Base class of selectors that score candidate blends and keep a good one.

    A subclass implements one method, ``_search(search)``. It gets a :class:`Search`, scores
    candidates with it, and returns weights, or None for the best candidate scored.

    Parameters
    ----------
    scoring : str or scorer, default=None
        What to maximise: a name in :mod:`hetens.metrics`, a scikit-learn scorer's name, or a
        scorer. None means AUC or, in an ensemble, the ensemble's ``scoring``.
    pos_label : int, str or bool, default=None
        The class that means churn; see :class:`BaseSelector`.
    random_state : int, RandomState or Generator, default=None
        An integer makes the result repeatable.

    Attributes
    ----------
    n_evals_ : int
        The number of candidates scored.
    history_ : ndarray of shape (n_iterations,)
        The best score so far, after each iteration. It is measured on the rows that chose the
        blend, so it shows convergence and is no estimate of performance.
    history_evals_ : ndarray of shape (n_iterations,)
        The number of candidates scored by each entry of ``history_``.

    Examples
    --------
    >>> import numpy as np
    >>> from hetens.selectors import BaseSearchSelector
    >>> class TopTwo(BaseSearchSelector):
    ...     def _search(self, search):
    ...         scores = search.score(np.eye(search.n_members))
    ...         return scores >= np.sort(scores)[-2]
    >>> TopTwo().fit([[0.2, 0.6, 0.3], [0.8, 0.4, 0.7]], [0, 1]).weights_
    array([0.5, 0. , 0.5])
    """

    def __init__(
        self,
        *,
        scoring: Scoring = None,
        pos_label: Label | None = None,
        random_state: SeedOrGenerator = None,
    ) -> None:
        super().__init__(pos_label=pos_label)
        self.scoring = scoring
        self.random_state = random_state

    def _search(self, search: Search) -> ArrayLike | None:
        raise NotImplementedError(f"{type(self).__name__} must implement _search(search).")

    def _check_settings(self) -> None:
        """Raise if a parameter is invalid. Runs before anything is scored."""

    def _run(self, search: Search) -> ArrayLike | None:
        return self._search(search)

    def _fit(self, P: Floats, rows: LabelledRows) -> None:
        self._check_settings()
        objective = prepare_objective(P, rows, self.scoring)
        search = Search(objective, self.n_features_in_, make_generator(self.random_state))
        weights = self._run(search)
        search._record()
        self.n_evals_ = search.n_evals
        self.history_ = np.array(search._history)
        self.history_evals_ = np.array(search._history_evals)
        self._set_weights(search.best_weights if weights is None else weights)


class BaseMetaheuristicSelector(BaseSearchSelector):
    """Base class of searches that run on a budget and select by dropping small weights.

    Each member and the plain average are scored first, as the first entry of ``history_``, so on
    the selection rows the result is no worse than any of them. Then ``_search(search)`` runs until
    it returns or a limit ends it, and the best candidate scored is kept.

    Parameters
    ----------
    max_evals : int, default=None
        The most candidates to score. The first ``n_members + 1`` are scored in any case.
    max_time : float, default=None
        The most seconds to search for. The result then depends on the machine's speed.
    patience : int or None, default=50
        Stop after this many iterations in a row without a better score. None never does.
    min_weight : float, default=0.05
        A weight under this share of a candidate's largest becomes zero before it is scored.
    scoring, pos_label, random_state
        See :class:`BaseSearchSelector`.

    Examples
    --------
    >>> from hetens.selectors import BaseMetaheuristicSelector
    >>> class RandomSearch(BaseMetaheuristicSelector):
    ...     def _search(self, search):
    ...         while True:
    ...             search.score(search.rng.random((30, search.n_members)))
    ...             search.end_iteration()
    >>> RandomSearch(max_evals=100).fit([[0.2, 0.6], [0.8, 0.4]], [0, 1]).n_evals_
    100
    """

    def __init__(
        self,
        *,
        max_evals: int | None = None,
        max_time: float | None = None,
        patience: int | None = 50,
        min_weight: float = 0.05,
        scoring: Scoring = None,
        pos_label: Label | None = None,
        random_state: SeedOrGenerator = None,
    ) -> None:
        super().__init__(scoring=scoring, pos_label=pos_label, random_state=random_state)
        self.max_evals = max_evals
        self.max_time = max_time
        self.patience = patience
        self.min_weight = min_weight

    def _run(self, search: Search) -> None:
        for name in ("max_evals", "patience"):
            if getattr(self, name) is not None:
                check_count(getattr(self, name), name)
        if self.max_time is not None:
            check_number(self.max_time, "max_time", ends="[]")
        check_number(self.min_weight, "min_weight", 0, 1, "[]")
        search._start(self.min_weight, self.max_evals, self.max_time, self.patience)
        if search.n_members > 1:
            with suppress(StopSearch):
                self._search(search)

"""Generalised simulated annealing."""

from itertools import count

import numpy as np
from scipy.optimize import dual_annealing

from hetens._utils.parameters import check_count, check_number
from hetens._utils.types import Floats, Label, Scoring
from hetens.selectors._base import SeedOrGenerator
from hetens.selectors._search import BaseMetaheuristicSelector, Search


class SimulatedAnnealingSelector(BaseMetaheuristicSelector):
    """Generalised simulated annealing (``"gsa"``; Tsallis and Stariolo, 1996), on SciPy.

    One blend takes heavy-tailed jumps, and accepts a worse score less often as it cools. An
    iteration is two jumps per member at one temperature. There is no gradient search on top,
    since ranking metrics are flat between their steps.

    Parameters
    ----------
    n_iterations : int, default=500
        The most iterations.
    temperature : float, default=0.5
        The temperature at the start.
    visit : float, default=2.7
        Between 1 and 3; higher gives the jumps heavier tails.
    accept : float, default=-5.0
        Negative; lower accepts a worse score less often.
    patience : int or None, default=50
        Stop after this many iterations in a row without a better score. None never does.
    max_evals, max_time, min_weight, scoring, pos_label, random_state
        See :class:`BaseMetaheuristicSelector`, and its bases for the fitted attributes.

    Examples
    --------
    >>> from hetens.selectors import SimulatedAnnealingSelector
    >>> P = [[0.1, 0.6], [0.6, 0.1], [0.5, 0.5]]  # alone, each member has an AUC of 0.5
    >>> SimulatedAnnealingSelector(max_evals=500, random_state=0).fit(P, [0, 0, 1]).weights_
    array([0.5, 0.5])
    """

    def __init__(
        self,
        *,
        n_iterations: int = 500,
        temperature: float = 0.5,
        visit: float = 2.7,
        accept: float = -5.0,
        max_evals: int | None = None,
        max_time: float | None = None,
        patience: int | None = 50,
        min_weight: float = 0.05,
        scoring: Scoring = None,
        pos_label: Label | None = None,
        random_state: SeedOrGenerator = None,
    ) -> None:
        super().__init__(
            max_evals=max_evals,
            max_time=max_time,
            patience=patience,
            min_weight=min_weight,
            scoring=scoring,
            pos_label=pos_label,
            random_state=random_state,
        )
        self.n_iterations = n_iterations
        self.temperature = temperature
        self.visit = visit
        self.accept = accept

    def _check_settings(self) -> None:
        check_count(self.n_iterations, "n_iterations")
        check_number(self.temperature, "temperature", ends="()")
        check_number(self.visit, "visit", 1, 3, "()")
        check_number(self.accept, "accept", -np.inf, 0, "()")

    def _search(self, search: Search) -> None:
        jumps = count()

        def energy(position: Floats) -> float:
            # SciPy wraps a jump round the box. Mirrored at zero, its two edges are the same blend.
            score = search.score(np.abs(position)[None])[0]
            jump = next(jumps)
            if jump and jump % (2 * search.n_members) == 0:
                search.end_iteration()
            return -score

        dual_annealing(
            energy,
            bounds=[(-1, 1)] * search.n_members,
            maxiter=self.n_iterations,
            initial_temp=self.temperature,
            visit=self.visit,
            accept=self.accept,
            no_local_search=True,
            x0=search.best_weights / search.best_weights.max(),
            rng=search.rng,
        )

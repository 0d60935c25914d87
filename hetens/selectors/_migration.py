"""The self-organising migrating algorithm."""

import numpy as np

from hetens._utils.parameters import check_count, check_number
from hetens._utils.types import Label, Scoring
from hetens.selectors._base import SeedOrGenerator
from hetens.selectors._search import BOX, BaseMetaheuristicSelector, Search


class SelfOrganizingMigrationSelector(BaseMetaheuristicSelector):
    """The self-organising migrating algorithm, all to one (``"soma"``; Zelinka, 2004).

    In a migration every individual steps towards the best one and past it, in a random few of
    its weights at each step, and settles at the best place on its path.

    Parameters
    ----------
    population_size : int, default=10
        The number of individuals.
    n_migrations : int, default=300
        The most migrations.
    path_length : float, default=3.0
        The length of a path, as a multiple of the distance to the leader.
    step_length : float, default=0.11
        The length of a step, in the same unit.
    perturbation_rate : float, default=0.1
        The chance that a weight moves in a step. At least one does.
    min_absolute_spread : float, default=0.0
        Stop when the best and worst scores differ by less than this.
    min_relative_spread : float, default=0.001
        Stop when they differ by less than this share of their difference at the start.
    patience : int or None, default=20
        Stop after this many migrations in a row without a better score. None never does.
    max_evals, max_time, min_weight, scoring, pos_label, random_state
        See :class:`BaseMetaheuristicSelector`, and its bases for the fitted attributes.

    Examples
    --------
    >>> from hetens.selectors import SelfOrganizingMigrationSelector
    >>> P = [[0.1, 0.6], [0.6, 0.1], [0.5, 0.5]]  # alone, each member has an AUC of 0.5
    >>> SelfOrganizingMigrationSelector(max_evals=500, random_state=0).fit(P, [0, 0, 1]).weights_
    array([0.5, 0.5])
    """

    def __init__(
        self,
        *,
        population_size: int = 10,
        n_migrations: int = 300,
        path_length: float = 3.0,
        step_length: float = 0.11,
        perturbation_rate: float = 0.1,
        min_absolute_spread: float = 0.0,
        min_relative_spread: float = 0.001,
        max_evals: int | None = None,
        max_time: float | None = None,
        patience: int | None = 20,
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
        self.population_size = population_size
        self.n_migrations = n_migrations
        self.path_length = path_length
        self.step_length = step_length
        self.perturbation_rate = perturbation_rate
        self.min_absolute_spread = min_absolute_spread
        self.min_relative_spread = min_relative_spread

    def _check_settings(self) -> None:
        check_count(self.population_size, "population_size", least=2)
        check_count(self.n_migrations, "n_migrations")
        check_number(self.path_length, "path_length", ends="()")
        check_number(self.step_length, "step_length", 0, self.path_length, "(]")
        check_number(self.perturbation_rate, "perturbation_rate", 0, 1, "[]")
        check_number(self.min_absolute_spread, "min_absolute_spread")
        check_number(self.min_relative_spread, "min_relative_spread")

    def _search(self, search: Search) -> None:
        positions = search.initial_population(self.population_size)
        scores = search.score(positions)
        first_spread = float(np.ptp(scores))
        least_spread = max(self.min_absolute_spread, self.min_relative_spread * first_spread)
        steps = self.step_length * np.arange(1, int(self.path_length / self.step_length + 1e-9) + 1)
        for _ in range(self.n_migrations):
            leader = scores.argmax()
            followers = np.delete(np.arange(self.population_size), leader)
            draws = search.rng.random((len(followers), len(steps), search.n_members))
            moving = (draws < self.perturbation_rate) | (draws == draws.min(axis=2, keepdims=True))
            starts = positions[followers, None]
            paths = starts + steps[:, None] * (positions[leader] - starts) * moving
            paths = paths.clip(*BOX)
            found = search.score(paths.reshape(-1, search.n_members)).reshape(len(followers), -1)
            for follower, path, path_scores in zip(followers, paths, found, strict=True):
                best = path_scores.argmax()
                if path_scores[best] > scores[follower]:
                    positions[follower], scores[follower] = path[best], path_scores[best]
            search.end_iteration()
            if np.ptp(scores) < least_spread:
                break

"""Particle swarm optimisation."""

import math

import numpy as np

from hetens._utils.parameters import check_count, check_number
from hetens._utils.types import Label, Scoring
from hetens.selectors._base import SeedOrGenerator
from hetens.selectors._libraries import load_pyswarms
from hetens.selectors._search import BOX, BaseMetaheuristicSelector, Search

_INERTIA = 1 / (2 * math.log(2))
_ACCELERATION = 0.5 + math.log(2)


class ParticleSwarmSelector(BaseMetaheuristicSelector):
    """Particle swarm optimisation (``"pso"``; Kennedy and Eberhart, 1995), on PySwarms.

    Each particle keeps some of its velocity, and is drawn to its own best position and the swarm's.

    Parameters
    ----------
    n_particles : int, default=40
        The size of the swarm.
    n_iterations : int, default=500
        The most moves of the swarm.
    inertia : float, default=1 / (2 ln 2)
        The share of its velocity that a particle keeps.
    cognitive, social : float, default=0.5 + ln 2
        The accelerations towards the particle's best position and the swarm's.
    patience : int or None, default=50
        Stop after this many iterations in a row without a better score. None never does.
    max_evals, max_time, min_weight, scoring, pos_label, random_state
        See :class:`BaseMetaheuristicSelector`, and its bases for the fitted attributes.

    Examples
    --------
    >>> from hetens.selectors import ParticleSwarmSelector
    >>> P = [[0.1, 0.6], [0.6, 0.1], [0.5, 0.5]]  # alone, each member has an AUC of 0.5
    >>> ParticleSwarmSelector(max_evals=500, random_state=0).fit(P, [0, 0, 1]).weights_
    array([0.5, 0.5])
    """

    def __init__(
        self,
        *,
        n_particles: int = 40,
        n_iterations: int = 500,
        inertia: float = _INERTIA,
        cognitive: float = _ACCELERATION,
        social: float = _ACCELERATION,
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
        self.n_particles = n_particles
        self.n_iterations = n_iterations
        self.inertia = inertia
        self.cognitive = cognitive
        self.social = social

    def _check_settings(self) -> None:
        check_count(self.n_particles, "n_particles", least=2)
        check_count(self.n_iterations, "n_iterations")
        check_number(self.inertia, "inertia", 0, 1, "[]")
        check_number(self.cognitive, "cognitive")
        check_number(self.social, "social")

    def _search(self, search: Search) -> None:
        backend, rng = load_pyswarms(), search.rng
        start = search.initial_population(self.n_particles)
        swarm = backend.Swarm(
            position=start,
            velocity=(rng.random(start.shape) - start) / 2,
            pbest_cost=-search.score(start),
        )
        for _ in range(self.n_iterations):
            swarm.best_pos = swarm.pbest_pos[swarm.pbest_cost.argmin()]
            # PySwarms' own velocity update draws from NumPy's global generator.
            swarm.velocity = (
                self.inertia * swarm.velocity
                + self.cognitive * rng.random(start.shape) * (swarm.pbest_pos - swarm.position)
                + self.social * rng.random(start.shape) * (swarm.best_pos - swarm.position)
            )
            swarm.position = backend.compute_position(swarm, BOX, lambda x, box: np.clip(x, *box))
            swarm.current_cost = -search.score(swarm.position)
            swarm.pbest_pos, swarm.pbest_cost = backend.compute_pbest(swarm)
            search.end_iteration()

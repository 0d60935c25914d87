"""A real-valued genetic algorithm."""

import random
from typing import NamedTuple

import numpy as np

from hetens._utils.parameters import check_count, check_number
from hetens._utils.types import Floats, Label, Scoring
from hetens.selectors._base import SeedOrGenerator
from hetens.selectors._libraries import deap_operators
from hetens.selectors._search import BaseMetaheuristicSelector, Search

_BLEND_ALPHA = 0.5
_MUTATION_SIGMA = 0.3


class _Individual(NamedTuple):
    genes: list[float]
    fitness: float


class GeneticSelector(BaseMetaheuristicSelector):
    """A real-valued genetic algorithm (``"ga"``; Zhou et al., 2002), on DEAP.

    Parents win binary tournaments. Their children come from blend crossover and Gaussian mutation,
    and replace everybody but the elite.

    Parameters
    ----------
    population_size : int, default=None
        None is seven per member.
    n_generations : int, default=500
        The most generations.
    mutation_rate : float, default=0.033
        The chance that a gene mutates.
    elitism : float, default=0.05
        The share of the population that survives unchanged; at least one individual does.
    patience : int or None, default=30
        Stop after this many generations in a row without a better score. None never does.
    max_evals, max_time, min_weight, scoring, pos_label, random_state
        See :class:`BaseMetaheuristicSelector`, and its bases for the fitted attributes.

    Examples
    --------
    >>> from hetens.selectors import GeneticSelector
    >>> P = [[0.1, 0.6], [0.6, 0.1], [0.5, 0.5]]  # alone, each member has an AUC of 0.5
    >>> GeneticSelector(max_evals=500, random_state=0).fit(P, [0, 0, 1]).weights_
    array([0.5, 0.5])
    """

    def __init__(
        self,
        *,
        population_size: int | None = None,
        n_generations: int = 500,
        mutation_rate: float = 0.033,
        elitism: float = 0.05,
        max_evals: int | None = None,
        max_time: float | None = None,
        patience: int | None = 30,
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
        self.n_generations = n_generations
        self.mutation_rate = mutation_rate
        self.elitism = elitism

    def _check_settings(self) -> None:
        if self.population_size is not None:
            check_count(self.population_size, "population_size", least=2)
        check_count(self.n_generations, "n_generations")
        check_number(self.mutation_rate, "mutation_rate", 0, 1, "[]")
        check_number(self.elitism, "elitism", 0, 1)

    def _search(self, search: Search) -> None:
        generator = random.Random(int(search.rng.integers(2**63)))
        tools = deap_operators(
            generator, "selBest", "selRandom", "selTournament", "cxBlend", "mutGaussian"
        )
        size = self.population_size or 7 * search.n_members
        n_elite = max(1, int(self.elitism * size))

        def evaluate(genes: Floats | list[list[float]]) -> list[_Individual]:
            genes = np.clip(genes, 0, 1)
            return list(map(_Individual, genes.tolist(), search.score(genes).tolist()))

        population = evaluate(search.initial_population(size))
        for _ in range(self.n_generations):
            parents = tools.selTournament(population, size - n_elite, tournsize=2)
            children = [parent.genes.copy() for parent in parents]
            for first, second in zip(children[::2], children[1::2], strict=False):
                tools.cxBlend(first, second, _BLEND_ALPHA)
            for child in children:
                tools.mutGaussian(child, 0.0, _MUTATION_SIGMA, self.mutation_rate)
            population = tools.selBest(population, n_elite) + evaluate(children)
            search.end_iteration()

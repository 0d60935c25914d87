"""Differential evolution."""

from itertools import count

from scipy.optimize import differential_evolution

from hetens._utils.parameters import check_count, check_number
from hetens._utils.types import Floats, Label, Scoring
from hetens.selectors._base import SeedOrGenerator
from hetens.selectors._search import BOX, BaseMetaheuristicSelector, Search


class DifferentialEvolutionSelector(BaseMetaheuristicSelector):
    """Differential evolution, rand/1/bin (``"de"``; Storn and Price, 1997), on SciPy.

    For each individual, take a random one and add the difference of two others. Crossing the
    individual with that gives a trial, which replaces it unless the trial scores worse.

    Parameters
    ----------
    population_size : int, default=100
        The number of individuals, at least five.
    n_generations : int, default=500
        The most generations.
    crossover_rate : float, default=0.6938
        The chance that a weight comes from the moved individual.
    step_size : float, default=0.9314
        The multiple of the difference.
    patience : int or None, default=100
        Stop after this many generations in a row without a better score. None never does.
    max_evals, max_time, min_weight, scoring, pos_label, random_state
        See :class:`BaseMetaheuristicSelector`, and its bases for the fitted attributes.

    Examples
    --------
    >>> from hetens.selectors import DifferentialEvolutionSelector
    >>> P = [[0.1, 0.6], [0.6, 0.1], [0.5, 0.5]]  # alone, each member has an AUC of 0.5
    >>> DifferentialEvolutionSelector(max_evals=500, random_state=0).fit(P, [0, 0, 1]).weights_
    array([0.5, 0.5])
    """

    def __init__(
        self,
        *,
        population_size: int = 100,
        n_generations: int = 500,
        crossover_rate: float = 0.6938,
        step_size: float = 0.9314,
        max_evals: int | None = None,
        max_time: float | None = None,
        patience: int | None = 100,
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
        self.crossover_rate = crossover_rate
        self.step_size = step_size

    def _check_settings(self) -> None:
        check_count(self.population_size, "population_size", least=5)
        check_count(self.n_generations, "n_generations")
        check_number(self.crossover_rate, "crossover_rate", 0, 1, "[]")
        check_number(self.step_size, "step_size", 0, 2)

    def _search(self, search: Search) -> None:
        generations = count()

        def costs(population: Floats) -> Floats:
            scores = search.score(population.T)
            if next(generations):
                search.end_iteration()
            return -scores

        differential_evolution(
            costs,
            bounds=[BOX] * search.n_members,
            strategy="rand1bin",
            maxiter=self.n_generations,
            mutation=self.step_size,
            recombination=self.crossover_rate,
            init=search.initial_population(self.population_size),
            # Scores lie so close together, or tie, that SciPy's own test would stop at once.
            tol=0,
            atol=-1,
            polish=False,
            vectorized=True,
            updating="deferred",
            rng=search.rng,
        )

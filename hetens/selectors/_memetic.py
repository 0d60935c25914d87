"""A memetic algorithm with local search chains."""

from typing import Any

import numpy as np

from hetens._utils.parameters import check_count, check_number
from hetens._utils.types import Floats, Label, Scoring
from hetens.selectors._base import SeedOrGenerator
from hetens.selectors._libraries import start_cma_es
from hetens.selectors._search import BaseMetaheuristicSelector, Search

# The genetic operators' settings are those of Molina et al.
_N_SUITORS = 3
_MUTATION_RATE = 0.125
_MUTATION_STEPS = 0.1 * 0.5 ** np.arange(16)
_LEAST_SIGMA = 0.01  # for an individual whose nearest neighbour is its twin


class MemeticSelector(BaseMetaheuristicSelector):
    """MA-LS-Chains (``"ma"``; Molina et al., 2010), with CMA-ES from cma as its local search.

    An iteration runs a steady-state genetic algorithm, then refines the best individual that may
    still improve. An individual keeps its CMA-ES, so a later refinement resumes where the last one
    stopped. When none may improve, all but the best are drawn anew.

    Parameters
    ----------
    population_size : int, default=60
        The number of individuals.
    n_iterations : int, default=50
        The most iterations.
    local_evals : int, default=300
        The candidates in one refinement, rounded up to whole generations of CMA-ES.
    effort : float, default=0.5
        Local search's share of all candidates.
    alpha : float, default=0.5
        How far BLX-alpha crossover reaches beyond the parents, as a share of their distance.
    threshold : float, default=1e-7
        An individual is not refined again unless its last refinement gained more than this.
    patience : int or None, default=5
        Stop after this many iterations in a row without a better score. None never does.
    max_evals, max_time, min_weight, scoring, pos_label, random_state
        See :class:`BaseMetaheuristicSelector`, and its bases for the fitted attributes.

    Examples
    --------
    >>> from hetens.selectors import MemeticSelector
    >>> P = [[0.1, 0.6], [0.6, 0.1], [0.5, 0.5]]  # alone, each member has an AUC of 0.5
    >>> MemeticSelector(max_evals=500, random_state=0).fit(P, [0, 0, 1]).weights_
    array([0.5, 0.5])
    """

    def __init__(
        self,
        *,
        population_size: int = 60,
        n_iterations: int = 50,
        local_evals: int = 300,
        effort: float = 0.5,
        alpha: float = 0.5,
        threshold: float = 1e-7,
        max_evals: int | None = None,
        max_time: float | None = None,
        patience: int | None = 5,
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
        self.n_iterations = n_iterations
        self.local_evals = local_evals
        self.effort = effort
        self.alpha = alpha
        self.threshold = threshold

    def _check_settings(self) -> None:
        check_count(self.population_size, "population_size", least=2)
        check_count(self.n_iterations, "n_iterations")
        check_count(self.local_evals, "local_evals")
        check_number(self.effort, "effort", 0, 1, "(]")
        check_number(self.alpha, "alpha")
        check_number(self.threshold, "threshold")

    def _search(self, search: Search) -> None:
        population = _Population(search, search.initial_population(self.population_size))
        for _ in range(self.n_iterations):
            for _ in range(round(self.local_evals * (1 - self.effort) / self.effort)):
                population.breed(self.alpha)
            population.refine(self.local_evals, self.threshold)
            if not population.promising.any():
                genes = search.initial_population(self.population_size)
                genes[0] = population.genes[population.scores.argmax()]
                population = _Population(search, genes)
            search.end_iteration()


class _Population:
    """Individuals, each with its score and, once refined, its own CMA-ES."""

    def __init__(self, search: Search, genes: Floats) -> None:
        self.search = search
        self.genes = genes
        self.scores = search.score(genes)
        self.promising = np.ones(len(genes), dtype=bool)
        self.chains: dict[int, Any] = {}

    def breed(self, alpha: float) -> None:
        """Mate an individual with its most distant suitor; the child may replace the worst."""
        rng, n_genes = self.search.rng, self.genes.shape[1]
        drawn = self.genes[rng.integers(len(self.genes), size=1 + _N_SUITORS)]
        gaps = drawn[1:] - drawn[0]
        gap = gaps[(gaps**2).sum(axis=1).argmax()]
        child = drawn[0] + rng.uniform(-alpha, 1 + alpha, n_genes) * gap
        if rng.random() < _MUTATION_RATE:
            step = _MUTATION_STEPS @ (rng.random(len(_MUTATION_STEPS)) < 1 / len(_MUTATION_STEPS))
            child[rng.integers(n_genes)] += step if rng.random() < 0.5 else -step
        child = child.clip(0, 1)
        score, worst = self.search.score(child[None])[0], int(self.scores.argmin())
        if score > self.scores[worst]:
            self.genes[worst], self.scores[worst], self.promising[worst] = child, score, True
            self.chains.pop(worst, None)

    def refine(self, n_evals: int, threshold: float) -> None:
        """Continue the local search of the best individual that may still improve."""
        chosen = int(np.where(self.promising, self.scores, -np.inf).argmax())
        chain = self.chains.pop(chosen, None) or self._start_chain(chosen)
        before = self.scores[chosen]
        for _ in range(0, n_evals, chain.popsize):
            candidates = chain.ask()
            scores = self.search.score(candidates)
            chain.tell(candidates, (-scores).tolist())
            if scores.max() > self.scores[chosen]:
                # Scaled back into the box, it is still the same blend.
                best = candidates[scores.argmax()].clip(min=0)
                self.genes[chosen], self.scores[chosen] = best / max(1, best.max()), scores.max()
        self.promising[chosen] = self.scores[chosen] - before > threshold
        if self.promising[chosen]:
            self.chains[chosen] = chain

    def _start_chain(self, index: int) -> Any:
        others = np.delete(self.genes, index, axis=0)
        nearest = np.sqrt(((others - self.genes[index]) ** 2).mean(axis=1).min())
        return start_cma_es(self.genes[index], max(nearest / 2, _LEAST_SIGMA), self.search.rng)

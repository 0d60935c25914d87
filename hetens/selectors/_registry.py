"""Selectors by alias."""

from typing import Any

from hetens.selectors._annealing import SimulatedAnnealingSelector
from hetens.selectors._average import AverageSelector, WeightedAverageSelector
from hetens.selectors._base import BaseSelector
from hetens.selectors._differential_evolution import DifferentialEvolutionSelector
from hetens.selectors._genetic import GeneticSelector
from hetens.selectors._hill_climbing import (
    BaggedHillClimbingSelector,
    BestMemberSelector,
    GreedySelector,
)
from hetens.selectors._least_squares import GoldfarbIdnaniSelector, LawsonHansonSelector
from hetens.selectors._likelihood import BinomialLikelihoodSelector
from hetens.selectors._memetic import MemeticSelector
from hetens.selectors._migration import SelfOrganizingMigrationSelector
from hetens.selectors._particle_swarm import ParticleSwarmSelector
from hetens.selectors._shrunk import ShrunkLikelihoodSelector
from hetens.selectors._stacking import StackingSelector

SELECTORS: dict[str, type[BaseSelector]] = {
    "avgs": AverageSelector,
    "avgw": WeightedAverageSelector,
    "stack": StackingSelector,
    "hces_bag": BaggedHillClimbingSelector,
    "nnbl": BinomialLikelihoodSelector,
    "ginnls": GoldfarbIdnaniSelector,
    "lhnnls": LawsonHansonSelector,
    "ga": GeneticSelector,
    "de": DifferentialEvolutionSelector,
    "pso": ParticleSwarmSelector,
    "gsa": SimulatedAnnealingSelector,
    "ma": MemeticSelector,
    "soma": SelfOrganizingMigrationSelector,
    "best": BestMemberSelector,
    "greedy": GreedySelector,
    "shrunk": ShrunkLikelihoodSelector,
}


def get_selector(alias: str, **params: Any) -> BaseSelector:
    """Build a selector from its alias.

    Parameters
    ----------
    alias : str
        A key of ``SELECTORS``, in any case. A hyphen may stand for the underscore.
    **params
        The selector's parameters.

    Returns
    -------
    BaseSelector
        A new, unfitted selector.

    Examples
    --------
    >>> from hetens.selectors import get_selector
    >>> get_selector("HCES-bag", n_bags=5)
    BaggedHillClimbingSelector(n_bags=5)
    """
    key = alias.lower().replace("-", "_") if isinstance(alias, str) else None
    if key not in SELECTORS:
        raise ValueError(f"Unknown selector {alias!r}. Choose from {', '.join(SELECTORS)}.")
    return SELECTORS[key](**params)

"""Selectors: ways to combine a matrix of the members' predicted probabilities."""

from hetens._utils.public import publish as _publish
from hetens.selectors._annealing import SimulatedAnnealingSelector
from hetens.selectors._average import AverageSelector, WeightedAverageSelector
from hetens.selectors._base import BaseSelector
from hetens.selectors._conformance import check_selector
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
from hetens.selectors._registry import SELECTORS, get_selector
from hetens.selectors._search import BaseMetaheuristicSelector, BaseSearchSelector, Search
from hetens.selectors._shrunk import ShrunkLikelihoodSelector
from hetens.selectors._stacking import StackingSelector

__all__ = [
    "SELECTORS",
    "AverageSelector",
    "BaggedHillClimbingSelector",
    "BaseMetaheuristicSelector",
    "BaseSearchSelector",
    "BaseSelector",
    "BestMemberSelector",
    "BinomialLikelihoodSelector",
    "DifferentialEvolutionSelector",
    "GeneticSelector",
    "GoldfarbIdnaniSelector",
    "GreedySelector",
    "LawsonHansonSelector",
    "MemeticSelector",
    "ParticleSwarmSelector",
    "Search",
    "SelfOrganizingMigrationSelector",
    "ShrunkLikelihoodSelector",
    "SimulatedAnnealingSelector",
    "StackingSelector",
    "WeightedAverageSelector",
    "check_selector",
    "get_selector",
]

_publish(__name__)

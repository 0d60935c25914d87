"""Displays in scikit-learn's manner. Matplotlib is imported when the first one is drawn."""

from hetens._utils.public import publish as _publish
from hetens.plots._campaign import AcceptRateDisplay, BudgetDisplay, DetectableEffectDisplay
from hetens.plots._critical_difference import CriticalDifferenceDisplay
from hetens.plots._curves import GainsCurveDisplay, IncrementalLiftDisplay, LiftCurveDisplay
from hetens.plots._graph import BayesianNetworkDisplay
from hetens.plots._inspection import DriversDisplay, ReasonsDisplay, SelectorScoresDisplay
from hetens.plots._model_report import ModelReport, model_report
from hetens.plots._profit import ProfitCurveDisplay
from hetens.plots._reliability import ReliabilityDisplay
from hetens.plots._selection import ConvergenceDisplay, MemberWeightsDisplay
from hetens.plots._simplex import RopeSimplexDisplay

__all__ = [
    "AcceptRateDisplay",
    "BayesianNetworkDisplay",
    "BudgetDisplay",
    "ConvergenceDisplay",
    "CriticalDifferenceDisplay",
    "DetectableEffectDisplay",
    "DriversDisplay",
    "GainsCurveDisplay",
    "IncrementalLiftDisplay",
    "LiftCurveDisplay",
    "MemberWeightsDisplay",
    "ModelReport",
    "ProfitCurveDisplay",
    "ReasonsDisplay",
    "ReliabilityDisplay",
    "RopeSimplexDisplay",
    "SelectorScoresDisplay",
    "model_report",
]

_publish(__name__)

"""Score predictions: one vector, a fitted model, or a whole population of blends."""

from hetens._scoring.decisions import expected_cost_loss_churn, profit_score
from hetens._scoring.gain import contact_gain, default_params
from hetens._scoring.h_measure import h_measure
from hetens._scoring.lift import (
    classification_threshold,
    gains_curve,
    lift_curve,
    lift_score,
    top_decile_lift,
)
from hetens._scoring.max_profit import empb_score, empc_score, mpc_score
from hetens._scoring.objective import score_blends
from hetens._scoring.profit_curve import auepc_score, profit_curve
from hetens._scoring.registry import (
    accuracy_scorer,
    auc_scorer,
    auepc_scorer,
    brier_scorer,
    empb_scorer,
    empc_scorer,
    expected_cost_scorer,
    f1_scorer,
    get_scorer,
    get_scorer_names,
    h_measure_scorer,
    lift_scorer,
    log_loss_scorer,
    mpc_scorer,
    profit_scorer,
    top_decile_lift_scorer,
)
from hetens._scoring.scorer import Scorer
from hetens._utils.public import publish as _publish

__all__ = [
    "Scorer",
    "accuracy_scorer",
    "auc_scorer",
    "auepc_score",
    "auepc_scorer",
    "brier_scorer",
    "classification_threshold",
    "contact_gain",
    "default_params",
    "empb_score",
    "empb_scorer",
    "empc_score",
    "empc_scorer",
    "expected_cost_loss_churn",
    "expected_cost_scorer",
    "f1_scorer",
    "gains_curve",
    "get_scorer",
    "get_scorer_names",
    "h_measure",
    "h_measure_scorer",
    "lift_curve",
    "lift_score",
    "lift_scorer",
    "log_loss_scorer",
    "mpc_score",
    "mpc_scorer",
    "profit_curve",
    "profit_score",
    "profit_scorer",
    "score_blends",
    "top_decile_lift",
    "top_decile_lift_scorer",
]

_publish(__name__)

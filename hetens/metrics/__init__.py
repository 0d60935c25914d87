"""Score predictions: one vector, a fitted model, or a whole population of blends."""

from hetens._scoring.churn_scorer import Scorer
from hetens._scoring.decisions import expected_cost_loss_churn, profit_score
from hetens._scoring.gain import contact_gain, default_params
from hetens._scoring.max_profit import auepc_score, empb_score, empc_score, mpc_score
from hetens._scoring.ranking import h_measure, lift_score, top_decile_lift
from hetens._scoring.registry import get_scorer, get_scorer_names
from hetens._utils.public import publish as _publish
from hetens.metrics._by_cutoff import (
    classification_threshold,
    gains_curve,
    lift_curve,
    profit_curve,
)
from hetens.metrics._score_blends import score_blends

auc_scorer = get_scorer("roc_auc")
accuracy_scorer = get_scorer("accuracy")
f1_scorer = get_scorer("f1")
log_loss_scorer = get_scorer("neg_log_loss")
brier_scorer = get_scorer("neg_brier_score")
top_decile_lift_scorer = get_scorer("top_decile_lift")
lift_scorer = get_scorer("lift")
h_measure_scorer = get_scorer("h_measure")
mpc_scorer = get_scorer("mpc")
empc_scorer = get_scorer("empc")
empb_scorer = get_scorer("empb")
auepc_scorer = get_scorer("auepc")
profit_scorer = get_scorer("profit")
expected_cost_scorer = get_scorer("neg_expected_cost")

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

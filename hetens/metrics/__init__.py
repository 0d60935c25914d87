"""Score predictions: one vector, a fitted model, or a whole population of blends."""

from hetens._utils.public import publish
from hetens.metrics._any_scorer import Blend as Blend
from hetens.metrics._any_scorer import can_score as can_score
from hetens.metrics._any_scorer import metric_of as metric_of
from hetens.metrics._any_scorer import own_pos_label as own_pos_label
from hetens.metrics._any_scorer import takes as takes
from hetens.metrics._cutoffs import cutoffs as cutoffs
from hetens.metrics._cutoffs import first_maximum as first_maximum
from hetens.metrics._decisions import expected_cost_loss_churn, profit_score
from hetens.metrics._gain import contact_gain, default_params
from hetens.metrics._gain import gain_at_any_rate as gain_at_any_rate
from hetens.metrics._h_measure import h_measure
from hetens.metrics._inputs import Floats as Floats
from hetens.metrics._inputs import ScoredRows as ScoredRows
from hetens.metrics._inputs import check_probabilities as check_probabilities
from hetens.metrics._inputs import check_scores as check_scores
from hetens.metrics._lift import (
    classification_threshold,
    gains_curve,
    lift_curve,
    lift_score,
    top_decile_lift,
)
from hetens.metrics._max_profit import empb_score, empc_score, mpc_score
from hetens.metrics._max_profit import read_ranking as read_ranking
from hetens.metrics._named import name_scorers as name_scorers
from hetens.metrics._objective import Objective as Objective
from hetens.metrics._objective import is_ranking as is_ranking
from hetens.metrics._objective import make_objective as make_objective
from hetens.metrics._objective import score_blends
from hetens.metrics._profit_curve import auepc_score, profit_curve
from hetens.metrics._registry import (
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
from hetens.metrics._resampling import Bootstrap as Bootstrap
from hetens.metrics._resampling import score_columns as score_columns
from hetens.metrics._scorer import Scorer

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

publish(__name__)

"""How good a fitted model is, why it predicts what it does, and whether the data have changed."""

from hetens._utils.public import publish
from hetens.inspection._cross_validate import cross_validate_blend
from hetens.inspection._drift import check_drift
from hetens.inspection._evaluate import evaluate
from hetens.inspection._explain import LEAST_BACKGROUND as LEAST_BACKGROUND
from hetens.inspection._explain import explain
from hetens.inspection._explanation import Explanation
from hetens.inspection._explanation import show_value as show_value

__all__ = ["Explanation", "check_drift", "cross_validate_blend", "evaluate", "explain"]

publish(__name__)

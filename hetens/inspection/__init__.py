"""How good a fitted model is, why it predicts what it does, and whether the data have changed."""

from hetens._utils.public import publish as _publish
from hetens.inspection._cross_validate import cross_validate_blend
from hetens.inspection._drift import check_drift
from hetens.inspection._evaluate import evaluate
from hetens.inspection._explain import explain
from hetens.inspection._explanation import Explanation

__all__ = ["Explanation", "check_drift", "cross_validate_blend", "evaluate", "explain"]

_publish(__name__)

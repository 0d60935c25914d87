"""Guards for members that the user fitted."""

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from hetens._members.parts import is_fitted, is_frozen
from hetens._utils.filters import warn
from hetens._utils.wrappers import steps
from hetens.exceptions import LeakageWarning

# Honest models reach an AUC of 0.994 on easy churn data, and lead a linear one there by 0.07.
_IMPLAUSIBLE_AUC = 0.999
_HIGH_AUC, _USEFUL_AUC = 0.94, 0.65
_LEAD, _LEAD_OF_MOST, _ERROR_RATIO = 0.08, 0.11, 2.5


def check_fitted_member(name: str, member: BaseEstimator, classes: np.ndarray) -> None:
    if not is_fitted(member):
        raise NotFittedError(
            f"Member {name!r} is not fitted, but cv='prefit' and FrozenEstimator take members as "
            "they are. Fit it first, or use a number of folds. In a parameter grid, wrap each "
            "fitted member in FrozenEstimator, since searches clone their grid's values."
        )
    own = np.asarray(member.classes_).tolist()
    if set(own) != set(classes.tolist()):
        raise ValueError(
            f"Member {name!r} was fitted on the labels {own}, but y has {classes.tolist()}. "
            "Use the same labels for both."
        )


def check_fitted_preprocessor(preprocessor: BaseEstimator, prefit: bool) -> None:
    """Refuse to fit a preprocessor anew in front of members that learnt from an older fit."""
    chain = [] if preprocessor is None else steps(preprocessor)
    if all(is_frozen(step) or not get_tags(step).requires_fit for step in chain):
        return
    if prefit:
        try:
            check_is_fitted(preprocessor)
            return
        except NotFittedError:
            pass
    raise ValueError(
        "The preprocessor would be fitted anew in front of members that are already fitted, and "
        "so hand them other features than they learnt from. Pass the one that they were fitted "
        "with, as FrozenEstimator(preprocessor), or make it a step of each member's own pipeline."
    )


def warn_of_seen_rows(auc: pd.Series, fitted: list[str]) -> None:
    """Warn about fitted members whose AUC suggests that they were trained on these rows."""
    ranked = auc[auc >= _USEFUL_AUC].sort_values(ascending=False)
    suspects = ranked.index[ranked >= _IMPLAUSIBLE_AUC].tolist()
    rest = ranked.drop(suspects)
    for n_leaders in range(1, len(rest)):
        # A gap further down may only set a few weak members apart, so it must be wider.
        lead = _LEAD if 2 * n_leaders <= len(rest) else _LEAD_OF_MOST
        leader, follower = rest.iloc[n_leaders - 1], rest.iloc[n_leaders]
        far_ahead = leader - follower >= lead and 1 - follower >= _ERROR_RATIO * (1 - leader)
        if leader >= _HIGH_AUC and far_ahead:
            suspects += rest.index[:n_leaders].tolist()
            break
    if any(name not in fitted for name in suspects):
        return  # a member that was cross-validated here does as well, so the task is just easy
    for name in suspects:
        warn(
            f"Member {name!r} has an AUC of {auc[name]:.3f} on the rows given to fit, which "
            "suggests that it was trained on them. It would then get too much weight. "
            "Select on fresh rows that no member has seen.",
            LeakageWarning,
        )

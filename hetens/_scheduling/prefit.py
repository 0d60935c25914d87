"""Guards for members that the user fitted."""

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from hetens._members.parts import is_fitted, is_frozen
from hetens._utils.wrappers import steps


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

"""What differs between the supported versions of scikit-learn."""

from inspect import signature

from sklearn.linear_model import LogisticRegression

from hetens._utils.types import Params

_HAS_ALPHA = "alpha" in signature(LogisticRegression).parameters


def logistic_penalty(alpha: float) -> Params:
    """Return the parameter that gives ``LogisticRegression`` a penalty of strength ``alpha``."""
    return {"alpha": alpha} if _HAS_ALPHA else {"C": 1 / alpha}


def lasso_solver() -> Params:
    """Return the parameters that let ``LogisticRegression`` fit a lasso quickly."""
    # liblinear penalises the intercept too, which a large scaling all but undoes.
    return {"solver": "auto"} if _HAS_ALPHA else {"solver": "liblinear", "intercept_scaling": 100}

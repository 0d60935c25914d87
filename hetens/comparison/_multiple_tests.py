"""Corrections for making many tests at once."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import comb

from hetens._utils.parameters import check_number
from hetens._utils.types import Floats

# The terms of Rom's sum shrink like alpha**r / r!, so later ones are lost in rounding.
_ROM_TERMS = 40


def adjust_pvalues(
    p: ArrayLike | Mapping[str, float], method: str = "rom", *, alpha: float = 0.05
) -> Floats | pd.Series:
    """Adjust p-values so that rejecting those up to ``alpha`` keeps the family-wise error rate.

    Parameters
    ----------
    p : array-like of shape (n_tests,)
    method : {"rom", "holm"}, default="rom"
        Rom's step-up procedure (Rom 1990) rejects more. Holm's step-down procedure (Holm 1979)
        holds however the tests depend on each other.
    alpha : float, default=0.05
        The level that the results will be held against. Rom's multipliers depend on it.

    Returns
    -------
    ndarray of shape (n_tests,)
        In the order of ``p``. A Series, if ``p`` is a Series or a dict.

    Examples
    --------
    >>> from hetens.comparison import adjust_pvalues
    >>> adjust_pvalues([0.04, 0.01, 0.03]).round(4)
    array([0.04  , 0.0296, 0.04  ])
    >>> adjust_pvalues([0.04, 0.01, 0.03], method="holm")
    array([0.06, 0.03, 0.06])
    """
    check_number(alpha, "alpha", 0, 1, "()")
    p = pd.Series(p) if isinstance(p, Mapping) else p
    values = np.asarray(p, dtype=np.float64)
    if values.ndim != 1 or not ((values >= 0) & (values <= 1)).all():
        raise ValueError("p must be a vector of numbers from 0 to 1, none of them missing.")
    falling = np.argsort(-values)
    adjusted = np.empty_like(values)
    if method.lower() == "rom":
        multipliers = alpha / rom_critical_values(len(values), alpha)
        adjusted[falling] = np.minimum.accumulate(values[falling] * multipliers)
    elif method.lower() == "holm":
        scaled = values[falling] * np.arange(1, len(values) + 1)
        adjusted[falling[::-1]] = np.maximum.accumulate(scaled[::-1]).clip(max=1)
    else:
        raise ValueError(f"method must be 'rom' or 'holm', not {method!r}.")
    return pd.Series(adjusted, p.index, name=p.name) if isinstance(p, pd.Series) else adjusted


def rom_critical_values(n_tests: int, alpha: float = 0.05) -> Floats:
    """Return the critical values of Rom (1990): for the largest p-value, the next, and so on.

    Parameters
    ----------
    n_tests : int
    alpha : float, default=0.05

    Returns
    -------
    ndarray of shape (n_tests,)

    Examples
    --------
    >>> from hetens.comparison import rom_critical_values
    >>> rom_critical_values(4).round(4)
    array([0.05  , 0.025 , 0.0169, 0.0127])
    """
    check_number(alpha, "alpha", 0, 1, "()")
    levels = alpha / np.arange(1, n_tests + 1)
    for i in range(3, n_tests + 1):
        j = np.arange(max(1, i - _ROM_TERMS), i - 1)
        geometric = (alpha - alpha**i) / (1 - alpha)
        levels[i - 1] = (geometric - comb(i, j) @ levels[j] ** (i - j)) / i
    return levels

"""What contacting a customer gains."""

from collections.abc import Callable
from inspect import signature
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hetens._rows.metadata import check_clv
from hetens._scoring.inputs import check_probabilities, check_scores
from hetens._utils.parameters import check_number
from hetens._utils.types import Floats


def contact_gain(
    y_proba: ArrayLike,
    *,
    accept_rate: float = 0.3,
    clv: ArrayLike = 200,
    incentive_cost: float | None = None,
    incentive_fraction: float | None = None,
    contact_cost: float = 1,
) -> Floats:
    """Return what contacting each customer gains, over leaving them alone.

    With an incentive ``d``, a churner gains ``accept_rate * (clv - d) - contact_cost``. Anybody
    else takes the incentive and would have stayed anyway, which gains ``-(d + contact_cost)``.

    Parameters
    ----------
    y_proba : array-like of shape (n_samples,)
        Each customer's probability of churn, for the expected gain; or 1 for a known churner and
        0 for anybody else, for the realised gain.
    accept_rate : float, default=0.3
        The share of contacted churners who accept the offer and stay.
    clv : float or array-like of shape (n_samples,), default=200
        Customer lifetime value.
    incentive_cost : float, optional
        The incentive, as a fixed amount. It is 10 if neither form of incentive is given.
    incentive_fraction : float, optional
        The incentive, as a share of ``clv``. If both forms are given, they add up.
    contact_cost : float, default=1
        The cost of a contact, whatever comes of it.

    Returns
    -------
    ndarray of shape (n_samples,)

    Examples
    --------
    >>> from hetens.metrics import contact_gain
    >>> contact_gain([1, 0, 0.5]).tolist()
    [56.0, -11.0, 22.5]
    """
    churn = check_probabilities(check_scores(y_proba, None, "y_proba"), "y_proba")
    value, cost = value_and_cost(churn, clv, incentive_cost, incentive_fraction, contact_cost)
    return check_number(accept_rate, "accept_rate", 0, 1, "[]") * value - cost


def value_and_cost(
    churn: Floats,
    clv: ArrayLike,
    incentive_cost: float | None,
    incentive_fraction: float | None,
    contact_cost: float,
) -> tuple[Floats, Floats]:
    """Split the gain in two: at any acceptance rate it is ``accept_rate * value - cost``."""
    if clv is None:
        raise ValueError("clv is required: give each customer's lifetime value, or one for all.")
    worth = check_clv(clv, len(churn))
    if incentive_cost is None:
        incentive_cost = 10 if incentive_fraction is None else 0
    incentive: float | Floats = check_number(incentive_cost, "incentive_cost")
    if incentive_fraction is not None:
        incentive += check_number(incentive_fraction, "incentive_fraction", 0, 1, "[]") * worth
    return _split(churn, worth, incentive, check_number(contact_cost, "contact_cost"))


def gain_at_any_rate(
    churn: Floats, accept_rate: Floats, clv: Floats, incentive: Floats, contact_cost: Floats
) -> Floats:
    """Return the gain for checked values by customer. At a negative rate, no churner accepts."""
    value, cost = _split(churn, clv, incentive, contact_cost)
    return accept_rate * np.where(accept_rate < 0, churn * clv, value) - cost


def _split(
    churn: Floats, clv: Floats, incentive: float | Floats, contact_cost: float | Floats
) -> tuple[Floats, Floats]:
    return churn * (clv - incentive), contact_cost + (1 - churn) * incentive


def default_params(metric: Callable[..., object]) -> dict[str, Any]:
    """Return a metric's own parameters with their defaults, less ``pos_label`` and weights.

    Parameters
    ----------
    metric : callable
        A metric of this package.

    Returns
    -------
    dict
        For a metric with a fixed acceptance rate, :func:`contact_gain` takes these as they are.

    Examples
    --------
    >>> from hetens.metrics import contact_gain, default_params, expected_cost_loss_churn
    >>> economics = default_params(expected_cost_loss_churn)
    >>> economics
    {'accept_rate': 0.3, 'clv': 200, 'incentive_fraction': 0.05, 'contact_cost': 1}
    >>> contact_gain([1, 0], **economics | {"clv": [1000, 100]}).tolist()
    [284.0, -6.0]
    """
    return {
        name: parameter.default
        for name, parameter in signature(metric).parameters.items()
        if parameter.default is not parameter.empty and name not in ("pos_label", "sample_weight")
    }

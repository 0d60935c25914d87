"""The profit of decisions that are already made: yes or no, or with a probability."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hetens._rows.alignment import in_same_order
from hetens._rows.labelled import LabelledRows
from hetens._scoring.gain import contact_gain
from hetens._scoring.inputs import (
    check_probabilities,
    check_scores,
    read_churn_rows,
    read_decisions,
)
from hetens._scoring.max_profit import with_optimum
from hetens._utils.types import Floats, Label


@in_same_order
def profit_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    accept_rate: float = 0.3,
    clv: ArrayLike = 200,
    incentive_cost: float | None = None,
    incentive_fraction: float | None = None,
    contact_cost: float = 1,
    pos_label: Label | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the profit per customer of contacting those who are predicted to churn.

    Parameters
    ----------
    y_true, pos_label, sample_weight
        As in :func:`mpc_score`.
    y_pred : array-like of shape (n_samples,)
        Predicted classes, or True for each customer to contact.
    accept_rate, clv, incentive_cost, incentive_fraction, contact_cost
        As in :func:`contact_gain`. The defaults are those of :func:`mpc_score`.

    Returns
    -------
    float
        The profit per customer in the data, contacted or not. It can be negative.

    Examples
    --------
    >>> from hetens.metrics import profit_score
    >>> profit_score([1, 0, 1, 0], [1, 1, 0, 0])
    11.25
    """
    rows = read_churn_rows(y_true, pos_label, sample_weight, "profit_score")
    contact = read_decisions(y_pred, rows, "profit_score")
    gains = contact_gain(
        rows.churn,
        accept_rate=accept_rate,
        clv=clv,
        incentive_cost=incentive_cost,
        incentive_fraction=incentive_fraction,
        contact_cost=contact_cost,
    )
    return float(rows.share[contact] @ gains[contact])


def _read(
    y_true: ArrayLike, y_proba: ArrayLike, pos_label: Label | None, sample_weight: ArrayLike | None
) -> tuple[LabelledRows, Floats]:
    rows = read_churn_rows(y_true, pos_label, sample_weight, "expected_cost_loss_churn")
    return rows, check_probabilities(check_scores(y_proba, len(rows.churn), "y_proba"), "y_proba")


def _break_even(
    y_true: ArrayLike, y_proba: ArrayLike, **economics: Any
) -> tuple[float, float | Floats]:
    rows, proba = _read(y_true, y_proba, economics.pop("pos_label"), economics.pop("sample_weight"))
    win, loss = (contact_gain(np.full(len(proba), churn), **economics) for churn in (1, 0))
    thresholds = np.divide(loss, loss - win, out=np.full(len(proba), np.inf), where=win > 0)
    rate = float(np.average(proba > thresholds, weights=rows.share))
    return rate, thresholds if np.ndim(economics["clv"]) else float(thresholds[0])


@with_optimum(_break_even)
@in_same_order
def expected_cost_loss_churn(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    accept_rate: float = 0.3,
    clv: ArrayLike = 200,
    incentive_fraction: float = 0.05,
    contact_cost: float = 1,
    pos_label: Label | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the mean cost of contacting each customer with their probability of churn.

    ``expected_cost_loss_churn.optimal_threshold`` takes the same arguments, and returns the
    probability at which a contact breaks even: one per customer if ``clv`` is a vector, and
    infinite where no contact can pay. ``optimal_rate`` is the fraction of customers above it.

    Parameters
    ----------
    y_true, accept_rate, clv, contact_cost, pos_label, sample_weight
        As in :func:`mpc_score`.
    y_proba : array-like of shape (n_samples,)
        Probabilities of churn.
    incentive_fraction : float, default=0.05
        The incentive, as a share of the customer's ``clv``.

    Returns
    -------
    float
        Lower is better: a negative cost is a profit.

    Examples
    --------
    >>> from hetens.metrics import expected_cost_loss_churn
    >>> expected_cost_loss_churn([1, 0], [0.75, 0.5])
    -18.25
    """
    rows, proba = _read(y_true, y_proba, pos_label, sample_weight)
    gains = contact_gain(
        rows.churn,
        accept_rate=accept_rate,
        clv=clv,
        incentive_fraction=incentive_fraction,
        contact_cost=contact_cost,
    )
    return -float(rows.share @ (proba * gains))

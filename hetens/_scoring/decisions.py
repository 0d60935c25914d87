"""The profit of decisions that are already made: yes or no, or with a probability."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hetens._rows.alignment import in_same_order
from hetens._rows.labels import encode_labels, require_pos_label
from hetens._scoring.gain import contact_gain
from hetens._scoring.inputs import ScoredRows, check_probabilities, check_scores
from hetens._scoring.max_profit import with_optimum
from hetens._utils.types import Floats, Mask


def read_decisions(
    y_true: ArrayLike, y_pred: ArrayLike, pos_label: Any, metric: str
) -> tuple[Mask, Mask]:
    """Return who churned and who is contacted."""
    classes, codes = encode_labels(y_true, allow_one_class=True)
    churn_label = require_pos_label(classes, pos_label, metric)
    try:
        choices, picks = encode_labels(y_pred, allow_one_class=True)
    except ValueError as error:
        raise ValueError(
            f"{metric} needs yes/no decisions in y_pred, such as y_proba >= 0.2: {error}"
        ) from error
    if len(picks) != len(codes):
        raise ValueError(f"y_pred has {len(picks)} rows, but y_true has {len(codes)}.")
    labels, chosen = {churn_label, *classes.tolist()}, set(choices.tolist())
    is_mask = choices.dtype == bool and classes.dtype != bool
    if not is_mask and len(labels | chosen) <= 2:
        contact = choices == churn_label
    elif chosen <= {0, 1}:
        contact = choices == 1
    else:
        raise ValueError(
            f"y_pred holds {choices.tolist()[:5]}, but the classes are {classes.tolist()}. Give "
            "predicted classes, or True for each customer to contact."
        )
    return (classes == churn_label)[codes], contact[picks]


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
    pos_label: Any = None,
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
    churn, contact = read_decisions(y_true, y_pred, pos_label, "profit_score")
    gains = contact_gain(
        churn,
        accept_rate=accept_rate,
        clv=clv,
        incentive_cost=incentive_cost,
        incentive_fraction=incentive_fraction,
        contact_cost=contact_cost,
    )
    return float(ScoredRows.weigh(churn, sample_weight).share[contact] @ gains[contact])


def _read(
    y_true: ArrayLike, y_proba: ArrayLike, pos_label: Any, sample_weight: ArrayLike | None
) -> tuple[ScoredRows, Floats]:
    rows = ScoredRows.read(y_true, pos_label, sample_weight, "expected_cost_loss_churn")
    return rows, check_probabilities(check_scores(y_proba, len(rows.churn), "y_proba"), "y_proba")


def _break_even(
    y_true: ArrayLike, y_proba: ArrayLike, pos_label: Any, sample_weight: Any, **economics: Any
) -> tuple[float, float | Floats]:
    rows, proba = _read(y_true, y_proba, pos_label, sample_weight)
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
    pos_label: Any = None,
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

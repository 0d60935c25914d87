"""What a plan would have earned on customers whose outcomes are known."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hetens._blending.true_risk import true_risk
from hetens._rows.alignment import check_same_order, in_same_order
from hetens._rows.churn_column import churn_column, churn_label
from hetens._rows.labels import positive_index
from hetens._rows.metadata import as_counts
from hetens._scoring.any_scorer import Blend
from hetens._scoring.inputs import check_scores
from hetens._scoring.max_profit import read_ranking
from hetens._utils.parameters import check_number
from hetens._utils.types import Classifier, Label, Table
from hetens.campaign._offer import Offer, check_offer
from hetens.campaign._policy import Limits, choose
from hetens.campaign._risk import refuse_propensity
from hetens.metrics import Scorer


@in_same_order
def campaign_profit(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    offer: Offer,
    clv: ArrayLike | None = None,
    budget: float | None = None,
    max_contacts: int | None = None,
    budget_basis: str = "worst_case",
    n_customers: int | None = None,
    pos_label: Label | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the realised profit per customer of the list that :func:`plan_campaign` would make.

    The list is made without the labels, so unlike a maximum profit this can be negative.
    Equal customers who do not all fit count pro rata, so row order never matters.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        Who churned when left alone.
    y_proba : array-like of shape (n_samples,)
        Probabilities of churn.
    offer, clv, budget, max_contacts, budget_basis
        As in :func:`plan_campaign`. ``clv`` is required.
    n_customers : int, optional
        The size of the customer base that the limits are meant for. They are then scaled to the
        rows being scored, such as one fold. None applies them to those rows as they are.
    pos_label : label, optional
        The class that means churn. Needed unless the labels are 0/1, -1/1 or booleans.
    sample_weight : array-like of shape (n_samples,), optional
        A weight of 2 counts as a repeated row, against the limits too.

    Returns
    -------
    float
        The profit per customer in the data, contacted or not.

    Examples
    --------
    >>> from hetens.campaign import Offer, campaign_profit
    >>> campaign_profit([1, 0, 1, 0], [0.9, 0.6, 0.1, 0.1], offer=Offer(), clv=200)
    11.25
    """
    rows = read_ranking(y_true, y_proba, pos_label, sample_weight, "campaign_profit")
    proba, weight = check_scores(y_proba, len(rows.churn), "y_proba"), rows.weights
    limits = Limits.read(budget, max_contacts, budget_basis)
    if n_customers is not None:
        base = check_number(n_customers, "n_customers", ends="()")
        # Whole customers are counted against the limits, so a row must be about one or more.
        weight = as_counts(weight).round(12)
        limits = limits._replace(
            budget=limits.budget * weight.sum() / base,
            contacts=np.round(limits.contacts * weight.sum() / base),
        )
    check_same_order(y_true=y_true, y_proba=y_proba, **check_offer(offer).params)
    gains, costs = offer.gain(proba, clv), offer.spend(proba, clv)[limits.is_worst_case]
    chances = choose(gains, costs, limits, weight).chances()
    return float((rows.share * chances) @ offer.gain(rows.churn, clv))


class CampaignScorer(Scorer):
    """Score a model by :func:`campaign_profit`: what its contact list would really have earned.

    With metadata routing on, it requests ``clv`` and ``sample_weight``.

    Parameters
    ----------
    offer : Offer
    pos_label : label, optional
        The class that means churn; else the model's ``pos_label_``, else 1.
    **params
        ``budget``, ``max_contacts``, ``budget_basis`` and ``n_customers``, as in
        :func:`campaign_profit`; and ``clv``, if it is one number for all.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from hetens.campaign import CampaignScorer, Offer
    >>> X, y = [[0], [1], [2], [3]], [0, 0, 1, 1]
    >>> scorer = CampaignScorer(Offer(), max_contacts=1)
    >>> scorer(LogisticRegression().fit(X, y), X, y, clv=[200, 200, 410, 200])
    29.75
    """

    def __init__(self, offer: Offer, *, pos_label: Label | None = None, **params: Any) -> None:
        super().__init__(campaign_profit, pos_label=pos_label, offer=offer, **params)
        if varying := [name for name, v in check_offer(offer).params.items() if np.ndim(v)]:
            raise ValueError(
                f"The offer has a {varying[0]} for each customer, which a scorer cannot "
                "split with its rows. Give one number, or score a list with campaign_profit."
            )
        # A search would turn impossible limits into NaN scores, after all its fits.
        self.metric([0, 1], [0.0, 1.0], **{"clv": 1} | self.params)

    def __call__(
        self,
        estimator: Classifier,
        X: Table,
        y_true: ArrayLike,
        *,
        sample_weight: ArrayLike | None = None,
        clv: ArrayLike | None = None,
    ) -> float:
        """Score a fitted classifier on labelled rows. Higher is better."""
        refuse_propensity(estimator)
        if clv is None and self.params.get("clv") is None:
            raise ValueError(
                "clv is required. Pass it to this call or, in a search or cross-validation, call "
                "sklearn.set_config(enable_metadata_routing=True) and pass it to fit. For one "
                "value for all, use CampaignScorer(offer, clv=...)."
            )
        if sample_weight is not None:  # the weighted rows are then the base that it is meant for
            return super().__call__(estimator, X, y_true, sample_weight=sample_weight, clv=clv)
        check_same_order(X=X, y_true=y_true, clv=clv)
        churn = churn_label(estimator, self.pos_label, "campaign_profit")
        risk, _ = true_risk(estimator, churn_column(estimator, X, churn), churn)
        position = positive_index(estimator.classes_, churn)
        return super().__call__(Blend(estimator.classes_, position), risk[:, None], y_true, clv=clv)

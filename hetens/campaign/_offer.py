"""The economics of a retention offer."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hetens._rows.alignment import check_same_order
from hetens._rows.metadata import check_clv, check_per_row
from hetens._scoring.gain import gain_at_any_rate
from hetens._scoring.inputs import check_probabilities, check_scores
from hetens._tables.roster import NO_VALUE, Roster
from hetens._utils.parameters import check_number
from hetens._utils.types import Floats, Indices, Mask

# The least and the most that each part of the economics can be.
_ECONOMICS = {
    "incentive_cost": (0, np.inf),
    "incentive_fraction": (0, 1),
    "contact_cost": (0, np.inf),
    "accept_rate": (-1, 1),
}


class Terms(NamedTuple):
    """An offer's economics, with a value for each customer."""

    accept_rate: Floats
    clv: Floats
    incentive: Floats
    contact_cost: Floats

    def take(self, rows: Indices | Mask) -> "Terms":
        return Terms(*(values[rows] for values in self))

    def gain(self, proba: Floats) -> Floats:
        return gain_at_any_rate(proba, *self)


@dataclass(frozen=True, kw_only=True)
class Offer:
    """What a retention offer costs, and how often it works.

    A contacted churner accepts with probability ``accept_rate``, takes the incentive and stays.
    Anybody else who is contacted takes the incentive, and would have stayed anyway.

    Each of the first four parameters is one number, or one for each customer. A plan matches a
    Series to the customers by its index, which holds their IDs or the labels of their rows.

    Parameters
    ----------
    incentive_cost : float or array-like, optional
        The incentive, as a fixed amount. It is 10 if neither form of incentive is given.
    incentive_fraction : float or array-like, optional
        The incentive, as a share of the customer's lifetime value.
    contact_cost : float or array-like, default=1
        The cost of a contact, whatever comes of it.
    accept_rate : float or array-like, default=0.3
        The share of contacted churners who accept the offer and stay. A negative rate, down to
        -1, means that a contact drives customers away. It loses that share of the probability of
        churn times the lifetime value, and no churner takes the incentive.
    accept_rate_sd : float, default=0
        How unsure you are of that rate, as a standard deviation. It widens a plan's interval.

    See Also
    --------
    plan_campaign : Decide whom to make the offer.
    next_accept_rates : Rates by segment, from a measured campaign.

    Examples
    --------
    >>> from hetens.campaign import Offer
    >>> offer = Offer(incentive_cost=20, contact_cost=5, accept_rate=0.25)
    >>> offer.gain([0.8, 0.5], clv=[60, 900]).round(2).tolist()
    [-1.0, 95.0]
    """

    incentive_cost: ArrayLike | None = None
    incentive_fraction: ArrayLike | None = None
    contact_cost: ArrayLike = 1
    accept_rate: ArrayLike = 0.3
    accept_rate_sd: float = 0

    def __post_init__(self) -> None:
        for name, (low, high) in _ECONOMICS.items():
            value = getattr(self, name)
            if np.ndim(value):
                numbers = check_per_row(value, len(value), name)
                own = pd.Series(numbers, value.index) if isinstance(value, pd.Series) else numbers
                object.__setattr__(self, name, own.copy())
                extremes = [numbers.min(initial=low), numbers.max(initial=low)]
            else:
                extremes = [] if value is None and name.startswith("incentive") else [value]
            for extreme in extremes:
                check_number(extreme, name, low, high, "[]" if high == 1 else "[)")
        check_number(self.accept_rate_sd, "accept_rate_sd", 0, 1, "[]")
        if np.any(self.incentive_cost) and np.any(self.incentive_fraction):
            raise ValueError(
                "Give the incentive as incentive_cost or as incentive_fraction, not as both."
            )
        if self.incentive_cost is None and self.incentive_fraction is None:
            object.__setattr__(self, "incentive_cost", 10)

    @property
    def params(self) -> dict[str, Any]:
        """The economics as keywords, for ``profit_score``, ``CSBoostClassifier`` and the like.

        Those take one number for each, and a rate from 0 to 1.
        """
        return {name: value for name in _ECONOMICS if (value := getattr(self, name)) is not None}

    def gain(self, y_proba: ArrayLike, clv: ArrayLike | None) -> Floats:
        """Return each contact's expected gain; its realised gain, for outcomes of 1 and 0."""
        proba, terms = self._read(y_proba, clv)
        return terms.gain(proba)

    def spend(self, y_proba: ArrayLike, clv: ArrayLike | None) -> tuple[Floats, Floats]:
        """Return what each contact is expected to cost, and what it costs if it is accepted."""
        proba, terms = self._read(y_proba, clv)
        most = terms.contact_cost + terms.incentive
        return most - proba * (1 - terms.accept_rate.clip(0)) * terms.incentive, most

    def _read(self, y_proba: ArrayLike, clv: ArrayLike | None) -> tuple[Floats, Terms]:
        check_same_order(y_proba=y_proba, clv=clv, **self.params)
        n_rows = len(np.atleast_1d(y_proba))
        proba = check_probabilities(check_scores(y_proba, n_rows, "y_proba"), "y_proba")
        return proba, terms_of(self, clv, n_rows)


def check_offer(offer: object) -> Offer:
    if not isinstance(offer, Offer):
        raise TypeError(
            f"offer must be an Offer, such as Offer(incentive_cost=10), not {offer!r:.60}."
        )
    return offer


def terms_of(offer: Offer, clv: ArrayLike | None, n_rows: int) -> Terms:
    if clv is None:
        raise ValueError("clv is required: give each customer's lifetime value, or one for all.")
    worth = check_clv(clv, n_rows)
    given = {name: check_per_row(offer.params.get(name, 0), n_rows, name) for name in _ECONOMICS}
    incentive = given["incentive_cost"] + given["incentive_fraction"] * worth
    return Terms(given["accept_rate"], worth, incentive, given["contact_cost"])


def match_offer(offer: Offer, roster: Roster) -> Offer:
    """Return the offer with its values by customer in the order of the rows."""
    hints = {"accept_rate": " For rates by customer, pass by to next_accept_rates."}
    matched = {
        name: roster.match(values, name, NO_VALUE + hints.get(name, "")).fillna(0)
        for name, values in offer.params.items()
        if np.ndim(values)
    }
    return replace(offer, **matched)

"""The economics of a retention offer."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hetens.metrics import Floats, contact_gain


@dataclass(frozen=True, kw_only=True)
class Offer:
    """What a retention offer costs, and how often it works.

    A contacted churner accepts with probability ``accept_rate``, takes the incentive and stays.
    Anybody else who is contacted takes the incentive, and would have stayed anyway.

    Parameters
    ----------
    incentive_cost : float, optional
        The incentive, as a fixed amount. It is 10 if neither form of incentive is given.
    incentive_fraction : float, optional
        The incentive, as a share of the customer's lifetime value.
    contact_cost : float, default=1
        The cost of a contact, whatever comes of it.
    accept_rate : float, default=0.3
        The share of contacted churners who accept the offer and stay.

    Examples
    --------
    >>> from hetens.campaign import Offer
    >>> offer = Offer(incentive_cost=20, contact_cost=5, accept_rate=0.25)
    >>> offer.gain([0.8, 0.5], clv=[60, 900]).round(2).tolist()
    [-1.0, 95.0]
    """

    incentive_cost: float | None = None
    incentive_fraction: float | None = None
    contact_cost: float = 1
    accept_rate: float = 0.3

    def __post_init__(self) -> None:
        self.gain([1], clv=1)  # Refuses impossible economics by name.
        if self.incentive_cost and self.incentive_fraction:
            raise ValueError(
                "Give the incentive as incentive_cost or as incentive_fraction, not as both."
            )
        if self.incentive_cost is None and self.incentive_fraction is None:
            object.__setattr__(self, "incentive_cost", 10)

    @property
    def params(self) -> dict[str, Any]:
        """The economics as keywords, for ``profit_score``, ``CSBoostClassifier`` and the like."""
        return {name: value for name, value in asdict(self).items() if value is not None}

    def gain(self, y_proba: ArrayLike, clv: ArrayLike) -> Floats:
        """Return each contact's expected gain; its realised gain, for outcomes of 1 and 0."""
        return contact_gain(y_proba, clv=clv, **asdict(self))

    def spend(self, y_proba: ArrayLike, clv: ArrayLike) -> tuple[Floats, Floats]:
        """Return what each contact is expected to cost, and what it costs if it is accepted."""
        most = -self.gain(np.zeros(np.shape(y_proba)), clv)
        declines = np.asarray(y_proba) * (1 - self.accept_rate)
        return most - declines * (most - self.contact_cost), most


def check_offer(offer: Any) -> Offer:
    if not isinstance(offer, Offer):
        raise TypeError(
            f"offer must be an Offer, such as Offer(incentive_cost=10), not {offer!r:.60}."
        )
    return offer

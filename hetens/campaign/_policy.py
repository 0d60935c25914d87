"""Whom to contact: the one rule that plans and their scorer share."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hetens._utils.parameters import check_number
from hetens._utils.types import Floats, Indices, Mask
from hetens.campaign._draw import lots
from hetens.campaign._offer import Offer, check_offer

_BASES = ("worst_case", "expected")
# How far a ranking divides gain by cost: 0 suits a limit on contacts, and 1 a limit on money.
_TILTS = (0, 0.25, 0.5, 0.75, 1)


class Limits(NamedTuple):
    """A campaign's limits. One that is not set is infinite."""

    budget: float
    contacts: float
    is_worst_case: bool

    @classmethod
    def read(cls, budget: Any, max_contacts: Any, budget_basis: str) -> "Limits":
        if budget_basis not in _BASES:
            raise ValueError(f"budget_basis must be one of {_BASES}; got {budget_basis!r}.")
        money, contacts = (
            np.inf if value is None or value == np.inf else check_number(value, name)
            for name, value in [("budget", budget), ("max_contacts", max_contacts)]
        )
        if contacts != np.floor(contacts):
            raise ValueError(f"max_contacts must be a whole number; got {max_contacts!r}.")
        return cls(money, contacts, budget_basis == "worst_case")


class Choice(NamedTuple):
    """Customers of equal gain and cost form a group, of which ``taken`` are contacted."""

    group: Indices
    size: Floats
    taken: Floats

    def chances(self) -> Floats:
        """Return each row's chance of a contact, if ties are broken at random."""
        return (self.taken / np.where(self.size > 0, self.size, 1))[self.group]

    def first_rows(self, priority: np.ndarray | None = None) -> Mask:
        """Return who is contacted, if ties go to the lower ``priority`` or the earlier row."""
        order = np.lexsort([self.group] if priority is None else [priority, self.group])
        starts = np.cumsum(self.size) - self.size
        return np.argsort(order) - starts[self.group] < self.taken[self.group]


def decide(
    proba: Floats,
    clv: Floats,
    offer: Offer,
    limits: Limits,
    labels: pd.Index,
    control_fraction: float = 0,
    seed: int = 0,
) -> tuple[Mask, Mask]:
    """Return who is contacted, and who is chosen but held out."""
    choice, control = choose(proba, clv, offer, limits), np.zeros(len(proba), dtype=bool)
    if control_fraction:
        # Ties get lots of their own, or those who win one would lean toward the control group.
        is_tied, ties = choice.chances() % 1 > 0, np.zeros(len(proba), dtype=np.uint64)
        ties[is_tied] = lots(labels[is_tied], seed + 1)
        chosen = choice.first_rows(ties)
        rows = np.flatnonzero(chosen)
        control[rows[lots(labels[rows], seed).argsort()[: round(control_fraction * len(rows))]]] = 1
    else:
        chosen = choice.first_rows()
    contact, spend = chosen & ~control, offer.spend(proba, clv)[limits.is_worst_case]
    # Summed in another order, a list that just fits can be over by a rounding error.
    while spend[contact].sum() > limits.budget:
        contact[np.where(contact, offer.gain(proba, clv), np.inf).argmin()] = False
    return contact, control


def choose(
    proba: Floats, clv: ArrayLike, offer: Offer, limits: Limits, weight: Floats | None = None
) -> Choice:
    """Choose, within the limits, among the customers whose expected gain is positive."""
    gains = check_offer(offer).gain(proba, clv)
    costs = offer.spend(proba, clv)[limits.is_worst_case]
    # Complex numbers sort as pairs, many times faster than the rows of a matrix.
    pairs, group = np.unique(gains + 1j * costs, return_inverse=True)
    gain, cost = pairs.real, pairs.imag
    size = np.bincount(group, weight).astype(np.float64)
    paying = np.flatnonzero((gain > 0) & (size > 0))
    rankings = [gain[paying]]
    if size[paying] @ cost[paying] > limits.budget and np.ptp(cost[paying]) > 0:
        price = np.maximum(cost[paying] / cost[paying].mean(), 1e-12)
        rankings = [gain[paying] / (1 - tilt + tilt * price) for tilt in _TILTS]
    plans = (
        _fill(paying[np.argsort(-ranking, kind="stable")], size, cost, limits)
        for ranking in rankings
    )
    return Choice(group, size, max(plans, key=lambda taken: taken @ gain))


def _fill(queue: Indices, size: Floats, cost: Floats, limits: Limits) -> Floats:
    """Go down the queue of groups, passing over whoever no longer fits."""
    taken = np.zeros(len(size))
    money, contacts = limits.budget, limits.contacts
    while len(queue):
        spent, made = np.cumsum(size[queue] * cost[queue]), np.cumsum(size[queue])
        n_whole = np.count_nonzero((spent <= money) & (made <= contacts))
        taken[queue[:n_whole]] = size[queue[:n_whole]]
        if n_whole == len(queue):
            break
        if n_whole:
            money, contacts = money - spent[n_whole - 1], contacts - made[n_whole - 1]
        split, queue = queue[n_whole], queue[n_whole + 1 :]
        affordable = money / cost[split] if cost[split] else np.inf
        taken[split] = min(size[split], np.floor(min(contacts, affordable)))
        money, contacts = max(money - taken[split] * cost[split], 0), contacts - taken[split]
        queue = queue[(cost[queue] <= money) & (contacts >= 1)]
    return taken

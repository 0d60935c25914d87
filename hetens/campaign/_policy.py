"""Whom to contact: the one rule that plans and their scorer share."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hetens._tables.customers import Customers
from hetens._tables.roster import first, spell
from hetens._utils.parameters import check_number
from hetens._utils.types import Floats, Indices, Mask

_BASES = ("worst_case", "expected")
# How far a ranking divides gain by cost: 0 suits a limit on contacts, and 1 a limit on money.
_TILTS = (0, 0.25, 0.5, 0.75, 1)


class Limits(NamedTuple):
    """A campaign's limits. One that is not set is infinite."""

    budget: float
    contacts: float
    is_worst_case: bool

    @classmethod
    def read(cls, budget: float | None, max_contacts: int | None, budget_basis: str) -> "Limits":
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
    gains: Floats,
    costs: Floats,
    limits: Limits,
    labels: pd.Index,
    control_fraction: float = 0,
    seed: int = 0,
) -> tuple[Mask, Mask]:
    """Return who is contacted, and who is chosen but held out."""
    choice, control = choose(gains, costs, limits), np.zeros(len(gains), dtype=bool)
    if control_fraction:
        # Ties get lots of their own, or those who win one would lean toward the control group.
        is_tied, ties = choice.chances() % 1 > 0, np.zeros(len(gains), dtype=np.uint64)
        ties[is_tied] = _lots(labels[is_tied], seed + 1)
        chosen = choice.first_rows(ties)
        rows = np.flatnonzero(chosen)
        drawn = rows[_lots(labels[rows], seed).argsort()]
        control[drawn[: round(control_fraction * len(rows))]] = True
    else:
        chosen = choice.first_rows()
    contact = chosen & ~control
    # Summed in another order, a list that just fits can be over by a rounding error.
    while costs[contact].sum() > limits.budget:
        contact[np.where(contact, gains, np.inf).argmin()] = False
    return contact, control


def choose(gains: Floats, costs: Floats, limits: Limits, weight: Floats | None = None) -> Choice:
    """Choose, within the limits, among the customers whose expected gain is positive."""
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


def check_each_once(index: pd.Index, customers: Customers | None, is_drawn: bool) -> None:
    """Refuse a customer who recurs. Row numbers stand for customers only in a draw."""
    if customers is not None and customers.groups is not None:
        who = first(customers.ids, pd.Index(customers.numbers).duplicated())
        raise ValueError(
            f"{customers.name!r} has the customer {who!r} more than once, who could then be "
            "contacted twice. Keep one row for each customer, such as that of the latest snapshot. "
            "If another column is the customer, name it in the model's TableEncoder(kinds=...)."
        )
    if customers is None and (is_drawn or index.dtype.kind in "OSU") and index.has_duplicates:
        raise ValueError(
            f"The index has the customer {first(index, index.duplicated())!r} more than once, who "
            "could then be contacted twice, or also held out. Keep one row for each customer, or "
            "call reset_index if the labels are not customers."
        )


def draw_labels(index: pd.Index, customers: Customers | None) -> pd.Index:
    """Return what each row's lot follows: its ID, or for lack of one its place in the table."""
    if customers is None or not customers.is_anonymous.any():
        return index if customers is None else customers.ids
    labels, rows = customers.ids.to_numpy(dtype=object, copy=True), customers.is_anonymous
    places = index[rows].tolist() if index[rows].is_unique else np.flatnonzero(rows).tolist()
    labels[rows] = [f"row {place}" for place in places]
    return pd.Index(labels, dtype=object)


def _lots(labels: pd.Index, seed: int) -> NDArray[np.uint64]:
    """Return a random number for each customer, which follows from their label and the seed."""
    return pd.util.hash_array(spell(labels), hash_key=f"{seed:016}", categorize=False)

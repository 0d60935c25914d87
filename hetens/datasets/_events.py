"""A synthetic web shop: its orders, its support tickets and its customers."""

import numpy as np
import pandas as pd

from hetens._utils.parameters import check_count

_END = np.datetime64("2025-01-01")
_CHANNELS = ["Web", "App", "Phone"]
_REGIONS = ["North", "East", "South", "West"]


def make_events(
    n_customers: int = 2000,
    *,
    n_days: int = 730,
    random_state: int | np.random.RandomState | np.random.Generator | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Generate the logs of a shop whose customers leave without notice.

    Each customer orders at their own pace, and spends their own usual amount. Some grow unhappy:
    they order less, complain more, and soon stop. Members stay longer than others.

    Parameters
    ----------
    n_customers : int, default=2000
        Number of customers. About half signed up before the logs start.
    n_days : int, default=730
        Length of the logs, which end with the year 2024.
    random_state : int, RandomState, Generator or None, default=None
        Seed. None draws new logs on each call.

    Returns
    -------
    orders : DataFrame
        ``customer_id``, ``date``, ``amount`` and ``channel``, in order of time. A few are refunds.
    tickets : DataFrame
        ``customer_id``, ``opened`` and ``kind``, in order of time.
    customers : DataFrame of shape (n_customers, 4)
        ``customer_id``, ``signup_date``, ``region`` and ``plan``, which never change.

    See Also
    --------
    hetens.history.History : Turns these into a churn table.

    Examples
    --------
    >>> from hetens.datasets import make_events
    >>> orders, tickets, customers = make_events(100, random_state=0)
    >>> list(orders.columns)
    ['customer_id', 'date', 'amount', 'channel']
    """
    n, n_days = check_count(n_customers, "n_customers"), check_count(n_days, "n_days")
    rng = np.random.default_rng(random_state)
    ids = np.array([f"C{number:06}" for number in range(1, n + 1)])
    start = _END - np.timedelta64(n_days, "D")

    signup = rng.integers(-n_days, n_days, n)
    is_member = rng.random(n) < 0.35
    pace = rng.gamma(2.5, 1 / 60, n)  # orders a day
    usual_amount = rng.lognormal(3.8 + 0.2 * is_member, 0.5)
    since = signup.clip(0)
    soured = since + rng.exponential(np.where(is_member, 1400, 550))
    left = soured + rng.gamma(4, 20, n)

    def draw(rate: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return who has each event of a Poisson process, when, and whether they are unhappy."""
        length = left.clip(max=n_days) - since
        who = np.repeat(np.arange(n), rng.poisson(rate * length))
        days = since[who] + length[who] * rng.random(len(who))
        who, days = who[days.argsort()], np.sort(days)
        return who, start + (86_400 * days).astype("timedelta64[s]"), days > soured[who]

    who, times, is_unhappy = draw(pace)
    sign = np.where(rng.random(len(who)) < np.where(is_unhappy, 0.15, 0.02), -1, 1)
    orders = pd.DataFrame(
        {
            "customer_id": ids[who],
            "date": times,
            "amount": (sign * usual_amount[who] * rng.lognormal(0, 0.4, len(who))).round(2),
            "channel": rng.choice(_CHANNELS, len(who), p=[0.55, 0.35, 0.1]),
        }
    )[rng.random(len(who)) < np.where(is_unhappy, 0.6, 1)]

    who, times, is_unhappy = draw(np.full(n, 1 / 40))
    complains = rng.random(len(who)) < np.where(is_unhappy, 0.7, 0.1)
    kinds = np.where(complains, "Complaint", rng.choice(["Question", "Delivery"], len(who)))
    tickets = pd.DataFrame({"customer_id": ids[who], "opened": times, "kind": kinds})
    tickets = tickets[rng.random(len(who)) < np.where(is_unhappy, 1, 0.15)]

    customers = pd.DataFrame(
        {
            "customer_id": ids,
            "signup_date": start + signup.astype("timedelta64[D]"),
            "region": rng.choice(_REGIONS, n),
            "plan": np.where(is_member, "Member", "Basic"),
        }
    )
    return orders.reset_index(drop=True), tickets.reset_index(drop=True), customers

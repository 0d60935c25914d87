"""From a measured campaign to the next one's acceptance rates."""

from typing import Any

import numpy as np
import pandas as pd

_NEEDED = ["n_contacts", "n_control", "churn_contacts", "churn_control", "accept_rate"]


def next_accept_rates(evaluation: pd.DataFrame, by: Any = None) -> pd.Series:
    """Return each segment's acceptance rate, shrunk toward the overall one.

    A small segment's measured rate is mostly chance. So each is shrunk toward the overall rate
    (Efron & Morris 1975): all the way if the segments differ no more than by chance, and hardly
    at all for a large segment that clearly differs.

    Parameters
    ----------
    evaluation : DataFrame
        As :func:`evaluate_campaign` returns it.
    by : Series or array-like, default=None
        The segment of each customer of the next campaign. One that was not measured gets the
        overall rate.

    Returns
    -------
    Series
        Rates from -1 to 1: by segment or, with ``by``, by customer, for ``Offer(accept_rate=...)``.

    See Also
    --------
    evaluate_campaign

    Notes
    -----
    Guide: :doc:`/campaign_loop`.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from hetens.campaign import Offer, evaluate_campaign, next_accept_rates, plan_campaign
    >>> plan = plan_campaign(np.full(40_000, 0.5), None, Offer(), clv=200, control_fraction=0.5)
    >>> tariff = pd.Series(["basic", "plus"] * 20_000)
    >>> chance = 0.5 * (1 - plan.table["contact"] * tariff.map({"basic": 0.1, "plus": 0.5}))
    >>> churned = chance > np.random.default_rng(0).random(40_000)
    >>> result = evaluate_campaign(plan.table, churned, Offer(), by=tariff)
    >>> next_accept_rates(result).round(1).to_dict()
    {'basic': 0.1, 'plus': 0.5}
    """
    if not isinstance(evaluation, pd.DataFrame) or not {*_NEEDED} <= {*evaluation}:
        raise TypeError("evaluation must be the table that evaluate_campaign returned, whole.")
    if evaluation.index[-1:].tolist() not in (["all"], ["(all)"]):
        raise ValueError("The last row of evaluation must be 'all'. Read a CSV with index_col=0.")
    overall = evaluation["accept_rate"].iloc[-1]
    if np.isnan(overall):
        raise ValueError("Nobody in the control group churned, so no acceptance rate was measured.")
    segments = evaluation.iloc[:-1] if len(evaluation) > 1 else evaluation
    rates = _shrink(segments, overall).clip(-1, 1).rename("accept_rate")
    if by is None:
        return rates
    by = by if isinstance(by, pd.Series) else pd.Series(by)
    found = rates.index.get_indexer(by)
    if len(evaluation) > 1 and (found < 0).any():  # a CSV of the evaluation has text for numbers
        found = np.where(found < 0, rates.index.map(str).get_indexer(by.map(str)), found)
        if (found < 0).all():
            raise ValueError(
                f"by has none of the measured segments, {rates.index.tolist()[:10]}. Pass the same "
                "column as to evaluate_campaign."
            )
    return pd.Series(np.append(rates, max(overall, -1))[found], by.index, name="accept_rate")


def _shrink(segments: pd.DataFrame, overall: float) -> pd.Series:
    """Shrink on the scale of the log ratio of the two churn rates, where errors are near normal."""
    sizes = segments[["n_contacts", "n_control"]].to_numpy(dtype=float)
    events = sizes * segments[["churn_contacts", "churn_control"]].to_numpy() + 0.5
    logs = np.log(events / (sizes + 0.5)) @ [1, -1]
    variances = (1 / events - 1 / (sizes + 1)).sum(axis=1)
    # How far the true rates differ, by the method of moments (DerSimonian & Laird 1986).
    weights = 1 / variances
    excess = weights @ (logs - np.average(logs, weights=weights)) ** 2 - (len(logs) - 1)
    room = weights.sum() - weights @ weights / weights.sum()
    spread = max(excess, 0) / room if len(logs) > 1 else 0
    trust = spread / (spread + variances)
    shrunk = 1 - np.exp(trust * logs) * (1 - overall) ** (1 - trust)
    measured = segments["accept_rate"].fillna(overall)
    return pd.Series(shrunk, segments.index).clip(
        measured.clip(upper=overall), measured.clip(overall)
    )

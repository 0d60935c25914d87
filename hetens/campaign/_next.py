"""From a measured campaign to the next one's acceptance rates."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

_LEAST_CHURNERS = 5
_NEEDED = ["n_contacts", "n_control", "churn_contacts", "churn_control", "accept_rate"]


def next_accept_rates(evaluation: pd.DataFrame, by: ArrayLike | None = None) -> pd.Series:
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
    sizes = evaluation["n_contacts"].to_numpy()
    is_all = evaluation.index.isin(["all", "(all)"]) & (sizes == sizes.max(initial=0))
    if not is_all.any() or (len(sizes) > 1 and sizes.sum() != 2 * sizes.max()):
        raise ValueError(
            "evaluation must have every row that evaluate_campaign returned, the one named 'all' "
            "too. Do not filter it, and read a CSV of it with index_col=0."
        )
    whole = evaluation[is_all].iloc[-1]
    overall, n_churners = whole["accept_rate"], round(whole["n_control"] * whole["churn_control"])
    if n_churners < _LEAST_CHURNERS:
        raise ValueError(
            f"Only {n_churners} of the control group churned, too few to measure an acceptance "
            "rate by. Keep the offer's rate, and hold out more customers next time."
        )
    segments = evaluation.drop(whole.name) if len(evaluation) > 1 else evaluation
    rates = _shrink(segments, overall).clip(-1, 1).rename("accept_rate")
    if by is None:
        return rates
    labels = pd.Series(by)
    found = rates.index.get_indexer(labels)
    if len(evaluation) > 1 and (found < 0).any():  # another export may spell them otherwise
        plain = {str(name).strip().casefold(): i for i, name in enumerate(rates.index)}
        loose = labels.astype(str).str.strip().str.casefold().map(plain).fillna(-1)
        found = np.where(found < 0, loose.to_numpy(dtype=np.intp), found)
        if (found < 0).all():
            raise ValueError(
                f"by has none of the measured segments, {rates.index.tolist()[:10]}. Pass the same "
                "column as to evaluate_campaign."
            )
    return pd.Series(np.append(rates, max(overall, -1))[found], labels.index, name="accept_rate")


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

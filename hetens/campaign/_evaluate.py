"""What a campaign achieved, measured against its control group."""

from typing import Any

import numpy as np
import pandas as pd

from hetens._utils.labels import encode_labels, require_pos_label
from hetens.campaign._customers import check_each_once, match, match_offer
from hetens.campaign._forecast import z_value
from hetens.campaign._offer import Offer, Terms, check_offer, terms_of
from hetens.campaign._proportions import Estimate, difference, proportion, ratio
from hetens.campaign._result import CampaignPlan
from hetens.metrics import Floats

NOTE = "These results hold for customers like those who were chosen, and not for the whole base."


def evaluate_campaign(
    table: Any,
    churned: Any,
    offer: Offer,
    *,
    by: Any = None,
    level: float = 0.95,
    pos_label: Any = None,
) -> pd.DataFrame:
    """Measure a campaign: compare the contacted customers with the control group.

    The result holds for customers like those who were chosen. It says nothing of the rest of the
    base, whom nobody contacted.

    Parameters
    ----------
    table : DataFrame or CampaignPlan
        ``plan.table``, or its CSV read back with :func:`pandas.read_csv`.
    churned : Series
        Who has left since, by the same index. It must cover both groups, and may hold others.
    offer : Offer
        For its costs. Its acceptance rate is not used.
    by : Series or str, default=None
        Each customer's segment, by index; or the name of a column that you added to ``table``.
        Choose the segments before you see the outcomes.
    level : float, default=0.95
        The confidence level of the intervals.
    pos_label : label, default=None
        The value of ``churned`` that means churn. Needed unless it is 0/1, -1/1 or boolean.

    Returns
    -------
    DataFrame
        A row for each segment that has chosen customers, and a last one, ``"all"``.

        - ``n_contacts``, ``n_control``, ``churn_contacts``, ``churn_control``: the two groups'
          sizes and churn rates.
        - ``effect``: the control group's churn rate less the contacts'. It is negative if a
          contact drove customers away.
        - ``accept_rate``: the effect over the control group's churn rate; NaN where that is 0.
        - ``profit``: the lifetime value kept among the contacts, less the cost of each contact and
          an incentive for each who stayed.

        The last three have ``_low`` and ``_high`` columns, from Wilson's intervals (Newcombe 1998;
        Donner & Zou 2012).

    See Also
    --------
    plan_campaign : Plan a campaign, with ``control_fraction``.
    next_accept_rates : Turn the result into the next offer's rates.

    Notes
    -----
    Guide: :doc:`/campaign_loop`.

    Examples
    --------
    >>> import numpy as np
    >>> from hetens.campaign import Offer, evaluate_campaign, plan_campaign
    >>> plan = plan_campaign(np.full(1000, 0.5), None, Offer(), clv=200, control_fraction=0.5)
    >>> chance = 0.5 - 0.15 * plan.table["contact"]
    >>> churned = chance > np.random.default_rng(0).random(1000)
    >>> result = evaluate_campaign(plan.table, churned, Offer()).loc["all"]
    >>> bool(result["effect_low"] < 0.15 < result["effect_high"])
    True
    """
    z, table = z_value(level), _read_table(table, churned)
    contact, control = (_read_flags(table, name) for name in ("contact", "control"))
    if not control.any():
        raise ValueError(
            "This campaign has no control group, so nothing says what would have happened without "
            "it. Plan the next with control_fraction, such as 0.2."
        )
    if (contact & control).any():
        raise ValueError(
            "Some customers are marked as both contact and control. Correct the table."
        )
    chosen = contact | control
    check_each_once(table.index[chosen], "table's index")
    left = _read_outcomes(match(churned, table.index, "churned")[chosen], pos_label)
    offer = match_offer(check_offer(offer), table.index, chosen)
    terms, contact = terms_of(offer, table["clv"], len(table)).take(chosen), contact[chosen]

    segments = {} if by is None else _read_segments(by, table, chosen)
    segments["(all)" if "all" in segments else "all"] = np.arange(len(left))
    rows = [_measure(n, left[i], contact[i], terms.take(i), z) for n, i in segments.items()]
    result = pd.DataFrame(rows, pd.Index([*segments], name="segment", tupleize_cols=False))
    result.attrs["note"] = NOTE
    return result


def _measure(name: Any, left: Floats, contact: Any, terms: Terms, z: float) -> dict[str, float]:
    n_contacts, n_control = int(contact.sum()), int((~contact).sum())
    if not n_contacts or not n_control:
        raise ValueError(
            f"The segment {name!r} has an empty arm: {n_contacts} contacted and {n_control} in the "
            "control group. Merge it with another segment."
        )
    treated, untreated = proportion(left[contact], z), proportion(left[~contact], z)
    kept, own = ratio(treated, untreated), terms.take(contact)
    # Without the campaign, the contacts would have lost the control group's share of their value.
    otherwise = proportion(left[~contact], z, terms.clv[~contact]).times(own.clv.sum())
    stakes = own.clv - own.incentive
    lost = proportion(left[contact], z, np.abs(stakes)).times(np.abs(stakes).sum())
    lost = lost.moved_to(stakes @ left[contact] + own.incentive.sum() + own.contact_cost.sum())
    estimates = {
        "effect": difference(untreated, treated),
        "accept_rate": Estimate(1 - kept.value, 1 - kept.high, 1 - kept.low),
        "profit": difference(otherwise, lost),
    }
    row = {"n_contacts": n_contacts, "n_control": n_control}
    return (
        row
        | {"churn_contacts": treated.value, "churn_control": untreated.value}
        | {
            f"{column}{end}": number
            for column, estimate in estimates.items()
            for end, number in zip(("", "_low", "_high"), estimate, strict=True)
        }
    )


def _read_table(table: Any, churned: Any) -> pd.DataFrame:
    table = table.table if isinstance(table, CampaignPlan) else table
    if not isinstance(table, pd.DataFrame):
        raise TypeError(
            "table must be plan.table, or its CSV as pandas.read_csv returns it, not a "
            f"{type(table).__name__}."
        )
    if missing := [name for name in ("contact", "control", "clv") if name not in table]:
        raise ValueError(f"table lacks the columns {missing}. Pass all of plan.table, or its CSV.")
    # Read without index_col, the customers' labels are the columns in front of the plan's own.
    labels = table.columns[: table.columns.get_indexer(["probability"])[0].clip(0)].tolist()
    n_levels = churned.index.nlevels if isinstance(churned, pd.Series) else 1
    if len(labels) != n_levels or table.index.name is not None or table.index.dtype.kind != "i":
        return table
    are_labels = not table.duplicated(labels).any() and table[labels[0]].dtype.kind != "f"
    return table.set_index(labels, drop=False) if are_labels else table


def _read_flags(table: pd.DataFrame, name: str) -> Any:
    if not table[name].isin([0, 1]).all():
        odd = table[name][~table[name].isin([0, 1])].tolist()[0]
        raise ValueError(f"The column {name!r} must hold only True and False, but has {odd!r}.")
    return table[name].to_numpy(dtype=bool)


def _read_outcomes(outcomes: pd.Series, pos_label: Any) -> Floats:
    if (missing := outcomes.isna()).any():
        raise ValueError(
            f"churned is missing the outcomes of {missing.sum()} of the {len(outcomes)} chosen "
            f"customers, such as {missing.idxmax()!r}. Give a Series on the plan's index, with "
            "those who stayed too: leaving some out would bias the result."
        )
    classes, codes = encode_labels(outcomes, allow_one_class=True)
    return (classes == require_pos_label(classes, pos_label, "evaluate_campaign"))[codes] * 1.0


def _read_segments(by: Any, table: pd.DataFrame, chosen: Any) -> dict[Any, Any]:
    if isinstance(by, str) and by not in table:
        raise ValueError(f"table has no column {by!r}. Pass the segments, such as by=X[{by!r}].")
    segments = (table[by] if isinstance(by, str) else match(by, table.index, "by"))[chosen]
    if (missing := segments.isna()).any():
        raise ValueError(
            f"by is missing the segments of {missing.sum()} chosen customer(s), such as "
            f"{missing.idxmax()!r}. Give them one, for example with fillna('unknown')."
        )
    codes, names = pd.factorize(segments, sort=True)
    return {name: np.flatnonzero(codes == code) for code, name in enumerate(names.tolist())}

"""What a campaign achieved, measured against its control group."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu

from hetens._utils.labels import encode_labels, require_pos_label
from hetens.campaign._customers import (
    check_each_once,
    first_label,
    id_column,
    match,
    match_offer,
    numbers_the_rows,
)
from hetens.campaign._forecast import z_value
from hetens.campaign._offer import Offer, Terms, check_offer, terms_of
from hetens.campaign._proportions import Estimate, difference, proportion, ratio
from hetens.campaign._result import CampaignPlan
from hetens.exceptions import DataWarning
from hetens.metrics import Floats

_BY_CHANCE = 1e-5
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
    churned : Series or str
        Who has left since, by the same index, or the name of a column that you added to ``table``.
        It must cover both groups, and may hold others. If its index is named as a column of
        ``table``, such as the customers' IDs, it is matched to that. An array goes by position.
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
    z, (table, churned) = z_value(level), _read_table(table, churned)
    contact, control = (_read_flags(table, name) for name in ("contact", "control"))
    if not control.any():
        raise ValueError(
            "The table has no control group, so nothing says what would have happened without the "
            "campaign. Pass plan.table, not plan.contacts, of a plan with a control_fraction."
        )
    if (contact & control).any():
        raise ValueError(
            "Some customers are marked as both contact and control. Correct the table."
        )
    chosen = contact | control
    check_each_once(table.index[chosen], "table's index")
    _check_arms_are_alike(table, contact, control)
    left = _read_outcomes(match(churned, table.index, "churned")[chosen], pos_label)
    offer = match_offer(check_offer(offer), table.index, chosen)
    terms, contact = terms_of(offer, table["clv"], len(table)).take(chosen), contact[chosen]

    segments = {} if by is None else _read_segments(by, table, chosen)
    segments["(all)" if "all" in segments else "all"] = np.arange(len(left))
    if empty := [name for name, i in segments.items() if contact[i].all() or not contact[i].any()]:
        raise ValueError(
            f"{len(empty)} segment(s) have an empty arm, with no contacts or no control group: "
            f"{empty[:10]}. Merge small segments, for example with pandas.qcut."
        )
    rows = [_measure(left[i], contact[i], terms.take(i), z) for i in segments.values()]
    result = pd.DataFrame(rows, pd.Index([*segments], name="segment", tupleize_cols=False))
    result.attrs["note"] = NOTE
    return result


def _measure(left: Floats, contact: Any, terms: Terms, z: float) -> dict[str, float]:
    n_contacts, n_control = int(contact.sum()), int((~contact).sum())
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


def _check_arms_are_alike(table: pd.DataFrame, contact: Any, control: Any) -> None:
    if "expected_gain" not in table or not contact.any():
        return
    gains = table["expected_gain"].to_numpy(dtype=float)
    if (
        np.ptp(gains[contact | control])
        and mannwhitneyu(gains[contact], gains[control]).pvalue < _BY_CHANCE
    ):
        raise ValueError(
            "The contacts and the control group differ in expected gain beyond chance, so they "
            "are no longer a random split. Keep everybody in the group that the plan gave them, "
            "also if they were never reached; or cut both groups at the same rank."
        )


def _read_table(table: Any, churned: Any) -> tuple[pd.DataFrame, Any]:
    """Return the table indexed by what the outcomes are indexed by, and the outcomes."""
    table = table.table if isinstance(table, CampaignPlan) else table
    if not isinstance(table, pd.DataFrame):
        raise TypeError(
            "table must be plan.table, or its CSV as pandas.read_csv returns it, not a "
            f"{type(table).__name__}."
        )
    if missing := [name for name in ("contact", "control", "clv") if name not in table]:
        raise ValueError(f"table lacks the columns {missing}. Pass all of plan.table, or its CSV.")
    table = table.dropna(how="all")  # the blank rows that a spreadsheet leaves
    if isinstance(churned, str) and churned not in table:
        raise ValueError(f"table has no column {churned!r}. Pass the outcomes as a Series.")
    churned = table[churned] if isinstance(churned, str) else churned
    index = churned.index if isinstance(churned, pd.Series) else pd.RangeIndex(0)
    is_own = isinstance(churned, pd.Series) and churned.equals(table.get(churned.name))
    # Read without index_col, the customers' labels are the columns in front of the plan's own.
    front = table.columns[: table.columns.get_indexer(["probability"])[0].clip(0)].tolist()
    if not is_own and all(name is not None and name in table for name in index.names):
        table = table.set_index(list(index.names), drop=False)
    elif numbers_the_rows(table.index):
        key, is_by_text = id_column(table), index.dtype.kind == "O"
        if key is not None and is_by_text and not is_own:
            table = table.set_index(key, drop=False)
        elif len(front) == index.nlevels and _are_labels(table[front]):
            table = table.set_index(front, drop=False)
        if key is not None and key not in table.index.names and not is_own:
            warnings.warn(
                f"The outcomes are matched by row number, though the plan has {key!r}. If they "
                f"come from another table, match them by that: outcomes.set_index({key!r}).",
                DataWarning,
                stacklevel=3,
            )
    return table, churned.set_axis(table.index) if is_own else churned


def _are_labels(columns: pd.DataFrame) -> bool:
    is_whole = columns.select_dtypes(float).mod(1).eq(0).all(axis=None)
    return bool(is_whole) and not columns.duplicated().any()


def _read_flags(table: pd.DataFrame, name: str) -> Any:
    if not table[name].isin([0, 1]).all():
        odd = table[name][~table[name].isin([0, 1])].tolist()[0]
        raise ValueError(f"The column {name!r} must hold only True and False, but has {odd!r}.")
    return table[name].to_numpy(dtype=bool)


def _read_outcomes(outcomes: pd.Series, pos_label: Any) -> Floats:
    if (missing := outcomes.isna()).any():
        raise ValueError(
            f"churned is missing the outcomes of {missing.sum()} of the {len(outcomes)} chosen "
            f"customers, such as {first_label(missing)!r}. Give a Series on the plan's index, with "
            "those who stayed too: leaving some out would bias the result."
        )
    try:
        classes, codes = encode_labels(outcomes, allow_one_class=True)
    except ValueError as error:
        raise ValueError(f"churned cannot serve as the labels y. {error}") from error
    return (classes == require_pos_label(classes, pos_label, "evaluate_campaign"))[codes] * 1.0


def _read_segments(by: Any, table: pd.DataFrame, chosen: Any) -> dict[Any, Any]:
    if isinstance(by, str) and by not in table:
        raise ValueError(f"table has no column {by!r}. Pass the segments, such as by=X[{by!r}].")
    segments = (table[by] if isinstance(by, str) else match(by, table.index, "by"))[chosen]
    if (missing := segments.isna()).any():
        raise ValueError(
            f"by is missing the segments of {missing.sum()} chosen customer(s), such as "
            f"{first_label(missing)!r}. Give them one, for example with fillna('unknown')."
        )
    codes, names = pd.factorize(segments, sort=True)
    return {name: np.flatnonzero(codes == code) for code, name in enumerate(names.tolist())}

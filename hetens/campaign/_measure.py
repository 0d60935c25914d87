"""What a campaign achieved, measured against its control group."""

import re
from collections.abc import Hashable
from dataclasses import replace
from itertools import takewhile

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import mannwhitneyu

from hetens._rows.labels import encode_labels, require_pos_label
from hetens._tables.customers import Customers, number_customers
from hetens._tables.roster import Roster, first, is_unlabelled, labels_in, numbers_the_rows, take
from hetens._utils.filters import warn
from hetens._utils.types import Floats, Indices, Label, Mask
from hetens.campaign._forecast import z_value
from hetens.campaign._offer import Offer, Terms, check_offer, match_offer, terms_of
from hetens.campaign._policy import check_each_once
from hetens.campaign._proportions import Estimate, difference, proportion, ratio
from hetens.campaign._result import OWN_COLUMNS, CampaignPlan
from hetens.exceptions import DataWarning

_BY_CHANCE = 1e-5
# What read_csv and reset_index call an index that had no name.
_UNNAMED = re.compile(r"Unnamed: \d+|index|level_\d+|")
NOTE = "These results hold for customers like those who were chosen, and not for the whole base."
_NO_OUTCOME = (
    "churned is missing the outcomes of {count} chosen customer(s), such as {who}. Give a Series "
    "by their IDs or on the plan's index, with those who stayed too: leaving some out would bias "
    "the result."
)
_NO_SEGMENT = (
    "by is missing the segments of {count} chosen customer(s), such as {who}. Give them one, for "
    "example with fillna('unknown')."
)


def evaluate_campaign(
    table: pd.DataFrame | CampaignPlan,
    churned: ArrayLike | str,
    offer: Offer,
    *,
    by: ArrayLike | str | None = None,
    level: float = 0.95,
    pos_label: Label | None = None,
) -> pd.DataFrame:
    """Measure a campaign: compare the contacted customers with the control group.

    The result holds for customers like those who were chosen. It says nothing of the rest of the
    base, whom nobody contacted.

    Parameters
    ----------
    table : DataFrame or CampaignPlan
        ``plan.table``, or its CSV read back with :func:`pandas.read_csv`.
    churned : Series or str
        Who has left since, or the name of a column that you added to ``table``. It must cover both
        groups, and may hold others. A Series goes by ID if its index is named as the ID, and by
        row if it has the plan's own index; otherwise by whichever of the two fits, and it is
        refused if both do, with different results. An array goes by position.
    offer : Offer
        For its costs. Its acceptance rate is not used.
    by : Series or str, default=None
        Each customer's segment, given in any of the ways that ``churned`` can be.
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
    z, table = z_value(level), _read_table(table)
    contact, control = _read_arms(table)
    chosen = contact | control
    roster = _read_roster(table, chosen)
    if not roster.ids:
        check_each_once(roster.index[chosen], None, is_drawn=True)
    _check_arms_are_alike(table, contact, control)
    left = _read_outcomes(_own_column(churned, "churned", table), roster, pos_label)
    offer = match_offer(replace(check_offer(offer), accept_rate=0), roster)
    terms, contact = terms_of(offer, table["clv"], len(table)).take(chosen), contact[chosen]

    segments: dict[Hashable, Indices] = {}
    if by is not None:
        labels = roster.match(_own_column(by, "by", table), "by", _NO_SEGMENT)
        codes, names = pd.factorize(labels[chosen], sort=True)
        segments = {name: np.flatnonzero(codes == i) for i, name in enumerate(names.tolist())}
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


def _measure(left: Floats, contact: Mask, terms: Terms, z: float) -> dict[str, float]:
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
    row: dict[str, float] = {"n_contacts": int(contact.sum()), "n_control": int((~contact).sum())}
    row |= {"churn_contacts": treated.value, "churn_control": untreated.value}
    for name, (value, low, high) in estimates.items():
        row |= {name: value, f"{name}_low": low, f"{name}_high": high}
    return row


def _check_arms_are_alike(table: pd.DataFrame, contact: Mask, control: Mask) -> None:
    if "expected_gain" not in table or not contact.any():
        return
    gains = table["expected_gain"].to_numpy(dtype=float)
    is_varied = np.ptp(gains[contact | control]) > 0
    if is_varied and mannwhitneyu(gains[contact], gains[control]).pvalue < _BY_CHANCE:
        raise ValueError(
            "The contacts and the control group differ in expected gain beyond chance, so they "
            "are no longer a random split. Keep everybody in the group that the plan gave them, "
            "also if they were never reached; or cut both groups at the same rank."
        )


def _read_table(table: pd.DataFrame | CampaignPlan) -> pd.DataFrame:
    table = table.table if isinstance(table, CampaignPlan) else table
    if not isinstance(table, pd.DataFrame):
        raise TypeError(
            "table must be plan.table, or its CSV as pandas.read_csv returns it, not a "
            f"{type(table).__name__}."
        )
    if missing := [name for name in ("contact", "control", "clv") if name not in table]:
        raise ValueError(f"table lacks the columns {missing}. Pass all of plan.table, or its CSV.")
    return table.dropna(how="all")  # the blank rows that a spreadsheet leaves


def _read_arms(table: pd.DataFrame) -> tuple[Mask, Mask]:
    for name in ("contact", "control"):
        if odd := table[name][~table[name].isin([0, 1])].tolist():
            raise ValueError(
                f"The column {name!r} must hold only True and False, but has {odd[0]!r}."
            )
    contact, control = table["contact"].to_numpy(bool), table["control"].to_numpy(bool)
    if not control.any():
        raise ValueError(
            "The table has no control group, so nothing says what would have happened without the "
            "campaign. Pass plan.table, not plan.contacts, of a plan with a control_fraction."
        )
    if (contact & control).any():
        raise ValueError("Some customers are marked as both contact and control. Correct that.")
    return contact, control


def _own_column(values: ArrayLike | str, name: str, table: pd.DataFrame) -> ArrayLike:
    """Return a column of the table as an array, which needs no matching; all else as it is."""
    if isinstance(values, str):
        if values not in table:
            raise ValueError(f"table has no column {values!r}. Pass {name} as a Series.")
        return table[values].array
    is_own = isinstance(values, pd.Series) and values.equals(table.get(values.name))
    return pd.Series(values).array if is_own else values


def _read_roster(table: pd.DataFrame, chosen: Mask) -> Roster:
    """Find the plan's index and IDs by their places, which a CSV keeps."""
    names = table.columns.tolist()
    added = [name for name in names if not OWN_COLUMNS.fullmatch(str(name))]
    # Read without index_col, the plan's index is the columns in front of its own.
    front = list(takewhile(added.__contains__, names))
    unnamed = [name for name in front if _UNNAMED.fullmatch(str(name))]
    keys = table.loc[:, table.columns.isin(added) & ~table.columns.duplicated()]
    if unnamed and numbers_the_rows(table.index):
        # A blank row has turned whole numbers into floats.
        keys = keys.assign(**{name: keys[name].convert_dtypes() for name in unnamed})
        keys = keys.set_index(unnamed).rename_axis([None] * len(unnamed))
    places = [*names[names.index("control") + 1 :][:1], *keys.index.names, *front]
    known = {*keys.columns, *keys.index.names} - {None}
    found = [number_customers(labels_in(keys, key)) for key in places if key in known]
    return Roster(keys, [*filter(_names_each, found)], needed=chosen)


def _names_each(found: Customers) -> bool:
    """Tell the IDs of a plan, where nobody recurs, from a column that a user put in their place."""
    is_amount = found.ids.dtype.kind == "f" and (found.ids.dropna().to_numpy(float) % 1).any()
    return not (is_amount or found.is_anonymous.all()) and found.groups is None


def _read_outcomes(churned: ArrayLike, roster: Roster, pos_label: Label | None) -> Floats:
    if isinstance(churned, pd.Series):
        churned = take(churned, _locate_outcomes(churned, roster))
    outcomes = roster.match(churned, "churned", _NO_OUTCOME)[roster.needed]
    try:
        classes, codes = encode_labels(outcomes, allow_one_class=True)
    except ValueError as error:
        raise ValueError(f"churned cannot serve as the labels y. {error}") from error
    return (classes == require_pos_label(classes, pos_label, "evaluate_campaign"))[codes] * 1.0


def _locate_outcomes(churned: pd.Series, roster: Roster) -> Indices:
    rows, own = roster.locate(churned, "churned")
    found, key = rows[roster.needed], next(iter(roster.ids), None)
    if (is_shared := pd.Index(found).duplicated() & (found >= 0)).any():
        raise ValueError(
            f"The table has {first(own[roster.needed], is_shared)!r} more than once, and churned "
            "has one outcome for those rows. Keep one row for each customer. If these are "
            "different customers, add the outcomes to the table as a column."
        )
    if key is not None and numbers_the_rows(own) and (found >= 0).all():
        # Any table is numbered from 0, but only X gives the plan's own pick of row numbers.
        is_from_x = churned.index.equals(own) and not is_unlabelled(own)
        if not (is_from_x or own.equals(roster.ids[key])):
            warn(
                f"The outcomes are matched by row number, though the plan has {key!r}. If they "
                f"come from another table, match them by that: outcomes.set_index({key!r}).",
                DataWarning,
            )
    return rows

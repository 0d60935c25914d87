"""From a fitted model to a contact list."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import _safe_indexing

from hetens._rows.alignment import check_same_order
from hetens._tables.containers import as_table, check_table, is_records
from hetens._tables.notes import unchecked
from hetens._tables.reasons import LEAST_BACKGROUND, show_value
from hetens._tables.roster import Roster, is_unlabelled
from hetens._utils.filters import warn
from hetens._utils.parameters import check_count, check_number
from hetens._utils.seeds import draw_seed
from hetens._utils.types import Classifier, Label, Mask, Params, Seed, Table
from hetens.campaign._offer import Offer, check_offer, match_offer, terms_of
from hetens.campaign._policy import Limits, check_each_once, decide, draw_labels
from hetens.campaign._result import OWN_COLUMNS, CampaignPlan
from hetens.campaign._risk import predict_risk, read_saved_risk
from hetens.exceptions import SettingWarning
from hetens.inspection import explain

# Naming the strongest few columns takes fewer than measuring each one's effect.
_PERMUTATIONS = 32


def plan_campaign(
    model: Any,
    X: Table | Offer | None = None,
    offer: Offer | None = None,
    *,
    clv: ArrayLike | None = None,
    budget: float | None = None,
    max_contacts: int | None = None,
    budget_basis: str = "worst_case",
    control_fraction: float = 0.0,
    reasons: int = 0,
    pos_label: Label | None = None,
    random_state: Seed = 0,
) -> CampaignPlan:
    """Decide whom to contact, by expected gain. No labels are needed.

    Without limits, that is everybody whose expected gain is positive. With them, the greatest
    gains come first, and of equal customers the earlier row. If the budget binds and contacts
    differ in cost, rankings by gain per unit of cost are tried too, and the best list is kept.

    Parameters
    ----------
    model : fitted classifier, or array-like of shape (n_samples,)
        Its ``predict_proba`` must give calibrated probabilities of churn. Or those, saved.
    X : table or array of n_samples rows
        The customers, as ``model`` takes them, with one row for each. Their IDs may be a column
        or the index. With saved probabilities it may be None.
    offer : Offer
    clv : float or array-like of shape (n_samples,)
        Each customer's lifetime value if retained: in the order of ``X``, or as a Series whose
        index is named as the ID. Required.
    budget : float, optional
        The most to spend on contacts and incentives together.
    max_contacts : int, optional
        The most customers to contact.
    budget_basis : {"worst_case", "expected"}, default="worst_case"
        ``"worst_case"`` keeps within the budget even if everybody accepts. ``"expected"`` keeps
        only the expected spend within it: real spend then exceeds it about half of the time.
    control_fraction : float, default=0.0
        The share of the chosen customers to hold out at random, to measure the campaign by.
        Nobody takes their places, so that the two groups stay alike. The draw follows each
        customer's ID, or else index label, and so do ties, so the rows' order does not matter.
    reasons : int, default=0
        For each contact, how many of the columns that raise their risk most to add to the table.
    pos_label : label, optional
        The class that means churn; else the model's ``pos_label_``, else 1.
    random_state : int, RandomState or None, default=0
        Draws the control group. By default, planning again holds out the same customers.

    Returns
    -------
    CampaignPlan

    See Also
    --------
    evaluate_campaign : Measure what the campaign achieved.
    hetens.inspection.explain : Where the reasons come from.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn.linear_model import LogisticRegression
    >>> from hetens.campaign import Offer, plan_campaign
    >>> past = pd.DataFrame({"complaints": [0, 0, 1, 1, 2, 2, 3, 3]})
    >>> model = LogisticRegression().fit(past, [0, 0, 0, 1, 0, 1, 1, 1])
    >>> now = pd.DataFrame({"complaints": [3, 1, 0]}, index=["Ada", "Ben", "Cy"])
    >>> plan = plan_campaign(model, now, Offer(), clv=[60, 900, 80], max_contacts=1)
    >>> plan.table["contact"].to_dict()
    {'Ada': False, 'Ben': True, 'Cy': False}
    """
    X, offer = (None, X) if offer is None and isinstance(X, Offer) else (X, offer)
    offer, limits = check_offer(offer), Limits.read(budget, max_contacts, budget_basis)
    check_number(control_fraction, "control_fraction", 0, 1)
    is_model = any(hasattr(model, name) for name in ("fit", "predict", "predict_proba"))
    if check_count(reasons, "reasons", least=0) and not is_model:
        raise ValueError("reasons needs the model and X, not saved probabilities.")
    if hasattr(model, "feature_names_in_") or not is_records(X):
        X = as_table(X)  # any other model may have been fitted on records
    if is_model:
        proba, record = predict_risk(model, X, pos_label)
    else:
        proba, record = read_saved_risk(model), None
    X = X if X is None else check_table(X, len(proba))
    roster = Roster.of(X, model if is_model else None, len(proba), model, clv)
    index, customers = roster.index, roster.customers
    check_each_once(index, customers, is_drawn=bool(control_fraction))
    if isinstance(model, pd.Series):
        proba = np.asarray(_in_order(pd.Series(proba, model.index), "probabilities", roster))
    offer = match_offer(offer, roster)

    values = terms_of(offer, _in_order(clv, "clv", roster), len(proba)).clv
    gain, spend = offer.gain(proba, values), offer.spend(proba, values)
    draw: Params = {"control_fraction": control_fraction, "seed": draw_seed(random_state)}
    labels = draw_labels(index, customers)
    contact, control = decide(gain, spend[limits.is_worst_case], limits, labels, **draw)
    columns: dict[Hashable, ArrayLike] = {
        "probability": proba,
        "clv": values,
        "expected_gain": gain,
        "rank": np.argsort(np.argsort(-gain, kind="stable")) + 1,
        "expected_spend": spend[0],
        "max_spend": spend[1],
        "contact": contact,
        "control": control,
    }
    if control_fraction and contact.any() and not control.any():
        message = (
            f"control_fraction={control_fraction} of {contact.sum()} customers holds out none."
        )
        warn(message, SettingWarning)
    key = None if customers is None else customers.name
    if customers is not None and key not in index.names:
        key = f"{key}_id" if OWN_COLUMNS.fullmatch(str(key)) else key
        columns[key] = customers.ids.array  # evaluate_campaign looks for it in this place
    if reasons:
        columns |= _reasons(model, X, contact, reasons, pos_label)
    settings = {"limits": limits._asdict(), "draw": draw, "id": key}
    return CampaignPlan(pd.DataFrame(columns, index=index), offer, record, settings)


def _in_order(values: ArrayLike | None, name: str, roster: Roster) -> ArrayLike | None:
    """Return what must be given for every row, in the rows' order."""
    if not isinstance(values, pd.Series) or values.index.identical(roster.index):
        return values
    if roster.ids and not is_unlabelled(values.index):
        return roster.match(values, name)
    check_same_order(X=roster.table, **{name: values})
    if not (is_unlabelled(values.index) or values.index.equals(roster.index)):
        raise ValueError(
            f"{name} and X have different indexes. Pass {name}.loc[X.index] to match them by "
            f"label, or {name}.to_numpy() to match them by position."
        )
    return values


def _reasons(
    model: Classifier, X: Table, contact: Mask, k: int, pos_label: Label | None
) -> dict[Hashable, ArrayLike]:
    """Return columns that say what raises each contact's risk, against the whole base."""
    if len(contact) < LEAST_BACKGROUND:
        raise ValueError(
            f"reasons compare each contact with all of X, which has only {len(contact)} rows. Plan "
            "on the whole base, or call hetens.inspection.explain with a background."
        )
    texts = np.full((k, len(contact)), "", dtype=object)
    effects = np.full(texts.shape, np.nan)
    if len(rows := np.flatnonzero(contact)):
        own = _safe_indexing(X, rows)
        own = own.reset_index(drop=True) if isinstance(own, pd.DataFrame) else own
        with unchecked():  # the whole table has passed, and the contacts are no sample of it
            found = explain(
                model, own, background=X, pos_label=pos_label, n_permutations=_PERMUTATIONS
            )
        top = found.reasons(k, raising=True)
        places = top["rank"].to_numpy() - 1, rows[top.index]
        pairs = zip(top["column"], top["value"], strict=True)
        texts[places] = [f"{column}: {show_value(value)}" for column, value in pairs]
        effects[places] = top["effect"]
    return {
        f"reason_{rank + 1}{suffix}": values[rank]
        for rank in range(k)
        for suffix, values in [("", texts), ("_effect", effects)]
    }

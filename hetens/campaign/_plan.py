"""From a fitted model to a contact list."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hetens._utils.alignment import check_same_order
from hetens._utils.churn_column import churn_column, churn_label
from hetens._utils.parameters import check_number
from hetens._utils.rows import check_clv
from hetens._utils.seeds import draw_generator
from hetens._utils.text import write_csv
from hetens.campaign._offer import Offer, check_offer
from hetens.campaign._policy import Limits, choose
from hetens.campaign._propensity import refuse_propensity
from hetens.exceptions import UnreliableResultWarning
from hetens.metrics import check_probabilities


@dataclass(frozen=True, eq=False, repr=False)
class CampaignPlan:
    """Whom to contact, and what that should earn. :func:`plan_campaign` makes it.

    Attributes
    ----------
    table : DataFrame
        A row for each customer, in the order and on the index of ``X``:

        - ``probability`` of churn, and ``clv``;
        - ``expected_gain`` of a contact, net of its costs, and its ``rank``, from 1;
        - ``expected_spend`` of a contact, and ``max_spend``, which is that of an accepted offer;
        - ``contact``, the decision, and ``control``, for one who was chosen and then held out.
    offer : Offer

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> from hetens.campaign import Offer, plan_campaign
    >>> model = DummyClassifier().fit([[0], [0]], [0, 1])
    >>> plan = plan_campaign(model, [[0], [0]], Offer(), clv=[20, 410])
    >>> plan.contacts.index.tolist(), plan.expected_profit, plan.max_spend
    ([1], 54.0, 11.0)
    """

    table: pd.DataFrame
    offer: Offer

    @property
    def contacts(self) -> pd.DataFrame:
        """The rows of those to contact, the greatest expected gain first."""
        return self.table[self.table["contact"].to_numpy()].sort_values("rank")

    @property
    def n_contacts(self) -> int:
        """How many customers are contacted."""
        return int(self.table["contact"].sum())

    @property
    def n_control(self) -> int:
        """How many customers are held out."""
        return int(self.table["control"].sum())

    @property
    def expected_profit(self) -> float:
        """What all the contacts are expected to gain, net of their costs."""
        return self._total("expected_gain")

    @property
    def expected_spend(self) -> float:
        """What all the contacts and their incentives are expected to cost."""
        return self._total("expected_spend")

    @property
    def max_spend(self) -> float:
        """What they cost if everybody accepts."""
        return self._total("max_spend")

    @property
    def totals(self) -> dict[str, float]:
        """The counts and sums by name."""
        names = ("n_contacts", "n_control", "expected_profit", "expected_spend", "max_spend")
        return {"n_customers": len(self.table)} | {name: getattr(self, name) for name in names}

    def to_csv(self, path_or_buf: Any = None, **options: Any) -> str | None:
        """Write ``table`` as :meth:`pandas.DataFrame.to_csv` does, but safe for a spreadsheet.

        Text is quoted, and gets a leading apostrophe if it would be run as a formula.
        """
        return write_csv(self.table, path_or_buf, **options)

    def _total(self, column: str) -> float:
        return float(self.table[column].to_numpy()[self.table["contact"].to_numpy()].sum())

    def __repr__(self) -> str:
        totals = ", ".join(f"{name}={round(value, 2)}" for name, value in self.totals.items())
        return f"{type(self).__name__}({totals})"


def plan_campaign(
    model: Any,
    X: Any,
    offer: Offer,
    *,
    clv: ArrayLike | None = None,
    budget: float | None = None,
    max_contacts: int | None = None,
    budget_basis: str = "worst_case",
    control_fraction: float = 0.0,
    pos_label: Any = None,
    random_state: int | np.random.RandomState | None = 0,
) -> CampaignPlan:
    """Decide whom to contact, by expected gain. No labels are needed.

    Without limits, that is everybody whose expected gain is positive. With them, the greatest
    gains come first, and of equal customers the earlier row. If the budget binds and contacts
    differ in cost, rankings by gain per unit of cost are tried too, and the best list is kept.

    Parameters
    ----------
    model : fitted classifier
        Its ``predict_proba`` must give calibrated probabilities of churn.
    X : table or array of n_samples rows
        The customers, as ``model`` takes them.
    offer : Offer
    clv : float or array-like of shape (n_samples,)
        Each customer's lifetime value if retained, in the order of ``X``. Required.
    budget : float, optional
        The most to spend on contacts and incentives together.
    max_contacts : int, optional
        The most customers to contact.
    budget_basis : {"worst_case", "expected"}, default="worst_case"
        ``"worst_case"`` keeps within the budget even if everybody accepts. ``"expected"`` keeps
        only the expected spend within it: real spend then exceeds it about half of the time.
    control_fraction : float, default=0.0
        The share of the chosen customers to hold out at random, to measure the campaign by.
        Nobody takes their places, so that the two groups stay alike.
    pos_label : label, optional
        The class that means churn; else the model's ``pos_label_``, else 1.
    random_state : int, RandomState or None, default=0
        Draws the control group. By default, planning again holds out the same customers.

    Returns
    -------
    CampaignPlan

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
    check_offer(offer)
    limits = Limits.read(budget, max_contacts, budget_basis)
    check_number(control_fraction, "control_fraction", 0, 1)
    if clv is None:
        raise ValueError("clv is required: give each customer's lifetime value, or one for all.")
    churn = churn_label(model, pos_label, "plan_campaign")
    if refuse_propensity(model):
        warnings.warn(
            "The blend includes a CSBoostClassifier, whose output rises with a customer's value. "
            "The more weight it has, the more the plan overstates its profit. Drop that member.",
            UnreliableResultWarning,
            stacklevel=2,
        )
    proba = check_probabilities(churn_column(model, X, churn), "The model's predict_proba")
    values = check_clv(clv, len(proba))
    index = _index_of(X, clv)

    gain = offer.gain(proba, values)
    spend = offer.spend(proba, values)
    chosen = choose(proba, values, offer, limits).first_rows()
    control = np.zeros(len(proba), dtype=bool)
    rng = draw_generator(random_state)
    control[rng.permutation(np.flatnonzero(chosen))[: round(control_fraction * chosen.sum())]] = 1
    contact = chosen & ~control
    # Summed in another order, a list that just fits can be over by a rounding error.
    while spend[limits.is_worst_case][contact].sum() > limits.budget:
        contact[np.where(contact, gain, np.inf).argmin()] = False

    columns = {
        "probability": proba,
        "clv": values,
        "expected_gain": gain,
        "rank": np.argsort(np.argsort(-gain, kind="stable")) + 1,
        "expected_spend": spend[0],
        "max_spend": spend[1],
        "contact": contact,
        "control": control,
    }
    return CampaignPlan(pd.DataFrame(columns, index=index), offer)


def _index_of(X: Any, clv: Any) -> pd.Index | None:
    """Return the customers' index, unless that of ``clv`` shows that it is in another order."""
    if not isinstance(X, pd.DataFrame | pd.Series):
        return clv.index if isinstance(clv, pd.Series) else None
    check_same_order(X=X, clv=clv)
    if isinstance(clv, pd.Series) and not clv.index.equals(X.index):
        is_unlabelled = clv.index.equals(pd.RangeIndex(len(clv)))
        if not is_unlabelled:
            raise ValueError(
                "clv and X have different indexes. Pass clv.loc[X.index] to match them by label, "
                "or clv.to_numpy() to match them by position."
            )
    return X.index

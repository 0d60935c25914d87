"""A planned campaign, and what can be asked of it."""

import re
from dataclasses import dataclass, replace
from os import PathLike
from typing import IO

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hetens._blending.record import Reliability
from hetens._rows.alignment import check_same_order
from hetens._scoring.inputs import check_probabilities, check_scores, read_churn_rows
from hetens._tables.customers import number_customers
from hetens._tables.roster import labels_in
from hetens._utils.text import write_csv
from hetens._utils.types import Floats, Label, Mask, Params
from hetens.campaign._forecast import profit_interval, smallest_effect
from hetens.campaign._offer import Offer
from hetens.campaign._policy import Limits, decide, draw_labels

OWN_COLUMNS = re.compile(
    r"probability|clv|expected_(?:gain|spend)|rank|max_spend|contact|control|reason_\d+(?:_effect)?"
)
_LEAST_LABELLED = 20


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
        - ``contact``, the decision, and ``control``, for one who was chosen and then held out;
        - the customer's ID, if ``X`` has that as a column and not as its index;
        - with ``reasons``: ``reason_1``, such as "tenure: 2", its ``reason_1_effect``, and so on.
    offer : Offer
    reliability : ndarray or None
        The model's held-out record, as in :class:`hetens.ensemble.FittedBlend`.
    settings : dict or None
        The limits, the draw and the name of the ID, by which to plan again under another budget.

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
    reliability: Floats | None = None
    settings: Params | None = None

    @property
    def contacts(self) -> pd.DataFrame:
        """The rows of those to contact, the greatest expected gain first."""
        return self.table[self._is_contact].sort_values("rank")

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

    @property
    def break_even_rate(self) -> float:
        """The one acceptance rate at which these contacts earn nothing; NaN if no rate pays."""
        at_none, at_all = self.profit_by_accept_rate([0, 1])["expected_profit"]
        return float(at_none / (at_none - at_all)) if at_all >= 0 and at_all > at_none else np.nan

    def interval(
        self,
        level: float = 0.9,
        *,
        y_true: ArrayLike | None = None,
        y_proba: ArrayLike | None = None,
        pos_label: Label | None = None,
    ) -> tuple[float, float]:
        """Return the low and the high end of the campaign's profit.

        The interval covers chance (who would have left, and who accepts), the model's own error
        among the customers whom it chose, and the offer's ``accept_rate_sd``. It takes ``clv`` as
        right, and today's customers as like those that the model learnt from.

        Parameters
        ----------
        level : float, default=0.9
        y_true, y_proba : array-like, optional
            The labels of past customers that the model has not seen, and its probabilities of
            churn for them. An ensemble, also a pruned one, has its own held-out record. Any other
            model needs these, and so do saved probabilities.
        pos_label : label, optional
            The value of ``y_true`` that means churn. Needed unless it is 0/1, -1/1 or boolean.

        Returns
        -------
        low, high : float
        """
        if y_true is not None and y_proba is not None:
            record = _record_of(y_true, y_proba, pos_label)
        elif self.reliability is None or y_true is not None or y_proba is not None:
            raise ValueError(
                "An interval must cover the model's own error, which takes held-out scores or "
                "labelled rows. Pass both y_true and y_proba, for past customers that the model "
                "has not seen; or plan with a HeterogeneousEnsembleClassifier, which keeps its own."
            )
        else:
            record = Reliability(*self.reliability)
        return profit_interval(self.table, self._is_contact, self.offer, record, level)

    def profit_by_budget(
        self, budgets: ArrayLike | None = None, level: float = 0.9
    ) -> pd.DataFrame:
        """Plan again under other budgets, with the other limits and the control group as they are.

        Parameters
        ----------
        budgets : array-like, optional
            None is twenty steps up to the most that pays to spend, and the plan's own budget.
        level : float, default=0.9
            Of the intervals.

        Returns
        -------
        DataFrame
            By ``budget``: ``n_contacts``, ``expected_spend`` and ``expected_profit``; and the
            profit's ``low`` and ``high`` ends, if the model has a held-out record.
        """
        settings = self.settings or {"limits": Limits(np.inf, np.inf, True)._asdict(), "draw": {}}
        limits, key = Limits(**settings["limits"]), settings.get("id")
        customers = None if key is None else number_customers(labels_in(self.table, key))
        labels = draw_labels(self.table.index, customers)
        gains = self.table["expected_gain"].to_numpy()
        costs = self.table["max_spend" if limits.is_worst_case else "expected_spend"].to_numpy()
        if budgets is None:
            paying = decide(gains, costs, limits._replace(budget=np.inf), labels)[0]
            steps = np.linspace(0, np.ceil(costs[paying].sum()), 21)
            budgets = np.union1d(steps, [limits.budget] if limits.budget < np.inf else [])
        rows = {}
        for budget in np.ravel(budgets).tolist():
            own = limits._replace(budget=Limits.read(budget, None, "expected").budget)
            contact = decide(gains, costs, own, labels, **settings["draw"])[0]
            spend = self.table["expected_spend"][contact].sum()
            rows[budget] = {"n_contacts": contact.sum(), "expected_spend": spend}
            rows[budget] |= self._forecast(contact, self.offer, level)
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("budget")

    def profit_by_accept_rate(
        self, rates: ArrayLike | None = None, level: float = 0.9
    ) -> pd.DataFrame:
        """Return what these same contacts earn if the acceptance rate turns out otherwise.

        Parameters
        ----------
        rates : array-like, optional
            Each holds for all the contacts. None is 0 to 1 in steps of 0.05.
        level : float, default=0.9
            Of the intervals.

        Returns
        -------
        DataFrame
            By ``accept_rate``: the ``expected_profit``; and its ``low`` and ``high`` ends, if the
            model has a held-out record. It is 0 at ``break_even_rate``.
        """
        sure = replace(self.offer, accept_rate_sd=0)
        rows = {
            rate: self._forecast(self._is_contact, replace(sure, accept_rate=rate), level)
            for rate in np.ravel(np.arange(21) / 20 if rates is None else rates).tolist()
        }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("accept_rate")

    def detectable_effects(self, level: float = 0.95, power: float = 0.8) -> pd.DataFrame:
        """Return the smallest effect that this control group can detect, and that others could.

        Parameters
        ----------
        level : float, default=0.95
            That of the two-sided interval, which must exclude 0.
        power : float, default=0.8
            How often it must do so.

        Returns
        -------
        DataFrame
            By ``n_control``, from a hundredth to half of the chosen customers: the ``effect`` on
            the churn rate and the ``accept_rate`` that it takes, both NaN if none is enough; the
            ``forgone_profit`` of those who are held out; and which row is the one ``planned``.
        """
        chosen = self.table[(self.table["contact"] | self.table["control"]).to_numpy()]
        if chosen.empty:
            raise ValueError("This plan chooses nobody, so it has no effect to detect.")
        churn, n_chosen = chosen["probability"].mean(), len(chosen)
        fractions = np.array([0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5])
        sizes = np.union1d(np.rint(fractions * n_chosen).astype(int), [self.n_control])
        effects = np.array([smallest_effect(churn, n_chosen - n, n, level, power) for n in sizes])
        columns = {
            "effect": effects,
            "accept_rate": effects / churn,
            "forgone_profit": sizes * chosen["expected_gain"].mean(),
            "planned": sizes == self.n_control,
        }
        return pd.DataFrame(columns, pd.Index(sizes, name="n_control"))

    def to_csv(
        self, path_or_buf: str | PathLike[str] | IO[str] | None = None, **options: object
    ) -> str | None:
        """Write ``table`` as :meth:`pandas.DataFrame.to_csv` does, but safe for a spreadsheet.

        Text is quoted, and gets a leading apostrophe if it would be run as a formula.
        """
        return write_csv(self.table, path_or_buf, **options)

    @property
    def _is_contact(self) -> Mask:
        return self.table["contact"].to_numpy()

    def _forecast(self, contact: Mask, offer: Offer, level: float) -> dict[str, float]:
        """Return what these contacts should earn, with an interval if there is a record."""
        gains = offer.gain(self.table["probability"].to_numpy(), self.table["clv"].to_numpy())
        row = {"expected_profit": float(gains[contact].sum())}
        if self.reliability is not None:
            record = Reliability(*self.reliability)
            row["low"], row["high"] = profit_interval(self.table, contact, offer, record, level)
        return row

    def _total(self, column: str) -> float:
        return float(self.table[column].to_numpy()[self._is_contact].sum())

    def __repr__(self) -> str:
        totals = ", ".join(f"{name}={round(value, 2)}" for name, value in self.totals.items())
        return f"{type(self).__name__}({totals})"


def _record_of(y_true: ArrayLike, y_proba: ArrayLike, pos_label: Label | None) -> Reliability:
    check_same_order(y_true=y_true, y_proba=y_proba)
    churned = read_churn_rows(y_true, pos_label, None, "The interval").churn
    if len(churned) < _LEAST_LABELLED:
        raise ValueError(f"The interval needs at least {_LEAST_LABELLED} labelled rows.")
    risk = check_probabilities(check_scores(y_proba, len(churned), "y_proba"), "y_proba")
    return Reliability.measure(risk, churned, None)

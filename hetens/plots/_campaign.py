"""The questions that finance asks of a planned campaign."""

from typing import Any, Self

import numpy as np
import pandas as pd

from hetens._utils.types import Params
from hetens.campaign import CampaignPlan
from hetens.plots._drawing import GUIDE_LINE, Axes, Display, add_legend, as_percent

_MARK: Params = {"marker": "o", "linestyle": "", "markersize": 7, "zorder": 3}


class ForecastDisplay(Display):
    """A table of forecasts as a line, in a band where it has intervals."""

    def _draw(self, ax: Axes | None, table: pd.DataFrame) -> Axes:
        ax = self._open(ax)
        ax.axhline(0, **GUIDE_LINE)
        (self.line_,) = ax.plot(table.index, table["expected_profit"], label="Expected profit")
        if "low" in table:
            band: Params = {"color": self.line_.get_color(), "alpha": 0.18}
            ax.fill_between(table.index, table["low"], table["high"], linewidth=0, **band)
            ax.plot([], [], linewidth=8, label="Its interval", **band)
        ax.set_ylabel("Profit of the campaign")
        ax.yaxis.set_major_formatter(_as_amount)
        ax.margins(x=0.01)
        return ax


class BudgetDisplay(ForecastDisplay):
    """A campaign's expected profit by its budget.

    Parameters
    ----------
    table : DataFrame
        As :meth:`hetens.campaign.CampaignPlan.profit_by_budget` returns it.
    planned : float, optional
        The budget to mark.

    Attributes
    ----------
    line_, ax_, figure_
        What ``plot`` drew, and where.
    """

    def __init__(self, table: pd.DataFrame, *, planned: float | None = None) -> None:
        self.table = table
        self.planned = planned

    @classmethod
    def from_plan(cls, plan: CampaignPlan, *, ax: Axes | None = None, **options: Any) -> Self:
        """Draw a plan's curve. ``options`` are for its ``profit_by_budget``."""
        planned = plan.settings and plan.settings["limits"]["budget"]
        return cls(plan.profit_by_budget(**options), planned=planned or None).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on ``ax``, or in a new figure."""
        ax = self._draw(ax, self.table)
        if self.planned is not None and self.planned in self.table.index:
            profit = self.table["expected_profit"][self.planned]
            ax.plot(self.planned, profit, color="black", label="This plan", **_MARK)
        ax.set_xlabel("Budget")
        ax.xaxis.set_major_formatter(_as_amount)
        add_legend(ax, "lower right")
        return self


class AcceptRateDisplay(ForecastDisplay):
    """What a plan's contacts earn by the acceptance rate, and the rate at which they break even.

    Parameters
    ----------
    table : DataFrame
        As :meth:`hetens.campaign.CampaignPlan.profit_by_accept_rate` returns it.
    break_even : float, optional
        The rate to mark.

    Attributes
    ----------
    line_, ax_, figure_
        What ``plot`` drew, and where.
    """

    def __init__(self, table: pd.DataFrame, *, break_even: float = np.nan) -> None:
        self.table = table
        self.break_even = break_even

    @classmethod
    def from_plan(cls, plan: CampaignPlan, *, ax: Axes | None = None, **options: Any) -> Self:
        """Draw a plan's curve. ``options`` are for its ``profit_by_accept_rate``."""
        return cls(plan.profit_by_accept_rate(**options), break_even=plan.break_even_rate).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on ``ax``, or in a new figure."""
        ax = self._draw(ax, self.table)
        if not np.isnan(self.break_even):
            label = f"Break-even at {self.break_even:.1%}"
            ax.plot(self.break_even, 0, color="black", label=label, **_MARK)
        ax.set_xlabel("Share of contacted churners who accept")
        as_percent(ax.xaxis)
        add_legend(ax, "upper left")
        return self


class DetectableEffectDisplay(Display):
    """The smallest effect that a campaign can detect, by the size of its control group.

    Parameters
    ----------
    table : DataFrame
        As :meth:`hetens.campaign.CampaignPlan.detectable_effects` returns it.
    expected : float, optional
        The effect that the plan expects, for a line to hold the curve against.

    Attributes
    ----------
    line_, ax_, figure_
        What ``plot`` drew, and where.
    """

    def __init__(self, table: pd.DataFrame, *, expected: float | None = None) -> None:
        self.table = table
        self.expected = expected

    @classmethod
    def from_plan(cls, plan: CampaignPlan, *, ax: Axes | None = None, **options: Any) -> Self:
        """Draw a plan's curve. ``options`` are for its ``detectable_effects``."""
        table, chosen = plan.detectable_effects(**options), plan.table.eval("contact | control")
        effects = plan.table["probability"].to_numpy() * np.asarray(plan.offer.accept_rate)
        return cls(table, expected=float(effects[chosen].mean())).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on ``ax``, or in a new figure."""
        ax, points = self._open(ax), 100 * self.table["effect"]
        (self.line_,) = ax.plot(points, marker=".", label="Smallest detectable effect")
        if self.expected is not None:
            ax.axhline(100 * self.expected, color="C1", linestyle="--", label="Expected effect")
        if len(own := points[self.table["planned"]].dropna()):
            ax.plot(own, color="black", label="This plan", **_MARK)
        ax.set(xlabel="Customers in the control group", ylabel="Fall in the churn rate, in points")
        ax.set(xlim=(0, 1.03 * max(points.index[-1], 1)), ylim=(0, None))
        add_legend(ax, "upper right")
        return self


def _as_amount(value: float, _: object) -> str:
    return f"{value:,.10g}".replace("-", "\N{MINUS SIGN}")

"""What the inspections found: the selectors' scores, the drivers, and one customer's reasons."""

from collections.abc import Collection, Hashable
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from hetens._tables.reasons import show_value
from hetens._utils.parameters import check_count
from hetens._utils.types import Params
from hetens.inspection import Explanation, cross_validate_blend
from hetens.plots._drawing import AS_TEXT, GUIDE_LINE, Axes, Display, as_percent

_RAISES, _LOWERS, _NEITHER = "#d55e00", "#0072b2", "0.55"
_MOST_LETTERS = 44


class RowsDisplay(Display):
    """A figure with a named row for each item, the first at the top."""

    def _open_rows(self, ax: Axes | None, labels: list[str], width: float = 5.2) -> Axes:
        labels = [_shorten(label) for label in labels]
        ax = self._open(ax, (width + 0.075 * max(map(len, labels)), 1.4 + 0.28 * len(labels)))
        ax.set_yticks(range(len(labels)), labels, **AS_TEXT)
        ax.set_ylim(len(labels) - 0.4, -0.6)
        ax.tick_params(axis="y", length=0)
        ax.spines[["top", "right"]].set_visible(False)
        return ax


class SelectorScoresDisplay(RowsDisplay):
    """Each selector's cross-fitted score with its interval, the best first.

    The thin line is the interval of the score, which all selectors share most of. The thick one is
    that of its lead over the best single member, drawn from that member's dotted line: where it
    clears the line, blending helps.

    Parameters
    ----------
    scores : DataFrame
        As :func:`hetens.inspection.cross_validate_blend` returns it.

    Attributes
    ----------
    ax_, figure_
        Where ``plot`` drew.
    """

    def __init__(self, scores: pd.DataFrame) -> None:
        self.scores = scores

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        selectors: str | BaseEstimator | Collection[str | BaseEstimator] = "all",
        *,
        ax: Axes | None = None,
        **options: Any,
    ) -> Self:
        """Cross-validate the selectors and draw them. ``options`` are for that function."""
        return cls(cross_validate_blend(estimator, selectors, **options)).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on ``ax``, or in a new figure."""
        table = self.scores.sort_values("score", ascending=False, kind="stable")
        labels = [f"{name} ({size:.3g})" for name, size in table.n_members.items()]
        ax, places = self._open_rows(ax, labels, 5.8), np.arange(len(table))
        single = float((table.score - table.lead).iloc[0])
        guide = ax.axvline(single, color="0.3", linewidth=0.9, linestyle=":")
        thin = ax.hlines(places, table.low, table.high, color="0.7", linewidth=1)
        leads = single + table.lead_low, single + table.lead_high
        thick = ax.hlines(places, *leads, color=_LOWERS, linewidth=4)
        ax.plot(table.score, places, "o", color="black", markersize=4)
        ax.set_xlabel(f"Cross-fitted {self.scores.attrs.get('scoring', 'score')}", **AS_TEXT)
        ax.set_ylabel("Selector (members)")
        names = ["Interval of the score", "Of the lead", "Best single member"]
        above: Params = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": 3}
        ax.legend([thin, thick, guide], names, frameon=False, fontsize="small", **above)
        return self


class DriversDisplay(RowsDisplay):
    """How far each column moves the probability of churn, and which of its values raise it.

    Parameters
    ----------
    drivers : DataFrame
        :attr:`hetens.inspection.Explanation.drivers`.
    max_columns : int, default=15
        How many of the strongest to draw.

    Attributes
    ----------
    bars_, ax_, figure_
        What ``plot`` drew, and where.
    """

    def __init__(self, drivers: pd.DataFrame, *, max_columns: int = 15) -> None:
        self.drivers = drivers
        self.max_columns = max_columns

    @classmethod
    def from_explanation(
        cls, explanation: Explanation, *, max_columns: int = 15, ax: Axes | None = None
    ) -> Self:
        """Draw the drivers that :func:`hetens.inspection.explain` found."""
        return cls(explanation.drivers, max_columns=max_columns).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on ``ax``, or in a new figure."""
        shown = self.drivers.head(check_count(self.max_columns, "max_columns"))
        ax, points = self._open_rows(ax, [*map(str, shown.index)], 6), 100 * shown.importance
        self.bars_ = ax.barh(range(len(shown)), points, color=_RAISES)
        notes = [_describe_direction(direction) for direction in shown.direction]
        ax.bar_label(self.bars_, notes, padding=4, size="small", **AS_TEXT)
        # Each note needs about a sixtieth of the axes for a letter.
        room = max(p / (1 - min(len(n) / 60, 0.7)) for p, n in zip(points, notes, strict=True))
        ax.set_xlim(0, 1.03 * room or 1)
        n_left = len(self.drivers) - len(shown)
        rest = f"\n({n_left} weaker columns are not shown)" if n_left else ""
        ax.set_xlabel(f"Mean effect on the probability of churn, in points{rest}")
        return self


class ReasonsDisplay(RowsDisplay):
    """One customer's strongest reasons, as steps from the usual risk to their own.

    Parameters
    ----------
    effects : Series
        The steps, from the top down, indexed by their labels.
    base_value : float
        The probability at which they start.
    name : str, optional
        The customer, for the title.

    Attributes
    ----------
    bars_, ax_, figure_
        What ``plot`` drew, and where.
    """

    def __init__(self, effects: pd.Series, base_value: float, *, name: str | None = None) -> None:
        self.effects = effects
        self.base_value = base_value
        self.name = name

    @classmethod
    def from_explanation(
        cls,
        explanation: Explanation,
        customer: Hashable,
        *,
        by: Literal["id", "index"] | None = None,
        k: int = 8,
        ax: Axes | None = None,
    ) -> Self:
        """Draw the ``k`` strongest reasons of one customer, and the rest.

        ``customer`` is an ID or an index label, as for :meth:`hetens.inspection.Explanation.of`.
        """
        one = explanation.of(customer, by=by)
        name = str(customer if one.ids is None or one.ids.hasnans else one.ids[0])
        reasons = one.reasons(k)
        pairs = zip(reasons["column"], reasons["value"], strict=True)
        labels = [f"{_shorten(str(column), 26)} = {show_value(value)}" for column, value in pairs]
        effects = reasons["effect"].tolist()
        if n_left := one.values.shape[1] - len(reasons):
            labels.append(f"{n_left} other column{'s' * (n_left > 1)}")
            effects.append(one.values.to_numpy().sum() - sum(effects))
        return cls(pd.Series(effects, labels), one.base_value, name=name).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on ``ax``, or in a new figure."""
        ax, steps = self._open_rows(ax, [*map(str, self.effects.index)]), self.effects.to_numpy()
        path = self.base_value + np.r_[0, steps.cumsum()]
        colours = [_RAISES if step > 0 else _LOWERS if step < 0 else _NEITHER for step in steps]
        starts = np.minimum(path[:-1], path[1:])
        self.bars_ = ax.barh(range(len(steps)), np.abs(steps), 0.7, starts, color=colours)
        ax.bar_label(self.bars_, [f"{100 * step:+.1f}" for step in steps], padding=3, size="small")
        ax.vlines(path[1:-1], np.arange(len(steps) - 1), np.arange(1, len(steps)), "0.5", lw=0.6)
        ax.axvline(self.base_value, **GUIDE_LINE)
        margin = max(np.ptp(path), 0.01)
        ax.set_xlim(path.min() - 0.04 * margin, path.max() + 0.14 * margin)
        as_percent(ax.xaxis)
        ax.set_xlabel("Probability of churn; each step in points")
        who = "" if self.name is None else f"{_shorten(self.name, 24)}: "
        title = f"{who}{path[-1]:.1%}, against a usual {self.base_value:.1%}"
        ax.set_title(title, size="medium", **AS_TEXT)
        return self


def _describe_direction(direction: str) -> str:
    if direction in ("", "mixed"):
        return direction and "no one direction"
    return f"{_shorten(direction, 26)} raises the risk"


def _shorten(text: str, most: int = _MOST_LETTERS) -> str:
    text = " ".join(text.split())
    return text if len(text) <= most else f"{text[: most - 9]}…{text[-8:]}"

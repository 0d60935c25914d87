"""The critical-difference diagram."""

from collections.abc import Hashable, Mapping
from typing import Self

import numpy as np
import pandas as pd

from hetens._utils.grouping import Grouping, read_groups
from hetens._utils.types import Params, Table
from hetens.comparison import ComparisonResult, average_ranks, critical_difference
from hetens.plots._drawing import AS_TEXT, Axes, Display

# Heights, in lines of text below the axis.
_BAR_STEP, _RULER = 0.45, -2.9
_INCHES_PER_LINE, _INCHES_PER_LETTER = 0.22, 0.085


class CriticalDifferenceDisplay(Display):
    """Models by average rank, with a bar over each run that no test tells apart (Demšar 2006).

    Parameters
    ----------
    ranks : dict or Series
        Each model's average rank.
    critical_difference : float
        Two models differ if their ranks are further apart than this.
    families : dict, optional
        Models to families, or families to lists of models. Each family gets a colour.

    Attributes
    ----------
    groups_ : list of list of str
        The models under each bar, best first. Empty if every pair differs.
    bars_ : list of Line2D
    ax_, figure_
        Where ``plot`` drew.

    Examples
    --------
    >>> from hetens.plots import CriticalDifferenceDisplay
    >>> auc = {"a": [0.9, 0.8, 0.7, 0.9], "b": [0.8, 0.7, 0.6, 0.8], "c": [0.7, 0.6, 0.5, 0.7]}
    >>> CriticalDifferenceDisplay.from_scores(auc).groups_
    [['a', 'b'], ['b', 'c']]
    """

    def __init__(
        self,
        ranks: Mapping[str, float] | pd.Series,
        critical_difference: float,
        *,
        families: Grouping | None = None,
    ) -> None:
        self.ranks = ranks
        self.critical_difference = critical_difference
        self.families = families

    @classmethod
    def from_scores(
        cls,
        scores: ComparisonResult | Table | Mapping[str, object],
        metric: str | None = None,
        *,
        alpha: float = 0.05,
        families: Grouping | None = None,
        lower_is_better: bool = False,
        on_missing: str = "raise",
        ax: Axes | None = None,
    ) -> Self:
        """Rank the models over two or more data sets, and test all pairs by Nemenyi's test.

        Parameters
        ----------
        scores : ComparisonResult or table
        metric, families, lower_is_better, on_missing
            As in :func:`hetens.comparison.average_ranks`.
        alpha : float, default=0.05
            The family-wise error rate.
        ax : Axes, optional
            Where to draw; by default in a new figure.

        Returns
        -------
        CriticalDifferenceDisplay
        """
        ranks = average_ranks(
            scores, metric, lower_is_better=lower_is_better, on_missing=on_missing
        )
        gap = critical_difference(len(ranks), ranks.attrs["n_datasets"], alpha)
        return cls(ranks, gap, families=families).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on ``ax``, or in a new figure."""
        ranks = pd.Series(self.ranks, dtype=float).sort_values(kind="stable")
        families = pd.Series("", ranks.index)
        if self.families is not None:
            families = read_groups(self.families, ranks.index, "families")
        colours = {
            name: f"C{i}" if name != "" else "0.2" for i, name in enumerate(families.unique())
        }
        self.groups_ = _runs(ranks, self.critical_difference)

        n_left = (len(ranks) + 1) // 2
        top = 1 + _BAR_STEP * len(self.groups_)
        bottom = top + n_left - 0.4
        longest = max(len(str(name)) for name in ranks.index)
        width = min(3.5 + len(ranks) / 10, 7) + 2 * _INCHES_PER_LETTER * (longest + 7)
        height = _INCHES_PER_LINE * (bottom - _RULER + 1.5 + 1.5 * (self.families is not None))
        ax = self._open(ax, (width, height))
        left, right = self._draw_axis(ax, len(ranks), bottom)

        for place, (name, value) in enumerate(ranks.items()):
            is_left = place < n_left
            x, y = (left, top + place) if is_left else (right, top + len(ranks) - 1 - place)
            colour = colours[families.iloc[place]]
            ax.plot([value, value, x], [0, y, y], color=colour, linewidth=0.9)
            label = f"{name}  {value:.2f} " if is_left else f" {value:.2f}  {name}"
            ax.text(x, y, label, ha="right" if is_left else "left", va="center", **AS_TEXT)
        self.bars_ = []
        for level, group in enumerate(self.groups_, start=1):
            ends, y = ranks.loc[[group[0], group[-1]]].to_numpy(), _BAR_STEP * level
            # The markers keep a bar between equal ranks in sight.
            self.bars_ += ax.plot(ends, [y, y], "k-s", linewidth=2.5, markersize=2.5, zorder=3)
        if self.families is not None:
            keys = [ax.plot([], [], color=colour)[0] for colour in colours.values()]
            below: Params = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "frameon": False}
            legend = ax.legend(keys, [""] * len(keys), ncols=min(len(keys), 4), **below)
            for text, name in zip(legend.get_texts(), colours, strict=True):
                text.set(text=str(name), **AS_TEXT)
        return self

    def _draw_axis(self, ax: Axes, n_models: int, bottom: float) -> tuple[float, float]:
        """Draw the axis of ranks and the ruler above it, and return the left and right edges."""
        gap = self.critical_difference
        last = max(n_models, 1 + gap)
        left, right = 1 - last / 30, last + last / 30
        step = 1 if n_models <= 15 else 5 * (1 + n_models // 80)
        ax.set(xlim=(left, right), ylim=(bottom, _RULER - 1.2), yticks=[])
        ax.xaxis.tick_top()
        ax.set_xticks(sorted({1, *range(step, n_models + 1, step)}))
        ax.set_xticks(range(1, n_models + 1), minor=True)
        ax.spines[["left", "right", "bottom"]].set_visible(False)
        ax.spines["top"].set(position=("data", 0), bounds=(1, n_models))
        ax.plot([1, 1 + gap], [_RULER + 0.6] * 2, "k-|", linewidth=1.2)
        caption = f"Critical difference in average rank: {gap:.2f}"
        ax.text(1, _RULER + 0.2, caption, va="bottom", fontsize="small")
        return left, right


def _runs(ranks: pd.Series, gap: float) -> list[list[Hashable]]:
    """Return the longest runs of sorted models whose ends are within ``gap`` of each other."""
    ends = np.searchsorted(ranks.to_numpy(), ranks.to_numpy() + gap, side="right")
    return [
        ranks.index[start:end].tolist()
        for start, end in enumerate(ends)
        if end - start > 1 and (start == 0 or end > ends[start - 1])
    ]

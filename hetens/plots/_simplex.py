"""The posterior of the Bayesian signed-rank test, on a triangle."""

from collections.abc import Hashable, Mapping
from textwrap import fill
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from hetens._utils.types import Table
from hetens.comparison import ComparisonResult, RopeResult, bayesian_signed_rank_test
from hetens.plots._drawing import AS_TEXT, Axes, Display

_HEIGHT = np.sqrt(3) / 2
_CORNERS = np.array([[0, 0], [0.5, _HEIGHT], [1, 0]])  # first better, equivalent, second better


class RopeSimplexDisplay(Display):
    """Where the posterior lies between either model's lead and practical equivalence.

    Each corner is one outcome, and its probability is the share of draws that are nearest to it
    (Benavoli et al. 2017).

    Parameters
    ----------
    result : RopeResult
        From :func:`hetens.comparison.bayesian_signed_rank_test`.

    Attributes
    ----------
    density_ : PolyCollection
        Hexagons, which are darker the more draws they hold, on a logarithmic scale.
    ax_, figure_
        Where ``plot`` drew.

    Examples
    --------
    >>> from hetens.plots import RopeSimplexDisplay
    >>> auc = {"forest": [0.84, 0.91, 0.77, 0.88], "tree": [0.80, 0.86, 0.74, 0.83]}
    >>> RopeSimplexDisplay.from_scores(auc, "forest", "tree").result.p_first_better > 0.95
    True
    """

    def __init__(self, result: RopeResult) -> None:
        self.result = result

    @classmethod
    def from_scores(
        cls,
        scores: ComparisonResult | Table | Mapping[str, object],
        first: Hashable | ArrayLike = None,
        second: Hashable = None,
        metric: str | None = None,
        *,
        ax: Axes | None = None,
        **options: Any,
    ) -> Self:
        """Test two models over two or more data sets, and draw the posterior.

        Parameters
        ----------
        scores : ComparisonResult or table
        first, second, metric, **options
            As in :func:`hetens.comparison.bayesian_signed_rank_test`.
        ax : Axes, optional
            Where to draw; by default in a new figure.

        Returns
        -------
        RopeSimplexDisplay
        """
        return cls(bayesian_signed_rank_test(scores, first, second, metric, **options)).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on ``ax``, or in a new figure."""
        from matplotlib.colors import LinearSegmentedColormap

        result = self.result
        if result.samples is None:
            raise ValueError(
                "Only bayesian_signed_rank_test draws the samples that this shows. The correlated "
                "t-test has its three probabilities, and no more."
            )
        ax = self._open(ax, (5.4, 4.9))
        self.density_ = ax.hexbin(
            *(result.samples @ _CORNERS).T,
            gridsize=(44, 22),
            extent=(0, 1, 0, _HEIGHT),
            bins="log",
            vmin=1,
            mincnt=1,
            cmap=LinearSegmentedColormap.from_list("draws", ["#dbe9f6", "#4a98c9", "#08306b"]),
            linewidths=0.2,
        )
        ax.plot(*_CORNERS[[0, 1, 2, 0]].T, color="0.2", linewidth=1, zorder=0.5)
        for middle in (_CORNERS + np.roll(_CORNERS, 1, axis=0)) / 2:
            ax.plot(*np.array([_CORNERS.mean(axis=0), middle]).T, color="0.4", linewidth=0.8)

        scale = ", rescaled" if result.rescaled else ""
        labels = [
            (f"{result.first} is better", result.p_first_better),
            (f"Equivalent (±{result.rope:g}{scale})", result.p_equivalent),
            (f"{result.second} is better", result.p_second_better),
        ]
        for (x, y), (outcome, chance) in zip(_CORNERS, labels, strict=True):
            text = f"{fill(outcome, 28)}\n{chance:.1%}"
            offset, side = (0.03, "bottom") if y else (-0.03, "top")
            ax.text(x, y + offset, text, ha="center", va=side, **AS_TEXT)
        ax.set(xlim=(-0.22, 1.22), ylim=(-0.18, _HEIGHT + 0.15), aspect="equal")
        ax.set_axis_off()
        return self

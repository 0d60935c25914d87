"""What a selector chose, and how its search went."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from hetens._scoring.any_scorer import metric_of
from hetens._utils.types import Scoring
from hetens._utils.wrappers import unwrap
from hetens.plots._drawing import AS_TEXT, Axes, Display, add_legend, add_line


class MemberWeightsDisplay(Display):
    """Each member's weight in the blend, the largest first.

    Parameters
    ----------
    weights : array-like of shape (n_members,)
    names : list of str

    Attributes
    ----------
    bars_, ax_, figure_
        What ``plot`` drew, and where.

    Examples
    --------
    >>> from hetens.plots import MemberWeightsDisplay
    >>> display = MemberWeightsDisplay([0.3, 0.7, 0], ["logistic", "forest", "bayes"]).plot()
    >>> [label.get_text() for label in display.ax_.get_yticklabels()]
    ['forest', 'logistic', 'bayes']
    """

    def __init__(self, weights: ArrayLike, names: Sequence[str]) -> None:
        self.weights = np.asarray(weights)
        self.names = list(names)

    @classmethod
    def from_estimator(
        cls, estimator: BaseEstimator, *, ax: Axes | None = None, **style: Any
    ) -> Self:
        """Draw the weights of a fitted ensemble or selector, also inside a pipeline or search.

        ``ax`` and ``style`` are as in :meth:`plot`.
        """
        model, _ = unwrap(estimator)
        if getattr(model, "weights_", None) is None or not hasattr(model, "support_"):
            raise ValueError(
                f"This {type(model).__name__} has no weights of members to draw. Give an ensemble "
                "or a selector that blends by weight, as all do but stacking."
            )
        numbered = [f"member {i}" for i in range(len(model.weights_))]
        names = getattr(model, "named_estimators_", getattr(model, "feature_names_in_", numbered))
        return cls(model.weights_, list(names)).plot(ax, **style)

    def plot(self, ax: Axes | None = None, **style: Any) -> Self:
        """Draw on ``ax``, or in a new figure. ``style`` is for the bars, as in ``Axes.barh``."""
        if self.weights.shape != (len(self.names),):
            raise ValueError(f"There are {self.weights.size} weights but {len(self.names)} names.")
        order = np.argsort(-self.weights, kind="stable")
        weights, places = self.weights[order], range(len(order))
        width = 5 + 0.08 * max(len(str(name)) for name in self.names)
        ax = self._open(ax, (width, 1.1 + 0.25 * len(order)))
        self.bars_ = ax.barh(places, weights, **style)
        ax.set_yticks(places, [self.names[i] for i in order], **AS_TEXT)
        labels = ax.bar_label(self.bars_, list(map(_describe, weights)), padding=3, size="small")
        for weight, label, name in zip(weights, labels, ax.get_yticklabels(), strict=True):
            if not weight:
                label.set_color("0.5")
                name.set_color("0.5")
        ax.set(xlabel="Weight in the blend", xlim=(0, 1.12 * weights[0]))
        ax.set_ylim(len(order) - 0.4, -0.6)
        ax.tick_params(axis="y", length=0)
        ax.spines[["top", "right"]].set_visible(False)
        return self


class ConvergenceDisplay(Display):
    """The best score so far, by the number of blends that a search has scored.

    The score is on the rows that chose the blend. It shows whether the search has settled, and
    is no estimate of performance.

    Parameters
    ----------
    evals, scores : array-like of shape (n_iterations,)
        A selector's ``history_evals_`` and ``history_``.
    score_name : str, default="score"
        For the axis.
    name : str, optional
        For the legend.

    Attributes
    ----------
    line_, ax_, figure_
        What ``plot`` drew, and where.

    Examples
    --------
    >>> from hetens.plots import ConvergenceDisplay
    >>> from hetens.selectors import get_selector
    >>> selector = get_selector("greedy").fit([[0.2, 0.6], [0.8, 0.4]], [0, 1])
    >>> print(ConvergenceDisplay.from_estimator(selector).ax_.get_ylabel())
    Best AUC on the selection rows
    (not an estimate of performance)
    """

    def __init__(
        self,
        evals: ArrayLike,
        scores: ArrayLike,
        *,
        score_name: str = "score",
        name: str | None = None,
    ) -> None:
        self.evals = np.asarray(evals)
        self.scores = np.asarray(scores)
        self.score_name = score_name
        self.name = name

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        *,
        name: str | None = None,
        ax: Axes | None = None,
        **style: Any,
    ) -> Self:
        """Draw the search of a fitted ensemble or selector, also inside a pipeline or search.

        ``name`` defaults to the selector's class. ``ax`` and ``style`` are as in :meth:`plot`.
        """
        model, _ = unwrap(estimator)
        selector = getattr(model, "selector_", model)
        if not hasattr(selector, "history_evals_"):
            raise ValueError(
                f"{type(selector).__name__} does not search, so it has no history to draw. "
                "Use a search selector, such as 'greedy' or 'de'."
            )
        return cls(
            selector.history_evals_,
            selector.history_,
            score_name=_name_score(selector.scoring),
            name=type(selector).__name__ if name is None else name,
        ).plot(ax, **style)

    def plot(self, ax: Axes | None = None, *, name: str | None = None, **style: Any) -> Self:
        """Draw on ``ax``, or in a new figure. ``style`` is for the line, as in ``Axes.plot``."""
        ax = self._open(ax)
        label = self.name if name is None else name
        defaults = {"drawstyle": "steps-post", "marker": "o", "markevery": [-1]}
        self.line_ = add_line(ax, self.evals, self.scores, style, label=label, **defaults)
        ax.set_xlabel("Blends scored")
        ax.set_ylabel(
            f"Best {self.score_name} on the selection rows\n(not an estimate of performance)",
            **AS_TEXT,
        )
        ax.ticklabel_format(axis="y", useOffset=False)
        add_legend(ax, "lower right")
        return self


def _describe(weight: float) -> str:
    if not weight:
        return "not selected"
    return f"{weight:.3f}" if weight >= 0.001 else "< 0.001"


def _name_score(scoring: Scoring) -> str:
    if scoring is None or isinstance(scoring, str):
        return scoring or "AUC"
    name = getattr(metric_of(scoring), "__name__", "score")
    return name if getattr(scoring, "_sign", 1) > 0 else f"negated {name}"

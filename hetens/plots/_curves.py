"""Curves along a ranking of customers: lift and gains, and what profit shares with them."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from hetens._rows.alignment import in_same_order
from hetens._rows.churn_column import churn_column, churn_label
from hetens._utils.parameters import check_count
from hetens._utils.types import Floats, Label, Table
from hetens._utils.wrappers import unwrap
from hetens.metrics import gains_curve
from hetens.plots._drawing import GUIDE_LINE, Axes, Display, add_legend, add_line, as_percent


class CurveDisplay(Display):
    """A curve over the share of customers contacted. Subclasses give the values."""

    def __init__(self, fractions: ArrayLike, values: ArrayLike, *, name: str | None = None) -> None:
        self.fractions = np.asarray(fractions)
        self.values = np.asarray(values)
        self.name = name

    @classmethod
    @in_same_order
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        X: Table,
        y: ArrayLike,
        *,
        pos_label: Label | None = None,
        name: str | None = None,
        **options: Any,
    ) -> Self:
        """Draw the curve of a fitted classifier, on rows that it has not seen.

        Parameters
        ----------
        estimator : fitted classifier
        X : table or array of n_samples rows
        y : array-like of shape (n_samples,)
        pos_label : label, optional
            The class that means churn; else the model's ``pos_label_``, else 1.
        name : str, optional
            For the legend. The default is the model's class.
        **options
            As in ``from_predictions``.

        Returns
        -------
        display
        """
        churn = churn_label(estimator, pos_label, cls.__name__)
        scores = churn_column(estimator, X, churn, margins=True)
        name = type(unwrap(estimator)[0]).__name__ if name is None else name
        return cls.from_predictions(y, scores, pos_label=churn, name=name, **options)

    @classmethod
    @in_same_order
    def from_predictions(
        cls,
        y_true: ArrayLike,
        y_score: ArrayLike,
        *,
        pos_label: Label | None = None,
        sample_weight: ArrayLike | None = None,
        name: str | None = None,
        ax: Axes | None = None,
        **style: Any,
    ) -> Self:
        """Draw the curve of given scores.

        Parameters
        ----------
        y_true : array-like of shape (n_samples,)
        y_score : array-like of shape (n_samples,)
            Higher for those to contact first.
        pos_label : label, optional
            The class that means churn. Needed unless the labels are 0/1, -1/1 or booleans.
        sample_weight : array-like of shape (n_samples,), optional
        name : str, optional
            For the legend.
        ax : matplotlib Axes, optional
            Where to draw. The default is a new figure.
        **style
            For the line, as in ``Axes.plot``.

        Returns
        -------
        display
        """
        curve = gains_curve(y_true, y_score, pos_label=pos_label, sample_weight=sample_weight)
        return cls(*cls._from_gains(*curve[:2]), name=name).plot(ax, **style)

    @staticmethod
    def _from_gains(cutoffs: Floats, gains: Floats) -> tuple[Floats, Floats]:
        return cutoffs, gains

    def plot(self, ax: Axes | None = None, *, name: str | None = None, **style: Any) -> Self:
        """Draw on ``ax``, or in a new figure. ``style`` is for the line, as in ``Axes.plot``."""
        ax = self._open(ax)
        label = self._label(self.name if name is None else name)
        self.line_ = add_line(ax, self.fractions, self.values, style, label=label)
        ax.set(xlabel="Share of customers contacted", xlim=(0, 1))
        as_percent(ax.xaxis)
        add_legend(ax, self._annotate(ax))
        return self

    def _label(self, name: str | None) -> str | None:
        return name

    def _annotate(self, ax: Axes) -> str:
        """Draw what else the curve needs, and return where its legend fits."""
        raise NotImplementedError


class GainsCurveDisplay(CurveDisplay):
    """The share of all churners that is reached, by the share of customers contacted.

    Parameters
    ----------
    fractions, values : array-like of shape (n_cutoffs,)
        As :func:`hetens.metrics.gains_curve` returns them.
    name : str, optional
        For the legend.

    Attributes
    ----------
    line_, ax_, figure_
        What ``plot`` drew, and where. The dotted diagonal is a random ranking.

    Examples
    --------
    >>> from hetens.plots import GainsCurveDisplay
    >>> GainsCurveDisplay.from_predictions([1, 0, 1, 0], [0.9, 0.6, 0.4, 0.1]).values.tolist()
    [0.0, 0.5, 0.5, 1.0, 1.0]
    """

    def _annotate(self, ax: Axes) -> str:
        ax.plot([0, 1], [0, 1], **GUIDE_LINE)
        ax.set(ylabel="Share of churners reached", ylim=(0, 1.02))
        as_percent(ax.yaxis)
        return "lower right"


class LiftCurveDisplay(CurveDisplay):
    """The churn rate among those contacted over that of all, by the share contacted.

    Parameters
    ----------
    fractions, values : array-like of shape (n_points,)
        As :func:`hetens.metrics.lift_curve` returns them.
    name : str, optional
        For the legend.

    Attributes
    ----------
    line_, ax_, figure_
        What ``plot`` drew, and where. The dotted line at 1 is a random ranking.

    Examples
    --------
    >>> from hetens.plots import LiftCurveDisplay
    >>> display = LiftCurveDisplay.from_predictions([1, 0, 0, 0], [0.9, 0.6, 0.4, 0.1])
    >>> float(display.values.max())
    4.0
    """

    @staticmethod
    def _from_gains(cutoffs: Floats, gains: Floats) -> tuple[Floats, Floats]:
        # Among tied scores it is gains that are linear, not lift, so each percent gets a point.
        # The first percent is left out: the lift of a handful of customers is noise.
        fractions = np.union1d(np.arange(1, 101) / 100, cutoffs[cutoffs > 0.01])
        return fractions, np.interp(fractions, cutoffs, gains) / fractions

    def _annotate(self, ax: Axes) -> str:
        ax.axhline(1, **GUIDE_LINE)
        ax.set_ylabel("Lift: churn rate over that of all customers")
        return "upper right"


class IncrementalLiftDisplay(CurveDisplay):
    """The lift within each band of the ranking (Brandusoiu and Toderean's Figure 3).

    Customers beyond the point at which it falls below 1 churn less than the average.

    Parameters
    ----------
    fractions : array-like of shape (n_bins + 1,)
        The edges of the bands.
    values : array-like of shape (n_bins + 1,)
        The lift of the band that ends at each edge. The first repeats the second.
    name : str, optional
        For the legend.

    Attributes
    ----------
    line_, ax_, figure_
        What ``plot`` drew, and where. The dotted line at 1 is a random ranking.

    Examples
    --------
    >>> from hetens.plots import IncrementalLiftDisplay
    >>> scores = [0.9, 0.6, 0.4, 0.1]
    >>> IncrementalLiftDisplay.from_predictions([1, 0, 1, 0], scores, n_bins=4).values[1:].tolist()
    [2.0, 0.0, 2.0, 0.0]
    """

    @classmethod
    @in_same_order
    def from_predictions(
        cls,
        y_true: ArrayLike,
        y_score: ArrayLike,
        *,
        n_bins: int = 20,
        pos_label: Label | None = None,
        sample_weight: ArrayLike | None = None,
        name: str | None = None,
        ax: Axes | None = None,
        **style: Any,
    ) -> Self:
        """Draw ``n_bins`` equal bands. The rest is as in :class:`GainsCurveDisplay`."""
        edges = np.linspace(0, 1, check_count(n_bins, "n_bins") + 1)
        curve = gains_curve(y_true, y_score, pos_label=pos_label, sample_weight=sample_weight)
        lifts = np.diff(np.interp(edges, *curve[:2])) * n_bins
        return cls(edges, np.r_[lifts[0], lifts], name=name).plot(ax, **style)

    def _annotate(self, ax: Axes) -> str:
        self.line_.set_drawstyle("steps-pre")
        ax.axhline(1, **GUIDE_LINE)
        ax.set(xlabel="Place in the ranking", ylabel="Lift: churn rate over that of all customers")
        return "upper right"

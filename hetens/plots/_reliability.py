"""Reliability curves, before and after calibration."""

from collections.abc import Mapping, Sequence
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from hetens._blending.prediction import remembering
from hetens._rows.alignment import in_same_order
from hetens._rows.churn_column import churn_column, churn_label
from hetens._rows.labelled import LabelledRows
from hetens._rows.labels import positive_index
from hetens._scoring.inputs import check_probabilities, check_scores, read_churn_rows
from hetens._utils.parameters import check_count
from hetens._utils.types import Floats, Label, Params, Table
from hetens._utils.wrappers import unwrap
from hetens.ensemble import HeterogeneousEnsembleClassifier
from hetens.plots._drawing import GUIDE_LINE, Axes, Display, add_legend, as_percent

Curve = tuple[Floats, Floats]
Probabilities: TypeAlias = ArrayLike | Mapping[str, ArrayLike] | pd.DataFrame

_MAX_NAMED = 4
_ROOT_TICKS = (0, 0.001, 0.01, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1)
_BEFORE: Params = {"linestyle": "--", "markerfacecolor": "white"}
_FAINT: Params = {"linewidth": 0.9, "alpha": 0.6}
_MARKED: Params = {"marker": "o", "markersize": 4}


class ReliabilityDisplay(Display):
    """The observed churn rate by the predicted one, before and after calibration.

    Up to four members each get a colour. More are coloured by stage alone. The axes end where the
    curves do, and take a square-root scale if most risks are small.

    Parameters
    ----------
    before, after : dict of str to (ndarray, ndarray)
        For each member, the mean prediction and the churn rate in each bin.
    blend : (ndarray, ndarray), optional
        The same for the final model.

    Attributes
    ----------
    ax_, figure_
        Where ``plot`` drew. Calibrated probabilities lie on the dotted diagonal.

    Examples
    --------
    >>> from hetens.plots import ReliabilityDisplay
    >>> y, raw = [0, 0, 0, 1, 0, 1, 1, 1], [0.0] * 4 + [1.0] * 4
    >>> display = ReliabilityDisplay.from_predictions(y, {"tree": raw}, n_bins=2)
    >>> display.before["tree"]
    (array([0., 1.]), array([0.25, 0.75]))
    """

    def __init__(
        self, before: dict[str, Curve], after: dict[str, Curve], *, blend: Curve | None = None
    ) -> None:
        self.before = before
        self.after = after
        self.blend = blend

    @classmethod
    @in_same_order
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        X: Table,
        y: ArrayLike,
        *,
        members: str | Sequence[str] | None = None,
        pos_label: Label | None = None,
        **options: Any,
    ) -> Self:
        """Draw an ensemble's members and its blend, on rows that it has not seen.

        Parameters
        ----------
        estimator : fitted classifier
            An ensemble, also inside a pipeline or search. Another model has only its one curve.
        X : table or array of n_samples rows
        y : array-like of shape (n_samples,)
        members : str or list of str, optional
            The members to draw; by default all. One that gives only margins has no "before".
        pos_label : label, optional
            The class that means churn; else the model's ``pos_label_``, else 1.
        **options
            ``n_bins``, ``sample_weight`` and ``ax``, as in :meth:`from_predictions`.

        Returns
        -------
        ReliabilityDisplay
        """
        churn = churn_label(estimator, pos_label, cls.__name__)
        if isinstance(estimator, HeterogeneousEnsembleClassifier):
            estimator = remembering(estimator, X)  # so that no member scores the rows twice
        model, table = unwrap(estimator, X)
        before, after = {}, {}
        if hasattr(model, "member_probabilities"):
            before = model.member_probabilities(table, calibrated=False)
            after = model.member_probabilities(table, calibrated=True)
        names = list(after) if members is None else np.atleast_1d(members).tolist()
        if not set(names) <= set(after):
            raise ValueError(f"members must be among {list(after)}; got {members!r}.")
        column = positive_index(estimator.classes_, churn)
        calibrated = [name for name in names if model.calibrators_[name] is not None]
        before = {name: before[name][:, column] for name in names if name in before}
        after = {name: after[name][:, column] for name in calibrated}
        blend = churn_column(estimator, X, churn)
        return cls.from_predictions(y, before, after, blend=blend, pos_label=churn, **options)

    @classmethod
    @in_same_order
    def from_predictions(
        cls,
        y_true: ArrayLike,
        before: Probabilities,
        after: Probabilities | None = None,
        *,
        blend: ArrayLike | None = None,
        n_bins: int = 10,
        pos_label: Label | None = None,
        sample_weight: ArrayLike | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw given probabilities of churn.

        Parameters
        ----------
        y_true : array-like of shape (n_samples,)
        before, after : array-like of shape (n_samples,), or a dict or DataFrame of them by name
            Raw and calibrated probabilities. ``after`` may be left out.
        blend : array-like of shape (n_samples,), optional
            The final model's probabilities.
        n_bins : int, default=10
            Bins of about equal weight. Equal probabilities share a bin, so there may be fewer.
        pos_label, sample_weight, ax
            As in :meth:`GainsCurveDisplay.from_predictions`.

        Returns
        -------
        ReliabilityDisplay
        """
        check_count(n_bins, "n_bins")
        rows = read_churn_rows(y_true, pos_label, sample_weight, cls.__name__)

        def curves(given: Probabilities | None, stage: str) -> dict[str, Curve]:
            if not isinstance(given, Mapping | pd.DataFrame):
                given = {} if given is None else {"Model": given}
            return {str(name): _bin(rows, proba, n_bins, stage) for name, proba in given.items()}

        final = None if blend is None else _bin(rows, blend, n_bins, "blend")
        return cls(curves(before, "before"), curves(after, "after"), blend=final).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on ``ax``, or in a new figure."""
        ax = self._open(ax, (6, 5.6))
        ax.plot([0, 1], [0, 1], **GUIDE_LINE)
        names = list(self.before | self.after)
        stages = [("Before", self.before, _BEFORE, "C1"), ("After", self.after, {}, "C0")]
        is_crowd = len(names) > _MAX_NAMED
        for stage, curves, dashes, colour in stages:
            style = {**dashes, **(_FAINT if is_crowd else _MARKED)}
            for name, curve in curves.items():
                ax.plot(*curve, color=colour if is_crowd else f"C{names.index(name)}", **style)
            if curves:
                label = f"{stage} calibration" + (f" ({len(curves)} members)" if is_crowd else "")
                ax.plot([], [], color=colour if is_crowd else "0.4", label=label, **style)
        for position, name in enumerate([] if is_crowd else names):
            ax.plot([], [], "s", color=f"C{position}", label=name)
        if self.blend is not None:
            ax.plot(*self.blend, color="black", linewidth=2, label="Final model", **_MARKED)
        ax.set(xlabel="Predicted probability of churn", ylabel="Observed churn rate")
        self._frame(ax)
        add_legend(ax, "upper left", max_inside=_MAX_NAMED + 3)
        return self

    def _frame(self, ax: Axes) -> None:
        """End the axes where the curves do, and spread small risks out if most points are such."""
        curves = [*self.before.values(), *self.after.values(), *filter(None, [self.blend])]
        points = np.concatenate([[0.01], *(values for curve in curves for values in curve)])
        top, is_crowded = min(1.02, 1.08 * points.max()), np.median(points) < 0.2 * points.max()
        if is_crowded:
            ticks = [tick for tick in _ROOT_TICKS if not tick or top / 300 < tick <= top]
            for set_scale, axis in [(ax.set_xscale, ax.xaxis), (ax.set_yscale, ax.yaxis)]:
                set_scale("function", functions=(_signed_root, lambda v: v * np.abs(v)))
                axis.set_ticks(ticks, [f"{100 * tick:g}%" for tick in ticks])
                axis.set_label_text(f"{axis.get_label_text()} (square-root scale)")
        else:
            as_percent(ax.xaxis)
            as_percent(ax.yaxis)
        bottom = -top * (0.0004 if is_crowded else 0.02)
        ax.set(xlim=(bottom, top), ylim=(bottom, top))


def _signed_root(values: Floats) -> Floats:
    return np.sign(values) * np.sqrt(np.abs(values))


def _bin(rows: LabelledRows, y_proba: ArrayLike, n_bins: int, name: str) -> Curve:
    """Do what ``sklearn.calibration.calibration_curve`` does, but with weights."""
    proba = check_probabilities(check_scores(y_proba, len(rows.churn), name), name)
    _, tie = np.unique(proba, return_inverse=True)
    reached = np.cumsum(np.bincount(tie, rows.share))
    # Each bin is filled in turn. Fixed quantiles would leave a few rows alone between two large
    # ties, and their churn rate would draw a spike.
    ends, start = [], 0.0
    while start < 1 - 1.5 / n_bins:
        ends.append(np.searchsorted(reached, start + (1 - 1e-6) / n_bins))
        start = reached[ends[-1]]
    if ends and start > 1 - 0.5 / n_bins:
        ends.pop()
    bins = np.searchsorted(ends, tie)
    total, predicted, observed = (np.bincount(bins, rows.share * v) for v in (1, proba, rows.churn))
    return predicted / total, observed / total

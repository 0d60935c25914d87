"""The profit curve."""

from dataclasses import fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from hetens._blending.true_risk import true_risk
from hetens._rows.alignment import check_same_order, in_same_order
from hetens._rows.churn_column import churn_column, churn_label
from hetens._scoring.cutoffs import cutoffs, first_maximum
from hetens._scoring.inputs import check_scores
from hetens._scoring.max_profit import read_ranking
from hetens._tables.roster import Roster
from hetens._utils.types import Classifier, Label, Table
from hetens._utils.wrappers import model_attribute, unwrap
from hetens.campaign import Offer
from hetens.metrics import default_params, mpc_score
from hetens.plots._curves import CurveDisplay
from hetens.plots._drawing import GUIDE_LINE, Axes


class ProfitCurveDisplay(CurveDisplay):
    """The profit per customer by the share of customers contacted, with its optimum.

    The optimum is found on the rows that are drawn, so it flatters a cut-off chosen beforehand.

    Parameters
    ----------
    fractions, values : array-like of shape (n_cutoffs,)
        As :func:`hetens.metrics.profit_curve` returns them.
    name : str, optional
        For the legend.

    Attributes
    ----------
    max_profit, optimal_rate : float
        The curve's peak, and the least share of customers that reaches it.
    line_, optimum_, ax_, figure_
        What ``plot`` drew, and where.

    Examples
    --------
    >>> from hetens.plots import ProfitCurveDisplay
    >>> display = ProfitCurveDisplay.from_predictions([1, 0, 1, 0], [0.9, 0.6, 0.4, 0.1], clv=200)
    >>> display.max_profit, display.optimal_rate
    (25.25, 0.75)
    """

    @property
    def max_profit(self) -> float:
        return float(self.values[first_maximum(self.values)])

    @property
    def optimal_rate(self) -> float:
        return float(self.fractions[first_maximum(self.values)])

    @classmethod
    @in_same_order
    def from_estimator(cls, estimator: Classifier, X: Table, y: ArrayLike, **options: Any) -> Self:
        """Draw the curve of a fitted classifier, on rows that it has not seen.

        ``options`` are those of :meth:`from_predictions`. The churn class defaults to the model's
        ``pos_label_``, and a model that was fitted with a ``clv`` needs one here too.
        """
        if options.get("clv") is None and model_attribute(estimator, "fitted_with_clv_"):
            raise ValueError("The model was fitted with a clv. Pass the clv of these rows too.")
        if not isinstance(offer := options.get("offer"), Offer):
            return super().from_estimator(estimator, X, y, **options)
        churn = churn_label(estimator, options.pop("pos_label", None), cls.__name__)
        risk = churn_column(estimator, X, churn)
        if options.get("sample_weight") is None:
            risk, _ = true_risk(estimator, risk, churn)
        if varying := {name: v for name, v in offer.params.items() if np.ndim(v)}:
            roster = Roster.of(X, estimator, len(risk))
            options["offer"] = replace(offer, **{n: roster.match(v, n) for n, v in varying.items()})
        if options.get("name") is None:
            options["name"] = type(unwrap(estimator)[0]).__name__
        return cls.from_predictions(y, risk, pos_label=churn, **options)

    @classmethod
    @in_same_order
    def from_predictions(
        cls,
        y_true: ArrayLike,
        y_score: ArrayLike,
        *,
        offer: Offer | None = None,
        clv: ArrayLike | None = None,
        pos_label: Label | None = None,
        sample_weight: ArrayLike | None = None,
        name: str | None = None,
        ax: Axes | None = None,
        **options: Any,
    ) -> Self:
        """Draw the curve of given scores.

        Parameters
        ----------
        y_true : array-like of shape (n_samples,)
        y_score : array-like of shape (n_samples,)
            Higher for those to contact first. With an ``offer``, scores from 0 to 1 are taken for
            probabilities of churn, and ranked by expected gain as a plan ranks them.
        offer : Offer, optional
            The economics. Without it, they are those of ``options`` and of ``Offer()``.
        clv : float or array-like of shape (n_samples,), optional
            Required with an ``offer`` or an ``incentive_fraction``. Else 200, as in ``mpc_score``.
        pos_label, sample_weight, name, ax
            As in :meth:`GainsCurveDisplay.from_predictions`.
        **options
            The parameters of :class:`hetens.campaign.Offer`, and the line's style.

        Returns
        -------
        ProfitCurveDisplay
        """
        if not isinstance(offer, Offer | None):
            raise TypeError(f"offer must be an Offer, such as Offer(), not {offer!r:.60}.")
        economics = {f.name: options.pop(f.name) for f in fields(Offer) if f.name in options}
        if offer is not None and economics:
            raise ValueError(f"Give either offer or {sorted(economics)}, not both.")
        if clv is None and offer is None and economics.get("incentive_fraction") is None:
            clv = default_params(mpc_score)["clv"]
        rows = read_ranking(y_true, y_score, pos_label, sample_weight, cls.__name__)
        scores = check_scores(y_score, len(rows.churn))
        if offer is None:
            offer = Offer(**economics)
        elif scores.min() >= 0 and scores.max() <= 1:
            scores = offer.gain(scores, clv)
        check_same_order(y_true=y_true, y_score=y_score, **offer.params)
        gains = offer.gain(rows.churn, clv) * rows.share
        fractions, (profits,), _ = cutoffs(rows, scores, gains[None])
        return cls(fractions, profits, name=name).plot(ax, **options)

    def _label(self, name: str | None) -> str:
        peak = f"{self.max_profit:,.2f} at {self.optimal_rate:.1%}"
        return f"Peak: {peak}" if name is None else f"{name} (peak: {peak})"

    def _annotate(self, ax: Axes) -> str:
        ax.axhline(0, **GUIDE_LINE)
        (self.optimum_,) = ax.plot(
            self.optimal_rate,
            self.max_profit,
            "o",
            color=self.line_.get_color(),
            markeredgecolor="white",
            markersize=8,
            clip_on=False,
            zorder=3,
        )
        ax.set_ylabel("Profit per customer")
        return "lower center" if self.values[-1] >= 0 else "lower left"

"""The fast half of an ensemble: calibrate the members' scores, select, and calibrate the blend."""

import time
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone

from hetens._blending.record import Reliability
from hetens._rows.folds import class_sizes, make_folds
from hetens._rows.labelled import LabelledRows
from hetens._scoring.objective import is_ranking
from hetens._stored.state import Versioned
from hetens._utils.types import Floats, Mask, Params
from hetens.calibration import (
    CALIBRATORS,
    BinnedForestCalibrator,
    IsotonicCalibrator,
    OneVsRestCalibrator,
)
from hetens.pool import FittedPool
from hetens.selectors import (
    BaseSearchSelector,
    BaseSelector,
    BestMemberSelector,
    BinomialLikelihoodSelector,
)

_STACKING_FOLDS = 3
_BEYOND_CHANCE = 3  # standard errors of the AUC


@dataclass(frozen=True, eq=False, repr=False)
class FittedBlend(Versioned):
    """An ensemble's fitted calibrators and selector: from members' scores to a probability.

    Attributes
    ----------
    calibrators : dict of str to calibrator
        For each member; once pruned, for each selected one.
    selector : selector
    blend_calibrator : calibrator or None
    positive : int
        Of two classes, the position of the one that scores stand for.
    reliability : ndarray of shape (5, n_bands) or None
        For two classes, up to 20 bands of the held-out rows by their risk: each one's highest
        risk, share, effective number of rows, mean risk and churn rate.
    balancing_ratio : float
        How far class weights and copies of rows have inflated the odds of that class, if it is
        the one that means churn.
    reverse_ratio : float
        The same, if the other class means churn.
    """

    calibrators: dict[str, BaseEstimator]
    selector: BaseEstimator
    blend_calibrator: BaseEstimator
    positive: int
    reliability: Floats | None = None
    balancing_ratio: float = 1.0
    reverse_ratio: float = 1.0

    @property
    def support(self) -> Mask:
        """Which of the ``calibrators``' members are selected."""
        support = self.selector.support_
        return support if len(support) == len(self.calibrators) else support[support]

    @property
    def selected(self) -> list[str]:
        """The names of the selected members."""
        return [name for name, kept in zip(self.calibrators, self.support, strict=True) if kept]

    def calibrate(self, scores: Floats, names: list[str]) -> Floats:
        """Map the raw scores of the named members to probabilities."""
        return calibrate({name: self.calibrators[name] for name in names}, scores)

    def predict_proba(self, scores: Floats) -> Floats:
        """Map the raw scores of the ``selected`` members to a probability for each class."""
        support, n_classes = self.selector.support_, 2 if scores.ndim == 2 else scores.shape[2]
        P = np.full((len(scores), len(support), *scores.shape[2:]), 1 / n_classes)
        P[:, support] = self.calibrate(scores, self.selected)
        blend = self.selector.predict_proba(P)
        if self.blend_calibrator is None:
            return blend
        calibrated = self.blend_calibrator.predict(as_scores(blend, self.positive))
        return as_probabilities(calibrated, self.positive)


@dataclass(frozen=True)
class BlendFitter:
    """An unfitted calibrator and selector, and the seed of their fit."""

    calibrator: BaseEstimator
    selector: BaseEstimator
    seed: int

    def fit(
        self, pool: FittedPool, rows: LabelledRows, deadline: float | None = None
    ) -> FittedBlend:
        """Calibrate and select, on those of the pool's training ``rows`` that were held out."""
        used, scores = pool.selection_rows()
        rows = rows.take(used)
        calibrators = fit_calibrators(self.calibrator, scores, pool.report.roc_auc, rows)
        P, selector = calibrate(calibrators, scores), self.selector
        if deadline is not None and has_a_clock(selector):
            left = max(deadline - time.time(), 0)
            own = left if selector.max_time is None else selector.max_time
            selector = clone(selector).set_params(max_time=min(left, own))
        selector = fit_selector(selector, P, rows)
        last, risk = finish_blend(selector, P, rows, self.seed)
        if risk.ndim > 1:
            return FittedBlend(calibrators, selector, last, rows.positive)
        ratios = [_inflation(rows, churn) for churn in (1, 0)]
        weights = rows.weights / np.where(rows.numbered, ratios[0], 1)
        record = Reliability.measure(risk, rows.numbered, weights, rows.groups)
        return FittedBlend(calibrators, selector, last, rows.positive, np.array(record), *ratios)


def _inflation(rows: LabelledRows, churn: int) -> float:
    """Return the factor in the positive class's odds that comes of rebalancing the classes."""
    copies = (
        1 if rows.copies is None else rows.copies[rows.positive] / rows.copies[1 - rows.positive]
    )
    weights = rows.weights
    classes = [weights[(rows.numbered == code) & (weights > 0)] for code in (0, 1)]
    ratio = classes[1].mean() / classes[0].mean()
    if all(np.allclose(of_class, of_class[0], atol=0) for of_class in classes):
        # Weights that balance a whole table balance a part of it only roughly.
        is_balanced = abs(classes[1].sum() / weights.sum() - 0.5) < 0.03
        if is_balanced or classes[churn][0] >= classes[1 - churn][0]:
            return float(copies * classes[1][0] / classes[0][0])
    # Other weights describe the customers, and may be there to make up for the copies.
    return 1.0 if abs(np.log(copies * ratio)) < abs(np.log(ratio)) else float(copies)


def has_a_clock(selector: BaseEstimator) -> bool:
    return "max_time" in selector.get_params(deep=False)


def fit_calibrator(calibrator: BaseEstimator, scores: Floats, rows: LabelledRows) -> BaseEstimator:
    """Return a copy of ``calibrator`` fitted to one member's scores, or to the blend's."""
    if calibrator is None:
        return None
    fitted = clone(calibrator, safe=False) if scores.ndim == 1 else OneVsRestCalibrator(calibrator)
    fitted.fit(scores, rows.numbered, **_given(rows, "sample_weight"))
    return fitted


def fit_calibrators(
    calibrator: BaseEstimator, scores: Floats, auc: pd.Series, rows: LabelledRows
) -> dict[str, BaseEstimator]:
    """Fit a calibrator for each member, whose held-out ``auc`` is given by name.

    Ours map a member that is no better than chance to the base rate. Its calibrated scores would
    hardly vary, so a selector could give it a large weight at no cost and for no gain.
    """
    sizes = np.bincount(rows.codes, rows.sample_weight)
    standard_error = np.sqrt(sizes.sum() / (12 * sizes.min() * (sizes.sum() - sizes.min())))
    evidence = (auc - 0.5) / standard_error
    is_ours = isinstance(calibrator, tuple(CALIBRATORS.values()))
    screened = is_ours and evidence.max() > 2 * _BEYOND_CHANCE
    return {
        str(name): fit_calibrator(IsotonicCalibrator(), 0 * scores[:, column], rows)
        if screened and evidence[name] < _BEYOND_CHANCE
        else fit_calibrator(calibrator, scores[:, column], rows)
        for column, name in enumerate(auc.index)
    }


def calibrate(calibrators: dict[str, BaseEstimator], scores: Floats) -> Floats:
    """Map each member's column of ``scores`` to probabilities."""
    P = scores.copy()
    for column, (name, calibrator) in enumerate(calibrators.items()):
        if calibrator is None:
            continue
        P[:, column] = np.reshape(calibrator.predict(scores[:, column]), P[:, column].shape)
        if not ((P[:, column] >= 0) & (P[:, column] <= 1)).all():
            raise ValueError(
                f"The calibrator of member {name!r} returned NaN or values outside 0 to 1. "
                "It must give a probability for every score, also beyond those it was fitted on."
            )
    return P


def fit_selector(selector: BaseEstimator, P: Floats, rows: LabelledRows) -> BaseEstimator:
    # A selector with a `fit` of its own expects the labels as the user gave them.
    y = rows.encoded if type(selector).fit is BaseSelector.fit else rows.y
    return clone(selector).fit(P, y, **_given(rows, "sample_weight", "clv"))


def finish_blend(
    selector: BaseEstimator, P: Floats, rows: LabelledRows, seed: int
) -> tuple[BaseEstimator | None, Floats]:
    """Return a map for the selector's output if that is no probability yet, and the result."""
    is_stack = selector.weights_ is None and class_sizes(rows).min() > 1
    output = (
        _cross_fitted_output(selector, P, rows, seed) if is_stack else selector.predict_proba(P)
    )
    scores = as_scores(output, rows.positive)
    if not (is_stack or _blends_for_ranking(selector) or _claims_certainty(selector, P, rows)):
        return None, scores
    calibrator = fit_calibrator(BinnedForestCalibrator(), scores, rows)
    return calibrator, calibrator.predict(scores)


def as_scores(probabilities: Floats, positive: int) -> Floats:
    """Let the positive class's column stand for both of two classes."""
    return probabilities[:, positive] if probabilities.shape[1] == 2 else probabilities


def as_probabilities(scores: Floats, positive: int) -> Floats:
    """Undo ``as_scores``."""
    if scores.ndim == 2:
        return scores
    return np.column_stack([1 - scores, scores] if positive else [scores, 1 - scores])


def _blends_for_ranking(selector: BaseEstimator) -> bool:
    return (
        isinstance(selector, BaseSearchSelector)
        and not isinstance(selector, BestMemberSelector)
        and is_ranking(selector.scoring)
    )


def _claims_certainty(selector: BaseEstimator, P: Floats, rows: LabelledRows) -> bool:
    # Where a few rows happen to be separable, the likeliest blend is one of zeros and ones.
    is_likelihood = isinstance(selector, BinomialLikelihoodSelector)
    return is_likelihood and selector.score(P, rows.y, rows.sample_weight) == 1


def _cross_fitted_output(
    selector: BaseEstimator, P: Floats, rows: LabelledRows, seed: int
) -> Floats:
    # A stacked forest recalls the rows that it was fitted on, so those cannot calibrate it.
    output = np.empty((len(P), len(rows.classes)))
    n_folds = min(_STACKING_FOLDS, int(class_sizes(rows).min()))
    for train, test in make_folds(n_folds, P, rows, seed):
        output[test] = fit_selector(selector, P[train], rows.take(train)).predict_proba(P[test])
    return output


def _given(rows: LabelledRows, *names: str) -> Params:
    return {name: rows.metadata[name] for name in names if name in rows.metadata}

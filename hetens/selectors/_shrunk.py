"""A likelihood blend that does not trust small differences between members."""

import numpy as np
from scipy.special import entr

from hetens._rows.metadata import as_counts
from hetens._utils.parameters import check_number
from hetens._utils.types import Floats, Indices, Label, Mask
from hetens.selectors._likelihood import BinomialLikelihoodSelector, Block, mean_loss

# How far dropping members may move the blend: a share of its log loss, and of its gain on a guess.
_SHARE_OF_LOSS, _SHARE_OF_GAIN = 0.0005, 0.002


class ShrunkLikelihoodSelector(BinomialLikelihoodSelector):
    """A non-negative blend of logits, drawn towards an average of the members (``"shrunk"``).

    Given two equally good members and few rows, :class:`BinomialLikelihoodSelector` may give one
    all the weight by chance. This selector gives each about half, and a useless one about none.

    It adds a penalty to the loss: the squared distance of the coefficients from a target, in
    which each is proportional to the member's squared correlation with the label. The target's
    scale is free, so the blend stays calibrated. The penalty does not grow with the number of
    rows, so on many rows it hardly counts.

    Members that play a very small part are then dropped, if the rest can be blended to nearly the
    same predictions. So fewer members are called to predict.

    Parameters
    ----------
    strength : float, default=3.0
        The penalty for each member.
    min_share : float, default=0.05
        A member may be dropped if its share is under this, and under an equal share. That share
        is of the coefficients, each times the spread of its member's logits. With this and
        ``strength`` at 0, the selector is ``"nnbl"``.
    pos_label : int, str or bool, default=None
        The class that means churn. See :class:`BaseSelector`, also for the fitted attributes.

    Attributes
    ----------
    coef_ : ndarray of shape (n_members,)
    intercept_ : float or ndarray of shape (n_classes,)

    Examples
    --------
    >>> from hetens.selectors import ShrunkLikelihoodSelector
    >>> P = [[0.2, 0.3], [0.6, 0.5], [0.4, 0.3], [0.9, 0.8], [0.5, 0.6], [0.3, 0.2]]
    >>> bool(ShrunkLikelihoodSelector().fit(P, [0, 0, 1, 1, 0, 0]).support_.all())
    True
    """

    def __init__(
        self, *, strength: float = 3.0, min_share: float = 0.05, pos_label: Label | None = None
    ) -> None:
        super().__init__(pos_label=pos_label)
        self.strength = strength
        self.min_share = min_share

    def _blend(self, blocks: list[Block], sample_weight: Floats) -> tuple[Floats, Floats]:
        least = check_number(self.min_share, "min_share", 0, 1)
        intercepts, coef = super()._blend(blocks, sample_weight)
        parts = coef * np.sqrt(_describe(blocks, len(self.classes_))[1])
        if not (subsets := _subsets(parts, least)):
            return intercepts, coef
        loss, _, hessian = mean_loss(np.r_[intercepts, coef], blocks)
        classes = sum(np.bincount(y, shares, len(self.classes_)) for _, y, shares in blocks)
        harmless = min(_SHARE_OF_LOSS * loss, _SHARE_OF_GAIN * (entr(classes).sum() - loss))
        for is_kept in subsets:
            kept = [(log_odds[:, is_kept], y, shares) for log_odds, y, shares in blocks]
            fewer = np.zeros(len(coef))
            shifted, fewer[is_kept] = super()._blend(kept, sample_weight)
            # To second order, this is the Kullback-Leibler divergence between the two blends.
            change = np.r_[shifted - intercepts, fewer - coef]
            if change @ hessian @ change / 2 <= harmless:
                return shifted, fewer
        return intercepts, coef

    def _penalty(self, blocks: list[Block], sample_weight: Floats) -> Floats:
        strength = check_number(self.strength, "strength")
        merit = _describe(blocks, len(self.classes_))[0]
        distance = np.eye(len(merit))
        if merit.any():
            distance -= np.outer(merit, merit) / (merit @ merit)
        scale = strength * len(merit) / as_counts(sample_weight).sum()
        return super()._penalty(blocks, sample_weight) + scale * distance


def _subsets(parts: Floats, least: float) -> list[Mask]:
    """Return the distinct smaller sets of members that the cut, its half and its quarter leave."""
    # Rounding must not put equal members under an equal share.
    cuts = min(least, 0.99 / len(parts)) / np.array([1, 2, 4])
    masks = (parts >= cut * parts.sum() for cut in cuts)
    return list({mask.sum(): mask for mask in masks if not mask.all()}.values())


def _describe(blocks: list[Block], n_classes: int) -> tuple[Floats, Floats]:
    """Return each member's squared correlation with the label (0 if negative), and its variance."""
    sums = [_moments(*block, n_classes) for block in blocks]
    x, xx, xy, y = (np.sum(parts, axis=0) for parts in zip(*sums, strict=True))
    covariance, variance = (xy - x * y).sum(axis=1).clip(0), (xx - x**2).sum(axis=1).clip(1e-9)
    return covariance**2 / (variance * (y - y**2).sum()), variance


def _moments(log_odds: Floats, y: Indices, shares: Floats, n_classes: int) -> list[Floats]:
    if n_classes == 2:
        x, targets = log_odds[:, :, None], y[:, None].astype(np.float64)
    else:
        x, targets = log_odds - log_odds.mean(axis=2, keepdims=True), np.eye(n_classes)[y]
    terms = x, x**2, x * targets[:, None, :], targets
    return [np.tensordot(shares, term, axes=1) for term in terms]

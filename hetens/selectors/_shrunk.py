"""A likelihood blend that does not trust small differences between members."""

import numpy as np

from hetens._utils.parameters import check_number
from hetens._utils.rows import as_counts
from hetens.selectors._inputs import Codes, Floats
from hetens.selectors._likelihood import BinomialLikelihoodSelector, Block


class ShrunkLikelihoodSelector(BinomialLikelihoodSelector):
    """A non-negative blend of logits, drawn towards an average of the members (``"shrunk"``).

    Given two equally good members and few rows, :class:`BinomialLikelihoodSelector` may give one
    all the weight by chance. This selector gives each about half, and a useless one about none.

    It adds a penalty to the loss: the squared distance of the coefficients from a target, in
    which each is proportional to the member's squared correlation with the label. The target's
    scale is free, so the blend stays calibrated. The penalty does not grow with the number of
    rows, so on many rows the two selectors agree.

    Parameters
    ----------
    strength : float, default=3.0
        The penalty for each member. 0 gives ``"nnbl"``.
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

    def __init__(self, *, strength: float = 3.0, pos_label: int | str | None = None) -> None:
        super().__init__(pos_label=pos_label)
        self.strength = strength

    def _penalty(self, blocks: list[Block], sample_weight: Floats) -> Floats:
        strength = check_number(self.strength, "strength")
        merit = _explained(blocks, len(self.classes_))
        distance = np.eye(len(merit))
        if merit.any():
            distance -= np.outer(merit, merit) / (merit @ merit)
        scale = strength * len(merit) / as_counts(sample_weight).sum()
        return super()._penalty(blocks, sample_weight) + scale * distance


def _explained(blocks: list[Block], n_classes: int) -> Floats:
    """Return each member's squared correlation with the label, or 0 where that is negative."""
    sums = [_moments(*block, n_classes) for block in blocks]
    x, xx, xy, y = (np.sum(parts, axis=0) for parts in zip(*sums, strict=True))
    covariance = (xy - x * y).sum(axis=1).clip(0)
    return covariance**2 / ((xx - x**2).sum(axis=1).clip(1e-9) * (y - y**2).sum())


def _moments(log_odds: Floats, y: Codes, shares: Floats, n_classes: int) -> list[Floats]:
    if n_classes == 2:
        x, targets = log_odds[:, :, None], y[:, None].astype(np.float64)
    else:
        x, targets = log_odds - log_odds.mean(axis=2, keepdims=True), np.eye(n_classes)[y]
    terms = x, x**2, x * targets[:, None, :], targets
    return [np.tensordot(shares, term, axes=1) for term in terms]

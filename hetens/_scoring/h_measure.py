"""Hand's H-measure."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc

from hetens._rows.alignment import in_same_order
from hetens._scoring.cutoffs import Keys, RankingKernel, roc_hulls, upper_hull
from hetens._scoring.inputs import ScoredRows, check_beta, refuse_hard_labels
from hetens._utils.types import Floats


class HMeasure(RankingKernel):
    """One less the expected least loss, over that of a model that cannot rank."""

    def __init__(self, rows: ScoredRows, alpha: float, beta: float) -> None:
        super().__init__(rows, rows.by_class("h_measure"))
        self.alpha, self.beta = check_beta(alpha, beta)
        self._blind_loss = self._losses(*self.columns.sum(axis=1))

    def _losses(self, churners: Floats, stayers: Floats) -> Floats:
        # A segment of the hull is contacted while a false alarm costs less than its churn rate.
        a, b, size = self.alpha, self.beta, churners + stayers
        false_alarms = stayers * a * betainc(a + 1, b, churners / size)
        misses = churners * b * betainc(b + 1, a, stayers / size)
        return (false_alarms + misses) / (a + b)

    def from_sums(self, sums: Floats) -> float:
        segments = np.diff(sums[:, upper_hull(sums[1], sums[0])])
        return float(1 - self._losses(*segments).sum() / self._losses(*sums[:, -1]))

    def from_keys(self, keys: Keys, churner: Floats, stayer: Floats) -> Floats:
        candidate, churners, stayers = roc_hulls(keys)
        losses = self._losses(churners * churner[0], stayers * stayer[1])
        return 1 - np.bincount(candidate, losses) / self._blind_loss


@in_same_order
def h_measure(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    alpha: float = 10,
    beta: float = 49,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the H-measure of Hand (2009).

    A false alarm costs ``c`` and a missed churner ``1 - c``, with ``c ~ Beta(alpha, beta)``. H is
    the share of the expected loss that the ranking saves, at the best cut-off for each ``c``.

    Parameters
    ----------
    y_true, y_score, pos_label, sample_weight
        As in :func:`lift_score`.
    alpha, beta : float, default=10 and 49
        The defaults rank models much as :func:`empc_score` does. They are the (49, 10) of
        Verbraken et al. (2013), who count churners as class 0. Hand's own choice is (2, 2).

    Returns
    -------
    float
        From 0, for a ranking that never helps, to 1, for a perfect one.

    Examples
    --------
    >>> from hetens.metrics import h_measure
    >>> round(h_measure([1, 0, 1, 0], [0.9, 0.6, 0.4, 0.1]), 3)
    0.5
    """
    refuse_hard_labels(y_score, "h_measure")
    rows = ScoredRows.read(y_true, pos_label, sample_weight, "h_measure")
    return HMeasure(rows, alpha, beta).score(y_score)

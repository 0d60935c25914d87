"""Objectives that average over rows and need no sort.

``P`` holds the churn column alone, or a column for each of over two classes. ``y`` holds each
row's class, by position, and ``share`` its part of the total weight.
"""

import numpy as np
from sklearn import metrics

from hetens._scoring.blends import HALF, Objective, over_blends
from hetens._utils.types import Floats, Indices

_LEAST = np.finfo(np.float64).eps  # scikit-learn's floor under a probability


def accuracy(P: Floats, y: Indices, share: Floats) -> Objective:
    if P.ndim == 2:
        if_contacted, if_nobody = np.where(y, share, -share), share[y == 0].sum()
        return over_blends(P, lambda blends: if_nobody + (blends > HALF) @ if_contacted)
    shape = (-1, len(P), P.shape[2])
    return over_blends(P, lambda blends: (blends.reshape(shape).argmax(2) == y) @ share, exact=True)


def f1(P: Floats, y: Indices, share: Floats) -> Objective:
    columns = np.column_stack([share * y, share])
    churners = share @ y

    def score(blends: Floats) -> Floats:
        hits, contacted = ((blends > HALF) @ columns).T
        return np.divide(2 * hits, contacted + churners, out=np.zeros(len(hits)), where=hits > 0)

    return over_blends(P, score)


def neg_log_loss(P: Floats, y: Indices, share: Floats) -> Objective:
    return over_blends(_of_truth(P, y), lambda blends: np.log(np.maximum(blends, _LEAST)) @ share)


def neg_brier_score(P: Floats, y: Indices, share: Floats) -> Objective:
    # Weights sum to one, so a blend's error is the blend of the members' errors, and the score
    # is a quadratic form whose cost does not depend on the number of rows.
    columns = [(P, y)] if P.ndim == 2 else [(P[..., k], y == k) for k in range(P.shape[2])]
    errors = (column - truth[:, None] for column, truth in columns)
    gram = sum((error.T * share) @ error for error in errors)
    return lambda W: -np.einsum("ki,ij,kj->k", W, gram, W)


OBJECTIVES = {
    metrics.accuracy_score: accuracy,
    metrics.f1_score: f1,
    metrics.log_loss: neg_log_loss,
    metrics.brier_score_loss: neg_brier_score,
}


def by_row(P: Floats, y: Indices, metric: object) -> np.ndarray:
    """Return each row's part in each member's score. F1, as a ratio, has no such parts."""
    if metric is metrics.accuracy_score:
        return (P > HALF if P.ndim == 2 else P.argmax(axis=2)) == y[:, None]
    of_truth = _of_truth(P, y)
    if metric is metrics.log_loss:
        return np.log(of_truth.clip(_LEAST))
    return -((1 - of_truth) ** 2 if P.ndim == 2 else (P**2).sum(axis=2) - 2 * of_truth + 1)


def _of_truth(P: Floats, y: Indices) -> Floats:
    return np.where(y[:, None], P, 1 - P) if P.ndim == 2 else P[np.arange(len(y)), :, y]

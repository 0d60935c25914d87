"""Objectives that average over rows and need no sort.

``P`` holds the churn column alone, or a column for each of over two classes. ``y`` holds each
row's class, by position, and ``share`` its part of the total weight.
"""

import numpy as np

from hetens._scoring.blends import HALF, Objective, over_blends
from hetens._utils.types import Floats, Indices


def accuracy(P: Floats, y: Indices, share: Floats) -> Objective:
    if P.ndim == 2:
        if_contacted, if_nobody = np.where(y, share, -share), share[y == 0].sum()
        return over_blends(P, lambda blends: if_nobody + (blends > HALF) @ if_contacted)
    n_rows, n_members, n_classes = P.shape
    return over_blends(
        P.swapaxes(1, 2).reshape(-1, n_members),
        lambda blends: (blends.reshape(-1, n_rows, n_classes).argmax(axis=2) == y) @ share,
        exact=True,
    )


def f1(P: Floats, y: Indices, share: Floats) -> Objective:
    columns = np.column_stack([share * y, share])
    churners = share @ y

    def score(blends: Floats) -> Floats:
        hits, contacted = ((blends > HALF) @ columns).T
        return np.divide(2 * hits, contacted + churners, out=np.zeros(len(hits)), where=hits > 0)

    return over_blends(P, score)


def neg_log_loss(P: Floats, y: Indices, share: Floats) -> Objective:
    of_truth = np.where(y[:, None], P, 1 - P) if P.ndim == 2 else P[np.arange(len(y)), :, y]
    least = np.finfo(np.float64).eps  # scikit-learn's floor
    return over_blends(of_truth, lambda blends: np.log(np.maximum(blends, least)) @ share)


def neg_brier_score(P: Floats, y: Indices, share: Floats) -> Objective:
    # Weights sum to one, so a blend's error is the blend of the members' errors, and the score
    # is a quadratic form whose cost does not depend on the number of rows.
    columns = [(P, y)] if P.ndim == 2 else [(P[..., k], y == k) for k in range(P.shape[2])]
    errors = (column - truth[:, None] for column, truth in columns)
    gram = sum((error.T * share) @ error for error in errors)
    return lambda W: -np.einsum("ki,ij,kj->k", W, gram, W)

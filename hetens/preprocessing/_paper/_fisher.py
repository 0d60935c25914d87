"""The Fisher score of each feature."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import check_array, check_consistent_length
from sklearn.utils.sparsefuncs import mean_variance_axis, min_max_axis

from hetens._rows.labels import encode_labels
from hetens._utils.types import Floats, Table


def fisher_score(X: Table, y: ArrayLike) -> Floats:
    """Score how far apart each feature sets the classes; for use with ``SelectKBest``.

    The score is ``|mean_1 - mean_0| / sqrt(var_1 + var_0)``, with sample variances, as in Bogaert
    and Delaere (2023), who keep the 20 best features. With more than two classes it is the
    highest score of one class against the rest.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        Numbers, none of them missing.
    y : array-like of shape (n_samples,)
        Class labels.

    Returns
    -------
    ndarray of shape (n_features,)
        The scores: 0 for a constant feature, and infinite for one that varies only with the class.

    Examples
    --------
    >>> from sklearn.feature_selection import SelectKBest
    >>> from hetens.preprocessing import fisher_score
    >>> X, y = [[1, 5], [3, 7], [7, 6], [9, 8]], [0, 0, 1, 1]
    >>> fisher_score(X, y)
    array([3. , 0.5])
    >>> SelectKBest(fisher_score, k=1).fit(X, y).get_support()
    array([ True, False])
    """
    table = check_array(X, accept_sparse="csr", dtype=np.float64, input_name="X")
    classes, labels = encode_labels(y)
    check_consistent_length(table, labels)
    low, high = min_max_axis(table, 0) if sparse.issparse(table) else (table.min(0), table.max(0))
    # Rounding gives a constant a tiny gap over a tiny spread, which could be any score.
    varies = low < high
    scores = np.zeros(table.shape[1])
    for label in range(len(classes) if len(classes) > 2 else 1):
        mean_in, variance_in = _moments(table[labels == label])
        mean_out, variance_out = _moments(table[labels != label])
        gap, spread = np.abs(mean_in - mean_out), np.sqrt(variance_in + variance_out)
        ratio = np.divide(gap, spread, out=np.full_like(gap, np.inf), where=spread > 0)
        np.maximum(scores, ratio, out=scores, where=varies)
    return scores


def _moments(rows: Floats | sparse.csr_array) -> tuple[Floats, Floats]:
    n_rows = rows.shape[0]
    mean, variance = (
        mean_variance_axis(rows, 0) if sparse.issparse(rows) else (rows.mean(0), rows.var(0))
    )
    return mean, variance * n_rows / max(n_rows - 1, 1)

"""Calibration for any number of classes, with any calibrator."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from hetens._stored.state import Estimator
from hetens._utils.types import Floats


class OneVsRestCalibrator(Estimator):
    """Calibrate each class's scores against the rest, then scale each row to a sum of one.

    Parameters
    ----------
    calibrator : object with ``fit(scores, y)`` and ``predict(scores)``

    Attributes
    ----------
    calibrators_ : list
        A fitted copy for each class.

    Examples
    --------
    >>> import numpy as np
    >>> from hetens.calibration import SigmoidCalibrator
    >>> y = np.arange(30) % 3
    >>> margins = np.eye(3)[y] * 4 - 2
    >>> OneVsRestCalibrator(SigmoidCalibrator()).fit(margins, y).predict(margins[:1]).round(2)
    array([[0.91, 0.05, 0.05]])
    """

    def __init__(self, calibrator: object) -> None:
        self.calibrator = calibrator

    def fit(self, scores: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from scores of shape (n_samples, n_classes), and each row's true column ``y``."""
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        self.calibrators_ = []
        for code, column in enumerate(np.asarray(scores).T):
            calibrator = clone(self.calibrator, safe=False)
            calibrator.fit(column, (np.asarray(y) == code).astype(int), **weights)
            self.calibrators_.append(calibrator)
        return self

    def predict(self, scores: ArrayLike) -> Floats:
        """Map scores of shape (n_samples, n_classes) to probabilities of the same shape."""
        check_is_fitted(self)
        pairs = zip(self.calibrators_, np.asarray(scores).T, strict=True)
        shares = np.column_stack([calibrator.predict(column) for calibrator, column in pairs])
        shares[~shares.any(axis=1)] = 1
        return shares / shares.sum(axis=1, keepdims=True)

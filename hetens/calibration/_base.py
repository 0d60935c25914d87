"""What all calibrators share."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d
from sklearn.utils.validation import check_is_fitted

from hetens._rows.metadata import as_counts, check_sample_weight
from hetens._stored.state import Estimator
from hetens._utils.types import Floats


class BaseCalibrator(Estimator, ABC):
    """A map from one classifier's scores to probabilities."""

    def fit(self, scores: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the map.

        Parameters
        ----------
        scores : array-like of shape (n_samples,)
            Probabilities or margins, for rows that the classifier was not fitted on.
        y : array-like of shape (n_samples,)
            1 or True for the class that high scores stand for, else 0 or False.
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of 2 equals a repeated row. Weights that average under 1 are scaled up to 1.

        Returns
        -------
        self
        """
        values, outcomes = _check_scores(scores), column_or_1d(y)
        check_consistent_length(values, outcomes)
        if not set(outcomes.tolist()) <= {0, 1}:
            raise ValueError(
                "A calibrator's y must be 0/1 or boolean, with none missing. "
                "Pass y == label, for the label that high scores stand for."
            )
        weights = check_sample_weight(sample_weight, len(values))
        weights = np.ones(len(values)) if weights is None else weights
        kept = weights > 0
        weights = as_counts(weights[kept])

        distinct, position = np.unique(values[kept], return_inverse=True)
        counts = np.bincount(position, weights).astype(float)
        rates = np.bincount(position, weights * outcomes[kept].astype(float)) / counts
        self._fit(distinct, rates, counts)
        return self

    def predict(self, scores: ArrayLike) -> Floats:
        """Map scores to probabilities.

        Parameters
        ----------
        scores : array-like of shape (n_samples,)

        Returns
        -------
        probabilities : ndarray of shape (n_samples,)
        """
        check_is_fitted(self)
        return self._predict(_check_scores(scores))

    @abstractmethod
    def _fit(self, scores: Floats, rates: Floats, counts: Floats) -> None:
        """Fit on the distinct scores, rising, with the event rate and the weight of each."""

    @abstractmethod
    def _predict(self, scores: Floats) -> Floats:
        """Map checked scores."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        tags.target_tags.required = True
        return tags


def _check_scores(scores: ArrayLike) -> Floats:
    values = check_array(scores, ensure_2d=False, dtype=np.float64, input_name="scores")
    if values.ndim == 2 and values.shape[1] != 1:
        raise ValueError(
            f"scores has shape {values.shape}. Give one score per row, such as one column of "
            "predict_proba."
        )
    return values.ravel()

"""Let a linear model bend."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from hetens._rows.metadata import check_sample_weight
from hetens._stored.state import Estimator
from hetens._utils.parameters import check_count
from hetens._utils.types import Floats
from hetens.preprocessing._encoding._encodings import weighted_quantiles


class PiecewiseLinearEncoder(TransformerMixin, Estimator):
    """Split each column into ramps between its quantiles, so that a linear model can bend.

    A ramp rises by 1 from one knot to the next, and is flat outside them. A coefficient is then
    the rise over one piece, and a ridge penalty favours smooth curves. A two-valued column stays
    one column, so one-hot features can be passed along with the rest. The ramps are centred.

    Parameters
    ----------
    n_pieces : int, default=8
        The most pieces per column. Tied quantiles give fewer.

    Attributes
    ----------
    knots_ : list of ndarray
        Each column's increasing knots.
    means_ : ndarray of shape (n_features_out,)
        The training mean of each ramp, which is subtracted from it.
    n_features_in_ : int
        Number of input columns.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if all are strings.

    Examples
    --------
    >>> from hetens.preprocessing import PiecewiseLinearEncoder
    >>> encoder = PiecewiseLinearEncoder(n_pieces=2).fit([[0], [10], [30]])
    >>> (encoder.transform([[5], [20]]) + encoder.means_).round(2).tolist()
    [[0.5, 0.0], [1.0, 0.5]]
    """

    def __init__(self, n_pieces: int = 8) -> None:
        self.n_pieces = n_pieces

    def fit(
        self, X: ArrayLike, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Place the knots of ``X``, of shape (n_samples, n_features)."""
        check_count(self.n_pieces, "n_pieces")
        table = validate_data(self, X, dtype=np.float64)
        weights = check_sample_weight(sample_weight, len(table))
        if weights is not None:
            table, weights = table[weights > 0], weights[weights > 0]
        levels = np.linspace(0, 1, self.n_pieces + 1)
        self.knots_ = [np.unique(weighted_quantiles(column, levels, weights)) for column in table.T]
        self.means_ = np.concatenate(
            [
                np.average(_ramps(table[:, [j]], [knots]), axis=0, weights=weights)
                for j, knots in enumerate(self.knots_)
            ]
        )
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """Return the ramps of ``X``, of shape (n_samples, n_features_out)."""
        check_is_fitted(self)
        table = validate_data(self, X, dtype=np.float64, reset=False)
        ramps = _ramps(table, self.knots_)
        ramps -= self.means_
        return ramps

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """Return the names of the ramps, of shape (n_features_out,)."""
        stems = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        names = [
            f"{stem}_piece{i}"
            for stem, knots in zip(stems, self.knots_, strict=True)
            for i in range(max(len(knots) - 1, 1))
        ]
        return np.array(names, dtype=object)


def _ramps(table: Floats, knots: list[Floats]) -> Floats:
    # A constant column gets one ramp of endless width, which never rises.
    widths = [np.diff(k) if len(k) > 1 else np.array([np.inf]) for k in knots]
    starts = [k[: len(width)] for k, width in zip(knots, widths, strict=True)]
    # This is a fit's largest array: build it in place, in the row order that solvers do not copy.
    ramps = np.repeat(table, [len(width) for width in widths], axis=1)
    ramps -= np.concatenate(starts)
    ramps /= np.concatenate(widths)
    return ramps.clip(0, 1, out=ramps)

"""A model's record on labelled rows, in a few numbers: how many rows, and how many churned."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hetens._utils.types import Floats, Indices

_MOST_BANDS, _LEAST_ROWS = 20, 10


class Reliability(NamedTuple):
    """Bands of predicted risk. A fitted model stores these as the rows of one plain array."""

    top: Floats  # the highest risk in the band
    share: Floats  # of all the weight
    size: Floats  # the number of independent rows that it is worth
    predicted: Floats
    observed: Floats

    @classmethod
    def measure(
        cls, risk: Floats, churned: NDArray, weights: Floats | None, groups: NDArray | None = None
    ) -> Self:
        weights = np.ones(len(risk)) if weights is None else weights
        risk, churned, present = risk[weights > 0], churned[weights > 0], weights[weights > 0]
        n_bands = int(np.clip(len(risk) // _LEAST_ROWS, 1, _MOST_BANDS))
        top = np.unique(np.quantile(risk, np.arange(1, n_bands + 1) / n_bands, method="lower"))
        band = np.searchsorted(top, risk)
        total, squares, predicted, observed = (
            np.bincount(band, present * values) for values in (1, present, risk, churned)
        )
        size = total**2 / squares
        if groups is not None:  # the rows of one customer err together
            errors = present * (churned - risk)
            by_group = np.bincount(np.unique(groups[weights > 0], return_inverse=True)[1], errors)
            size /= max(float(by_group @ by_group) / max(float(errors @ errors), 1e-300), 1)
        return cls(top, total / total.sum(), size, predicted / total, observed / total)

    def flipped(self) -> Self:
        """Return the same record, for the other of two classes."""
        top = 1 - np.r_[0, self.top[:-1]]
        parts = top, self.share, self.size, 1 - self.predicted, 1 - self.observed
        return type(self)(*(part[::-1] for part in parts))

    def bands(self, risk: Floats) -> Indices:
        return np.searchsorted(self.top[:-1], risk)

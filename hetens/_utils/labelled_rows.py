"""The labels of the training rows, and all else that comes with them."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import _safe_indexing

from hetens._utils.labels import Encoded, positive_index

ROW_ORDER = "row_order"


@dataclass(frozen=True)
class LabelledRows:
    """Checked labels, and metadata by name: ``sample_weight``, ``groups``, ``clv`` and any other.

    ``pos_label`` is None for more than two classes, and where nobody has named churn.
    ``order`` is higher for later rows, where the folds follow time. ``times`` are the rows'
    snapshots or periods, if known. ``grouped_by`` says what the groups are, if nobody gave them.
    ``copies`` is how many rows of each class stand for one real row, if any were copied.
    """

    classes: NDArray[Any]
    codes: NDArray[np.intp]
    pos_label: Any
    metadata: dict[str, Any] = field(default_factory=dict)
    order: NDArray[Any] | None = None
    times: NDArray[Any] | None = None
    grouped_by: str | None = None
    copies: NDArray[np.float64] | None = None

    @property
    def given(self) -> dict[str, Any]:
        """All that a model may ask for in ``fit``."""
        return self.metadata | ({} if self.order is None else {ROW_ORDER: self.order})

    @property
    def encoded(self) -> Encoded:
        return Encoded(self.classes, self.codes)

    @property
    def y(self) -> NDArray[Any]:
        return self.classes[self.codes]

    @property
    def positive(self) -> int:
        """The class whose probability stands for both of two."""
        return positive_index(self.classes, self.pos_label)

    @property
    def numbered(self) -> NDArray[np.intp]:
        """The labels as numbers: of two classes, 1 for the positive one."""
        return self.codes if self.positive else 1 - self.codes

    def take(self, positions: NDArray[np.intp]) -> "LabelledRows":
        metadata = {
            name: _safe_indexing(values, positions) if self._is_per_row(values) else values
            for name, values in self.metadata.items()
        }
        order, times = (None if v is None else v[positions] for v in (self.order, self.times))
        codes = self.codes[positions]
        return replace(self, codes=codes, metadata=metadata, order=order, times=times)

    def _is_per_row(self, values: Any) -> bool:
        shape = (len(values),) if isinstance(values, list | tuple) else getattr(values, "shape", ())
        return shape[:1] == self.codes.shape

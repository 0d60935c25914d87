"""The labels of the training rows, and all else that comes with them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import _safe_indexing

from hetens._rows.labels import Encoded, encode_labels, positive_index
from hetens._rows.metadata import check_row_metadata
from hetens._utils.types import Floats, Indices, Label, Mask

ROW_ORDER = "row_order"


@dataclass(frozen=True)
class LabelledRows:
    """Checked labels, and metadata by name: ``sample_weight``, ``groups``, ``clv`` and any other.

    ``pos_label`` is None for more than two classes, and where nobody has named churn.
    ``order`` is higher for later rows, where the folds follow time. ``times`` are the rows'
    snapshots or periods, if known. ``grouped_by`` says what the groups are, if nobody gave them.
    ``copies`` is how many rows of each class stand for one real row, if any were copied.
    """

    classes: np.ndarray
    codes: Indices
    pos_label: Label | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    order: np.ndarray | None = None
    times: np.ndarray | None = None
    grouped_by: str | None = None
    copies: Floats | None = None

    @property
    def sample_weight(self) -> Floats | None:
        return self.metadata.get("sample_weight")

    @property
    def groups(self) -> np.ndarray | None:
        return self.metadata.get("groups")

    @property
    def clv(self) -> Floats | None:
        return self.metadata.get("clv")

    @cached_property
    def weights(self) -> Floats:
        """The ``sample_weight``, or else ones."""
        return np.ones(len(self.codes)) if self.sample_weight is None else self.sample_weight

    @cached_property
    def share(self) -> Floats:
        """Each row's share of the total weight."""
        return self.weights / self.weights.sum()

    @cached_property
    def units(self) -> Indices:
        """The number of each row's group, or else of the row."""
        return np.arange(len(self.codes)) if self.groups is None else pd.factorize(self.groups)[0]

    @cached_property
    def churn(self) -> Mask:
        """Who churned. A small test fold may have one class, which need not be ``pos_label``."""
        if self.pos_label is None:
            return self.codes == 1
        return (self.classes == self.pos_label)[self.codes]

    @property
    def given(self) -> dict[str, Any]:
        """All that a model may ask for in ``fit``."""
        return self.metadata | ({} if self.order is None else {ROW_ORDER: self.order})

    @property
    def encoded(self) -> Encoded:
        return Encoded(self.classes, self.codes)

    @property
    def y(self) -> np.ndarray:
        return self.classes[self.codes]

    @property
    def positive(self) -> int:
        """The class whose probability stands for both of two."""
        return positive_index(self.classes, self.pos_label)

    @property
    def numbered(self) -> Indices:
        """The labels as numbers: of two classes, 1 for the positive one."""
        return self.codes if self.positive else 1 - self.codes

    def take(self, positions: Indices | Mask) -> Self:
        metadata = {
            name: _take(values, positions) if self._is_per_row(values) else values
            for name, values in self.metadata.items()
        }
        order, times = (None if v is None else v[positions] for v in (self.order, self.times))
        codes = self.codes[positions]
        return replace(self, codes=codes, metadata=metadata, order=order, times=times)

    def by_size(self) -> Self:
        """Renumber the classes from the heaviest to the lightest, and ties by their first rows.

        That keeps their names out of every random draw and every rounding error.
        """
        first_rows = np.unique(self.codes, return_index=True)[1]
        ranking = np.lexsort((first_rows, -np.bincount(self.codes, self.sample_weight)))
        return replace(self, classes=self.classes[ranking], codes=ranking.argsort()[self.codes])

    def reweighted(self, weights: Floats) -> Self:
        return replace(self, metadata=self.metadata | {"sample_weight": weights})

    def relative(self) -> Self:
        """Return the rows with their positive weights scaled to a mean of 1."""
        return self.reweighted(self.weights / self.weights[self.weights > 0].mean())

    def weighted(self) -> Self:
        """Return the rows that have a weight, which must hold two classes."""
        rows = self if self.weights.all() else self.take(self.weights > 0)
        if len(np.unique(rows.codes)) < 2:
            raise ValueError(
                "Only one class is left among the training rows with a positive sample_weight. "
                "Give rows of at least two classes, in every training fold too."
            )
        return rows

    def _is_per_row(self, values: object) -> bool:
        shape = (len(values),) if isinstance(values, list | tuple) else getattr(values, "shape", ())
        return shape[:1] == self.codes.shape


def _take(values: ArrayLike, positions: Indices | Mask) -> ArrayLike:
    # A model tree takes rows at each node, where scikit-learn's checks would cost the most.
    if isinstance(values, np.ndarray):
        return values[positions]
    return _safe_indexing(values, positions)


@dataclass(frozen=True, kw_only=True)
class NumericRows(LabelledRows):
    """Rows with their table of numbers. The classes are numbered ``by_size``."""

    X: Floats

    def take(self, positions: Indices | Mask) -> Self:
        return replace(super().take(positions), X=self.X[positions])


def read_rows(y: ArrayLike | None, n_rows: int, **given: ArrayLike | None) -> LabelledRows:
    """Check the labels of a table of ``n_rows``, and its weights, groups and CLVs, if given."""
    classes, codes = encode_labels(y)
    if len(codes) != n_rows:
        raise ValueError(
            f"Found inconsistent numbers of samples: X has {n_rows} rows, but y has {len(codes)}. "
            "Give one label per row."
        )
    return LabelledRows(classes, codes, metadata=check_row_metadata(given, n_rows))

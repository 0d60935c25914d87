"""The types that several packages name."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any, Protocol, TypeAlias

import numpy as np
import pandas as pd
from narwhals.typing import IntoDataFrame
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import sparray, spmatrix

Floats: TypeAlias = NDArray[np.float64]
Reals: TypeAlias = NDArray[np.floating]  # in either precision
Indices: TypeAlias = NDArray[np.intp]  # positions of rows or columns, or codes of classes
Mask: TypeAlias = NDArray[np.bool_]
Split: TypeAlias = tuple[Indices, Indices]  # the rows to train on, and those held out

Label: TypeAlias = int | float | str  # a class as the user names it; a boolean is an int
Seed: TypeAlias = int | np.random.RandomState | None
Params: TypeAlias = Mapping[str, Any]  # keyword arguments, whose types only their receiver knows
Table: TypeAlias = (
    pd.DataFrame | IntoDataFrame | ArrayLike | sparray | spmatrix | list[dict[Hashable, object]]
)


class Classifier(Protocol):
    """A fitted model of any library that gives probabilities."""

    classes_: np.ndarray

    def predict_proba(self, X: Table, /) -> Floats: ...


class Splitter(Protocol):
    def split(self, X: Table, y: ArrayLike, groups: ArrayLike | None, /) -> Iterator[Split]: ...


Folds: TypeAlias = int | str | Splitter | Iterable[Split] | None  # what `cv` takes
Scoring: TypeAlias = str | Callable[..., float] | None  # a scorer or its name; None is AUC

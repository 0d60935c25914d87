"""The view for boosters that take categories as they are."""

from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from hetens._tables.reader import TableReader
from hetens._tables.table import CleanTable
from hetens._utils.types import Floats, Table
from hetens.preprocessing._encoding._encodings import category_rows, distinct_names


class CategoryFrameEncoder(TableReader):
    """Read a raw table as a DataFrame of floats and pandas categoricals.

    LightGBM, XGBoost, CatBoost and scikit-learn's histogram boosting all take such columns
    natively. Blank numbers stay NaN. Categories are positions in ``cleaner_.categories_``, with
    one more for blanks and for what ``fit`` never saw, since CatBoost refuses NaN there. Free
    text becomes its number of words: :class:`TableEncoder` learns from the words themselves.

    Attributes
    ----------
    cleaner_ : TableCleaner
        How the table was read.

    Examples
    --------
    >>> import pandas as pd
    >>> from hetens.preprocessing import CategoryFrameEncoder
    >>> X = pd.DataFrame({"fee": ["$10", "$20", "?", "$40"], "plan": ["A", "B", None, "a"]})
    >>> frame = CategoryFrameEncoder().fit_transform(X)
    >>> frame["fee"].tolist(), frame["plan"].tolist()
    ([10.0, 20.0, nan, 40.0], [0, 1, 2, 0])
    """

    def fit(self, X: Table, y: ArrayLike | None = None) -> Self:
        """Learn how to read ``X``, of shape (n_samples, n_features)."""
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Table, y: ArrayLike | None = None) -> pd.DataFrame:
        """Fit, and return the training rows with shape (n_samples, n_kept)."""
        cleaner = self.make_cleaner()
        table = cleaner.fit_read(X)
        self.cleaner_ = cleaner
        return self._frame(table)

    def transform(self, X: Table) -> pd.DataFrame:
        """Return ``X``, with the columns that ``fit`` saw, as shape (n_samples, n_kept)."""
        check_is_fitted(self)
        return self._frame(self.cleaner_.read(X))

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """Return the names of the output columns, without the signs that boosters refuse."""
        check_is_fitted(self)
        return distinct_names(self.cleaner_.get_feature_names_out(input_features).tolist())

    def _frame(self, table: CleanTable) -> pd.DataFrame:
        columns = [
            values if labels is None else _categorical(values, len(labels))
            for values, labels in zip(table.values.T, table.categories, strict=True)
        ]
        return pd.DataFrame(dict(zip(self.get_feature_names_out(), columns, strict=True)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags


def _categorical(positions: Floats, n_categories: int) -> pd.Categorical:
    codes = category_rows(positions, n_categories)
    return pd.Categorical.from_codes(codes, pd.RangeIndex(n_categories + 1))

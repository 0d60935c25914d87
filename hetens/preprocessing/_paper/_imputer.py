"""Fill in missing values with the median or the mode."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from hetens._blankets import literal
from hetens._utils.types import Table


class MedianModeImputer(OneToOneFeatureMixin, TransformerMixin, literal.LiteralTableEstimator):
    """Fill in missing numbers with the column's median, and missing categories with its mode.

    Bogaert and Delaere (2023) impute a column only when more than 5% of it is missing, and
    otherwise delete the rows. A transformer cannot delete rows, and every customer needs a score,
    so this one imputes where the paper deletes.

    Text, boolean and categorical columns are categories. NaN, None and ``pandas.NA`` are missing.
    A text column of numbers is read as numbers; as codes if all are whole and none is blank.
    The output is a DataFrame with the input's names and index, and dates as days since 1970.

    Attributes
    ----------
    fill_values_ : dict
        Each column's median or mode (the first in sorted order on a tie); 0 for an empty column.
    numeric_columns_ : list of str
        The columns that hold numbers.
    n_features_in_ : int
        Number of columns seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they had any. Otherwise they are called x0, x1, ...

    Examples
    --------
    >>> import pandas as pd
    >>> from hetens.preprocessing import MedianModeImputer
    >>> X = pd.DataFrame({"fee": [10, 20, 90, None], "plan": [None, "Pro", "Pro", "Basic"]})
    >>> MedianModeImputer().fit_transform(X)
        fee   plan
    0  10.0    Pro
    1  20.0    Pro
    2  90.0    Pro
    3  20.0  Basic
    """

    def fit(self, X: Table, y: ArrayLike | None = None) -> Self:
        """Learn the medians and modes of ``X``, of shape (n_samples, n_features)."""
        table = self._read(X, reset=True)
        self.numeric_columns_ = [name for name in table if literal.holds_numbers(table[name])]
        self.fill_values_: dict[str, Any] = {}
        for name, column in table.items():
            if column.isna().all():
                self.fill_values_[name] = 0.0
            elif name in self.numeric_columns_:
                self.fill_values_[name] = float(np.nanmedian(literal.as_numbers(column)))
            else:
                self.fill_values_[name] = literal.commonest_first(column)[0]
        return self

    def transform(self, X: Table) -> pd.DataFrame:
        """Return ``X``, of shape (n_samples, n_features), with nothing missing."""
        check_is_fitted(self, "fill_values_")
        table = self._read(X, reset=False)
        for name, value in self.fill_values_.items():
            column = table[name]
            if name in self.numeric_columns_:
                table[name] = np.nan_to_num(literal.as_numbers(column), nan=value)
            elif column.hasnans:
                # As a category, a column of integer codes is not taken for numbers afterwards.
                filled = column.astype("category")
                if value not in filled.cat.categories.tolist():
                    filled = filled.cat.add_categories([value])
                table[name] = filled.fillna(value)
        return table

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []  # a DataFrame has one per column
        return tags

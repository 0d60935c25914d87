"""Dummy variables with a reference level."""

from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from hetens._blankets import literal
from hetens._utils.parameters import check_count
from hetens._utils.types import Floats, Table


class DummyEncoder(OneToOneFeatureMixin, TransformerMixin, literal.LiteralTableEstimator):
    """Replace each column of categories by 0/1 columns, one for each category but a reference.

    The reference is the commonest category, so a missing or unseen one, which is all zeros too,
    is read as the mode. Text, boolean and categorical columns are categories; numbers pass through
    in place, and dates as days since 1970. A dummy is named ``column_category``, and
    ``set_output(transform="pandas")`` hands the names to the next step.
    A text column of numbers is read as numbers; as codes if all are whole and none is blank.

    Parameters
    ----------
    max_categories : int, default=100
        The most categories to tell apart in one column. Rarer ones count as the reference.

    Attributes
    ----------
    categories_ : dict of str to list
        For each column of categories, the reference and then those with a dummy, commonest first.
    n_features_in_ : int
        Number of columns seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they had any. Otherwise they are called x0, x1, ...

    Examples
    --------
    >>> import pandas as pd
    >>> from hetens.preprocessing import DummyEncoder
    >>> X = pd.DataFrame({"plan": ["Pro", "Basic", "Pro", "Team"], "fee": [20, 10, 20, 90]})
    >>> DummyEncoder().set_output(transform="pandas").fit_transform(X)
       plan_Basic  plan_Team   fee
    0         0.0        0.0  20.0
    1         1.0        0.0  10.0
    2         0.0        0.0  20.0
    3         0.0        1.0  90.0
    """

    def __init__(self, *, max_categories: int = 100) -> None:
        self.max_categories = max_categories

    def fit(self, X: Table, y: ArrayLike | None = None) -> Self:
        """Learn the categories of ``X``, of shape (n_samples, n_features)."""
        check_count(self.max_categories, "max_categories", least=2)
        self.categories_ = {
            name: literal.commonest_first(column)[: self.max_categories]
            for name, column in self._read(X, reset=True).items()
            if not literal.holds_numbers(column)
        }
        return self

    def transform(self, X: Table) -> Floats:
        """Return ``X``, with the columns that ``fit`` saw, as shape (n_samples, n_features_out)."""
        check_is_fitted(self, "categories_")
        blocks = [self._encode(column) for _, column in self._read(X, reset=False).items()]
        return np.hstack(blocks, dtype=np.float64)

    def _encode(self, column: pd.Series) -> np.ndarray:
        if column.name not in self.categories_:
            return literal.as_numbers(column)[:, None]
        categories = self.categories_[column.name]
        return literal.category_codes(column, categories)[:, None] == np.arange(1, len(categories))

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """Return the names of the output columns, of shape (n_features_out,)."""
        stems = super().get_feature_names_out(input_features)
        names, taken = [], set(stems)
        for column, stem in zip(self._column_names(), stems, strict=True):
            if column not in self.categories_:
                names.append(stem)
            for category in self.categories_.get(column, [])[1:]:
                name = f"{stem}_{category}"
                while name in taken:
                    name += "_"
                taken.add(name)
                names.append(name)
        return np.array(names, dtype=object)

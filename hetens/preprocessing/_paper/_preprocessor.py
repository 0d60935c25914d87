"""Bogaert and Delaere's preprocessing, from a raw table to its best features."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import make_pipeline
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from hetens._rows.alignment import check_same_order
from hetens._tables.cleaner import TableCleaner
from hetens._tables.reader import TableReader
from hetens._utils.parameters import check_count
from hetens._utils.types import Floats, Table
from hetens.preprocessing._paper._dummies import DummyEncoder
from hetens.preprocessing._paper._fisher import fisher_score
from hetens.preprocessing._paper._imputer import MedianModeImputer


class PaperPreprocessor(TableReader):
    """Prepare a raw table as Bogaert and Delaere (2023) do: impute, make dummies, keep the best.

    A :class:`TableCleaner` reads the table. Then come :class:`MedianModeImputer`, which imputes
    where the paper deletes rows, :class:`DummyEncoder`, and ``SelectKBest`` on
    :func:`fisher_score`. Numbers keep their units, so a model that needs them scaled adds a scaler.
    ``set_output(transform="pandas")`` hands the column names to the next step. Free text becomes
    its number of words.

    Parameters
    ----------
    k : int, default=20
        The most features to keep.
    cleaner : TableCleaner, default=None
        How to read the table. None is ``TableCleaner()``.

    Attributes
    ----------
    cleaner_ : TableCleaner
        The fitted cleaner.
    encoder_ : Pipeline
        The fitted imputer and dummy encoder.
    selector_ : SelectKBest
        The fitted selector, with each feature's score in ``scores_``.
    n_features_in_ : int
        Number of input columns.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if all are strings.

    Examples
    --------
    >>> import pandas as pd
    >>> from hetens.preprocessing import PaperPreprocessor
    >>> X = pd.DataFrame({"fee": ["$10", "?", "$30", "$40"], "plan": ["A", "A", "B", "A"]})
    >>> PaperPreprocessor().set_output(transform="pandas").fit_transform(X, [0, 0, 1, 1])
        fee  plan_b
    0  10.0     0.0
    1  30.0     0.0
    2  30.0     1.0
    3  40.0     0.0
    """

    def __init__(self, k: int = 20, *, cleaner: TableCleaner | None = None) -> None:
        self.k = k
        self.cleaner = cleaner

    def make_cleaner(self) -> TableCleaner:
        """Return the unfitted cleaner that reads tables for this preprocessor."""
        return (TableCleaner() if self.cleaner is None else self.cleaner).make_cleaner()

    def fit(self, X: Table, y: ArrayLike) -> Self:
        """Learn from ``X`` of shape (n_samples, n_features), and class labels."""
        check_same_order(X=X, y=y)
        check_count(self.k, "k")
        self.cleaner_ = self.make_cleaner()
        table = self.cleaner_.fit_read(X).to_frame()
        self.encoder_ = make_pipeline(MedianModeImputer(), DummyEncoder())
        features = self.encoder_.set_output(transform="pandas").fit_transform(table)
        selector = SelectKBest(fisher_score, k=min(self.k, features.shape[1]))
        self.selector_ = selector.set_output(transform="default").fit(features, y)
        return self

    def transform(self, X: Table) -> Floats:
        """Return ``X``, with the columns that ``fit`` saw, as shape (n_samples, n_kept)."""
        check_is_fitted(self, "selector_")
        table = self.cleaner_.read(X).to_frame()
        return self.selector_.transform(self.encoder_.transform(table))

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """Return the names of the features kept, of shape (n_kept,)."""
        check_is_fitted(self, "selector_")
        self.cleaner_.get_feature_names_out(input_features)  # raises if they are not X's
        return self.selector_.get_feature_names_out()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

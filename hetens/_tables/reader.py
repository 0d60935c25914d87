"""The base of the transformers that take a raw table."""

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils import Tags

from hetens._stored.state import Estimator
from hetens._tables.cleaner import TableCleaner, accept_raw_tables


class TableReader(TransformerMixin, Estimator):
    """A transformer of raw tables, which keeps a fitted ``cleaner_``."""

    cleaner_: TableCleaner

    def make_cleaner(self) -> TableCleaner:
        """Return the unfitted cleaner that reads tables for this view."""
        return TableCleaner().set_output(transform="default")

    @property
    def n_features_in_(self) -> int:
        return self.cleaner_.n_features_in_

    @property
    def feature_names_in_(self) -> np.ndarray:
        return self.cleaner_.feature_names_in_

    def __sklearn_tags__(self) -> Tags:
        return accept_raw_tables(super().__sklearn_tags__())

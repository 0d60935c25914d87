"""The base of the transformers that take a raw table."""

from dataclasses import replace

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils import Tags, get_tags

from hetens._stored.state import Estimator
from hetens._tables.cleaner import TableCleaner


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
        return replace(super().__sklearn_tags__(), input_tags=get_tags(TableCleaner()).input_tags)

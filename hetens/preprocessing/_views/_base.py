"""What the views share: reading the table, the training rows, and the names of the output."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import Tags, check_consistent_length
from sklearn.utils.validation import check_is_fitted

from hetens._boosting.bins import find_edges, to_bins
from hetens._boosting.trees import Booster
from hetens._rows.alignment import check_same_order
from hetens._rows.labels import encode_labels
from hetens._rows.metadata import check_groups, check_sample_weight
from hetens._tables.reader import TableReader
from hetens._tables.table import CleanTable
from hetens._utils.seeds import draw_generator
from hetens._utils.types import Floats, Indices, Seed
from hetens.preprocessing._encoding._encoder import TableEncoder
from hetens.preprocessing._encoding._encodings import distinct_names


class Labels(NamedTuple):
    """In ``codes``, 0 is the commonest class. ``units`` numbers the groups, or else the rows."""

    codes: Indices
    classes: np.ndarray
    weights: Floats
    units: Indices

    def take(self, rows: Indices) -> "Labels":
        return Labels(self.codes[rows], self.classes, self.weights[rows], self.units[rows])

    def sample(self, size: int, rng: np.random.Generator) -> Indices:
        """Draw at most ``size`` rows that have a weight. Rare classes keep all of theirs."""
        rows = np.flatnonzero(self.weights)
        if len(rows) <= size:
            return rows
        rows = rng.permutation(rows)
        place = pd.Series(rows).groupby(self.codes[rows]).cumcount().to_numpy()
        return np.sort(rows[np.argsort(place, kind="stable")[:size]])


class View(TableReader):
    """Subclasses give ``_learn``, ``_derive`` and ``_names``, for the derived columns alone."""

    with_table: bool
    random_state: Seed

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Learn from ``X`` of shape (n_samples, n_features), class labels, weights and groups."""
        self.fit_transform(X, y, sample_weight, groups)
        return self

    def fit_transform(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Floats:
        """Fit, and return the training rows with shape (n_samples, n_features_out)."""
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        if self.with_table not in (True, False):
            raise ValueError(f"with_table must be True or False, not {self.with_table!r}.")
        check_same_order(X=X, y=y, sample_weight=sample_weight, groups=groups)
        cleaner = self.make_cleaner()
        table = cleaner.fit_read(X)
        labels = _check_labels(table, y, sample_weight, groups)
        derived = self._learn(table, labels, draw_generator(self.random_state))
        self.cleaner_, self.encoder_ = cleaner, None
        if not self.with_table:
            return derived
        self.encoder_ = TableEncoder().set_output(transform="default")
        return np.hstack([self.encoder_.fit_transform(table, y, sample_weight, groups), derived])

    def transform(self, X: ArrayLike) -> Floats:
        """Return ``X``, with the columns that ``fit`` saw, as shape (n_samples, n_features_out)."""
        check_is_fitted(self)
        table = self.cleaner_.read(X)
        derived = self._derive(table.values)
        if self.encoder_ is None:
            return derived
        return np.hstack([self.encoder_.transform(table), derived])

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """Return the names of the output columns, of shape (n_features_out,)."""
        check_is_fitted(self)
        names = self._names(self.cleaner_.get_feature_names_out(input_features).tolist())
        if self.encoder_ is not None:
            names = [*self.encoder_.get_feature_names_out(input_features), *names]
        return distinct_names(names)

    def _learn(self, table: CleanTable, labels: Labels, rng: np.random.Generator) -> Floats:
        """Choose the derived columns, and return those of the training rows."""
        raise NotImplementedError

    def _derive(self, values: Floats) -> Floats:
        raise NotImplementedError

    def _names(self, stems: list[str]) -> list[str]:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def scout(table: Floats, labels: Labels, rng: np.random.Generator, n_trees: int = 30) -> Booster:
    """Fit a small booster. A view looks for what it misses, since members find the rest."""
    bins, n_classes = to_bins(table, find_edges(table, rng)), len(labels.classes)
    booster = Booster(
        bins,
        labels.codes,
        n_classes,
        labels.weights,
        rng,
        depth=4,
        learning_rate=0.3,
        usual_rows=1000,
    )
    booster.grow(n_trees)
    return booster


def as_table(columns: list[Floats], n_rows: int) -> np.ndarray:
    """Stack any number of columns, also none. Every fold is held at once, so in half the bytes."""
    return np.array(columns, dtype=np.float32).reshape(len(columns), n_rows).T


def _check_labels(
    table: CleanTable, y: ArrayLike, sample_weight: ArrayLike | None, groups: ArrayLike | None
) -> Labels:
    classes, codes = encode_labels(y)
    check_consistent_length(table.values, codes)
    given = check_sample_weight(sample_weight, len(table))
    weights = np.ones(len(table)) if given is None else given / given[given > 0].mean()
    # Numbered by size and then by first row, the classes' names decide nothing.
    order = np.lexsort((np.unique(codes, return_index=True)[1], -np.bincount(codes)))
    groups = table.customers if groups is None else check_groups(groups, len(table))
    units = np.arange(len(table)) if groups is None else pd.factorize(groups)[0]
    return Labels(np.argsort(order)[codes], classes[order], weights, units)

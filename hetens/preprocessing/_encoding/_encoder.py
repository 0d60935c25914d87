"""Turn a raw table into numbers that any classifier takes."""

from collections.abc import Hashable
from itertools import zip_longest
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from hetens._rows.alignment import check_same_order
from hetens._rows.labelled import LabelledRows, read_rows
from hetens._rows.metadata import check_row_metadata
from hetens._tables.cleaner import TableCleaner
from hetens._tables.reader import TableReader
from hetens._tables.table import CleanTable
from hetens._tables.words import weigh_words
from hetens._utils.parameters import check_count
from hetens._utils.types import Floats, Params, Table
from hetens.preprocessing._encoding._calendar import choose_features, derive, feature_names
from hetens.preprocessing._encoding._encodings import (
    distinct_names,
    encode,
    encoded_names,
    learn_effects,
    learn_encoding,
)
from hetens.preprocessing._encoding._rates import Rates, linear_shifts
from hetens.preprocessing._encoding._text_scores import learn_text

_N_FOLDS = 5


class Encoder(TableReader):
    """Turns a raw table into numbers. Subclasses give ``_fit``, ``_encode`` and ``_names``."""

    def fit(
        self,
        X: Table,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Learn from ``X`` of shape (n_samples, n_features), class labels, weights and groups."""
        self.fit_transform(X, y, sample_weight, groups)
        return self

    def fit_transform(
        self,
        X: Table,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Floats:
        """Fit, and return the training rows with shape (n_samples, n_features_out)."""
        check_same_order(X=X, y=y, sample_weight=sample_weight, groups=groups)
        cleaner = self.make_cleaner()
        table = cleaner.fit_read(X)
        groups = table.customers if groups is None else groups
        given = check_row_metadata({"sample_weight": sample_weight, "groups": groups}, len(table))
        output = self._fit(table, y, given)
        self.cleaner_ = cleaner
        return output

    def transform(self, X: Table) -> Floats:
        """Return ``X``, with the columns that ``fit`` saw, as shape (n_samples, n_features_out)."""
        check_is_fitted(self, "cleaner_")
        return self._encode(self.cleaner_.read(X))

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """Return the names of the output columns, of shape (n_features_out,)."""
        check_is_fitted(self, "cleaner_")
        stems = self.cleaner_.get_feature_names_out(input_features).tolist()
        return distinct_names(self._names(stems))

    def _fit(self, table: CleanTable, y: ArrayLike | None, given: Params) -> Floats:
        """Learn from the table, labels and checked metadata, and return the training rows."""
        raise NotImplementedError

    def _encode(self, table: CleanTable) -> Floats:
        raise NotImplementedError

    def _names(self, stems: list[str]) -> list[str]:
        raise NotImplementedError


class TableEncoder(Encoder):
    """Turn a raw table into a dense array of finite, scaled numbers that any classifier takes.

    A :class:`TableCleaner` reads the table. Then:

    - Numbers and dates are centred on their median and scaled, with outliers drawn in and their
      order kept. Blanks become the median, and get a column that flags them.
    - With a snapshot date, other dates become ages. Without one, they stay points in time, and
      also give their day of the year and of the week. Both give the gaps between them.
    - Up to ``max_categories`` categories are one-hot encoded; two need one column.
    - More get target encoding: their class rates, shrunk to the overall ones. ``fit_transform``
      takes each row's rate from other rows, outside its group if there are ``groups`` or a
      customer's ID. So it differs from ``fit().transform()``, which would leak the labels into
      the training rows. Without ``y``, the commonest categories are one-hot encoded.
    - Free text gets a score, or one for each of three or more classes, from a logistic regression
      on the TF-IDF of its words and pairs of words. Training rows take it from other rows, as they
      do a rate. It is 0 if the text predicts nothing. Without ``y``, the words are only counted.

    Parameters
    ----------
    max_categories : int, default=16
        The most categories to one-hot encode in one column.
    kinds : dict, default=None
        Column name (position, for an array) to "number", "date", "category", "text", "drop", or
        "identifier" for the customer's ID.
    decimal, dayfirst, as_of : default=None
        The decimal mark, whether "01/02/2024" is in February, and the column of snapshot dates, as
        for :class:`TableCleaner`. None infers each.

    Attributes
    ----------
    cleaner_ : TableCleaner
        The fitted cleaner. Its ``kinds_`` tell how each column was read.
    word_weights_ : dict
        For each free text whose score is not 0 throughout, by its position among the columns kept,
        the coefficients of the terms in ``cleaner_.idf_``, of shape (n_terms, n_scores).
    n_features_in_ : int
        Number of input columns.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if all are strings.

    See Also
    --------
    ArithmeticEncoder, CrossEncoder : These columns, and derived ones that trees would miss.
    CategoryFrameEncoder : For a booster that takes categories as they are.

    Examples
    --------
    >>> import pandas as pd
    >>> from hetens.preprocessing import TableEncoder
    >>> X = pd.DataFrame({"fee": ["$10", "$20", "?", "$40"], "plan": ["A", "B", "C", "a"]})
    >>> TableEncoder().fit(X).get_feature_names_out().tolist()
    ['fee', 'fee_blank', 'plan_a', 'plan_b', 'plan_c']
    """

    def __init__(
        self,
        *,
        max_categories: int = 16,
        kinds: dict[Any, str] | None = None,
        decimal: str | None = None,
        dayfirst: bool | None = None,
        as_of: Hashable = None,
    ) -> None:
        self.max_categories = max_categories
        self.kinds = kinds
        self.decimal = decimal
        self.dayfirst = dayfirst
        self.as_of = as_of

    def make_cleaner(self) -> TableCleaner:
        """Return the unfitted cleaner that reads tables for this encoder."""
        names = ("kinds", "decimal", "dayfirst", "as_of")
        cleaner = TableCleaner(**{name: getattr(self, name) for name in names})
        return cleaner.set_output(transform="default")

    @property
    def word_weights_(self) -> dict[int, Floats]:
        texts = {j: encoding for j, encoding in enumerate(self._encodings) if "words" in encoding}
        return {j: e["words"] for j, e in texts.items() if e["words"].any() or e["blanks"].any()}

    def _fit(self, table: CleanTable, y: ArrayLike | None, given: Params) -> Floats:
        most = check_count(self.max_categories, "max_categories", least=2)
        dates = [j for j, kind in enumerate(table.kinds) if kind == "date"]
        are_ages = table.cleaner.as_of_ is not None
        self._calendar = choose_features(table.values, dates, are_ages=are_ages)
        columns = self._columns(table.values)
        rates, blocks, self._encodings = None, list[Floats](), []
        for j, (values, labels) in enumerate(zip_longest(columns, table.categories)):
            if y is not None and labels and len(labels) > most:
                rates = rates or _rates(read_rows(y, len(table), **given))
                encoding, block = learn_effects(values, len(labels), rates)
            elif y is not None and j in table.bags:
                rates = rates or _rates(read_rows(y, len(table), **given))
                encoding, block = learn_text(table, j, rates)
            else:
                encoding = learn_encoding(values, labels, given.get("sample_weight"), most)
                block = encode(values, encoding)
            self._encodings.append(encoding)
            blocks.append(block)
        return np.vstack(blocks, dtype=np.float64).T

    def _columns(self, values: Floats) -> list[Floats]:
        return [*values.T, *derive(values, self._calendar)]

    def _encode(self, table: CleanTable) -> Floats:
        blocks = list(map(encode, self._columns(table.values), self._encodings))
        for j, weights in self.word_weights_.items():
            idf = table.cleaner.idf_[table.names[j]]
            blocks[j] = blocks[j] + weigh_words(table.bags[j], idf, weights).T
        return np.vstack(blocks, dtype=np.float64).T

    def _names(self, stems: list[str]) -> list[str]:
        pairs = zip(stems + feature_names(stems, self._calendar), self._encodings, strict=True)
        return [name for pair in pairs for name in encoded_names(*pair)]


def _rates(rows: LabelledRows) -> Rates:
    # A fixed shuffle: the folds need only be unrelated to the order of the rows.
    return Rates(rows.by_size(), np.random.default_rng(0), _N_FOLDS, linear_shifts)

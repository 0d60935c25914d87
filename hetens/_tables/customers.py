"""Who the customer of each row is: the one answer that folds, scores and campaigns share."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hetens._tables.categories import label
from hetens._tables.cells import FEW, PLACEHOLDERS, Cells, distinct_values, sample_rows
from hetens._tables.identifiers import is_stand_in
from hetens._tables.raw import Key

_MIXED_CASE = re.compile(r"[a-z]\w*[A-Z]")


class Customers(NamedTuple):
    """Each row's ID, as the user wrote it, and a number that one customer's rows share.

    A row whose ID is blank, or a stand-in such as 0 for every guest, ``is_anonymous``, and has a
    number of its own.
    """

    ids: pd.Index
    numbers: NDArray[np.intp]
    is_anonymous: NDArray[np.bool_]

    @property
    def name(self) -> Key:
        """That of the column, or of the level of the index."""
        return self.ids.name

    @property
    def groups(self) -> NDArray[np.intp] | None:
        """The ``numbers``, if some customer has several rows."""
        return self.numbers if np.bincount(self.numbers).max() > 1 else None


def number_customers(ids: pd.Index, cells: Cells) -> Customers:
    """Number the customers in sorted order, so that they make the folds that ``groups`` would."""
    if cells.dtype.kind == "f":
        codes = pd.factorize(cells, sort=True)[0]
    else:
        codes, distinct = distinct_values(cells)
        labels = [None if value in PLACEHOLDERS else label(value) for value in distinct]
        codes = np.append(pd.factorize(np.array(labels, dtype=object), sort=True)[0], -1)[codes]
        # Case tells IDs apart only where they mix it by design, as Salesforce's do.
        sample = [_MIXED_CASE.search(str(cells[i])) for i in sample_rows(len(cells), FEW)]
        if 2 * sum(map(bool, sample)) > len(sample):
            codes = np.where(codes < 0, -1, pd.factorize(ids.astype(str).str.strip(), sort=True)[0])
    counts = np.bincount(codes[codes >= 0], minlength=1)
    is_anonymous = (codes < 0) | is_stand_in(counts)[codes]
    codes[is_anonymous] = len(counts) + np.arange(np.count_nonzero(is_anonymous))
    return Customers(ids, codes, is_anonymous)

"""Who the customer of each row is: the one answer that folds, scores and campaigns share."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from hetens._tables.cells import BLANKS, FEW, PLACEHOLDERS, sample_rows
from hetens._tables.identifiers import is_stand_in
from hetens._tables.raw import Key
from hetens._utils.types import Indices, Mask


class Customers(NamedTuple):
    """Each row's ID, as the user wrote it, and a number that one customer's rows share.

    A row whose ID is blank, or a stand-in such as 0 for every guest, ``is_anonymous``, and has a
    number of its own.
    """

    ids: pd.Index
    numbers: Indices
    is_anonymous: Mask

    @property
    def name(self) -> Key:
        """That of the column, or of the level of the index."""
        return self.ids.name

    @property
    def groups(self) -> Indices | None:
        """The ``numbers``, if some customer has several rows."""
        return self.numbers if np.bincount(self.numbers).max() > 1 else None


def number_customers(ids: pd.Index) -> Customers:
    """Number the customers in sorted order, so that they make the folds that ``groups`` would."""
    keys = ids
    if ids.dtype.kind not in "iuf":
        keys = ids.astype(str).str.strip().str.removesuffix(".0")
        lower = keys.str.lower()
        # Case tells IDs apart only where they mix it by design, as Salesforce's do.
        is_mixed = keys[sample_rows(len(keys), FEW)].str.contains(r"[a-z]\w*[A-Z]", na=False)
        is_blank = ids.isna() | lower.isin(BLANKS | PLACEHOLDERS)
        keys = (keys if is_mixed.mean() > 0.5 else lower).where(~is_blank)
    codes = pd.factorize(keys, sort=not keys.is_unique)[0]
    counts = np.bincount(codes[codes >= 0], minlength=1)
    is_anonymous = (codes < 0) | is_stand_in(counts)[codes]
    codes[is_anonymous] = len(counts) + np.arange(np.count_nonzero(is_anonymous))
    return Customers(ids, codes, is_anonymous)

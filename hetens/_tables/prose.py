"""Tell free text from names, addresses and categories with long labels, in any language."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd

from hetens._tables.cells import Cells, sample_rows, spell
from hetens._tables.names import names_a_party, names_a_remark
from hetens._utils.types import Indices

_LEAST_TEXTS, _N_SAMPLED = 30, 500
_MOST_LABELS, _MOST_REMARKS = 1000, 100  # distinct cells that may all recur, and be categories
_LONGER_THAN_NAMES, _LONGER_THAN_ADDRESSES = 5, 12  # words
_WORD = re.compile(r"\W{0,2}[^\W\d_](?!\S*(?:@|://))")
_NUMBER = re.compile(r"(?<![^\s,#])\d+(?:-\d+)*\w?(?![^\s,])")
_PARTS = re.compile("[,\u060c\n]")


def is_free_text(name: Hashable, cells: Cells, codes: Indices, counts: Indices) -> bool:
    """Judge a column by its distinct cells, so that a common "No comment" counts only once."""
    is_remark = names_a_remark(name)
    are_many = len(counts) > (_MOST_REMARKS if is_remark else _MOST_LABELS)
    is_varied = len(counts) >= _LEAST_TEXTS and (are_many or np.median(counts) == 1)
    if not is_varied or (names_a_party(name) and not is_remark):  # as "notes_on_company" is
        return False
    firsts = np.flatnonzero(~pd.Index(codes).duplicated() & (codes >= 0))
    sample = cells[firsts[sample_rows(len(firsts), _N_SAMPLED)]]
    texts = [spell(cell) if isinstance(cell, str | bytes) else "" for cell in sample]
    words = [tuple(filter(_WORD.match, text.split())) for text in texts]
    lengths = [*map(len, words)]
    if len(set(words)) == 1 or np.mean(lengths) < 2:  # "Order 1 shipped", "Order 2 shipped"
        return False
    if np.mean(lengths) > _LONGER_THAN_ADDRESSES:
        return True
    capitals = np.mean([word.istitle() for text in words for word in text[1:]])
    if is_remark:
        return bool(capitals < 3 / 4)
    is_long = np.quantile(lengths, 0.9) >= _LONGER_THAN_NAMES
    return bool(is_long and capitals < 1 / 2 and np.mean([*map(_is_address, texts)]) < 2 / 3)


def _is_address(text: str) -> bool:
    """Tell a number that comes first, beside another, among few words, or in one of some parts."""
    n_numbers, is_short = len(_NUMBER.findall(text)), len(text.split()) <= _LONGER_THAN_NAMES + 1
    signs = n_numbers > 1, is_short, _NUMBER.match(text), _PARTS.search(text)
    return n_numbers > 0 and any(signs)

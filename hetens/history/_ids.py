"""Match the customers of another table to those of the log."""

import numpy as np
import pandas as pd

from hetens._tables.cells import LARGEST_EXACT, quote
from hetens._tables.customers import number_customers
from hetens._utils.filters import warn
from hetens._utils.types import Indices
from hetens.exceptions import DataWarning

_BY_CHANCE, _SUSPECT = 0.05, 0.5  # shares of the smaller table's customers that are in both


def tidy_ids(cells: object, name: object) -> tuple[Indices, pd.Index]:
    """Return each cell's position among the customers (-1 for nobody), and their sorted IDs."""
    codes, spellings = pd.factorize(cells)
    spellings = pd.Index(np.asarray(spellings, dtype=object).tolist(), tupleize_cols=False)
    if spellings.dtype.kind == "f":
        if (np.abs(spellings) >= LARGEST_EXACT).any():
            raise ValueError(
                f"The IDs in {name!r} are floats, which have lost the last digits of numbers as "
                f"long as {spellings.max():.0f}. Read the column as text, with dtype=str."
            )
        # One blank turns a column of integers into floats.
        spellings = spellings if (spellings.to_numpy() % 1).any() else spellings.astype(np.int64)
    elif spellings.dtype.kind not in "iu":
        spellings = spellings.astype(str).str.strip()
    if spellings.empty:
        return codes, spellings
    order = spellings.argsort()  # so that the order of the lines cannot matter
    found = number_customers(spellings[order])
    numbers = pd.Series(found.numbers, spellings[order])[~found.is_anonymous].drop_duplicates()
    positions = pd.Index(numbers).get_indexer(found.numbers)[order.argsort()]
    return np.append(positions, -1)[codes], numbers.index


def match_ids(own: pd.Index, other: pd.Index, table: str) -> Indices:
    """Return the position of each of the log's ``own`` IDs among the ``other``; -1 for none."""
    if other.empty:
        return np.full(len(own), -1)
    numbers = number_customers(own.astype(str).append(other.astype(str))).numbers
    positions = pd.Index(numbers[len(own) :]).get_indexer(numbers[: len(own)])
    missed, strangers = own[positions < 0], other.delete(positions[positions >= 0])
    share = np.count_nonzero(positions >= 0) / min(len(own), len(other))
    examples = f"{quote(strangers.tolist(), 3)}, and the log's {quote(missed.tolist(), 3)}"
    # Where zeros were lost, the longest IDs still match, and would hide that the others do not.
    if strangers.astype(str).str.lstrip("0").isin(missed.astype(str).str.lstrip("0")).any():
        raise ValueError(
            f"The IDs of {table} do not match the log's, since leading zeros were lost or added: "
            f"they are such as {examples}. Read both columns as text, with dtype=str."
        )
    if share < _BY_CHANCE:
        raise ValueError(
            f"The IDs of {table} do not match the log's: they are such as {examples}. Give both "
            "the same kind of ID, with the same prefix, if any. If they are alike, keep only the "
            "rows of the log's customers."
        )
    if share < _SUSPECT:
        warn(f"Most IDs of {table} are not in the log: they are such as {examples}.", DataWarning)
    return positions

"""Give each customer one lot, which follows from who they are and not from their row."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hetens._tables.customers import Customers
from hetens.campaign._customers import first, spell


def check_each_once(index: pd.Index, customers: Customers | None, is_drawn: bool) -> None:
    """Refuse a customer who recurs. Row numbers stand for customers only in a draw."""
    if customers is not None and customers.groups is not None:
        who = first(customers.ids, pd.Index(customers.numbers).duplicated())
        raise ValueError(
            f"{customers.name!r} has the customer {who!r} more than once, who could then be "
            "contacted twice. Keep one row for each customer, such as that of the latest snapshot. "
            "If another column is the customer, name it in the model's TableEncoder(kinds=...)."
        )
    if customers is None and (is_drawn or index.dtype.kind in "OSU") and index.has_duplicates:
        raise ValueError(
            f"The index has the customer {first(index, index.duplicated())!r} more than once, who "
            "could then be contacted twice, or also held out. Keep one row for each customer, or "
            "call reset_index if the labels are not customers."
        )


def draw_labels(index: pd.Index, customers: Customers | None) -> pd.Index:
    """Return what each row's lot follows: its ID, or for lack of one its place in the table."""
    if customers is None or not customers.is_anonymous.any():
        return index if customers is None else customers.ids
    labels, rows = customers.ids.to_numpy(dtype=object, copy=True), customers.is_anonymous
    places = index[rows].tolist() if index[rows].is_unique else np.flatnonzero(rows).tolist()
    labels[rows] = [f"row {place}" for place in places]
    return pd.Index(labels, dtype=object)


def lots(labels: pd.Index, seed: int) -> NDArray[np.uint64]:
    """Return a random number for each customer, which follows from their label and the seed."""
    return pd.util.hash_array(spell(labels), hash_key=f"{seed:016}", categorize=False)

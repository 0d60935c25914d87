"""Customers by their index label: match what is known of them, and draw some at random."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hetens._tables.survey import find_customers
from hetens._utils.alignment import check_same_order
from hetens.campaign._offer import Offer, by_customer


def index_of(X: Any, **others: Any) -> pd.Index | None:
    """Return the customers' index, unless that of one of the ``others`` contradicts it."""
    given = {"X": X} | others
    labelled = {n: v for n, v in given.items() if isinstance(v, pd.DataFrame | pd.Series)}
    check_same_order(**labelled)
    first = next(iter(labelled), None)
    for name, values in labelled.items():
        if not (values.index.equals(labelled[first or name].index) or _is_unlabelled(values)):
            raise ValueError(
                f"{name} and {first} have different indexes. Pass {name}.loc[{first}.index] to "
                f"match them by label, or {name}.to_numpy() to match them by position."
            )
    return None if first is None else labelled[first].index


def id_column(table: Any) -> Any:
    """Return the name of the column of customers' IDs, where the index only numbers the rows."""
    if not isinstance(table, pd.DataFrame) or not numbers_the_rows(table.index):
        return None
    found = find_customers(table)
    return None if found is None else found.name


def numbers_the_rows(index: pd.Index) -> bool:
    return index.name is None and index.dtype.kind == "i"


def match(values: Any, index: pd.Index, name: str) -> pd.Series:
    """Return a value for each customer: by label from a Series, and else by position.

    A customer that the Series lacks gets a blank.
    """
    if not isinstance(values, pd.Series):
        if np.shape(values) != (len(index),):
            raise ValueError(
                f"{name} must be a Series by customer, or have one value for each of the "
                f"{len(index)} rows, but has shape {np.shape(values)}."
            )
        return pd.Series(
            values if isinstance(values, pd.Categorical) else np.asarray(values), index
        )
    if values.index.equals(index):
        return values
    if values.index.has_duplicates:
        raise ValueError(
            f"{name} has several rows for the customer {_first_repeat(values.index)!r}. "
            "Give one for each."
        )
    rows = values.index.get_indexer(index)
    if (rows < 0).any() and len(values) == len(index) and _is_unlabelled(values):
        raise ValueError(
            f"{name} is indexed by row numbers, and the customers by labels such as "
            f"{index[:1].tolist()[0]!r}. Index it by those, for example with set_index."
        )
    if (rows < 0).any():
        # A CSV turns "007" into 7, and ours puts an apostrophe before a label such as "=a".
        known, wanted = _as_written(values.index), _as_written(index)
        is_clear = ~known.duplicated(keep=False)
        loose = np.append(np.flatnonzero(is_clear), -1)[known[is_clear].get_indexer(wanted)]
        rows = np.where((rows < 0) & ~wanted.duplicated(keep=False), loose, rows)
    return values.reset_index(drop=True).reindex(rows).set_axis(index)


def match_offer(offer: Offer, index: pd.Index | None, needed: Any = slice(None)) -> Offer:
    """Return the offer with its values in the order of the customers, if they have labels."""
    matched = {}
    for name, values in by_customer(offer).items() if index is not None else ():
        matched[name] = found = match(values, index, name)
        if (lacking := found[needed].isna()).any():
            raise ValueError(
                f"The offer's {name} has no value for {lacking.sum()} customer(s), such as "
                f"{first_label(lacking)!r}. Give a Series on their index, or an array in their "
                "order. For rates by customer, pass by to next_accept_rates."
            )
    return replace(offer, **{name: values.fillna(0) for name, values in matched.items()})


def check_each_once(index: pd.Index, what: str = "index") -> None:
    if index.has_duplicates:
        raise ValueError(
            f"The {what} has the customer {_first_repeat(index)!r} more than once, who could then "
            "be both contacted and held out. Keep one row for each customer, and use their IDs "
            "as the index."
        )


def lots(labels: pd.Index, seed: int) -> NDArray[np.uint64]:
    """Return a random number for each customer, which follows from their label and the seed."""
    text = np.array([*map(str, labels.tolist())], dtype=object)
    return pd.util.hash_array(text, hash_key=f"{seed:016}", categorize=False)


def first_label(flags: pd.Series) -> Any:
    return flags.index[flags.to_numpy()][:1].tolist()[0]


def _is_unlabelled(values: Any) -> bool:
    return values.index.equals(pd.RangeIndex(len(values)))


def _first_repeat(index: pd.Index) -> Any:
    return index[index.duplicated()].tolist()[0]


def _as_written(index: pd.Index) -> pd.Index:
    text = pd.Index([*map(str, index.tolist())], dtype=object)
    text = text.str.replace(r"^'(?=\s*[-=+@])", "", regex=True)
    return text.str.replace(r"^\+?0*(\d+)(\.0)?$", r"\1", regex=True)

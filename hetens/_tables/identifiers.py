"""Recognise columns that name a row or a customer instead of describing them."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hetens._tables.cells import Reading, Value
from hetens._tables.names import LAST_RANK, names_a_thing, names_an_id
from hetens._tables.raw import Key

# A code with a digit in it, a hash, a telephone number or an e-mail address.
_ID_TEXT = re.compile(
    r"(?=.*\d)(?:#?[a-z\d]+(?:[-_/#|][a-z\d]+)*|[\d ()+-]{7,}|\{[a-f\d-]+\})"
    r"|[a-z\d+/_=-]{16,}|[a-z]+ #?\d+|\S+@\S+"
)
_LEAST_PER_SNAPSHOT = 50
_LEAST_CUSTOMERS = 5  # fewer cannot fill the folds
_N_PAIRS = 2000


def identify(name: Key, n_values: int, n_distinct: int) -> Reading | None:
    """Return the reading of an ID, if a name such as "order_id" and few repeats mark it as one."""
    if not names_an_id(name):
        return None
    if n_distinct > 0.9 * n_values:
        return {"kind": "identifier"}
    # What a handful of rows share is some kind of customer, unless it is a store or a product.
    if n_distinct > max(0.2 * n_values, 100) and not names_a_thing(name):
        return {"kind": "identifier", "rank": LAST_RANK}
    return None


def look_like_ids(sample: Sequence[Value]) -> bool:
    """Tell codes from prose, and from amounts in a notation that is not understood."""
    return sum(bool(_ID_TEXT.fullmatch(str(value))) for value in sample) >= 0.8 * len(sample)


def were_handed_out(whole: NDArray[np.float64], n_distinct: int) -> bool:
    """Tell whether whole numbers repeat far less than chance would have it."""
    # Measured amounts collide as birthdays do. Numbers that were handed out never do.
    n = len(whole)
    span = 2 * np.subtract(*np.percentile(whole, [75, 25])) + 1
    expected_repeats = n + span * np.expm1(-n / span)
    return bool(expected_repeats >= 10 and n - n_distinct <= 0.1 * expected_repeats)


def is_id_of_a_snapshot(values: NDArray[np.float64], kind: str) -> bool:
    """Tell whether one snapshot's cells are an ID, which then recurs in the other snapshots."""
    values = values[~np.isnan(values)]
    if len(values) < _LEAST_PER_SNAPSHOT or (values % 1).any():
        return False
    n_distinct = len(pd.unique(values))
    if kind == "category":
        return n_distinct > 0.98 * len(values)
    return kind == "number" and were_handed_out(values, n_distinct)


def fixes_the_traits(ids: NDArray[np.float64], numbers: Sequence[NDArray[np.float64]]) -> bool:
    """Tell whether rows that share a code are alike in most numbers, as one customer's rows are."""
    rows = np.flatnonzero(~np.isnan(ids))
    rows = rows[np.argsort(ids[rows], kind="stable")]
    pairs = np.flatnonzero(np.diff(ids[rows]) == 0)
    if len(pairs) < _LEAST_PER_SNAPSHOT:
        return False
    pairs = pairs[:: len(pairs) // _N_PAIRS + 1]
    first, second = rows[pairs], rows[pairs + 1]
    others = np.random.default_rng(0).permutation(second)

    def is_fixed(values: NDArray[np.float64]) -> bool:
        within, between = (np.nansum(np.abs(values[first] - values[to])) for to in (second, others))
        return bool(within < 0.1 * between)

    return sum(map(is_fixed, numbers)) >= max(3, len(numbers) / 2)


def number_customers(ids: NDArray[np.float64]) -> NDArray[np.intp] | None:
    """Return a number for each row's customer; None unless some customers have several rows."""
    codes = pd.factorize(ids, sort=True)[0]
    counts = np.bincount(codes[codes >= 0], minlength=1)
    # A blank names nobody. Nor does a value that stands out by far, such as 0 for every guest.
    is_stand_in = (counts > 0.1 * len(ids)) & (counts > 20 * np.median(counts))
    alone = (codes < 0) | is_stand_in[codes]
    codes[alone] = len(counts) + np.arange(np.count_nonzero(alone))
    is_enough = len(counts) + np.count_nonzero(alone) >= _LEAST_CUSTOMERS
    return codes if is_enough and (counts[~is_stand_in] > 1).any() else None

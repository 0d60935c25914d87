"""Recognise columns that name a row instead of describing it."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

_SUBJECT = r"(?:customer|cust|client|account|acct|user|member|subscriber|contract|row|record|phone)"
_ID_NAME = re.compile(
    rf"(?:.* )?(?:id|uuid|guid|msisdn|{_SUBJECT} ?(?:id|key|no|nr|num|number|code))"
    r"|id .*|index|phone|unnamed 0"
)


def is_identifier(name: Any, n_values: int, n_distinct: int, *, is_text: bool) -> bool:
    """Tell whether a column's name and its number of distinct values mark it as an ID."""
    if is_text and n_distinct > max(0.9 * n_values, 2):
        return True
    words = re.findall(r"[a-z]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)).lower())
    # A customer may have several rows, but a "store_id" that many rows share is a feature.
    is_rarely_shared = n_distinct > min(0.9 * n_values, max(0.2 * n_values, 100))
    return is_rarely_shared and bool(_ID_NAME.fullmatch(" ".join(words)))


def is_numeric_identifier(name: Any, values: NDArray[np.float64]) -> bool:
    """Tell whether finite numbers are an ID: by name, or by repeating far less than chance."""
    if (values != np.floor(values)).any():
        return False
    n, n_distinct = len(values), len(np.unique(values))
    if is_identifier(name, n, n_distinct, is_text=False):
        return True
    # Measured amounts collide as birthdays do. Numbers that were handed out never do.
    span = 2 * np.subtract(*np.percentile(values, [75, 25])) + 1
    expected_repeats = n + span * np.expm1(-n / span)
    return bool(expected_repeats >= 10 and n - n_distinct <= 0.1 * expected_repeats)

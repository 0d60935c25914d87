"""Read a user's grouping of names, such as models into families."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import pandas as pd

Grouping: TypeAlias = Mapping[Any, Any]  # names to groups, or groups to lists of names


def read_groups(groups: Grouping, names: pd.Index, argument: str) -> pd.Series:
    """Return each name's group."""
    pairs = []
    for key, value in dict(groups).items():
        is_list = pd.api.types.is_list_like(value)
        pairs += [(name, key) for name in value] if is_list else [(key, value)]
    known = [name for name, _ in pairs]
    if faulty := [name for name in names if known.count(name) != 1]:
        raise ValueError(f"{argument} must place each name once, and does not for {faulty}.")
    return pd.Series([dict(pairs)[name] for name in names], names)

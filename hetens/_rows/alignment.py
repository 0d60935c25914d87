"""Refuse pandas objects whose rows would be paired by position though their labels disagree."""

from collections.abc import Callable
from functools import wraps
from inspect import signature
from typing import ParamSpec, TypeVar

import pandas as pd

P = ParamSpec("P")
R = TypeVar("R")


def check_same_order(**given: object) -> None:
    """Raise if two of these have the same index labels in different orders.

    Other labels say nothing about the order, as after a ``reset_index`` of only one of them.
    """
    indexes = [
        (name, values.index)
        for name, values in given.items()
        if isinstance(values, pd.Series | pd.DataFrame)
    ]
    for i, (name, index) in enumerate(indexes):
        for first, reference in indexes[:i]:
            if _is_shuffled(index, reference):
                raise ValueError(
                    f"{name} and {first} have the same index labels in different orders, so their "
                    f"rows would be mismatched. Pass {name}.loc[{first}.index] to match them by "
                    f"label, or {name}.to_numpy() to match them by position."
                )


def in_same_order(function: Callable[P, R]) -> Callable[P, R]:
    """Make a function check the order of all its arguments first."""
    names = list(signature(function).parameters)

    @wraps(function)
    def checked(*args: P.args, **kwargs: P.kwargs) -> R:
        check_same_order(**dict(zip(names, args, strict=False)) | kwargs)
        return function(*args, **kwargs)

    return checked


def _is_shuffled(index: pd.Index, reference: pd.Index) -> bool:
    if len(index) != len(reference) or index.equals(reference):
        return False
    codes = pd.factorize(reference.to_flat_index().append(index.to_flat_index()))[0]
    first, second = codes[: len(index)], codes[len(index) :]
    if (first == second).all():
        return False
    first.sort()
    second.sort()
    return bool((first == second).all())

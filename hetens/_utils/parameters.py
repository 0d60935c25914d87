"""Checks on parameters that are one number."""

import math
from numbers import Integral, Real
from typing import Literal


def check_count(value: object, name: str, least: int = 1) -> int:
    """Return an integer of at least ``least``, and refuse anything else."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be an integer of at least {least}, not {value!r}.")
    return int(value)


def check_number(
    value: object,
    name: str,
    low: float = 0,
    high: float = math.inf,
    ends: Literal["[]", "[)", "(]", "()"] = "[)",
) -> float:
    """Return a number in an interval, whose ``ends`` are brackets, and refuse anything else."""
    number = float(value) if isinstance(value, Real) else math.nan
    if low < number < high or (ends[0], number) == ("[", low) or (ends[1], number) == ("]", high):
        return number
    lower = f"{'at least' if ends[0] == '[' else 'above'} {low:g}"
    upper = f"{'at most' if ends[1] == ']' else 'below'} {high:g}"
    bounds = [text for text, end in [(lower, low), (upper, high)] if math.isfinite(end)]
    raise ValueError(f"{name} must be one finite number, {' and '.join(bounds)}; got {value!r}.")

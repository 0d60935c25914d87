"""Digests of data, models and scorers that are the same in every process.

A pickle will not do. It names a class or function without its code, refuses lambdas, and varies
with the order of sets and with which equal strings happen to be one object.
"""

import copyreg
import re
import sys
from collections.abc import Iterator
from functools import partial
from hashlib import sha256
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from hetens._utils.code import class_contents, function_contents, library_name

_PLAIN = {type(None), type(...), type(pd.NA), bool, int, float, complex, str, bytes}
# By a method that marks the kind of object. Each of SciPy's distributions holds NumPy's global
# generator, which a search replaces with its own.
_WITHOUT_EFFECT = {"get_params": ("n_jobs", "verbose"), "rvs": ("_random_state",)}


def fingerprint(*values: object) -> str:
    """Return 32 hexadecimal digits that change whenever the content of ``values`` does."""
    return _digest(values, {})


def _digest(value: Any, seen: dict[int, tuple[object, str]]) -> str:
    if type(value) in _PLAIN:
        return repr(value)
    if id(value) in seen:
        return seen[id(value)][1]
    seen[id(value)] = value, "cycle"  # holding the value keeps its id from being reused
    if type(value) in (list, tuple):
        plain = set(map(type, value)) <= _PLAIN
        parts = [repr(value)] if plain else [_digest(item, seen) for item in value]
    elif type(value) in (dict, set, frozenset):
        items = value.items() if isinstance(value, dict) else value
        parts = sorted(_digest(item, seen) for item in items)
    else:
        parts = [_digest(_contents(value), seen)]
    text = repr((type(value).__name__, parts))
    seen[id(value)] = value, sha256(text.encode()).hexdigest()[:32]
    return seen[id(value)][1]


def _contents(value: Any) -> object:
    """Return simpler values that say all there is to ``value``."""
    if isinstance(value, ModuleType | type | FunctionType) and (name := library_name(value)):
        return name
    if isinstance(value, ModuleType):
        return value.__name__
    if isinstance(value, type):
        return class_contents(value)
    if isinstance(value, FunctionType):
        return function_contents(value)
    if isinstance(value, CodeType):
        return value.co_code, value.co_consts, value.co_names, value.co_varnames
    if isinstance(value, property):
        return value.fget
    if isinstance(value, np.ndarray):
        return _array_contents(value)
    if issparse(value):
        rows = value.tocsr()
        return rows.shape, rows.data, rows.indices, rows.indptr
    return _table_contents(value) or _object_contents(value)


def _array_contents(array: np.ndarray) -> object:
    if array.dtype.names:  # the padding between fields holds arbitrary bytes
        return [array[name] for name in array.dtype.names]
    if array.dtype.hasobject:
        return array.shape, array.ravel().tolist()
    return array.shape, array.dtype.str, sha256(array.tobytes()).hexdigest()


def _table_contents(value: object) -> object:
    """Read pandas and Polars by column, since their layout in memory is an accident."""
    if isinstance(value, pd.DataFrame):
        return value.index, [column.reset_index(drop=True) for _, column in value.items()]
    if isinstance(value, pd.Series | pd.Index):
        index, categories = getattr(value, "index", None), getattr(value.dtype, "categories", None)
        return str(value.name), str(value.dtype), index, categories, value.to_numpy()
    polars = sys.modules.get("polars")
    if polars and isinstance(value, polars.DataFrame):
        return [(column.name, str(column.dtype), column.to_numpy()) for column in value]
    return None


def _object_contents(value: Any) -> object:
    wraps = (callable(value) and hasattr(value, "__wrapped__")) or isinstance(value, classmethod)
    # A partial, or a decorator of the user's own, has settings beside the function that it wraps.
    if wraps and library_name(type(value)) and not isinstance(value, partial):
        return type(value), value.__wrapped__
    reducer = copyreg.dispatch_table.get(type(value))  # NumPy's functions are pickled through this
    try:
        recipe = reducer(value) if reducer else value.__reduce_ex__(4)
    except Exception:  # a lock, an open file or a connection
        return type(value), re.sub("0x[0-9a-fA-F]+", "", repr(value))
    if isinstance(recipe, str):
        return recipe
    parts = [list(part) if isinstance(part, Iterator) else part for part in recipe]
    for method, ignored in _WITHOUT_EFFECT.items():
        if hasattr(value, method) and len(parts) > 2 and isinstance(parts[2], dict):
            parts[2] = {name: item for name, item in parts[2].items() if name not in ignored}
    return parts

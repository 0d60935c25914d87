"""Read a table that goes to a user's own models: only to know it, so without a complaint."""

from typing import Any

import numpy as np
from scipy import sparse

from hetens.preprocessing._reading._categories import RARE, keep_categories
from hetens.preprocessing._reading._cleaner import TableCleaner
from hetens.preprocessing._reading._table import CleanTable

MAX_SURVEYED_COLUMNS = 2000


def survey_table(X: Any, cleaner: TableCleaner | None = None) -> CleanTable | None:
    """Return what can be read of ``X``; None if it is sparse, very wide or no table.

    ``cleaner`` is an unfitted one with the user's settings, and is fitted here.
    """
    shape = getattr(X, "shape", None)
    if shape is None and len(X) and isinstance(X[0], list | tuple):
        shape = (len(X), len(X[0]))
    if sparse.issparse(X) or shape is None or len(shape) != 2 or shape[1] > MAX_SURVEYED_COLUMNS:
        return None
    cleaner = TableCleaner() if cleaner is None else cleaner
    try:
        table = cleaner._learn(X, [], is_strict=False)
    except (ValueError, TypeError):  # such as ragged rows, which the user's models may take
        return None
    # Rare categories, such as surnames, are data about single rows, which nothing here needs.
    readings = dict(zip(cleaner.kinds_, cleaner._columns, strict=True))
    for name, kind, values in zip(table.names, table.kinds, table.values.T, strict=True):
        if kind == "category":
            counts = np.bincount(values[~np.isnan(values)].astype(np.intp))
            readings[name] = keep_categories(readings[name], np.flatnonzero(counts > RARE).tolist())
        readings[name].pop("strays", None)
    cleaner._adopt(cleaner._names, list(readings.values()), cleaner.customer_id_)
    return table

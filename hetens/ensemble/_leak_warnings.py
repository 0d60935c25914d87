"""Warn of what makes a pool's held-out scores too good to be true."""

from contextlib import suppress

import numpy as np
import pandas as pd
from sklearn.utils import _safe_indexing

from hetens._tables.containers import column_names
from hetens._tables.leaks import Leak
from hetens._tables.raw import Key, with_column
from hetens._tables.table import CleanTable
from hetens._utils.filters import warn
from hetens._utils.types import Table
from hetens.exceptions import LeakageWarning
from hetens.pool import FittedPool

_NEAR_PERFECT = 0.995
_N_PROBED = 200


def warn_of_leaks(leaks: dict[Key, Leak], auc: pd.Series) -> None:
    """Name the columns that give the label away, or else a score that suggests that some do."""
    if leaks:
        found = "\n".join(f"Column {name!r} {leak.sign}." for name, leak in leaks.items())
    elif auc.max() >= _NEAR_PERFECT:
        found = (
            f"Member {auc.idxmax()!r} has a held-out AUC of {auc.max():.3f}. No single column "
            "gives the label away, but several together may: hetens.inspection.explain shows which."
        )
    else:
        return
    warn(
        f"{found}\nDrop any that was made from the label, or filled in after the snapshot: new "
        "customers will not have it.",
        LeakageWarning,
    )


def warn_of_id_as_feature(pool: FittedPool, X: Table, table: CleanTable) -> None:
    """Name those of the user's own members whose scores change with a recurring customer's ID."""
    key, names = table.cleaner.customer_id_, pool.raw_readers
    if key not in table.cleaner.kinds_ or not names or column_names(X) is None:
        return
    rows = _safe_indexing(X, np.arange(0, len(table), len(table) // _N_PROBED + 1))
    others = with_column(rows, key, pd.Series(np.asarray(rows[key])[::-1]))
    users = []
    for name in names:
        with suppress(Exception):  # a member may be strict about the column's type
            same = np.allclose(pool.scores(rows, [name]), pool.scores(others, [name]), atol=1e-4)
            users += [] if same else [name]
    if users:
        warn(
            f"The members {users} use the customer's ID in column {key!r} as a feature, and so "
            "learn who left instead of why. Drop that column in their pipelines.",
            LeakageWarning,
        )

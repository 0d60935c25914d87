"""Split the training rows into folds that cannot leak."""

from collections.abc import Iterable
from copy import copy
from numbers import Integral

import numpy as np
import pandas as pd
from sklearn import model_selection
from sklearn.model_selection import BaseCrossValidator, StratifiedGroupKFold, StratifiedKFold
from sklearn.utils.metadata_routing import get_routing_for_object

from hetens._rows.labelled import LabelledRows
from hetens._utils.filters import warn
from hetens._utils.seeds import shuffles_unseeded
from hetens._utils.types import Folds, Indices, Split, Table
from hetens.exceptions import DataWarning

# Among more groups, chance balances the folds, where StratifiedGroupKFold would take seconds.
_MOST_BALANCED = 10_000
_NEGLIGIBLE = 0.02
_N_FOLDS, _FEW_ROWS = 5, 2000
# These warn if they are given groups. A user's subclass of one may well need them.
_BLIND_TO_GROUPS = {
    model_selection.KFold,
    model_selection.LeaveOneOut,
    model_selection.LeavePOut,
    model_selection.PredefinedSplit,
    model_selection.RepeatedKFold,
    model_selection.RepeatedStratifiedKFold,
    model_selection.ShuffleSplit,
    model_selection.StratifiedKFold,
    model_selection.StratifiedShuffleSplit,
    model_selection.TimeSeriesSplit,
}


def make_folds(cv: Folds, X: Table, rows: LabelledRows, seed: int) -> list[Split]:
    """Return the positions of each fold's training rows and held-out rows."""
    if cv is None or isinstance(cv, Integral):
        splitter = _stratified(_N_FOLDS if cv is None else int(cv), rows, seed)
    elif isinstance(cv, str):
        raise ValueError(
            f"cv must be a number of folds or a splitter, or in an ensemble 'auto' or 'prefit', "
            f"not {cv!r}."
        )
    else:
        splitter = copy(model_selection.check_cv(cv))
        if shuffles_unseeded(splitter):
            splitter.random_state = seed
    if rows.groups is None and splits_by_group(splitter):
        raise ValueError(
            f"cv={splitter!r} needs groups, and none reached the ensemble. Pass groups to fit. "
            "Inside a search, also call sklearn.set_config(enable_metadata_routing=True)."
        )
    is_blind, positions = type(splitter) in _BLIND_TO_GROUPS, np.arange(len(rows.codes))
    splits = splitter.split(X, rows.y, None if is_blind else rows.groups)
    folds = [(positions[train], positions[test]) for train, test in splits]
    folds = [(train, test) for train, test in folds if len(test)]
    if not folds:
        raise ValueError("cv holds no rows out. Give a number of folds, or a splitter.")
    for number, (train, test) in enumerate(folds, start=1):
        if np.isin(test, train).any():
            raise ValueError(
                f"Fold {number} of cv trains on rows that it holds out. Keep them apart."
            )
    # Scoring known customers later is the real job, so a split in time may part a group.
    if rows.groups is not None and _order_of_folds(folds, rows) is None:
        folds = _keep_groups_whole(folds, rows, seed, is_arbitrary=is_blind and not lists_rows(cv))
    for number, (train, _) in enumerate(folds, start=1):
        if len(np.unique(rows.codes[train])) < 2:
            raise ValueError(
                f"The {len(train)} training rows of fold {number} hold only one class. "
                "Use fewer folds, or a stratified splitter."
            )
    held_out = np.concatenate([rows.codes[test] for _, test in folds])
    absent = np.delete(rows.classes, np.unique(held_out)).tolist()
    if absent:
        raise ValueError(
            f"cv never holds out a row of the class {absent[0]!r}, so no blend can be chosen. "
            "Use a splitter that holds out more rows."
        )
    return folds


def time_order(folds: list[Split], rows: LabelledRows) -> np.ndarray | None:
    """Return a number that is higher for later rows, if the folds train on the past alone."""
    order = _order_of_folds(folds, rows)
    if order is None or rows.groups is None or any(_parted(folds, rows)):
        return order
    return pd.Series(order).groupby(rows.units).transform("max").to_numpy()


def _parted(folds: list[Split], rows: LabelledRows) -> list[float]:
    """Return each fold's share of held-out rows whose group it also trains on."""
    return [np.isin(rows.units[test], rows.units[train]).mean() for train, test in folds]


def _order_of_folds(folds: list[Split], rows: LabelledRows) -> np.ndarray | None:
    n_rows = len(rows.codes)
    candidates = [rows.times, np.arange(n_rows)]
    if len(folds) > 1:
        # In a table that is not sorted, the later a row is, the later a fold first trains on it.
        first_use = np.full(n_rows, len(folds))
        for number, (train, _) in reversed([*enumerate(sorted(folds, key=lambda f: len(f[0])))]):
            first_use[train] = number
        candidates.append(first_use)
    for order in candidates:
        if order is not None and all(
            len(train) and order[train].max() < order[test].min() for train, test in folds
        ):
            return order
    return None


def splits_by_group(splitter: object) -> bool:
    return bool(get_routing_for_object(splitter).consumes("split", ["groups"]))


def lists_rows(cv: object) -> bool:
    """Tell a ``cv`` that spells its folds out row by row."""
    return isinstance(cv, model_selection.PredefinedSplit | Iterable) and not isinstance(cv, str)


def class_sizes(rows: LabelledRows) -> Indices:
    """Count each class's rows, or its groups where there are groups."""
    if rows.groups is None:
        return np.bincount(rows.codes)
    return pd.Series(rows.groups).groupby(rows.codes).nunique().to_numpy()


def _stratified(n_folds: int, rows: LabelledRows, seed: int) -> BaseCrossValidator:
    if n_folds < 2:
        raise ValueError(f"cv={n_folds} holds no rows out. Use at least 2 folds, or 'prefit'.")
    unit, sizes = "row" if rows.groups is None else "group", class_sizes(rows)
    if sizes.min() < n_folds:
        label = rows.classes.tolist()[sizes.argmin()]
        shortage = f"The class {label!r} has only {sizes.min()} {unit}(s), for cv={n_folds} folds."
        shortage += f" The groups are {rows.grouped_by}." if rows.grouped_by else ""
        if sizes.min() < 2:
            raise ValueError(f"{shortage} Each class needs at least 2: add some, or remove it.")
        warn(f"{shortage} Using {sizes.min()} folds.", DataWarning)
        n_folds = int(sizes.min())
    # Shuffled, since tables often come sorted, and a fold should look like the whole.
    is_slow = rows.grouped_by is not None and sizes.sum() > _MOST_BALANCED
    kind = StratifiedKFold if rows.groups is None or is_slow else StratifiedGroupKFold
    return kind(n_folds, shuffle=True, random_state=seed)


def _keep_groups_whole(
    folds: list[Split], rows: LabelledRows, seed: int, is_arbitrary: bool
) -> list[Split]:
    """Refuse folds that part a group, unless the user chose neither the groups nor the rows."""
    groups, parted = rows.units, _parted(folds, rows)
    if not any(parted):
        return folds
    if rows.grouped_by and is_arbitrary:
        # Each group goes where one of its rows went, drawn at random since tables come sorted.
        shuffled = np.random.default_rng(seed).permutation(len(groups))
        leaders = shuffled[np.unique(groups[shuffled], return_index=True)[1]][groups]
        sides = [[np.flatnonzero(np.isin(leaders, side)) for side in fold] for fold in folds]
        return [(train, test) for train, test in sides if len(test)]
    if rows.grouped_by and max(parted) < _NEGLIGIBLE:
        return folds
    which = f", which are {rows.grouped_by}," if rows.grouped_by else ""
    instead = "pass groups of your own" if rows.grouped_by else "do not pass groups"
    raise ValueError(
        f"Fold {np.argmax(np.array(parted) > 0) + 1} of cv has rows of the same groups{which} on "
        "both sides. Use a number of folds, a group splitter such as StratifiedGroupKFold, or one "
        f"in time such as PeriodSplit; or {instead}."
    )


def random_folds(rows: LabelledRows, seed: int) -> list[Split]:
    if (least := int(class_sizes(rows).min())) < _N_FOLDS:
        unit = "row" if rows.groups is None else "group"
        raise ValueError(
            f"A class has only {least} held-out {unit}(s), too few to cross-validate a blend on. "
            f"Fit the ensemble on at least {_N_FOLDS} of each class."
        )
    # With few rows, a blend from four fifths of them is noticeably worse than one from all.
    n_folds = min(2 * _N_FOLDS, least) if len(rows.codes) < _FEW_ROWS else _N_FOLDS
    return make_folds(n_folds, rows.codes, rows, seed)


def folds_in_time(rows: LabelledRows) -> list[Split]:
    # Each stretch of time is scored by a blend from those before it, so the first is never scored.
    order = np.asarray(rows.order)
    starts = np.quantile(order, np.linspace(0, 1, _N_FOLDS + 2)[1:-1], method="lower")
    stretch = np.searchsorted(np.unique(starts), order, side="left")
    folds = [
        (np.flatnonzero(stretch < k), np.flatnonzero(stretch == k)) for k in np.unique(stretch)
    ]
    folds = [fold for fold in folds if len(np.unique(rows.codes[fold[0]])) == len(rows.classes)]
    if not folds:
        raise ValueError(
            "Only the latest held-out rows have every class, so no blend can be chosen on earlier "
            "ones. Hold out more periods, or score the model on later rows with evaluate."
        )
    return folds


def halves(rows: LabelledRows, seed: int) -> Split:
    """Split the rows that have a weight into two halves, each of which holds every class."""
    used = np.flatnonzero(rows.weights)
    codes, groups = rows.codes[used], rows.take(used).groups
    n_classes = len(rows.classes)
    if np.bincount(codes, minlength=n_classes).min() >= 2:
        kind = StratifiedKFold if groups is None else StratifiedGroupKFold
        first, second = next(kind(2, shuffle=True, random_state=seed).split(used, codes, groups))
        if len(np.unique(codes[first])) == len(np.unique(codes[second])) == n_classes:
            return used[first], used[second]
    raise ValueError(
        f"A class has too few {'weighted rows' if groups is None else 'groups'} to be in both "
        "halves of the tuning split. Give more of it, or set n_candidates=1 to skip the search."
    )

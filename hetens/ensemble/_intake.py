"""The table on its way to the members: read once, matched by name, and checked for shifts."""

from functools import partial

from sklearn.base import BaseEstimator

from hetens import preprocessing
from hetens._blending.prediction import Scored, predict_unchecked, score
from hetens._members.listing import Members
from hetens._members.parts import is_frozen, is_prefit, keeps_a_fit
from hetens._rows.labelled import LabelledRows
from hetens._tables.containers import as_table, column_names, is_records, select_columns
from hetens._tables.leaks import find_leaks
from hetens._tables.notes import warn_of
from hetens._tables.verdict import check_on_shift, check_shifts, warn_of_undated, weigh_texts
from hetens._utils.types import Floats, Table
from hetens._utils.wrappers import steps
from hetens.ensemble._checks import check_columns, check_finite, check_rows
from hetens.ensemble._leak_warnings import warn_of_id_as_feature, warn_of_leaks
from hetens.preprocessing import CleanTable, TableCleaner, TableProfile


def shared_cleaner(preprocessor: BaseEstimator | None) -> TableCleaner | None:
    """Return the cleaner with which a preprocessor starts, if one reading can serve all folds."""
    first: BaseEstimator = next(iter(steps(preprocessor)), None)
    # A user's subclass may look at the raw table before it hands it on.
    is_ours = type(first) is getattr(preprocessing, type(first).__name__, None)
    return first.make_cleaner() if is_ours and hasattr(first, "make_cleaner") else None


def fit_profile(
    ensemble: BaseEstimator,
    X: Table,
    table: CleanTable | None,
    rows: LabelledRows,
    members: Members,
) -> TableProfile | None:
    """Sum the table up, and warn of what it and the fitted pool show about its columns."""
    pool, leaks = ensemble.pool_, {} if table is None else find_leaks(X, table, rows)
    # The pool has already warned of a member that came fitted and is too good.
    given = [n for n, m in members if is_prefit(ensemble) or is_frozen(m) or keeps_a_fit(m)]
    warn_of_leaks(leaks, pool.report.roc_auc.drop(given, errors="ignore"))
    # Records that reach a user's own members, such as a DictVectorizer, have no fixed columns.
    if table is None or is_records(X):
        return None
    warn_of_id_as_feature(pool, X, table)
    telling = [name for name, leak in leaks.items() if leak.is_by_blanks]
    return TableProfile(X, table=table, groups=rows.groups, telling=telling)


def weigh_dates_and_texts(ensemble: BaseEstimator, X: Table) -> None:
    """Try out how far the fitted blend depends on its dates, and on its free texts."""
    if ensemble.profile_ is not None:
        predict = partial(_probe, ensemble, ensemble.blend_.selected)
        weigh_texts(ensemble.profile_, X, predict)
        warn_of_undated(ensemble.profile_, X, predict)


def checked_scores(ensemble: BaseEstimator, X: Table, names: list[str]) -> Scored:
    """Return the named members' raw scores, unless the table is broken."""
    pool, profile, table = ensemble.pool_, ensemble.profile_, None
    check_on_shift(ensemble.on_shift)
    X = _match_columns(ensemble, X)
    check_finite(pool, X)
    if profile is not None:
        notes: list[str] = []
        table = None if pool.pairs is None else profile.cleaner.read(X, notes)
        check_shifts(profile, X, table, partial(_probe, ensemble, names), ensemble.on_shift, notes)
        warn_of(notes)
    return score(pool, X, names, table)


def _probe(ensemble: BaseEstimator, names: list[str], X: Table) -> Floats:
    table = None if ensemble.pool_.pairs is None else ensemble.profile_.read(X)[0]
    return predict_unchecked(ensemble, X, names, table)


def _match_columns(ensemble: BaseEstimator, X: Table) -> Table:
    pool, fitted = ensemble.pool_, ensemble._columns
    X = check_rows(ensemble, X if fitted is None else as_table(X))
    given = column_names(X)
    if pool.pairs is not None and given is not None and fitted is not None:
        if all(name in pool.columns for name in pool.raw_readers):
            return X  # the cleaner, and each fitted member, picks its own columns by name
        if given != fitted and set(fitted) <= set(given):
            X = select_columns(X, fitted)
    check_columns(ensemble, X, is_fitting=False)
    return X

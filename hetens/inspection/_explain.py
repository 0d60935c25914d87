"""Why a model gives each customer the probability that it does."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import _safe_indexing, gen_batches

from hetens._blending.prediction import sole_reader
from hetens._rows.churn_column import check_classifier, churn_label
from hetens._tables.cleaner import TableCleaner
from hetens._tables.containers import (
    column_names,
    count_rows,
    is_records,
    select_columns,
)
from hetens._tables.kinds import READ_KINDS
from hetens._tables.mixing import Mixable, as_pandas, as_records, check_dense, convert, stack
from hetens._tables.notes import unchecked
from hetens._tables.reader import TableReader
from hetens._tables.reasons import LEAST_BACKGROUND
from hetens._tables.survey import find_customers
from hetens._utils.filters import keeping_filters
from hetens._utils.parameters import check_count
from hetens._utils.progress import progress
from hetens._utils.seeds import draw_generator
from hetens._utils.types import Classifier, Floats, Indices, Label, Seed, Table
from hetens._utils.wrappers import steps, thawed
from hetens.ensemble import HeterogeneousEnsembleClassifier
from hetens.inspection._drivers import find_readings
from hetens.inspection._explanation import Explanation
from hetens.inspection._shapley import Walks

_MOST_SCORED = 10_000


@keeping_filters()
def explain(
    model: Classifier,
    X: Table,
    *,
    background: Table | None = None,
    together: Mapping[Any, Sequence[Hashable]] | None = None,
    pos_label: Label | None = None,
    n_permutations: int = 128,
    random_state: Seed = 0,
    verbose: int = 0,
) -> Explanation:
    """Split each customer's probability of churn into an effect for each column.

    The effects are Shapley values (Lundberg & Lee 2017) of the model's final probability, on the
    columns that you pass. A row's effects add up to its probability less the background's mean.
    They describe the model, and not what would happen if you changed a customer's plan.

    Parameters
    ----------
    model : fitted classifier
        Any with ``predict_proba``: an ensemble, pruned or not, a pipeline or a search.
    X : table or array of n_samples rows
        The customers to explain. The time grows with their number, so for the drivers of a large
        base pass a sample of a few hundred.
    background : table or array, default=None
        The customers to compare with, such as the whole base, in any container. None is ``X``,
        which must then have at least 20 rows.
    together : dict of name to list of columns, default=None
        Related columns to treat as one, such as ``{"spend": ["monthly", "total"]}``.
    pos_label : label, default=None
        The class to explain; else the model's ``pos_label_``, else 1.
    n_permutations : int, default=128
        How many orders of the columns are tried, each forward and backward. A larger background
        is sampled down to this many rows, evenly over the risks. Four times as many halve the
        error.
    random_state : int, RandomState or None, default=0
    verbose : int, default=0
        Above 0, shows a progress bar.

    Returns
    -------
    Explanation

    See Also
    --------
    hetens.plots.DriversDisplay : What drives churn, over all the customers.
    hetens.plots.ReasonsDisplay : One customer's reasons.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn.linear_model import LogisticRegression
    >>> from hetens.inspection import explain
    >>> past = pd.DataFrame({"complaints": [0, 0, 1, 1, 2, 2, 3, 3], "age": [30, 50] * 4})
    >>> model = LogisticRegression().fit(past, [0, 0, 0, 1, 1, 0, 1, 1])
    >>> ada = pd.DataFrame({"complaints": [3], "age": [40]}, index=["Ada"])
    >>> explain(model, ada, background=past).reasons(1).round(2)
         rank      column value  effect
    Ada     1  complaints     3     0.3
    """
    check_count(n_permutations, "n_permutations")
    check_classifier(model, "explain")
    column, rng = _class_position(model, pos_label), draw_generator(random_state)
    takes_records = is_records(X) and not hasattr(model, "feature_names_in_")
    X = check_dense(X, "X")
    data = as_pandas(X)
    if background is None and len(data) < LEAST_BACKGROUND:
        raise ValueError(
            f"X has {len(data)} row(s), too few to serve as its own background. Pass the customers "
            "to compare with, such as the training table, as background."
        )
    players = _name_players(data.columns, together or {})

    def score(table: Table) -> Floats:
        given = as_records(table) if takes_records else table
        return np.asarray(model.predict_proba(given), dtype=np.float64)[:, column]

    risk, reader = score(X), _reader(model, data.columns, column, score)
    if background is None:
        background, usual = X, risk
    else:
        background = _like(X, check_dense(background, "background"), model, reader.needs)
        n_rows = count_rows(background)
        if n_rows > _MOST_SCORED:
            background = _safe_indexing(background, rng.choice(n_rows, _MOST_SCORED, replace=False))
        usual = score(background)
    sample = _spread(usual, n_permutations, rng)

    values = np.zeros((len(data), players.max() + 1))
    with unchecked():
        table = reader.read(_safe_indexing(background, sample))
        used, owner = np.unique(players.to_numpy()[reader.positions], return_inverse=True)
        walks = Walks(usual[sample], owner, n_permutations, rng)
        chunks = list(gen_batches(len(data), walks.customers_at_once))
        for chunk in progress(chunks, len(chunks), "Explaining", verbose):
            both = stack(table, reader.read(_safe_indexing(X, np.arange(len(data))[chunk])))
            values[chunk, used] = walks.effects(both, risk[chunk], reader.predict)
    # The sample's mean risk is a little off the background's. Each effect takes its share of that.
    sizes = np.abs(values)
    shares = sizes / np.maximum(sizes.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    values += shares * (usual[sample].mean() - usual.mean())
    names, customers = players.index.unique(), find_customers(X, model)
    return Explanation(
        values=pd.DataFrame(values, data.index, names if together else data.columns),
        base_value=float(usual.mean()),
        probability=pd.Series(risk, data.index, name="probability"),
        data=data.copy(),
        together={name: list(columns) for name, columns in (together or {}).items()},
        ids=None if customers is None else customers.ids,
        readings=find_readings(model, X, data.columns),
    )


class _Reader(NamedTuple):
    """How to read a table for mixing, which of its columns that keeps, and how to score it."""

    read: Callable[[Mixable], Mixable]
    positions: Indices
    predict: Callable[..., Floats]
    needs: list[Hashable]


def _reader(
    model: Classifier, names: pd.Index, column: int, score: Callable[..., Floats]
) -> _Reader:
    # Mixing what the model has read parses each cell once, and swaps a date as an age.
    if (found := _sole_reader(model)) is not None:
        cleaner, predict = found
        kept = [name for name, kind in cleaner.kinds_.items() if kind in READ_KINDS]
        positions = names.get_indexer(pd.Index(kept, tupleize_cols=False))
        if positions.min() >= 0:
            needs = [name for name in names if name in (*kept, cleaner.as_of_)]
            return _Reader(
                lambda X: cleaner.read(X, []), positions, lambda t: predict(t)[:, column], needs
            )
    return _Reader(lambda X: X, np.arange(len(names)), score, names.tolist())


def _sole_reader(model: BaseEstimator) -> tuple[TableCleaner, Callable[..., Floats]] | None:
    """Return the cleaner through which a model sees all, and what scores a table that it read."""
    first, *rest = steps(thawed(model))
    if rest:
        cleaner = first.cleaner_ if isinstance(first, TableReader) else first
        return (cleaner, model.predict_proba) if isinstance(cleaner, TableCleaner) else None
    if (inner := getattr(first, "best_estimator_", first)) is not model:
        return _sole_reader(inner)
    if getattr(first, "takes_clean_tables", False):
        return first.profile_.cleaner, first.predict_proba
    return sole_reader(first) if type(first) is HeterogeneousEnsembleClassifier else None


def _class_position(model: Classifier, pos_label: Label | None) -> int:
    classes = np.asarray(model.classes_).tolist()
    if len(classes) == 2:
        return classes.index(churn_label(model, pos_label, "explain"))
    if pos_label not in classes:
        raise ValueError(f"The model has the classes {classes}. Name one to explain as pos_label.")
    return classes.index(pos_label)


def _like(X: Any, background: Any, model: Classifier, needs: list[Hashable]) -> Any:
    """Return the background with the columns of ``X``, and in its container."""
    names, others = column_names(X), column_names(background)
    fitted = list(getattr(model, "feature_names_in_", [])) or None
    if others is None:
        # Columns without names can only be in the order in which the model learnt them.
        if background.shape[1] != X.shape[1] or (names and fitted and names != fitted):
            raise TypeError(
                f"background must be a {type(X).__name__} with the {X.shape[1]} columns of X, not "
                f"a {type(background).__name__} of shape {background.shape}."
            )
        return convert(background, X)
    wanted = names or fitted or others
    if missing := [name for name in (needs if names else wanted) if name not in others]:
        raise ValueError(f"background lacks the columns {missing}. Give it all those of X.")
    if len(wanted) != X.shape[1]:
        raise ValueError(f"background has {len(wanted)} columns. Give it the {X.shape[1]} of X.")
    if not {*wanted} <= {*others}:
        return background  # only the model's own reader gets it, which takes any container
    return convert(background if wanted == others else select_columns(background, wanted), X)


def _name_players(columns: pd.Index, together: Mapping[Hashable, Sequence[Hashable]]) -> pd.Series:
    """Number the columns, alike for those that go together, and index them by the name to show."""
    shown = {}
    for name, members in together.items():
        if isinstance(members, str) or not len(members):
            raise ValueError(f"together[{name!r}] must be a list of columns, not {members!r}.")
        for member in members:
            if member not in columns or member in shown:
                fault = "more than once" if member in shown else "which X lacks"
                raise ValueError(f"together lists the column {member!r}, {fault}.")
            shown[member] = name
    if clashes := [name for name in together if name in columns and name not in shown]:
        raise ValueError(f"together uses the name {clashes[0]!r}, which another column has.")
    names = pd.Index([shown.get(column, column) for column in columns], tupleize_cols=False)
    return pd.Series(pd.factorize(names)[0] if together else np.arange(len(names)), names)


def _spread(risk: Floats, size: int, rng: np.random.Generator) -> Indices:
    """Return at most ``size`` rows: one at random from each equal stretch of the sorted risks."""
    if len(risk) <= size:
        return np.arange(len(risk))
    places = (np.arange(size) + rng.random(size)) * len(risk) / size
    return np.argsort(risk, kind="stable")[places.astype(np.intp)]

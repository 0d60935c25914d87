"""Why a model gives each customer the probability that it does."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils import _safe_indexing

from hetens._tables.containers import check_table, column_names, count_rows, select_columns
from hetens._tables.notes import unchecked
from hetens._utils.churn_column import check_classifier, churn_label
from hetens._utils.parameters import check_count
from hetens._utils.progress import progress
from hetens._utils.seeds import draw_generator
from hetens.ensemble import HeterogeneousEnsembleClassifier
from hetens.inspection._explanation import Explanation
from hetens.inspection._mixing import as_pandas, cell_codes, mix, stack
from hetens.inspection._shapley import BATCH_CELLS, Floats, Walks

LEAST_BACKGROUND = 20
_MOST_SCORED = 10_000


def explain(
    model: Any,
    X: Any,
    *,
    background: Any = None,
    together: Mapping[Any, Sequence[Any]] | None = None,
    pos_label: Any = None,
    n_permutations: int = 128,
    random_state: int | np.random.RandomState | None = 0,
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
        The customers to compare with, such as the whole base. None is ``X``, which must then have
        at least 20 rows.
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

    Notes
    -----
    Guide: :doc:`/inspection`.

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
    X = _check_dense(X, "X")
    data = as_pandas(X)
    if background is None and len(data) < LEAST_BACKGROUND:
        raise ValueError(
            f"X has {len(data)} row(s), too few to serve as its own background. Pass the customers "
            "to compare with, such as the training table, as background."
        )
    players = _name_players(data.columns, together or {})
    risk = np.asarray(model.predict_proba(X), dtype=np.float64)[:, column]
    if background is None:
        background, usual = X, risk
    else:
        background = _like(X, _check_dense(background, "background"))
        n_rows = count_rows(background)
        if n_rows > _MOST_SCORED:
            background = _safe_indexing(background, rng.choice(n_rows, _MOST_SCORED, replace=False))
        usual = np.asarray(model.predict_proba(background), dtype=np.float64)[:, column]
    sample = _spread(usual, n_permutations, rng)

    values = np.zeros((len(data), players.max() + 1))
    with unchecked():
        reader = _reader(model, data.columns, column)
        table = reader.read(_safe_indexing(background, sample))
        used, owner = np.unique(players.to_numpy()[reader.positions], return_inverse=True)
        walks = Walks.draw(len(sample), len(used), n_permutations, rng)
        batch = max(BATCH_CELLS // len(owner), 1)
        size = max(batch // walks.order.size, 1)
        starts = range(0, len(data), size)
        for start in progress(starts, len(starts), "Explaining", verbose):
            rows = np.arange(start, min(start + size, len(data)))
            both = stack(table, reader.read(_safe_indexing(X, rows)))
            values[np.ix_(rows, used)] = _effects(
                walks, both, owner, risk[rows], usual[sample], reader.predict, batch
            )
    # The sample's mean risk is a little off the background's. Each effect takes its share of that.
    sizes = np.abs(values)
    shares = sizes / np.maximum(sizes.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    values += shares * (usual[sample].mean() - usual.mean())
    names = players.index.unique()
    return Explanation(
        values=pd.DataFrame(values, data.index, names if together else data.columns),
        base_value=float(usual.mean()),
        probability=pd.Series(risk, data.index, name="probability"),
        data=data.copy(),
        together={name: list(columns) for name, columns in (together or {}).items()},
    )


class _Reader(NamedTuple):
    """How to read a table for mixing, which of its columns that keeps, and how to score it."""

    read: Callable[[Any], Any]
    positions: NDArray[np.intp]
    predict: Callable[[Any], Floats]


def _reader(model: Any, names: pd.Index, column: int) -> _Reader:
    # Mixing what the ensemble has read parses each cell once, and swaps a date as an age.
    inner = getattr(model, "best_estimator_", model)
    if type(inner) is HeterogeneousEnsembleClassifier and (cleaner := inner._sole_reader()):
        kept = [
            name for name, kind in cleaner.kinds_.items() if kind in ("number", "date", "category")
        ]
        positions = names.get_indexer(pd.Index(kept, tupleize_cols=False))
        if positions.min() >= 0:
            return _Reader(
                lambda X: cleaner.read(X, []),
                positions,
                lambda table: inner._predict_read(table)[:, column],
            )
    return _Reader(lambda X: X, np.arange(len(names)), lambda X: model.predict_proba(X)[:, column])


def _effects(
    walks: Walks,
    table: Any,
    owner: NDArray[np.intp],
    own: Floats,
    usual: Floats,
    predict: Callable[[Any], Floats],
    batch: int,
) -> Floats:
    """``table`` has the background's rows and then the customers'. Columns swap by ``owner``."""
    codes, n_usual = cell_codes(table), len(usual)
    differs = (codes[n_usual:, None] != codes[:n_usual]) @ (owner[:, None] == np.unique(owner))

    def score(customer: Any, start: Any, is_swapped: Any) -> Floats:
        return predict(mix(table, np.where(is_swapped.T[owner], customer + n_usual, start)))

    return walks.effects(differs, own, usual, score, batch)


def _class_position(model: Any, pos_label: Any) -> int:
    classes = np.asarray(model.classes_).tolist()
    if len(classes) == 2:
        return classes.index(churn_label(model, pos_label, "explain"))
    if pos_label not in classes:
        raise ValueError(f"The model has the classes {classes}. Name one to explain as pos_label.")
    return classes.index(pos_label)


def _check_dense(X: Any, name: str) -> Any:
    X = np.array(X, dtype=object) if isinstance(X, list | tuple) else check_table(X)
    if issparse(X) or len(X.shape) != 2 or 0 in X.shape:
        raise ValueError(
            f"{name} must be a dense table with rows and columns, not a {type(X).__name__} of "
            f"shape {X.shape}. For one customer, pass X.iloc[[i]]; for sparse data, X.toarray()."
        )
    return X


def _like(X: Any, background: Any) -> Any:
    """Return the background with the columns of ``X``."""
    names, others = column_names(X), column_names(background)
    if type(X) is not type(background) or (names is None and X.shape[1] != background.shape[1]):
        raise TypeError(
            f"background must be a {type(X).__name__} with the {X.shape[1]} columns of X, not a "
            f"{type(background).__name__} of shape {background.shape}."
        )
    if missing := [name for name in names or [] if name not in (others or [])]:
        raise ValueError(f"background lacks the columns {missing}. Give it all those of X.")
    return background if names is None or names == others else select_columns(background, names)


def _name_players(columns: pd.Index, together: Mapping[Any, Sequence[Any]]) -> pd.Series:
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


def _spread(risk: Floats, size: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """Return at most ``size`` rows: one at random from each equal stretch of the sorted risks."""
    if len(risk) <= size:
        return np.arange(len(risk))
    places = (np.arange(size) + rng.random(size)) * len(risk) / size
    return np.argsort(risk, kind="stable")[places.astype(np.intp)]

"""Cross-validate many classifiers on many data sets."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from numbers import Integral
from os import PathLike
from typing import Any

from hetens._scoring.any_scorer import own_pos_label
from hetens._scoring.named import name_scorers
from hetens._utils.progress import progress
from hetens._utils.seeds import draw_seed
from hetens._utils.types import Seed
from hetens._utils.workers import Workers, each_warning_once
from hetens.comparison._datasets import read_dataset
from hetens.comparison._jobs import run_job
from hetens.comparison._models import check_model, named_labels
from hetens.comparison._plan import Plan
from hetens.comparison._result import ComparisonResult, collect, find
from hetens.comparison._scoring import PAPER_METRICS
from hetens.comparison._store import Record, Store
from hetens.exceptions import FitFailedWarning

_BLANK = dict.fromkeys(["score", "fit_time", "shared_fit_time", "error"])


def compare(
    models: Mapping[str, Any],
    datasets: Mapping[str, Any],
    *,
    scoring: Any = None,
    cv: Any = 5,
    results_dir: str | PathLike[str] | None = None,
    n_jobs: int | None = None,
    random_state: Seed = None,
    verbose: int = 0,
) -> ComparisonResult:
    """Score classifiers on the same folds of one or more data sets.

    A copy of each model is fitted on each fold's training rows, so a model that tunes itself,
    such as a ``GridSearchCV``, gets nested cross-validation. Ensembles that differ only in
    ``selector``, ``calibrator`` or ``scoring`` share one fit of their pool. A model that fails
    is recorded and warned of, and the rest go on.

    Parameters
    ----------
    models : dict of str to classifier
        Their ``random_state`` and ``pos_label`` parameters are filled in where they are None.
    datasets : dict of str to (X, y) or dict
        A dict holds ``X``, ``y`` and any of ``pos_label``, ``groups``, ``sample_weight`` and
        ``clv``. These reach the models and the scorers, with metadata routing on or off.
    scoring : str, scorer, list or dict, default=None
        Names in :mod:`hetens.metrics` or scikit-learn, or scorers; a dict names them. None is
        ``["roc_auc", "top_decile_lift", "accuracy", "f1", "empc"]``.
    cv : int, splitter or iterable, default=5
        The outer folds. A number gives shuffled, stratified folds that keep ``groups`` whole.
        Without ``groups``, a customer's rows, and copies from oversampling, are kept together.
    results_dir : str or path, default=None
        Where to keep each finished fit's scores. A rerun computes only what is missing, has
        failed, or has changed in its data, model, fold or metric.
    n_jobs : int, default=None
        How many fits run at once. For a cluster, call this inside
        ``joblib.parallel_config(backend="dask")``.
    random_state : int or RandomState, default=None
        Seeds the folds, and the models that have no seed of their own. With ``results_dir``,
        None acts as 0, so that a rerun resumes.
    verbose : int, default=0
        Above 0, shows a progress bar.

    Returns
    -------
    ComparisonResult

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from hetens.comparison import compare
    >>> models = {"logistic": LogisticRegression(), "bayes": GaussianNB()}
    >>> result = compare(models, {"toy": make_classification(random_state=0)}, random_state=0)
    >>> len(result.scores)  # 1 data set, 2 models, 5 folds, 5 metrics
    50
    """
    scorers = name_scorers(PAPER_METRICS if scoring is None else scoring)
    for argument, given in {"models": models, "datasets": datasets, "scoring": scorers}.items():
        _check_names(argument, given)
    for name, model in models.items():
        check_model(name, model)
    if isinstance(cv, str) or (isinstance(cv, Integral) and int(cv) < 2):
        raise ValueError(f"cv must be at least 2 folds, a splitter or a list of splits: {cv!r}.")
    store = None if results_dir is None else Store(results_dir)
    seed = _seed(0 if random_state is None and store else random_state)
    plans = list(_plans(dict(models), datasets, scorers, cv, seed, keyed=store is not None))

    index = [entry for plan in plans for entry in plan.index()]
    entries = {(entry["cell"], entry["metric"]): entry for entry in index}
    cells: dict[str, list[Record]] = {entry["cell"]: [] for entry in index}
    if store:
        store.start(index)
        cells = {key: store.read_cell(key) for key in cells}
    finished = _run(plans, _lacking(index, cells), n_jobs, verbose)
    with each_warning_once(), closing(finished):
        for key, outcomes in finished:
            cells[key] = [record for record in cells[key] if record["metric"] not in outcomes]
            cells[key] += [entries[key, name] | _BLANK | new for name, new in outcomes.items()]
            if store:
                store.write_cell(key, cells[key])

    result = collect(index, cells)
    _warn_of_failures(result)
    return result


def _check_names(argument: str, given: Any) -> None:
    if not isinstance(given, Mapping):
        example = "(X, y)" if argument == "datasets" else "model"
        raise TypeError(f"{argument} must be a dict, such as {{'name': {example}}}.")
    if not given:
        raise ValueError(f"{argument} is empty. Give at least one.")
    if not all(isinstance(name, str) for name in given):
        raise TypeError(f"The names in {argument} must be strings: {list(given)}.")


def _seed(random_state: Any) -> int:
    # An integer stays as it is, so that users can make the same folds themselves.
    return int(random_state) if isinstance(random_state, Integral) else draw_seed(random_state)


def _plans(
    models: dict[str, Any],
    datasets: Mapping[str, Any],
    scorers: dict[str, Any],
    cv: Any,
    seed: int,
    keyed: bool,
) -> Iterator[Plan]:
    labels = [label for model in models.values() for label in named_labels(model)]
    labels += [own_pos_label(scorer) for scorer in scorers.values()]
    cv = list(cv) if isinstance(cv, Iterable) else cv  # a generator would serve one data set only
    for name, given in datasets.items():
        try:
            data = read_dataset(given, list(models.values()), labels, cv, seed)
            yield Plan(name, data, models, scorers, seed, keyed)
        except (TypeError, ValueError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"Data set {name!r}: {error}") from error


def _lacking(index: list[Record], cells: dict[str, list[Record]]) -> dict[str, list[str]]:
    """Return the metrics that each cell has no score of. A failure may pass, so it is retried."""
    lacking = defaultdict(list)
    for entry in index:
        record = find(entry, cells)
        if record is None or record["error"]:
            lacking[entry["cell"]].append(entry["metric"])
    return dict(lacking)


def _run(plans: list[Plan], lacking: dict[str, list[str]], n_jobs: int | None, verbose: int) -> Any:
    """Yield each cell's key and outcomes as soon as its job ends."""
    workers = Workers(n_jobs)
    jobs = [(plan.data.X, job, workers.threads) for plan in plans for job in plan.jobs(lacking)]
    for outcomes in progress(workers.run(run_job, jobs), len(jobs), "Comparing", verbose):
        yield from outcomes.items()


def _warn_of_failures(result: ComparisonResult) -> None:
    failed = result.failures.drop_duplicates("model")
    if len(failed):
        lines = [f"{row.model!r} on {row.dataset!r}: {row.error}" for row in failed.itertuples()]
        warnings.warn(
            f"{len(failed)} model(s) failed, and lack some scores. The result's `failures` lists "
            "them all.\n" + "\n".join(lines),
            FitFailedWarning,
            stacklevel=3,
        )

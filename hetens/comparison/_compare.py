"""Cross-validate many classifiers on many data sets."""

from collections.abc import Collection, Generator, Iterable, Mapping
from contextlib import closing
from numbers import Integral
from os import PathLike

from sklearn.base import BaseEstimator

from hetens._members.parts import fitted_parts, is_fitted
from hetens._scoring.registry import name_scorers
from hetens._utils.filters import warn
from hetens._utils.progress import progress
from hetens._utils.seeds import draw_seed
from hetens._utils.types import Folds, Scoring, Seed
from hetens._utils.workers import Workers
from hetens.comparison._design import Dataset, Design
from hetens.comparison._fold import Job
from hetens.comparison._results import INDEX, ComparisonResult, Record, Store
from hetens.exceptions import FitFailedWarning, LeakageWarning, SettingWarning

_PAPER_METRICS = ("roc_auc", "top_decile_lift", "accuracy", "f1", "empc")


def compare(
    models: Mapping[str, BaseEstimator],
    datasets: Mapping[str, Dataset],
    *,
    scoring: Scoring | Collection[Scoring] | Mapping[str, Scoring] = None,
    cv: Folds = 5,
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
    scorers = name_scorers(_PAPER_METRICS if scoring is None else scoring)
    for argument, given in {"models": models, "datasets": datasets, "scoring": scorers}.items():
        _check_names(argument, given)
    for name, model in models.items():
        _check_model(name, model)
    if isinstance(cv, str) or (isinstance(cv, Integral) and int(cv) < 2):
        raise ValueError(f"cv must be at least 2 folds, a splitter or a list of splits: {cv!r}.")
    cv = list(cv) if isinstance(cv, Iterable) else cv  # a generator would serve one data set only
    store = Store(results_dir)
    random_state = 0 if random_state is None and store.folder else random_state
    # An integer stays as it is, so that users can make the same folds themselves.
    seed = int(random_state) if isinstance(random_state, Integral) else draw_seed(random_state)

    design = Design(models, scorers, cv, seed, store)
    for name, dataset in datasets.items():
        try:
            design.add(name, dataset)
        except (TypeError, ValueError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"Data set {name!r}: {error}") from error
    store.write(INDEX, design.index)
    with closing(_run(design, n_jobs, verbose)) as finished:
        for records in finished:
            store.update(records)

    result = store.result()
    _warn_of_failures(result)
    return result


def _check_names(argument: str, given: object) -> None:
    if not isinstance(given, Mapping):
        example = "(X, y)" if argument == "datasets" else "model"
        raise TypeError(f"{argument} must be a dict, such as {{'name': {example}}}.")
    if not given:
        raise ValueError(f"{argument} is empty. Give at least one.")
    if not all(isinstance(name, str) for name in given):
        raise TypeError(f"The names in {argument} must be strings: {list(given)}.")


def _check_model(name: str, model: BaseEstimator) -> None:
    if isinstance(model, type) or not hasattr(model, "fit"):
        raise TypeError(f"Model {name!r} must be an instance of a classifier, not {model!r}.")
    if fitted_parts(model):
        warn(
            f"Model {name!r} is frozen or prefit, wholly or in part, so it does not learn inside "
            "the folds. Its scores are too good if it was trained on any of these rows. Compare "
            "it on fresh rows only, or pass it unfitted.",
            LeakageWarning,
        )
    elif is_fitted(model):
        message = f"Model {name!r} is already fitted. A copy of it will be refitted in each fold."
        warn(message, SettingWarning)


def _run(design: Design, n_jobs: int | None, verbose: int) -> Generator[list[Record], None, None]:
    """Yield each cell's new records as soon as its job ends."""
    workers = Workers(n_jobs)
    jobs = [(job, X, workers.threads) for X, job in design.jobs]
    for cells in progress(workers.run(Job.run, jobs), len(jobs), "Comparing", verbose):
        yield from cells


def _warn_of_failures(result: ComparisonResult) -> None:
    failed = result.failures.drop_duplicates("model")
    if len(failed):
        lines = [f"{row.model!r} on {row.dataset!r}: {row.error}" for row in failed.itertuples()]
        warn(
            f"{len(failed)} model(s) failed, and lack some scores. The result's `failures` lists "
            "them all.\n" + "\n".join(lines),
            FitFailedWarning,
        )

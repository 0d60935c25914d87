"""Ready-made pools, and the preprocessing that their members share."""

from collections.abc import Callable
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline

from hetens._members.libraries import CATBOOST, LIGHTGBM
from hetens._utils.versions import logistic_penalty
from hetens.pool._names import Members
from hetens.pool._presets.averaged_mlp import AveragedMLPClassifier
from hetens.pool._presets.paper import N_CANDIDATES, paper_pool
from hetens.preprocessing import (
    LinearScoreAdder,
    PaperPreprocessor,
    PiecewiseLinearEncoder,
    TableEncoder,
)


def make_pool(
    preset: str = "default", *, n_candidates: int | None = N_CANDIDATES, scoring: Any = None
) -> Members:
    """Return a preset's members, as new ``(name, estimator)`` pairs to edit.

    Parameters
    ----------
    preset : {"fast", "default", "best", "paper"}, default="default"
        Which pool. Its members expect the output of :func:`make_preprocessor`. ``"best"`` and
        ``"paper"`` need the ``boosting`` extra.
    n_candidates : int or None, default=6
        For ``"paper"``: the most settings that a member tries. 1 skips the search, and None
        searches the paper's whole grids.
    scoring : str or scorer, default=None
        For ``"paper"``: what that search maximises. None is AUC.

    Returns
    -------
    list of (str, estimator)
        Unfitted members, without seeds: the ensemble gives them theirs.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from hetens import HeterogeneousEnsembleClassifier
    >>> from hetens.pool import make_pool, make_preprocessor
    >>> members = [*make_pool("fast"), ("bayes", GaussianNB())]
    >>> model = HeterogeneousEnsembleClassifier(members, preprocessor=make_preprocessor("fast"))
    """
    _check_preset(preset)
    if preset == "paper":
        return paper_pool(n_candidates, scoring)
    if n_candidates != N_CANDIDATES or scoring is not None:
        raise ValueError(
            f"The {preset!r} pool tunes nothing. Give n_candidates and scoring only for 'paper'."
        )
    return _POOLS[preset]()


def make_preprocessor(preset: str = "default") -> BaseEstimator:
    """Return the step that turns a raw table into what a preset's members take.

    Parameters
    ----------
    preset : {"fast", "default", "best", "paper"}, default="default"
        Which pool the step is for.

    Returns
    -------
    TableEncoder or PaperPreprocessor
        Unfitted. Its output is dense, finite and scaled, so it suits added members too. That of
        ``"paper"`` keeps the columns' names and units.

    Examples
    --------
    >>> from hetens.pool import make_preprocessor
    >>> make_preprocessor("default")
    TableEncoder()
    """
    _check_preset(preset)
    if preset == "paper":
        return PaperPreprocessor().set_output(transform="pandas")
    return TableEncoder()


def _check_preset(preset: str) -> None:
    if not isinstance(preset, str) or preset not in _POOLS:
        raise ValueError(f"Unknown preset {preset!r}. The presets are {list(_POOLS)}.")


def _fast() -> Members:
    return [
        ("logistic", _logistic()),
        ("additive", _additive()),
        ("boosting", _boosting(max_depth=5, max_iter=160, max_features=0.3, l2_regularization=5)),
        ("network", AveragedMLPClassifier(n_steps=250)),
    ]


def _default() -> Members:
    shallow = _boosting(max_depth=4, max_iter=175, max_features=0.4, l2_regularization=10)
    deep = _boosting(max_depth=6, max_iter=250, max_features=0.3, l2_regularization=3)
    return [
        ("logistic", _logistic()),
        ("additive", _additive()),
        ("shallow_boosting", Pipeline([("score_column", LinearScoreAdder()), ("model", shallow)])),
        ("deep_boosting", deep),
        ("network", AveragedMLPClassifier(n_networks=2)),
    ]


def _best() -> Members:
    # The cap on leaves keeps the forest's size the same for any number of rows.
    forest = ExtraTreesClassifier(80, min_samples_leaf=2, max_features=0.3, max_leaf_nodes=1024)
    lightgbm = LIGHTGBM.make(
        n_estimators=400,
        learning_rate=0.025,
        num_leaves=12,
        colsample_bynode=0.5,
        min_child_samples=10,
        reg_lambda=3,
        subsample=0.8,
        subsample_freq=1,
    )
    members = dict(_default()) | {
        "network": AveragedMLPClassifier(n_steps=600, n_networks=4),
        "extra_trees": forest,
        "lightgbm": lightgbm,
        "catboost": CATBOOST.make(n_estimators=700, learning_rate=0.025),
    }
    return list(members.items())


def _logistic() -> LogisticRegression:
    return LogisticRegression(solver="lbfgs", max_iter=2000, **logistic_penalty(3.0))


def _additive() -> Pipeline:
    return Pipeline([("pieces", PiecewiseLinearEncoder(n_pieces=10)), ("model", _logistic())])


def _boosting(**params: float) -> HistGradientBoostingClassifier:
    # No early stopping: its stratified split fails on a class of one row, and changes with the
    # names of the classes. The selector guards against a member that overfits.
    return HistGradientBoostingClassifier(
        learning_rate=0.08, max_leaf_nodes=20, min_samples_leaf=5, early_stopping=False, **params
    )


_POOLS: dict[str, Callable[[], Members]] = {
    "fast": _fast,
    "default": _default,
    "best": _best,
    "paper": paper_pool,
}

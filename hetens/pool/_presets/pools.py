"""Ready-made pools, and the preprocessing that their members share."""

from collections.abc import Callable

from sklearn.base import BaseEstimator

from hetens._members.listing import Members
from hetens._utils.types import Scoring
from hetens.pool._presets.members import best, default, fast
from hetens.pool._presets.paper import N_CANDIDATES, paper_pool
from hetens.preprocessing import PaperPreprocessor, TableEncoder


def make_pool(
    preset: str = "default", *, n_candidates: int | None = N_CANDIDATES, scoring: Scoring = None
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


_POOLS: dict[str, Callable[[], Members]] = {
    "fast": fast,
    "default": default,
    "best": best,
    "paper": paper_pool,
}

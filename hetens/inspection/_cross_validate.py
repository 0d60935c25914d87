"""An honest score for a blend, from the held-out scores that the ensemble already has."""

from collections.abc import Collection, Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.parallel import Parallel, delayed

from hetens._blending.held_out import HeldOut
from hetens._rows.folds import folds_in_time, random_folds
from hetens._scoring.objective import is_ranking
from hetens._scoring.registry import name_scorers
from hetens._scoring.resampling import Bootstrap, check_enough, score_columns
from hetens._tables.notes import warn_of
from hetens._utils.filters import DistinctWarnings
from hetens._utils.progress import progress
from hetens._utils.types import Floats, Scoring
from hetens.inspection._arguments import find_ensemble, tails
from hetens.metrics import get_scorer
from hetens.selectors import SELECTORS

Selector: TypeAlias = str | BaseEstimator
Selectors: TypeAlias = Selector | Collection[Selector] | Mapping[str, Selector]

_N_RESAMPLES, _N_PROBED = 1000, 500
_COLUMNS = ("score", "low", "high", "n_members", "lead", "lead_low", "lead_high")


def cross_validate_blend(
    model: BaseEstimator,
    selectors: Selectors | None = None,
    *,
    scoring: Scoring = None,
    level: float = 0.95,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> pd.DataFrame:
    """Estimate how the blend will score on new customers, without spare rows or any refit.

    The members' out-of-fold scores are split into five folds, or ten under 2,000 rows. For each,
    the calibrators and the selector are fitted on the others, so no row is scored by a blend that
    was chosen on it. Groups stay whole, and where the ensemble's folds follow time, a blend is
    chosen on earlier rows only.

    Parameters
    ----------
    model : HeterogeneousEnsembleClassifier
        Fitted and not pruned. It may be at the end of a pipeline or search.
    selectors : "all", str, selector, list or dict, default=None
        The selectors to try, as aliases or instances; a dict names them. None is the model's own.
    scoring : str or scorer, default=None
        What to measure, and what the searches among ``selectors`` maximise. None is the model's
        ``scoring``, or else AUC.
    level : float, default=0.95
        The confidence level of the bootstrap intervals.
    n_jobs : int, default=None
        How many selectors are fitted at once.
    verbose : int, default=0
        Above 0, shows a progress bar.

    Returns
    -------
    DataFrame
        A row for each selector, in the order given. Higher scores are always better.

        - ``score``, ``low``, ``high``: the cross-fitted score and its interval.
        - ``n_members``: how many members it selected, on average over the folds.
        - ``lead``, ``lead_low``, ``lead_high``: its lead over the best single member, on the same
          rows. That member is chosen on the other folds too.

        The intervals are NaN where those of :func:`evaluate` would be.

    See Also
    --------
    evaluate : Score a model on fresh rows.
    hetens.plots.SelectorScoresDisplay : Draw the result.

    Examples
    --------
    >>> from hetens import HeterogeneousEnsembleClassifier
    >>> from hetens.datasets import make_churn
    >>> from hetens.inspection import cross_validate_blend
    >>> X, y, clv = make_churn(600, random_state=0)
    >>> model = HeterogeneousEnsembleClassifier("fast", cv=2, random_state=0).fit(X, y)
    >>> cross_validate_blend(model, ["nnbl", "best"]).loc["best", "n_members"].item()
    1.0
    """
    bounds = tails(level)
    held_out = HeldOut(find_ensemble(model, None, "cross_validate_blend")[0], scoring)
    measure = "roc_auc" if held_out.scoring is None else held_out.scoring
    scorer, rows = get_scorer(measure), held_out.rows
    if selectors is None:
        chosen = {_name(held_out.own_selector): held_out.own_selector}
    else:
        chosen = {name: held_out.resolve(s) for name, s in _name_selectors(selectors).items()}
    score_columns(held_out.scores.clip(0, 1), rows, scorer)  # refuses a bad metric before the work

    follows_time = rows.order is not None and np.ptp(rows.order) > 0
    folds = folds_in_time(rows) if follows_time else random_folds(rows, held_out.seed)
    # Every fold's blend also scores the same few rows, which shows how much they differ.
    probe = np.arange(0, len(rows.codes), len(rows.codes) // _N_PROBED + 1)
    asked = [(train, np.r_[probe, test]) for train, test in folds]
    with DistinctWarnings().held_back():
        calibrated = [held_out.calibrate(train) for train, _ in folds]
        jobs = [
            delayed(held_out.blend)(selector, P, *fold, keeps_order=is_ranking(scorer))
            for P, fold in zip(calibrated, asked, strict=True)
            for selector in chosen.values()
        ]
        results = Parallel(n_jobs, return_as="generator" if verbose else "list")(jobs)
        outputs, sizes = zip(*progress(results, len(jobs), "Selecting", verbose), strict=True)
    by_fold = []  # each selector's predictions, and then the best member's
    for i, (P, (train, wanted)) in enumerate(zip(calibrated, asked, strict=True)):
        best = P[wanted, score_columns(P[train], rows.take(train), scorer).argmax()]
        by_fold.append(np.stack([*outputs[i * len(chosen) : (i + 1) * len(chosen)], best], axis=1))
    if is_ranking(scorer) and len(rows.classes) == 2:
        by_fold = [np.apply_along_axis(_as_places, 0, found, len(probe)) for found in by_fold]
    probed = np.stack([predictions[: len(probe)] for predictions in by_fold])
    predictions = np.concatenate([predictions[len(probe) :] for predictions in by_fold])
    scored = rows.take(np.concatenate([test for _, test in folds]))
    warn_of(check_enough(scored))
    bootstrap = Bootstrap(scored, _N_RESAMPLES, held_out.seed)
    score, resampled = bootstrap.scores(predictions, scorer)
    # A lead may well be exactly 0, so its interval is blank only where that of the score is.
    is_blank = np.isnan(bootstrap.interval(resampled[:, :-1], bounds))

    def interval(value: Floats, draws: Floats, probed: Floats) -> Floats:
        widening = 1 if follows_time else np.sqrt(1 + _instability(probed))
        ends = value + widening * (bootstrap.quantiles(draws, bounds) - value)
        return np.where(is_blank, np.nan, ends)

    own = score[:-1], resampled[:, :-1], probed[:, :, :-1]
    lead = own[0] - score[-1], own[1] - resampled[:, -1:], own[2] - probed[:, :, -1:]
    n_members = np.reshape(sizes, (len(folds), -1)).mean(axis=0)
    values = own[0], *interval(*own), n_members, lead[0], *interval(*lead)
    table = pd.DataFrame(np.transpose(values), pd.Index([*chosen], name="selector"), _COLUMNS)
    table.attrs["scoring"] = next(iter(name_scorers(measure)))
    return table


def _name_selectors(selectors: Selectors) -> Mapping[str, Selector]:
    if isinstance(selectors, str):
        selectors = [*SELECTORS] if selectors == "all" else [selectors]
    if not isinstance(selectors, Mapping):
        items = [*selectors] if isinstance(selectors, Collection) else [selectors]
        names = [_name(item) for item in items]
        selectors = {
            name if names.count(name) == 1 else f"{name}-{names[: i + 1].count(name)}": item
            for i, (name, item) in enumerate(zip(names, items, strict=True))
        }
    if not selectors:
        raise ValueError("selectors is empty. Give at least one, or None for the model's own.")
    return selectors


def _name(selector: Selector) -> str:
    aliases: dict[type, str] = {kind: alias for alias, kind in SELECTORS.items()}
    kind = type(selector)
    return selector if isinstance(selector, str) else aliases.get(kind, kind.__name__)


def _as_places(scores: Floats, n_probed: int) -> Floats:
    """Return each score's place, from 0 to 1, among the first ones.

    The folds' blends rank on scales of their own, and pooling those would lower the score.
    """
    known, counts = np.unique(scores[:n_probed], return_counts=True)
    places = (counts.cumsum() - counts / 2) / n_probed
    return np.interp(scores, np.r_[-1e-9, known, 1 + 1e-9], np.r_[0, places, 1])


def _instability(probed: Floats) -> Floats:
    """Return the share of each model's predictions that is owed to the luck of its training rows.

    Each row helps to choose the blends that score the others, so such luck counts twice in the
    score's variance (Bengio & Grandvalet 2004), where a bootstrap counts it once. The share is a
    jackknife's, from ``probed[fold, row, model]``.
    """
    centred = (probed - probed.mean(axis=1, keepdims=True)).swapaxes(0, 2)
    luck = (len(probed) - 1) * centred.var(axis=2).reshape(len(centred), -1).mean(axis=1)
    total = (centred**2).reshape(len(centred), -1).mean(axis=1)
    return np.minimum(luck / np.maximum(total, np.finfo(float).tiny), 1)

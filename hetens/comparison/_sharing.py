"""One fit of a pool for all the ensembles that differ only in what follows it."""

from copy import copy
from typing import Any

from sklearn.pipeline import Pipeline

from hetens._blending import prediction
from hetens._blending.choices import resolve_churn
from hetens._rows.labelled import LabelledRows
from hetens.ensemble import HeterogeneousEnsembleClassifier


def shared_part(model: Any, rows: LabelledRows) -> Any:
    """Return an ensemble, or a pipeline that ends in one, with a plain blend; else None.

    The plain blend is quick and suits every pool, so no model's selector can fail the others.
    """
    ensemble = _last(model)
    # A subclass may do more in fit than with_selector would repeat.
    if type(ensemble) is not HeterogeneousEnsembleClassifier:
        return None
    try:
        churn = resolve_churn(rows.classes, ensemble.pos_label, ensemble.selector, ensemble.scoring)
    except ValueError:
        return None  # its own fit will report this
    plain = copy(ensemble)
    plain.selector, plain.calibrator, plain.scoring = "avgs", "sigmoid", None
    plain.pos_label = churn
    return _with_last(model, plain)


def remembering(fitted: Any, X: Any) -> Any:
    """Return a fitted shared part whose members predict ``X`` once for all its ensembles."""
    return _with_last(fitted, prediction.remembering(_last(fitted), X))


def complete(fitted: Any, model: Any) -> Any:
    """Return what fitting ``model`` would, from the fit of its shared part."""
    wanted = _last(model)
    ensemble = _last(fitted).with_selector(
        wanted.selector, scoring=wanted.scoring, calibrator=wanted.calibrator
    )
    return _with_last(fitted, ensemble)


def _last(model: Any) -> Any:
    return model.steps[-1][1] if type(model) is Pipeline else model


def _with_last(model: Any, last: Any) -> Any:
    if type(model) is not Pipeline:
        return last
    pipeline = copy(model)
    pipeline.steps = [*model.steps[:-1], (model.steps[-1][0], last)]
    return pipeline

"""The steps that migrate an ensemble, its pool and its blend."""

from dataclasses import replace
from pkgutil import resolve_name

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.model_selection import TimeSeriesSplit

_OF_THE_POOL = ("codes", "metadata", "copies", "seed", "pairs")


def unpack_the_report(pool: BaseEstimator) -> None:
    if not isinstance(pool.report, dict):
        vars(pool)["report"] = pool.report.to_dict("index")


def join_the_blend(ensemble: BaseEstimator) -> None:
    state = vars(ensemble)
    if "selector_" in state:
        parts = [state.pop(name) for name in ("calibrators_", "selector_", "blend_calibrator_")]
        # By its public path, as a pickle finds it.
        state["blend_"] = resolve_name("hetens.ensemble:FittedBlend")(
            *parts, state["pool_"].positive
        )
        del state["weights_"], state["support_"]


def add_the_order(ensemble: BaseEstimator) -> None:
    is_timed = "_codes" in vars(ensemble) and isinstance(ensemble.cv, TimeSeriesSplit)
    if is_timed and ensemble.pool_.order is None:
        vars(ensemble.pool_)["order"] = np.arange(len(ensemble._codes))


def add_the_reverse_ratio(blend: BaseEstimator) -> None:
    vars(blend).setdefault("reverse_ratio", blend.balancing_ratio)


def add_the_record(ensemble: BaseEstimator) -> None:
    """Measure the blend on its held-out rows."""
    has_rows = "pool_" in vars(ensemble) and ensemble.pool_.codes is not None
    if has_rows and len(ensemble.classes_) == 2 and ensemble.blend_.reliability is None:
        measured = ensemble.with_selector(ensemble.selector).blend_
        for name in ("reliability", "balancing_ratio", "reverse_ratio"):
            vars(ensemble.blend_)[name] = getattr(measured, name)


def hand_the_rows_to_the_pool(ensemble: BaseEstimator) -> None:
    state = vars(ensemble)
    if "pool_" in state:
        moved = {name: state.pop(f"_{name}", None) for name in _OF_THE_POOL}
        if state.pop("_reads_once") and moved["pairs"] is None:
            moved["pairs"] = np.empty((0, 5))
        # In a copy, since ensembles that share their pool may differ in their CLV.
        state["pool_"] = replace(state["pool_"], **moved)

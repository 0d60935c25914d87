"""The steps that migrate an ensemble, its pool and its blend."""

from pkgutil import resolve_name
from typing import Any

import numpy as np
from sklearn.model_selection import TimeSeriesSplit


def unpack_the_report(pool: Any) -> None:
    if not isinstance(pool.report, dict):
        vars(pool)["report"] = pool.report.to_dict("index")


def join_the_blend(ensemble: Any) -> None:
    state = vars(ensemble)
    if "selector_" in state:
        parts = [state.pop(name) for name in ("calibrators_", "selector_", "blend_calibrator_")]
        # By its public path, as a pickle finds it.
        state["blend_"] = resolve_name("hetens.ensemble:FittedBlend")(
            *parts, state["pool_"].positive
        )
        del state["weights_"], state["support_"]


def add_the_order(ensemble: Any) -> None:
    is_timed = "_codes" in vars(ensemble) and isinstance(ensemble.cv, TimeSeriesSplit)
    if is_timed and ensemble.pool_.order is None:
        vars(ensemble.pool_)["order"] = np.arange(len(ensemble._codes))


def add_the_reverse_ratio(blend: Any) -> None:
    vars(blend).setdefault("reverse_ratio", blend.balancing_ratio)


def add_the_record(ensemble: Any) -> None:
    """Measure the blend on its held-out rows. This runs today's code, so it stays the last row."""
    has_rows = "_codes" in vars(ensemble) and len(ensemble.classes_) == 2
    if has_rows and ensemble.blend_.reliability is None:
        measured = ensemble.with_selector(ensemble.selector).blend_
        for name in ("reliability", "balancing_ratio", "reverse_ratio"):
            vars(ensemble.blend_)[name] = getattr(measured, name)


def hand_the_rows_to_the_pool(ensemble: Any) -> None:
    pass

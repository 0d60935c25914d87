"""Which settings of a grid to try, and which of them one fit can stand for."""

from collections.abc import Mapping, Sequence
from itertools import product
from math import prod
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator

from hetens._members.label_encoded import LabelEncodedClassifier
from hetens._members.libraries import library_of
from hetens._members.parts import own_params
from hetens._utils.parameters import check_count
from hetens._utils.types import Floats, Params, Table
from hetens._utils.wrappers import input_of_last_step, steps

Setting = dict[str, Any]

_MAX_SETTINGS = 2000


def choose_candidates(
    grid: Mapping[str, Sequence[object]], own: Params, cap: int | None
) -> list[Setting]:
    """Return at most ``cap`` settings. The first is ``own``, or the middle where that is off grid.

    Each further one is that which brings the grid's points closest to a chosen one (greedy
    k-medoids). Random draws would cluster, and the farthest points are the useless corners.
    """
    axes = {name: _check_values(name, values) for name, values in grid.items()}
    size = prod(map(len, axes.values()))
    if size > _MAX_SETTINGS:
        raise ValueError(
            f"param_grid has {size:,} settings, and the limit is {_MAX_SETTINGS:,}. "
            "Thin it out, or use RandomizedSearchCV."
        )
    points = list(product(*(range(len(values)) for values in axes.values())))
    start = tuple(
        values.index(own[name]) if name in own and own[name] in values else len(values) // 2
        for name, values in axes.items()
    )
    chosen = [points.index(start)]
    if cap is None or cap >= size:
        chosen += [i for i in range(size) if i != chosen[0]]
    else:
        # Counted in steps along the axes, distances are exact, and ties fall alike everywhere.
        distance = cdist(points, points, "sqeuclidean")
        while len(chosen) < cap:
            nearest = distance[chosen].min(axis=0)
            chosen.append(int(np.minimum(distance, nearest).sum(axis=1).argmin()))
    return [
        {name: axes[name][step] for name, step in zip(axes, points[i], strict=True)} for i in chosen
    ]


def _check_values(name: str, values: object) -> list[object]:
    if isinstance(values, str) or not isinstance(values, Sequence | np.ndarray) or not len(values):
        raise ValueError(f"param_grid[{name!r}] must be a non-empty list, not {values!r}.")
    return values.tolist() if isinstance(values, np.ndarray) else list(values)


def check_search(tuned: BaseEstimator, n_rows: int) -> None:
    """Refuse a ``TunedClassifier`` whose settings cannot work, or not on so many rows."""
    name = type(tuned.estimator).__name__
    for limit in ("n_candidates", "max_rows"):
        if getattr(tuned, limit) is not None:
            check_count(getattr(tuned, limit), limit)
    if tuned.max_rows is not None and n_rows > tuned.max_rows:
        raise ValueError(
            f"X has {n_rows:,} rows, and this model's limit is max_rows={tuned.max_rows:,}. "
            "Fit on a sample, leave it out (on_error='drop' does so in an ensemble), or raise "
            "max_rows and wait."
        )
    if not isinstance(tuned.param_grid, Mapping):
        raise TypeError(f"param_grid must be one dict of lists, not {tuned.param_grid!r}.")
    if not hasattr(tuned.estimator, "predict_proba"):
        raise TypeError(f"{name} has no predict_proba. Wrap it in CalibratedClassifierCV.")
    staged, last = tuned.staged_param, _last_step(tuned.estimator)
    if staged is not None and not (
        staged in tuned.param_grid and library_of(last).has_stages(last)
    ):
        raise ValueError(
            f"staged_param={staged!r} must be in param_grid, and {name} must be able to "
            "predict after each iteration. Set it to None to fit each setting separately."
        )


def stages_equal_fits(model: BaseEstimator, staged: str) -> bool:
    """Tell a fitted model whose stages are what lower values of ``staged`` would give."""
    last, (path, _, name) = _last_step(model), staged.rpartition("__")
    library, params = library_of(last), own_params(last)
    if without_numbering(model.get_params().get(path) if path else model) is not last:
        return False
    can_share = library.has_stages(last) and not library.stops_early(last, params)
    return can_share and library.stages_equal_fits(last, params, name)


def predict_stages(model: BaseEstimator, X: Table, counts: list[int]) -> list[Floats]:
    """Return the probabilities after each count of iterations. The most is the model's own."""
    if len(set(counts)) == 1:
        return [library_of(model).probabilities(model, X)] * len(counts)
    last = _last_step(model)
    return library_of(last).stages(last, input_of_last_step(model, X), counts)


def without_numbering(model: BaseEstimator) -> BaseEstimator:
    """Drop the wrapper that numbers the classes, which leaves the columns in sorted order."""
    is_sorted = isinstance(model, LabelEncodedClassifier) and model.pos_label is None
    return getattr(model, "estimator_", model) if is_sorted else model


def _last_step(model: BaseEstimator) -> BaseEstimator:
    return without_numbering(steps(model)[-1])

"""Choose which settings of a grid to try."""

from collections.abc import Mapping, Sequence
from itertools import product
from math import prod
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

_MAX_SETTINGS = 2000


def choose_candidates(
    grid: Mapping[str, Sequence[Any]], own: Mapping[str, Any], cap: int | None
) -> list[dict[str, Any]]:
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


def _check_values(name: str, values: Any) -> list[Any]:
    if isinstance(values, str) or not isinstance(values, Sequence | np.ndarray) or not len(values):
        raise ValueError(f"param_grid[{name!r}] must be a non-empty list, not {values!r}.")
    return values.tolist() if isinstance(values, np.ndarray) else list(values)

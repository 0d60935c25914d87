"""What dates say beyond their place in time: the season, the weekday, and the gaps between them."""

from itertools import combinations

import numpy as np

from hetens._utils.types import Floats

Feature = tuple[str, int, int]  # its kind, and the positions of the one or two columns it reads

_CYCLES = {"season": 365.2425, "weekday": 7.0}
_PHASES = {"season": 0.0, "weekday": 3.0}  # day 0 is the first of January, and a Thursday
_MAX_PAIRED = 5


def choose_features(table: Floats, dates: list[int], *, are_ages: bool) -> list[Feature]:
    """Return the features to derive from these columns, which hold ages or days since 1970."""
    # Within under two cycles, a phase only repeats the timeline, and would send next January's
    # customers back to where last January's were.
    features = [
        (kind, j, j)
        for j in dates
        for kind, days in _CYCLES.items()
        if not are_ages and np.fmax.reduce(table[:, j]) - np.fmin.reduce(table[:, j]) >= 2 * days
    ]
    return features + [("gap", i, j) for i, j in combinations(dates[:_MAX_PAIRED], 2)]


def derive(table: Floats, features: list[Feature]) -> list[Floats]:
    """Return each feature's values, in days."""
    return [
        table[:, j] - table[:, i]
        if kind == "gap"
        else np.floor((table[:, j] + _PHASES[kind]) % _CYCLES[kind])
        for kind, i, j in features
    ]


def feature_names(stems: list[str], features: list[Feature]) -> list[str]:
    return [
        f"{stems[i]}_to_{stems[j]}" if kind == "gap" else f"{stems[j]}_{kind}"
        for kind, i, j in features
    ]

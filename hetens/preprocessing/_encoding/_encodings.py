"""Encode one cleaned column. What is learnt is a plain dict."""

import re
from typing import Any

import numpy as np

from hetens._tables.cells import has_two_values
from hetens._utils.deadline import check_deadline
from hetens._utils.types import Floats
from hetens.preprocessing._encoding._target import category_effects, category_rows

_LINEAR_RANGE = 3.0  # in spreads from the median; the scale turns logarithmic beyond it


def weighted_quantiles(values: Floats, levels: Any, weights: Floats | None) -> Any:
    """Return quantiles that are among the values, with a weight of 2 equal to a repeated row."""
    return np.quantile(values, levels, weights=weights, method="inverted_cdf")


def learn_encoding(
    values: Floats,
    categories: list[str] | None,
    targets: Floats | None,
    weights: Floats | None,
    max_categories: int,
) -> dict[str, Any]:
    """Return how to encode a column of numbers, or of positions among ``categories``."""
    check_deadline()
    if categories is None or len(categories) <= 2:
        return _fill_pairs(values, weights, learn_scale(values, weights))
    if len(categories) > max_categories and targets is not None:
        return {"effects": category_effects(values, len(categories), targets, weights)}
    totals = np.bincount(category_rows(values, len(categories)), weights, len(categories) + 1)
    common = np.sort(np.argsort(-totals[:-1], kind="stable")[:max_categories])
    return {"codes": common, "labels": [categories[code] for code in common]}


def learn_scale(values: Floats, weights: Floats | None) -> dict[str, Any]:
    """Return how to encode a column of numbers."""
    counted = np.ones(len(values), dtype=bool) if weights is None else weights > 0
    blank = np.isnan(values)

    def quantile(sample: Floats, level: float, rows: Any, default: float) -> float:
        if not rows.any():
            return default
        row_weights = None if weights is None else weights[rows]
        return float(weighted_quantiles(sample[rows], level, row_weights))

    centre = quantile(values, 0.5, counted & ~blank, 0.0)
    distance = np.abs(values - centre)
    # 68% of a normal sample lies within one standard deviation. Leaving out the rows at the median
    # gives a spread to columns that are mostly zero.
    spread = quantile(distance, 0.68, counted & (distance > 0), 1.0)
    flag_blanks = bool((blank & counted).any())
    return {"centre": centre, "spread": spread, "flag_blanks": flag_blanks, "fill": 0.0}


def _fill_pairs(values: Floats, weights: Floats | None, scale: dict[str, Any]) -> dict[str, Any]:
    """Put a blank between a column's only two values: their median is just the commoner one."""
    counted = values if weights is None else values[weights > 0]
    if scale["flag_blanks"] or not has_two_values(counted):
        return scale
    return scale | {"fill": float(np.average(encode(values, scale)[0], weights=weights))}


def encode(values: Floats, encoding: dict[str, Any]) -> np.ndarray:
    """Return a column's features, of shape (n_features, n_samples)."""
    check_deadline()
    if "effects" in encoding:
        effects = encoding["effects"]
        return effects[category_rows(values, len(effects) - 1)].T
    if "codes" in encoding:
        return encoding["codes"][:, None] == values
    blank = np.isnan(values)
    with np.errstate(over="ignore"):
        scaled = (values - encoding["centre"]) / (_LINEAR_RANGE * encoding["spread"])
    scaled = np.where(blank, encoding["fill"], _LINEAR_RANGE * np.arcsinh(scaled.clip(-1e12, 1e12)))
    return np.array([scaled, blank]) if encoding["flag_blanks"] else scaled[None]


def encoded_names(stem: str, encoding: dict[str, Any]) -> list[str]:
    """Return the names of a column's features."""
    if "effects" in encoding:
        names = [f"{stem}_rate{i}" for i in range(encoding["effects"].shape[1])]
    elif "codes" in encoding:
        names = [f"{stem}_{label}" for label in encoding["labels"]]
    else:
        names = [stem, f"{stem}_blank"] if encoding["flag_blanks"] else [stem]
    return names


def distinct_names(names: list[str]) -> np.ndarray:
    """Return names that all differ, without the signs that boosters refuse."""
    found: dict[str, None] = {}
    for name in (re.sub(r'[][<>{}:,"\s]', "_", name) for name in names):
        while name in found:
            name += "_"
        found[name] = None
    return np.array(list(found), dtype=object)

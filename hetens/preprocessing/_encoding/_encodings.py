"""Encode one cleaned column. What is learnt is a plain dict."""

import re
from typing import Any

import numpy as np

from hetens._tables.cells import has_two_values
from hetens._utils.deadline import check_deadline
from hetens._utils.types import Floats, Indices, Mask
from hetens.preprocessing._encoding._rates import Rates

_LINEAR_RANGE = 3.0  # in spreads from the median; the scale turns logarithmic beyond it

# How to encode a column: by "effects", by one-hot "codes", by a "centre" and a "spread", or by
# "blanks" and "words".
Encoding = dict[str, Any]


def learn_encoding(
    values: Floats, categories: list[str] | None, weights: Floats | None, max_categories: int
) -> Encoding:
    """Return how to encode, without labels, numbers or positions among ``categories``."""
    if categories is None or len(categories) <= 2:
        return _fill_pairs(values, weights, learn_scale(values, weights))
    totals = np.bincount(category_rows(values, len(categories)), weights, len(categories) + 1)
    common = np.sort(np.argsort(-totals[:-1], kind="stable")[:max_categories])
    return {"codes": common, "labels": [categories[code] for code in common]}


def learn_effects(values: Floats, n_categories: int, rates: Rates) -> tuple[Encoding, Floats]:
    """Return how to encode by class rates, and the training rows' own, from the other folds."""
    check_deadline()
    cells = category_rows(values, n_categories)
    effects, own = rates.of_cells(cells, n_categories + 1), rates.folded(cells)
    effects[:, -1] = own[:, cells == n_categories] = 0  # for blanks and unseen categories
    # From the rarest class on. The commonest one's rate follows from the others.
    kept = slice(None, 0 if len(effects) > 1 else None, -1)
    return {"effects": effects[kept].T.copy()}, own[kept]


def category_rows(values: Floats, n_categories: int) -> Indices:
    """Return positions in a table with a row for each category and a last one for blanks."""
    return np.where(np.isnan(values), n_categories, values).astype(np.intp)


def learn_scale(values: Floats, weights: Floats | None) -> Encoding:
    """Return how to encode a column of numbers."""
    counted = np.ones(len(values), dtype=bool) if weights is None else weights > 0
    blank = np.isnan(values)

    def quantile(sample: Floats, level: float, rows: Mask, default: float) -> float:
        if not rows.any():
            return default
        row_weights = None if weights is None else weights[rows]
        # This method makes a weight of 2 equal to a repeated row.
        return float(np.quantile(sample[rows], level, weights=row_weights, method="inverted_cdf"))

    centre = quantile(values, 0.5, counted & ~blank, 0.0)
    distance = np.abs(values - centre)
    # 68% of a normal sample lies within one standard deviation. Leaving out the rows at the median
    # gives a spread to columns that are mostly zero.
    spread = quantile(distance, 0.68, counted & (distance > 0), 1.0)
    flag_blanks = bool((blank & counted).any())
    return {"centre": centre, "spread": spread, "flag_blanks": flag_blanks, "fill": 0.0}


def _fill_pairs(values: Floats, weights: Floats | None, scale: Encoding) -> Encoding:
    """Put a blank between a column's only two values: their median is just the commoner one."""
    counted = values if weights is None else values[weights > 0]
    if scale["flag_blanks"] or not has_two_values(counted):
        return scale
    return scale | {"fill": float(np.average(encode(values, scale)[0], weights=weights))}


def encode(values: Floats, encoding: Encoding) -> np.ndarray:
    """Return a column's features, of shape (n_features, n_samples)."""
    check_deadline()
    if "effects" in encoding:
        effects = encoding["effects"]
        return effects[category_rows(values, len(effects) - 1)].T
    if "codes" in encoding:
        return encoding["codes"][:, None] == values
    blank = np.isnan(values)
    if "words" in encoding:
        return encoding["blanks"][:, blank.astype(np.intp)]  # to which the words' scores are added
    with np.errstate(over="ignore"):
        scaled = (values - encoding["centre"]) / (_LINEAR_RANGE * encoding["spread"])
    scaled = np.where(blank, encoding["fill"], _LINEAR_RANGE * np.arcsinh(scaled.clip(-1e12, 1e12)))
    return np.array([scaled, blank]) if encoding["flag_blanks"] else scaled[None]


def encoded_names(stem: str, encoding: Encoding) -> list[str]:
    """Return the names of a column's features."""
    if "effects" in encoding:
        return [f"{stem}_rate{i}" for i in range(encoding["effects"].shape[1])]
    if "words" in encoding:
        return [f"{stem}_score{i}" for i in range(len(encoding["blanks"]))]
    if "codes" in encoding:
        return [f"{stem}_{label}" for label in encoding["labels"]]
    return [stem, f"{stem}_blank"] if encoding["flag_blanks"] else [stem]


def distinct_names(names: list[str]) -> np.ndarray:
    """Return names that all differ, without the signs that boosters refuse."""
    found: dict[str, None] = {}
    for name in (re.sub(r'[][<>{}:,"\s]', "_", name) for name in names):
        while name in found:
            name += "_"
        found[name] = None
    return np.array(list(found), dtype=object)

"""Search for formulas of two columns that explain what a small booster gets wrong."""

from collections import Counter
from math import ceil

import numpy as np
from numpy.typing import NDArray

from hetens._boosting.bins import Bins
from hetens._boosting.trees import paired, sample_rows, sum_by_cell
from hetens._rows.labelled import LabelledRows
from hetens._utils.deadline import check_deadline
from hetens._utils.types import Floats, Indices
from hetens.preprocessing._views._base import scout

# A formula is a row of three numbers: one of these, and the positions of its two columns.
# Positions past the table's last column stand for the results of the formulas before it.
OPERATIONS = {"minus": np.subtract, "over": np.divide, "times": np.multiply, "plus": np.add}

# Trees in each stage. On few rows a longer fit learns a plain ratio by heart, and so hides it.
_STAGES, _NESTED_STAGES = (12, 30), (30,)
_NESTED_SHARE = 0.25  # of the pairs that a first stage may try
_N_BINS = 16
_QUICK_ROWS, _SHORTLIST = 800, 150
_N_SUMS = 20
_USES_OF_A_COLUMN = 3
_LEAST_EVIDENCE = 1.5
_BLOCK = 64


def derive(table: Floats, formulas: Indices) -> list[Floats]:
    """Return each formula's values. Later ones may build on earlier ones."""
    columns, operations = list(table.T), list(OPERATIONS.values())
    with np.errstate(all="ignore"):
        for number, i, j in formulas.tolist():
            columns.append(operations[number](columns[i], columns[j]))
    return columns[table.shape[1] :]


def describe(names: list[str], formulas: Indices) -> list[str]:
    """Return each formula's name, in which a part that is a formula has brackets."""
    parts, found = list(names), []
    for number, i, j in formulas.tolist():
        found.append(f"{parts[i]}_{[*OPERATIONS][number]}_{parts[j]}")
        parts.append(f"({found[-1]})")
    return found


def search(
    table: Floats,
    numbers: Indices,
    rows: LabelledRows,
    max_features: int,
    max_pairs: int,
    nested: bool,
    rng: np.random.Generator,
) -> Indices:
    """Return the best formulas of the columns at ``numbers``. Each stage builds on the last."""
    chosen = np.empty((0, 3), dtype=np.intp)
    stages = _STAGES + _NESTED_STAGES * nested
    for stage, n_trees in enumerate(stages):
        columns = np.vstack([table.T, *derive(table, chosen)]).copy(order="C")
        booster = scout(columns.T, rows, rng, n_trees)
        if not stage:
            formulas = _candidates(booster.bins, booster.gains, numbers, max_pairs)
        elif stage >= len(_STAGES):
            usable = np.r_[numbers, table.shape[1] : len(columns)]
            n_pairs = ceil(_NESTED_SHARE * max_pairs)
            formulas = _candidates(booster.bins, booster.gains, usable, n_pairs)
        gradient, curvature = booster.derivatives()
        shortlist = formulas
        if len(formulas) > _SHORTLIST:
            drawn, pairs = sample_rows(gradient, curvature, _QUICK_ROWS, rng)
            quick = _evidence(columns.take(drawn, axis=1), formulas, pairs)
            shortlist = formulas[np.argsort(-quick, kind="stable")[:_SHORTLIST]]
        evidence = _evidence(columns, shortlist, paired(gradient, curvature))
        room = ceil(max_features * (stage + 1) / len(stages)) - len(chosen)
        new = _pick(shortlist, evidence, chosen, room)
        chosen = np.vstack([chosen, new])
    return chosen


def _candidates(bins: Bins, gains: Floats, numbers: Indices, max_pairs: int) -> Indices:
    """Pair the most useful columns, and the most alike: trees cannot see how those differ."""
    numbers = np.sort(numbers[np.argsort(-gains[numbers], kind="stable")[: max_pairs + 1]])
    first, second = np.triu_indices(len(numbers), 1)
    ranks = bins[numbers].astype(np.float32)
    ranks -= ranks.mean(axis=1, keepdims=True)
    ranks /= np.linalg.norm(ranks, axis=1, keepdims=True) + 1e-9
    use = gains[numbers] + gains.mean() / 100
    by_use, by_likeness = (
        np.argsort(-merit, kind="stable").argsort()
        for merit in (use[first] * use[second], abs(ranks @ ranks.T)[first, second])
    )
    pairs = np.column_stack([numbers[first], numbers[second]])
    best = pairs[np.argsort(np.minimum(by_use, by_likeness), kind="stable")[:max_pairs]]
    groups = [best, best, best, pairs[by_use < min(_N_SUMS, max_pairs)]]
    return np.vstack([np.insert(group, 0, number, axis=1) for number, group in enumerate(groups)])


def _evidence(columns: Floats, formulas: Indices, pairs: NDArray[np.complex64]) -> Floats:
    """Return how far a step function of each formula beats chance, in standard errors."""
    evidence = np.zeros(len(formulas))
    if not pairs.real.any():
        return evidence
    noise = (pairs.real**2).sum() / (pairs.imag.sum() + 1e-9)
    for start in range(0, len(formulas), _BLOCK):
        check_deadline()
        bins = _quantile_bins(derive(columns.T, formulas[start : start + _BLOCK]))
        cells = np.add(bins.T, np.arange(len(bins)) * _N_BINS, order="C")
        sums = sum_by_cell(cells, pairs, len(bins) * _N_BINS).reshape(len(pairs), -1, _N_BINS)
        excess = (sums.real**2 / noise - sums.imag) / (sums.imag + 1)
        evidence[start : start + _BLOCK] = excess.sum(axis=(0, 2))
    return evidence / np.sqrt(2 * _N_BINS * len(pairs))


def _quantile_bins(results: list[Floats]) -> Bins:
    with np.errstate(over="ignore"):
        values = np.array(results, dtype=np.float32)
    sample = np.sort(values[:, :: max(values.shape[1] // 256, 1)], axis=1)
    bins = np.isnan(values).view(np.uint8) * np.uint8(_N_BINS - 1)
    for edge in sample[:, np.arange(1, _N_BINS) * sample.shape[1] // _N_BINS].T:
        bins += (values > edge[:, None]).view(np.uint8)
    return bins


def _pick(formulas: Indices, evidence: Floats, chosen: Indices, room: int) -> Indices:
    """Take the best, but one a pair and few a column, or all would say the same."""
    old, new, uses = chosen.tolist(), list[int](), Counter[int | tuple[int, int]]()
    for place in np.argsort(-evidence, kind="stable"):
        if len(new) >= room or not evidence[place] > _LEAST_EVIDENCE:
            break
        _, i, j = formula = formulas[place].tolist()
        if formula not in old and not uses[i, j] and max(uses[i], uses[j]) < _USES_OF_A_COLUMN:
            uses.update([i, j, (i, j)])
            new.append(place)
    return formulas[new]

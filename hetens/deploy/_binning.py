"""What the trees split on: small whole numbers, which Python, ONNX and SQL all compute alike."""

from collections.abc import Callable, Iterator
from itertools import islice
from math import prod
from typing import NamedTuple, TypedDict

import numpy as np

from hetens._tables.table import CleanTable
from hetens._utils.types import Floats, Indices

N_BINS = 255
PERIODS = {"weekday": 7.0, "season": 365.2425}
FORMULAS: dict[str, Callable[..., Floats]] = {
    "value": lambda a: a,
    "minus": np.subtract,
    "times": np.multiply,
    "over": lambda a, b: a / np.where(b == 0, np.nan, b),
    **{name: lambda a, days=days: a - np.floor(a / days) * days for name, days in PERIODS.items()},
}
_N_SAMPLED, _N_SCREENED, _N_STEPS = 30_000, 2000, 20
_MOST_DERIVED, _MOST_PAIRS, _MOST_CELLS, _SHORTLIST = 10, 2100, 2500, 30
_LEAST_GAIN = 0.015  # of the squared error that is left
_PRIOR_ROWS = 3


class Feature(TypedDict):
    """One of the ``FORMULAS`` of some columns, or a ``"lookup"`` of their categories.

    A formula's ``table`` holds the edges of its bins. That of a lookup holds the bin itself, and
    has an axis for each column, which starts with the blank.
    """

    operation: str
    columns: list[int]
    table: Floats


class Targets(NamedTuple):
    """Rows as read, with what is to be learnt of each, and its weight."""

    values: Floats
    y: Floats
    weights: Floats

    def take(self, rows: slice | Indices) -> "Targets":
        return Targets(np.asfortranarray(self.values[rows]), self.y[rows], self.weights[rows])


def to_bins(features: list[Feature], values: Floats) -> Floats:
    """Return each row's bin of each feature; NaN for a formula of a blank."""
    return np.array([_bins(feature, values) for feature in features], dtype=np.float64).T


def _bins(feature: Feature, values: Floats) -> Floats:
    if feature["operation"] == "lookup":
        return feature["table"].take(_cells(values, feature["columns"], feature["table"].shape))
    result = _evaluate(feature["operation"], feature["columns"], values)
    return np.where(np.isnan(result), np.nan, feature["table"].searchsorted(result))


def _evaluate(operation: str, columns: list[int], values: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return FORMULAS[operation](*(values[:, j] for j in columns))


def _cells(values: Floats, columns: list[int], shape: tuple[int, ...]) -> Indices:
    slots = [np.fmax(values[:, j] + 1, 0).astype(np.intp) for j in columns]
    return np.ravel_multi_index(slots, shape)


def plain_features(table: CleanTable, targets: Targets, ordered: list[int]) -> list[Feature]:
    """Return a feature for each column. The ``ordered`` flags keep "no" below "yes"."""
    features = []
    for j in range(targets.values.shape[1]):
        is_category = table.kinds[j : j + 1] == ["category"]
        features.append(_learn("lookup" if is_category else "value", [j], table, targets))
        if is_category and j in ordered:
            features[-1]["table"] = np.array([1.0, 0.0, 2.0])
    return features


def derived_features(table: CleanTable, errors: Targets, free: list[int]) -> list[Feature]:
    """Return the formulas and pairs of ``free`` columns that best explain a booster's errors."""
    sample = errors.take(slice(-_N_SCREENED, None))
    errors = errors.take(slice(-_N_SAMPLED, None))

    def fitted(candidate: tuple[str, list[int]], rows: Targets) -> tuple[float, Floats]:
        """Return the share of the errors that steps explain beyond chance, and those steps."""
        operation, columns = candidate
        if operation == "lookup":
            cells = _cells(rows.values, columns, _shape(table, columns))
        else:
            result = _evaluate(operation, columns, rows.values)
            edges = np.sort(result[:: len(result) // 200 + 1])
            cells = edges[:: len(edges) // _N_STEPS + 1].searchsorted(result)
        weighted = rows.weights * rows.y
        sums, sizes = np.bincount(cells, weighted), np.bincount(cells, rows.weights) + _PRIOR_ROWS
        gain = ((sums**2 - np.bincount(cells, weighted**2)) / sizes).sum()
        return gain / max(weighted @ rows.y, 1e-300), (sums / sizes)[cells]

    ranked = sorted(_candidates(table, free), key=lambda candidate: -fitted(candidate, sample)[0])
    features: list[Feature] = []
    for candidate in ranked[:_SHORTLIST]:
        gain, steps = fitted(candidate, errors)
        if gain > _LEAST_GAIN and len(features) < _MOST_DERIVED:
            features.append(_learn(*candidate, table, errors))
            errors = errors._replace(y=errors.y - steps)
    return features


def _candidates(table: CleanTable, free: list[int]) -> Iterator[tuple[str, list[int]]]:
    """Yield what may be derived, of the first of the ``free`` columns if there are many."""
    kinds = table.kinds
    if table.cleaner.as_of_ is None:
        yield from ((name, [j]) for j in free if kinds[j] == "date" for name in PERIODS)
    pairs = ([i, j] for n, j in enumerate(free) for i in free[:n] if kinds[i] == kinds[j])
    for pair in islice(pairs, _MOST_PAIRS):
        if (kind := kinds[pair[0]]) != "category":
            operations = ("minus", "over", "times") if kind == "number" else ("minus",)
            yield from ((operation, pair) for operation in operations)
        elif prod(_shape(table, pair)) <= _MOST_CELLS:
            yield "lookup", pair


def _shape(table: CleanTable, columns: list[int]) -> tuple[int, ...]:
    return tuple(len(table.cleaner.categories_[table.names[j]]) + 1 for j in columns)


def _learn(operation: str, columns: list[int], table: CleanTable, targets: Targets) -> Feature:
    values, y, weights = targets
    if operation != "lookup":
        edges = _find_edges(_evaluate(operation, columns, values[:_N_SAMPLED]))
        return Feature(operation=operation, columns=columns, table=edges)
    shape = _shape(table, columns)
    cells, centred = _cells(values, columns, shape), y - np.average(y, weights=weights)
    sums, sizes = (np.bincount(cells, part, prod(shape)) for part in (weights * centred, weights))
    means = sums / (sizes + _PRIOR_ROWS)
    bins = _find_edges(np.r_[means[cells[:_N_SAMPLED]], means]).searchsorted(means)
    # A category that X lacks scores as a blank, as in the exports, which cannot spell it.
    slots = [np.arange(size) for size in shape]
    slots = [s * np.isin(s - 1, table.values[:, j]) for s, j in zip(slots, columns, strict=True)]
    bins = bins.reshape(shape)[np.ix_(*slots)]
    return Feature(operation=operation, columns=columns, table=bins.astype(float))


def _find_edges(values: Floats) -> Floats:
    """Return edges on which no value is likely to fall, so that no rounding can move it across."""
    values = np.sort(values[np.isfinite(values)])
    widths = np.diff(values)
    gaps = np.flatnonzero(widths > 1e-9 * np.abs(values[1:]) + 1e-14)
    if len(gaps) >= N_BINS:
        # Half by rows and half by distinct values: the tail of a mostly constant column keeps bins.
        places = (gaps + 1) / len(values) + np.arange(1, len(gaps) + 1) / len(gaps)
        levels = np.linspace(places[0], places[-1], N_BINS + 1)[1:-1]
        gaps = np.unique(gaps[places.searchsorted(levels)])
    return values[gaps] + widths[gaps] * np.exp(-0.7)  # near the middle, and no round number

"""Search for class rates and counts that tell what a small booster does not."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from hetens._boosting.margins import expected_targets
from hetens._rows.labelled import LabelledRows
from hetens._tables.table import CleanTable
from hetens._utils.deadline import check_deadline
from hetens._utils.types import Floats, Indices, Reals
from hetens.preprocessing._encoding._rates import Rates
from hetens.preprocessing._views._base import scout

Columns = tuple[int, ...]

_FEW_VALUES = 16  # a tree finds the rates of so few by itself
_LEAST_REPEATS = 3  # rows per value, for numbers to be read as categories
_LEAST_EVIDENCE = {1: 2.5, 2: 2.5, 3: 3.0}  # in standard errors, by the number of columns
_EVIDENCE_TO_EXTEND = 4.0
_N_TREES = 30


class Find(NamedTuple):
    """A useful feature: the rate of the class ``target``, or with None a count."""

    evidence: float
    columns: Columns
    target: int | None


def search(
    table: CleanTable, rows: LabelledRows, n_crossed: int, n_extended: int, rng: np.random.Generator
) -> list[Find]:
    """Return the useful features, strongest first."""
    codes, sizes, is_large = {}, {}, {}
    for j, kind in enumerate(table.kinds):
        column, levels = pd.factorize(table.values[:, j], use_na_sentinel=False)
        if len(levels) > 1 and (kind == "category" or len(levels) * _LEAST_REPEATS < len(table)):
            codes[j], sizes[j] = column, len(levels)
            is_large[j] = kind == "category" and len(levels) > _FEW_VALUES
    if not codes:
        return []
    crossed = sorted(sorted(codes, key=lambda j: (not is_large[j], -sizes[j]))[:n_crossed])
    rates = Rates(rows, rng)
    plain = [j for j in range(table.shape[1]) if not is_large.get(j)]
    scouts = [scout(table.values[:, plain], rows, rng, _N_TREES)] if plain else []
    judge = _Judge(codes, rates, [expected_targets(booster.margins) for booster in scouts])

    found = [find for j in codes if sizes[j] > _FEW_VALUES for find in judge.column(j)]
    pairs = _ranked([find for pair in combinations(crossed, 2) for find in judge.cross(pair)])
    best = [*dict.fromkeys(f.columns for f in pairs if f.evidence > _EVIDENCE_TO_EXTEND)]
    triples = {tuple(sorted({*pair, j})) for pair in best[:n_extended] for j in crossed} - {*best}
    return _ranked(found + pairs + [f for triple in sorted(triples) for f in judge.cross(triple)])


def _ranked(found: list[Find]) -> list[Find]:
    return sorted(found, key=lambda find: -find.evidence)


class _Judge:
    """Tests what a feature adds to the ``known`` predictions, and to the rates of its parts."""

    def __init__(self, codes: dict[int, Indices], rates: Rates, known: list[Reals]) -> None:
        self.codes, self.rates, self.known = codes, rates, known
        self._parts: dict[Columns, Floats] = {}

    def column(self, j: int) -> Iterator[Find]:
        evidence = self.rates.evidence(self._rates_of((j,)), self.known)
        yield from _useful(evidence, (j,))
        others = self.rates.counts(self.codes[j])[1]
        # By chance alone the variance is the mean. Sizes that are equal by design tell nothing, and
        # the 1 by which a new row's count exceeds a training row's would dwarf their differences.
        if others.var() <= others.mean() / 2:
            return
        counts = np.log1p(others)[None].repeat(len(evidence), axis=0)
        strongest = max(evidence.max(), *abs(self.rates.evidence(counts, self.known)))
        if strongest > _LEAST_EVIDENCE[1]:
            yield Find(strongest, (j,), None)

    def cross(self, columns: Columns) -> Iterator[Find]:
        parts = [part for size in range(1, len(columns)) for part in combinations(columns, size)]
        self._parts |= {part: self._rates_of(part) for part in parts if part not in self._parts}
        given = [*(self._parts[part] for part in parts), *self.known]
        return _useful(self.rates.evidence(self._rates_of(columns), given), columns)

    def _rates_of(self, columns: Columns) -> Floats:
        check_deadline()
        cells = self.codes[columns[0]]
        for j in columns[1:]:
            cells = pd.factorize(cells * (self.codes[j].max() + 1) + self.codes[j])[0]
        return self.rates.ordered(cells)


def _useful(evidence: Floats, columns: Columns) -> Iterator[Find]:
    least = _LEAST_EVIDENCE[len(columns)]
    return (Find(z, columns, target) for target, z in enumerate(evidence) if z > least)

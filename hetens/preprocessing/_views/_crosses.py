"""The view of class rates and counts."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hetens._boosting.margins import expected_targets
from hetens._rows.labelled import LabelledRows
from hetens._tables.table import CleanTable
from hetens._utils.deadline import check_deadline
from hetens._utils.parameters import check_count
from hetens._utils.types import Floats, Indices, Reals, Seed
from hetens.preprocessing._encoding._rates import Rates
from hetens.preprocessing._views._base import View, as_table, scout, screened

Columns = tuple[int, ...]

_SCREENED_ROWS = 50_000
_STRONG_EVIDENCE = 5.0
_MANY_CELLS = 500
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


class CrossEncoder(View):
    """Add the class rates of pairs of categories, and how often each value occurs.

    The candidates are each column of over 16 values, and each pair among the largest columns.
    Numbers that repeat count as categories. A rate is kept if it predicts the labels of rows
    that it has not seen, beyond what a small booster and the rates of its two columns do, by 2.5
    standard errors.

    ``fit_transform`` takes each row's rates from other rows, outside its group if there are
    ``groups`` or a customer's ID. So it differs from ``fit().transform()``, which would leak the
    labels into the training rows. A rate is a shrunken shift in the log-odds of the rarer class
    (of more than two, of each), and 0 for what ``fit`` never saw. A count is the logarithm of
    one plus the number of other rows, or groups, with that value, whatever they weigh. A value
    that ``fit`` never saw counts as the rarest that it did, so that no model has to extrapolate.

    Parameters
    ----------
    max_features : int, default=64
        The most columns to derive. Those with the strongest evidence stay.
    max_crossed : int, default=12
        How many columns are paired: large categories first.
    max_extended : int, default=0
        How many of the best pairs are also tried with each third of those columns. A triple must
        add to what its three pairs tell, by 3 standard errors.
    with_table : bool, default=True
        Whether the output starts with the columns of a :class:`TableEncoder`. Without them it may
        have no column at all.
    random_state : int or RandomState, default=None

    Attributes
    ----------
    cleaner_ : TableCleaner
        How the table was read. To change that, pass the ``fit_read`` of a cleaner of your own.
    encoder_ : TableEncoder or None

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from hetens.preprocessing import CrossEncoder
    >>> X = pd.DataFrame(np.random.default_rng(0).choice([*"abcde"], (500, 2)), None, ["to", "of"])
    >>> view = CrossEncoder(with_table=False, random_state=0).fit(X, X["to"] == X["of"])
    >>> view.get_feature_names_out().tolist()
    ['to_by_of_rate']
    """

    def __init__(
        self,
        *,
        max_features: int = 64,
        max_crossed: int = 12,
        max_extended: int = 0,
        with_table: bool = True,
        random_state: Seed = None,
    ) -> None:
        self.max_features = max_features
        self.max_crossed = max_crossed
        self.max_extended = max_extended
        self.with_table = with_table
        self.random_state = random_state

    def _learn(self, table: CleanTable, rows: LabelledRows, rng: np.random.Generator) -> Floats:
        limit = check_count(self.max_features, "max_features")
        check_count(self.max_crossed, "max_crossed", least=0)
        check_count(self.max_extended, "max_extended", least=0)
        drawn = screened(rows, _SCREENED_ROWS, rng)
        found = self._search(table[drawn], rows.take(drawn), rng)
        chosen: dict[Columns, dict[int | None, float]] = {}
        for evidence, columns, target in found[:limit]:
            chosen.setdefault(columns, {})[target] = evidence

        # A new order: in the one that chose them, the rates look better than they are.
        rates, derived = Rates(rows, rng), []
        self._levels = {j: np.unique(table.values[:, j]) for columns in chosen for j in columns}
        self._crosses: list[dict[str, Any]] = []
        codes, kinds = self._codes(table.values), table.kinds
        for columns, targets in chosen.items():
            check_deadline()
            keys, cells = np.unique(self._keys(codes, columns), return_inverse=True)
            is_crowded = len(keys) > _MANY_CELLS and all(kinds[j] == "category" for j in columns)
            is_folded = is_crowded and max(targets.values()) > _STRONG_EVIDENCE
            of_rows, of_cells = (rates.folded if is_folded else rates.ordered)(cells), []
            shifts = rates.of_cells(cells)
            for target in targets:
                # The last value of the cells serves those never seen.
                if target is None:
                    totals, others = map(np.log1p, rates.counts(cells))
                    of_cells.append(np.r_[totals, others.min()])
                    derived.append(others)
                else:
                    of_cells.append(np.r_[shifts[target], 0])
                    derived.append(of_rows[target])
            names = [_suffix(target, rows.classes) for target in targets]
            self._crosses.append(
                {"columns": columns, "keys": keys, "values": np.array(of_cells), "ends": names}
            )
        return as_table(derived, len(table))

    def _search(
        self, table: CleanTable, rows: LabelledRows, rng: np.random.Generator
    ) -> list[Find]:
        """Return the useful features, strongest first."""
        codes, sizes, is_large = {}, {}, {}
        for j, kind in enumerate(table.kinds):
            column, levels = pd.factorize(table.values[:, j], use_na_sentinel=False)
            repeats = kind != "text" and len(levels) * _LEAST_REPEATS < len(table)
            if len(levels) > 1 and (kind == "category" or repeats):
                codes[j], sizes[j] = column, len(levels)
                is_large[j] = kind == "category" and len(levels) > _FEW_VALUES
        if not codes:
            return []
        largest = sorted(codes, key=lambda j: (not is_large[j], -sizes[j]))
        crossed = sorted(largest[: self.max_crossed])
        rates = Rates(rows, rng)
        plain = [j for j in range(table.shape[1]) if not is_large.get(j)]
        scouts = [scout(table.values[:, plain], rows, rng, _N_TREES)] if plain else []
        judge = _Judge(codes, rates, [expected_targets(booster.margins) for booster in scouts])

        found = [find for j in codes if sizes[j] > _FEW_VALUES for find in judge.column(j)]
        pairs = _ranked([find for pair in combinations(crossed, 2) for find in judge.cross(pair)])
        best = [*dict.fromkeys(f.columns for f in pairs if f.evidence > _EVIDENCE_TO_EXTEND)]
        triples = {tuple(sorted({*pair, j})) for pair in best[: self.max_extended] for j in crossed}
        extended = [find for triple in sorted(triples - {*best}) for find in judge.cross(triple)]
        return _ranked(found + pairs + extended)

    def _derive(self, values: Floats) -> Floats:
        codes, derived = self._codes(values), list[Floats]()
        for cross in self._crosses:
            check_deadline()
            cells = _places(cross["keys"], self._keys(codes, cross["columns"]))
            derived.extend(cross["values"].take(cells, axis=1))
        return as_table(derived, len(values))

    def _codes(self, values: Floats) -> dict[int, Indices]:
        return {j: _places(levels, values[:, j]) for j, levels in self._levels.items()}

    def _keys(self, codes: dict[int, Indices], columns: Columns) -> Indices:
        sizes = [len(self._levels[j]) + 1 for j in columns]
        return np.asarray(np.ravel_multi_index([codes[j] for j in columns], sizes))

    def _describe(self, stems: list[str]) -> list[str]:
        return [
            "_by_".join(stems[j] for j in cross["columns"]) + end
            for cross in self._crosses
            for end in cross["ends"]
        ]


def _places(known: np.ndarray, values: np.ndarray) -> Indices:
    """Return positions among sorted ``known`` values, NaN included, and its length for others."""
    places = known.searchsorted(values).clip(max=len(known) - 1)
    found = known[places]
    return np.where((found == values) | (np.isnan(found) & np.isnan(values)), places, len(known))


def _suffix(target: int | None, classes: np.ndarray) -> str:
    if target is None:
        return "_count"
    return "_rate" if len(classes) == 2 else f"_rate_{classes[target]}"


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

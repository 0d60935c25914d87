"""The view of class rates and counts."""

from typing import Any

import numpy as np

from hetens._rows.labelled import LabelledRows
from hetens._tables.table import CleanTable
from hetens._utils.deadline import check_deadline
from hetens._utils.parameters import check_count
from hetens._utils.types import Floats, Indices, Seed
from hetens.preprocessing._encoding._rates import Rates
from hetens.preprocessing._views._base import View, as_table, screened
from hetens.preprocessing._views._cross_search import Columns, search

_SCREENED_ROWS = 50_000
_STRONG_EVIDENCE = 5.0
_MANY_CELLS = 500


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
        n_crossed = check_count(self.max_crossed, "max_crossed", least=0)
        n_extended = check_count(self.max_extended, "max_extended", least=0)
        drawn = screened(rows, _SCREENED_ROWS, rng)
        found = search(table[drawn], rows.take(drawn), n_crossed, n_extended, rng)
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

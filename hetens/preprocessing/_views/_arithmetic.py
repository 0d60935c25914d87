"""The view of differences, ratios, products and sums."""

from collections import Counter
from math import ceil

import numpy as np
from numpy.typing import NDArray

from hetens._boosting.bins import Bins
from hetens._boosting.trees import paired, sample_rows, sum_by_cell
from hetens._rows.labelled import LabelledRows
from hetens._tables.table import CleanTable
from hetens._utils.deadline import check_deadline
from hetens._utils.parameters import check_count
from hetens._utils.types import Floats, Indices, Seed
from hetens.preprocessing._encoding._encodings import encode, learn_scale
from hetens.preprocessing._views._base import View, as_table, scout, screened

_SEARCHED_ROWS = 6000

# A formula is a row of three numbers: one of these, and the positions of its two columns.
# Positions past the table's last column stand for the results of the formulas before it.
_OPERATIONS = {"minus": np.subtract, "over": np.divide, "times": np.multiply, "plus": np.add}

# Trees in each stage. On few rows a longer fit learns a plain ratio by heart, and so hides it.
_STAGES, _NESTED_STAGES = (12, 30), (30,)
_NESTED_SHARE = 0.25  # of the pairs that a first stage may try
_N_BINS = 16
_QUICK_ROWS, _SHORTLIST = 800, 150
_N_SUMS = 20
_USES_OF_A_COLUMN = 3
_LEAST_EVIDENCE = 1.5
_BLOCK = 64


class ArithmeticEncoder(View):
    """Add the differences, ratios, products and sums of two numbers that trees would miss.

    A small booster is fitted on up to 6,000 rows, and the formulas whose values best explain its
    errors are kept. That is done twice, the second time with the first finds. The labels choose
    formulas, and never enter a value, so ``groups`` change nothing in them.

    The results are scaled as :class:`TableEncoder` scales numbers. A blank, or 0 over 0, becomes
    the median, and any other division by zero lies beyond all other values.

    Parameters
    ----------
    max_features : int, default=20
        The most columns to derive.
    max_pairs : int, default=2500
        The most pairs of columns to try: all of them, up to 71 columns. Beyond, those of the most
        useful columns and of the most correlated ones.
    nested : bool, default=False
        Whether a third search may use the finds as columns, which gives formulas of up to four
        numbers, such as ``(rent_plus_loan)_over_income``.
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
    >>> from hetens.preprocessing import ArithmeticEncoder
    >>> values = np.random.default_rng(0).lognormal(size=(1000, 3))
    >>> X = pd.DataFrame(values, columns=["age", "debt", "income"])
    >>> view = ArithmeticEncoder(max_features=1, random_state=0).fit(X, X.debt > 2 * X.income)
    >>> view.get_feature_names_out().tolist()
    ['age', 'debt', 'income', 'debt_over_income']
    """

    def __init__(
        self,
        *,
        max_features: int = 20,
        max_pairs: int = 2500,
        nested: bool = False,
        with_table: bool = True,
        random_state: Seed = None,
    ) -> None:
        self.max_features = max_features
        self.max_pairs = max_pairs
        self.nested = nested
        self.with_table = with_table
        self.random_state = random_state

    def _learn(self, table: CleanTable, rows: LabelledRows, rng: np.random.Generator) -> Floats:
        check_count(self.max_features, "max_features")
        check_count(self.max_pairs, "max_pairs")
        if self.nested not in (True, False):
            raise ValueError(f"nested must be True or False, not {self.nested!r}.")
        drawn = screened(rows, _SEARCHED_ROWS, rng)
        sample, rows = table.values[drawn], rows.take(drawn)
        numbers = [
            j
            for j, kind in enumerate(table.kinds)
            if kind == "number" and np.isfinite(np.unique(sample[:, j])).sum() > 2
        ]
        self._formulas = self._search(sample, np.array(numbers), rows, rng)
        self._scales = [
            learn_scale(np.where(np.isinf(values), np.nan, values), None) | {"flag_blanks": False}
            for values in _evaluate(sample, self._formulas)
        ]
        return self._derive(table.values)

    def _search(
        self, table: Floats, numbers: Indices, rows: LabelledRows, rng: np.random.Generator
    ) -> Indices:
        """Return the best formulas of the columns at ``numbers``. Each stage builds on the last."""
        chosen = np.empty((0, 3), dtype=np.intp)
        if len(numbers) < 2:
            return chosen
        stages = _STAGES + _NESTED_STAGES * bool(self.nested)
        for stage, n_trees in enumerate(stages):
            columns = np.vstack([table.T, *_evaluate(table, chosen)]).copy(order="C")
            booster = scout(columns.T, rows, rng, n_trees)
            if not stage:
                formulas = _candidates(booster.bins, booster.gains, numbers, self.max_pairs)
            elif stage >= len(_STAGES):
                usable = np.r_[numbers, table.shape[1] : len(columns)]
                n_pairs = ceil(_NESTED_SHARE * self.max_pairs)
                formulas = _candidates(booster.bins, booster.gains, usable, n_pairs)
            gradient, curvature = booster.derivatives()
            shortlist = formulas
            if len(formulas) > _SHORTLIST:
                drawn, pairs = sample_rows(gradient, curvature, _QUICK_ROWS, rng)
                quick = _evidence(columns.take(drawn, axis=1), formulas, pairs)
                shortlist = formulas[np.argsort(-quick, kind="stable")[:_SHORTLIST]]
            evidence = _evidence(columns, shortlist, paired(gradient, curvature))
            room = ceil(self.max_features * (stage + 1) / len(stages)) - len(chosen)
            chosen = np.vstack([chosen, _pick(shortlist, evidence, chosen, room)])
        return chosen

    def _derive(self, values: Floats) -> Floats:
        results = zip(_evaluate(values, self._formulas), self._scales, strict=True)
        return as_table([encode(result, scale)[0] for result, scale in results], len(values))

    def _describe(self, stems: list[str]) -> list[str]:
        """Return each formula's name, in which a part that is a formula has brackets."""
        parts, found = list(stems), []
        for number, i, j in self._formulas.tolist():
            found.append(f"{parts[i]}_{[*_OPERATIONS][number]}_{parts[j]}")
            parts.append(f"({found[-1]})")
        return found


def _evaluate(table: Floats, formulas: Indices) -> list[Floats]:
    """Return each formula's values. Later ones may build on earlier ones."""
    columns, operations = list(table.T), list(_OPERATIONS.values())
    with np.errstate(all="ignore"):
        for number, i, j in formulas.tolist():
            columns.append(operations[number](columns[i], columns[j]))
    return columns[table.shape[1] :]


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
        bins = _quantile_bins(_evaluate(columns.T, formulas[start : start + _BLOCK]))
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

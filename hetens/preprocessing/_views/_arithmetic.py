"""The view of differences, ratios, products and sums."""

import numpy as np

from hetens._rows.labelled import LabelledRows
from hetens._tables.table import CleanTable
from hetens._utils.parameters import check_count
from hetens._utils.types import Floats, Seed
from hetens.preprocessing._encoding._encodings import encode, learn_scale
from hetens.preprocessing._views._base import View, as_table, screened
from hetens.preprocessing._views._formulas import derive, describe, search

_SEARCHED_ROWS = 6000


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
        max_features = check_count(self.max_features, "max_features")
        max_pairs = check_count(self.max_pairs, "max_pairs")
        if self.nested not in (True, False):
            raise ValueError(f"nested must be True or False, not {self.nested!r}.")
        drawn = screened(rows, _SEARCHED_ROWS, rng)
        sample, rows = table.values[drawn], rows.take(drawn)
        numbers = [
            j
            for j, kind in enumerate(table.kinds)
            if kind == "number" and np.isfinite(np.unique(sample[:, j])).sum() > 2
        ]
        self._formulas = np.empty((0, 3), dtype=np.intp)
        if len(numbers) > 1:
            self._formulas = search(
                sample, np.array(numbers), rows, max_features, max_pairs, bool(self.nested), rng
            )
        self._scales = [
            learn_scale(np.where(np.isinf(values), np.nan, values), None) | {"flag_blanks": False}
            for values in derive(sample, self._formulas)
        ]
        return self._derive(table.values)

    def _derive(self, values: Floats) -> Floats:
        results = zip(derive(values, self._formulas), self._scales, strict=True)
        return as_table([encode(result, scale)[0] for result, scale in results], len(values))

    def _describe(self, stems: list[str]) -> list[str]:
        return describe(stems, self._formulas)

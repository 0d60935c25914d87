"""The area under the ROC curve, for the fast path."""

import numpy as np

from hetens._scoring.cutoffs import Keys, RankingKernel
from hetens._scoring.inputs import ScoredRows
from hetens._utils.types import Floats


class Auc(RankingKernel):
    """The share of churner-stayer pairs that are in the right order; a tie counts half."""

    def __init__(self, rows: ScoredRows) -> None:
        super().__init__(rows, rows.by_class("AUC"))
        n_churners = int(np.count_nonzero(rows.churn))
        n_stayers = len(rows.churn) - n_churners
        self._places = np.arange(len(rows.churn), dtype=np.float64)
        self._least_sum = n_stayers * (n_stayers - 1) / 2
        self._n_pairs = n_churners * n_stayers

    def from_sums(self, sums: Floats) -> float:
        churners, stayers = sums
        area = (stayers[1:] - stayers[:-1]) @ (churners[1:] + churners[:-1]) / 2
        return float(area / (churners[-1] * stayers[-1]))

    def from_keys(self, keys: Keys, churner: Floats, stayer: Floats) -> Floats:
        # Mann and Whitney: the stayers' places count the churners who sort below a stayer.
        wrong = (keys & 1).view(f"i{keys.itemsize}").astype(np.float64) @ self._places
        # That took every tie for wrong. In a tie, the last churner lies next to the first stayer.
        meets = (keys[:, 1:] ^ keys[:, :-1]) == 1
        for i in meets.any(axis=1).nonzero()[0]:
            row = keys[i]
            middle = meets[i].nonzero()[0] + 1
            tied = row[middle]
            churners = middle - row.searchsorted(tied - 1)
            wrong[i] -= churners @ (row.searchsorted(tied, "right") - middle) / 2
        return 1 - (wrong - self._least_sum) / self._n_pairs

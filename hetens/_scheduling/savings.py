"""What ``cv="auto"`` leaves out on a large table: later folds, and the refits of useless members.

Neither rule looks at the ensemble's selector or scoring, so that all selectors can share one pool.
"""

from itertools import compress

import numpy as np

from hetens._blending.blend import fit_calibrator, fit_selector
from hetens._rows.labelled import LabelledRows
from hetens._utils.filters import recording
from hetens._utils.types import Floats, Split
from hetens.calibration import BinnedForestCalibrator
from hetens.selectors import ShrunkLikelihoodSelector

# With so many held out, a blend is within about 0.0001 of the AUC of one from all five folds.
_ENOUGH_ROWS, _ENOUGH_OF_A_CLASS = 6000, 600
_MOST_FOLDS = 3  # to leave out only the fifth would save too little


def needed_folds(folds: list[Split], rows: LabelledRows) -> list[Split]:
    """Return the first folds, as many as hold out enough rows and enough of the rarest class."""
    held_out = np.zeros(len(rows.codes))
    for number, (_, test) in enumerate(folds[:_MOST_FOLDS], start=1):
        held_out[test] = rows.weights[test]
        sizes = [_worth(held_out * (rows.codes == code), rows) for code in range(len(rows.classes))]
        if sum(sizes) >= _ENOUGH_ROWS and min(sizes) >= _ENOUGH_OF_A_CLASS:
            return folds[:number]
    return folds


def _worth(weights: Floats, rows: LabelledRows) -> float:
    """Return Kish's effective sample size, in which the rows of a group count as one."""
    totals = np.bincount(rows.units, weights / rows.weights.max())
    return float(totals.sum() ** 2 / (totals @ totals)) if totals.any() else 0.0


def useful_members(scores: dict[str, Floats], rows: LabelledRows) -> list[str]:
    """Return the members that the default blend would select, by their scores of these rows."""
    P = [fit_calibrator(BinnedForestCalibrator(), s, rows).predict(s) for s in scores.values()]
    selector = ShrunkLikelihoodSelector(pos_label=rows.pos_label)
    with recording():  # its warnings are not about the user's own selector
        selector = fit_selector(selector, np.stack(P, axis=1), rows)
    return list(compress(scores, selector.support_))

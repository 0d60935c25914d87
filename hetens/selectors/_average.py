"""The plain and the weighted average of all members."""

import numpy as np

from hetens._rows.labelled import LabelledRows
from hetens._utils.types import Floats, Indices, Label, Scoring
from hetens.selectors._base import BaseSelector, prepare_objective


class AverageSelector(BaseSelector):
    """The plain average of all members (``"avgs"``). It ignores the ensemble's ``scoring``.

    Parameters
    ----------
    pos_label : int, str or bool, default=None
        The class that means churn. See :class:`BaseSelector`, also for the fitted attributes.

    Examples
    --------
    >>> from hetens.selectors import AverageSelector
    >>> AverageSelector().fit([[0.2, 0.4], [0.9, 0.5]], [0, 1]).predict_proba([[0.1, 0.5]])
    array([[0.7, 0.3]])
    """

    def _find_weights(self, P: Floats, y: Indices, sample_weight: Floats) -> Floats:
        return np.ones(P.shape[1])


class WeightedAverageSelector(BaseSelector):
    """An average with weights in proportion to each member's own score (``"avgw"``).

    Where all scores are negative, as those of a loss are, the weights follow the inverse of the
    loss. Otherwise a negative score gets no weight. A better member never gets less.

    Parameters
    ----------
    scoring : str or scorer, default=None
        The score. None means AUC or, in an ensemble, the ensemble's ``scoring``.
    pos_label : int, str or bool, default=None
        The class that means churn. See :class:`BaseSelector`, also for the fitted attributes.

    Examples
    --------
    >>> from hetens.selectors import WeightedAverageSelector
    >>> WeightedAverageSelector().fit([[0.2, 0.5], [0.9, 0.5]], [0, 1]).weights_.round(2)
    array([0.67, 0.33])
    """

    def __init__(self, *, scoring: Scoring = None, pos_label: Label | None = None) -> None:
        super().__init__(pos_label=pos_label)
        self.scoring = scoring

    def _fit(self, P: Floats, rows: LabelledRows) -> None:
        scores = prepare_objective(P, rows, self.scoring)(np.eye(self.n_features_in_))
        best = scores.max()
        if best > 0:
            self._set_weights(scores.clip(min=0))
        elif best < 0:
            self._set_weights(best / scores)
        else:
            self._set_weights(scores == 0)

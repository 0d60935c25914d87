"""Stacking: a classifier that learns from the members' predictions."""

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestClassifier

from hetens._members.cloning import clone_member
from hetens._members.parts import open_parts, own_params
from hetens._members.recipe import prepare
from hetens._members.routing import takes_weights
from hetens._rows.labelled import LabelledRows
from hetens._utils.seeds import next_seed
from hetens._utils.types import Floats, Label
from hetens.selectors._base import BaseSelector, SeedOrGenerator, make_generator


class StackingSelector(BaseSelector):
    """A classifier fitted on the members' probabilities (``"stack"``; Wolpert, 1992).

    It uses every member, has no ``weights_``, and ignores the ensemble's ``scoring``.

    Parameters
    ----------
    final_estimator : classifier, default=None
        Any classifier with ``predict_proba``. None is a random forest of 500 trees.
    pos_label : int, str or bool, default=None
        The class that means churn. See :class:`BaseSelector`, also for the fitted attributes.
    random_state : int, RandomState or Generator, default=None
        Seeds the final estimator, where it has no seed of its own.

    Attributes
    ----------
    final_estimator_ : classifier
        The fitted copy. Its classes are numbered from 0; of two, churn is 1.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from hetens.selectors import StackingSelector
    >>> selector = StackingSelector(LogisticRegression()).fit([[0.2, 0.4], [0.9, 0.5]], [0, 1])
    >>> selector.predict([[0.8, 0.6]])
    array([1])
    """

    def __init__(
        self,
        final_estimator: BaseEstimator | None = None,
        *,
        pos_label: Label | None = None,
        random_state: SeedOrGenerator = None,
    ) -> None:
        super().__init__(pos_label=pos_label)
        self.final_estimator = final_estimator
        self.random_state = random_state

    def _fit(self, P: Floats, rows: LabelledRows) -> None:
        model, X = self._make_model(), P.reshape(len(P), -1)
        weights = {} if rows.sample_weight is None else {"sample_weight": rows.sample_weight}
        if weights and not takes_weights(model):
            raise ValueError(
                f"The final_estimator {type(model).__name__} cannot take sample_weight. "
                "Choose one that can, or fit without weights."
            )
        codes = np.arange(len(self.classes_))
        numbered = LabelledRows(codes, rows.numbered, 1 if len(codes) == 2 else None, weights)
        seed = next_seed(make_generator(self.random_state))
        self.final_estimator_ = prepare(model, numbered, seed).fit(X.copy(), numbered)
        self.weights_ = None
        self.support_ = np.ones(self.n_features_in_, dtype=bool)

    def _combine(self, P: Floats) -> Floats:
        return self.final_estimator_.predict_proba(P.reshape(len(P), -1)).astype(np.float64)

    def _make_model(self) -> BaseEstimator:
        model = self.final_estimator
        if model is None:
            model = RandomForestClassifier(n_estimators=500)
        if not hasattr(model, "predict_proba"):
            raise ValueError(
                f"final_estimator must be a classifier with predict_proba, and {model!r} is not. "
                "Wrap a margin classifier in CalibratedClassifierCV."
            )
        model = clone_member(model)
        codes = dict(zip(self.classes_.tolist(), self._class_codes().tolist(), strict=True))
        for part in open_parts(model).values():
            for name, value in own_params(part).items():
                if name in ("class_weight", "class_weights") and isinstance(value, dict):
                    part.set_params(**{name: {codes.get(k, k): w for k, w in value.items()}})
                elif name == "pos_label" and value in codes:
                    part.set_params(pos_label=codes[value])
        return model

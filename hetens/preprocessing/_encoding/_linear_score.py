"""Give trees the one direction that they cannot split along."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.linear_model import LogisticRegression
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from hetens._rows.labels import encode_labels
from hetens._rows.metadata import check_sample_weight
from hetens._stored.state import Estimator
from hetens._utils.types import Floats
from hetens._utils.versions import logistic_penalty
from hetens.preprocessing._encoding._target import class_indicators


class LinearScoreAdder(TransformerMixin, Estimator):
    """Append a logistic regression's margin to scaled, numeric columns.

    A tree needs many splits to follow a sum of weak effects, and one split on this column.

    Attributes
    ----------
    coef_ : ndarray of shape (n_margins, n_features)
        Of two classes, the rarer one's direction; of more, each one's against the rest.

    Examples
    --------
    >>> from hetens.preprocessing import LinearScoreAdder
    >>> LinearScoreAdder().fit_transform([[0, 1], [1, 0], [2, 2]], [0, 0, 1]).shape
    (3, 3)
    """

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Find the directions, for ``X`` of shape (n_samples, n_features) and class labels."""
        table = validate_data(self, X, y, dtype=np.float64)[0]
        weights = check_sample_weight(sample_weight, len(table))
        model = LogisticRegression(solver="lbfgs", max_iter=2000, **logistic_penalty(3.0))
        classes, codes = encode_labels(y)
        targets = np.eye(len(classes))[codes].T
        if len(classes) == 2:
            targets = class_indicators(y, len(table)).T
        self.coef_ = np.vstack([model.fit(table, t, sample_weight=weights).coef_ for t in targets])
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """Return ``X`` and its margins, of shape (n_samples, n_features + n_margins)."""
        check_is_fitted(self)
        table = validate_data(self, X, dtype=np.float64, reset=False)
        return np.hstack([table, table @ self.coef_.T])

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """Return the input's names, then one for each margin."""
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        return np.append(names, [f"linear_score{i}" for i in range(len(self.coef_))])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

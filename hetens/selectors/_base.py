"""What every selector shares: validation, labels, and the weighted average."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.validation import check_is_fitted, validate_data

from hetens._rows.labelled import LabelledRows
from hetens._rows.labels import encode_labels, positive_index, resolve_pos_label
from hetens._rows.metadata import check_row_metadata
from hetens._scoring.any_scorer import own_pos_label
from hetens._scoring.inputs import check_layout, check_probabilities
from hetens._scoring.objective import Objective, make_objective
from hetens._stored.state import Estimator
from hetens._utils.filters import warn
from hetens._utils.parameters import check_count
from hetens._utils.types import Floats, Indices, Label, Scoring, Seed
from hetens.exceptions import SettingWarning, UnreliableResultWarning

SeedOrGenerator = Seed | np.random.Generator

_SUM_SLACK = 0.02  # Probabilities that were saved with a few decimals are a little off.


class BaseSelector(ClassifierMixin, Estimator):
    """Base class of selectors, which combine the members' predicted probabilities.

    A subclass implements one method, ``_find_weights(P, y, sample_weight)``, and returns one
    non-negative number per member, on any scale. With two classes it gets ``P`` of shape
    (n_samples, n_members) and ``y`` as 1 for the positive class and 0 for the other. With more,
    it gets ``P`` of shape (n_samples, n_members, n_classes) and ``y`` as positions on that last
    axis. ``sample_weight`` is always an array.

    Parameters
    ----------
    pos_label : int, str or bool, default=None
        The class that means churn, whose probabilities a 2-D ``P`` holds. None means 1 or True
        where the labels are 0/1, -1/1 or booleans. Otherwise ``P`` is then read as the second
        class's, and a metric that needs the churn class raises.

    Attributes
    ----------
    weights_ : ndarray of shape (n_members,)
        Non-negative, with a sum of one. None for stacking.
    support_ : ndarray of bool of shape (n_members,)
        The selected members. Predictions never read the others.
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    pos_label_ : int, str, bool or None
        The class that means churn; None if it is unknown, or with more than two classes.
    fitted_with_clv_ : bool
        Whether ``fit`` was given ``clv``.
    n_features_in_ : int
        The number of members.
    feature_names_in_ : ndarray of shape (n_members,)
        The members' names, if ``P`` was a DataFrame.

    Examples
    --------
    >>> import numpy as np
    >>> from hetens.selectors import BaseSelector
    >>> class MostConfident(BaseSelector):
    ...     def _find_weights(self, P, y, sample_weight):
    ...         return np.average(np.abs(P - 0.5), axis=0, weights=sample_weight)
    >>> MostConfident().fit([[0.2, 0.4], [0.8, 0.6]], [0, 1]).weights_.round(2)
    array([0.75, 0.25])
    """

    # scikit-learn takes any argument that is not called X or y for metadata.
    __metadata_request__fit: ClassVar = {"P": UNUSED, "clv": True}
    __metadata_request__predict: ClassVar = {"P": UNUSED}
    __metadata_request__predict_proba: ClassVar = {"P": UNUSED}

    weights_: Any  # Floats, but None for stacking

    def __init__(self, *, pos_label: Label | None = None) -> None:
        self.pos_label = pos_label

    def fit(
        self,
        P: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        clv: ArrayLike | None = None,
    ) -> Self:
        """Learn how to combine the members, from predictions on rows that they have not seen.

        Parameters
        ----------
        P : array-like of shape (n_samples, n_members) or (n_samples, n_members, n_classes)
            Each member's probability of the positive class, or of every class in sorted order.
        y : array-like of shape (n_samples,)
            The true labels.
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of 2 equals a repeated row.
        clv : float or array-like of shape (n_samples,), default=None
            Customer lifetime values, for a selector whose ``scoring`` is a profit metric.

        Returns
        -------
        self
        """
        self.classes_, codes = encode_labels(y)
        pos_label = resolve_pos_label(self.classes_, self.pos_label)
        self.pos_label_ = pos_label if len(self.classes_) == 2 else None
        self.fitted_with_clv_ = clv is not None
        P = self._check_predictions(P, reset=True)
        if len(codes) != len(P):
            raise ValueError(f"P has {len(P)} rows and y has {len(codes)}. Give a label per row.")
        given = check_row_metadata({"sample_weight": sample_weight, "clv": clv}, len(P))
        rows = LabelledRows(self.classes_, codes, self.pos_label_, given)
        if np.count_nonzero(np.bincount(codes, rows.weights)) < 2:
            raise ValueError(
                "sample_weight is zero for all but one class. Give weight to at least two."
            )
        if self.pos_label_ is None and P.ndim == 2:
            _warn_if_inverted(P, rows)
        self._fit(P, rows)
        return self

    def predict_proba(self, P: ArrayLike) -> Floats:
        """Combine the selected members' probabilities.

        Parameters
        ----------
        P : array-like of shape (n_samples, n_members) or (n_samples, n_members, n_classes)
            As for ``fit``. The columns of members outside ``support_`` may hold any number or NaN.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of ``classes_``.
        """
        check_is_fitted(self, "support_")
        selected = self._check_predictions(P, reset=False).astype(np.float64, copy=False)
        return self._combine(selected)[:, self._class_codes()]

    def predict(self, P: ArrayLike) -> np.ndarray:
        """Return the most probable class of each row of ``P``."""
        most_probable = self.predict_proba(P).argmax(axis=1)
        return self.classes_[most_probable]

    def _find_weights(self, P: Floats, y: Indices, sample_weight: Floats) -> ArrayLike:
        raise NotImplementedError(
            f"{type(self).__name__} must implement _find_weights(P, y, sample_weight)."
        )

    def _fit(self, P: Floats, rows: LabelledRows) -> None:
        """Fit on checked input. With two classes, ``P`` is 2-D and the positive class's."""
        self._set_weights(self._find_weights(P, rows.numbered, rows.weights))

    def _combine(self, P: Floats) -> Floats:
        """Map the selected members' probabilities to a column for each class code."""
        weights = self.weights_[self.support_]
        if P.ndim == 2:
            blend = np.minimum(P @ weights, 1)
            return np.column_stack([1 - blend, blend])
        blend = weights @ P
        return blend / blend.sum(axis=1, keepdims=True)

    def _set_weights(self, found: ArrayLike) -> None:
        weights = np.asarray(found, dtype=np.float64)
        name, n_members = type(self).__name__, self.n_features_in_
        if weights.shape != (n_members,) or not (np.isfinite(weights) & (weights >= 0)).all():
            raise ValueError(
                f"{name} must find one finite, non-negative weight for each of the {n_members} "
                f"members, but it found {found!r}."
            )
        if not weights.any():
            warn(
                f"{name} gave every member a weight of zero, so it uses the plain average. "
                "Check that the members predict these labels, and that pos_label names the "
                "class whose probabilities they give.",
                UnreliableResultWarning,
            )
            weights = np.ones(n_members)
        self.weights_ = weights / weights.sum()
        self.support_ = self.weights_ > 0

    def _class_codes(self) -> Indices:
        """Number the classes so that churn is 1 wherever it sorts."""
        codes = np.arange(len(self.classes_))
        return codes if positive_index(self.classes_, self.pos_label_) else codes[::-1]

    def _check_predictions(self, P: ArrayLike, *, reset: bool) -> Floats:
        """Return the probabilities of all members when fitting, else of the selected ones."""
        dtype = [np.float64, np.float32]
        matrix = validate_data(
            self, P, reset=reset, dtype=dtype, allow_nd=True, ensure_all_finite=False
        )
        check_layout(matrix, len(self.classes_))
        members = getattr(self, "feature_names_in_", np.arange(matrix.shape[1]))
        if not reset and not self.support_.all():
            matrix, members = matrix[:, self.support_], members[self.support_]
        matrix = check_probabilities(matrix, "P", members)
        if matrix.ndim == 3:
            _check_sums(matrix, members)
        if matrix.shape[2:] == (2,):
            return np.ascontiguousarray(matrix[..., positive_index(self.classes_, self.pos_label_)])
        return matrix

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.input_tags.positive_only = True
        return tags


def prepare_objective(P: Floats, rows: LabelledRows, scoring: Scoring) -> Objective:
    """Return a function from rows of weights to their scores."""
    if rows.pos_label is None and P.ndim == 2 and own_pos_label(scoring) == rows.classes[0]:
        P = 1 - P  # it is the second class's, and the scorer asks for the first's
    return make_objective(P, rows, scoring)


def make_generator(random_state: SeedOrGenerator) -> np.random.Generator:
    """Return a generator that, even for None, leaves NumPy's global one alone."""
    if not isinstance(random_state, np.random.RandomState | np.random.Generator | None):
        check_count(random_state, "random_state", least=0)
    return np.random.default_rng(random_state)


def _check_sums(P: Floats, members: np.ndarray) -> None:
    totals = P @ np.ones(P.shape[2], dtype=P.dtype)
    row, member = np.unravel_index(np.abs(totals - 1).argmax(), totals.shape)
    if abs(totals[row, member] - 1) > _SUM_SLACK:
        raise ValueError(
            f"The class probabilities of member {members[member]} sum to "
            f"{totals[row, member]:.3g} in row {row}, not to 1. The axes of P must be "
            "(n_samples, n_members, n_classes)."
        )


def _warn_if_inverted(P: Floats, rows: LabelledRows) -> None:
    """Warn if ``P``, read as the second class's, clearly predicts the first."""
    blend, y = P.mean(axis=1, dtype=np.float64), rows.codes
    standard_error = blend.std() * y.std() * np.sqrt(len(y))
    if (blend - blend.mean()) @ (y - y.mean()) < -4 * standard_error:
        first, second = rows.classes.tolist()
        warn(
            f"P is read as the probability of {second!r}, but it is higher for {first!r}. "
            f"If it is that class's, pass pos_label={first!r}.",
            SettingWarning,
        )

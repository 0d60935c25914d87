"""Checks on what the metrics are given."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hetens._rows.labels import encode_labels, require_pos_label
from hetens._rows.metadata import check_per_row, check_sample_weight
from hetens._utils.parameters import check_number
from hetens._utils.types import Floats, Mask


class ScoredRows(NamedTuple):
    """The labelled rows: who churned, and each row's share of the total weight."""

    churn: Mask
    share: Floats

    @classmethod
    def weigh(cls, churn: Mask, sample_weight: ArrayLike | None) -> "ScoredRows":
        weights = check_sample_weight(sample_weight, len(churn))
        if weights is None:
            weights = np.ones(len(churn))
        return cls(churn, weights / weights.sum())

    @classmethod
    def read(
        cls, y_true: ArrayLike, pos_label: Any, sample_weight: ArrayLike | None, metric: str
    ) -> "ScoredRows":
        classes, codes = encode_labels(y_true, allow_one_class=True)
        is_churn = classes == require_pos_label(classes, pos_label, metric)
        return cls.weigh(is_churn[codes], sample_weight)

    def by_class(self, metric: str) -> Floats:
        """Return the shares of the churners and of the others, for a metric that needs both."""
        columns = np.array([self.share * self.churn, self.share * ~self.churn])
        if not columns.any(axis=1).all():
            raise ValueError(
                f"{metric} is undefined when only one class has any weight. Give rows of both "
                "classes, for example with stratified folds."
            )
        return columns


def check_scores(y_score: ArrayLike, n_rows: int, name: str = "y_score") -> Floats:
    """Return one finite score per row."""
    scores = np.asarray(y_score)
    if scores.ndim == 2 and scores.shape[1] == 1:
        scores = scores[:, 0]
    if scores.ndim != 1:
        raise ValueError(
            f"{name} has shape {scores.shape}. Give one score per row: of predict_proba, the "
            "churn column alone."
        )
    return check_per_row(scores, n_rows, name)


def refuse_hard_labels(y_score: ArrayLike, metric: str) -> None:
    """Raise if these are predicted classes. The dtype tells, so a tree's 0.0 and 1.0 pass."""
    scores = np.asarray(y_score)
    if scores.dtype.kind == "f" or not scores.size:
        return
    values = set(scores.ravel().tolist())
    if len(values) <= 2 and not any(isinstance(value, float) for value in values):
        raise ValueError(
            f"{metric} ranks customers, so it needs scores as floats, and was given hard labels "
            f"(dtype {scores.dtype}). Use the scorers of hetens.metrics, or make_scorer with "
            "response_method='predict_proba'. For yes/no decisions, as in "
            "TunedThresholdClassifierCV, use profit_score or profit_scorer."
        )


def check_probabilities(values: Floats, name: str) -> Floats:
    """Return values from 0 to 1, forgiving the rounding of a float32 sum."""
    least, most = values.min(initial=0), values.max(initial=0)
    if not (least >= -1e-6 and most <= 1 + 1e-6):
        found = "NaN" if np.isnan(least) else least if least < -1e-6 else most
        raise ValueError(f"{name} must hold probabilities, from 0 to 1, but holds {found}.")
    return values if least >= 0 and most <= 1 else values.clip(0, 1)


def check_beta(alpha: float, beta: float) -> tuple[float, float]:
    """Return the two parameters of a Beta distribution."""
    return check_number(alpha, "alpha", ends="()"), check_number(beta, "beta", ends="()")

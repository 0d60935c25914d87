"""Score a fitted model on a fold's test rows, with the data set's churn label and metadata."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import cache

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.metaestimators import available_if

from hetens._rows.labelled import LabelledRows
from hetens._scoring.any_scorer import Blend, can_score, metric_of, own_pos_label, takes
from hetens._scoring.churn_scorer import Scorer, ScorerLike
from hetens._utils.types import Floats, Indices, Label, Table
from hetens._utils.wrappers import model_attribute


@dataclass(frozen=True)
class Metric:
    """A scorer, the metadata that it gets, and whether it sees churn as 1 and the rest as 0."""

    scorer: ScorerLike
    metadata: tuple[str, ...]
    numbered: bool = False

    def __call__(self, model: "Remembered", X: Table, rows: LabelledRows) -> float:
        params = {name: rows.metadata[name] for name in self.metadata}
        if isinstance(self.scorer, Scorer):
            # Given the model itself, the scorer can name it in its refusal.
            answers = any(hasattr(model, method) for method in self.scorer.response_method)
            score = self.scorer(model if answers else model.model, X, rows.y, **params)
        elif metric_of(self.scorer) is self.scorer:
            label = {"pos_label": rows.pos_label} if takes(self.scorer, "pos_label") else {}
            score = self.scorer(model.model, X, rows.y, **params, **label)
        else:
            view = _Numbered(model, rows.pos_label) if self.numbered else model.model
            # scikit-learn's scorers take clv only with routing on. The setting is this thread's.
            with config_context(enable_metadata_routing=True if "clv" in params else None):
                score = self.scorer(view, X, rows.numbered if self.numbered else rows.y, **params)
        if not np.isfinite(score):
            raise ValueError(f"The score is {score}.")
        return float(score)


def bind_scorer(name: str, scorer: ScorerLike, rows: LabelledRows) -> Metric:
    """Fit a scorer to a data set, or refuse it before any model is fitted."""
    requests = {}
    if hasattr(scorer, "get_metadata_routing"):
        requests = scorer.get_metadata_routing().score.requests
    offered = [key for key in rows.metadata if requests.get(key) is not False]
    metadata = tuple(key for key in offered if takes(scorer, key, or_any=key == "sample_weight"))
    if "sample_weight" in offered and "sample_weight" not in metadata:
        raise ValueError(
            f"The metric {name!r} cannot take sample_weight. Give it a parameter of that name."
        )
    if isinstance(scorer, Scorer):
        scorer = copy(scorer)
        scorer.pos_label = rows.pos_label if scorer.pos_label is None else scorer.pos_label
        metric = Metric(scorer, tuple(key for key in metadata if key != "groups"))
        _try_metric(name, metric, rows)
        return metric
    # Left alone, make_scorer's scorers take the class that sorts last for churn.
    is_made = metric_of(scorer) is not scorer
    numbered = is_made and rows.pos_label is not None and own_pos_label(scorer) is None
    if numbered and isinstance(rows.pos_label, str):
        with config_context(enable_metadata_routing=True):
            params = {key: rows.metadata[key] for key in metadata}
            numbered = can_score(scorer, Blend(np.arange(2), 1), rows.numbered, params)
    return Metric(scorer, metadata, numbered)


def _try_metric(name: str, metric: Metric, rows: LabelledRows) -> None:
    answers = rows.codes[:, None]
    model = DecisionTreeClassifier(random_state=0).fit(answers, rows.y)
    try:
        metric(Remembered(model, answers), answers, rows)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"The metric {name!r} cannot score it. {error} A data set can be a dict with X, y, "
            "pos_label and clv, and scoring chooses the metrics."
        ) from error


class Remembered:
    """A fitted model that predicts the test rows once, however many metrics ask."""

    def __init__(self, model: BaseEstimator, X: Table) -> None:
        self.model, self.classes_ = model, model.classes_
        self.fitted_with_clv_ = model_attribute(model, "fitted_with_clv_")
        for method in ("predict", "predict_proba", "decision_function"):
            if hasattr(model, method):
                setattr(self, method, _once(getattr(model, method), X))


def _once(method: Callable[[Table], np.ndarray], X: Table) -> Callable[[Table], np.ndarray]:
    output = cache(lambda: np.asarray(method(X)))
    return lambda _: output().copy()


class _Numbered(ClassifierMixin, BaseEstimator):
    """A fitted model of two classes, seen with churn as 1 and the other class as 0."""

    classes_ = np.arange(2)

    def __init__(self, model: BaseEstimator, churn: Label | None) -> None:
        self.model, self.churn = model, churn
        self.direction = 1 if model.classes_[1] == churn else -1

    def predict(self, X: Table) -> Indices:
        return (np.ravel(self.model.predict(X)) == self.churn).astype(int)

    @available_if(lambda self: hasattr(self.model, "predict_proba"))
    def predict_proba(self, X: Table) -> Floats:
        return self.model.predict_proba(X)[:, :: self.direction]

    @available_if(lambda self: hasattr(self.model, "decision_function"))
    def decision_function(self, X: Table) -> Floats:
        return self.model.decision_function(X) * self.direction

"""A scorer that finds the churn column, and never loses a CLV on the way."""

from collections.abc import Callable, Sequence
from copy import copy
from inspect import Parameter, signature
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.metadata_routing import MetadataRequest

from hetens._rows.alignment import check_same_order
from hetens._rows.labels import encode_labels, require_pos_label, resolve_pos_label
from hetens._scoring.inputs import read_churn_rows, read_decisions
from hetens._utils.filters import warn
from hetens._utils.types import Indices, Label, Params, Table
from hetens._utils.wrappers import model_attribute
from hetens.exceptions import SettingWarning

ScorerLike = Callable[..., float]  # ours, scikit-learn's, or any function of a model, X and y

_RESPONSES = ("predict", "predict_proba", "decision_function")


class Scorer:
    """Turn a metric into a scikit-learn scorer that knows which class is churn.

    The churn class is the scorer's ``pos_label``, else the model's ``pos_label_`` (read through
    pipelines and searches), else 1 for labels that are 0/1, -1/1 or booleans. With metadata
    routing on, the scorer requests ``sample_weight`` and ``clv``, if its metric takes them.

    Parameters
    ----------
    metric : callable
        ``metric(y_true, y_pred, **params)``. It receives labels as 1 for churn and 0 otherwise,
        the model's output for the churn class, and any ``sample_weight`` and ``clv``.
    response_method : str or sequence of str, default="predict_proba"
        ``"predict"``, ``"predict_proba"`` or ``"decision_function"``; of several, the first that
        the model has.
    greater_is_better : bool, default=True
        False negates the metric.
    symmetric : bool, default=False
        Whether the metric treats all classes alike. It then needs no churn class, and with over
        two classes it receives their positions in sorted order, and a column for each.
    pos_label : label, optional
        The class that means churn.
    **params
        Passed to the metric. ``clv`` may be one number here, but not a vector, which would not
        be split with its rows.

    See Also
    --------
    get_scorer : Build a scorer from a metric's name.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from hetens.metrics import Scorer, mpc_score
    >>> X, y = [[0], [1], [2], [3]], ["stay", "stay", "leave", "leave"]
    >>> scorer = Scorer(mpc_score, pos_label="leave", clv=110)
    >>> scorer(LogisticRegression().fit(X, y), X, y)
    14.5
    """

    def __init__(
        self,
        metric: Callable[..., float],
        *,
        response_method: str | Sequence[str] = "predict_proba",
        greater_is_better: bool = True,
        symmetric: bool = False,
        pos_label: Label | None = None,
        **params: Any,
    ) -> None:
        self.metric = metric
        self.response_method = (
            (response_method,) if isinstance(response_method, str) else tuple(response_method)
        )
        self.greater_is_better = greater_is_better
        self.symmetric = symmetric
        self.pos_label = pos_label
        self.params = params
        self.requests: dict[str, bool | str | None] = {
            name: True for name in ("sample_weight", "clv") if self._takes(name)
        }
        if not self.response_method or not set(self.response_method) <= set(_RESPONSES):
            raise ValueError(f"response_method must be among {_RESPONSES}: {response_method!r}.")
        for name in ("sample_weight", "clv"):
            if np.ndim(params.get(name, 0)):
                raise ValueError(
                    f"A {name} vector cannot be bound into a scorer: it would not be split with "
                    "its rows. Call sklearn.set_config(enable_metadata_routing=True), and pass "
                    f"it to fit: search.fit(X, y, {name}={name})."
                )
        known = signature(metric).parameters
        unknown = sorted(set(params) - set(known))
        if unknown and all(p.kind is not Parameter.VAR_KEYWORD for p in known.values()):
            raise TypeError(f"{self._name} has no parameter {unknown}; it takes {list(known)[2:]}.")

    def __call__(
        self,
        estimator: BaseEstimator,
        X: Table,
        y_true: ArrayLike,
        *,
        sample_weight: ArrayLike | None = None,
        clv: ArrayLike | None = None,
    ) -> float:
        """Score a fitted classifier on labelled rows. Higher is better.

        Parameters
        ----------
        estimator : fitted classifier
        X : array-like of shape (n_samples, n_features)
        y_true : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), optional
        clv : float or array-like of shape (n_samples,), optional
            Ignored by a metric that does not use it.

        Returns
        -------
        float
        """
        check_same_order(X=X, y_true=y_true, sample_weight=sample_weight, clv=clv)
        params = self._params_with(clv)
        lacks_clv = self._takes("clv") and params.get("clv") is None
        if lacks_clv and model_attribute(estimator, "fitted_with_clv_"):
            raise ValueError(
                f"The model was fitted with a clv, but the scorer of {self._name} got none. In a "
                "search or cross-validation, call sklearn.set_config(enable_metadata_routing=True)"
                " so that clv reaches the scorer too. In a direct call, pass clv."
            )
        method = next((name for name in self.response_method if hasattr(estimator, name)), None)
        if method is None:
            raise ValueError(
                f"{self._name} needs a model with {' or '.join(self.response_method)}, which "
                f"{type(estimator).__name__} lacks. Wrap it in CalibratedClassifierCV."
            )
        output = np.asarray(getattr(estimator, method)(X))
        classes = np.asarray(estimator.classes_)
        order = self._class_order(classes, model_attribute(estimator, "pos_label_"))
        if method == "predict":
            output = _positions(output, classes[order])
        elif output.ndim == 1:
            output = output if order[1] == 1 else -output
        else:
            output = output[:, order[1] if len(order) == 2 else order]
        if method != "predict" and self._takes("labels"):  # A fold may lack a class.
            params["labels"] = np.arange(len(classes))
        return self._apply(_positions(y_true, classes[order]), output, sample_weight, params)

    def get_metadata_routing(self) -> MetadataRequest:
        """Return what the scorer asks scikit-learn to pass to it."""
        request = MetadataRequest(owner=repr(self))
        for name, alias in self.requests.items():
            request.score.add_request(param=name, alias=alias)
        return request

    def set_score_request(self, **requests: bool | str | None) -> Self:
        """Return a copy that requests other metadata, such as ``sample_weight=False``.

        Unlike scikit-learn's method, this leaves the scorer as it is: the importable scorers
        are shared by everything in the process.
        """
        unknown = sorted(set(requests) - {"sample_weight", "clv"})
        if unknown:
            raise TypeError(f"A scorer can request sample_weight and clv, but not {unknown}.")
        scorer = copy(self)
        scorer.requests = self.requests | requests
        return scorer

    def __repr__(self) -> str:
        named = {} if self.pos_label is None else {"pos_label": self.pos_label}
        if not self.greater_is_better:
            named["greater_is_better"] = False
        arguments = "".join(f", {key}={value!r}" for key, value in (named | self.params).items())
        return f"{type(self).__name__}({self._name}{arguments})"

    @property
    def _name(self) -> str:
        return getattr(self.metric, "__name__", repr(self.metric))

    def _takes(self, name: str) -> bool:
        return name in signature(self.metric).parameters

    def _params_with(self, clv: ArrayLike | None) -> dict[str, Any]:
        if clv is None or not self._takes("clv"):
            return dict(self.params)
        if self.params.get("clv") is not None:
            warn(f"The clv that was passed replaces the one in {self!r}.", SettingWarning)
        return self.params | {"clv": clv}

    def _class_order(self, classes: np.ndarray, pos_label: Label | None) -> Indices:
        """Return the order that sorts the classes or, of two, puts churn last."""
        if len(classes) < 2:
            raise ValueError(f"The model knows only the class {classes.tolist()}. Fit it on two.")
        pos_label = pos_label if self.pos_label is None else self.pos_label
        if self.symmetric:
            churn = resolve_pos_label(classes, pos_label)
        else:
            churn = require_pos_label(classes, pos_label, self._name)
        return np.argsort(classes if churn is None or len(classes) > 2 else classes == churn)

    def _apply(
        self, y: Indices, output: np.ndarray, sample_weight: ArrayLike | None, params: Params
    ) -> float:
        if sample_weight is not None:
            if not self._takes("sample_weight"):
                raise ValueError(f"{self._name} cannot take sample_weight. Pass none.")
            params = {**params, "sample_weight": sample_weight}
        return self._sign * float(self.metric(y, output, **params))

    # scikit-learn reads the names below. Searches ask the first before they pass weights, and
    # TunedThresholdClassifierCV builds a scorer of hard labels from the others.

    def _accept_sample_weight(self) -> bool:
        return self._takes("sample_weight")

    _get_metadata_request = get_metadata_routing  # Its name in scikit-learn 1.8.

    @property
    def _sign(self) -> int:
        return 1 if self.greater_is_better else -1

    @property
    def _kwargs(self) -> Params:
        return {"pos_label": self.pos_label}

    def _score_func(
        self,
        y_true: ArrayLike,
        y_pred: ArrayLike,
        *,
        pos_label: Label | None = None,
        sample_weight: ArrayLike | None = None,
        clv: ArrayLike | None = None,
    ) -> float:
        if self.symmetric and pos_label is None:
            pos_label = encode_labels(y_true, allow_one_class=True)[0][-1]
        rows = read_churn_rows(y_true, pos_label, None, self._name)
        # As integers, even float labels are known for hard ones by the metrics that refuse them.
        y, decisions = rows.churn.astype(int), read_decisions(y_pred, rows, self._name).astype(int)
        return self._sign * self._apply(y, decisions, sample_weight, self._params_with(clv))


def _positions(labels: ArrayLike, classes: np.ndarray) -> Indices:
    found, codes = encode_labels(labels, allow_one_class=True)
    known = classes.tolist()
    if not set(found.tolist()) <= set(known):
        raise ValueError(
            f"The labels are {found.tolist()}, but the model was fitted on {known}. Score it on "
            "labels that are spelt as those it was fitted on."
        )
    return np.array([known.index(label) for label in found.tolist()])[codes]

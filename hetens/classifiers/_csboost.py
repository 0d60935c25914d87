"""Gradient boosting on each customer's expected cost."""

from collections.abc import Callable
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import log_expit
from sklearn.tree import DecisionTreeRegressor

from hetens._learners.base import LogOddsClassifier
from hetens._rows.alignment import check_same_order
from hetens._rows.labelled import LabelledRows, read_rows
from hetens._rows.labels import positive_index, require_pos_label, resolve_pos_label
from hetens._utils.deadline import check_deadline
from hetens._utils.filters import warn
from hetens._utils.parameters import check_count, check_number
from hetens._utils.seeds import draw_generator, next_seed
from hetens._utils.types import Floats, Label, Params, Seed
from hetens.exceptions import SettingWarning
from hetens.metrics import contact_gain, default_params, expected_cost_loss_churn

_ECONOMICS = ("accept_rate", "incentive_cost", "incentive_fraction", "contact_cost")


class CSBoostClassifier(LogOddsClassifier):
    """Boosted trees that learn whom it pays to contact.

    They minimise :func:`hetens.metrics.expected_cost_loss_churn`, in which each customer counts
    for what a contact would gain or lose. ``predict`` gives the churn class to those to contact.

    ``predict_proba`` is a **propensity to contact, not a probability of churn**: it tends to 1
    wherever a contact pays, however few churn there. Never multiply it by money.
    :func:`hetens.campaign.plan_campaign` refuses it.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    loss : callable, default=None
        ``expected_cost_loss_churn``, which None stands for too.
    accept_rate, incentive_cost, incentive_fraction, contact_cost : float, default=None
        As in :func:`hetens.metrics.contact_gain`. None takes the loss's default: 0.3, an
        incentive of 0.05 times the CLV unless ``incentive_cost`` is given, and 1.
    learning_rate : float, default=0.3
        The most that one tree can add to the log-odds of a contact.
    max_depth : int, default=4
        The greatest depth of a tree.
    min_weight_fraction_leaf : float, default=0.01
        The least share, in a leaf, of the money that is still at stake.
    max_features : {"sqrt", "log2"}, int, float or None, default=0.3
        How many columns each split tries.
    pos_label : int, bool or str, default=None
        The class that means churn. Labels other than 0/1, -1/1 and booleans need it as soon as a
        ``loss``, a ``clv`` or a cost is given. Without any of these, the model warns and counts
        both kinds of mistake alike.
    random_state : int, RandomState instance or None, default=None
        Draws the columns that a split tries.

    Attributes
    ----------
    estimators_ : list of DecisionTreeRegressor
        The log-odds of a contact are ``learning_rate_`` times the sum of their predictions.
    learning_rate_ : float
    classes_ : ndarray of shape (2,)
    pos_label_ : int, bool, str or None
    fitted_with_clv_ : bool
    clv_varies_ : bool
        Whether customers differed in value. Calibration then makes no churn probability of it.

    References
    ----------
    Höppner, Baesens, Verbeke and Verdonck (2022). Instance-dependent cost-sensitive learning for
    detecting transfer fraud.

    Examples
    --------
    Four customers left, but only two of them were worth the price of a call.

    >>> from hetens.classifiers import CSBoostClassifier
    >>> X, y, clv = [[1], [2], [3], [4], [5]], [0, 1, 1, 1, 1], [500, 20, 20, 500, 500]
    >>> CSBoostClassifier(contact_cost=15).fit(X, y, clv=clv).predict(X)
    array([0, 0, 0, 1, 1])
    """

    __metadata_request__fit: ClassVar = {"clv": True}

    # Its predict_proba is no probability of churn, so a campaign refuses to multiply it by money.
    gives_propensity = True

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        loss: Callable[..., float] | None = None,
        accept_rate: float | None = None,
        incentive_cost: float | None = None,
        incentive_fraction: float | None = None,
        contact_cost: float | None = None,
        learning_rate: float = 0.3,
        max_depth: int = 4,
        min_weight_fraction_leaf: float = 0.01,
        max_features: str | float | None = 0.3,
        pos_label: Label | None = None,
        random_state: Seed = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.loss = loss
        self.accept_rate = accept_rate
        self.incentive_cost = incentive_cost
        self.incentive_fraction = incentive_fraction
        self.contact_cost = contact_cost
        self.learning_rate = learning_rate
        self.max_depth = max_depth
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.pos_label = pos_label
        self.random_state = random_state

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        clv: ArrayLike | None = None,
        **economics: float,
    ) -> Self:
        """Fit the trees.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Numbers, none of them missing. Prediction sees no ``clv``, so add it as a column
            unless the other columns reveal it.
        y : array-like of shape (n_samples,)
            Labels of two classes.
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of 2 equals a repeated row.
        clv : float or array-like of shape (n_samples,), default=None
            Customer lifetime values. None takes the loss's default, 200.
        **economics
            The acceptance rate and costs, in place of those given to the constructor.

        Returns
        -------
        self
        """
        check_count(self.n_estimators, "n_estimators")
        check_number(self.learning_rate, "learning_rate", ends="()")
        check_same_order(X=X, y=y, sample_weight=sample_weight, clv=clv, **economics)
        table = self._check_table(X, reset=True)
        rows = read_rows(y, len(table), sample_weight=sample_weight, clv=clv)
        pos_label, gain = self._gains(rows, self._given(economics | {"clv": clv}))
        self.estimators_ = self._boost(*_merge_repeats(table, gain, rows.weights))
        self.classes_, self.pos_label_ = rows.classes, pos_label
        self.learning_rate_, self.fitted_with_clv_ = self.learning_rate, clv is not None
        self.clv_varies_ = rows.clv is not None and bool(np.ptp(rows.clv))
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return the log-odds of deciding for ``classes_[1]``, in shape (n_samples,)."""
        table = self._check_table(X).astype(np.float32)
        steps = (tree.predict(table) for tree in self.estimators_)
        contact = self.learning_rate_ * sum(steps, start=np.zeros(len(table)))
        return contact if positive_index(self.classes_, self.pos_label_) else -contact

    def _given(self, to_fit: Params) -> Params:
        """Return the economics that the user has set."""
        if self.loss is not None and self.loss is not expected_cost_loss_churn:
            raise ValueError(
                "loss must be hetens.metrics.expected_cost_loss_churn, the one metric with a cost "
                f"for each customer, not {getattr(self.loss, '__name__', self.loss)!r}. Set its "
                f"economics with the parameters {', '.join(_ECONOMICS)}."
            )
        unknown = sorted(set(to_fit) - {"clv", *_ECONOMICS})
        if unknown:
            raise TypeError(f"fit got {unknown}; it takes clv, {', '.join(_ECONOMICS)}.")
        pairs = [*((name, getattr(self, name)) for name in _ECONOMICS), *to_fit.items()]
        return {name: value for name, value in pairs if value is not None}

    def _gains(self, rows: LabelledRows, given: Params) -> tuple[Label | None, Floats]:
        """Return the churn class, and what deciding for it gains in each row."""
        classes, codes = rows.encoded
        is_bare = len(classes) == 2 and not given and self.loss is None
        if is_bare and resolve_pos_label(classes, self.pos_label) is None:
            warn(
                f"CSBoostClassifier has no costs, and cannot tell which of {classes.tolist()} "
                "means churn, so it counts both kinds of mistake alike. Set pos_label.",
                SettingWarning,
            )
            return None, 2.0 * codes - 1
        pos_label = require_pos_label(classes, self.pos_label, "CSBoostClassifier")
        defaults = default_params(expected_cost_loss_churn)
        if "incentive_cost" in given:
            del defaults["incentive_fraction"]
        churn = codes == positive_index(classes, pos_label)
        return pos_label, contact_gain(churn, **{**defaults, **given})

    def _boost(self, X: np.ndarray, gain: Floats, weight: Floats) -> list[DecisionTreeRegressor]:
        # At a propensity s, the cost -gain * s has the slope -gain * s * (1 - s) in the log-odds.
        # Its curvature changes sign, but never exceeds the size of that slope. A Newton step on
        # that bound is a regression on the gain's sign, weighted by the slope's size.
        pays = np.where(gain > 0, 1.0, -1.0)
        stake = weight * np.abs(gain) if gain.any() else weight
        X, pays, log_stake = X[stake > 0], pays[stake > 0], np.log(stake[stake > 0] / stake.max())
        rng = draw_generator(self.random_state)
        log_odds, trees = np.zeros(len(X)), []
        for _ in range(self.n_estimators):
            check_deadline()
            log_slope = log_stake + log_expit(log_odds) + log_expit(-log_odds)
            tree = DecisionTreeRegressor(
                max_depth=self.max_depth,
                min_weight_fraction_leaf=self.min_weight_fraction_leaf,
                max_features=self.max_features,
                random_state=next_seed(rng),
            )
            trees.append(tree.fit(X, pays, sample_weight=np.exp(log_slope - log_slope.max())))
            log_odds += self.learning_rate * tree.predict(X)
        return trees


def _merge_repeats(
    X: Floats, gain: Floats, weight: Floats
) -> tuple[NDArray[np.float32], Floats, Floats]:
    """Sort and merge the weighted rows, so that their order cannot decide between tied splits."""
    rows, positions = np.unique(np.column_stack([X, gain]), axis=0, return_inverse=True)
    total = np.bincount(positions, weight).astype(np.float64)
    rows = rows[total > 0]
    return rows[:, :-1].astype(np.float32), rows[:, -1], total[total > 0]

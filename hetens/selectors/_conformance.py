"""The checks that every selector must pass."""

import logging
import pickle
import random
import warnings

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import get_config
from sklearn.base import clone

from hetens._utils.types import Floats, Indices, Label
from hetens.selectors._base import BaseSelector


def check_selector(selector: BaseSelector, *, finds_best_blend: bool = True) -> None:
    """Run the conformance checks that the built-in selectors pass, on small synthetic problems.

    They cover valid weights and probabilities for awkward pools, seeds, labels, sample weights,
    several classes, pickling, global state, and finding a blend that is known to be best.

    Parameters
    ----------
    selector : BaseSelector
        Left unchanged. It is fitted about 15 times, so give a search a small budget.
    finds_best_blend : bool, default=True
        False for a selector that does not aim at the best blend, such as an average.

    Raises
    ------
    AssertionError
        At the first check that fails. A note on the error names the check.

    Examples
    --------
    >>> from hetens.selectors import check_selector, get_selector
    >>> check_selector(get_selector("nnbl"))
    """
    checks = [_global_state, _awkward_pools, _same_seed, _labels, _sample_weight, _multiclass]
    for check in [*checks, _planted_blend] if finds_best_blend else checks:
        try:
            check(selector)
        except Exception as error:
            error.add_note(f"{selector!r} failed this check: {check.__doc__}")
            raise


def _global_state(selector: BaseSelector) -> None:
    """A fit leaves its input, the global generators, logging and settings as they were."""
    P, y = _problem()

    def state() -> dict[str, object]:
        return {
            "its input": P.tobytes(),
            "NumPy's global generator": pickle.dumps(np.random.get_state()),  # noqa: NPY002
            "Python's global generator": random.getstate(),
            "the warning filters": list(warnings.filters),
            "logging": (logging.root.level, list(logging.root.handlers)),
            "scikit-learn's configuration": get_config(),
        }

    before = state()
    _fit(selector, P, y, seed=None)
    for name, value in state().items():
        if value != before[name]:
            raise AssertionError(f"The fit changed {name}.")


def _awkward_pools(selector: BaseSelector) -> None:
    """One member, and identical, constant, inverted or 0/1 members, get valid weights."""
    P, y = _problem()
    good = P[:, 0]
    for members in (
        [good],
        [good, good, good],
        [np.zeros_like(good), np.full_like(good, 0.3), good, np.ones_like(good)],
        [1 - good, good, 1 - P[:, 1]],
        [good.round(), y.astype(float), P[:, 1]],
    ):
        _fit(selector, np.column_stack(members), y)


def _same_seed(selector: BaseSelector) -> None:
    """The same seed gives the same predictions, also after pickling."""
    P, y = _problem()
    restored = pickle.loads(pickle.dumps(_fit(selector, P, y)))
    assert_array_equal(restored.predict_proba(P), _fit(selector, P, y).predict_proba(P))


def _labels(selector: BaseSelector) -> None:
    """Renaming the classes so that churn sorts first only swaps the columns."""
    P, y = _problem()
    names = np.where(y, "churn", "stay")
    renamed = _fit(selector, np.stack([P, 1 - P], axis=2), names, pos_label="churn")
    assert_array_equal(renamed.predict_proba(P)[:, ::-1], _fit(selector, P, y).predict_proba(P))


def _sample_weight(selector: BaseSelector) -> None:
    """A weight of 2 equals a repeated row, and a weight of 0 a missing one."""
    P, y = _problem()
    counts = np.where((P[:, 1] > 0.5) == y, 2, np.arange(len(y)) % 2)
    weighted = _fit(selector, P, y, sample_weight=counts)
    repeated = _fit(selector, P.repeat(counts, axis=0), y.repeat(counts))
    if hasattr(weighted, "history_"):
        # Rounding breaks ties between candidates, so two searches need not take the same path.
        assert_allclose(weighted.history_[-1], repeated.history_[-1], rtol=0.01)
    elif weighted.weights_ is not None:
        assert_allclose(weighted.weights_, repeated.weights_, atol=1e-6)


def _multiclass(selector: BaseSelector) -> None:
    """Three classes get one weight per member."""
    rng = np.random.default_rng(0)
    P = rng.dirichlet(np.ones(3), size=(150, 4))
    _fit(selector, P, rng.multinomial(1, P[:, 0]).argmax(axis=1))


def _planted_blend(selector: BaseSelector) -> None:
    """Labels drawn from 0.6 of one member and 0.4 of another give about those weights."""
    weights = _fit(selector, *_problem(n_rows=3000)).weights_
    # Wide enough for bagging, some of whose bags lack one of the two.
    assert_allclose(weights, [0.6, 0.4, 0, 0, 0], atol=0.18)


def _problem(n_rows: int = 200) -> tuple[Floats, Indices]:
    rng = np.random.default_rng(0)
    P = rng.beta(0.7, 0.7, size=(n_rows, 5))
    return P, (rng.random(n_rows) < P[:, :2] @ [0.6, 0.4]).astype(np.intp)


def _fit(
    selector: BaseSelector,
    P: Floats,
    y: np.ndarray,
    sample_weight: np.ndarray | None = None,
    pos_label: Label | None = None,
    seed: int | None = 0,
) -> BaseSelector:
    """Fit a copy, and check what must hold after any fit."""
    fitted = clone(selector).set_params(pos_label=pos_label)
    if "random_state" in fitted.get_params():
        fitted.set_params(random_state=seed)
    proba = fitted.fit(P, y, sample_weight=sample_weight).predict_proba(P)
    assert_array_equal(proba.shape, (len(y), len(np.unique(y))), "The shape is wrong.")
    assert_allclose(np.abs(proba).sum(axis=1), 1, atol=1e-6, err_msg="Not probabilities.")
    assert_array_equal(fitted.predict(P), fitted.classes_[proba.argmax(axis=1)])
    if fitted.weights_ is not None:
        assert_allclose(fitted.weights_[fitted.support_].sum(), 1, err_msg="Invalid weights.")
        assert_array_equal(fitted.weights_[~fitted.support_], 0, "Invalid weights.")
    filled = P.copy()
    filled[:, ~fitted.support_] = 1 / proba.shape[1]
    assert_array_equal(fitted.predict_proba(filled), proba, "An unselected member was read.")
    return fitted

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression

from hetens import HeterogeneousEnsembleClassifier
from hetens.inspection import Explanation, explain
from hetens.plots import (
    DriversDisplay,
    IncrementalLiftDisplay,
    ReasonsDisplay,
    ReliabilityDisplay,
    SelectorScoresDisplay,
)
from tests.spies import make_data, members

A, y = make_data(300)
X = pd.DataFrame(A, columns=[r"$\broken{$", "=1+1", *"cdef"])


@pytest.fixture(scope="module")
def explanation():
    return explain(LogisticRegression().fit(X, y), X[:30], n_permutations=8)


def labels(display):
    display.figure_.canvas.draw()  # which would fail on a name that is read as a formula
    return [label.get_text() for label in display.ax_.get_yticklabels()]


def test_drivers_are_drawn_by_size_with_their_direction(explanation):
    display = DriversDisplay.from_explanation(explanation)
    assert labels(display) == explanation.importance.index.tolist()
    assert_allclose([bar.get_width() for bar in display.bars_], 100 * explanation.importance)
    slope = LogisticRegression().fit(X, y).coef_[0][X.columns.get_loc(labels(display)[0])]
    assert display.ax_.texts[0].get_text().startswith("higher" if slope > 0 else "lower")
    assert (
        "4 weaker" in DriversDisplay.from_explanation(explanation, max_columns=2).ax_.get_xlabel()
    )


def test_a_customers_steps_end_at_their_probability(explanation):
    display = ReasonsDisplay.from_explanation(explanation, 7, k=4)
    assert labels(display)[-1] == "2 other columns"
    last = display.bars_[-1]
    ends = np.array([last.get_x(), last.get_x() + last.get_width()])
    assert np.abs(ends - explanation.probability[7]).min() < 1e-9
    with pytest.raises(ValueError, match="index label"):
        ReasonsDisplay.from_explanation(explanation, "nobody")


def test_selectors_are_drawn_best_first():
    model = HeterogeneousEnsembleClassifier(members(), cv=2, calibrator=None).fit(X, y)
    display = SelectorScoresDisplay.from_estimator(model, {r"$\a{$": "avgs", "b": "best"})
    assert labels(display)[0].startswith(display.scores.score.idxmax())
    assert_allclose(display.ax_.lines[-1].get_xdata(), sorted(display.scores.score)[::-1])


def test_incremental_lift_is_each_bands_churn_rate():
    display = IncrementalLiftDisplay.from_predictions(y, A[:, 0], n_bins=10)
    assert_allclose(
        display.values[1:], y[np.argsort(-A[:, 0])].reshape(10, -1).mean(axis=1) / y.mean()
    )


def test_rare_churn_fills_the_reliability_plot():
    rng = np.random.default_rng(0)
    risk = rng.beta(0.8, 15, 5000)
    before = {f"m{i}": risk * (0.5 + i / 5) for i in range(9)} | {"wild": risk**0.2}
    display = ReliabilityDisplay.from_predictions(rng.random(5000) < risk, before, blend=risk)
    ax = display.ax_
    places = ax.transAxes.inverted().transform(ax.transData.transform(np.transpose(display.blend)))
    assert (np.ptp(places, axis=0) > 0.35).all()
    assert (places < 1).all()


def test_reasons_are_drawn_by_id_or_by_label():
    values = pd.DataFrame({"fee": [0.1, -0.1]})
    ids = pd.Index([1, 2], name="customer_id")
    found = Explanation(values, 0.2, 0.2 + values["fee"], 100 * values, ids=ids)
    for customer, by, name in [(2, None, "2"), (1, "index", "2"), (1, "id", "1")]:
        display = ReasonsDisplay.from_explanation(found, customer, by=by)
        assert (display.name, display.effects.item()) == (name, {"1": 0.1, "2": -0.1}[name])

"""A plan undoes copies and class weights that only rebalance the classes, and no other weights."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from hetens import HeterogeneousEnsembleClassifier as Ensemble
from hetens.campaign import Offer, plan_campaign

rng = np.random.default_rng(0)
X = rng.normal(size=(3000, 3))
LEFT = rng.random(3000) < expit(X[:, 0] - 1.5)
PLAIN = plan_campaign(
    Ensemble([LogisticRegression()], cv=2, random_state=0).fit(X, LEFT), X, Offer(), clv=200
)
ALL, CHURNERS, STAYERS = np.arange(3000), np.flatnonzero(LEFT), np.flatnonzero(~LEFT)
CASES = {
    "churners at 1.5": (ALL, np.where(LEFT, 1.5, 1)),
    "churners at 20": (ALL, np.where(LEFT, 20, 1)),
    "churners copied": (np.r_[ALL, CHURNERS, CHURNERS], None),
    "stayers copied": (np.r_[ALL, STAYERS], None),
    "all copied": (np.r_[ALL, ALL], None),
    "copied and weighted": (np.r_[ALL, CHURNERS], np.where(LEFT, 2, 1)),
    "copied, with other weights": (np.r_[ALL, CHURNERS], rng.uniform(1, 2, 3000)),
    "weights that make up for copies": (np.r_[ALL, CHURNERS], np.where(LEFT, 0.5, 1)),
    "a restored sample of stayers": (np.r_[CHURNERS, STAYERS[::2]], np.where(LEFT, 1, 2)),
}


@pytest.mark.parametrize("labels", [(0, 1), ("stay", "churn"), ("active", "left")])
@pytest.mark.parametrize("case", CASES)
def test_the_plan_has_the_risk_and_the_interval_of_the_plain_rows(case, labels):
    rows, weights = CASES[case]
    y, offer = np.array(labels)[LEFT * 1], Offer()
    model = Ensemble([LogisticRegression()], cv=2, random_state=0)
    model.fit(X[rows], y[rows], sample_weight=None if weights is None else weights[rows])
    for fitted in (model.prune(), model.with_selector("avgs")):
        plan = plan_campaign(fitted, X, offer, clv=200, pos_label=labels[1])
        assert plan.table.probability.mean() == pytest.approx(LEFT.mean(), abs=0.015)
        assert plan.interval() == pytest.approx(PLAIN.interval(), rel=0.1)


def test_weights_that_balance_the_classes_are_undone_where_most_customers_leave():
    weights = np.where(LEFT, 1 / LEFT.mean(), 1 / (1 - LEFT.mean()))
    model = Ensemble([LogisticRegression()], random_state=0).fit(X, ~LEFT, sample_weight=weights)
    risk = plan_campaign(model, X, Offer(), clv=200).table.probability
    assert risk.mean() == pytest.approx(1 - LEFT.mean(), abs=0.015)

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from hetens import metrics
from hetens._rows.alignment import check_same_order
from hetens.classifiers import (
    BayesianNetworkClassifier,
    CSBoostClassifier,
    RotationForestClassifier,
)
from hetens.pool import TunedClassifier
from hetens.preprocessing import TableEncoder


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(4),
        pd.Index(["a", "b", 3, None]),
        pd.Index([0, 1, 0, 1]),
        pd.MultiIndex.from_product([["a", "b"], [1, 2]]),
        pd.date_range("2024", periods=4),
    ],
)
def test_only_the_same_labels_in_another_order_are_refused(index):
    y = pd.Series(range(4), index)
    X = y.to_frame()
    with pytest.raises(ValueError, match=r"y\.loc\[X\.index\]"):
        check_same_order(X=X, y=y.iloc[::-1])
    for other in (y, y.to_numpy()[::-1], y.set_axis([9, 8, 7, 6]), y.iloc[:2], None, 3):
        check_same_order(X=X, y=other)


rng = np.random.default_rng(0)
P = pd.Series(rng.random(60))
Y, CLV = (rng.random(60) < P).astype(int), 500 * P


@pytest.mark.parametrize(
    "metric",
    [
        *[metrics.mpc_score, metrics.empc_score, metrics.empb_score, metrics.auepc_score],
        *[metrics.expected_cost_loss_churn, metrics.profit_curve, metrics.empc_score.optimal_rate],
        lambda y, p, **more: metrics.profit_score(y, p > 0.5, **more),
    ],
)
@pytest.mark.parametrize("name", ["clv", "sample_weight"])
def test_profit_metrics_check_every_vector(metric, name):
    given = {"clv": CLV, "sample_weight": CLV}
    metric(Y, P, **given)
    with pytest.raises(ValueError, match=f"{name} and y_true have the same index"):
        metric(Y, P, **given | {name: CLV.sort_values()})


@pytest.mark.parametrize(
    "call",
    [
        *[metrics.h_measure, metrics.lift_score, metrics.top_decile_lift, metrics.lift_curve],
        lambda y, p: metrics.classification_threshold(y, p, 0.1),
        lambda y, p: metrics.score_blends(p.to_frame(), y, [[1.0]], "roc_auc"),
        lambda y, p: metrics.auc_scorer(LogisticRegression().fit(P.to_frame(), Y), p.to_frame(), y),
        lambda y, p: TableEncoder().fit(p.to_frame(), y),
        lambda y, p: RotationForestClassifier(3).fit(p.to_frame(), y),
        lambda y, p: CSBoostClassifier(n_estimators=2).fit(p.to_frame(), y, clv=200),
        lambda y, p: TunedClassifier(LogisticRegression(), {"tol": [0.1]}).fit(p.to_frame(), y),
        lambda y, p: BayesianNetworkClassifier().fit(p.to_frame(), y),
    ],
)
def test_labels_are_checked_against_scores_and_tables(call):
    call(Y, P)
    with pytest.raises(ValueError, match="same index labels"):
        call(Y, P.sort_values())

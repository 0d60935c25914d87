"""The honest score, and scores on fresh rows."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, make_scorer, recall_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from hetens import HeterogeneousEnsembleClassifier as Ensemble
from hetens.comparison import compare
from hetens.exceptions import DataWarning
from hetens.inspection import cross_validate_blend, evaluate
from hetens.metrics import empb_score, get_scorer
from hetens.selectors import BaseSelector, StackingSelector, get_selector
from tests.spies import Log, Spy, make_data, members

X, y = make_data(900)
X_new, y_new, X, y = X[500:], y[500:], X[:500], y[:500]
SEEN = Log()


class Column:
    classes_ = np.arange(2)

    def __init__(self, column):
        self.column = column

    def predict_proba(self, X):
        return np.column_stack([1 - X[:, self.column], X[:, self.column]])


class Watcher(BaseSelector):
    """Logs the rows that it learns from and scores, which its one member numbers."""

    def _find_weights(self, P, y, sample_weight):
        SEEN.append((P[:, 0] * 1000).round().astype(int))
        return [1]

    def predict_proba(self, P):
        SEEN.append((np.asarray(P)[:, 0] * 1000).round().astype(int))
        return super().predict_proba(P)


class RowNumber(GaussianNB):
    def predict_proba(self, X):
        return Column(0).predict_proba(X)


@pytest.fixture(scope="module")
def model():
    return Ensemble(members(), cv=3, calibrator="sigmoid", random_state=0).fit(X, y)


def test_selecting_among_noise_earns_nothing():
    naive, honest = [], []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        P, labels = rng.random((400, 25)), rng.random(400) < 0.4
        model = Ensemble([*map(Column, range(25))], cv="prefit", calibrator=None, random_state=0)
        model.set_params(selector=get_selector("de", max_evals=1000)).fit(P, labels)
        naive.append(roc_auc_score(labels, model.predict_proba(P)[:, 1]))
        honest.append(cross_validate_blend(model).score.item())
    assert np.mean(naive) > 0.58
    assert np.mean(honest) == pytest.approx(0.5, abs=0.035)


def test_a_blend_that_learns_nothing_has_the_score_of_its_formula():
    weights, labels = 1.0 + y, np.where(y, "churn", "stay")
    model = Ensemble(members()[:2], cv=3, calibrator=None).fit(X, labels, sample_weight=weights)
    risks = 1 - model.oof_predictions_  # without pos_label they stand for "stay"
    scorer = get_scorer("empb", pos_label="churn", clv=90)
    found = cross_validate_blend(model, "avgs", scoring=scorer).loc["avgs"]
    assert found.score == pytest.approx(
        empb_score(y, risks.mean(axis=1), clv=90, sample_weight=weights)
    )
    assert found.low < found.score < found.high
    assert found.n_members == 2


def test_the_lead_is_over_the_best_member_and_paired():
    P = np.random.default_rng(0).random((len(y), 3)) * [0.6, 0.6, 1] + np.outer(y, [0.25, 0.1, 0])
    model = Ensemble([*map(Column, range(3))], cv="prefit", calibrator=None).fit(P, y)
    table = cross_validate_blend(model, ["avgs", "best", "nnbl"])
    assert_allclose(table.lead, table.score - roc_auc_score(y, P[:, 0]), atol=1e-9)
    assert table.loc["best", ["lead_low", "lead_high"]].tolist() == [0, 0]
    assert table.lead_high["avgs"] < 0 < table.lead["nnbl"]


@pytest.mark.parametrize("structure", ["groups", "time"])
def test_groups_and_time_are_respected(structure):
    numbered, groups = np.arange(len(y))[:, None] / 1000, np.arange(len(y)) % 100
    model = Ensemble([RowNumber()], calibrator=None, selector="avgs", on_shift="ignore")
    if structure == "time":
        model.set_params(cv=TimeSeriesSplit(4))
    model.fit(numbered, y, groups=groups if structure == "groups" else None)
    SEEN.clear()
    cross_validate_blend(model, Watcher())
    assert len(SEEN) == (10 if structure == "time" else 20)
    for train, asked in zip(SEEN[::2], SEEN[1::2], strict=True):
        test = asked[np.flatnonzero(np.diff(asked) <= 0)[0] + 1 :]  # after the rows that all score
        assert train.max() < test.min() or structure == "groups"
        assert not {*groups[train]} & {*groups[test]} or structure == "time"


def test_no_member_is_refitted_and_wrappers_are_seen_through():
    pipeline = make_pipeline(StandardScaler(), Ensemble([Spy(), LogisticRegression()], cv=2))
    search = GridSearchCV(pipeline, {}, cv=2).fit(X, y)
    Spy.fits.clear()
    stack = StackingSelector(LogisticRegression())
    table = cross_validate_blend(search, [stack, "greedy", stack], scoring="neg_log_loss", n_jobs=1)
    assert table.index.tolist() == ["stack-1", "greedy", "stack-2"]
    assert table.score.between(-0.7, -0.3).all()
    assert cross_validate_blend(search, pd.Index(["avgs"])).index.tolist() == ["avgs"]
    assert not Spy.fits


def test_many_classes():
    A, b = make_data(600, n_classes=3)
    model = Ensemble(members(), cv=2, calibrator="sigmoid", random_state=0).fit(A[:300], b[:300])
    found = evaluate(model, A[300:], b[300:]).loc["blend"]
    proba = model.predict_proba(A[300:])
    assert found["roc_auc", "score"] == pytest.approx(
        roc_auc_score(b[300:], proba, multi_class="ovr")
    )
    assert cross_validate_blend(model).score.item() == pytest.approx(
        found["roc_auc", "score"], abs=0.08
    )


def test_bad_input_is_named(model):
    for call, message in [
        (lambda: cross_validate_blend(model.prune()), "pruned"),
        (lambda: cross_validate_blend(GaussianNB().fit(X, y)), "not a GaussianNB"),
        (lambda: cross_validate_blend(model, []), "empty"),
        (lambda: cross_validate_blend(model, "nnlb"), "Unknown selector"),
        (lambda: cross_validate_blend(model, level=95), "level"),
        (lambda: evaluate(model, X_new, y_new + 1), r"labels \[1, 2\]"),
        (lambda: evaluate(model, X_new, y_new, groups=np.zeros(400)), "two groups"),
        (lambda: evaluate(model, pd.DataFrame(X_new), pd.Series(y_new)[::-1]), "different orders"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            call()


def test_evaluate_scores_the_blend_and_each_member():
    labels, rng = np.where(y, "churn", "stay"), np.random.default_rng(0)
    model = make_pipeline(StandardScaler(), Ensemble(members(), cv=2, pos_label="churn"))
    model.fit(X, labels)
    weights, clv = rng.uniform(1, 3, 400), rng.uniform(50, 900, 400)
    scoring = {"loss": "neg_log_loss", "empb": "empb", "recall": make_scorer(recall_score)}
    given = {"sample_weight": weights, "clv": clv, "n_resamples": 20}
    table = evaluate(model, X_new, np.where(y_new, "churn", "stay"), scoring=scoring, **given)
    assert table.index.tolist() == ["blend", "lr", "nb", "tree"]
    risks = {"blend": model.predict_proba(X_new)} | model[1].member_probabilities(
        model[0].transform(X_new)
    )
    for name, (risk, _) in ((name, proba.T) for name, proba in risks.items()):
        expected = [
            -log_loss(y_new, risk, sample_weight=weights),
            empb_score(y_new, risk, clv=clv, sample_weight=weights),
            recall_score(y_new, risk > 0.5, sample_weight=weights),
        ]
        assert_allclose(table.xs("score", axis=1, level=1).loc[name], expected, rtol=1e-6)


def test_intervals_agree_with_scipy_and_copies_of_a_customer_do_not_narrow_them(model):
    def interval(X, y, **given):
        return evaluate(model, X, y, scoring="accuracy", **given).loc["blend", "accuracy"][1:]

    is_right = model.predict(X_new) == y_new
    expected = stats.bootstrap([is_right], np.mean, method="percentile").confidence_interval
    assert_allclose(interval(X_new, y_new), expected, atol=0.01)
    copies = np.tile(np.arange(400), 9)
    assert_allclose(interval(X_new[copies], y_new[copies], groups=copies), expected, atol=0.01)
    assert np.ptp(interval(X_new[copies], y_new[copies])) < np.ptp(expected) / 2


def few_churners(n_churners, shift=1.0, seed=0):
    labels = (np.arange(300) < n_churners).astype(int)
    return stats.norm.cdf(np.random.default_rng(seed).normal(shift * labels) / 9)[:, None], labels


def one_column(P, labels):
    return Ensemble([Column(0)], cv="prefit", calibrator=None, selector="avgs").fit(P, labels)


@pytest.mark.parametrize(
    ("n_churners", "given"),
    [
        (1, {}),
        (9, {}),
        (60, {"groups": np.arange(300) // 20}),
        (60, {"sample_weight": 1.0 * (np.arange(300) > 56)}),
        (60, {"sample_weight": np.where(np.arange(300) < 2, 100.0, 1)}),
    ],
)
def test_a_handful_of_churners_give_a_score_without_an_interval(n_churners, given):
    model, scoring = one_column(*few_churners(60)), ["roc_auc", "empc", "balanced_accuracy"]
    with pytest.warns(DataWarning, match="intervals are blank"):
        table = evaluate(model, *few_churners(n_churners), scoring=scoring, n_resamples=20, **given)
    assert table.loc["blend"].isna().tolist() == [False, True, True] * 3


def test_a_handful_of_churners_give_a_cross_fitted_score_without_an_interval():
    with pytest.warns(DataWarning, match="only 6 row"):
        found = cross_validate_blend(one_column(*few_churners(6))).iloc[0]
    assert found.index[found.isna()].tolist() == ["low", "high", "lead_low", "lead_high"]


@pytest.mark.parametrize(("n_churners", "end"), [(12, np.nan), (120, 1)])
def test_perfect_separation_is_believed_only_of_many(n_churners, end):
    rows = few_churners(n_churners, shift=12)
    model = one_column(*rows)
    found = evaluate(model, *rows, scoring=["roc_auc", "neg_log_loss"]).loc["blend"]
    assert_allclose(found["roc_auc"], [1, end, end])
    assert found["neg_log_loss", "low"] < found["neg_log_loss", "high"]
    assert_allclose(cross_validate_blend(model)[["low", "lead_low"]], [[end, end - 1]], atol=1e-9)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_churners", [10, 30])
def test_intervals_of_few_churners_cover_the_true_auc(n_churners):
    model, truth = one_column(*few_churners(60)), stats.norm.cdf(np.sqrt(0.5))
    given = {"scoring": "roc_auc", "n_resamples": 200, "sample_weight": np.full(300, 0.1)}
    tables = (evaluate(model, *few_churners(n_churners, seed=s), **given) for s in range(60))
    _, low, high = np.transpose([table.loc["blend"] for table in tables])
    assert np.mean((low < truth) & (truth < high)) > 0.85


def test_the_report_of_a_single_model():
    result = compare({"tree": DecisionTreeClassifier()}, {"d": (X, y)}, random_state=0)
    folds = result.scores.query("metric == 'roc_auc'").score
    half = stats.t.ppf(0.975, 4) * folds.std() * np.sqrt(1 / 5 + 1 / 4)
    report = result.report()
    assert_allclose(
        report.mean_scores.loc["tree", "roc_auc"], folds.mean() + half * np.array([0, -1, 1])
    )
    assert "One model" in repr(report)

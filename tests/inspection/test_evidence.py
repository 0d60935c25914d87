"""Several models side by side, segments, and the table of fit."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from hetens import HeterogeneousEnsembleClassifier as Ensemble
from hetens.exceptions import DataWarning, LeakageWarning
from hetens.inspection import evaluate
from tests.spies import make_data, members

pytestmark = pytest.mark.filterwarnings("error", "ignore::hetens.exceptions.DataWarning")
LEADS = ["lead", "lead_low", "lead_high"]
QUICK = {"scoring": "roc_auc", "n_resamples": 50}


class Reads:
    """Takes one column for the probability of its second class."""

    def __init__(self, column, classes=(0, 1), pos_label=None):
        self.column, self.classes_, self.pos_label_ = column, np.array(classes), pos_label

    def predict_proba(self, X):
        risk = pd.DataFrame(X)[self.column].to_numpy()
        return np.column_stack([1 - risk, risk])


def rivals(n_rows=600, n_churners=150, seed=0):
    """Two risks that mostly agree, with true AUCs of Phi(1 / 2**0.5) and Phi(1.2 / 2**0.5)."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n_rows) < n_churners).astype(int)
    noise = rng.multivariate_normal([0, 0], [[1, 0.9], [0.9, 1]], n_rows)
    X = pd.DataFrame(stats.norm.cdf(noise + np.outer(y, [1, 1.2]) - 1), columns=["old", "new"])
    return X.assign(plan=rng.choice(["pro", "basic", "$x$"], n_rows)), y


X, y = rivals()
MODELS = {"champion": Reads("old"), "challenger": Reads("new")}


def test_the_lead_is_that_of_scipys_paired_bootstrap():
    def lead(y, old, new, axis=-1):
        return np.mean((y - old) ** 2 - (y - new) ** 2, axis=axis)

    table = evaluate(MODELS, X, y, scoring=["neg_brier_score", "roc_auc"])
    data = y, X.old.to_numpy(), X.new.to_numpy()
    paired = stats.bootstrap(
        data, lead, paired=True, method="percentile", n_resamples=2000, random_state=0
    )
    brier, auc = table["neg_brier_score"], table["roc_auc"]
    assert table.index.tolist() == ["champion", "challenger"]
    assert brier.loc["champion", LEADS].tolist() == [0, 0, 0]
    assert_allclose(
        brier.loc["challenger", LEADS], [lead(*data), *paired.confidence_interval], atol=1e-3
    )
    assert auc.lead["challenger"] == pytest.approx(
        roc_auc_score(y, X.new) - roc_auc_score(y, X.old)
    )
    assert auc.low["challenger"] < auc.high["champion"]
    assert auc.lead_low["challenger"] > 0


@pytest.mark.parametrize("n_churners", [10, 60])
def test_the_paired_interval_covers_the_true_lead(n_churners):
    truth, covered = np.diff(stats.norm.cdf(np.array([1, 1.2]) / np.sqrt(2))).item(), []
    for seed in range(50):
        rows, labels = rivals(200, n_churners, seed)
        table = evaluate(
            MODELS, rows, labels, scoring="roc_auc", n_resamples=150, groups=rows.index
        )
        covered.append(table.iloc[1, -2] < truth < table.iloc[1, -1])
    assert np.mean(covered) >= 0.88


def test_a_tie_among_few_churners_is_sure_only_for_the_same_predictions():
    rows, labels = rivals(300, 40)
    models = {"a": Reads("old"), "same": Reads("old"), "alike": Reads("new")}
    table = evaluate(models, rows.assign(new=rows.old * 0.9999), labels, **QUICK)["roc_auc"]
    assert_allclose(table[LEADS], [[0, 0, 0], [0, 0, 0], [0, np.nan, np.nan]], atol=1e-12)


def test_one_customer_who_differs_leaves_room_for_either_lead():
    rows = X.assign(new=X.old.mask(X.index == 0, 1 - X.old))
    found = evaluate(MODELS, rows, y, scoring="accuracy").loc["challenger", "accuracy"]
    assert abs(found.lead) == pytest.approx(1 / len(y))
    assert found.lead_low < -0.5 / len(y) < 0.5 / len(y) < found.lead_high


def test_each_model_is_read_by_its_own_order_of_classes():
    labels, rows = np.where(y, "left", "stayed"), X.assign(safe=1 - X.new)
    models = {
        "a": Reads("old", ["stayed", "left"]),
        "b": Reads("safe", ["left", "stayed"], pos_label="left"),
    }
    found = evaluate(models, rows, labels, by="plan", n_resamples=20)
    assert_allclose(found, evaluate(MODELS, X, y, by="plan", n_resamples=20), atol=1e-9)


def test_models_that_disagree_on_churn_need_a_pos_label():
    models = {"a": Reads("old", pos_label=1), "b": Reads("new", pos_label=0)}
    with pytest.raises(
        ValueError, match=r"1 for the model 'a', and 0 for the model 'b'.*pos_label"
    ):
        evaluate(models, X, y)
    assert_allclose(evaluate(models, X, y, pos_label=1, **QUICK), evaluate(MODELS, X, y, **QUICK))


def test_a_model_of_margins_gets_only_the_metrics_of_ranking():
    numbers = X[["old", "new"]]
    ridge = RidgeClassifier().fit(numbers, y)
    models = {"a": Reads("old"), "ridge": ridge}
    found = evaluate(models, numbers, y, by=[0] * len(y), n_resamples=20).loc["ridge", 0]
    assert found["roc_auc", "score"] == pytest.approx(
        roc_auc_score(y, ridge.decision_function(numbers))
    )
    assert found["neg_log_loss"].isna().all()
    assert np.isnan(found["churn", "predicted"])


def test_each_segment_scores_as_its_rows_do():
    weights = np.random.default_rng(0).uniform(1, 3, len(y))
    given = {"scoring": ["roc_auc", "empb"], "n_resamples": 20}
    table = evaluate(MODELS, X, y, by="plan", sample_weight=weights, clv=90 * weights, **given)
    assert table.index.names == ["model", "segment"]
    assert table.index.tolist() == [(m, s) for m in MODELS for s in ["$x$", "basic", "pro"]]
    for plan, rows in X.groupby("plan").indices.items():
        found, w = table.xs(plan, level="segment"), weights[rows]
        alone = evaluate(MODELS, X.iloc[rows], y[rows], sample_weight=w, clv=90 * w, **given)
        assert_allclose(found[alone.columns], alone)
        assert_allclose(found["churn", "predicted"], np.average(X.iloc[rows, :2], 0, w))
        assert_allclose(found["churn", "observed"], np.average(y[rows], weights=w))
        assert found["count"].iloc[0].tolist() == [len(rows), len(rows), y[rows].sum()]


@pytest.mark.parametrize("n_churners", [0, 1, 4, 40])
def test_a_segment_with_a_handful_of_churners_or_of_stayers(n_churners):
    small = np.r_[np.flatnonzero(y)[:n_churners], np.flatnonzero(1 - y)[: 40 - n_churners]]
    scoring = ["roc_auc", "neg_log_loss", "top_decile_lift", "recall"]
    with pytest.warns(DataWarning, match="In 1 of 2 segments") as caught:
        table = evaluate(MODELS, X, y, by=X.index.isin(small), scoring=scoring, n_resamples=20)
    found = table.loc["challenger", True]
    assert len(caught) == 1
    assert table.loc["challenger", False].notna().all()
    assert found[scoring].drop(["score", "lead"], level=1).isna().all()
    assert found[scoring][:, "score"].count() == (4 if 0 < n_churners < 40 else 1)
    assert found["neg_log_loss", "score"] == pytest.approx(
        -log_loss(y[small], X.new[small], labels=[0, 1])
    )
    assert_allclose(
        found["churn"][["low", "high"]], stats.binomtest(n_churners, 40).proportion_ci()
    )


@pytest.mark.parametrize("n_churners", [3, 150])
def test_rows_of_one_customer_count_once(n_churners):
    rows, labels = rivals(n_churners=n_churners)
    rows["customer_id"], copies = [f"C{i:04}" for i in rows.index], np.tile(rows.index, 4)
    once = evaluate(MODELS, rows, labels, by="plan", **QUICK)
    often = evaluate(MODELS, rows.iloc[copies], labels[copies], by="plan", **QUICK)
    assert_allclose(often[["roc_auc", "churn"]], once[["roc_auc", "churn"]], atol=1e-9)
    assert_allclose(often["count"], once["count"] * [4, 1, 4])


@pytest.mark.parametrize(
    ("by", "segments"),
    [
        (["b", None, "a", " ", np.nan, "(blank)"], ["a", "b", "(blank)"]),
        ([2.5, np.nan, 1], [1, 2.5, "(blank)"]),
        (pd.array([True, None, False]), [False, True, "(blank)"]),
        (pd.Categorical(["low", "high", None], ["low", "mid", "high"]), ["low", "high", "(blank)"]),
        (pd.to_datetime(["2024-01-01", None]), [pd.Timestamp("2024-01-01"), "(blank)"]),
        (pd.cut([1, 7], [0, 2, 5]), [pd.Interval(0, 2), "(blank)"]),
        ([1, "a"], [1, "a"]),
        ([None], ["(blank)"]),
    ],
)
def test_no_row_is_lost_to_a_blank_segment(by, segments):
    by = pd.Series(by).iloc[np.arange(len(y)) % len(by)]
    table = evaluate(MODELS, X, y, by=by, **QUICK).loc["champion"]
    assert table.index.tolist() == segments
    assert table["count", "rows"].sum() == len(y)


def test_segments_by_an_index_level_or_by_several_columns():
    rows = X.assign(half=X.index % 2).set_index("plan")
    table = evaluate(MODELS, rows, y, by=["plan", "half"], **QUICK).loc["champion"]
    assert table["count", "rows"].to_dict() == rows.groupby(["plan", "half"]).size().to_dict()


def test_a_segment_without_weight_or_of_one_customer_has_no_interval():
    given = {"sample_weight": X.plan != "pro", "groups": X.index.where(X.plan != "basic", -1)}
    with pytest.warns(DataWarning):
        table = evaluate(MODELS, X, y, by="plan", **given, **QUICK).loc["challenger"]
    assert table["roc_auc", "score"].isna().tolist() == [False, False, True]
    assert table["roc_auc", "low"].isna().tolist() == [False, True, True]
    assert table["churn"].loc["pro"].isna().all()


def test_segments_of_many_classes_have_no_churn():
    A, b = make_data(400, n_classes=3)
    model = LogisticRegression().fit(A, b)
    table = evaluate({"a": model, "b": model}, A, b, by=np.arange(400) % 2, **QUICK)
    assert table.columns.unique(0).tolist() == ["roc_auc", "count"]
    expected = roc_auc_score(b[::2], model.predict_proba(A[::2]), multi_class="ovr")
    assert table.loc["b", 0]["roc_auc", "score"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"model": {}}, "a dict such as"),
        ({"model": [*MODELS.values()]}, "a dict such as"),
        ({"model": MODELS | {"c": "tree"}}, "'c'.*not a str"),
        ({"model": MODELS | {"c": Reads("old", ["ab"])}}, "'c' was fitted on"),
        ({"model": Reads("old", [1, 2]), "y": y + 1, "by": "plan"}, "pos_label"),
        ({"by": "plam"}, "'plam'.*'plan'"),
        ({"by": X.plan[1:]}, "599"),
        ({"by": X.plan[::-1]}, "different orders"),
        ({"by": "old"}, "qcut"),
        ({"by": "plan", "scoring": {"churn": "f1"}}, "Rename"),
        ({"by": "plan", "scoring": lambda model, X, y: np.nan}, "NaN"),
    ],
)
def test_bad_input_is_named(given, message):
    with pytest.raises((TypeError, ValueError), match=message):
        evaluate(**{"model": MODELS, "X": X, "y": y} | given)


@pytest.mark.parametrize("is_piped", [False, True])
def test_only_the_very_table_of_fit_is_a_leak(is_piped):
    A, b = make_data(400)
    ensemble = Ensemble(members()[:2], cv=2, calibrator="sigmoid", random_state=0)
    model = make_pipeline(StandardScaler(), ensemble) if is_piped else ensemble
    model.fit(A[:200], b[:200])
    with pytest.warns(LeakageWarning, match="very table") as caught:
        evaluate(model, A[:200], b[:200], by=np.arange(200) % 2, **QUICK)
    assert [warning.filename for warning in caught] == [__file__]
    assert not evaluate(model, A[200:], b[200:], **QUICK).attrs["notes"]
    if not is_piped:
        stored = pickle.loads(pickle.dumps(model.prune()))
        models = {"a": LogisticRegression().fit(A[200:], b[200:]), "b": stored}
        with pytest.warns(LeakageWarning, match="model 'b'"):
            evaluate(models, A[199::-1], b[199::-1], **QUICK)


def test_several_segmentations_come_as_names_values_or_a_table():
    rows = X.assign(half=X.index % 2)
    expected = evaluate(MODELS, rows, y, by=["plan", "half"], **QUICK)
    both = rows[["plan", "half"]]
    for by in (("plan", "half"), [rows.plan, rows.half], ["plan", rows.half], both.to_numpy()):
        pd.testing.assert_frame_equal(evaluate(MODELS, rows, y, by=by, **QUICK), expected)
    with pytest.raises(ValueError, match="different orders"):
        evaluate(MODELS, rows, y, by=["plan", rows.half[::-1]], **QUICK)

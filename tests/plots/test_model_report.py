"""The page for a review."""

import re

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from hetens import HeterogeneousEnsembleClassifier as Ensemble
from hetens.exceptions import DataWarning, LeakageWarning
from hetens.plots import ReliabilityDisplay, model_report
from hetens.preprocessing import TableEncoder
from tests.spies import Spy, make_data, members

FEE, RISKY = "<i>$fee_$</i>", "<script>$a_$ é"


def customers(n, seed):
    rng = np.random.default_rng(seed)
    plan, fee = rng.choice([RISKY, "basic"], n), rng.normal(50, 10, n)
    X = pd.DataFrame({"id": [f"C{seed}x{i:04}" for i in range(n)], "plan": plan, FEE: fee})
    return X, np.where(rng.logistic(size=n) < (fee - 60) / 10 + 2 * (plan == RISKY), "left", "stay")


X, y = customers(300, 1)


@pytest.fixture(scope="module")
def model():
    given = {"cv": 2, "calibrator": "sigmoid", "pos_label": "left", "random_state": 0}
    return Ensemble(members()[:2], preprocessor=TableEncoder(), **given).fit(*customers(300, 0))


@pytest.fixture(scope="module")
def report(model):
    with pytest.warns(DataWarning, match="1 of 3 segments"):
        found = model_report(model, X, y, X.plan.mask(X.index == 7, "Ada"))
    assert not pyplot.get_fignums()
    return found


def sections(report):
    return re.findall("<h4>(.*?)</h4>", report.to_html())


def test_the_page_has_each_section_with_its_numbers(model, report):
    assert sections(report) == [
        *("Scores", "Calibration", "Lift", "Drivers", "Segments", "Members"),
        "How each column was read",
    ]
    scores, drivers, segments, blended, columns = report.tables.values()
    risk, basic = model.predict_proba(X)[:, 0], (X.plan == "basic") & (X.index != 7)
    assert scores.score["roc_auc"] == pytest.approx(roc_auc_score(y == "left", risk))
    assert drivers.direction.to_dict() == {"plan": repr(RISKY), FEE: "higher", "id": ""}
    assert segments["predicted churn"]["basic"] == f"{risk[basic].mean():.1%}"
    assert segments["observed churn"]["basic"].startswith(f"{np.mean(y[basic] == 'left'):.1%} (")
    assert blended.weight.to_dict() == model.summary().weight.to_dict()
    assert columns["read as"].tolist() == ["left out: an identifier", "category", "number"]


def test_the_page_stands_alone_and_keeps_to_itself(report, tmp_path):
    report.to_html(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert page == report.to_html()
    assert report._repr_html_() in page
    assert set(re.findall('(?:src|href)="([^,]*)', page)) == {"data:image/png;base64"}
    rules = re.search("<style>(.*)</style>", page, re.DOTALL)[1].strip().splitlines()
    assert all(
        s.strip().startswith(".hetens-report") for r in rules for s in r.split("{")[0].split(",")
    )
    assert "&lt;script&gt;$a_$ é" in page
    assert not re.search("<script|<i>|>Ada<|C1x0", re.sub('src=".*?"', "", page))
    assert "1 segment(s) of under 10 customers" in page


def test_a_leak_is_told_once_and_heads_the_page(model):
    with pytest.warns(LeakageWarning) as caught:
        report = model_report(model.prune(), *customers(300, 0), by="plan", scoring="roc_auc")
    assert [warning.category for warning in caught] == [LeakageWarning]
    assert "<ul><li>X is the very table" in report.to_html()


def test_a_category_of_one_customer_is_not_named():
    rows = pd.DataFrame({"surname": ["Lovelace"] * 12 + ["Smith"] * 48})
    labels = np.r_[[1] * 12, [0, 0, 0, 1] * 12]
    encoder = make_column_transformer((OneHotEncoder(), ["surname"]))
    model = make_pipeline(encoder, LogisticRegression()).fit(rows, labels)
    with pytest.warns(DataWarning):
        report = model_report(model, rows, labels, scoring="f1", groups=np.arange(60).clip(11))
    assert report.tables["Drivers"].direction.tolist() == ["a rare value"]


def test_weights_count_and_sections_that_do_not_apply_are_left_out():
    A, b = make_data(200)
    model, weights = LogisticRegression().fit(A, b), 1.0 + 3 * b
    report = model_report(model, sparse.csr_array(A), b, sample_weight=weights, scoring="f1")
    assert sections(report) == ["Scores", "Calibration", "Lift"]
    assert f"{np.average(b, weights=weights):.1%} observed" in repr(report)
    A, b = make_data(200, n_classes=3)
    report = model_report(
        LogisticRegression().fit(A, b), A, b, np.arange(200) % 2, scoring="accuracy"
    )
    assert sections(report) == ["Scores", "Segments"]


@pytest.mark.filterwarnings("error", "ignore::hetens.exceptions.DataWarning")
def test_a_few_rows_under_names_of_two_levels():
    A, b = make_data(16)
    rows = pd.DataFrame(A[:, :2], columns=pd.MultiIndex.from_product([["use"], ["day", "night"]]))
    report = model_report(LogisticRegression().fit(rows, b), rows, b, np.arange(16) < 4)
    assert set(report.tables["Drivers"].index) == {("use", "day"), ("use", "night")}
    assert re.fullmatch(r"[01]\.\d{3}", report.tables["Segments"].roc_auc.item())


def test_bad_input_is_named(model):
    with pytest.raises(ValueError, match="pos_label"):
        model_report(LogisticRegression().fit(X[[FEE]], y), X[[FEE]], y)
    with pytest.raises(TypeError, match="not a dict"):
        model_report({"a": model}, X, y)
    with pytest.raises(ValueError, match="different orders"):
        model_report(model, X, y, by=X.plan[::-1])


def test_the_columns_are_the_users_where_a_pipeline_encodes_them():
    ensemble = Ensemble([LogisticRegression()], cv=2, pos_label="left")
    pipeline = make_pipeline(TableEncoder(), ensemble).fit(X, y)
    found = model_report(pipeline, X[:200], y[:200], scoring="roc_auc")
    assert found.tables["How each column was read"].index.tolist() == list(X)


@pytest.mark.parametrize("show", [ReliabilityDisplay.from_estimator, model_report])
def test_each_member_scores_the_rows_once(show):
    A, b = make_data(433)
    spies = [("a", Spy("a")), ("b", Spy("b", [0]))]
    model = Ensemble(spies, cv=2, calibrator="sigmoid", selector="avgs").fit(A[:200], b[:200])
    Spy.predictions.clear()
    show(model, A[200:], b[200:], **{"by": A[200:, -1] > 0} if show is model_report else {})
    assert [call["tag"] for call in Spy.predictions if len(call["X"]) == 233] == ["a", "b"]

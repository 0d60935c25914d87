import io
import subprocess
import sys
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot, rc_context
from numpy.testing import assert_allclose
from sklearn.calibration import calibration_curve
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from hetens import HeterogeneousEnsembleClassifier
from hetens.campaign import Offer
from hetens.metrics import empb_score, mpc_score, top_decile_lift
from hetens.plots import (
    BayesianNetworkDisplay,
    ConvergenceDisplay,
    GainsCurveDisplay,
    LiftCurveDisplay,
    MemberWeightsDisplay,
    ProfitCurveDisplay,
    ReliabilityDisplay,
)
from hetens.selectors import get_selector
from tests.spies import make_data, quick

X, Y = make_data()
NAMED = np.where(Y, "attrited", "existing")
CLV = np.random.default_rng(0).gamma(2, 200, len(Y))
PROBA = GaussianNB().fit(X, Y).predict_proba(X)[:, 1]
NAMES = [r"$\x$", "_a", "<b>"]
CURVES = [ProfitCurveDisplay, LiftCurveDisplay, GainsCurveDisplay]


def ensemble(pool):
    return HeterogeneousEnsembleClassifier(
        pool, selector="greedy", calibrator="sigmoid", cv=2, pos_label="attrited", random_state=0
    )


@pytest.fixture(scope="module")
def search():
    pool = list(zip(NAMES, [LogisticRegression(), GaussianNB(), RidgeClassifier()], strict=True))
    return GridSearchCV(make_pipeline(StandardScaler(), ensemble(pool)), {}, cv=2).fit(X, NAMED)


def drawn_text(display):
    """The strings that reach the page. A formula would be in pieces, or fail to parse."""
    page = io.StringIO()
    with rc_context({"svg.fonttype": "none"}):
        display.figure_.savefig(page, format="svg")
    return [n.text for n in ElementTree.fromstring(page.getvalue()).findall(".//{*}text")]


def test_the_profit_curve_peaks_at_the_metric():
    display = ProfitCurveDisplay.from_predictions(Y, PROBA, incentive_cost=25, color="red")
    peak = [
        mpc_score.optimal_rate(Y, PROBA, incentive_cost=25),
        mpc_score(Y, PROBA, incentive_cost=25),
    ]
    assert_allclose(display.optimum_.get_xydata(), [peak])
    assert display.line_.get_ydata().max() == pytest.approx(peak[1])
    assert display.optimum_.get_color() == "red"
    offer = Offer(incentive_fraction=0.05, contact_cost=15)
    display = ProfitCurveDisplay.from_predictions(Y, PROBA, offer=offer, clv=CLV, sample_weight=CLV)
    gain = offer.gain(PROBA, CLV)  # the plan's order
    assert display.max_profit == pytest.approx(empb_score(Y, gain, clv=CLV, sample_weight=CLV))
    assert ProfitCurveDisplay.from_predictions(Y, PROBA, contact_cost=1e3).optimal_rate == 0


def test_the_profit_curve_invents_no_clv():
    for options in ({"offer": Offer()}, {"incentive_fraction": 0.1}):
        with pytest.raises(ValueError, match="clv is required"):
            ProfitCurveDisplay.from_predictions(Y, PROBA, **options)
    with pytest.raises(ValueError, match="fitted with a clv"):
        ProfitCurveDisplay.from_estimator(ensemble([GaussianNB()]).fit(X, NAMED, clv=CLV), X, NAMED)
    with pytest.raises(ValueError, match="either offer or"):
        ProfitCurveDisplay.from_predictions(Y, PROBA, offer=Offer(), clv=9, contact_cost=2)


def test_lift_and_gains_agree_with_the_metric_among_ties():
    scores = PROBA.round()
    for kind, scale in [(LiftCurveDisplay, 1), (GainsCurveDisplay, 0.1)]:
        line = kind.from_predictions(Y, scores).line_
        assert np.interp(0.1, *line.get_data()) == pytest.approx(scale * top_decile_lift(Y, scores))
    assert_allclose(LiftCurveDisplay.from_predictions(Y, np.ones(400)).values, 1)


@pytest.mark.parametrize("kind", CURVES)
def test_curves_find_the_churn_column(kind, search):
    expected = kind.from_predictions(Y, search.predict_proba(X)[:, 0]).values
    assert_allclose(kind.from_estimator(search, X, NAMED).values, expected)
    ridge = RidgeClassifier().fit(X, NAMED)
    expected = kind.from_predictions(Y, -ridge.decision_function(X)).values
    assert_allclose(kind.from_estimator(ridge, X, NAMED, pos_label="attrited").values, expected)
    with pytest.raises(ValueError, match="pos_label"):
        kind.from_estimator(ridge, X, NAMED)
    with pytest.raises(NotFittedError):
        kind.from_estimator(GaussianNB(), X, Y)


@pytest.mark.parametrize("kind", CURVES)
def test_curves_share_axes_and_keep_their_names(kind):
    figure, ax = pyplot.subplots()
    displays = [kind.from_predictions(Y, PROBA, name=name, ax=ax, ls=":") for name in NAMES]
    assert pyplot.get_fignums() == [figure.number]
    assert set(NAMES) <= {text.partition(" (")[0] for text in drawn_text(displays[0]) if text}
    assert displays[0].plot().ax_ is not ax


def test_twenty_curves_are_told_apart_and_keep_their_room():
    first = GainsCurveDisplay.from_predictions(Y, PROBA, name="first")
    lines = [first.line_] + [
        GainsCurveDisplay.from_predictions(Y, PROBA, name=f"{i:30}", ax=first.ax_).line_
        for i in range(19)
    ]
    assert len({(line.get_color(), line.get_linestyle()) for line in lines}) == 20
    first.figure_.canvas.draw()
    assert first.ax_.bbox.width > first.ax_.bbox.height


def test_reliability_agrees_with_scikit_learn(search):
    display = ReliabilityDisplay.from_estimator(search, X, NAMED, n_bins=5)
    scaler, model = search.best_estimator_
    for curve, proba in [
        (display.before["_a"], model.named_estimators_["_a"].predict_proba(scaler.transform(X))),
        (display.after["<b>"], model.member_probabilities(scaler.transform(X))["<b>"]),
        (display.blend, search.predict_proba(X)),
    ]:
        assert_allclose(
            curve, calibration_curve(Y, proba[:, 0], n_bins=5, strategy="quantile")[::-1]
        )
    assert list(display.before) == NAMES[:2]
    assert set(NAMES) <= set(drawn_text(display))
    assert list(ReliabilityDisplay.from_estimator(search, X, NAMED, members="_a").after) == ["_a"]
    with pytest.raises(ValueError, match="members must be among"):
        ReliabilityDisplay.from_estimator(search, X, NAMED, members=["forest"])


def test_reliability_of_a_plain_model_and_of_an_uncalibrated_pool():
    plain = ReliabilityDisplay.from_estimator(GaussianNB().fit(X, Y), X, Y)
    assert_allclose(plain.blend, ReliabilityDisplay.from_predictions(Y, PROBA).before["Model"])
    raw = ensemble([GaussianNB()]).set_params(calibrator=None).fit(X, NAMED)
    assert ReliabilityDisplay.from_estimator(raw, X, NAMED).after == {}


@pytest.mark.parametrize("n_bins", [1, 3, 10, 1000])
def test_reliability_counts_a_weight_as_repeats(n_bins):
    counts, proba = np.random.default_rng(0).integers(0, 4, 400), PROBA.round(2)
    weighted = ReliabilityDisplay.from_predictions(Y, proba, sample_weight=counts, n_bins=n_bins)
    repeated = ReliabilityDisplay.from_predictions(
        Y.repeat(counts), proba.repeat(counts), n_bins=n_bins
    )
    assert_allclose(weighted.before["Model"], repeated.before["Model"])


def test_a_row_between_two_ties_gets_no_bin_of_its_own():
    proba = np.repeat([0.1, 0.2, 0.3, 0.9], [50, 1, 50, 1])
    display = ReliabilityDisplay.from_predictions(np.isin(proba, [0.2, 0.9]), proba)
    assert_allclose(display.before["Model"][1], [0, 2 / 52])


def test_weights_stand_beside_their_names(search):
    display = MemberWeightsDisplay.from_estimator(search)
    names = [label.get_text() for label in display.ax_.get_yticklabels()]
    widths = [bar.get_width() for bar in display.bars_]
    assert widths == sorted(widths, reverse=True)
    expected = search.best_estimator_[-1].summary()["weight"].to_dict()
    assert dict(zip(names, widths, strict=True)) == expected
    assert set(NAMES) <= set(drawn_text(display))
    selector = get_selector("best").fit(pd.DataFrame({"bad": 1 - PROBA, "good": PROBA}), Y)
    assert {"good", "not selected"} <= set(
        drawn_text(MemberWeightsDisplay.from_estimator(selector))
    )


def test_twenty_members_do_not_crowd():
    trees = [DecisionTreeClassifier(max_depth=3, max_features=2) for _ in range(20)]
    model = ensemble(trees).fit(X, NAMED)
    display = MemberWeightsDisplay.from_estimator(model)
    display.figure_.canvas.draw()
    boxes = [label.get_window_extent() for label in display.ax_.get_yticklabels()]
    assert len(boxes) == 20
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    legend = ReliabilityDisplay.from_estimator(model, X, NAMED).ax_.get_legend()
    assert len(legend.get_texts()) == 3


def test_convergence_is_the_selectors_history(search):
    selector = search.best_estimator_[-1].selector_
    display = ConvergenceDisplay.from_estimator(search, name=NAMES[0])
    assert_allclose(display.line_.get_data(), [selector.history_evals_, selector.history_])
    assert "selection rows\n(not an estimate" in display.ax_.get_ylabel()
    assert NAMES[0] in drawn_text(display)


def test_what_cannot_be_drawn_is_named(search):
    stacked = search.best_estimator_[-1].with_selector(quick("stack"))
    for kind, message in [
        (MemberWeightsDisplay, "stacking"),
        (ConvergenceDisplay, "does not search"),
        (BayesianNetworkDisplay, "no graph"),
    ]:
        with pytest.raises(ValueError, match=message):
            kind.from_estimator(stacked)
        with pytest.raises(NotFittedError):
            kind.from_estimator(HeterogeneousEnsembleClassifier())
    assert not pyplot.get_fignums()


def test_matplotlib_is_imported_on_first_use():
    script = "import sys, hetens.plots; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0

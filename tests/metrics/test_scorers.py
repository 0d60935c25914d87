import pickle
import re
import subprocess
import sys

import numpy as np
import pytest
from sklearn import config_context
from sklearn import metrics as sk
from sklearn.datasets import make_classification
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV, KFold, TunedThresholdClassifierCV, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from hetens import metrics
from hetens.metrics import Scorer, empb_scorer, empc_score, empc_scorer, get_scorer

X, Y = make_classification(240, 5, weights=[0.75], class_sep=0.6, random_state=0)
NAMED = np.where(Y, "attrited", "existing")
CLV = np.random.default_rng(0).gamma(2, 300, len(Y))
WEIGHTS = np.random.default_rng(1).uniform(0.2, 3, len(Y))
FOLDS = list(KFold(3).split(X))
MODEL = GaussianNB().fit(X, Y)
SCORERS = {n: s for n, s in vars(metrics).items() if isinstance(s, Scorer)}
PLAIN = {
    "auc_scorer": sk.roc_auc_score,
    "accuracy_scorer": lambda y, p, **kw: sk.accuracy_score(y, p > 0.5, **kw),
    "f1_scorer": lambda y, p, **kw: sk.f1_score(y, p > 0.5, **kw),
    "log_loss_scorer": lambda y, p, **kw: -sk.log_loss(y, p, **kw),
    "brier_scorer": lambda y, p, **kw: -sk.brier_score_loss(y, p, **kw),
    "top_decile_lift_scorer": metrics.top_decile_lift,
    "lift_scorer": metrics.lift_score,
    "h_measure_scorer": metrics.h_measure,
}
PLAIN_WITH_CLV = {
    "mpc_scorer": metrics.mpc_score,
    "empc_scorer": empc_score,
    "empb_scorer": metrics.empb_score,
    "auepc_scorer": metrics.auepc_score,
    "profit_scorer": lambda y, p, **kw: metrics.profit_score(y, p > 0.5, **kw),
    "expected_cost_scorer": lambda y, p, **kw: -metrics.expected_cost_loss_churn(y, p, **kw),
}


class ChurnModel(GaussianNB):
    """Knows its churn class, and remembers a CLV, as the ensemble does."""

    def __init__(self, pos_label=None):
        super().__init__()
        self.pos_label = pos_label

    def fit(self, X, y, clv=None):
        self.pos_label_, self.fitted_with_clv_ = self.pos_label, clv is not None
        return super().fit(X, y)


def by_hand(name, rows=slice(None), clv=CLV):
    params = {"sample_weight": WEIGHTS[rows]}
    if name in PLAIN_WITH_CLV and clv is not None:
        params["clv"] = clv[rows]
    return (PLAIN | PLAIN_WITH_CLV)[name](Y[rows], MODEL.predict_proba(X[rows])[:, 1], **params)


@pytest.mark.parametrize("name", SCORERS)
def test_scores_the_churn_column_through_pipelines_and_searches(name):
    scorer, expected = SCORERS[name], pytest.approx(by_hand(name))
    assert scorer(MODEL, X, Y, sample_weight=WEIGHTS, clv=CLV) == expected
    for labels, churn in [(NAMED, "attrited"), (1 - Y, 0)]:
        search = GridSearchCV(make_pipeline(ChurnModel(churn)), {}, cv=2).fit(X, labels)
        assert scorer(search, X, labels, sample_weight=WEIGHTS, clv=CLV) == expected


def test_own_pos_label_wins_and_none_is_never_guessed():
    model = ChurnModel("existing").fit(X, NAMED)
    own = get_scorer("empc", pos_label="attrited")
    assert own(model, X, NAMED) == pytest.approx(empc_scorer(MODEL, X, Y))
    model = GaussianNB().fit(X, NAMED)
    assert metrics.auc_scorer(model, X, NAMED) == pytest.approx(metrics.auc_scorer(MODEL, X, Y))
    for scorer in (empc_scorer, metrics.f1_scorer, get_scorer("recall")):
        with pytest.raises(ValueError, match="pos_label"):
            scorer(model, X, NAMED)
    with pytest.raises(ValueError, match="was fitted on"):
        own(model, X, Y)


def test_margins_and_a_trees_zeros_and_ones_are_scores():
    ridge = RidgeClassifier().fit(X, NAMED)
    expected = empc_score(Y, -ridge.decision_function(X))
    assert get_scorer("empc", pos_label="attrited")(ridge, X, NAMED) == expected
    with pytest.raises(ValueError, match="needs a model with predict_proba"):
        metrics.log_loss_scorer(ridge, X, NAMED)
    assert empc_scorer(DecisionTreeClassifier().fit(X, Y), X, Y) == pytest.approx(56 * Y.mean())


@pytest.mark.parametrize(
    "name",
    ["average_precision", "balanced_accuracy", "recall", "f1_macro", "d2_log_loss_score", "r2"],
)
def test_scikit_learn_names_find_the_churn_column(name):
    scorer = get_scorer(name, pos_label="attrited")
    actual = scorer(GaussianNB().fit(X, NAMED), X, NAMED)
    assert actual == pytest.approx(sk.get_scorer(name)(MODEL, X, Y))


@pytest.mark.parametrize(
    "name", ["roc_auc", "accuracy", "neg_log_loss", "neg_brier_score", "top_k_accuracy"]
)
def test_multiclass(name):
    y = np.array(["a", "b", "c"])[np.digitize(X[:, 0], [-0.5, 0.5])]
    model = LogisticRegression().fit(X[:, 1:], y)
    expected = sk.get_scorer(name.replace("auc", "auc_ovr"))(model, X[:, 1:], y)
    assert get_scorer(name)(model, X[:, 1:], y) == pytest.approx(expected)
    with pytest.raises(ValueError, match="binary"):
        empc_scorer(model, X[:, 1:], y)


def test_a_fold_with_one_class_has_a_log_loss():
    expected = np.log(MODEL.predict_proba(X[Y == 0])[:, 0]).mean()
    assert metrics.log_loss_scorer(MODEL, X[Y == 0], Y[Y == 0]) == pytest.approx(expected)


def test_routing_slices_clv_and_weights_for_every_scorer():
    with config_context(enable_metadata_routing=True):
        model = ChurnModel().set_fit_request(clv=False).fit(X, Y)
        params = {"clv": CLV, "sample_weight": WEIGHTS}
        result = cross_validate(
            FrozenEstimator(model), X, Y, cv=FOLDS, scoring=SCORERS, params=params
        )
    for name in SCORERS:
        assert result[f"test_{name}"] == pytest.approx([by_hand(name, test) for _, test in FOLDS])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("several", [False, True])
def test_a_search_passes_weights_on(routing, several):
    scoring = {"score": empc_scorer, "auc": metrics.auc_scorer} if several else empc_scorer
    with config_context(enable_metadata_routing=routing):
        model = GaussianNB().set_fit_request(sample_weight=True) if routing else GaussianNB()
        search = GridSearchCV(model, {}, cv=FOLDS[:1], scoring=scoring, refit=False)
        search.fit(X, Y, sample_weight=WEIGHTS)
    train, test = FOLDS[0]
    proba = GaussianNB().fit(X[train], Y[train], WEIGHTS[train]).predict_proba(X[test])[:, 1]
    expected = empc_score(Y[test], proba, sample_weight=WEIGHTS[test])
    assert search.cv_results_["mean_test_score"] == pytest.approx([expected])


def test_set_score_request_leaves_the_shared_scorer_alone():
    unweighted = empc_scorer.set_score_request(sample_weight=False)
    with config_context(enable_metadata_routing=True):
        scoring = {"without": unweighted, "with": empc_scorer}
        params = {"sample_weight": WEIGHTS}
        model = FrozenEstimator(MODEL)
        result = cross_validate(model, X, Y, cv=FOLDS, scoring=scoring, params=params)
    test = FOLDS[0][1]
    assert result["test_without"][0] == pytest.approx(empc_scorer(MODEL, X[test], Y[test]))
    assert result["test_with"][0] == pytest.approx(by_hand("empc_scorer", test, clv=None))


@pytest.mark.parametrize("name", PLAIN_WITH_CLV)
def test_a_lost_clv_is_never_replaced_by_a_default(name):
    model = make_pipeline(ChurnModel())
    search = GridSearchCV(model, {}, cv=2, scoring=SCORERS[name], error_score="raise")
    with pytest.raises(ValueError, match="enable_metadata_routing=True"):
        search.fit(X, Y, churnmodel__clv=CLV)


def test_clv_that_is_bound_or_missing():
    model, scorer = ChurnModel().fit(X, Y, clv=CLV), get_scorer("empb", clv=500)
    assert scorer(model, X, Y) == empb_scorer(model, X, Y, clv=500)
    with pytest.warns(UserWarning, match="replaces"):
        assert scorer(model, X, Y, clv=CLV) == empb_scorer(model, X, Y, clv=CLV)
    with pytest.raises(ValueError, match="clv is required"):
        empb_scorer(MODEL, X, Y)
    with pytest.raises(ValueError, match="cannot be bound"):
        get_scorer("empb", clv=CLV)


@pytest.mark.parametrize(
    ("params", "error", "message"),
    [
        ({"accept_rate": 0.3}, TypeError, "no parameter"),
        ({"contact_cost": -1}, ValueError, "contact_cost"),
        ({"clv": np.nan}, ValueError, "clv"),
        ({"response_method": "proba"}, ValueError, "response_method"),
    ],
)
def test_a_bad_scorer_is_refused_when_it_is_built(params, error, message):
    with pytest.raises(error, match=message):
        get_scorer("empc", **params)


@pytest.mark.parametrize(("labels", "churn"), [(Y, None), (NAMED, "attrited"), (1 - Y, 0)])
@pytest.mark.parametrize(
    ("name", "metric"),
    [
        ("profit", lambda d: metrics.profit_score(Y, d, clv=CLV)),
        ("neg_expected_cost", lambda d: -metrics.expected_cost_loss_churn(Y, d, clv=CLV)),
        ("f1", lambda d: sk.f1_score(Y, d)),
        ("roc_auc", lambda d: sk.balanced_accuracy_score(Y, d)),
    ],
)
def test_tuned_threshold_maximises_the_metric(labels, churn, name, metric):
    grid, proba = np.linspace(0.05, 0.95, 19), MODEL.predict_proba(X)[:, 1]
    scores = [metric(proba >= threshold) for threshold in grid]
    scorer = get_scorer(name, pos_label=churn)
    tuned = TunedThresholdClassifierCV(
        GaussianNB().fit(X, labels), scoring=scorer, thresholds=grid, cv="prefit", refit=False
    )
    with config_context(enable_metadata_routing=True):
        tuned.fit(X, labels, **({"clv": CLV} if "clv" in scorer.requests else {}))
    assert tuned.best_score_ == pytest.approx(max(scores))
    assert tuned.best_threshold_ == grid[np.argmax(scores)]


@pytest.mark.parametrize("name", ["mpc", "empc", "empb", "auepc"])
@pytest.mark.parametrize("labels", [Y, Y.astype(float), Y.astype(bool)])
def test_tuned_threshold_refuses_maximum_profit(name, labels):
    tuned = TunedThresholdClassifierCV(GaussianNB(), scoring=get_scorer(name, clv=200), cv=2)
    with pytest.raises(ValueError, match="profit_score"):
        tuned.fit(X, labels)


def policy_profit(y, proba, *, cutoff, clv=200):
    return metrics.profit_score(y, proba > cutoff, clv=clv)


def test_a_metric_of_ones_own():
    scorer = Scorer(policy_profit, cutoff=0.2)
    expected = policy_profit(Y, MODEL.predict_proba(X)[:, 1], cutoff=0.2, clv=CLV)
    assert scorer(ChurnModel("attrited").fit(X, NAMED), X, NAMED, clv=CLV) == expected
    with pytest.raises(ValueError, match="cannot take sample_weight"):
        scorer(MODEL, X, Y, sample_weight=WEIGHTS)


def test_pickles_name_nothing_private_and_open_in_a_new_process():
    tuned = TunedThresholdClassifierCV(GaussianNB(), scoring=metrics.profit_scorer, cv=2).fit(X, Y)
    payload = pickle.dumps((SCORERS, tuned, X, Y, CLV))
    assert not re.search(rb"hetens[.\w]*\._", payload)
    script = (
        "import pickle, sys; scorers, model, X, y, clv = pickle.load(sys.stdin.buffer); "
        "print([scorer(model, X, y, clv=clv) for scorer in scorers.values()])"
    )
    run = subprocess.run([sys.executable, "-c", script], input=payload, capture_output=True)
    expected = [scorer(tuned, X, Y, clv=CLV) for scorer in SCORERS.values()]
    assert run.stdout.decode().strip() == str(expected), run.stderr

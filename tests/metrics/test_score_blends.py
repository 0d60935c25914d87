import tracemalloc
from functools import partial

import numpy as np
import pytest
from scipy.special import expit
from sklearn import config_context
from sklearn import metrics as sk

from hetens import metrics
from hetens._scoring.objective import is_ranking
from hetens.metrics import Scorer, get_scorer, score_blends

PLAIN = {
    "roc_auc": sk.roc_auc_score,
    "accuracy": lambda y, p, **kw: sk.accuracy_score(y, p > 0.5, **kw),
    "f1": lambda y, p, **kw: sk.f1_score(y, p > 0.5, **kw),
    "neg_log_loss": lambda y, p, **kw: -sk.log_loss(y, p, **kw),
    "neg_brier_score": lambda y, p, **kw: -sk.brier_score_loss(y, p, **kw),
    "top_decile_lift": metrics.top_decile_lift,
    "h_measure": metrics.h_measure,
    "mpc": metrics.mpc_score,
    "empc": metrics.empc_score,
    "empb": metrics.empb_score,
    "average_precision": sk.average_precision_score,
    "profit": lambda y, p, **kw: metrics.profit_score(y, p > 0.5, **kw),
}
USE_CLV = {"mpc", "empc", "empb", "profit"}


def problem(seed=0, n=203):
    """Smooth, tied, hard, constant and inverted members; single members and sparse blends."""
    rng = np.random.default_rng(seed)
    y = np.append([0, 1], rng.random(n - 2) < 0.3).astype(int)
    P = expit(y[:, None] + rng.normal(-1, 1, (n, 6)))
    P[:, 2], P[:, 3], P[:, 4], P[:, 5] = P[:, 2].round(1), P[:, 3] > 0.5, 0.3, 1 - P[:, 5]
    W = np.vstack([np.eye(6), [0, 0, 0.3137, 0.4521, 0.2342, 0], rng.dirichlet(np.ones(6), 3)])
    return P, y, W


def loop(metric, P, y, W, **params):
    return [metric(y, (P * w).sum(axis=1), **params) for w in W]


@pytest.mark.parametrize("name", PLAIN)
@pytest.mark.parametrize("seed", range(8))
def test_equals_the_plain_metric(name, seed):
    P, y, W = problem(seed, n=[203, 64, 9, 500][seed // 2])
    rng = np.random.default_rng(seed)
    weights = np.append([1, 1], rng.choice([0, 0.5, 1, 7], len(y) - 2)) if seed % 2 else None
    clv = rng.choice([0, 5, 300, 2000], len(y)) if seed % 3 == 1 else 150
    params = {"sample_weight": weights} | ({"clv": clv} if name in USE_CLV else {})
    actual = score_blends(P, y, W, name, sample_weight=weights, clv=clv)
    assert actual.dtype == np.float64
    np.testing.assert_allclose(actual, loop(PLAIN[name], P, y, W, **params), 1e-6, 1e-9)


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("empc", {"alpha": 2, "beta": 30, "clv": 150, "incentive_cost": 20, "contact_cost": 3}),
        ("empc", {"incentive_cost": 0, "contact_cost": 0}),
        ("empc", {"contact_cost": 0}),
        ("empc", {"clv": 3}),
        ("mpc", {"accept_rate": 0.5, "clv": 500}),
        ("mpc", {"accept_rate": 0}),
        ("empb", {"clv": 900, "incentive_fraction": 0.2}),
        ("h_measure", {"alpha": 2, "beta": 2}),
        ("lift", {"fraction": 0.37}),
        ("lift", {"fraction": 1}),
        ("lift", {"fraction": 1e-4}),
    ],
)
def test_scorers_keep_their_parameters_on_the_fast_path(name, params, monkeypatch):
    P, y, W = problem()
    scorer = get_scorer(name, **params)
    monkeypatch.setattr(Scorer, "__call__", lambda *_: pytest.fail("slow path"))
    expected = loop(scorer.metric, P, y, W, **params)
    np.testing.assert_allclose(score_blends(P, y, W, scorer), expected, 1e-6, 1e-9)


def test_a_setting_that_the_fast_path_lacks_is_honoured():
    P, y, W = problem()
    actual = score_blends(P, y, W, get_scorer("roc_auc", max_fpr=0.2))
    np.testing.assert_allclose(actual, loop(sk.roc_auc_score, P, y, W, max_fpr=0.2))


@pytest.mark.parametrize("n", [1003, 8193, 70_001])
@pytest.mark.parametrize("n_candidates", [1, 37])
@pytest.mark.parametrize("crowded", [False, True])
def test_identical_rows_tie_wherever_they_lie(n, n_candidates, crowded):
    rng = np.random.default_rng(n)
    P, y = np.tile(rng.random(23), (n, 1)), rng.random(n) < 0.3
    W = rng.dirichlet(np.ones(23), n_candidates)
    if crowded:  # An unused member that makes the blends sort as float64.
        P[:, 0], W[:, 0] = 1 - 1e-9 * rng.random(n), 0
    assert (score_blends(P, y, W, "roc_auc") == 0.5).all()


def test_an_even_vote_is_no_majority():
    rng = np.random.default_rng(0)
    P = rng.permuted(np.tile(np.arange(18) % 2, (100, 1)), axis=1)
    assert score_blends(P, np.arange(100) < 10, np.ones(18), "accuracy") == pytest.approx([0.9])


@pytest.mark.parametrize("name", ["roc_auc", "empc", "neg_log_loss"])
def test_many_rows_and_several_chunks(name):
    P, y, W = problem(n=20_011)
    actual = score_blends(P, y, np.tile(W, (4, 1)), name)
    np.testing.assert_allclose(actual, loop(PLAIN[name], P, y, W) * 4, rtol=1e-5)


@pytest.mark.parametrize("name", ["roc_auc", "empc", "top_decile_lift"])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("centre", [20, -20])
def test_crowded_probabilities_keep_their_order(name, weighted, centre):
    rng = np.random.default_rng(0)
    y = rng.random(3000) < 0.3
    P = np.column_stack([expit(centre + y + rng.normal(size=3000)), np.full(3000, 0.4)])
    W, weights = np.array([[1, 0], [0.5, 0.5]]), rng.random(3000) if weighted else None
    expected = loop(PLAIN[name], P, y, W, sample_weight=weights)
    np.testing.assert_allclose(score_blends(P, y, W, name, sample_weight=weights), expected)


@pytest.mark.parametrize("weights", [None, [1, 2, 1, 2]])
def test_negative_zero_ties_with_zero(weights):
    P = [[-0.0], [0.0], [0.0], [-0.0]]
    assert score_blends(P, [0, 0, 1, 1], [[1]], sample_weight=weights) == 0.5


@pytest.mark.parametrize("name", PLAIN)
def test_renamed_classes_and_full_tables_give_the_same_scores(name):
    P, y, W = problem()
    expected = score_blends(P, y, W, name, clv=300)
    for labels, churn in [(np.where(y, "attrited", "existing"), "attrited"), (1 - y, 0)]:
        for table in (P, np.stack([P, 1 - P], axis=2)):
            given = score_blends(table, labels, W, name, clv=300, pos_label=churn)
            own = score_blends(table, labels, W, get_scorer(name, pos_label=churn), clv=300)
            np.testing.assert_allclose([given, own], [expected, expected])


@pytest.mark.parametrize("name", PLAIN)
def test_only_symmetric_objectives_do_without_pos_label(name):
    P, y, W = problem()
    labels = np.where(y, "b", "a")
    if name in ("roc_auc", "accuracy", "neg_log_loss", "neg_brier_score"):
        expected = score_blends(P, y, W, name)
        np.testing.assert_allclose(score_blends(P, labels, W, name), expected)
        np.testing.assert_allclose(score_blends(P, labels, W, sk.get_scorer(name)), expected)
    else:
        with pytest.raises(ValueError, match="pos_label"):
            score_blends(P, labels, W, name, clv=300)


def second_column(model, X, y):
    return sk.average_precision_score(y, model.predict_proba(X)[:, 1])


def by_name(model, X, y):
    return sk.average_precision_score(y == "go", model.predict_proba(X)[:, 0])


def looked_up(model, X, y):
    column = list(model.classes_).index("go")
    return sk.average_precision_score(y, model.predict_proba(X)[:, column], pos_label="go")


@pytest.mark.filterwarnings("ignore:No positive class")
@pytest.mark.parametrize(
    "scorer",
    [
        second_column,
        by_name,
        looked_up,
        sk.get_scorer("average_precision"),
        sk.make_scorer(sk.average_precision_score, response_method="predict_proba", pos_label="go"),
        sk.make_scorer(
            sk.average_precision_score, response_method="decision_function", pos_label="go"
        ),
    ],
)
def test_any_scorer_gets_the_churn_column_when_churn_sorts_first(scorer):
    P, y, W = problem()
    actual = score_blends(P, np.where(y, "go", "stay"), W, scorer, pos_label="go")
    np.testing.assert_allclose(actual, loop(sk.average_precision_score, P, y, W))


def test_any_scorer_gets_weights_and_clv_or_an_error():
    P, y, W = problem()
    per_row = {"sample_weight": np.arange(len(y)) % 3, "clv": np.arange(len(y)) * 5.0}
    expected = loop(metrics.empb_score, P, y, W, **per_row)

    def own(model, X, y, sample_weight, clv):
        p = model.predict_proba(X)[:, 1]
        return metrics.empb_score(y, p, sample_weight=sample_weight, clv=clv)

    np.testing.assert_allclose(score_blends(P, y, W, own, **per_row), expected)
    made = sk.make_scorer(metrics.empb_score, response_method="predict_proba")
    with config_context(enable_metadata_routing=True):
        np.testing.assert_allclose(score_blends(P, y, W, made, **per_row), expected)
    with pytest.raises(ValueError, match="cannot receive clv"):
        score_blends(P, y, W, made, **per_row)
    with pytest.raises(ValueError, match="cannot take sample_weight"):
        score_blends(P, y, W, second_column, **per_row)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("name", "metric"),
    [
        ("roc_auc", partial(sk.roc_auc_score, multi_class="ovr")),
        ("accuracy", lambda y, p, **kw: sk.accuracy_score(y, p.argmax(axis=1), **kw)),
        ("neg_log_loss", lambda y, p, **kw: -sk.log_loss(y, p, **kw)),
        ("neg_brier_score", lambda y, p, **kw: -sk.brier_score_loss(y, p, **kw)),
        ("f1_macro", lambda y, p, **kw: sk.f1_score(y, p.argmax(axis=1), average="macro", **kw)),
    ],
)
def test_multiclass(name, metric, weighted):
    rng = np.random.default_rng(0)
    P, y = rng.dirichlet(np.ones(3), (90, 4)), rng.integers(3, size=90)
    W, weights = rng.dirichlet(np.ones(4), 5), rng.random(90) if weighted else None
    expected = [metric(y, w @ P, sample_weight=weights) for w in W]
    labels = np.array(["a", "b", "c"])[y]
    np.testing.assert_allclose(score_blends(P, labels, W, name, sample_weight=weights), expected)


def test_rows_of_w_are_scaled_to_sum_to_one():
    P, y, W = problem()
    expected = score_blends(P, y, W, "neg_log_loss")
    np.testing.assert_allclose(score_blends(P, y, 7 * W, "neg_log_loss"), expected, rtol=1e-9)
    assert score_blends(P, y, W[:0]).shape == (0,)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"W": [[1, -1]]}, "non-negative"),
        ({"W": [[0, 0]]}, "only zeros"),
        ({"W": [[np.nan, 1]]}, "finite"),
        ({"W": [[1, 0, 0]]}, "2 members"),
        ({"P": [[0.1, np.nan]] * 3}, "NaN"),
        ({"P": [[0.1, 2.5]] * 3}, "probabilities"),
        ({"P": [0.1, 0.2, 0.3]}, "shape"),
        ({"P": [[0.1, 0.2]]}, "1 rows"),
        ({"y": [0, 1, 2]}, "3 classes"),
        ({"y": [1, 1, 1]}, "one class"),
        ({"sample_weight": [0, 1, 1]}, "one class"),
        ({"y": [0, 1, 2], "P": np.full((3, 2, 3), 1 / 3), "scoring": "empc"}, "binary"),
        ({"scoring": "empb"}, "clv is required"),
        ({"scoring": "empc", "clv": [1, 2]}, "clv has shape"),
        ({"scoring": "auepc", "clv": 100}, "no search objective"),
        ({"scoring": metrics.expected_cost_scorer}, "always one member"),
        ({"scoring": "emcp"}, "Choose from"),
        ({"scoring": metrics.empc_score}, "not a scorer"),
        ({"scoring": lambda *_: np.nan}, "NaN"),
        ({"scoring": get_scorer("f1", pos_label=0), "pos_label": 1}, "same churn class"),
        ({"scoring": sk.make_scorer(sk.f1_score, pos_label=0), "pos_label": 1}, "same churn class"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        score_blends(**{"P": [[0.1, 0.2]] * 3, "y": [0, 1, 1], "W": [[1, 0]]} | change)


@pytest.mark.parametrize("name", ["roc_auc", "empc", "f1"])
def test_memory_does_not_grow_with_the_candidates(name):
    P, y, W = problem(n=3000)

    def peak(repeats):
        population = np.tile(W, (repeats, 1))
        tracemalloc.start()
        score_blends(P, y, population, name)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(200) < 1.1 * peak(10)


def test_is_ranking():
    ranking = [None, "roc_auc", "lift", "empc", "mpc", "empb", "h_measure", "average_precision"]
    assert all(map(is_ranking, [*ranking, metrics.empc_scorer, sk.get_scorer("roc_auc_ovr")]))
    others = ["f1", "accuracy", "neg_log_loss", "profit", sk.get_scorer("f1"), second_column]
    assert not any(map(is_ranking, others))


def test_a_metric_need_not_be_hashable():
    class Error:
        __hash__ = None

        def __call__(self, y, p):
            return np.abs(y - p).mean()

    scorer = Scorer(Error(), greater_is_better=False)
    scores = score_blends([[0.25, 0.5], [0.75, 0.5]], [0, 1], np.eye(2), scorer)
    assert scores.tolist() == [-0.25, -0.5]

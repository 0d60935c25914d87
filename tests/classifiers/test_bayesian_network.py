import pickle
from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from hetens._blankets.independence import IndependenceTests
from hetens._blankets.ipc_mb import ipc_mb
from hetens.classifiers import BayesianNetworkClassifier
from hetens.classifiers._bayesian_network._inference import CELLS_PER_CHUNK
from hetens.classifiers._bayesian_network._structure import learn_structure


@parametrize_with_checks([BayesianNetworkClassifier(max_condition_size=1)])
def test_estimator_checks(estimator, check):
    check(estimator)


EDGES = {
    ("plan", "churn"),
    ("region", "churn"),
    ("churn", "calls"),
    ("outage", "calls"),
    ("churn", "usage"),
    ("calls", "usage"),
}


def customers(n=8000, n_classes=2):
    rng = np.random.default_rng(0)

    def node(size, *parents):
        chance = 0.1 + 0.8 * np.mean([p / p.max() for p in parents], axis=0)
        return rng.binomial(size - 1, chance)

    plan, region, outage, noise = rng.integers([[3], [2], [2], [4]], size=(4, n))
    churn = node(n_classes, plan, region)
    calls = node(3, churn, outage)
    X = pd.DataFrame(
        {
            "plan": np.array(["Basic", "Pro", "Team"])[plan],
            "region": pd.Categorical(np.array([415, 510])[region]),
            "noise": noise,
            "outage": outage.astype(bool),
            "calls": calls,
            "usage": node(5, churn, calls) + rng.random(n),
        }
    )
    return X, pd.Series(np.array(["stay", "leave", "pause"])[churn], name="churn")


def with_holes(X, share):
    return X.astype({"outage": "boolean"}).mask(np.random.default_rng(1).random(X.shape) < share)


@pytest.fixture(scope="module")
def network():
    return BayesianNetworkClassifier(alpha=0.01).fit(*customers())


def test_recovers_a_planted_network(network):
    assert network.target_name_ == "churn"
    assert network.markov_blanket_ == ["plan", "region", "outage", "calls", "usage"]
    assert set(network.edges_) == EDGES


class SeparationOracle(IndependenceTests):
    """Answers each test from a known graph."""

    def __init__(self, dag):
        self.dag = dag
        codes = [np.zeros(1, dtype=int)] * len(dag)
        settings = {"test": "chi2", "alpha": 0.05, "max_condition_size": 9, "max_tests": 10**6}
        super().__init__(codes, [2] * len(dag), np.array([1e9]), **settings)

    def _run(self, a, b, given):
        return float(nx.is_d_separator(self.dag, a, b, set(given))), 0.0


def v_structures(dag):
    return {
        (a, child, b)
        for child in dag
        for a, b in combinations(sorted(dag.pred[child]), 2)
        if b not in nx.all_neighbors(dag, a)
    }


def test_with_perfect_tests_the_blanket_and_graph_are_those_of_any_dag():
    rng = np.random.default_rng(0)
    n_whole_graphs = 0
    for _ in range(150):
        dag = nx.empty_graph(7, nx.DiGraph)
        density = rng.uniform(0.2, 0.7)
        pairs = combinations(rng.permutation(7).tolist(), 2)
        dag.add_edges_from(pair for pair in pairs if rng.random() < density)
        oracle = SeparationOracle(dag)
        blanket = ipc_mb(oracle, 0)
        assert blanket.members == sorted(nx.moral_graph(dag)[0])

        learnt = nx.DiGraph(learn_structure(oracle, blanket)).reverse()
        assert nx.is_directed_acyclic_graph(learnt)
        assert sorted(nx.moral_graph(learnt)[0]) == blanket.members
        if len(learnt) == len(dag):  # with no variable hidden, the graphs must be equivalent
            n_whole_graphs += 1
            assert nx.utils.edges_equal(learnt.to_undirected().edges, dag.to_undirected().edges)
            assert v_structures(learnt) == v_structures(dag)
    assert n_whole_graphs > 20


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_posteriors_agree_with_pgmpy(n_classes):
    from pgmpy.estimators import BayesianEstimator
    from pgmpy.inference import VariableElimination
    from pgmpy.models import DiscreteBayesianNetwork

    X, y = customers(n_classes=n_classes)
    X["usage"] = X["usage"].astype(int)
    network = BayesianNetworkClassifier().fit(X, y)
    used = network.markov_blanket_
    assert len(network.edges_) >= 4

    oracle = DiscreteBayesianNetwork(network.edges_)
    estimator = BayesianEstimator(oracle, X[used].assign(churn=y).astype(str).astype(object))
    oracle.add_cpds(*estimator.get_parameters("BDeu", equivalent_sample_size=2, n_jobs=1))
    inference = VariableElimination(oracle)

    for share in (0, 0.3, 0.7):
        holed = with_holes(X[:30], share)
        for i, ours in enumerate(network.predict_proba(holed)):
            evidence = {v: str(X[v][i]) for v in used if pd.notna(holed[v][i])}
            theirs = inference.query(["churn"], evidence, show_progress=False)
            expected = [theirs.get_value(churn=label) for label in network.classes_]
            np.testing.assert_allclose(ours, expected, rtol=1e-9)


def test_tables_are_labelled_and_count_the_weighted_complete_rows():
    X, y = customers()
    X = with_holes(X, 0.1)
    weights = np.random.default_rng(0).integers(1, 3, len(y))
    tables = BayesianNetworkClassifier(alpha=0.001).fit(X, y, weights).probability_tables_
    table = tables["churn"]
    assert (table.index.names, table.columns.name) == (["plan", "region"], "churn")
    cell = (X["plan"] == "Pro") & (X["region"] == 510)
    expected = (weights[cell & (y == "leave")].sum() + 2 / 12) / (weights[cell].sum() + 2 / 6)
    assert table.loc[("Pro", 510), "leave"] == pytest.approx(expected)
    assert isinstance(tables["usage"].columns, pd.IntervalIndex)


@pytest.mark.parametrize("strategy", ["uniform", "quantile"])
def test_a_weight_is_a_repeated_row(strategy):
    X, y = customers(3000)
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    rows = X.index.repeat(weights)
    weighted = BayesianNetworkClassifier(strategy=strategy).fit(X, y, weights)
    repeated = BayesianNetworkClassifier(strategy=strategy).fit(X.loc[rows], y.loc[rows])
    np.testing.assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X))


def test_an_unseen_category_is_a_missing_value(network):
    X = customers()[0][:50]
    unseen = network.predict_proba(X.assign(plan="Gold", region=212))
    np.testing.assert_array_equal(unseen, network.predict_proba(X.assign(plan=None, region=pd.NA)))
    assert not np.allclose(unseen, network.predict_proba(X))


def test_chunks_and_single_rows_agree(network):
    X = with_holes(customers()[0][:40], 0.4)
    alone = np.vstack([network.predict_proba(X[i : i + 1]) for i in range(len(X))])
    np.testing.assert_allclose(network.predict_proba(X), alone)
    # So many rows with the same holes are summed out in more than one chunk.
    X = customers()[0][:40].assign(plan=None, calls=np.nan)
    rows = np.arange(CELLS_PER_CHUNK // 6 + 100) % len(X)
    many = network.predict_proba(X.astype({"plan": "category"}).iloc[rows])
    np.testing.assert_allclose(many, network.predict_proba(X)[rows])


@pytest.mark.parametrize(
    "convert", [pl.from_pandas, pd.DataFrame.convert_dtypes, lambda X: X.to_numpy().tolist()]
)
def test_containers_agree(network, convert):
    X, y = customers()
    table = convert(X.astype({"region": str}))
    other = BayesianNetworkClassifier(alpha=0.01).fit(table, y)
    np.testing.assert_allclose(other.predict_proba(table), network.predict_proba(X))


def test_without_a_blanket_it_predicts_the_class_shares():
    X = pd.DataFrame({"constant": 1, "empty": np.nan, "blank": None}, index=range(98))
    network = BayesianNetworkClassifier().fit(X, [0] * 79 + [1] * 19)
    assert network.markov_blanket_ == network.edges_ == []
    np.testing.assert_allclose(network.predict_proba(X[:2]), [[0.8, 0.2]] * 2)


def test_the_target_never_takes_a_columns_name():
    X, y = customers()
    network = BayesianNetworkClassifier().fit(X.rename(columns={"plan": "target"}), y.to_numpy())
    assert ("target", network.target_name_) in network.edges_
    assert network.target_name_ == "target_"


def test_many_causes_do_not_make_a_huge_table():
    X = np.random.default_rng(0).integers(5, size=(8000, 10))
    y = X.sum(axis=1) > 20
    network = BayesianNetworkClassifier().fit(X[:6000], y[:6000])
    assert len(network.markov_blanket_) == 10  # as the target's parents: 20 million cells
    assert max(table.size for table in network.probability_tables_.values()) <= 600
    assert roc_auc_score(y[6000:], network.predict_proba(X[6000:])[:, 1]) > 0.95


def test_tables_over_the_limit_are_refused(network):
    X, y = customers()
    with pytest.raises(ValueError, match=r"'usage' given \['calls', 'churn'\] would have 30 cells"):
        BayesianNetworkClassifier(alpha=0.01, max_table_size=20).fit(X, y)
    limited = pickle.loads(pickle.dumps(network)).set_params(max_table_size=5)
    with pytest.raises(ValueError, match=r"Summing out \['calls'\].*max_table_size=5"):
        limited.predict(X.assign(calls=np.nan))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X: X.assign(usage="lots"), "'usage' must hold numbers"),
        (lambda X: X.assign(usage=np.inf), "'usage' contains infinity"),
        (lambda X: X.drop(columns="plan"), "plan"),
        (lambda X: X.iloc[:, ::-1], "same order"),
    ],
)
def test_bad_columns_are_named(network, change, message):
    with pytest.raises(ValueError, match=message):
        network.predict(change(customers(10)[0]))


def test_dates_are_binned_like_numbers(network):
    X, y = customers()
    dated = X.assign(usage=pd.Timestamp("2024-01-01") + pd.to_timedelta(X["usage"], unit="D"))
    other = BayesianNetworkClassifier(alpha=0.01).fit(dated, y)
    np.testing.assert_allclose(other.predict_proba(dated), network.predict_proba(X))


def test_a_pickle_names_nothing_private(network):
    assert pickle.dumps(network).count(b"hetens.") == 1
    assert b"hetens.classifiers._" not in pickle.dumps(network)


@pytest.mark.parametrize("decimals", [0, 2])
def test_numbers_that_blanks_kept_as_text_are_numbers(decimals):
    rng = np.random.default_rng(0)
    charges = pd.Series(rng.uniform(0, 900, 600).round(decimals))
    y = rng.random(600) < charges / 900
    clean = pd.DataFrame({"charges": charges.mask(charges.index % 50 == 0)})
    raw = clean.map(lambda value: " " if np.isnan(value) else f"{value:g}")
    model = BayesianNetworkClassifier().fit(raw, y)
    assert model.markov_blanket_ == ["charges"]
    expected = BayesianNetworkClassifier().fit(clean, y).predict_proba(clean)
    np.testing.assert_allclose(model.predict_proba(raw), expected)
    np.testing.assert_allclose(model.predict_proba(raw[:1]), expected[:1])

import os

import pytest
from distributed import Client, LocalCluster
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from hetens import HeterogeneousEnsembleClassifier as Ensemble
from hetens.comparison import compare, load_results
from tests.spies import make_data

X, y = make_data(300)
POOL = [GaussianNB(), ExtraTreesClassifier(4, min_samples_leaf=5)]
MODELS = {
    "trees": POOL[1],
    "lambda": make_pipeline(FunctionTransformer(lambda X: X[:, :3]), GaussianNB()),
    "nnbl": Ensemble(POOL, cv=2),
    "greedy": Ensemble(POOL, cv=2, scoring="empc"),
}
SCORING = {"auc": "roc_auc", "empb": "empb", "process": lambda model, X, y: os.getpid()}


def run(**options):
    """Return the scores, and the processes that computed them."""
    data = {"d": {"X": X, "y": y, "clv": 100 + 50 * abs(X[:, 0])}}
    scores = compare(MODELS, data, scoring=SCORING, cv=2, random_state=0, **options).scores
    assert scores["score"].notna().all()
    is_process = scores["metric"] == "process"
    return scores["score"][~is_process], set(scores["score"][is_process])


@pytest.fixture(scope="module")
def alone():
    return run()[0]


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 2}
    scratch = tmp_path_factory.mktemp("dask")
    with (
        LocalCluster(
            n_workers=1,
            local_directory=scratch,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            **options,
        ) as cluster,
        Client(cluster) as client,
    ):
        client.run(os.chdir, scratch)
        yield client


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_two_workers_give_the_same_scores(alone, backend):
    with parallel_config(backend=backend):
        scores, processes = run(n_jobs=2)
    assert_array_equal(scores, alone)
    assert (os.getpid() in processes) == (backend == "threading")


def test_dask_gives_the_same_scores_and_needs_no_shared_disk(alone, client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # so that "results" names another folder on the workers
    with parallel_config(backend="dask"):
        scores, processes = run(results_dir="results")
    assert_array_equal(scores, alone)
    assert processes <= set(client.run(os.getpid).values())
    assert not any(client.run(os.path.exists, "results").values())
    assert load_results("results").failures.empty


@pytest.mark.parametrize("options", [{}, {"n_jobs": -1, "verbose": 1}])
def test_an_ensembles_members_fit_over_dask_with_the_same_weights(client, options):
    class Located(GaussianNB):
        def fit(self, X, y):
            self.process_ = os.getpid()
            return super().fit(X, y)

    model = Ensemble([Located(), POOL[1]], cv=2, random_state=0)
    expected = model.fit(X, y).weights_
    with parallel_config(backend="dask"):
        model.set_params(**options).fit(X, y)
    assert_allclose(model.weights_, expected, rtol=1e-12)
    assert model.named_estimators_["located"].process_ in client.run(os.getpid).values()

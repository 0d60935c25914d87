import pytest

from hetens import HeterogeneousEnsembleClassifier
from hetens.datasets import make_churn
from hetens.deploy import distill


@pytest.fixture(scope="session")
def churn():
    """Customers with an ID, and labels of which churn sorts first."""
    X, y, _ = make_churn(900, random_state=0)
    X = X.assign(customer_id=[f"C{i:05}" for i in range(len(X))])
    return X[:500], X[500:], ["gone" if churned else "stays" for churned in y]


@pytest.fixture(scope="session")
def ensemble(churn):
    X, _, y = churn
    model = HeterogeneousEnsembleClassifier("fast", pos_label="gone", cv=3, random_state=0)
    return model.fit(X, y[:500]).prune()


@pytest.fixture(scope="session")
def small(ensemble, churn):
    return distill(ensemble, churn[0], max_trees=100, random_state=0)

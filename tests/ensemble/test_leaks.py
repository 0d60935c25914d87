import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

from hetens import HeterogeneousEnsembleClassifier as Ensemble

rng = np.random.default_rng(0)
A, B = rng.integers(2, size=(2, 400))
Y = A ^ B  # easy, though neither column tells it alone


def fit(X):
    numbers = FunctionTransformer(lambda X: np.asarray(X[["a", "b"]]))
    model = Ensemble([DecisionTreeClassifier()], preprocessor=numbers, cv=2).fit(X, Y)
    assert model.summary()["roc_auc"].item() == 1


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    "leak",
    [
        rng.random(400) - Y,
        np.where(Y, "closed", rng.choice(["active", "new"], 400)).tolist(),
        [f"reason {i}" if left else None for i, left in enumerate(Y)],
    ],
)
def test_a_column_that_gives_the_label_away_is_named(table, leak):
    with pytest.warns(UserWarning, match=r"columns \['leak'\] separates"):
        fit(table({"a": A, "b": B, "leak": leak}))


@pytest.mark.filterwarnings("error")
def test_an_easy_task_or_an_id_is_no_leak():
    fit(pd.DataFrame({"a": A, "b": B, "id": [f"c{i}" for i in range(400)]}))


def test_creditcard_as_published(shared):
    X = pd.read_csv(shared / "data" / "creditcard.csv", nrows=2500)
    y = X.pop("Attrition_Flag")
    with pytest.warns(UserWarning, match="separates") as caught:
        Ensemble("fast", cv=2, random_state=0).fit(X, y)
    assert f"columns {X.columns[-2:].tolist()} " in str(caught[0].message)

import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

from hetens import HeterogeneousEnsembleClassifier as Ensemble
from hetens.exceptions import LeakageWarning
from hetens.preprocessing import TableEncoder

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
    with pytest.warns(UserWarning, match="^Column 'leak' [^\n]*\nDrop"):
        fit(table({"a": A, "b": B, "leak": leak}))


@pytest.mark.parametrize("n_rows", [40, 400])
def test_a_perfect_score_is_named_though_no_column_explains_it(n_rows):
    X = pd.DataFrame({"a": A, "b": B, "id": [f"c{i}" for i in range(400)]})
    with pytest.warns(LeakageWarning, match="AUC of 1.000. No single column"):
        Ensemble([DecisionTreeClassifier()], preprocessor=TableEncoder()).fit(
            X[:n_rows], Y[:n_rows]
        )


def test_creditcard_as_published(shared):
    X = pd.read_csv(shared / "data" / "creditcard.csv", nrows=2500)
    y = X.pop("Attrition_Flag")
    with pytest.warns(LeakageWarning) as caught:
        Ensemble("fast", cv=2, random_state=0).fit(X, y)
    assert re.findall("Column '(.*?)'", str(caught[0].message)) == X.columns[-2:].tolist()

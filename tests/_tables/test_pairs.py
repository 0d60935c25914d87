"""A column of two values that holds neither gets their mean risk."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from hetens import HeterogeneousEnsembleClassifier as Ensemble
from hetens._tables.pairs import fill_both_ways, learn_pairs
from hetens.preprocessing import TableCleaner, TableEncoder

pytestmark = pytest.mark.filterwarnings("ignore::hetens.exceptions.ShiftWarning")

rng = np.random.default_rng(0)
IS_MANUAL, FEE = rng.random(900) < 0.3, rng.normal(size=900)
Y = rng.random(900) < expit(3 * IS_MANUAL + FEE - 2.5)


def table(values):
    return pd.DataFrame({"pays": np.array(values)[IS_MANUAL * 1], "fee": FEE})


def fit(X, members=None):
    members = members or [DecisionTreeClassifier(max_depth=3), LogisticRegression()]
    return Ensemble(members, preprocessor=TableEncoder(), cv=2, random_state=0).fit(X, Y)


@pytest.mark.parametrize(
    ("values", "cell"),
    [
        (["card", "cash"], None),
        (["card", "cash"], "coins"),
        ([False, True], None),
        ([2, 7], None),
        ([0, 1], -1),
    ],
)
def test_the_risk_is_that_of_both_values_by_their_shares(values, cell):
    X = table(values)
    own = make_pipeline(make_column_transformer(("passthrough", ["fee"])), LogisticRegression())
    for model in (fit(X), fit(X, ["fast", ("own", own)]).with_selector("avgs")):
        first, second = (model.predict_proba(X[:20].assign(pays=value)) for value in values)
        later = X[:20].assign(pays=X.pays.astype(object).where(X.index % 2 == 0, cell))
        expected = first + IS_MANUAL.mean() * (second - first)
        expected[::2] = model.predict_proba(X[:20:2])
        assert_allclose(model.predict_proba(later), expected)
        assert {len(p) for p in model.member_probabilities(later).values()} == {20}


def test_blanks_that_training_had_keep_what_they_meant():
    X = table(["card", "cash"])
    X.loc[(rng.random(900) < np.where(Y, 0.5, 0.03)), "pays"] = None
    model = fit(X)
    blank, new = (model.predict_proba(X[:20].assign(pays=c))[:, 1].mean() for c in (None, "coins"))
    assert blank > 0.6 > 0.3 > new


def test_many_open_cells_need_few_variants_and_keep_every_share():
    X = (np.random.default_rng(0).random((500, 12)) < np.linspace(0.05, 0.95, 12)) * 1.0
    cleaner = TableCleaner()
    pairs = learn_pairs(cleaner.fit_read(X))
    later = np.where(np.tri(13, 12, -1), np.nan, X[:13])
    variants = fill_both_ways(cleaner.read(later), pairs)
    assert_allclose(
        variants.mean(variants.table.values), np.where(np.isnan(later), X.mean(0), later)
    )
    assert np.bincount(variants.rows).max() <= 24


def test_an_encoder_alone_puts_the_blank_at_the_mean():
    X = table(["card", "cash"])
    encoder = TableEncoder().fit(X)
    blank = encoder.transform(X[:1].assign(pays=None))
    assert blank[0, 0] == pytest.approx(encoder.transform(X)[:, 0].mean())

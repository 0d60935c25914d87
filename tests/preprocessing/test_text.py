import pickle
import unicodedata
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

from hetens import HeterogeneousEnsembleClassifier
from hetens._tables.words import tf_idf
from hetens._utils.deadline import DEADLINE, OutOfTime
from hetens.deploy import distill
from hetens.exceptions import LeakageWarning, ShiftError
from hetens.inspection import check_drift, explain
from hetens.preprocessing import (
    ArithmeticEncoder,
    CategoryFrameEncoder,
    CrossEncoder,
    PaperPreprocessor,
    TableCleaner,
    TableEncoder,
)
from hetens.preprocessing._encoding._text_scores import _regress

# First letters and second ones. Hindi's and Tamil's words differ only in their vowel signs.
SCRIPTS = {
    "latin": ("bcdfghklmn", "aeiouáéíóú"),
    "cyrillic": ("бвгджзклмн", "аеиоуыэюяй"),
    "greek": ("βγδζθκλμνξ", "αεηιουωάέή"),
    "arabic": ("بتثجحخدذرز", "سشصضطظعغفق"),
    "korean": ("가나다라마바사아자차", "고노도로모보소오조초"),
    "hindi": ([f"क{sign}" for sign in "ािीुूेैोौृ"], [f"म{sign}" for sign in "ािीुूेैोौृ"]),
    "tamil": ([f"க{sign}" for sign in "ாிீுூெேைொோ"], [f"ம{sign}" for sign in "ாிீுூெேைொோ"]),
}


def customers(n_rows=600, script="latin", n_classes=2, seed=0):
    """Most notes have one of five words that go with the customer's class."""
    rng = np.random.default_rng(seed)
    words = np.array([f"{a}{b}" for a in SCRIPTS[script][0] for b in SCRIPTS[script][1]])
    y = rng.integers(n_classes, size=n_rows)
    moods = np.where(rng.random(n_rows) < 0.8, y, rng.integers(n_classes, size=n_rows))
    drawn = [[5 * m + rng.integers(5), *rng.integers(20, 100, rng.integers(3, 8))] for m in moods]
    notes = [" ".join(words[rng.permutation(positions)]) for positions in drawn]
    return pd.DataFrame({"said": notes, "fee": rng.normal(size=n_rows) + 0.5 * y}), y


def kind_of(cells, name="x"):
    with warnings.catch_warnings(action="ignore"):
        X = pd.DataFrame({name: cells, "fee": np.arange(len(cells)) / 7})
        return TableCleaner().fit(X).kinds_[name]


def made_of(*parts, n_rows=300):
    rng = np.random.default_rng(0)
    return ["".join(str(rng.choice(part)) for part in parts) for _ in range(n_rows)]


def fit(X, y, **params):
    return HeterogeneousEnsembleClassifier("fast", cv=2, random_state=0, **params).fit(X, y)


@pytest.fixture(scope="module")
def model():
    return fit(*customers())


@pytest.mark.parametrize("script", SCRIPTS)
def test_text_is_learnt_in_any_script_case_and_unicode_form(script):
    encoder = TableEncoder().fit(*customers(script=script))
    assert encoder.get_feature_names_out().tolist() == ["said_score0", "fee"]
    X, y = customers(script=script, seed=1)
    scores = encoder.transform(X)[:, 0]
    assert abs(roc_auc_score(y, scores) - 0.5) > 0.35
    respelt = [unicodedata.normalize("NFD", s.upper()).replace(" ", ",\n ") for s in X.said]
    assert_array_equal(encoder.transform(X.assign(said=respelt))[:, 0], scores)


NAMES = [f" {a}{b}" for a in ("Al", "Mar", "Jo", "Ka", "Li") for b in ("ba", "ta", "na", "rin")]
WORDS = [name.lower() for name in NAMES]
NUMBERS = range(1, 999)


@pytest.mark.parametrize(
    "cells",
    [
        made_of(NAMES, NAMES),
        made_of(NAMES, NAMES, [" de la", " van"], NAMES, NAMES),
        made_of(NUMBERS, NAMES, [" Street,", " Road,"], NAMES, NAMES, [" "], NUMBERS),
        made_of([" rue de la"], WORDS, [" "], NUMBERS, [","], WORDS),
        made_of(WORDS, NUMBERS, ["@example.org"]),
        made_of(["https://example.org/how-to-end-my-plan/"], NUMBERS),
        made_of(["order "], NUMBERS, [" was sent to the customer"]),
        [line.split() for line in made_of(*[WORDS] * 6)],
        made_of(made_of(*[WORDS] * 15, n_rows=60), n_rows=1000),
    ],
)
def test_names_addresses_and_long_labels_are_no_text(cells):
    assert kind_of(cells) != "text"


@pytest.mark.parametrize(("filler", "share"), [("No comment", 0.35), (None, 0.85), ("-", 0.8)])
def test_text_is_found_among_common_cells(filler, share):
    X, y = customers(2000)
    is_kept = np.random.default_rng(0).random(2000) > share
    X["said"] = X.said.where(is_kept, filler)
    scores = TableEncoder().fit_transform(X, y)[is_kept, 0]
    assert abs(roc_auc_score(y[is_kept], scores) - 0.5) > 0.3


def test_a_name_vouches_for_short_notes_and_kinds_overrule():
    short = made_of(WORDS, WORDS, WORDS)
    assert (kind_of(short, "call_notes"), kind_of(short, "holder")) == ("text", "identifier")
    for name in ("feedback_on_company", "why_did_you_leave_the_company", "comment_body"):
        assert kind_of(short, name) == "text"
    for name in ("reviewer", "review_company", "comment_by"):
        assert kind_of(short, name) == "identifier"
    assert kind_of(made_of(*[WORDS] * 5), "full_name") == "identifier"
    assert kind_of(made_of(*[WORDS] * 6, [" ticket "], NUMBERS)) == "text"
    X, y = customers(100)
    for kind in ("category", "drop"):
        assert TableCleaner(kinds={"said": kind}).fit(X).kinds_["said"] == kind
    for cells in (["a", "b"] * 50, range(100), ["a"] + [None] * 99, "!", short[:100]):
        encoder = TableEncoder(kinds={"said": "text"})
        assert np.isfinite(encoder.fit_transform(X.assign(said=cells), y)).all()
        assert np.isfinite(encoder.transform(X)).all()
        assert encoder.cleaner_.kinds_["said"] == "text"


def test_terms_and_their_regression_are_those_of_scikit_learn():
    X, y = customers(200)
    table = TableCleaner().fit_read(X)
    ours = tf_idf(table.bags[0], table.cleaner.idf_["said"])
    options = {"ngram_range": (1, 2), "min_df": 3, "binary": True, "smooth_idf": False}
    theirs = TfidfVectorizer(**options).fit_transform(X.said)
    assert_allclose((ours @ ours.T).toarray(), (theirs @ theirs.T).toarray(), atol=1e-5)

    weights = np.random.default_rng(0).random(200)
    weights[y == 1] *= weights[y == 0].sum() / weights[y == 1].sum()  # so that no intercept is due
    parts = ours.toarray().T * weights * (2 * y - 1)
    spreads = np.sqrt((2 + np.minimum(parts.sum(axis=1) ** 2 / (parts**2).sum(axis=1), 25)) / 3)
    exact = LogisticRegression(fit_intercept=False, tol=1e-8).fit(ours * spreads, y, weights)
    assert_allclose(_regress(ours, y, weights[:, None]).T, exact.coef_ * spreads, atol=0.01)


def test_noise_and_a_customers_own_words_give_no_score():
    X, y = customers(300)
    y = np.random.default_rng(1).permutation(y)
    assert not TableEncoder().fit_transform(X, y)[:, 0].any()
    rows, encoder = np.arange(300).repeat(4), TableEncoder(kinds={"said": "text"})
    assert encoder.fit_transform(X.iloc[rows], y[rows])[:, 0].any()
    assert not encoder.fit_transform(X.iloc[rows], y[rows], groups=rows)[:, 0].any()


def test_rows_without_weight_teach_nothing():
    X, y = customers()
    weights = np.arange(600) < 300
    lying = TableEncoder().fit(X, np.where(weights, y, 1 - y), weights).transform(X)
    assert lying[:, 0].any()
    assert_allclose(lying, TableEncoder().fit(X, y, weights).transform(X))


def test_each_of_three_classes_gets_a_score():
    X, y = customers(n_classes=3)
    scores = TableEncoder().fit_transform(X, y)
    assert scores.shape == (600, 4)
    for label in range(3):
        assert max(roc_auc_score(y == label, column) for column in scores.T) > 0.8


def test_a_sample_of_the_texts_serves_all(monkeypatch):
    monkeypatch.setattr("hetens.preprocessing._encoding._text_scores._MOST_TEXTS", 300)
    monkeypatch.setattr("hetens._tables.words._N_AT_ONCE", 70)
    X, y = customers(1000)
    assert abs(roc_auc_score(y, TableEncoder().fit_transform(X, y)[:, 0]) - 0.5) > 0.3


def test_the_regression_keeps_the_deadline():
    X, y = customers(100)
    table = TableCleaner().fit_read(X[["said"]])
    token = DEADLINE.set(1.0)
    try:
        with pytest.raises(OutOfTime):
            TableEncoder().fit(table, y)
    finally:
        DEADLINE.reset(token)


def test_views_have_the_score_and_other_readers_count_words():
    X, y = customers()
    scores, n_words = TableEncoder().fit(X, y).transform(X)[:, 0], X.said.str.split().map(len)
    for view in (ArithmeticEncoder(), CrossEncoder()):
        assert_array_equal(view.fit(X, y).transform(X)[:, 0], scores)
    for reader in (TableCleaner(), CategoryFrameEncoder(), PaperPreprocessor()):
        assert_array_equal(np.asarray(reader.fit_transform(X, y))[:, 0], n_words)
    assert TableEncoder().fit_transform(X).shape == (600, 2)


def test_a_table_read_with_another_vocabulary_is_refused():
    other = TableCleaner().fit_read(customers(seed=1)[0])
    with pytest.raises(ValueError, match="fitted on another table"):
        TableEncoder().fit(*customers()).transform(other)


@pytest.mark.parametrize(("library", "maker"), [("polars", "DataFrame"), ("pyarrow", "table")])
def test_any_container_and_any_batch_give_the_same_risk(model, library, maker):
    X = customers(50, seed=1)[0]
    X.loc[:2, "said"] = [None, "wholly unheard of", "\N{POUTING FACE}"]
    risk = model.predict_proba(X)
    for row in range(4):
        assert_allclose(model.predict_proba(X[row : row + 1]), risk[[row]], atol=1e-6)
    columns = {"said": [None, *X.said[1:]], "fee": X.fee.tolist()}
    table = getattr(pytest.importorskip(library), maker)(columns)
    assert_allclose(model.predict_proba(table), risk)


def test_new_texts_are_no_shift_and_an_emptied_column_is_one_if_it_matters(model):
    X, y = customers(seed=1)
    for said in (X.said, X.said.str.repeat(30), customers(script="greek")[0].said):
        with warnings.catch_warnings(action="error"):
            model.predict_proba(X.assign(said=said))
            model.predict_proba(X.assign(said=said)[:1])
    assert check_drift(model, X).loc["said", ["kind", "status"]].tolist() == ["text", "ok"]
    with pytest.raises(ShiftError, match=r"'said'.*blank"):
        model.prune().predict_proba(X.assign(said=np.nan))
    blind = fit(X.assign(said=X.said.to_numpy()[::-1]), y)
    assert_allclose(blind.predict_proba(X.assign(said=None)), blind.predict_proba(X))
    pytest.importorskip("sqlglot")
    assert "said" not in distill(blind, X, max_trees=5).to_sql("customers")


def test_a_phrase_that_gives_the_label_away_is_named():
    X, y = customers()
    X["said"] += np.where(np.arange(600) % 2 & y, ". Contract CANCELLED", ". Contract")
    with pytest.warns(LeakageWarning, match="'said' says '(contract )?cancelled' only for rows"):
        fit(X, y)


def test_a_model_holds_no_word():
    X, y = customers()
    X["said"] += [" dreadful"] * 599 + [" Zebulon"]
    for stored in (fit(X, y), make_pipeline(TableEncoder()).fit(X, y)):
        assert b"dreadful" not in pickle.dumps(stored)
        assert b"ebulon" not in pickle.dumps(stored)


def test_text_is_one_column_of_an_explanation(model):
    X = customers(30, seed=1)[0]
    found = explain(model, X, n_permutations=30, random_state=0)
    assert found.drivers.direction.to_dict() == {"said": "", "fee": "higher"}
    # With two columns, a Shapley value is the mean of two differences.
    crossed = X[["said"]].merge(X[["fee"]], how="cross")
    risk = model.predict_proba(crossed)[:, 1].reshape(30, 30)
    exact = (risk.mean(axis=1) - risk.diagonal().mean() + risk.diagonal() - risk.mean(axis=0)) / 2
    assert_allclose(found.values.said, exact, atol=1e-5)


def test_a_distilled_model_reads_text_as_its_ensemble_does(model):
    small = distill(model, customers()[0], max_trees=50, random_state=0)
    X = customers(seed=1)[0]
    assert np.abs(small.predict_proba(X) - model.predict_proba(X)).mean() < 0.01
    with pytest.raises(ShiftError, match="'said'"):
        small.predict_proba(X.assign(said=None))
    with pytest.raises(ValueError, match=r"'said' holds free text.*'drop'"):
        small.to_sql("customers")


@pytest.mark.parametrize("encoder", [TableEncoder(), CrossEncoder(random_state=0)])
def test_distilling_takes_the_score_of_any_encoder_that_has_the_same_terms(encoder):
    (X, y), later = customers(), customers(seed=1)[0]
    pipeline = make_pipeline(encoder, LogisticRegression()).fit(X, y)
    ensemble = HeterogeneousEnsembleClassifier([LogisticRegression()], preprocessor=encoder, cv=2)
    cases = (pipeline, X, 0.01), (ensemble.fit(X, y), X, 0.01), (pipeline, later, 0.1)
    for model, rows, most in cases:
        small = distill(model, rows, max_trees=30, random_state=0)
        risk = small.predict_proba(later)
        assert np.abs(risk - model.predict_proba(later)).mean() < most
        assert_allclose(small.predict_proba(later.to_numpy()), risk)


def test_a_model_of_nothing_but_its_own_text_is_distilled():
    y = np.arange(200) % 2
    X = pd.DataFrame({"x": [f"{['fine', 'dreadful'][k]} w{i}x" for i, k in enumerate(y)]})
    words = make_column_transformer((TfidfVectorizer(), "x"))
    model = make_pipeline(words, LogisticRegression()).fit(X, y)
    assert distill(model, X, max_trees=10, random_state=0).fidelity_["mean_gap"] < 0.01

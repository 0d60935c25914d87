import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
import skops.io
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.class_weight import compute_sample_weight

from hetens import HeterogeneousEnsembleClassifier
from hetens.campaign import Offer, plan_campaign
from hetens.classifiers import CSBoostClassifier
from hetens.deploy import DistilledClassifier, distill, trusted_types
from hetens.exceptions import DataWarning, ShiftError
from hetens.inspection import evaluate, explain
from hetens.preprocessing import TableEncoder
from tests.deploy.formulas import FEE, PLAN, Formula, awkward_log_odds, awkward_table

QUICK = {"max_trees": 40, "random_state": 0}


def gap(first, second, X):
    return np.abs(first.predict_proba(X) - second.predict_proba(X)).mean()


def own_ensemble(*members, **options):
    members = [(f"member_{i}", member) for i, member in enumerate(members)]
    return HeterogeneousEnsembleClassifier(members, cv=3, random_state=0, **options)


@pytest.fixture(scope="module")
def numbers():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 3)), columns=["a", "b", "c"])
    return X, (2 * X.a - X.b + rng.logistic(size=300) > 2).to_numpy().astype(int)


def test_it_gives_the_blends_risk_to_new_customers(small, ensemble, churn):
    assert gap(small, ensemble, churn[1]) < 0.02
    assert small.fidelity_["mean_gap"] == pytest.approx(gap(small, ensemble, churn[1]), rel=0.5)
    assert (small.classes_.tolist(), small.pos_label_) == (["gone", "stays"], "gone")
    assert small.column_kinds_ == ensemble.column_kinds_
    assert np.mean(small.predict(churn[1]) == ensemble.predict(churn[1])) > 0.95


def test_blanks_that_training_lacked_score_as_in_the_blend(small, ensemble, churn):
    X = churn[1][:25].assign(contract="never seen", monthly_charge=np.nan)
    with warnings.catch_warnings(action="ignore"):
        assert (
            gap(small, ensemble, X)
            < 0.04
            < np.abs(ensemble.predict_proba(X) - ensemble.predict_proba(churn[1][:25])).mean()
        )


@pytest.mark.parametrize("rows_each", [1, 5])
def test_fidelity_is_measured_on_customers_that_it_did_not_learn_from(rows_each):
    # A risk that is noise for each value can be learnt by heart, and no better.
    X = pd.DataFrame({"a": np.arange(100) + 0.5, "customer_id": [f"C{i:03}" for i in range(100)]})
    X = X.loc[X.index.repeat(rows_each)]
    model = Formula(lambda X: 3 * np.sin(X.a**2))
    small = distill(model, X, random_state=0)
    gaps = np.abs(small.predict_proba(X) - model.predict_proba(X))[:, 1]
    unlearnt = np.sort(gaps)[-10 * rows_each :]
    assert np.median(gaps) < 0.01
    assert small.fidelity_["n_rows"] == 10 * rows_each
    assert small.fidelity_["mean_gap"] == pytest.approx(unlearnt.mean(), abs=0.01)
    assert small.fidelity_["max_gap"] == pytest.approx(unlearnt.max())


def test_it_reads_tables_as_the_ensemble_does(small, churn):
    X = churn[1]
    expected = small.predict_proba(X)
    dirty = X.assign(monthly_charge=X.monthly_charge.map("${}".format), extra=1)
    dirty = dirty.assign(contract=X.contract.str.upper()).drop(columns="customer_id")
    for table in (dirty[dirty.columns[::-1]], X.to_dict("records"), pl.from_pandas(X)):
        np.testing.assert_array_equal(small.predict_proba(table), expected)
    np.testing.assert_array_equal(small.predict_proba(X[:1]), expected[:1])
    with pytest.raises(ValueError, match="Missing: 'contract'"):
        small.predict_proba(X.drop(columns="contract"))


@pytest.mark.filterwarnings("error::hetens.exceptions.DataWarning", "ignore:X does not have valid")
def test_it_learns_from_another_table_than_that_of_fit(ensemble, churn):
    X = churn[1][:29]
    for table in (X.assign(age=np.nan), X.to_numpy(), X[X.columns[::-1]].assign(extra=1)):
        assert gap(distill(ensemble, table, **QUICK), ensemble, X) < 0.03


def test_a_broken_table_is_refused_unless_asked(small, ensemble, churn):
    in_cents = churn[1].assign(monthly_charge=100 * churn[1].monthly_charge)
    for use in (small.predict_proba, lambda X: distill(ensemble, X)):
        with pytest.raises(ShiftError, match="monthly_charge"):
            use(in_cents)
    pickle.loads(pickle.dumps(small)).set_params(on_shift="ignore").predict_proba(in_cents)


def test_it_can_be_evaluated_and_explained(small, ensemble, churn):
    _, X, y = churn
    scores = evaluate({"blend": ensemble, "small": small}, X, y[500:])
    assert abs(scores.loc["small", ("roc_auc", "lead")]) < 0.03
    ours, theirs = (explain(m, X[:20], background=X, n_permutations=8) for m in (small, ensemble))
    np.testing.assert_allclose(ours.values.sum(axis=1) + ours.base_value, ours.probability)
    assert np.corrcoef(np.ravel(ours.values), np.ravel(theirs.values))[0, 1] > 0.8


@pytest.mark.parametrize("classes", [("gone", "stays"), ("active", "gone")])
@pytest.mark.parametrize("snapshot", [None, "2024-01-02"])
def test_no_constrained_column_ever_moves_the_risk_the_wrong_way(classes, snapshot):
    model = Formula(awkward_log_odds, classes, "gone")
    signs = {FEE: 1, "risk": -1, "joined": -1, "paperless": 1, "zone": 0, "fixed": 1}
    small = distill(model, awkward_table(250, 0, snapshot=snapshot), monotonic_cst=signs, **QUICK)
    X, rng = awkward_table(1000, 1, snapshot=snapshot), np.random.default_rng(0)
    steps = rng.lognormal(1, 3, len(X)).clip(max=9000)
    higher = {
        FEE: X[FEE] + np.where(steps > 1000, np.inf, steps),
        "risk": X.risk + steps,
        "joined": X.joined - pd.to_timedelta(steps.round(), "D"),  # an older date
        "paperless": True,
    }

    def changes(model, name):
        column = classes.index("gone")
        after, before = (
            model.predict_proba(t)[:, column] for t in (X.assign(**{name: higher[name]}), X)
        )
        return signs[name] * (after - before)

    small.set_params(on_shift="ignore")
    for name in higher:
        assert changes(model, name).min() < -0.1
        assert changes(small, name).min() >= 0


@pytest.mark.parametrize("snapshot", [None, "2024-01-02"])
def test_a_constraint_that_the_model_keeps_costs_nothing(snapshot):
    X = awkward_table(200, 0, snapshot=snapshot).filter([FEE, "joined", "snapshot_date"]).dropna()
    model = Formula(lambda X: 2025 - X.joined.dt.year - np.log(X[FEE]), ("gone", "stays"), "gone")
    assert gap(distill(model, X, monotonic_cst={FEE: -1, "joined": 1}, **QUICK), model, X) < 0.02


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"monotonic_cst": {"fees": 1}}, "names 'fees', but the model's columns are"),
        ({"monotonic_cst": {FEE: 2}}, "1, -1 or 0"),
        ({"monotonic_cst": [1, 0]}, "must be a dict"),
        ({"monotonic_cst": {PLAN: 1}}, "read as 'category'"),
        ({"monotonic_cst": {"snapshot_date": 1}}, "read as 'as_of'"),
        ({"max_trees": 0}, "max_trees"),
        ({"pos_label": "gone"}, "pos_label"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        distill(Formula(awkward_log_odds), awkward_table(50, 0, snapshot="2024-01-02"), **options)


def test_bad_models_and_tables_are_refused(numbers, small):
    X, y = numbers
    with pytest.raises(NotFittedError):
        distill(HeterogeneousEnsembleClassifier(), X)
    with pytest.raises(NotFittedError):
        DistilledClassifier().to_onnx()
    with pytest.raises(ValueError, match="two classes, and the model has 3"):
        distill(GaussianNB().fit(X, np.arange(300) % 3), X)
    with pytest.raises(ValueError, match="19 row"):
        distill(GaussianNB().fit(X, y), X[:19])
    with pytest.raises(ValueError, match="between 0 and 1"):
        distill(
            type(
                "Broken",
                (),
                {"classes_": [0, 1], "predict_proba": lambda _, X: np.full((len(X), 2), np.nan)},
            )(),
            X,
        )
    with pytest.raises(TypeError, match="call distill again"):
        small.fit(X, y)
    assert distill(GaussianNB().fit(X, y), X[:20], **QUICK).fidelity_["n_rows"] == 2


def test_the_churn_class_is_never_guessed(numbers):
    X, y = numbers
    model = GaussianNB().fit(X, np.where(y, "gone", "stays"))
    small = distill(model, X, **QUICK)
    assert small.pos_label_ is None
    assert gap(small, model, X) < 0.03
    for use in (small.to_onnx, lambda: distill(model, X, monotonic_cst={"a": 1})):
        with pytest.raises(ValueError, match="means churn"):
            use()
    assert (
        gap(distill(model, X, monotonic_cst={"a": 1}, pos_label="gone", **QUICK), model, X) < 0.03
    )


@pytest.mark.parametrize(
    ("convert", "first"),
    [
        (pd.DataFrame.to_numpy, "passthrough"),
        (pl.from_pandas, FunctionTransformer(lambda X: X.select("b", "a"))),
        (lambda X: X.to_dict("records"), DictVectorizer(sparse=False)),
    ],
)
def test_members_of_your_own_get_the_container_that_they_know(numbers, convert, first):
    X, y = convert(numbers[0]), numbers[1]
    model = own_ensemble(make_pipeline(first, LogisticRegression())).fit(X, y)
    assert gap(distill(model, X, **QUICK), model, X) < 0.03


def test_the_steps_before_an_ensemble_are_distilled_with_it(numbers):
    X, y = numbers
    model = make_pipeline(FunctionTransformer(np.negative), own_ensemble(GaussianNB())).fit(X, y)
    assert gap(distill(model, X, **QUICK), model, X) < 0.03


def test_it_reads_by_the_settings_of_a_pipelines_encoder(numbers):
    X, y = numbers
    X = X.assign(joined=[f"{i % 12 + 1:02}/{i // 12 % 6 + 6 * y[i] + 1:02}/2021" for i in X.index])
    encoder = TableEncoder(kinds={"c": "drop"}, dayfirst=True)
    model = make_pipeline(encoder, LogisticRegression()).fit(X, y)
    assert distill(model, X, **QUICK).column_kinds_ == encoder.cleaner_.kinds_


def test_it_takes_the_columns_that_the_model_was_fitted_on(numbers):
    X, y = numbers
    model = make_pipeline(TableEncoder(), LogisticRegression()).fit(X, y)
    for given in (X.to_numpy(), X.assign(churned=y), pl.from_pandas(X.assign(churned=y))):
        small = distill(model, given, **QUICK)
        assert small.feature_names_in_.tolist() == ["a", "b", "c"]
        assert gap(small, model, X[["c", "b", "a"]]) < 0.03


def test_a_date_that_cannot_be_read_cannot_be_constrained():
    X = pd.DataFrame({"seen": [f"{i % 12 + 1:02}/{i // 12 + 1:02}/2021 10:00" for i in range(99)]})
    with pytest.raises(ValueError, match="monotonic_cst names 'seen'"):
        distill(Formula(lambda X: X.seen.str[3:5].astype(int) - 5), X, monotonic_cst={"seen": 1})


def test_free_text_is_learnt_if_it_matters_and_then_refused_by_the_exports(numbers):
    X, y = numbers
    rng = np.random.default_rng(0)
    moods = np.where(rng.random(300) < 0.9, y, 1 - y)
    X = X.assign(
        note=[f"a {['fine', 'dreadful'][m]} call about w{i}x" for i, m in enumerate(moods)]
    )

    def fit(*parts):
        columns = make_column_transformer(("passthrough", ["a", "b"]), *parts)
        return own_ensemble(make_pipeline(columns, LogisticRegression())).fit(X[:200], y[:200])

    reading, blind = fit((TfidfVectorizer(), "note")), fit()
    small = distill(reading, X[:200], **QUICK)
    assert gap(small, reading, X[200:]) < gap(blind, reading, X[200:]) / 2
    assert b"dreadful" not in pickle.dumps(small)
    assert explain(small, X[:20], n_permutations=2).values.note.abs().mean() > 0.05
    for export in (small.to_onnx, lambda: small.to_sql("customers")):
        with pytest.raises(ValueError, match="Column 'note' holds free text"):
            export()
    with pytest.raises(ValueError, match="'note', which is read as 'text'"):
        distill(reading, X[:200], monotonic_cst={"note": 1})
    assert "note" not in distill(blind, X[:200], **QUICK).to_sql("customers")


def test_a_column_that_matters_and_cannot_be_read_is_named(numbers):
    X = numbers[0].assign(customer_id=[f"C{i:04}" for i in range(300)])
    with pytest.warns(DataWarning, match="depends on 'customer_id'"):
        distill(Formula(lambda X: X.a + X.customer_id.str[-1].astype(int)), X, max_trees=1)
    with warnings.catch_warnings(action="error"):
        distill(Formula(lambda X: X.a), X, max_trees=1)


@pytest.mark.parametrize("churn", [0, 1])
def test_a_plan_corrects_it_for_class_weights_as_it_does_the_ensemble(numbers, churn):
    X, y = numbers[0], numbers[1] if churn else 1 - numbers[1]
    weights = compute_sample_weight("balanced", y)
    model = own_ensemble(LogisticRegression()).fit(X, y, sample_weight=weights)
    small = distill(model, X, pos_label=churn, **QUICK)
    ours, theirs = (plan(m, X, pos_label=churn) for m in (small, model))
    assert small.predict_proba(X)[:, churn].mean() > np.mean(y == churn) + 0.08
    assert ours.mean() == pytest.approx(np.mean(y == churn), abs=0.03)
    assert np.abs(ours - theirs).mean() < 0.02


def plan(model, X, **options):
    return plan_campaign(model, X, Offer(), clv=200, **options).table.probability.sort_index()


def test_a_plan_refuses_it_where_it_refuses_the_blend(numbers):
    X, y = numbers
    weighted = own_ensemble(LogisticRegression(class_weight="balanced"), calibrator=None).fit(X, y)
    small = distill(weighted, X, **QUICK)
    with pytest.raises(ValueError, match="LogisticRegression with class_weight='balanced'"):
        plan(small, X)
    plan(CalibratedClassifierCV(FrozenEstimator(small)).fit(X, y), X)
    booster = CSBoostClassifier(random_state=0).fit(X, y, clv=np.linspace(50, 500, 300))
    with pytest.raises(ValueError, match="propensity"):
        plan(distill(booster, X, **QUICK), X)


def test_a_seed_repeats_it(numbers):
    model, X = GaussianNB().fit(*numbers), numbers[0]
    first, again, other = (distill(model, X, max_trees=5, random_state=s) for s in (0, 0, 1))
    assert gap(first, again, X) == 0 < gap(first, other, X)


def test_it_is_stored_without_rows_members_or_private_classes(small, ensemble, churn):
    X = churn[0]
    data = pickle.dumps(small)
    assert not any(word in data for word in (b"hetens._", b"deploy._", b"hetens.pool", b"C00007"))
    assert sum(np.float64(fee).tobytes() in data for fee in set(X.monthly_charge)) < len(X) / 3
    np.testing.assert_array_equal(pickle.loads(data).predict_proba(X), small.predict_proba(X))
    for model in (small, ensemble):
        loaded = skops.io.loads(skops.io.dumps(model), trusted=trusted_types(model))
        np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))

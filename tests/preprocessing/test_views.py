import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, logit
from scipy.stats import spearmanr
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from hetens._rows.labelled import read_rows
from hetens.preprocessing import ArithmeticEncoder, CategoryFrameEncoder, CrossEncoder, TableEncoder
from hetens.preprocessing._encoding._rates import Rates

VIEWS = [ArithmeticEncoder(random_state=0), CrossEncoder(random_state=0)]
DEEP = [clone(VIEWS[0]).set_params(nested=True), clone(VIEWS[1]).set_params(max_extended=6)]
each_view = pytest.mark.parametrize(
    "view", VIEWS + DEEP, ids=["arithmetic", "crosses", "nested", "triples"]
)


@parametrize_with_checks([*VIEWS, CategoryFrameEncoder()])
def test_estimator_checks(estimator, check):
    check(estimator)


def ratio_table(n_rows=3000, n_classes=2):
    """Debt and income vary a thousandfold together, and only their ratio counts."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.lognormal(size=(n_rows, 10))).add_prefix("noise")
    ratio, X["income"] = rng.normal(size=n_rows), rng.lognormal(0, 3, n_rows)
    X["debt"] = X.income * np.exp(0.05 * ratio)
    cuts = np.linspace(-4, 4, n_classes + 1)[1:-1]
    return X, np.digitize(4 * ratio + rng.logistic(size=n_rows), cuts)


def pair_table(n_rows=9000, n_classes=2):
    """Only the pair of shop and product counts."""
    rng = np.random.default_rng(0)
    shop, product, town = rng.integers(30, size=(3, n_rows))
    X = pd.DataFrame({"shop": shop, "product": product, "town": town}).map("v{}".format)
    X["age"] = rng.normal(size=n_rows)
    margins = 3 * np.eye(n_classes)[(rng.permutation(30)[shop] + 7 * product) % 30 % n_classes]
    return X, (margins + rng.gumbel(size=margins.shape)).argmax(axis=1)


def held_out_auc(step, X, y):
    half = 2 * len(y) // 3
    model = make_pipeline(clone(step), HistGradientBoostingClassifier(max_iter=30, max_depth=2))
    proba = model.fit(X[:half], y[:half]).predict_proba(X[half:])
    return roc_auc_score(y[half:] == 0, proba[:, 0])


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    ("view", "make", "name"),
    [(VIEWS[0], ratio_table, "income_over_debt"), (VIEWS[1], pair_table, "shop_by_product_rate")],
)
def test_what_is_planted_is_found_and_the_plain_table_misses_it(view, make, name, n_classes):
    X, y = make(n_classes=n_classes)
    assert held_out_auc(TableEncoder(), X, y) < 0.6
    assert held_out_auc(view, X, y) > 0.88
    assert any(found.startswith(name) for found in clone(view).fit(X, y).get_feature_names_out())


def test_a_planted_formula_of_three_numbers_is_found_and_named():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.lognormal(size=(4000, 5)), columns=["rent", "loan", "a", "b", "income"])
    y = X.rent + X.loan > 2 * X.income
    view = clone(DEEP[0]).set_params(with_table=False).set_output(transform="pandas").fit(X, y)
    columns, plain = view.transform(X), clone(VIEWS[0]).fit_transform(X, y)
    best = max(columns, key=lambda name: abs(roc_auc_score(y, columns[name]) - 0.5))
    assert "(" in best
    assert max(abs(roc_auc_score(y, column) - 0.5) for column in plain.T) < 0.45
    assert abs(roc_auc_score(y, columns[best]) - 0.5) > 0.49
    for name in columns:
        formula = name
        for word, sign in {"minus": "-", "over": "/", "times": "*", "plus": "+"}.items():
            formula = formula.replace(f"_{word}_", f" {sign} ")
        assert spearmanr(columns[name], X.eval(formula))[0] == pytest.approx(1)


def triple_table(n_rows=12000):
    rng = np.random.default_rng(0)
    shop, product, day, town = rng.integers(8, size=(4, n_rows))
    X = pd.DataFrame({"shop": shop, "product": product, "day": day, "town": town}).map("v{}".format)
    margin = rng.normal(size=(8, 8))[shop, product] + rng.normal(0, 2, (8,) * 3)[shop, product, day]
    return X, 1 * (rng.random(n_rows) < expit(margin))


def test_a_planted_interaction_of_three_categories_is_found():
    X, y = triple_table()
    assert held_out_auc(DEEP[1], X, y) > held_out_auc(VIEWS[1], X, y) + 0.05
    triples = [name for name in clone(DEEP[1]).fit(X, y).get_feature_names_out() if "_by_" in name]
    assert [name for name in triples if name.count("_by_") == 2] == ["shop_by_product_by_day_rate"]


@each_view
@pytest.mark.parametrize("make", [ratio_table, pair_table])
def test_with_shuffled_labels_held_out_auc_stays_at_chance(view, make):
    X, y = make(3000)
    assert abs(held_out_auc(view, X, np.random.default_rng(1).permutation(y)) - 0.5) < 0.05


@pytest.mark.parametrize(("make", "n_columns"), [(pair_table, 2), (triple_table, 3)])
def test_training_rates_look_no_better_than_those_of_new_rows(make, n_columns):
    X, y = make(9000)
    view = clone(DEEP[1]).set_params(with_table=False).set_output(transform="pandas")
    training = view.fit_transform(X[:5000], y[:5000])
    name = next(name for name in training if name.count("_by_") == n_columns - 1)
    honest, leaked, new = (
        abs(roc_auc_score(y[rows], table[name]) - 0.5)
        for rows, table in [
            (slice(5000), training),
            (slice(5000), view.transform(X[:5000])),
            (slice(5000, None), view.transform(X[5000:])),
        ]
    )
    assert honest < new + 0.02 < leaked


def test_labels_never_enter_the_values_of_a_formula():
    X, y = ratio_table(1000)
    view = clone(DEEP[0])
    assert_array_equal(view.fit_transform(X, y), view.transform(X))


@pytest.mark.parametrize("method", ["ordered", "folded"])
def test_a_groups_labels_never_reach_its_own_rates(method):
    rng = np.random.default_rng(0)
    cells, units, codes = rng.integers([[8], [40], [3]], size=(3, 300))
    weights, own = rng.random(300), units == 5

    def rates(codes):
        labels = read_rows(codes, 300, sample_weight=weights, groups=units)
        return getattr(Rates(labels, np.random.default_rng(1)), method)(cells)

    before, after = rates(codes), rates(np.where(own, (codes + 1) % 3, codes))
    assert_allclose(after[:, own], before[:, own], atol=1e-9)
    assert not np.allclose(after[:, ~own], before[:, ~own])


@pytest.mark.parametrize("given", ["groups", "identifier"])
def test_rows_of_one_customer_do_not_tell_each_other_the_label(given):
    rng = np.random.default_rng(0)
    customer = np.repeat(np.arange(300), 6)
    X = pd.DataFrame({"salary": rng.normal(size=300)[customer]})
    y = rng.integers(2, size=300)[customer]
    view = CrossEncoder(with_table=False, random_state=0)
    assert abs(roc_auc_score(y, view.fit_transform(X, y)[:, 0]) - 0.5) > 0.4
    if given == "groups":
        view.fit(X, y, groups=customer)
    else:
        view.fit(X.assign(customer_id=[f"C{i}" for i in customer]), y)
    assert "salary_rate" not in view.get_feature_names_out()


@pytest.mark.parametrize("given", ["class weights", "churners have fewer rows"])
def test_a_count_is_the_same_for_churners_and_stayers(given):
    rng = np.random.default_rng(0)
    town = rng.integers(30, size=2000)
    y = rng.random(2000) < expit(town / 8 - 3)
    rows, fit = np.arange(2000), {"sample_weight": np.where(y, 4, 1)}
    if given != "class weights":
        rows = rows.repeat(np.where(y, 2, 4))
        fit = {"groups": rows}
    X = pd.DataFrame({"town": [f"t{i}" for i in town[rows]]})
    view = CrossEncoder(random_state=0).set_output(transform="pandas")
    counts = view.fit_transform(X, y[rows], **fit).town_count
    assert_allclose(counts, np.log(np.bincount(town))[town[rows]], rtol=1e-6)


def test_weighted_rates_and_counts_by_hand():
    rng = np.random.default_rng(0)
    town = rng.integers(20, size=2000)
    y, weights = rng.random(2000) < expit(town / 4 - 3), rng.integers(3, size=2000)
    X = pd.DataFrame({"town": [f"t{i}" for i in town]})
    view = CrossEncoder(with_table=False, random_state=0).set_output(transform="pandas")
    found = view.fit(X, y, weights).transform(pd.DataFrame({"town": ["t3", "new"]}))
    weights = weights / weights[weights > 0].mean()
    prior, own = (weights @ y + 0.5) / (weights.sum() + 1), weights * (town == 3)
    rate = (own @ y + 5 * prior) / (own.sum() + 5)
    assert_allclose(found.town_rate, [logit(rate) - logit(prior), 0], rtol=1e-6)
    sizes = np.bincount(town, weights > 0)
    assert_allclose(found.town_count, np.log([sizes[3] + 1, sizes.min()]), rtol=1e-6)


def test_sizes_that_are_equal_by_design_get_no_count():
    town = np.arange(2010) % 20
    y = np.random.default_rng(0).random(2010) < expit(town / 4 - 3)
    view = CrossEncoder(with_table=False, random_state=0)
    view.fit(pd.DataFrame({"town": [f"t{i}" for i in town]}), y)
    assert view.get_feature_names_out().tolist() == ["town_rate"]


@pytest.mark.parametrize("level", ["t{}".format, float], ids=["text", "numbers"])
def test_an_unseen_value_stays_within_what_models_were_trained_on(level):
    rng = np.random.default_rng(0)
    town = rng.integers(100, size=4000)
    view = CrossEncoder(with_table=False, random_state=0)
    X = pd.DataFrame({"town": [*map(level, town)]})
    seen = view.fit_transform(X, rng.random(4000) < expit(town * 7 % 20 / 4 - 3))
    new = view.transform(pd.DataFrame({"town": [level(999), None]}))
    assert "town_count" in view.get_feature_names_out()
    assert ((seen.min(axis=0) <= new) & (new <= seen.max(axis=0))).all()


def test_weights_decide_which_formula_is_found():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.lognormal(size=(3000, 4)), columns=[*"abcd"])
    first = np.arange(3000) < 1500
    y = np.where(first, X.a > 2 * X.b, X.c > 2 * X.d)
    view = ArithmeticEncoder(max_features=1, with_table=False, random_state=0)
    assert view.fit(X, y, first).get_feature_names_out().tolist() == ["a_over_b"]
    assert spearmanr(view.transform(X)[:, 0], X.a / X.b)[0] == pytest.approx(1)
    assert view.fit(X, y, ~first).get_feature_names_out().tolist() == ["c_over_d"]


@pytest.mark.filterwarnings("error")
def test_zeros_blanks_and_huge_numbers_give_finite_columns():
    X, y = ratio_table(1000)
    X.iloc[:10], X.iloc[10:20], X.iloc[20:30], X.iloc[30:40, -1] = 0, np.nan, 1e300, 0
    output = ArithmeticEncoder(with_table=False, random_state=0).fit_transform(X, y)
    assert output.shape[1] > 0
    assert np.abs(output).max() < 100


@pytest.mark.parametrize(("view", "make"), [(VIEWS[0], ratio_table), (VIEWS[1], pair_table)])
def test_the_cap_holds_and_the_names_of_classes_change_nothing(view, make):
    X, y = make(3000, n_classes=3)
    view = clone(view).set_params(max_features=2, with_table=False)
    output = view.fit_transform(X, y)
    assert output.shape == (3000, 2)
    assert_allclose(view.fit_transform(X, np.array(["c", "a", "b"])[y]), output)
    assert_array_equal(view.transform(X[:1]), view.transform(X)[:1])


@pytest.mark.parametrize("step", [1, 7])
@pytest.mark.parametrize("rows_per_group", [1, 3])
def test_counts_in_a_sample_are_of_its_own_groups(step, rows_per_group):
    rng, units = np.random.default_rng(0), np.arange(700) // rows_per_group
    labels = read_rows(rng.integers(2, size=700), 700, groups=units)
    sample = labels.take(np.arange(0, 700, step))
    cells = pd.factorize(rng.zipf(1.5, len(sample.units)))[0]
    totals, others = Rates(sample, rng).counts(cells)
    expected = pd.Series(sample.units).groupby(cells).nunique().to_numpy()
    assert_array_equal(totals, expected)
    assert_array_equal(others, expected[cells] - 1)

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.model_selection import KFold
from sklearn.utils.estimator_checks import parametrize_with_checks

from hetens.datasets import make_churn
from hetens.preprocessing import TableCleaner

pytestmark = pytest.mark.filterwarnings("error")
nan = np.nan


def frame(cells):
    return pd.DataFrame({"x": cells})


def read(cells, **params):
    return TableCleaner(**params).fit_transform(frame(cells)).ravel()


def read_later(fitted_on, cells):
    return TableCleaner().fit(frame(fitted_on)).transform(frame(cells)).ravel()


def days(*texts):
    return [(datetime.date.fromisoformat(text) - datetime.date(1970, 1, 1)).days for text in texts]


@parametrize_with_checks([TableCleaner()])
@pytest.mark.filterwarnings("default")
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *[(text, 29.85) for text in ["29,85", " 29.85 ", "29,85 €", "USD 29.85", "2.985e1"]],
        *[(text, 1234.5) for text in ["1,234.5", "1.234,5", "1\xa0234,5", "1'234.50", "$1,234.50"]],
        *[(text, -30) for text in ["-$30", "$-30", "(30)", "($30)", "30-", "\u221230"]],
        *[(text, nan) for text in ["?", " ", "", "N/A", "NULL", "Unknown", "-", "#DIV/0!", None]],
        ("\uff13\uff10", 30),
        (",5", 0.5),
        ("0,125", 0.125),
        ("1,234", 1234),
        ("1.234", 1.234),
        ("12,34,567", 1234567),
        (Decimal("2.5"), 2.5),
    ],
)
def test_dirty_number_reads_alike_in_fit_and_in_a_later_single_row(text, value):
    clean = [10.5, 20.25, 900.0]
    assert_array_equal(read([*clean, text]), [*clean, value])
    assert_array_equal(read([*map(str, clean), text]), [*clean, value])
    assert_array_equal(read_later(clean, [text]), [value])


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("places", [0, 2, 3])
@pytest.mark.parametrize("marks", [",.", ".,", " ,", "'."])
def test_formatted_numbers_round_trip(marks, places, seed):
    values = np.random.default_rng(seed).lognormal(6, 2, 80).round(places)
    texts = [f"{value:,.{places}f}".translate(str.maketrans(",.", marks)) for value in values]
    cleaner = TableCleaner().fit(frame(texts))
    assert_array_equal([cleaner.transform(frame([text])).item() for text in texts], values)


def test_three_decimals_after_a_comma_are_not_taken_for_thousands():
    assert_array_equal(read(["1,335", "0,5", "2,125"]), [1.335, 0.5, 2.125])
    assert_array_equal(read_later([0.5, 1.2, 3.1], ["1,335"]), [1.335])
    assert_array_equal(read(["1,335", "29,85", "4,000.5"]), [1335, 29.85, 4000.5])


def test_number_with_two_plausible_readings_needs_decimal():
    with pytest.raises(ValueError, match=r"'x'.*'1,335'.*decimal="):
        read_later([0.5, 40.2], ["1,335"])
    texts = ["987", *(f"{n}.500" for n in range(1, 12))]
    with pytest.raises(ValueError, match=r"'x'.*'1\.500'.*decimal="):
        read(texts)
    assert_array_equal(read(texts, decimal=",")[:2], [987, 1500])
    assert_array_equal(read(texts, decimal=".")[:2], [987, 1.5])


@pytest.mark.parametrize("stray", ["unlimited", "12o.5", "1.2.3", "4*", "5k", "45%"])
def test_unreadable_cell_is_blank_and_named_once(stray):
    X = frame(["1", "2", "3.5", stray])
    with pytest.warns(UserWarning, match="'x' holds numbers") as caught:
        cleaner = TableCleaner().fit(X)
    assert repr(stray) in str(caught[0].message)
    assert_array_equal(cleaner.transform(X).ravel(), [1, 2, 3.5, nan])
    with pytest.warns(UserWarning, match="'x' holds numbers"):
        assert_array_equal(read_later([1, 2, 3.5], [stray]), [nan])


def test_units_are_never_mixed():
    assert_array_equal(read(["1 month", "6 months", "12 months"]), [1, 6, 12])
    assert (
        TableCleaner().fit(frame(["6 months", "1 year", "2 years"] * 2)).kinds_["x"] == "category"
    )
    with pytest.warns(UserWarning, match="numbers in '%'"):
        assert_array_equal(read_later(["45%", "12.5%"], [0.45]), [nan])
    with pytest.raises(ValueError, match="'x' mixes the currencies"):
        read_later(["$1", "$2"], ["€2"])


@pytest.mark.parametrize("pattern", ["Zorkmid {}.50", "{}.5 per month", "{} März 2020"])
def test_unknown_notation_is_not_silently_a_category(pattern):
    with pytest.warns(UserWarning, match="'x' is read as text"):
        read([pattern.format(n) for n in range(1, 20)] * 3)


def test_column_that_changes_its_meaning_is_reported():
    with pytest.raises(ValueError, match="'x' held numbers in fit"):
        read_later([1.5, 2], list("abcdef"))
    with pytest.warns(UserWarning, match="none of the categories"):
        read_later(["a", "b"] * 3, [1, 2] * 10)


def test_bands_stay_categories_when_most_rows_are_zero():
    cleaner = TableCleaner().fit(frame(["0"] * 97 + ["1-5", "6-10", "11+"]))
    assert cleaner.categories_ == {"x": ["0", "1-5", "11+", "6-10"]}


def test_infinities_become_the_extremes_of_fit():
    assert_array_equal(read([1, np.inf, 5, -np.inf, nan]), [1, 5, 5, 1, nan])
    assert_array_equal(read_later([1, 5], ["inf", "9"]), [5, 9])


@pytest.mark.parametrize(
    "style",
    [
        *["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m-%d-%y", "%d-%b-%y"],
        *["%d %B %Y", "%b %d, %Y", "%a, %d %b %Y", "%d%b%Y", "%Y-%m-%dT%H:%M:%SZ"],
        *["%m/%d/%Y %I:%M %p", "%Y-%m-%d 02:00:00+02:00"],
    ],
)
def test_dates_as_text(style):
    dates = ["2024-02-03", "1999-12-31", "2021-01-01"]
    X = frame([datetime.date.fromisoformat(date).strftime(style) for date in dates] + [" "])
    cleaner = TableCleaner().fit(X)
    assert_array_equal(cleaner.transform(X).ravel(), [*days(*dates), nan])
    assert_array_equal(cleaner.transform(X[:1]).ravel(), days(dates[0]))


@pytest.mark.parametrize(
    "convert",
    [
        lambda s: s,
        lambda s: s.astype("datetime64[s]"),
        lambda s: s.dt.date,
        lambda s: s.dt.to_period("D"),
        lambda s: s.astype("category"),
        lambda s: s.astype("date32[pyarrow]"),
        lambda s: s.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
        lambda s: s - pd.Timestamp("1970-01-01"),
    ],
)
def test_date_types(convert):
    dates = pd.Series(pd.to_datetime(["2024-02-03", None, "1960-05-06"]))
    assert_array_equal(read(convert(dates)), [*days("2024-02-03"), nan, *days("1960-05-06")])


def test_day_and_month_are_never_guessed():
    texts = ["01/02/2024", "03/04/2024"]
    with pytest.raises(ValueError, match=r"'x'.*'01/02/2024'.*dayfirst"):
        read(texts)
    with pytest.raises(ValueError, match="dayfirst"):
        read_later(["2024-01-01", "2024-05-06"], texts[:1])
    assert_array_equal(read(texts, dayfirst=True), days("2024-02-01", "2024-04-03"))
    assert_array_equal(read(texts, dayfirst=False), days("2024-01-02", "2024-03-04"))


def test_conflicting_date_orders_are_refused():
    with pytest.raises(ValueError, match="'01/31/2024' has the other order"):
        read(["31/01/2024", "01/31/2024"])
    with pytest.raises(ValueError, match="'01/31/2024' has the other order"):
        read_later(["31/01/2024", "02/01/2024"], ["01/31/2024"])


@pytest.mark.parametrize("style", ["%d/%m/%Y", "%m/%d/%Y", "%Y-%m", "%b %Y", "%m/%Y", "%b-%y"])
def test_monthly_cohorts(style):
    months = pd.date_range("2020-01-01", periods=24, freq="MS")
    assert_array_equal(read(months.strftime(style)), days(*months.strftime("%Y-%m-%d")))


def test_impossible_date_is_named():
    with pytest.warns(UserWarning, match="'x' holds dates, but also '2024-02-30'"):
        assert np.isnan(read(["2024-01-01", "2024-02-30", "2024-03-01"])[1])


def test_spellings_of_a_category_are_one():
    cells = ["Café Plus", " café  plus ", "CAFE\u0301\xa0PLUS", "None", "none.", "", None]
    assert_array_equal(read(cells), [0, 0, 0, 1, 1, nan, nan])
    assert_array_equal(read_later(cells, ["NONE", "new"]), [1, nan])


def test_integer_codes_match_across_types():
    assert_array_equal(read_later(pd.Categorical([7, 9, 7]), [9.0, nan, "7", 8]), [1, nan, 0, nan])


FLAGS = [
    [True, False, None],
    pd.array([True, False, None], dtype="boolean"),
    pd.array([1, 0, None], dtype="Int64"),
    pd.array([1, 0, None], dtype="float64[pyarrow]"),
    pd.array(["Yes", "no", None], dtype="string"),
    pd.Categorical(["Y", "N", None]),
    ["TRUE", "FALSE", "?"],
]


@pytest.mark.parametrize("fitted_on", FLAGS)
def test_every_form_of_a_flag_reads_alike(fitted_on):
    for cells in FLAGS:
        assert_array_equal(read_later(fitted_on, cells), [1, 0, nan])


def test_letter_codes_are_not_merged_as_flags():
    assert_array_equal(read(["N", "F", "N"]), [1, 0, 1])


def test_useless_columns_are_left_out_in_every_fold_and_real_ones_kept():
    rng = np.random.default_rng(0)
    n = 600
    X = pd.DataFrame(
        {
            "ref": [f"C-{i}" for i in range(n)],
            "counter": rng.permutation(n) + 1000,
            "counter_as_text": [f"{i:05}" for i in range(n)],
            "CustomerId": rng.integers(10**8, 10**9, n),
            "account_no": np.repeat(rng.integers(10**8, 10**9, n // 2), 2),
            "nothing": None,
            "spaces": " ",
            "same": ["EU", "eu "] * (n // 2),
            "snapshot": "01/02/2024",
            "amount_paid": rng.integers(0, 10**7, n),
            "days": rng.integers(0, 3000, n),
            "store_id": rng.integers(0, 30, n),
            "opted_in": ["x", None] * (n // 2),
        }
    )
    kinds = ["identifier"] * 5 + ["empty"] * 2 + ["constant"] * 2 + ["number"] * 3 + ["category"]
    for train, _ in KFold(5, shuffle=True, random_state=0).split(X):
        assert TableCleaner().fit(X.iloc[train]).kinds_ == dict(zip(X, kinds, strict=True))


def test_lone_counter_is_a_feature_and_a_table_without_features_is_refused():
    assert_array_equal(read(np.arange(100)), np.arange(100))
    with pytest.raises(ValueError, match=r"no column to learn from.*'x', 'identifier'"):
        read(list("abcdef"))


def test_kinds_overrule_inference():
    X = pd.DataFrame({"zip": [1011, 9000, 1011], "user_id": [1, 2, 3], "age": [30, 40, 50]})
    cleaner = TableCleaner(kinds={"zip": "category", "user_id": "number", "age": "drop"})
    assert_array_equal(cleaner.fit_transform(X), [[0, 1], [1, 2], [0, 3]])
    assert cleaner.get_feature_names_out().tolist() == ["zip", "user_id"]


@pytest.mark.parametrize(
    "bad", [{"kinds": {"y": "number"}}, {"kinds": {"x": "word"}}, {"decimal": ";"}, {"dayfirst": 2}]
)
def test_bad_parameter_is_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        read([1, 2], **bad)


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        lambda X: pl.from_pandas(X).with_columns(pl.col(pl.String).cast(pl.Categorical)),
        lambda X: X.to_numpy(),
        lambda X: X.to_numpy().tolist(),
        lambda X: X.astype(str),
        lambda X: X.convert_dtypes(),
        lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
        lambda X: X.set_axis([0, "a", (1, 2), *range(3, 14)], axis=1).set_axis(X.index[::-1]),
    ],
)
def test_containers_read_alike(convert):
    X = make_churn(200, random_state=0)[0]
    before = X.copy()
    expected = TableCleaner().fit_transform(X)
    cleaner = TableCleaner().fit(convert(X))
    assert_allclose(cleaner.transform(convert(X)), expected)
    assert_allclose(cleaner.transform(convert(X[:1])), expected[:1])
    pd.testing.assert_frame_equal(X, before)


def test_sparse_input_is_read_up_to_a_limit():
    assert_array_equal(TableCleaner().fit_transform(sparse.eye_array(3)), np.eye(3))
    with pytest.raises(ValueError, match="TruncatedSVD"):
        TableCleaner().fit(sparse.eye_array(20_000))


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ([1, 3], r"Missing: 0\. Unseen in fit: 3"),
        ([0, 2], r"Missing: 1\. Unseen in fit: 2"),
        ([0, 0], "named 0"),
    ],
)
def test_changed_columns_are_named(columns, message):
    cleaner = TableCleaner().fit(pd.DataFrame(np.eye(2)))
    with pytest.raises(ValueError, match=message):
        cleaner.transform(pd.DataFrame(np.eye(2), columns=columns))


def test_published_tables(load_set):
    telco = TableCleaner().fit(load_set("telco")[0])
    assert telco.kinds_["TotalCharges"] == "number"
    X = load_set("cell2cell")[0][["HandsetPrice"]]
    assert_array_equal(read(X["HandsetPrice"]), pd.to_numeric(X["HandsetPrice"], errors="coerce"))


@pytest.mark.parametrize(
    ("file", "identifiers"),
    [
        ("telco", ["customerID"]),
        ("bank", ["RowNumber", "CustomerId"]),
        ("bigml", ["phone number"]),
        ("creditcard", ["CLIENTNUM"]),
        ("iranian", []),
    ],
)
def test_published_identifiers(shared, file, identifiers):
    kinds = TableCleaner().fit(pd.read_csv(shared / "data" / f"{file}.csv")).kinds_
    assert [name for name, kind in kinds.items() if kind == "identifier"] == identifiers

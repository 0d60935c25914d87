"""Nothing useful is lost in reading, and harmless changes to an export change nothing."""

import datetime
import io
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hetens.datasets import make_churn
from hetens.exceptions import DataWarning
from hetens.preprocessing import PaperPreprocessor, TableCleaner, TableEncoder
from tests._tables.test_cleaner import frame, read, read_later

pytestmark = pytest.mark.filterwarnings("error")
nan = np.nan


def as_days(stamps):
    return np.asarray((pd.DatetimeIndex(stamps) - pd.Timestamp("1970")) / pd.Timedelta(days=1))


def stamps(n=200, start="2019", days=2000, unit="D"):
    steps = pd.Timedelta(days=days) // pd.Timedelta(1, unit)
    return pd.Timestamp(start) + pd.to_timedelta(
        np.random.default_rng(0).integers(0, steps, n), unit
    )


@pytest.mark.parametrize(
    "rising",
    [
        ["0", "1", "2", "5", "5+"],
        ["<1", "1", "2", "20", ">20"],
        ["< 1 year", "1 year", "2 years", "10 years", "10+ years"],
        ["under 18", "18", "40", "65", "65 or more"],
        ["<$100", "$100", "$999", "$1,000", "$1,000+"],
        ["<0.5", "0.5", "0.7", "1.25", "\u22651.25"],
    ],
)
def test_open_ended_numbers_keep_their_place(rising):
    cleaner = TableCleaner().fit(frame(rising * 10))
    values = [cleaner.transform(frame([cell])).item() for cell in rising]
    assert cleaner.kinds_["x"] == "number"
    assert (np.diff(values) > 0).all()


def test_a_common_word_among_a_few_numbers_is_not_blanked():
    assert len(set(read(["1", "2", "3", "4", ">4", "never"] * 10))) == 6


@pytest.mark.parametrize(
    "write",
    [
        str,
        lambda t: str(t.to_pytimedelta()),
        lambda t: t.isoformat(),
        lambda t: f"{24 * t.days + t.components.hours}:{str(t)[-5:]}",
        lambda t: "{}d {}h {}m {}s".format(*t.components),
        lambda t: "{} days, {} hours, {} min, {} sec".format(*t.components),
    ],
)
def test_durations_as_text_equal_typed_ones(write):
    spans = pd.to_timedelta(np.random.default_rng(0).integers(0, 400_000, 100), "s")
    texts, expected = [write(span) for span in spans], spans.total_seconds() / 86_400
    assert_allclose(read(texts), expected)
    assert_allclose(read_later(spans, texts), expected)
    assert_allclose(read_later(texts, spans), expected)


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["59:30", "1:02:03", "0:05"], [3570, 3723, 5]),
        (["09:30", "17:00:30", "12:15 AM"], [34_200, 61_230, 900]),
        (["45m", "2h", "1h 30m"], [2700, 7200, 5400]),
        (["-1 days +23:00:00", "-0:00:10", "2 days"], [-3600, -10, 172_800]),
    ],
)
def test_mixed_forms_of_duration(cells, seconds):
    assert_allclose(read(cells) * 86_400, seconds)


def test_whole_days_survive_a_csv_and_months_are_not_minutes():
    X = frame(pd.to_timedelta([3, 10, 0], "D"))
    assert_array_equal(read_later(X.x, pd.read_csv(io.StringIO(X.to_csv())).x), [3, 10, 0])
    assert TableCleaner().fit(frame(["1w", "1m", "3m"] * 3)).kinds_["x"] == "category"


def test_distinct_text_that_is_no_id_is_named():
    X = pd.DataFrame({"fee": np.arange(50) / 7, "ref": [f"K-{i:04}" for i in range(50)]})
    X["contact"] = [f"someone{i}@example.org" for i in range(50)]
    X["complaint"] = [f"billed {i} times too often" for i in range(50)]
    with pytest.warns(DataWarning, match="'complaint' is left out") as caught:
        TableCleaner().fit(X)
    assert len(caught) == 1
    TableCleaner(kinds={"complaint": "drop"}).fit(X)


STYLES = [
    *["%Y-%m-%d %H:%M:%S", "%m/%d/%Y %I:%M:%S %p", "%d.%m.%y %H:%M:%S", "%d-%b-%y %H:%M:%S"],
    *["%A, %B %d, %Y %I:%M:%S%p", "%b %d, %y %H:%M:%S", "%Y-%m-%dT%H:%M:%S.%fZ"],
    *["%y-%m-%d %H:%M:%S", "%y-%b-%d %H:%M:%S", "%Y %b %d %H:%M:%S", "%Y-%m-%d %H:%M:%S UTC"],
]


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(("start", "days"), [("2019", 2000), ("1945", 25_000)])
def test_a_column_of_dates_takes_one_call_and_reads_as_its_single_rows(
    style, start, days, monkeypatch
):
    truth = stamps(start=start, days=days, unit="s")
    X, calls, parse = frame(truth.strftime(style)), [], pd.to_datetime
    monkeypatch.setattr(pd, "to_datetime", lambda *a, **k: calls.append(k) or parse(*a, **k))
    cleaner = TableCleaner()
    values = cleaner.fit_transform(X).ravel()
    assert_allclose(values, as_days(truth), rtol=0, atol=1e-9)
    assert len(calls) == 1 or "%B" in style  # "May" looks like an abbreviation
    assert_array_equal([cleaner.transform(X[i : i + 1]).item() for i in range(20)], values[:20])


@pytest.mark.parametrize("repeats", [1, 60])
@pytest.mark.parametrize(
    ("zone", "hours"),
    [(" UTC+2", 2), (" GMT-5", -5), (" UTC+05:30", 5.5), (" GMT+0200 (CEST)", 2), ("-03:00", -3)],
)
def test_offsets(zone, hours, repeats):
    local = stamps(2 * repeats, unit="min")
    expected = as_days(local - pd.Timedelta(hours=hours))
    assert_allclose(read(local.strftime("%Y-%m-%d %H:%M") + zone), expected, rtol=0, atol=1e-9)


def test_dates_that_cannot_be_read_are_refused():
    with pytest.raises(ValueError, match=r"'x' cannot be read as dates.*offset"):
        read(stamps().strftime("%Y-%m-%d %H:%M CST"))
    with pytest.warns(DataWarning, match="'today'"):
        assert np.isnan(read([*stamps().strftime("%Y-%m-%d"), "today"])[-1])


@pytest.mark.parametrize("style", ["%y-%m-%d", "%d-%m-%y", "%y/%m/%d", "%d.%m.%y", "%d-%b-%y"])
@pytest.mark.parametrize(
    "dates",
    [
        stamps(),
        stamps(12),
        stamps(start="2024-03-10", days=9),
        pd.date_range("2023-07", periods=12, freq="MS"),
        pd.date_range("2023-07", periods=12, freq="ME"),
    ],
)
def test_short_years_are_right_or_refused(style, dates):
    try:
        values = read(dates.strftime(style))
    except ValueError as error:
        assert "'x' has dates such as" in str(error)  # noqa: PT017
        assert style.startswith("%y") or (dates.day == 1).all()
    else:
        assert_array_equal(values, as_days(dates))


def test_a_later_row_with_a_short_year_first_is_not_read_as_years_ago():
    with pytest.raises(ValueError, match="year comes first or last"):
        read_later(stamps(), ["24-03-15"])
    assert_array_equal(read_later(stamps(), ["15-03-24"]), as_days(["2024-03-15"]))


def test_other_rows_never_change_a_value():
    assert_array_equal(read_later([0.5, 4000.5], ["1,234"]), [1234])
    with pytest.raises(ValueError, match="decimals or thousands"):
        read_later([0.5, 4000.5], ["1,234", "29,85"])


def test_dates_packed_into_integers():
    dates = stamps()
    assert_array_equal(read(dates.strftime("%Y%m%d").astype(int)), as_days(dates))
    amounts = np.random.default_rng(0).integers(20_190_000, 20_250_000, 200)
    assert_array_equal(read(amounts), amounts)


@pytest.mark.parametrize(
    ("trained", "later", "expected"),
    [
        (["01067", "80331", "A1"], [1067, 80331.0, "001067", 1068], [0, 1, 0, nan]),
        (pd.Categorical([1067, 80331, 99999]), ["01067"], [0]),
        (["1.10", "2.50", "x", "y", "z"], [1.1, 2.5], [0, 1]),
        (["Month-to-month", "One year"], ["month_to_month", "One-year", "OneYear"], [0, 1, 1]),
        (["AA", "AA-", "B"], ["AA", "AA-", "B-", "A A"], [0, 1, nan, nan]),
        (["a b", "a-b", "c"], ["a-b", "a b", "a_b"], [1, 0, nan]),
        (["01", "001", "a", "b"], ["01", "001", 1], [1, 0, nan]),
        (["1-5", "6-10", "none"], ["1_5", "15", "6 - 10"], [0, nan, 1]),
    ],
)
def test_an_unseen_spelling_matches_only_a_single_category(trained, later, expected):
    trained = pd.concat([pd.Series(trained)] * 6)
    assert_array_equal(read_later(trained, later), expected)


@pytest.mark.parametrize("step", [TableCleaner, TableEncoder, PaperPreprocessor])
def test_columns_are_matched_by_name(step):
    X, y, _ = make_churn(200, random_state=0)
    X["customer_id"] = np.arange(200)
    fitted = step().fit(X, y)
    for export in (X.iloc[:, ::-1], X.assign(note="new"), X.drop(columns="customer_id")):
        assert_array_equal(fitted.transform(export), fitted.transform(X))
    with pytest.raises(ValueError, match="Missing: 'age'"):
        fitted.transform(X.drop(columns="age"))


@pytest.mark.parametrize("container", [lambda X: X, pl.DataFrame.to_arrow])
def test_every_type_of_polars_and_arrow(container):
    n = np.arange(60)
    days = [datetime.datetime(2024, 1, 1 + i % 20, 12) for i in range(60)]
    X = pl.DataFrame(
        {
            "zip": pl.Series(["10115", "80331", None] * 20, dtype=pl.Categorical),
            "size": pl.Series(["s", "l"] * 30, dtype=pl.Enum(["s", "l"])),
            "fee": [Decimal("1.25"), None, Decimal("2.50")] * 20,
            "calls": pl.Series([1, None, 3] * 20, dtype=pl.UInt8),
            "paid": [True, None, False] * 20,
            "day": [day.date() for day in days],
            "stamp": pl.Series(days).dt.replace_time_zone("Asia/Tokyo"),
            "idle": [datetime.timedelta(hours=6), None] * 30,
            "hour": [datetime.time(6), datetime.time(18)] * 30,
            "tags": [["a"], ["a", "b"]] * 30,
            "place": [{"x": 1}, {"x": 2}] * 30,
            "blob": [b"a", b"b"] * 30,
            "sim": 2**62 + n,
            "void": [None] * 60,
        }
    )
    cleaner = TableCleaner().fit(container(X))
    day = as_days(["2024-01-01"])[0]
    expected = [
        [0, 1, 1.25, 1, 1, day, day + 3 / 24, 0.25, 0.25],
        [1, 0, nan, nan, nan, day + 1, day + 1 + 3 / 24, nan, 0.75],
    ]
    values = cleaner.transform(container(X[:2]))
    assert_allclose(values[:, :9], expected)
    assert (values[0, 9:] + values[1, 9:]).tolist() == [1, 1, 1]
    assert [cleaner.kinds_[name] for name in ("sim", "void")] == ["identifier", "empty"]


def test_wide_integers_and_lazy_frames():
    X = pl.DataFrame({"sim": [10**19 * 8 + i for i in range(30)], "n": [1, 2] * 15})
    X = X.cast(pl.Int128)
    assert TableCleaner().fit(X).kinds_ == {"sim": "identifier", "n": "number"}
    with pytest.raises(TypeError, match="collect"):
        TableCleaner().fit(X.lazy())


def test_an_arrow_table_reads_as_its_frame():
    X = make_churn(200, random_state=0)[0]
    assert_array_equal(TableCleaner().fit_transform(pa.table(X)), TableCleaner().fit_transform(X))


def test_an_encoder_that_is_fitted_on_rows_read_once_also_takes_raw_tables():
    X, y, _ = make_churn(300, random_state=0)
    table = TableCleaner().fit_read(X.astype(str))
    encoder = TableEncoder().fit(table[np.arange(200)], y[:200])
    assert_allclose(encoder.transform(table), TableEncoder().fit(X[:200], y[:200]).transform(X))
    assert_array_equal(encoder.transform(X.astype(str)), encoder.transform(table))
    assert b"CleanTable" not in pickle.dumps(encoder)
    with pytest.raises(ValueError, match="another table"):
        encoder.transform(TableCleaner().fit_read(X[["age"]]))


CONTAINERS = {
    "batch": lambda table: table.to_batches()[0],
    "batches": lambda table: table.to_batches(max_chunksize=25),
    "stream": pa.Table.to_reader,
    "records": pa.Table.to_pylist,
    "pandas": pa.Table.to_pandas,
    "arrow-backed": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.from_arrow,
}


@pytest.mark.parametrize("convert", CONTAINERS.values(), ids=CONTAINERS)
def test_every_container_and_type_comes_through_one_door(convert):
    moments = stamps(60, unit="s").tz_localize("UTC").tz_convert("Europe/Berlin")
    table = pa.table(
        {
            "fee": [b"12.5", None, b"30"] * 20,
            "plan": ["Caf\u00e9".encode(), b"bar"] * 30,
            "tariff": pa.array(["t10", "t20", None] * 20).dictionary_encode(),
            "extras": [["tv"], ["tv", "net"], [], None] * 15,
            "place": [{"zone": [1, 2]}, {"zone": [3]}] * 30,
            "joined": pa.array(moments),
            "calls": [1, None, 3] * 20,
            "paid": [True, None, False] * 20,
        }
    )
    cleaner = TableCleaner().fit(table)
    expected = cleaner.transform(table)
    assert_allclose(
        expected[:2, [0, 1, 2, 3, 6, 7]], [[12.5, 1, 0, 1, 1, 1], [nan, 0, 1, 0, nan, nan]]
    )
    assert_allclose(expected[:, 5], as_days(moments.tz_convert(None)))
    assert_allclose(TableCleaner().fit_transform(convert(table)), expected)
    assert_allclose(cleaner.transform(convert(table.select(range(7, -1, -1)))), expected)


def test_a_collection_is_one_category_in_any_type():
    cells = [["a", "b"], ("a", "b"), np.array(["a", "b"]), {"b", "a"}, ["a"]]
    assert_array_equal(read(pd.Series(cells)), [0, 0, 0, 0, 1])


@pytest.mark.parametrize(
    ("labels", "kind"),
    [
        (["10", "20", "30"], "category"),
        ([f"{i}.5" for i in range(40)] + ["V1"], "category"),
        ([f"note {i} of many" for i in range(300)], "category"),
        (["10.5", "$20", "unknown"], "number"),
        (["2024-01-05", "2024-03-01"], "date"),
    ],
)
def test_a_categorical_type_stays_categories_unless_it_is_all_amounts_or_dates(labels, kind):
    cells = pd.Categorical(np.resize(labels, 300))
    assert TableCleaner().fit(frame(cells).assign(fee=np.arange(300) / 7)).kinds_["x"] == kind


@pytest.mark.parametrize("pattern", ["Rs {}", "Rs. {}", "RM {:,}", "NGN{}", "KSh {}", "HK${}"])
def test_a_currency_in_letters(pattern):
    amounts = np.random.default_rng(0).integers(0, 80_000, 100)
    assert_array_equal(read([*map(pattern.format, amounts)]), amounts)


def test_an_unknown_word_before_amounts_is_not_silently_an_id():
    X = frame([f"Zorkmid {7 * i}" for i in range(50)]).assign(fee=np.arange(50) / 7)
    with pytest.warns(DataWarning, match="'x' is left out"):
        TableCleaner().fit(X)

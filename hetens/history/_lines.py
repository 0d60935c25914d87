"""A log's lines in one form and in its own engine, whether they are in memory or lazy.

Either kind has a ``frame`` with the columns ``who`` and ``day``, less the lines that lack
a customer or a time. ``keys`` are the values of ``who``, in the order of the customers' ``ids``,
and ``sizes`` their numbers of lines, with or without a time.
The log's other columns join the frame, each under an ``alias``, once their use is settled.
"""

from collections.abc import Hashable
from os import PathLike

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from narwhals.dtypes import DType
from narwhals.typing import IntoDataFrame, IntoFrame

from hetens._tables.cells import BLANKS, FEW, Cells, distinct_values, native_values, quote
from hetens._tables.containers import as_frame
from hetens._tables.raw import RawTable
from hetens.history._days import NEVER, as_stamps, learn, read_times, stamp, warn_of_unread
from hetens.history._ids import tidy_ids

_N_SAMPLED, _N_VALUES = 20_000, 1000


def as_lazy(table: IntoFrame) -> nw.LazyFrame | IntoDataFrame:
    """Return a lazy frame through Narwhals, and any other table as it is."""
    if isinstance(table, str | PathLike):
        raise TypeError(f"Give a table, not the path {table!r}: read it with pandas or DuckDB.")
    frame = table if isinstance(table, pd.DataFrame) else nw.from_native(table, pass_through=True)
    return frame.to_native() if isinstance(frame, nw.DataFrame) else frame


def check_column(role: str, name: Hashable, columns: list[Hashable]) -> None:
    if name not in columns:
        raise ValueError(
            f"{role} must name a column, but is {name!r:.60}, and the table's columns are "
            f"{quote(columns, 30)}."
        )


class EagerLines:
    """A log in memory, whose text is read as times and amounts."""

    def __init__(self, table: IntoDataFrame, customer: str, time: str, zone: str | None) -> None:
        self._raw = raw = RawTable(table)
        self.columns = [*raw.keys]
        check_column("customer", customer, [*raw.keys, *raw.levels])
        check_column("time", time, [*raw.keys, *raw.levels])
        times = raw.cells(time)
        self.zone = zone or getattr(times.dtype, "tz", None)
        days = np.floor(read_times(time, times, zone))
        who, self.ids = tidy_ids(raw.cells(customer), customer)
        self.keys = pd.RangeIndex(len(self.ids))
        # Sorted by day, the lines of a span are a slice. Small integers sort in linear time.
        ranks, dates = pd.factorize(np.where((who >= 0) & (days < NEVER), days, np.nan), sort=True)
        counts = np.bincount(ranks + 1)
        self._rows = np.argsort((ranks + 1).astype(np.uint16), kind="stable")[counts[0] :]
        self._days = dates.repeat(counts[1:])
        self.sizes = np.bincount(who + 1)[1:]
        self._labels: dict[str, Cells] = {}

        given = as_frame(table)
        backend = given.implementation if isinstance(given, nw.DataFrame) else "pandas"
        whose, stamps = who.astype(np.int32)[self._rows], as_stamps(dates).repeat(counts[1:])
        self.frame = nw.from_dict({"who": whose, "day": stamps}, backend=backend)

    def between(self, since: int, before: int) -> nw.LazyFrame:
        start, stop = self._days.searchsorted([since, before]).tolist()
        return self.frame[start:stop].lazy()

    def sample(self, name: Hashable, before: int) -> tuple[Cells, nw.DataFrame]:
        """Return a column's first filled cells before a day, and their lines."""
        cells, rows = self._filled(name, before)
        return cells[:_N_SAMPLED], self.frame[rows[:_N_SAMPLED]]

    def values(self, name: Hashable, before: int) -> Cells:
        """Return the distinct cells before a day, or if they are many, some of them."""
        cells = self._filled(name, before)[0]
        some = distinct_values(cells[:_N_VALUES])[1]
        return np.array(some if len(some) > 2 * FEW else distinct_values(cells)[1], dtype=object)

    def add_amounts(self, name: Hashable, alias: str, before: int) -> None:
        cells = self._raw.cells(name)[self._rows]
        values = native_values(cells) if cells.dtype.kind in "fm" else None
        if values is None:
            # The first lines settle the decimal mark, or a later "1,5" would change every "1,234".
            first = learn(name, self.sample(name, before)[0], "number").reading
            groups = first.get("groups_thousands", {})
            mark = "," if groups.get(".") or not groups.get(",", True) else "."
            values = learn(name, cells, "number", mark if groups else None).values
            if values is None or cells.dtype.kind == "M":
                raise ValueError(f"Column {name!r} holds no amounts, but {quote([*cells[:3]])}.")
            warn_of_unread(name, cells, values)
        self._add(alias, values)

    def add_codes(self, name: Hashable, alias: str) -> None:
        cells = self._raw.cells(name)
        if cells.dtype.kind != "f":
            codes, labels = distinct_values(cells)
            cells = np.where(codes < 0, np.nan, codes)
            self._labels[alias] = np.array(labels, dtype=object)
        self._add(alias, cells[self._rows])

    def decode(self, alias: str, codes: np.ndarray) -> Cells:
        return self._labels[alias][codes.astype(np.intp)] if alias in self._labels else codes

    def _filled(self, name: Hashable, before: int) -> tuple[Cells, np.ndarray]:
        cells = self._raw.cells(name)[self._rows[: self._days.searchsorted(before)]]
        rows = np.flatnonzero(pd.notna(cells))
        return cells[rows], rows

    def _add(self, alias: str, values: np.ndarray) -> None:
        column = nw.new_series(alias, values, backend=self.frame.implementation)
        self.frame = self.frame.with_columns(column)
        if not np.isfinite(values).all():
            self.frame = self.frame.with_columns(_finite(alias).alias(alias))


class LazyLines:
    """A log that stays in DuckDB, Polars or Dask, and so must have typed times and amounts."""

    def __init__(self, table: nw.LazyFrame, customer: str, time: str, zone: str | None) -> None:
        schema = table.collect_schema()
        kept = {name: t for name, t in schema.items() if not (t.is_nested() or t == nw.Time)}
        self.columns: list[Hashable] = [*kept]
        check_column("customer", customer, self.columns)
        check_column("time", time, self.columns)
        # Under new names, the log's own columns cannot clash with those that are added.
        self._sources = {name: f"source{j}" for j, name in enumerate(self.columns)}
        frame = table.select(_typed(name, kept[name]).alias(self._sources[name]) for name in kept)
        self._types = types = dict(zip(self.columns, frame.collect_schema().dtypes(), strict=True))

        times = nw.col(self._sources[time])
        if not isinstance(types[time], nw.Date | nw.Datetime):
            raise self._needs_cast(time, "TIMESTAMP", "str.to_datetime()", "dd.to_datetime({})")
        self.zone = zone or getattr(types[time], "time_zone", None)
        if own_zone := getattr(types[time], "time_zone", None):
            if str(self.zone) not in (own_zone, own_zone.removeprefix("Etc/")):
                if table.implementation.is_duckdb():
                    raise ValueError(
                        f"DuckDB gives {time!r} in the zone {own_zone}, and the first log has "
                        f"another. Run: SET TimeZone = '{self.zone}'"
                    )
                times = times.dt.convert_time_zone(str(self.zone))
            times = times.dt.replace_time_zone(None)
        times = times.cast(nw.Datetime("us"))
        frame = self._name_customers(frame.with_columns(time=times), customer)
        frame = frame.filter(nw.col("time") < stamp(NEVER))
        self.frame = frame.with_columns(day=nw.col("time").dt.truncate("1d"))

    def between(self, since: int, before: int) -> nw.LazyFrame:
        return self.frame.filter(nw.col("time").is_between(stamp(since), stamp(before), "left"))

    def sample(self, name: Hashable, before: int) -> tuple[Cells, nw.DataFrame]:
        lines = self._filled(name, before).head(_N_SAMPLED).collect()
        return RawTable(lines.to_native()).cells("cell") if len(lines) else np.array([]), lines

    def values(self, name: Hashable, before: int) -> Cells:
        cells = self._filled(name, before).select("cell").unique().head(_N_VALUES)
        return cells.collect()["cell"].to_numpy()

    def add_amounts(self, name: Hashable, alias: str, before: int) -> None:
        if not self._types[name].is_numeric():
            raise self._needs_cast(name, "DOUBLE", "cast(pl.Float64)", "dd.to_numeric({})")
        frame = self.frame.with_columns(nw.col(self._sources[name]).cast(nw.Float64).alias(alias))
        self.frame = frame.with_columns(_finite(alias).alias(alias))

    def add_codes(self, name: Hashable, alias: str) -> None:
        cells = self._cells(name)
        if not self._types[name].is_numeric():
            cells = cells.str.strip_chars().str.to_lowercase()
            cells = nw.when(~cells.is_in([*BLANKS])).then(cells)
        self.frame = self.frame.with_columns(cells.alias(alias))

    def decode(self, alias: str, codes: np.ndarray) -> Cells:
        return codes

    def _cells(self, name: Hashable) -> nw.Expr:
        dtype, source = self._types[name], self._sources[name]
        if dtype.is_numeric():
            return _finite(source) if dtype.is_float() else nw.col(source)
        return nw.col(source).cast(nw.String)

    def _filled(self, name: Hashable, before: int) -> nw.LazyFrame:
        lines = self.frame.filter(nw.col("time") < stamp(before))
        is_timed = self._types[name].is_temporal()
        cells = nw.col(self._sources[name]) if is_timed else self._cells(name)
        return lines.select("who", "day", cell=cells).drop_nulls("cell")

    def _name_customers(self, frame: nw.LazyFrame, customer: str) -> nw.LazyFrame:
        """Return the lines that name somebody, each customer's in one spelling."""
        frame = frame.with_columns(who=self._cells(customer)).drop_nulls("who")
        found = frame.group_by("who").agg(nw.len()).collect()
        spellings, who = pd.Index(found["who"].to_list()), nw.col("who")
        codes, self.ids = tidy_ids(spellings.to_numpy(), customer)
        self.sizes = np.bincount(codes + 1, found["len"].to_numpy())[1:].astype(np.int64)
        if (codes < 0).any():
            frame = frame.filter(~who.is_in(spellings[codes < 0].tolist()))
        keys = pd.Series(spellings, codes)[codes >= 0].sort_index()
        if not keys.index.is_unique:
            who = who.str.strip_chars().str.replace_all(r"\.0$", "")
            keys = keys.str.strip().str.removesuffix(".0")
            if keys.nunique() > len(self.ids):  # so case does not tell customers apart
                who, keys = who.str.to_lowercase(), keys.str.lower()
            frame, keys = frame.with_columns(who), keys.drop_duplicates()
        self.keys = pd.Index(keys)
        return frame

    def _needs_cast(self, name: Hashable, sql: str, polars: str, dask: str) -> ValueError:
        return ValueError(
            f"A lazy log needs typed times and amounts, but {name!r} is {self._types[name]}. Cast "
            f"it, or leave it out if it is of no use.\n"
            f'DuckDB: log = log.select(\'* REPLACE (CAST("{name}" AS {sql}) AS "{name}")\')\n'
            f"Polars: log = log.with_columns(pl.col({name!r}).{polars})\n"
            f"Dask: log[{name!r}] = {dask.format(f'log[{name!r}]')}"
        )


def _typed(name: str, dtype: DType) -> nw.Expr:
    """Make a duration a number of days, as the reader does."""
    return nw.col(name).dt.total_milliseconds() / 86_400e3 if dtype == nw.Duration else nw.col(name)


def _finite(name: str) -> nw.Expr:
    """Make NaN and infinity null, which every engine leaves out of its sums and counts."""
    return nw.when(nw.col(name).is_finite()).then(nw.col(name))

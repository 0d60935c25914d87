"""Read a result, a tidy table or a wide one into the tables that the statistics take."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np
import pandas as pd
from scipy import stats

from hetens._tables.containers import as_frame
from hetens._utils.filters import warn
from hetens._utils.types import Table
from hetens.exceptions import DataWarning

_ON_MISSING = ("raise", "drop_models", "drop_datasets")
_KEYS = ["dataset", "fold", "model", "metric"]
# Means of different folds that are equal on paper differ in their last digits.
_ROUNDING = 1e-12


class _Result(Protocol):
    @property
    def scores(self) -> pd.DataFrame: ...


Scores = _Result | Table | Mapping[str, object]


@dataclass(frozen=True)
class ScoreTable:
    """One metric's scores: a row for each data set and fold, and a column for each model."""

    folds: pd.DataFrame
    metric: str
    lower_is_better: bool

    @cached_property
    def means(self) -> pd.DataFrame:
        """Data sets by models. A missing fold leaves a gap, as the rest could be the easy ones."""
        gaps = self.folds.isna().groupby("dataset", sort=False).any()
        return self.folds.groupby("dataset", sort=False).mean().mask(gaps)

    @cached_property
    def ranks(self) -> pd.DataFrame:
        """Data sets by models, with 1 for the best."""
        losses = self.means.to_numpy() * (1 if self.lower_is_better else -1)
        order = losses.argsort(axis=1)
        rising = np.take_along_axis(losses, order, axis=1)
        is_step = np.diff(rising, prepend=rising[:, :1]) > _ROUNDING * np.abs(rising)
        levels = np.take_along_axis(is_step.cumsum(axis=1), order.argsort(axis=1), axis=1)
        return pd.DataFrame(stats.rankdata(levels, axis=1), *self.means.axes)


def as_tidy(scores: Scores, wide_rows: str = "dataset") -> pd.DataFrame:
    """Return a row per score. The rows of a wide table become values of ``wide_rows``."""
    if not isinstance(scores, pd.DataFrame):
        scores = getattr(scores, "scores", scores)
    if not isinstance(scores, pd.DataFrame) and (other := as_frame(scores)) is not None:
        scores = other.to_dict(as_series=False)
    frame = pd.DataFrame(scores)
    if not {"model", "score"} <= set(frame.columns):
        frame = _melt(frame, wide_rows)
    frame = frame.assign(**{key: "" for key in _KEYS if key not in frame})
    frame = frame.astype(dict.fromkeys(_KEYS, object) | {"score": float}).reset_index(drop=True)
    if frame.empty or np.isinf(frame["score"]).any() or frame[_KEYS].isna().any(axis=None):
        raise ValueError("Give at least one score, none infinite, each with all of its names.")
    repeats = frame[frame.duplicated(_KEYS)]
    if len(repeats):
        raise ValueError(
            f"There is more than one score for {repeats[_KEYS].iloc[0].to_dict()}. Remove the "
            "repeats, or tell them apart in a column named 'fold'."
        )
    return frame


def _melt(wide: pd.DataFrame, rows: str) -> pd.DataFrame:
    wide = wide.set_index(rows) if rows in wide else wide
    wide = wide.infer_objects()
    if {"dataset", "fold"} & {*wide.columns, *wide.index.names} - {rows}:
        raise ValueError(
            f"Each row of a wide table must be one {rows}. To give data sets and their folds, use "
            "a tidy table, with the columns 'dataset', 'fold', 'model' and 'score'."
        )
    others = wide.select_dtypes(exclude="number").columns.tolist()
    if others:
        raise ValueError(
            f"The columns {others} are not numbers. Give a column of scores for each model, or a "
            "tidy table with the columns 'dataset', 'model' and 'score'."
        )
    names = {rows: wide.index.to_flat_index().repeat(wide.shape[1]), "model": [*wide] * len(wide)}
    return pd.DataFrame(names | {"score": wide.to_numpy(dtype=float, na_value=np.nan).ravel()})


def choose(tidy: pd.DataFrame, column: str, value: str | None) -> str:
    """Return the metric or data set that is asked for, or else the only one."""
    present = tidy[column].unique().tolist()
    if present == [""]:
        return "" if value is None else value
    if value is None and len(present) == 1:
        return present[0]
    if value is None or value not in present:
        raise ValueError(f"Set {column} to one of {present}; it is {value!r}.")
    return value


def read_table(scores: Scores, metric: str | None, lower_is_better: bool) -> ScoreTable:
    tidy = as_tidy(scores)
    metric = choose(tidy, "metric", metric)
    models = tidy["model"].unique()
    own = tidy[tidy["metric"].isin([metric, ""])]
    # A data set's folds are those that any of its models has, for any metric.
    rows = pd.MultiIndex.from_frame(tidy[["dataset", "fold"]].drop_duplicates())
    values = np.full((len(rows), len(models)), np.nan)
    columns = pd.Index(models.tolist(), name="model", tupleize_cols=False)
    places = rows.get_indexer(pd.MultiIndex.from_frame(own[["dataset", "fold"]]))
    values[places, columns.get_indexer(own["model"])] = own["score"]
    return ScoreTable(pd.DataFrame(values, rows, columns), metric, bool(lower_is_better))


def read_tables(scores: Scores, lower_is_better: bool | Collection[str]) -> list[ScoreTable]:
    """Return a table for each metric. ``lower_is_better`` may name some of them."""
    tidy = as_tidy(scores)
    metrics = tidy["metric"].unique().tolist()
    if isinstance(lower_is_better, str):
        lower_is_better = [lower_is_better]
    if not isinstance(lower_is_better, Collection):
        lower_is_better = metrics if lower_is_better else []
    lower = [choose(tidy, "metric", name) for name in lower_is_better]
    return [read_table(tidy, metric, metric in lower) for metric in metrics]


def close_gaps(
    tables: list[ScoreTable], on_missing: str, among: Collection[Hashable] = ()
) -> tuple[list[ScoreTable], list[str]]:
    """Drop the same models or data sets from all tables, and say which; or refuse to.

    Only the gaps ``among`` some models count, if any are named.
    """
    if on_missing not in _ON_MISSING:
        raise ValueError(f"on_missing must be one of {_ON_MISSING}, not {on_missing!r}.")
    gaps = pd.concat(table.means.isna() for table in tables).groupby("dataset", sort=False).any()
    gaps = gaps.loc[:, gaps.columns.isin(among)] if among else gaps
    models, datasets = gaps.columns[gaps.any()], gaps.index[gaps.any(axis=1)]
    if models.empty:
        return tables, []
    lacks = "; ".join(f"{name!r} on {gaps.index[gaps[name]].tolist()}" for name in models)
    if on_missing == "raise":
        raise ValueError(
            f"Scores are missing: {lacks}. Repair the model and rerun, or set on_missing to "
            "'drop_models' or 'drop_datasets'."
        )
    if on_missing == "drop_models":
        dropped, kept = models, [table.folds.drop(columns=models) for table in tables]
    else:
        dropped, kept = datasets, [table.folds.drop(datasets, level="dataset") for table in tables]
    if kept[0].empty:
        raise ValueError(f"Nothing is left after on_missing={on_missing!r}. Missing: {lacks}.")
    note = f"Left out {dropped.tolist()}, since scores are missing: {lacks}."
    warn(note, DataWarning)
    return [replace(table, folds=folds) for table, folds in zip(tables, kept, strict=True)], [note]


def read_ranks(scores: Scores, metric: str | None, is_loss: bool, on_missing: str) -> pd.DataFrame:
    (table,), _ = close_gaps([read_table(scores, metric, is_loss)], on_missing)
    return table.ranks


def prefit_notes(tidy: pd.DataFrame) -> list[str]:
    names = tidy["model"][tidy["prefit"].eq(True)].unique().tolist() if "prefit" in tidy else []
    note = f"{names} came fitted, wholly or in part, and look too good on any rows that they saw."
    return [note] if names else []

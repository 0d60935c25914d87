"""Ranks of models over data sets, and how far two rankings agree."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy import stats

from hetens._utils.grouping import Grouping, read_groups
from hetens.comparison._score_table import Scores, close_gaps, read_ranks, read_tables


def average_ranks(
    scores: Scores,
    metric: str | None = None,
    *,
    families: Grouping | None = None,
    sectors: Grouping | None = None,
    lower_is_better: bool = False,
    on_missing: str = "raise",
) -> pd.Series | pd.DataFrame:
    """Rank the models on each data set, with 1 for the best, and average the ranks.

    Parameters
    ----------
    scores : ComparisonResult or table
        A table has a row for each data set and a column for each model. Or it is tidy, with the
        columns ``dataset``, ``model`` and ``score``, and perhaps ``metric`` and ``fold``. Folds
        are averaged first. Equal scores share the mean of their ranks.
    metric : str, default=None
        Which metric, if there are several.
    families : dict, default=None
        Models to families, or families to lists of models. Averages over each family.
    sectors : dict, default=None
        Data sets to sectors, or sectors to lists of data sets. Averages within each sector.
    lower_is_better : bool, default=False
        True for a loss. Scorers already negate theirs.
    on_missing : {"raise", "drop_models", "drop_datasets"}, default="raise"
        What to do when a model lacks a score. Dropping warns.

    Returns
    -------
    Series
        By model or family, best first. With ``sectors``, a DataFrame with the column ``"all"``
        and one for each sector. ``attrs["n_datasets"]`` is the number of data sets ranked.

    Examples
    --------
    >>> from hetens.comparison import average_ranks
    >>> average_ranks({"tree": [0.7, 0.8], "forest": [0.9, 0.8]}).to_dict()
    {'forest': 1.25, 'tree': 1.75}
    """
    ranks = read_ranks(scores, metric, lower_is_better, on_missing)
    means = by_sector(ranks, sectors)
    if families is not None:
        means = by_family(means, families)
    means = means.sort_values("all", kind="stable")
    means.attrs["n_datasets"] = len(ranks)
    return means["all"].rename("rank") if sectors is None else means


def sector_agreement(
    scores: Scores,
    metric: str | None = None,
    *,
    sectors: Grouping,
    lower_is_better: bool = False,
    on_missing: str = "raise",
) -> pd.DataFrame:
    """Return Kendall's tau between the models' average ranks in each sector, and in all.

    Parameters
    ----------
    scores, metric, sectors, lower_is_better, on_missing
        See :func:`average_ranks`.

    Returns
    -------
    DataFrame of shape (n_sectors + 1, n_sectors + 1)
        Tau-b. A ranking in which all models tie has 1 with another such, and else 0.

    Examples
    --------
    >>> from hetens.comparison import sector_agreement
    >>> scores = {"a": [0.9, 0.9], "b": [0.8, 0.7], "c": [0.7, 0.8]}
    >>> tau = sector_agreement(scores, sectors={0: "telecom", 1: "banking"})
    >>> print(tau.loc["telecom", "banking"].round(2))
    0.33
    """
    return kendall(by_sector(read_ranks(scores, metric, lower_is_better, on_missing), sectors))


def metric_agreement(
    scores: Scores, *, lower_is_better: bool | Collection[str] = False, on_missing: str = "raise"
) -> pd.DataFrame:
    """Return Kendall's tau between the models' average ranks under each metric.

    Parameters
    ----------
    scores : ComparisonResult or tidy table
    lower_is_better : bool or list of str, default=False
        For all metrics, or the names of the losses.
    on_missing : str, default="raise"
        See :func:`average_ranks`.

    Returns
    -------
    DataFrame of shape (n_metrics, n_metrics)
        As for :func:`sector_agreement`.

    Examples
    --------
    >>> from hetens.comparison import metric_agreement
    >>> tidy = {"model": [*"abab"], "metric": ["auc"] * 2 + ["loss"] * 2, "score": [8, 7, 1, 2]}
    >>> print(metric_agreement(tidy, lower_is_better=["loss"]).loc["auc", "loss"])
    1.0
    """
    tables, _ = close_gaps(read_tables(scores, lower_is_better), on_missing)
    return kendall(pd.DataFrame({table.metric: table.ranks.mean() for table in tables}))


def by_sector(ranks: pd.DataFrame, sectors: Grouping | None) -> pd.DataFrame:
    """Return each model's average rank over all data sets, and over those of each sector."""
    means = {"all": ranks.mean()}
    if sectors is not None:
        groups = read_groups(sectors, ranks.index, "sectors")
        if "all" in groups.tolist():
            raise ValueError("The sector 'all' stands for every data set. Choose another name.")
        means |= {name: rows.mean() for name, rows in ranks.groupby(groups, sort=False)}
    return pd.DataFrame(means).rename_axis(columns="sector")


def by_family(means: pd.DataFrame, families: Grouping) -> pd.DataFrame:
    groups = read_groups(families, means.index, "families")
    return means.groupby(groups.rename("family"), sort=False).mean()


def kendall(rankings: pd.DataFrame) -> pd.DataFrame:
    def tau(first: np.ndarray, second: np.ndarray) -> float:
        flat = [np.ptp(first) == 0, np.ptp(second) == 0]
        return float(all(flat) if any(flat) else stats.kendalltau(first, second).statistic)

    return rankings.corr(tau)

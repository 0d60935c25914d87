"""Friedman's test over several data sets, and the tests that follow it (Demšar 2006)."""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from hetens._utils.parameters import check_number
from hetens.comparison._multiple_tests import adjust_pvalues
from hetens.comparison._score_table import Scores, read_ranks


class SignificanceResult(NamedTuple):
    """The outcome of a test of no difference.

    Attributes
    ----------
    statistic : float
    pvalue : float

    Examples
    --------
    >>> from hetens.comparison import friedman_test
    >>> statistic, pvalue = friedman_test({"a": [0.8, 0.9], "b": [0.8, 0.9]})
    >>> statistic, pvalue
    (0.0, 1.0)
    """

    statistic: float
    pvalue: float


def friedman_test(
    scores: Scores,
    metric: str | None = None,
    *,
    lower_is_better: bool = False,
    on_missing: str = "raise",
) -> SignificanceResult:
    """Test whether any model ranks differently from the others, over independent data sets.

    Parameters
    ----------
    scores, metric, lower_is_better, on_missing
        See :func:`average_ranks`.

    Returns
    -------
    SignificanceResult
        The chi-square statistic, corrected for ties, and its p-value.

    Examples
    --------
    >>> from hetens.comparison import friedman_test
    >>> scores = {"a": [0.9, 0.8, 0.7, 0.9], "b": [0.8, 0.7, 0.6, 0.8], "c": [0.7, 0.6, 0.5, 0.7]}
    >>> round(friedman_test(scores).pvalue, 3)
    0.018
    """
    return friedman(read_ranks(scores, metric, lower_is_better, on_missing))


def compare_with_best(
    scores: Scores,
    metric: str | None = None,
    *,
    control: Hashable = None,
    method: str = "rom",
    alpha: float = 0.05,
    lower_is_better: bool = False,
    on_missing: str = "raise",
) -> pd.DataFrame:
    """Test each model's average rank against that of the best.

    Picking the best from the same scores favours it. So no adjusted p-value is then below that
    of Friedman's test, which keeps the error rate at ``alpha`` when no models differ.

    Parameters
    ----------
    scores, metric, lower_is_better, on_missing
        See :func:`average_ranks`.
    control : str, default=None
        A model, chosen before seeing the scores, to test against instead of the best.
    method : {"rom", "holm"}, default="rom"
        See :func:`adjust_pvalues`.
    alpha : float, default=0.05
        The family-wise error rate.

    Returns
    -------
    DataFrame
        A row for each model, best first: ``rank``, ``z``, the two-sided ``pvalue``,
        ``adjusted_pvalue``, ``significant``, and ``is_control``. The control's p-values are 1.

    Examples
    --------
    >>> from hetens.comparison import compare_with_best
    >>> scores = {"a": [0.9, 0.8, 0.7, 0.9], "b": [0.8, 0.7, 0.6, 0.8], "c": [0.7, 0.6, 0.5, 0.7]}
    >>> compare_with_best(scores)["significant"].to_dict()
    {'a': False, 'b': False, 'c': True}
    """
    ranks = read_ranks(scores, metric, lower_is_better, on_missing)
    return against_control(ranks.mean(), len(ranks), friedman(ranks).pvalue, control, method, alpha)


def compare_ranks(
    ranks: Mapping[str, float] | pd.Series,
    n_datasets: int,
    *,
    control: Hashable = None,
    method: str = "rom",
    alpha: float = 0.05,
) -> pd.DataFrame:
    """Run :func:`compare_with_best` on average ranks alone, such as those that a paper prints.

    Parameters
    ----------
    ranks : dict or Series
        The average rank of every model that was ranked.
    n_datasets : int
    control, method, alpha
        See :func:`compare_with_best`. Its Friedman test here lacks the correction for ties.

    Returns
    -------
    DataFrame

    Examples
    --------
    >>> from hetens.comparison import compare_ranks
    >>> compare_ranks({"a": 1.2, "b": 1.9, "c": 2.9}, 10)["significant"].tolist()
    [False, False, True]
    """
    means = pd.Series(ranks, dtype=float).rename_axis("model")
    k = len(means)
    check_size(n_datasets, k)
    if not (means.between(1, k).all() and abs(means.mean() - (k + 1) / 2) <= 0.05):
        raise ValueError(
            f"The average ranks of {k} models lie from 1 to {k}, with a mean of {(k + 1) / 2}. "
            "Give those of every model that was ranked."
        )
    statistic = 12 * n_datasets / (k * (k + 1)) * ((means - (k + 1) / 2) ** 2).sum()
    overall = stats.chi2.sf(statistic, k - 1)
    return against_control(means, n_datasets, overall, control, method, alpha)


def critical_difference(n_models: int, n_datasets: int, alpha: float = 0.05) -> float:
    """Return the gap in average rank past which any two models differ, by Nemenyi's test.

    Parameters
    ----------
    n_models, n_datasets : int
    alpha : float, default=0.05
        The family-wise error rate over all pairs.

    Returns
    -------
    float

    Examples
    --------
    >>> from hetens.comparison import critical_difference
    >>> round(critical_difference(4, 14), 2)
    1.25
    """
    check_number(alpha, "alpha", 0, 1, "()")
    check_size(n_datasets, n_models)
    quantile = stats.studentized_range.isf(alpha, n_models, np.inf) / np.sqrt(2)
    return float(quantile * _standard_error(n_models, n_datasets))


def friedman(ranks: pd.DataFrame) -> SignificanceResult:
    n, k = ranks.shape
    check_size(n, k)
    centred = ranks.to_numpy() - (k + 1) / 2
    # Dividing by the ranks' own spread is the usual correction for ties.
    spread = (centred**2).sum()
    statistic = (k - 1) * (centred.sum(axis=0) ** 2).sum() / spread if spread else 0.0
    return SignificanceResult(float(statistic), float(stats.chi2.sf(statistic, k - 1)))


def against_control(
    means: pd.Series, n_datasets: int, overall: float, control: Hashable, method: str, alpha: float
) -> pd.DataFrame:
    """Test average ranks against a control's. ``overall`` is Friedman's p-value."""
    table = means.sort_values(kind="stable").to_frame("rank")
    if control is not None and control not in table.index:
        raise ValueError(f"control must be one of {table.index.tolist()}, not {control!r}.")
    is_control = table.index.isin([table.index[0] if control is None else control])
    gaps = table["rank"] - table["rank"][is_control].item()
    table["z"] = gaps / _standard_error(len(table), n_datasets)
    table["pvalue"] = 2 * stats.norm.sf(table["z"].abs())
    adjusted = np.ones(len(table))
    adjusted[~is_control] = adjust_pvalues(table["pvalue"][~is_control], method, alpha=alpha)
    table["adjusted_pvalue"] = adjusted.clip(min=overall if control is None else 0)
    return table.assign(significant=table["adjusted_pvalue"] <= alpha, is_control=is_control)


def _standard_error(n_models: int, n_datasets: int) -> float:
    return np.sqrt(n_models * (n_models + 1) / (6 * n_datasets))


def check_size(n_datasets: int, n_models: int) -> None:
    if n_datasets < 2:
        raise ValueError(
            "This test needs at least two data sets, and the folds of one do not count, since they "
            "share rows. For one, use correlated_t_test or bayesian_correlated_t_test."
        )
    if n_models < 2:
        raise ValueError(f"This test needs at least two models, and there are {n_models}.")

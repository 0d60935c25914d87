"""The correlated t-test and its Bayesian form, for two models on the folds of one data set."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from hetens._utils.parameters import check_number
from hetens.comparison._friedman import SignificanceResult
from hetens.comparison._rope import RopeResult, beyond, choose_pair, choose_rope, gains
from hetens.comparison._tables import Table, as_tidy, choose, join_vectors, read_table


def correlated_t_test(
    scores: Any,
    first: Any = None,
    second: Any = None,
    metric: str | None = None,
    *,
    dataset: str | None = None,
    test_fraction: float | None = None,
    lower_is_better: bool = False,
) -> SignificanceResult:
    """Test whether two models differ on one data set (Nadeau & Bengio 2003).

    Folds share training rows, so a plain t-test on them finds differences too often. This one
    widens the variance by the ratio of test rows to training rows.

    Parameters
    ----------
    scores : ComparisonResult or table
        A table has a row for each fold and a column for each model. Or it is tidy, with the
        columns ``fold``, ``model`` and ``score``, and perhaps ``dataset`` and ``metric``.
    first, second : str, default=None
        The two models. They can be left out if there are no others. Or give one model's scores
        as ``scores``, and the other's as ``first``.
    metric, dataset : str, default=None
        Which one, if there are several.
    test_fraction : float, default=None
        The share of a split's rows that is tested: 1 / k for k folds, however often repeated.
        None reads it from a result, and takes any other table for a single round of k folds.
    lower_is_better : bool, default=False

    Returns
    -------
    SignificanceResult
        The statistic, which is positive if ``first`` is better, and the two-sided p-value.

    Examples
    --------
    >>> from hetens.comparison import correlated_t_test
    >>> folds = {"forest": [0.84, 0.86, 0.83, 0.85, 0.87], "tree": [0.80, 0.83, 0.81, 0.80, 0.84]}
    >>> round(correlated_t_test(folds).pvalue, 3)
    0.011
    """
    scores, first, second = join_vectors(scores, first, second)
    table, fraction = _read_folds(scores, metric, dataset, test_fraction, lower_is_better)
    return t_test(table, *choose_pair(table, first, second), fraction)


def bayesian_correlated_t_test(
    scores: Any,
    first: Any = None,
    second: Any = None,
    metric: str | None = None,
    *,
    dataset: str | None = None,
    rope: float | None = None,
    rescale: bool | None = None,
    test_fraction: float | None = None,
    lower_is_better: bool = False,
) -> RopeResult:
    """Tell how probable it is that one model is better on one data set, or that two are alike.

    The mean difference has a Student posterior, with the variance of :func:`correlated_t_test`
    (Benavoli et al. 2017).

    Parameters
    ----------
    scores, first, second, metric, dataset, test_fraction, lower_is_better
        See :func:`correlated_t_test`.
    rope, rescale
        See :func:`bayesian_signed_rank_test`. ``best`` is the best model's mean over the folds.

    Returns
    -------
    RopeResult

    Examples
    --------
    >>> from hetens.comparison import bayesian_correlated_t_test
    >>> folds = {"forest": [0.84, 0.86, 0.83, 0.85, 0.87], "tree": [0.80, 0.83, 0.81, 0.80, 0.84]}
    >>> round(bayesian_correlated_t_test(folds).p_first_better, 2)
    0.98
    """
    scores, first, second = join_vectors(scores, first, second)
    table, fraction = _read_folds(scores, metric, dataset, test_fraction, lower_is_better)
    return bayesian_t_test(table, *choose_pair(table, first, second), fraction, rope, rescale)


def t_test(table: Table, first: Any, second: Any, fraction: float) -> SignificanceResult:
    mean, error = _difference(gains(table, table.folds, False), first, second, fraction)
    statistic = mean / error if error else np.copysign(np.inf if mean else 0.0, mean)
    pvalue = 2 * stats.t.sf(abs(statistic), len(table.folds) - 1)
    return SignificanceResult(float(statistic), float(pvalue))


def bayesian_t_test(
    table: Table, first: Any, second: Any, fraction: float, rope: float | None, rescale: bool | None
) -> RopeResult:
    rope, rescale = choose_rope(table, rope, rescale)
    mean, error = _difference(gains(table, table.folds, rescale), first, second, fraction)
    leads = beyond(np.array([mean, -mean]), rope)
    chances = stats.t.cdf(leads / error, len(table.folds) - 1) if error else leads > 0
    better, worse = map(float, chances)
    return RopeResult(first, second, better, max(0.0, 1 - better - worse), worse, rope, rescale)


def tested_fraction(tidy: pd.DataFrame) -> float:
    """Return the share of a split's rows that is tested, from the scores of one data set."""
    if {"n_train", "n_test"} <= set(tidy.columns):
        return float(tidy["n_test"].sum() / (tidy["n_train"] + tidy["n_test"]).sum())
    return 1 / tidy["fold"].nunique()


def _read_folds(
    scores: Any, metric: Any, dataset: Any, fraction: float | None, lower_is_better: bool
) -> tuple[Table, float]:
    if fraction is not None:
        check_number(fraction, "test_fraction", 0, 1, "()")
    tidy = as_tidy(scores, wide_rows="fold")
    tidy = tidy[tidy["dataset"].isin([choose(tidy, "dataset", dataset), ""])]
    return read_table(tidy, metric, lower_is_better), fraction or tested_fraction(tidy)


def _difference(
    folds: pd.DataFrame, first: Any, second: Any, fraction: float
) -> tuple[float, float]:
    """Return the mean difference and its corrected standard error."""
    if len(folds) < 2:
        raise ValueError("This test needs the scores of at least two folds, and there is one.")
    for model in (first, second):
        if absent := folds.index[folds[model].isna()].get_level_values("fold").tolist():
            raise ValueError(f"{model!r} has no score in the folds {absent}. Repair it and rerun.")
    differences = folds[first] - folds[second]
    variance = differences.var() * (1 / len(folds) + fraction / (1 - fraction))
    # Differences that are equal but for rounding have no spread.
    is_constant = np.ptp(differences.to_numpy()) <= 1e-14 * folds[[first, second]].abs().max(
        axis=None
    )
    return float(differences.mean()), 0.0 if is_constant else float(np.sqrt(variance))

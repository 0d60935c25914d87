"""Tests of two models: on the folds of one data set, and over several data sets.

The Bayesian ones have a region of practical equivalence (ROPE): differences that count as none.
"""

from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats
from sklearn.utils import gen_batches

from hetens._utils.parameters import check_count, check_number
from hetens._utils.seeds import draw_seed
from hetens._utils.types import Floats, Seed
from hetens.comparison._friedman import SignificanceResult, check_size
from hetens.comparison._score_table import (
    Scores,
    ScoreTable,
    as_tidy,
    choose,
    close_gaps,
    read_table,
)

_DEFAULT_ROPE = 0.01
# A name tells what the values may not: that profits of 0.4 and 0.5 are not shares of anything.
_UNBOUNDED = {"top_decile_lift", "tdl", "lift", "mpc", "empc", "empb"}
_SIGNED = {"profit", "auepc", "expected_cost", "expected_cost_loss_churn"}

_N_SAMPLES = 50_000
_PRIOR_STRENGTH = 0.5
_BATCH = 2_000

Pair = tuple[Hashable, Hashable]  # the names of the first model and the second


@dataclass(frozen=True, eq=False)
class RopeResult:
    """The outcome of a Bayesian comparison of two models.

    Attributes
    ----------
    first, second : str
        The models' names.
    p_first_better, p_equivalent, p_second_better : float
        The posterior probabilities, which sum to one.
    rope : float
        The largest difference that counts as none.
    rescaled : bool
        Whether ``rope`` is on the scale ``0.5 + 0.5 * score / best``, or on the metric's own.
    samples : ndarray of shape (n_samples, 3) or None
        The signed-rank test's draws of the three outcomes' shares, in the same order.

    Examples
    --------
    >>> from hetens.comparison import bayesian_signed_rank_test
    >>> bayesian_signed_rank_test({"a": [0.8, 0.9], "b": [0.8, 0.9]}).p_equivalent
    1.0
    """

    first: Hashable
    second: Hashable
    p_first_better: float
    p_equivalent: float
    p_second_better: float
    rope: float
    rescaled: bool
    samples: Floats | None = field(default=None, repr=False)


def correlated_t_test(
    scores: Scores,
    first: Hashable | ArrayLike = None,
    second: Hashable = None,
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

    See Also
    --------
    bayesian_signed_rank_test : Compare two models over several data sets.

    Examples
    --------
    >>> from hetens.comparison import correlated_t_test
    >>> folds = {"forest": [0.84, 0.86, 0.83, 0.85, 0.87], "tree": [0.80, 0.83, 0.81, 0.80, 0.84]}
    >>> round(correlated_t_test(folds).pvalue, 3)
    0.011
    """
    scores, first, second = _join_vectors(scores, first, second)
    table, fraction = _read_folds(scores, metric, dataset, test_fraction, lower_is_better)
    return t_test(table, _choose_pair(table, first, second), fraction)


def bayesian_correlated_t_test(
    scores: Scores,
    first: Hashable | ArrayLike = None,
    second: Hashable = None,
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
    scores, first, second = _join_vectors(scores, first, second)
    table, fraction = _read_folds(scores, metric, dataset, test_fraction, lower_is_better)
    return bayesian_t_test(table, _choose_pair(table, first, second), fraction, rope, rescale)


def bayesian_signed_rank_test(
    scores: Scores,
    first: Hashable | ArrayLike = None,
    second: Hashable = None,
    metric: str | None = None,
    *,
    rope: float | None = None,
    rescale: bool | None = None,
    lower_is_better: bool = False,
    on_missing: str = "raise",
    n_samples: int = _N_SAMPLES,
    random_state: Seed = 0,
) -> RopeResult:
    """Tell how probable it is that one model is better, or that two are practically equivalent.

    The test of Benavoli et al. (2017), over independent data sets, with a Dirichlet process prior
    of strength 0.5 at a difference of zero.

    Parameters
    ----------
    scores, metric, lower_is_better, on_missing
        See :func:`average_ranks`. Only gaps in the two models' scores matter.
    first, second : str, default=None
        The two models. They can be left out if there are no others. Or give one model's scores
        as ``scores``, and the other's as ``first``.
    rope : float, default=None
        The largest difference that counts as none, in the metric's units. None is 0.01, after
        rescaling an unbounded metric. A metric that can be negative needs a value.
    rescale : bool, default=None
        Whether to first map each data set's scores to ``0.5 + 0.5 * score / best``, or for a loss
        ``0.5 + 0.5 * best / score``. None does so if ``rope`` is None and the metric is a lift, a
        maximum profit, or has values above 1.
    n_samples : int, default=50000
        Draws from the posterior. The default leaves a standard error under 0.003.
    random_state : int, RandomState or None, default=0

    Returns
    -------
    RopeResult

    Examples
    --------
    >>> from hetens.comparison import bayesian_signed_rank_test
    >>> auc = {"forest": [0.84, 0.91, 0.77, 0.88], "tree": [0.80, 0.86, 0.74, 0.83]}
    >>> bayesian_signed_rank_test(auc, "forest", "tree").p_first_better > 0.95
    True
    """
    check_count(n_samples, "n_samples")
    scores, first, second = _join_vectors(scores, first, second)
    table = read_table(scores, metric, lower_is_better)
    pair = _choose_pair(table, first, second)
    on_missing = "raise" if on_missing == "drop_models" else on_missing  # the test needs both
    (table,), _ = close_gaps([table], on_missing, among=pair)
    return signed_rank(table, pair, draw_seed(random_state), rope, rescale, n_samples)


def t_test(table: ScoreTable, pair: Pair, fraction: float) -> SignificanceResult:
    mean, error = _difference(_gains(table, table.folds, False), pair, fraction)
    statistic = mean / error if error else np.copysign(np.inf if mean else 0.0, mean)
    pvalue = 2 * stats.t.sf(abs(statistic), len(table.folds) - 1)
    return SignificanceResult(float(statistic), float(pvalue))


def bayesian_t_test(
    table: ScoreTable, pair: Pair, fraction: float, rope: float | None, rescale: bool | None = None
) -> RopeResult:
    rope, rescale = _choose_rope(table, rope, rescale)
    mean, error = _difference(_gains(table, table.folds, rescale), pair, fraction)
    leads = _beyond(np.array([mean, -mean]), rope)
    chances = stats.t.cdf(leads / error, len(table.folds) - 1) if error else leads > 0
    better, worse = map(float, chances)
    return RopeResult(*pair, better, max(0.0, 1 - better - worse), worse, rope, rescale)


def signed_rank(
    table: ScoreTable,
    pair: Pair,
    seed: int,
    rope: float | None,
    rescale: bool | None = None,
    n_samples: int = _N_SAMPLES,
) -> RopeResult:
    rope, rescale = _choose_rope(table, rope, rescale)
    check_size(len(table.means), len(pair))
    gains = _gains(table, table.means, rescale)
    samples = _draw_shares((gains[pair[0]] - gains[pair[1]]).to_numpy(), rope, n_samples, seed)
    leads = samples == samples.max(axis=1, keepdims=True)
    better, equivalent, worse = (leads / leads.sum(axis=1, keepdims=True)).mean(axis=0).tolist()
    return RopeResult(*pair, better, equivalent, worse, rope, rescale, samples)


def corrected_error(values: Floats | pd.DataFrame, fraction: float) -> float:
    """Return a mean's standard error, widened for folds that share their training rows."""
    return np.sqrt(values.var(ddof=1) * (1 / len(values) + fraction / (1 - fraction)))


def tested_fraction(tidy: pd.DataFrame) -> float:
    """Return the share of a split's rows that is tested, from the scores of one data set."""
    if {"n_train", "n_test"} <= set(tidy.columns):
        return float(tidy["n_test"].sum() / (tidy["n_train"] + tidy["n_test"]).sum())
    return 1 / tidy["fold"].nunique()


def needs_own_rope(table: ScoreTable) -> bool:
    name = _plain_name(table)
    return name in _SIGNED or name.startswith("neg_") or bool((table.folds < 0).any(axis=None))


def _join_vectors(scores: Scores, first: object, second: object) -> tuple[Scores, object, object]:
    """Turn a call with two models' scores, as SciPy's paired tests take, into one with a table."""
    if not pd.api.types.is_list_like(first) or np.asarray(scores).ndim != 1:
        return scores, first, second
    if second is not None:
        raise TypeError("After two vectors of scores, give the other arguments by keyword.")
    names = [getattr(vector, "name", None) for vector in (scores, first)]
    if None in names or names[0] == names[1]:
        names = ["first", "second"]
    return pd.DataFrame({names[0]: scores, names[1]: first}), names[0], names[1]


def _choose_pair(table: ScoreTable, first: object, second: object) -> Pair:
    """Return the two models that are asked for, or else the only two."""
    models = table.folds.columns.tolist()
    if first is None and second is None and len(models) == 2:
        return models[0], models[1]
    if first not in models or second not in models:
        raise ValueError(f"Name two of the models {models}, not {first!r} and {second!r}.")
    return first, second


def _read_folds(
    scores: Scores, metric: str | None, dataset: str | None, fraction: float | None, is_loss: bool
) -> tuple[ScoreTable, float]:
    if fraction is not None:
        check_number(fraction, "test_fraction", 0, 1, "()")
    tidy = as_tidy(scores, wide_rows="fold")
    tidy = tidy[tidy["dataset"].isin([choose(tidy, "dataset", dataset), ""])]
    return read_table(tidy, metric, is_loss), fraction or tested_fraction(tidy)


def _choose_rope(table: ScoreTable, rope: float | None, rescale: bool | None) -> tuple[float, bool]:
    """Return the ROPE, and whether it applies to rescaled scores."""
    if needs_own_rope(table) and (rope is None or rescale):
        raise ValueError(
            f"The metric {table.metric!r} can be negative, so it cannot be rescaled and has no "
            "default ROPE. Set rope to the largest difference, in its own units, that you would "
            "call negligible."
        )
    if rescale is None:
        unbounded = _plain_name(table) in _UNBOUNDED or (table.folds > 1 + 1e-9).any(axis=None)
        rescale = rope is None and unbounded
    return check_number(_DEFAULT_ROPE if rope is None else rope, "rope"), bool(rescale)


def _plain_name(table: ScoreTable) -> str:
    return str(table.metric).lower().removesuffix("_score")


def _gains(table: ScoreTable, values: pd.DataFrame, rescale: bool) -> pd.DataFrame:
    """Return the table's folds or means so that higher is better, rescaled if asked."""
    if not rescale:
        return -values if table.lower_is_better else values
    bests = table.means.min(axis=1) if table.lower_is_better else table.means.max(axis=1)
    best = bests.loc[values.index.get_level_values("dataset")].to_numpy()[:, None]
    ratio = best / values if table.lower_is_better else values / best
    return 0.5 + 0.5 * ratio.mask(values == best, 1.0)


def _difference(folds: pd.DataFrame, pair: Pair, fraction: float) -> tuple[float, float]:
    """Return the mean difference and its corrected standard error."""
    if len(folds) < 2:
        raise ValueError("This test needs the scores of at least two folds, and there is one.")
    for model in pair:
        if absent := folds.index[folds[model].isna()].get_level_values("fold").tolist():
            raise ValueError(f"{model!r} has no score in the folds {absent}. Repair it and rerun.")
    first, second = (folds[model].to_numpy() for model in pair)
    gaps = first - second
    # Differences that are equal but for rounding have no spread.
    is_constant = np.ptp(gaps) <= 1e-14 * np.abs([first, second]).max()
    return gaps.mean(), 0.0 if is_constant else corrected_error(gaps, fraction)


def _beyond(differences: Floats, rope: float) -> Floats:
    """Return how far differences exceed the ROPE. One on its edge, but for rounding, gets 0."""
    return np.where(np.isclose(differences, rope, rtol=1e-9, atol=1e-15), 0, differences - rope)


def _draw_shares(differences: Floats, rope: float, n_samples: int, seed: int) -> Floats:
    """Draw the chances that the mean of two differences is above, within and below the ROPE."""
    points = np.r_[0.0, differences]
    strengths = np.r_[_PRIOR_STRENGTH, np.ones(len(differences))]
    pair_means = (points[:, None] + points) / 2
    above, below = (np.heaviside(_beyond(side, rope), 0.5) for side in (pair_means, -pair_means))
    rng = np.random.default_rng(seed)
    shares = np.empty((n_samples, 3))
    for batch in gen_batches(n_samples, _BATCH):
        weights = rng.dirichlet(strengths, batch.stop - batch.start)
        for column, region in enumerate([above, 1 - above - below, below]):
            shares[batch, column] = np.einsum("ij,ij->i", weights @ region, weights)
    return shares

"""The Bayesian signed-rank test, for two models on several data sets."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils import gen_batches

from hetens._utils.parameters import check_count
from hetens._utils.seeds import draw_seed
from hetens._utils.types import Floats, Seed
from hetens.comparison._rope import RopeResult, beyond, choose_pair, choose_rope, gains
from hetens.comparison._tables import (
    Table,
    check_many_datasets,
    close_gaps,
    join_vectors,
    read_table,
)

N_SAMPLES = 50_000
_PRIOR_STRENGTH = 0.5
_BATCH = 2_000


def bayesian_signed_rank_test(
    scores: Any,
    first: Any = None,
    second: Any = None,
    metric: str | None = None,
    *,
    rope: float | None = None,
    rescale: bool | None = None,
    lower_is_better: bool = False,
    on_missing: str = "raise",
    n_samples: int = N_SAMPLES,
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
    scores, first, second = join_vectors(scores, first, second)
    table = read_table(scores, metric, lower_is_better)
    first, second = choose_pair(table, first, second)
    pair = replace(table, folds=table.folds.filter([first, second]))
    if on_missing == "drop_models" and pair.folds.isna().any(axis=None):
        on_missing = "raise"  # the test needs both
    (pair,), _ = close_gaps([pair], on_missing)
    table = replace(table, folds=table.folds.loc[pair.folds.index])
    return signed_rank(table, first, second, rope, rescale, n_samples, draw_seed(random_state))


def signed_rank(
    table: Table,
    first: Any,
    second: Any,
    rope: float | None,
    rescale: bool | None,
    n_samples: int,
    seed: int,
) -> RopeResult:
    rope, rescale = choose_rope(table, rope, rescale)
    values = gains(table, table.means, rescale)
    check_many_datasets(len(values))
    samples = _draw_shares((values[first] - values[second]).to_numpy(), rope, n_samples, seed)
    leads = samples == samples.max(axis=1, keepdims=True)
    better, equivalent, worse = (leads / leads.sum(axis=1, keepdims=True)).mean(axis=0).tolist()
    return RopeResult(first, second, better, equivalent, worse, rope, rescale, samples)


def _draw_shares(differences: Floats, rope: float, n_samples: int, seed: int) -> Floats:
    """Draw the chances that the mean of two differences is above, within and below the ROPE."""
    points = np.r_[0.0, differences]
    strengths = np.r_[_PRIOR_STRENGTH, np.ones(len(differences))]
    pair_means = (points[:, None] + points) / 2
    above, below = (np.heaviside(beyond(side, rope), 0.5) for side in (pair_means, -pair_means))
    rng = np.random.default_rng(seed)
    shares = np.empty((n_samples, 3))
    for batch in gen_batches(n_samples, _BATCH):
        weights = rng.dirichlet(strengths, batch.stop - batch.start)
        for column, region in enumerate([above, 1 - above - below, below]):
            shares[batch, column] = np.einsum("ij,ij->i", weights @ region, weights)
    return shares

"""The region of practical equivalence (ROPE): its width, its scale, and a test's outcome."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from hetens._utils.parameters import check_number
from hetens._utils.types import Floats
from hetens.comparison._tables import Table

_DEFAULT_ROPE = 0.01
# A name tells what the values may not: that profits of 0.4 and 0.5 are not shares of anything.
_UNBOUNDED = {"top_decile_lift", "tdl", "lift", "mpc", "empc", "empb"}
_SIGNED = {"profit", "auepc", "expected_cost", "expected_cost_loss_churn"}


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

    first: Any
    second: Any
    p_first_better: float
    p_equivalent: float
    p_second_better: float
    rope: float
    rescaled: bool
    samples: Floats | None = field(default=None, repr=False)


def needs_own_rope(table: Table) -> bool:
    name = _plain_name(table)
    return name in _SIGNED or name.startswith("neg_") or bool((table.folds < 0).any(axis=None))


def choose_rope(table: Table, rope: float | None, rescale: bool | None) -> tuple[float, bool]:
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


def gains(table: Table, values: pd.DataFrame, rescale: bool) -> pd.DataFrame:
    """Return the table's folds or means so that higher is better, rescaled if asked."""
    if not rescale:
        return -values if table.lower_is_better else values
    bests = table.means.min(axis=1) if table.lower_is_better else table.means.max(axis=1)
    best = bests.loc[values.index.get_level_values("dataset")].to_numpy()[:, None]
    ratio = best / values if table.lower_is_better else values / best
    return 0.5 + 0.5 * ratio.mask(values == best, 1.0)


def beyond(differences: Any, rope: float) -> Any:
    """Return how far differences exceed the ROPE. One on its edge, but for rounding, gets 0."""
    return np.where(np.isclose(differences, rope, rtol=1e-9, atol=1e-15), 0, differences - rope)


def choose_pair(table: Table, first: Any, second: Any) -> tuple[Any, Any]:
    """Return the two models that are asked for, or else the only two."""
    models = table.folds.columns.tolist()
    if first is None and second is None and len(models) == 2:
        return models[0], models[1]
    if first not in models or second not in models:
        raise ValueError(f"Name two of the models {models}, not {first!r} and {second!r}.")
    return first, second


def _plain_name(table: Table) -> str:
    return str(table.metric).lower().removesuffix("_score")

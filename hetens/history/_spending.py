"""What a customer would spend in one horizon if they stay: their visits times a visit's amount."""

import numpy as np

from hetens._utils.types import Floats, Indices, Mask
from hetens.history._days import Spans
from hetens.history._log import Totals

# The most horizons, and the visits, that everybody's mean counts for beside a customer's own.
_PRIOR_HORIZONS, _PRIOR_VISITS = 2, 0.5
_USUAL = 0.99  # amounts above this quantile must not raise everybody's value


def expect_visits(totals: dict[int, Totals], rows: Mask, at: int, spans: Spans) -> Floats:
    """Return the visits in a horizon, as Poisson counts whose rates have a gamma prior."""
    now, then = totals[at], totals[at - spans.memory]
    returns = (now.visits - np.maximum(then.visits, 1))[rows]  # a first visit shows no rate
    exposure = np.minimum(at - now.first[rows].astype(np.float64), spans.memory) / spans.horizon
    mean = max(returns.sum(), 1) / exposure.sum()
    # By the method of moments, the rates vary by what the counts do beyond chance.
    variance = np.sum((returns - mean * exposure) ** 2 - returns) / np.sum(exposure**2)
    weight = mean / max(variance, mean / _PRIOR_HORIZONS)
    return (returns + weight * mean) / (exposure + weight)


def expect_amount(totals: dict[int, Totals], rows: Indices, at: int, spans: Spans) -> Floats:
    """Return the amount of a visit, net of refunds, and shrunk toward the usual one."""
    now, then = totals[at], totals[at - spans.memory]
    spent = now.spent_since(then, 0)[rows].clip(0)
    visits = (now.counts[1] - then.counts[1])[rows]  # those whose amount is known
    means = spent[visits > 0] / visits[visits > 0]
    usual = means.clip(max=np.quantile(means, _USUAL)).mean() if len(means) else 0
    return (spent + _PRIOR_VISITS * usual) / (visits + _PRIOR_VISITS)

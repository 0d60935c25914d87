"""What a customer would spend in one horizon if they stay: their visits times a visit's amount."""

import numpy as np

from hetens._utils.types import Floats, Indices, Mask
from hetens.history._days import Spans
from hetens.history._log import DECIMALS, Totals

# The most horizons, and the visits, that everybody's mean counts for beside a customer's own.
_PRIOR_HORIZONS, _PRIOR_VISITS = 2, 0.5
_USUAL = 0.99  # amounts above this quantile must not raise everybody's value


def expect_visits(totals: dict[int, Totals], rows: Mask | Indices, at: int, spans: Spans) -> Floats:
    """Return the visits in a horizon without a contract, where to stay is to come at least once."""
    now, then = totals[at], totals[at - spans.memory]
    returns = (now.visits - np.maximum(then.visits, 1))[rows]  # a first visit shows no rate
    days = np.minimum(at - now.first[rows].astype(np.float64), spans.memory)
    rate = _shrink(returns, days / spans.horizon)
    return rate / -np.expm1(-rate)


def expect_bills(totals: dict[int, Totals], rows: Indices, at: int, spans: Spans) -> Floats:
    """Return the visits in a horizon under a contract, whichever day of its cycle ``at`` is."""
    now, then = totals[at], totals[at - spans.memory]
    returns = (now.visits - np.maximum(then.visits, 1))[rows]
    since, last = np.array([np.fmax(now.first, then.last), now.last], np.float64)[:, rows]
    # Whole gaps count, and of the present silence only what exceeds the usual gap.
    usual = (last - since).sum() / max(returns.sum(), 1)
    return _shrink(returns, (np.maximum(last, at - usual) - since) / spans.horizon)


def expect_amount(totals: dict[int, Totals], rows: Indices, at: int, spans: Spans) -> Floats:
    """Return the amount of a visit, net of refunds, and shrunk toward the usual one."""
    now, then = totals[at], totals[at - spans.memory]
    spent, visits = now.spent_since(then, 0), now.counts[1] - then.counts[1]  # with known amounts
    # A yearly bill may be older than the span.
    spent = np.where(visits > 0, spent, now.sums[0].round(DECIMALS))[rows].clip(0)
    visits = np.where(visits > 0, visits, now.counts[1])[rows]
    means = spent[visits > 0] / visits[visits > 0]
    usual = means.clip(max=np.quantile(means, _USUAL)).mean() if len(means) else 0
    return (spent + _PRIOR_VISITS * usual) / (visits + _PRIOR_VISITS)


def _shrink(counts: Floats, exposure: Floats) -> Floats:
    """Return the rates of Poisson counts, under a gamma prior."""
    mean = max(counts.sum(), 1) / max(exposure.sum(), 1)
    # By the method of moments, the rates vary by what the counts do beyond chance.
    variance = np.sum((counts - mean * exposure) ** 2 - counts) / np.sum(exposure**2)
    weight = mean / max(variance, mean / _PRIOR_HORIZONS)
    return (counts + weight * mean) / (exposure + weight)

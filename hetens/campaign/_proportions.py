"""Intervals for a proportion, and for differences and ratios of two, that hold for small counts."""

from typing import NamedTuple

import numpy as np

from hetens._utils.types import Floats


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    def times(self, factor: float) -> "Estimate":
        return Estimate(*(factor * end for end in self))

    def moved_to(self, value: float) -> "Estimate":
        return Estimate(value, value + self.low - self.value, value + self.high - self.value)


def proportion(events: Floats, z: float, weights: Floats | None = None) -> Estimate:
    """Return Wilson's interval, on the number of equal rows that the weighted ones are worth."""
    weights = np.ones(len(events)) if weights is None or not weights.any() else weights
    shares = weights / weights.sum()
    rate = float(np.average(events, weights=weights))
    variance = shares**2 @ (events - rate) ** 2
    size = 1 / max(shares @ shares, variance / (rate * (1 - rate)) if 0 < rate < 1 else 0)
    centre = (rate * size + z**2 / 2) / (size + z**2)
    half = z * np.sqrt(size * rate * (1 - rate) + z**2 / 4) / (size + z**2)
    return Estimate(rate, centre - half if rate else 0.0, min(centre + half, 1.0))


def difference(first: Estimate, second: Estimate) -> Estimate:
    """Combine two independent intervals, each on the side that matters (Newcombe 1998)."""
    value = first.value - second.value
    below = np.hypot(first.value - first.low, second.high - second.value)
    above = np.hypot(first.high - first.value, second.value - second.low)
    return Estimate(value, value - below, value + above)


def ratio(top: Estimate, bottom: Estimate) -> Estimate:
    """Return the ratios ``r`` at which that interval of ``top - r * bottom`` ends at 0.

    The method is that of Donner and Zou (2012). Over a rate of 0, all is NaN.
    """
    if not bottom.value:
        return Estimate(np.nan, np.nan, np.nan)
    product = top.value * bottom.value

    def reach(estimate: Estimate, end: float) -> float:
        return end * (2 * estimate.value - end)

    low_terms = reach(top, top.low), reach(bottom, bottom.high)
    high_terms = reach(top, top.high), reach(bottom, bottom.low)
    low, high = (product + np.sqrt(max(product**2 - a * b, 0)) for a, b in (low_terms, high_terms))
    return Estimate(
        top.value / bottom.value, low_terms[0] / low if low else 0.0, high / high_terms[1]
    )

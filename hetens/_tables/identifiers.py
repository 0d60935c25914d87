"""Tell by its values whether a column names rows or customers, instead of describing them."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import chdtr

from hetens._tables.cells import FEW, Value, sample_rows
from hetens._utils.types import Floats, Indices, Mask

NEARLY_ALL, _ALL_BUT_STRAYS = 0.9, 0.98
LEAST_TRAITS = 3

# A code with a digit in it, a hash, a telephone number or an e-mail address.
_CODE = re.compile(
    r"(?=.*\d)(?:#?[a-z\d]+(?:[-_/#|][a-z\d]+)*|[\d ()+-]{7,}|\{[a-f\d-]+\})"
    r"|[a-z\d+/_=-]{16,}|\S+@\S+"
)
_LONG_CODE = re.compile(r".*(?:\d{4}|@).*|\S{12,}")
_MANY = 100
_FEW_ROWS_EACH = 5
_ENOUGH = 50  # rows, or pairs of them, to judge a column by
_RARELY = 0.1  # as often as chance would have it
_CHANCE = 1e-4


def look_like_codes(labels: Sequence[Value], form: re.Pattern[str] = _CODE) -> bool:
    """Tell codes from words, and from amounts in a notation that is not understood."""
    sample = [str(labels[i]) for i in sample_rows(len(labels), _MANY)]
    return bool(np.mean([bool(form.fullmatch(text)) for text in sample]) >= NEARLY_ALL**2)


def is_stand_in(counts: Indices) -> Mask:
    """Mark the values that stand out by far, such as 0 for every guest. They name nobody."""
    return (counts > _RARELY * counts.sum()) & (counts > 20 * np.median(counts))


class Candidate:
    """A column of whole numbers, or of positions among ``labels``, that may be an ID."""

    def __init__(self, values: Floats, labels: Sequence[Value] | None) -> None:
        codes, levels = pd.factorize(values, sort=True)
        counts = np.bincount(codes + 1)[1:]
        is_named = ~is_stand_in(counts)
        self.rows = np.flatnonzero(np.append(is_named, False)[codes])
        self.codes = (np.cumsum(is_named) - 1)[codes[self.rows]]
        self.levels, self.counts, self.labels = levels[is_named], counts[is_named], labels

    @property
    def repeats(self) -> bool:
        return len(self.levels) <= NEARLY_ALL * len(self.rows)

    @property
    def has_few_rows_each(self) -> bool:
        # Counted from the rows' side, so that a few bestsellers tell products from customers.
        are_few = _pairs(self.counts) < _FEW_ROWS_EACH * len(self.rows)
        return (are_few and len(self.levels) > _MANY) or not self.repeats

    def fits_the_name(self, says_id: bool, traits: Sequence[Floats]) -> bool:
        """Tell whether the values bear out a name that nominates them.

        A measurement repeats as chance has it, crowds around its usual size, and leaves the other
        columns free. Any plain departure from that will do.
        """
        n_rows, n_levels = len(self.rows), len(self.levels)
        hardly_repeats = not self.repeats or n_rows - n_levels <= min(FEW, n_levels)
        if n_levels <= FEW:
            return hardly_repeats
        evenness, are_many = self._evenness(), n_levels > _MANY
        least_fixed = 2 if says_id or are_many else max(LEAST_TRAITS, len(traits) / 2)
        if evenness < _CHANCE or self.count_fixed(traits) >= least_fixed:
            return True
        if self.labels is not None:
            if hardly_repeats or self.has_few_rows_each:
                return True
            is_long = are_many and look_like_codes(self.labels, _LONG_CODE)
            return (says_id or is_long) and look_like_codes(self.labels)
        if self._is_flat():
            is_labelled = says_id or evenness > 1 - _CHANCE or self.levels[0] > 1e4 * self._step
            return hardly_repeats or (is_labelled and are_many)
        # IDs that come in blocks skip no number, although many of them occur only once.
        if self._is_gapless and np.mean(self.counts == 1) > _RARELY:
            return True
        is_long = self.levels[0] > 1e6 * self._step
        return is_long or (hardly_repeats and not self._collide_by_chance())

    def were_handed_out(self) -> bool:
        """Tell whether the values repeat far less than chance would have it."""
        n = len(self.rows)
        if self.repeats or self.labels is not None:
            return n >= _ENOUGH and len(self.levels) > _ALL_BUT_STRAYS * n
        # Measured amounts collide as birthdays do. Numbers that were handed out never do.
        span = 2 * np.subtract(*np.percentile(self.levels[self.codes], [75, 25])) + 1
        expected = n + span * np.expm1(-n / span)
        return bool(expected >= 1 / _RARELY and n - len(self.levels) <= _RARELY * expected)

    def recurs_across(self, periods: Indices) -> bool:
        """Tell whether the values recur, but hardly ever within one period."""
        periods = periods[self.rows]
        within = np.bincount(pd.factorize(periods * len(self.levels) + self.codes)[0])
        by_chance = _pairs(self.counts) * _pairs(np.bincount(periods)) / max(len(periods), 1) ** 2
        return bool(by_chance >= 1 / _RARELY and _pairs(within) <= _RARELY * by_chance)

    def count_fixed(self, traits: Sequence[Floats]) -> int:
        """Count the traits in which rows with one value agree, and those of the next do not."""
        order = np.random.default_rng(0).permutation(len(self.rows))
        order = order[np.argsort(self.codes[order], kind="stable")]
        pairs = np.flatnonzero(np.diff(self.codes[order]) == 0)
        if len(pairs) < _ENOUGH:
            return 0
        pairs = pairs[sample_rows(len(pairs), _ENOUGH**2)]
        beyond = (pairs + self.counts[self.codes[order[pairs]]]) % len(order)
        first, same, other = (self.rows[order[at]] for at in (pairs, pairs + 1, beyond))
        partners = np.array([same, other, same[::-1]])

        def is_fixed(values: Floats) -> bool:
            gaps = np.abs(values[first] - values[partners])
            within, between, at_large = np.nansum(gaps, axis=1)
            # What merely grows with the value, as a fee does with the seats, is no trait.
            varies = np.count_nonzero(gaps[1] > 0) > FEW and 2 * between > at_large
            return bool(varies and within < _RARELY * between)

        return sum(map(is_fixed, traits))

    @property
    def _step(self) -> float:
        return float(np.gcd.reduce(np.diff(self.levels).astype(np.int64)))

    @property
    def _is_gapless(self) -> bool:
        return bool(self.labels or np.mean(np.diff(self.levels) == self._step) > _ALL_BUT_STRAYS)

    def _evenness(self) -> float:
        """Return how often rows that fall at random on the possible values would be more even."""
        n_cells = len(self.levels) if self._is_gapless else np.ptp(self.levels) / self._step + 1
        n = len(self.rows)
        return float(chdtr(n_cells - 1, n_cells * (_pairs(self.counts) + n) / n - n))

    def _collide_by_chance(self) -> bool:
        """Tell whether the few repeats are about those that the numbers' density would give."""
        expected = np.sum(self._step * FEW / (self.levels[FEW:] - self.levels[:-FEW])) / 2
        n_repeats, noise = len(self.rows) - len(self.levels), np.sqrt(2 * expected)
        return bool(max(expected / 2 - noise, 0) < n_repeats < 2 * (expected + noise))

    def _is_flat(self) -> bool:
        """Tell whether the numbers spread over their range as a counter's do."""
        places = (self.levels - self.levels[0]) / np.ptp(self.levels)
        gaps = np.abs(np.cumsum(self.counts) / len(self.rows) - places)
        return bool(gaps.max() < _RARELY + 1 / np.sqrt(len(self.levels)))


def _pairs(counts: Indices) -> float:
    return float(counts @ (counts - 1.0))

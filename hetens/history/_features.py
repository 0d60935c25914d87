"""What a log says of each customer before a snapshot, under names that say what it is."""

from collections.abc import Iterator

import numpy as np

from hetens._utils.types import Floats, Indices
from hetens.history._log import Log, Totals

Features = Iterator[tuple[str, np.ndarray]]


def tabulate(log: Log, totals: dict[int, Totals], rows: dict[int, Indices]) -> Features:
    """Yield each feature for the ``rows`` of each snapshot, one snapshot after the other."""
    for found in zip(*(_describe(log, totals, at) for at in rows), strict=True):
        parts = [values[who] for (_, values), who in zip(found, rows.values(), strict=True)]
        yield found[0][0], np.concatenate(parts)


def _describe(log: Log, totals: dict[int, Totals], at: int) -> Features:
    spans, now = log.spans, totals[at]
    prefix, events = (f"{log.name}_", log.name) if log.name else ("", "visits")
    recency = at - now.last.astype(np.float64)
    if log.name:  # whose longest silences would otherwise grow with the log
        yield f"{prefix}days_since_last", np.where(recency <= spans.active, recency, np.nan)
    else:
        yield "days_since_last_visit", recency
        yield from _gaps(now, recency)
    for days in (spans.horizon, spans.memory):
        yield f"{events}_last_{days}_days", now.counts[0] - totals[at - days].counts[0]
    for days, faded in zip(spans.half_lives, now.faded, strict=True):
        weight = np.nan_to_num(np.exp2(-recency / days))
        yield f"recent_{events}_{days}_day_half_life", (faded * weight).round(6)

    for j, name in enumerate(log.amounts.values()):
        sums = {days: now.spent_since(totals[at - days], j) for days in spans.windows}
        for days in spans.windows if name == log.value else [spans.horizon]:
            yield f"{prefix}{name}_last_{days}_days", sums[days]
        count = now.counts[j + 1] - totals[at - spans.memory].counts[j + 1]
        mean = _ratio(sums[spans.memory], count)
        yield f"{prefix}mean_{name}" if log.name else f"{name}_per_visit", mean

    for alias, (name, mix) in log.codes.items():
        if mix is None:
            distinct = log.count_distinct(alias, at - spans.horizon, at)
            yield f"{prefix}distinct_{name}_last_{spans.horizon}_days", distinct
            continue
        *counts, others = lines = log.count_mix(alias, mix, at - spans.active, at)
        by_value = dict(zip(mix["categories"], counts, strict=True))
        by_value["other"] = by_value.pop("other", 0) + others
        for value, count in by_value.items():
            yield f"{prefix}{name}_{value}_share", count / np.maximum(lines.sum(axis=0), 1)


def _gaps(now: Totals, recency: Floats) -> Features:
    n_gaps = now.visits - 1
    mean = _ratio(now.last.astype(np.float64) - now.first, n_gaps)
    variance = np.where(n_gaps > 1, _ratio(now.squares, n_gaps) - mean**2, np.nan)
    yield "days_between_last_two_visits", now.last.astype(np.float64) - now.previous
    yield "mean_days_between_visits", mean
    yield "spread_of_days_between_visits", np.sqrt(variance.clip(0))
    yield "overdue_ratio", recency / mean


def _ratio(total: Floats, count: np.ndarray) -> Floats:
    return total / np.where(count > 0, count, np.nan)

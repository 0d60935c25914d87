"""Notice where a log lacks events that must have happened, so that everybody seems to leave."""

import numpy as np

from hetens._utils.filters import warn
from hetens.exceptions import DataWarning
from hetens.history._days import show
from hetens.history._log import Log

# Whole weeks compare like with like, and five of them always hold a monthly bill.
_TAILS = (3, 7, 14, 35, 70)
_N_BEFORE, _LEAST_EVENTS, _COLLAPSE = 8, 20, 1 / 3
_LEAST_DAYS, _SILENCE = 30, 20  # days with events, and times their usual gap


def warn_of_holes(log: Log, end: int) -> None:
    """Warn if the number of lines by day collapses before ``end``, or pauses for long."""
    daily = log.daily.loc[log.start : end - 1]
    backward = daily.reindex(range(end - 1, log.start - 1, -1), fill_value=0).to_numpy()
    for tail in _TAILS:
        step = max(tail, 7)
        starts = range(step, len(backward) - tail + 1, step)[:_N_BEFORE]
        earlier = [backward[i : i + tail].sum() for i in starts]
        usual = np.quantile(earlier, 0.25) if len(earlier) > 1 else 0
        if usual >= _LEAST_EVENTS and backward[:tail].sum() < _COLLAPSE * usual:
            return warn(
                f"The daily rate of events collapses at the end of {log.title}: the {tail} days "
                f"before {show(end)} have {backward[:tail].sum()} line(s), against {usual:.0f} or "
                "more as a rule. If the export is incomplete there, customers seem to have left. "
                "Give end= the midnight after its last complete day.",
                DataWarning,
            )
    days = np.append(daily.index, end)
    gaps = np.diff(days)
    if len(gaps) >= _LEAST_DAYS and gaps.max() > _SILENCE * np.median(gaps):
        first, last = days[gaps.argmax() :][:2]
        warn(
            f"The daily rate of events collapses in {log.title}: it has none between {show(first)} "
            f"and {show(last)}, so customers seem to have left. Fill the gap, or if later dates "
            f"are strays, give end='{show(first + 1)}'.",
            DataWarning,
        )

"""Sum one column up in a few numbers. A summary is a plain dict, which pickles anywhere."""

from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from hetens._tables.categories import RARE, count_categories
from hetens._utils.types import Floats

Summary: TypeAlias = dict[str, Any]

_TAIL = 0.01  # the share of values on each side of the usual range
_MOST_LEVELS = 32
N_TYPICAL = 25
_TOLERANCE = 0.15  # by which a number may exceed the range, as prices do over time
_SUFFIXES = {"age": " days before the snapshot", "duration": " days", "text": " words"}


def summarise_numbers(values: Floats, sample: Floats) -> Summary:
    """Sum up a column of numbers or days, whose quantiles come from a ``sample`` of it."""
    extremes = [float(np.fmin.reduce(values)), float(np.fmax.reduce(values))]
    present = np.sort(sample[~np.isnan(sample)])
    present = present if len(present) else np.array(extremes)
    levels = np.unique(np.append(present, extremes))
    if len(levels) > _MOST_LEVELS:
        levels = np.unique(np.append(_quantiles(present, np.arange(1, 10) / 10), extremes))
    # Zero is zero in any unit, so a column that has some is judged by its other values.
    has_zeros = bool(0 < np.mean(present == 0) < 1)
    telling = present[present != 0] if has_zeros else present
    if has_zeros and extremes[0] == 0:
        extremes[0] = float(values[values > 0].min())
    low, median, high = _quantiles(telling, np.array([_TAIL, 0.5, 1 - _TAIL])).tolist()
    summary = {
        "range": extremes,
        "usual": [low, high],
        "median": median,
        "has_zeros": has_zeros,
        "levels": levels,
        "typical": typical_values(present),
    }
    return summary | {"shares": state_shares(sample, summary)}


def summarise_categories(values: Floats, n_categories: int, groups: np.ndarray | None) -> Summary:
    """Sum up a column of positions among categories."""
    summary: Summary = {"n_categories": n_categories}
    summary["shares"] = state_shares(values, summary)
    if groups is not None:  # a customer's street is no commoner for twelve snapshots of them
        values = values[~pd.DataFrame({"code": values, "group": groups}).duplicated().to_numpy()]
    counts = count_categories(values)
    # As many new rows will have an unseen category as had a rare one, at most (Good 1953).
    return summary | {"novelty": float(counts[counts <= RARE].sum() / len(values))}


def state_shares(values: Floats, summary: Summary) -> Floats:
    """Return the share of each category, or of each place on or between levels, and of blanks."""
    states, n_states = values, summary.get("n_categories")
    if n_states is None:
        levels, n_states = summary["levels"], 2 * len(summary["levels"]) + 1
        states = levels.searchsorted(values, "left") + levels.searchsorted(values, "right")
    numbers = np.where(np.isnan(values), n_states, states).astype(np.intp)
    return np.bincount(numbers, minlength=n_states + 1) / len(values)


def distance(values: Floats, summary: Summary) -> float:
    """Return the largest change in the share of one category, or of the values under a level."""
    change = state_shares(values, summary) - summary["shares"]
    return float(np.abs(change.cumsum() if "levels" in summary else change).max())


def draw(summary: Summary, n_rows: int, snapshots: Floats | None) -> pd.Series:
    """Return cells that are spread and written as those of training were, blanks among them."""
    points = np.random.default_rng(0).permutation((np.arange(n_rows) + 0.5) / n_rows)
    is_blank, unit, suffix = points >= 1 - summary["blank"], summary["unit"], summary["suffix"]
    if unit == "text":  # of which none was kept
        return pd.Series([""] * n_rows)
    if unit == "category":
        spellings = summary["spellings"]
        common = next(iter(spellings.values()), None)
        cells = [spellings.get(i, common) for i in summary["shares"].cumsum().searchsorted(points)]
        return pd.Series([None if is_blank[i] else cell for i, cell in enumerate(cells)])
    within = np.minimum(points / max(1 - summary["blank"], 1e-12), 1 - 1e-9)
    values = np.where(is_blank, np.nan, summary["typical"][(within * N_TYPICAL).astype(np.intp)])
    if unit == "number" and suffix:
        return pd.Series([None if np.isnan(value) else f"{value}{suffix}" for value in values])
    if unit == "number":
        return pd.Series(values)
    days = snapshots - values if unit == "age" and snapshots is not None else values
    spans = (days * 86_400e6).round().astype("timedelta64[us]")
    return pd.Series(spans if unit == "duration" else np.datetime64(0, "us") + spans)


def typical_values(ordered: Floats) -> Floats:
    """Return the middle one of each equal stretch of these sorted values."""
    return _quantiles(ordered, (np.arange(N_TYPICAL) + 0.5) / N_TYPICAL)


def tolerated(bounds: list[float], summary: Summary) -> list[float]:
    """Widen a range of numbers by what prices may rise or fall. Dates get no such slack."""
    slack = 0 if summary["unit"] == "date" else _TOLERANCE
    return [bounds[0] - slack * abs(bounds[0]), bounds[1] + slack * abs(bounds[1])]


def describe_move(values: Floats, summary: Summary, categories: list[str] | None) -> str:
    """Say what has moved most in a column that is sound."""
    now, then = state_shares(values, summary), summary["shares"]
    if categories is not None:
        i = int(np.abs(now - then).argmax())
        what = repr(categories[i]) if i < len(categories) else "blank or unseen"
        return f"{what} is {now[i]:.0%} of it, against {then[i]:.0%} in training"
    if now[-1] == 1 or abs(now[-1] - then[-1]) >= 0.5 * distance(values, summary) > 0:
        return f"{now[-1]:.0%} of it is blank, against {then[-1]:.0%} in training"
    middles = np.nanmedian(values), np.median(summary["typical"])
    middle, before = (show(value, summary["unit"]) for value in middles)
    if middle != before:
        return f"its median is {middle}, against {before} in training"
    below, usually = now[:-1].cumsum()[1::2], then[:-1].cumsum()[1::2]
    i = int(np.abs(below - usually).argmax())
    level = show(summary["levels"][i], summary["unit"])
    return f"{below[i]:.0%} of it is at most {level}, against {usually[i]:.0%} in training"


def show(value: float, unit: str) -> str:
    if unit == "date":
        return str(np.datetime64(int(value // 1), "D"))
    suffix = _SUFFIXES.get(unit, "")
    return f"{value:,.0f}{suffix}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}{suffix}"


def _quantiles(ordered: Floats, levels: Floats) -> Floats:
    return ordered[(levels * len(ordered)).astype(np.intp)]

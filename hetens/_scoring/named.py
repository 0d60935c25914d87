"""Several scorers, each under a name."""

from collections.abc import Mapping
from typing import Any

from hetens._scoring.any_scorer import metric_of
from hetens._scoring.churn_scorer import ScorerLike
from hetens._scoring.registry import get_scorer


def name_scorers(scoring: Any) -> dict[str, ScorerLike]:
    """Return a scorer for each name, from one metric or a list, tuple, set or dict of them."""
    if not isinstance(scoring, Mapping):
        items = sorted(scoring, key=_name) if isinstance(scoring, set) else scoring
        items = items if isinstance(items, list | tuple) else [items]
        scoring = {_name(item): item for item in items}
        if len(scoring) < len(items):
            names = [_name(item) for item in items]
            raise ValueError(f"scoring repeats a name: {names}. Give a dict of names to scorers.")
    return {name: get_scorer(scorer) for name, scorer in scoring.items()}


def _name(scorer: str | ScorerLike) -> str:
    if isinstance(scorer, str):
        return scorer
    name = getattr(metric_of(scorer), "__name__", "<lambda>")
    sign = "neg_" if getattr(scorer, "_sign", 1) < 0 else ""
    return sign + ("score" if name == "<lambda>" else name.removesuffix("_score"))

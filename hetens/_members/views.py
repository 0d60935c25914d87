"""Members that start with views: take them apart to share the views, and put them together."""

from copy import copy
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils import check_array

from hetens._utils.types import Table

PASSTHROUGH = "passthrough"  # among views, the table that any other member gets


class Parts(NamedTuple):
    """A member's views by name, and the model that gets their columns side by side."""

    views: list[tuple[str, BaseEstimator]]
    model: BaseEstimator


def viewing(model: BaseEstimator, **views: BaseEstimator) -> Pipeline:
    """Put the named views beside the encoded table, in front of a model."""
    union = FeatureUnion([("table", PASSTHROUGH), *views.items()])
    return Pipeline([("views", union), ("model", model)])


def take_apart(member: BaseEstimator, kinds: tuple[type, ...] = (object,)) -> Parts | None:
    """Return the parts of a pipeline whose first step is a view of these kinds, or a union."""
    if type(member) is not Pipeline or len(member.steps) < 2:
        return None
    name, first = member.steps[0]
    views = [(name, first)]
    if type(first) is FeatureUnion and not first.transformer_weights:
        views = [(name, view) for name, view in first.transformer_list if view != "drop"]
    elif first == PASSTHROUGH:
        return None
    if not all(isinstance(view, kinds) or view == PASSTHROUGH for _, view in views):
        return None
    return Parts(views, member[-1] if len(member.steps) == 2 else member[1:]) if views else None


def put_together(member: Pipeline, fitted: Parts) -> Pipeline:
    """Return a pipeline like ``member`` that holds the fitted parts themselves, not copies."""
    (name, first), *rest = member.steps
    if type(first) is FeatureUnion:
        first = copy(first)
        first.transformer_list = fitted.views
    else:
        first = fitted.views[0][1]
    is_chain = len(rest) > 1 and type(fitted.model) is Pipeline
    return Pipeline(
        [(name, first), *(fitted.model.steps if is_chain else [(rest[-1][0], fitted.model)])]
    )


def side_by_side(tables: list[Table]) -> Table:
    """Join the views' output. A single table stays in its container."""
    if len(tables) == 1:
        return tables[0]
    options = {"ensure_all_finite": False, "ensure_min_features": 0}
    return np.hstack(
        [t if isinstance(t, np.ndarray) else check_array(t, **options) for t in tables]
    )

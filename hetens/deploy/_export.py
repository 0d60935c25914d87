"""A distilled model as both exports need it: only what its trees use, and nothing of Python's."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from hetens._tables.kinds import READ_KINDS
from hetens.deploy._binning import N_BINS, Feature
from hetens.deploy._probes import number_spellings, read_cells


class Input(NamedTuple):
    """A column of the user's table. Categories have ``slots``, and numbers ``limits``."""

    name: str
    kind: str
    slots: dict[str, int]
    limits: list[float]


class Export(NamedTuple):
    """The inputs by their columns' positions, and the features by theirs.

    ``nodes`` has a row for each node. It sends a row to ``left`` if its bin is at most ``bin``.
    """

    inputs: dict[int, Input]
    snapshot: str | None
    customer: str | None
    features: dict[int, Feature]
    nodes: pd.DataFrame
    base: float


def describe(model: BaseEstimator) -> Export:
    """Return what an export must compute, or refuse the columns that none can read."""
    nodes, base = _read_trees(model.booster_)
    features = {i: model._features[i] for i in sorted(set(nodes.feature[~nodes.is_leaf]))}
    if not features:
        raise ValueError("This model gives everyone the same risk, so there is nothing to export.")
    cleaner, inputs = model.profile_.cleaner, {}
    keys = [*(key for key, kind in cleaner.kinds_.items() if kind in READ_KINDS), *model._texts]

    def name_of(key: Hashable) -> str:
        return str(key) if str(keys[0]) in cleaner.get_feature_names_out() else f"x{key}"

    for j in sorted({j for feature in features.values() for j in feature["columns"]}):
        key, kind = keys[j], cleaner.kinds_[keys[j]]
        if key in model._texts:
            raise _refusal(key, "holds free text", "Drop it, or turn it into numbers or categories")
        if kind == "number" and read_cells(cleaner, key, ["36:00:00"])[0] == 1.5:
            raise _refusal(key, "holds durations", "Turn them into numbers, such as days")
        if (seen := model._spellings[j]) is None:
            raise _refusal(key, "holds cells that are no plain text", "Turn them into text")
        if not isinstance(key, str | int) or not name_of(key):
            raise _refusal(key, "has no plain name", "Name it with text")
        slots = number_spellings(cleaner, key, seen) if kind == "category" else {}
        inputs[j] = Input(name_of(key), kind, slots, model._limits[:, j].tolist())
    is_dated = cleaner.as_of_ is not None and any(i.kind == "date" for i in inputs.values())
    snapshot = name_of(cleaner.as_of_) if is_dated else None
    customer = None if cleaner.id_column_ is None else name_of(cleaner.id_column_)
    return Export(inputs, snapshot, customer, features, nodes, base)


def _refusal(key: Hashable, fault: str, fix: str) -> ValueError:
    return ValueError(
        f"Column {key!r} {fault}, and cannot be exported. {fix}, and then fit and distill again."
    )


def _read_trees(booster: BaseEstimator) -> tuple[pd.DataFrame, float]:
    try:
        import sqlglot  # noqa: F401, so that one message serves for the whole extra
        from onnx.helper import get_attribute_value
        from skl2onnx import to_onnx
    except ImportError as error:
        raise ImportError(
            f"The exports need the 'deploy' extra ({error}). "
            'In a clone of hetens, run: pip install ".[deploy]"'
        ) from error

    graph = to_onnx(booster, np.zeros((1, booster.n_features_in_), np.float32)).graph
    trees = next(node for node in graph.node if node.op_type == "TreeEnsembleRegressor")
    found = {attribute.name: get_attribute_value(attribute) for attribute in trees.attribute}
    leaves = pd.Series(found["target_weights"], [found["target_treeids"], found["target_nodeids"]])
    columns = {
        "is_leaf": np.array(found["nodes_modes"]) == b"LEAF",
        "feature": found["nodes_featureids"],
        "bin": np.minimum(found["nodes_values"], N_BINS).astype(int),
        "blank_goes_left": found["nodes_missing_value_tracks_true"],
        "left": found["nodes_truenodeids"],
        "right": found["nodes_falsenodeids"],
    }
    nodes = pd.DataFrame(columns, [found["nodes_treeids"], found["nodes_nodeids"]])
    return nodes.assign(value=leaves), found["base_values"][0]

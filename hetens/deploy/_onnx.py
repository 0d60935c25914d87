"""Write a distilled model as an ONNX graph. Each node costs time, so columns share them."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from hetens.deploy._binning import N_BINS, PERIODS, Feature
from hetens.deploy._export import SNAPSHOT, Export, Input

_ML = "ai.onnx.ml"
_OPERATORS = {"minus": "Sub", "times": "Mul", "over": "Div"}


class _Graph:
    """Nodes and constants, under names that no column has."""

    def __init__(self, taken: list[str]) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self.output = "risk"
        while any(name.startswith(self.output) for name in taken):
            self.output = f"_{self.output}"

    def add(self, operator: str, *inputs: str | ArrayLike, domain: str = "", **given: Any) -> str:
        """Add a node whose inputs are names or constants, and return the name of its output."""
        names = [item if isinstance(item, str) else self._constant(item) for item in inputs]
        output = f"{self.output}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], domain=domain, **given))
        return output

    def _constant(self, values: ArrayLike) -> str:
        name = f"{self.output}_constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values), name))
        return name


def write_onnx(export: Export) -> ModelProto:
    kinds = {column.name: column.kind for column in export.inputs.values()}
    graph = _Graph([*kinds])
    lookups = {i: f for i, f in export.features.items() if f["operation"] == "lookup"}
    formulas = {i: f for i, f in export.features.items() if i not in lookups}
    columns = _add_formulas(graph, export.inputs, [*formulas.values()])
    columns += [_add_lookups(graph, export, [*lookups.values()])] if lookups else []
    margin = _add_trees(graph, export, graph.add("Concat", *columns, axis=1), [*formulas, *lookups])
    margin = graph.add("Cast", graph.add("Reshape", margin, [-1]), to=TensorProto.DOUBLE)
    graph.nodes.append(helper.make_node("Sigmoid", [margin], [graph.output]))

    inputs = [
        helper.make_tensor_value_info(
            name, TensorProto.STRING if kind == "category" else TensorProto.DOUBLE, [None, 1]
        )
        for name, kind in kinds.items()
    ]
    output = helper.make_tensor_value_info(graph.output, TensorProto.DOUBLE, [None])
    return helper.make_model(
        helper.make_graph(graph.nodes, "hetens", inputs, [output], graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_ML, 3)],
        ir_version=8,  # the oldest for these operators, which runtimes since 2022 take
        producer_name="hetens",
    )


def _add_formulas(graph: _Graph, inputs: dict[int, Input], features: list[Feature]) -> list[str]:
    @cache
    def value(j: int) -> str:
        name, is_age = inputs[j].name, inputs[j].kind == "date" and SNAPSHOT in inputs
        return graph.add("Sub", inputs[SNAPSHOT].name, name) if is_age else name

    @cache
    def bounded(j: int) -> str:
        result = value(j)
        for test, limit in zip(("Less", "Greater"), inputs[j].limits, strict=True):
            result = graph.add("Where", graph.add(test, result, limit), limit, result)
        return result

    def formula(operation: str, columns: list[int]) -> str:
        if operation == "value":  # whose edges all lie within the limits
            return value(columns[0])
        if days := PERIODS.get(operation):
            cycles = graph.add("Floor", graph.add("Div", value(columns[0]), days))
            return graph.add("Sub", value(columns[0]), graph.add("Mul", cycles, days))
        a, b = map(bounded, columns)
        if operation == "over":
            b = graph.add("Where", graph.add("Cast", b, to=TensorProto.BOOL), b, np.nan)
        return graph.add(_OPERATORS[operation], a, b)

    return [formula(feature["operation"], feature["columns"]) for feature in features]


def _add_lookups(graph: _Graph, export: Export, features: list[Feature]) -> str:
    """Find the bins of all lookups at once, in their tables laid end to end."""
    categories = {j: column for j, column in export.inputs.items() if column.kind == "category"}
    slots = []
    for column in categories.values():
        known = {"keys_strings": [*column.slots], "values_int64s": [*column.slots.values()]}
        slots.append(graph.add("LabelEncoder", column.name, domain=_ML, default_int64=0, **known))
    strides = np.zeros((len(categories), len(features)), dtype=np.int64)
    for i, feature in enumerate(features):
        rows = [[*categories].index(j) for j in feature["columns"]]
        strides[rows, i] = [*feature["table"].shape[1:], 1]
    tables = [feature["table"].ravel() for feature in features]
    cells = graph.add("MatMul", graph.add("Concat", *slots, axis=1), strides)
    starts = np.cumsum([0, *map(len, tables[:-1])])
    return graph.add("Gather", np.concatenate(tables), graph.add("Add", cells, starts))


def _add_trees(graph: _Graph, export: Export, columns: str, order: list[int]) -> str:
    """Add the converter's trees, with the edges of formulas as thresholds, in double precision."""
    nodes, leaves = export.nodes, export.nodes[export.nodes.is_leaf]
    positions = nodes.feature.map({i: n for n, i in enumerate(order)}).fillna(0).astype(int)
    edges = np.full((len(order), N_BINS + 1), np.inf)
    for row, feature in zip(edges, map(export.features.__getitem__, order), strict=True):
        own = np.arange(N_BINS) if feature["operation"] == "lookup" else feature["table"]
        row[: len(own)] = own
    return graph.add(
        "TreeEnsembleRegressor",
        columns,
        domain=_ML,
        n_targets=1,
        base_values_as_tensor=numpy_helper.from_array(np.array([export.base])),
        nodes_treeids=nodes.index.get_level_values(0).tolist(),
        nodes_nodeids=nodes.index.get_level_values(1).tolist(),
        nodes_modes=np.where(nodes.is_leaf, "LEAF", "BRANCH_LEQ").tolist(),
        nodes_featureids=positions.tolist(),
        nodes_values_as_tensor=numpy_helper.from_array(edges[positions, nodes["bin"]]),
        nodes_missing_value_tracks_true=nodes.blank_goes_left.tolist(),
        nodes_truenodeids=nodes.left.tolist(),
        nodes_falsenodeids=nodes.right.tolist(),
        target_treeids=leaves.index.get_level_values(0).tolist(),
        target_nodeids=leaves.index.get_level_values(1).tolist(),
        target_ids=[0] * len(leaves),
        target_weights_as_tensor=numpy_helper.from_array(leaves["value"].to_numpy(copy=True)),
    )

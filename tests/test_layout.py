"""The rules of docs/architecture.md that a program can check."""

import ast
from collections import Counter
from graphlib import TopologicalSorter
from importlib import import_module
from pathlib import Path

import pytest

import hetens

PACKAGE = Path(hetens.__file__).parent
ROWS = [
    {"exceptions", "_utils"},
    {"_stored"},
    {"_rows"},
    {"_tables", "_boosting"},
    {"_members"},
    {"_scoring", "_learners", "_blankets"},
    {"metrics", "calibration", "preprocessing", "history", "datasets"},
    {"selectors", "classifiers"},
    {"pool"},
    {"_blending"},
    {"_scheduling"},
    {"ensemble"},
    {"inspection", "deploy"},
    {"campaign", "comparison"},
    {"plots"},
]
ORACLES = {"empulse", "quadprog", "baycomp", "pgmpy"}
NAMED_TUPLES = {"_asdict", "_fields", "_make", "_replace"}
OF_SCIKIT_LEARN = {"_kwargs", "_score_func", "_sign", "_predictors", "_baseline_prediction"}
FILES = [path.relative_to(PACKAGE.parent) for path in PACKAGE.rglob("*.py")]
MODULES = {
    ".".join(path.with_suffix("").parts).removesuffix(".__init__"): list(
        ast.walk(ast.parse((PACKAGE.parent / path).read_text()))
    )
    for path in FILES
}
each_package = pytest.mark.parametrize(
    "package", sorted(path.parent.name for path in PACKAGE.glob("*/__init__.py"))
)


def nodes_of(package):
    inside = [name for name in MODULES if name.split(".")[1:2] == [package]]
    return [node for name in inside for node in MODULES[name]]


def imports(nodes):
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "a relative import"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@each_package
def test_a_package_imports_only_from_rows_above_it(package):
    row = next(number for number, names in enumerate(ROWS) if package in names)
    paths = list(imports(nodes_of(package)))
    own = {path[1] for path in paths if path[0] == "hetens" and len(path) > 1}
    assert own <= {package, "exceptions"}.union(*ROWS[:row])
    assert not {path[0] for path in paths} & ORACLES


@each_package
def test_a_package_imports_nothing_private_of_another(package):
    private = {
        ".".join(path)
        for path in imports(nodes_of(package))
        if path[:2] != ["hetens", package]
        and any(part.startswith("_") for part in path[1 + (path[0] == "hetens") :])
    }
    assert private <= {"sklearn.utils._safe_indexing"}  # public, despite its name


@each_package
def test_a_package_uses_no_private_attribute_of_another(package):
    nodes = nodes_of(package)
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    own = {node.attr for node in attributes if isinstance(node.ctx, ast.Store)}
    own |= {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    used = {
        node.attr
        for node in attributes
        if node.attr.startswith("_") and not node.attr.endswith("__")
        if ast.unparse(node.value) not in ("self", "super()")
    }
    assert package == "_stored" or used - own <= NAMED_TUPLES | OF_SCIKIT_LEARN


def test_no_files_import_each_other():
    def module_of(path):
        return ".".join(path) if ".".join(path) in MODULES else ".".join(path[:-1])

    graph = {name: set(map(module_of, imports(nodes))) for name, nodes in MODULES.items()}
    del graph["hetens"]  # which names its packages only for type checkers
    assert "hetens.pool" in TopologicalSorter(graph).static_order()  # which raises for a cycle


def test_only_files_of_the_same_job_share_a_name():
    counts = Counter(path.stem.strip("_") for path in FILES)
    assert {name for name, count in counts.items() if count > 1} <= {"init", "base", "registry"}


@pytest.mark.parametrize("package", [name for name in hetens.__all__ if name.islower()])
def test_a_public_package_exports_its_all_and_nothing_else(package):
    module = import_module(f"hetens.{package}")
    assert {name for name in vars(module) if not name.startswith("_")} == set(module.__all__)

"""Imports go one way."""

import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "hetens"
ROWS = [
    {"exceptions", "_utils"},
    {"_stored"},
    {"_tables"},
    {"_members"},
    {"metrics"},
    {"calibration", "preprocessing", "datasets"},
    {"selectors", "classifiers"},
    {"pool"},
    {"ensemble"},
    {"inspection"},
    {"campaign", "comparison"},
    {"plots"},
]
ORACLES = {"empulse", "quadprog", "baycomp", "pgmpy"}


def imports(package):
    for path in (PACKAGE / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{path} has a relative import"
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("package", sorted(p.parent.name for p in PACKAGE.glob("*/__init__.py")))
def test_a_package_imports_only_from_rows_above_it(package):
    row = next(number for number, names in enumerate(ROWS) if package in names)
    paths = [name.split(".") for name in imports(package)]
    own = {path[1] for path in paths if path[0] == "hetens" and len(path) > 1}
    assert own <= {package, "exceptions"}.union(*ROWS[:row])
    assert not {path[0] for path in paths} & ORACLES
    private = {".".join(path) for path in paths if path[0] == "sklearn" and "._" in ".".join(path)}
    assert private <= {"sklearn.utils._safe_indexing"}  # public, despite its name


@pytest.mark.parametrize("package", sorted(p.parent.name for p in PACKAGE.glob("*/__init__.py")))
def test_other_packages_are_entered_by_their_front_door(package):
    inner = {package, "_utils", "_stored", "_tables", "_members"}
    paths = [name.split(".") for name in imports(package) if name.startswith("hetens.")]
    assert not [
        ".".join(path)
        for path in paths
        if path[1] not in inner and any(part.startswith("_") for part in path[2:])
    ]

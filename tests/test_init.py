"""The top level loads lazily, and still behaves like any other package."""

import ast
import doctest
import pydoc
import subprocess
import sys
from pathlib import Path

import pytest

import hetens

PACKAGE = Path(hetens.__file__).parent
SUBPACKAGES = {path.parent.name for path in PACKAGE.glob("[!_]*/__init__.py")}
NAMES = SUBPACKAGES | {"HeterogeneousEnsembleClassifier", "exceptions"}


def run(code):
    """Return the words that a new interpreter prints."""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return set(done.stdout.split())


def test_importing_and_listing_load_only_the_standard_library():
    loaded = run(
        "import sys; before = set(sys.modules); import hetens; dir(hetens); "
        "print(*set(sys.modules) - before)"
    )
    assert {name for name in loaded if name.split(".")[0] not in sys.stdlib_module_names} == {
        "hetens"
    }


def test_every_name_is_an_attribute_and_none_loads_a_slow_library():
    loaded = run(f"import sys, hetens; [getattr(hetens, n) for n in {NAMES}]; print(*sys.modules)")
    assert {f"hetens.{name}" for name in SUBPACKAGES} <= loaded
    slow = {"catboost", "cma", "dask", "deap", "lightgbm", "matplotlib", "pyswarms"}
    assert not loaded & (slow | {"tqdm", "xgboost"})


def test_dir_help_and_star_imports_see_every_name():
    assert {name for name in dir(hetens) if not name.startswith("_")} == NAMES
    namespace = {}
    exec("from hetens import *", namespace)
    assert set(namespace) == NAMES | {"__builtins__"}
    page = pydoc.plain(pydoc.render_doc(hetens))
    assert "class HeterogeneousEnsembleClassifier" in page
    assert all(f"{name} (package)" in page for name in SUBPACKAGES)


def test_type_checkers_see_every_name():
    tree = ast.parse((PACKAGE / "__init__.py").read_text())
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    assert {alias.name for node in imports for alias in node.names} == NAMES


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="no attribute 'campaigns'"):
        hetens.campaigns  # noqa: B018


@pytest.mark.parametrize("module", ["hetens", "hetens.ensemble._classifier"])
def test_the_ensemble_pickles_under_the_top_level_however_it_was_imported(module):
    header = run(
        f"import pickle; from {module} import HeterogeneousEnsembleClassifier as Ensemble; "
        "print(pickle.dumps(Ensemble, protocol=0).decode())"
    )
    assert {"chetens", "HeterogeneousEnsembleClassifier"} <= header


def test_the_example_in_the_ensembles_docstring():
    # pytest looks for doctests among a module's globals, where a lazy name is not.
    tests = doctest.DocTestFinder().find(hetens.HeterogeneousEnsembleClassifier)
    results = [doctest.DocTestRunner().run(test) for test in tests]
    assert sum(result.attempted for result in results) > 0
    assert not any(result.failed for result in results)

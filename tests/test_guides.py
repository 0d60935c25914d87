"""Each public class and function leads to its guide and to its neighbours."""

import pydoc
import re
import subprocess
import sys
from inspect import cleandoc, isclass, isfunction

import pytest

import hetens
from tests.snippets import ROOT

PACKAGES = [getattr(hetens, name) for name in hetens.__all__ if name.islower()]
PUBLIC = {
    f"{package.__name__}.{name}": item
    for package in PACKAGES
    for name in package.__all__
    if isclass(item := getattr(package, name)) or isfunction(item)
}


@pytest.mark.parametrize("name", PUBLIC)
def test_a_docstring_links_to_a_page_and_to_other_names(name):
    text, fix = cleandoc(PUBLIC[name].__doc__), "List the name in hetens/_utils/guides.py."
    pages = re.findall(r"^Guide: :doc:`/(\w+)`", text, re.MULTILINE)
    assert len(pages) == 1, fix
    assert (ROOT / "docs" / f"{pages[0]}.md").is_file()
    assert text.count("\nSee Also\n") == text.count("\nNotes\n") == 1, fix
    section = text.split("See Also\n--------\n")[1].split("\n\n")[0]
    neighbours = re.findall(r"^[\w.]+", section, re.MULTILINE)
    assert neighbours
    for neighbour in neighbours:
        path = neighbour if "." in neighbour else f"{name.rpartition('.')[0]}.{neighbour}"
        found = pydoc.locate(path)
        assert found not in (None, PUBLIC[name]), neighbour


def test_help_shows_the_links_between_the_parameters_and_the_examples():
    page = pydoc.plain(pydoc.render_doc(hetens.metrics.lift_curve))
    parts = ["Returns", "See Also", "gains_curve : Return the share", "Guide: ", "Examples"]
    places = [page.index(part) for part in parts]
    assert places == sorted(places)


def test_every_package_imports_without_docstrings():
    command = [sys.executable, "-B", "-OO", "-c", "from hetens import *"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

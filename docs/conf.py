"""Sphinx settings. ``nox -s docs`` builds the manual, and runs the notebooks, with no network."""

import re
import shutil
from collections import Counter
from inspect import isclass, isfunction, ismodule
from pathlib import Path

from docutils import nodes
from sphinx.addnodes import pending_xref
from sphinx.util import logging

import hetens

DOCS = Path(__file__).parent
NO_GUIDES = {"api", "architecture", "benchmarks", "changelog", "limits", "papers", "profit_study"}
MOST_GUIDES = 3
TITLES_AND_LINKS = (nodes.title, nodes.reference, nodes.inline, pending_xref)

project = "hetens"
release = hetens.__version__

extensions = ["myst_nb", "numpydoc", "sphinx.ext.autosummary", "sphinx_copybutton"]
exclude_patterns = ["_build", "_templates"]
templates_path = ["_templates"]

# A broken reference is a warning, except one to a library whose index only the network has.
nitpicky = True
nitpick_ignore_regex = [
    ("py:.*", r"(sklearn|numpy|pandas|scipy|matplotlib)\..*|UserWarning|ValueError")
]

myst_heading_anchors = 3
nb_execution_mode = "force"
nb_execution_raise_on_error = True
nb_execution_timeout = 300
nb_merge_streams = True

smartquotes = False  # they would curl the quotes of default="auto"
html_theme = "furo"
html_title = f"hetens {release}"
html_static_path = ["_static"]
html_css_files = ["hetens.css"]
html_show_copyright = False
html_copy_source = False
copybutton_exclude = ".linenos, .gp, .go"

# The reference follows each package's __all__, and a docstring has the types.
autosummary_ignore_module_all = False
autodoc_typehints = "none"
# These are read from a class's source, which inspect cannot find once publish has moved the class.
autodoc_use_type_comments = False
numpydoc_show_class_members = False
toc_object_entries_show_parents = "hide"


def describe(value):
    """Say what a public constant holds, since it has no docstring of its own."""
    if isinstance(value, dict):
        return ", ".join(f'``"{key}"``: :class:`{item.__name__}`' for key, item in value.items())
    return f"``{value!r}``"


def find_guides():
    """Map each public name to the pages whose prose has it as code, by how often they use it."""
    mentions = {name: Counter() for name in paths}
    for page in sorted(DOCS.glob("*.md")):
        if page.stem in NO_GUIDES:
            continue
        text = page.read_text(encoding="utf-8")
        prose = "".join(text.split("```")[::2])
        in_prose = re.findall(r"\w+", " ".join(prose.split("`")[1::2]))
        for name in mentions.keys() & in_prose:
            mentions[name][page.stem] = len(re.findall(rf"\b{name}\b", text))
    return {
        name: [page for page, _ in pages.most_common(MOST_GUIDES)]
        for name, pages in mentions.items()
    }


public = {name: getattr(hetens, name) for name in hetens.__all__}
paths = {
    name: f"{item.__module__}.{name}"
    for package in filter(ismodule, public.values())
    for name in package.__all__
    if isclass(item := getattr(package, name)) or isfunction(item)
}
guides = find_guides()
autosummary_context = {
    "guides": guides,
    "constants": {
        package.__name__: {
            name: describe(value)
            for name in package.__all__
            if not (isclass(value := getattr(package, name)) or isfunction(value))
        }
        for package in public.values()
        if ismodule(package)
    },
}


def skip_scikit_learn(app, what, name, member, skip, options):
    """Leave out the methods that every estimator inherits, which scikit-learn documents."""
    origin = getattr(getattr(member, "fget", member), "__module__", None) or ""
    return True if origin.startswith("sklearn.") else None


def escape_shapes(app, what, name, member, options, lines):
    """Keep the ``n_features_in_`` of a shape from being read as a link."""
    lines[:] = [re.sub(r"(shape \([^)]*\w)_(?=[,)])", r"\1\\_", line) for line in lines]


def link_to_notebooks(app, page, source):
    """Point links that work in the repository at the notebooks' pages."""
    source[0] = re.sub(r"\(\.\./examples/(\w+\.ipynb)\)", r"(generated/\1)", source[0])


def link_to_reference(app, doctree):
    """Link each public class or function that a guide names to its page of the reference."""
    if app.env.docname.startswith("generated/"):
        return
    for literal in list(doctree.findall(nodes.literal)):
        path = paths.get(literal.astext().removesuffix("()"))
        if path and not isinstance(literal.parent, TITLES_AND_LINKS):
            link = pending_xref("", literal.deepcopy(), refdomain="py", reftype="obj")
            link["reftarget"] = path
            literal.replace_self(link)


def warn_of_names_without_a_guide(app):
    for name, pages in guides.items():
        if not pages:
            logging.getLogger(__name__).warning(f"No guide's prose names `{name}`. Add it to one.")


def setup(app):
    app.connect("builder-inited", warn_of_names_without_a_guide)
    app.connect("doctree-read", link_to_reference)
    app.connect("autodoc-process-docstring", escape_shapes)
    app.connect("source-read", link_to_notebooks)
    app.connect("autodoc-skip-member", skip_scikit_learn)
    # Sphinx reads only what is under docs/, and never removes the page of a name that has gone.
    shutil.rmtree(DOCS / "generated", ignore_errors=True)
    (DOCS / "generated").mkdir()
    for notebook in DOCS.parent.glob("examples/*.ipynb"):
        shutil.copy(notebook, DOCS / "generated")

"""Find and run the ``python`` snippets of a manual."""

import re
import sys
from pathlib import Path
from types import ModuleType

import matplotlib.pyplot as plt
from sklearn import config_context

ROOT = Path(__file__).parents[1]
SNIPPET = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


def snippets(page):
    return tuple(SNIPPET.findall(page.read_text(encoding="utf-8")))


def pages(root):
    found = [root / "README.md", *sorted(root.glob("docs/*.md"))]
    return [page for page in found if snippets(page)]


def changed_pages(roots, today=ROOT):
    """Return one of the older manuals' pages for each run of snippets that today's lacks."""
    current = {snippets(page) for page in pages(today)}
    older = {snippets(page): page for root in roots for page in pages(root)}
    return [page for code, page in older.items() if code not in current]


def run_snippets(page, folder, monkeypatch, without=()):
    monkeypatch.chdir(folder)
    plt.switch_backend("agg")
    # As in a notebook, pickle must find the page's classes in __main__.
    main = ModuleType("__main__")
    monkeypatch.setitem(sys.modules, "__main__", main)
    with config_context():
        for snippet in snippets(page):
            if not any(words in snippet for words in without):
                exec(compile(snippet, str(page), "exec"), vars(main))
    plt.close("all")

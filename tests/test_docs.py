"""The manual's snippets run, page by page."""

import pytest

from tests.snippets import ROOT, changed_pages, pages, run_snippets


@pytest.mark.parametrize("page", pages(ROOT), ids=lambda page: page.name)
def test_snippets_run(page, tmp_path, monkeypatch):
    run_snippets(page, tmp_path, monkeypatch)


def test_an_older_page_is_run_once_and_only_if_its_snippets_differ(tmp_path):
    manuals = {"first": "a = 1", "second": "a = 2", "third": "a = 2", "fourth": "a = 3"}
    for name, code in (manuals | {"today": "a = 3"}).items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "README.md").write_text(f"The {name} text.\n```python\n{code}\n```\n")
    found = changed_pages([tmp_path / name for name in manuals], tmp_path / "today")
    assert [page.parent.name for page in found] == ["first", "third"]

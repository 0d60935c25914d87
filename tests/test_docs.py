"""The manual's snippets run, page by page."""

import pytest

from tests.snippets import ROOT, pages, run_snippets


@pytest.mark.parametrize("page", pages(ROOT), ids=lambda page: page.name)
def test_snippets_run(page, tmp_path, monkeypatch):
    run_snippets(page, tmp_path, monkeypatch)

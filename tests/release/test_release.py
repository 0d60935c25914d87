"""What users stored with a release opens whole, and what they wrote for it runs.

``nox -s released`` fills a folder with each release and what ``store.py`` saves with it, and lists
the folders in ``HETENS_RELEASE``, as in ``PATH``.
"""

import os
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from hetens.comparison import load_results
from tests.release.store import outputs, run_comparison
from tests.snippets import ROOT, changed_pages, run_snippets

if "HETENS_RELEASE" not in os.environ:
    pytest.skip("needs the folders that `nox -s released` makes", allow_module_level=True)

RELEASES = [Path(folder) for folder in os.environ["HETENS_RELEASE"].split(os.pathsep)]
MODELS = [path for release in RELEASES for path in sorted(release.glob("models/*.pickle"))]
# By page, words of each snippet that no longer runs. The changelog must quote them in its step.
UPGRADED = {"presets.md": ["boosting__max_iter"]}


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


def release_and_name(path):
    release = next(folder for folder in RELEASES if path.is_relative_to(folder))
    return f"{release.name}-{path.stem}"


def assert_same(now, then):
    if isinstance(then, dict):
        for key in then:
            assert_same(now[key], then[key])
    elif isinstance(then, pd.DataFrame):
        pd.testing.assert_frame_equal(now[then.columns], then, rtol=1e-9)
    elif np.asarray(then).dtype.kind == "f":
        np.testing.assert_allclose(now, then, rtol=1e-9, atol=1e-12)
    else:
        np.testing.assert_array_equal(now, then)


def test_the_release_stored_its_models(release):
    names = {path.stem for path in MODELS if path.is_relative_to(release)}
    assert {"paper_pruned", "TableEncoder", "selector_nnbl"} <= names


@pytest.mark.parametrize("path", MODELS, ids=release_and_name)
def test_a_stored_model_answers_as_it_did(path):
    model, X, _, then = pickle.loads(path.read_bytes())
    assert_same(outputs(model, X), then)
    assert_same(outputs(pickle.loads(pickle.dumps(model)), X), then)
    assert type(model).__name__ in repr(model)
    assert type(model).__name__ in model._repr_html_()


@pytest.mark.parametrize("name", ["fast", "own_stack", "prefit", "tuned_xgboost", "pipeline"])
def test_a_stored_model_can_be_fitted_again(release, name):
    model, X, y, then = pickle.loads((release / "models" / f"{name}.pickle").read_bytes())
    for again in (clone(model), model):
        assert np.mean(again.fit(X, y).predict(X) == then["predict"]) > 0.8


def test_stored_results_open_and_resume(release, tmp_path):
    result, scores = pickle.loads((release / "result.pickle").read_bytes())
    folder = shutil.copytree(release / "results", tmp_path / "results")
    pd.testing.assert_frame_equal(result.scores, scores)
    pd.testing.assert_frame_equal(load_results(folder).scores, scores)
    np.testing.assert_allclose(run_comparison(folder).scores.score, scores.score)


@pytest.mark.parametrize("page", changed_pages(RELEASES), ids=release_and_name)
def test_the_released_manual_runs(page, tmp_path, monkeypatch):
    upgraded = UPGRADED.get(page.name, [])
    assert all(words in (ROOT / "docs/changelog.md").read_text() for words in upgraded)
    run_snippets(page, tmp_path, monkeypatch, without=upgraded)

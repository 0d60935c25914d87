import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.naive_bayes import GaussianNB

from hetens import HeterogeneousEnsembleClassifier
from hetens.comparison import compare, load_results
from hetens.metrics import get_scorer
from hetens.pool._presets import pools
from tests.spies import Spy, make_data

X, y = make_data(120)
TIMES = ["fit_time", "shared_fit_time"]

# As in a notebook: a class, a lambda and a set that exist only in __main__.
SCRIPT = """
import os, signal, sys
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from hetens import HeterogeneousEnsembleClassifier
from hetens.comparison import compare
from hetens.datasets import make_churn
from tests.spies import make_data

class Logged(RandomForestClassifier):
    def fit(self, X, y):
        with open("fits.log", "a") as log:
            log.write("+")
        if os.path.getsize("fits.log") == int(sys.argv[1]):
            os.kill(os.getpid(), signal.SIGKILL)
        return super().fit(X, y)

KEEP = {"a", "b", "c", "d"}
X, y = make_data(120)
X = pd.DataFrame(X, columns=list("abcdef"))
step = FunctionTransformer(lambda X: X[sorted(KEEP)])
frozen = FrozenEstimator(RandomForestClassifier(2, random_state=0).fit(X, y[::-1]))
models = {
    "forest": Logged(3),
    "pipeline": make_pipeline(step, Logged(3)),
    "ensemble": HeterogeneousEnsembleClassifier([Logged(3), frozen], cv=2),
}
for folder in sys.argv[2:]:
    open("fits.log", "w").close()
    compare(models, {"d": (X, y)}, cv=3, results_dir=folder).scores.to_pickle(f"{folder}.pickle")
    print(os.path.getsize("fits.log"))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_killed_run_resumes_to_the_same_table_and_refits_nothing_finished(tmp_path):
    def run(folders, kill_at, hash_seed):
        """Return the exit status, and the number of fits for each folder that was finished."""
        env = os.environ | {
            "PYTHONHASHSEED": hash_seed,
            "PYTHONPATH": str(Path(__file__).parents[2]),
        }
        command = [sys.executable, "-W", "ignore", "-c", SCRIPT, str(kill_at), *folders]
        done = subprocess.run(command, cwd=tmp_path, env=env, stdout=subprocess.PIPE)
        return done.returncode, [int(count) for count in done.stdout.split()]

    # A fold takes 1 + 1 + 3 fits. The ninth is the second fold's ensemble, halfway through.
    assert run(["killed"], 9, "1") == (-signal.SIGKILL, [])
    partial = load_results(tmp_path / "killed").scores
    assert partial["score"].notna().sum() == 5 * 5
    assert set(partial["error"].dropna()) == {"Not run yet."}
    assert run(["killed", "whole"], 0, "2") == (0, [15 - 7, 15])
    resumed, whole = (pd.read_pickle(tmp_path / f"{name}.pickle") for name in ("killed", "whole"))
    assert_frame_equal(resumed.drop(columns=TIMES), whole.drop(columns=TIMES), check_exact=True)


@pytest.fixture
def run(tmp_path):
    """Compare in one folder, and return the result and the tags of the models fitted."""

    def run(models=None, data=None, **options):
        Spy.fits.clear()
        models = {"a": Spy("a"), "b": Spy("b")} | (models or {})
        options = {"scoring": {"m": "empc"}, "cv": 2, "results_dir": tmp_path} | options
        result = compare(models, {"d": {"X": X, "y": y} | (data or {})}, **options)
        return result.scores, "".join(sorted(fit["tag"] for fit in Spy.fits))

    return run


def test_a_rerun_fits_nothing_even_without_a_seed(run, tmp_path):
    first, _ = run()
    second, fitted = run()
    assert fitted == ""
    assert_frame_equal(first, second, check_exact=True)
    assert_frame_equal(first, load_results(tmp_path).scores, check_exact=True)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"models": {"b": Spy("b", columns=[0, 1])}}, "bb"),
        ({"models": {"c": Spy("c")}}, "cc"),
        ({"data": {"X": np.r_[X[:-1], X[-1:] + 1]}}, "aabb"),
        ({"data": {"y": np.r_[y[:-1], 1 - y[-1:]]}}, "aabb"),
        ({"data": {"pos_label": 0}}, "aabb"),
        ({"data": {"clv": 300}}, "aabb"),
        ({"data": {"sample_weight": 1 + y}}, "aabb"),
        ({"cv": 3}, "aaabbb"),
        ({"random_state": 1}, "aabb"),
        ({"scoring": {"m": get_scorer("empc", clv=900)}}, "aabb"),
        ({"scoring": {"m": "empc", "n": "roc_auc"}}, "aabb"),
    ],
)
def test_what_changed_is_recomputed(run, tmp_path, change, expected):
    run()
    scores, fitted = run(**change)
    assert fitted == expected
    fresh, _ = run(**change, results_dir=tmp_path / "fresh")
    assert_frame_equal(scores.drop(columns=TIMES), fresh.drop(columns=TIMES))
    assert_frame_equal(load_results(tmp_path).scores, scores)


def test_a_narrower_or_earlier_comparison_is_still_there(run):
    run(scoring=["roc_auc", "empc"])
    run({"b": Spy("b", columns=[0])}, scoring="mpc")
    scores, fitted = run(scoring="empc")
    assert fitted == ""
    assert scores["metric"].tolist() == ["empc"] * 4


def test_a_failure_is_stored_and_tried_again(run, tmp_path, monkeypatch):
    class Fragile(Spy):
        def fit(self, X, y):
            if "NO_MEMORY" in os.environ:
                raise MemoryError("full")
            return super().fit(X, y)

    with monkeypatch.context() as patch, pytest.warns(UserWarning, match="MemoryError"):  # noqa: PT031
        patch.setenv("NO_MEMORY", "1")
        run({"b": Fragile("b")})
    assert load_results(tmp_path).failures["error"].tolist() == ["MemoryError: full"] * 2
    scores, fitted = run({"b": Fragile("b")})
    assert fitted == "bb"
    assert scores["error"].isna().all()


def test_an_interrupted_write_keeps_the_rest_and_leaves_no_half_file(run, tmp_path, monkeypatch):
    dump, calls = json.dump, []

    def interrupted(records, file, **options):
        calls.append(file)
        if len(calls) == 4:  # the index, two cells, and then this
            file.write('[{"format_version": 1, "sco')
            raise KeyboardInterrupt
        dump(records, file, **options)

    monkeypatch.setattr(json, "dump", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run()
    assert len(list((tmp_path / "cells").iterdir())) == 2
    assert run()[1] == "ab"


def test_a_damaged_cell_is_recomputed(run, tmp_path):
    first, _ = run()
    cell = next((tmp_path / "cells").iterdir())
    cell.write_text(cell.read_text()[:40])
    second, fitted = run()
    assert len(fitted) == 1
    assert second["score"].equals(first["score"])


def test_names_stay_text_and_pandas_reads_the_files(tmp_path):
    names = ["../a", "=1+1", "$x$", "<b>", "NA", "007", "é\n"]
    folder = tmp_path / "inner" / "results"
    models = dict.fromkeys(names, GaussianNB())
    result = compare(models, {"../../d": (X, y)}, scoring="roc_auc", cv=2, results_dir=folder)
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert {path.parent for path in files} == {folder, folder / "cells"}
    cells = pd.concat(
        pd.read_json(path, dtype=False, precise_float=True) for path in folder.glob("cells/*.json")
    )
    found = cells.set_index(["model", "fold"])["score"].to_dict()
    assert found == result.scores.set_index(["model", "fold"])["score"].to_dict()
    assert load_results(folder).table().columns.tolist() == names
    assert "<b>" not in result._repr_html_()


# A folder as release 0.1.0 left it. Never edit this: add another for a later format.
VERSION_1 = {
    "comparison.json": """[
{"format_version": 1, "dataset": "telco", "model": "forest", "fold": 0, "metric": "roc_auc",
 "n_train": 80, "n_test": 20, "prefit": false, "cell": "0a", "metric_key": "1b"},
{"format_version": 1, "dataset": "telco", "model": "forest", "fold": 1, "metric": "roc_auc",
 "n_train": 79, "n_test": 21, "prefit": false, "cell": "0b", "metric_key": "1b"},
{"format_version": 1, "dataset": "telco", "model": "svm", "fold": 0, "metric": "roc_auc",
 "n_train": 80, "n_test": 20, "prefit": true, "cell": "0c", "metric_key": "1b"}]""",
    "cells/0a.json": """[
{"format_version": 1, "dataset": "telco", "model": "forest", "fold": 0, "metric": "roc_auc",
 "n_train": 80, "n_test": 20, "prefit": false, "cell": "0a", "metric_key": "an older scorer",
 "score": 0.5, "fit_time": 9.0, "shared_fit_time": 0.0, "error": null},
{"format_version": 1, "dataset": "telco", "model": "forest", "fold": 0, "metric": "roc_auc",
 "n_train": 80, "n_test": 20, "prefit": false, "cell": "0a", "metric_key": "1b",
 "score": 0.75, "fit_time": 2.0, "shared_fit_time": 1.5, "error": null}]""",
    "cells/0c.json": """[
{"format_version": 1, "dataset": "telco", "model": "svm", "fold": 0, "metric": "roc_auc",
 "n_train": 80, "n_test": 20, "prefit": true, "cell": "0c", "metric_key": "1b",
 "score": null, "fit_time": null, "shared_fit_time": null, "error": "MemoryError: full"}]""",
}


def test_format_version_1_opens(tmp_path):
    (tmp_path / "cells").mkdir()
    for name, text in VERSION_1.items():
        (tmp_path / name).write_text(text)
    expected = {
        "dataset": "telco",
        "model": ["forest", "forest", "svm"],
        "fold": [0, 1, 0],
        "metric": "roc_auc",
        "score": [0.75, np.nan, np.nan],
        "fit_time": [2.0, np.nan, np.nan],
        "shared_fit_time": [1.5, np.nan, np.nan],
        "n_train": [80, 79, 80],
        "n_test": [20, 21, 20],
        "prefit": [False, False, True],
        "error": [None, "Not run yet.", "MemoryError: full"],
    }
    assert_frame_equal(load_results(tmp_path).scores[list(expected)], pd.DataFrame(expected))


def test_what_is_written_as_version_1_has_its_fields(run, tmp_path):
    def fields(text):
        return {(name, type(value)) for name, value in json.loads(text)[0].items()}

    run()
    index, cell = (tmp_path / "comparison.json").read_text(), next(tmp_path.glob("cells/*.json"))
    assert json.loads(index)[0]["format_version"] == 1
    assert fields(index) >= fields(VERSION_1["comparison.json"])
    assert fields(cell.read_text()) >= fields(VERSION_1["cells/0a.json"])


def test_a_later_format_is_refused_and_left_alone(run, tmp_path):
    text = json.dumps([{"format_version": 99}])
    (tmp_path / "comparison.json").write_text(text)
    for action in (run, lambda: load_results(tmp_path)):
        with pytest.raises(ValueError, match=r"format version 99.*Upgrade hetens"):
            action()
    assert (tmp_path / "comparison.json").read_text() == text


def test_loading_another_folder_says_so(tmp_path):
    with pytest.raises(FileNotFoundError, match="Give the results_dir"):
        load_results(tmp_path)


def test_a_preset_is_recomputed_when_its_members_change(tmp_path, monkeypatch):
    def fits(member):
        monkeypatch.setitem(pools._POOLS, "fast", lambda: [("member", member)])
        Spy.fits.clear()
        models = {"preset": HeterogeneousEnsembleClassifier("fast", cv=2)}
        compare(models, {"d": (X, y)}, scoring="roc_auc", cv=2, results_dir=tmp_path)
        return len(Spy.fits)

    assert [fits(Spy()), fits(Spy()), fits(Spy(columns=[0, 1]))] == [6, 0, 6]

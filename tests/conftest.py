import json
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

SHARED = Path(__file__).parents[2] / "shared"


def pytest_runtest_setup():
    """Seed what ``random_state=None`` draws from: draws differ in a test, but not between runs."""
    assert callable(np.random.bit_generator.randbits), "NumPy takes its entropy from elsewhere"
    np.random.bit_generator.randbits = random.Random(0).getrandbits
    np.random.seed(0)  # noqa: NPY002


@pytest.fixture(scope="session")
def shared():
    """The folder of public data and reference values, which is not part of the project."""
    if not SHARED.is_dir():
        pytest.skip("needs the public data and reference values in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def load_set(shared):
    """A function from a public data set's name to X, y and the churn label."""

    def load(name):
        spec = json.loads((shared / "data" / "sets.json").read_text())[name]
        table = pd.read_csv(shared / "data" / spec["file"]).drop(columns=spec["drop"])
        return table, table.pop(spec["target"]), spec["pos_label"]

    return load

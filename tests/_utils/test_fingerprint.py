import sys
import threading
from functools import partial
from types import ModuleType

import numpy as np
import pandas as pd
import polars as pl
import pytest
from catboost import CatBoostClassifier
from scipy.sparse import csr_array
from scipy.stats import loguniform
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from hetens._utils.fingerprint import fingerprint
from hetens.pool import make_pool
from tests.spies import make_data

X, y = make_data(60)

NOTEBOOK = """
import functools
import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

COLUMNS, PARAMS, power, CALLS, LOG, COUNTS = [0, 1], {"depth": 2}, 5, 0, [], {"fit": 0}

@functools.cache
def helper(x):
    return x + 3

def make(shift):
    return lambda X, scale=7: X * scale + shift

class Base(TransformerMixin, BaseEstimator):
    def transform(self, X):
        return np.log(X[:, [column for column in COLUMNS]]) * self.size

class Step(Base):
    LIMIT, fits, seen, calls = 11, 0, [], []

    @property
    def size(self):
        return helper(self.LIMIT) - 13

    @staticmethod
    def floor():
        return 17

    def fit(self, X):
        global CALLS
        CALLS += 1
        Step.fits += 1
        COUNTS["fit"] += 1
        LOG.append(X)
        type(self).seen.append(X)
        self.calls.append(X)
        self.power = power
        PARAMS.update(seed=0)
        return self

model = [Step(), make(19)]
"""


def notebook(text, name="__main__"):
    namespace = {} if name is None else {"__name__": name}
    exec(text, namespace)
    return namespace["model"]


@pytest.mark.parametrize("module", ["__main__", "my_models", None])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("[0, 1]", "[0, 2]"),
        ('"depth": 2', '"depth": 3'),
        (", 5, 0", ", 6, 0"),
        ("x + 3", "x - 3"),
        ("scale=7", "scale=8"),
        ("np.log", "np.exp"),
        ("11", "12"),
        ("13", "14"),
        ("17", "18"),
        ("19", "20"),
    ],
)
def test_any_edit_to_the_users_code_changes_it(old, new, module):
    edited = NOTEBOOK.replace(old, new)
    assert fingerprint(notebook(edited, module)) != fingerprint(notebook(NOTEBOOK, module))


def test_rerunning_a_cell_does_not():
    assert fingerprint(notebook(NOTEBOOK)) == fingerprint(notebook("# A comment\n\n" + NOTEBOOK))


def test_a_list_that_the_code_extends_may_be_a_setting():
    text = "COLUMNS = [7]\ndef model(X):\n COLUMNS.append(0)\n return X[:, COLUMNS]"
    assert fingerprint(notebook(text)) != fingerprint(notebook(text.replace("7", "8")))


@pytest.mark.parametrize(
    "text",
    [
        "import own.inner\nmodel = lambda X: own.inner.shift(X)",
        "def model(X):\n from own.inner import shift\n return shift(X)",
        "__package__ = 'own'\ndef model(X):\n from .inner import shift\n return shift(X)",
        "import own.inner\nmodel = lambda X, helpers=own.inner: helpers.shift(X)",
    ],
)
def test_an_edit_to_a_helper_in_the_users_own_package_changes_it(text, monkeypatch):
    own, inner = ModuleType("own"), ModuleType("own.inner")
    own.inner = inner
    monkeypatch.setitem(sys.modules, "own", own)
    monkeypatch.setitem(sys.modules, "own.inner", inner)
    keys = []
    for step in (1, 1, 2):
        exec(f"def shift(X): return X + {step}", vars(inner))
        keys.append(fingerprint(notebook(text)))
    assert keys[0] == keys[1] != keys[2]


@pytest.mark.parametrize(
    "text",
    [
        "import pandas as pd; SHIFT = pd.Series([7]); model = lambda X: SHIFT.add(X)",
        "class Model:\n depth = 7\n def fit(self): self.depth += 1\nmodel = Model()",
    ],
)
def test_a_setting_is_not_taken_for_a_counter(text):
    assert fingerprint(notebook(text)) != fingerprint(notebook(text.replace("7", "8")))


@pytest.mark.parametrize(
    "text",
    [
        "COLUMNS = {7: 0, 8: 0}; model = lambda X: X[:, list(COLUMNS)]",
        "from functools import *; model = update_wrapper(partial(pow, 7, 8), pow)",
        "class Times:\n def __init__(self, f, *by): self.__wrapped__, self.by = f, by\n"
        " def __call__(self): pass\nmodel = Times(abs, 7, 8)",
    ],
)
def test_the_order_of_a_dict_and_the_settings_of_a_wrapper_count(text):
    swapped = text.translate(str.maketrans("78", "87"))
    assert fingerprint(notebook(text)) != fingerprint(notebook(swapped))


def frozen(seed):
    return FrozenEstimator(RandomForestClassifier(2, random_state=0).fit(*make_data(60, seed=seed)))


@pytest.mark.parametrize(
    "make",
    [
        lambda v: np.r_[np.zeros(2000), v, np.zeros(2000)],
        lambda v: np.zeros(4).reshape(v, -1),
        lambda v: pd.DataFrame({"a": ["x", None, [1, "1"][v - 1]]}),
        lambda v: pd.DataFrame({f"a{v}": [1]}),
        lambda v: pd.DataFrame({"a": pd.Categorical(["x", "y"], ["x", "y"][:: 3 - 2 * v])}),
        lambda v: pd.DataFrame({"a": pd.array([v, None], "Int64")}),
        lambda v: pd.DataFrame({"a": pd.to_datetime([f"2020-01-0{v}"], utc=True)}),
        lambda v: pl.DataFrame({"a": ["x", None, str(v)]}),
        lambda v: csr_array(np.eye(3, k=v)),
        lambda v: ["some text", "more " * v],
        lambda v: make_scorer(fbeta_score, beta=v),
        lambda v: FunctionTransformer(partial(np.power, v)),
        lambda v: FunctionTransformer([np.log, np.exp][v - 1]),
        lambda v: StandardScaler().set_output(transform=["default", "pandas"][v - 1]),
        lambda v: CatBoostClassifier(cat_features=[v]),
        lambda v: make_pool("paper", n_candidates=v),
        lambda v: [threading.Lock(), v],
        lambda v: {"unpicklable": v}.values(),
        frozen,
    ],
)
def test_it_follows_content_and_not_identity(make):
    assert fingerprint(make(1)) == fingerprint(make(1)) != fingerprint(make(2))


def test_layout_and_workers_do_not_count():
    assert fingerprint(X) == fingerprint(np.asfortranarray(X))
    by_column = pd.concat([pd.Series(column, name=i) for i, column in enumerate(X.T)], axis=1)
    assert fingerprint(pd.DataFrame(X)) == fingerprint(by_column)
    busy = RandomForestClassifier(n_jobs=4, verbose=1)
    assert fingerprint(busy) == fingerprint(RandomForestClassifier())


def test_a_distribution_counts_without_its_generator():
    first, second = loguniform(1, 10), loguniform(1, 10)
    second.random_state = 5  # as another process's global generator would differ
    assert fingerprint(first) == fingerprint(second) != fingerprint(loguniform(1, 20))

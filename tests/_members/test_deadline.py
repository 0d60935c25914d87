"""A booster can be stopped at any moment, without a crash or a printed traceback."""

import time
from contextlib import suppress
from functools import partial

import numpy as np
import pytest

from hetens._members.deadline import OutOfTime, run_until
from hetens._members.recipe import prepare
from hetens._utils.labelled_rows import LabelledRows
from tests.boosters import BOOSTERS, booster, customers

X, y = customers(1000)
ROWS = LabelledRows(np.arange(2), y, 1)


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("kind", BOOSTERS)
def test_a_fit_is_whole_or_out_of_time(kind, capfd):
    fit = partial(prepare(booster(kind), ROWS, 0).fit, X, ROWS)
    expected, start = fit().predict_proba(X), time.time()
    fit()
    for seconds in np.linspace(0, time.time() - start, 40):
        with suppress(OutOfTime):
            model = run_until(time.time() + seconds, fit)
            np.testing.assert_array_equal(model.predict_proba(X), expected)
    assert capfd.readouterr().err == ""

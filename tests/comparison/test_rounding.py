"""Results that must not hang on the last bit of a float."""

import numpy as np
import pandas as pd
import pytest

from hetens.comparison import bayesian_correlated_t_test, bayesian_signed_rank_test


@pytest.mark.parametrize(
    ("test", "leads"),
    [(bayesian_signed_rank_test, [1, 1, -1, 2, 1]), (bayesian_correlated_t_test, [1] * 5)],
)
def test_a_lead_on_the_edge_of_the_rope_counts_the_same_at_any_level(test, leads):
    rng, found = np.random.default_rng(0), []
    options = {"random_state": 0} if test is bayesian_signed_rank_test else {}
    for percents in rng.integers(55, 95, (6, 5)):
        table = pd.DataFrame({"a": percents / 100, "b": (percents - leads) / 100})
        found.append(test(table, "a", "b", **options).p_first_better)
    assert np.ptp(found) == 0

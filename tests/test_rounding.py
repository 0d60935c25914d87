"""Results that must not hang on the last bit of a float, or on a hard label taken for a score."""

import numpy as np
import pandas as pd
import pytest

from hetens.calibration import CALIBRATORS
from hetens.comparison import bayesian_correlated_t_test, bayesian_signed_rank_test
from hetens.metrics import gains_curve, h_measure, lift_curve, lift_score, top_decile_lift


@pytest.mark.parametrize(
    "metric", [gains_curve, h_measure, lift_curve, lift_score, top_decile_lift]
)
def test_ranking_metrics_refuse_hard_labels(metric):
    with pytest.raises(ValueError, match="hard labels"):
        metric([0, 1, 1, 0], [0, 1, 0, 0])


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


@pytest.mark.parametrize("name", CALIBRATORS)
@pytest.mark.parametrize("scores", [[0.3], [0.0], [-7.0], [0.3, 0.1 + 0.2]])
def test_constant_scores_calibrate_to_the_base_rate_everywhere(name, scores):
    calibrator = CALIBRATORS[name]().fit(np.resize(scores, 200), np.arange(200) < 60)
    np.testing.assert_allclose(calibrator.predict([-9, 0, 1]), 0.3, atol=0.01)

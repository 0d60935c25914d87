"""The bootstrap's quick scores, against the scorers on the rows that it drew."""

import numpy as np
import pytest

from hetens._rows.labelled import LabelledRows
from hetens._scoring.any_scorer import Blend
from hetens._scoring.resampling import Bootstrap
from hetens.metrics import get_scorer


@pytest.mark.parametrize("n_rows", [150, 6000])
@pytest.mark.parametrize(
    "name",
    [
        *("roc_auc", "accuracy", "f1", "neg_log_loss", "neg_brier_score", "top_decile_lift"),
        *("h_measure", "mpc", "empc", "empb", "average_precision"),
    ],
)
def test_each_resample_scores_as_its_rows_would(name, n_rows):
    rng = np.random.default_rng(n_rows)
    risk = rng.uniform(0.01, 0.99, n_rows).round(1 if n_rows < 1000 else 9).clip(0.01, 0.99)
    codes = (rng.random(n_rows) < risk).astype(int)
    given = {"sample_weight": rng.uniform(1, 3, n_rows), "clv": rng.uniform(50, 500, n_rows)}
    rows = LabelledRows(
        np.arange(2), codes, 1, given | {"groups": rng.integers(n_rows, size=n_rows)}
    )
    bootstrap, scorer = Bootstrap(rows, 4, 0), get_scorer(name)
    _, found = bootstrap.scores(risk[:, None], scorer)
    for counts, score in zip(bootstrap.counts[1:], found[:, 0], strict=True):
        drawn = np.repeat(np.arange(n_rows), counts[bootstrap.units].astype(int))
        own = {key: values[drawn] for key, values in given.items()}
        expected = scorer(Blend(np.arange(2), 1), risk[drawn, None], codes[drawn], **own)
        assert score == pytest.approx(expected, rel=1e-6 if n_rows < 1000 else 3e-3)

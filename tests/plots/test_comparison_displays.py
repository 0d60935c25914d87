from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from hetens.comparison import bayesian_correlated_t_test, critical_difference
from hetens.plots import CriticalDifferenceDisplay, RopeSimplexDisplay

ODD_NAMES = [r"$\nonesuch$", "_hidden", "<b> and a name that goes on and on"]


def scores(n_models, n_datasets=8, noise=0.02):
    names = [*ODD_NAMES, *(f"model {i}" for i in range(3, n_models))]
    values = np.random.default_rng(0).normal(0, noise, (n_datasets, n_models))
    return pd.DataFrame(values + np.linspace(0.85, 0.8, n_models), columns=names)


def assert_legible(display):
    display.figure_.canvas.draw()
    boxes = [text.get_window_extent() for text in display.ax_.texts]
    frame = display.figure_.bbox
    assert all(frame.contains(*box.min) and frame.contains(*box.max) for box in boxes)
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


@pytest.mark.parametrize("n_models", [3, 33])
def test_a_bar_joins_exactly_the_pairs_that_do_not_differ(n_models):
    table = scores(n_models)
    families = {name: ODD_NAMES[i % 3] for i, name in enumerate(table)}
    display = CriticalDifferenceDisplay.from_scores(table, families=families)
    ranks = stats.rankdata(-table, axis=1).mean(axis=0)
    spans = [bar.get_xdata() for bar in display.bars_]
    for a, b in combinations(np.sort(ranks), 2):
        is_joined = any(low <= a and b <= high for low, high in spans)
        assert is_joined == (b - a <= critical_difference(n_models, 8))
    assert not any(set(a) >= set(b) for a, b in combinations(display.groups_, 2))
    labels = [text.get_text() for text in display.ax_.texts]
    for name, rank in zip(table, ranks, strict=True):
        assert {f"{name}  {rank:.2f} ", f" {rank:.2f}  {name}"} & set(labels)
    assert {text.get_text() for text in display.ax_.get_legend().get_texts()} == set(ODD_NAMES)
    assert_legible(display)


def test_no_bar_when_every_pair_differs():
    display = CriticalDifferenceDisplay.from_scores(scores(3, 30, noise=0))
    assert display.groups_ == display.bars_ == []


def test_one_bar_when_all_are_the_same():
    _, ax = plt.subplots()
    display = CriticalDifferenceDisplay.from_scores(scores(3) * 0, ax=ax)
    assert display.groups_ == [ODD_NAMES]
    assert display.ax_ is ax


def test_a_dropped_data_set_does_not_count():
    table = scores(3)
    table.iloc[0, 0] = np.nan
    with pytest.warns(UserWarning, match="Left out"):
        display = CriticalDifferenceDisplay.from_scores(table, on_missing="drop_datasets")
    assert display.critical_difference == critical_difference(3, 7)


def test_the_diagram_takes_losses_and_refuses_gaps_and_one_data_set():
    table = scores(5)
    of_loss = CriticalDifferenceDisplay.from_scores(1 - table, lower_is_better=True)
    assert of_loss.groups_ == CriticalDifferenceDisplay.from_scores(table).groups_
    with pytest.raises(ValueError, match="Scores are missing: 'failed'"):
        CriticalDifferenceDisplay.from_scores(table.assign(failed=np.nan))
    with pytest.raises(ValueError, match="at least two data sets"):
        CriticalDifferenceDisplay.from_scores(table[:1])


@pytest.mark.parametrize(
    ("first", "second", "outcome"),
    [(0, 2, f"{ODD_NAMES[0]} is better"), (2, 1, "_hidden is better"), (2, 2, "Equivalent")],
)
def test_the_draws_lie_at_the_corner_that_names_their_outcome(first, second, outcome):
    table = scores(3, noise=0.002)
    display = RopeSimplexDisplay.from_scores(table, ODD_NAMES[first], ODD_NAMES[second])
    counts = display.density_.get_array()
    assert counts.sum() == len(display.result.samples)
    centre = np.average(display.density_.get_offsets(), axis=0, weights=counts)
    nearest = min(display.ax_.texts, key=lambda text: np.hypot(*(text.get_position() - centre)))
    assert nearest.get_text().startswith(outcome)
    assert float(nearest.get_text().split("\n")[-1].rstrip("%")) > 99
    assert_legible(display)


def test_the_simplex_needs_samples():
    result = bayesian_correlated_t_test(scores(3), *ODD_NAMES[:2])
    with pytest.raises(ValueError, match="Only bayesian_signed_rank_test"):
        RopeSimplexDisplay(result).plot()

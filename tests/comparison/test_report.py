import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from hetens import comparison
from hetens.comparison import ComparisonResult, make_report

MODELS = ["<b>", "$x$", "=1+1"]
FAMILIES = {"old": MODELS[:2], "<i>": MODELS[2:]}
SECTORS = {"p": "telecom", "q": "telecom", "r": "banking", "s": "banking"}


@pytest.fixture(scope="module")
def tidy():
    levels = {"dataset": SECTORS, "model": MODELS, "fold": range(5), "metric": ["roc_auc", "empc"]}
    index = pd.MultiIndex.from_product(levels.values(), names=list(levels))
    table = index.to_frame(index=False)
    noise = np.random.default_rng(0).normal(0, 0.015, len(table))
    scale = np.where(table["metric"] == "empc", 20, 1)
    return table.assign(score=(0.8 + 0.012 * table["model"].map(MODELS.index) + noise) * scale)


@pytest.fixture(scope="module")
def report(tidy):
    return ComparisonResult(tidy).report(families=FAMILIES, sectors=SECTORS)


@pytest.mark.parametrize("metric", ["roc_auc", "empc"])
def test_the_report_holds_what_the_statistics_give(tidy, report, metric):
    ranks, scores = (t[metric].droplevel("family") for t in (report.ranks, report.mean_scores))
    tests = comparison.compare_with_best(tidy, metric)
    assert ranks["rank"].to_dict() == tests["rank"].to_dict()
    assert ranks["pvalue"].to_dict() == tests["adjusted_pvalue"].to_dict()
    assert tuple(report.friedman.loc[metric]) == comparison.friedman_test(tidy, metric)
    by_family = comparison.average_ranks(tidy, metric, families=FAMILIES)
    assert report.family_ranks[metric].to_dict() == by_family.to_dict()
    by_sector = comparison.average_ranks(tidy, metric, sectors=SECTORS)
    for sector, own in by_sector.items():
        assert set(report.best.loc[metric, sector].split(", ")) == set(own.index[own == own.min()])
    tau = comparison.sector_agreement(tidy, metric, sectors=SECTORS)
    assert_frame_equal(report.sector_agreement.loc[metric], tau)
    for model in MODELS:
        own = tidy[(tidy["model"] == model) & (tidy["metric"] == metric)]
        rope = comparison.bayesian_signed_rank_test(tidy, tests.index[0], model, metric)
        expected = [own["score"].mean(), rope.p_equivalent, rope.p_first_better]
        assert scores.loc[model].tolist() == pytest.approx(expected)


def test_the_best_family_and_model_come_first(report):
    assert report.ranks.index.tolist() == [("<i>", "=1+1"), ("old", "$x$"), ("old", "<b>")]


def test_it_displays_with_names_as_text_and_pickles(report):
    html = pickle.loads(pickle.dumps(report))._repr_html_()
    assert html.count("<table") == 7
    assert "&lt;b&gt;" in html
    assert "<b>" not in html
    assert "<i>" not in html
    assert "tex2jax_ignore" in html
    assert "empc: against '=1+1', with a ROPE of 0.01, on 0.5 + 0.5" in repr(report)


def test_one_data_set_gets_the_correlated_tests(tidy):
    one = tidy.query("dataset == 'p' and metric == 'roc_auc'")
    report = make_report(one)
    assert report.friedman is None
    best, _, worst = report.ranks.index
    raw = {
        pair: comparison.correlated_t_test(one, *pair).pvalue for pair in combinations(MODELS, 2)
    }
    adjusted = dict(zip(raw, comparison.adjust_pvalues(list(raw.values()), "holm"), strict=True))
    assert report.ranks.loc[worst, ("roc_auc", "pvalue")] == pytest.approx(adjusted[worst, best])
    expected = comparison.bayesian_correlated_t_test(one, best, worst).p_equivalent
    assert report.mean_scores.loc[worst, ("roc_auc", "p_equivalent")] == pytest.approx(expected)


def test_a_failed_model_is_named_and_left_out_of_every_metric(tidy):
    with pytest.warns(UserWarning, match="Left out"):
        report = make_report(tidy[1:])
    assert "<b>" not in report.ranks.index
    assert report.notes[0] == "Left out ['<b>'], since scores are missing: '<b>' on ['p']."


def test_a_metric_that_can_be_negative_waits_for_its_rope(tidy):
    losses = tidy.query("metric == 'roc_auc'").assign(metric="neg_log_loss")
    report = make_report(losses)
    assert report.mean_scores.columns.tolist() == [("neg_log_loss", "score")]
    assert "need a rope" in report.notes[-1]
    wide = make_report(losses, rope={"neg_log_loss": 0.5}).mean_scores
    assert (wide["neg_log_loss", "p_equivalent"] == 1).all()
    with pytest.raises(ValueError, match="Set metric to one of"):
        make_report(losses, rope={"log_loss": 0.5})


def test_identical_models_leave_no_nan(tidy):
    report = make_report(tidy.assign(score=0.5), sectors=SECTORS)
    assert "NaN" not in repr(report)
    assert report.best.loc["empc", "all"] == ", ".join(MODELS)


def test_one_model_gets_intervals_at_the_level_that_the_note_names():
    scores = {"a": [0.8, 0.9, 0.7]}
    assert "Its 99.9% t-intervals" in make_report(scores, alpha=0.001).notes[-1]
    with pytest.raises(ValueError, match="alpha"):
        make_report(scores, alpha=5)

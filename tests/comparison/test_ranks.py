from math import comb
from types import MappingProxyType

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal, assert_series_equal
from scipy import stats

from hetens.comparison import (
    adjust_pvalues,
    average_ranks,
    compare_ranks,
    compare_with_best,
    critical_difference,
    friedman_test,
    metric_agreement,
    rom_critical_values,
    sector_agreement,
)

AUC = pd.DataFrame(
    [[0.9, 0.8, 0.7, 0.6], [0.8, 0.8, 0.6, 0.7], [0.6, 0.9, 0.8, 0.7]],
    index=["mobile", "fixed", "bank"],
    columns=["a", "b", "c", "d"],
)
TIDY = (
    AUC.rename_axis("dataset").reset_index().melt("dataset", var_name="model", value_name="score")
)
SECTORS = {"telecom": ["mobile", "fixed"], "banking": ["bank"]}


@pytest.mark.parametrize("scores", [AUC, TIDY, AUC.to_dict("list"), pl.from_pandas(TIDY)])
def test_average_ranks_worked_on_paper(scores):
    expected = {"b": 4.5 / 3, "a": 6.5 / 3, "c": 9 / 3, "d": 10 / 3}
    ranks = average_ranks(scores)
    assert ranks.to_dict() == pytest.approx(expected)
    assert ranks.index.tolist() == list(expected)


def test_ranks_by_family_and_sector():
    families = {"a": "new", "b": "new", "c": "old", "d": "old", "absent": "other"}
    ranks = average_ranks(AUC, families=families, sectors=SECTORS)
    assert ranks.index.tolist() == ["new", "old"]
    assert ranks.columns.tolist() == ["all", "telecom", "banking"]
    assert_allclose(ranks, [[11 / 6, 1.5, 2.5], [19 / 6, 3.5, 2.5]])


def test_folds_are_averaged_first_and_rounding_breaks_no_tie():
    tidy = {"model": [*"aabb"], "fold": [0, 1, 0, 1], "score": [0.1, 0.2, 0.15, 0.15]}
    assert average_ranks(tidy).tolist() == [1.5, 1.5]
    assert average_ranks(tidy | {"score": [0.51, 0.0, 0.5, 0.1]}).to_dict() == {"b": 1, "a": 2}


def test_a_loss_gives_the_same_ranks_and_control():
    assert_series_equal(average_ranks(1 - AUC, lower_is_better=True), average_ranks(AUC))
    assert_frame_equal(compare_with_best(1 - AUC, lower_is_better=True), compare_with_best(AUC))


@pytest.mark.parametrize("seed", range(8))
def test_friedman_agrees_with_scipy(seed):
    rng = np.random.default_rng(seed)
    scores = rng.random((rng.integers(3, 15), rng.integers(3, 9))).round(1 + seed % 2 * 5)
    assert_allclose(friedman_test(scores), stats.friedmanchisquare(*scores.T))


def test_identical_models_do_not_differ():
    same = AUC.assign(b=AUC["a"], c=AUC["a"], d=AUC["a"])
    assert friedman_test(same) == (0, 1)
    assert (compare_with_best(same)[["pvalue", "adjusted_pvalue"]] == 1).all(axis=None)
    assert (sector_agreement(same, sectors=SECTORS) == 1).all(axis=None)


@pytest.mark.parametrize("alpha", [0.01, 0.05, 0.3])
def test_roms_critical_values_follow_the_recurrence(alpha):
    c = {1: alpha, 2: alpha / 2}
    for i in range(3, 121):
        total = sum(alpha**j for j in range(1, i))
        c[i] = (total - sum(comb(i, j) * c[j + 1] ** (i - j) for j in range(1, i - 1))) / i
    assert_allclose(rom_critical_values(120, alpha), list(c.values()), rtol=1e-12)


def test_roms_multipliers():
    assert_allclose(0.05 / rom_critical_values(5), [1, 2, 2.963, 3.933, 4.905], atol=5e-4)


@pytest.mark.parametrize("seed", range(20))
def test_adjusted_pvalues_reject_as_the_stepwise_procedures_do(seed):
    p = (np.random.default_rng(seed).random(7) ** 2 / 8).round(3)
    passed = np.sort(p)[::-1][np.sort(p)[::-1] <= rom_critical_values(7)]
    assert_array_equal(adjust_pvalues(p) <= 0.05, p <= passed.max(initial=-1))
    failed = np.sort(p)[np.sort(p) > 0.05 / np.arange(7, 0, -1)]
    assert_array_equal(adjust_pvalues(p, "holm") <= 0.05, p < failed.min(initial=2))


def test_adjust_pvalues_takes_any_length_and_keeps_names():
    assert adjust_pvalues([]).shape == (0,)
    assert adjust_pvalues(pd.Series({"a": 0.6, "b": 0.7}), "holm").to_dict() == {"a": 1, "b": 1}
    assert np.isfinite(adjust_pvalues(np.linspace(0, 1, 2000))).all()


@pytest.mark.parametrize("metric", ["auc", "tdl", "acc", "f1", "empc"])
def test_the_papers_ranks_give_its_verdicts(shared, metric):
    paper = pd.read_csv(shared / "reference" / "paper_table6.csv", index_col="classifier")
    printed = paper[f"{metric}_p"].dropna()
    ours = compare_ranks(paper[f"{metric}_rank"], 11).query("not is_control")
    assert len(printed) == 32
    assert ours["significant"].to_dict() == (printed < 0.05).to_dict()
    assert (ours["adjusted_pvalue"] <= printed[ours.index] + 0.001).all()


def test_published_ranks_worked_on_paper():
    # With 5 models on 20 data sets the standard error is sqrt(5 * 6 / (6 * 20)) = 0.5, so z is
    # 2, 2.2, 2.8 and 3. A table of the normal distribution gives the p-values.
    ranks = {"a": 2.0, "b": 3.0, "c": 3.1, "d": 3.4, "e": 3.5}
    rom, holm = (compare_ranks(ranks, 20, method=m).drop("a") for m in ("rom", "holm"))
    assert_allclose(rom["pvalue"], [0.04550, 0.02781, 0.00511, 0.00270], atol=1e-5)
    # Rom multiplies by 1, 2, 2.963 and 3.933, and steps up: "c" takes the p-value of "b".
    # None is below Friedman's, whose statistic is 8 * 1.42 = 11.36 on 4 degrees of freedom.
    assert_allclose(rom["adjusted_pvalue"], [0.0455, 0.0455, 0.0228, 0.0228], atol=1e-4)
    # Holm steps down: "b" takes the p-value of "c", and neither is significant.
    assert_allclose(holm["adjusted_pvalue"], [0.0556, 0.0556, 0.0228, 0.0228], atol=1e-4)
    assert rom["significant"].all()
    assert holm["significant"].tolist() == [False, False, True, True]


@pytest.mark.parametrize("method", ["rom", "holm"])
def test_independent_true_nulls_are_rejected_at_the_level(method):
    draws = np.random.default_rng(0).random((4000, 6))
    rate = np.mean([adjust_pvalues(p, method).min() <= 0.05 for p in draws])
    assert rate == pytest.approx(0.05, abs=0.01)  # three standard errors


def test_without_real_differences_the_error_rate_stays_at_its_level():
    errors = []
    for scores in np.random.default_rng(0).random((500, 11, 33)):
        ranks = stats.rankdata(scores, axis=1).mean(axis=0)
        table = compare_ranks(ranks, 11)
        naive = adjust_pvalues(table["pvalue"].to_numpy()[1:]).min() <= 0.05
        errors.append([table["significant"].any(), naive])
    ours, without_friedman = np.mean(errors, axis=0)
    assert 0.01 < ours <= 0.05
    assert without_friedman > 0.15


def test_compare_with_best_follows_equation_4():
    table = compare_with_best(AUC, control="c", method="holm").loc[["a", "b", "d"]]
    z = (np.array([6.5, 4.5, 10]) - 9) / 3 / np.sqrt(4 * 5 / (6 * 3))
    assert_allclose(table["z"], z)
    a, b, _ = 2 * stats.norm.sf(abs(z))
    assert_allclose(table["adjusted_pvalue"], [2 * a, 3 * b, 2 * a])
    assert (compare_with_best(AUC)["adjusted_pvalue"] >= friedman_test(AUC).pvalue).all()


def test_critical_difference_matches_the_normal_range():
    assert critical_difference(2, 9) == pytest.approx(1.959964 / 3)
    ranges = np.ptp(np.random.default_rng(0).normal(size=(40_000, 33)), axis=1)
    expected = np.quantile(ranges, 0.9) * np.sqrt(33 * 34 / (12 * 6))
    assert critical_difference(33, 6, alpha=0.1) == pytest.approx(expected, rel=0.01)


def test_agreement_is_kendalls_tau_of_average_ranks():
    tau = stats.kendalltau([1.25, 1.75, 3.5, 3.5], [4, 1, 2, 3]).statistic
    assert sector_agreement(AUC, sectors=SECTORS).loc["telecom", "banking"] == pytest.approx(tau)
    both = pd.concat([TIDY.assign(metric="auc"), TIDY.assign(metric="loss", score=-TIDY["score"])])
    assert metric_agreement(both).loc["auc", "loss"] == pytest.approx(-1)
    assert metric_agreement(both, lower_is_better="loss").loc["auc", "loss"] == pytest.approx(1)
    with pytest.raises(ValueError, match=r"Set metric to one of \['auc', 'loss'\]"):
        friedman_test(both)


@pytest.mark.parametrize(
    "gappy",
    [
        AUC.mask(AUC == 0.9).assign(b=AUC["b"]),
        TIDY[1:],
        pd.concat([TIDY.assign(fold=0), TIDY[1:].assign(fold=1)]),
    ],
    ids=["nan", "absent", "one fold absent"],
)
def test_a_missing_score_is_never_silently_ranked_or_dropped(gappy):
    for statistic in (average_ranks, friedman_test, compare_with_best, metric_agreement):
        with pytest.raises(ValueError, match=r"missing: 'a' on \['mobile'\]"):
            statistic(gappy)
    with pytest.warns(UserWarning, match=r"Left out \['a'\]"):
        ranks = average_ranks(gappy, on_missing="drop_models")
    assert ranks.to_dict() == average_ranks(AUC.drop(columns="a")).to_dict()
    with pytest.warns(UserWarning, match=r"Left out \['mobile'\]"):
        ranks = average_ranks(gappy, on_missing="drop_datasets")
    assert ranks.to_dict() == average_ranks(AUC.drop("mobile")).to_dict()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: friedman_test(TIDY.rename(columns={"dataset": "fold"})), "correlated_t_test"),
        (lambda: friedman_test(AUC.rename_axis("fold")), "must be one dataset"),
        (lambda: friedman_test(AUC[["a"]]), "at least two models"),
        (lambda: average_ranks(AUC.reset_index()), r"\['index'\] are not numbers"),
        (lambda: average_ranks(pd.concat([TIDY, TIDY])), "more than one score"),
        (lambda: average_ranks(AUC * np.inf), "none infinite"),
        (lambda: average_ranks(AUC, families={"a": "x"}), r"does not for \['b', 'c', 'd'\]"),
        (lambda: average_ranks(AUC, sectors={"all": AUC.index}), "Choose another name"),
        (lambda: average_ranks(AUC, on_missing="drop"), "on_missing must be"),
        (lambda: average_ranks(AUC * np.nan, on_missing="drop_models"), "Nothing is left"),
        (lambda: compare_with_best(AUC, control="z"), "control must be"),
        (lambda: compare_with_best(AUC, alpha=5), "alpha must be"),
        (lambda: compare_ranks({"a": 1.0, "b": 1.2}, 5), "every model that was ranked"),
        (lambda: adjust_pvalues([0.1, np.nan]), "none of them missing"),
        (lambda: adjust_pvalues([0.1], "hommel"), "'rom' or 'holm'"),
    ],
)
def test_bad_input_names_the_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_named_pvalues_keep_their_names():
    assert adjust_pvalues({"a": 0.04, "b": 0.01}, "holm").to_dict() == {"a": 0.04, "b": 0.02}
    assert adjust_pvalues(MappingProxyType({"a": 0.04})).to_dict() == {"a": 0.04}

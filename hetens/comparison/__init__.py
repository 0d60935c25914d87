"""Compare classifiers: nested cross-validation, and statistical tests on its scores."""

from hetens._utils.public import publish as _publish
from hetens.comparison._compare import compare
from hetens.comparison._friedman import (
    SignificanceResult,
    compare_ranks,
    compare_with_best,
    critical_difference,
    friedman_test,
)
from hetens.comparison._multiple_tests import adjust_pvalues, rom_critical_values
from hetens.comparison._ranks import average_ranks, metric_agreement, sector_agreement
from hetens.comparison._report import ComparisonReport, make_report
from hetens.comparison._results import ComparisonResult, load_results
from hetens.comparison._two_models import (
    RopeResult,
    bayesian_correlated_t_test,
    bayesian_signed_rank_test,
    correlated_t_test,
)

__all__ = [
    "ComparisonReport",
    "ComparisonResult",
    "RopeResult",
    "SignificanceResult",
    "adjust_pvalues",
    "average_ranks",
    "bayesian_correlated_t_test",
    "bayesian_signed_rank_test",
    "compare",
    "compare_ranks",
    "compare_with_best",
    "correlated_t_test",
    "critical_difference",
    "friedman_test",
    "load_results",
    "make_report",
    "metric_agreement",
    "rom_critical_values",
    "sector_agreement",
]

_publish(__name__)

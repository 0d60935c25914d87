"""Lead from each public docstring to its page of the manual, and to the names that go with it."""

import re
import sys
from inspect import cleandoc
from types import ModuleType

# Package, then page of the manual, then groups of names. Each name links to the rest of its group.
# The names after "|" are linked to, and do not link back. Those of other packages have a dot.
_GROUPS = {
    "calibration": {
        "calibration": [
            "BinnedForestCalibrator SigmoidCalibrator IsotonicCalibrator get_calibrator",
            "OneVsRestCalibrator | BinnedForestCalibrator",
        ],
    },
    "campaign": {
        "profit": ["plan_campaign CampaignPlan Offer", "CampaignScorer campaign_profit | Offer"],
        "campaign_loop": ["evaluate_campaign next_accept_rates | plan_campaign"],
    },
    "classifiers": {
        "classifiers": [
            "LogitLeafClassifier LogisticModelTreeClassifier",
            "AlternatingDecisionTreeClassifier RuleEnsembleClassifier",
            "RotationForestClassifier ImprovedBalancedForestClassifier UniformSubsampledClassifier",
            "SymmetricBoostingClassifier GatedNetworkClassifier LearnedKernelClassifier"
            " | pool.make_pool",
        ],
        "bayesian_network": ["BayesianNetworkClassifier | preprocessing.MarkovBlanketSelector"],
        "profit": ["CSBoostClassifier | campaign.plan_campaign metrics.expected_cost_loss_churn"],
    },
    "comparison": {
        "comparison": [
            "compare load_results ComparisonResult | make_report",
            "make_report ComparisonReport | compare",
            "average_ranks sector_agreement metric_agreement",
            "friedman_test compare_with_best compare_ranks | critical_difference",
            "critical_difference | compare_with_best plots.CriticalDifferenceDisplay",
            "adjust_pvalues rom_critical_values",
            "bayesian_signed_rank_test bayesian_correlated_t_test RopeResult | correlated_t_test",
            "correlated_t_test SignificanceResult | bayesian_correlated_t_test friedman_test",
        ],
    },
    "datasets": {"getting_started": ["make_churn | .HeterogeneousEnsembleClassifier"]},
    "ensemble": {
        "ensemble": [
            "HeterogeneousEnsembleClassifier | pool.make_pool selectors.get_selector "
            "inspection.cross_validate_blend inspection.explain campaign.plan_campaign",
            "FittedBlend | .HeterogeneousEnsembleClassifier pool.FittedPool",
        ],
    },
    "exceptions": {
        "ensemble": [
            "HetensWarning DataWarning FitFailedWarning SettingWarning UnreliableResultWarning",
        ],
        "leakage": ["LeakageWarning | HetensWarning"],
        "tables": ["ShiftWarning ShiftError | inspection.check_drift"],
    },
    "inspection": {
        "inspection": ["cross_validate_blend evaluate check_drift", "explain Explanation"],
    },
    "metrics": {
        "metrics": [
            "Scorer get_scorer get_scorer_names default_params score_blends",
            "top_decile_lift lift_score lift_curve gains_curve",
            "mpc_score empc_score empb_score auepc_score | profit_curve",
            "profit_score profit_curve classification_threshold | mpc_score",
            "contact_gain expected_cost_loss_churn | campaign.plan_campaign",
            "h_measure | empc_score",
        ],
    },
    "plots": {
        "plots": [
            "ProfitCurveDisplay | BudgetDisplay metrics.profit_curve",
            "LiftCurveDisplay IncrementalLiftDisplay GainsCurveDisplay | metrics.lift_score",
            "ReliabilityDisplay | calibration.BinnedForestCalibrator",
            "MemberWeightsDisplay ConvergenceDisplay | SelectorScoresDisplay",
            "BayesianNetworkDisplay | classifiers.BayesianNetworkClassifier",
            "CriticalDifferenceDisplay RopeSimplexDisplay | comparison.compare",
        ],
        "inspection": [
            "SelectorScoresDisplay | inspection.cross_validate_blend",
            "DriversDisplay ReasonsDisplay | inspection.explain",
        ],
        "campaign_loop": [
            "BudgetDisplay AcceptRateDisplay DetectableEffectDisplay | campaign.CampaignPlan",
        ],
    },
    "pool": {
        "presets": [
            "make_pool make_preprocessor | .HeterogeneousEnsembleClassifier",
            "AveragedMLPClassifier StagedLightGBMClassifier | make_pool",
        ],
        "paper_pool": ["TunedClassifier BoundedSVC | make_pool"],
        "own_models": ["LabelEncodedClassifier NativeBooster"],
        "ensemble": ["FittedPool | .HeterogeneousEnsembleClassifier ensemble.FittedBlend"],
    },
    "preprocessing": {
        "tables": [
            "TableCleaner TableEncoder CleanTable",
            "TableProfile | TableCleaner inspection.check_drift",
        ],
        "views": ["ArithmeticEncoder CrossEncoder CategoryFrameEncoder | TableEncoder"],
        "presets": ["PiecewiseLinearEncoder LinearScoreAdder | TableEncoder"],
        "snapshots": ["PeriodSplit | comparison.compare"],
        "paper_pool": ["PaperPreprocessor MedianModeImputer DummyEncoder fisher_score"],
        "bayesian_network": ["MarkovBlanketSelector | classifiers.BayesianNetworkClassifier"],
    },
    "selectors": {
        "selectors": [
            "get_selector | BaseSelector inspection.cross_validate_blend",
            "AverageSelector WeightedAverageSelector BestMemberSelector",
            "ShrunkLikelihoodSelector BinomialLikelihoodSelector StackingSelector",
            "LawsonHansonSelector GoldfarbIdnaniSelector | BinomialLikelihoodSelector",
            "GreedySelector BaggedHillClimbingSelector | GeneticSelector",
            "GeneticSelector DifferentialEvolutionSelector MemeticSelector | GreedySelector",
            "ParticleSwarmSelector SelfOrganizingMigrationSelector SimulatedAnnealingSelector",
            "BaseSelector BaseSearchSelector BaseMetaheuristicSelector Search check_selector",
        ],
    },
}


def add_links(package: ModuleType) -> None:
    """Give a package's docstrings the "See Also" section and the "Guide" line that they lack."""
    if sys.flags.optimize > 1:  # python -OO strips docstrings
        return
    for page, groups in _GROUPS[package.__name__.removeprefix("hetens.")].items():
        for group in groups:
            members, _, others = (part.split() for part in group.partition("|"))
            for name in members:
                item = getattr(package, name)
                neighbours = [_entry(package, n) for n in members + others if n != name]
                item.__doc__ = _with_links(cleandoc(item.__doc__), page, neighbours)


def _entry(package: ModuleType, name: str) -> str:
    if "." in name:  # to describe it would import its package
        return f"hetens.{name.removeprefix('.')}"
    return f"{name} : {getattr(package, name).__doc__.splitlines()[0]}"


def _with_links(text: str, page: str, neighbours: list[str]) -> str:
    if "\nGuide: " not in text:
        if "\nNotes\n-" not in text:
            text = _insert(text, "Notes\n-----", "References|Examples")
        text = _insert(text, f"Guide: :doc:`/{page}`.", "References|Examples")
    if "\nSee Also\n-" not in text:
        text = _insert(text, "\n".join(["See Also", "--------", *neighbours]), "Notes")
    return text.replace("\nNotes\n-----\n\n", "\nNotes\n-----\n")


def _insert(text: str, paragraph: str, before: str) -> str:
    """Put a paragraph in front of the first of the sections ``before``, or else at the end."""
    section = re.search(rf"\n\n({before})\n-", text)
    place = section.start() if section else len(text)
    return f"{text[:place]}\n\n{paragraph}{text[place:]}"

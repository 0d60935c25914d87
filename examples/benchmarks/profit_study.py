"""What each way of choosing whom to contact earns on IBM's telco customers.

    python examples/benchmarks/profit_study.py [--preset default]

Prints the tables of docs/profit_study.md, in Markdown. Every decision is made without the test
fold's labels, and every list is valued with the same offer.
"""

import argparse

import numpy as np
import pandas as pd
from common import FOLDS, load_set
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from hetens import HeterogeneousEnsembleClassifier
from hetens.campaign import Offer, plan_campaign
from hetens.classifiers import CSBoostClassifier
from hetens.metrics import get_scorer
from hetens.pool import make_preprocessor

MONTHS = 12
OFFER = Offer(incentive_fraction=0.05, contact_cost=15, accept_rate=0.3)  # EMPB's defaults
LIMITS = {"No limit": 1.0, "At most a tenth of the customers": 0.1}
BASELINE = "Selection on AUC"


def fit_models(preset, X, y, clv):
    """Return the ensembles by name, which share one fitted pool, and CSBoost."""
    default = HeterogeneousEnsembleClassifier(preset, random_state=0).fit(X, y, clv=clv)
    # EMPC takes only a fixed incentive, so it gets the mean one.
    incentive = OFFER.incentive_fraction * clv.mean()
    empc = get_scorer("empc", incentive_cost=incentive, contact_cost=OFFER.contact_cost)
    ensembles = {
        BASELINE: default.with_selector("greedy", scoring="roc_auc"),
        "Selection on EMPC": default.with_selector("greedy", scoring=empc),
        "Selection on EMPB": default.with_selector("greedy", scoring="empb"),
        "Default selector": default,
    }
    booster = make_pipeline(
        make_preprocessor(preset), CSBoostClassifier(**OFFER.params, random_state=0)
    )
    return ensembles, booster.fit(X, y, csboostclassifier__clv=clv)


def contact_lists(ensembles, booster, X, clv, share):
    """Yield each policy's name, each customer's chance of a contact, and the forecast if any."""
    most = int(share * len(X))
    for name, model in ensembles.items():
        plan = plan_campaign(model, X, OFFER, clv=clv, max_contacts=most)
        yield name, plan.table["contact"].to_numpy(), plan.expected_profit
    margin = pd.Series(booster.decision_function(X))
    yield "CSBoost", (margin > 0) & (margin.rank(method="first", ascending=False) <= most), np.nan
    # With one value for all, the order of expected gains is that of the probabilities.
    plan = plan_campaign(ensembles[BASELINE], X, OFFER, clv=clv.mean(), max_contacts=most)
    yield "Ranking by probability", plan.table["contact"].to_numpy(), np.nan
    yield "Everybody" if share == 1 else "At random", np.full(len(X), share), np.nan
    yield "Nobody", np.zeros(len(X)), np.nan


def run(preset):
    X, y = load_set("telco")
    clv = MONTHS * X["MonthlyCharges"].to_numpy()
    for fold, (train, test) in enumerate(FOLDS.split(X, y)):
        models = fit_models(preset, X.iloc[train], y[train], clv[train])
        gains = OFFER.gain(y[test], clv[test])
        for limit, share in LIMITS.items():
            for policy, contact, forecast in contact_lists(*models, X.iloc[test], clv[test], share):
                yield {
                    "limit": limit,
                    "policy": policy,
                    "fold": fold,
                    "profit": np.mean(contact * gains),
                    "forecast": forecast / len(test),
                    "contacted": np.mean(contact),
                }


def print_table(results):
    print("| Policy | Contacted | Forecast | Profit | Over selection on AUC | Folds ahead |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    baseline = results.loc[results["policy"] == BASELINE, "profit"].to_numpy()
    for policy, rows in results.groupby("policy", sort=False):
        lead, forecast = rows["profit"] - baseline, rows["forecast"].mean()
        paired = [f"{lead.mean():+.2f} ± {lead.std():.2f}", f"{(lead > 0).sum()} of {len(lead)}"]
        cells = [
            policy,
            f"{rows['contacted'].mean():.0%}",
            "" if np.isnan(forecast) else f"{forecast:.2f}",
            f"{rows['profit'].mean():.2f} ± {rows['profit'].std():.2f}",
            *(["", ""] if policy == BASELINE else paired),
        ]
        print(f"| {' | '.join(cells)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--preset", default="default")
    with threadpool_limits(1):
        results = pd.DataFrame(run(parser.parse_args().preset))
    for limit, rows in results.groupby("limit", sort=False):
        print(f"### {limit}\n")
        print_table(rows)
        print()


if __name__ == "__main__":
    main()

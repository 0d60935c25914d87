"""Whether a campaign's intervals cover what they should, and what feeding a result back earns.

python examples/benchmarks/campaigns.py simulate
python examples/benchmarks/campaigns.py sets
python examples/benchmarks/campaigns.py hillstrom
python examples/benchmarks/campaigns.py speed
"""

import argparse
import time
from itertools import product

import numpy as np
import pandas as pd
from common import DATA, load_set
from scipy.special import expit
from scipy.stats.contingency import relative_risk
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

from hetens import HeterogeneousEnsembleClassifier
from hetens.campaign import Offer, evaluate_campaign, next_accept_rates, plan_campaign
from hetens.datasets import make_churn

OFFER = Offer(incentive_cost=20, contact_cost=5, accept_rate=0.3)
# What a customer is worth, from the column that says what they pay or hold.
VALUES = {
    "telco": lambda X: 12 * X["MonthlyCharges"],
    "bank": lambda X: 100 + 0.005 * X["Balance"],
    "cell2cell": lambda X: 12 * X["MonthlyRevenue"].fillna(0).clip(0),
}


def customers(n_rows, rng):
    X = rng.normal(size=(n_rows, 5))
    risk = expit(X[:, 0] + 0.6 * X[:, 1] * (X[:, 2] > 0) - 1.6)
    return X, risk, np.exp(5.3 + 0.5 * X[:, 3] + 0.5 * rng.normal(size=n_rows))


def realised(plan, churned, rng):
    """The money that arrives, when each contacted churner accepts or not by chance."""
    stays = (churned == 0) | (rng.random(len(churned)) < OFFER.accept_rate)
    gains = churned * stays * plan.table["clv"] - OFFER.incentive_cost * stays - OFFER.contact_cost
    return gains[plan.table["contact"]].sum()


def simulate(args):
    members = [LogisticRegression(), DecisionTreeClassifier(max_depth=4, min_samples_leaf=20)]
    for n_train in (500, 4000):
        hits = {}
        for seed in range(args.repeats):
            rng = np.random.default_rng(seed)
            X, risk, _ = customers(n_train, rng)
            model = HeterogeneousEnsembleClassifier(members, random_state=seed)
            model.fit(X, rng.random(n_train) < risk)
            for n_base, share in product((2000, 40_000), (0.05, 1)):
                X, risk, clv = customers(n_base, rng)
                plan = plan_campaign(model, X, OFFER, clv=clv, max_contacts=share * n_base)
                low, high = plan.interval(0.9)
                profit = realised(plan, rng.random(n_base) < risk, rng)
                hits.setdefault((n_base, share), []).append(low <= profit <= high)
        for (n_base, share), found in hits.items():
            setting = f"{n_train} training rows, {n_base} customers, at most {share:.0%} contacted"
            print(f"Forecast, {setting}: {np.mean(found):.1%}", flush=True)

    for n_control, rate in product((50, 500), (0.3, -0.2)):
        rng, hits = np.random.default_rng(0), []
        for _ in range(5 * args.repeats):
            _, risk, clv = customers(20 * n_control, rng)
            limits = {"max_contacts": 5 * n_control, "control_fraction": 0.2}
            plan = plan_campaign(risk.clip(0, 0.8), None, OFFER, clv=clv, **limits)
            own, table = plan.contacts, plan.table
            chance = table["probability"] * (1 - rate * table["contact"])
            found = evaluate_campaign(plan, chance > rng.random(len(risk)), OFFER).loc["all"]
            effects = rate * own["probability"]
            costs = OFFER.incentive_cost * (1 - chance[own.index]) + OFFER.contact_cost
            profit = (effects * own["clv"] - costs).sum()
            truth = {"effect": effects.mean(), "accept_rate": rate, "profit": profit}
            hits.append({k: found[f"{k}_low"] <= v <= found[f"{k}_high"] for k, v in truth.items()})
        covered = pd.DataFrame(hits).mean().round(3).to_dict()
        print(f"Evaluation, {n_control} controls, a rate of {rate}: {covered}", flush=True)


def sets(args):
    for name, worth in VALUES.items():
        (X, y), hits = load_set(name), []
        for seed in range(20):
            X_past, X_now, y_past, y_now = train_test_split(
                X, y, train_size=2000, random_state=seed
            )
            model = HeterogeneousEnsembleClassifier("fast", random_state=seed).fit(X_past, y_past)
            plan = plan_campaign(
                model, X_now, OFFER, clv=worth(X_now), max_contacts=len(X_now) // 5
            )
            low, high = plan.interval(0.9)
            hits.append(low <= realised(plan, y_now, np.random.default_rng(seed)) <= high)
        print(f"{name}: {sum(hits)} of 20 intervals cover the profit", flush=True)


def hillstrom(args):
    """Not visiting is churn, the women's e-mail is the offer, and no e-mail is the control."""
    trial = pd.read_csv(DATA / "hillstrom.csv.gz").query("treatment != 'Mens E-Mail'")
    contact, churned = trial["treatment"] != "No E-Mail", trial["visit"] == 0
    table = pd.DataFrame({"clv": 10.0, "contact": contact, "control": ~contact})
    offer = Offer(incentive_cost=0, contact_cost=0.25)
    segment = trial["mens"].astype(str) + trial["womens"].astype(str) + " " + trial["channel"]
    whole = evaluate_campaign(table, churned, offer).loc["all"]
    counts = [n for arm in (contact, ~contact) for n in (churned[arm].sum(), arm.sum())]
    low, high = relative_risk(*counts).confidence_interval()
    print(whole.round(5).to_string(), f"\nSciPy's acceptance rate: {1 - high:.5f} to {1 - low:.5f}")

    first, second = train_test_split(trial.index, test_size=0.5, random_state=0)
    learnt = evaluate_campaign(table.loc[first], churned, offer, by=segment)
    rates = next_accept_rates(learnt, segment[second])
    risk = pd.Series(learnt["churn_control"]["all"], second)
    plan = plan_campaign(risk, None, Offer(**offer.params | {"accept_rate": rates}), clv=10)
    groups = plan.table["contact"].map({True: "targeted", False: "left out"})
    found = evaluate_campaign(table.loc[second], churned, offer, by=groups)
    # Per customer of the whole half, had everybody in the row been contacted.
    scale = (found["n_contacts"] + found["n_control"]) / found["n_contacts"] / len(second)
    print(found.filter(like="profit").mul(scale, axis=0).round(4).to_string())
    print(f"{plan.n_contacts / len(second):.0%} are targeted.")


def speed(args):
    X, y, clv = make_churn(1_005_000, random_state=0)
    model = HeterogeneousEnsembleClassifier(random_state=0).fit(X[:5000], y[:5000])
    X, limits = X[5000:], {"budget": 2e6, "control_fraction": 0.1}
    offer, start = Offer(incentive_fraction=0.05, contact_cost=5), time.process_time()
    model.predict_proba(X)
    predicted = time.process_time()
    plan_campaign(model, X, offer, clv=clv[5000:], **limits).interval()
    planned = time.process_time()
    print(
        f"Predict {predicted - start:.1f} s; plan, with its interval, {planned - predicted:.1f} s"
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (simulate, sets, hillstrom, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--repeats", type=int, default=200)
    arguments = parser.parse_args()
    parts[arguments.part](arguments)

"""Whether the honest score is honest, and how good and quick the explanations are.

python examples/benchmarks/inspection.py simulate --repeats 100
python examples/benchmarks/inspection.py evaluate
python examples/benchmarks/inspection.py sets
python examples/benchmarks/inspection.py explain    # needs shap
"""

import argparse
import time
import tracemalloc
import warnings
from itertools import product
from math import comb

import numpy as np
import pandas as pd
from common import FOLDS, SETS, load_set
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from hetens import HeterogeneousEnsembleClassifier
from hetens.inspection import cross_validate_blend, evaluate, explain
from hetens.selectors import get_selector

# How strongly each member sees the signal, against noise of its own.
POOLS = {"40 noise": [0] * 40, "3 + 40 noise": [1.5, 1, 1] + [0] * 40, "40 weak": [0.5] * 40}


class Column:
    """A fitted member whose probability is one column of X."""

    classes_ = np.arange(2)

    def __init__(self, column):
        self.column = column

    def predict_proba(self, X):
        return np.column_stack([1 - X[:, self.column], X[:, self.column]])


def customers(strengths, n_rows, rng):
    signal = rng.normal(size=n_rows)
    noise = rng.normal(size=(n_rows, len(strengths)))
    return expit(np.outer(signal, strengths) + noise), rng.random(n_rows) < expit(
        1.5 * signal - 1.3
    )


def simulate(args):
    records = []
    for (pool, strengths), seed in product(POOLS.items(), range(args.repeats)):
        rng = np.random.default_rng(seed)
        own, test, fresh = (customers(strengths, n, rng) for n in (600, 600, 20_000))
        members = [Column(j) for j in range(len(strengths))]
        model = HeterogeneousEnsembleClassifier(
            members, cv="prefit", calibrator="sigmoid", on_shift="ignore", random_state=seed
        ).fit(*own)
        # How lucky these 600 rows are for a fixed blend. It averages 0, and takes noise out.
        luck = np.subtract(*(roc_auc_score(y, X @ strengths) for X, y in (own, fresh)))
        selectors = {"default": "auto", "de": get_selector("de", max_evals=1000)}
        for name, found in cross_validate_blend(model, selectors).iterrows():
            blend = model.with_selector(selectors[name])
            naive, truth = (roc_auc_score(y, blend.predict_proba(X)[:, 1]) for X, y in (own, fresh))
            tested = evaluate(blend.prune(), *test, scoring="roc_auc").loc["blend", "roc_auc"]
            errors = {"naive_bias": naive - truth - luck, "bias": found.score - truth - luck}
            covers = {
                "covers": found.low <= truth <= found.high,
                "evaluate_covers": tested.low <= truth <= tested.high,
            }
            records.append({"pool": pool, "selector": name} | errors | covers)
    table = pd.DataFrame(records).groupby(["pool", "selector"], sort=False)
    print(table.mean().assign(bias_error=table.bias.sem()).round(4).to_string())


def fresh_rows(args):
    """How often `evaluate` covers the score of a fixed model, for each default metric."""
    for strength, n_rows in product((0, 1.5), (200, 600)):
        rng, model, hits = np.random.default_rng(0), Column(0), []
        truth = evaluate(model, *customers([strength], 500_000, rng), n_resamples=20).iloc[0]
        truth = truth.xs("score", level=1)
        for _ in range(5 * args.repeats):
            found = evaluate(model, *customers([strength], n_rows, rng), n_resamples=400).iloc[0]
            hits.append((found.xs("low", level=1) <= truth) & (truth <= found.xs("high", level=1)))
        print(f"signal {strength}, {n_rows} rows:", pd.DataFrame(hits).mean().round(3).to_dict())


def sets(args):
    for name in SETS:
        (X, y), pairs = load_set(name), []
        for train, test in FOLDS.split(X, y):
            model = HeterogeneousEnsembleClassifier(args.preset, random_state=0)
            model.fit(X.iloc[train], y[train])
            fresh = roc_auc_score(y[test], model.predict_proba(X.iloc[test])[:, 1])
            pairs.append((cross_validate_blend(model).score.item(), fresh))
        inner, outer = np.mean(pairs, axis=0)
        print(f"{name:11} cross-fitted {inner:.4f}, outer folds {outer:.4f}: {inner - outer:+.4f}")


def exact_values(model, row, background):
    """Shapley values by their definition, from every subset of the columns."""
    n = len(row)
    subsets = np.array(list(product([False, True], repeat=n)))
    table = background.iloc[np.tile(np.arange(len(background)), len(subsets))]
    table = table.reset_index(drop=True)
    for name, is_own in zip(table, subsets.repeat(len(background), axis=0).T, strict=True):
        table[name] = table[name].mask(is_own, row[name])
    worth = model.predict_proba(table)[:, 1].reshape(len(subsets), -1).mean(axis=1)
    weights = np.array([1 / (n * comb(n - 1, size)) for size in range(n)])
    return [weights[subsets[~has].sum(axis=1)] @ (worth[has] - worth[~has]) for has in subsets.T]


def explanations(args):
    import shap

    X, y = load_set("bank")
    model = HeterogeneousEnsembleClassifier(args.preset, on_shift="ignore", random_state=0)
    model.fit(X[:8000], y[:8000])
    rows, background = X[8000:8020], X.sample(100, random_state=0)
    exact = np.array([exact_values(model, row, background) for _, row in rows.iterrows()])
    kernel = shap.KernelExplainer(
        lambda A: model.predict_proba(pd.DataFrame(A, columns=X.columns).astype(X.dtypes))[:, 1],
        background.to_numpy(),
    )
    methods = {"explain": lambda: explain(model, rows, background=background).values.to_numpy()}
    for n in (50, 100, 200, 400):
        methods[f"KernelExplainer({n})"] = lambda n=n: kernel.shap_values(
            rows.to_numpy(), nsamples=n, l1_reg=False, silent=True
        )
    for name, method in methods.items():
        start = time.process_time()
        error = np.abs(method() - exact).sum() / np.abs(exact).sum()
        seconds = (time.process_time() - start) / len(rows)
        print(f"{name:22} {1000 * seconds:6.1f} ms a customer, error {error:.1%}")
    for n_rows in (200, 2000):
        tracemalloc.start()
        explain(model, X[:n_rows], background=background)
        print(f"{n_rows} customers: a peak of {tracemalloc.get_traced_memory()[1] / 2**20:.0f} MB")
        tracemalloc.stop()


if __name__ == "__main__":
    parts = {"simulate": simulate, "evaluate": fresh_rows, "sets": sets, "explain": explanations}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--repeats", type=int, default=100)
    parser.add_argument("--preset", default="default")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)  # a pool of noise gives selectors nothing to find
    parts[arguments.part](arguments)

"""Models whose risk is a known formula, and a table with all that an export could misread."""

import numpy as np
import pandas as pd
from scipy.special import expit

FEE, PLAN = 'the "fee"', "plan's; DROP TABLE t --"
PLANS = ["O'Brien", 'say "hi"', "a\\b", "100%", "Straße", "ÉTÉ", "One year", ":cell", "Unknown"]


class Formula:
    def __init__(self, log_odds, classes=(0, 1), churn=1):
        self.log_odds, self.classes_, self.pos_label_ = log_odds, np.array(classes), churn

    def predict_proba(self, X):
        risk = expit(np.nan_to_num(np.asarray(self.log_odds(X), dtype=float)))
        is_first = self.classes_[0] == self.pos_label_
        return np.column_stack([risk, 1 - risk] if is_first else [1 - risk, risk])


def awkward_table(n_rows, seed, *, snapshot=None):
    rng = np.random.default_rng(seed)

    def days(most):
        return pd.Timestamp("2024-01-01") - pd.to_timedelta(rng.uniform(0, most, n_rows), "D")

    X = pd.DataFrame(
        {
            FEE: rng.lognormal(3, 0.7, n_rows).round(2),
            "risk": rng.integers(0, 40, n_rows).astype(float),
            "large": 1e9 + rng.integers(0, 50, n_rows) / 2,  # which single precision would merge
            PLAN: rng.choice([*PLANS, " one  YEAR ", "été", "o'brien."], n_rows),
            "zone": rng.choice(["n1", "n2", "s1", "s2"], n_rows),
            "code": pd.Categorical(rng.choice([7, 12, 300], n_rows)),
            "joined": days(1500).floor("D"),
            "opened": days(300).floor("s").tz_localize("UTC").tz_convert("America/Lima"),
        }
    )
    X = X.mask(rng.random(X.shape) < 0.04).assign(paperless=rng.random(n_rows) < 0.4, fixed=1)
    X = X if snapshot is None else X.assign(snapshot_date=pd.Timestamp(snapshot))
    return X.assign(customer_id=[f"C'{seed}-{i:04}" for i in range(n_rows)])


def awkward_log_odds(X):
    plan = X[PLAN].str.casefold().str.strip().str[0].map(ord, na_action="ignore").astype(float)
    terms = [
        2 * np.sin(2 * (X[FEE] / (X.risk + 1)).clip(upper=4)),
        X[FEE].isna() - (X.large - 1e9) / 20,
        np.where(X.zone.isin(["n1", "s2"]), 1.5, -1.5) * np.cos(plan),
        (X.code == 12) * 1.0 - X.paperless,
        2 * (X.joined.dt.day_of_week > 4) + (X.joined.dt.year - 2022) / 2,
        X.opened.dt.day_of_year / 200 - 1,
    ]
    return sum(np.nan_to_num(np.asarray(term, dtype=float)) for term in terms)

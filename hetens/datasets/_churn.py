"""A synthetic table of telecom customers."""

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit

from hetens._utils.parameters import check_count, check_number
from hetens._utils.types import Floats, Seed

_SNAPSHOT = np.datetime64("2024-12-31")
_REGIONS = ["North", "North East", "East", "South East", "South", "South West", "West", "Capital"]
_PAYMENT_METHODS = ["Direct debit", "Credit card", "Bank transfer", "Invoice"]


def make_churn(
    n_samples: int = 5000,
    *,
    churn_rate: float = 0.2,
    missing_rate: float = 0.03,
    return_probability: bool = False,
    random_state: Seed | np.random.Generator = None,
) -> tuple[pd.DataFrame, *tuple[np.ndarray, ...]]:
    """Generate a raw table of telecom customers, who churned, and what each is worth.

    The log odds of churn mix smooth effects, thresholds and interactions, so that linear models
    and trees each find a part of them. The true probabilities have an AUC of about 0.84.

    Parameters
    ----------
    n_samples : int, default=5000
        Number of customers.
    churn_rate : float, default=0.2
        Mean of the true churn probabilities, strictly between 0 and 1.
    missing_rate : float, default=0.03
        Expected share of blanks in ``age``, ``data_gb``, ``satisfaction`` and ``payment_method``.
        Blanks fall at random, and change neither the other cells nor the labels.
    return_probability : bool, default=False
        Whether to return the true churn probabilities too.
    random_state : int, RandomState, Generator or None, default=None
        Seed. None draws a new table on each call.

    Returns
    -------
    X : DataFrame of shape (n_samples, 14)
        Nine numeric columns, four of text (``region``, ``contract``, ``internet``,
        ``payment_method``) and one of dates (``signup_date``).
    y : ndarray of shape (n_samples,)
        1 for a customer who churned, else 0.
    clv : ndarray of shape (n_samples,)
        Each customer's lifetime value if retained: positive, right-skewed, about 200 on average.
    probability : ndarray of shape (n_samples,)
        The probability that each label was drawn with. Only if ``return_probability``.

    Examples
    --------
    >>> from hetens.datasets import make_churn
    >>> X, y, clv = make_churn(1000, random_state=0)
    >>> X.shape, y.shape, clv.shape
    ((1000, 14), (1000,), (1000,))
    """
    check_count(n_samples, "n_samples")
    check_number(churn_rate, "churn_rate", 0, 1, "()")
    check_number(missing_rate, "missing_rate", 0, 1, "[]")
    rng = np.random.default_rng(random_state)

    X = _draw_customers(n_samples, rng)
    log_odds = _log_odds(X)
    intercept = brentq(lambda shift: expit(log_odds + shift).mean() - churn_rate, -800, 800)
    probability = expit(log_odds + intercept)
    y = (rng.random(n_samples) < probability).astype(np.int64)

    months_of_margin = X["contract"].map({"Monthly": 2.7, "One year": 3.6, "Two years": 4.5})
    clv = (X["monthly_charge"] * months_of_margin).to_numpy() * rng.lognormal(0, 0.3, n_samples)

    for column in ["age", "data_gb", "satisfaction", "payment_method"]:
        X[column] = X[column].mask(rng.random(n_samples) < missing_rate)
    return (X, y, clv.round(2), probability) if return_probability else (X, y, clv.round(2))


def _draw_customers(n: int, rng: np.random.Generator) -> pd.DataFrame:
    days = (15 + 2500 * rng.beta(1.0, 1.9, n)).astype(int)
    tenure = days // 30
    commitment = np.digitize(tenure / 40 + rng.logistic(size=n), [0.9, 2.1])
    internet = rng.choice(3, n, p=[0.2, 0.38, 0.42])
    products = 1 + rng.binomial(4, 0.15 + 0.12 * internet)
    charge = (12 + 17 * internet + 11 * products) * rng.lognormal(0, 0.13, n)
    support_calls = rng.poisson(rng.gamma(2, 0.7, n))
    return pd.DataFrame(
        {
            "signup_date": (_SNAPSHOT - days.astype("timedelta64[D]")).astype("datetime64[ns]"),
            "tenure_months": tenure,
            "age": (18 + 70 * rng.beta(2, 3.2, n)).round(),
            "region": rng.choice(_REGIONS, n, p=[0.1, 0.06, 0.12, 0.14, 0.16, 0.07, 0.11, 0.24]),
            "contract": np.array(["Monthly", "One year", "Two years"])[commitment],
            "internet": np.array(["No internet", "DSL", "Fibre"])[internet],
            "payment_method": rng.choice(_PAYMENT_METHODS, n, p=[0.38, 0.27, 0.15, 0.2]),
            "products": products,
            "monthly_charge": charge.round(2),
            "call_minutes": rng.gamma(3, 70, n).round(1),
            "data_gb": (rng.lognormal(1.2 + 0.9 * internet, 0.7)).round(1),
            "support_calls": support_calls,
            "days_since_login": rng.exponential(14, n).astype(int),
            "satisfaction": (rng.normal(7.8, 1.6, n) - 0.45 * support_calls).round().clip(1, 10),
        }
    )


def _log_odds(X: pd.DataFrame) -> Floats:
    monthly = X["contract"] == "Monthly"
    tenure = X["tenure_months"]
    renewal_due = (X["contract"] == "One year") & (tenure % 12 >= 10)
    overpaying = X["monthly_charge"] / X["products"] > 32
    effects = (
        1.1 * monthly
        - 0.6 * (X["contract"] == "Two years")
        + 1.5 * np.exp(-tenure / 9)
        + 0.0014 * (X["age"] - 48) ** 2
        + 0.012 * X["monthly_charge"]
        - 0.3 * X["satisfaction"]
        - 0.3 * np.log1p(X["data_gb"])
        + 0.5 * (X["payment_method"] == "Invoice")
        + 0.4 * X["region"].isin(["Capital", "South East"])
        + 1.6 * (X["support_calls"] >= 4)
        + 1.5 * (monthly & overpaying)
        + 2.0 * ((X["days_since_login"] > 21) & (X["call_minutes"] < 170))
        + 1.7 * ((X["internet"] == "No internet") & (X["call_minutes"] > 280))
        + 1.0 * renewal_due
    )
    return effects.to_numpy(dtype=np.float64)

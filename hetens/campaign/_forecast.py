"""How far a campaign's profit may be from its forecast, and how small an effect it can show."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from hetens._blending.record import Reliability
from hetens._utils.parameters import check_number
from hetens._utils.types import Mask
from hetens.campaign._offer import Offer, terms_of

# A model that learnt each band's churn rate, and no more, would err only by band. One that learnt
# about the chosen customers from their like alone would err most. Real models lie in between.
_UNPOOLED_SHARE = 1 / 3


def z_value(level: float) -> float:
    return float(ndtri(0.5 + check_number(level, "level", 0, 1, "()") / 2))


def profit_interval(
    table: pd.DataFrame, contact: Mask, offer: Offer, record: Reliability, level: float
) -> tuple[float, float]:
    """Return a normal interval around the contacts' expected profit, from three kinds of error."""
    proba, terms = table["probability"].to_numpy(), terms_of(offer, table["clv"], len(table))
    z, bands = z_value(level), record.bands(proba)
    # Each labelled row stands for this many customers, and its luck is passed on to them all.
    stands_for = np.bincount(bands, minlength=len(record.size)) / record.size
    p, bands, terms = proba[contact], bands[contact], terms.take(contact)
    rate, incentive = terms.accept_rate, terms.incentive
    stake = np.where(rate < 0, terms.clv, terms.clv - incentive)

    # Chance: who would have left, and which of those accept.
    mean = p * rate * stake - (1 - p) * incentive
    chance = np.sum(p * np.abs(rate) * stake**2 + (1 - p) * incentive**2 - mean**2)
    # The model's error, by how much the gain moves with the risk. A band that it is sure of may
    # still hide a churner.
    slope = rate * stake + incentive
    seen = (record.observed * record.size + 0.5) / (record.size + 1)
    noise = np.maximum(p * (1 - p), np.minimum(seen * (1 - seen), 1 / record.size)[bands])
    spread = slope * np.sqrt(noise)
    of_bands = np.sum(np.bincount(bands, spread, len(record.size)) ** 2 / record.size)
    unpooled = np.sum(stands_for[bands] * spread**2)
    model = of_bands + _UNPOOLED_SHARE * (unpooled - of_bands)
    half = z * np.sqrt(max(chance, 0) + model + (offer.accept_rate_sd * (p @ stake)) ** 2)

    # A miscalibration beyond chance stretches the interval to its side.
    bias = slope @ (record.observed - record.predicted)[bands]
    bias = np.sign(bias) * max(abs(bias) - np.sqrt(unpooled), 0)
    expected = terms.gain(p).sum()
    return float(expected - half + min(bias, 0)), float(expected + half + max(bias, 0))


def smallest_effect(
    churn: float, n_contacts: int, n_control: int, level: float, power: float
) -> float:
    """Return the least fall in the churn rate that a two-sided test finds with this power."""
    z, z_power = z_value(level), ndtri(check_number(power, "power", 0.5, 1, "[)"))
    if not n_contacts or not n_control:
        return np.nan
    effects = np.linspace(0, churn, 10_001)[1:]
    lowered = churn - effects
    pooled = (n_control * churn + n_contacts * lowered) / (n_control + n_contacts)
    if_none = np.sqrt(pooled * (1 - pooled) * (1 / n_control + 1 / n_contacts))
    if_real = np.sqrt(churn * (1 - churn) / n_control + lowered * (1 - lowered) / n_contacts)
    found = effects[effects > z * if_none + z_power * if_real]
    return float(found[0]) if len(found) else np.nan

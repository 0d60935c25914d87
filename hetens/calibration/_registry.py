"""Calibrators by name."""

from hetens.calibration._base import BaseCalibrator
from hetens.calibration._binned_forest import BinnedForestCalibrator
from hetens.calibration._isotonic import IsotonicCalibrator
from hetens.calibration._sigmoid import SigmoidCalibrator

CALIBRATORS: dict[str, type[BaseCalibrator]] = {
    "binned_forest": BinnedForestCalibrator,
    "sigmoid": SigmoidCalibrator,
    "isotonic": IsotonicCalibrator,
}


def get_calibrator(alias: str, **params: object) -> BaseCalibrator:
    """Build a calibrator from its name.

    Parameters
    ----------
    alias : {"binned_forest", "sigmoid", "isotonic"}
        The name, in any letter case.
    **params
        The calibrator's parameters.

    Examples
    --------
    >>> get_calibrator("binned_forest", n_bins=20)
    BinnedForestCalibrator(n_bins=20)
    """
    if alias.lower() not in CALIBRATORS:
        raise ValueError(f"Unknown calibrator {alias!r}. Choose one of {list(CALIBRATORS)}.")
    return CALIBRATORS[alias.lower()](**params)

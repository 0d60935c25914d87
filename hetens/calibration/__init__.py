"""Turn a classifier's scores into probabilities."""

from hetens._utils.public import publish as _publish
from hetens.calibration._binned_forest import BinnedForestCalibrator
from hetens.calibration._isotonic import IsotonicCalibrator
from hetens.calibration._one_vs_rest import OneVsRestCalibrator
from hetens.calibration._registry import CALIBRATORS, get_calibrator
from hetens.calibration._sigmoid import SigmoidCalibrator

__all__ = [
    "CALIBRATORS",
    "BinnedForestCalibrator",
    "IsotonicCalibrator",
    "OneVsRestCalibrator",
    "SigmoidCalibrator",
    "get_calibrator",
]

_publish(__name__)

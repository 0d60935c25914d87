"""Check a matrix of predictions, and hold it with what goes with its rows."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hetens._rows.labels import Encoded
from hetens.exceptions import SettingWarning

Floats = NDArray[Any]  # float64; a user's P may also be float32
Codes = NDArray[np.intp]

# Probabilities that were computed in float32, or saved with a few decimals, are a little off.
_RANGE_SLACK = 1e-6
_SUM_SLACK = 0.02


@dataclass(frozen=True)
class SelectionRows:
    """Checked input. With two classes ``P`` is 2-D, and ``y`` is 1 for the class it refers to."""

    P: Floats
    y: Codes
    labels: Encoded
    sample_weight: Floats | None
    clv: Floats | None


def check_shape(P: Floats, n_classes: int) -> None:
    """Check that ``P`` has one of the two layouts, and that it suits the number of classes."""
    if (P.ndim == 2 and n_classes == 2) or (P.shape[2:] == (n_classes,) and P.shape[1]):
        return
    layouts = f"(n_samples, n_members, {n_classes})"
    if n_classes == 2:
        layouts = f"(n_samples, n_members) or {layouts}"
    raise ValueError(
        f"P has shape {P.shape}, but with {n_classes} classes it must be {layouts}. "
        "Build it with np.stack([member.predict_proba(X) for member in members], axis=1)."
    )


def check_probabilities(P: Floats, members: NDArray[Any], positive: int) -> Floats:
    """Check the values of ``P``; with two classes, keep only the ``positive`` class's."""
    least, most = P.min(), P.max()
    if not (least >= -_RANGE_SLACK and most <= 1 + _RANGE_SLACK):
        at = tuple(np.argwhere(~((P >= -_RANGE_SLACK) & (P <= 1 + _RANGE_SLACK)))[0])
        found, fix = P[at], "Calibrate margins first, and divide percentages by 100."
        if np.isnan(found):
            found, fix = "NaN", "Drop the rows, or the member, with missing predictions."
        raise ValueError(
            f"P must hold probabilities between 0 and 1, but member {members.tolist()[at[1]]!r} "
            f"has {found} in row {at[0]}. {fix}"
        )
    if P.ndim == 3:
        totals = P @ np.ones(P.shape[2], dtype=P.dtype)
        row, member = np.unravel_index(np.abs(totals - 1).argmax(), totals.shape)
        if abs(totals[row, member] - 1) > _SUM_SLACK:
            raise ValueError(
                f"The class probabilities of member {members[member]} sum to "
                f"{totals[row, member]:.3g} in row {row}, not to 1. The axes of P must be "
                "(n_samples, n_members, n_classes)."
            )
        if P.shape[2] == 2:
            P = np.ascontiguousarray(P[:, :, positive])
    return P.clip(0, 1) if least < 0 or most > 1 else P


def warn_if_inverted(P: Floats, y: Codes, classes: NDArray[Any]) -> None:
    """Warn if ``P``, read as the second class's, clearly predicts the first."""
    blend = P.mean(axis=1, dtype=np.float64)
    standard_error = blend.std() * y.std() * np.sqrt(len(y))
    if (blend - blend.mean()) @ (y - y.mean()) < -4 * standard_error:
        first, second = classes.tolist()
        warnings.warn(
            f"P is read as the probability of {second!r}, but it is higher for {first!r}. "
            f"If it is that class's, pass pos_label={first!r}.",
            SettingWarning,
            stacklevel=3,
        )

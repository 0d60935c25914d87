"""Margins have shape (n_outputs, n_rows): one row of log-odds for two classes, else one a class."""

import numpy as np
from numpy.typing import NDArray

from hetens._rows.labelled import LabelledRows
from hetens._utils.types import Floats, Reals


def targets_of(rows: LabelledRows) -> NDArray[np.float32]:
    """Return the indicators that the margins predict."""
    n_classes = len(rows.classes)
    return (rows.codes == np.arange(n_classes == 2, n_classes)[:, None]).astype(np.float32)


def base_margins(rows: LabelledRows) -> Reals:
    """Return the margins of the class shares, in shape (n_outputs, 1)."""
    logs = np.log(np.bincount(rows.codes, rows.weights, len(rows.classes)).clip(1e-9))[:, None]
    return logs[1:] - logs[0] if len(logs) == 2 else logs - logs.max()


def expected_targets(margins: Reals, axis: int = 0) -> Reals:
    """Return the probability of each output, which lie along ``axis``."""
    if margins.shape[axis] == 1:
        return 1 / (1 + np.exp(-margins.clip(-80, 80)))
    odds = np.exp(margins - margins.max(axis=axis, keepdims=True))
    return odds / odds.sum(axis=axis, keepdims=True)


def class_probabilities(margins: Reals) -> Floats:
    """Return the probabilities of all classes, in shape (n_rows, n_classes)."""
    shares = expected_targets(margins.astype(np.float64))
    return np.vstack([1 - shares, shares] if len(shares) == 1 else [shares], dtype=np.float64).T

"""Learn the space in which near rows have like labels, by a Gaussian process's evidence.

The process regresses the class indicators, so its evidence has a closed form (Rasmussen & Williams
2006). That costs the cube of the rows, so each step takes it from another batch (Chen et al. 2020).
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import spotrf, spotri

from hetens._utils.deadline import check_deadline
from hetens._utils.types import Floats, Indices, Reals

_BATCH_ROWS, _N_STEPS, _STEP_SIZE = 400, 40, 0.15
_EFFORT_ROWS, _EFFORTS = (2000, 3000), (0.35, 1)
_MOMENTUM, _SQUARES, _AVERAGED_SHARE = 0.8, 0.95, 0.2
_SCALE_PRIOR, _DIRECTION_PRIOR = 4.0, 10.0  # precisions
_LEAST_GROUPS = 100  # fewer are sites or periods rather than customers, and would starve a batch
_LEAST_NOISE = 1e-3  # as a share of the amplitude; it lets float32 factorise the covariance


class Space(NamedTuple):
    """Each column's scale, directions that are added as columns, and the labels' two variances."""

    scales: Floats
    directions: Floats
    amplitude: float
    noise: float


def place(table: Floats, scales: Floats, directions: Floats) -> Floats:
    # Stacked as rows, which keeps a table in column order from being turned round.
    return np.vstack([table.T * scales[:, None], directions.T @ table.T]).T


def similarity(rows: Floats, others: Floats) -> Floats:
    """Return the Cauchy kernel, 1 / (1 + squared distance), which needs no slow exponential."""
    return compare(rows, prepare(others))


def prepare(others: Floats) -> Floats:
    """Return the matrix with which one product gives the kernel's denominators."""
    return np.vstack([-2 * others.T, np.ones(len(others)), 1 + (others**2).sum(axis=1)])


def compare(rows: Floats, prepared: Floats) -> Floats:
    kernel = np.vstack([rows.T, (rows**2).sum(axis=1), np.ones(len(rows))]).T @ prepared
    return np.reciprocal(kernel, out=kernel)


def draw(
    chances: Floats, size: int, rng: np.random.Generator, groups: Indices | None = None
) -> Indices:
    """Return up to ``size`` rows, drawn in proportion to their chances, and no two of a group."""
    waits = rng.exponential(size=len(chances)) / chances
    if groups is None:
        size = min(size, len(chances))
        return np.argpartition(waits, size - 1)[:size]
    order = waits.argsort()
    return order[np.sort(np.unique(groups[order], return_index=True)[1])[:size]]


def learn_space(
    table: Floats,
    targets: Reals,
    chances: Floats,
    units: Indices,
    n_directions: int,
    rng: np.random.Generator,
) -> Space:
    """Climb the evidence with Adam. Priors draw the scales together, and the directions to 0."""
    n_rows, n_columns, groups = *table.shape, None
    if _LEAST_GROUPS <= (n_groups := units.max() + 1) < n_rows:
        n_rows, groups = n_groups, units
    centred = targets - np.average(targets, axis=0, weights=chances)
    centred /= np.sqrt(np.average(centred**2, axis=0, weights=chances).mean())
    unit = 0.5 / np.sqrt(table.var(axis=0).sum() + 1e-6)  # rows start at a distance under 1

    def unpack(values: Floats) -> Space:
        directions = unit * values[2 + n_columns :].reshape(n_columns, n_directions)
        return Space(unit * np.exp(values[2 : 2 + n_columns]), directions, *np.exp(values[:2]))

    # The logarithms of the amplitude, the noise and the scales, and then the directions.
    values = np.r_[0, -0.7, np.zeros(n_columns), rng.normal(0, 0.3, n_columns * n_directions)]
    average, (momentum, squares) = values.copy(), np.zeros((2, len(values)))
    # A small table gets fewer and longer steps, of which the first, rough ones need fewer rows.
    effort = float(np.interp(len(table), _EFFORT_ROWS, _EFFORTS))
    memory, long_memory = _MOMENTUM ** (1 / effort), _SQUARES ** (1 / effort)
    for step, share in enumerate(np.linspace(effort, 1, round(effort * _N_STEPS)), start=1):
        check_deadline()
        rows = draw(chances, round(share * _BATCH_ROWS), rng, groups)
        batch, (scales, directions, amplitude, noise) = table[rows], unpack(values)
        places = place(batch, scales, directions)
        by_variances, by_place = _evidence_gradient(places, centred[rows], amplitude, noise)
        by_scale = (by_place * places)[:, :n_columns].sum(axis=0)
        by_direction = unit * batch.T @ by_place[:, n_columns:]
        gradient = np.r_[by_variances, by_scale, by_direction.ravel()] * n_rows / len(rows)
        logs, rest = np.split(values[2:], [n_columns])
        gradient -= np.r_[
            values[0], 0, _SCALE_PRIOR * (logs - logs.mean()), _DIRECTION_PRIOR * rest
        ]
        momentum += (1 - memory) * (gradient - momentum)
        squares += (1 - long_memory) * (gradient**2 - squares)
        unbias = (1 - long_memory**step) ** 0.5 / (1 - memory**step)
        values += _STEP_SIZE / effort * unbias * momentum / (np.sqrt(squares) + 1e-6)
        average += (values - average) / (1 + _AVERAGED_SHARE * step)
    return unpack(average)


def _evidence_gradient(
    places: Floats, targets: Reals, amplitude: float, noise: float
) -> tuple[Floats, Floats]:
    """Return the log evidence's gradient by the log of both variances, and by the rows' places."""
    kernel = similarity(places, places).astype(np.float32)
    covariance = kernel.copy()
    np.fill_diagonal(covariance, 1 + noise / amplitude + _LEAST_NOISE)
    inverse = spotri(spotrf(covariance.T, overwrite_a=True)[0], overwrite_c=True)[0]
    inverse = inverse + inverse.T
    np.fill_diagonal(inverse, inverse.diagonal() / 2)
    dual = inverse @ (targets / np.sqrt(amplitude)).astype(np.float32)
    # Twice the gradient by the covariance, in units of the amplitude.
    pull = np.dot(dual, dual.T) - targets.shape[1] * inverse
    trace = pull.trace()
    pull *= kernel
    by_variances = np.array([pull.sum() + _LEAST_NOISE * trace, trace * noise / amplitude]) / 2
    pull *= kernel
    return by_variances, 2 * (pull @ places.astype(np.float32) - places * pull.sum(axis=1)[:, None])

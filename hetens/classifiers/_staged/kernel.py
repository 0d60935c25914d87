"""Kernel logistic regression in a learnt space."""

from collections.abc import Iterator
from math import isqrt
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg.blas import strmm
from scipy.linalg.lapack import dpstrf, dtrtri

from hetens._boosting.margins import base_margins, targets_of
from hetens._learners.staged import ScalingClassifier
from hetens._rows.labelled import NumericRows
from hetens._rows.samples import class_chances, thin
from hetens._utils.deadline import check_deadline
from hetens._utils.parameters import check_count
from hetens._utils.types import Floats, Reals, Seed
from hetens.classifiers._staged.relevance import (
    compare,
    draw,
    learn_space,
    place,
    prepare,
    similarity,
)
from hetens.classifiers._staged.ridge_path import RidgePath

_BALANCE = 0.7  # a row's chance to be drawn falls with this power of its class's size
_ROWS_A_LANDMARK, _SEARCHED_ROWS = 3, 4000
_UNEXPLAINED = 0.02  # the share of the noise that dropping landmarks may add
_FIRST_PENALTY, _FALL = 2.0, 0.93
_LEAST_PENALTY = 1e-6
_BLOCK_ROWS = 256  # their similarities stay in the processor's cache


class LearnedKernelClassifier(ScalingClassifier):
    """Kernel logistic regression that first learns how much each column matters to a distance.

    Each column's scale is chosen by the evidence of a Gaussian process (Rasmussen & Williams 2006).
    A row is then described by its similarity to some landmarks (Williams & Seeger 2001), which is
    1 / (1 + squared distance). That suits smooth boundaries that run across columns, which trees
    need many rows to follow. Columns may have any unit.

    Parameters
    ----------
    n_landmarks : int, default=600
        At most, and no more than half of the rows or ten times their square root. Each is the mean
        of three near rows, so the model holds no row as it was given, unless three are the same.
    n_directions : int, default=0
        Learnt weighted sums of the columns that also count in the distance.
    n_rounds : int or "auto", default="auto"
        Each round lowers the ridge penalty by 7%, and takes a step towards the new optimum. As a
        member of an ensemble, "auto" is the number with the least log loss on the held-out rows
        of all folds. Elsewhere a fifth of the rows decides, before a fit on all.
    max_rounds : int, default=150
        The most that "auto" tries.
    max_samples : int, default=12000
        About the most rows that are learnt from. Of more, a weighted sample favours rare classes.
    random_state : int or RandomState, default=None

    Attributes
    ----------
    n_rounds_ : int
    scales_ : ndarray of shape (n_features,)
        What multiplies each scaled column in the distance. A useless column's is small.
    classes_ : ndarray of shape (n_classes,)

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(500, 4))
    >>> model = LearnedKernelClassifier(random_state=0).fit(X, X[:, 0] * X[:, 1] > 0)
    >>> model.predict([[1, 1, 0, 0], [1, -1, 0, 0]]).tolist()
    [True, False]
    >>> bool(model.scales_[:2].min() > 3 * model.scales_[2:].max())
    True
    """

    def __init__(
        self,
        n_landmarks: int = 600,
        *,
        n_directions: int = 0,
        n_rounds: int | str = "auto",
        max_rounds: int = 150,
        max_samples: int = 12_000,
        random_state: Seed = None,
    ) -> None:
        self.n_landmarks = n_landmarks
        self.n_directions = n_directions
        self.n_rounds = n_rounds
        self.max_rounds = max_rounds
        self.max_samples = max_samples
        self.random_state = random_state

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Numbers on any scale, none of them missing.
        y : array-like of shape (n_samples,)
            Class labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Row weights. Rows of weight 0 are left out.
        groups : array-like of shape (n_samples,), default=None
            Each row's customer, if they have several. Without it, the distance that is learnt may
            be the one that best recognises a customer.

        Returns
        -------
        self : object
            The fitted model.
        """
        self._fit(self._check_rows(X, y, sample_weight, groups))
        return self

    def _margins(self, X: Floats) -> Reals:
        return (np.vstack([near @ self.coef_ for near in self._near(X)]) + self.intercept_).T

    def _grow(
        self, rows: NumericRows, watched: Floats, steps: list[int], rng: np.random.Generator
    ) -> Iterator[Reals]:
        rows = thin(rows, check_count(self.max_samples, "max_samples", least=100), rng, _BALANCE)
        self._learn_scale(rows.X)
        table, targets = self._scale(rows.X), targets_of(rows).T
        chances = class_chances(rows, _BALANCE)
        n_directions = check_count(self.n_directions, "n_directions", least=0)
        space = learn_space(table, targets, chances, rows.units, n_directions, rng)
        self.scales_, self.directions_ = space.scales, space.directions
        size = check_count(self.n_landmarks, "n_landmarks")
        candidates = _local_means(place(table, self.scales_, self.directions_), chances, size, rng)
        tolerance = np.clip(_UNEXPLAINED * space.noise / space.amplitude, 1e-4, 0.5)
        self.landmarks_, whiten = _needed(candidates, tolerance)
        features = np.vstack([near.astype(np.float32) for near in self._near(rows.X)])
        features = strmm(1, whiten, features.T, trans_a=True, overwrite_b=True).T
        path = RidgePath(features, targets, rows.weights, base_margins(rows)[:, 0])
        near_watched = np.vstack([near.astype(np.float32) for near in self._near(watched)])
        del rows, watched, table
        penalty = _FIRST_PENALTY / space.amplitude
        for step in steps:
            for _ in range(step):
                check_deadline()
                path.step(penalty := max(penalty * _FALL, _LEAST_PENALTY))
            coef, self.intercept_ = path.solution()
            self.coef_ = whiten @ coef
            yield (near_watched @ self.coef_.astype(np.float32) + self.intercept_).T

    def _near(self, X: Floats) -> Iterator[Floats]:
        """Yield the similarities to the landmarks, for a few rows at a time."""
        landmarks = prepare(self.landmarks_)
        for start in range(0, len(X), _BLOCK_ROWS):
            check_deadline()
            block = self._scale(X[start : start + _BLOCK_ROWS])
            yield compare(place(block, self.scales_, self.directions_), landmarks)


def _local_means(places: Floats, chances: Floats, size: int, rng: np.random.Generator) -> Floats:
    seeds = places[draw(chances, min(size, len(places) // 2, isqrt(100 * len(places))), rng)]
    others = places[draw(chances, _SEARCHED_ROWS, rng)]
    count = min(_ROWS_A_LANDMARK, len(others))
    nearest = np.argpartition(-similarity(seeds, others), count - 1, axis=1)[:, :count]
    return others[nearest].mean(axis=1)


def _needed(candidates: Floats, tolerance: float) -> tuple[Floats, Floats]:
    """Take landmarks until they explain all but ``tolerance`` of each other candidate.

    Also return the triangular map under which the kernel's own penalty is a plain ridge.
    """
    among = similarity(candidates, candidates)
    np.fill_diagonal(among, 1)  # or rounding would choose the first, and so all that follow
    root, order, rank, _ = dpstrf(among, tol=tolerance)
    return candidates[order[:rank] - 1], dtrtri(np.triu(root[:rank, :rank]))[0]

"""Shapley values, from walks that turn a background row into the customer a column at a time.

The steps of a walk add up to the customer's probability less the background row's. Each walk is
also taken in reverse, which makes the result exact for interactions of two columns.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from hetens._utils.types import Floats, Indices, Mask

# The most cells that a model gets in one call.
BATCH_CELLS = 2**21


@dataclass(frozen=True)
class Walks:
    """The background row that each walk starts from, and the order in which it swaps columns."""

    start: Indices
    order: Indices

    @classmethod
    def draw(
        cls, n_background: int, n_columns: int, n_pairs: int, rng: np.random.Generator
    ) -> Self:
        """Plan at least ``n_pairs`` of walks, the same number from each background row."""
        n_pairs = -(-n_pairs // n_background) * n_background
        order = rng.random((n_pairs, n_columns)).argsort(axis=1)
        return cls(np.arange(2 * n_pairs) % n_background, np.vstack([order, order[:, ::-1]]))

    def effects(
        self,
        differs: Mask,
        own: Floats,
        background: Floats,
        predict: Callable[[Indices, Indices, Mask], Floats],
        batch: int,
    ) -> Floats:
        """Return each customer's mean step for each column.

        ``differs[customer, background row, column]`` says where a swap changes anything, since no
        other step need be scored. ``own`` and ``background`` are the probabilities at the two
        ends. ``predict`` takes a customer, a background row and the columns swapped, for each row.
        """
        walks = np.arange(len(self.start))[:, None]
        changes = differs[:, self.start[:, None], self.order]
        done = changes.cumsum(axis=2, dtype=np.int32)
        total, place = done[..., -1:], self.order.argsort(axis=1)
        # A walk's probability after each number of changes.
        path = np.empty((*total.shape[:2], differs.shape[2] + 1))
        path[..., 0] = background[self.start]
        np.put_along_axis(path, total, own[:, None, None], axis=2)
        customer, walk, step = np.nonzero(changes & (done < total))
        for first in range(0, len(step), batch):
            c, w, s = (values[first : first + batch] for values in (customer, walk, step))
            path[c, w, done[c, w, s]] = predict(c, self.start[w], place[w] <= s[:, None])
        after, before = (np.take_along_axis(path, n, axis=2) for n in (done, done - changes))
        return (after - before)[:, walks, place].mean(axis=1)

"""Shapley values, from walks that turn a background row into the customer a column at a time.

The steps of a walk add up to the customer's probability less the background row's. Each walk is
also taken in reverse, which makes the result exact for interactions of two columns.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from hetens._tables.mixing import Mixable, cell_codes, mix
from hetens._utils.types import Floats, Indices

_BATCH_CELLS = 2**21  # the most that a model gets in one call


class Walks:
    """The background row that each walk starts from, and the order in which it swaps the players.

    There are at least ``n_pairs``, the same number from each row, whose probability is ``usual``.
    ``owner`` is the player that each column is part of.
    """

    def __init__(self, usual: Floats, owner: Indices, n_pairs: int, rng: Generator) -> None:
        n_pairs = -(-n_pairs // len(usual)) * len(usual)
        order = rng.random((n_pairs, owner.max() + 1)).argsort(axis=1)
        self.usual, self.owner = usual, owner
        self.start = np.arange(2 * n_pairs) % len(usual)
        self.order = np.vstack([order, order[:, ::-1]])
        self.rows_at_once = max(_BATCH_CELLS // len(owner), 1)
        self.customers_at_once = max(self.rows_at_once // self.order.size, 1)

    def effects(self, table: Mixable, own: Floats, predict: Callable[[Mixable], Floats]) -> Floats:
        """Return each customer's mean step for each player.

        ``table`` has the background's rows and then the customers', whose probability is ``own``.
        """
        codes, n_usual = cell_codes(table), len(self.usual)
        # Only a swap that changes anything need be scored.
        is_part = self.owner[:, None] == np.unique(self.owner)
        differs = (codes[n_usual:, None] != codes[:n_usual]) @ is_part
        walks = np.arange(len(self.start))[:, None]
        changes = differs[:, self.start[:, None], self.order]
        done = changes.cumsum(axis=2, dtype=np.int32)
        total, place = done[..., -1:], self.order.argsort(axis=1)
        # A walk's probability after each number of changes.
        path = np.empty((*total.shape[:2], differs.shape[2] + 1))
        path[..., 0] = self.usual[self.start]
        np.put_along_axis(path, total, own[:, None, None], axis=2)
        customer, walk, step = np.nonzero(changes & (done < total))
        for first in range(0, len(step), self.rows_at_once):
            c, w, s = (v[first : first + self.rows_at_once] for v in (customer, walk, step))
            is_swapped = (place[w] <= s[:, None]).T[self.owner]
            mixed = mix(table, np.where(is_swapped, c + n_usual, self.start[w]))
            path[c, w, done[c, w, s]] = predict(mixed)
        after, before = (np.take_along_axis(path, n, axis=2) for n in (done, done - changes))
        return (after - before)[:, walks, place].mean(axis=1)

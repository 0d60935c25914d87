"""What the views share: the plain table beside their own columns, and a booster to screen with."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from hetens._boosting.bins import find_edges, to_bins
from hetens._boosting.trees import Booster
from hetens._rows.labelled import LabelledRows, read_rows
from hetens._rows.samples import draw_by_class
from hetens._tables.table import CleanTable
from hetens._utils.seeds import draw_generator
from hetens._utils.types import Floats, Indices, Params, Seed
from hetens.preprocessing._encoding._encoder import Encoder, TableEncoder


class View(Encoder):
    """Subclasses give ``_learn``, ``_derive`` and ``_describe``, for the derived columns alone."""

    with_table: bool
    random_state: Seed

    def _fit(self, table: CleanTable, y: ArrayLike | None, given: Params) -> Floats:
        if self.with_table not in (True, False):
            raise ValueError(f"with_table must be True or False, not {self.with_table!r}.")
        rows = read_rows(y, len(table), **given).by_size().relative()
        derived = self._learn(table, rows, draw_generator(self.random_state))
        self.encoder_ = TableEncoder().set_output(transform="default") if self.with_table else None
        if self.encoder_ is None:
            return derived
        return np.hstack([self.encoder_.fit_transform(table, y, **given), derived])

    def _encode(self, table: CleanTable) -> Floats:
        if self.encoder_ is None:
            return self._derive(table.values)
        return np.hstack([self.encoder_._encode(table), self._derive(table.values)])

    def _names(self, stems: list[str]) -> list[str]:
        plain = [] if self.encoder_ is None else self.encoder_._names(stems)
        return plain + self._describe(stems)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def screened(rows: LabelledRows, size: int, rng: np.random.Generator) -> Indices:
    """Draw the rows to search on. They keep their weights, so those must not sway the draw too."""
    return draw_by_class(rows.reweighted(np.sign(rows.weights)), size, rng)[0]


def scout(table: Floats, rows: LabelledRows, rng: np.random.Generator, n_trees: int) -> Booster:
    """Fit a small booster. A view looks for what it misses, since members find the rest."""
    bins = to_bins(table, find_edges(table, rng))
    booster = Booster(bins, rows, rng, depth=4, learning_rate=0.3, usual_rows=1000)
    booster.grow(n_trees)
    return booster


def as_table(columns: list[Floats], n_rows: int) -> np.ndarray:
    """Stack any number of columns, also none. Every fold is held at once, so in half the bytes."""
    return np.array(columns, dtype=np.float32).reshape(len(columns), n_rows).T

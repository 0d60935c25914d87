"""Gradient boosting of symmetric trees."""

from collections.abc import Iterator

import numpy as np

from hetens._boosting.bins import find_edges, to_bins
from hetens._boosting.trees import MAX_DEPTH, USUAL_ROWS, Booster, Trees, scaled_rate, tree_margins
from hetens._learners.staged import StagedClassifier
from hetens._rows.labelled import NumericRows
from hetens._utils.parameters import check_count, check_number
from hetens._utils.types import Floats, Reals, Seed


class SymmetricBoostingClassifier(StagedClassifier):
    """Gradient boosting of symmetric, or oblivious, trees (Prokhorenkova et al. 2018).

    All nodes on one level of such a tree use the same split. That overfits less, and is quick to
    grow and to apply. Each tree chooses among 16 random thresholds for each column, or 8 under
    2,500 rows. It sees a sample that favours the rows with large errors (Ibragimov & Gusev 2019),
    and the columns that recent trees found useful. On a small table, up to 15 trees grow at once
    from the same errors. With more than two classes, one tree serves them all.

    Parameters
    ----------
    depth : int, default=5
        Questions a tree, at most 8.
    learning_rate : float, default=0.1
        The rate at 3,000 to 5,000 rows. More rows bear more: outside that range it follows their
        0.4th power, up to 0.3.
    n_rounds : int or "auto", default="auto"
        Trees. As a member of an ensemble, "auto" is the number with the least log loss on the
        held-out rows of all folds. Elsewhere a fifth of the rows decides, before a fit on all.
    max_rounds : int, default=1500
        The most that "auto" tries.
    l2_regularization : float, default=3.0
        The penalty on squared leaves.
    max_features : float, default=0.4
        The share of the columns that a tree sees: at least 5, and at most an eighth or 24 (under
        2,500 rows, 12).
    max_samples : int, default=4000
        The rows that choose a tree's splits, up to half of all. Above 10,000 rows it grows with
        their square root.
    random_state : int or RandomState, default=None

    Attributes
    ----------
    n_rounds_ : int
    feature_importances_ : ndarray of shape (n_features,)
        Each column's share of the gain of all splits.
    classes_ : ndarray of shape (n_classes,)

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(500, 2))
    >>> model = SymmetricBoostingClassifier(random_state=0).fit(X, X[:, 0] * X[:, 1] > 0)
    >>> model.predict([[1, 1], [1, -1]]).tolist()
    [True, False]
    """

    def __init__(
        self,
        depth: int = 5,
        *,
        learning_rate: float = 0.1,
        n_rounds: int | str = "auto",
        max_rounds: int = 1500,
        l2_regularization: float = 3.0,
        max_features: float = 0.4,
        max_samples: int = 4000,
        random_state: Seed = None,
    ) -> None:
        self.depth = depth
        self.learning_rate = learning_rate
        self.n_rounds = n_rounds
        self.max_rounds = max_rounds
        self.l2_regularization = l2_regularization
        self.max_features = max_features
        self.max_samples = max_samples
        self.random_state = random_state

    def _margins(self, X: Floats) -> Reals:
        return self.base_ + tree_margins(Trees(*self.trees_), to_bins(X, self.edges_))

    def _grow(
        self, rows: NumericRows, watched: Floats, steps: list[int], rng: np.random.Generator
    ) -> Iterator[Reals]:
        if check_count(self.depth, "depth") > MAX_DEPTH:
            raise ValueError(f"depth must be at most {MAX_DEPTH}, not {self.depth}.")
        # Trees that grow in bunches bear the rate of a larger table.
        n_rows = max(len(rows.codes), min(len(rows.codes) * 5 // 3, USUAL_ROWS))
        self.edges_ = find_edges(rows.X, rng)
        booster = Booster(
            to_bins(rows.X, self.edges_),
            rows,
            rng,
            depth=self.depth,
            learning_rate=scaled_rate(self.learning_rate, n_rows),
            l2=check_number(self.l2_regularization, "l2_regularization", ends="()"),
            column_share=check_number(self.max_features, "max_features", 0, 1, "(]"),
            usual_rows=check_count(self.max_samples, "max_samples"),
        )
        bins, grown = to_bins(watched, self.edges_), []
        del rows, watched
        self.base_ = margins = booster.base
        for step in steps:
            grown.append(booster.grow(step))
            self.trees_ = tuple(map(np.concatenate, zip(*grown, strict=True)))
            self.feature_importances_ = booster.gains / (booster.gains.sum() or 1)
            margins = margins + tree_margins(grown[-1], bins)
            yield margins

"""LightGBM, with its number of rounds taken from held-out rows."""

from collections.abc import Iterator

import numpy as np

from hetens._boosting.trees import scaled_rate
from hetens._learners.staged import StagedClassifier
from hetens._members.libraries import LIGHTGBM
from hetens._rows.labelled import NumericRows
from hetens._utils.deadline import check_deadline
from hetens._utils.parameters import check_count, check_number
from hetens._utils.seeds import next_seed
from hetens._utils.types import Floats, Seed

_LEAST_COLUMNS = 5


class StagedLightGBMClassifier(StagedClassifier):
    """Deep trees from LightGBM, on one thread. Needs the ``boosting`` extra.

    Parameters
    ----------
    num_leaves : int, default=100
    max_depth : int, default=None
    min_samples_leaf : int, default=4
    l2_regularization : float, default=2.0
    learning_rate : float, default=0.035
        The rate at 5,000 rows. It grows with their 0.4th power, up to 0.3.
    extra_trees : bool, default=False
        Whether each split tries one random threshold a column.
    max_features : float, default=0.35
        The share of the columns that each split sees.
    n_rounds : int or "auto", default="auto"
        As for :class:`hetens.classifiers.SymmetricBoostingClassifier`.
    max_rounds : int, default=800
    random_state : int or RandomState, default=None

    Attributes
    ----------
    booster_ : lightgbm.Booster
        Its first ``n_rounds_`` rounds are used. Its classes are numbered from the commonest.
    n_rounds_ : int
    classes_ : ndarray of shape (n_classes,)

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(500, 2))
    >>> model = StagedLightGBMClassifier(random_state=0).fit(X, X[:, 0] * X[:, 1] > 0)
    >>> model.predict([[1, 1], [1, -1]]).tolist()
    [True, False]
    """

    def __init__(
        self,
        num_leaves: int = 100,
        *,
        max_depth: int | None = None,
        min_samples_leaf: int = 4,
        l2_regularization: float = 2.0,
        learning_rate: float = 0.035,
        extra_trees: bool = False,
        max_features: float = 0.35,
        n_rounds: int | str = "auto",
        max_rounds: int = 800,
        random_state: Seed = None,
    ) -> None:
        self.num_leaves = num_leaves
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.l2_regularization = l2_regularization
        self.learning_rate = learning_rate
        self.extra_trees = extra_trees
        self.max_features = max_features
        self.n_rounds = n_rounds
        self.max_rounds = max_rounds
        self.random_state = random_state

    def _margins(self, X: Floats, start: int = 0, n_rounds: int | None = None) -> Floats:
        n_rounds = self.n_rounds_ if n_rounds is None else n_rounds
        options = {"start_iteration": start, "num_iteration": n_rounds, "num_threads": 1}
        return np.reshape(self.booster_.predict(X, raw_score=True, **options), (len(X), -1)).T

    def _grow(
        self, rows: NumericRows, watched: Floats, steps: list[int], rng: np.random.Generator
    ) -> Iterator[Floats]:
        n_classes, lightgbm = len(self.classes_), LIGHTGBM.load()
        share = check_number(self.max_features, "max_features", 0, 1, "(]")
        # Columns that a whole tree leaves out cost no time, but it needs a few for interactions.
        of_tree = min(max(share**0.5, _LEAST_COLUMNS / rows.X.shape[1]), 1)
        params = {
            **LIGHTGBM.quiet,
            "objective": "binary" if n_classes == 2 else "multiclass",
            "num_class": 1 if n_classes == 2 else n_classes,
            "num_leaves": check_count(self.num_leaves, "num_leaves", least=2),
            "learning_rate": scaled_rate(self.learning_rate, len(rows.codes)),
            "extra_trees": self.extra_trees,
            "feature_fraction": of_tree,
            "feature_fraction_bynode": min(share / of_tree, 1),
            "bagging_fraction": 0.8,
            "bagging_freq": 1,
            "max_depth": -1 if self.max_depth is None else check_count(self.max_depth, "max_depth"),
            "min_data_in_leaf": check_count(self.min_samples_leaf, "min_samples_leaf"),
            "lambda_l2": check_number(self.l2_regularization, "l2_regularization"),
            "seed": next_seed(rng),
        }
        data = lightgbm.Dataset(rows.X, rows.codes, weight=rows.weights, params=params)
        self.booster_, margins = lightgbm.Booster(params, data), np.zeros((1, 1))
        del rows
        for number, step in enumerate(steps, start=1):
            start = self.booster_.current_iteration()
            for _ in range(step):
                check_deadline()
                self.booster_.update()
            # A round that finds no split adds no tree.
            if added := self.booster_.current_iteration() - start:
                margins = margins + self._margins(watched, start, added)
            if number == len(steps):
                self.booster_.free_dataset()
            yield margins

"""A small neural network that trains on a fixed budget."""

from math import ceil

import numpy as np
from numpy.typing import ArrayLike
from sklearn.neural_network import MLPClassifier

from hetens._learners.base import TableClassifier, TrainingRows
from hetens._utils.parameters import check_count
from hetens._utils.seeds import draw_seed
from hetens._utils.types import Floats, Seed

_BATCH_SIZE = 256
_MIN_EPOCHS, _MAX_EPOCHS = 4, 50


class AveragedMLPClassifier(TableClassifier):
    """A multi-layer perceptron whose weights are averaged over the second half of its training.

    The average removes the noise of a high learning rate (Izmailov et al. 2018), so a few hundred
    steps are enough, and no rows are set aside to decide when to stop. Columns are centred, and
    scaled down if their standard deviation is over 1.

    Parameters
    ----------
    hidden_layer_sizes : tuple of int, default=(64, 32)
    n_steps : int, default=400
        Steps of 256 rows, rounded up to whole passes over the rows: at least 4, and at most 50.
    n_networks : int, default=1
        Networks whose probabilities are averaged.
    alpha : float, default=0.1
        The penalty on squared weights.
    learning_rate : float, default=0.02
        Adam's step size.
    random_state : int or RandomState, default=None

    Attributes
    ----------
    networks_ : list of MLPClassifier
    classes_ : ndarray of shape (n_classes,)

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(500, 2))
    >>> model = AveragedMLPClassifier(random_state=0).fit(X, X[:, 0] * X[:, 1] > 0)
    >>> model.predict([[1, 1], [1, -1]]).tolist()
    [True, False]
    """

    def __init__(
        self,
        hidden_layer_sizes: tuple[int, ...] = (64, 32),
        *,
        n_steps: int = 400,
        n_networks: int = 1,
        alpha: float = 0.1,
        learning_rate: float = 0.02,
        random_state: Seed = None,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.n_steps = n_steps
        self.n_networks = n_networks
        self.alpha = alpha
        self.learning_rate = learning_rate
        self.random_state = random_state

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return each row's probabilities of ``classes_``, in shape (n_samples, n_classes)."""
        table = (self._check_table(X) - self.mean_) / self.scale_
        mean = np.mean([network.predict_proba(table) for network in self.networks_], axis=0)
        return mean[:, np.argsort(self.class_order_)]

    def _fit(self, rows: TrainingRows) -> None:
        check_count(self.n_steps, "n_steps")
        check_count(self.n_networks, "n_networks")
        rows = rows.weighted().relative()
        self.mean_, self.scale_ = rows.X.mean(axis=0), np.maximum(rows.X.std(axis=0), 1)
        table = ((rows.X - self.mean_) / self.scale_).astype(np.float32, order="C")
        random = np.random.RandomState(draw_seed(self.random_state))
        self.networks_ = [self._train(table, rows, random) for _ in range(self.n_networks)]

    def _train(
        self, table: np.ndarray, rows: TrainingRows, random: np.random.RandomState
    ) -> MLPClassifier:
        network = MLPClassifier(
            self.hidden_layer_sizes,
            alpha=self.alpha,
            batch_size=min(_BATCH_SIZE, len(table)),
            learning_rate_init=self.learning_rate,
            random_state=random,
        )
        passes = ceil(self.n_steps * _BATCH_SIZE / len(table))
        n_epochs = min(max(passes, _MIN_EPOCHS), _MAX_EPOCHS)
        weight = None if (rows.weight == 1).all() else rows.weight
        snapshots = []
        for epoch in range(n_epochs):
            network.partial_fit(table, rows.y, sample_weight=weight, classes=self.class_order_)
            if len(network.loss_curve_) <= epoch:
                raise KeyboardInterrupt  # scikit-learn has swallowed one, and cut the pass short
            if epoch >= n_epochs // 2:
                snapshots.append([a.astype(float) for a in network.coefs_ + network.intercepts_])
        means = [np.mean(arrays, axis=0) for arrays in zip(*snapshots, strict=True)]
        n_layers = len(network.coefs_)
        network.coefs_, network.intercepts_ = means[:n_layers], means[n_layers:]
        return network

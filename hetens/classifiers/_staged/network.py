"""A small neural network for tables."""

from collections.abc import Iterator

import numpy as np

from hetens._boosting.margins import base_margins, targets_of
from hetens._learners.staged import ScalingClassifier
from hetens._rows.labelled import NumericRows
from hetens._utils.deadline import check_deadline
from hetens._utils.parameters import check_count, check_number
from hetens._utils.types import Floats, Indices, Reals, Seed
from hetens.classifiers._staged.perceptrons import Perceptrons, forward

_LEAST_BATCH, _MAX_BATCH = 32, 256
_USUAL_ROWS = 5000
_BLOCK_ROWS = 512  # a block's layers stay in the processor's cache


class GatedNetworkClassifier(ScalingClassifier):
    """A neural network that can turn columns off, and fit a curve to each one.

    This multi-layer perceptron gets each column as it is, and as piecewise-linear ramps between
    its quantiles (Gorishniy et al. 2022). A learnt gate scales each column, and decays to zero
    unless the column is useful. The weights are averaged over the last part of the training.
    Columns may have any unit.

    Parameters
    ----------
    hidden_layer_sizes : tuple of int, default=(64, 64)
    n_pieces : int, default=8
        The most ramps a column. With 1 there are none, and the network is smoother.
    n_networks : int, default=1
        Networks that are trained side by side, and whose log-odds are averaged.
    n_rounds : int or "auto", default="auto"
        A round is two batches of up to 256 rows, and more above 40,000 rows. As a member of an
        ensemble, "auto" is the number with the least log loss on the held-out rows of all folds.
        Elsewhere a fifth of the rows decides, before a fit on all.
    max_rounds : int, default=600
        The most that "auto" tries.
    learning_rate : float, default=0.01
        Adam's step size.
    weight_decay : float, default=0.2
        The decay at 5,000 rows. It is in inverse proportion to their number.
    dropout : float, default=0.2
    random_state : int or RandomState, default=None

    Attributes
    ----------
    n_rounds_ : int
    layers_ : list of ndarray of shape (n_networks, n_inputs + 1, n_outputs)
        The last row of each is its bias.
    classes_ : ndarray of shape (n_classes,)

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(500, 2))
    >>> model = GatedNetworkClassifier(random_state=0).fit(X, X[:, 0] * X[:, 1] > 0)
    >>> model.predict([[1, 1], [1, -1]]).tolist()
    [True, False]
    """

    def __init__(
        self,
        hidden_layer_sizes: tuple[int, ...] = (64, 64),
        *,
        n_pieces: int = 8,
        n_networks: int = 1,
        n_rounds: int | str = "auto",
        max_rounds: int = 600,
        learning_rate: float = 0.01,
        weight_decay: float = 0.2,
        dropout: float = 0.2,
        random_state: Seed = None,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.n_pieces = n_pieces
        self.n_networks = n_networks
        self.n_rounds = n_rounds
        self.max_rounds = max_rounds
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.dropout = dropout
        self.random_state = random_state

    def _margins(self, X: Floats) -> Reals:
        blocks = map(self._scale, np.split(X, range(_BLOCK_ROWS, len(X), _BLOCK_ROWS)))
        return np.hstack([forward(self.layers_, self._inputs(block)) for block in blocks])

    def _grow(
        self, rows: NumericRows, watched: Floats, steps: list[int], rng: np.random.Generator
    ) -> Iterator[Reals]:
        n_rows = len(rows.codes)
        self._learn_scale(rows.X)
        table = self._scale(rows.X).astype(np.float32, order="C")
        self._place_ramps(table[rng.permutation(n_rows)[:_USUAL_ROWS]])
        networks = self._start(base_margins(rows), n_rows, rng)
        targets, weights = targets_of(rows).T, rows.weights.astype(np.float32)
        inputs = self._inputs(self._scale(watched).astype(np.float32))
        del rows, watched
        batches = _batches(n_rows, rng)
        for step in steps:
            for _ in range(step * max(2, round(n_rows**0.5 / 80))):
                check_deadline()
                batch = next(batches)
                networks.step(self._inputs(table[batch]), targets[batch], weights[batch])
            self.layers_ = networks.averaged_layers()
            yield forward([layer.astype(np.float32) for layer in self.layers_], inputs)

    def _start(self, base: Reals, n_rows: int, rng: np.random.Generator) -> Perceptrons:
        sizes = np.atleast_1d(self.hidden_layer_sizes).tolist()
        return Perceptrons(
            self._sources(),
            tuple(check_count(size, "Each of hidden_layer_sizes") for size in sizes or [0]),
            base,
            rng,
            n_networks=check_count(self.n_networks, "n_networks"),
            learning_rate=check_number(self.learning_rate, "learning_rate", ends="()"),
            decay=check_number(self.weight_decay, "weight_decay") * _USUAL_ROWS / n_rows,
            dropout=check_number(self.dropout, "dropout", 0, 1),
        )

    def _place_ramps(self, sample: Reals) -> None:
        levels = np.linspace(0, 1, check_count(self.n_pieces, "n_pieces") + 1)
        knots = np.quantile(sample, levels, axis=0, method="inverted_cdf").T
        widths = np.diff(knots)
        is_ramp = widths > 1e-30
        is_ramp &= is_ramp.sum(axis=1, keepdims=True) > 1  # a lone ramp only repeats its column
        self.ramp_columns_ = np.nonzero(is_ramp)[0]
        starts, slopes = knots[:, :-1][is_ramp], 1 / widths[is_ramp]
        means = ((sample[:, self.ramp_columns_] - starts) * slopes).clip(0, 1).mean(axis=0)
        self.ramps_ = np.array([starts, slopes, means], dtype=np.float32)

    def _inputs(self, table: Reals) -> Reals:
        starts, slopes, means = self.ramps_
        # Indexed columns come out in column order, in which the steps below are quickest.
        inputs = table[:, self._sources()]
        ramps = inputs[:, table.shape[1] :]
        ramps -= starts
        ramps *= slopes
        ramps.clip(0, 1, out=ramps)
        ramps -= means
        return inputs

    def _sources(self) -> Indices:
        return np.concatenate([np.arange(self.n_features_in_), self.ramp_columns_])


def _batches(n_rows: int, rng: np.random.Generator) -> Iterator[Indices]:
    size = min(max(n_rows // 16, _LEAST_BATCH), _MAX_BATCH, n_rows)
    while True:
        yield from rng.permutation(n_rows)[: n_rows - n_rows % size].reshape(-1, size)

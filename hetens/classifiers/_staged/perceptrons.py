"""Train a few perceptrons side by side, with one gate on each input column.

A layer is an array of shape (n_networks, n_inputs + 1, n_outputs), whose last row is its bias.
"""

from itertools import pairwise

import numpy as np

from hetens._boosting.margins import expected_targets
from hetens._utils.types import Indices, Reals

_MOMENTUM, _SQUARES = 0.9, 0.98
_GATE_SPEED = 3.0
_AVERAGED_SHARE = 0.25  # about the part of the steps so far that the average remembers
_N_MASKS = 4096


def forward(layers: list[Reals], inputs: Reals) -> Reals:
    """Return the networks' mean margins, in shape (n_outputs, n_rows)."""
    for layer in layers[:-1]:
        inputs = inputs @ layer[:, :-1]
        inputs += layer[:, -1:]
        np.maximum(inputs, 0, out=inputs)
    return (inputs @ layers[-1][:, :-1] + layers[-1][:, -1:]).mean(axis=0).T


class Perceptrons:
    """AdamW with dropout, and a running average of the weights (Izmailov et al. 2018).

    Input ``i`` is multiplied by the gate of column ``sources[i]``. Gates learn quickly and decay,
    which fades out useless columns (Holzmüller et al. 2024).
    """

    def __init__(
        self,
        sources: Indices,
        hidden: tuple[int, ...],
        base: Reals,
        rng: np.random.Generator,
        *,
        n_networks: int,
        learning_rate: float,
        decay: float,
        dropout: float,
    ) -> None:
        self.sources, self.rng, self.n_steps = sources, rng, 0
        sizes = [len(sources), *hidden, len(base)]
        self.shapes = [(n_networks, n_in + 1, n_out) for n_in, n_out in pairwise(sizes)]
        # All parameters lie in one vector, so that a step of the optimiser is a few operations.
        size = sum(map(np.prod, self.shapes)) + sources.max() + 1
        self.values, self.gradient, self.momentum, self.squares = np.zeros((4, size), np.float32)
        self.layers, self.gates = self._split(self.values)
        self.layer_gradients, self.gate_gradient = self._split(self.gradient)
        for layer in self.layers[:-1]:
            layer[:, :-1] = rng.normal(size=layer[:, :-1].shape) / np.sqrt(layer.shape[1])
        self.layers[-1][:, -1], self.gates[:] = base[:, 0], 1
        self.average = self.values.copy()
        self.rates = np.full(size, learning_rate, dtype=np.float32)
        self._split(self.rates)[1][:] *= _GATE_SPEED
        self.kept = 1 - np.minimum(self.rates * np.float32(decay), np.float32(0.03))
        for layer in self._split(self.kept)[0]:
            layer[:, -1] = 1
        is_kept = rng.random((n_networks, _N_MASKS, max(hidden, default=1))) >= dropout
        self.masks = (is_kept / (1 - dropout)).astype(np.float32)

    def averaged_layers(self) -> list[Reals]:
        """Return new layers for ``forward``, with the gates folded in."""
        layers, gates = self._split(self.average.astype(np.float64))
        layers[0][:, :-1] *= gates[self.sources, None]
        return [layer.copy() for layer in layers]

    def step(self, inputs: Reals, targets: Reals, weights: Reals) -> None:
        """Learn from one batch. ``targets`` has shape (n_rows, n_outputs)."""
        self._find_gradient(inputs, targets, weights)
        self.n_steps += 1
        self.gradient += 1e-12  # or a dead unit's sums decay into subnormal floats, which are slow
        self.momentum += (1 - _MOMENTUM) * (self.gradient - self.momentum)
        self.squares += (1 - _SQUARES) * (self.gradient**2 - self.squares)
        unbias = (1 - _SQUARES**self.n_steps) ** 0.5 / (1 - _MOMENTUM**self.n_steps)
        self.values *= self.kept
        self.values -= self.rates * unbias * self.momentum / (np.sqrt(self.squares) + 1e-7)
        self.average += (self.values - self.average) / (1 + _AVERAGED_SHARE * self.n_steps)

    def _find_gradient(self, inputs: Reals, targets: Reals, weights: Reals) -> None:
        gates = self.gates[self.sources, None]
        signals, masks = [inputs], []
        for depth, layer in enumerate(self.layers):
            signal = signals[-1] @ (layer[:, :-1] if depth else layer[:, :-1] * gates)
            signal += layer[:, -1:]
            if depth < len(self.layers) - 1:
                start = self.rng.integers(_N_MASKS - len(inputs))
                mask = self.masks[:, start : start + len(inputs), : signal.shape[2]] * (signal > 0)
                signal *= mask
                masks.append(mask)
            signals.append(signal)
        error = (expected_targets(signals.pop(), axis=2) - targets) * (
            weights[:, None] / len(inputs)
        )
        for layer, gradient in zip(self.layers[::-1], self.layer_gradients[::-1], strict=True):
            np.matmul(signals.pop().swapaxes(-1, -2), error, out=gradient[:, :-1])
            gradient[:, -1] = error.sum(axis=1)
            if masks:
                back = layer[:, :-1].swapaxes(1, 2)
                # NumPy's matmul is slow where the inner size is 1.
                error = error * back if error.shape[2] == 1 else error @ back
                error *= masks.pop()
        first = self.layer_gradients[0][:, :-1]
        by_input = np.einsum("nij,nij->i", first, self.layers[0][:, :-1])
        self.gate_gradient[:] = np.bincount(self.sources, by_input)
        first *= gates

    def _split(self, vector: Reals) -> tuple[list[Reals], Reals]:
        *parts, gates = np.split(vector, np.cumsum([np.prod(shape) for shape in self.shapes]))
        return [p.reshape(shape) for p, shape in zip(parts, self.shapes, strict=True)], gates

"""Score a population of blends, a cache-sized chunk at a time."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import DTypeLike

from hetens._scoring.cutoffs import RunningSums
from hetens._scoring.ranking_kernels import Keys, RankingKernel
from hetens._utils.types import Floats

Objective = Callable[[Floats], Floats]
"""Maps weights of shape (n_candidates, n_members) to one score each; higher is better."""

HALF = 0.5 + 1e-14  # An even vote is no majority, however its sum was rounded.

_CHUNK_VALUES = 2**16
_PRODUCT_VALUES = 2**23
_BLOCK_ROWS = 8192


def over_blends(
    P: Floats,
    score: Callable[[np.ndarray], Floats],
    dtype: DTypeLike = np.float64,
    *,
    exact: bool = False,
) -> Objective:
    """Return an objective that hands ``score`` blends of shape (n_chunk, n_rows) to overwrite.

    BLAS sums in an order that depends on a row's place, so identical rows can differ in their
    last bit. With ``exact`` they cannot, and the product is slower. If ``P`` has an axis of
    classes, a blend holds the first row's classes, then the second's, and so on.
    """
    P = P if P.ndim == 2 else P.swapaxes(1, 2).reshape(-1, P.shape[1])
    n_rows, n_members = P.shape
    n_blocks = -(-n_rows // _BLOCK_ROWS)
    width = -(-n_rows // (16 * n_blocks)) * 16  # Whole vectors: no row is left to scalar code.
    blocks = np.zeros((n_blocks, n_members, width))
    for i, block in enumerate(blocks):
        part = P[i * width : (i + 1) * width]
        block[:, : len(part)] = part.T
    multiply = partial(np.einsum, "km,mn->kn") if exact else np.matmul
    chunk = max(1, _CHUNK_VALUES // n_rows)
    # A product reads all of P, so it serves several chunks.
    batch = chunk * max(1, min(16, _PRODUCT_VALUES // n_rows) // chunk)
    # Kept between calls: fresh memory costs more in page faults than the sort does.
    space, scratch = np.empty((batch, n_blocks, width), dtype), np.empty((batch, width))

    def objective(W: Floats) -> Floats:
        scores = np.empty(len(W))
        for start in range(0, len(W), batch):
            weights = np.ascontiguousarray(W[start : start + batch], dtype=np.float64)
            product = space[: len(weights)]
            for i, block in enumerate(blocks):
                product[:, i] = multiply(weights, block, out=scratch[: len(weights)])
            blends = product.reshape(len(weights), -1)[:, :n_rows]
            for i in range(0, len(blends), chunk):
                part = blends[i : i + chunk]
                scores[start + i : start + i + len(part)] = score(part)
        return scores

    return objective


def ranking_objective(P: Floats, kernel: RankingKernel) -> Objective:
    """Return an objective that sorts each blend. Non-negative floats sort as their bits do.

    Blends are rounded to float32, which sorts twice as fast and joins again the ties that BLAS
    parts. A float32 product would leave them parted, and flatter a pool of trees.
    """
    crowded = _is_crowded(P)
    dtype, bits = (np.float64, "u8") if crowded else (np.float32, "u4")
    class_columns = kernel.class_columns()
    if class_columns is None:
        sums = RunningSums(kernel.columns)

        def by_row(blends: np.ndarray) -> Floats:
            return np.array([kernel.from_sums(sums(*_falling(blend))) for blend in blends])

        return over_blends(P, by_row, dtype, exact=crowded)

    is_stayer = (~kernel.rows.churn).astype(bits)

    def by_label(blends: np.ndarray) -> Floats:
        keys: Keys = blends.view(bits)
        keys <<= 1
        keys |= is_stayer
        keys.sort()
        return kernel.from_keys(keys, *class_columns)

    return over_blends(P, by_label, dtype, exact=crowded)


def _falling(blend: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows from the highest score down, and values that tie as their scores do."""
    if blend.dtype == np.float64:
        order = np.argsort(-blend)
        return order, blend[order]
    # With the row's number packed under the score, a plain sort does the work of an argsort.
    keys = (~blend.view(np.uint32)).astype(np.uint64)
    keys <<= 33
    keys |= np.arange(len(blend), dtype=np.uint64)
    keys.sort()
    return (keys & 0xFFFFFFFF).view(np.int64), keys >> 33


def _is_crowded(P: Floats) -> bool:
    """Tell whether float32 would tie over one pair in 100,000 of some member's distinct scores."""
    sample = np.array(P[:: -(-len(P) // 2500)].T, order="C")
    sample.sort()
    # Blended with a larger score, one near 0 keeps no more digits than one near 1.
    rounded = (sample + 1).astype(np.float32)
    limit = 1e-5 * sample.shape[1] ** 2 / 2
    return any(
        _tied_pairs(coarse) - _tied_pairs(exact) > limit
        for coarse, exact in zip(rounded, sample, strict=True)
    )


def _tied_pairs(ordered: np.ndarray) -> int:
    tied = ordered[1:][ordered[1:] == ordered[:-1]]
    return int((np.arange(1, len(tied) + 1) - tied.searchsorted(tied)).sum())

"""Seeds for the parts of a composite estimator, drawn without touching global random state."""

from zlib import crc32

import numpy as np
from sklearn.utils import check_random_state

from hetens._utils.types import Seed


def draw_seed(random_state: Seed) -> int:
    """Turn a ``random_state`` parameter into one integer; fresh entropy for None."""
    source = np.random.RandomState() if random_state is None else check_random_state(random_state)
    return int(source.randint(2**31 - 1))


def draw_generator(random_state: Seed) -> np.random.Generator:
    """Return a generator that is seeded by ``draw_seed``."""
    return np.random.default_rng(draw_seed(random_state))


def next_seed(rng: np.random.Generator) -> int:
    """Return a seed for a scikit-learn estimator."""
    return int(rng.integers(2**31 - 1))


def seed_for(seed: int, part: str) -> int:
    """Return a part's own seed, which does not depend on what other parts there are."""
    return int(np.random.SeedSequence([seed, crc32(part.encode())]).generate_state(1)[0] >> 1)


def shuffles_unseeded(splitter: object) -> bool:
    """Tell a splitter that would draw from NumPy's global generator."""
    return getattr(splitter, "random_state", 0) is None and getattr(splitter, "shuffle", True)

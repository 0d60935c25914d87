"""Load the optimisation libraries on first use, without their effects on the user's process."""

import os
import random
import sys
import threading
import warnings
from functools import cache
from importlib import import_module
from pathlib import Path
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from hetens._utils.types import Floats

_LOCK = threading.Lock()


@cache
def load_pyswarms() -> ModuleType:
    """Return ``pyswarms.backend``.

    Unless ``LOG_CFG`` names a file, its import writes report.log and replaces the log handlers.
    """
    with _LOCK:
        previous = os.environ.get("LOG_CFG")
        os.environ["LOG_CFG"] = str(Path(__file__).with_name("_pyswarms_logging.yaml"))
        try:
            return import_module("pyswarms.backend")
        finally:
            if previous is None:
                del os.environ["LOG_CFG"]
            else:
                os.environ["LOG_CFG"] = previous


def start_cma_es(mean: Floats, sigma: float, rng: np.random.Generator) -> Any:
    """Return a silent ``cma.CMAEvolutionStrategy`` that draws from ``rng``."""
    with _LOCK:
        # Both the import and the constructor add "once" filters. catch_warnings would undo them,
        # but also whatever other threads do meanwhile.
        before = list(warnings.filters)
        cma = _import_cma()
        options = {
            "seed": np.nan,  # anything else reseeds NumPy's global generator
            "randn": lambda *shape: rng.standard_normal(shape),
            # From 300 members on, the default is a rule that draws from the global generator.
            "AdaptSigma": cma.sigma_adaptation.CMAAdaptSigmaCSA,
            "verbose": -9,
            "signals_filename": "",
        }
        strategy = cma.CMAEvolutionStrategy(mean.copy(), sigma, options)
        filters: Any = warnings.filters
        filters[:] = [item for item in filters if item in before or item[0] != "once"]
    return strategy


def _import_cma() -> ModuleType:
    """Return ``cma``, putting off its shell shortcuts, ``cma.s``, until somebody uses one.

    They import pyplot, which writes a font cache, or complains where it cannot.
    """
    if "cma" not in sys.modules:
        shortcuts = sys.modules["cma.s"] = ModuleType("cma.s")
        try:
            import_module("cma")
        finally:
            del sys.modules["cma.s"]
        vars(shortcuts)["__getattr__"] = lambda name: getattr(import_module("cma.s"), name)
    return import_module("cma")


def deap_operators(generator: random.Random, *names: str) -> SimpleNamespace:
    """Return copies of DEAP's operators that draw from ``generator``, not from ``random``."""
    from deap import tools

    originals = {name: getattr(tools, name) for name in names}
    # The copies share one scope, so that those which call each other get the copies too.
    scope = {key: item for each in originals.values() for key, item in each.__globals__.items()}
    copies = {
        name: FunctionType(original.__code__, scope, name, original.__defaults__)
        for name, original in originals.items()
    }
    scope.update(copies, random=generator)
    return SimpleNamespace(**copies)

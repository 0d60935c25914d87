"""Calibrated, selected blends of different classifiers, for scikit-learn.

Start with :class:`HeterogeneousEnsembleClassifier`, and with ``history`` to make its table from
logs of events. The other subpackages hold its parts, and what comes after a fit: ``inspection``,
``deploy``, ``campaign``, ``comparison`` and ``plots``. Each is imported on first use.
"""

import importlib as _importlib
import typing as _typing

__version__ = "0.6.0"

__all__ = [
    "HeterogeneousEnsembleClassifier",
    "calibration",
    "campaign",
    "classifiers",
    "comparison",
    "datasets",
    "deploy",
    "ensemble",
    "exceptions",
    "history",
    "inspection",
    "metrics",
    "plots",
    "pool",
    "preprocessing",
    "selectors",
]

if _typing.TYPE_CHECKING:
    from hetens import (
        calibration,
        campaign,
        classifiers,
        comparison,
        datasets,
        deploy,
        ensemble,
        exceptions,
        history,
        inspection,
        metrics,
        plots,
        pool,
        preprocessing,
        selectors,
    )
    from hetens.ensemble import HeterogeneousEnsembleClassifier
else:
    # Hidden from type checkers, which would otherwise accept any misspelt name.
    def __getattr__(name: str) -> _typing.Any:
        if name == "HeterogeneousEnsembleClassifier":
            return _importlib.import_module("hetens.ensemble").HeterogeneousEnsembleClassifier
        if name in __all__:
            return _importlib.import_module(f"hetens.{name}")
        raise AttributeError(f"module 'hetens' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*__all__, *(name for name in globals() if name.startswith("__"))})

"""Store a version with each fitted object, and bring older ones up to date as they are loaded."""

from typing import Any

from sklearn.base import BaseEstimator

from hetens._stored.migrations import MIGRATIONS

STATE_VERSION = max(migration.version for migration in MIGRATIONS)
_KEY = "_state_version"


class Versioned:
    """An object that a user may pickle, and open in any later release."""

    def __getstate__(self) -> dict[str, Any]:
        state: Any = super().__getstate__()
        return (state or {}) | {_KEY: STATE_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        version = state.pop(_KEY, 0)
        if version > STATE_VERSION:
            raise ValueError(
                f"This {type(self).__name__} was stored by a later release of hetens, and this "
                "one could misread it. Upgrade hetens."
            )
        getattr(super(), "__setstate__", vars(self).update)(state)
        for migration in MIGRATIONS:
            if version < migration.version:
                migration.apply(self)


class Estimator(Versioned, BaseEstimator):
    """The base of hetens's estimators."""

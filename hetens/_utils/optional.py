"""Import a library that only an extra installs."""

from importlib import import_module
from types import ModuleType


def import_extra(library: str, extra: str, needed_by: str) -> ModuleType:
    try:
        return import_module(library)
    except ImportError as error:
        raise ImportError(
            f"{needed_by} needs {library}, from the {extra!r} extra ({error}). "
            f'In a clone of hetens, run: pip install ".[{extra}]"'
        ) from error

"""Give public objects their public import path."""

import sys
from inspect import isclass, isfunction


def publish(package: str) -> None:
    """Make the classes and functions in a package's ``__all__`` pickle under that package.

    A user's pickle then survives any move of the private modules that define them.
    """
    module = sys.modules[package]
    for name in module.__all__:
        item = getattr(module, name)
        if isclass(item) or isfunction(item):
            item.__module__ = package

"""The classes of hetens's warnings and errors, by which to filter or catch one kind.

Examples
--------
>>> import warnings
>>> from hetens.exceptions import LeakageWarning
>>> with warnings.catch_warnings():
...     warnings.simplefilter("error", LeakageWarning)
"""

from hetens._utils.public import publish as _publish

__all__ = [
    "DataWarning",
    "FitFailedWarning",
    "HetensWarning",
    "LeakageWarning",
    "SettingWarning",
    "ShiftError",
    "ShiftWarning",
    "UnreliableResultWarning",
]


class HetensWarning(UserWarning):
    """The base of every warning of hetens's own."""


class DataWarning(HetensWarning):
    """Some of the data cannot be used as given: unreadable cells, or too few rows of a class."""


class FitFailedWarning(HetensWarning):
    """A member of an ensemble, or a model in a comparison, failed, and the rest went on."""


class LeakageWarning(HetensWarning):
    """A score is probably too good, since a model has seen its rows or their labels."""


class SettingWarning(HetensWarning):
    """A setting has no effect, or another effect than it seems to have."""


class ShiftWarning(HetensWarning):
    """A column of a table to score differs from training in a way that may mislead the model."""


class ShiftError(ValueError):
    """A column that the predictions depend on is broken in the table to score."""


class UnreliableResultWarning(HetensWarning):
    """A result was computed, but may not mean what it usually does."""


_publish(__name__)

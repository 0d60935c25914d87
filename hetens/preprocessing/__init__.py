"""Turn raw tables into numbers."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from hetens._blankets.selector import MarkovBlanketSelector
from hetens._stored.retired import retired_from as _retired_from
from hetens._tables.cleaner import TableCleaner
from hetens._tables.profile import TableProfile
from hetens._tables.table import CleanTable
from hetens._utils.public import publish as _publish
from hetens.preprocessing._encoding._encoder import TableEncoder
from hetens.preprocessing._paper._dummies import DummyEncoder
from hetens.preprocessing._paper._fisher import fisher_score
from hetens.preprocessing._paper._imputer import MedianModeImputer
from hetens.preprocessing._paper._preprocessor import PaperPreprocessor
from hetens.preprocessing._period_split import PeriodSplit
from hetens.preprocessing._views._arithmetic import ArithmeticEncoder
from hetens.preprocessing._views._crosses import CrossEncoder
from hetens.preprocessing._views._frame import CategoryFrameEncoder

__all__ = [
    "ArithmeticEncoder",
    "CategoryFrameEncoder",
    "CleanTable",
    "CrossEncoder",
    "DummyEncoder",
    "MarkovBlanketSelector",
    "MedianModeImputer",
    "PaperPreprocessor",
    "PeriodSplit",
    "TableCleaner",
    "TableEncoder",
    "TableProfile",
    "fisher_score",
]

_publish(__name__)

if not _TYPE_CHECKING:  # a type checker would accept any misspelt name
    __getattr__ = _retired_from(__name__)

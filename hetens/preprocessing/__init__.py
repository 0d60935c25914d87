"""Turn raw tables into numbers."""

# Names that are imported as themselves serve the other subpackages, and are not public.
from hetens._blankets.selector import MarkovBlanketSelector
from hetens._tables.cleaner import TableCleaner
from hetens._tables.profile import TableProfile
from hetens._tables.table import CleanTable
from hetens._utils.public import publish as _publish
from hetens.preprocessing._encoding._encoder import TableEncoder
from hetens.preprocessing._encoding._linear_score import LinearScoreAdder
from hetens.preprocessing._encoding._piecewise import PiecewiseLinearEncoder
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
    "LinearScoreAdder",
    "MarkovBlanketSelector",
    "MedianModeImputer",
    "PaperPreprocessor",
    "PeriodSplit",
    "PiecewiseLinearEncoder",
    "TableCleaner",
    "TableEncoder",
    "TableProfile",
    "fisher_score",
]

_publish(__name__)

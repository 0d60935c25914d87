"""Turn raw tables into numbers."""

# Names that are imported as themselves serve the other subpackages, and are not public.
from hetens._tables.cleaner import TableCleaner
from hetens._tables.profile import TableProfile
from hetens._tables.table import CleanTable
from hetens._utils.public import publish
from hetens.preprocessing._blanket._discretise import state_codes as state_codes
from hetens.preprocessing._blanket._independence import MAX_PARAMETERS as MAX_PARAMETERS
from hetens.preprocessing._blanket._independence import IndependenceTests as IndependenceTests
from hetens.preprocessing._blanket._ipc_mb import Blanket as Blanket
from hetens.preprocessing._blanket._ipc_mb import ipc_mb as ipc_mb
from hetens.preprocessing._blanket._ipc_mb import is_collider as is_collider
from hetens.preprocessing._blanket._selector import BlanketEstimator as BlanketEstimator
from hetens.preprocessing._blanket._selector import MarkovBlanketSelector
from hetens.preprocessing._encoding._encoder import TableEncoder
from hetens.preprocessing._encoding._linear_score import LinearScoreAdder
from hetens.preprocessing._encoding._piecewise import PiecewiseLinearEncoder
from hetens.preprocessing._paper._dummies import DummyEncoder
from hetens.preprocessing._paper._fisher import fisher_score
from hetens.preprocessing._paper._imputer import MedianModeImputer
from hetens.preprocessing._paper._preprocessor import PaperPreprocessor
from hetens.preprocessing._period_split import PeriodSplit
from hetens.preprocessing._views._arithmetic import ArithmeticEncoder
from hetens.preprocessing._views._base import TableReader as TableReader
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

publish(__name__)

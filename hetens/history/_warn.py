"""Warn at the user's own line, from any depth of this package."""

import traceback
from pathlib import Path

from hetens._tables.notes import warn_of


def warn(note: str) -> None:
    here = str(Path(__file__).parent)
    depth = sum(frame.filename.startswith(here) for frame in traceback.extract_stack())
    warn_of([note], stacklevel=depth + 2)

"""Read categories, and recognise them again after an export has respelt them."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from hetens._tables.cells import Reading, Value
from hetens._utils.types import Floats, Indices

TRUTH = dict.fromkeys(["yes", "y", "true", "t", "1"], 1) | dict.fromkeys(
    ["no", "n", "false", "f", "0"], 0
)
RARE = 2  # a category of so few rows might as well have had none
_SEPARATORS = re.compile(r"[-_ \u2010-\u2015]+")
_PLAIN_NUMBER = re.compile(r"([+-]?)0*(\d+)(?:\.(\d*?)0*)?")


def label(value: Value) -> str:
    """Spell 7, 7.0, "7.0" and "7" alike: one blank turns a column of integer codes into floats."""
    text = str(value).removesuffix(".")
    return text[:-2] if text.endswith(".0") and text[:-2].lstrip("-").isdigit() else text


def is_flag(labels: set[str]) -> bool:
    # Side by side, "n" and "f" are more likely two codes than two spellings of no.
    return labels <= TRUTH.keys() and not (labels >= {"n", "f"} or labels >= {"y", "t"})


def learn_categories(distinct: Sequence[Value]) -> Reading:
    """Return the categories, the code of each spelling, and the spellings to match loosely."""
    labels = sorted({label(value) for value in distinct})
    if is_flag(set(labels)):
        return {"codes": TRUTH.copy(), "categories": ["no", "yes"], "loose": {}}
    codes = {text: i for i, text in enumerate(labels)}
    return {"codes": codes, "categories": labels, "loose": _loose_spellings(labels)}


def read_categories(distinct: Sequence[Value], column: Reading) -> Floats:
    """Return each value's position among the categories; NaN for one that matches none."""
    codes, loose = column["codes"], column["loose"]

    def find(text: str) -> float:
        if text in codes:
            return codes[text]
        match = loose.get(_skeleton(text))
        return codes[match] if match and _outline(match) == _outline(text) else np.nan

    return np.array([find(label(value)) for value in distinct], dtype=np.float64)


def count_categories(values: Floats) -> Indices:
    """Return the number of rows at each position among the categories."""
    return np.bincount(values[~np.isnan(values)].astype(np.intp))


def forget_rare_categories(column: Reading, values: Floats) -> None:
    """Leave a reading with the categories that many rows have, each still at its position."""
    kept = set(np.flatnonzero(count_categories(values) > RARE))
    column["codes"] = {text: i for text, i in column["codes"].items() if i in kept}
    column["categories"] = [c if i in kept else "" for i, c in enumerate(column["categories"])]
    column["loose"] = {key: c for key, c in column["loose"].items() if c in column["codes"]}


def _loose_spellings(labels: list[str]) -> dict[str, str]:
    """Return the labels by skeleton, less those that share one, such as "aa" and "aa-"."""
    found = defaultdict(list)
    for text in labels:
        found[_skeleton(text)].append(text)
    return {key: texts[0] for key, texts in found.items() if len(texts) == 1}


def _skeleton(text: str) -> str:
    """Drop what exports change: separators, and the zeros that pad a number."""
    if match := _PLAIN_NUMBER.fullmatch(text):
        return f"{match[1].strip('+')}{match[2]}.{match[3] or ''}"
    return _SEPARATORS.sub("", text)


def _outline(text: str) -> tuple[bool, bool, list[str]]:
    """Return where separators mean something: at either end ("aa-"), or between digits ("1-5")."""
    numbers = [] if _PLAIN_NUMBER.fullmatch(text) else re.findall(r"\d+", text)
    return bool(_SEPARATORS.match(text)), bool(_SEPARATORS.match(text[-1:])), numbers

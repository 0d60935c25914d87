"""Settle whether a log's column is added up, or shows a mix, or has its distinct values counted."""

import re
from collections.abc import Hashable

import pandas as pd

from hetens._tables.categories import learn_categories
from hetens._tables.cells import FEW, Reading, distinct_values
from hetens._tables.identifiers import Candidate
from hetens._tables.names import NAMELESS, id_rank, names_a_thing
from hetens.history._days import are_dates, learn
from hetens.history._lines import EagerLines, LazyLines

_CODE_NAME = re.compile(r"(?:^|[\W_]|[a-z](?=[A-Z]))(?i:id|no|nr|number|code|key|ref|sku|zip)$")


def find_use(lines: EagerLines | LazyLines, name: Hashable, before: int) -> str | None:
    """Return "amount" or "code", from the lines before a day. None is for dates and for blanks.

    Another date in a log, such as that of shipping, is often filled in later.
    """
    cells, sample = lines.sample(name, before)
    if not distinct_values(cells[: FEW**3])[1] or are_dates(name, cells):
        return None
    if id_rank(name) < NAMELESS or names_a_thing(name) or _CODE_NAME.search(str(name)):
        return "code"
    learnt = learn(name, cells)
    if learnt.reading["kind"] == "constant":
        learnt = learn(name, cells, "number")
    if learnt.reading["kind"] != "number":
        return None if learnt.reading["kind"] == "date" else "code"
    if not learnt.may_be_id:
        return "amount"
    # The number of an order recurs within its visit, and hardly ever beyond it.
    visits = {column: sample[column].to_numpy() for column in ("who", "day")}
    numbers = pd.DataFrame(visits | {"number": learnt.values}).drop_duplicates()["number"]
    return "code" if Candidate(numbers.to_numpy(), None).were_handed_out() else "amount"


def find_mix(lines: EagerLines | LazyLines, name: Hashable, before: int) -> Reading | None:
    """Return the categories of a column that has few before a day."""
    reading = learn_categories(distinct_values(lines.values(name, before))[1][: FEW**2])
    return reading if len(reading["categories"]) <= FEW else None

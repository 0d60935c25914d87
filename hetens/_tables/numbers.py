"""Read numbers that are held as text: "29,85", "$1,200", "(30)", "45%", "12 GB", "5+"."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hetens._tables.cells import Reading, Value, quote
from hetens._tables.raw import Key
from hetens._utils.types import Floats

_CURRENCY = (
    r"(?:us|[acr])?\$|[£¥€₹₩₽₺₪₦฿]|usd|eur|gbp|chf|jpy|cny|inr|cad|aud|brl|sek|nok|dkk|pln|kr|zł"
)
# After an amount, any word is read as its unit. Before one, letters may as well start a code.
_CURRENCY_IN_FRONT = (
    rf"{_CURRENCY}|(?:hk|nz|nt|mx|s)\$|[₫₱₴₸]"
    r"|(?:rs|rp|rm|[ktu]?shs?|fr|tk|tl|kč|ft|lei)(?:\.|(?= ))"
    "|aed|ars|bdt|bgn|clp|cop|czk|egp|ghs|hkd|huf|idr|ils|kes|krw|kwd|lkr|mxn|myr|ngn|npr|nzd|php"
    "|pkr|qar|rmb|ron|rub|sar|sgd|thb|try|twd|tzs|uah|ugx|vnd|xaf|xof|zar"
)
_NUMBER = re.compile(
    rf"'?(?P<before>[-+(]?) ?(?P<prefix>{_CURRENCY_IN_FRONT})? ?(?P<sign>[-+(]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)(?P<exponent>e[-+]?\d+)?"
    rf" ?(?:(?P<suffix>{_CURRENCY})|(?P<unit>%|[^\W\d_]+))?(?P<after>[-)]?)"
)
# Most cells, for which a short cut is worth it. Before three digits, a point may group thousands.
_PLAIN = re.compile(r"\d+(?:(\.)(?:\d{1,2}|\d{4,}))?")
_OTHER_MARK = {".": ",", ",": "."}
# Groups of two digits may come before the last group of three, as in India.
_DIGITS = {
    mark: re.compile(rf"(?:\d*|[1-9]\d{{0,2}}([{other}' ])(?:\d{{2,3}}\1)*\d{{3}})(?:[{mark}]\d*)?")
    for mark, other in _OTHER_MARK.items()
}
_DROP_GROUPING = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}
_SIGNS = {"": 1, "+": 1, "-": -1, "()": -1}
_TYPOGRAPHY = str.maketrans("\u2212\u2013\u2019", "--'")
_WORDS = {"inf": np.inf, "+inf": np.inf, "-inf": -np.inf, "infinity": np.inf, "-infinity": -np.inf}
_OPEN_ENDS = {
    1: re.compile(
        r"(?:>=?|\u2265|over |above |more than |at least ) ?(.+)"
        r"|(.*[\d%km]) ?\+( ?[^\W\d_]+)?|(.+?) (?:or|and) (?:more|over|above|up)( [^\W\d_]+)?"
    ),
    -1: re.compile(
        r"(?:<=?|\u2264|under |below |less than |fewer than |up to ) ?(.+)"
        r"|(.+?) (?:or|and) (?:less|fewer|under|below)( [^\W\d_]+)?"
    ),
}


class Number(NamedTuple):
    """A parsed cell. "1,234" is ``ambiguous``: ``value`` is 1.234, and it may mean 1234."""

    value: float
    mark: str = ""  # the decimal mark that the cell shows or implies
    ambiguous: bool = False
    grouped: bool = False  # whether the other mark certainly groups thousands
    unit: str = ""
    currency: str = ""
    beyond: int = 0  # 1 for an open end such as "5+" or ">20", and -1 for "<1"


def parse_number(cell: Value) -> Number | None:
    """Parse one tidied cell; None if it is not a number."""
    if isinstance(cell, float):
        return Number(cell, "." if cell % 1 else "")
    if not isinstance(cell, str):
        return None
    return _parse_closed(cell) or _parse_open(cell)


def _parse_open(cell: str) -> Number | None:
    for side, form in _OPEN_ENDS.items():
        if (match := form.fullmatch(cell)) and (bound := _parse_closed("".join(match.groups("")))):
            return bound._replace(beyond=side)
    return None


def _parse_closed(cell: str) -> Number | None:
    if plain := _PLAIN.fullmatch(cell):
        return Number(float(cell), plain[1] or "")
    if cell in _WORDS:
        return Number(_WORDS[cell])
    match = _NUMBER.fullmatch(cell if cell.isascii() else cell.translate(_TYPOGRAPHY))
    if not match or not (sign := _SIGNS.get(match["before"] + match["sign"] + match["after"])):
        return None
    digits = match["digits"]
    marks = [mark for mark in ".," if _DIGITS[mark].fullmatch(digits)]
    if not marks:
        return None
    mark = marks[0] if len(marks) == 1 else next((m for m in marks if m in digits), "")
    exponent = match["exponent"] or ""
    return Number(
        sign * float(digits.translate(_DROP_GROUPING[mark or "."]) + exponent),
        mark,
        ambiguous=len(marks) == 2 and bool(mark) and not exponent,
        grouped=bool(mark) and _OTHER_MARK[mark] in digits,
        unit=(match["unit"] or "").removesuffix("s"),
        currency=(match["prefix"] or match["suffix"] or "").removesuffix("."),
    )


def common_unit(numbers: Sequence[Number | None]) -> str:
    """Return the unit that most of the numbers carry, which is often none."""
    units = Counter(number.unit for number in numbers if number)
    return max(units, key=units.__getitem__, default="")


def learn_notation(name: Key, numbers: Sequence[Number | None], decimal: str | None) -> Reading:
    """Return a column's unit and currency, and whether "." and "," group thousands in it."""
    unit = common_unit(numbers)
    found = [number for number in numbers if number and number.unit == unit]
    certain = np.abs([number.value for number in found if not number.ambiguous])
    certain = certain[np.isfinite(certain)]
    groups = _proven_grouping(found) if decimal is None else {m: m != decimal for m in ".,"}
    for mark in ".,":
        unsure = [abs(number.value) for number in found if number.ambiguous and number.mark == mark]
        if not unsure or mark in groups:
            continue
        if (certain % 1).any():
            groups[mark] = _groups_by_size(
                name, sorted(unsure)[len(unsure) // 2], mark, certain.max()
            )
        elif mark == "," or len(certain) >= 10:
            # Among decimals, shorter fractions would be far more common than whole numbers.
            groups[mark] = True
        elif np.count_nonzero(certain) and len(unsure) >= 10:
            raise _ambiguity(name, unsure[0], mark)
        else:
            groups[mark] = False
    currency = next((number.currency for number in found if number.currency), "")
    return {"unit": unit, "currency": currency, "groups_thousands": groups}


def _proven_grouping(numbers: Sequence[Number]) -> dict[str, bool]:
    # "29,85" proves that commas mark decimals. It says nothing about the point in "1.234", since
    # people mix notations in one column.
    decimals = {n.mark for n in numbers if n.mark and not n.ambiguous}
    thousands = {_OTHER_MARK[n.mark] for n in numbers if n.grouped}
    return {mark: mark in thousands for mark in sorted(decimals ^ thousands)}


def _groups_by_size(name: Key, value: float, mark: str, largest: float) -> bool:
    """Choose between two readings, a thousand times apart, by the largest certain value."""
    if 1000 * abs(value) <= 10 * largest:
        return True
    if mark == "." or 1000 * abs(value) > 100 * largest:
        return False
    raise _ambiguity(name, value, mark)


def _check_by_size(name: Key, number: Number, is_grouped: bool, largest: float) -> None:
    """Refuse a reading that other rows prove, if the row on its own would be read otherwise."""
    try:
        alone = _groups_by_size(name, number.value, number.mark, largest)
    except ValueError:
        return
    if alone != is_grouped:
        raise _ambiguity(name, number.value, number.mark)


def _ambiguity(name: Key, value: float, mark: str) -> ValueError:
    text = f"{value:.3f}".replace(".", mark)
    return ValueError(
        f"Column {name!r} has values such as {text!r}, where {mark!r} may mark decimals or "
        "thousands. Convert the column to numbers, or pass preprocessor=TableEncoder(decimal='.') "
        "or decimal=','."
    )


def read_numbers(name: Key, numbers: Sequence[Number | None], column: Reading) -> Floats:
    """Return the values of parsed cells in a column's notation; NaN where there is none."""
    found = [number for number in numbers if number]
    currencies = sorted({column["currency"], *(number.currency for number in found)} - {""})
    if len(currencies) > 1:
        raise ValueError(
            f"Column {name!r} mixes the currencies {quote(currencies)}. Convert it to one."
        )
    groups = _proven_grouping(found) | column["groups_thousands"]
    largest = np.abs(column.get("range", 0)).max()
    is_later = "range" in column

    def read(number: Number | None) -> float:
        if not number or number.unit != column["unit"]:
            return np.nan
        value = number.value
        if number.ambiguous:
            is_grouped = groups.get(number.mark)
            if is_grouped is None:
                is_grouped = _groups_by_size(name, value, number.mark, largest)
            elif is_later and number.mark not in column["groups_thousands"]:
                _check_by_size(name, number, is_grouped, largest)
            value = round(1000 * value) if is_grouped else value
        if not number.beyond:
            return value
        # Just past the bound, so that ">4" follows "4".
        return value + number.beyond * (abs(value) / 100 if value % 1 else 0.5)

    return np.array([read(number) for number in numbers], dtype=np.float64)

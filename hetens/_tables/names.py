"""What a column's name says: that it identifies a customer, dates the table, or marks a start."""

import re

from hetens._tables.raw import Key

_PERSON = (
    r"(?:customers?|cust|cliente?|kunden?|klant|subscriber|subs|member(?:ship)?|user|usuario"
    r"|patient|player|donor|student|guest|shopper|buyer|borrower|policy ?holder|person|household)"
)
_ACCOUNT = r"(?:account|acct|acc|subscription|contract|policy|card|sim|phone|mobile|telephone)"
_ID, _NUMBER = r"(?:id|identifier|uuid|guid|key|hash)", r"(?:no|nr|num|number|nummer|code|ref)"
_THING = (
    r"(?:store|shop|outlet|branch|office|site|location|region|area|city|state|country|zip|postal"
    r"|product|item|sku|article|model|brand|category|plan|tariff|package|offer|campaign|channel"
    r"|agent|rep|manager|mgr|team|dealer|partner|vendor|supplier|merchant|seller|segment|type)"
)
_FEW = 20  # so few values under "account_code" or "contract_id" are kinds, not customers

# By preference as the rows' groups: the name, and the number of distinct values it must exceed.
_CUSTOMER_NAMES = [
    (re.compile(pattern), least)
    for pattern, least in [
        (rf"{_PERSON} ?{_ID}|{_ID} ?{_PERSON}", 1),
        (rf"{_PERSON} ?{_NUMBER}|cust(?:omer)?|client|subscriber|user|member", _FEW),
        (rf"(?:account|acct) ?{_ID}|msisdn|imsi|iccid", 1),
        (
            rf"{_ACCOUNT} ?(?:{_ID}|{_NUMBER})(?<!code)|{_ID} ?{_ACCOUNT}|id|[gu]uid|[cu]id",
            _FEW,
        ),
        (rf"(?:.* )?{_PERSON} ?(?:unique )?{_ID}(?: hash(?:ed)?| masked| anon\w*)?", _FEW),
        (rf"(?:.* )?(?:{_PERSON} ?{_NUMBER}|(?:account|acct) ?(?:{_ID}|{_NUMBER}))", _FEW),
    ]
]
_CUSTOMER_TEXT = re.compile(
    rf"(?:{_PERSON}|account)(?: ?name)?|(?:{_PERSON} )?(?:e ?mail(?: address)?|phone)|full ?name"
)
_ROW_ID = re.compile(
    r"(?:.* )?(?:id|uuid|guid|(?:row|record|phone|contract) ?(?:id|key|no|nr|num|number|code))"
    r"|id .*|index|phone|unnamed 0"
)
_THING_ID = re.compile(rf"(?:.* )?{_THING}(?: ?(?:{_ID}|{_NUMBER}|name))?|{_ID} {_THING}")
SURE_RANK, LAST_RANK = 1, len(_CUSTOMER_NAMES) + 1

_FILLER = r"(?:date|dt|day|time|timestamp|ts|at|on|of|end|start|key|id|year|calendar|data)"
_PERIOD = r"(?:period|month|week|quarter|yyyymm|yearmonth|ds)"
_MOMENT = r"(?:report(?:ing)?|ref(?:erence)?|obs(?:ervation|erved)?|scor(?:e|ed|ing)|prediction)"
_SNAPSHOT_NAMES = [
    re.compile(r".*(?:snapshot|\bsnap\b|\bas ?(?:of|at)(?:\b|date)|\bcut ?off|stichtag).*"),
    re.compile(rf"(?:{_FILLER} ?)*(?:(?:{_MOMENT}|{_PERIOD}) ?)+(?:{_FILLER} ?)*"),
    re.compile(rf"(?:{_FILLER} ?)*(?:export|extract|load|run|batch)(?:ed|ion)? ?(?:{_FILLER} ?)*"),
    re.compile(r"date|dt"),
]
SURE_SNAPSHOT, VAGUE_SNAPSHOT = 0, len(_SNAPSHOT_NAMES) - 1
_START = re.compile(
    r"sign(?:ed)? ?(?:up|on|date)|join|creat|regist|enrol|start|begin|since|\bopen|\bactivat|acqui"
    r"|onboard|first|birth|\bdob\b|born|install|inception|cohort|\bsubscri(?:bed?|ption date)"
    r"|\bhire|became|^(?:dt|date) (?:customer|member)$|^(?:customer|member(?:ship)?) (?:dt|date)$"
)
_MOVES_ON = re.compile(r"\b(?:last|latest|recent|next|prev(?:ious)?)")
_DATED = re.compile(r"date|\b(?:dt|day|month|period|at|on|since|yyyymm(?:dd)?)\b")


def _words(name: Key) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))
    return " ".join(re.findall(r"[a-z]+|\d+", spaced.lower()))


def customer_rank(name: Key, n_distinct: int, *, is_text: bool) -> int | None:
    """Return how surely a column identifies customers, from 0 down; None if its name does not."""
    words = _words(name)
    for rank, (form, least) in enumerate(_CUSTOMER_NAMES):
        if n_distinct > least and form.fullmatch(words):
            return rank
    is_named = is_text and n_distinct > _FEW and _CUSTOMER_TEXT.fullmatch(words)
    return len(_CUSTOMER_NAMES) if is_named else None


def names_an_id(name: Key) -> bool:
    """Tell a name such as "order_id" or "index", which may belong to a row or to a thing."""
    return bool(_ROW_ID.fullmatch(_words(name)))


def names_a_thing(name: Key) -> bool:
    """Tell the name or ID of a store, a product or the like, which customers share."""
    return bool(_THING_ID.fullmatch(_words(name)))


def snapshot_rank(name: Key) -> int | None:
    """Return how surely a name says "the day of this snapshot", from 0 down; None if not."""
    words = _words(name)
    if _MOVES_ON.search(words):
        return None
    return next((i for i, form in enumerate(_SNAPSHOT_NAMES) if form.fullmatch(words)), None)


def marks_a_start(name: Key) -> bool:
    """Tell a date that is set once for each customer, such as that of signing up."""
    words = _words(name)
    return bool(_START.search(words)) and not _MOVES_ON.search(words)


def lies_in_the_past(name: Key) -> bool:
    """Tell a date that cannot follow its snapshot, such as that of signing up or the last call."""
    return marks_a_start(name) or bool(re.search(r"\b(?:last|latest|prev)", _words(name)))


def names_a_date(name: Key) -> bool:
    return bool(_DATED.search(_words(name))) or snapshot_rank(name) is not None

"""The roles that a column's name nominates it for. Its values decide whether it gets one."""

import re
from collections.abc import Hashable

_PERSON = (
    r"(?:customers?|cust|cliente?|kunden?|klant|subscriber|subs|member(?:ship)?|user|usuario"
    r"|patient|player|donor|student|guest|shopper|buyer|borrower|policy ?holder|person)"
)
_ACCOUNT = r"(?:account|acct|acc|subscription|contract|policy|card|sim|phone|mobile|telephone)"
_ID, _NUMBER = r"(?:id|identifier|uuid|guid|key|hash)", r"(?:no|nr|num|number|nummer|code|ref)"
_THING = (
    r"(?:store|shop|outlet|branch|office|site|location|region|area|city|state|country|zip|postal"
    r"|product|item|sku|article|model|brand|category|plan|tariff|package|offer|campaign|channel"
    r"|agent|rep|manager|mgr|team|dealer|partner|vendor|supplier|merchant|seller|segment|type)"
)
_THING_ID = re.compile(rf"(?:.* )?{_THING}(?: ?(?:{_ID}|{_NUMBER}|name))?|{_ID} {_THING}")
_OWN = r"(?!owner|agent|manager|sales|parent|refer|\w+ by )(?:.* )?"  # nobody else's
# By preference as the customer.
_ID_NAMES = [
    rf"{_PERSON} ?{_ID}|{_ID} ?{_PERSON}",
    rf"{_PERSON} ?{_NUMBER}|cust(?:omer)?|client|subscriber|user|member",
    rf"(?:account|acct) ?{_ID}|msisdn|imsi|iccid",
    rf"{_ACCOUNT} ?(?:{_ID}|{_NUMBER})(?<!code)|{_ID} ?{_ACCOUNT}|id|[gu]uid|[cu]id",
    rf"{_OWN}{_PERSON} ?(?:unique )?{_ID}(?: hash(?:ed)?| masked| anon\w*)?",
    rf"{_OWN}(?:{_PERSON} ?{_NUMBER}|(?:account|acct) ?(?:{_ID}|{_NUMBER}))",
    rf"(?:{_PERSON}|account)(?: ?name)?|(?:{_PERSON} )?(?:e ?mail(?: address)?|phone)|full ?name",
    r"(?:.* )?(?:row|record) ?(?:id|key|no|nr|num|number|code)|index|unnamed 0",
    r".* (?:id|uuid|guid)|id .*",
]
PERSON, ROW_NUMBER, ANY_ID, NAMELESS = 1, len(_ID_NAMES) - 2, len(_ID_NAMES) - 1, len(_ID_NAMES)

_FILLER = r"(?:date|dt|day|time|timestamp|ts|at|on|of|key|id|year|calendar|data|(?:end|start) of)"
_PERIOD = r"(?:period|month|week|quarter|yyyymm|yearmonth|ds)"
_MOMENT = r"(?:report(?:ing)?|ref(?:erence)?|obs(?:ervation|erved)?|scor(?:e|ed|ing)|prediction)"
_SNAPSHOT_NAMES = [
    r".*(?:snapshot|\bsnap\b|\bas ?(?:of|at)(?:\b|date)|\bcut ?off|stichtag).*",
    rf"(?:{_FILLER} ?)*(?:(?:{_MOMENT}|{_PERIOD}) ?)+(?:(?:{_FILLER}|end|start) ?)*",
    rf"(?:{_FILLER} ?)*(?:export|extract|load|run|batch)(?:ed|ion)? ?(?:{_FILLER} ?)*",
    r"date|dt",
]
SURE_SNAPSHOT, VAGUE_SNAPSHOT = 0, len(_SNAPSHOT_NAMES) - 1

_START = re.compile(
    r"sign(?:ed)? ?(?:up|on|date)|join|creat|regist|enrol|start|begin|since|\bopen|\bactivat|acqui"
    r"|onboard|first|birth|\bdob\b|born|install|inception|cohort|\bsubscri(?:bed?|ption date)"
    r"|\bhire|became|^(?:dt|date) (?:customer|member)$|^(?:customer|member(?:ship)?) (?:dt|date)$"
)
_LAST = re.compile(r"\b(?:last|latest|recent|prev|letzt|derni|ultim|laatst)")
# Not "spend_to_date", which is an amount.
_DATE = re.compile(
    r"(?:date|dt) .*|(?:.* )?(?<!to )(?:\w*(?<!up)(?<!man)(?<!to)date|dt|datetime|timestamp|ts|at"
    r"|on|dob|unix|epoch)(?: (?:utc|serial|m?s))*"
)
_OF_TIME = re.compile(r"date|\b(?:day|month|period|time|seen|yyyymm(?:dd)?)\b")
_REMARK = re.compile(
    r"(?:.* )?(?:text|note|comment|remark|review|complaint|feedback|message|memo|summary|verbatim"
    r"|transcript|[ck]omm?enta[ir]\w*|notiz\w*|bemerkung\w*|opmerking\w*|observacione)s?"
    r"(?: \d+| body| (?:on|about|from) .*)?|why .*"
)
_PARTY = re.compile(
    r"(?:.* )?(?:\w*name|nome?|nombre|add?ress?e?|addr|street|company|employer|job(?: title)?)"
    r"(?: line)?(?: \d)?"
)


def _words(name: Hashable) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))
    return " ".join(re.findall(r"[a-z]+|\d+", spaced.lower()))


def _rank(forms: list[str], words: str) -> int | None:
    return next((rank for rank, form in enumerate(forms) if re.fullmatch(form, words)), None)


def id_rank(name: Hashable) -> int:
    """Return how surely a name says "the customer", from 0 down to ``NAMELESS``."""
    rank = _rank(_ID_NAMES, _words(name))
    return NAMELESS if rank is None or (rank == ANY_ID and names_a_thing(name)) else rank


def says_id(name: Hashable) -> bool:
    """Tell "user_id" from "user_num" or "phone", which may as well be a count or a kind."""
    return bool(re.search(rf"{_ID}\b|msisdn|imsi", _words(name)))


def names_a_thing(name: Hashable) -> bool:
    """Tell the name or ID of a store, a product or the like, which customers share."""
    return bool(_THING_ID.fullmatch(_words(name)))


def names_a_remark(name: Hashable) -> bool:
    """Tell a name such as "call_notes", under which even a few words are free text."""
    return bool(_REMARK.fullmatch(_words(name)))


def names_a_party(name: Hashable) -> bool:
    """Tell a column that says what somebody or something is called, or where they live."""
    return bool(_PARTY.fullmatch(_words(name))) or id_rank(name) < NAMELESS


def snapshot_rank(name: Hashable) -> int | None:
    """Return how surely a name says "the day of this snapshot", from 0 down; None if not."""
    words = _words(name)
    return None if _LAST.search(words) or "next" in words else _rank(_SNAPSHOT_NAMES, words)


def marks_the_last(name: Hashable) -> bool:
    """Tell a date that moves on with the customer's activity, such as that of the last call."""
    return bool(_LAST.search(_words(name)))


def marks_a_start(name: Hashable) -> bool:
    """Tell a date that is set once for each customer, such as that of signing up."""
    words = _words(name)
    return bool(_START.search(words)) and not _LAST.search(words) and "next" not in words


def names_a_date(name: Hashable) -> bool:
    """Tell a name that says "date" outright."""
    return bool(_DATE.fullmatch(_words(name)))


def hints_at_time(name: Hashable) -> bool:
    """Tell a name that may be a date's, as "last_payment" may, or as well an amount's."""
    is_timed = any(form.search(_words(name)) for form in (_OF_TIME, _LAST, _START))
    is_timed = is_timed or names_a_date(name) or snapshot_rank(name) is not None
    return is_timed and id_rank(name) >= ROW_NUMBER

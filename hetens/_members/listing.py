"""The members of a pool as the user lists them: their names and their checks."""

from collections import Counter
from collections.abc import Sequence
from typing import TypeAlias

from sklearn.base import BaseEstimator

from hetens._members.parts import gives_probabilities
from hetens._utils.wrappers import thawed

Members = list[tuple[str, BaseEstimator]]
Estimators: TypeAlias = str | Sequence[str | BaseEstimator | tuple[str, BaseEstimator | str]]


def name_members(estimators: object) -> Members:
    """Return ``(name, estimator)`` pairs; bare estimators are named as by ``make_pipeline``.

    A preset in the list is its name twice.
    """
    if not isinstance(estimators, list | tuple):
        return []
    pairs = [(item[0], item[1]) if _is_pair(item) else (_name(item), item) for item in estimators]
    totals = Counter(name for name, _ in pairs)
    seen: Counter[str] = Counter()
    for position, (name, member) in enumerate(pairs):
        if totals[name] > 1 and not (_is_pair(estimators[position]) or is_preset(name, member)):
            seen[name] += 1
            pairs[position] = (f"{name}-{seen[name]}", member)
    return pairs


def check_members(estimators: object, reserved: list[str]) -> Members:
    """Return the named members that are not dropped, or say what is wrong with them."""
    if not isinstance(estimators, list | tuple):
        raise TypeError(
            "estimators must be a preset's name, or a list of classifiers or of (name, classifier) "
            f"pairs, not a {type(estimators).__name__}. For a dict, pass list(members.items())."
        )
    pairs = name_members(estimators)
    for name, count in Counter(name for name, _ in pairs).items():
        if count > 1:
            raise ValueError(f"{count} members are named {name!r}. Give each a name of its own.")
        if "__" in name or name in reserved:
            raise ValueError(
                f"The member name {name!r} would clash with a parameter. Choose one that holds no "
                f"'__' and is not among {reserved}."
            )
    members = [(name, member) for name, member in pairs if not is_dropped(member)]
    if not members:
        raise ValueError("estimators has no members. Give at least one that is not 'drop'.")
    for name, member in members:
        if isinstance(member, type):
            raise TypeError(f"Member {name!r} is a class. Pass an instance: {member.__name__}().")
        model = thawed(member)
        if not (gives_probabilities(model) or hasattr(model, "decision_function")):
            raise TypeError(
                f"Member {name!r} has neither predict_proba nor decision_function. "
                "Every member must be a classifier that gives scores."
            )
    return members


def is_preset(name: str, member: BaseEstimator) -> bool:
    return isinstance(member, str) and member == name != "drop"


def is_beside(preset: list[str], name: str) -> bool:
    """Tell a user's own member beside a preset's, whose preprocessor is for the preset alone."""
    return bool(preset) and name not in preset


def is_dropped(member: BaseEstimator) -> bool:
    return isinstance(member, str) and member == "drop"


def _is_pair(item: object) -> bool:
    return isinstance(item, tuple | list) and len(item) == 2 and isinstance(item[0], str)


def _name(member: BaseEstimator) -> str:
    if isinstance(member, str):
        return member
    member = thawed(member)
    return (member if isinstance(member, type) else type(member)).__name__.lower()


def preset_of(estimators: object) -> str | None:
    """Return the name of the preset that ``estimators`` is, or lists."""
    if isinstance(estimators, str):
        return estimators
    names = [name for name, member in name_members(estimators) if is_preset(name, member)]
    if len(names) > 1:
        raise ValueError(f"estimators lists the presets {names}. Give at most one.")
    return names[0] if names else None

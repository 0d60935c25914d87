"""Copy an estimator, and leave alone what the user has fitted."""

from copy import deepcopy
from functools import partial
from types import SimpleNamespace

from sklearn.base import BaseEstimator, clone

from hetens._members.libraries import library_of
from hetens._members.parts import fitted_parts, is_frozen, parts


def clone_member(member: BaseEstimator) -> BaseEstimator:
    """Return an unfitted copy, also of what ``clone`` refuses. What is frozen stays as it is."""
    if is_frozen(member):
        return member
    if not library_of(member).clones:
        return type(member)(**member.get_params())
    willing: dict[int, object] = {
        id(part): SimpleNamespace(__sklearn_clone__=partial(clone_member, part))
        for part in parts(member)
        if not library_of(part).clones
    }
    return clone(copy_with(member, willing) if willing else member, safe=False)


def copy_with(estimator: BaseEstimator, memo: dict[int, object]) -> BaseEstimator:
    """Return a deep copy in which ``memo`` replaces parts, by their id. Frozen ones are shared."""
    memo |= {id(part): part for part in fitted_parts(estimator) if is_frozen(part)}
    return deepcopy(estimator, memo)

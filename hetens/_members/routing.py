"""Decide which metadata an estimator gets in ``fit``, and how it reaches the parts."""

from typing import NamedTuple

from sklearn import config_context, get_config
from sklearn.base import BaseEstimator
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.metrics import get_scorer
from sklearn.utils.metadata_routing import (
    MetadataRequest,
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
)
from sklearn.utils.validation import has_fit_parameter

from hetens._members.parts import (
    FitsOwnParts,
    children,
    fit_takes,
    grids,
    is_frozen,
    open_parts,
    own_params,
    predicts,
    swaps_parts,
    takes_keywords,
)
from hetens._members.stand_in import Request, StandIn, behind, supports_routing, with_stand_ins
from hetens._rows.folds import splits_by_group
from hetens._rows.labelled import ROW_ORDER
from hetens._rows.metadata import OWN_METADATA
from hetens._utils.wrappers import named_steps

_OURS = (*OWN_METADATA, ROW_ORDER)
_COMMITTEES = (VotingClassifier, StackingClassifier)  # which take weights among further keywords


class Route(NamedTuple):
    """The estimator to fit, its keywords with the metadata that each gets, and if routing is on."""

    estimator: BaseEstimator
    keywords: dict[str, str]
    routed: bool


def route(estimator: BaseEstimator, names: list[str]) -> Route:
    """Plan how the named metadata reaches the parts of ``estimator``, which may be changed.

    Plain keywords, such as ``step__sample_weight``, serve where they can, so that switching
    metadata routing on changes nothing. Routing serves where the user has made requests, and where
    keywords would stop at a wrapper. A part that is silent on our own metadata then requests it.
    """
    if names:
        deaf = [part for part in open_parts(estimator).values() if _blocks_routing(part)]
        routable = with_stand_ins(estimator, deaf, StandIn)
        is_asked = get_config()["enable_metadata_routing"] and _has_requests(routable, names)
        if is_asked or not all(_keywords_reach(routable, name) for name in names):
            with config_context(enable_metadata_routing=True):
                return Route(routable, _routed_keywords(routable, names), True)
    keywords = {keyword: name for name in names for keyword in _keywords(estimator, name)}
    return Route(estimator, keywords, False)


def takes_weights(member: BaseEstimator) -> bool:
    """Tell whether weights can reach each classifier itself, not just a step or a wrapper."""
    member = behind(member)
    if chain := named_steps(member):
        *steps, last = (step for _, step in chain)
        # After a step that resamples the rows, the weights would belong to others.
        resamples = any(hasattr(step, "fit_resample") for step in steps)
        declines = _requests(last, "fit").get("sample_weight") is False
        return takes_weights(last) and (declines or not resamples)
    inner = _classifiers_in(member)
    # Bagging draws its rows by their weights, and AdaBoost has the same needs with or without.
    hands_on = _forwards(member) or isinstance(member, _COMMITTEES)
    if inner and hands_on and not isinstance(member, BaggingClassifier):
        return all(map(takes_weights, inner))
    return is_frozen(member) or _takes(member, "sample_weight")


def check_takes_weights(model: BaseEstimator) -> None:
    if not takes_weights(model):
        raise TypeError(
            f"{type(model).__name__} cannot take sample_weight. Use a model that can, or fit "
            "without weights."
        )


def requested_as(estimator: BaseEstimator, names: list[str]) -> set[str]:
    """Return the arguments of the parts' ``fit`` that ask for any of the named metadata."""
    return {
        argument
        for part in open_parts(estimator).values()
        for argument, alias in _requests(part, "fit").items()
        if (argument if alias is True else alias) in names
    }


def _routed_keywords(estimator: BaseEstimator, names: list[str]) -> dict[str, str]:
    # An estimator that is no router answers for its parts, some of which refuse to be asked.
    for part in open_parts(estimator).values() if _is_router(estimator) else [estimator]:
        for method in ("fit", "score"):
            _request_if_silent(part, method, names)
        is_search = _is_router(part) and not isinstance(part, FitsOwnParts)
        if is_search and own_params(part).get("scoring") is not None:
            part.set_params(scoring=_requesting_scorers(part.scoring, names))
    mapping = MethodMapping().add(caller="fit", callee="fit")
    router = MetadataRouter(owner="The ensemble").add(member=estimator, method_mapping=mapping)
    return dict(router.route_params(caller="fit", params={name: name for name in names}).member.fit)


def _requesting_scorers(scoring: object, names: list[str]) -> object:
    if isinstance(scoring, list | tuple | set):
        scoring = {name: name for name in scoring}
    if isinstance(scoring, dict):
        return {name: _requesting_scorers(scorer, names) for name, scorer in scoring.items()}
    scorer = get_scorer(scoring)
    _request_if_silent(scorer, "score", names)
    return scorer


def _request_if_silent(consumer: BaseEstimator, method: str, names: list[str]) -> None:
    requests = _requests(consumer, method)
    silent = {n: True for n in names if n in _OURS and requests.get(n, False) is None}
    if silent:
        kept = {name: alias for name, alias in requests.items() if alias is not None}
        getattr(consumer, f"set_{method}_request")(**kept | silent)


def _requests(consumer: BaseEstimator, method: str) -> dict[str, Request]:
    request = get_routing_for_object(consumer) if supports_routing(consumer) else None
    if isinstance(request, MetadataRouter):  # which may also use metadata itself
        request = next((route.router for name, route in request if name == "$self_request"), None)
    return getattr(request, method).requests if isinstance(request, MetadataRequest) else {}


def _has_requests(estimator: BaseEstimator, names: list[str]) -> bool:
    return bool(get_routing_for_object(estimator).consumes("fit", names)) or any(
        _requests(part, "fit").get(name) is not None
        for part in open_parts(estimator).values()
        for name in names
    )


def _blocks_routing(part: BaseEstimator) -> bool:
    """Tell a part that takes our metadata, but that routing would pass over or fail at."""
    if supports_routing(part):
        return fit_takes(part, "sample_weight") and not has_fit_parameter(part, "sample_weight")
    if hasattr(part, "get_metadata_routing"):
        return all(
            supports_routing(child) or not hasattr(child, "get_metadata_routing")
            for child in children(part).values()
        )
    return any(_takes(part, name) for name in _OURS)


def _keywords_reach(estimator: BaseEstimator, name: str) -> bool:
    if chain := named_steps(estimator):
        *steps, last = (step for _, step in chain)
        missed = [step for step in steps if _wants(step, name) and not _keywords(step, name)]
        return _keywords_reach(last, name) and (name == "sample_weight" or not missed)
    if isinstance(estimator, FitsOwnParts) or not _is_router(estimator):
        return True
    inner = _classifiers_in(estimator) if name == "sample_weight" else children(estimator).values()
    inner = [child for child in inner if _wants(child, name)]
    if grids(estimator):
        # A search keeps groups for its splitter, and gives each candidate the same keywords.
        is_plain = name != "groups" and not swaps_parts(estimator)
        return all(is_plain and _keywords_reach(child, name) for child in inner)
    if name == "sample_weight" and _takes(estimator, name):
        return not any(map(_is_router, inner))
    return not inner and not (name == "groups" and _has_group_splitter(estimator))


def _keywords(estimator: BaseEstimator, name: str) -> list[str]:
    if is_frozen(estimator) or not hasattr(estimator, "fit"):
        return []
    if chain := named_steps(estimator):
        return [f"{prefix}__{key}" for prefix, step in chain for key in _keywords(step, name)]
    if _takes(estimator, name):
        return [name]
    if not _forwards(behind(estimator)):
        return []
    if name == "groups" and _has_group_splitter(estimator):
        return [name]
    return _keywords(estimator.estimator, name)


def _takes(part: BaseEstimator, name: str) -> bool:
    if isinstance(part, StandIn):
        return part.takes(name)
    is_committee = name == "sample_weight" and isinstance(part, _COMMITTEES)
    return is_committee or fit_takes(part, name)


def _wants(estimator: BaseEstimator, name: str) -> bool:
    return any(
        _takes(part, name) or (name == "groups" and _has_group_splitter(part))
        for part in open_parts(estimator).values()
        if hasattr(part, "fit")
    )


def _classifiers_in(wrapper: BaseEstimator) -> list[BaseEstimator]:
    if is_frozen(wrapper) or not predicts(wrapper):
        return []
    return [child for child in children(wrapper).values() if predicts(child)]


def _is_router(part: BaseEstimator) -> bool:
    return supports_routing(part) and isinstance(get_routing_for_object(part), MetadataRouter)


def _has_group_splitter(part: BaseEstimator) -> bool:
    return splits_by_group(own_params(part).get("cv"))


def _forwards(estimator: BaseEstimator) -> bool:
    """Tell a wrapper that hands further keywords to its ``estimator``, as a search does."""
    return getattr(estimator, "estimator", None) is not None and takes_keywords(estimator)

"""How an ensemble looks to scikit-learn: nested parameters, cloning, routing and tags."""

from contextlib import suppress
from copy import copy
from typing import Any, ClassVar, Self

from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping

from hetens._blending.choices import resolve_preprocessor
from hetens._members.cloning import clone_member
from hetens._members.listing import (
    Estimators,
    Members,
    is_dropped,
    is_preset,
    name_members,
    preset_of,
)
from hetens._members.parts import FitsOwnParts, is_fitted, is_frozen, is_prefit
from hetens._members.stand_in import supports_routing
from hetens._utils.types import Folds, Params
from hetens._utils.wrappers import thawed
from hetens.selectors import get_selector


class Composite(FitsOwnParts):
    """An estimator whose ``estimators`` are parameters by name, and may be fitted already."""

    __metadata_request__fit: ClassVar = {"sample_weight": True, "groups": True, "clv": True}
    __metadata_request__score: ClassVar = {"sample_weight": True}

    estimators: Estimators | None
    selector: str | BaseEstimator
    preprocessor: str | BaseEstimator | None
    cv: Folds

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters; with ``deep``, the members and theirs, as ``rf__max_depth``."""
        params = super().get_params(deep=deep)
        for name, member in self._own_members() if deep else []:
            params.setdefault(name, member)
            if hasattr(member, "get_params") and not isinstance(member, type):
                params |= {f"{name}__{key}": value for key, value in member.get_params().items()}
        return params

    def set_params(self, **params: object) -> Self:
        """Set parameters. A member's name replaces it, or removes it with ``"drop"``."""
        own = self.get_params(deep=False)
        super().set_params(**{key: params.pop(key) for key in list(params) if key in own})
        members = dict(self._own_members())
        replacements = {key: params.pop(key) for key in list(params) if key in members}
        if replacements:
            self.estimators = [
                name if is_preset(name, member) else (name, replacements.get(name, member))
                for name, member in name_members(self.estimators)
            ]
        for key in params:
            self._open_nested(key, members | replacements)
        return super().set_params(**params)

    def _own_members(self) -> Members:
        return [pair for pair in name_members(self.estimators) if not is_preset(*pair)]

    def _open_nested(self, key: str, members: Params) -> None:
        """Make sure that the owner of a nested parameter exists, and may be changed."""
        owner = key.partition("__")[0]
        member = members.get(owner)
        if is_fitted(member) or is_frozen(member) or (owner == "preprocessor" and is_prefit(self)):
            raise ValueError(
                f"Cannot set {key!r}: {owner!r} is already fitted, and your fitted models are "
                f"never changed. Replace it with set_params({owner}=...)."
            )
        if owner == "selector" and isinstance(self.selector, str) and self.selector != "auto":
            self.selector = get_selector(self.selector)
        value = members.get(owner, getattr(self, owner, None))
        if isinstance(value, str):
            raise ValueError(
                f"Cannot set {key!r} while {owner} is {value!r}. Pass an instance as {owner}."
            )
        if value is None and (preset := preset_of(self.estimators)):
            raise ValueError(
                f"Invalid parameter {key!r}. To edit the members of a preset, pass estimators="
                f"make_pool({preset!r}) and preprocessor=make_preprocessor("
                f"{preset!r}), from hetens.pool."
            )

    def __sklearn_clone__(self) -> Self:
        bare = copy(self)
        bare.estimators = None
        if is_prefit(self):
            bare.preprocessor = None
        twin = super(Composite, bare).__sklearn_clone__()
        if is_prefit(self):
            twin.estimators, twin.preprocessor = copy(self.estimators), self.preprocessor
        else:
            twin.estimators = _clone_nested(self.estimators)
        return twin

    def get_metadata_routing(self) -> MetadataRouter:
        """Say which metadata ``fit`` uses itself, and which it hands to members."""
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        if is_prefit(self):
            return router
        for name, part in [*name_members(self.estimators), ("preprocessor", self.preprocessor)]:
            if not isinstance(part, str | FrozenEstimator | None) and supports_routing(part):
                mapping = MethodMapping().add(caller="fit", callee="fit")
                router.add(method_mapping=mapping, **{f"{name} (fit)": part})
        return router

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        readers = [member for _, member in self._own_members() if not is_dropped(member)]
        with suppress(TypeError, ValueError):  # a bad setting is for fit to report
            if (step := resolve_preprocessor(self.preprocessor, self.estimators)) is not None:
                readers = [step, *readers] if preset_of(self.estimators) else [step]
        readers = [thawed(reader) for reader in readers]
        if readers and all(isinstance(reader, BaseEstimator) for reader in readers):
            for name in ("allow_nan", "sparse", "string"):
                accepted = all(getattr(get_tags(reader).input_tags, name) for reader in readers)
                setattr(tags.input_tags, name, accepted)
        return tags


def _clone_nested(value: object) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(_clone_nested(item) for item in value)
    return clone_member(value)

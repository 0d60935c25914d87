"""A fitted ensemble's attributes, which are views of its pool and its blend."""

from collections.abc import Hashable

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Bunch
from sklearn.utils.validation import check_is_fitted

from hetens._blending.blend import FittedBlend
from hetens._blending.held_out import check_not_pruned
from hetens._stored.state import Estimator
from hetens._utils.types import Floats, Mask
from hetens._utils.wrappers import steps
from hetens.pool import FittedPool
from hetens.preprocessing import TableProfile


class FittedAttributes(Estimator):
    """The attributes that follow from ``pool_``, ``blend_`` and ``profile_``."""

    pool_: FittedPool
    blend_: FittedBlend
    profile_: TableProfile | None

    @property
    def named_estimators_(self) -> Bunch:
        check_is_fitted(self)
        return Bunch(**{n: m[0] if len(m) == 1 else m for n, m in self.pool_.models.items()})

    @property
    def oof_predictions_(self) -> Floats:
        check_not_pruned(self, "oof_predictions_", AttributeError)
        return np.asarray(self.pool_.held_out)

    @property
    def failed_members_(self) -> dict[str, str]:
        check_is_fitted(self)
        return self.pool_.failures

    @property
    def skipped_members_(self) -> list[str]:
        check_is_fitted(self)
        return self.pool_.skipped

    @property
    def calibrators_(self) -> dict[str, BaseEstimator]:
        return self.blend_.calibrators

    @property
    def selector_(self) -> BaseEstimator:
        return self.blend_.selector

    @property
    def blend_calibrator_(self) -> BaseEstimator:
        return self.blend_.blend_calibrator

    @property
    def support_(self) -> Mask:
        return self.blend_.support

    @property
    def weights_(self) -> Floats | None:
        weights = self.selector_.weights_
        is_whole = weights is None or len(weights) == len(self.support_)
        return weights if is_whole else weights[self.selector_.support_]

    @property
    def column_kinds_(self) -> dict[Hashable, str]:
        check_is_fitted(self)
        if self.profile_ is not None:
            return dict(self.profile_.cleaner.kinds_)
        cleaner = getattr(steps(self.pool_.preprocessors[0])[0], "cleaner_", None)
        return dict(getattr(cleaner, "kinds_", {}))

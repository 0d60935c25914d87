"""A fitted ensemble's attributes, which are views of its pool and its blend."""

from typing import Any

from sklearn.utils import Bunch
from sklearn.utils.validation import check_is_fitted

from hetens._blending.blend import FittedBlend
from hetens._stored.state import Estimator
from hetens._utils.types import Mask
from hetens.pool import FittedPool


class FittedAttributes(Estimator):
    """The attributes that follow from ``pool_`` and ``blend_``."""

    pool_: FittedPool
    blend_: FittedBlend

    @property
    def named_estimators_(self) -> Bunch:
        check_is_fitted(self)
        return Bunch(**{n: m[0] if len(m) == 1 else m for n, m in self.pool_.models.items()})

    @property
    def oof_predictions_(self) -> Any:
        self._check_not_pruned("oof_predictions_", AttributeError)
        return self.pool_.held_out

    @property
    def failed_members_(self) -> dict[str, str]:
        check_is_fitted(self)
        return self.pool_.failures

    @property
    def skipped_members_(self) -> list[str]:
        check_is_fitted(self)
        return self.pool_.skipped

    @property
    def calibrators_(self) -> dict[str, Any]:
        return self.blend_.calibrators

    @property
    def selector_(self) -> Any:
        return self.blend_.selector

    @property
    def blend_calibrator_(self) -> Any:
        return self.blend_.blend_calibrator

    @property
    def support_(self) -> Mask:
        return self.blend_.support

    @property
    def weights_(self) -> Any:
        weights = self.selector_.weights_
        is_whole = weights is None or len(weights) == len(self.support_)
        return weights if is_whole else weights[self.selector_.support_]

    def _check_not_pruned(self, what: str, error: type[Exception] = ValueError) -> None:
        check_is_fitted(self)
        if self.pool_.held_out is None:
            raise error(
                f"{what} needs the held-out scores, which a pruned ensemble no longer holds. "
                "Use the ensemble that it was pruned from."
            )

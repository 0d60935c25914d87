"""A fitted ensemble's held-out scores, on any rows of which a blend can be fitted again."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from hetens._blending import blend as _blend
from hetens._blending import choices as _settings
from hetens._rows.labelled import LabelledRows
from hetens._utils.types import Floats, Indices


class HeldOut:
    """The ``scores`` and ``rows`` that an ensemble selected on. None keeps its own ``scoring``."""

    def __init__(self, ensemble: Any, scoring: Any = None) -> None:
        ensemble._check_not_pruned("Cross-validating the blend")
        classes, pool = ensemble.classes_, ensemble.pool_
        churn = _settings.resolve_churn(classes, ensemble.pos_label_, None, scoring)
        rows = LabelledRows(classes, ensemble._codes, churn, ensemble._metadata, pool.order)
        pool = pool if rows.positive == pool.positive else pool.flipped()
        used, self.scores = pool.selection_rows()
        self.rows, self.names, self.seed = rows.take(used), [*pool.models], ensemble._seed
        members = [(name, models[0]) for name, models in pool.models.items()]
        self.calibrator = _settings.resolve_calibrator(
            ensemble.calibrator, members, rows, self.seed
        )
        own = getattr(ensemble.selector_, "scoring", None)
        self.scoring = next((s for s in (scoring, own, ensemble.scoring) if s is not None), None)
        self.own_selector = self._resolve(ensemble.selector_, None)

    def resolve(self, selector: Any) -> Any:
        """Return an unfitted selector, which maximises ``scoring`` if it searches."""
        plain = self._resolve(selector, None)
        searches = "scoring" in plain.get_params(deep=False) or selector == "auto"
        return self._resolve(selector, self.scoring) if searches else plain

    def calibrate(self, train: Indices) -> Floats:
        """Return the probabilities of all rows, from calibrators that saw only ``train``."""
        scores, rows = self.scores[train], self.rows.take(train)
        truth = rows.numbered if scores.ndim == 2 else np.eye(len(rows.classes))[rows.codes]
        weights = rows.metadata.get("sample_weight")
        auc = [
            roc_auc_score(truth, member, sample_weight=weights) for member in scores.swapaxes(0, 1)
        ]
        fitted = _blend.fit_calibrators(self.calibrator, scores, pd.Series(auc, self.names), rows)
        return _blend.calibrate(fitted, self.scores)

    def blend(
        self, selector: Any, P: Floats, train: Indices, test: Indices, *, keeps_order: bool
    ) -> tuple[Floats, int]:
        """Select on ``train``. Return the blend's output for ``test``, and its number of members.

        With ``keeps_order``, only the ranking counts, which the blend's calibrator cannot change.
        """
        rows = self.rows.take(train)
        fitted = _blend.fit_selector(selector, P[train], rows)
        output = _blend.as_scores(fitted.predict_proba(P[test]), rows.positive)
        if not (keeps_order and output.ndim == 1):
            calibrator = _blend.finish_blend(fitted, P[train], rows, self.seed)[0]
            output = output if calibrator is None else calibrator.predict(output)
        return output, int(fitted.support_.sum())

    def _resolve(self, selector: Any, scoring: Any) -> Any:
        return _settings.resolve_selector(selector, scoring, self.rows, self.seed)

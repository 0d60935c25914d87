"""A fitted ensemble's held-out scores, on any rows of which a blend can be fitted again."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from hetens._blending.blend import as_scores, calibrate, finish_blend, fit_calibrators, fit_selector
from hetens._blending.choices import resolve_calibrator, resolve_churn, resolve_selector
from hetens._members.scores import held_out_auc
from hetens._rows.labelled import LabelledRows
from hetens._utils.types import Floats, Indices, Label, Scoring
from hetens.pool import FittedPool


def check_not_pruned(
    ensemble: BaseEstimator, what: str, error: type[Exception] = ValueError
) -> None:
    check_is_fitted(ensemble)
    if ensemble.pool_.held_out is None:
        raise error(
            f"{what} needs the held-out scores, which a pruned ensemble no longer holds. "
            "Use the ensemble that it was pruned from."
        )


def training_rows(pool: FittedPool, churn: Label | None) -> tuple[FittedPool, LabelledRows]:
    """Return the pool, with scores that stand for ``churn``, and the rows that it was fitted on."""
    metadata = dict(pool.metadata or {})
    rows = LabelledRows(pool.classes, np.asarray(pool.codes), churn, metadata, copies=pool.copies)
    return (pool if rows.positive == pool.positive else pool.flipped()), rows


class HeldOut:
    """The ``scores`` and ``rows`` that an ensemble selected on. None keeps its own ``scoring``."""

    def __init__(self, ensemble: BaseEstimator, scoring: Scoring = None) -> None:
        check_not_pruned(ensemble, "Cross-validating the blend")
        churn = resolve_churn(ensemble.classes_, ensemble.pos_label_, None, scoring)
        pool, rows = training_rows(ensemble.pool_, churn)
        used, self.scores = pool.selection_rows()
        self.rows = replace(rows, order=pool.order).take(used)
        self.names, self.seed = [*pool.models], pool.seed
        self.calibrator = resolve_calibrator(ensemble.calibrator, pool.members, rows, self.seed)
        own = getattr(ensemble.selector_, "scoring", None)
        self.scoring = next((s for s in (scoring, own, ensemble.scoring) if s is not None), None)
        self.own_selector = self._resolve(ensemble.selector_, None)

    def resolve(self, selector: BaseEstimator) -> BaseEstimator:
        """Return an unfitted selector, which maximises ``scoring`` if it searches."""
        plain = self._resolve(selector, None)
        searches = "scoring" in plain.get_params(deep=False) or selector == "auto"
        return self._resolve(selector, self.scoring) if searches else plain

    def calibrate(self, train: Indices) -> Floats:
        """Return the probabilities of all rows, from calibrators that saw only ``train``."""
        if self.calibrator is None:
            return self.scores
        scores, rows = self.scores[train], self.rows.take(train)
        auc = [held_out_auc(member, rows) for member in scores.swapaxes(0, 1)]
        fitted = fit_calibrators(self.calibrator, scores, pd.Series(auc, self.names), rows)
        return calibrate(fitted, self.scores)

    def blend(
        self,
        selector: BaseEstimator,
        P: Floats,
        train: Indices,
        test: Indices,
        *,
        keeps_order: bool,
    ) -> tuple[Floats, int]:
        """Select on ``train``. Return the blend's output for ``test``, and its number of members.

        With ``keeps_order``, only the ranking counts, which the blend's calibrator cannot change.
        """
        rows = self.rows.take(train)
        fitted = fit_selector(selector, P[train], rows)
        output = as_scores(fitted.predict_proba(P[test]), rows.positive)
        if not (keeps_order and output.ndim == 1):
            calibrator = finish_blend(fitted, P[train], rows, self.seed)[0]
            output = output if calibrator is None else calibrator.predict(output)
        return output, int(fitted.support_.sum())

    def _resolve(self, selector: BaseEstimator, scoring: Scoring) -> BaseEstimator:
        return resolve_selector(selector, scoring, self.rows, self.seed)

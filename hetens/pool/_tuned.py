"""A classifier that tunes itself on one inner split of its training rows."""

from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.utils import Tags, _safe_indexing, check_array, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from hetens._members.cloning import clone_member
from hetens._members.label_encoded import LabelEncodedClassifier
from hetens._members.libraries import SCIKIT_LEARN, library_of
from hetens._members.misreading import check_categories
from hetens._members.parts import FitsOwnParts
from hetens._members.recipe import prepare
from hetens._members.routing import check_takes_weights
from hetens._members.tuning import (
    Setting,
    check_search,
    choose_candidates,
    predict_stages,
    stages_equal_fits,
    without_numbering,
)
from hetens._rows.alignment import check_same_order
from hetens._rows.folds import halves
from hetens._rows.labelled import ROW_ORDER, LabelledRows
from hetens._rows.labels import encode_labels, resolve_pos_label
from hetens._rows.metadata import OWN_METADATA, check_per_row, check_row_metadata
from hetens._rows.most_probable import MostProbableMixin
from hetens._tables.containers import check_table, column_names
from hetens._utils.deadline import check_deadline
from hetens._utils.seeds import draw_seed
from hetens._utils.types import Floats, Label, Scoring, Seed, Table
from hetens.metrics import score_blends


class TunedClassifier(MostProbableMixin, MetaEstimatorMixin, FitsOwnParts):
    """Try settings on half of the training rows, judge them on the other half, and refit the best.

    This is the inner loop of Bogaert and Delaere (2023). The halves are stratified, and keep
    ``groups`` whole. XGBoost gets the classes numbered in sorted order, and it and LightGBM get
    plain column names in place of any that they refuse.

    Parameters
    ----------
    estimator : classifier
        It needs ``predict_proba``. Its own setting, if on the grid, is tried first and wins ties.
    param_grid : dict of str to list
        Each parameter's values, in rising order; at most 2,000 combinations.
    n_candidates : int, default=None
        The most settings to try, spread evenly over the grid without chance. 1 fits the first
        without a search, and None tries all.
    scoring : str or scorer, default=None
        What to maximise: a name in :mod:`hetens.metrics` or scikit-learn, or a scorer. None is AUC.
    staged_param : str, default=None
        The parameter that counts iterations. Settings that differ only in it share one fit, where
        that gives the same scores, and are otherwise fitted apart. For the three boosting
        libraries, bagging, and any model with ``staged_predict_proba``, also at the end of a
        pipeline.
    max_rows : int, default=None
        ``fit`` refuses more rows than this, before any work.
    pos_label : int, bool or str, default=None
        The class that means churn, where ``scoring`` needs one. An ensemble passes on its own.
    random_state : int or RandomState, default=None
        Seeds the split, and ``estimator`` if it has no seed of its own.

    Attributes
    ----------
    best_estimator_ : classifier
        The best setting, refitted on all the rows.
    best_params_ : dict
    cv_results_ : dict of str to list
        The ``params`` tried, and the ``mean_test_score`` of each: NaN if there was no search.
    classes_ : ndarray of shape (n_classes,)
    pos_label_ : int, bool, str or None
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from hetens.pool import TunedClassifier
    >>> X, y = make_circles(400, noise=0.1, factor=0.4, random_state=0)
    >>> tuned = TunedClassifier(DecisionTreeClassifier(), {"max_depth": [1, 2, 5]}, random_state=0)
    >>> tuned.fit(X, y).best_params_
    {'max_depth': 5}
    """

    __metadata_request__fit: ClassVar = dict.fromkeys([*OWN_METADATA, ROW_ORDER], True)

    def __init__(
        self,
        estimator: BaseEstimator,
        param_grid: Mapping[str, Sequence[object]],
        *,
        n_candidates: int | None = None,
        scoring: Scoring = None,
        staged_param: str | None = None,
        max_rows: int | None = None,
        pos_label: Label | None = None,
        random_state: Seed = None,
    ) -> None:
        self.estimator = estimator
        self.param_grid = param_grid
        self.n_candidates = n_candidates
        self.scoring = scoring
        self.staged_param = staged_param
        self.max_rows = max_rows
        self.pos_label = pos_label
        self.random_state = random_state

    def fit(
        self,
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        clv: ArrayLike | None = None,
        row_order: ArrayLike | None = None,
    ) -> Self:
        """Choose a setting, and fit it on all the rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), default=None
            For every fit, and for the scores.
        groups : array-like of shape (n_samples,), default=None
            No group is in both halves.
        clv : float or array-like of shape (n_samples,), default=None
            Customer lifetime values, for a profit ``scoring``.
        row_order : array-like of shape (n_samples,), default=None
            Higher for later rows. A booster that stops early then validates on the latest. An
            ensemble whose folds follow time passes this.

        Returns
        -------
        self
        """
        classes, codes = encode_labels(y)
        check_search(self, len(codes))
        if sample_weight is not None:
            check_takes_weights(self.estimator)
        X = validate_data(self, check_table(X, len(codes)), skip_check_array=True)
        check_same_order(X=X, y=y, sample_weight=sample_weight, groups=groups, clv=clv)
        renames = library_of(self.estimator).needs_plain_names(column_names(X))
        self._renames = renames and not issparse(X)
        X = self._read(X)
        given = {"sample_weight": sample_weight, "groups": groups, "clv": clv}
        metadata = check_row_metadata(given, len(codes))
        order = None if row_order is None else check_per_row(row_order, len(codes), ROW_ORDER)
        churn = resolve_pos_label(classes, self.pos_label)
        rows = LabelledRows(classes, codes, churn, metadata, order)
        seed = draw_seed(self.random_state)
        settings = choose_candidates(
            self.param_grid, self.estimator.get_params(), self.n_candidates
        )
        scores = np.full(len(settings), np.nan)
        if len(settings) > 1:
            for position, score in self._search(settings, X, rows, seed):
                scores[position] = score
        self.best_params_ = settings[scores.argmax()]
        self.best_estimator_ = self._fit_setting(self.best_params_, X, rows, seed)
        self.cv_results_ = {"params": settings, "mean_test_score": scores.tolist()}
        self.classes_, self.pos_label_ = classes, rows.pos_label
        return self

    def predict_proba(self, X: Table) -> Floats:
        """Return probabilities of shape (n_samples, n_classes), in the order of ``classes_``."""
        check_is_fitted(self, "best_estimator_")
        model = self.best_estimator_
        check_categories(model, X)
        return np.asarray(library_of(model).probabilities(model, self._read(X)), dtype=np.float64)

    @available_if(lambda self: hasattr(self.estimator, "export_text"))
    def export_text(self, feature_names: Sequence[str] | None = None) -> str:
        """Return the refitted model as text, if it is one that can be read."""
        check_is_fitted(self, "best_estimator_")
        return self.best_estimator_.export_text(feature_names)

    def _read(self, X: Table) -> Table:
        if library_of(self.estimator) is SCIKIT_LEARN:
            return X  # it checks the columns itself, and words its errors better
        validate_data(self, X, reset=False, skip_check_array=True)
        if not self._renames:
            return X
        if not isinstance(X, pd.DataFrame):
            X = pd.DataFrame(check_array(X, ensure_all_finite="allow-nan"))
        return X.set_axis([f"x{position}" for position in range(X.shape[1])], axis=1)

    def _search(
        self, settings: list[Setting], X: Table, rows: LabelledRows, seed: int
    ) -> Iterator[tuple[int, float]]:
        """Yield each setting's position and its score on the held-out half."""
        train, test = halves(rows, seed)
        staged, outputs = self.staged_param or "", dict[int, Floats]()
        counts = {i: s[staged] for i, s in enumerate(settings) if _is_count(s.get(staged))}
        # The longest fits come first, since their stages may stand for the shorter ones.
        for position in sorted(range(len(settings)), key=lambda i: -counts.get(i, 0)):
            setting = settings[position]
            if position not in outputs:
                model = self._fit_setting(setting, _safe_indexing(X, train), rows.take(train), seed)
                alike, count = [position], counts.get(position)
                if count and stages_equal_fits(model, staged):
                    shorter = (i for i in counts if counts[i] < count)
                    alike += [i for i in shorter if settings[i] | {staged: count} == setting]
                found = predict_stages(
                    model, _safe_indexing(X, test), [counts.get(i, 0) for i in alike]
                )
                outputs |= dict(zip(alike, found, strict=True))
            yield position, self._score(outputs.pop(position), rows.take(test))

    def _fit_setting(
        self, setting: Setting, X: Table, rows: LabelledRows, seed: int
    ) -> BaseEstimator:
        check_deadline()
        values = {name: clone_member(value) for name, value in setting.items()}
        model = prepare(clone_member(self.estimator).set_params(**values), rows, seed).fit(X, rows)
        return (
            model
            if isinstance(self.estimator, LabelEncodedClassifier)
            else without_numbering(model)
        )

    def _score(self, probabilities: Floats, rows: LabelledRows) -> float:
        return score_blends(
            probabilities[:, None],
            rows.encoded,
            [[1.0]],
            self.scoring,
            sample_weight=rows.sample_weight,
            clv=rows.clv,
            pos_label=rows.pos_label,
        )[0]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if library_of(self.estimator) is SCIKIT_LEARN:
            inner = get_tags(self.estimator)
            tags.input_tags = inner.input_tags
            tags.classifier_tags = inner.classifier_tags or tags.classifier_tags
        return tags


def _is_count(value: object) -> bool:
    return isinstance(value, int | np.integer) and bool(value > 0)

"""The heterogeneous ensemble."""

import time
from copy import copy, deepcopy
from dataclasses import replace
from functools import partial
from os import PathLike
from types import EllipsisType
from typing import Self

import numpy as np
import pandas as pd
from joblib import Memory
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from hetens._blending.blend import BlendFitter, as_probabilities, has_a_clock
from hetens._blending.choices import (
    resolve_blend,
    resolve_churn,
    resolve_members,
    resolve_preprocessor,
)
from hetens._blending.held_out import check_not_pruned, training_rows
from hetens._blending.prediction import Scored, recall
from hetens._members.listing import Estimators, is_preset, name_members
from hetens._members.parts import is_prefit
from hetens._rows.alignment import check_same_order
from hetens._rows.folds import lists_rows
from hetens._rows.labelled import LabelledRows
from hetens._rows.labels import encode_labels
from hetens._rows.metadata import check_clv
from hetens._rows.most_probable import MostProbableMixin
from hetens._scheduling.fit import PoolFitter
from hetens._tables.containers import as_table
from hetens._tables.copies import with_structure
from hetens._tables.survey import survey_table
from hetens._tables.verdict import check_on_shift
from hetens._utils.filters import DistinctWarnings
from hetens._utils.parameters import check_number
from hetens._utils.seeds import draw_seed
from hetens._utils.types import Floats, Folds, Label, Params, Scoring, Seed, Table
from hetens._utils.workers import Workers
from hetens.ensemble._attributes import FittedAttributes
from hetens.ensemble._checks import (
    check_columns,
    check_metadata,
    check_order_of_clv,
    check_rows,
    hash_index,
)
from hetens.ensemble._composite import Composite
from hetens.ensemble._html import MembersDisplayMixin
from hetens.ensemble._intake import (
    checked_scores,
    fit_profile,
    shared_cleaner,
    weigh_dates_and_texts,
)

# The share of `max_time` that is kept for a selector that searches until its time is up.
_SEARCH_SHARE = 0.1


class HeterogeneousEnsembleClassifier(
    MostProbableMixin, FittedAttributes, MembersDisplayMixin, Composite
):
    """A calibrated, selected blend of different classifiers (Bogaert & Delaere 2023).

    Each member is cross-validated. A calibrator turns its out-of-fold scores into
    probabilities, and a selector learns from them which members to keep and how to blend them.

    Parameters
    ----------
    estimators : str or list, default="default"
        A preset of :func:`hetens.pool.make_pool`, which takes a raw table; or classifiers, bare
        or as ``(name, classifier)`` pairs. ``"drop"`` in a classifier's place removes it. The
        list may also hold one preset, beside which the others get the table as it is given.
    selector : str or selector, default="auto"
        An alias in ``hetens.selectors.SELECTORS``, or an instance. ``"auto"`` is ``"shrunk"``
        without ``scoring``, and ``"greedy"`` with it.
    calibrator : {"binned_forest", "sigmoid", "isotonic"}, None or object, default="binned_forest"
        Fitted for each member. An object needs ``fit(scores, y)`` and ``predict(scores)``.
    scoring : str or scorer, default=None
        What a search selector maximises, unless it has a ``scoring`` of its own: a name in
        :mod:`hetens.metrics` or scikit-learn, or a scorer. None is AUC. A selector with a fixed
        loss warns that it ignores this.
    cv : "auto", int, splitter, iterable or "prefit", default="auto"
        How rows are held out. A number gives shuffled, stratified folds that keep ``groups``
        whole. ``"auto"`` is five such folds, of which a large table uses only the first one to
        three, if they hold 6,000 rows and 600 of each class. A preset's members that those show
        to be useless are then not refitted, and predict with their fold models. ``"prefit"``
        takes the members as they are, and uses the rows given to ``fit``, which they must not
        have seen, for calibration and selection only.
    refit : bool, default=True
        True refits the members on all rows. False averages the models of the folds, of which
        ``"auto"`` then uses all five.
    preprocessor : "auto", None or transformer, default="auto"
        A step that all members share, fitted once per fold. ``"auto"`` is the preset's, and
        none for your own members. With a preset, only the preset's members share it.
    pos_label : int, bool or str, default=None
        The class that means churn. None is enough for 0/1, -1/1 and booleans, and for objectives
        that treat both classes alike.
    on_error : {"raise", "drop"}, default="raise"
        What to do when a member fails, or returns NaN, during ``fit``.
    on_shift : {"raise", "warn", "ignore"}, default="raise"
        What a prediction does when a column that it depends on is broken: emptied, in another unit,
        with a category renamed, or with dates of last activity that have moved on. It can be set
        on a fitted ensemble.
    max_time : float, default=None
        A limit on the whole fit, in wall-clock seconds. Members run in their order, and one for
        which there is no time is left out. The first is fitted however long it takes. Under
        ``cv="auto"``, a preset's members may stop at fewer rounds, and are refitted last.
    memory : str, path or joblib.Memory, default=None
        Caches the fits of members, whatever the selector, calibrator and scoring.
    n_jobs : int, default=None
        How many fits run at once.
    random_state : int or RandomState, default=None
        Seeds the folds, and each member and selector that has no seed of its own.
        With ``memory``, None acts as 0, so that fits can be found again.
    verbose : int, default=0
        Above 0, shows a progress bar.

    Attributes
    ----------
    weights_ : ndarray of shape (n_members,) or None
        In the order of ``named_estimators_``. None for stacking.
    support_ : ndarray of bool of shape (n_members,)
        The selected members. Only these are called to predict.
    named_estimators_ : Bunch
        The fitted members, less any that were dropped. A list for one that has several fold models.
    oof_predictions_ : ndarray of shape (n_samples, n_members[, n_classes])
        Out-of-fold scores before calibration. For two classes, those of ``pos_label_`` (else of
        ``classes_[1]``). NaN for rows that were never held out, as are most of a large table's.
    failed_members_ : dict of str to str
        Why each member that ``on_error="drop"`` removed had failed.
    skipped_members_ : list of str
        The members that ``max_time`` left out.
    column_kinds_ : dict
        How each column was read, as in the ``kinds_`` of a ``TableCleaner``.
    profile_ : hetens.preprocessing.TableProfile or None
        What later tables are checked against. None if ``X`` was no dense table.
    pool_ : hetens.pool.FittedPool
    blend_ : hetens.ensemble.FittedBlend
        The next three attributes, as one object.
    calibrators_ : dict of str to calibrator
    selector_ : selector
    blend_calibrator_ : calibrator or None
        The order-preserving map that follows stacking, a search on a ranking metric, or an NNBL
        blend that makes no mistake on the selection rows.
    classes_ : ndarray of shape (n_classes,)
    pos_label_ : int, bool, str or None
    fitted_with_clv_ : bool
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> from hetens import HeterogeneousEnsembleClassifier
    >>> from hetens.datasets import make_churn
    >>> X, y, clv = make_churn(600, random_state=0)
    >>> model = HeterogeneousEnsembleClassifier("fast", random_state=0).fit(X[:500], y[:500])
    >>> model.predict_proba(X[500:]).shape
    (100, 2)
    """

    def __init__(
        self,
        estimators: Estimators = "default",
        *,
        selector: str | BaseEstimator = "auto",
        calibrator: object = "binned_forest",
        scoring: Scoring = None,
        cv: Folds = "auto",
        refit: bool = True,
        preprocessor: str | BaseEstimator | None = "auto",
        pos_label: Label | None = None,
        on_error: str = "raise",
        on_shift: str = "raise",
        max_time: float | None = None,
        memory: str | PathLike[str] | Memory | None = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: int = 0,
    ) -> None:
        self.estimators = estimators
        self.selector = selector
        self.calibrator = calibrator
        self.scoring = scoring
        self.cv = cv
        self.refit = refit
        self.preprocessor = preprocessor
        self.pos_label = pos_label
        self.on_error = on_error
        self.on_shift = on_shift
        self.max_time = max_time
        self.memory = memory
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        clv: ArrayLike | None = None,
        **params: object,
    ) -> Self:
        """Fit the members, calibrate them, and select a blend.

        Parameters
        ----------
        X : table, array, sparse matrix or list of n_samples rows
            Your own members get it in the container that you give.
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), default=None
            For the members, the calibrators and the selector.
        groups : array-like of shape (n_samples,), default=None
            No group is on both sides of a split, unless that is in time. None groups the rows of
            each customer, if ``X`` has their ID, or else each row with its copies.
        clv : float or array-like of shape (n_samples,), default=None
            Customer lifetime values, for a profit ``scoring`` and for members that take them.
        **params
            Metadata that members request, where scikit-learn's metadata routing is on.

        Returns
        -------
        self
        """
        # A fit that fails or is interrupted must not leave an older one half replaced.
        draft = copy(self)
        draft._fit(X, y, {"sample_weight": sample_weight, "groups": groups, "clv": clv} | params)
        self.__dict__ = draft.__dict__
        return self

    def predict_proba(self, X: Table) -> Floats:
        """Return probabilities of shape (n_samples, n_classes), in the order of ``classes_``."""
        check_is_fitted(self)
        scores, mean = self._scores(X, self.blend_.selected)
        return mean(self.blend_.predict_proba(scores))

    def score(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy of ``predict``."""
        check_same_order(X=X, y=y, sample_weight=sample_weight)
        return super().score(X, y, sample_weight)

    def member_probabilities(self, X: Table, *, calibrated: bool = True) -> dict[str, Floats]:
        """Return each member's own probabilities, selected or not, shaped like ``predict_proba``.

        With ``calibrated=False`` they are raw, and members that give only margins are left out.
        """
        check_is_fitted(self)
        names = [n for n in self.pool_.models if calibrated or self.pool_.gives_probabilities(n)]
        if not names:
            return {}
        scores, mean = self._scores(X, names)
        scores = mean(self.blend_.calibrate(scores, names) if calibrated else scores)
        return {
            name: as_probabilities(scores[:, column], self.pool_.positive)
            for column, name in enumerate(names)
        }

    def summary(self) -> pd.DataFrame:
        """Return each member's weight, raw out-of-fold AUC and log loss, and fit time in seconds.

        The blend has no row: it was chosen on these rows, so its score on them would flatter it.
        :func:`hetens.inspection.cross_validate_blend` gives an honest one.
        """
        check_is_fitted(self)
        weights = np.nan if self.weights_ is None else self.weights_
        table = pd.DataFrame(
            {"weight": weights, "selected": self.support_}, self.pool_.report.index
        )
        return table.join(self.pool_.report)

    def with_selector(
        self,
        selector: str | BaseEstimator,
        *,
        scoring: Scoring | EllipsisType = ...,
        calibrator: object = ...,
        clv: ArrayLike | EllipsisType | None = ...,
    ) -> Self:
        """Return a new fitted ensemble over the same fitted members, none of which is refitted.

        Parameters
        ----------
        selector, scoring, calibrator
            As for the constructor. What is left out stays as it is.
        clv : float, array-like of shape (n_samples,) or None
            Lifetime values of the rows that were given to ``fit``. Left out, those given there.
        """
        check_not_pruned(self, "with_selector")
        other, pool = copy(self), self.pool_
        other.selector = selector
        other.scoring = self.scoring if scoring is ... else scoring
        other.calibrator = self.calibrator if calibrator is ... else calibrator
        if clv is not ...:
            check_order_of_clv(self._index, clv)
            kept = {name: values for name, values in (pool.metadata or {}).items() if name != "clv"}
            new = {} if clv is None else {"clv": check_clv(clv, len(self.oof_predictions_)).copy()}
            pool = replace(pool, metadata=kept | new)
        other.pool_, rows = training_rows(pool, other._churn(self.classes_))
        other._fit_blend(rows, resolve_blend(other, pool.members, rows, pool.seed))
        return other

    def prune(self) -> Self:
        """Return a copy to deploy: the same predictions, without unselected members or row data.

        Members that keep their training rows, as nearest neighbours do, still hold them.
        """
        check_is_fitted(self)
        if self.pool_.held_out is None:
            return deepcopy(self)
        names = self.blend_.selected
        small = copy(self)
        small.pool_ = self.pool_.pruned(names)
        small.blend_ = replace(self.blend_, calibrators={n: self.calibrators_[n] for n in names})
        small._index = None
        if not isinstance(self.estimators, str):
            small.estimators = [
                name if is_preset(name, member) else (name, member)
                for name, member in name_members(self.estimators)
                if name in names or is_preset(name, member)
            ]
        if lists_rows(self.cv):
            small.cv = []
        return deepcopy(small)

    def _fit(self, X: Table, y: ArrayLike, metadata: Params) -> None:
        start = time.time()
        if self.on_error not in ("raise", "drop"):
            raise ValueError(f"on_error must be 'raise' or 'drop', not {self.on_error!r}.")
        check_on_shift(self.on_shift)
        if self.refit not in (True, False):
            raise ValueError(f"refit must be True or False, not {self.refit!r}.")
        if self.max_time is not None:
            check_number(self.max_time, "max_time", ends="(]")
        members, preset = resolve_members(self.estimators, [*self.get_params(deep=False)])
        preprocessor = resolve_preprocessor(self.preprocessor, self.estimators)
        cleaner = None if is_prefit(self) else shared_cleaner(preprocessor)
        classes, codes = encode_labels(y)
        X = check_rows(self, as_table(X) if cleaner else X, len(codes))
        check_columns(self, X, is_fitting=True)
        check_same_order(X=X, y=y, **metadata)
        metadata = check_metadata(self, classes, codes, metadata)
        rows = LabelledRows(classes, codes, self._churn(classes), metadata)
        findable = self.random_state is None and self.memory is not None
        seed = draw_seed(0 if findable else self.random_state)
        blend = resolve_blend(self, members, rows, seed)

        models = [preprocessor, *dict(members).values()]
        shown = DistinctWarnings()
        with shown.held_back():
            table = cleaner.fit_read(X) if cleaner else survey_table(X, models)
        rows = with_structure(rows, X, table, self.cv)
        share = 1 - _SEARCH_SHARE * has_a_clock(blend.selector)
        self.pool_ = PoolFitter(
            X,
            rows,
            preprocessor,
            preset,
            cv=self.cv,
            refit=self.refit,
            on_error=self.on_error,
            memory=self.memory,
            workers=Workers(self.n_jobs, shown),
            verbose=self.verbose,
            seed=seed,
            deadline=self.max_time and start + share * self.max_time,
            table=table if cleaner else None,
        ).fit(members)
        self.profile_, self._index = fit_profile(self, X, table, rows, members), hash_index(X)
        with shown.held_back():
            self._fit_blend(rows, blend, self.max_time and start + self.max_time)
        weigh_dates_and_texts(self, X)

    def _churn(self, classes: np.ndarray) -> Label | None:
        return resolve_churn(classes, self.pos_label, self.selector, self.scoring)

    def _fit_blend(
        self, rows: LabelledRows, blend: BlendFitter, deadline: float | None = None
    ) -> None:
        self.classes_, self.pos_label_ = rows.classes, rows.pos_label
        self.fitted_with_clv_ = rows.clv is not None
        self.blend_ = blend.fit(self.pool_, rows, deadline)

    def _scores(self, X: Table, names: list[str]) -> Scored:
        return recall(self.pool_, X, names, partial(checked_scores, self, X))

"""A member is the model that its owner would have fitted by hand."""

import pickle

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    RandomForestClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.feature_selection import RFECV, SelectFromModel, SelectKBest, mutual_info_classif
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    GroupKFold,
    KFold,
    cross_val_predict,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler, TargetEncoder
from xgboost import XGBClassifier

from hetens import HeterogeneousEnsembleClassifier as Ensemble
from hetens.comparison import compare
from hetens.metrics import get_scorer
from hetens.pool import LabelEncodedClassifier, TunedClassifier
from hetens.selectors import StackingSelector
from tests.boosters import BOOSTERS, QUIET, alone, booster, customers

X, y = customers()
WEIGHTS = np.where(y, 12.0, 1)
# How a model is nested, and the keyword that takes weights to it.
NESTS = {
    "bare": (lambda model: model, "sample_weight"),
    "pipeline": (lambda m: Pipeline([("f", FunctionTransformer()), ("m", m)]), "m__sample_weight"),
    "search": (
        lambda m: GridSearchCV(m, {"max_depth": [1, 3]}, cv=2, scoring="neg_log_loss"),
        "sample_weight",
    ),
}


@pytest.mark.parametrize("labels", [(0, 1), (1, 0), ("stay", "churn"), ("active", "left")], ids=str)
@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("nest", NESTS)
@pytest.mark.parametrize("kind", BOOSTERS)
def test_the_refitted_member_is_the_model_fitted_by_hand(kind, nest, routing, labels):
    rng = np.random.default_rng(len(str((kind, nest, routing, labels))))
    (wrap, keyword), target = NESTS[nest], np.array(labels)[y]
    weights = rng.uniform(1, 4, len(y)) * (1 + y)
    # Settings that are about the second class in sorted order, and so change if labels flip.
    signs = "(1,-1,0)" if kind is CatBoostClassifier else (1, -1, 0)
    settings = {"scale_pos_weight": 2, "monotone_constraints": signs, "random_state": 1}
    with config_context(enable_metadata_routing=routing):
        model = alone(wrap(booster(kind, **settings)), pos_label=labels[1])
        member = model.fit(X, target, sample_weight=weights).named_estimators_.m
    own = np.unique(target, return_inverse=True)[1] if kind is XGBClassifier else target
    by_hand = wrap(booster(kind, **settings)).fit(X, own, **{keyword: weights})
    assert_allclose(member.predict_proba(X), by_hand.predict_proba(X), rtol=1e-6)
    assert member.classes_.tolist() == sorted(labels)
    assert b"StandIn" not in pickle.dumps(model)


class Plain:
    """A classifier that inherits nothing from scikit-learn, and so has no metadata routing."""

    def get_params(self, deep=True):
        return {}

    def __sklearn_tags__(self):
        return GaussianNB().__sklearn_tags__()

    def fit(self, X, y, sample_weight=None):
        self.model_ = GaussianNB().fit(X, y, sample_weight)
        self.classes_ = self.model_.classes_
        return self

    def predict_proba(self, X):
        return self.model_.predict_proba(X)

    def predict(self, X):
        return self.model_.predict(X)


def innermost(model):
    for name in ("calibrated_classifiers_", "estimators_"):
        if hasattr(model, name) and not isinstance(model, AdaBoostClassifier):
            return innermost(getattr(first := getattr(model, name)[0], "estimator", first))
    return getattr(model, "best_estimator_", getattr(model, "estimator_", model))


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "inner",
    [GaussianNB(), Plain(), booster(CatBoostClassifier), AdaBoostClassifier(n_estimators=3)],
)
@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: CalibratedClassifierCV(model, cv=2),
        lambda model: VotingClassifier([("a", model)], voting="soft"),
        lambda model: StackingClassifier([("a", model)], cv=2),
        lambda model: FixedThresholdClassifier(model, response_method="predict_proba"),
        OneVsRestClassifier,
        lambda model: GridSearchCV(CalibratedClassifierCV(model, cv=2), {"cv": [2]}, cv=2),
    ],
)
def test_weights_reach_a_pipeline_inside_any_wrapper(wrap, inner, routing):
    def mean_risk(**weights):
        with config_context(enable_metadata_routing=routing):
            model = alone(wrap(make_pipeline(StandardScaler(), inner))).fit(X, y, **weights)
        pipeline = model.named_estimators_.m
        while not isinstance(pipeline, Pipeline):
            pipeline = innermost(pipeline)
        return pipeline.predict_proba(X)[:, 1].mean()

    assert mean_risk(sample_weight=WEIGHTS) > mean_risk() + 0.15


def test_a_wrapper_does_not_hide_a_classifier_that_takes_no_weights():
    with pytest.raises(TypeError, match="'m' cannot take sample_weight"):
        alone(CalibratedClassifierCV(KNeighborsClassifier())).fit(X, y, sample_weight=WEIGHTS)
    bagged = alone(BaggingClassifier(KNeighborsClassifier())).fit(X, y, sample_weight=WEIGHTS)
    assert bagged.named_estimators_.m.predict_proba(X)[:, 1].mean() > 0.6


def test_weights_reach_each_step_that_a_search_tries():
    steps = Pipeline([("scale", StandardScaler()), ("m", LogisticRegression())])
    grid = {"scale": [MinMaxScaler(), "passthrough"], "m": [booster(CatBoostClassifier)]}
    search = GridSearchCV(steps, grid, cv=2, error_score="raise")
    model = alone(search).fit(X, y, sample_weight=WEIGHTS)
    assert model.named_estimators_.m.predict_proba(X)[:, 1].mean() > 0.6
    assert b"StandIn" not in pickle.dumps(model)  # nor among the candidates in cv_results_


def test_no_stand_in_is_left_inside_another():
    inner = make_pipeline(AdaBoostClassifier(booster(CatBoostClassifier), n_estimators=1))
    model = alone(CalibratedClassifierCV(inner, cv=2)).fit(X, y, sample_weight=WEIGHTS)
    assert b"StandIn" not in pickle.dumps(model)


@pytest.mark.parametrize("wrap", [make_pipeline, lambda m: OneVsRestClassifier(make_pipeline(m))])
@pytest.mark.parametrize("kind", BOOSTERS)
def test_weights_reach_a_subclass_that_takes_them_among_its_keywords(kind, wrap):
    class Own(kind):
        def fit(self, X, y, **params):
            return super().fit(X, y, **params)

    member = wrap(Own(n_estimators=8, learning_rate=0.3, max_depth=2, **QUIET[kind]))
    model = alone(member).fit(X, y, sample_weight=WEIGHTS)
    assert model.named_estimators_.m.predict_proba(X)[:, 1].mean() > 0.6


def test_weights_are_refused_behind_a_step_that_resamples():
    class Sampler(FunctionTransformer):
        def fit_resample(self, X, y):
            return X[::2], y[::2]

    with pytest.raises(TypeError, match="'m' cannot take sample_weight"):
        alone(make_pipeline(Sampler(), GaussianNB())).fit(X, y, sample_weight=WEIGHTS)


def test_a_step_that_declines_weights_gets_none():
    with config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=False)
        model = alone(make_pipeline(scaler, booster(CatBoostClassifier)))
        member = model.fit(X, y, sample_weight=WEIGHTS).named_estimators_.m
    assert_allclose(member[0].mean_, X.mean())
    assert member.predict_proba(X)[:, 1].mean() > 0.6


def test_groups_reach_a_splitter_inside_a_wrapper_and_an_ensemble_inside_a_search():
    inner = alone(GaussianNB(), cv=GroupKFold(2))
    for member in (
        CalibratedClassifierCV(GaussianNB(), cv=GroupKFold(2)),
        make_pipeline("passthrough", RFECV(RidgeClassifier(), cv=GroupKFold(2)), GaussianNB()),
        GridSearchCV(inner, {"selector": ["avgs"]}, cv=GroupKFold(2), error_score="raise"),
    ):
        model = alone(member).fit(X, y, groups=np.arange(len(y)) // 3)
        assert model.summary().roc_auc.item() > 0.75


def test_small_weights_count_as_rows_wherever_a_model_is_fitted():
    shares, expected = WEIGHTS / WEIGHTS.sum(), WEIGHTS / WEIGHTS.mean()
    P = np.random.default_rng(0).random((len(y), 2)) / 2 + y[:, None] / 4
    tuned = TunedClassifier(LogisticRegression(), {"tol": [1e-4]})
    for found, rows in [
        (alone(LogisticRegression()).fit(X, y, shares).named_estimators_.m, X),
        (tuned.fit(X, y, shares).best_estimator_, X),
        (StackingSelector(LogisticRegression()).fit(P, y, shares).final_estimator_, P),
    ]:
        assert_allclose(found.coef_, LogisticRegression().fit(rows, y, expected).coef_)
    scores = [
        compare(
            {"lr": LogisticRegression()},
            {"d": {"X": X, "y": y, "sample_weight": np.full(len(y), weight)}},
            scoring="neg_log_loss",
            random_state=0,
        ).scores.score
        for weight in (1, 1e-4)
    ]
    assert_allclose(*scores)


def test_a_search_over_xgboost_scores_the_users_labels():
    labels, scorer = np.where(y, "churn", "stay"), get_scorer("empc", pos_label="churn")
    search = GridSearchCV(booster(XGBClassifier), {"max_depth": [1]}, cv=2, scoring=scorer)
    inside = alone(search).fit(X, labels).named_estimators_.m
    by_hand = search.set_params(scoring=get_scorer("empc", pos_label=0)).fit(X, 1 - y)
    assert inside.best_score_ == pytest.approx(by_hand.best_score_)


@pytest.mark.parametrize(
    "member",
    [
        alone(booster(XGBClassifier)),
        TunedClassifier(
            make_pipeline(booster(XGBClassifier)), {"xgbclassifier__max_depth": [1, 2]}
        ),
        make_pipeline(SelectFromModel(booster(XGBClassifier)), GaussianNB()),
        GridSearchCV(Pipeline([("m", GaussianNB())]), {"m": [booster(XGBClassifier)]}, cv=2),
    ],
)
def test_xgboost_takes_text_labels_at_any_depth(member):
    labels = np.where(y, "churn", "stay")
    model = alone(member, pos_label="churn").fit(X, labels)
    assert roc_auc_score(y, model.predict_proba(X)[:, 0]) > 0.75
    data = {"d": {"X": X, "y": labels, "pos_label": "churn"}}
    assert compare({"m": member}, data, scoring="roc_auc", cv=2).scores.score.min() > 0.7


@pytest.mark.parametrize(("labels", "number"), [((2, 1), 0), ((1, 2), 1), (("stay", "churn"), 0)])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: VotingClassifier([("a", model)], voting="soft"),
        lambda model: StackingClassifier([("a", make_pipeline(model))], cv=2),
        OneVsRestClassifier,
    ],
)
def test_churn_is_named_by_its_number_inside_a_wrapper_that_numbers_labels(wrap, labels, number):
    tuned = TunedClassifier(GaussianNB(), {"var_smoothing": [0, 1]}, scoring="empc")
    model = alone(wrap(tuned), pos_label=labels[1]).fit(X, np.array(labels)[y])
    inside = model.named_estimators_.m.estimators_[0]
    assert (inside[-1] if isinstance(inside, Pipeline) else inside).pos_label_ == number


def test_a_label_encoder_of_the_users_own_keeps_the_sorted_order():
    member = LabelEncodedClassifier(booster(XGBClassifier))
    model = alone(member, pos_label="churn").fit(X, np.where(y, "churn", "stay"))
    assert model.named_estimators_.m.classes_.tolist() == ["churn", "stay"]


def test_compare_does_not_flip_xgboosts_labels():
    model = booster(XGBClassifier, monotone_constraints=(1, -1, 0))
    data = {"d": {"X": X, "y": np.where(y, "churn", "stay"), "pos_label": "churn"}}
    assert compare({"m": model}, data, scoring="roc_auc", cv=2).scores.score.min() > 0.75


def test_xgboost_fits_a_fold_that_lacks_a_class():
    labels = np.r_[1, 1, 2 * y[2:]]
    model = alone(booster(XGBClassifier), cv=KFold(3)).fit(X, labels)
    assert_array_equal(model.oof_predictions_[:100, 0, 1], 0)
    assert roc_auc_score(y[:100], model.oof_predictions_[:100, 0, 2]) > 0.7


@pytest.mark.parametrize(
    "member",
    [
        make_pipeline(TargetEncoder(), GaussianNB()),
        make_pipeline(make_column_transformer((TargetEncoder(), [0])), GaussianNB()),
        make_pipeline(booster(CatBoostClassifier)),
        booster(LGBMClassifier, colsample_bynode=0.5),
        CalibratedClassifierCV(GaussianNB(), cv=KFold(2, shuffle=True)),
        GridSearchCV(Pipeline([("m", GaussianNB())]), {"m": [RandomForestClassifier(2)]}, cv=2),
    ],
)
def test_the_seed_reaches_every_random_part(member):
    table, folds = (2 * X).round(), KFold(2)
    first, again, other = (
        alone(member, cv=folds, random_state=seed).fit(table, y).oof_predictions_
        for seed in (0, 0, 1)
    )
    assert_array_equal(first, again)
    assert not np.allclose(first, other)


def test_the_seed_reaches_the_noise_of_mutual_information():
    table = np.random.default_rng(0).integers(3, size=(len(y), 9))
    model = alone(make_pipeline(SelectKBest(mutual_info_classif, k=2), GaussianNB()))
    model.set_params(selector="avgs")
    assert_array_equal(*(model.fit(table, y).named_estimators_.m[0].scores_ for _ in range(2)))


def test_parts_get_different_seeds_and_keep_their_own():
    forests = [(name, RandomForestClassifier(2)) for name in "ab"]
    own = [("cat", booster(CatBoostClassifier, random_seed=7))]
    vote = alone(VotingClassifier(forests + own, voting="soft")).fit(X, y).named_estimators_.m
    assert vote.named_estimators_.a.random_state != vote.named_estimators_.b.random_state
    assert vote.named_estimators_.cat.random_seed_ == 7


@pytest.mark.parametrize("name", ["random_seed", "random_state"])
def test_a_search_may_set_catboosts_seed_by_either_name(name):
    search = GridSearchCV(booster(CatBoostClassifier), {name: [1, 2]}, cv=2)
    inside = alone(search).fit(X, y).named_estimators_.m
    assert_allclose(inside.predict_proba(X), search.fit(X, y).predict_proba(X))


def test_a_prefit_stack_is_told_to_freeze_its_models():
    fitted = GaussianNB().fit(X, y)
    with pytest.raises(ValueError, match="wrap it in FrozenEstimator"):
        alone(StackingClassifier([("a", fitted)], cv="prefit")).fit(X, y)
    stack = StackingClassifier([("a", FrozenEstimator(fitted))], cv="prefit")
    inside = alone(stack).fit(X, y).named_estimators_.m
    assert_allclose(inside.predict_proba(X), stack.fit(X, y).predict_proba(X))


@pytest.mark.parametrize("nest", [*NESTS, "wrapper"])
def test_catboost_with_list_and_dict_parameters_at_any_depth(nest):
    table = pd.DataFrame({"plan": np.where(X.tenure > 0, "old", "new"), "calls": X.calls})
    inner = booster(CatBoostClassifier, cat_features=["plan"], class_weights={0: 1, 1: 2})
    member = NESTS[nest][0](inner) if nest in NESTS else CalibratedClassifierCV(inner, cv=2)
    assert clone(alone(member)).fit(table, y).summary().roc_auc.item() > 0.7
    assert not inner.is_fitted()


def spoil(rows):
    rows *= 0.5
    return rows


@pytest.mark.parametrize("container", [np.array, pd.DataFrame.copy])
@pytest.mark.parametrize("preprocessor", [None, FunctionTransformer(spoil), FunctionTransformer()])
def test_no_member_changes_the_rows_of_the_caller_or_of_another(container, preprocessor):
    given, spoiler = container(X), make_pipeline(FunctionTransformer(spoil), GaussianNB())
    pool = [RidgeClassifier(copy_X=False), spoiler, FrozenEstimator(clone(spoiler).fit(+given, y))]
    step = preprocessor and FrozenEstimator(preprocessor)
    model = Ensemble([*pool, ("nb", GaussianNB())], cv=KFold(2), preprocessor=step).fit(given, y)
    model.member_probabilities(given)
    assert_array_equal(given, X)
    expected = cross_val_predict(GaussianNB(), X, y, cv=KFold(2), method="predict_proba")
    assert_allclose(model.oof_predictions_[:, -1], expected[:, 1], atol=1e-6)


@pytest.mark.skipif("shuffle" not in TargetEncoder().get_params(), reason="It has no such setting.")
@pytest.mark.filterwarnings("ignore:`TargetEncoder.shuffle`:FutureWarning")
@pytest.mark.parametrize("is_searched", [False, True])
@pytest.mark.parametrize("seed", [{}, {"random_state": None}])
def test_a_target_encoder_that_does_not_shuffle_fits_as_by_hand(seed, is_searched):
    member = make_pipeline(TargetEncoder(shuffle=is_searched, **seed), GaussianNB())
    if is_searched:
        member = GridSearchCV(member, {"targetencoder__shuffle": [False]}, error_score="raise")
    table = (2 * X).round()
    found = alone(member).fit(table, y).named_estimators_.m
    assert_allclose(found.predict_proba(table), member.fit(table, y).predict_proba(table))

"""Store what a user of a release could have: models with their outputs, and comparison results.

``nox -s released`` runs this with each released package, so it may use only the first one's names.
"""

import pickle
import sys
from pathlib import Path

import numpy as np
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

import hetens
from hetens import HeterogeneousEnsembleClassifier as Ensemble
from hetens import calibration, classifiers, pool, preprocessing, selectors
from hetens.comparison import compare
from hetens.datasets import make_churn

TABLE, Y, CLV = make_churn(400, random_state=0)
TABLE["joined"] = [f"20{10 + row % 12}-{1 + row % 11:02}-15" for row in range(400)]
TABLE["balance"] = [f"${1 + row * 37 % 999},{row * 7 % 1000:03}.50" for row in range(400)]
TABLE["postcode"] = [f"0{1000 + row * 13 % 45}" for row in range(400)]
TABLE["customer_id"] = [f"C-{row:05}" for row in range(400)]
TABLE["autopay"] = ["no" if row % 3 or left else "yes" for row, left in enumerate(Y * (CLV > 300))]
TEXT = np.where(Y, "churn", "stay")
NUMBERS = np.random.default_rng(0).normal(size=(400, 6)) + np.outer(Y, [1.5, 1, 0.5, 0, 0, 0])
CHURN_FIRST = {"pos_label": "churn", "random_state": 0}


def boosters():
    return {
        "xgboost": XGBClassifier(n_estimators=5, n_jobs=1),
        "lightgbm": LGBMClassifier(n_estimators=5, verbose=-1, n_jobs=1),
        "catboost": CatBoostClassifier(5, verbose=0, allow_writing_files=False, thread_count=1),
    }


def with_few_trees(model):
    """More trees would take longer to store and to open, and would show no more."""
    settings = model.get_params(deep=False)
    if "n_estimators" in settings:
        model.set_params(n_estimators=5)
    if "n_estimators" in settings.get("param_grid", ()):
        model.set_params(param_grid=settings["param_grid"] | {"n_estimators": [3, 5]})
    return model


def ensembles():
    for preset in ("fast", "default", "best"):
        yield preset, Ensemble(preset, cv=2, random_state=0), TABLE, Y
    paper = {"cv": 2, "preprocessor": pool.make_preprocessor("paper"), **CHURN_FIRST}
    members = [(n, with_few_trees(m)) for n, m in pool.make_pool("paper", n_candidates=2)]
    yield "paper", Ensemble(members, **paper), TABLE.iloc[:200, :6], TEXT[:200]
    yield "churn_first", Ensemble("fast", cv=2, **CHURN_FIRST), TABLE, TEXT
    yield "no_refit", Ensemble("fast", cv=2, refit=False, **CHURN_FIRST), TABLE, TEXT
    yield "three_classes", Ensemble("fast", cv=2, random_state=0), TABLE, Y + (CLV.mean() < CLV)
    own = [*boosters().items(), ("svm", LinearSVC()), ("bayes", GaussianNB())]
    stack = selectors.StackingSelector(RandomForestClassifier(5))
    for name, selector in {"nnbl": "nnbl", "greedy": "greedy", "stack": stack}.items():
        model = Ensemble(own, cv=2, selector=selector, **CHURN_FIRST)
        yield f"own_{name}", model, NUMBERS, TEXT
    fitted = [(n, m.fit(NUMBERS[:200], Y[:200])) for n, m in boosters().items()]
    yield "prefit", Ensemble(fitted, cv="prefit"), NUMBERS[200:], Y[200:]
    mixed = [("old", FrozenEstimator(fitted[1][1])), ("bayes", GaussianNB())]
    yield "frozen", Ensemble(mixed, cv=2, refit=False), NUMBERS[200:], Y[200:]


def parts():
    for name in classifiers.__all__:
        model = getattr(classifiers, name)()
        model.set_params(**{"pos_label": "churn"} if "pos_label" in model.get_params() else {})
        yield name, model, NUMBERS, TEXT
    for name in preprocessing.__all__:
        if hasattr(kind := getattr(preprocessing, name), "fit_transform"):
            numeric = name in ("LinearScoreAdder", "PiecewiseLinearEncoder")
            yield name, kind(), NUMBERS if numeric else TABLE, Y
    for name, booster in (boosters() | {"tree": DecisionTreeClassifier()}).items():
        yield f"tuned_{name}", pool.TunedClassifier(booster, {"max_depth": [1, 2]}), NUMBERS, TEXT
    encoded = pool.LabelEncodedClassifier(boosters()["xgboost"], pos_label="churn")
    yield "LabelEncodedClassifier", encoded, NUMBERS, TEXT
    if "AveragedMLPClassifier" in pool.__all__:  # retired in 0.5.0
        yield "AveragedMLPClassifier", pool.AveragedMLPClassifier(), NUMBERS, TEXT
    yield "BoundedSVC", pool.BoundedSVC(max_iter=10), NUMBERS, TEXT
    yield "pipeline", make_pipeline(pool.make_preprocessor(), LogisticRegression()), TABLE, TEXT
    P = 1 / (1 + np.exp(-NUMBERS[:, :3]))
    for alias, kind in selectors.SELECTORS.items():
        yield f"selector_{alias}", kind(pos_label="churn"), P, TEXT
    for alias, kind in calibration.CALIBRATORS.items():
        yield f"calibrator_{alias}", kind(), P[:, 0], Y


def outputs(model, X):
    """Everything that a model says of these rows, by the name of the method."""
    methods = ["predict", "predict_proba", "decision_function", "transform", "member_probabilities"]
    found = {name: getattr(model, name)(X) for name in methods if hasattr(model, name)}
    if isinstance(model, Ensemble):
        if "autopay" in getattr(X, "columns", ()):
            found["with_a_blank_flag"] = model.predict_proba(X[:10].assign(autopay=None))
        found["summary"] = model.summary()
        found["attributes"] = {
            name: getattr(model, name)
            for name in ("weights_", "support_", "oof_predictions_", "classes_", "pos_label_")
            if hasattr(model, name)
        }
        if hasattr(model, "oof_predictions_"):
            found["with_selector"] = model.with_selector("avgs").predict_proba(X)
    return found


def run_comparison(folder):
    models = {"logistic": LogisticRegression(), "bayes": GaussianNB()}
    data = {"churn": {"X": NUMBERS, "y": TEXT, "pos_label": "churn", "clv": CLV}}
    return compare(models, data, cv=3, results_dir=folder, random_state=0)


def store(folder):
    (folder / "models").mkdir()
    for name, model, X, y in [*ensembles(), *parts()]:
        versions = {name: model.fit(X, y)}
        if isinstance(model, Ensemble):
            versions[f"{name}_pruned"] = model.prune()
        if name == "churn_first" and "deploy" in hetens.__all__:  # new in 0.5.0
            versions["distilled"] = hetens.deploy.distill(model, X, max_trees=20, random_state=0)
        for label, version in versions.items():
            stored = version, X, y, outputs(version, X)
            (folder / "models" / f"{label}.pickle").write_bytes(pickle.dumps(stored))
    result = run_comparison(folder / "results")
    (folder / "result.pickle").write_bytes(pickle.dumps((result, result.scores)))


if __name__ == "__main__":
    release = Path(sys.argv[1]).resolve()
    assert Path(hetens.__file__).is_relative_to(release), f"{hetens.__file__} is not the release's"
    store(release)

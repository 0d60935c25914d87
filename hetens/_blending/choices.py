"""Turn the ensemble's parameters into objects, and refuse bad ones before the slow work starts."""

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.validation import has_fit_parameter

from hetens._blending.blend import BlendFitter
from hetens._members.listing import Members, check_members, is_preset, name_members, preset_of
from hetens._members.parts import gives_probabilities
from hetens._members.recipe import fill_in
from hetens._rows.labelled import LabelledRows
from hetens._rows.labels import resolve_pos_label
from hetens._utils.filters import warn
from hetens._utils.seeds import seed_for
from hetens._utils.types import Label, Scoring
from hetens.calibration import get_calibrator
from hetens.exceptions import SettingWarning
from hetens.metrics import get_scorer, score_blends
from hetens.pool import make_pool, make_preprocessor
from hetens.selectors import BaseSelector, get_selector


def resolve_members(estimators: object, reserved: list[str]) -> tuple[Members, list[str]]:
    """Return the members in their order, and the names of those that come from a preset."""
    preset = preset_of(estimators)
    if preset is None:
        return check_members(estimators, reserved), []
    ours = make_pool(preset)
    listed = name_members([preset] if isinstance(estimators, str) else estimators)
    members = [member for pair in listed for member in (ours if is_preset(*pair) else [pair])]
    return check_members(members, reserved), [*dict(ours)]


def resolve_preprocessor(preprocessor: BaseEstimator, estimators: object) -> BaseEstimator:
    if isinstance(preprocessor, str) and preprocessor in ("auto", "passthrough"):
        preset = preset_of(estimators)
        return make_preprocessor(preset) if preset and preprocessor == "auto" else None
    if preprocessor is not None and not hasattr(preprocessor, "transform"):
        raise TypeError(
            f"preprocessor must be 'auto', None or a transformer, not {preprocessor!r}."
        )
    return preprocessor


def resolve_churn(
    classes: np.ndarray, pos_label: Label | None, selector: object, scoring: Scoring
) -> Label | None:
    """Return the class that the ensemble, its selector or its scorer names as churn, if any."""
    holders = [selector, getattr(selector, "scoring", None), scoring]
    named = [pos_label, *(getattr(holder, "pos_label", None) for holder in holders)]
    labels = [resolve_pos_label(classes, label) for label in named if label is not None]
    if len(set(labels)) > 1:
        raise ValueError(
            f"The ensemble, its selector and its scorer disagree on pos_label: {labels}. "
            "Set it once, on the ensemble."
        )
    if len(classes) > 2:
        return None
    return labels[0] if labels else resolve_pos_label(classes)


def resolve_selector(
    selector: BaseEstimator, scoring: Scoring, rows: LabelledRows, seed: int
) -> BaseEstimator:
    """Return an unfitted selector that has the ensemble's settings where it has none of its own."""
    if isinstance(selector, str):
        automatic = "shrunk" if scoring is None else "greedy"
        selector = get_selector(automatic if selector.lower() == "auto" else selector)
    elif isinstance(selector, type) or not hasattr(selector, "predict_proba"):
        raise TypeError(
            f"selector must be an alias, such as 'ga', or a selector instance, not {selector!r}."
        )
    elif not isinstance(selector, BaseSelector) and has_fit_parameter(selector, "X"):
        raise TypeError(
            f"{type(selector).__name__} is no selector. To stack the members with it, pass "
            "selector=hetens.selectors.StackingSelector(classifier)."
        )
    selector = clone(selector)
    params = selector.get_params(deep=False)
    settings = {"pos_label": rows.pos_label, "random_state": seed_for(seed, "selector")}
    for name, value in (settings | {"scoring": scoring}).items():
        if name in params and params[name] is None:
            selector.set_params(**{name: value})
    if "scoring" in params:
        _try_scoring(selector.scoring, rows)
    elif scoring is not None:
        if isinstance(scoring, str):
            get_scorer(scoring)
        warn(
            f"{type(selector).__name__} has no objective to choose, and ignores "
            f"scoring={scoring!r}. To maximise that, use a search, such as selector='auto'.",
            SettingWarning,
        )
    return selector


def resolve_calibrator(
    calibrator: BaseEstimator, members: Members, rows: LabelledRows, seed: int
) -> BaseEstimator:
    if calibrator is None:
        for name, member in members:
            if not gives_probabilities(member):
                raise ValueError(
                    f"Member {name!r} has no predict_proba, and its margins cannot be blended with "
                    "calibrator=None. Choose a calibrator, or remove the member."
                )
        return None
    if isinstance(calibrator, str):
        return get_calibrator(calibrator)
    if isinstance(calibrator, type) or not all(hasattr(calibrator, m) for m in ("fit", "predict")):
        raise TypeError(
            "calibrator must be a name, None, or an instance with fit(scores, y) and "
            f"predict(scores), not {calibrator!r}."
        )
    if isinstance(calibrator, ClassifierMixin):
        raise TypeError(
            f"{type(calibrator).__name__} predicts classes, but a calibrator's predict(scores) "
            "must give probabilities. For a logistic curve, use calibrator='sigmoid'."
        )
    if "sample_weight" in rows.metadata and not has_fit_parameter(calibrator, "sample_weight"):
        raise TypeError(
            f"The calibrator {type(calibrator).__name__} cannot take sample_weight. "
            "Add that parameter to its fit, or use another calibrator."
        )
    return fill_in(calibrator, seed_for(seed, "calibrator"))


def resolve_blend(
    ensemble: BaseEstimator, members: Members, rows: LabelledRows, seed: int
) -> BlendFitter:
    calibrator = resolve_calibrator(ensemble.calibrator, members, rows, seed)
    return BlendFitter(
        calibrator, resolve_selector(ensemble.selector, ensemble.scoring, rows, seed), seed
    )


def _try_scoring(scoring: Scoring, rows: LabelledRows) -> None:
    """Score one made-up member, which raises for a missing CLV or churn label, or a bad name."""
    n_classes = len(rows.classes)
    right = (np.eye(n_classes)[rows.codes] + 1) / (n_classes + 1)
    score_blends(
        right[:, None, rows.positive] if n_classes == 2 else right[:, None],
        rows.encoded,
        [[1.0]],
        scoring,
        sample_weight=rows.sample_weight,
        clv=rows.clv,
        pos_label=rows.pos_label,
    )

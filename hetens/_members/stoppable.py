"""Find the parts of an estimator at which a stand-in can end its fit in time."""

from collections.abc import Iterator

from sklearn import calibration, ensemble, model_selection, multiclass
from sklearn.base import BaseEstimator
from sklearn.utils.validation import has_fit_parameter

from hetens._members.label_encoded import LabelEncodedClassifier
from hetens._members.libraries import library_of
from hetens._members.parts import children, is_frozen, is_prefit, own_params, parts, predicts
from hetens._utils.wrappers import named_steps

# These fit their parts many times, and only clone, set up and call them. Any other wrapper might
# notice a stand-in, so a time limit leaves its parts alone.
_WRAPPERS = (
    calibration.CalibratedClassifierCV,
    ensemble.AdaBoostClassifier,
    ensemble.BaggingClassifier,
    ensemble.StackingClassifier,
    ensemble.VotingClassifier,
    model_selection.FixedThresholdClassifier,
    model_selection.GridSearchCV,
    model_selection.RandomizedSearchCV,
    model_selection.TunedThresholdClassifierCV,
    multiclass.OneVsOneClassifier,
    multiclass.OneVsRestClassifier,
    LabelEncodedClassifier,
)


def places_to_stop(estimator: BaseEstimator) -> list[BaseEstimator]:
    """Return the classifiers whose fit can end between rounds, or that are fitted many times."""
    found = list(_classifiers(estimator, is_repeated=False))
    # Bagging draws its rows in another way for a model that takes weights, as a stand-in does.
    if any(isinstance(part, ensemble.BaggingClassifier) for part in parts(estimator)):
        return [part for part in found if has_fit_parameter(part, "sample_weight")]
    return found


def _classifiers(part: BaseEstimator, is_repeated: bool) -> Iterator[BaseEstimator]:
    if is_frozen(part) or is_prefit(part) or _has_own_scorer(part):
        return
    if type(part) in _WRAPPERS and children(part):
        for child in children(part).values():
            yield from _classifiers(child, is_repeated=True)
    elif chain := named_steps(part):
        yield from _classifiers(chain[-1][1], is_repeated)
    elif library_of(part).can_stop(part) or (is_repeated and predicts(part) and not children(part)):
        yield part


def _has_own_scorer(search: BaseEstimator) -> bool:
    """Tell a search that shows its models to a function of the user's."""
    scoring = own_params(search).get("scoring")
    scorers = scoring.values() if isinstance(scoring, dict) else [scoring]
    return any(callable(one) and not hasattr(one, "get_metadata_routing") for one in scorers)

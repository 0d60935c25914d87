import numpy as np
import pandas as pd
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from hetens import HeterogeneousEnsembleClassifier
from hetens._rows.labels import encode_labels, resolve_pos_label
from hetens._utils.wrappers import model_attribute
from tests.spies import make_data


@pytest.mark.parametrize(
    "y",
    [
        ["b", "a", "b"],
        pd.Series(["b", "a", "b"], dtype="category"),
        pd.Series([True, False, True], dtype="boolean"),
        pd.Series([5, 2, 5], dtype=object),
        [1.0, 0.0, 1.0],
    ],
)
def test_classes_are_sorted_and_keep_their_values(y):
    classes, codes = encode_labels(y)
    assert codes.tolist() == [1, 0, 1]
    assert classes[codes].tolist() == list(y)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a", np.nan, "b"], "missing"),
        (["a", " ", "b"], "missing"),
        (["a", 1], "mixes text"),
        ([0.5, 1.5], "Unknown label type"),
        ([], "empty"),
    ],
)
def test_bad_labels(y, message):
    with pytest.raises(ValueError, match=message):
        encode_labels(y)


@pytest.mark.parametrize(
    ("classes", "churn"),
    [([0, 1], 1), ([-1, 1], 1), ([False, True], True), ([1, 2], None), (["No", "Yes"], None)],
)
def test_churn_is_resolved_only_where_it_is_no_guess(classes, churn):
    assert resolve_pos_label(np.array(classes)) is churn


def test_churn_is_found_through_wrappers():
    X, y = make_data()
    model = make_pipeline(HeterogeneousEnsembleClassifier([GaussianNB()], pos_label=0))
    wrapped = FixedThresholdClassifier(GridSearchCV(model, {}, cv=2)).fit(X, y)
    assert model_attribute(FrozenEstimator(wrapped), "pos_label_") == 0
    assert model_attribute(GaussianNB().fit(X, y), "pos_label_") is None

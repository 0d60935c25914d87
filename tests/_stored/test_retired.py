"""Retired classes answer from a stored state. ``nox -s released`` opens real ones."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from hetens import pool, preprocessing

RETIRED = [
    (pool, "AveragedMLPClassifier", "GatedNetworkClassifier"),
    (preprocessing, "LinearScoreAdder", "LogisticRegression"),
    (preprocessing, "PiecewiseLinearEncoder", "SplineTransformer"),
]


def stored(kind, **state):
    model = kind()
    vars(model).update(state)
    return pickle.loads(pickle.dumps(model))


@pytest.mark.parametrize(("package", "name", "successor"), RETIRED)
def test_a_pickle_finds_it_but_it_is_not_listed_and_cannot_be_fitted(package, name, successor):
    kind = pickle.loads(f"c{package.__name__}\n{name}\n.".encode())
    assert repr(clone(kind())) == f"{name}()"
    assert name not in [*package.__all__, *dir(package)]
    assert not hasattr(package, name + "s")
    with pytest.raises(TypeError, match=f"{name} was removed.*{successor}"):
        kind().fit([[0], [1]], [0, 1])


def test_ramps_rise_between_their_knots_and_a_constant_has_none():
    knots = [np.array([0, 10, 30]), np.array([7])]
    encoder = stored(
        preprocessing.PiecewiseLinearEncoder, knots_=knots, means_=[0, 0.5, 0], n_features_in_=2
    )
    assert_allclose(encoder.transform([[5, 9], [99, 0]]), [[0.5, -0.5, 0], [1, 0.5, 0]])
    assert encoder.get_feature_names_out().tolist() == ["x0_piece0", "x0_piece1", "x1_piece0"]


def test_the_linear_score_comes_last():
    adder = stored(preprocessing.LinearScoreAdder, coef_=np.array([[1, -2]]), n_features_in_=2)
    output = adder.set_output(transform="pandas").transform([[5, 1]])
    assert output.to_dict("list") == {"x0": [5], "x1": [1], "linear_score0": [3]}


def test_the_networks_classes_are_put_back_in_order():
    network = LogisticRegression().fit([[-1], [1]], [0, 1])
    state = {"networks_": [network], "mean_": 10, "scale_": 2, "class_order_": [1, 0]}
    model = stored(pool.AveragedMLPClassifier, classes_=np.array(["churn", "stay"]), **state)
    assert_allclose(model.predict_proba([[12]]), network.predict_proba([[1]])[:, ::-1])
    assert_array_equal(model.predict([[12], [8]]), ["churn", "stay"])

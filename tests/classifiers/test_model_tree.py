import numpy as np
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import TimeSeriesSplit

from hetens._utils.versions import logistic_penalty
from hetens.classifiers import LogisticModelTreeClassifier


def linear_data(n):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 4))
    return X, rng.logistic(size=n) < X @ [2, -1, 0, 0]


def test_linear_data_prunes_back_to_one_sparse_regression():
    model = LogisticModelTreeClassifier(random_state=0).fit(*linear_data(2000))
    assert model.segments_["rule"].tolist() == ["all rows"]
    assert_allclose(model.coef_, [[2, -1, 0, 0]], atol=0.2)
    assert np.count_nonzero(model.coef_) < 4


def test_logitboost_adds_one_column_at_a_time_and_ends_at_maximum_likelihood():
    X, y = linear_data(300)
    model = LogisticModelTreeClassifier(max_iter=1, early_stopping=False, min_samples_leaf=300)
    assert np.flatnonzero(model.fit(X, y).coef_).tolist() == [0]
    plain = LogisticRegression(tol=1e-9, **logistic_penalty(1e-9)).fit(X, y)
    assert_allclose(model.set_params(max_iter=200).fit(X, y).coef_, plain.coef_, atol=1e-4)
    assert model.n_iter_ == 200


def test_children_resume_from_their_parent():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(2, size=4000), rng.normal(size=4000)])
    y = 4 * X[:, 0] - 2 + X[:, 1] > rng.logistic(size=4000)
    model = LogisticModelTreeClassifier(max_iter=1, max_depth=1, random_state=0).fit(X, y)
    # Column 0 is constant in each leaf, so only the root can have given it a coefficient.
    assert model.segments_["rule"].tolist() == ["x0 <= 0.5", "x0 > 0.5"]
    assert model.coef_[0, 0] == model.coef_[1, 0] > 1
    assert (model.coef_[:, 1] > 0.5).all()


def test_keeps_the_split_that_a_regression_cannot_replace():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 3))
    log_odds = np.where(X[:, 0] > 0, 1.5 + 2 * X[:, 1], -1.5 - 2 * X[:, 1])
    y = log_odds > rng.logistic(size=4000)
    for cv in (5, TimeSeriesSplit(3)):
        model = LogisticModelTreeClassifier(cv=cv, min_samples_leaf=50, random_state=0).fit(X, y)
        assert len(model.segments_) == 2
        assert np.abs(model.predict_proba(X)[:, 1] - expit(log_odds)).mean() < 0.03

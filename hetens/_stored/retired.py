"""Classes that have left the API. Stored models hold them, so they predict, but fit no more."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NoReturn

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from hetens._stored.state import Estimator
from hetens._utils.types import Floats, Seed


class _Retired(Estimator):
    successor: ClassVar[str]

    def fit(
        self, X: ArrayLike, y: ArrayLike | None = None, sample_weight: object = None
    ) -> NoReturn:
        raise TypeError(
            f"{type(self).__name__} was removed in hetens 0.5.0: a stored one still predicts, but "
            f"none can be fitted. Use {self.successor} instead."
        )

    def _read(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return validate_data(self, X, dtype=np.float64, reset=False)


@dataclass(repr=False, eq=False)
class AveragedMLPClassifier(ClassifierMixin, _Retired):
    """The mean of some of scikit-learn's perceptrons."""

    successor = "hetens.classifiers.GatedNetworkClassifier"

    hidden_layer_sizes: tuple[int, ...] = (64, 32)
    n_steps: int = 400
    n_networks: int = 1
    alpha: float = 0.1
    learning_rate: float = 0.02
    random_state: Seed = None

    def predict_proba(self, X: ArrayLike) -> Floats:
        table = (self._read(X) - self.mean_) / self.scale_
        mean = np.mean([network.predict_proba(table) for network in self.networks_], axis=0)
        return mean[:, np.argsort(self.class_order_)]

    def predict(self, X: ArrayLike) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


class LinearScoreAdder(TransformerMixin, _Retired):
    """Appends a logistic regression's margins to the columns."""

    successor = "a LogisticRegression beside the trees, as another member of the pool,"

    def transform(self, X: ArrayLike) -> Floats:
        table = self._read(X)
        return np.hstack([table, table @ self.coef_.T])

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        return np.append(names, [f"linear_score{i}" for i in range(len(self.coef_))])


@dataclass(repr=False, eq=False)
class PiecewiseLinearEncoder(TransformerMixin, _Retired):
    """Splits each column into centred ramps, which rise by 1 from one knot to the next."""

    successor = "scikit-learn's SplineTransformer(degree=1, knots='quantile')"

    n_pieces: int = 8

    def transform(self, X: ArrayLike) -> Floats:
        table = self._read(X)
        # A constant column has one ramp of endless width, which never rises.
        widths = [np.diff(k) if len(k) > 1 else np.array([np.inf]) for k in self.knots_]
        starts = [k[: len(width)] for k, width in zip(self.knots_, widths, strict=True)]
        ramps = np.repeat(table, [len(width) for width in widths], axis=1)
        ramps -= np.concatenate(starts)
        ramps /= np.concatenate(widths)
        return ramps.clip(0, 1, out=ramps) - self.means_

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        stems = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        names = [
            f"{stem}_piece{i}"
            for stem, knots in zip(stems, self.knots_, strict=True)
            for i in range(max(len(knots) - 1, 1))
        ]
        return np.array(names, dtype=object)


_BY_FORMER_PATH = {
    "hetens.pool.AveragedMLPClassifier": AveragedMLPClassifier,
    "hetens.preprocessing.LinearScoreAdder": LinearScoreAdder,
    "hetens.preprocessing.PiecewiseLinearEncoder": PiecewiseLinearEncoder,
}


def retired_from(package: str) -> Callable[[str], type]:
    """Return a package's ``__getattr__``, by which a pickle finds the classes that it once had."""

    def find(name: str) -> type:
        if f"{package}.{name}" not in _BY_FORMER_PATH:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return _BY_FORMER_PATH[f"{package}.{name}"]

    return find

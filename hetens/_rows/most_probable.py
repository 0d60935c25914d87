"""From a classifier's probabilities to its classes."""

import numpy as np
from sklearn.base import ClassifierMixin

from hetens._utils.types import Table


class MostProbableMixin(ClassifierMixin):
    """Gives ``predict`` to a classifier that has ``predict_proba``."""

    def predict(self, X: Table) -> np.ndarray:
        """Return each row's most probable class, in shape (n_samples,)."""
        best = self.predict_proba(X).argmax(axis=1)  # first, since it refuses an unfitted model
        return self.classes_[best]

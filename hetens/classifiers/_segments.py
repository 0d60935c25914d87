"""What the logit leaf model and the model tree share: a logistic regression in each segment."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from sklearn.tree import DecisionTreeClassifier

from hetens._rows.labelled import NumericRows
from hetens._utils.seeds import next_seed
from hetens._utils.types import Floats, Indices, Label
from hetens.classifiers._conditions import Bins, ReadableClassifier, Rule, Tree, covers, describe


class SegmentedClassifier(ReadableClassifier):
    """A tree with a logistic regression in each leaf."""

    def apply(self, X: ArrayLike) -> Indices:
        """Return each row's position in ``segments_``, in shape (n_samples,)."""
        return self._segment_of(self._check_table(X))

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return each row's log-odds of ``classes_[1]``, in shape (n_samples,)."""
        table = self._check_table(X)
        segment = self._segment_of(table)
        return np.einsum("ij,ij->i", table, self.coef_[segment]) + self.intercept_[segment]

    def _segment_of(self, X: Floats) -> Indices:
        segment = np.zeros(len(X), dtype=np.intp)
        for position, rule in enumerate(self.segments_["conditions"]):
            segment[covers(rule, X)] = position
        return segment

    def _grow(self, rows: NumericRows, rng: np.random.Generator) -> Tree:
        """Return an unpruned tree, split by information gain. Its leaves run from left to right."""
        bins = Bins(rows)
        model = DecisionTreeClassifier(
            criterion="entropy",
            min_samples_leaf=self.min_samples_leaf,
            max_depth=self.max_depth,
            random_state=next_seed(rng),
        ).fit(bins.codes, rows.codes, sample_weight=rows.weights)
        return Tree(model, bins)

    def _store(self, rows: NumericRows, rules: Sequence[Rule], models: Floats) -> None:
        """Keep the segments. A row of ``models`` is the coefficients, then the intercept."""
        models = self._sign * models + 0.0  # adding zero clears -0.0
        self.coef_, self.intercept_ = models[:, :-1], models[:, -1]
        members = (rows.take(covers(rule, rows.X)) for rule in rules)
        rate = [np.average(self.class_order_[part.codes], weights=part.weights) for part in members]
        self.segments_ = self._tabulate(rules, rows, rate=rate)

    def _lines(self, names: list[str], label: Label) -> list[str]:
        lines = [f"Log-odds of {label!r}, by segment"]
        for i, segment in enumerate(self.segments_.itertuples()):
            lines += [
                "",
                f"Segment {i}: {describe(segment.conditions, names)}",
                f"  {segment.support:.1%} of rows, of which {segment.rate:.1%} are {label!r}",
                f"  {self.intercept_[i]:+.6g}",
                *(f"  {self.coef_[i, j]:+.6g} * {names[j]}" for j in self.coef_[i].nonzero()[0]),
            ]
        return lines

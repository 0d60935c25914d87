"""The model that ``distill`` returns."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, NoReturn

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from hetens._blending.blend import as_probabilities
from hetens._rows.alignment import check_same_order
from hetens._rows.labels import positive_index
from hetens._rows.most_probable import MostProbableMixin
from hetens._stored.state import Estimator
from hetens._tables.containers import as_table, check_table
from hetens._tables.notes import warn_of
from hetens._tables.verdict import check_on_shift, check_shifts
from hetens._utils.optional import import_extra
from hetens._utils.types import Floats, Table
from hetens.deploy._binning import Feature, to_bins
from hetens.deploy._export import describe
from hetens.deploy._lessons import read_texts, score_texts
from hetens.preprocessing import CleanTable, TableProfile

if TYPE_CHECKING:
    from onnx import ModelProto


class DistilledClassifier(MostProbableMixin, Estimator):
    """One booster that has learnt a blend's risks. :func:`distill` makes it.

    It reads and checks raw tables as its ensemble does, and holds no member and no rows.

    Parameters
    ----------
    on_shift : {"raise", "warn", "ignore"}, default="raise"
        As for the ensemble, whose setting it starts with. The exports check nothing.

    Attributes
    ----------
    fidelity_ : dict
        How far its risks are from the blend's, on ``n_rows`` real rows that it did not learn from:
        ``mean_gap``, ``max_gap``, and Spearman's ``rank_correlation``.
    monotonic_cst_ : dict
        The constraints that it keeps.
    booster_ : HistGradientBoostingRegressor
        From binned features to the log-odds of churn.
    balance_, origins_
        What a campaign needs to know of the blend: how class weights have inflated its risks, and
        which members they came from.
    profile_, column_kinds_, classes_, pos_label_, n_features_in_, feature_names_in_
        As for the ensemble.
    """

    profile_: TableProfile
    _features: list[Feature]
    _texts: dict[Hashable, Pipeline]
    _words: dict[int, Floats]
    _limits: Floats

    def __init__(self, *, on_shift: str = "raise") -> None:
        self.on_shift = on_shift

    def fit(self, X: Table, y: ArrayLike | None = None) -> NoReturn:
        """Refuse, since this model learns from another and not from labels."""
        raise TypeError(
            "A distilled model cannot be fitted. Fit the ensemble and call distill again, or wrap "
            "this model in a FrozenEstimator to keep it as it is."
        )

    def predict_proba(self, X: Table) -> Floats:
        """Return probabilities of shape (n_samples, 2), in the order of ``classes_``."""
        check_is_fitted(self)
        check_on_shift(self.on_shift)
        if isinstance(X, CleanTable):
            return self._predict(X)
        X, notes = check_table(as_table(X)), list[str]()
        table = self.profile_.cleaner.read(X, notes)
        check_shifts(self.profile_, X, table, self._predict, self.on_shift, notes)
        warn_of(notes)
        return self._predict(X, table)

    def score(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy of ``predict``."""
        check_same_order(X=X, y=y, sample_weight=sample_weight)
        return super().score(X, y, sample_weight)

    def to_onnx(self) -> "ModelProto":
        """Return an ONNX model whose output, of shape (n_samples,), is the risk of churn.

        It has an input of shape (n_samples, 1) for each column that is used, under its name.
        Numbers are doubles, with NaN for a blank, and so are dates, as days since 1970. Categories
        are strings, with "" for a blank. This needs the ``deploy`` extra.
        """
        export = describe(self, "to_onnx")
        import_extra("onnx", "deploy", "This export")
        from hetens.deploy._onnx import write_onnx

        return write_onnx(export)

    def to_sql(self, table: str | Sequence[str], *, dialect: str = "duckdb") -> str:
        """Return one SELECT of the customer's ID, if there is one, and ``risk``.

        This needs the ``deploy`` extra.

        Parameters
        ----------
        table : str or tuple of str
            The table or view, such as "customers" or "crm.customers". A name that holds a point
            goes in a tuple of its parts.
        dialect : str, default="duckdb"
            "duckdb", "postgres" or "sqlite". Any other of sqlglot's is untested, and warns.
        """
        export = describe(self, "to_sql")
        import_extra("sqlglot", "deploy", "This export")
        from hetens.deploy._sql import write_sql

        return write_sql(export, table, dialect)

    @property
    def takes_clean_tables(self) -> bool:
        """Whether a ``CleanTable`` holds all that it reads: it may read free text by itself."""
        return not self._texts

    @property
    def column_kinds_(self) -> dict[Hashable, str]:
        return self.profile_.cleaner.kinds_ | dict.fromkeys(self._texts, "text")

    @property
    def n_features_in_(self) -> int:
        return self.profile_.cleaner.n_features_in_

    @property
    def feature_names_in_(self) -> np.ndarray:
        return self.profile_.cleaner.feature_names_in_

    def _predict(self, X: Table, table: CleanTable | None = None) -> Floats:
        table = self.profile_.cleaner.read(X, []) if table is None else table
        texts = [reader.predict(read_texts(X, table, n)) for n, reader in self._texts.items()]
        values = np.column_stack([score_texts(table, self._words), *texts]).clip(*self._limits)
        risk = expit(self.booster_.predict(to_bins(self._features, values)))
        return as_probabilities(risk, positive_index(self.classes_, self.pos_label_))

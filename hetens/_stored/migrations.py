"""Every change to what a fitted object holds, in order.

To change an object's state, add a row under the next version. Releases up to 0.3.0 stored no
version, so their states go through all rows, and those up to version 3 must tell by themselves
whether they apply.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from hetens._stored import ensembles
from hetens._stored.readings import as_in_0_1, as_in_0_3

_ENSEMBLE = "HeterogeneousEnsembleClassifier"


class Migration(NamedTuple):
    """What brings an object of the class ``owner``, or of a subclass, up to ``version``."""

    version: int
    owner: str
    step: Callable[[Any], None]

    def apply(self, stored: object) -> None:
        if any(kind.__name__ == self.owner for kind in type(stored).__mro__):
            self.step(stored)


def _add(*, beside: str | None = None, **values: Any) -> Callable[[Any], None]:
    """Return a step that sets missing attributes; with ``beside``, only where that one is."""

    def step(stored: Any) -> None:
        if beside is None or beside in vars(stored):
            vars(stored).update(values | vars(stored))

    return step


def _keep_the_first_reading(cleaner: Any) -> None:
    if "_columns" in vars(cleaner) and "as_of_" not in vars(cleaner):
        cleaner.as_of_ = cleaner.customer_id_ = None
        added = {"respell": as_in_0_1, "yearfirst": False, "loose": {}}
        cleaner._columns = [reading | added for reading in cleaner._columns]


def _add_fit_status(svc: Any) -> None:
    if "converged_" in vars(svc):
        vars(svc).setdefault("fit_status_", int(not svc.converged_))


def _name_the_id(cleaner: Any) -> None:
    if "_columns" in vars(cleaner):
        vars(cleaner).setdefault("id_column_", cleaner.customer_id_)


def _keep_the_third_reading(cleaner: Any) -> None:
    """Bytes and collections were read as Python prints them, and more cells were unreadable."""
    for reading in vars(cleaner).get("_columns", ()):
        reading.setdefault("spell", str)
        if reading.get("strays"):
            reading.setdefault("respell", as_in_0_3)


def _add_fills(encoder: Any) -> None:
    for name in ("_encodings", "_scales"):
        for encoding in vars(encoder).get(name, ()):
            encoding.setdefault("fill", 0.0)


def _mark_telling_blanks(profile: Any) -> None:
    vars(profile).pop("_limits", None)
    for summary in profile._summaries:
        summary.pop("causes", None)
        # Only where to have a value was to be among the riskiest were even those seldom blank.
        is_telling = summary.pop("blank_at_extremes", 1) < summary["blank"] - 0.1
        summary.setdefault("is_telling", is_telling)


MIGRATIONS = [
    # 0.2.0
    Migration(2, "TableCleaner", _add(as_of=None)),
    Migration(2, "TableCleaner", _keep_the_first_reading),
    Migration(2, "TableEncoder", _add(as_of=None)),
    Migration(2, "BoundedSVC", _add_fit_status),
    Migration(2, "TunedClassifier", _add(beside="best_estimator_", _renames=True)),
    Migration(2, "FittedPool", _add(skipped=[], preset=[], columns={}, order=None)),
    Migration(2, "FittedPool", _add(with_views=[], views_read_table=False)),
    Migration(2, "FittedPool", ensembles.unpack_the_report),
    Migration(2, _ENSEMBLE, _add(max_time=None, on_shift="raise")),
    Migration(2, _ENSEMBLE, _add(beside="pool_", profile_=None, _reads_once=False, _index=None)),
    Migration(2, _ENSEMBLE, ensembles.join_the_blend),
    Migration(2, _ENSEMBLE, ensembles.add_the_order),
    # 0.3.0
    Migration(3, "ArithmeticEncoder", _add(nested=False)),
    Migration(3, "CrossEncoder", _add(max_extended=0)),
    Migration(3, "ShrunkLikelihoodSelector", _add(min_share=0.0)),
    # 0.4.0
    Migration(4, "TableCleaner", _name_the_id),
    Migration(4, "TableCleaner", _keep_the_third_reading),
    Migration(4, "TableEncoder", _add_fills),
    Migration(4, "ArithmeticEncoder", _add_fills),
    Migration(4, "TableProfile", _mark_telling_blanks),
    Migration(4, "FittedBlend", ensembles.add_the_reverse_ratio),
    Migration(4, _ENSEMBLE, _add(beside="pool_", _pairs=None, _copies=None)),
    # 0.5.0
    Migration(5, _ENSEMBLE, ensembles.hand_the_rows_to_the_pool),
    # 0.6.0
    Migration(6, "FittedPool", _add(fold_preprocessors={})),
    Migration(6, "DistilledClassifier", _add(beside="booster_", _words={})),
    Migration(6, "StagedLightGBMClassifier", _add(max_depth=None, min_samples_leaf=4)),
    Migration(6, "StagedLightGBMClassifier", _add(l2_regularization=2.0)),
    # This one runs today's code, so it stays the last.
    Migration(4, _ENSEMBLE, ensembles.add_the_record),
]

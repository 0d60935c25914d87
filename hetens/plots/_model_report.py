"""One page of evidence on a fitted model, made of the other displays."""

from base64 import b64encode
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.utils import _safe_indexing

from hetens._blending.prediction import remembering
from hetens._rows.churn_column import check_classifier, churn_column, churn_label
from hetens._rows.metadata import check_per_row
from hetens._tables.containers import as_table, check_table, count_rows
from hetens._tables.notes import unchecked
from hetens._tables.raw import RawTable
from hetens._tables.reasons import show_value
from hetens._tables.survey import find_cleaner, find_customers
from hetens._utils.filters import DistinctWarnings
from hetens._utils.seeds import draw_generator
from hetens._utils.text import as_text, html_page, html_table
from hetens._utils.types import Classifier, Floats, Label, Params, Scoring, Seed, Table
from hetens._utils.wrappers import unwrap
from hetens.ensemble import HeterogeneousEnsembleClassifier
from hetens.inspection import evaluate, explain
from hetens.plots._curves import GainsCurveDisplay, LiftCurveDisplay
from hetens.plots._inspection import DriversDisplay
from hetens.plots._reliability import ReliabilityDisplay
from hetens.plots._selection import MemberWeightsDisplay

_READING = "How each column was read"
_SECTIONS = ("Scores", "Calibration", "Lift", "Drivers", "Segments", "Members", _READING)
_FEWEST_SHOWN = 10  # customers, for their segment or category to be named
_N_EXPLAINED, _N_DRIVERS, _MOST_COLUMNS = 200, 15, 500
_N_STEPS = 1000  # the columns times their orders, which sets the time that the drivers take
_LEFT_OUT = {
    "identifier": "left out: an identifier",
    "constant": "left out: constant",
    "empty": "left out: empty",
    "drop": "left out",
    "as_of": "the snapshot, from which dates are measured",
}
_STYLE = """
.hetens-report {font: 14px/1.45 system-ui, sans-serif; max-width: 80em; padding: 0 1em}
.hetens-report h4 {font-size: 1.25em; margin: 1.6em 0 0.4em; border-bottom: 1px solid #8886}
.hetens-report img {max-width: 100%; vertical-align: top}
.hetens-report table {display: inline-block; max-width: 100%; overflow-x: auto; margin: 0.5em 0}
.hetens-report td, .hetens-report th {padding: 0.2em 0.45em; text-align: left; font-size: 0.9em}
.hetens-report tbody th {min-width: 8em}
.hetens-report tbody tr:nth-child(odd) {background: #8881}
"""


@dataclass(frozen=True, eq=False, repr=False)
class ModelReport:
    """A page that shows in a notebook, and needs no other file. :func:`model_report` makes it.

    Attributes
    ----------
    notes : list of str
        What was scored, and what a reader must know.
    tables : dict of str to DataFrame
        By the title of their section.
    figures : dict of str to str
        The same for the figures, as HTML.
    """

    notes: list[str]
    tables: dict[str, pd.DataFrame]
    figures: dict[str, str]

    def to_html(self, path: str | PathLike[str] | None = None) -> str | None:
        """Write the page to ``path``, in UTF-8. Without a path, return it."""
        page = (
            '<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">'
            f"<title>Model report</title></head><body>{self._repr_html_()}</body></html>"
        )
        if path is None:
            return page
        Path(path).write_text(page, encoding="utf-8")
        return None

    def __repr__(self) -> str:
        return as_text(self.notes, self.tables)

    def _repr_html_(self) -> str:
        tables = {title: table.rename_axis(None) for title, table in self.tables.items()}
        titles = [title for title in _SECTIONS if title in self.figures or title in tables]
        sections = {t: self.figures.get(t, "") + html_table(tables.get(t)) for t in titles}
        body = html_page(self.notes, sections)
        return (
            f'<div class="hetens-report"><style>{_STYLE}</style><h2>Model report</h2>{body}</div>'
        )


def model_report(
    model: Classifier,
    X: Table,
    y: ArrayLike,
    by: ArrayLike | None = None,
    *,
    scoring: Scoring | Collection[Scoring] | Mapping[str, Scoring] = None,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    clv: ArrayLike | None = None,
    pos_label: Label | None = None,
    random_state: Seed = 0,
) -> ModelReport:
    """Put the evidence on a model on one page, to attach to a review.

    The page has scores, calibration, lift, drivers, segments, members, and how each column was
    read, as far as they apply to the model. It shows no single customer, and so leaves out any
    segment of under 10. The drivers are estimated on 200 rows.

    Parameters
    ----------
    model : fitted classifier
        Any with ``predict_proba``.
    X : table or array of n_samples rows
        Rows that the model has not seen.
    y : array-like of shape (n_samples,)
    by, scoring, groups, sample_weight, clv, pos_label, random_state
        As for :func:`hetens.inspection.evaluate`.

    Returns
    -------
    ModelReport

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from hetens.datasets import make_churn
    >>> from hetens.plots import model_report
    >>> X, y, clv = make_churn(900, random_state=0)
    >>> calls = X[["support_calls"]]
    >>> model = LogisticRegression().fit(calls[:600], y[:600])
    >>> list(model_report(model, calls[600:], y[600:]).tables)
    ['Scores', 'Drivers']
    """
    check_classifier(model, "model_report")
    churn = churn_label(model, pos_label, "model_report") if len(model.classes_) == 2 else None
    X, inner = check_table(X), unwrap(model)[0]
    if isinstance(model, HeterogeneousEnsembleClassifier):
        model = remembering(model, X)  # so that no member scores the rows twice
    rows: Params = {"pos_label": churn, "sample_weight": sample_weight}
    score = partial(evaluate, scoring=scoring, groups=groups, clv=clv, random_state=random_state)
    with DistinctWarnings().held_back():
        scores = score(model, X, y, **rows)
        segments = None if by is None else score({"model": model}, X, y, by=by, **rows)
    n_rows = count_rows(X)
    about = f"{type(inner).__name__}, on {n_rows:,} rows"
    about += "." if sample_weight is None else " with weights."
    notes = [*scores.attrs["notes"], about, "Higher scores are better. Intervals are of 95%."]
    tables = {"Scores": pd.DataFrame({m: scores[m].iloc[0] for m in scores.columns.unique(0)}).T}
    figures = {}

    if churn is not None:
        weights = check_per_row(1 if sample_weight is None else sample_weight, n_rows, "weight")
        share = weights / weights.sum()
        with unchecked():  # the table's faults have been told
            risk = churn_column(model, X, churn)
            drivers = _find_drivers(model, X, churn, share, random_state)
        predicted, observed = share @ risk, share @ (np.ravel(y) == churn)
        notes.append(f"Churn is {churn!r}: {predicted:.1%} predicted, {observed:.1%} observed.")
        reliability = partial(ReliabilityDisplay.from_predictions, y, {}, blend=risk, **rows)
        figures["Calibration"] = _image(reliability, "Observed by predicted churn", 5.4, 5)
        figures["Lift"] = "".join(
            _image(partial(display.from_predictions, y, risk, **rows), name, 5, 3.8)
            for name, display in {"Lift": LiftCurveDisplay, "Gains": GainsCurveDisplay}.items()
        )
        if drivers is not None:
            customers = find_customers(X, model)
            owners = range(len(risk)) if customers is None else customers.numbers
            _hide_rare_values(drivers, X, owners if groups is None else groups)
            tables["Drivers"], display = drivers.head(_N_DRIVERS), DriversDisplay(drivers)
            figures["Drivers"] = _image(display.plot, "Drivers", 8, _height(tables["Drivers"]))
    if segments is not None:
        is_shown = segments["count", "customers"] >= _FEWEST_SHOWN
        tables["Segments"] = _compact(segments[is_shown].droplevel(0))
        notes += [note for note in segments.attrs["notes"] if note not in notes]
        if n_hidden := (~is_shown).sum():
            notes.append(f"{n_hidden} segment(s) of under {_FEWEST_SHOWN} customers are not shown.")
    if len(scores) > 1:
        tables["Members"] = _compact(scores.iloc[1:])
        if inner.weights_ is not None:
            tables["Members"].insert(0, "weight", inner.weights_)
            draw = partial(MemberWeightsDisplay.from_estimator, inner)
            figures["Members"] = _image(draw, "Weights", 7, _height(tables["Members"]))
    if kinds := getattr(model, "column_kinds_", getattr(find_cleaner([model]), "kinds_", None)):
        read_as = [_LEFT_OUT.get(kind, kind) for kind in kinds.values()]
        tables[_READING] = pd.DataFrame({"read as": read_as}, [*map(str, kinds)])
    return ModelReport(notes, tables, figures)


def _find_drivers(
    model: Classifier, X: Table, churn: Label, share: Floats, random_state: Seed
) -> pd.DataFrame | None:
    """Explain a sample of the rows; None if ``X`` is sparse, very wide or no table."""
    shape = np.shape(as_table(X))
    if issparse(X) or len(shape) != 2 or shape[1] > _MOST_COLUMNS:
        return None
    rng, size = draw_generator(random_state), min(shape[0], _N_EXPLAINED)
    drawn = rng.choice(shape[0], size, replace=bool(np.ptp(share)), p=share)
    sample, n_orders = _safe_indexing(X, drawn), int(np.clip(_N_STEPS // shape[1], 8, 32))
    given: Params = {"pos_label": churn, "n_permutations": n_orders, "random_state": random_state}
    return explain(model, sample, background=sample, **given).drivers


def _hide_rare_values(drivers: pd.DataFrame, X: Table, owners: ArrayLike) -> None:
    """Name no category that few customers have. A surname would point at one."""
    raw, owners = RawTable(X), np.asarray(owners)
    for name, direction in drivers.direction.head(_N_DRIVERS).items():
        if direction.endswith(("'", '"')):
            cells = raw.labels(name)
            named = [cell for cell in cells.unique() if repr(show_value(cell)) == direction]
            if len(pd.unique(owners[cells.isin(named)])) < _FEWEST_SHOWN:
                drivers.loc[[name], "direction"] = "a rare value"


def _compact(scores: pd.DataFrame) -> pd.DataFrame:
    """Write each of ``evaluate``'s numbers with its interval, in one cell."""

    def cells(heading: str, parts: list[str], style: str) -> list[str]:
        full = f"{style} ({style},\N{NO-BREAK SPACE}{style})"
        templates = "", style, style, full  # by how many of the parts are not blank
        rows = scores[heading][parts].to_numpy()
        return [templates[np.count_nonzero(~np.isnan(row))].format(*row) for row in rows]

    columns = dict(scores["count"]) if "count" in scores else {}
    if ("churn", "observed") in scores:
        columns["predicted churn"] = cells("churn", ["predicted"], "{:.1%}")
        columns["observed churn"] = cells("churn", ["observed", "low", "high"], "{:.1%}")
    for metric in (name for name, part in scores if part == "score"):
        columns[metric] = cells(metric, ["score", "low", "high"], "{:.3f}")
    return pd.DataFrame(columns, scores.index)


def _image(draw: Callable[..., object], name: str, width: float, height: float) -> str:
    """Draw a display into the page. pyplot never hears of the figure, so none is left open."""
    from matplotlib.figure import Figure

    figure, png = Figure((width, height), layout="constrained"), BytesIO()
    draw(ax=figure.subplots())
    figure.savefig(png, format="png", dpi=160, metadata={"Software": None})
    source = f"data:image/png;base64,{b64encode(png.getvalue()).decode()}"
    return f'<img alt="{name}" width="{96 * width:.0f}" src="{source}">'


def _height(rows: pd.DataFrame) -> float:
    return 1.1 + 0.26 * len(rows)

"""Make up rows, and ask the model for their risk: all that a distilled model learns from."""

from collections import ChainMap
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.base import BaseEstimator
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import Pipeline, make_pipeline

from hetens._blending.prediction import sole_reader
from hetens._scoring.inputs import check_probabilities
from hetens._tables.cells import quote, spell
from hetens._tables.mixing import Mixable, as_records, mix
from hetens._tables.raw import RawTable
from hetens._tables.table import CleanTable, find_keys
from hetens._tables.words import weigh_words
from hetens._utils.filters import warn
from hetens._utils.types import Floats, Indices, Table
from hetens._utils.wrappers import steps
from hetens.ensemble import HeterogeneousEnsembleClassifier
from hetens.exceptions import DataWarning
from hetens.preprocessing import TableCleaner, TableEncoder

_MOST_ROWS, _MOST_CELLS, _PER_REAL_ROW = 80_000, 2_400_000, 40
_NEAR_SHARE, _N_CANDIDATES = 0.6, 16
_BLANKED_SHARE = 0.1  # of the made-up rows
_N_PROBED, _LEAST_EFFECT = 500, 0.002
_WORD = r"[^\s!-/:-@]{2,}"  # \w would break words at their combining marks


class Teacher(NamedTuple):
    """A fitted model, the position of churn among its classes, and ``X`` as given and as read.

    ``words`` are the weights that it gives the terms of each free text, where those are known.
    """

    model: BaseEstimator
    positive: int
    X: Mixable
    table: CleanTable
    takes_records: bool
    words: dict[int, Floats]

    def risk(self, X: Mixable) -> Floats:
        given = as_records(X) if self.takes_records else X
        risk = np.asarray(self.model.predict_proba(given), dtype=np.float64)[:, self.positive]
        return check_probabilities(risk, "The model's predict_proba")


def log_odds(risk: Floats) -> Floats:
    return logit(risk.clip(1e-5, 1 - 1e-5))


def make_lessons(
    teacher: Teacher, rows: Indices, scores: dict[Hashable, Floats], rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Return these real rows and mixtures of them as read, with their texts' scores, and risks."""
    model, table, raw = teacher.model, teacher.table, RawTable(teacher.X)
    first, second, share = _draw_parents(table, rows, rng)
    is_ours = type(model) is HeterogeneousEnsembleClassifier
    reader = sole_reader(model) if is_ours and not scores else None
    n_columns = table.shape[1] if reader else raw.n_columns
    sources = np.where(rng.random((n_columns, len(first))) < share, second, first)
    if reader is None:  # members of your own get cells that X has, in its container
        mixed, keys = mix(teacher.X, sources), find_keys(raw, table)
        texts = [values[sources[raw.keys[keys[name]]]] for name, values in scores.items()]
        values = score_texts(table.cleaner.read(mixed, []), teacher.words)
        return np.column_stack([values, *texts]), teacher.risk(mixed)
    values = np.take_along_axis(table.values, sources.T, axis=0)
    made_up = values[len(rows) :]
    made_up[rng.random(made_up.shape) < _BLANKED_SHARE / n_columns] = np.nan
    bags = {j: cells[sources[j]] for j, cells in table.bags.items()}
    for j, cells in bags.items():
        cells[np.isnan(values[:, j])] = b""
    lessons = CleanTable(values, table.cleaner, bags=bags)
    return score_texts(lessons, teacher.words), reader[1](lessons)[:, teacher.positive]


def find_words(model: BaseEstimator, cleaner: TableCleaner) -> dict[int, Floats]:
    """Return, by column, the weights of the cleaner's terms, if an encoder reads all for it."""
    reads_once = type(model) is HeterogeneousEnsembleClassifier and sole_reader(model) is not None
    firsts = [steps(part)[0] for part in (model.pool_.preprocessors if reads_once else [model])]
    encoders = [getattr(step, "encoder_", step) for step in firsts]  # a view has its own
    found = [
        encoder.word_weights_
        for encoder in encoders
        if type(encoder) is TableEncoder and _vocabulary(encoder.cleaner_) == _vocabulary(cleaner)
    ]
    columns = {j: [words[j] for words in found if j in words] for j in ChainMap(*found)}
    return {j: np.mean(of_folds, axis=0) for j, of_folds in columns.items()}


def _vocabulary(cleaner: TableCleaner) -> tuple[object, ...]:
    return [*cleaner.kinds_.values()], [idf.tobytes() for idf in cleaner.idf_.values()]


def score_texts(table: CleanTable, words: dict[int, Floats]) -> Floats:
    """Return the values, with a score for each text that has ``words``, and a blank for others."""
    values = table.values.copy() if table.bags else table.values
    for j, bags in table.bags.items():
        idf = table.cleaner.idf_[table.names[j]]
        scores = weigh_words(bags, idf, words[j])[:, 0] if j in words else np.nan
        values[:, j] = np.where(np.isnan(values[:, j]), np.nan, scores)
    return values


def _draw_parents(
    table: CleanTable, rows: Indices, rng: np.random.Generator
) -> tuple[Indices, Indices, Floats]:
    """Return two rows for each lesson, and the share of cells from the second: none at first."""
    size = min(_MOST_ROWS, _MOST_CELLS // max(table.shape[1], 1), _PER_REAL_ROW * len(rows))
    first, second = rng.integers(len(rows), size=(2, size))
    share = rng.uniform(0, 0.5, size)
    # Mixtures of like rows keep related columns in step, as real customers do.
    ranks = pd.DataFrame(table.values[rows]).rank(pct=True).fillna(-1).to_numpy(np.float32)
    scales = [len(rows) if kind == "category" else 3 for kind in table.kinds]
    ranks = ranks * np.array(scales, dtype=np.float32)
    near = np.flatnonzero(rng.random(size) < _NEAR_SHARE)
    own, candidates = ranks[first[near]], rng.integers(len(rows), size=(_N_CANDIDATES, len(near)))
    distances = [np.abs(ranks[others] - own).clip(max=1).sum(axis=1) for others in candidates]
    second[near], share[near] = candidates[np.argmin(distances, 0), np.arange(len(near))], 0.5
    return np.r_[rows, rows[first]], np.r_[rows, rows[second]], np.r_[np.zeros(len(rows)), share]


def learn_texts(
    teacher: Teacher, rows: Indices, risk: Floats, rng: np.random.Generator
) -> tuple[dict[Hashable, Pipeline], dict[Hashable, Floats]]:
    """Return a model for each other free text that moves the risk, and its held-out scores."""
    raw, table, probed = RawTable(teacher.X), teacher.table, rows[:_N_PROBED]
    cleaner, models, scores, lost = table.cleaner, {}, {}, []
    unseen = {table.names[j]: pd.notna(labels).mean() for j, labels in table.unseen.items()}
    scored = [table.names[j] for j in teacher.words]
    for name, key in find_keys(raw, table).items():
        is_text = cleaner.kinds_.get(name) == "text"
        is_read = name in table.names or name == cleaner.as_of_
        if name in scored or (is_read and not is_text and unseen.get(name, 0) < 0.5):
            continue
        sources = np.tile(probed, (raw.n_columns, 1))
        sources[raw.keys[key]] = rng.permutation(probed)
        if np.abs(teacher.risk(mix(teacher.X, sources)) - risk[probed]).mean() < _LEAST_EFFECT:
            continue
        texts = read_texts(teacher.X, table, name)[rows]
        is_text = is_text or np.mean([len(t.split()) > 1 for t in texts if t]) >= 0.5
        if name == cleaner.id_column_ or not is_text:
            lost.append(name)
            continue
        # Hashing keeps no word that a customer wrote.
        reader = make_pipeline(HashingVectorizer(n_features=2**15, token_pattern=_WORD), Ridge())
        models[name], scores[name] = reader.fit(texts, log_odds(risk[rows])), np.zeros(raw.n_rows)
        scores[name][rows] = cross_val_predict(reader, texts, log_odds(risk[rows]))
    if lost:
        warn(
            f"The model depends on {quote(lost)}, which the distilled model cannot read as "
            "numbers, dates, common categories or free text. Its fidelity_ shows the cost. If they "
            "describe the customers, convert them, and fit again.",
            DataWarning,
        )
    return models, scores


def read_texts(X: Table, table: CleanTable, name: Hashable) -> np.ndarray:
    raw = RawTable(X)
    if name not in (keys := find_keys(raw, table)):
        raise ValueError(f"X lacks the column {name!r}. Give it under the name that it had in fit.")
    cells = pd.Series(raw.cells(keys[name]), dtype=object)
    return cells.map(spell, na_action="ignore").fillna("").to_numpy(dtype=object)

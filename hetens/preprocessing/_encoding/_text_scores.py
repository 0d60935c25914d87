"""Score free text by logistic regression on the TF-IDF of its terms, as a shift in log-odds.

There is a regression for each fold, which scores the training rows that it has not seen. Later
rows get their mean, so that both are on one scale and nothing need be refitted.
"""

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit, logit

from hetens._rows.samples import draw_by_class
from hetens._tables.table import CleanTable
from hetens._tables.words import tf_idf, weigh_words
from hetens._utils.deadline import check_deadline
from hetens._utils.types import Floats
from hetens.preprocessing._encoding._encodings import Encoding
from hetens.preprocessing._encoding._rates import Rates

_MOST_TEXTS = 30_000
# A z-score, below which members would only learn noise. It is high, since two rows that score each
# other count twice.
_LEAST_EVIDENCE = 3.5


def learn_text(table: CleanTable, j: int, rates: Rates) -> tuple[Encoding, Floats]:
    """Return how to score a text, and the training rows' own scores, from the other folds."""
    bags, idf = table.bags[j], table.cleaner.idf_[table.names[j]]
    is_blank = np.isnan(table.values[:, j]).astype(np.intp)
    is_telling = rates.evidence(rates.folded(is_blank), []) > _LEAST_EVIDENCE
    blanks = rates.of_cells(is_blank, 2) * is_telling[:, None]

    rows = rates.rows.relative()
    written = rows.reweighted(rows.weights * bags.astype(bool))
    drawn, chances = draw_by_class(written, _MOST_TEXTS, np.random.default_rng(0))
    # The sample stands for all the texts, but is no more evidence than its own rows are.
    weights = written.weights[drawn] * np.mean(chances if len(drawn) else 1) / chances
    weights = weights[:, None] * (rates.folds[drawn, None] != np.arange(rates.n_folds))
    matrix, targets = tf_idf(bags[drawn], idf), rates.targets[:, drawn]
    fits = np.stack([_regress(matrix, target, weights) for target in targets], axis=1)

    own = np.zeros(rates.targets.shape)
    for fold in np.unique(rates.folds):
        check_deadline()
        is_held_out = rates.folds == fold
        own[:, is_held_out] = weigh_words(bags[is_held_out], idf, fits[..., fold]).T
    is_telling = rates.evidence(own, [np.ones_like(own) * is_blank]) > _LEAST_EVIDENCE
    encoding = {"blanks": blanks, "words": fits.mean(axis=2) * is_telling}
    return encoding, blanks[:, is_blank] + own * is_telling[:, None]


def _regress(matrix: sparse.csr_array, target: Floats, weights: Floats) -> Floats:
    """Return the terms' coefficients for each column of row ``weights``, in one search for all.

    The intercept stays at the usual rate, so a text of unknown words gives no shift. A term that is
    telling by itself has a wider prior, or else a few such would drown among thousands of others.
    """
    usual, churn = (target @ weights + 0.5) / (weights.sum(axis=0) + 1), target[:, None]
    by_chance = (matrix.power(2).T @ weights**2) * usual * (1 - usual)
    chi_squares = (matrix.T @ (weights * (churn - usual))) ** 2 / (by_chance + 1e-12)
    # The search is in units of the priors' spreads.
    spreads, curvature = np.sqrt((2 + chi_squares.clip(max=25)) / 3), np.zeros_like(weights)

    def forward(point: Floats) -> Floats:
        check_deadline()
        return matrix @ (spreads * point.reshape(spreads.shape))

    def back(of_rows: Floats) -> Floats:
        return (spreads * (matrix.T @ of_rows)).ravel()

    def loss(point: Floats) -> tuple[float, Floats]:
        margins = logit(usual) + forward(point)
        risks = expit(margins)
        curvature[:] = weights * risks * (1 - risks)
        losses = weights * (np.logaddexp(0, margins) - churn * margins)
        return losses.sum() + point @ point / 2, back(weights * (risks - churn)) + point

    def bend(_: Floats, step: Floats) -> Floats:
        return back(curvature * forward(step)) + step

    found = np.zeros(spreads.size)
    if matrix.nnz:
        found = minimize(loss, found, method="Newton-CG", jac=True, hessp=bend, tol=1e-3).x
    return (spreads * found.reshape(spreads.shape)).astype(np.float32)

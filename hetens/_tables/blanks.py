"""How blank a column should be in a table, given what its other columns hold.

Blanks are seldom random: those who left school early have no field of study. A table of them
alone is not broken.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.stats import betabinom

from hetens._tables.summary import Floats, Summary, count_states, states

_LEAST_ROWS = 3
_LEAST_EXCESS = 0.03
_MOST_CAUSES = 24
_MOST_WORK = 3e8
_CHANCE = 5e-5


class Expectation(NamedTuple):
    """A share of blanks, and the number of training rows that it rests on.

    ``is_of_blank_rows`` tells that the table looks like the training rows that were blank, which
    it would not if the column had been emptied.
    """

    share: float
    n_rows: float
    is_of_blank_rows: bool = False


def learn_causes(sample: Floats, summaries: list[Summary]) -> None:
    """Add to each summary the columns in some of whose states it is blanker than overall."""
    targets = [j for j, summary in enumerate(summaries) if summary["blank"]]
    work = np.isnan(sample).sum() * len(summaries)
    sample = sample[:: int(work / _MOST_WORK) + 1]
    blanks = sparse.csr_array(np.isnan(sample[:, targets]), dtype=np.float32)
    overall = np.array([summaries[j]["blank"] for j in targets])
    found: dict[int, list[tuple[float, dict[str, Any]]]] = {j: [] for j in targets}
    for k, summary in enumerate(summaries if targets else []):
        codes = states(sample[:, k], summary)
        counts = np.bincount(codes)
        known = np.flatnonzero(counts >= _LEAST_ROWS)
        members = sparse.csr_array(
            (np.ones(len(codes), np.float32), (codes, np.arange(len(codes))))
        )
        rates = (members[known] @ blanks).toarray() / counts[known, None]
        noise = 2.5 * np.sqrt(overall * (1 - overall) / counts[known, None])
        excess = (rates - overall - noise).max(axis=0, initial=0)
        for i in np.flatnonzero(excess > _LEAST_EXCESS):
            if targets[i] != k:
                table = np.array([known, counts[known], rates[:, i]], dtype=np.float32)
                found[targets[i]].append((excess[i], {"column": k, "table": table}))
    for j, causes in found.items():
        causes.sort(key=lambda cause: -cause[0])
        summaries[j]["causes"] = [cause for _, cause in causes[:_MOST_CAUSES]]


def learn_extremes(values: Floats, risk: Floats, summaries: list[Summary]) -> None:
    """Add to each summary how blank it may be in a table of the riskiest or the safest tenth."""
    order = np.argsort(-risk)[: np.count_nonzero(~np.isnan(risk))]
    size = len(order) // 10 + 1
    for column, summary in zip(values.T, summaries, strict=True):
        if not summary["blank"]:
            continue
        blank = np.isnan(column[order])
        # Where to have a value is to be among the riskiest, as with a date of cancellation, every
        # table of current customers would pass for the safest tenth.
        is_the_risk = blank[: np.count_nonzero(~blank) + 1].mean() < 0.15 and blank.mean() > 0.3
        ends = [blank[:size]] if is_the_risk else [blank[:size], blank[-size:]]
        summary["blank_at_extremes"] = max(float(end.mean()) for end in ends)


def expect_blanks(
    j: int, values: Floats, summaries: list[Summary], n_rows: int, ignored: NDArray[np.bool_]
) -> Expectation:
    """Return the highest share of blanks in column ``j`` that one other column accounts for."""
    overall = summaries[j]["blank"]
    expectations = [Expectation(overall, n_rows)]
    for cause in summaries[j].get("causes", ()):
        k, (known, counts, rates) = cause["column"], cause["table"]
        if ignored[k]:
            continue
        mix = np.bincount(states(values[:, k], summaries[k]), minlength=count_states(summaries[k]))
        mix = mix[known.astype(np.intp)] / len(values)
        share = mix @ rates + (1 - mix.sum()) * overall
        support = 1 / (mix**2 @ (1 / counts) + 1 / n_rows)
        lead = (counts @ rates**2) / (counts @ rates) - overall  # that of the rows that were blank
        is_alike = lead >= 0.15 and abs(share - overall - lead) <= 0.25 * lead
        expectations.append(Expectation(float(share), float(support), bool(is_alike)))
    return max(expectations)


def is_significant(share: float, n_rows: int, expected: Expectation) -> bool:
    """Tell whether so high a share is beyond chance, given how little the expectation rests on."""
    counts = np.array([expected.share, 1 - expected.share]).clip(0) * expected.n_rows + 0.5
    return bool(betabinom.sf(round(share * n_rows) - 1, n_rows, *counts) < _CHANCE)

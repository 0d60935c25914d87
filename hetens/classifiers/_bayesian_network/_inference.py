"""Exact posteriors by variable elimination, for many rows at a time."""

from math import prod
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax

from hetens._utils.types import Floats, Indices

CELLS_PER_CHUNK = 2**21


class Factor(NamedTuple):
    """Log probabilities, with a last axis for each variable in ``scope``."""

    scope: list[str]
    values: Floats


def posterior(
    tables: dict[str, Factor],
    evidence: dict[str, Indices],
    target: str,
    max_table_size: int,
) -> Floats:
    """Return P(target | evidence) per row, summing out each code that is past the last state.

    ``tables[v]`` has the scope of ``v``'s parents and then ``v``.
    """
    sizes = {v: table.values.shape[-1] for v, table in tables.items()}
    unknown = pd.DataFrame({v: codes == sizes[v] for v, codes in evidence.items()})
    result = np.empty((len(unknown), sizes[target]))
    for rows in unknown.groupby(list(unknown)).indices.values():
        known = [v for v, codes in evidence.items() if codes[rows[0]] < sizes[v]]
        needed = _needed_tables(tables, known, target)
        scopes = [set(table.scope).difference(known) for table in needed]
        order, largest = _elimination_order(scopes, sizes, target)
        if largest > max_table_size:
            raise ValueError(
                f"Summing out {order}, missing or unseen in row {rows[0]}, needs a table of "
                f"{largest} cells, over max_table_size={max_table_size}. Fill in some of these "
                "values, or raise max_table_size."
            )
        step = max(CELLS_PER_CHUNK // largest, 1)
        for start in range(0, len(rows), step):
            chunk = rows[start : start + step]
            observed = {v: evidence[v][chunk] for v in known}
            factors = [_observe(table, observed) for table in needed]
            result[chunk] = _eliminate(factors, order, sizes)
    return softmax(result, axis=1)


def _needed_tables(tables: dict[str, Factor], known: list[str], target: str) -> list[Factor]:
    """Leave out the unknown variables with no known descendant, whose tables sum to one."""
    needed, frontier = set(), {target, *known}
    while frontier:
        needed |= frontier
        frontier = {v for child in frontier for v in tables[child].scope} - needed
    return [table for v, table in tables.items() if v in needed]


def _elimination_order(
    scopes: list[set[str]], sizes: dict[str, int], target: str
) -> tuple[list[str], int]:
    """Order the unknown variables, smallest table first; return the largest table's size too."""
    cliques: dict[str, set[str]] = {}
    for scope in scopes:
        for v in sorted(scope - {target}):
            cliques.setdefault(v, set()).update(scope)
    order, largest = [], sizes[target]
    while cliques:
        size, chosen = min((prod(sizes[u] for u in clique), v) for v, clique in cliques.items())
        joined = cliques.pop(chosen)
        for v in joined & cliques.keys():
            cliques[v] = (cliques[v] | joined) - {chosen}
        order.append(chosen)
        largest = max(largest, size)
    return order, largest


def _observe(table: Factor, observed: dict[str, Indices]) -> Factor:
    """Fix the known variables, leaving an axis of rows and then the others, sorted by name."""
    known = [v for v in table.scope if v in observed]
    free = sorted(v for v in table.scope if v not in observed)
    values = table.values.transpose([table.scope.index(v) for v in known + free])
    return Factor(free, values[tuple(observed[v] for v in known)] if known else values[None])


def _eliminate(factors: list[Factor], order: list[str], sizes: dict[str, int]) -> Floats:
    for variable in order:
        scope, values = _multiply([f for f in factors if variable in f.scope], sizes)
        summed = np.logaddexp.reduce(values, axis=1 + scope.index(variable))
        factors = [f for f in factors if variable not in f.scope]
        factors.append(Factor([v for v in scope if v != variable], np.asarray(summed)))
    return _multiply([f for f in factors if f.scope], sizes).values


def _multiply(factors: list[Factor], sizes: dict[str, int]) -> Factor:
    scope = sorted({v for factor in factors for v in factor.scope})
    values = np.zeros(())
    for factor in factors:
        shape = [sizes[v] if v in factor.scope else 1 for v in scope]
        values = values + factor.values.reshape(-1, *shape)
    return Factor(scope, values)

"""IPC-MB (Fu and Desmarais, 2008): a variable's Markov blanket from independence tests."""

from collections.abc import Sequence
from typing import NamedTuple

from hetens._blankets.independence import IndependenceTests

Separators = dict[int, frozenset[int]]


class Blanket(NamedTuple):
    """A Markov blanket, with what its search learnt about the graph."""

    target: int
    neighbours: list[int]  # parents and children, the strongest first
    spouses: list[tuple[int, int]]  # (spouse, child that it shares with the target)
    separators: Separators  # what separates each other variable from the target

    @property
    def members(self) -> list[int]:
        return sorted({*self.neighbours, *(spouse for spouse, _ in self.spouses)})


class _Neighbourhood(NamedTuple):
    node: int
    candidates: list[int]
    separators: Separators


def ipc_mb(tests: IndependenceTests, target: int) -> Blanket:
    """Find the target's parents and children, then its children's other parents."""
    around = _recognise(tests, target, [v for v in range(len(tests.sizes)) if v != target])
    separators = dict(around.separators)
    neighbourhoods = []
    for candidate in around.candidates:
        back = _look_back(tests, around, candidate)
        if target in back.candidates:
            neighbourhoods.append(back)
        else:
            separators[candidate] = back.separators[target]

    spouses = [
        (other, child.node)
        for child in neighbourhoods
        for other in child.candidates
        if other in separators
        and is_collider(tests, target, child.node, other, separators[other])
        and child.node in _look_back(tests, child, other).candidates
    ]
    spouses.sort(key=lambda pair: tests.weakness(target, pair[0], separators[pair[0]] | {pair[1]}))
    return Blanket(target, [found.node for found in neighbourhoods], spouses, separators)


def is_collider(
    tests: IndependenceTests, a: int, middle: int, b: int, separator: frozenset[int]
) -> bool:
    """Tell whether knowing ``middle`` makes two separated variables dependent."""
    return middle not in separator and tests.dependent(a, b, separator | {middle})


def _recognise(tests: IndependenceTests, node: int, others: Sequence[int]) -> _Neighbourhood:
    """Remove each variable that 0, 1, 2, ... of the remaining ones separate from ``node``."""
    separators: Separators = {v: frozenset() for v in others if not tests.dependent(node, v)}
    candidates = [v for v in others if v not in separators]
    candidates.sort(key=lambda v: tests.weakness(node, v))
    for size in range(1, min(tests.max_condition_size + 1, len(candidates))):
        # Weakest first and one at a time, so that of two copies of a column one survives.
        for v in candidates[::-1]:
            rest = [other for other in candidates if other != v]
            separator = tests.separator(node, v, rest, size)
            if separator is not None:
                separators[v] = separator
                candidates = rest
    return _Neighbourhood(node, candidates, separators)


def _look_back(tests: IndependenceTests, around: _Neighbourhood, candidate: int) -> _Neighbourhood:
    """Search around a candidate, which is a true neighbour only if it finds the node in turn.

    The variables that the candidate itself displaced have no say, or a copy would displace it in
    turn. If the data follow a Bayesian network, no such variable is needed to expose it.
    """
    others = [
        v
        for v in range(len(tests.sizes))
        if v != candidate and candidate not in around.separators.get(v, ())
    ]
    return _recognise(tests, candidate, others)

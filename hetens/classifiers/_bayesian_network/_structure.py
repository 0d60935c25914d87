"""The PC algorithm inside a Markov blanket, through to a directed acyclic graph."""

from functools import partial
from itertools import combinations, permutations
from math import prod

from hetens._blankets.independence import MAX_PARAMETERS, IndependenceTests
from hetens._blankets.ipc_mb import Blanket, is_collider

# The paper's prior is so weak that a thinly filled table gives wild probabilities.
ROWS_PER_ENTRY = 20


class _Graph:
    """A partly directed graph that stays acyclic, and whose tables the rows can estimate."""

    def __init__(self, tests: IndependenceTests, blanket: Blanket) -> None:
        self.tests = tests
        self.target = blanket.target
        self.max_parameters = min(tests.weights.sum() / ROWS_PER_ENTRY, MAX_PARAMETERS)
        # The order in which ties are settled: the target, then its strongest neighbours.
        spouses = [spouse for spouse, _ in blanket.spouses]
        self.nodes = list(dict.fromkeys([blanket.target, *blanket.neighbours, *spouses]))
        self.parents: dict[int, set[int]] = {v: set() for v in self.nodes}
        self.undirected: dict[int, set[int]] = {v: set() for v in self.nodes}

    def link(self, a: int, b: int) -> None:
        self.undirected[a].add(b)
        self.undirected[b].add(a)

    def unlink(self, a: int, b: int) -> None:
        self.undirected[a].discard(b)
        self.undirected[b].discard(a)

    def direct(self, parent: int, child: int) -> None:
        self.unlink(parent, child)
        self.parents[child].add(parent)

    def adjacent(self, a: int, b: int) -> bool:
        return b in self.undirected[a] or b in self.parents[a] or a in self.parents[b]

    def around(self, node: int) -> list[int]:
        return [v for v in self.nodes if self.adjacent(node, v)]

    def open_edges(self) -> list[tuple[int, int]]:
        return [(a, b) for a in self.nodes for b in self.nodes if b in self.undirected[a]]

    def ancestors(self, node: int) -> set[int]:
        found: set[int] = set()
        frontier = {node}
        while frontier:
            frontier = set().union(*(self.parents[v] for v in frontier)) - found
            found |= frontier
        return found

    def try_parents(self, child: int, *new: int) -> bool:
        """Direct edges into ``child``, unless that closes a cycle or overfills its table."""
        # Room is kept for the target, whose edges are never given up.
        parents = {*self.parents[child], *new, *(self.undirected[child] & {self.target})}
        sizes = self.tests.sizes
        n_parameters = (sizes[child] - 1) * prod(sizes[v] for v in parents)
        if len(parents) > 1 and n_parameters > self.max_parameters:
            return False
        if any(child in self.ancestors(v) for v in new):
            return False
        for v in new:
            self.direct(v, child)
        return True


def learn_structure(tests: IndependenceTests, blanket: Blanket) -> dict[int, list[int]]:
    """Return the parents of the target and of each member of its blanket."""
    graph = _Graph(tests, blanket)
    separators = _find_skeleton(graph, blanket)
    for spouse, child in blanket.spouses:
        if not graph.try_parents(child, graph.target, spouse):
            graph.unlink(spouse, child)
    _direct_colliders(graph, separators)
    _complete(graph)

    families = [{v, *parents} for v, parents in graph.parents.items()]
    kept = set().union(*(family for family in families if graph.target in family))
    return {v: sorted(graph.parents[v] & kept) for v in sorted(kept)}


def _find_skeleton(graph: _Graph, blanket: Blanket) -> dict[frozenset[int], frozenset[int]]:
    """Link the pairs that nothing separates, and return what separates the others.

    The edges that IPC-MB found stand, since it tested them against all the columns.
    """
    tests, target = graph.tests, graph.target
    separators = {frozenset((target, v)): given for v, given in blanket.separators.items()}
    for v in blanket.neighbours:
        graph.link(target, v)
    pairs = list(combinations(graph.nodes[1:], 2))
    for a, b in pairs:
        graph.link(a, b)
    pairs = [(a, b) for a, b in pairs if not {(a, b), (b, a)} & set(blanket.spouses)]
    pairs.sort(key=lambda pair: tests.weakness(*pair), reverse=True)
    for size in range(min(tests.max_condition_size + 1, len(graph.nodes))):
        for pair in pairs:
            for a, b in permutations(pair):
                if graph.adjacent(a, b):
                    among = sorted(set(graph.around(a)) - {b}, key=partial(tests.weakness, a))
                    given = tests.separator(a, b, among, size)
                    if given is not None:
                        graph.unlink(a, b)
                        separators[frozenset(pair)] = given
    return separators


def _direct_colliders(graph: _Graph, separators: dict[frozenset[int], frozenset[int]]) -> None:
    """Direct the v-structures. Where they contradict each other, the strongest wins."""
    colliders = []
    for middle in graph.nodes:
        for a, b in combinations(graph.around(middle), 2):
            given = separators.get(frozenset((a, b)))
            if given is not None and is_collider(graph.tests, a, middle, b, given):
                colliders.append((graph.tests.weakness(a, b, given | {middle}), middle, a, b))
    for _, middle, a, b in sorted(colliders):
        graph.try_parents(middle, a, b)


def _complete(graph: _Graph) -> None:
    """Direct what Meek's rules compel; when nothing is, choose one edge, away from the target."""
    while edges := graph.open_edges():
        a, b = next((edge for edge in edges if _is_compelled(graph, *edge)), edges[0])
        if graph.try_parents(b, a) or graph.try_parents(a, b):
            continue
        if graph.target in (a, b):  # there was room for the other way, so it closes a cycle
            graph.direct(b if a == graph.target else a, graph.target)
        else:
            graph.unlink(a, b)


def _is_compelled(graph: _Graph, a: int, b: int) -> bool:
    """Tell whether one of Meek's (1995) four rules turns a - b into a -> b."""
    parents, beside = graph.parents, graph.undirected[a] - {b}
    return (
        any(not graph.adjacent(c, b) for c in parents[a])
        or any(a in parents[c] for c in parents[b])
        or any(not graph.adjacent(c, d) for c, d in combinations(beside & parents[b], 2))
        or any(
            graph.adjacent(a, c) and not graph.adjacent(d, b)
            for c in parents[b]
            for d in beside & parents[c]
        )
    )

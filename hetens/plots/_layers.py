"""Lay a directed acyclic graph out in layers, with few crossings."""

from collections.abc import Hashable
from graphlib import TopologicalSorter
from itertools import combinations, pairwise
from statistics import fmean

Edge = tuple[str, str]
Route = list[Hashable]
Layers = list[list[Hashable]]

_SWEEPS = 8


def arrange(nodes: list[str], edges: list[Edge]) -> tuple[Layers, dict[Edge, Route]]:
    """Return the ordered layers, and each edge's route from its parent to its child.

    An edge gets a slot of its own in each layer that it crosses, so it never runs under a node.
    """
    depth = _depths(nodes, edges)
    layers: Layers = [[n for n in nodes if depth[n] == d] for d in range(max(depth.values()) + 1)]
    routes: dict[Edge, Route] = {}
    for parent, child in edges:
        slots = [(parent, child, d) for d in range(depth[parent] + 1, depth[child])]
        for slot in slots:
            layers[slot[2]].append(slot)
        routes[parent, child] = [parent, *slots, child]
    links = [link for route in routes.values() for link in pairwise(route)]
    drafts = [layers]
    for _ in range(_SWEEPS):
        drafts.append(_sweep(drafts[-1], links))
        drafts.append(_sweep(drafts[-1][::-1], [link[::-1] for link in links])[::-1])
    return min(drafts, key=lambda draft: _count_crossings(draft, links)), routes


def _depths(nodes: list[str], edges: list[Edge]) -> dict[str, int]:
    parents = {node: [parent for parent, child in edges if child == node] for node in nodes}
    depth: dict[str, int] = {}
    for node in TopologicalSorter(parents).static_order():
        depth[node] = max((depth[parent] + 1 for parent in parents[node]), default=0)
    for node in nodes:
        if not parents[node]:
            depth[node] = min((depth[c] - 1 for p, c in edges if p == node), default=0)
    return depth


def _sweep(layers: Layers, links: list[tuple[Hashable, Hashable]]) -> Layers:
    """Sort each layer by the mean place of its neighbours in the layer before."""
    result = layers[:1]
    for layer in layers[1:]:
        place = {n: (i + 0.5) / len(s) for s in (result[-1], layer) for i, n in enumerate(s)}
        pull = {n: fmean([place[a] for a, b in links if b == n] or [place[n]]) for n in layer}
        result.append(sorted(layer, key=pull.__getitem__))
    return result


def _count_crossings(layers: Layers, links: list[tuple[Hashable, Hashable]]) -> int:
    place = {node: i for layer in layers for i, node in enumerate(layer)}
    return sum(
        (place[a] - place[c]) * (place[b] - place[d]) < 0
        for layer in layers
        for (a, b), (c, d) in combinations([link for link in links if link[0] in layer], 2)
    )

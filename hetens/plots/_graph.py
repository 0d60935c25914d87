"""The graph of a Bayesian network, laid out in layers with few crossings."""

from collections.abc import Hashable, Iterable, Sequence
from graphlib import TopologicalSorter
from itertools import combinations, pairwise
from statistics import fmean
from textwrap import fill
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator

from hetens._utils.wrappers import unwrap
from hetens.plots._drawing import AS_TEXT, Axes, Display

if TYPE_CHECKING:
    from matplotlib.artist import Artist

Edge = tuple[str, str]
Route = list[Hashable]
Layers = list[list[Hashable]]

_SWEEPS = 8

# In points, which are the axes' units too.
_FONT_SIZE = 10
_PADDING = 6
_COLUMN_GAP = 48
_ROW_GAP = 12
_HEAD = 8
_LINE_LENGTH = 24  # characters


class _Box(NamedTuple):
    left: float
    middle: float
    width: float
    height: float


class BayesianNetworkDisplay(Display):
    """A Bayesian network's graph, from left to right, with the target and its edges in colour.

    Parameters
    ----------
    edges : list of (str, str)
        The (parent, child) pairs.
    target : str
    nodes : list of str, default=()
        Further variables, which need no edge.

    Attributes
    ----------
    labels_, boxes_ : dict of str to artist
        Each variable's name and frame.
    arrows_ : dict of (str, str) to artist
    ax_, figure_
        Where ``plot`` drew.

    Examples
    --------
    >>> from hetens.plots import BayesianNetworkDisplay
    >>> display = BayesianNetworkDisplay([("contract", "churn"), ("churn", "calls")], "churn")
    >>> sorted(display.plot().labels_)
    ['calls', 'churn', 'contract']
    """

    def __init__(self, edges: Sequence[Edge], target: str, *, nodes: Sequence[str] = ()) -> None:
        self.edges = list(edges)
        self.target = target
        self.nodes = list(dict.fromkeys([target, *nodes, *(n for edge in edges for n in edge)]))

    @classmethod
    def from_estimator(cls, estimator: BaseEstimator, *, ax: Axes | None = None) -> Self:
        """Draw a fitted ``BayesianNetworkClassifier``, also inside a pipeline or search."""
        network, _ = unwrap(estimator)
        if not hasattr(network, "edges_"):
            raise ValueError(
                f"{type(network).__name__} has no graph to draw. Give a BayesianNetworkClassifier."
            )
        return cls(network.edges_, network.target_name_, nodes=network.markov_blanket_).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw in a new figure of the graph's size, or on ``ax``, shrunk to fit if need be."""
        layers, routes = _arrange(self.nodes, self.edges)
        texts = {n: fill(n, _LINE_LENGTH) if len(n) > _LINE_LENGTH else n for n in self.nodes}
        boxes = _place(layers, texts)
        width = max(box.left + box.width for box in boxes.values())
        height = max(2 * abs(box.middle) + box.height for box in boxes.values())
        size = (width + 4 * _PADDING, height + 4 * _PADDING)
        ax = self._open(ax, (size[0] / 72 + 0.1, size[1] / 72 + 0.1))
        ax.set_axis_off()
        if (figure := ax.get_figure(root=True)) and (engine := figure.get_layout_engine()):
            engine.execute(figure)  # The size of the text depends on that of the axes.
        room = np.array(ax.bbox.size) * 72 / ax.figure.dpi
        scale = min(1, *room / size)
        across, up = room / scale / 2
        ax.set(xlim=(width / 2 - across, width / 2 + across), ylim=(-up, up))
        self.arrows_ = {}
        for edge, route in routes.items():
            stops = [*(boxes[stop] for stop in route[:-1]), _head(route, routes.values(), boxes)]
            self.arrows_[edge] = _draw_arrow(ax, stops, self.target in edge, scale)
        self.boxes_, self.labels_ = {}, {}
        for node, text in texts.items():
            drawn = _draw_node(ax, boxes[node], text, node == self.target, scale)
            self.boxes_[node], self.labels_[node] = drawn
        return self


def _arrange(nodes: list[str], edges: list[Edge]) -> tuple[Layers, dict[Edge, Route]]:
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


def _place(layers: Layers, texts: dict[str, str]) -> dict[Hashable, _Box]:
    """Stack each layer in a column of one width. An edge's slot is a box of no height."""
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import TextToPath

    measure, font = TextToPath().get_text_width_height_descent, FontProperties(size=_FONT_SIZE)
    boxes, left = {}, 0.0
    for layer in layers:
        lines = [texts[node].split("\n") if isinstance(node, str) else [] for node in layer]
        width = max(measure(line, font, False)[0] for text in lines for line in text)
        width = 1.05 * width + 2 * _PADDING
        heights = [1.2 * _FONT_SIZE * len(text) + 2 * _PADDING if text else 0 for text in lines]
        top = (sum(heights) + _ROW_GAP * (len(layer) - 1)) / 2
        for node, height in zip(layer, heights, strict=True):
            boxes[node] = _Box(left, top - height / 2, width, height)
            top -= height + _ROW_GAP
        left += width + _COLUMN_GAP
    return boxes


def _head(route: Route, routes: Iterable[Route], boxes: dict[Hashable, _Box]) -> _Box:
    """Return the place of an arrow's head, at a height of its own on the child."""
    child = boxes[route[-1]]
    arriving = sorted(boxes[other[-2]].middle for other in routes if other[-1] == route[-1])
    share = (arriving.index(boxes[route[-2]].middle) + 0.5) / len(arriving)
    return _Box(child.left - _HEAD, child.middle + (share - 0.5) * child.height, _HEAD, 0)


def _draw_arrow(ax: Axes, route: list[_Box], of_target: bool, scale: float) -> "Artist":
    from matplotlib.patches import FancyArrowPatch
    from matplotlib.path import Path

    points, codes = [(route[0].left + route[0].width, route[0].middle)], [Path.MOVETO]
    for start, end in pairwise(route):
        bend = (start.left + start.width + end.left) / 2
        points += [(bend, start.middle), (bend, end.middle), (end.left, end.middle)]
        points += [(end.left + end.width, end.middle)]
        codes += [Path.CURVE4] * 3 + [Path.LINETO]
    colour, width = ("C0", 1.5) if of_target else ("0.45", 0.9)
    arrow = FancyArrowPatch(path=Path(points, codes), arrowstyle="-|>", mutation_scale=12 * scale)
    arrow.set(color=colour, linewidth=scale * width)
    return ax.add_patch(arrow)


def _draw_node(
    ax: Axes, box: _Box, text: str, is_target: bool, scale: float
) -> tuple["Artist", "Artist"]:
    from matplotlib.patches import FancyBboxPatch

    frame = FancyBboxPatch(
        (box.left, box.middle - box.height / 2),
        box.width,
        box.height,
        boxstyle="round,pad=0,rounding_size=4",
        facecolor="C0" if is_target else "0.95",
        edgecolor="C0" if is_target else "0.5",
        linewidth=scale,
    )
    label = ax.text(box.left + box.width / 2, box.middle, text, ha="center", va="center", **AS_TEXT)
    label.set(size=_FONT_SIZE * scale, color="white" if is_target else "black")
    return ax.add_patch(frame), label

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.path import Path
from sklearn.pipeline import make_pipeline

from hetens.classifiers import BayesianNetworkClassifier
from hetens.plots import BayesianNetworkDisplay


def test_it_draws_the_fitted_network_with_its_names_as_text():
    rng = np.random.default_rng(0)
    y = pd.Series(rng.random(600) < 0.4, name="<b>")
    X = pd.DataFrame({name: y ^ (rng.random(600) < 0.2) for name in [r"$\x$", "_a"]})
    model = make_pipeline(BayesianNetworkClassifier()).fit(X, y)
    display = BayesianNetworkDisplay.from_estimator(model)
    display.figure_.canvas.draw()
    assert list(display.arrows_) == model[-1].edges_ != []
    assert {text.get_text() for text in display.ax_.texts} == {"<b>", r"$\x$", "_a"}
    assert display.boxes_["<b>"].get_facecolor() != display.boxes_["_a"].get_facecolor()


def test_a_lone_target():
    model = BayesianNetworkClassifier().fit(np.zeros((40, 1)), [0, 1] * 20)
    display = BayesianNetworkDisplay.from_estimator(model)
    display.figure_.canvas.draw()
    assert (list(display.labels_), display.arrows_) == (["target"], {})


@pytest.mark.parametrize("seed", range(6))
def test_arrows_join_their_nodes_and_nothing_overlaps(seed):
    rng = np.random.default_rng(seed)
    nodes = [f"{i}" + "W" * rng.integers(40) for i in rng.permutation(rng.choice([4, 20]))]
    edges = [edge for edge in combinations(nodes, 2) if rng.random() < 3 / len(nodes)]
    ax = pyplot.subplots(figsize=(12, 6), dpi=200)[1] if seed % 2 else None
    display = BayesianNetworkDisplay(edges, nodes[0], nodes=nodes).plot(ax)
    display.figure_.canvas.draw()
    frames = {node: box.get_window_extent() for node, box in display.boxes_.items()}
    assert not any(a.overlaps(b) for a, b in combinations(frames.values(), 2))
    for node, frame in frames.items():
        assert (
            frame.padded(2).count_contains(display.labels_[node].get_window_extent().corners()) == 4
        )
        assert display.ax_.bbox.count_contains(frame.corners()) == 4
    for (parent, child), arrow in display.arrows_.items():
        path = arrow.get_path().transformed(display.ax_.transData)
        shaft, head = path.to_polygons(closed_only=False)
        assert not any(Path(shaft).intersects_bbox(f.padded(-2), False) for f in frames.values())
        assert frames[parent].padded(3).contains(*shaft[0])
        assert frames[child].padded(5).count_contains(head)

import io
import sys
from itertools import combinations, pairwise

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from builders import learner
from matplotlib import pyplot

from skbn import BayesianNetwork, datasets, metrics
from skbn.plot import ConvergenceDisplay, NetworkDisplay


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


def test_causes_sit_above_effects_and_no_boxes_overlap(alarm_network):
    display = NetworkDisplay(alarm_network).plot()
    display.figure_.draw_without_rendering()
    height = {node: label.get_position()[1] for node, label in display.labels_.items()}
    assert set(display.arrows_) == set(alarm_network.edges)
    assert all(height[parent] > height[child] for parent, child in alarm_network.edges)
    boxes = [label.get_bbox_patch().get_window_extent() for label in display.labels_.values()]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


LONG_NAMES = {
    "smoke": "Have you smoked at least 100 cigarettes in your entire life?",
    "tub": "Туберкулёз",
    "dysp": "Größe_der_Atembeschwerden_im_letzten_Jahr",
    "xray": "W" * 40,
}


def find_boxes(display):
    """A label has its own box, but one above bars stands in a separate patch."""
    cards = iter(patch for patch in display.ax_.patches if hasattr(patch, "get_boxstyle"))
    return {
        node: (label.get_bbox_patch() or next(cards)).get_window_extent()
        for node, label in display.labels_.items()
    }


def assert_is_tidy(display):
    display.figure_.canvas.draw()
    boxes, point = find_boxes(display), display.figure_.dpi / 72
    assert not any(a.overlaps(b) for a, b in combinations(boxes.values(), 2))
    for node, box in boxes.items():
        assert display.ax_.bbox.padded(1).count_contains(box.corners()) == 4
        assert box.count_contains(display.labels_[node].get_window_extent().corners()) == 4
    for edge, arrow in display.arrows_.items():
        course = display.ax_.transData.transform_path(arrow._path_original)
        for node, end in zip(edge, course.vertices[[0, -1]], strict=True):
            assert boxes[node].padded(point / 2).contains(*end)
        (line,) = course.to_polygons(closed_only=False)
        points = np.vstack([np.linspace(a, b, 20) for a, b in pairwise(line)])
        assert not any(box.padded(-point).count_contains(points) for box in boxes.values())


@pytest.mark.parametrize("size", [None, (7, 4), (3, 9), (20, 20)])
@pytest.mark.parametrize("evidence", [None, {"bronc": "yes"}])
def test_arrows_meet_their_nodes_and_cross_no_other_in_any_axes(size, evidence, asia):
    fitted = learner("ekga").fit(asia.rename(columns=LONG_NAMES).assign(flat=0))
    ax = size and pyplot.subplots(figsize=size)[1]
    display = NetworkDisplay.from_estimator(fitted, ax=ax, evidence=evidence)
    assert_is_tidy(display)
    display.figure_.set_size_inches(5, 3.5)
    assert_is_tidy(display)
    assert display.labels_["W" * 40].get_text().replace("\n", "") == "W" * 40


def test_alarm_is_tidy_in_a_small_axes(alarm_network):
    assert_is_tidy(NetworkDisplay(alarm_network).plot(pyplot.subplots(figsize=(7, 4))[1]))


def test_only_the_arrows_that_data_or_knowledge_support_are_drawn(tmp_path):
    rng = np.random.default_rng(0)
    chain = pd.DataFrame((rng.random((2000, 4)) < 0.1).cumsum(axis=1) % 2, columns=list("abcd"))
    plain, known = learner("mwst").fit(chain), learner("ekga", temporal_order=[["b"], ["c"]])
    display = NetworkDisplay.from_estimator(plain)
    assert display.undirected_ == set(display.arrows_) == set(plain.network_.edges)
    assert "direction unknown (3)" in display.ax_.get_legend().get_texts()[0].get_text()
    assert not NetworkDisplay.from_estimator(plain, equivalence_class=False).undirected_
    assert not NetworkDisplay(plain.network_.edges).plot().undirected_
    known.fit(chain).network_.save(tmp_path / "chain.json")
    display = NetworkDisplay(BayesianNetwork.load(tmp_path / "chain.json")).plot()
    assert set(display.arrows_) - display.undirected_ == {("b", "c"), ("c", "d")}
    assert not metrics.cpdag(known).directed
    assert metrics.cpdag(known, with_knowledge=True).directed == {("b", "c"), ("c", "d")}


def test_classes_are_compared_as_classes():
    learned, truth = [(2, 1), (2, 3), (4, 5), (6, 5)], [(1, 2), (2, 3), (4, 5), (5, 6)]
    display = NetworkDisplay(learned, reference=truth, equivalence_class=True).plot()
    legend = [text.get_text() for text in display.ax_.get_legend().get_texts()]
    assert legend[:2] == ["right (2)", "misoriented (2)"]


def test_bars_show_the_posteriors():
    asia, question = datasets.load_network("asia"), {"evidence": {"xray": "yes"}}
    question["do"] = {"bronc": "no"}
    display = NetworkDisplay(asia, highlight="lung", **question).plot()
    for node, posterior in asia.posteriors(**question).items():
        widths = np.array([bar.get_width() for bar in display.bars_[node]])
        np.testing.assert_allclose(widths / widths.sum(), posterior)
    assert display.labels_["xray"].get_text() == "xray\n= yes"
    assert set(asia.edges) - set(display.arrows_) == {("smoke", "bronc")}
    many = BayesianNetwork({}, states={"a": range(20)}, tables={"a": np.arange(20) / 190})
    texts = [text.get_text() for text in NetworkDisplay(many, evidence={}).plot().ax_.texts]
    assert texts[-4:] == ["19", "10%", "(13 others)", "41%"]


def test_highlighted_nodes_stand_out_and_bad_options_are_named():
    labels = NetworkDisplay([(1, 2), (2, 3)], highlight=[1, 3]).plot().labels_
    first, second, third = (label.get_bbox_patch().get_facecolor() for label in labels.values())
    assert first == third != second
    for options in {"highlight": 4}, {"evidence": {}}, {"equivalence_class": "yes"}:
        with pytest.raises((TypeError, ValueError), match=next(iter(options))):
            NetworkDisplay([(1, 2)], **options).plot()


def test_a_notebook_gets_a_picture_if_there_can_be_one(alarm_network, monkeypatch):
    image, size = alarm_network._repr_png_()
    assert pyplot.imread(io.BytesIO(image)).shape[1] == pytest.approx(2 * size["width"], abs=2)
    assert not pyplot.get_fignums()
    assert datasets.load_network("pigs")._repr_png_() is None
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert alarm_network._repr_png_() is None
    with pytest.raises(ImportError, match="pip install matplotlib"):
        NetworkDisplay(alarm_network).plot()


def test_a_reference_marks_each_kind_of_arc():
    learned, truth = [(1, 2), (3, 2), (2, 4)], [(1, 2), (2, 3), (4, 1), (5, 1)]
    display = NetworkDisplay(learned, reference=truth).plot()
    legend = [text.get_text() for text in display.ax_.get_legend().get_texts()]
    assert legend == ["right (1)", "reversed (1)", "extra (1)", "missing (2)"]
    assert len({arrow.get_edgecolor() for arrow in display.arrows_.values()}) == 4


def test_stronger_edges_are_wider_and_isolated_nodes_are_drawn(asia):
    fitted = (
        learner("bootstrap").set_params(n_resamples=10, threshold=0.05).fit(asia.assign(flat=0))
    )
    display = NetworkDisplay.from_estimator(fitted)
    strength = {frozenset(row[1:3]): row.strength for row in fitted.edge_strength_.itertuples()}
    pairs = np.array(
        [(strength[frozenset(e)], arrow.get_linewidth()) for e, arrow in display.arrows_.items()]
    )
    assert np.corrcoef(pairs.T)[0, 1] > 0.95
    assert "flat" in display.labels_
    assert display.ax_.get_legend().get_texts()[-1].get_text() == "strength 1"
    assert NetworkDisplay.from_estimator(learner("k2").fit(asia.head(1))).arrows_ == {}


def test_names_stay_text():
    names = [r"$\bad{$", '"', "<b>", "a\\"]
    display = NetworkDisplay([(names[0], name) for name in names[1:]]).plot()
    display.figure_.savefig(io.BytesIO())
    assert {label.get_text() for label in display.labels_.values()} == set(names)


def test_convergence_curves_show_the_history(asia):
    learners = {r"$\bad{$": learner("paper").fit(asia), "_climb": learner("climb").fit(asia)}
    display = ConvergenceDisplay.from_estimator(learners, x="elapsed", show_mean=True)
    display.figure_.savefig(io.BytesIO())
    for line, fitted in zip(display.lines_, learners.values(), strict=True):
        np.testing.assert_array_equal(
            line.get_xydata(), fitted.history_[["elapsed", "best_fitness"]]
        )


def test_a_partly_directed_graph_is_drawn_as_it_stands():
    dag = [("a", "c"), ("b", "c"), ("a", "d")]
    display = NetworkDisplay(metrics.cpdag(dag)).plot()
    assert set(map(frozenset, display.undirected_)) == {frozenset("ad")}
    assert len(NetworkDisplay(nx.Graph(dag)).plot().undirected_) == 3

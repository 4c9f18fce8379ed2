import io
from itertools import combinations

import numpy as np
import pytest
from builders import learner
from matplotlib import pyplot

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

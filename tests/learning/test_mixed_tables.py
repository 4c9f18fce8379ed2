"""What works for a discrete table works for one with continuous columns too."""

import numpy as np
import pandas as pd
import pytest
from builders import edges, every_learner, learner, skeleton, with_holes
from scipy import optimize, stats
from scipy.special import expit

from skbn import FixedStructureEstimator, datasets, metrics


def hide_the_high_group(distance, n_rows=4000):
    rng = np.random.default_rng(0)
    high = rng.random(n_rows) < 0.5
    frame = pd.DataFrame({"c": np.where(high, "high", "low"), "x": rng.normal(distance * high)})
    frame["c"] = frame["c"].mask((frame["x"] > distance / 2) & (rng.random(n_rows) < 0.8))
    return frame, high.mean()


def fit(graph, frame, **parameters):
    return FixedStructureEstimator(graph, continuous_model="gaussian", **parameters).fit(frame)


@pytest.mark.parametrize("smoothing", ["backoff", "bdeu"])
def test_a_number_tells_of_a_missing_category(smoothing):
    frame, share = hide_the_high_group(100)
    network = fit([("c", "x")], frame, smoothing=smoothing).network_
    assert network.query("c")["high"] == pytest.approx(share, abs=1e-3)
    assert network.counts("c").to_numpy().sum() == frame["c"].notna().sum()


def test_em_reaches_the_greatest_likelihood_of_overlapping_groups():
    frame, _ = hide_the_high_group(2)
    possible = np.array([frame["c"] != "low", frame["c"] != "high"])

    def loss(point):
        shares, means, deviations = expit([point[0], -point[0]]), point[1:3], np.exp(point[3:])
        densities = stats.norm.pdf(frame["x"], means[:, None], deviations[:, None])
        return -np.log(shares @ (possible * densities)).mean()

    best = optimize.minimize(loss, [0, 2, 0, 0, 0], tol=1e-10).x
    network = fit([("c", "x")], frame).network_
    assert network.query("c")["high"] == pytest.approx(expit(best[0]), abs=2e-3)
    expected = np.column_stack([best[1:3], np.exp(best[3:])])
    np.testing.assert_allclose(network.coefficients("x"), expected, atol=5e-3)


@pytest.mark.parametrize("distance", [100, 3])
def test_it_does_so_for_a_sparse_table_too(distance):
    frame, share = hide_the_high_group(distance)
    rng = np.random.default_rng(1)
    site = rng.integers(30, size=len(frame))
    parents = {f"p{k}": pd.Categorical((site + k) % 30) for k in range(3)}
    network = fit(
        [("c", "x"), *((name, "c") for name in parents)], frame.assign(**parents)
    ).network_
    assert network._core.definition["c"].configurations is not None
    seen = pd.DataFrame(parents).drop_duplicates()
    found = [network.query("c", row)["high"] for row in seen.to_dict("records")]
    assert np.mean(found) == pytest.approx(share, abs=0.015)
    assert network.counts("c").to_numpy().sum() == frame["c"].notna().sum()


def test_a_table_of_counts_gets_no_false_edges_beside_a_gaussian_column():
    rows, truth = datasets.sample_network("asia", 50_000, random_state=0)
    counted = with_holes(rows.astype(str), 0.2).value_counts(dropna=False).reset_index()
    weights = counted.pop("count")
    counted["x"] = np.random.default_rng(0).normal(size=len(counted))
    apart = [(name, "x") for name in rows]  # rows that were counted together share their x
    fitted = learner("ekga", continuous_model="gaussian", forbidden_edges=apart)
    found, true = (
        skeleton(fitted.fit(counted, sample_weight=weights)),
        set(map(frozenset, truth.edges)),
    )
    assert len(found - true) == 0
    assert len(found & true) >= 7


@every_learner
@pytest.mark.parametrize("n_categories", [0, 2])
def test_weights_equal_repeated_rows_with_missing_values(kind, n_categories):
    frame = datasets.make_gaussian_network(8, 3, 0).sample(150, 0)
    for name in frame.columns[:n_categories]:
        frame[name] = frame[name] > 0
    frame = with_holes(frame, 0.15)
    weighted = learner(kind, continuous_model="gaussian").fit(frame, sample_weight=np.full(150, 2))
    repeated = learner(kind, continuous_model="gaussian").fit(pd.concat([frame, frame]))
    assert (edges(weighted), weighted.score_) == (edges(repeated), pytest.approx(repeated.score_))


def test_a_binned_column_keeps_its_edges_beside_gaussian_ones():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["a", "b"])
    found = fit([("a", "b")], frame, n_bins={"a": 3}).network_.bin_edges
    expected = FixedStructureEstimator([], n_bins={"a": 3}).fit(frame).network_.bin_edges
    assert list(found) == ["a"]
    np.testing.assert_array_equal(found["a"], expected["a"])


@every_learner
def test_the_structure_score_of_a_learner_is_its_own(kind, asia):
    frame = asia.assign(x=np.random.default_rng(0).normal(asia["smoke"] == "yes"))
    fitted = learner(kind, continuous_model="gaussian").fit(frame)
    found = metrics.structure_score(fitted, frame, continuous_model="gaussian")
    assert found == pytest.approx(fitted.score_)

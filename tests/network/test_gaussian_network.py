"""A conditional Gaussian network's answers, against its joint normal in every configuration."""

import json

import naive_gaussian as naive
import numpy as np
import pandas as pd
import pytest
from builders import with_holes
from scipy.special import logsumexp, softmax

from skbn import BayesianNetwork, datasets
from skbn import _limits as limits
from skbn.exceptions import ApproximationWarning, PortabilityWarning, UnseenValueWarning
from skbn.plot import NetworkDisplay

DISCRETE, GAUSSIAN = ["a", "b", "c"], ["v", "w", "x", "y", "z"]


def random_network(seed):
    rng = np.random.default_rng(seed)
    states = {"a": [0, 1], "b": ["p", "q", "r"], "c": [False, True]}
    parents = {"b": ["a"], "c": ["b"]}
    tables = {"a": [0.4, 0.6], "b": rng.dirichlet([2] * 3, 2), "c": rng.dirichlet([2] * 2, 3)}
    coefficients = {}
    for place, node in enumerate(GAUSSIAN):
        given, above = (
            [v for v in own if rng.random() < 0.5] for own in (DISCRETE[:2], GAUSSIAN[:place])
        )
        lines = rng.normal(size=(int(np.prod([len(states[v]) for v in given])), len(above) + 2))
        lines[:, -1] = rng.uniform(0.5, 2, len(lines))
        parents[node], coefficients[node] = above + given, lines
    return BayesianNetwork(parents, coefficients=coefficients, states=states, tables=tables)


def random_question(network, seed):
    row = network.sample(1, seed).to_dict("records")[0]
    first, second, *rest = np.random.default_rng(seed).permutation(GAUSSIAN).tolist()
    evidence = {first: row[first]} | [{}, {"c": row["c"]}, {"b": {"p", "r"}}][seed % 3]
    return evidence, [{}, {second: 2.0}, {"a": 1}, {}][seed % 4], rest


def summarise(parts, nodes):
    shares = softmax([part.log_weight for part in parts])
    means = np.array([part.mean[nodes] for part in parts])
    within = sum(
        s * part.covariance.loc[nodes, nodes] for s, part in zip(shares, parts, strict=True)
    )
    return shares @ means, within + np.cov(means.T, aweights=shares, ddof=0)


def share_of(parts, node, states):
    shares = softmax([part.log_weight for part in parts])
    return [shares[[part.states[node] == state for part in parts]].sum() for state in states]


@pytest.mark.parametrize("seed", range(12))
def test_answers_equal_those_of_the_joint_normals(seed):
    network = random_network(seed)
    evidence, do, rest = random_question(network, seed)
    parts = naive.condition_normals(network, evidence, do)
    mean, covariance = summarise(parts, rest)
    expected = np.column_stack([mean, np.diag(covariance) ** 0.5])
    np.testing.assert_allclose(network.query(rest, evidence, do=do), expected, atol=1e-9)
    np.testing.assert_allclose(network.do(do).covariance(rest, evidence), covariance, atol=1e-9)
    posteriors = network.posteriors(evidence, do=do)
    rows = network.sample(20_000, 0, evidence=evidence, do=do)
    for node, found in posteriors.items():
        np.testing.assert_allclose(found, network.query(node, evidence, do=do), atol=1e-9)
        if node in DISCRETE:
            np.testing.assert_allclose(found, share_of(parts, node, found.index), atol=1e-9)
            np.testing.assert_allclose(found, rows[node].value_counts(True, False), atol=0.015)
    np.testing.assert_allclose((rows[rest].mean() - mean) / expected[:, 1], 0, atol=0.03)
    scales = np.outer(expected[:, 1], expected[:, 1])
    np.testing.assert_allclose(rows[rest].cov() / scales, covariance / scales, atol=0.12)


@pytest.mark.parametrize("seed", range(4))
def test_rows_with_missing_values_are_scored_and_imputed(seed):
    network = random_network(seed)
    rows = with_holes(network.sample(8, seed), 0.4, seed).astype(dict.fromkeys(DISCRETE, object))
    scores, filled = network.score_samples(rows), network.impute(rows)
    pd.testing.assert_frame_equal(filled.mask(rows.isna()), rows)
    for place, row in rows.iterrows():
        parts = naive.condition_normals(network, row.dropna().to_dict())
        assert scores[place] == pytest.approx(
            logsumexp([part.log_weight for part in parts]), abs=1e-9
        )
        if pd.isna(row["a"]):
            assert filled.loc[place, "a"] == np.argmax(share_of(parts, "a", [0, 1]))
        known = row.dropna().to_dict() | filled.loc[place, DISCRETE].to_dict()
        (part,) = naive.condition_normals(network, known)
        np.testing.assert_allclose(
            filled.loc[place, part.mean.index].astype(float), part.mean, atol=1e-9
        )


@pytest.mark.parametrize("seed", range(3))
def test_too_many_configurations_are_sampled_with_a_warning(seed, monkeypatch):
    network = random_network(seed)
    (evidence, _, rest), rows = random_question(network, seed), network.sample(4, 0)[GAUSSIAN]
    exact = network.query(rest, evidence)
    scores = [network.score_samples(own) for own in (rows, rows[rest])]
    monkeypatch.setattr(limits, "MAX_QUERY_CONFIGURATIONS", 1)
    monkeypatch.setattr(limits, "MAX_ROW_CONFIGURATIONS", 1)
    with pytest.warns(ApproximationWarning, match="importance sampling"):
        np.testing.assert_allclose(
            (network.query(rest, evidence) - exact).T / exact["std"], 0, atol=0.1
        )
    with pytest.warns(ApproximationWarning, match="4 rows"):
        np.testing.assert_allclose(network.score_samples(rows), scores[0], atol=1e-9)
    with pytest.warns(ApproximationWarning, match="4 rows"):
        np.testing.assert_allclose(network.score_samples(rows[rest]), scores[1], atol=0.2)


def test_values_near_a_billion_keep_their_digits():
    network = BayesianNetwork({"b": ["a"]}, coefficients={"a": [1e9, 1], "b": [1e9, 1, 1]})
    mean, spread = network.query("a", {"b": 2e9 + 2})
    assert (mean - 1e9, spread) == pytest.approx((1, 0.5**0.5), abs=1e-6)
    score = network.score_samples(pd.DataFrame({"b": [2e9 + 2]}))
    assert score == pytest.approx([-np.log(4 * np.pi) / 2 - 1], abs=1e-6)
    with pytest.raises(ValueError, match="immense"):
        network.score_samples(np.array([[1e200, 0]]))
    brittle = BayesianNetwork({"b": ["a"]}, coefficients={"a": [0, 1], "b": [0, 1, 1e-12]})
    with pytest.raises(ValueError, match="lost in rounding"):
        brittle.query("b")


def test_a_network_survives_json_and_its_own_frames(tmp_path):
    network = random_network(1).do({"v": 3})
    network.save(tmp_path / "mixed.json.gz")
    frames = {node: network.coefficients(node).iloc[::-1, ::-1] for node in GAUSSIAN}
    tables = {node: network.table(node) for node in DISCRETE}
    typed = BayesianNetwork(
        network.parents, coefficients=frames, states=network.states, tables=tables
    )
    rows = network.sample(5, 0)
    for other in BayesianNetwork.load(tmp_path / "mixed.json.gz"), typed:
        np.testing.assert_allclose(other.score_samples(rows), network.score_samples(rows))
    assert network.score_samples(rows.assign(v=4.0)).max() == -np.inf
    with pytest.warns(PortabilityWarning, match="cannot hold the Gaussian variable 'v'"):
        network.save(tmp_path / "mixed.bif")
    assert network.to_dot().count("->") == len(network.edges)


def test_a_damaged_gaussian_variable_is_refused_by_name(tmp_path):
    path = tmp_path / "mixed.json"
    random_network(1).save(path)
    for field in "given", "regressors", "coefficients", "configurations", "counts", "stated":
        for value in 7, ["nobody"], [[9, 9]], [[float("nan")]], [[]], {"a": 1}:
            document = json.loads(path.read_text())
            document["variables"][-1][field] = value
            (tmp_path / "damaged.json").write_text(json.dumps(document))
            with pytest.raises(ValueError, match=r"'z'|number 8|not a valid name"):
                BayesianNetwork.load(tmp_path / "damaged.json")


def test_pgmpy_agrees_and_converts_both_ways():
    network = datasets.load_network("ecoli70")
    model, rows = network.to_pgmpy(), network.sample(5, 0)
    assert model.log_likelihood(rows) == pytest.approx(network.score_samples(rows).sum(), rel=1e-5)
    restored = BayesianNetwork.from_pgmpy(model)
    pd.testing.assert_frame_equal(restored.coefficients("lacZ"), network.coefficients("lacZ"))
    assert network.coefficients("b1583")["(std)"].item() ** 2 == pytest.approx(1.1085)
    with pytest.warns(PortabilityWarning, match="pgmpy cannot hold the Gaussian"):
        assert random_network(0).to_pgmpy().check_model()
    with pytest.raises(TypeError, match="LinearGaussianBayesianNetwork"):
        BayesianNetwork.from_pgmpy(network)


def test_the_datasets_have_their_sizes_and_hide_their_order():
    sizes = [len(datasets.load_network(name).edges) for name in datasets.list_networks("gaussian")]
    assert sizes == [150, 70, 102, 66]
    network = datasets.make_gaussian_network(200, 4, 0)
    assert len(network.edges) == 400
    assert (
        0.4
        < np.mean([network.nodes.index(a) < network.nodes.index(b) for a, b in network.edges])
        < 0.6
    )


def test_a_picture_gives_a_gaussian_variables_mean_and_spread():
    network = BayesianNetwork({"b": ["a"]}, coefficients={"a": [170, 10], "b": [-66, 0.8, 6]})
    labels = NetworkDisplay(network, evidence={"b": 80}).plot().labels_
    assert [label.get_text() for label in labels.values()] == ["a\n178 ± 6", "b\n= 80"]


@pytest.mark.parametrize(
    ("variables", "options", "message"),
    [
        ("x", {"evidence": {"x": 1}}, "not in evidence"),
        ("x", {"evidence": {"y": "tall"}}, "'tall' is not one finite number"),
        ("x", {"evidence": {"y": {1, 2}}}, "not one finite number"),
        ("x", {"evidence": {"y": 1}, "do": {"y": 1}}, "both"),
        ("x", {"do": {"y": None}}, "not one finite number"),
        ("x", {"evidence": {"b": "s"}}, "not a state"),
    ],
)
def test_a_bad_question_names_its_fault(variables, options, message):
    with pytest.raises(ValueError, match=message):
        random_network(0).query(variables, **options)


def test_text_in_a_continuous_column_is_unobserved_with_a_warning():
    network = random_network(0)
    with pytest.warns(UnseenValueWarning, match="'lost'"):
        found = network.score_samples(pd.DataFrame({"x": ["1.5", "lost"]}))
    np.testing.assert_allclose(found, network.score_samples(pd.DataFrame({"x": [1.5, np.nan]})))


@pytest.mark.parametrize(
    ("parents", "coefficients", "message"),
    [
        ({}, {"x": [0, -1]}, "must be positive"),
        ({}, {"x": [0, 1, 1]}, "1 rows of"),
        ({"x": ["s"]}, {"x": [0, 1]}, "2 rows of"),
        ({"s": ["x"]}, {"x": [0, 1]}, "cannot have the Gaussian parent"),
        ({"x": ["y"], "y": ["x"]}, {"x": [0, 1, 1], "y": [0, 1, 1]}, "cycle"),
        ({}, {"x": {"mean": 0, "sd": 1}}, "must have the labels"),
        ({}, {"s": [0, 1]}, "only one kind"),
    ],
)
def test_the_constructor_refuses_what_is_no_network(parents, coefficients, message):
    with pytest.raises(ValueError, match=message):
        BayesianNetwork(
            parents, coefficients=coefficients, states={"s": [0, 1]}, tables={"s": [0.5, 0.5]}
        )

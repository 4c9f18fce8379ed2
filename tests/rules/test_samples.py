"""Samples as a person sees them: their types, their repeated values, and their likeness."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine

from skbn import BayesianNetwork, EKGABNStructureEstimator, FixedStructureEstimator
from skbn._nodes.additive.texture import Texture
from skbn.metrics import compare_samples

N = 2000


def learn(table, **parameters):
    return EKGABNStructureEstimator(random_state=0, **parameters).fit(table).network_


@pytest.mark.parametrize("model", ["auto", "bins", "gaussian"])
def test_samples_have_the_dtypes_of_the_table(model, tmp_path):
    rng = np.random.default_rng(0)
    words, level = rng.choice(["a", "b", "c"], N), rng.normal(size=N)
    table = pd.DataFrame(
        {
            "text": words,
            "objects": pd.Series(words, dtype=object),
            "string": pd.array(words, "string"),
            "ordered": pd.Categorical(words, ["c", "a", "b"], ordered=True),
            "flag": level > 0,
            "nullable_flag": pd.array(np.where(level > 1, None, level > 0), "boolean"),
            "few": rng.integers(3, size=N).astype(np.int8),
            "grade": rng.integers(1, 6, N).astype(float),
            "count": (100 + 30 * level).round().astype(np.int64),
            "byte": (200 + 40 * rng.normal(size=N)).clip(0, 255).astype(np.uint8),
            "nullable": pd.array(np.where(level > 1, None, rng.integers(500, size=N)), "Int32"),
            "single": rng.normal(size=N).astype(np.float32),
            "day": pd.to_datetime(rng.integers(3, size=N), unit="D"),
        }
    )
    learn(table, continuous_model=model).save(tmp_path / "network.json")
    for network in (
        learn(table, continuous_model=model),
        BayesianNetwork.load(tmp_path / "network.json"),
    ):
        rows = network.sample(3000, 0)
        assert dict(rows.dtypes) == dict(table.dtypes)
        assert network.sample(0).dtypes.equals(rows.dtypes)
        assert rows["byte"].mean() == pytest.approx(table["byte"].mean(), abs=5)


def test_a_given_fraction_is_not_rounded_to_the_columns_type():
    network = learn(pd.DataFrame({"age": np.random.default_rng(0).integers(20, 80, N)}))
    assert network.sample(2, 0, do={"age": 40.5})["age"].tolist() == [40.5, 40.5]


@pytest.mark.parametrize("step", [0.01, 0.25, 5, 1000])
def test_samples_keep_the_step(step):
    rng = np.random.default_rng(0)
    level = rng.normal(size=N)
    amount = (np.rint(300 + 60 * level + rng.normal(0, 20, N)) * step).round(2)
    drawn = learn(pd.DataFrame({"level": level, "amount": amount})).sample(N, 0)["amount"]
    assert (drawn == (np.rint(drawn / step) * step).round(2)).all()
    assert drawn.nunique() > 200


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_values", [4, 30, 150])
def test_a_column_of_shared_values_comes_back_bit_for_bit(dtype, n_values):
    rng = np.random.default_rng(0)
    places = rng.permutation(N) % n_values
    rates = np.sort(rng.lognormal(size=n_values)).astype(np.float32).astype(dtype)
    table = pd.DataFrame({"rate": rates[places], "risk": places / n_values + rng.normal(0, 0.1, N)})
    for edge in ("rate", "risk"), ("risk", "rate"):
        drawn = FixedStructureEstimator([edge]).fit(table).network_.sample(50_000, 0)["rate"]
        assert drawn.dtype == dtype
        assert set(drawn) == set(rates)
        np.testing.assert_allclose(drawn.value_counts(normalize=True), 1 / n_values, rtol=0.3)


def test_heaps_among_smooth_values_have_their_shares():
    rng = np.random.default_rng(0)
    size = rng.lognormal(4, 0.4, N)
    price = (size * rng.lognormal(0, 0.15, N)).round(2)
    for heap in 49.99, 59.99, 99.99:
        price[np.abs(price / heap - 1) < 0.008] = heap
    table = pd.DataFrame({"size": size, "price": price})
    rows = FixedStructureEstimator([("size", "price")]).fit(table).network_.sample(100_000, 0)
    for heap in 49.99, 59.99, 99.99:
        assert (rows["price"] == heap).mean() == pytest.approx((price == heap).mean(), rel=0.2)
    assert rows.corr().iloc[0, 1] == pytest.approx(table.corr().iloc[0, 1], abs=0.02)


@pytest.fixture(scope="module")
def fork():
    """The number has one cluster on the left, and two on the right."""
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, N)
    y = np.where(x > 0, rng.choice([-1, 1], N) + rng.normal(0, 0.15, N), rng.normal(0, 1, N))
    return FixedStructureEstimator([("x", "y")]).fit(pd.DataFrame({"x": x, "y": y})).network_


def test_samples_have_clusters_that_only_some_rows_have(fork):
    rows = fork.sample(20_000, 0)
    is_between = rows["y"].abs() < 0.4
    assert is_between[rows["x"] > 0.1].mean() < 0.04
    assert is_between[rows["x"] < -0.1].mean() == pytest.approx(0.31, abs=0.05)


@pytest.mark.parametrize("damage", [{"splits": [[0, 0]], "cuts": [[0]]}, {"quantiles": [[0, 2]]}])
def test_a_damaged_texture_is_refused(fork, tmp_path, damage):
    fork.save(path := tmp_path / "fork.json")
    document = json.loads(path.read_text())
    document["variables"][1]["texture"].update(damage)
    path.write_text(json.dumps(document))
    with pytest.raises(ValueError, match="texture of 'y'"):
        BayesianNetwork.load(path)


def test_bending_matches_its_slow_twin():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(3, N))
    texture = Texture.fit(features, rng.random(N) ** np.exp(features[0] * features[1]), np.ones(N))
    assert len(texture.quantiles) > 3
    texture.bend(features, bent := (levels := rng.random(N)).copy())
    for row in range(0, N, 7):
        feature, target = texture.splits[branch := 0]
        while feature >= 0:
            branch = target if features[feature, row] < texture.cuts[branch] else target + 1
            feature, target = texture.splits[branch]
        even = np.linspace(0, 1, texture.quantiles.shape[1])
        assert bent[row] == pytest.approx(np.interp(levels[row], even, texture.quantiles[target]))


def make_people(seed):
    rng = np.random.default_rng(seed)
    age = rng.uniform(20, 70, 600)
    job = rng.choice(["cook", "clerk", "nurse"], 600)
    pay = np.where(rng.random(600) < 0.2, np.nan, 30 * age + rng.normal(0, 100, 600))
    return pd.DataFrame({"age": age, "job": job, "pay": pay, "luck": rng.normal(size=600)})


def test_comparing_finds_nothing_wrong_with_further_real_rows():
    report = compare_samples(make_people(0), make_people(1), make_people(2))
    assert report["auc"] == pytest.approx(0.5, abs=0.05)
    assert report["copied"] == report["copied_held_out"] == 0
    assert report["distance_ratio"] == pytest.approx(1, abs=0.1)


def test_comparing_names_the_column_and_the_pair_that_are_off():
    real, other = make_people(0), make_people(1)
    report = compare_samples(real, other.assign(luck=other["luck"] + 1))
    assert report["worst_column"] == "luck"
    assert report["worst_column_distance"] == pytest.approx(0.38, abs=0.07)
    assert np.isnan(report["distance_ratio"])
    report = compare_samples(real, other.assign(age=other["age"].to_numpy()[::-1]))
    assert report["worst_pair"] == ("age", "pay")
    assert report["auc"] > 0.7


def test_comparing_finds_copies_and_near_copies():
    real, held_out = make_people(0), make_people(2)
    half = pd.concat([real[:300], make_people(1)[:300]])
    assert compare_samples(real, half[half.columns[::-1]], held_out)["copied"] == 0.5
    report = compare_samples(real, real.assign(luck=real["luck"] + 1e-3), held_out)
    assert report["copied"] == 0
    assert report["distance_ratio"] < 0.1


def test_complete_rows_are_not_found_out_by_being_complete():
    assert compare_samples(make_people(0), make_people(1).dropna())["auc"] < 0.56


def test_comparing_refuses_other_columns_and_few_rows():
    with pytest.raises(ValueError, match="'wage'"):
        compare_samples(make_people(0), make_people(1).rename(columns={"pay": "wage"}))
    with pytest.raises(ValueError, match="synthetic has 5 rows"):
        compare_samples(make_people(0), make_people(1)[:5])


def test_samples_of_a_real_table_are_no_nearer_than_its_other_rows():
    wines = load_wine(as_frame=True).frame
    report = compare_samples(wines[::2], learn(wines[::2]).sample(500, 0), wines[1::2])
    assert report["copied"] == 0
    assert report["distance_ratio"] > 0.97
    assert report["auc"] < 0.68


def test_whole_numbers_too_large_for_a_double_are_sampled_as_such():
    stamps = np.random.default_rng(0).integers(2**62, 2**63 - 1, 600)
    drawn = learn(pd.DataFrame({"stamp": stamps}), continuous=["stamp"]).sample(2000, 0)["stamp"]
    assert drawn.dtype == np.int64
    assert drawn.median() == pytest.approx(np.median(stamps), rel=0.03)

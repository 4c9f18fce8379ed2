"""What a fitted network keeps of single rows."""

import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from builders import learner, with_holes

from skbn import FixedStructureEstimator
from skbn._data.bins import Bins
from skbn._data.tally import Tally

pytestmark = pytest.mark.filterwarnings("ignore::skbn.exceptions.SkbnWarning")
every_model = pytest.mark.parametrize("model", ["bins", "gaussian", "additive"])
GRAPH = [("grade", "salary"), ("salary", "bonus"), ("grade", "bonus")]


def make_staff(n_rows=400, seed=0):
    rng = np.random.default_rng(seed)
    grade = np.append(rng.choice(["junior", "senior"], n_rows - 1), "chief")
    salary = rng.lognormal(10.5 + 0.5 * (grade != "junior"), 0.3).round(2)
    bonus = np.where(rng.random(n_rows) < 0.3, 0, salary * rng.uniform(0.05, 0.2, n_rows)).round(2)
    return pd.DataFrame({"grade": grade, "salary": salary, "bonus": bonus})


def find_stored(values, network, path):
    """Return those of the values that a JSON file or a pickle of the network holds."""
    network.save(path)
    numbers = []
    json.loads(path.read_text(), parse_float=lambda text: numbers.append(float(text)))
    pickled = pickle.dumps(network)
    values = values[(values != 0) & ~np.isnan(values)]
    is_written = np.isclose(values[:, None], numbers, rtol=1e-9, atol=0).any(axis=1)
    return [v for v, w in zip(values, is_written, strict=True) if w or v.tobytes() in pickled]


@every_model
@pytest.mark.parametrize(("n_rows", "share"), [(8, 0), (40, 0), (400, 0), (400, 0.4), (3000, 0)])
def test_no_salary_is_stored(model, n_rows, share, tmp_path):
    staff = with_holes(make_staff(n_rows), share)
    network = FixedStructureEstimator(GRAPH, continuous_model=model).fit(staff).network_
    values = staff[["salary", "bonus"]].to_numpy().ravel()
    assert find_stored(values, network, tmp_path / "staff.json") == []


@every_model
def test_an_update_stores_none_either(model, tmp_path):
    network = FixedStructureEstimator(GRAPH, continuous_model=model).fit(make_staff()).network_
    later = make_staff(30, seed=1).assign(salary=lambda f: (f["salary"] * 1.51).round(2))
    values = later[["salary", "bonus"]].to_numpy().ravel()
    assert find_stored(values, network.update(later), tmp_path / "staff.json") == []


def test_a_value_that_is_alone_in_its_bin_is_rounded(tmp_path):
    staff = make_staff()
    staff.loc[0, "salary"] = 1_234_567.89
    network = learner("k2", n_bins={"salary": [1e6]}).fit(staff).network_
    assert find_stored(staff["salary"].to_numpy(), network, tmp_path / "staff.json") == []
    top = network.sample(5, 0, evidence={"salary": list(network.states["salary"][-1:])})["salary"]
    np.testing.assert_allclose(top, 1_234_567.89, rtol=0.05)
    network.save(tmp_path / "staff.bif")
    assert not re.search("1234567", (tmp_path / "staff.bif").read_text())


@pytest.mark.parametrize("decimals", [0, 1])
@pytest.mark.parametrize("seed", range(20))
def test_heights_on_a_grid_are_stored_only_if_they_are_shared(decimals, seed):
    rng = np.random.default_rng(seed)
    tally = Tally.of(rng.normal(171, 8, rng.integers(3, 900)).round(decimals))
    bins = Bins.around(np.array([160.0, 170, 180]), tally)
    assert bins.find_fault() is None
    private = tally.values[tally.is_private(np.arange(len(tally.values)))]
    assert not np.isin(private, [*bins.pieces[:, 1::2].ravel(), *bins.edges]).any()
    codes = rng.integers(4, size=500)
    drawn = bins.values_at(codes, rng.random(500))
    np.testing.assert_array_equal(bins.locate(drawn), codes)
    assert decimals or not (drawn % 1).any()


@pytest.mark.parametrize("model", ["bins", "additive"])
def test_a_value_of_five_rows_comes_back_as_itself(model):
    prices = np.append(np.full(60, 19.99), np.random.default_rng(0).uniform(5, 50, 340))
    network = FixedStructureEstimator([], continuous_model=model).fit(prices[:, None]).network_
    assert (network.sample(4000, 0)["x0"] == 19.99).mean() == pytest.approx(0.15, abs=0.03)

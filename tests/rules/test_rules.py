"""Rules: which are found, and that sampled and imputed values obey them."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer

from skbn import (
    BayesianNetwork,
    BayesianNetworkImputer,
    EKGABNStructureEstimator,
    FixedStructureEstimator,
    datasets,
)
from skbn._kernels.fixing import AGREED, find_agreement
from skbn._schema.rules import list_relations

N = 1000


def learn(table, **parameters):
    return EKGABNStructureEstimator(random_state=0, **parameters).fit(table).network_


def count_relations(network):
    return len(list_relations(network._core.readings))


@pytest.fixture(scope="module")
def orders():
    rng = np.random.default_rng(0)
    towns = rng.integers(80, size=N)
    price = rng.lognormal(5, 0.6, N).round(2)
    arrival = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(365, size=N), "D")
    table = pd.DataFrame(
        {
            "town": [f"town {town}" for town in towns],
            "region": [f"region {town % 6}" for town in towns],
            "price": price,
            "loan": (price * rng.beta(4, 1, N)).round(2),
            "arrival": arrival,
            "departure": arrival + pd.to_timedelta(rng.geometric(0.3, N), "D"),
            "food": rng.gamma(2, 20, N).round(2),
            "drink": rng.gamma(1, 10, N).round(2),
        }
    )
    return table.assign(bill=(table["food"] + table["drink"]).round(2))


def check_orders(rows):
    assert (rows["region"].str[7:].astype(int) == rows["town"].str[5:].astype(int) % 6).all()
    assert (rows["loan"] <= rows["price"]).all()
    assert (rows["arrival"] < rows["departure"]).all()
    np.testing.assert_allclose(rows["food"] + rows["drink"], rows["bill"], atol=1e-9)
    amounts = rows[["price", "loan", "food", "drink", "bill"]]
    assert (amounts == amounts.round(2)).all(axis=None)
    assert (amounts >= 0).all(axis=None)


@pytest.fixture(scope="module")
def network(orders):
    return learn(orders)


def test_rules_are_listed_in_words(network):
    assert {
        "town fixes region",
        "arrival is before departure",
        "bill = food + drink",
        "price is positive, and is a multiple of 0.01",
        "arrival is in whole days",
    } <= set(network.rules)
    assert {"loan is at most price", "loan is less than price"} & set(network.rules)


@pytest.mark.parametrize("model", ["auto", "bins", "gaussian"])
def test_samples_obey_the_rules(orders, model):
    rows = learn(orders, continuous_model=model).sample(20_000, 0)
    check_orders(rows)
    assert rows.dtypes.equals(orders.dtypes)


def test_mending_keeps_the_distributions(network, orders):
    rows = network.sample(20_000, 0)
    for measure in (
        lambda t: t["loan"] / t["price"],
        lambda t: (t["departure"] - t["arrival"]).dt.days,
        lambda t: t["bill"],
    ):
        assert measure(rows).mean() == pytest.approx(measure(orders).mean(), rel=0.1)
    assert (rows["price"] - rows["loan"] < 0.015).mean() < 0.005  # no spike at the limit


def test_rules_can_be_turned_off(orders):
    apart = FixedStructureEstimator([]).fit(orders).network_
    check_orders(apart.sample(2000, 0))
    rows = apart.sample(2000, 0, keep_rules=False)
    assert (rows["loan"] > rows["price"]).mean() > 0.2
    with pytest.raises(ValueError, match="keep_rules"):
        apart.sample(keep_rules="no")


@pytest.mark.parametrize(
    "evidence",
    [{"region": "region 2"}, {"bill": 30.0}, {"loan": 150.0}, {"departure": "2024-03-01"}],
)
def test_samples_obey_the_rules_and_the_evidence(network, evidence):
    check_orders(rows := network.sample(500, 0, evidence=evidence))
    for name, value in evidence.items():
        assert (rows[name] == value).all()


def test_evidence_that_breaks_a_rule_is_kept(network):
    rows = network.sample(50, 0, evidence={"loan": 200.0, "price": 100.005})
    assert set(rows["loan"]) == {200}
    assert set(rows["price"]) == {100.005}


def test_setting_a_variable_cuts_the_rules_that_lead_to_it(orders):
    network = FixedStructureEstimator([("price", "loan")]).fit(orders[["price", "loan"]]).network_
    for rows in (
        network.sample(3000, 0, do={"loan": 900}),
        network.do({"loan": 900}).sample(3000, 0),
    ):
        assert rows["price"].median() == pytest.approx(orders["price"].median(), rel=0.05)
    assert network.sample(3000, 0, do={"price": 100})["loan"].max() <= 100


@pytest.mark.parametrize("sample_posterior", [False, True])
def test_imputed_values_obey_rules_that_were_learned_from_incomplete_rows(orders, sample_posterior):
    given = orders.mask(np.random.default_rng(1).random(orders.shape) < 0.15)
    imputer = BayesianNetworkImputer(sample_posterior=sample_posterior, random_state=0)
    filled = imputer.fit(given).transform(given[:400])
    assert filled.notna().all(axis=None)
    assert filled.mask(given.isna()).equals(given[:400])
    check_orders(filled)
    parts = ["food", "drink", "bill"]
    is_settled = given[:400][parts].isna().sum(axis=1) == 1
    assert filled[parts][is_settled].equals(orders[:400][parts][is_settled])


def test_rules_are_saved(network, tmp_path):
    network.save(tmp_path / "orders.json")
    for copy in BayesianNetwork.load(tmp_path / "orders.json"), pickle.loads(pickle.dumps(network)):
        assert copy.rules == network.rules
        pd.testing.assert_frame_equal(copy.sample(200, 0), network.sample(200, 0))
    check_orders(network.discretize().sample(2000, 0))


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("price", {"rules": [{"above": "nobody", "gap": 0}]}),
        ("price", {"rules": [{"above": "town", "gap": 0}]}),
        ("price", {"rules": [{"above": "loan", "gap": "wide"}]}),
        ("price", {"rules": ["loan < price"]}),
        ("price", {"grid": {"low": 2, "high": 1}}),
        ("price", {"grid": {"step": [1, 0]}}),
        ("price", {"grid": {"shared": [1, 2], "shares": [0.5]}}),
        ("town", {"grid": {}}),
        ("region", {"rules": [{"fixed_by": "town", "keys": [0], "values": [6]}]}),
    ],
)
def test_a_damaged_rule_is_refused(network, tmp_path, name, damage):
    network.save(path := tmp_path / "orders.json")
    document = json.loads(path.read_text())
    next(column for column in document["columns"] if column["name"] == name).update(damage)
    path.write_text(json.dumps(document))
    with pytest.raises(ValueError, match=r"Cannot load.*(rule|grid)"):
        BayesianNetwork.load(path)


def test_update_drops_only_the_rules_that_new_rows_break(network, orders):
    assert network.update(orders[:50]).rules == network.rules
    changed = orders[:50].assign(loan=orders["price"][:50] + 0.005)
    lost = set(network.rules) - set(network.update(changed).rules)
    assert len(lost) == 2
    assert all(rule.startswith("loan") for rule in lost)


def make_formulas(rng):
    count, unit = rng.integers(1, 30, N), rng.lognormal(2, 0.5, N).round(2)
    first, second = rng.integers(1, 4, N), rng.integers(0, 4, N)
    shares = rng.multinomial(100, rng.dirichlet([4, 3, 2], N))
    parts = rng.gamma(2, 10, (40, N)).round(1)
    return {
        "b = 12 * a": {"a": unit, "b": (12 * unit).round(2)},
        "b = 0.19 * a": {"a": 10 * unit.round(1), "b": (1.9 * unit.round(1)).round(2)},
        "b = 1.8 * a + 32": {"a": unit, "b": (1.8 * unit + 32).round(1)},
        "c = a * b": {"a": count, "b": unit, "c": (count * unit).round(2)},
        "c = a + b + 1": {"a": first, "b": second, "c": first + second + 1},
        "a = 100 - b - c": dict(zip("abc", shares.T, strict=True)),
        "total = 0 + 1 + 2": dict(enumerate(parts)) | {"total": parts.sum(axis=0).round(1)},
    }


@pytest.mark.parametrize("wording", make_formulas(np.random.default_rng(0)))
def test_formulas(wording):
    table = pd.DataFrame(make_formulas(np.random.default_rng(0))[wording])
    network = learn(table)
    (found,) = (rule for rule in network.rules if "=" in rule)
    rows = network.sample(3000, 0)
    if "total" in wording:  # more terms than a node has parents
        assert found.count("+") == 39
        np.testing.assert_allclose(rows.pop("total"), rows.sum(axis=1))
    else:
        result, formula = found.split(" = ")
        assert np.abs(rows[result] - rows.eval(formula)).max() < 0.0501
        result, formula = wording.split(" = ")
        assert np.abs(rows[result] - rows.eval(formula)).max() < 0.0501
        assert (rows >= 0).all(axis=None)


def test_one_state_can_fix_another_column():
    rng = np.random.default_rng(0)
    sex, has_car = rng.choice(["f", "m"], N), rng.random(N) < 0.6
    pregnant = (sex == "f") & (rng.random(N) < 0.15)
    mileage = has_car * rng.gamma(3, 3000, N).round()
    table = pd.DataFrame({"sex": sex, "pregnant": pregnant, "has_car": has_car, "mileage": mileage})
    network = learn(table)
    assert "pregnant is False wherever sex is 'm'" in network.rules
    rows = network.sample(50_000, 0)
    assert not (rows["pregnant"] & (rows["sex"] == "m")).any()
    assert not rows["mileage"][~rows["has_car"]].any()


@pytest.mark.parametrize("n_rows", [10, 30, 100, 1000])
def test_chance_makes_no_relation(n_rows):
    rng = np.random.default_rng(n_rows)
    columns = [rng.normal(shift, 1, n_rows) for shift in np.linspace(0, 12, 12)]
    columns += [rng.poisson(rate, n_rows) for rate in (0.02, 0.1, 1, 5, 20, 50)]
    columns += [rng.choice(list("abc"), n_rows, p=[0.96, 0.03, 0.01]) for _ in range(8)]
    columns += [pd.Categorical(rng.integers(n_rows // 2, size=n_rows).astype(str))]
    network = FixedStructureEstimator([]).fit(pd.DataFrame(dict(enumerate(columns)))).network_
    assert count_relations(network) == 0


def test_a_training_range_or_a_strong_association_is_no_rule():
    rng = np.random.default_rng(0)
    flag = rng.random(N) < 0.5
    table = pd.DataFrame(
        {"height": rng.normal(170, 8, N), "a": flag, "b": flag ^ (rng.random(N) < 0.03)}
    )
    assert learn(table).rules == []


def test_a_long_chain_of_orders_is_kept_and_listed_once():
    steps = np.random.default_rng(0).exponential(1, (N, 12))
    steps[:, 0] *= 5
    network = learn(pd.DataFrame(steps.cumsum(axis=1)).add_prefix("t"))
    assert count_relations(network) == 11
    assert (np.diff(network.sample(5000, 0), axis=1) >= 0).all()


def test_the_rules_of_a_real_table_hold_in_its_other_rows():
    cells = load_breast_cancer(as_frame=True).frame
    network = learn(cells[::2])
    assert "mean radius is at most worst radius" in network.rules
    for order in list_relations(network._core.readings):
        assert (cells[order.smaller] > cells[order.larger]).mean() < 0.01
    rows = network.sample(2000, 0)
    assert (rows["mean area"] <= rows["worst area"]).all()


def test_a_network_that_was_not_learned_has_no_rules():
    network = datasets.load_network("asia")
    assert network.rules == []
    assert (network.sample(3, 0).dtypes == "category").all()


@pytest.mark.parametrize("seed", range(20))
def test_agreement_matches_its_slow_twin(seed):
    rng = np.random.default_rng(seed)
    codes = rng.integers(-1, 3, (4, 12)).astype(np.int16)
    target = np.where(rng.random(12) < 0.1, np.nan, codes[0] // 2)
    needs, verdicts, values = rng.integers(-1, 2, 12), np.zeros(12, np.int64), np.empty(12)
    find_agreement(codes, np.arange(4), np.arange(0, 13, 3), needs, target, verdicts, values)
    for source, column in enumerate(codes):
        own = needs[3 * source : 3 * source + 3]
        seen = [set(target[(column == s) & ~np.isnan(target) & (own[s] >= 0)]) for s in range(3)]
        is_whole = max(map(len, seen)) <= 1
        for state in range(3):
            is_agreed = len(seen[state]) == 1 and (is_whole or own[state] == 1)
            assert (verdicts[3 * source + state] == AGREED) == is_agreed
            assert not is_agreed or {values[3 * source + state]} == seen[state]


def test_copies_and_one_hot_columns_are_formulas():
    rng = np.random.default_rng(0)
    table = pd.get_dummies(pd.Series(rng.choice(list("abcd"), N)), dtype=int)
    table[["x", "y", "z"]] = rng.normal(size=(N, 1)).repeat(3, axis=1)
    rows = FixedStructureEstimator([]).fit(table).network_.sample(2000, 0)
    assert (rows[list("abcd")].sum(axis=1) == 1).all()
    np.testing.assert_allclose(rows[["x", "y"]], rows[["z", "z"]])


def test_a_number_that_few_rows_share_is_in_no_rule(tmp_path):
    items = np.append(np.arange(N - 2) % 8, [8, 8])
    table = pd.DataFrame({"item": pd.Categorical(items), "price": 13.579 * (items + 1)})
    network = FixedStructureEstimator([]).fit(table).network_
    assert "8 of the 9 states of item fix price" in network.rules
    network.save(tmp_path / "prices.json")
    assert "122.211" not in (tmp_path / "prices.json").read_text()

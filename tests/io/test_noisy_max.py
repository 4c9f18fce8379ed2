"""Noisy-or and noisy-max nodes, against a sum over what each cause does."""

from itertools import product

import numpy as np
import pytest

from skbn.exceptions import PortabilityWarning


def write_xdsl(sizes, strengths, rows):
    def declare(size):
        return "".join(f'<state id="s{code}"/>' for code in range(size))

    parents = [
        f'<cpt id="p{place}">{declare(size)}<probabilities>{f"{1 / size} " * size}'
        "</probabilities></cpt>"
        for place, size in enumerate(sizes)
    ]
    names = " ".join(f"p{place}" for place in range(len(sizes)))
    gate = (
        f'<noisymax id="y">{declare(len(rows[0]))}<parents>{names}</parents>'
        f"<strengths>{' '.join(map(str, strengths))}</strengths>"
        f"<parameters>{' '.join(map(str, np.ravel(rows)))}</parameters></noisymax>"
    )
    return f"<smile><nodes>{''.join(parents)}{gate}</nodes></smile>"


def sum_over_causes(rows, strongest):
    found = np.zeros(len(rows[0]))
    for drawn in product(range(len(found)), repeat=len(rows)):
        found[strongest(drawn)] += np.prod([row[s] for row, s in zip(rows, drawn, strict=True)])
    return found


@pytest.mark.parametrize("sizes", [(), (2,), (3, 2, 4)])
@pytest.mark.parametrize("n_states", [2, 3])
def test_xdsl_follows_the_strengths_and_its_first_state_is_the_highest(load, sizes, n_states):
    rng = np.random.default_rng(len(sizes))
    orders = [rng.permutation(size) for size in sizes]
    causes = [rng.dirichlet([1] * n_states, size) for size in sizes]
    for cause, order in zip(causes, orders, strict=True):
        cause[order[-1]] = np.eye(n_states)[-1]
    leak = rng.dirichlet([1] * n_states)
    rows = [cause[code] for cause, order in zip(causes, orders, strict=True) for code in order]
    network = load(write_xdsl(sizes, [code for order in orders for code in order], [*rows, leak]))
    expected = [
        sum_over_causes([leak, *map(np.ndarray.__getitem__, causes, codes)], min)
        for codes in np.ndindex(*sizes)
    ]
    np.testing.assert_allclose(network.table("y"), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("sizes", "strengths", "rows", "message"),
    [
        ([2], [0, 0], [[0.5, 0.5]] * 3, "strengths of 'y'"),
        ([2], [0, 1, 0], [[0.5, 0.5]] * 3, "strengths of 'y'"),
        ([2], [0, 1], [[0.5, 0.5]] * 2, "'y' needs 6 values"),
        ([2], [0, 1], [[0.5, 0.7]] * 3, "parameters of 'y' must be a distribution"),
        ([2] * 30, [0, 1] * 30, [[0.5, 0.5]] * 61, "table of 'y'.*limit"),
    ],
)
def test_a_faulty_or_immense_xdsl_node_is_named(load, sizes, strengths, rows, message):
    with pytest.raises(ValueError, match=message):
        load(write_xdsl(sizes, strengths, rows))


BIF = """
variable a { type discrete [ 2 ] { no, yes }; }
variable b { type discrete [ 3 ] { no, some, much }; }
variable y { type discrete [ 3 ] { no, mild, severe }; }
probability ( a ) { table 0.5, 0.5; }
probability ( b ) { table 0.5, 0.25, 0.25; }
probability ( y | a, b ) { property function max; %s }
"""
LEAK, NOTHING = [0.9, 0.06, 0.04], [1, 0, 0]
OF_A = {"no": NOTHING, "yes": [0.2, 0.5, 0.3]}
OF_B = {"no": NOTHING, "some": [0.5, 0.5, 0], "much": [0.1, 0.1, 0.8]}
TABLE = {(a, b): sum_over_causes([LEAK, OF_A[a], OF_B[b]], max) for a in OF_A for b in OF_B}
LISTED = [f"({a}, {b}) {', '.join(map(str, TABLE[a, b]))};" for a, b in TABLE if "no" in (a, b)]


def test_bif_keeps_its_rows_and_fills_in_the_others(load):
    with pytest.warns(PortabilityWarning, match="'y'.*include the leak"):
        network = load(BIF % " ".join(LISTED))
    np.testing.assert_allclose(network.table("y"), list(TABLE.values()), atol=1e-12)


def test_a_bif_node_without_one_of_its_rows_names_it(load):
    with pytest.raises(ValueError, match=r"'y' is a noisy-max node, and lacks the row \(yes, no\)"):
        load(BIF % " ".join(LISTED[:-1]))


def test_such_a_bif_file_may_leave_a_variable_open(load):
    with pytest.warns(PortabilityWarning) as caught:
        network = load(BIF % " ".join(LISTED) + "variable z { type discrete [ 2 ] { 0, 1 }; }")
    assert "'z' has no probability block" in str(caught[0].message)
    assert network.query("z").tolist() == [0.5, 0.5]

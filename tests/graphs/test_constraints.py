import numpy as np
import pytest
from builders import TREES, edges, every_dag_learner, every_learner, learner


class SearchBegun(Exception):
    pass


@every_learner
def test_a_forbidden_edge_never_appears(kind, asia):
    favoured = sorted(edges(learner(kind).fit(asia)))
    for forbidden in favoured, favoured + [edge[::-1] for edge in favoured]:
        assert not edges(learner(kind, forbidden_edges=forbidden).fit(asia)) & set(forbidden)


@every_learner
def test_a_required_edge_joins_independent_columns(kind, asia):
    frame = asia.assign(coin=np.random.default_rng(0).integers(2, size=len(asia)), flat=0)
    required = [("coin", "smoke"), ("xray", "flat")]
    found = edges(learner(kind, required_edges=required).fit(frame))
    assert found > set(required)


@every_learner
def test_no_edge_goes_back_in_time(kind, asia):
    early, late = ["dysp", "xray", "either"], ["smoke", "lung", "bronc"]
    found = edges(learner(kind, temporal_order=[early, late]).fit(asia))
    assert any(a in early and b in late for a, b in found)
    assert not any(a in late and b in early for a, b in found)


@every_dag_learner
@pytest.mark.parametrize("limit", [0, 1])
def test_max_parents_holds(kind, limit, asia):
    parents = learner(kind, max_parents=limit).fit(asia).network_.parents
    assert max(map(len, parents.values())) == limit


@every_learner
@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"required_edges": [("tub", "lung")], "forbidden_edges": [("tub", "lung")]},
            "'tub', 'lung'.*forbidden",
        ),
        ({"required_edges": [("tub", "lung"), ("lung", "xray"), ("xray", "tub")]}, "cycle.*'xray'"),
        ({"required_edges": [("tub", "tub")]}, "cycle.*'tub'"),
        (
            {
                "required_edges": [("tub", "xray"), ("lung", "xray"), ("asia", "xray")],
                "max_parents": 2,
            },
            "'xray'",
        ),
        (
            {"required_edges": [("tub", "lung")], "temporal_order": [["lung"], ["tub"]]},
            "'tub', 'lung'.*temporal",
        ),
        ({"forbidden_edges": [("smok", "lung")]}, "'smok'.*mean 'smoke'"),
        ({"temporal_order": [["smoke"], ["lnug"]]}, "'lnug'"),
        ({"temporal_order": ["smoke", "lung"]}, "list of tiers"),
        ({"temporal_order": [["smoke"], ["smoke"]]}, "two tiers"),
        ({"required_edges": ("smoke", "lung")}, "pairs"),
        ({"required_edges": iter([("smoke", "lung")])}, "iterator"),
    ],
)
def test_contradictions_are_refused_before_any_search(kind, options, message, asia, monkeypatch):
    def search(*arguments):
        raise SearchBegun

    monkeypatch.setattr("skbn._learning.learn.pose", search)
    with pytest.raises(SearchBegun):
        learner(kind).fit(asia)
    taken = {
        name: value for name, value in options.items() if name != "max_parents" or kind not in TREES
    }
    with pytest.raises((ValueError, TypeError), match=message):
        learner(kind, **taken).fit(asia.drop(columns="dysp"), asia["dysp"])

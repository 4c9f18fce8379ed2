"""Tables that back off to fewer parents."""

import naive
import numpy as np
import pytest
from builders import every_learner, learner, random_table, with_holes
from sklearn.model_selection import cross_val_score
from statsmodels.datasets import anes96

from skbn import BayesianNetworkClassifier, FixedStructureEstimator, datasets
from skbn._scores.families import count_family
from skbn._scores.smoothing import Smoothing


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("parents", [(), (1,), (0, 2), (2, 1, 0)])
@pytest.mark.parametrize("n_states", [[2, 3, 4, 3], [12, 13, 14, 9]], ids=["dense", "sparse"])
def test_backing_off_equals_its_slow_twin(n_states, parents, weighted):
    table = random_table(n_states, 300, weighted=weighted)
    family = count_family(table, 3, parents)
    found = Smoothing("backoff", 2.0).probabilities(family)
    expected = naive.back_off(table.codes.T.tolist(), n_states, 3, parents, 2.0, table.weights)
    is_sparse = family.configurations is not None
    assert is_sparse == (n_states[0] == 12 and len(parents) == 3)
    lines = map(tuple, family.configurations) if is_sparse else np.ndindex(family.shape)
    np.testing.assert_allclose(found[: len(family.counts)], [expected[line] for line in lines])
    if is_sparse:
        frequencies = naive.back_off(table.codes.T.tolist(), n_states, 3, (), 2.0, table.weights)
        np.testing.assert_allclose(found[-1], frequencies[()])


@pytest.mark.parametrize("share", [0, 0.3])
def test_it_predicts_new_rows_better_than_the_bdeu_prior(share):
    frame, truth = datasets.sample_network("insurance", 2500, random_state=0)
    backed_off, plain = (
        FixedStructureEstimator(truth, smoothing=kind).fit(with_holes(frame[:500], share))
        for kind in ("backoff", "bdeu")
    )
    assert backed_off.score(frame[500:]) > plain.score(frame[500:]) + 0.1


def test_a_parent_that_another_mostly_settles_keeps_its_effect():
    """Nearly all vote with their party, but those who do not are much less conservative."""
    answers = anes96.load_pandas().data
    survey = answers[["selfLR", "vote"]].assign(party=np.sign(answers["PID"] - 3))
    arcs = [("party", "vote"), ("party", "selfLR"), ("vote", "selfLR")]
    found = FixedStructureEstimator(arcs).fit(survey).network_.query("vote", {"selfLR": 6})
    assert found[1] == pytest.approx(survey.query("selfLR == 6")["vote"].mean(), abs=0.03)


def test_a_noisy_column_of_many_states_costs_the_classifier_little():
    X = datasets.sample_network("alarm", 2000, random_state=0)[0]
    y, postcodes = X.pop("HYPOVOLEMIA"), np.random.default_rng(0).integers(1000, size=2000)
    classifier = BayesianNetworkClassifier(random_state=0)
    noisy = X.assign(postcode=postcodes).astype("category")
    assert (
        cross_val_score(classifier, noisy, y).mean()
        > cross_val_score(classifier, X, y).mean() - 0.01
    )


@every_learner
def test_smoothing_changes_neither_the_graph_nor_its_score(kind, child):
    backed_off, plain = (learner(kind, smoothing=own).fit(child) for own in ("backoff", "bdeu"))
    assert (backed_off.network_.edges, backed_off.score_) == (plain.network_.edges, plain.score_)
    assert backed_off.score(child) != plain.score(child)
    with pytest.raises(ValueError, match="smoothing must be"):
        learner(kind, smoothing="laplace").fit(child)

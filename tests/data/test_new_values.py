"""Values in new rows that are not quite the states of the network."""

import datetime

import numpy as np
import pandas as pd
import pytest
from builders import edges, every_learner, learner

from skbn import BayesianNetwork, BayesianNetworkClassifier, exceptions
from skbn.exceptions import IdentifierWarning, UnseenValueWarning

pytestmark = pytest.mark.filterwarnings("error")
DAYS = [datetime.date(2024, 1, 2), datetime.date(2024, 2, 1)]
Y = np.arange(40) % 2


def column(values):
    return pd.DataFrame({"x": [values[label] for label in Y]})


def classifier(states):
    return BayesianNetworkClassifier(random_state=0).fit(column(states), Y)


@pytest.mark.parametrize(
    ("states", "given"),
    [
        (["female", "male"], ["Female", "MALE"]),
        (["red", "dark blue"], [" red", "dark\u00a0 blue "]),
        (["caf\u00e9", "bar"], ["cafe\u0301", "bar"]),
    ],
)
@pytest.mark.filterwarnings("error")
def test_another_spelling_of_a_word_is_that_state(states, given):
    fitted = classifier(states)
    found = fitted.predict_proba(column(given))
    np.testing.assert_array_equal(found, fitted.predict_proba(column(states)))
    np.testing.assert_allclose(fitted.network_.query("class", {"x": given[0]}), found[0])


@pytest.mark.parametrize(
    ("states", "given"), [(["F", "M"], ["f", "m"]), (["1", "2"], ["1.0", "02"])]
)
def test_a_doubtful_spelling_is_matched_with_a_warning(states, given):
    fitted = classifier(states)
    with pytest.warns(UnseenValueWarning, match=f"'x'.*taken for {states[0]!r}") as caught:
        found = fitted.predict_proba(column(given))
    np.testing.assert_array_equal(found, fitted.predict_proba(column(states)))
    assert caught[0].filename == __file__
    with pytest.raises(ValueError, match="is not a state"):
        fitted.network_.query("class", {"x": given[0]})


@pytest.mark.parametrize(
    ("states", "given"),
    [
        ([1, 2], ["1", "2.0"]),
        (["1", "2"], [1.0, 2.0]),
        ([False, True], ["False", "TRUE"]),
        (DAYS, ["2024-01-02", "2024-02-01"]),
        (DAYS, pd.to_datetime(DAYS)),
        (pd.to_datetime(DAYS), DAYS),
        (pd.to_datetime(DAYS), ["2024-01-02 00:00", "2024-02-01"]),
    ],
)
def test_another_type_is_simply_matched(states, given):
    fitted = classifier(states)
    assert fitted.score(column(given), Y) == 1
    assert fitted.network_.query("class", {"x": given[1]}).idxmax() == 1


def test_numbers_match_the_text_of_a_bif(tmp_path):
    frame = column([3, 4]).assign(y=Y)
    network = learner("ekga").fit(frame).network_
    network.save(tmp_path / "numbers.bif")
    loaded = BayesianNetwork.load(tmp_path / "numbers.bif")
    np.testing.assert_array_equal(loaded.score_samples(frame), network.score_samples(frame))


@pytest.mark.parametrize(
    ("states", "given", "message"),
    [
        (["female", "male"], ["F", "M"], "mostly holds.*'F', 'M'"),
        ([1, 2], [10, 20], "mostly holds"),
        (DAYS, ["01/02/2024", "02/01/2024"], "mostly holds.*'01/02/2024'"),
        ([1, 2], ["x", 2], "'x', but its states are of another type"),
        (["1", "1.0"], [1, 1], "several of its states"),
    ],
)
def test_what_cannot_be_matched_is_summed_out_with_a_warning(states, given, message):
    fitted = classifier(states)
    with pytest.warns(UnseenValueWarning, match=message):
        np.testing.assert_allclose(fitted.predict_proba(column(given))[0], 0.5)


@every_learner
def test_a_rare_new_value_stays_quiet_and_a_fraction_does_not(kind, asia):
    numbers = (asia == "yes") * 1
    fitted, first = learner(kind).fit(numbers), numbers.index == 0
    new, blank = (numbers.assign(tub=numbers["tub"].mask(first, cell)) for cell in (7, np.nan))
    assert fitted.score_samples(new)[0] == fitted.score_samples(blank)[0]
    with pytest.warns(UnseenValueWarning, match=r"'tub' holds 0.5.*continuous"):
        fitted.score(new.replace(7, 0.5))


@every_learner
@pytest.mark.parametrize("n_repeats", [2, 150])
def test_an_identifier_with_a_repeated_value_is_still_one(kind, n_repeats, child):
    names = ["unknown" if row < n_repeats else f"p{row}" for row in range(len(child))]
    fitted = learner(kind).fit(child.assign(id=names))
    assert fitted.network_.parents == learner(kind).fit(child).network_.parents
    with pytest.warns(IdentifierWarning, match="'id'.*holds all its values"):
        kept = learner(kind).fit(child.assign(id=pd.Categorical(names)))
    assert edges(kept) == edges(fitted)


def test_every_warning_can_be_caught_as_the_released_ones_were():
    classes = [getattr(exceptions, name) for name in exceptions.__all__]
    assert all(issubclass(own, exceptions.SkbnWarning) for own in classes)
    assert issubclass(exceptions.SkbnWarning, UserWarning)

"""Doubly robust effects. The benchmarks measure the coverage over hundreds of trials."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, ndtr
from sklearn.base import clone

from skbn import BootstrapStructureEstimator, EffectEstimator
from skbn.exceptions import EffectWarning
from skbn.plot import EffectDisplay

pytestmark = pytest.mark.filterwarnings("error")


def fit(frame, sample_weight=None, groups=None, **options):
    options = {"adjust_for": list(frame.columns[:-2]), "random_state": 0} | options
    return EffectEstimator("treated", "outcome", **options).fit(frame, sample_weight, groups)


def holds(found, truth):
    return found["lower"].iloc[-1] < truth < found["upper"].iloc[-1]


def half_width(found):
    return (found["upper"] - found["lower"]).iloc[-1] / 2


def make_study(n_rows=1500, seed=0, pull=1.0):
    """The treatment adds 1 for women and 3 for men, and goes to men and to the frail."""
    rng = np.random.default_rng(seed)
    frailty, sex = rng.normal(size=n_rows), rng.choice(["f", "m"], n_rows)
    treated = rng.random(n_rows) < expit(pull * (frailty + 2 * (sex == "m") - 1))
    outcome = rng.normal(treated * (1 + 2 * (sex == "m")) - 2 * frailty)
    return pd.DataFrame({"frailty": frailty, "sex": sex, "treated": treated, "outcome": outcome})


@pytest.fixture(scope="module")
def study():
    return make_study()


@pytest.fixture(scope="module")
def model(study):
    return fit(study)


def test_twenty_weak_confounders_leave_no_bias():
    found = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.normal(size=(1000, 20)))
        treated = rng.random(1000) < expit(0.2 * X.sum(axis=1))
        outcome = rng.normal(treated + 0.15 * X.sum(axis=1))
        found.append(fit(X.assign(treated=treated, outcome=outcome)).effect_)
    assert pd.concat(found)["effect"].mean() == pytest.approx(1, abs=0.06)
    assert sum(holds(each, 1) for each in found) >= 8


def test_without_covariates_it_is_the_difference_of_means_with_its_usual_interval():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"treated": np.arange(400) % 2, "outcome": rng.normal(size=400)})
    frame["outcome"] += 0.2 * frame["treated"]
    found, arms = fit(frame).effect_, frame.groupby("treated")["outcome"]
    assert (list(found), list(found.index)) == (["effect", "lower", "upper"], ["mean"])
    assert found["effect"].item() == pytest.approx(arms.mean().diff()[1], abs=0.005)
    assert half_width(found) == pytest.approx(1.97 * np.hypot(*arms.sem()), rel=0.03)


def test_a_rare_outcome_has_a_risk_difference_and_a_ratio_as_in_a_table_of_counts():
    counts = pd.DataFrame({"treated": [0, 0, 1, 1], "outcome": ["well", "ill"] * 2})
    weights = np.array([97, 3, 94, 6]) * 10**5
    model = fit(counts, weights)
    assert model.effect_.loc["ill", "effect"] == pytest.approx(0.03, abs=1e-5)
    ratio, reach = model.effect(ratio=True).loc["ill"], 1.96 * np.sqrt(1 / 3e5 + 1 / 6e5 - 2e-7)
    np.testing.assert_allclose(np.log(ratio / 2), [0, -reach, reach], atol=1e-4)
    few = fit(counts.loc[counts.index.repeat([194, 6, 188, 12])]).effect_.loc["ill"]
    np.testing.assert_allclose(few, [0.03, -0.011, 0.071], atol=0.003)


@pytest.mark.parametrize("dtype", ["float", "Int64"])
def test_an_outcome_of_zeros_and_ones_has_a_risk_ratio_even_if_some_are_missing(dtype):
    counts = pd.DataFrame({"treated": [0, 0, 1, 1, 0], "outcome": [0, 1, 0, 1, None]})
    rows = counts.astype({"outcome": dtype}).loc[counts.index.repeat([180, 20, 160, 40, 9])]
    assert fit(rows).effect(ratio=True).loc[1, "effect"] == pytest.approx(2, abs=0.1)


def test_it_gives_the_effect_for_all_the_treated_a_subgroup_and_each_row(study, model):
    own = 1 + 2 * (study["sex"] == "m")
    assert holds(model.effect_, own.mean())
    of_treated = fit(study, population="treated").effect_
    assert holds(of_treated, own[study["treated"]].mean())
    assert not holds(of_treated, own.mean())
    assert holds(of_women := model.effect(study["sex"] == "f"), 1)
    assert half_width(of_women) < 0.3
    assert np.abs(model.predict(study[["sex", "frailty"]]) - own).mean() < 0.2
    assert model.predict(pd.DataFrame({"sex": ["m"], "frailty": [None]})) == pytest.approx(
        3, abs=0.3
    )


def test_the_baseline_among_words_is_recognised_or_named(study):
    assert holds(
        fit(study.assign(treated=np.where(study["treated"], "drug", "placebo"))).effect_, 2
    )
    with pytest.warns(EffectWarning, match="that of 'old' in place of 'new'"):
        fit(study.assign(treated=np.where(study["treated"], "new", "old")))


def test_the_checks_show_the_imbalance_that_weighting_removes(study, model):
    checks, means = model.diagnostics_, study.groupby("treated")["frailty"].mean()
    assert checks.balance.loc["frailty", "before"] == pytest.approx(
        (means[True] - means[False]) / study["frailty"].std(), rel=0.01
    )
    assert (checks.balance["after"] < 0.12).all()
    assert (checks.effective_sample_size / study["treated"].value_counts()).between(0.3, 0.9).all()
    assert checks.overlap > 0.99


def test_a_confounder_of_the_robustness_value_would_explain_the_effect_away():
    rng = np.random.default_rng(0)
    hidden, first, second = rng.normal(size=(3, 3000))
    # It explains half of the treatment, and half of the outcome given that.
    frame = pd.DataFrame({"treated": hidden + first, "outcome": hidden + second * 0.5**0.5})
    model = fit(frame)
    assert holds(model.effect_, 0.5)
    assert model.diagnostics_.robustness_value == pytest.approx(0.5, abs=0.1)


def test_poor_overlap_widens_the_interval_or_is_refused(model):
    with pytest.warns(EffectWarning, match="overlap is poor"):
        poor = fit(make_study(pull=5))
    assert holds(poor.effect_, 2)
    assert half_width(poor.effect_) > 3 * half_width(model.effect_)
    frame = make_study().assign(treated=lambda rows: rows["frailty"] > -1)
    with pytest.raises(ValueError, match=r"overlap is poor.*'frailty'"):
        fit(frame)


def test_a_dose_has_its_curve():
    rng = np.random.default_rng(0)
    age = rng.normal(size=1500)
    dose = age / 2 + rng.uniform(0, 4, 1500)
    frame = pd.DataFrame({"age": age, "treated": dose, "outcome": rng.normal(dose**2 - 3 * age)})
    assert holds(fit(frame, values=(1, 3)).effect_, 8)
    model = fit(frame)
    assert holds(model.effect_, sum(model.values_))
    assert model.diagnostics_.balance.loc["age"].tolist() == pytest.approx([0.4, 0], abs=0.06)
    curve = EffectDisplay.from_estimator(model).curve
    np.testing.assert_allclose(curve["estimate"], curve.index**2 - 3 * age.mean(), atol=0.3)
    assert (curve["lower"] < curve["upper"]).all()


def test_a_treatment_and_an_outcome_can_have_many_states(study):
    rng = np.random.default_rng(1)
    plan = pd.cut(rng.normal(study["frailty"] / 2), [-9, -0.5, 0.5, 9], labels=list("abc"))
    score = rng.normal(study["frailty"] + (plan == "c"))
    frame = study.assign(treated=plan, outcome=pd.cut(score, [-9, 0, 1, 9], labels=list("xyz")))
    with pytest.raises(ValueError, match="Pass two of them"):
        fit(frame)
    model = fit(frame, values=("a", "c"))
    spread = np.sqrt(1 + study["frailty"].var())
    assert model.effect_.loc["z", "effect"] == pytest.approx(0.5 - ndtr(-1 / spread), abs=0.08)
    assert model.effect_["effect"].sum() == pytest.approx(0, abs=1e-9)
    assert model.predict(frame).shape == (1500, 3)
    assert list(EffectDisplay.from_estimator(model, state="x").curve.index) == list("abc")


def test_missing_values_are_imputed_and_widen_the_interval(study, model):
    holed = study.mask(np.random.default_rng(1).random(study.shape) < [0.3, 0.1, 0.02, 0.02])
    found = fit(holed).effect_
    assert found["effect"].item() == pytest.approx(model.effect_["effect"].item(), abs=0.2)
    assert 1 < half_width(found) / half_width(model.effect_) < 3


def test_weights_set_the_population_whatever_their_scale(study):
    weights = np.where(study["sex"] == "m", 2.5, 0.625)
    weights[:10] = 0
    model = fit(study, weights)
    assert holds(model.effect_, 2.6)
    assert holds(model.effect(study["sex"] == "f"), 1)
    np.testing.assert_allclose(fit(study, weights / 1000).effect_, model.effect_, rtol=1e-3)


def test_groups_give_the_interval_of_one_row_each():
    people = make_study(200)
    visits, groups = people.loc[people.index.repeat(8)], np.arange(200).repeat(8)
    expected = half_width(fit(people).effect_)
    assert half_width(fit(visits, groups=groups).effect_) == pytest.approx(expected, rel=0.25)


def test_groups_keep_false_edges_out_of_the_bootstrap():
    rng, groups = np.random.default_rng(0), np.arange(100).repeat(10)
    frame = pd.DataFrame(rng.integers(3, size=(100, 5))[groups]).assign(a=rng.random(1000) < 0.5)
    frame["b"] = frame["a"] ^ (rng.random(1000) < 0.2)
    bootstrap = BootstrapStructureEstimator(n_resamples=10, random_state=0)
    assert len(bootstrap.fit(frame).network_.edges) > 3
    edges = bootstrap.fit(frame, groups=groups.astype(str)).network_.edges
    assert list(map(set, edges)) == [{"a", "b"}]


def test_it_is_seeded_and_survives_cloning_and_pickling(study, model):
    pd.testing.assert_frame_equal(clone(model).fit(study).effect_, model.effect_)
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(model)).predict(study), model.predict(study)
    )


def test_an_outcome_of_dates_has_an_effect_in_days(study):
    days = pd.to_timedelta((10 * study["outcome"]).round(), "D")
    found = fit(study.assign(outcome=pd.Timestamp("2024-01-01") + days)).effect_
    assert holds(found, pd.Timedelta(days=20))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"adjust_for": "sex"}, "must be a list"),
        ({"adjust_for": ["sexe"]}, "Did you mean 'sex'"),
        ({"adjust_for": ["outcome"]}, "not be in adjust_for"),
        ({"values": (True, True)}, "two different values"),
        ({"values": (False, "often")}, "'often' is not a state"),
        ({"population": "some"}, "population"),
        ({"level": 95}, "level"),
        ({"groups": [1, 2]}, "a label for each"),
        ({"groups": np.arange(1500) % 3}, "10 or more"),
    ],
)
def test_a_bad_question_names_its_fault(options, message, study):
    with pytest.raises((ValueError, TypeError), match=message):
        fit(study, **options)


def test_too_few_rows_are_refused(study, model):
    with pytest.raises(ValueError, match="in under 5 rows"):
        fit(study.assign(treated=study.index < 3))
    with pytest.raises(ValueError, match="'outcome' must have two or more"):
        fit(study.assign(outcome=1.5))
    with pytest.raises(ValueError, match="subgroup needs 5"):
        model.effect(study["treated"])
    with pytest.raises(ValueError, match="no risk ratio"):
        model.effect(ratio=True)

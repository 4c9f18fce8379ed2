"""A program that was written against a release keeps working."""

import inspect
import json
import pkgutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import skbn

DATA = Path(__file__).parent / "data"
# One line for each public name. "=" marks a parameter that has a default.
RELEASED = (DATA / "released-interface.txt").read_text().splitlines()
# What the release gave for some rows, after it had loaded each of the files that it saved.
ANSWERS = json.loads((DATA / "7cd0860-answers.json").read_text())
SHARED_ATTRIBUTES = "dag_ network_ score_ history_ n_iter_ n_features_in_ feature_names_in_"
OWN_ATTRIBUTES = {
    skbn.AESLGAStructureEstimator: "",
    skbn.BootstrapStructureEstimator: "edge_strength_",
    skbn.EKGABNStructureEstimator: "",
    skbn.HillClimbStructureEstimator: "",
    skbn.K2StructureEstimator: "order_",
    skbn.MMHCStructureEstimator: "skeleton_",
    skbn.MWSTStructureEstimator: "",
    skbn.TANStructureEstimator: "class_column_",
}


@pytest.mark.parametrize("line", RELEASED, ids=lambda line: line.partition("(")[0])
def test_every_released_call_still_binds(line):
    path, is_callable, listed = line.partition("(")
    found = pkgutil.resolve_name(path)
    if not is_callable:
        return
    parameters = [p for p in inspect.signature(found).parameters.values() if p.name != "self"]
    released = [name for name in listed.removesuffix(")").split(", ") if name]
    n_positional = next((i for i, name in enumerate(released) if name[0] == "*"), len(released))
    positional = [p.name for p in parameters if p.kind == p.POSITIONAL_OR_KEYWORD]
    assert positional[:n_positional] == [name.strip("=") for name in released[:n_positional]]
    assert {name.strip("*=") for name in released if name != "*"} <= {p.name for p in parameters}
    needed = {p.name for p in parameters if p.default is p.empty and p.kind != p.VAR_KEYWORD}
    assert needed <= set(released)


@pytest.mark.parametrize("cls", OWN_ATTRIBUTES)
@pytest.mark.parametrize("varies", [True, False])
def test_every_released_fitted_attribute_is_set(cls, varies, asia):
    fitted = cls().fit(asia.head(100 if varies else 1))
    wanted = f"{SHARED_ATTRIBUTES} {OWN_ATTRIBUTES[cls]}".split()
    assert [name for name in wanted if not hasattr(fitted, name)] == []


@pytest.mark.parametrize(
    ("cls", "attributes"),
    [
        (skbn.BayesianNetworkClassifier, "classes_ network_"),
        (skbn.MarkovBlanketSelector, "support_"),
    ],
)
def test_the_supervised_estimators_keep_theirs(cls, attributes, asia):
    fitted = cls().fit(asia.drop(columns="dysp"), asia["dysp"])
    wanted = f"structure_ n_features_in_ feature_names_in_ {attributes}".split()
    assert [name for name in wanted if not hasattr(fitted, name)] == []


@pytest.mark.parametrize("name", ANSWERS["log_likelihoods"])
def test_a_file_that_the_release_saved_gives_its_answers(name):
    cls = skbn.DiscreteNetwork if "binned" in name else skbn.ConditionalGaussianNetwork
    found = cls.load(DATA / name).score_samples(pd.DataFrame(ANSWERS["rows"]))
    np.testing.assert_allclose(found, ANSWERS["log_likelihoods"][name], rtol=1e-12)

"""What a release saved opens, and gives the numbers that it gave there."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from skbn import BayesianNetwork

DATA = Path(__file__).parents[1] / "data"
# Each file is named after the commit that wrote it, and these are that commit's own answers.
ANSWERS = json.loads((DATA / "released-answers.json").read_text())


@pytest.mark.parametrize("name", ANSWERS["log_likelihoods"])
def test_a_released_file_gives_its_likelihoods_also_once_it_is_saved_again(name, tmp_path):
    network, rows = BayesianNetwork.load(DATA / name), pd.DataFrame(ANSWERS["rows"])
    network.save(tmp_path / "again.json")
    for opened in network, BayesianNetwork.load(tmp_path / "again.json"):
        found = opened.score_samples(rows)
        np.testing.assert_allclose(found, ANSWERS["log_likelihoods"][name], rtol=1e-12)

import os

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from skbn import BayesianNetwork, datasets

os.environ["MPLBACKEND"] = "Agg"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# Each of two workers starts on other kernels, so that neither compiles what the other does. The
# longest files follow, so that both end together.
FIRST_FILES = ["ekga", "kernels_posteriors", "gaussian_network", "kernels_scoring"]
FIRST_FILES += ["kernels_inference", "kernels_gaussian", "sklearn", "examples", "processes"]


def pytest_collection_modifyitems(items):
    ranks = {f"test_{name}": rank for rank, name in enumerate(FIRST_FILES)}
    items.sort(key=lambda item: ranks.get(item.path.stem, len(ranks)))


@pytest.fixture(autouse=True, scope="session")
def _one_blas_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture
def asia():
    return datasets.sample_network("asia", 2000, random_state=0)[0].astype(str)


@pytest.fixture
def child():
    """Twenty variables: too many for the exact order, so the genetic search decides."""
    return datasets.sample_network("child", 400, random_state=0)[0].astype(str)


@pytest.fixture(scope="session")
def alarm_network():
    return datasets.load_network("alarm")


@pytest.fixture
def load(tmp_path):
    def write_and_load(content):
        (tmp_path / "file").write_bytes(content.encode() if isinstance(content, str) else content)
        return BayesianNetwork.load(tmp_path / "file")

    return write_and_load


@pytest.fixture
def never_repeating(monkeypatch):
    """Have whole weights kept as weights, as they are in a large table."""
    monkeypatch.setattr("skbn._data.table._MOST_REPEATS", 0)
    monkeypatch.setattr("skbn._data.table._CELLS_ALWAYS_AFFORDABLE", 0)

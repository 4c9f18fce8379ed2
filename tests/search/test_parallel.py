from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pandas as pd
import pytest
from builders import LEARNERS, edges, learner
from distributed import Client, LocalCluster, get_task_stream
from joblib import Parallel, delayed, parallel_config
from sklearn.model_selection import GridSearchCV

from skbn import datasets


def test_fits_side_by_side_equal_fits_alone(child):
    estimators = [learner(kind, n_jobs=2) for kind in LEARNERS]
    in_processes = Parallel(2)(delayed(estimator.fit)(child) for estimator in estimators)
    with ThreadPoolExecutor(4) as pool:
        in_threads = list(pool.map(lambda estimator: estimator.fit(child), estimators))
    alone = [edges(learner(kind).fit(child)) for kind in LEARNERS]
    assert list(map(edges, in_threads)) == list(map(edges, in_processes)) == alone


@pytest.mark.parametrize("backend", ["loky", "multiprocessing", "sequential"])
def test_other_backends_give_the_same_graph(backend, child):
    with parallel_config(backend=backend):
        fitted = learner("ekga", n_jobs=2).fit(child)
    assert edges(fitted) == edges(learner("ekga").fit(child))


@pytest.fixture(scope="module")
def client():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with (
        LocalCluster(
            processes=True, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}, **options
        ) as cluster,
        Client(cluster) as connected,
    ):
        yield connected


@contextmanager
def on_cluster(client, function):
    with parallel_config(backend="dask"), get_task_stream(client) as record:
        yield
    workers = {task["worker"] for task in record.data if function in str(task["key"])}
    assert workers == set(client.scheduler_info()["workers"])


def count_tables_received(dask_worker):
    kinds = ("Objective", "Table")
    return sum(
        event[1] == "receive-from-scatter" or event[1] == "receive-dep"
        for event in dask_worker.state.log
        if str(event[0]).startswith(kinds)
    )


def test_pool_scoring_runs_on_the_cluster_and_the_table_travels_once(client):
    frame = datasets.sample_network("andes", 2000, random_state=0)[0]
    before = client.run(count_tables_received)
    with on_cluster(client, "search_beam"):
        fitted = learner("ekga").fit(frame)
    assert edges(fitted) == edges(learner("ekga").fit(frame))
    assert [
        count - before[worker] for worker, count in client.run(count_tables_received).items()
    ] == [1, 1]


def test_resamples_run_on_the_cluster_and_the_table_travels_once(client, child):
    estimator = learner("bootstrap").set_params(structure=learner("ekga"), n_resamples=16)
    before = client.run(count_tables_received)
    with on_cluster(client, "_learn_resample"):
        strengths = estimator.fit(child).edge_strength_
    pd.testing.assert_frame_equal(strengths, estimator.fit(child).edge_strength_)
    assert [
        count - before[worker] for worker, count in client.run(count_tables_received).items()
    ] == [1, 1]


def test_a_grid_search_runs_on_the_cluster(client, child):
    search = GridSearchCV(learner("ekga"), {"max_parents": [1, 2, 3]}, cv=3)
    with on_cluster(client, "_fit_and_score"):
        scores = search.fit(child).cv_results_["mean_test_score"].tolist()
    assert scores == search.fit(child).cv_results_["mean_test_score"].tolist()

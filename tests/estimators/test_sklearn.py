import numpy as np
import pytest
import sklearn
from builders import LEARNERS, learner
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer
from sklearn.utils import estimator_checks

import skbn

pytestmark = pytest.mark.filterwarnings("ignore")
KERNEL_TRANSFORMERS = [
    skbn.KernelICA(),
    skbn.KernelICA(contrast="conditional"),
    skbn.KernelFisherDiscriminant(),
]
ESTIMATORS = [
    *map(learner, LEARNERS),
    learner("ekga", missing="error"),
    learner("ekga", continuous_model="gaussian"),
    skbn.FixedStructureEstimator([]),
    skbn.BayesianNetworkClassifier(),
    skbn.MarkovBlanketSelector(),
    skbn.BayesianNetworkRegressor(),
    skbn.BayesianNetworkImputer(),
    *KERNEL_TRANSFORMERS,
    skbn.KernelICA(3, contrast="hsic", eigen_solver="low_rank"),
    skbn.ClassConditionalICA(),
]


def list_expected_failures(estimator):
    if sklearn.__version__.startswith("1.6.") and getattr(estimator, "missing", None) == "error":
        return {
            "check_positive_only_tag_during_fit": "It fails on its own integers, before any fit."
        }
    if repr(estimator) in map(repr, KERNEL_TRANSFORMERS[1:]):
        reason = "With labels, fit_transform holds each row out, and so differs from transform."
        return dict.fromkeys(
            ["check_transformer_general", "check_transformer_data_not_an_array"], reason
        )
    return {}


@estimator_checks.parametrize_with_checks(ESTIMATORS, expected_failed_checks=list_expected_failures)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("transformer", [*KERNEL_TRANSFORMERS, skbn.BayesianNetworkImputer()])
@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_global_output_transform_pandas",
    ],
)
def test_feature_name_checks(transformer, check):
    getattr(estimator_checks, check)(type(transformer).__name__, transformer)


def test_grid_search_in_two_processes_over_the_genetic_algorithm(asia):
    search = GridSearchCV(
        learner("ekga"), {"max_parents": [0, 2], "population_size": [4, 8]}, cv=2, n_jobs=2
    )
    assert search.fit(asia).best_params_["max_parents"] == 2


def test_grid_search_in_two_processes_over_the_kernel():
    pipeline = make_pipeline(skbn.KernelICA(5, random_state=0), GaussianNB())
    search = GridSearchCV(pipeline, {"kernelica__gamma": [1e3, 0.1]}, n_jobs=2).fit(
        *load_iris(return_X_y=True)
    )
    assert search.best_params_["kernelica__gamma"] == 0.1


def test_a_discretiser_feeds_a_structure_learner():
    X = load_iris(as_frame=True).data.sample(frac=1, random_state=0)
    binner = KBinsDiscretizer(3, encode="ordinal", strategy="uniform")
    pipeline = make_pipeline(binner, learner("ekga")).set_output(transform="pandas")
    assert np.isfinite(cross_val_score(pipeline, X)).all()
    assert list(pipeline.fit(X)[-1].dag_.nodes) == list(X)


@pytest.mark.parametrize(
    "wrapper",
    [
        skbn.BayesianNetworkClassifier,
        skbn.MarkovBlanketSelector,
        skbn.BootstrapStructureEstimator,
        skbn.BayesianNetworkRegressor,
        skbn.BayesianNetworkImputer,
    ],
)
def test_nested_parameters_work_on_the_default_structure(wrapper):
    assert wrapper().get_params()["structure__max_parents"] == "auto"
    assert wrapper().set_params(structure__max_parents=2).structure.max_parents == 2
    assert wrapper().structure is None

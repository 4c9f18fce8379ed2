"""What `KernelICA` gives without labels: a few components, each near normal."""

import numpy as np
import pytest
from scipy import stats
from sklearn.datasets import load_breast_cancer, load_digits, make_blobs
from sklearn.model_selection import cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from skbn import BayesianNetworkClassifier, KernelICA

X, Y = load_breast_cancer(return_X_y=True)


def fit(**parameters):
    return KernelICA(5, random_state=0, **parameters).fit(X, Y)


def test_the_scores_are_the_normal_quantiles_of_the_components_ranks():
    scores, raw = fit().transform(X), fit(output_distribution=None).transform(X)
    expected = stats.norm.ppf((stats.rankdata(raw, axis=0) - 0.5) / len(X))
    np.testing.assert_array_equal(scores.argsort(axis=0), raw.argsort(axis=0))
    assert np.abs(scores - expected).mean() < 0.02
    assert np.abs(fit().transform(100 * X)).max() <= 3


@pytest.mark.parametrize(
    ("parameters", "meant"),
    [({}, "normal"), ({"kernel": "linear"}, None), ({"contrast": "conditional"}, None)],
)
def test_auto_maps_only_a_nonlinear_kernel_without_labels(parameters, meant):
    found = fit(**parameters).transform(X)
    for option in "normal", None:
        given = fit(output_distribution=option, **parameters).transform(X)
        assert np.array_equal(found, given) == (option == meant)
    with pytest.raises(ValueError, match="output_distribution"):
        fit(output_distribution="uniform")


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_the_inverse_undoes_the_map(kernel):
    mapped, raw = (fit(kernel=kernel, output_distribution=option) for option in ("normal", None))
    np.testing.assert_allclose(
        mapped.inverse_transform(mapped.transform(X)), raw.inverse_transform(raw.transform(X))
    )


def test_tied_rows_get_one_score_whatever_rows_come_with_them():
    table = np.vstack([X[:200], np.tile(X[200], (300, 1))])
    fitted = KernelICA(4, random_state=0).fit(table)
    found = fitted.transform(table)
    np.testing.assert_allclose(
        found[200:], fitted.transform(table[[200]]).repeat(300, 0), atol=1e-9
    )
    assert np.abs(found.mean(axis=0)).max() < 0.1


def test_more_groups_get_more_components():
    few, many = (
        KernelICA(random_state=0).fit(make_blobs(800, 50, centers=count, random_state=0)[0])
        for count in (3, 40)
    )
    assert (few.n_components_ <= 16, many.n_components_) == (True, 39)


@pytest.mark.parametrize("load", [load_breast_cancer, load_digits])
def test_naive_bayes_is_less_sure_than_on_the_columns(load):
    table, labels = (part[:600] for part in load(return_X_y=True))
    plain, mapped = (
        -cross_validate(model, table, labels, scoring="neg_log_loss")["test_score"].mean()
        for model in (GaussianNB(), make_pipeline(KernelICA(random_state=0), GaussianNB()))
    )
    assert mapped < plain / 2


def test_the_components_suit_the_network_classifier_too():
    network, bayes = (
        make_pipeline(KernelICA(random_state=0), model).fit(X[::3], Y[::3]).score(X[1::3], Y[1::3])
        for model in (BayesianNetworkClassifier(random_state=0), GaussianNB())
    )
    assert network > bayes - 0.05


def test_components_that_would_shrink_on_new_rows_are_left_out_with_a_warning():
    labels = np.arange(100) % 2
    table, new = np.random.default_rng(0).normal(size=(2, 100, 3000))
    for part in table, new:
        part[:, :100] += labels[:, None]
    with pytest.warns(UserWarning, match=r"only about \d+% of the spread.*too many columns"):
        fitted = make_pipeline(KernelICA(random_state=0), GaussianNB()).fit(table, labels)
    assert fitted[0].n_components_ == 1
    assert fitted.score(new, labels) > 0.9


def test_auto_turns_further_from_the_principal_axes_the_more_rows_there_are():
    def measure_skew(n_rows, n_components):
        table = np.random.default_rng(0).normal(size=(n_rows, 6))
        ica = KernelICA(n_components, output_distribution=None, random_state=0)
        return np.abs(stats.skew(ica.fit_transform(table))).mean()

    few, many = (measure_skew(rows, "auto") / measure_skew(rows, 16) for rows in (150, 10_000))
    assert few < 0.7 < many

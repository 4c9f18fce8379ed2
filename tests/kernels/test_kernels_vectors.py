import numba
import numpy as np
from scipy.special import gammaln

from skbn._kernels import vectors


@numba.njit
def exp_of(rows):
    out = np.empty_like(rows)
    for row in range(len(rows)):
        vectors.store(out, row, vectors.exp(vectors.load(rows, row)))
    return out


@numba.njit
def log_of(rows):
    out = np.empty_like(rows)
    for row in range(len(rows)):
        vectors.store(out, row, vectors.log(vectors.load(rows, row)))
    return out


@numba.njit
def log_gamma_of(rows, least):
    out = np.empty_like(rows)
    for row in range(len(rows)):
        vectors.store(out, row, vectors.log_gamma(vectors.load(rows, row), least))
    return out


@numba.njit
def largest_and_sum_of(rows, row):
    vector = (2.0 - vectors.load(rows, row)) * vectors.spread(3.0) / 4.0 + 1.0
    return vectors.largest(vector), vectors.add_up(vector)


def test_exp_keeps_its_stated_error():
    rows = np.append(-np.geomspace(1e-9, 1e15, 7998), [0.0, -np.inf]).reshape(-1, 8)
    np.testing.assert_allclose(exp_of(rows), np.exp(rows), rtol=1e-8, atol=1e-30)


def test_log_keeps_its_stated_error():
    rows = np.geomspace(1e-30, 1e30, 8000).reshape(-1, 8)
    np.testing.assert_allclose(log_of(rows), np.log(rows), rtol=0, atol=1e-13)


def test_log_gamma_keeps_its_stated_error_with_and_without_the_shift():
    for least in 1e-25, 4.0:
        rows = np.geomspace(least, 1e16, 8000).reshape(-1, 8)
        np.testing.assert_allclose(log_gamma_of(rows, least), gammaln(rows), rtol=1e-13, atol=1e-8)


def test_arithmetic_and_reductions_use_every_entry():
    rows = np.array([np.roll(np.arange(8.0) ** 2, shift) + shift for shift in range(8)])
    for row, expected in enumerate((2 - rows) * 3 / 4 + 1):
        assert largest_and_sum_of(rows, row) == (expected.max(), expected.sum())

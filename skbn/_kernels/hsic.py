"""Pairwise HSIC of signals, through a few Fourier features of a Gaussian kernel."""

import math

import numpy as np

from skbn._kernels.jit import Array, Out, helper, kernel, lean_kernel

N_FREQUENCIES = 5  # the kernel's spectrum has little weight beyond the last
# The frequencies are 0.4, 1.2, ..., 3.6: the midpoint rule for the Gaussian's spectrum.
_SPACING = 0.8
_BANDWIDTH = 0.5  # narrower sees finer dependence, but needs more frequencies and more rows
FREQUENCIES = _SPACING * (np.arange(N_FREQUENCIES) + 0.5)
_AMPLITUDES = np.exp(-((_BANDWIDTH * FREQUENCIES) ** 2) / 4)


@helper
def _write_features(
    value: float,
    out: Out,  # float64 (2 * N_FREQUENCIES or more,)
) -> None:
    """Write weighted cosines, then sines, from one angle and its multiples."""
    cosine, sine = math.cos(_SPACING * value / 2), math.sin(_SPACING * value / 2)
    step_cosine, step_sine = cosine * cosine - sine * sine, 2 * sine * cosine
    for index in range(N_FREQUENCIES):
        out[index], out[N_FREQUENCIES + index] = (
            _AMPLITUDES[index] * cosine,
            _AMPLITUDES[index] * sine,
        )
        cosine, sine = (
            cosine * step_cosine - sine * step_sine,
            sine * step_cosine + cosine * step_sine,
        )


@lean_kernel
def fourier_features(
    signals: Array,  # float64 (rows, signals)
    out: Out,  # float64 (rows, signals, 2 * N_FREQUENCIES): the features of each value
) -> None:
    for row in range(signals.shape[0]):
        for column in range(signals.shape[1]):
            _write_features(signals[row, column], out[row, column])


@kernel
def measure_rotations(
    first: Array,  # float64 (rows,): one signal
    second: Array,  # float64 (rows,): the other
    angles: Array,  # float64 (angles,): in radians
    out: Out,  # float64 (angles,)
) -> None:
    """Write the HSIC of two signals after rotating them by each angle."""
    width = 2 * N_FREQUENCIES
    left, right = np.zeros(width + 1), np.zeros(width + 1)
    left[width] = right[width] = 1.0  # so that the last row and column of the moments are means
    for index in range(len(angles)):
        cosine, sine = math.cos(angles[index]), math.sin(angles[index])
        moments = np.zeros((width + 1, width + 1))
        for row in range(len(first)):
            _write_features(cosine * first[row] + sine * second[row], left)
            _write_features(cosine * second[row] - sine * first[row], right)
            for i in range(width + 1):
                for j in range(width + 1):
                    moments[i, j] += left[i] * right[j]
        out[index] = 0.0
        for i in range(width):
            for j in range(width):
                covariance = moments[i, j] - moments[i, width] * moments[width, j] / len(first)
                out[index] += (covariance / len(first)) ** 2

"""What ICA minimises over rotations of white signals.

A contrast maps signals of shape (rows, components), and each row's share of the weight, to a loss
and to a function that gives its gradient and a curvature for each plane of rotation. The solver
asks for those only once it accepts a step.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from skbn._decomposition.blocks import split_rows
from skbn._kernels.hsic import FREQUENCIES, N_FREQUENCIES, fourier_features
from skbn._kernels.jit import Array

Derivatives = Callable[[], tuple[Array, Array]]
Contrast = Callable[[Array, Array], tuple[float, Derivatives]]
# G minus its mean under a standard normal, and a function that gives G' and G''.
_Shape = Callable[[Array], tuple[Array, Callable[[], tuple[Array, Array]]]]


def _skew(y: Array) -> tuple[Array, Callable[[], tuple[Array, Array]]]:
    squares = y * y
    return squares * y / 3, lambda: (squares, 2 * y)


def _cube(y: Array) -> tuple[Array, Callable[[], tuple[Array, Array]]]:
    squares = y * y
    return (squares * squares - 3) / 4, lambda: (squares * y, 3 * squares)


def _exp(y: Array) -> tuple[Array, Callable[[], tuple[Array, Array]]]:
    bell = np.exp(-y * y / 2)
    return np.sqrt(0.5) - bell, lambda: (y * bell, (1 - y * y) * bell)


def _logcosh(y: Array) -> tuple[Array, Callable[[], tuple[Array, Array]]]:
    slope = np.tanh(y)
    gaussian_mean = 0.3745672075
    return np.abs(y) - np.log1p(np.abs(slope)) - gaussian_mean, lambda: (slope, 1 - slope * slope)


def _non_gaussianity(shape: _Shape, signals: Array, shares: Array) -> tuple[float, Derivatives]:
    """Minus the sum of |E G(y) - E G(normal)|, whose stationary points are FastICA's."""
    values, slopes = shape(signals)
    departures = shares @ values

    def derivatives() -> tuple[Array, Array]:
        first, second = slopes()
        signs = np.where(departures > 0, -1.0, 1.0)
        weighted = signals * shares[:, None]
        moments = weighted.T @ first * signs
        curvature = (weighted * signals).T @ second * signs - moments.diagonal()
        return moments - moments.T, curvature + curvature.T

    return -float(np.abs(departures).sum()), derivatives


def _features(signals: Array) -> Array:
    features = np.empty((*signals.shape, 2 * N_FREQUENCIES))
    fourier_features(np.ascontiguousarray(signals), features)
    return features.reshape(len(signals), -1)


def _hsic(signals: Array, shares: Array) -> tuple[float, Derivatives]:
    """The sum over pairs of HSIC: the squared covariances of different signals' features."""
    (n_rows, count), width = signals.shape, 2 * N_FREQUENCIES
    chunks = list(split_rows(n_rows, count * width))
    mean, covariance = np.zeros(count * width), np.zeros((count * width,) * 2)
    for rows in chunks:
        features = _features(signals[rows])
        mean += shares[rows] @ features
        features *= np.sqrt(shares[rows])[:, None]
        covariance += features.T @ features
    covariance -= np.outer(mean, mean)
    covariance.reshape(count, width, count, width)[range(count), :, range(count)] = 0

    def derivatives() -> tuple[Array, Array]:
        moments = np.zeros((count, count))
        for rows in chunks:
            features = _features(signals[rows])
            shape = len(features), count, 2, N_FREQUENCIES
            pull, waves = ((features - mean) @ covariance).reshape(shape), features.reshape(shape)
            slopes = (pull[:, :, 1] * waves[:, :, 0] - pull[:, :, 0] * waves[:, :, 1]) @ FREQUENCIES
            moments += 2 * (signals[rows].T * shares[rows]) @ slopes
        return moments - moments.T, np.ones_like(moments)

    return float((covariance**2).sum() / 2), derivatives


def pull_towards(axes: Array, strength: float, contrast: Contrast) -> Contrast:
    """Return `contrast`, less `strength` times each signal's squared correlation with its axis."""

    def pulled(signals: Array, shares: Array) -> tuple[float, Derivatives]:
        loss, plain_derivatives = contrast(signals, shares)
        correlations = (signals.T * shares) @ axes
        kept = correlations.diagonal()

        def derivatives() -> tuple[Array, Array]:
            gradient, curvature = plain_derivatives()
            moments = -2 * strength * correlations * kept
            bends = 2 * strength * np.add.outer(kept**2, kept**2)
            return gradient + moments - moments.T, curvature + bends

        return loss - strength * float(kept @ kept), derivatives

    return pulled


CONTRASTS: dict[str, Contrast] = {
    "skew": partial(_non_gaussianity, _skew),
    "logcosh": partial(_non_gaussianity, _logcosh),
    "exp": partial(_non_gaussianity, _exp),
    "cube": partial(_non_gaussianity, _cube),
    "hsic": _hsic,
}

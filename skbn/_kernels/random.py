"""SplitMix64 hashing and random numbers: several times cheaper than a numpy generator."""

from typing import Any

import numpy as np

from skbn._kernels.jit import Array, InOut, as_int, helper

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


def new_streams(rng: np.random.Generator, count: int) -> Array:
    """Return `count` independent generator states, one per row."""
    return rng.bit_generator.random_raw((count, 1))


@helper
def mix(word: Any) -> Any:
    word += _GOLDEN_RATIO
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@helper
def uniform(stream: InOut) -> float:
    """Draw a number from [0, 1)."""
    stream[0] += _GOLDEN_RATIO
    return as_int(mix(stream[0]) >> np.uint64(11)) * 2.0**-53


@helper
def below(stream: InOut, bound: int) -> int:
    """Draw an integer from [0, bound)."""
    return int(uniform(stream) * bound)

"""What the kernels take from numba's private parts, and how they behave as Python."""

import importlib
import pkgutil

import numba
import numpy as np
import pytest
from numba.core.dispatcher import Dispatcher

from skbn import _kernels
from skbn._kernels import jit, random
from skbn._kernels.cache import ForgivingCache
from skbn._kernels.parent_sets import count_parents

needs_jit = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="Nothing is compiled.")


def compile_afresh(function, **options):
    return numba.njit(**jit._SHARED_OPTIONS | {"_nrt": False} | options)(function)


def index_in_every_way(vector, matrix, flags, start, stop, step, out):
    part = vector[start:stop]
    out[0], out[1], out[2] = len(part), len(vector[start:]), len(vector[:stop])
    for place in range(len(part)):
        out[3] += (place + 1) * part[place]
    for number in range(start, stop, step):
        out[4] = 3 * out[4] + number
    row = matrix[start % 3 - 3]
    out[5], out[6], out[7] = row[-1], matrix[np.uint32(1), stop % 4 - 4], matrix.shape[-1]
    for entry in row[start:stop]:
        out[8] = 2 * out[8] + entry
    flags[stop % 2 - 2] = start < stop
    out[9] = flags[0] + 2 * flags[1]


@needs_jit
def test_indices_slices_and_ranges_mean_what_they_do_in_python():
    compiled, vector = compile_afresh(index_in_every_way), np.arange(5, dtype=np.int16) ** 2
    matrix = np.arange(12, dtype=np.uint32).reshape(3, 4)
    for start, stop, step in np.ndindex(15, 15, 4):
        bounds, (found, expected) = (start - 7, stop - 7, [-2, -1, 1, 3][step]), np.zeros((2, 10))
        compiled(vector, matrix, np.zeros(2, bool), *bounds, found)
        index_in_every_way(vector, matrix, np.zeros(2, bool), *bounds, expected)
        assert found.tolist() == expected.tolist()


@needs_jit
def test_numba_still_has_the_private_parts_that_are_used():
    """If this fails on a new numba, test the pipeline with it and raise NEWEST_TESTED."""
    from skbn._kernels import pipeline

    assert jit._SHARED_OPTIONS["pipeline_class"] is pipeline.Pipeline
    callee = compile_afresh(lambda values: values[0] + 1, no_cpython_wrapper=True)
    caller = compile_afresh(lambda values: callee(values))
    assert caller(np.ones(1)) == 2
    (of_callee,), (of_caller,) = callee.overloads.values(), caller.overloads.values()
    assert not list(of_callee.library.get_defined_functions())
    assert "optnone" in of_caller.library.get_llvm_str()
    assert "NRT_" not in of_caller.library.get_llvm_str()
    passes = " ".join(of_caller.metadata["pipeline_times"]["nopython"])
    assert ("skbn_lowering" in passes) != bool(numba.config.BOUNDSCHECK)
    assert pipeline._RememberingTyper.known
    assert isinstance(count_parents.compiled._cache, ForgivingCache)


@needs_jit
def test_python_reaches_no_compiled_function_that_lacks_a_way_in():
    for module in pkgutil.walk_packages(_kernels.__path__, "skbn._kernels."):
        for name, found in vars(importlib.import_module(module.name)).items():
            if isinstance(found, Dispatcher):
                assert not found.targetoptions.get("no_cpython_wrapper"), name


@pytest.mark.filterwarnings("error")
def test_a_helper_runs_as_python_and_wraps_round_as_it_does_when_compiled():
    assert count_parents(np.array([3, 5, -1, -1], np.int32)) == 2
    streams = np.full((2, 1), 2**64 - 1, np.uint64)
    compiled = numba.njit(lambda stream: random.uniform(stream))
    assert random.uniform(streams[0]) == compiled(streams[1])

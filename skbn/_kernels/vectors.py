"""Eight doubles that kernels compute with at once, as one register or a few.

A `Vector` takes `+`, `-`, `*` and `/`, with another or with a number. In memory it is a row of a
float64 matrix of eight columns, and in Python an array.
"""

import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from skbn._kernels.intrinsics import bits_of
from skbn._kernels.jit import Array, generates, helper, inlined

WIDTH = 8
Vector = Any

_DOUBLES, _WORDS = ir.VectorType(ir.DoubleType(), WIDTH), ir.VectorType(ir.IntType(64), WIDTH)
_MATRIX = types.float64[:, ::1]
_MANTISSA_BITS, _BIAS = 52, 1023
_WHOLE = 2.0**_MANTISSA_BITS  # added to a small whole number, it leaves that in the lowest bits


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="skbn.Vector")


_VECTOR = _VectorType()


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _DOUBLES)


def new_vectors(count: int) -> Array:
    """Return (count, WIDTH) doubles, with each row within one line of the cache."""
    memory = np.empty((count + 1) * WIDTH)
    start = -memory.ctypes.data // memory.itemsize % WIDTH
    return memory[start : start + count * WIDTH].reshape(count, WIDTH)


def pad_to_vectors(array: Array) -> Array:
    """Return a copy that goes on with zeros, until it fills whole vectors."""
    return np.concatenate([array, np.zeros(-len(array) % WIDTH, array.dtype)])


def as_vectors(array: Array) -> Array:
    """Return a view of contiguous doubles, which must fill whole vectors."""
    assert array.flags.c_contiguous
    return array.reshape(-1, WIDTH)


def _spread(builder: Any, value: Any) -> Any:
    if value.type == _DOUBLES:
        return value
    first = builder.insert_element(_DOUBLES(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _call(builder: Any, name: str, *vectors: Any) -> Any:
    signature = ir.FunctionType(_DOUBLES, [_DOUBLES] * len(vectors))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v8f64")
    return builder.call(function, vectors)


def _define(operation: Any, instruction: str) -> None:
    operands = [(_VECTOR, _VECTOR), (_VECTOR, types.float64), (types.float64, _VECTOR)]

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(
            *(_spread(builder, argument) for argument in arguments)
        )

    def find_type(left: Any, right: Any) -> Any:
        return _VECTOR if (left, right) in operands else None

    type_callable(operation)(lambda context: find_type)
    for left, right in operands:
        lower_builtin(operation, left, right)(generate)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), _instruction)
    _define(getattr(operator, f"i{_name}"), _instruction)


def _address(context: Any, builder: Any, arguments: Any) -> Any:
    matrix = context.make_array(_MATRIX)(context, builder, arguments[0])
    if context.enable_boundscheck:
        cgutils.do_boundscheck(
            context, builder, arguments[1], builder.extract_value(matrix.shape, 0)
        )
    first = builder.gep(matrix.data, [builder.mul(arguments[1], ir.IntType(64)(WIDTH))])
    return builder.bitcast(first, _DOUBLES.as_pointer())


def load(matrix: Array, row: int) -> Vector:
    return matrix[row].copy()


@generates(load, _VECTOR(_MATRIX, types.int64))
def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.load(_address(context, builder, arguments), align=8)


def store(matrix: Array, row: int, vector: Vector) -> None:
    matrix[row] = vector


@generates(store, types.void(_MATRIX, types.int64, _VECTOR))
def _store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    builder.store(arguments[2], _address(context, builder, arguments), align=8)
    return context.get_dummy_value()


def spread(number: float) -> Vector:
    """Return eight times the number."""
    return np.full(WIDTH, number, float)


@generates(spread, _VECTOR(types.float64))
def _spread_number(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _spread(builder, arguments[0])


def _take_larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def larger(left: Vector, right: Vector) -> Vector:
    return np.where(left > right, left, right)


@generates(larger, _VECTOR(_VECTOR, _VECTOR))
def _larger(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _take_larger(builder, *arguments)


def smaller(left: Vector, right: Vector) -> Vector:
    return np.where(left < right, left, right)


@generates(smaller, _VECTOR(_VECTOR, _VECTOR))
def _smaller(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", *arguments), *arguments)


def _reduce(builder: Any, combine: Any, vector: Any) -> Any:
    for distance in 4, 2, 1:
        partners = ir.VectorType(ir.IntType(32), WIDTH)([i ^ distance for i in range(WIDTH)])
        vector = combine(builder, vector, builder.shuffle_vector(vector, vector, partners))
    return builder.extract_element(vector, ir.IntType(32)(0))


def largest(vector: Vector) -> float:
    return vector.max()


@generates(largest, types.float64(_VECTOR))
def _largest(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _reduce(builder, _take_larger, arguments[0])


def add_up(vector: Vector) -> float:
    return vector.sum()


@generates(add_up, types.float64(_VECTOR))
def _add_up(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _reduce(builder, ir.IRBuilder.fadd, arguments[0])


def _evaluate(coefficients: tuple[float, ...], vector: Vector) -> Vector:
    """Return a polynomial, by Horner's rule. Its highest coefficient comes first."""
    return np.polyval(coefficients, vector)


@generates(_evaluate, lambda coefficients, vector: _VECTOR(coefficients, _VECTOR))
def _apply_horner(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    value, *others = (_spread(builder, c) for c in cgutils.unpack_tuple(builder, arguments[0]))
    for coefficient in others:
        value = _call(builder, "fmuladd", value, arguments[1], coefficient)
    return value


def _split_off_exponent(vector: Vector) -> tuple[Vector, Vector]:
    """Return `m` between √½ and √2 and a whole `e`, so that a positive vector is `m * 2**e`."""
    mantissa, exponent = np.frexp(vector)
    is_small = mantissa < math.sqrt(0.5)
    return np.where(is_small, 2 * mantissa, mantissa), exponent - 1.0 * is_small


@generates(_split_off_exponent, types.UniTuple(_VECTOR, 2)(_VECTOR))
def _read_exponent(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    least = bits_of(math.sqrt(0.5))
    bits = builder.add(builder.bitcast(arguments[0], _WORDS), _WORDS(bits_of(1.0) - least))
    mantissa = builder.add(builder.and_(bits, _WORDS(2**_MANTISSA_BITS - 1)), _WORDS(least))
    biased = builder.or_(builder.lshr(bits, _WORDS(_MANTISSA_BITS)), _WORDS(bits_of(_WHOLE)))
    exponent = builder.fsub(builder.bitcast(biased, _DOUBLES), _DOUBLES(_WHOLE + _BIAS))
    parts = builder.bitcast(mantissa, _DOUBLES), exponent
    return context.make_tuple(builder, signature.return_type, parts)


def _split_off_power(vector: Vector) -> tuple[Vector, Vector]:
    """Return `f` between -½ and ½ and a power of two `p`, so that `2**vector` is `2**f * p`.

    Values below -100 count as that.
    """
    exponent = larger(vector, spread(-100.0))
    return exponent - np.rint(exponent), 2 ** np.rint(exponent)


@generates(_split_off_power, types.UniTuple(_VECTOR, 2)(_VECTOR))
def _write_exponent(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    exponent = _take_larger(builder, arguments[0], _DOUBLES(-100.0))
    biased = builder.fadd(exponent, _DOUBLES(_WHOLE + _BIAS))
    fraction = builder.fsub(exponent, builder.fsub(biased, _DOUBLES(_WHOLE + _BIAS)))
    power = builder.shl(builder.bitcast(biased, _WORDS), _WORDS(_MANTISSA_BITS))
    parts = fraction, builder.bitcast(power, _DOUBLES)
    return context.make_tuple(builder, signature.return_type, parts)


_LOG_2 = math.log(2)
_POWER_SERIES = tuple(_LOG_2**power / math.factorial(power) for power in range(7, -1, -1))
_ATANH_SERIES = tuple(2 / power for power in range(15, 0, -2))
_STIRLING_SERIES = (-1 / 1680, 1 / 1260, -1 / 360, 1 / 12)
_STIRLING_START = 4.0  # the series is good from here up
_STIRLING_CONSTANT = math.log(2 * math.pi) / 2


@inlined
def exp(vector: Vector) -> Vector:
    """The error is below 1e-8 of the value, or 1e-30."""
    fraction, power = _split_off_power(vector * (1 / _LOG_2))
    return _evaluate(_POWER_SERIES, fraction) * power


@inlined
def log(vector: Vector) -> Vector:
    """The error is below 1e-13."""
    mantissa, exponent = _split_off_exponent(vector)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    return exponent * _LOG_2 + ratio * _evaluate(_ATANH_SERIES, ratio * ratio)


@inlined
def _stirling(vector: Vector) -> Vector:
    inverse = 1.0 / vector
    series = _STIRLING_CONSTANT + inverse * _evaluate(_STIRLING_SERIES, inverse * inverse)
    return (vector - 0.5) * log(vector) - vector + series


@helper
def log_gamma(vector: Vector, least: float) -> Vector:
    """No entry is below `least`. The error is below 1e-8, or 1e-13 of the value."""
    if least >= _STIRLING_START:
        return _stirling(vector)
    outer_steps = vector * (vector + 3.0)  # of the four from there up
    return _stirling(vector + _STIRLING_START) - log(outer_steps * (outer_steps + 2.0))

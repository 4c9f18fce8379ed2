"""Bit-level primitives that numba does not expose: each in Python, and as portable LLVM code."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from skbn._kernels.jit import Array, InOut, generates

WORDS_PER_TALLY = 2
ROWS_PER_TALLY = 255  # the running counters are single bytes
_WORDS, _NUMBERS = types.uint64[:, ::1], types.uint32[::1]
_SHIFTS = np.arange(64, dtype=np.uint64)


def popcount(word: Any) -> int:
    return int(word).bit_count()


@generates(popcount, types.int64(types.uint64))
def _popcount(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.ctpop(arguments[0])


def tally(
    words: Array,  # uint64 (all rows, words)
    first_word: int,
    rows: Array,  # uint32 (at most ROWS_PER_TALLY,)
    counts: InOut,  # uint32 (64 * words,): added to
) -> None:
    """Count, bit by bit, how many of `rows` are set in two adjacent columns of `words`.

    Bit `8 * b + j` of word `w` goes to `counts[64 * w + 8 * j + b]`: the word is copied to eight
    vector lanes and lane `j` shifted by `j`, so one addition advances 64 byte counters.
    """
    for word in range(first_word, first_word + WORDS_PER_TALLY):
        bits = words[rows, word, None] >> _SHIFTS.reshape(8, 8).T.ravel() & 1
        counts[64 * word : 64 * (word + 1)] += bits.sum(axis=0, dtype=np.uint32)


@generates(tally, types.void(_WORDS, types.int64, _NUMBERS, _NUMBERS))
def _tally(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    table, chosen, totals = (
        context.make_array(signature.args[i])(context, builder, arguments[i]) for i in (0, 2, 3)
    )
    int64, int32 = ir.IntType(64), ir.IntType(32)
    lanes, wide = ir.VectorType(int64, 8), ir.VectorType(int32, 64)
    zero = lanes([0] * 8)
    row_length = builder.extract_value(table.shape, 1)
    counters = [cgutils.alloca_once_value(builder, zero) for _ in range(WORDS_PER_TALLY)]
    columns = [builder.add(arguments[1], int64(i)) for i in range(WORDS_PER_TALLY)]

    with cgutils.for_range(builder, chosen.nitems) as loop:
        row = builder.zext(builder.load(builder.gep(chosen.data, [loop.index])), int64)
        row_start = builder.gep(table.data, [builder.mul(row, row_length)])
        for counter, column in zip(counters, columns, strict=True):
            word = builder.load(builder.gep(row_start, [column]))
            copies = builder.shuffle_vector(
                builder.insert_element(zero, word, int32(0)),
                zero,
                ir.VectorType(int32, 8)([0] * 8),
            )
            shifted = builder.lshr(copies, lanes(list(range(8))))
            bits = builder.and_(shifted, lanes([0x0101010101010101] * 8))
            builder.store(builder.add(builder.load(counter), bits), counter)

    for counter, column in zip(counters, columns, strict=True):
        single_bytes = builder.bitcast(builder.load(counter), ir.VectorType(ir.IntType(8), 64))
        first_count = builder.gep(totals.data, [builder.mul(column, int64(64))])
        target = builder.bitcast(first_count, wide.as_pointer())
        total = builder.add(builder.load(target, align=4), builder.zext(single_bytes, wide))
        builder.store(total, target, align=4)
    return context.get_dummy_value()


def tally_weights(
    words: Array,  # uint64 (all rows, words)
    word: int,
    rows: Array,  # uint32 (rows,)
    weights: Array,  # uint32 (all rows,)
    counts: InOut,  # uint32 (64 * words,): added to
) -> None:
    """Add up, bit by bit, the weights of those `rows` that are set in one column of `words`."""
    bits = words[rows, word, None] >> _SHIFTS & 1
    counts[64 * word : 64 * (word + 1)] += weights[rows] @ bits.astype(np.uint32)


@generates(tally_weights, types.void(_WORDS, types.int64, _NUMBERS, _NUMBERS, _NUMBERS))
def _tally_weights(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    table, chosen, row_weights, totals = (
        context.make_array(signature.args[i])(context, builder, arguments[i]) for i in (0, 2, 3, 4)
    )
    int64, int32 = ir.IntType(64), ir.IntType(32)
    wide = ir.VectorType(int32, 64)
    zero = wide([0] * 64)
    row_length = builder.extract_value(table.shape, 1)
    first_count = builder.gep(totals.data, [builder.mul(arguments[1], int64(64))])
    target = builder.bitcast(first_count, wide.as_pointer())
    counters = cgutils.alloca_once_value(builder, builder.load(target, align=4))

    with cgutils.for_range(builder, chosen.nitems) as loop:
        row = builder.zext(builder.load(builder.gep(chosen.data, [loop.index])), int64)
        place = builder.add(builder.mul(row, row_length), arguments[1])
        bits = builder.load(builder.gep(table.data, [place]))
        weight = builder.load(builder.gep(row_weights.data, [row]))
        copies = builder.shuffle_vector(builder.insert_element(zero, weight, int32(0)), zero, zero)
        is_set = builder.bitcast(bits, ir.VectorType(ir.IntType(1), 64))
        added = builder.select(is_set, copies, zero)
        builder.store(builder.add(builder.load(counters), added), counters)

    builder.store(builder.load(counters), target, align=4)
    return context.get_dummy_value()


def bits_of(number: float) -> int:
    """Return the 64 bits of a double, as an integer."""
    return int(np.float64(number).view(np.int64))


@generates(bits_of, types.int64(types.float64))
def _bits_of(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.bitcast(arguments[0], ir.IntType(64))

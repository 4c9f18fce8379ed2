"""Compiled loops on integer arrays. No other package imports numba.

The comment on each array argument gives its dtype, its shape and what it holds. An array is only
read, unless its annotation says otherwise:

- `Out`: the kernel writes its result there.
- `InOut`: the kernel updates it.
- `Work`: scratch memory, whose content means nothing before or after.

A *graph* is an int32 matrix (variables, width) with each variable's parents, padded with -1. A
*stream* is the state of a random generator, uint64 (1,), which every draw advances.
"""

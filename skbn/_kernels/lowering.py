"""Short LLVM code for what kernels mostly consist of: indexing, slicing and counting loops.

numba's own translation of these serves any array, and is several times as long. LLVM arrives at the
same machine code from either, but the time that compiling takes grows with the length.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core.lowering import Lower
from numba.extending import models

_INDEX = ir.IntType(64)
_ZERO, _ONE = _INDEX(0), _INDEX(1)
_N_ITEMS, _DATA, _SHAPE, _STRIDES = 2, 4, 5, 6  # the places of an array's fields


def _is_plain(kind: Any) -> bool:
    return type(kind) is types.Array and kind.layout == "C" and kind.aligned and kind.ndim > 0


class WholeTupleModel(models.TupleModel):
    """A named tuple as one argument. numba would pass each of its arrays as seven or more."""

    def get_argument_type(self) -> Any:
        return self.get_value_type()

    def as_argument(self, builder: Any, value: Any) -> Any:
        return value

    def from_argument(self, builder: Any, value: Any) -> Any:
        return value


class BriefLower(Lower):
    """For functions that count no references and check no bounds. It leaves the rest to numba."""

    def delvar(self, name: str) -> None:
        """There is nothing to release."""

    def _build(self, kind: Any, *fields: Any) -> Any:
        value = self.context.get_value_type(kind)(ir.Undefined)
        for place, field in enumerate(fields):
            value = self.builder.insert_value(value, field, place)
        return value

    def _wrap(self, index: Any, length: Any) -> Any:
        is_negative = self.builder.icmp_signed("<", index, _ZERO)
        return self.builder.select(is_negative, self.builder.add(index, length), index)

    def _locate(self, target: Any, index: Any) -> Any:
        """Return the address that integers for the first axes select, or None for other indices."""
        builder, of_target, of_index = (
            self.builder,
            self.typeof(target.name),
            self.typeof(index.name),
        )
        is_tuple = isinstance(of_index, types.BaseTuple)
        kinds = list(of_index) if is_tuple else [of_index]
        if not _is_plain(of_target) or not all(isinstance(kind, types.Integer) for kind in kinds):
            return None
        array, given, offset = self.loadvar(target.name), self.loadvar(index.name), None
        for axis in range(of_target.ndim):
            length = builder.extract_value(array, [_SHAPE, axis])
            offset = offset and builder.mul(offset, length)
            if axis < len(kinds):
                step = builder.extract_value(given, axis) if is_tuple else given
                step = self.context.cast(builder, step, kinds[axis], types.int64)
                step = self._wrap(step, length) if kinds[axis].signed else step
                offset = builder.add(offset, step) if offset else step
        return builder.gep(builder.extract_value(array, _DATA), [offset])

    def _view(self, kind: Any, address: Any, length: Any) -> Any:
        """Return a contiguous vector."""
        item_size = _INDEX(self.context.get_abi_sizeof(address.type.pointee))
        view = self.context.get_value_type(kind)(None)
        fields = length, item_size, address
        for place, field in enumerate(fields, _N_ITEMS):
            view = self.builder.insert_value(view, field, place)
        view = self.builder.insert_value(view, length, [_SHAPE, 0])
        return self.builder.insert_value(view, item_size, [_STRIDES, 0])

    def _slice(self, kind: Any, array: Any, bounds: Any) -> Any:
        builder, length = self.builder, self.builder.extract_value(array, [_SHAPE, 0])
        ends = [_ZERO]
        for place in 0, 1:
            end = self._wrap(builder.extract_value(bounds, place), length)
            end = builder.select(builder.icmp_signed(">", end, length), length, end)
            ends.append(builder.select(builder.icmp_signed("<", end, ends[-1]), ends[-1], end))
        address = builder.gep(builder.extract_value(array, _DATA), [ends[1]])
        return self._view(kind, address, builder.sub(ends[2], ends[1], flags=["nsw"]))

    def lower_getitem(self, resty: Any, expr: Any, value: Any, index: Any, signature: Any) -> Any:
        builder, result = self.builder, signature.return_type
        of_value, of_index = self.typeof(value.name), self.typeof(index.name)
        is_vector = _is_plain(result) and result.ndim == 1
        if isinstance(of_value, types.BaseTuple) and isinstance(of_index, types.IntegerLiteral):
            place = of_index.literal_value % len(of_value)
            found = builder.extract_value(self.loadvar(value.name), place)
            result = self.typeof(value.name)[place]
        elif is_vector and _is_plain(of_value) and of_index == types.slice2_type:
            found = self._slice(result, self.loadvar(value.name), self.loadvar(index.name))
        elif is_vector and (address := self._locate(value, index)):
            array = self.loadvar(value.name)
            length = builder.extract_value(array, [_SHAPE, of_value.ndim - 1])
            found = self._view(result, address, length)
        elif not isinstance(result, types.Array) and (address := self._locate(value, index)):
            found = self.context.unpack_value(builder, result, address)
        else:
            return super().lower_getitem(resty, expr, value, index, signature)
        return self.context.cast(builder, found, result, resty)

    def lower_setitem(self, target_var: Any, index_var: Any, value_var: Any, signature: Any) -> Any:
        of_target, of_index, _ = signature.args
        n_indices = len(of_index) if isinstance(of_index, types.BaseTuple) else 1
        is_entry = _is_plain(of_target) and n_indices == of_target.ndim
        if not (is_entry and (address := self._locate(target_var, index_var))):
            return super().lower_setitem(target_var, index_var, value_var, signature)
        value, of_value = self.loadvar(value_var.name), self.typeof(value_var.name)
        value = self.context.cast(self.builder, value, of_value, of_target.dtype)
        return self.context.pack_value(self.builder, of_target.dtype, value, address)

    def _lower_call_normal(self, fnty: Any, expr: Any, signature: Any) -> Any:
        function, result = getattr(fnty, "typing_key", None), signature.return_type
        if function is len and _is_plain(signature.args[0]):
            return self.builder.extract_value(self.loadvar(expr.args[0].name), [_SHAPE, 0])
        if function is range and result == types.range_state64_type and not expr.vararg:
            given = self.fold_call_args(fnty, signature, expr.args, None, ())
            start_and_stop = [_ZERO, *given] if len(given) == 1 else given
            return self._build(result, *[*start_and_stop, _ONE][:3])
        return super()._lower_call_normal(fnty, expr, signature)

    def lower_expr(self, resty: Any, expr: Any) -> Any:
        if expr.op not in ("getattr", "getiter", "iternext"):
            return super().lower_expr(resty, expr)
        kind = self.typeof(expr.value.name)
        if expr.op == "getattr" and expr.attr == "shape" and _is_plain(kind):
            return self.builder.extract_value(self.loadvar(expr.value.name), _SHAPE)
        if expr.op == "getiter" and kind == types.range_state64_type:
            bounds, counter = self.loadvar(expr.value.name), self.alloca_lltype("", _INDEX)
            start, stop, step = (self.builder.extract_value(bounds, place) for place in range(3))
            self.builder.store(start, counter)
            return self._build(resty, counter, stop, step, counter)
        if expr.op == "iternext" and kind == types.range_iter64_type:
            return self._count_on(resty, self.loadvar(expr.value.name))
        return super().lower_expr(resty, expr)

    def _count_on(self, kind: Any, iterator: Any) -> Any:
        """Return the next number of a range, and whether it is still within."""
        builder = self.builder
        counter, stop, step = (builder.extract_value(iterator, place) for place in range(3))
        number, is_rising = builder.load(counter), builder.icmp_signed(">", step, _ZERO)
        builder.store(builder.add(number, step, flags=["nsw"]), counter)
        is_below, is_above = (builder.icmp_signed(sign, number, stop) for sign in "<>")
        return self._build(kind, number, builder.select(is_rising, is_below, is_above))

"""Vectors of one cache line, as values inside kernels.

`load(array, at)` gives 64 bytes of an array as a vector: 8 int64, 16 float32 or 32 uint16. The
types are LLVM's portable ones, which it lowers to AVX-512, AVX2, NEON or scalar code. Vectors
take `& | ^ + *`. A comparison gives an integer mask with one bit a lane.

Nothing here checks bounds: pad each array to a whole number of vectors.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import DTypeLike, NDArray

LINE = 64
Vector = Any

_I32, _I64 = ir.IntType(32), ir.IntType(64)


def aligned_zeros(size: int, dtype: DTypeLike) -> NDArray[Any]:
    """Return zeros that start on a cache line, so that no vector straddles two."""
    padded = np.zeros(size + LINE, dtype)
    skip = -padded.ctypes.data % LINE // padded.itemsize
    return padded[skip : skip + size]


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, lane: Any) -> None:
        self.lane = lane
        self.lanes = LINE * 8 // lane.bitwidth
        super().__init__(f"Vector({lane})")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _VectorType) -> None:
        lane = manager.lookup(vector.lane).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.lanes))


def _instruction(define: Callable[..., Any]) -> Callable[..., Any]:
    """Register a function from argument types to a signature and the code to emit."""
    registered: Callable[..., Any] = intrinsic(define)
    return registered


def _address(context: Any, builder: Any, signature: Any, args: Any, target: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    at = context.cast(builder, args[1], signature.args[1], types.int64)
    return builder.bitcast(builder.gep(data, [at]), target.as_pointer())


def _call(builder: Any, name: str, returns: Any, *args: Any) -> Any:
    kind = ir.FunctionType(returns, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def _compare(builder: Any, vector: _VectorType, how: str, left: Any, right: Any) -> Any:
    is_float = isinstance(vector.lane, types.Float)
    return (builder.fcmp_ordered if is_float else builder.icmp_unsigned)(how, left, right)


def _mask(builder: Any, lanes: Any) -> Any:
    return builder.zext(builder.bitcast(lanes, ir.IntType(lanes.type.count)), _I64)


@_instruction
def load(_: Any, array: Any, at: Any) -> Any:
    """Return the vector that starts at `array[at]`."""
    vector = _VectorType(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args, context.get_value_type(vector))
        return builder.load(address, align=1)

    return vector(array, at), emit


@_instruction
def store(_: Any, array: Any, at: Any, vector: Any) -> Any:
    """Write a vector from `array[at]` on."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args, args[2].type), align=1)

    return types.void(array, at, vector), emit


@_instruction
def splat(_: Any, array: Any, value: Any) -> Any:
    """Return a vector of the array's type with one value in every lane."""
    vector = _VectorType(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lane = context.cast(builder, args[1], signature.args[1], vector.lane)
        empty = ir.Constant(context.get_value_type(vector), None)
        first = builder.insert_element(empty, lane, _I32(0))
        everywhere = ir.Constant(ir.VectorType(_I32, vector.lanes), None)
        return builder.shuffle_vector(first, first, everywhere)

    return vector(array, value), emit


@_instruction
def at_least(_: Any, left: Any, right: Any) -> Any:
    """Return the mask of lanes where left >= right. Integers compare as unsigned."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _mask(builder, _compare(builder, left, ">=", *args))

    return types.int64(left, right), emit


@_instruction
def nonzero(_: Any, vector: Any) -> Any:
    """Return the mask of lanes that are not zero."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        zero = ir.Constant(args[0].type, None)
        return _mask(builder, _compare(builder, vector, "!=", args[0], zero))

    return types.int64(vector), emit


def _as_bits(builder: Any, floats: Any) -> Any:
    """Floats that are not negative order as their bits do, and integers have no NaN to handle."""
    return builder.bitcast(floats, ir.VectorType(_I32, 16))


@_instruction
def maximum(_: Any, left: Any, right: Any) -> Any:
    """Return the larger value in each of 16 float32 lanes, none of them negative."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        # LLVM turns a comparison and a select into a masked store, which is slow on AMD's AVX2.
        bits = [_as_bits(builder, each) for each in args]
        return builder.bitcast(
            _call(builder, "llvm.smax.v16i32", bits[0].type, *bits), args[0].type
        )

    return left(left, right), emit


@_instruction
def largest(_: Any, vector: Any) -> Any:
    """Return the largest of 16 float32 lanes, none of them negative."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        best = _call(builder, "llvm.vector.reduce.smax.v16i32", _I32, _as_bits(builder, args[0]))
        return builder.bitcast(best, ir.FloatType())

    return types.float32(vector), emit


@_instruction
def count_bits(_: Any, vector: Any) -> Any:
    """Return the number of set bits in 8 int64 lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        counts = _call(builder, "llvm.ctpop.v8i64", args[0].type, args[0])
        return _call(builder, "llvm.vector.reduce.add.v8i64", _I64, counts)

    return types.int64(vector), emit


@_instruction
def count_ones(_: Any, mask: Any) -> Any:
    """Return the number of set bits in a mask."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.int64), emit


@_instruction
def lowest_bit(_: Any, mask: Any) -> Any:
    """Return the position of the lowest set bit of a mask that is not zero."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(1))

    return types.int64(types.int64), emit


@_instruction
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Start to fetch `array[at]` into the cache. Past the end it does no harm."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args, ir.IntType(8))
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _I32(0), _I32(3), _I32(1))

    return types.void(array, at), emit


def _define_operator(symbol: Callable[..., Any], on_integers: str, on_floats: str = "") -> None:
    @_instruction
    def apply(_: Any, left: Any, right: Any) -> Any:
        name = on_floats if isinstance(left.lane, types.Float) else on_integers
        return left(left, right), lambda _, builder, __, args: getattr(builder, name)(*args)

    def choose(left, right):  # type: ignore[no-untyped-def]  # numba compares the annotations
        if isinstance(left, _VectorType) and left == right:
            return lambda left, right: apply(left, right)
        return None

    overload(symbol)(choose)


_define_operator(operator.and_, "and_")
_define_operator(operator.or_, "or_")
_define_operator(operator.xor, "xor")
_define_operator(operator.add, "add", "fadd")
_define_operator(operator.mul, "mul", "fmul")

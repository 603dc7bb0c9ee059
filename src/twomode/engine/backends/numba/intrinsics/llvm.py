"""Helpers that emit LLVM IR for the intrinsics. The IR is target-independent, so it compiles for any CPU."""

import inspect
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.registry import cpu_target
from numba.extending import intrinsic

# Only compiled code can call an intrinsic, and Numba checks its argument and return types.
type Intrinsic = Callable[..., Any]

BIT, BYTE, INT, WORD, FLOAT = ir.IntType(1), ir.IntType(8), ir.IntType(32), ir.IntType(64), ir.DoubleType()
_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2]
HAS_BYTE_COMPRESS = "+avx512vbmi2" in _FEATURES  # elsewhere LLVM would move the 64 bytes one by one
VECTOR_BYTES = 64 if "+avx512bw" in _FEATURES else 32  # the widest native vector


def define_intrinsic(
    result: types.Type | None = types.none,
) -> Callable[[Callable[..., ir.Value | None]], Intrinsic]:
    """Return a decorator that makes a Numba intrinsic of `emit(builder, *arguments)`.

    `result` is the intrinsic's return type, or None for the type of its first argument.
    """

    def decorate_emitter(emit: Callable[..., ir.Value | None]) -> Intrinsic:
        def codegen(
            context: BaseContext, builder: ir.IRBuilder, _: object, values: tuple[ir.Value, ...]
        ) -> ir.Value:
            value = emit(builder, *values)
            return context.get_dummy_value() if result is types.none else value

        def get_signature(*argument_types: types.Type) -> tuple[object, Callable[..., ir.Value]]:
            base_types = [types.unliteral(value_type) for value_type in argument_types]
            return (base_types[0] if result is None else result)(*base_types), codegen

        # Numba reads the number of arguments from the signature.
        by_arity = (
            lambda _, a: get_signature(a),
            lambda _, a, b: get_signature(a, b),
            lambda _, a, b, c: get_signature(a, b, c),
            lambda _, a, b, c, d: get_signature(a, b, c, d),
            lambda _, a, b, c, d, e: get_signature(a, b, c, d, e),
            lambda _, a, b, c, d, e, f: get_signature(a, b, c, d, e, f),
        )
        defined: Intrinsic = intrinsic(by_arity[len(inspect.signature(emit).parameters) - 2])
        return defined

    return decorate_emitter


def emit_offset(builder: ir.IRBuilder, pointer: ir.Value, offset: ir.Value | int) -> ir.Value:
    """Emit `pointer + offset`, in elements."""
    return builder.gep(pointer, [WORD(offset) if isinstance(offset, int) else offset])


def load(builder: ir.IRBuilder, pointer: ir.Value, lanes: int, offset: ir.Value | int = 0) -> ir.Value:
    """Emit an unaligned load of `lanes` elements at `pointer + offset`."""
    value_type = ir.VectorType(builder.load(pointer).type, lanes)
    return builder.load(
        builder.bitcast(emit_offset(builder, pointer, offset), value_type.as_pointer()), align=1
    )


def store(builder: ir.IRBuilder, pointer: ir.Value, vector: ir.Value, offset: ir.Value | int = 0) -> None:
    """Emit an unaligned store of `vector` at `pointer + offset`."""
    builder.store(
        vector, builder.bitcast(emit_offset(builder, pointer, offset), vector.type.as_pointer()), align=1
    )


def make_constant_vector(value_type: ir.Type, values: Iterable[int]) -> ir.Value:
    """Return a constant vector whose elements have the type `value_type`."""
    values = list(values)
    return ir.VectorType(value_type, len(values))(values)


def shuffle(builder: ir.IRBuilder, a: ir.Value, b: ir.Value, lanes: Iterable[int]) -> ir.Value:
    """Emit a selection of `lanes` from the concatenation of `a` and `b`."""
    return builder.shuffle_vector(a, b, make_constant_vector(INT, lanes))


def splat(builder: ir.IRBuilder, value: ir.Value | float, template: ir.Value) -> ir.Value:
    """Emit a vector of the type of `template`, with `value` in every lane."""
    value_type = template.type
    value = value_type.element(value) if isinstance(value, int | float) else value
    value = value if value.type == value_type.element else builder.trunc(value, value_type.element)
    single = builder.insert_element(value_type(ir.Undefined), value, INT(0))
    return shuffle(builder, single, single, [0] * value_type.count)


def pack_mask(builder: ir.IRBuilder, flags: ir.Value) -> ir.Value:
    """Emit the conversion of a vector of booleans to the bits of a 64-bit word."""
    bits = builder.bitcast(flags, ir.IntType(flags.type.count))
    return bits if bits.type == WORD else builder.zext(bits, WORD)


def emit_call(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: Any) -> ir.Value:
    """Emit a call to the LLVM function `name`, whose return type is `result`."""
    value_type = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, value_type, name), arguments)


def emit_prefetch(builder: ir.IRBuilder, pointer: ir.Value) -> None:
    """Emit a prefetch of the cache line at `pointer` for reading."""
    address = builder.bitcast(pointer, BYTE.as_pointer())
    emit_call(builder, "llvm.prefetch.p0", ir.VoidType(), address, INT(0), INT(3), INT(1))


def hide_from_optimizer(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    """Emit an optimization barrier: empty inline assembly that returns `value`."""
    return builder.asm(ir.FunctionType(WORD, [WORD]), "", "=r,0", [value], False)


def emit_loop(
    builder: ir.IRBuilder, stop: ir.Value, stride: int = 1
) -> AbstractContextManager[tuple[ir.Value, ir.Value]]:
    """Emit a loop over `range(0, stop, stride)`. It is not unrolled, which would slow a short loop."""
    context: AbstractContextManager[tuple[ir.Value, ir.Value]] = cgutils.for_range_slice(
        builder, WORD(0), stop, hide_from_optimizer(builder, WORD(stride))
    )
    return context

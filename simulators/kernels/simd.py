"""SIMD arithmetic on eight lanes for Numba kernels. This is the only module that emits LLVM code.

A kernel reads a value with `load`, computes with `+ - * /`, `real`, `as_complex`, `conj`, `times_i`, `sqrt` and `log`,
and writes it with `store`. A scalar operand is broadcast to every lane. An array of ordinary complex numbers
is read as one lane, so the same kernel also evaluates a single sample, with the same rounding.

The kernels do little arithmetic between irregular memory accesses. Plain Numba keeps their sums in memory,
whereas these values stay in registers; `benchmarks/plain_numba.py` measures the difference.

To add an operation, write a function from the `VectorParts` of its operands to those of its result, like
`_emit_conjugate`, and pass it to `_define_unary_intrinsic` or `_overload_binary_operators`.
"""

import operator
from collections.abc import Callable, Sequence

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature
from numba.extending import intrinsic, models, overload, register_model

from simulators.kernels.lanes import LANE_COUNT

type VectorParts = list[ir.Value]
"""A value in LLVM: [real] or [real, imaginary], each a vector with one double for each lane."""
type EmitFunction = Callable[..., VectorParts]
type IntrinsicDefinition = tuple[Signature, Callable[..., ir.Value]]
"""What an intrinsic returns to Numba: its signature, and the function that emits its code."""

_REAL, _COMPLEX = 1, 2


class SimdType(types.Type):
    """The Numba type of a vector of `width` real (`part_count` 1) or complex (`part_count` 2) numbers."""

    def __init__(self, part_count: int, width: int) -> None:
        self.part_count, self.width = part_count, width
        super().__init__(f"Lanes{part_count}x{width}")

    @staticmethod
    def from_array_type(array: types.Array) -> SimdType:
        """Return the type of the values that `load` reads from `array`."""
        return SimdType(_COMPLEX, 1) if isinstance(array.dtype, types.Complex) else SimdType(array.ndim - 1, LANE_COUNT)


def _make_vector_type(width: int) -> ir.VectorType:
    return ir.VectorType(ir.DoubleType(), width)


def _get_lane_count(*value_types: types.Type) -> int:
    return next((value_type.width for value_type in value_types if isinstance(value_type, SimdType)), LANE_COUNT)


@register_model(SimdType)
class _SimdDataModel(models.PrimitiveModel):
    """The LLVM representation of a `SimdType`: one vector, or a struct of the real and the imaginary vector."""

    def __init__(self, manager: object, value_type: SimdType) -> None:
        vector = _make_vector_type(value_type.width)
        super().__init__(
            manager, value_type, vector if value_type.part_count == _REAL else ir.LiteralStructType([vector, vector])
        )


def _split_into_parts(
    context: BaseContext, builder: ir.IRBuilder, value_type: types.Type, value: ir.Value, width: int
) -> VectorParts:
    """Return the real and, if present, the imaginary vector of `value`. A scalar is broadcast to every lane."""
    if isinstance(value_type, SimdType):
        return [value] if value_type.part_count == _REAL else [builder.extract_value(value, i) for i in range(2)]
    number = context.cast(builder, value, value_type, types.float64)
    in_first_lane = builder.insert_element(_make_vector_type(width)(ir.Undefined), number, ir.IntType(32)(0))
    broadcast_mask = ir.VectorType(ir.IntType(32), width)(None)
    return [builder.shuffle_vector(in_first_lane, in_first_lane, broadcast_mask)]


def _join_parts(builder: ir.IRBuilder, parts: VectorParts) -> ir.Value:
    return parts[0] if len(parts) == _REAL else cgutils.make_anonymous_struct(builder, parts)


def _define_intrinsic(signature: Signature, operation: EmitFunction) -> IntrinsicDefinition:
    """Return `signature` with a code generator that applies `operation` to the parts of the operands."""

    def emit_code(context: BaseContext, builder: ir.IRBuilder, _: Signature, values: Sequence[ir.Value]) -> ir.Value:
        width = signature.return_type.width
        operands = [
            _split_into_parts(context, builder, *operand, width) for operand in zip(signature.args, values, strict=True)
        ]
        return _join_parts(builder, operation(builder, *operands))

    return signature, emit_code


def _define_unary_intrinsic(operation: EmitFunction, result_parts: int) -> Callable[[SimdType | float], SimdType]:
    """Return an operation as a function that kernels can call."""
    return intrinsic(lambda context, x: _define_intrinsic(SimdType(result_parts, _get_lane_count(x))(x), operation))


def _overload_binary_operators(operation: EmitFunction, *operators: Callable[..., object]) -> None:
    """Overload the Python `operators` with `operation`. The result is complex if either operand is."""

    @intrinsic
    def apply_operation(context: Context, x: types.Type, y: types.Type) -> IntrinsicDefinition:
        part_count = max(value_type.part_count for value_type in (x, y) if isinstance(value_type, SimdType))
        return _define_intrinsic(SimdType(part_count, _get_lane_count(x, y))(x, y), operation)

    for python_operator in operators:
        overload(python_operator)(
            lambda x, y: (lambda x, y: apply_operation(x, y)) if SimdType in (type(x), type(y)) else None
        )


def _call_llvm_intrinsic(builder: ir.IRBuilder, name: str, *vectors: ir.Value) -> ir.Value:
    vector_type = vectors[0].type
    function_type, name = (
        ir.FunctionType(vector_type, [vector_type] * len(vectors)),
        f"llvm.{name}.v{vector_type.count}f64",
    )
    return builder.call(cgutils.get_or_insert_function(builder.module, function_type, name), vectors)


def _emit_add(builder: ir.IRBuilder, x: VectorParts, y: VectorParts) -> VectorParts:
    common_parts = [builder.fadd(p, q) for p, q in zip(x, y, strict=False)]
    # If only one operand is complex, its imaginary part is copied.
    return common_parts + x[len(common_parts) :] + y[len(common_parts) :]


def _emit_subtract(builder: ir.IRBuilder, x: VectorParts, y: VectorParts) -> VectorParts:
    return _emit_add(builder, x, [builder.fneg(part) for part in y])


def _emit_multiply(builder: ir.IRBuilder, x: VectorParts, y: VectorParts) -> VectorParts:
    if _REAL in (len(x), len(y)):
        return [builder.fmul(p, q) for p in x for q in y]
    (a, b), (c, d) = x, y  # (a + ib)(c + id), where fmuladd(p, q, r) is pq + r
    return [
        _call_llvm_intrinsic(builder, "fmuladd", a, c, builder.fneg(builder.fmul(b, d))),
        _call_llvm_intrinsic(builder, "fmuladd", a, d, builder.fmul(b, c)),
    ]


def _emit_divide(builder: ir.IRBuilder, x: VectorParts, y: VectorParts) -> VectorParts:
    (divisor,) = y  # the divisor must be real
    return [builder.fdiv(part, divisor) for part in x]


def _emit_conjugate(builder: ir.IRBuilder, x: VectorParts) -> VectorParts:
    return [x[0], builder.fneg(x[1])]


def _emit_times_i(builder: ir.IRBuilder, x: VectorParts) -> VectorParts:
    return [builder.fneg(x[1]) if len(x) == _COMPLEX else x[0].type(None), x[0]]


_overload_binary_operators(_emit_add, operator.add, operator.iadd)
_overload_binary_operators(_emit_subtract, operator.sub, operator.isub)
_overload_binary_operators(_emit_multiply, operator.mul, operator.imul)
_overload_binary_operators(_emit_divide, operator.truediv)
conj = _define_unary_intrinsic(_emit_conjugate, _COMPLEX)
times_i = _define_unary_intrinsic(_emit_times_i, _COMPLEX)
real = _define_unary_intrinsic(lambda builder, x: x[:1], _REAL)
as_complex = _define_unary_intrinsic(lambda builder, x: [x[0], x[0].type(None)], _COMPLEX)
sqrt = _define_unary_intrinsic(lambda builder, x: [_call_llvm_intrinsic(builder, "sqrt", *x)], _REAL)
log = _define_unary_intrinsic(lambda builder, x: [_call_llvm_intrinsic(builder, "log", *x)], _REAL)


def _emit_part_pointers(
    context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Sequence[ir.Value]
) -> VectorParts:
    """Return a pointer to each part of array[index], where `array` and `index` are the first two of `values`."""
    array_type, index_type = signature.args[:2]
    value_type, data = (
        SimdType.from_array_type(array_type),
        context.make_array(array_type)(context, builder, values[0]).data,
    )
    part_count, base_pointer = (
        value_type.part_count,
        builder.bitcast(data, _make_vector_type(value_type.width).as_pointer()),
    )
    index = context.cast(builder, values[1], index_type, types.intp)
    first_offset = builder.mul(index, index.type(part_count))
    return [
        builder.gep(base_pointer, [builder.add(first_offset, first_offset.type(part))]) for part in range(part_count)
    ]


@intrinsic
def broadcast_constant(context: Context, array: types.Array, number: types.Float) -> IntrinsicDefinition:
    """Return the real `number` as a value of the element type of the complex `array`."""
    value_type = SimdType.from_array_type(array)

    def emit_code(context: BaseContext, builder: ir.IRBuilder, _: Signature, values: Sequence[ir.Value]) -> ir.Value:
        [part] = _split_into_parts(context, builder, number, values[1], value_type.width)
        return _join_parts(builder, [part, part.type(None)])

    return value_type(array, number), emit_code


@intrinsic
def load(context: Context, array: types.Array, index: types.Integer) -> IntrinsicDefinition | None:
    """Return value `index` of a contiguous array. There is no bounds check."""

    def emit_code(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Sequence[ir.Value]
    ) -> ir.Value:
        pointers = _emit_part_pointers(context, builder, signature, values)
        return _join_parts(builder, [builder.load(pointer, align=8) for pointer in pointers])

    return (SimdType.from_array_type(array)(array, index), emit_code) if array.layout == "C" else None


@intrinsic
def store(context: Context, array: types.Array, index: types.Integer, value: SimdType) -> IntrinsicDefinition | None:
    """Set value `index` of a contiguous array."""

    def emit_code(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Sequence[ir.Value]
    ) -> None:
        parts = _split_into_parts(context, builder, value, values[2], SimdType.from_array_type(array).width)
        for part, pointer in zip(parts, _emit_part_pointers(context, builder, signature, values), strict=True):
            builder.store(part, pointer, align=8)

    return (types.void(array, index, value), emit_code) if array.layout == "C" else None

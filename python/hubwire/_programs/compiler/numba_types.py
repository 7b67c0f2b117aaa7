"""Registers the value types with Numba, and defines the intrinsics that rewritten code calls."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from itertools import count
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_constant
from numba.extending import intrinsic, lower_cast, models, register_model, typeof_impl

from hubwire._programs.compiled.value_types import (
    ConstantType,
    UnsupportedError,
    ValueType,
    count_words,
    unify_types,
)
from hubwire._programs.compiler.emitter import CompilationContext, Emitter, Rule
from hubwire._programs.compiler.values import WORD, Value, make_placeholder, widen_value

_type_numbers = count()


class NumbaValueType(types.Type):  # type: ignore[misc]
    def __init__(self, value_type: ValueType) -> None:
        self.value_type = value_type
        super().__init__(f"value{next(_type_numbers)}")

    def unify(self, context: Any, other: Any) -> NumbaValueType | None:
        try:
            return get_numba_type(unify_types(self.value_type, other.value_type))
        except UnsupportedError:
            return None


get_numba_type: Callable[[ValueType], NumbaValueType] = cache(NumbaValueType)


def _get_llvm_type(numba_type: NumbaValueType) -> Any:
    return ir.ArrayType(WORD, max(1, count_words(numba_type.value_type)))


def pack_value(builder: Any, value: Value) -> Any:
    return cgutils.pack_array(builder, value.words or [WORD(0)])


def unpack_value(builder: Any, value_type: ValueType, packed: Any) -> Value:
    words = (builder.extract_value(packed, index) for index in range(count_words(value_type)))
    return Value(value_type, tuple(words))


class Operation:
    """One rule at one location in the user's code."""

    def __init__(self, context: CompilationContext, rule: Rule, location: str) -> None:
        self._context = context
        self._rule = rule
        self._location = location

    def emit(self, builder: Any, operands: list[Value]) -> Value:
        emitter = Emitter(self._context, builder, self._location)
        return emitter.emit_or_fail(lambda: self._rule(emitter, *operands))


def _apply_operation(context: Any, packed: Any) -> Any:
    """`packed` is a tuple of an Operation and its operands."""
    operation: Operation = packed[0].value_type.instance
    operand_types = [operand.value_type for operand in packed.types[1:]]

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = [
            unpack_value(builder, operand_type, builder.extract_value(arguments[0], index))
            for index, operand_type in enumerate(operand_types, 1)
        ]
        return pack_value(builder, operation.emit(builder, operands))

    result = operation.emit(None, list(map(make_placeholder, operand_types)))
    return get_numba_type(result.type)(packed), generate


def _convert_to_condition(context: Any, boolean: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.icmp_signed("!=", builder.extract_value(arguments[0], 1), WORD(0))

    return types.boolean(boolean), generate


def _cast_value(
    context: Any, builder: Any, source: NumbaValueType, target: NumbaValueType, packed: Any
) -> Any:
    value = unpack_value(builder, source.value_type, packed)
    return pack_value(builder, widen_value(value, target.value_type))


apply_operation = intrinsic(_apply_operation)
convert_to_condition = intrinsic(_convert_to_condition)
register_model(NumbaValueType)(
    lambda manager, type: models.PrimitiveModel(manager, type, _get_llvm_type(type))
)
lower_cast(NumbaValueType, NumbaValueType)(_cast_value)
lower_constant(NumbaValueType)(lambda context, builder, type, operation: _get_llvm_type(type)(None))
typeof_impl.register(Operation)(lambda operation, context: get_numba_type(ConstantType(operation)))

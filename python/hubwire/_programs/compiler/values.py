"""Values in generated code: a static type, and the LLVM words that represent it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from llvmlite import ir

from hubwire._programs.compiled.value_types import (
    MAX_VECTOR_LENGTH,
    NEVER,
    NONE,
    CompositeType,
    ConstantType,
    Kind,
    ScalarType,
    UnsupportedError,
    ValueType,
    count_words,
    describe_type,
)

BIT, STATUS, WORD, DOUBLE = ir.IntType(1), ir.IntType(32), ir.IntType(64), ir.DoubleType()


class Cursor:
    """The class of a loop's state: its sequence, and the address of its counter."""


class EagerIterator:
    """The class of a generator, `zip` or `map`, whose items are evaluated on creation."""


class Closure:
    """The class of an inner function: the function, and a tuple of the values that it captures."""


class Value(NamedTuple):
    type: ValueType
    words: tuple[Any, ...] = ()

    @property
    def kind(self) -> Kind | None:
        """None unless this is a scalar of exactly one kind."""
        if isinstance(self.type, ScalarType) and len(self.type.kinds) == 1:
            return next(iter(self.type.kinds))
        return None

    @property
    def bits(self) -> Any:
        return self.words[1]

    @property
    def literal(self) -> int | None:
        return self.type.literal if isinstance(self.type, ScalarType) else None

    @property
    def instance(self) -> Any:
        """None unless this is a constant object."""
        return self.type.instance if isinstance(self.type, ConstantType) else None

    @property
    def cls(self) -> Any:
        """The class of a composite or of a constant object, else None."""
        if isinstance(self.type, ScalarType):
            return None
        return self.type.cls if isinstance(self.type, CompositeType) else type(self.type.instance)

    @property
    def items(self) -> list[Value]:
        assert isinstance(self.type, CompositeType)
        items, start = [], 1
        for item_type in self.type.items:
            end = start + count_words(item_type)
            items.append(Value(item_type, self.words[start:end]))
            start = end
        return items


def make_placeholder(value_type: ValueType) -> Value:
    return Value(value_type, (WORD(0),) * count_words(value_type))


def make_scalar(kind: Kind, bits: Any) -> Value:
    return Value(ScalarType.from_kinds(kind), (WORD(int(kind)), bits))


def make_integer(number: int) -> Value:
    literal = number if abs(number) <= MAX_VECTOR_LENGTH else None
    return Value(ScalarType(frozenset([Kind.INT]), literal), (WORD(int(Kind.INT)), WORD(number)))


def make_composite(cls: type[Any], items: Sequence[Value]) -> Value:
    """NEVER if the evaluation of an item always fails."""
    if any(item.type == NEVER for item in items):
        return make_placeholder(NEVER)
    return make_partial_composite(cls, items)


def make_partial_composite(cls: type[Any], items: Sequence[Value]) -> Value:
    """Items of the type NEVER are allowed, and must not be read."""
    words = [word for item in items for word in item.words]
    return Value(CompositeType(cls, tuple(item.type for item in items)), (WORD(1), *words))


def make_constant(instance: Any) -> Value:
    return Value(ConstantType(instance))


def is_composite(value: Value, *classes: type[Any]) -> bool:
    return isinstance(value.type, CompositeType) and issubclass(value.type.cls, classes)


def expand_constant(value: Value) -> Value:
    """Converts a short constant sequence of numbers to a composite. Other values are unchanged."""
    if isinstance(value.type, ConstantType) and value.type.expansion:
        composite_type, words = value.type.expansion
        return Value(composite_type, tuple(map(WORD, words)))
    return value


def widen_value(value: Value, target: ValueType) -> Value:
    """`target` must include the type of `value`."""
    if value.type == NEVER or (value.type == NONE and isinstance(target, CompositeType)):
        return make_placeholder(target)
    if isinstance(target, CompositeType):
        value = expand_constant(value)
        items = map(widen_value, value.items, target.items)
        return Value(target, (value.words[0], *(word for item in items for word in item.words)))
    return Value(target, value.words)


def make_type_error(operation: str, *values: Value) -> UnsupportedError:
    operands = " and ".join(describe_type(value.type) for value in values)
    return UnsupportedError(f"{operation} of {operands}")

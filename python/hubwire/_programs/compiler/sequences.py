"""Tuples, lists, ranges and constant containers, and the operators that take any value."""

from __future__ import annotations

import operator
from functools import partial, reduce
from typing import Any

import numpy as np
from numba.core import cgutils

from hubwire._programs.compiled.value_types import (
    MAX_VECTOR_LENGTH,
    NEVER,
    NONE,
    CompositeType,
    ConstantType,
    Kind,
    ScalarType,
)
from hubwire._programs.compiler import numbers
from hubwire._programs.compiler.constants import find_key, load_constant_item
from hubwire._programs.compiler.emitter import Emitter, Rule
from hubwire._programs.compiler.values import (
    BIT,
    WORD,
    Cursor,
    EagerIterator,
    Value,
    expand_constant,
    is_composite,
    make_composite,
    make_integer,
    make_partial_composite,
    make_placeholder,
    make_scalar,
    make_type_error,
)

_CONTAINERS = (list, tuple, set, frozenset, dict)
_NONE_VALUE = make_placeholder(NONE)


def get_items(value: Value, count: int | None = None) -> list[Value]:
    """The items of an iterable whose length is known at compile time, and equals `count`."""
    items = None
    if is_composite(value, range):
        start, step, length = (item.literal for item in value.items)
        if start is not None and step is not None and length is not None:
            items = [make_scalar(Kind.INT, WORD(start + step * index)) for index in range(length)]
    elif is_composite(expand_constant(value), tuple, list, np.ndarray, EagerIterator):
        items = expand_constant(value).items
    if items is None or count not in (None, len(items)):
        raise make_type_error("this unpacking", value)
    return items


def _get_instance(value: Value, *classes: type[Any]) -> Any:
    if type(value.instance) not in classes:
        raise make_type_error("this use", value)
    return value.instance


def convert_to_bool(emitter: Emitter, value: Value) -> Value:
    if isinstance(value.type, ScalarType):
        return numbers.convert_to_bool(emitter, value)
    if isinstance(value.type, ConstantType):
        return emitter.make_bool(BIT(bool(_get_instance(value, *_CONTAINERS))))
    if not is_composite(value, tuple, list, range):
        raise make_type_error("the truth value", value)
    return numbers.convert_to_bool(emitter, _count_items(value))


def test_truth(emitter: Emitter, value: Value) -> Any:
    return emitter.to_condition(emitter.dispatch_kinds(convert_to_bool, value))


def _negate_truth(emitter: Emitter, value: Value) -> Value:
    return emitter.make_bool(emitter.builder.not_(test_truth(emitter, value)))


def _test_identity(emitter: Emitter, a: Value, b: Value) -> Value:
    if not {a.kind, b.kind} & {Kind.NONE, Kind.BOOL}:
        raise make_type_error("the identity", a, b)
    if a.kind == b.kind == Kind.BOOL:
        emitter.context.depends_on_python_bool = True
        return emitter.make_bool(emitter.compare_words("==", a.bits, b.bits))
    return emitter.make_bool(BIT(a.kind == b.kind))


def compare_values(comparison: str, emitter: Emitter, a: Value, b: Value) -> Value:
    if a.cls is b.cls is list or (is_composite(a, tuple) and is_composite(b, tuple)):
        return _compare_lexicographically(comparison, emitter, get_items(a), get_items(b))
    if not all(isinstance(each.type, ScalarType) or is_composite(each, tuple) for each in (a, b)):
        raise make_type_error(comparison, a, b)
    return numbers.compare_scalars(comparison, emitter, a, b)


def _compare_lexicographically(
    comparison: str, emitter: Emitter, a: list[Value], b: list[Value]
) -> Value:
    builder, compare = emitter.builder, partial(compare_values, comparison)
    result = cgutils.alloca_once(builder, WORD)
    end = builder.append_basic_block()
    for x, y in zip(a, b, strict=False):
        with builder.if_then(builder.not_(_test_item_equality(emitter, x, y))):
            builder.store(emitter.dispatch_kinds(compare, x, y).bits, result)
            builder.branch(end)
    by_length = emitter.make_bool(emitter.compare_words(comparison, WORD(len(a)), len(b)))
    builder.store(by_length.bits, result)
    builder.branch(end)
    builder.position_at_end(end)
    return make_scalar(Kind.BOOL, builder.load(result))


def _test_item_equality(emitter: Emitter, a: Value, b: Value) -> Any:
    def compare_items(emitter: Emitter, a: Value, b: Value) -> Value:
        # In a container, whether NaN equals NaN depends on object identity.
        if a.kind == b.kind == Kind.FLOAT:
            is_number = emitter.to_condition(compare_values("==", emitter, a, a))
            emitter.emit_guard(is_number, "comparing a sequence with NaN is not compiled")
        return compare_values("==", emitter, a, b)

    return emitter.to_condition(emitter.dispatch_kinds(compare_items, a, b))


def _test_membership(emitter: Emitter, container: Value, item: Value) -> Value:
    if isinstance(container.type, ConstantType):
        index = find_key(emitter, container.instance, item)
        return emitter.make_bool(emitter.compare_words(">=", index, 0))
    matches = (_test_item_equality(emitter, each, item) for each in get_items(container))
    return emitter.make_bool(reduce(emitter.builder.or_, matches, BIT(0)))


def find_index(emitter: Emitter, sequence: Value, item: Value) -> Value:
    """list.index and tuple.index."""
    result = WORD(-1)
    for index, each in reversed(list(enumerate(get_items(sequence)))):
        is_match = _test_item_equality(emitter, each, item)
        result = emitter.builder.select(is_match, WORD(index), result)
    emitter.emit_guard(emitter.compare_words(">=", result, 0), "index did not find its argument")
    return make_scalar(Kind.INT, result)


def _make_range(
    emitter: Emitter, first: Value, stop: Value | None = None, step: Value | None = None
) -> Value:
    """Represented by its start, step and length."""
    start, stop = (make_integer(0), first) if stop is None else (first, stop)
    step = make_integer(1) if step is None else step
    if start.literal is not None and stop.literal is not None and step.literal:
        length = len(range(start.literal, stop.literal, step.literal))
        return make_composite(range, [start, step, make_integer(length)])
    builder, compare = emitter.builder, emitter.compare_words
    begin, end, stride = map(numbers.get_integer_bits, (start, stop, step))
    emitter.emit_guard(compare("!=", stride, 0), "the step of a range was zero")
    for word in (begin, end, stride):
        in_bounds = builder.and_(compare("<", word, 2**61), compare(">", word, -(2**61)))
        emitter.emit_guard(in_bounds, numbers.OVERFLOW_REASON)
    sign = builder.select(compare(">", stride, 0), WORD(1), WORD(-1))
    count = builder.sdiv(builder.add(builder.sub(end, begin), builder.sub(stride, sign)), stride)
    count = builder.select(compare(">", count, 0), count, WORD(0))
    return make_composite(range, [make_scalar(Kind.INT, word) for word in (begin, stride, count)])


def _count_items(iterable: Value) -> Value:
    if is_composite(iterable, range):
        return iterable.items[2]
    if isinstance(iterable.type, CompositeType):
        return make_integer(len(get_items(iterable)))
    instance = _get_instance(iterable, np.ndarray, *_CONTAINERS)
    if getattr(instance, "ndim", 1) == 0:
        raise make_type_error("the length", iterable)
    return make_integer(len(instance))


def _get_length(emitter: Emitter, sequence: Value) -> Value:
    if sequence.cls is EagerIterator:
        raise make_type_error("the length", sequence)
    return _count_items(sequence)


def _load_item(emitter: Emitter, sequence: Value, index: Any) -> Value:
    """`index` is within the sequence."""
    if is_composite(sequence, range):
        start, step, _ = sequence.items
        offset = emitter.builder.mul(step.bits, index)
        return make_scalar(Kind.INT, emitter.builder.add(start.bits, offset))
    if isinstance(sequence.type, CompositeType):
        result = make_placeholder(NEVER)
        for position, item in enumerate(get_items(sequence)):
            is_selected = emitter.compare_words("==", index, position)
            result = emitter.select_value(is_selected, item, result) if position else item
        return result
    return load_constant_item(emitter, _get_instance(sequence, np.ndarray, list, tuple), index)


def normalize_index(emitter: Emitter, key: Value, length: Any) -> Any:
    """Resolves a negative index, and guards the bounds."""
    if key.kind != Kind.INT:
        raise make_type_error("an index", key)
    builder = emitter.builder
    is_negative = emitter.compare_words("<", key.bits, 0)
    index = builder.select(is_negative, builder.add(key.bits, length), key.bits)
    emitter.emit_guard(builder.icmp_unsigned("<", index, length), "an index was out of range")
    return index


def get_item(emitter: Emitter, container: Value, key: Value) -> Value:
    if type(container.instance) is dict:
        return get_dict_item(emitter, container, key, None)
    if is_composite(key, slice):
        cls = tuple if is_composite(container, tuple) else container.cls
        items = get_items(container)[slice(*(bound.literal for bound in key.items))]
        if cls not in (tuple, list, np.ndarray) or not items:
            raise make_type_error("this slice", container)
        return make_composite(cls, items)
    index = normalize_index(emitter, key, _get_length(emitter, container).bits)
    return _load_item(emitter, container, index)


def _make_slice(emitter: Emitter, start: Value, stop: Value) -> Value:
    if any(bound.literal is None and bound.type != NONE for bound in (start, stop)):
        raise make_type_error("a slice with the variable bounds", start, stop)
    return make_composite(slice, [start, stop])


def get_dict_item(
    emitter: Emitter, mapping: Value, key: Value, default: Value | None = _NONE_VALUE
) -> Value:
    """dict.get. With `default=None`, a missing key is a failure."""
    instance = _get_instance(mapping, dict)
    index = find_key(emitter, instance, key)
    return emitter.emit_if_else(
        emitter.compare_words(">=", index, 0),
        lambda: load_constant_item(emitter, instance, index),
        lambda: emitter.emit_failure("a key was missing") if default is None else default,
    )


def concatenate_sequences(emitter: Emitter, a: Value, b: Value) -> Value:
    if a.cls is not b.cls or a.cls not in (tuple, list):
        raise make_type_error("+", a, b)
    return _make_sequence(a.cls, get_items(a) + get_items(b))


def repeat_sequence(emitter: Emitter, a: Value, b: Value) -> Value:
    sequence, count = (a, b) if a.cls else (b, a)
    # Repeating a nested list would create aliases.
    if (
        sequence.cls not in (tuple, list)
        or count.literal is None
        or any(item.cls for item in get_items(sequence))
    ):
        raise make_type_error("this repetition", a, b)
    return _make_sequence(sequence.cls, get_items(sequence) * count.literal)


def _make_sequence(cls: type[Any], items: list[Value]) -> Value:
    sequence = make_composite(cls, items)
    if len(items) > MAX_VECTOR_LENGTH:
        raise make_type_error(f"a length over {MAX_VECTOR_LENGTH}", sequence)
    return sequence


def begin_loop(emitter: Emitter, sequence: Value) -> Value:
    counter = cgutils.alloca_once(emitter.builder, WORD)
    emitter.builder.store(WORD(0), counter)
    address = make_scalar(Kind.INT, emitter.builder.ptrtoint(counter, WORD))
    return make_composite(Cursor, [sequence, address])


def advance_loop(emitter: Emitter, cursor: Value) -> Value:
    """The next item, and whether there is one."""
    builder = emitter.builder
    sequence, address = cursor.items
    counter = builder.inttoptr(address.bits, WORD.as_pointer())
    index = builder.load(counter)
    builder.store(builder.add(index, WORD(1)), counter)
    has_item = emitter.compare_words("<", index, _count_items(sequence).bits)
    item = emitter.emit_if_else(
        has_item, lambda: _load_item(emitter, sequence, index), lambda: make_placeholder(NEVER)
    )
    return make_partial_composite(tuple, [item, emitter.make_bool(has_item)])


COMPARISONS = {
    operator.eq: "==",
    operator.ne: "!=",
    operator.lt: "<",
    operator.le: "<=",
    operator.gt: ">",
    operator.ge: ">=",
}

RULES: dict[Any, Rule] = {
    bool: convert_to_bool,
    len: _get_length,
    range: _make_range,
    slice: _make_slice,
    operator.not_: _negate_truth,
    operator.is_: _test_identity,
    operator.is_not: lambda emitter, a, b: _negate_truth(emitter, _test_identity(emitter, a, b)),
    operator.contains: _test_membership,
    operator.getitem: get_item,
    get_dict_item: get_dict_item,
    find_index: find_index,
    **{function: partial(compare_values, symbol) for function, symbol in COMPARISONS.items()},
}

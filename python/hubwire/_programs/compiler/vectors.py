"""One-dimensional NumPy arrays of fixed length, whose operations are unrolled."""

from __future__ import annotations

import math
import operator
from functools import partial, reduce
from typing import Any

import numpy as np

from hubwire._programs.compiled.value_types import (
    MAX_VECTOR_LENGTH,
    NEVER,
    Kind,
    UnsupportedError,
    get_storage_type,
)
from hubwire._programs.compiler import numbers, sequences
from hubwire._programs.compiler.emitter import Emitter, Rule
from hubwire._programs.compiler.values import (
    BIT,
    WORD,
    Value,
    is_composite,
    make_composite,
    make_integer,
    make_scalar,
    make_type_error,
)

_SCALAR_RULES = numbers.RULES | sequences.RULES
#: In the order of NumPy's type promotion.
_CONVERSIONS = {
    Kind.BOOL: numbers.convert_to_bool,
    Kind.INT: numbers.RULES[int],
    Kind.FLOAT: numbers.RULES[float],
}
_DTYPE_ARGUMENTS = {
    Kind.BOOL: (bool, np.bool_),
    Kind.INT: (int, np.int64),
    Kind.FLOAT: (float, np.float64),
}
#: NumPy's sum keeps this many partial sums.
_SUM_LANE_COUNT = 8


class _IdentityMatrix:
    """The class of the result of np.eye, whose rows can be indexed. Its item is the size."""


def _promote_kinds(items: list[Value]) -> Kind:
    kinds = {item.kind for item in items}
    if Kind.FLOAT in kinds:
        return Kind.FLOAT
    if not kinds <= _CONVERSIONS.keys():
        raise UnsupportedError("an array whose dtype depends on its items")
    return Kind.INT if Kind.INT in kinds else Kind.BOOL


def _convert_item(emitter: Emitter, item: Value, kind: Kind) -> Value:
    def convert(emitter: Emitter, scalar: Value) -> Value:
        if scalar.kind not in _CONVERSIONS:
            raise make_type_error("an array item", scalar)
        return _CONVERSIONS[kind](emitter, scalar)

    bits = item.bits if item.kind == kind else emitter.dispatch_kinds(convert, item).bits
    return make_scalar(kind, bits)


def _make_vector(emitter: Emitter, items: list[Value], kind: Kind | None = None) -> Value:
    if not 0 < len(items) <= MAX_VECTOR_LENGTH:
        raise UnsupportedError(f"an array of length {len(items)}")
    emitter.context.constants.has_numpy_scalars = True
    kind = kind or _promote_kinds(items)
    return make_composite(np.ndarray, [_convert_item(emitter, item, kind) for item in items])


def _get_dtype_kind(dtype: Value | None) -> Kind | None:
    if dtype is None:
        return None
    for kind, classes in _DTYPE_ARGUMENTS.items():
        if any(dtype.instance is cls for cls in classes):
            return kind
    raise make_type_error("the dtype", dtype)


def _convert_to_array(emitter: Emitter, value: Value, dtype: Value | None = None) -> Value:
    if value.cls not in (np.ndarray, list, tuple, range):
        raise make_type_error("an array", value)
    return _make_vector(emitter, sequences.get_items(value), _get_dtype_kind(dtype))


def _get_elements(emitter: Emitter, value: Value) -> list[Value]:
    return _convert_to_array(emitter, value).items


def _get_literal_length(shape: Value) -> int:
    length = (sequences.get_items(shape, 1)[0] if is_composite(shape, tuple) else shape).literal
    if length is None:
        raise UnsupportedError(f"an array length that is no constant up to {MAX_VECTOR_LENGTH}")
    return length


def _fill_array(emitter: Emitter, shape: Value, item: Value, dtype: Value | None = None) -> Value:
    return _make_vector(emitter, [item] * _get_literal_length(shape), _get_dtype_kind(dtype))


def _fill_with(number: int, emitter: Emitter, shape: Value, dtype: Value | None = None) -> Value:
    items = [make_integer(number)] * _get_literal_length(shape)
    return _make_vector(emitter, items, _get_dtype_kind(dtype) or Kind.FLOAT)


def _fill_like(number: int, emitter: Emitter, model: Value) -> Value:
    elements = _get_elements(emitter, model)
    return _make_vector(emitter, [make_integer(number)] * len(elements), elements[0].kind)


def _make_identity(emitter: Emitter, size: Value) -> Value:
    if size.literal is None:
        raise make_type_error("an identity matrix with the variable size", size)
    return make_composite(_IdentityMatrix, [size])


def _apply_elementwise(rule: Rule, emitter: Emitter, *operands: Value) -> Value:
    """Broadcasts scalars. The result is a scalar if all operands are."""
    emitter.context.constants.has_numpy_scalars = True
    columns = [_get_elements(emitter, each) if each.cls else None for each in operands]
    lengths = {len(column) for column in columns if column}
    if len(lengths) > 1 or any(not x.cls and x.kind not in _CONVERSIONS for x in operands):
        raise make_type_error("broadcasting", *operands)
    if not lengths:
        return rule(emitter, *operands)
    length = lengths.pop()
    rows = zip(*(c or [x] * length for c, x in zip(columns, operands, strict=True)), strict=True)
    return _make_vector(emitter, [rule(emitter, *row) for row in rows])


def _apply_to_elements(function: Any, emitter: Emitter, *scalars: Value) -> Value:
    """An operator's rule, for the kinds on which NumPy's result equals Python's."""
    kinds = {scalar.kind for scalar in scalars}
    is_logical = function in (*sequences.COMPARISONS, operator.and_, operator.or_, operator.xor)
    if (kinds == {Kind.BOOL} and not is_logical) or (
        function is operator.pow and Kind.FLOAT not in kinds
    ):
        raise make_type_error(f"NumPy's {function.__name__}", *scalars)
    return _SCALAR_RULES[function](emitter, *scalars)


def _apply_operator(function: Any, emitter: Emitter, *operands: Value) -> Value:
    if any(operand.cls is np.ndarray for operand in operands):
        return _apply_elementwise(partial(_apply_to_elements, function), emitter, *operands)
    if function is operator.add and any(operand.cls for operand in operands):
        return sequences.concatenate_sequences(emitter, *operands)
    if function is operator.mul and any(operand.cls for operand in operands):
        return sequences.repeat_sequence(emitter, *operands)
    return _SCALAR_RULES[function](emitter, *operands)


def _apply_unary(rule: Rule, emitter: Emitter, a: Value, /) -> Value:
    return rule(emitter, a)


def _apply_binary(rule: Rule, emitter: Emitter, a: Value, b: Value, /) -> Value:
    return rule(emitter, a, b)


def _test_order(comparison: str, emitter: Emitter, a: Value, b: Value) -> Any:
    """NumPy's extrema propagate NaN, unlike a comparison."""
    for scalar in (a, b):
        is_number = emitter.to_condition(numbers.compare_scalars("==", emitter, scalar, scalar))
        emitter.emit_guard(is_number, "a NumPy extremum of NaN is not compiled")
    return emitter.to_condition(numbers.compare_scalars(comparison, emitter, a, b))


def _select_extremum(comparison: str, emitter: Emitter, a: Value, b: Value) -> Value:
    a, b = _make_vector(emitter, [a, b]).items
    return emitter.select_value(_test_order(comparison, emitter, b, a), b, a)


def _select_where(emitter: Emitter, condition: Value, a: Value, b: Value) -> Value:
    def select(emitter: Emitter, condition: Value, a: Value, b: Value) -> Value:
        a, b = _make_vector(emitter, [a, b]).items
        return emitter.select_value(sequences.test_truth(emitter, condition), a, b)

    if not (condition.cls or a.cls or b.cls):
        raise UnsupportedError("np.where of scalars")
    return _apply_elementwise(select, emitter, condition, a, b)


def _reduce_extremum(comparison: str, emitter: Emitter, vector: Value) -> Value:
    return reduce(partial(_select_extremum, comparison, emitter), _get_elements(emitter, vector))


def _find_extremum(comparison: str, emitter: Emitter, vector: Value) -> Value:
    best, *others = _get_elements(emitter, vector)
    best_index = WORD(0)
    for index, element in enumerate(others, 1):
        is_better = _test_order(comparison, emitter, element, best)
        best = emitter.select_value(is_better, element, best)
        best_index = emitter.builder.select(is_better, WORD(index), best_index)
    return make_scalar(Kind.INT, best_index)


def _sum_elements(emitter: Emitter, vector: Value) -> Value:
    """Adds in the order of NumPy's pairwise summation, so that floats round identically."""
    add = partial(numbers.RULES[operator.add], emitter)
    terms = _get_elements(emitter, vector)
    if terms[0].kind == Kind.BOOL:
        terms = _make_vector(emitter, terms, Kind.INT).items
    if unrolled_count := len(terms) - len(terms) % _SUM_LANE_COUNT:
        sums = [
            reduce(add, terms[lane:unrolled_count:_SUM_LANE_COUNT])
            for lane in range(_SUM_LANE_COUNT)
        ]
        while len(sums) > 1:
            sums = list(map(add, sums[::2], sums[1::2]))
        terms = sums + terms[unrolled_count:]
    return add(make_integer(0), reduce(add, terms))


def _compute_mean(emitter: Emitter, vector: Value) -> Value:
    floats = _make_vector(emitter, _get_elements(emitter, vector), Kind.FLOAT)
    count = make_integer(len(floats.items))
    return numbers.RULES[operator.truediv](emitter, _sum_elements(emitter, floats), count)


def _compute_dot(emitter: Emitter, a: Value, b: Value) -> Value:
    operands = (_convert_to_array(emitter, operand) for operand in (a, b))
    return _sum_elements(emitter, _apply_operator(operator.mul, emitter, *operands))


def _multiply_matrices(emitter: Emitter, a: Value, b: Value) -> Value:
    if np.ndarray not in (a.cls, b.cls):
        raise make_type_error("@", a, b)
    return _compute_dot(emitter, a, b)


def _compute_norm(emitter: Emitter, vector: Value, ord: Value | None = None) -> Value:
    floats = _make_vector(emitter, _get_elements(emitter, vector), Kind.FLOAT)
    if ord is None or ord.literal == 2:
        return numbers.RULES[math.sqrt](emitter, _compute_dot(emitter, floats, floats))
    if ord.literal != 1:
        raise UnsupportedError("a norm whose ord is not 1 or 2")
    return _sum_elements(emitter, _apply_operator(abs, emitter, floats))


def reduce_truth(is_all: bool, emitter: Emitter, items: list[Value]) -> Value:
    conditions = (sequences.test_truth(emitter, item) for item in items)
    combine = emitter.builder.and_ if is_all else emitter.builder.or_
    return emitter.make_bool(reduce(combine, conditions, BIT(is_all)))


def _reduce_elements_truth(is_all: bool, emitter: Emitter, vector: Value) -> Value:
    return reduce_truth(is_all, emitter, _get_elements(emitter, vector))


def _convert_to_list(emitter: Emitter, sequence: Value) -> Value:
    return make_composite(list, sequences.get_items(sequence))


def get_item(emitter: Emitter, container: Value, key: Value) -> Value:
    """Indexes any container, including the rows and elements of a matrix."""
    if container.cls is _IdentityMatrix:
        size = _get_literal_length(container.items[0])
        index = sequences.normalize_index(emitter, key, WORD(size))
        row = [emitter.make_bool(emitter.compare_words("==", index, at)) for at in range(size)]
        return _make_vector(emitter, row, Kind.FLOAT)
    is_matrix = type(container.instance) is np.ndarray and container.instance.ndim == 2
    if is_matrix and key.cls is tuple:
        row_key, column_key = sequences.get_items(key, 2)
        if not row_key.cls:
            vector = emitter.dispatch_kinds(sequences.get_item, container, row_key)
            return emitter.dispatch_kinds(sequences.get_item, vector, column_key)
    return sequences.get_item(emitter, container, key)


def replace_item(emitter: Emitter, container: Value, key: Value, item: Value) -> Value:
    """The value of `container` after `container[key] = item`."""
    if not is_composite(container, list, np.ndarray):
        raise UnsupportedError("mutating an object")
    items = container.items
    index = sequences.normalize_index(emitter, key, WORD(len(items)))
    if container.cls is np.ndarray:
        item = _convert_item(emitter, item, _promote_kinds(items))
    replaced = [
        emitter.select_value(emitter.compare_words("==", index, position), item, previous)
        for position, previous in enumerate(items)
    ]
    return make_composite(container.cls, replaced)


def apply_in_place(function: Any, emitter: Emitter, target: Value, operand: Value) -> Value:
    """The value of `target` after an augmented assignment."""
    rule = emitter.context.find_rule(function)
    if rule is None or (target.cls in (list, np.ndarray) and not is_composite(target, target.cls)):
        raise UnsupportedError("mutating an object")
    if target.cls is list and operand.cls is np.ndarray:
        raise make_type_error("an augmented assignment", target, operand)
    result = rule(emitter, target, operand)
    if target.cls is np.ndarray and get_storage_type(result.type) not in (target.type, NEVER):
        raise UnsupportedError("an augmented assignment that changes the dtype")
    return result


#: Each rule is also in RULES, under itself.
ARRAY_METHODS: dict[str, Rule] = {
    "sum": _sum_elements,
    "mean": _compute_mean,
    "max": partial(_reduce_extremum, ">"),
    "min": partial(_reduce_extremum, "<"),
    "argmax": partial(_find_extremum, ">"),
    "argmin": partial(_find_extremum, "<"),
    "any": partial(_reduce_elements_truth, False),
    "all": partial(_reduce_elements_truth, True),
    "dot": _compute_dot,
    "copy": partial(_apply_unary, _convert_to_array),
    "astype": partial(_apply_binary, _convert_to_array),
    "tolist": _convert_to_list,
}
LIST_METHODS: dict[str, Rule] = {"copy": _convert_to_list, "index": sequences.find_index}

RULES: dict[Any, Rule] = {
    np.array: _convert_to_array,
    np.asarray: _convert_to_array,
    np.zeros: partial(_fill_with, 0),
    np.ones: partial(_fill_with, 1),
    np.full: _fill_array,
    np.zeros_like: partial(_fill_like, 0),
    np.ones_like: partial(_fill_like, 1),
    np.eye: _make_identity,
    np.identity: _make_identity,
    np.where: _select_where,
    np.linalg.norm: _compute_norm,
    list: _convert_to_list,
    operator.getitem: get_item,
    operator.matmul: _multiply_matrices,
    **{rule: rule for rule in ARRAY_METHODS.values()},
    **{getattr(np, name): rule for name, rule in ARRAY_METHODS.items() if hasattr(np, name)},
}
_function: Any
for _function in (abs, operator.neg, operator.pos):
    RULES[_function] = partial(_apply_unary, partial(_apply_operator, _function))
for _function in (
    *(operator.add, operator.sub, operator.mul, operator.truediv, operator.floordiv, operator.mod),
    *(operator.pow, operator.and_, operator.or_, operator.xor, *sequences.COMPARISONS),
):
    RULES[_function] = partial(_apply_binary, partial(_apply_operator, _function))
for _function in (np.abs, *numbers.NUMPY_FUNCTIONS):
    _rule = numbers.RULES.get(_function, partial(_apply_to_elements, abs))
    RULES[_function] = partial(_apply_unary, partial(_apply_elementwise, _rule))
for _binary_ufunc, _rule in {
    np.add: partial(_apply_to_elements, operator.add),
    np.subtract: partial(_apply_to_elements, operator.sub),
    np.multiply: partial(_apply_to_elements, operator.mul),
    np.divide: partial(_apply_to_elements, operator.truediv),
    np.maximum: partial(_select_extremum, ">"),
    np.minimum: partial(_select_extremum, "<"),
}.items():
    RULES[_binary_ufunc] = partial(_apply_binary, partial(_apply_elementwise, _rule))

#: The functions whose result is a new object, which the caller may mutate.
ALLOCATING_FUNCTIONS = [function for function in RULES if function is not np.asarray]
ALLOCATING_FUNCTIONS.remove(operator.getitem)

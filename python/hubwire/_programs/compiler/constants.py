"""Loads the objects that a program reads from `self` and from globals."""

from __future__ import annotations

from types import MethodType
from typing import Any

import numpy as np
from numba import types

from hubwire._programs.compiled.value_types import Kind, UnsupportedError
from hubwire._programs.compiler.constant_pool import has_tuple_semantics
from hubwire._programs.compiler.emitter import Emitter
from hubwire._programs.compiler.values import (
    WORD,
    Value,
    make_composite,
    make_constant,
    make_integer,
    make_scalar,
)

#: A longer tuple is indexed in memory, not in registers.
MAX_INLINE_TUPLE_LENGTH = 32


def load_constant(emitter: Emitter, instance: Any) -> Value:
    pool = emitter.context.constants
    if encoded := pool.encode_number(instance):
        kind, bits = encoded
        # A NumPy integer is no literal, since multiplying a list by it is not a repetition.
        is_plain_int = kind == Kind.INT and type(instance) is int
        return make_integer(bits) if is_plain_int else make_scalar(kind, WORD(bits))
    if type(instance) is str:
        return emitter.load_scalar(pool.get_string_table(instance), 0)
    if has_tuple_semantics(type(instance)) and len(instance) <= MAX_INLINE_TUPLE_LENGTH:
        return make_composite(type(instance), [load_constant(emitter, item) for item in instance])
    if isinstance(instance, MethodType):
        owner = load_constant(emitter, instance.__self__)
        return make_composite(MethodType, [make_constant(instance.__func__), owner])
    pool.has_numpy_scalars |= type(instance) is np.ndarray
    return make_constant(instance)


def load_constant_item(emitter: Emitter, container: Any, index: Any) -> Value:
    """`index` is within the sequence, or within the values of a dict."""
    scalars, cls, length = emitter.context.constants.get_item_table(container)
    if cls is None:
        return emitter.load_scalar(scalars, index)
    indexes = (emitter.get_element_index(index, length, column) for column in range(length))
    return make_composite(cls, [emitter.load_scalar(scalars, element) for element in indexes])


def find_key(emitter: Emitter, container: Any, key: Value) -> Any:
    """The index of `key` among the integers or strings of `container`, or -1."""
    if type(container) not in (list, tuple, set, frozenset, dict):
        raise UnsupportedError(f"searching a {type(container).__name__}")
    pool = emitter.context.constants
    keys = pool.get_key_table(container)
    integer_kinds = {Kind.INT, Kind.BOOL}
    has_integer_keys = keys.type.kinds <= integer_kinds
    if not (has_integer_keys or keys.type.kinds == {Kind.STRING}):
        raise UnsupportedError("searching among keys that are not all integers or all strings")
    if key.kind not in (*integer_kinds, Kind.STRING, Kind.UINT, Kind.NONE):
        raise UnsupportedError("searching for a key that is no integer or string")
    if key.kind not in (integer_kinds if has_integer_keys else {Kind.STRING}):
        return WORD(-1)
    pointer = types.CPointer(types.int64)
    signature = types.int64(pointer, pointer, types.int64, types.int64)
    arrays = map(emitter.get_pointer, (keys.bits, pool.get_sort_order(container)))
    return emitter.call_numba(_search_keys, signature, *arrays, WORD(len(container)), key.bits)


def _search_keys(keys: Any, order: Any, count: int, key: int) -> Any:
    low, high = 0, count
    while low < high:
        middle = (low + high) >> 1
        if keys[order[middle]] < key:
            low = middle + 1
        else:
            high = middle
    return order[low] if low < count and keys[order[low]] == key else -1

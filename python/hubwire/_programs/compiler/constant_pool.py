"""Lays out a program's constant strings and containers as tables."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hubwire._programs.compiled.artifact import PrivateData
from hubwire._programs.compiled.layout import Buffer, ScalarTable
from hubwire._programs.compiled.value_types import (
    DTYPE_KINDS,
    MAX_VECTOR_LENGTH,
    Kind,
    ScalarType,
    UnsupportedError,
    encode_scalar,
)

_TUPLE_METHODS = [
    f"__{name}__"
    for name in ("eq", "ne", "lt", "le", "gt", "ge", "len", "iter", "getitem", "contains", "bool")
]


def has_tuple_semantics(cls: Any) -> bool:
    """Whether `cls` is tuple, or a named tuple that overrides none of its methods."""
    if not (isinstance(cls, type) and issubclass(cls, tuple)):
        return False
    constructor_owner = next(base for base in cls.__mro__ if "__new__" in vars(base))
    return (cls is tuple or "_fields" in vars(constructor_owner)) and all(
        getattr(cls, name, None) is getattr(tuple, name, None)
        for name in (*_TUPLE_METHODS, "__init__", "__getattribute__")
    )


class ItemTable(NamedTuple):
    """A container's items: scalars, or vectors of one class and length in row-major order."""

    scalars: ScalarTable
    vector_class: type[Any] | None = None
    vector_length: int = 1


class ConstantPool:
    """String codes depend on the graph, so compiled code loads them from tables."""

    def __init__(self) -> None:
        self.data = PrivateData()
        self.has_numpy_scalars = False
        # Each entry holds its owner, so that no other object gets the same id.
        self._entries: dict[tuple[int, str], tuple[Any, Any]] = {}

    def encode_number(self, instance: Any) -> tuple[Kind, int] | None:
        self.has_numpy_scalars |= isinstance(instance, np.generic)
        return encode_scalar(instance)

    def get_string_table(self, string: str) -> ScalarTable:
        table: ScalarTable = self._get_entry(string, "string", lambda: self._add_table([string]))
        return table

    def get_item_table(self, container: Any) -> ItemTable:
        """The items of a sequence or array, or the values of a dict."""
        table: ItemTable = self._get_entry(container, "items", lambda: self._add_items(container))
        return table

    def get_key_table(self, container: Any) -> ScalarTable:
        table: ScalarTable = self._get_entry(container, "keys", lambda: self._add_table(container))
        return table

    def get_sort_order(self, container: Any) -> Buffer:
        """The permutation that sorts the key table."""
        buffer: Buffer = self._get_entry(
            container, "order", lambda: self._add_array(np.zeros(len(container), np.int64))
        )
        self.data.sort_orders[buffer.name] = self.get_key_table(container).bits.name
        return buffer

    def _get_entry(self, owner: Any, role: str, build: Callable[[], Any]) -> Any:
        if (id(owner), role) not in self._entries:
            self._entries[id(owner), role] = owner, build()
        return self._entries[id(owner), role][1]

    def _add_array(self, array: NDArray[Any]) -> Buffer:
        name = f"constant_{len(self.data.arrays)}"
        self.data.arrays[name] = array
        return Buffer("private", name, array.itemsize)

    def _add_items(self, container: Any) -> ItemTable:
        if type(container) is np.ndarray:
            return self._add_array_items(container)
        items = list(container.values() if type(container) is dict else container)
        cls = type(items[0]) if items else None
        if cls is None or not (cls in (list, np.ndarray) or has_tuple_semantics(cls)):
            return ItemTable(self._add_table(items))
        if any(type(item) is not cls for item in items):
            raise UnsupportedError("a constant container of items with different classes")
        if cls is np.ndarray:
            if len({(item.shape, item.dtype) for item in items}) > 1 or items[0].ndim != 1:
                raise UnsupportedError("a constant container of arrays with different shapes")
            return self._add_array_items(np.stack(items))
        if len(set(map(len, items))) > 1 or len(items[0]) > MAX_VECTOR_LENGTH:
            raise UnsupportedError("a constant container of long or unequal sequences")
        scalars = self._add_table(scalar for item in items for scalar in item)
        return ItemTable(scalars, cls, len(items[0]))

    def _add_array_items(self, array: NDArray[Any]) -> ItemTable:
        is_matrix = array.ndim == 2 and 0 < array.shape[1] <= MAX_VECTOR_LENGTH
        if array.dtype not in DTYPE_KINDS or not (array.ndim == 1 or is_matrix):
            raise UnsupportedError(f"an array of dtype {array.dtype} and shape {array.shape}")
        self.has_numpy_scalars = True
        bits = self._add_array(np.ascontiguousarray(array))
        scalars = ScalarTable(ScalarType.from_kinds(DTYPE_KINDS[array.dtype]), bits)
        return ItemTable(scalars, np.ndarray, array.shape[1]) if is_matrix else ItemTable(scalars)

    def _add_table(self, items: Iterable[Any]) -> ScalarTable:
        encoded = np.array(list(map(self._encode_item, items)), np.int64).reshape(-1, 2)
        kinds, bits = encoded[:, 0].astype(np.uint8), self._add_array(encoded[:, 1].copy())
        self.data.string_positions[bits.name] = np.flatnonzero(kinds == Kind.STRING)
        item_type = ScalarType.from_kinds(*map(Kind, np.unique(kinds)))
        kinds_buffer = self._add_array(kinds) if len(item_type.kinds) > 1 else None
        return ScalarTable(item_type, bits, kinds_buffer)

    def _encode_item(self, item: Any) -> tuple[Kind, int]:
        if type(item) is str and item.encode(errors="replace").decode() == item:
            return Kind.STRING, self.data.strings.setdefault(item, len(self.data.strings))
        if encoded := self.encode_number(item):
            return encoded
        raise UnsupportedError(f"a constant of the type {type(item).__name__}")

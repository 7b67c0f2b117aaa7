"""The memory layout of compiled values, and their conversion to Python objects."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hubwire._columns import build_tuples
from hubwire._programs.compiled.value_types import (
    CompositeType,
    Kind,
    ScalarType,
    UnsupportedError,
    ValueType,
    count_words,
    describe_type,
)
from hubwire._results.columns import make_object_array

#: Maps an array of string codes to their strings.
StringDecoder = Callable[[NDArray[np.int64]], NDArray[Any]]


class Buffer(NamedTuple):
    """An array that compiled code refers to by symbol, so that the code has no addresses."""

    #: "shared" is in the rank's shared memory, "private" belongs to the compiled program, and the
    #: others are derived from the graph.
    source: Literal["shared", "private", "id", "vertex", "edge"]
    name: str
    item_size: int = 8
    #: It holds the kinds of a graph column, not the bits.
    holds_kinds: bool = False


class ScalarTable(NamedTuple):
    """An array of scalars."""

    type: ScalarType
    bits: Buffer
    #: None if `type` has at most one kind.
    kinds: Buffer | None = None


class RowLayout:
    """Values of one type as rows of the words that the type does not determine.

    Checkpoints store these rows.
    """

    def __init__(self, value_type: ValueType, buffer: Buffer, description: str) -> None:
        self.type = value_type
        self.buffer = buffer
        #: None for each word that is stored.
        self.fixed_words = list(_iterate_fixed_words(value_type, description))
        self.stored_indexes = [index for index, word in enumerate(self.fixed_words) if word is None]
        self.width = max(1, len(self.stored_indexes))

    def get_word_columns(self, words: NDArray[Any], rows: range) -> Iterator[NDArray[np.int64]]:
        """All words of `rows`, as `decode_values` takes them."""
        table = words.reshape(-1, self.width)[rows.start : rows.stop]
        columns = [np.broadcast_to(np.int64(word or 0), len(rows)) for word in self.fixed_words]
        for offset, index in enumerate(self.stored_indexes):
            columns[index] = table[:, offset]
        return iter(columns)


def _iterate_fixed_words(value_type: ValueType, description: str) -> Iterator[int | None]:
    if isinstance(value_type, ScalarType):
        yield None if len(value_type.kinds) > 1 else int(min(value_type.kinds, default=0))
        yield None
    elif isinstance(value_type, CompositeType) and issubclass(
        value_type.cls, tuple | list | np.ndarray
    ):
        yield None if value_type.is_optional else 1
        for item in value_type.items:
            yield from _iterate_fixed_words(item, description)
    else:
        raise UnsupportedError(f"{description} that contains a {describe_type(value_type)}")


def decode_values(
    value_type: ValueType, words: Iterator[NDArray[np.int64]], decode_strings: StringDecoder
) -> NDArray[Any]:
    """Consumes the type's word columns. The result has dtype object unless one dtype fits."""
    tags = next(words)
    objects = np.full(len(tags), None)
    if isinstance(value_type, CompositeType):
        is_present = tags != 0
        item_words = iter([next(words)[is_present] for _ in range(count_words(value_type) - 1)])
        fields = [decode_values(item, item_words, decode_strings) for item in value_type.items]
        composites = _build_composites(value_type.cls, fields, int(is_present.sum()))
        objects[is_present] = make_object_array(composites)
        return objects
    assert isinstance(value_type, ScalarType)
    bits = next(words)
    decoders: dict[Kind, StringDecoder] = {
        Kind.NONE: lambda selected: np.full(len(selected), None),
        Kind.BOOL: lambda selected: selected != 0,
        Kind.INT: lambda selected: selected,
        Kind.UINT: lambda selected: selected.view(np.uint64),
        Kind.FLOAT: lambda selected: selected.view(np.float64),
        Kind.STRING: decode_strings,
    }
    for kind in value_type.kinds:
        mask = tags == kind
        if mask.all():
            return decoders[kind](bits)
        objects[mask] = decoders[kind](bits[mask])
    return objects


def _build_composites(cls: type[Any], fields: list[NDArray[Any]], count: int) -> list[Any]:
    if cls is np.ndarray:
        return list(np.stack(fields, axis=1))
    if not fields:
        return [[] if cls is list else tuple.__new__(cls) for _ in range(count)]
    lists = [field.tolist() for field in fields]
    return list(map(list, zip(*lists, strict=True))) if cls is list else build_tuples(cls, lists)

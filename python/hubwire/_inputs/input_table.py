"""Frames, dicts of columns and Arrow streams as Arrow tables, without copying where possible."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sized
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

import pyarrow as pa

from hubwire._errors import InputError

#: As many rows as the column resolver examines.
_HEAD_ROW_COUNT = 1000
#: A type that the engine skips, noting that among its assumptions.
_PLACEHOLDER_TYPE = pa.struct([])


@dataclass
class InputTable:
    arrow: Any
    #: The columns that have no Arrow type, by index. In `arrow` they are placeholders.
    objects: dict[int, list[Any]] = field(default_factory=dict)
    #: The columns that had a pandas.ArrowDtype.
    arrow_dtype_indices: frozenset[int] = frozenset()

    def get_head(self) -> Any:
        """The first rows, in which columns that only Python can use as ids are text."""
        head = self.arrow.slice(0, _HEAD_ROW_COUNT)
        for index, items in self.objects.items():
            texts = [None if item is None else str(item) for item in items[:_HEAD_ROW_COUNT]]
            head = head.set_column(index, head.column_names[index], pa.array(texts, pa.string()))
        return head

    def list_items(self, index: int) -> list[Any]:
        return self.objects[index] if index in self.objects else self.arrow[index].to_pylist()

    def replace_column(self, index: int, column: Any) -> None:
        self.objects.pop(index, None)
        self.arrow = self.arrow.set_column(index, self.arrow.column_names[index], column)

    def translate_selector(self, selector: str) -> str:
        """A column labelled with a number takes precedence over the column at that position."""
        names = self.arrow.column_names
        return (
            str(names.index(selector) + 1) if selector.isdigit() and selector in names else selector
        )


def get_value_type(column: Any) -> Any:
    return column.type.value_type if pa.types.is_dictionary(column.type) else column.type


def _convert_column(column: Any) -> Any:
    """An Arrow array, or a list if Arrow would reject or alter the items."""
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return column
    if not isinstance(column, Sized):
        column = list(column)
    try:
        if isinstance(next(iter(column), None), UUID):
            storage = pa.array([None if id is None else id.bytes for id in column], pa.binary(16))
            return pa.ExtensionArray.from_storage(pa.uuid(), storage)
        array = pa.array(column)
    except OverflowError:
        if all(isinstance(item, int) and 0 <= item < 2**64 for item in column):
            return pa.array(list(column), pa.uint64())
        return list(column)
    except (pa.ArrowException, AttributeError, TypeError):
        return list(column)
    # Arrow would return tuples as lists.
    return list(column) if pa.types.is_nested(get_value_type(array)) else array


def convert_table(source: Any) -> InputTable:
    """Takes a pandas frame, a dict of columns, or anything from which Arrow creates a table."""
    if not (isinstance(source, Mapping) or hasattr(source, "iloc")):
        try:
            return InputTable(pa.table(source))
        except pa.ArrowException as error:
            raise InputError(f"cannot read the table through Arrow: {error}") from None
    items = list(source.items())
    names = [str(name) for name, _ in items]
    columns = [_convert_column(column) for _, column in items]
    if len(set(names)) < len(names):
        raise InputError(f"the table's column names must be distinct, but are {names}")
    if len(lengths := set(map(len, columns))) > 1:
        raise InputError(f"the table's columns must have one length, but have {sorted(lengths)}")
    objects = {index: c for index, c in enumerate(columns) if isinstance(c, list)}
    for index, column in objects.items():
        columns[index] = pa.nulls(len(column), _PLACEHOLDER_TYPE)
    dtypes = [getattr(column, "dtype", None) for _, column in items]
    arrow_indices = (i for i, dtype in enumerate(dtypes) if hasattr(dtype, "pyarrow_dtype"))
    return InputTable(pa.Table.from_arrays(columns, names), objects, frozenset(arrow_indices))


def convert_vertex_table(vertices: Any) -> InputTable:
    """Takes a table or a list of ids."""
    if isinstance(vertices, str | os.PathLike):
        raise InputError(
            f"with a table of edges, vertices must be a table or a list, but is {vertices!r}"
        )
    is_table = isinstance(vertices, Mapping) or any(
        hasattr(vertices, name) for name in ("columns", "read_next_batch")
    )
    return convert_table(vertices if is_table else {"id": vertices})

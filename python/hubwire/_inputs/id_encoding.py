"""Leaves id columns that the engine can hold as they are, and replaces other ids by indices."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from hubwire._errors import InputError
from hubwire._ids import IdMap
from hubwire._inputs.input_table import InputTable, get_value_type
from hubwire._results.columns import make_object_array


class IdColumn(NamedTuple):
    table: InputTable
    position: int

    @property
    def arrow(self) -> Any:
        return self.table.arrow[self.position]

    def classify(self) -> str:
        """ "number", "string", "uuid" or "binary" for the engine's types, "null", or "object"."""
        if self.position in self.table.objects:
            return "object"
        type = get_value_type(self.arrow)
        if pa.types.is_null(type) or len(self.arrow) == 0:
            return "null"
        if pa.types.is_floating(type):
            numbers = self.arrow.cast(type).to_numpy()
            return "object" if (np.floor(numbers) < numbers).any() else "number"
        if pa.types.is_integer(type) or (pa.types.is_decimal(type) and type.scale == 0):
            return "number"
        if type in (pa.string(), pa.large_string(), pa.string_view()):
            return "string"
        return {pa.uuid(): "uuid", pa.binary(16): "binary"}.get(type, "object")


def _find_number_dtype(columns: Sequence[IdColumn]) -> np.dtype[Any] | None:
    """The type that holds every id exactly, or None if only the engine's choice does."""
    types = [get_value_type(column.arrow) for column in columns]
    if any(map(pa.types.is_decimal, types)):
        return None
    dtype = np.result_type(*(type.to_pandas_dtype() for type in types))
    return None if dtype.kind == "f" and any(map(pa.types.is_integer, types)) else dtype


def _is_missing(id: Any) -> bool:
    # Comparing pandas.NA gives NA, which has no truth value.
    return id is None or str(id != id) != "False"


def _format_number(id: Any) -> Any:
    is_number: bool = isinstance(id, Real)
    return str(int(id)) if is_number and id % 1 == 0 else id


def _encode_objects(columns: Sequence[IdColumn], id_kind: str, is_networkx: bool) -> IdMap:
    lists = [column.table.list_items(column.position) for column in columns]
    try:
        distinct = dict.fromkeys(id for ids in lists for id in ids)
    except TypeError as error:
        raise InputError(f"ids must be hashable: {error}") from None
    originals = [id for id in distinct if not _is_missing(id)]
    # As in a file, 2 and "2" are one vertex. In NetworkX they are two.
    is_text = id_kind != "auto" or (
        not is_networkx
        and any((text := _format_number(id)) is not id and text in distinct for id in originals)
    )
    if is_text:
        texts = {id: str(_format_number(id)) for id in originals}
        for column, ids in zip(columns, lists, strict=True):
            strings = pa.array(map(texts.get, ids), pa.large_string())
            column.table.replace_column(column.position, strings)
        return IdMap()
    with suppress(TypeError):
        originals = sorted(originals)
    id_map = IdMap(originals=make_object_array(originals))
    for column, ids in zip(columns, lists, strict=True):
        indices = pa.array(list(map(id_map.indices.get, ids)), pa.uint64())
        column.table.replace_column(column.position, indices)
    return id_map


def encode_ids(columns: Sequence[IdColumn], options: dict[str, Any], is_networkx: bool) -> IdMap:
    """May replace the `columns` in their tables. `options` are those of the load task."""
    kinds = [column.classify() for column in columns]
    typed_columns = [c for c, kind in zip(columns, kinds, strict=True) if kind != "null"]
    kind_set = set(kinds) - {"null"}
    if is_networkx and kind_set == {"string"} and columns[-1].arrow.index("").as_py() >= 0:
        # The engine takes an empty string for a missing id.
        kind_set = {"object"}
    if options["ids"] != "auto" and "object" not in kind_set:
        return IdMap()
    if kind_set == {"number"}:
        return IdMap(dtype=_find_number_dtype(typed_columns))
    if kind_set == {"number", "string"} and options["bipartite"]:
        return IdMap()
    if len(kind_set) <= 1 and "object" not in kind_set:
        return IdMap(
            is_binary=kind_set == {"binary"},
            has_arrow_dtype=columns[0].position in columns[0].table.arrow_dtype_indices,
        )
    for column in columns[:2]:
        name = column.table.arrow.column_names[column.position]
        if any(condition.lstrip().startswith(name) for condition in options["where"]):
            raise InputError(f"where cannot compare column {name!r}, whose ids are Python objects")
    return _encode_objects(columns, options["ids"], is_networkx)

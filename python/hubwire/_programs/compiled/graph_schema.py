"""The graph's types, which compiled code depends on, and the arrays that it reads at run time."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hubwire._columns import Column
from hubwire._programs.compiled.layout import Buffer
from hubwire._programs.compiled.value_types import Kind
from hubwire._programs.fragment import Fragment, IdType
from hubwire._programs.records import build_edge_records, build_vertex_records

_COLUMN_KINDS = {
    "bool": (Kind.BOOL,),
    "int64": (Kind.INT,),
    "uint64": (Kind.INT, Kind.UINT),
    "double": (Kind.FLOAT,),
    "string": (Kind.STRING,),
}

#: By arc: twice the record index, plus 1 if the arc opposes the record's direction.
ARC_RECORDS = Buffer("shared", "arc_records")
#: The arc index in a call that reads no data of a particular arc.
ANY_ARC = -1


class GraphSchema(NamedTuple):
    """It does not depend on the data, and so is equal on all ranks."""

    #: Empty if the ids are arbitrary objects.
    id_kinds: tuple[Kind, ...]
    vertex_columns: dict[str, tuple[Kind, ...]]
    edge_columns: dict[str, tuple[Kind, ...]]
    #: The value of `edge.is_reversed`, or None if it varies.
    is_reversed: bool | None

    @staticmethod
    def from_fragment(fragment: Fragment, direction: str) -> GraphSchema:
        metadata, originals = fragment.metadata, fragment.originals
        id_kinds: tuple[Kind, ...]
        if originals is not None:
            id_kinds = (Kind.INT,) if originals.dtype.kind == "i" else ()
        elif fragment.is_bipartite or fragment.id_type == IdType.UUID:
            id_kinds = ()
        elif metadata["has_large_ids"] and fragment.id_type != IdType.INT64:
            id_kinds = _COLUMN_KINDS["uint64"]
        else:
            id_kinds = (Kind.STRING if fragment.is_named else Kind.INT,)
        vertex_columns = _get_column_kinds(
            fragment.vertex_schema, metadata["has_unlisted_vertices"]
        )
        edge_columns = _get_column_kinds(fragment.edge_schema, all_nullable=False)
        if metadata["is_weighted"]:
            edge_columns["weight"] = (Kind.FLOAT,)
        is_reversed = {"out": False, "in": True}.get(direction if fragment.is_directed else "out")
        return GraphSchema(id_kinds, vertex_columns, edge_columns, is_reversed)


def _get_column_kinds(schema: Any, all_nullable: bool) -> dict[str, tuple[Kind, ...]]:
    return {
        name: _COLUMN_KINDS[column_type] + (Kind.NONE,) * (is_nullable or all_nullable)
        for name, column_type, is_nullable in schema.columns
    }


def build_graph_array(fragment: Fragment, buffer: Buffer) -> NDArray[Any]:
    """The contents of a buffer that is not private."""
    if buffer.source == "shared":
        return fragment.get_array(buffer.name)
    if buffer.source == "id":
        ids = fragment.get_array("ids", np.uint64)
        if fragment.originals is not None:
            return np.take(fragment.originals.astype(np.int64), ids.view(np.int64))
        column = Column.from_items("id", "uint64", ids)
    elif buffer.source == "vertex":
        column = fragment.vertex_columns[buffer.name]
    elif buffer.name == "weight" and fragment.metadata["is_weighted"]:
        column = fragment.weights
    else:
        column = fragment.edge_columns[buffer.name]
    array = _compute_kinds(column) if buffer.holds_kinds else column.numbers
    if buffer.source == "edge":
        array = array[fragment.get_array(ARC_RECORDS.name, np.int64) >> 1]
    return array


def _compute_kinds(column: Column) -> NDArray[Any]:
    kinds = np.full(column.row_count, _COLUMN_KINDS[column.type][0], np.uint8)
    if column.type == "uint64":
        kinds[column.numbers >= 2**63] = Kind.UINT
    if column.nulls is not None:
        kinds[column.nulls != 0] = Kind.NONE
    return kinds


def decode_vertex_record(fragment: Fragment, vertex: int) -> Any:
    columns = {name: column.to_numpy() for name, column in fragment.vertex_columns.items()}
    return build_vertex_records(columns, np.array([vertex]))[0]


def decode_edge_record(fragment: Fragment, schema: GraphSchema, arc: int) -> Any:
    columns = {name: column.to_numpy() for name, column in fragment.edge_columns.items()}
    if arc == ANY_ARC or (not columns and schema.is_reversed is not None):
        rows, is_reversed = np.zeros(1, np.intp), np.array([bool(schema.is_reversed)])
        return build_edge_records(columns, rows, is_reversed)[0]
    code = fragment.get_array(ARC_RECORDS.name, np.int64)[arc : arc + 1]
    return build_edge_records(columns, code >> 1, code & 1 != 0)[0]

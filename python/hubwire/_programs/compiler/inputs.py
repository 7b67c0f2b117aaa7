"""Loads vertex ids and the fields of `record` and `edge`."""

from __future__ import annotations

from typing import Any

from hubwire._programs.compiled.graph_schema import ARC_RECORDS
from hubwire._programs.compiled.layout import Buffer, ScalarTable
from hubwire._programs.compiled.value_types import (
    EdgeRecord,
    Kind,
    ScalarType,
    UnsupportedError,
)
from hubwire._programs.compiler.constants import load_constant
from hubwire._programs.compiler.emitter import Emitter
from hubwire._programs.compiler.values import WORD, Value, make_constant, make_scalar


class _OpaqueId:
    """Represents ids that are arbitrary objects, on which no operation is compiled."""


_OPAQUE_ID = _OpaqueId()


def _make_table(source: Any, name: str, kinds: tuple[Kind, ...]) -> ScalarTable:
    bits = Buffer(source, name, 1 if kinds[0] == Kind.BOOL else 8)
    kinds_buffer = Buffer(source, name, 1, holds_kinds=True) if len(kinds) > 1 else None
    return ScalarTable(ScalarType.from_kinds(*kinds), bits, kinds_buffer)


def load_id(emitter: Emitter, vertex: Any) -> Value:
    kinds = emitter.context.schema.id_kinds
    if not kinds:
        return make_constant(_OPAQUE_ID)
    return emitter.load_scalar(_make_table("id", "id", kinds), vertex)


def load_field(emitter: Emitter, record: Value, name: str, is_attribute: bool) -> Value:
    schema, row = emitter.context.schema, record.items[0].bits
    is_edge = record.cls is EdgeRecord
    kinds = (schema.edge_columns if is_edge else schema.vertex_columns).get(name)
    if kinds is not None:
        emitter.context.reads_arc_data |= is_edge
        if Kind.STRING in kinds:
            raise UnsupportedError(f"the string column {name!r}")
        table = _make_table("edge" if is_edge else "vertex", name, kinds)
        return emitter.load_scalar(table, row)
    if is_edge and name == "weight":
        return load_constant(emitter, 1.0)
    if is_edge and is_attribute and name == "is_reversed":
        if schema.is_reversed is not None:
            return load_constant(emitter, schema.is_reversed)
        emitter.context.reads_arc_data = True
        code = emitter.load_word(ARC_RECORDS, row)
        return make_scalar(Kind.BOOL, emitter.builder.and_(code, WORD(1)))
    raise UnsupportedError(f"the unknown column {name!r}")

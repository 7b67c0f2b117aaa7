"""Passes tables to the engine through the Arrow C stream interface."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from hubwire import _core
from hubwire._graph import Graph, GraphInput
from hubwire._inputs.id_encoding import IdColumn, encode_ids
from hubwire._inputs.input_table import convert_table, convert_vertex_table
from hubwire._ranks.backend import GraphBackend
from hubwire._ranks.config import LaunchConfig, WorkerOptions
from hubwire._ranks.session import MemoryInput


def load_table(
    table: Any,
    vertices: Any,
    options: dict[str, Any],
    is_weight_named: bool,
    workers: WorkerOptions,
    *,
    assumptions: Sequence[str] = (),
    is_networkx: bool = False,
) -> Graph:
    """`options` are the fields of the load task."""
    config = LaunchConfig(workers)
    edges = convert_table(table)
    selectors = list(map(edges.translate_selector, options["columns"]))
    options = options | {"columns": selectors}
    # Columns that the caller names may hold any ids, even fractions.
    resolver_options = options | ({"ids": "name"} if selectors and all(selectors[:2]) else {})
    endpoints = _core.resolve_endpoint_columns(json.dumps(resolver_options), edges.get_head())
    id_columns = [IdColumn(edges, index) for index in endpoints]
    vertex_table = None if vertices is None else convert_vertex_table(vertices)
    if vertex_table is not None:
        has_integer_ids = id_columns[0].classify() == "number"
        index = (
            0 if is_networkx else _core.resolve_id_column(vertex_table.get_head(), has_integer_ids)
        )
        id_columns.append(IdColumn(vertex_table, index))
    ids = encode_ids(id_columns, options, is_networkx)
    if ids.originals is not None:
        # The resolver would judge the indices differently from the ids.
        weight_selectors = selectors[2:] if selectors else [""]
        options["columns"] = [str(index + 1) for index in endpoints] + weight_selectors
    elif is_networkx and id_columns[-1].classify() == "string":
        # Otherwise a node such as "NA" among numerals would count as missing.
        options["ids"] = "name"
    memory_input = MemoryInput(edges.arrow, vertex_table and vertex_table.arrow)
    backend = GraphBackend.load(options, config, memory_input)
    return Graph(backend, workers, GraphInput(ids, is_weight_named, assumptions))

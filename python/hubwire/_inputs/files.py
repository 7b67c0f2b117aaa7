"""Graphs from files, which the ranks read themselves."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from hubwire._directories import is_url
from hubwire._graph import Graph, GraphInput
from hubwire._ids import IdMap
from hubwire._inputs.options import ColumnSelector, IdKind, make_read_options, merge_column_options
from hubwire._ranks.backend import GraphBackend
from hubwire._ranks.config import LaunchConfig, WorkerOptions
from hubwire._ranks.session import MemoryInput

if TYPE_CHECKING:
    from typing_extensions import Unpack


def read(
    path: str | os.PathLike[str],
    *,
    source: ColumnSelector | None = None,
    target: ColumnSelector | None = None,
    weight: ColumnSelector | None = None,
    columns: Sequence[ColumnSelector] | None = None,
    directed: bool | None = None,
    vertices: Any = None,
    format: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    ids: IdKind = "auto",
    weights: bool = True,
    where: str | Sequence[str] | None = None,
    bipartite: bool = False,
    drop_missing: bool = False,
    **workers: Unpack[WorkerOptions],
) -> Graph:
    """Reads any GRAPH that the command takes, with the command's options.

    `vertices` is a file, a list of ids or a table. `weights=False` leaves the weight column unread.
    """
    config = LaunchConfig(workers)
    selectors, is_weight_named = merge_column_options(columns, source, target, weight)
    options = make_read_options(
        where,
        address=os.fspath(path),
        columns=selectors,
        directed=directed,
        format=format,
        header=header,
        encoding=encoding,
        ids=ids,
        weights=weights,
        bipartite=bipartite,
        drop_missing=drop_missing,
    )
    memory_input = None
    if isinstance(vertices, str | os.PathLike):
        options["vertices"] = os.fspath(vertices)
    elif vertices is not None:
        from hubwire._inputs.input_table import convert_vertex_table

        memory_input = MemoryInput(vertices=convert_vertex_table(vertices).arrow)
    paths = {
        key: options[key] if is_url(options[key]) else os.path.abspath(options[key])
        for key in ("address", "vertices")
        if options.get(key, "-") != "-"
    }
    input = GraphInput(
        IdMap(),
        is_weight_named and weights,
        paths=paths,
        read_options=options | paths if "address" in paths else None,
    )
    return Graph(GraphBackend.load(options, config, memory_input), workers, input)

"""Graphs from tables and from other libraries' objects. pyarrow is imported on first use."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from hubwire._errors import InputError
from hubwire._graph import Graph
from hubwire._inputs.options import ColumnSelector, IdKind, make_read_options, merge_column_options
from hubwire._ranks.config import WorkerOptions

if TYPE_CHECKING:
    from typing_extensions import Unpack

_EDGE_COLUMNS = ("source", "target", "weight")


def from_arrow(
    table: Any,
    source: ColumnSelector | None = None,
    target: ColumnSelector | None = None,
    weight: ColumnSelector | None = None,
    *,
    columns: Sequence[ColumnSelector] | None = None,
    directed: bool | None = None,
    vertices: Any = None,
    ids: IdKind = "auto",
    weights: bool = True,
    where: str | Sequence[str] | None = None,
    bipartite: bool = False,
    drop_missing: bool = False,
    **workers: Unpack[WorkerOptions],
) -> Graph:
    """A graph with an edge for each row of a table.

    `table` is a pandas frame, a dict of columns or anything with `__arrow_c_stream__`. The options
    are those of `read`, and columns that they do not name are chosen as in a file.
    """
    from hubwire._inputs.load_table import load_table

    selectors, is_weight_named = merge_column_options(columns, source, target, weight)
    options = make_read_options(
        where,
        columns=selectors,
        directed=directed,
        ids=ids,
        weights=weights,
        bipartite=bipartite,
        drop_missing=drop_missing,
    )
    return load_table(table, vertices, options, is_weight_named and weights, workers)


from_pandas = from_arrow


def from_edges(edges: Iterable[Any], **options: Any) -> Graph:
    """A graph of (source, target) pairs, or of (source, target, weight) triples.

    `edges` may be a NumPy array of two or three columns. The options are those of `from_arrow`.
    """
    if isinstance(edges, np.ndarray):
        widths = {edges.shape[1] if edges.ndim == 2 else 0}
        columns: list[Any] = list(edges.T) if edges.ndim == 2 else []
        endpoints = edges[:, :2] if edges.ndim == 2 and edges.dtype.kind == "f" else None
        # Weights force an array's integer ids to be floats.
        if endpoints is not None and ((abs(endpoints) < 2**24) & (endpoints % 1 == 0)).all():
            columns[:2] = endpoints.T.astype(np.int64)
    else:
        rows = list(edges)
        widths = {len(r) if isinstance(r, tuple | list | np.ndarray) else 0 for r in rows} or {2}
        columns = [[row[index] for row in rows] for index in range(min(widths))]
    if widths not in ({2}, {3}):
        raise InputError(
            f"edges must be all pairs or all triples, but their lengths are {sorted(widths)}"
        )
    table = dict(zip(_EDGE_COLUMNS, columns, strict=False))
    return from_arrow(table, columns=list(table), **options)


def _tabulate_attributes(rows: list[dict[Any, Any]]) -> dict[Any, list[Any]]:
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name) for row in rows] for name in names}


def from_networkx(graph: Any, weight: str | None = None, **workers: Unpack[WorkerOptions]) -> Graph:
    """Keeps every node, parallel edge and attribute.

    The weights are the attribute `weight` ("weight"), and 1 on an edge without it. As in NetworkX,
    PageRank uses them by default.
    """
    from hubwire._inputs.load_table import load_table

    rows = list(graph.edges(data=True))
    edges = {"<source>": [row[0] for row in rows], "<target>": [row[1] for row in rows]}
    columns, assumptions = list(edges), []
    edges |= _tabulate_attributes([row[2] for row in rows])
    name = weight or "weight"
    if name not in edges and weight is None and graph.is_multigraph():
        # PageRank then sums parallel edges, as NetworkX does.
        edges[name] = [1.0] * len(rows)
    if name in edges:
        if missing_count := edges[name].count(None):
            assumptions.append(
                f"weight 1 for {missing_count} of {len(rows)} edges without {name!r}"
            )
        edges[name] = [1.0 if value is None else value for value in edges[name]]
        columns.append(str(name))
    elif weight is not None and rows:
        raise InputError(f"no edge has the attribute {weight!r}")
    nodes = {"<id>": list(graph)} | _tabulate_attributes(list(graph.nodes.values()))
    options = make_read_options(
        None, columns=columns, directed=graph.is_directed(), ids="auto", bipartite=False
    )
    return load_table(
        edges, nodes, options, len(columns) == 3, workers, assumptions=assumptions, is_networkx=True
    )


def from_scipy(matrix: Any, *, directed: bool = True, **workers: Unpack[WorkerOptions]) -> Graph:
    """Each stored entry (i, j) of a square sparse matrix is an edge from i to j, with that weight.

    Undirected, the two halves of a symmetric matrix make one edge.
    """
    from scipy import sparse

    from hubwire._inputs.load_table import load_table

    entries = sparse.coo_array(matrix, copy=True)
    size = entries.shape[0]
    if entries.shape != (size, size) or entries.dtype.kind == "c":
        raise InputError(f"matrix must be square and real, but is {entries.shape} {entries.dtype}")
    entries = entries.tocsr().tocoo()
    table = {"source": entries.row, "target": entries.col, "weight": entries.data.astype(float)}
    if not directed and (entries != entries.T).nnz == 0:
        table = {name: column[entries.row <= entries.col] for name, column in table.items()}
    options = make_read_options(
        None, columns=_EDGE_COLUMNS, directed=directed, ids="auto", bipartite=False
    )
    return load_table(table, np.arange(size), options, False, workers)

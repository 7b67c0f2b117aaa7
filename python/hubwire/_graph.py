"""A loaded graph: its algorithms, queries and derived graphs."""

from __future__ import annotations

import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from hubwire._algorithms import SPECS, AlgorithmMethods
from hubwire._arguments import format_algorithm_task, format_vertex_set
from hubwire._errors import InputError, translate_flags
from hubwire._ids import IdMap
from hubwire._ranks.backend import GraphBackend
from hubwire._ranks.config import LaunchConfig, WorkerOptions, split_list, validate_integer
from hubwire._ranks.session import TaskOutput
from hubwire._results.result import Result, ResultLayout
from hubwire._results.rows import open_rows

if TYPE_CHECKING:
    from typing_extensions import Self

#: ResultRole::label in io/result_table.hpp.
_LABEL_ROLE = 2


@dataclass(frozen=True)
class GraphInput:
    """What a graph and those derived from it retain of their input."""

    ids: IdMap
    #: The caller chose the weight column, so PageRank uses it by default.
    is_weight_named: bool = False
    assumptions: Sequence[str] = ()
    #: The absolute "address" and "vertices" paths, which no output may replace.
    paths: Mapping[str, str] = field(default_factory=dict)
    #: How to read the input again, if that is possible.
    read_options: dict[str, Any] | None = None


class Graph(AlgorithmMethods):
    """A graph that serves many runs. Create one with `read` or a `from_` function."""

    def __init__(self, backend: GraphBackend, workers: WorkerOptions, input: GraphInput) -> None:
        self._backend = backend
        self._workers = workers
        self._input = input
        metadata = backend.metadata
        self.vertex_count: int = metadata["vertices"]
        #: Duplicate edges included.
        self.record_count: int = metadata["edge_records"]
        self.directed: bool = metadata["directed"]
        self.weighted: bool = metadata["weighted"]
        self.bipartite: bool = metadata["bipartite"]
        #: What was assumed of the input, such as its format and columns.
        self.assumptions: list[str] = [*metadata["assumptions"], *input.assumptions]

    @cached_property
    def edge_count(self) -> int:
        """With duplicate edges merged."""
        return int(self._backend.run_task({"action": "count_edges"}).reply["edges"])

    def __repr__(self) -> str:
        kind = ("directed" if self.directed else "undirected") + ", weighted" * self.weighted
        kind += ", bipartite" * self.bipartite
        return f"<Graph of {self.vertex_count} vertices, {self.record_count} edge records, {kind}>"

    def close(self) -> None:
        """Frees the graph, and stops the ranks that loaded it. Its results stay valid."""
        self._backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def run(self, algorithms: str | Iterable[str], **options: Any) -> Result:
        """Runs several algorithms into one table, with columns named after them.

        `algorithms` is a list of names, or one comma-separated string. Each option goes to the
        algorithms that take it.
        """
        names = split_list(algorithms)
        if not names or not SPECS.keys() >= set(names):
            raise InputError(f"algorithms must be among {', '.join(SPECS)}, but is {algorithms!r}")
        return self._run_algorithms(names, options)

    def _run_algorithms(self, names: list[str], arguments: dict[str, Any]) -> Result:
        specs = [SPECS[name] for name in names]
        task, workers = format_algorithm_task(specs, arguments, self._input.ids, self.bipartite)
        is_named = self._input.is_weight_named and arguments.get("weighted") is None
        task |= {"is_weight_column_named": is_named, "input_paths": self._input.paths}
        weight_error = translate_flags(self._backend.metadata["weight_error"])
        if weight_error and not self.weighted and any(s["weights"] == "always" for s in specs):
            # Unit weights would be silently wrong if an unrecognised column holds the real ones.
            raise InputError(weight_error)
        try:
            output = self._backend.run_task(task, self._get_config(workers))
        except InputError as error:
            if self.weighted and ("negative" in str(error) or "NaN" in str(error)):
                self._locate_invalid_weight(weight_error)
            raise
        remark = ""
        if self.weighted and any(spec["weights"] != "never" for spec in specs):
            remark = "weights used" if output.reply["stats"]["weighted"] else "weights ignored"
        reply = output.reply
        layout = ResultLayout(specs[0]["row_key"], is_sorted=reply["is_sorted"], remark=remark)
        return self._make_result(output, layout, reply["id_columns"])

    def _locate_invalid_weight(self, weight_error: str) -> None:
        """Raises an error with the weight's row number, which only the input has."""
        if weight_error:
            raise InputError(weight_error) from None
        if self._input.read_options is not None:
            self._backend.validate_input(self._input.read_options | {"validate_weights": True})

    def _get_config(self, workers: Any) -> LaunchConfig:
        return LaunchConfig(self._workers, workers)

    def _make_result(
        self, output: TaskOutput, layout: ResultLayout, id_columns: list[str]
    ) -> Result:
        reply, ids = output.reply, self._input.ids
        layout = replace(
            layout,
            label_columns=[name for name in id_columns if reply["roles"][name] == _LABEL_ROLE],
            is_bipartite=self.bipartite,
            is_sorted=layout.is_sorted and ids.originals is None,
            has_arrow_dtype=ids.has_arrow_dtype,
        )
        rows = open_rows(output, ids, id_columns)
        return Result(rows, layout, reply.get("stats", {}), self._input.paths, reply)

    def _query_vertices(self, task: dict[str, Any]) -> Result:
        return self._make_result(
            self._backend.run_task(task), ResultLayout(is_sorted=True), ["vertex"]
        )

    def get_vertices(self) -> Result:
        """The column `vertex` and the vertex table's columns, in id order."""
        return self._query_vertices({"action": "get_vertices"})

    def get_edges(self) -> Result:
        """A row for each edge record: `source`, `target`, any `weight` and the other columns."""
        output = self._backend.run_task({"action": "get_edges"})
        return self._make_result(output, ResultLayout("edge"), ["source", "target"])

    def get_neighbors(
        self,
        vertex: Hashable,
        depth: int = 1,
        *,
        direction: Literal["out", "in", "both"] = "out",
        include_self: bool = False,
    ) -> Result:
        """The vertices within `depth` hops of `vertex`, with the hop count as the value."""
        task = format_vertex_set("vertex", [vertex], self._input.ids, self.bipartite)
        task |= {"depth": validate_integer("depth", depth, 0, 2**32 - 2), "direction": direction}
        return self._query_vertices(
            task | {"action": "get_neighbors", "include_self": bool(include_self)}
        )

    def _derive_graph(self, task: dict[str, Any]) -> Graph:
        input = replace(self._input, read_options=None)
        return Graph(self._backend.derive(task), self._workers, input)

    def filter_edges(self, *conditions: str, drop_isolated: bool = False) -> Graph:
        """The graph of the edges that satisfy all `conditions`, such as "day >= 2026-03-01".

        All vertices stay, unless `drop_isolated` removes those without a remaining edge.
        """
        if not conditions or not all(isinstance(condition, str) for condition in conditions):
            raise InputError(f"conditions must be strings such as 'weight > 2': {conditions!r}")
        task = {"action": "filter_edges", "where": conditions, "drop_isolated": bool(drop_isolated)}
        return self._derive_graph(task)

    def extract_subgraph(self, vertices: Iterable[Hashable]) -> Graph:
        """The graph of `vertices` and the edges between them."""
        task = format_vertex_set("vertices", vertices, self._input.ids, self.bipartite)
        return self._derive_graph(task | {"action": "extract_subgraph"})

    def reverse_edges(self) -> Graph:
        """The graph with each edge's source and target exchanged."""
        return self._derive_graph({"action": "reverse_edges"})

    def to_networkx(self) -> Any:
        """A NetworkX graph with the columns as attributes; a multigraph if edges are duplicated."""
        import networkx as nx

        classes = (nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph)
        graph = classes[self.directed + 2 * (self.record_count > self.edge_count)]()
        graph.add_nodes_from(self.get_vertices()._list_attributes())
        graph.add_edges_from((*key, data) for key, data in self.get_edges()._list_attributes())
        return graph

    def draw(
        self,
        result: Result | None = None,
        *,
        column: str | None = None,
        path: str | os.PathLike[str] | None = None,
        ax: Any = None,
        show_ids: bool | None = None,
    ) -> Any:
        """Draws a small graph with Matplotlib, and returns the Axes.

        Vertices are coloured by `column` of `result`, which may come from a larger graph. `path`
        saves the picture. Ids are shown by default for up to 60 vertices.
        """
        from hubwire._drawing import draw_graph

        return draw_graph(self, result, column, path, ax, show_ids)

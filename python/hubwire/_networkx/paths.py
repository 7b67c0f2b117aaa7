"""Shortest paths and reachability."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from hubwire._networkx.graph import BackendGraph
from hubwire._networkx.registry import Cost, register, require

_MISSING_SOURCE = "Source {} is not in G"
_MISSING_TARGET = "Target {} is not in G"
_MISSING_NODE = "Node {} not found in graph"


class _Search(NamedTuple):
    G: BackendGraph
    weight: Hashable = None
    cutoff: float | None = None
    reverse: bool = False

    def compute_distances(self, sources: list[int]) -> NDArray[Any]:
        return self.G.get_graph(self.weight, reverse=self.reverse).sssp(sources=sources).to_numpy()

    def find_lengths(self, sources: list[int]) -> dict[Any, Any]:
        distances = self.compute_distances(sources)
        order = self._sort_reached(distances)
        return dict(zip(self.G.get_nodes(order), self.to_lengths(distances[order]), strict=True))

    def find_paths(self, sources: list[int]) -> tuple[dict[Any, Any], dict[Any, list[Any]]]:
        result = self.G.get_graph(self.weight).sssp(sources=sources, predecessors=True)
        distances, predecessors = result.to_numpy("value"), result.to_numpy("predecessor").tolist()
        order = self._sort_reached(distances)
        paths = {source: [self.G.nodes[source]] for source in sources}
        for vertex in order.tolist():
            # Across a zero weight, a vertex can be sorted before its predecessor.
            pending = []
            while vertex not in paths:
                pending.append(vertex)
                vertex = predecessors[vertex]
            for vertex in reversed(pending):
                paths[vertex] = [*paths[predecessors[vertex]], self.G.nodes[vertex]]
        nodes = self.G.get_nodes(order)
        lengths = dict(zip(nodes, self.to_lengths(distances[order]), strict=True))
        return lengths, dict(zip(nodes, map(paths.__getitem__, order.tolist()), strict=True))

    def find_path(self, source: int, target: Any, message: str) -> tuple[Any, list[Any]]:
        """Raises NetworkXNoPath with `message` if there is no path within the cutoff."""
        if target in self.G.original:
            result = self.G.get_graph(self.weight).path(source, self.G.indices[target])
            lengths = self.to_lengths(result.to_numpy("value"))
            if lengths and (self.cutoff is None or lengths[-1] <= max(self.cutoff, 0)):
                return lengths[-1], self.G.get_nodes(result.to_numpy("vertex"))
        raise nx.NetworkXNoPath(message)

    def to_lengths(self, distances: NDArray[Any]) -> list[Any]:
        """Sums of integer weights are integers in NetworkX."""
        if not self.G.get_edges(self.weight).has_integer_weights:
            return list(distances.tolist())
        require(distances.max(initial=0) < 2**53, "integer path lengths below 2^53")
        return list(distances.astype(np.int64).tolist())

    def _sort_reached(self, distances: NDArray[Any]) -> NDArray[np.intp]:
        limit = np.inf if self.cutoff is None else max(self.cutoff, 0)
        reached = np.flatnonzero(np.isfinite(distances) & (distances <= limit))
        return reached[np.argsort(distances[reached], kind="stable")]


def _make_level_search(G: BackendGraph, cutoff: float | None, reverse: bool = False) -> _Search:
    """NetworkX's BFS expands a level while `cutoff > level`, which rounds `cutoff` up."""
    return _Search(G, None, None if cutoff is None else float(np.ceil(cutoff)), reverse)


def _get_sources(G: BackendGraph, sources: Iterable[Any]) -> list[int]:
    if not sources:
        raise ValueError("sources must not be empty")
    return [G.get_index(source, _MISSING_NODE) for source in sources]


@register(Cost.ONE_PASS, limited_by=["cutoff"])
def single_source_shortest_path_length(
    G: BackendGraph, source: Any, cutoff: float | None = None
) -> dict[Any, int]:
    return _make_level_search(G, cutoff).find_lengths([G.get_index(source, _MISSING_SOURCE)])


@register(Cost.ONE_PASS, limited_by=["cutoff"])
def single_target_shortest_path_length(
    G: BackendGraph, target: Any, cutoff: float | None = None
) -> dict[Any, int]:
    search = _make_level_search(G, cutoff, reverse=True)
    return search.find_lengths([G.get_index(target, _MISSING_TARGET)])


@register(Cost.ONE_PASS, limited_by=["cutoff"])
def single_source_shortest_path(
    G: BackendGraph, source: Any, cutoff: float | None = None
) -> dict[Any, list[Any]]:
    return _make_level_search(G, cutoff).find_paths([G.get_index(source, "Source {} not in G")])[1]


@register(Cost.MANY_PASSES, limited_by=["cutoff"])
def all_pairs_shortest_path_length(
    G: BackendGraph, cutoff: float | None = None
) -> Iterator[tuple[Any, dict[Any, int]]]:
    return ((node, single_source_shortest_path_length(G, node, cutoff)) for node in G.nodes)


@register(Cost.SUBLINEAR)
def bidirectional_shortest_path(G: BackendGraph, source: Any, target: Any) -> list[Any]:
    return bidirectional_dijkstra(G, source, target, None)[1]


@register(Cost.SUBLINEAR)
def has_path(G: BackendGraph, source: Any, target: Any) -> bool:
    endpoints = G.get_index(source, _MISSING_SOURCE), G.get_index(target, _MISSING_TARGET)
    return len(G.get_graph().path(*endpoints)) > 0


@register(Cost.SUBLINEAR)
def bidirectional_dijkstra(
    G: BackendGraph, source: Any, target: Any, weight: Hashable = "weight"
) -> tuple[Any, list[Any]]:
    index = G.get_index(source, _MISSING_SOURCE)
    G.get_index(target, _MISSING_TARGET)
    return _Search(G, weight).find_path(index, target, f"No path between {source} and {target}.")


@register(Cost.SUBLINEAR)
def dijkstra_path(
    G: BackendGraph, source: Any, target: Any, weight: Hashable = "weight"
) -> list[Any]:
    index = G.get_index(source, _MISSING_NODE)
    return _Search(G, weight).find_path(index, target, f"No path to {target}.")[1]


@register(Cost.SUBLINEAR)
def dijkstra_path_length(
    G: BackendGraph, source: Any, target: Any, weight: Hashable = "weight"
) -> Any:
    message = f"Node {target} not reachable from {source}"
    return _Search(G, weight).find_path(G.get_index(source, _MISSING_NODE), target, message)[0]


@register(Cost.MANY_PASSES, limited_by=["cutoff"])
def multi_source_dijkstra_path_length(
    G: BackendGraph, sources: Any, cutoff: float | None = None, weight: Hashable = "weight"
) -> dict[Any, Any]:
    return _Search(G, weight, cutoff).find_lengths(_get_sources(G, sources))


@register(Cost.MANY_PASSES, limited_by=["cutoff"])
def single_source_dijkstra_path_length(
    G: BackendGraph, source: Any, cutoff: float | None = None, weight: Hashable = "weight"
) -> dict[Any, Any]:
    return multi_source_dijkstra_path_length(G, {source}, cutoff, weight)


@register(Cost.MANY_PASSES, limited_by=["target", "cutoff"])
def multi_source_dijkstra(
    G: BackendGraph,
    sources: Any,
    target: Any = None,
    cutoff: float | None = None,
    weight: Hashable = "weight",
) -> tuple[Any, Any]:
    indices, search = _get_sources(G, sources), _Search(G, weight, cutoff)
    if target is None:
        return search.find_paths(indices)
    if len(indices) == 1:
        return search.find_path(indices[0], target, f"No path to {target}.")
    lengths, paths = search.find_paths(indices)
    if target not in lengths:
        raise nx.NetworkXNoPath(f"No path to {target}.")
    return lengths[target], paths[target]


@register(Cost.MANY_PASSES, limited_by=["target", "cutoff"])
def single_source_dijkstra(
    G: BackendGraph,
    source: Any,
    target: Any = None,
    cutoff: float | None = None,
    weight: Hashable = "weight",
) -> tuple[Any, Any]:
    return multi_source_dijkstra(G, {source}, target, cutoff, weight)


@register(Cost.MANY_PASSES, limited_by=["cutoff"])
def multi_source_dijkstra_path(
    G: BackendGraph, sources: Any, cutoff: float | None = None, weight: Hashable = "weight"
) -> dict[Any, list[Any]]:
    return _Search(G, weight, cutoff).find_paths(_get_sources(G, sources))[1]


@register(Cost.MANY_PASSES, limited_by=["cutoff"])
def single_source_dijkstra_path(
    G: BackendGraph, source: Any, cutoff: float | None = None, weight: Hashable = "weight"
) -> dict[Any, list[Any]]:
    return multi_source_dijkstra_path(G, {source}, cutoff, weight)


@register(Cost.MANY_PASSES, limited_by=["cutoff"])
def all_pairs_dijkstra_path_length(
    G: BackendGraph, cutoff: float | None = None, weight: Hashable = "weight"
) -> Iterator[tuple[Any, dict[Any, Any]]]:
    # Converts now, because NetworkX can fall back only before the iteration starts.
    G.get_graph(weight)
    return ((n, single_source_dijkstra_path_length(G, n, cutoff, weight)) for n in G.nodes)


def _validate_method(method: str, weight: Hashable) -> None:
    if method not in ("dijkstra", "bellman-ford"):
        raise ValueError(f"method not supported: {method}")
    require(method == "dijkstra" or weight is None, "method='dijkstra'")


# NetworkX's own versions of these two only select another function, which it dispatches again.
@register(Cost.SUBLINEAR)
def shortest_path(
    G: BackendGraph,
    source: Any = None,
    target: Any = None,
    weight: Hashable = None,
    method: str = "dijkstra",
) -> Any:
    _validate_method(method, weight)
    require(source is not None, "a source")
    if target is not None:
        return bidirectional_dijkstra(G, source, target, weight)[1]
    if weight is None:
        return single_source_shortest_path(G, source)
    return single_source_dijkstra_path(G, source, weight=weight)


@register(Cost.SUBLINEAR)
def shortest_path_length(
    G: BackendGraph,
    source: Any = None,
    target: Any = None,
    weight: Hashable = None,
    method: str = "dijkstra",
) -> Any:
    _validate_method(method, weight)
    if source is None and target is None:
        return all_pairs_dijkstra_path_length(G, weight=weight)
    if source is None or target is None:
        message = _MISSING_SOURCE if weight is None else _MISSING_NODE
        index = G.get_index(target if source is None else source, message)
        return _Search(G, weight, reverse=source is None).find_lengths([index])
    if weight is None:
        return bidirectional_dijkstra(G, source, target, None)[0]
    return dijkstra_path_length(G, source, target, weight)


def _find_reachable(G: BackendGraph, source: Any, reverse: bool) -> set[Any]:
    message = f"The node {{}} is not in the {'digraph' if G.is_directed() else 'graph'}."
    index = G.get_index(source, message, nx.NetworkXError)
    distances = _Search(G, reverse=reverse).compute_distances([index])
    return set(G.get_nodes(np.flatnonzero(np.isfinite(distances) & (distances > 0))))


@register(Cost.ONE_PASS)
def descendants(G: BackendGraph, source: Any) -> set[Any]:
    return _find_reachable(G, source, reverse=False)


@register(Cost.ONE_PASS)
def ancestors(G: BackendGraph, source: Any) -> set[Any]:
    return _find_reachable(G, source, reverse=True)


@register(Cost.SUBLINEAR)
def bfs_layers(G: BackendGraph, sources: Any) -> Iterator[list[Any]]:
    nodes = [sources] if sources in G.original else sources
    indices = [G.get_index(n, "The node {} is not in the graph.", nx.NetworkXError) for n in nodes]
    if indices:
        yield from G.group_nodes(_Search(G).compute_distances(indices))


@register(Cost.SUBLINEAR)
def descendants_at_distance(G: BackendGraph, source: Any, distance: int) -> set[Any]:
    index = G.get_index(source, "The node {} is not in the graph.", nx.NetworkXError)
    distances = _Search(G).compute_distances([index])
    return set(G.get_nodes(np.flatnonzero(np.isfinite(distances) & (distances == distance))))

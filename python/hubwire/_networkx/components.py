"""Components, communities and topological order."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import Any

import networkx as nx
import numpy as np

from hubwire._errors import InputError
from hubwire._inputs.arrays import from_index_arrays
from hubwire._networkx.graph import BackendGraph
from hubwire._networkx.registry import Cost, register, require
from hubwire._results.result import Result


def _list_groups(G: BackendGraph, labels: Result) -> list[set[Any]]:
    return list(map(set, G.group_nodes(labels.to_numpy())))


def _count_groups(labels: Result) -> int:
    return int((labels.to_numpy() == np.arange(len(labels))).sum())


def _is_one_group(labels: Result) -> bool:
    if len(labels) == 0:
        raise nx.NetworkXPointlessConcept("Connectivity is undefined for the null graph.")
    return _count_groups(labels) == 1


@register(Cost.ONE_PASS)
def connected_components(G: BackendGraph) -> Iterator[set[Any]]:
    yield from _list_groups(G, G.get_graph().wcc())


@register(Cost.ONE_PASS)
def number_connected_components(G: BackendGraph) -> int:
    return _count_groups(G.get_graph().wcc())


@register(Cost.ONE_PASS)
def is_connected(G: BackendGraph) -> bool:
    return _is_one_group(G.get_graph().wcc())


@register(Cost.SUBLINEAR)
def node_connected_component(G: BackendGraph, n: Any) -> set[Any]:
    index = G.indices[n]
    labels = G.get_graph().wcc().to_numpy()
    return set(G.get_nodes(np.flatnonzero(labels == labels[index])))


@register(Cost.ONE_PASS)
def weakly_connected_components(G: BackendGraph) -> Iterator[set[Any]]:
    return connected_components(G)


@register(Cost.ONE_PASS)
def number_weakly_connected_components(G: BackendGraph) -> int:
    return number_connected_components(G)


@register(Cost.ONE_PASS)
def is_weakly_connected(G: BackendGraph) -> bool:
    return is_connected(G)


@register(Cost.MANY_PASSES)
def strongly_connected_components(G: BackendGraph) -> Iterator[set[Any]]:
    labels = G.get_graph().scc().to_numpy().astype(np.uint32)
    sources, targets = (labels[endpoints] for endpoints in G.get_edges()[:2])
    is_cut = sources != targets
    condensation = from_index_arrays(sources[is_cut], targets[is_cut], None, len(G), directed=True)
    depths = condensation.toposort().to_numpy().astype(np.int64)
    # Like Tarjan's algorithm in NetworkX, yield them in reverse topological order.
    yield from map(set, G.group_nodes(labels - len(G) * depths[labels]))


@register(Cost.MANY_PASSES)
def number_strongly_connected_components(G: BackendGraph) -> int:
    return _count_groups(G.get_graph().scc())


@register(Cost.MANY_PASSES)
def is_strongly_connected(G: BackendGraph) -> bool:
    return _is_one_group(G.get_graph().scc())


def _find_communities(
    G: BackendGraph, algorithm: str, weight: Hashable, resolution: float, seed: Any
) -> list[set[Any]]:
    require(not G.is_directed(), "an undirected graph, since its modularity ignores direction")
    require(resolution > 0, "a positive resolution")
    graph = G.get_graph(weight, count_parallel=True)
    seed = nx.utils.create_py_random_state(seed).randint(0, 2**31 - 1)
    return _list_groups(G, getattr(graph, algorithm)(resolution=resolution, seed=seed))


@register(Cost.PASS_PER_VERTEX)
def louvain_communities(
    G: BackendGraph,
    weight: Hashable = "weight",
    resolution: float = 1,
    threshold: float = 1e-7,
    max_level: int | None = None,
    seed: Any = None,
) -> list[set[Any]]:
    require(threshold == 1e-7 and max_level is None, "the default threshold and max_level")
    return _find_communities(G, "louvain", weight, resolution, seed)


@register(Cost.PASS_PER_VERTEX)
def leiden_communities(
    G: BackendGraph,
    weight: Hashable = "weight",
    resolution: float = 1,
    max_level: int | None = None,
    seed: Any = None,
) -> list[set[Any]]:
    if max_level is not None and max_level <= 0:
        raise ValueError("max_level argument must be a positive integer or None")
    require(max_level is None, "the default max_level")
    return _find_communities(G, "leiden", weight, resolution, seed)


def _find_generations(G: BackendGraph) -> list[list[Any]] | None:
    """None if the graph has a cycle."""
    if not G.is_directed():
        raise nx.NetworkXError("Topological sort not defined on undirected graphs.")
    if G.has_self_loops():
        return None
    try:
        return G.group_nodes(G.get_graph().toposort().to_numpy())
    except InputError:
        return None


@register(Cost.ONE_PASS)
def has_cycle(G: BackendGraph) -> bool:
    return _find_generations(G) is None


@register(Cost.ONE_PASS)
def is_directed_acyclic_graph(G: BackendGraph) -> bool:
    return G.is_directed() and not has_cycle(G)


@register(Cost.ONE_PASS)
def topological_generations(G: BackendGraph) -> Iterator[list[Any]]:
    generations = _find_generations(G)
    if generations is None:
        raise nx.NetworkXUnfeasible("Graph contains a cycle or graph changed during iteration")
    yield from generations


@register(Cost.ONE_PASS)
def topological_sort(G: BackendGraph) -> Iterator[Any]:
    for generation in topological_generations(G):
        yield from generation

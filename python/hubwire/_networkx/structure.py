"""Triangles, cores, trusses, spanning forests, similarity and cycles."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from typing import Any

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from hubwire._inputs.arrays import from_index_arrays
from hubwire._networkx.graph import BackendGraph
from hubwire._networkx.registry import Cost, register, require


def _select_nodes(G: BackendGraph, values: NDArray[Any], nodes: Any) -> Any:
    """`nodes` is None, one node or an iterable of nodes."""
    return values[G.indices[nodes]].item() if nodes in G.original else G.to_dict(values, nodes)


def _reject_multigraph(G: BackendGraph) -> None:
    if G.is_multigraph():
        raise nx.NetworkXNotImplemented("not implemented for multigraph type")


def _reject_self_loops(G: BackendGraph) -> None:
    if G.has_self_loops():
        raise nx.NetworkXNotImplemented(
            "Input graph has self loops which is not permitted; "
            "Consider using G.remove_edges_from(nx.selfloop_edges(G))."
        )


@register(Cost.MANY_PASSES, limited_by=["nodes"])
def triangles(G: BackendGraph, nodes: Any = None) -> Any:
    if nodes is not None:
        _reject_multigraph(G)
    return _select_nodes(G, G.get_graph().triangles().to_numpy(), nodes)


@register(Cost.MANY_PASSES, limited_by=["nodes"])
def clustering(G: BackendGraph, nodes: Any = None, weight: Hashable = None) -> Any:
    _reject_multigraph(G)
    require(weight is None and not G.is_directed(), "an undirected graph and weight=None")
    return _select_nodes(G, G.get_graph().lcc().to_numpy(), nodes)


@register(Cost.MANY_PASSES, limited_by=["nodes"])
def average_clustering(
    G: BackendGraph, nodes: Any = None, weight: Hashable = None, count_zeros: bool = True
) -> float:
    values = [value for value in clustering(G, nodes, weight).values() if count_zeros or value > 0]
    return float(sum(values) / len(values))


@register(Cost.MANY_PASSES)
def transitivity(G: BackendGraph) -> float:
    _reject_multigraph(G)
    require(not G.is_directed(), "an undirected graph")
    sources, targets, _, _ = G.get_edges()
    degrees = np.bincount(np.stack([sources, targets])[:, sources != targets].ravel())
    closed_count = 2 * int(G.get_graph().triangles().to_numpy().sum())
    return closed_count / int(degrees @ (degrees - 1)) if closed_count else 0


@register(Cost.MANY_PASSES)
def core_number(G: BackendGraph) -> dict[Any, int]:
    _reject_self_loops(G)
    if G.is_directed():
        sources, targets = (ends.astype(np.uint64) for ends in G.get_edges()[:2])
        is_reciprocal = np.isin(sources << 32 | targets, targets << 32 | sources)
        require(not is_reciprocal.any(), "no reciprocal edges, which NetworkX counts twice")
    return G.to_dict(G.get_graph().kcore().to_numpy())


def _extract_by_core(
    G: BackendGraph, cores: Any, k: int | None, keep: Callable[[int, int], bool], offset: int = 0
) -> Any:
    cores = core_number(G) if cores is None else cores
    k = max(cores.values()) + offset if k is None else k
    return G.original.subgraph(node for node in cores if keep(cores[node], k)).copy()


@register(Cost.MANY_PASSES, limited_by=["core_number"])
def k_core(G: BackendGraph, k: int | None = None, core_number: Any = None) -> Any:
    return _extract_by_core(G, core_number, k, lambda core, k: core >= k)


@register(Cost.MANY_PASSES, limited_by=["core_number"])
def k_shell(G: BackendGraph, k: int | None = None, core_number: Any = None) -> Any:
    return _extract_by_core(G, core_number, k, lambda core, k: core == k)


@register(Cost.MANY_PASSES, limited_by=["core_number"])
def k_crust(G: BackendGraph, k: int | None = None, core_number: Any = None) -> Any:
    return _extract_by_core(G, core_number, k, lambda core, k: core <= k, offset=-1)


@register(Cost.MANY_PASSES)
def k_truss(G: BackendGraph, k: int) -> Any:
    _reject_self_loops(G)
    result = G.get_graph().ktruss()
    is_kept = result.to_numpy("value") >= k
    sources, targets = (result.to_numpy(name)[is_kept] for name in ("source", "target"))
    truss = G.original.__class__()
    truss.graph.update(G.original.graph)
    truss.add_nodes_from(
        (n, G.original._node[n]) for n in G.get_nodes(np.union1d(sources, targets))
    )
    edges = zip(G.get_nodes(sources), G.get_nodes(targets), strict=True)
    truss.add_edges_from((u, v, G.original._adj[u][v]) for u, v in edges)
    return truss


def _find_spanning_edges(
    G: BackendGraph, algorithm: str, weight: Hashable, data: bool, sign: int
) -> Iterator[Any]:
    if G.is_directed():
        raise nx.NetworkXNotImplemented("not implemented for directed type")
    require(algorithm == "kruskal" and not G.is_multigraph(), "algorithm='kruskal', no multigraph")
    sources, targets, weights, _ = G.get_edges(weight)
    require(not np.isnan(weights).any(), "weights that are not NaN")
    # With each edge's position in Kruskal's order as its weight, ties break as in NetworkX.
    order = np.argsort(sign * weights, kind="stable")
    sources, targets, positions = sources[order], targets[order], np.arange(float(len(order)))
    forest = from_index_arrays(sources, targets, positions, len(G), directed=False).msf()
    chosen = np.sort(forest.to_numpy("value")).astype(np.intp)
    edges = zip(G.get_nodes(sources[chosen]), G.get_nodes(targets[chosen]), strict=True)
    return ((u, v, G.original._adj[u][v]) if data else (u, v) for u, v in edges)


def _build_forest(G: BackendGraph, edges: Iterator[Any]) -> Any:
    forest = G.original.__class__()
    forest.graph.update(G.original.graph)
    forest.add_nodes_from(G.original.nodes.items())
    forest.add_edges_from(edges)
    return forest


@register(Cost.MANY_PASSES)
def minimum_spanning_edges(
    G: BackendGraph,
    algorithm: str = "kruskal",
    weight: Hashable = "weight",
    keys: bool = True,
    data: bool = True,
    ignore_nan: bool = False,
) -> Iterator[Any]:
    return _find_spanning_edges(G, algorithm, weight, data, sign=1)


@register(Cost.MANY_PASSES)
def maximum_spanning_edges(
    G: BackendGraph,
    algorithm: str = "kruskal",
    weight: Hashable = "weight",
    keys: bool = True,
    data: bool = True,
    ignore_nan: bool = False,
) -> Iterator[Any]:
    return _find_spanning_edges(G, algorithm, weight, data, sign=-1)


@register(Cost.MANY_PASSES)
def minimum_spanning_tree(
    G: BackendGraph,
    weight: Hashable = "weight",
    algorithm: str = "kruskal",
    ignore_nan: bool = False,
) -> Any:
    return _build_forest(G, minimum_spanning_edges(G, algorithm, weight))


@register(Cost.MANY_PASSES)
def maximum_spanning_tree(
    G: BackendGraph,
    weight: Hashable = "weight",
    algorithm: str = "kruskal",
    ignore_nan: bool = False,
) -> Any:
    return _build_forest(G, maximum_spanning_edges(G, algorithm, weight))


def _score_pairs(G: BackendGraph, ebunch: Any, metric: str) -> Iterator[tuple[Any, Any, float]]:
    require(not G.has_self_loops(), "a graph without self-loops")
    require(ebunch is not None or len(G) <= 2000, "an ebunch for more than 2,000 nodes")
    # Declining after this point would leave NetworkX an exhausted iterator.
    require(not isinstance(ebunch, Iterator), "an ebunch that is a collection")
    pairs = list(nx.non_edges(G.original) if ebunch is None else ebunch)
    indices = [tuple(G.get_index(node, "Node {} not in G.") for node in pair) for pair in pairs]
    require(all(u != v for u, v in indices), "pairs of distinct nodes")
    if not pairs:
        return iter(())
    scores = G.get_graph().similarity(metric=metric, pairs=indices).to_dict()
    return ((u, v, scores[key]) for (u, v), key in zip(pairs, indices, strict=True))


@register(Cost.SUBLINEAR)
def jaccard_coefficient(G: BackendGraph, ebunch: Any = None) -> Iterator[tuple[Any, Any, float]]:
    return _score_pairs(G, ebunch, "jaccard")


@register(Cost.SUBLINEAR)
def adamic_adar_index(G: BackendGraph, ebunch: Any = None) -> Iterator[tuple[Any, Any, float]]:
    return _score_pairs(G, ebunch, "adamic-adar")


# NetworkX yields cycles one at a time, so a caller who stops early would lose by dispatch.
@register(Cost.SUBLINEAR)
def simple_cycles(G: BackendGraph, length_bound: int | None = None) -> Iterator[list[Any]]:
    require(length_bound is not None and length_bound >= 3, "a length_bound of at least 3")
    require(G.is_directed() or not G.is_multigraph(), "no undirected multigraph")
    result = G.get_graph().cycles(max_length=length_bound)
    nodes = G.get_nodes(result.to_numpy("vertex"))
    starts = np.flatnonzero(result.to_numpy("step") == 0).tolist()
    cycles = [nodes[begin:end] for begin, end in zip(starts, [*starts[1:], None], strict=False)]
    return iter(cycles)

"""Centrality measures."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Mapping
from numbers import Real
from typing import Any

import networkx as nx
import numpy as np

from hubwire._errors import RunError
from hubwire._networkx.graph import BackendGraph
from hubwire._networkx.registry import Cost, register, require
from hubwire._results.result import Result


def _iterate(algorithm: Callable[..., Result], max_iter: int, **options: Any) -> Result:
    """Runs an iteration whose convergence test is NetworkX's, within `max_iter` rounds."""
    if max_iter <= 0:
        raise nx.PowerIterationFailedConvergence(max_iter)
    require(options["tolerance"] > 0, "a positive tol")
    try:
        result = algorithm(**options)
    except RunError as error:
        raise nx.PowerIterationFailedConvergence(max_iter) from error
    if result.stats["rounds"] > max_iter:
        raise nx.PowerIterationFailedConvergence(max_iter)
    return result


def _solve_eigenproblem(
    algorithm: Callable[..., Result], max_iter: int, tol: float, weighted: bool
) -> Result:
    """Our method and convergence test differ from NetworkX's, so `max_iter` does not carry over."""
    if max_iter <= 0:
        raise nx.PowerIterationFailedConvergence(max_iter)
    require(max_iter >= 100 and tol > 0, "max_iter of at least 100, and a positive tol")
    try:
        return algorithm(tolerance=tol, weighted=weighted)
    except RunError as error:
        raise NotImplementedError("hubwire's stricter convergence test failed") from error


@register(Cost.MANY_PASSES)
def pagerank(
    G: BackendGraph,
    alpha: float = 0.85,
    personalization: Mapping[Any, float] | None = None,
    max_iter: int = 100,
    tol: float = 1e-6,
    nstart: Any = None,
    weight: Hashable = "weight",
    dangling: Any = None,
) -> dict[Any, float]:
    if len(G) == 0:
        return {}
    require(nstart is None and dangling is None, "the default nstart and dangling")
    require(0 <= alpha <= 1, "alpha from 0 to 1")
    sources = None
    if personalization is not None:
        given = {node: p for node, p in personalization.items() if p and node in G.indices}
        if not given:
            raise ZeroDivisionError
        require(len(set(given.values())) == 1, "equal non-zero values in personalization")
        sources = [G.indices[node] for node in given]
    graph = G.get_graph(weight, count_parallel=True)
    options = {"damping": alpha, "sources": sources, "weighted": graph.weighted}
    return G.to_dict(
        _iterate(graph.pagerank, max_iter, tolerance=len(G) * tol, **options).to_numpy()
    )


@register(Cost.MANY_PASSES)
def hits(
    G: BackendGraph,
    max_iter: int = 100,
    tol: float = 1e-8,
    nstart: Any = None,
    normalized: bool = True,
) -> tuple[dict[Any, float], dict[Any, float]]:
    if len(G) == 0:
        return {}, {}
    require(nstart is None and normalized, "nstart=None and normalized=True")
    graph = G.get_graph("weight", count_parallel=True)
    require(graph.record_count > 0, "at least one edge")
    result = _solve_eigenproblem(graph.hits, max_iter, tol, graph.weighted)
    return G.to_dict(result.to_numpy("hub")), G.to_dict(result.to_numpy("authority"))


@register(Cost.MANY_PASSES)
def eigenvector_centrality(
    G: BackendGraph,
    max_iter: int = 100,
    tol: float = 1e-6,
    nstart: Any = None,
    weight: Hashable = None,
) -> dict[Any, float]:
    if len(G) == 0:
        raise nx.NetworkXPointlessConcept("cannot compute centrality for the null graph")
    require(nstart is None, "the default nstart")
    graph = G.get_graph(weight or None)
    result = _solve_eigenproblem(graph.eigenvector, max_iter, tol, graph.weighted)
    return G.to_dict(result.to_numpy())


@register(Cost.MANY_PASSES)
def katz_centrality(
    G: BackendGraph,
    alpha: float = 0.1,
    beta: Any = 1.0,
    max_iter: int = 1000,
    tol: float = 1e-6,
    nstart: Any = None,
    normalized: bool = True,
    weight: Hashable = None,
) -> dict[Any, float]:
    if len(G) == 0:
        return {}
    require(nstart is None and normalized, "nstart=None and normalized=True")
    require(isinstance(beta, Real) and float(beta) > 0 and alpha > 0, "positive scalar alpha, beta")
    graph = G.get_graph(weight)
    # A scalar beta only scales the iterates, and with them their change.
    options = {"alpha": alpha, "tolerance": tol / beta, "weighted": graph.weighted}
    return G.to_dict(_iterate(graph.katz, max_iter, **options).to_numpy())


def _compute_degree_centrality(G: BackendGraph, column: str) -> dict[Any, float]:
    if len(G) <= 1:
        return dict.fromkeys(G.nodes, 1)
    graph = G.get_graph(count_parallel=True)
    return G.to_dict(graph.degree(weighted=graph.weighted).to_numpy(column) * (1 / (len(G) - 1)))


@register(Cost.SUBLINEAR)
def degree_centrality(G: BackendGraph) -> dict[Any, float]:
    return _compute_degree_centrality(G, "value")


@register(Cost.SUBLINEAR)
def in_degree_centrality(G: BackendGraph) -> dict[Any, float]:
    return _compute_degree_centrality(G, "in_degree")


@register(Cost.SUBLINEAR)
def out_degree_centrality(G: BackendGraph) -> dict[Any, float]:
    return _compute_degree_centrality(G, "out_degree")


@register(Cost.PASS_PER_VERTEX)
def betweenness_centrality(
    G: BackendGraph,
    k: int | None = None,
    normalized: bool = True,
    weight: Hashable = None,
    endpoints: bool = False,
    seed: Any = None,
) -> dict[Any, float]:
    require(not endpoints, "endpoints=False")
    require(weight is None or (G.get_edges(weight).weights > 0).all(), "positive weights")
    sources = None
    if k is not None and k != len(G):
        require(k > 1, "k of at least 2")
        # The same draw as NetworkX's, so that a seed gives its result.
        sample = nx.utils.create_py_random_state(seed).sample(G.nodes, k)
        sources = [G.indices[node] for node in sample]
    if len(G) <= 2:
        return dict.fromkeys(G.nodes, 0.0)
    graph = G.get_graph(weight)
    values = graph.betweenness(sources=sources, weighted=graph.weighted).to_numpy()
    if not normalized:
        values *= math.perm(len(G) - 1, 2) / (1 if G.is_directed() else 2)
    return G.to_dict(values)


@register(Cost.PASS_PER_VERTEX, limited_by=["u"])
def closeness_centrality(
    G: BackendGraph, u: Any = None, distance: Hashable = None, wf_improved: bool = True
) -> dict[Any, float] | float:
    if u is not None:
        source = G.get_index(u, "Source {} is not in G")
        distances = G.get_graph(distance, reverse=True).sssp(source).to_numpy()
        distances = distances[np.isfinite(distances)]
        total, reached_count = float(distances.sum()), len(distances) - 1
        if total == 0:
            return 0.0
        return reached_count / total * (reached_count / (len(G) - 1) if wf_improved else 1)
    require(wf_improved, "wf_improved=True")
    graph = G.get_graph(distance)
    return G.to_dict(graph.closeness(weighted=graph.weighted).to_numpy())


@register(Cost.PASS_PER_VERTEX, limited_by=["nbunch"])
def harmonic_centrality(
    G: BackendGraph, nbunch: Any = None, distance: Hashable = None, sources: Any = None
) -> dict[Any, float]:
    require(sources is None, "the default sources")
    graph = G.get_graph(distance)
    return G.to_dict(graph.harmonic(weighted=graph.weighted).to_numpy(), nbunch)

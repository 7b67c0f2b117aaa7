"""Runs one job of libraries.py under the peer's own interpreter, so imports nothing from bench.

Each library has a function that builds `job.graph`, and a table of operations. An operation is two
functions: the timed call, and an untimed conversion of its result to an array of values.
"""

import json
import sys
import time
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

Job = SimpleNamespace
Operation = tuple[Callable[[Job], Any], Callable[[Job, Any], Any]]


def flatten_values(_job: Job, result: Any) -> Any:
    return np.ravel(result)


def get_scores(_job: Job, result: Any) -> Any:
    return result.scores()


def get_distances(_job: Job, result: Any) -> Any:
    return result.getDistances()


def get_partition(_job: Job, result: Any) -> Any:
    return result.getPartition().getVector()


def order_mapping(job: Job, result: Any) -> Any:
    return [result[vertex] for vertex in range(job.vertex_count)]


def label_groups(job: Job, groups: Any) -> Any:
    labels = np.full(job.vertex_count, np.nan)
    for index, group in enumerate(groups):
        labels[list(group)] = index
    return labels


def count_triangles(job: Job, coefficients: Any) -> Any:
    degrees = np.bincount(np.ravel(job.endpoints))
    return np.rint(np.asarray(coefficients) * degrees * (degrees - 1) / 2)


def build_networkit_graph(job: Job) -> None:
    import networkit

    job.nk, job.centrality = networkit, networkit.centrality
    pairs = tuple(np.ascontiguousarray(row, dtype=np.uint64) for row in job.endpoints)
    weighted = job.weights is not None
    job.graph = networkit.GraphFromCoo(
        (job.weights, pairs) if weighted else pairs, job.vertex_count, weighted, job.directed
    )


def run_networkit_pagerank(job: Job, tolerance: float) -> Any:
    sinks = job.centrality.SinkHandling.DistributeSinks
    pagerank = job.centrality.PageRank(job.graph, tol=tolerance, distributeSinks=sinks)
    pagerank.norm = job.centrality.Norm.L1_NORM
    if tolerance == 0:
        pagerank.maxIterations = job.iteration_count
    return pagerank.run()


def run_networkit_wcc(job: Job) -> Any:
    name = "WeaklyConnectedComponents" if job.directed else "ConnectedComponents"
    return getattr(job.nk.components, name)(job.graph).run()


def run_networkit_lcc(job: Job) -> Any:
    return job.centrality.LocalClusteringCoefficient(job.graph, turbo=True).run()


def run_networkit_distances(job: Job) -> Any:
    search = job.nk.distance.SPSP(job.graph, job.sources)
    search.setTargets(job.sources)
    return search.run()


def run_networkit_msf(job: Job) -> Any:
    forest = job.nk.graph.KruskalMSF(job.graph)
    forest.run()
    return forest


def run_networkit_closeness(job: Job) -> Any:
    variant = job.centrality.ClosenessVariant.GENERALIZED
    return job.centrality.Closeness(job.graph, True, variant).run()


NETWORKIT: dict[str, Operation] = {
    "pagerank": (lambda job: run_networkit_pagerank(job, 0), get_scores),
    "pagerank-tolerance": (lambda job: run_networkit_pagerank(job, job.tolerance), get_scores),
    "bfs": (lambda job: job.nk.distance.BFS(job.graph, job.source, False).run(), get_distances),
    "sssp": (
        lambda job: job.nk.distance.Dijkstra(job.graph, job.source, False).run(),
        get_distances,
    ),
    "wcc": (run_networkit_wcc, get_partition),
    "scc": (
        lambda job: job.nk.components.StronglyConnectedComponents(job.graph).run(),
        get_partition,
    ),
    "kcore": (lambda job: job.centrality.CoreDecomposition(job.graph).run(), get_scores),
    "lcc": (run_networkit_lcc, get_scores),
    "triangles": (run_networkit_lcc, lambda job, result: count_triangles(job, result.scores())),
    "degree": (lambda job: job.centrality.DegreeCentrality(job.graph).run(), get_scores),
    "leiden": (lambda job: job.nk.community.ParallelLeiden(job.graph).run(), get_partition),
    "louvain": (lambda job: job.nk.community.PLM(job.graph).run(), get_partition),
    "betweenness": (lambda job: job.centrality.Betweenness(job.graph).run(), get_scores),
    "closeness": (run_networkit_closeness, get_scores),
    "harmonic": (lambda job: job.centrality.HarmonicCloseness(job.graph, False).run(), get_scores),
    "eigenvector": (lambda job: job.centrality.EigenvectorCentrality(job.graph).run(), get_scores),
    "path": (
        lambda job: job.nk.distance.BidirectionalDijkstra(job.graph, job.source, job.target).run(),
        lambda _, result: [result.getDistance()],
    ),
    "distances": (run_networkit_distances, lambda _, result: np.ravel(result.getDistances())),
    "similarity": (
        lambda job: job.nk.linkprediction.JaccardIndex(job.graph).runOn(job.pairs),
        lambda _, result: [score for _, score in result],
    ),
    "msf": (run_networkit_msf, lambda _, result: [result.getTotalWeight()]),
}


def build_igraph_graph(job: Job) -> None:
    import igraph

    # The base class returns plain lists, without the cost of Graph's result objects.
    job.base = igraph.GraphBase
    job.graph = igraph.Graph(job.vertex_count, np.transpose(job.endpoints), job.directed)
    job.weights = None if job.weights is None else job.weights.tolist()


def run_igraph_search(job: Job) -> Any:
    return job.graph.distances(job.source, weights=job.weights)


def run_igraph_lcc(job: Job) -> Any:
    return job.graph.transitivity_local_undirected(mode="zero")


def scale_closeness(job: Job, closeness: Any) -> Any:
    """Applies the Wasserman-Faust factor for disconnected graphs, as NetworkX does."""
    labels = np.asarray(job.base.connected_components(job.graph, "weak"))
    return np.asarray(closeness) * (np.bincount(labels)[labels] - 1)


def run_igraph_ppr(job: Job) -> Any:
    rows = (job.graph.personalized_pagerank(reset_vertices=source) for source in job.sources)
    count = min(job.top_count, job.vertex_count)
    return [np.partition(row, -count)[-count:] for row in rows]


def run_igraph_walks(job: Job) -> Any:
    return [job.graph.random_walk(start, job.walk_length - 1) for start in range(job.vertex_count)]


IGRAPH: dict[str, Operation] = {
    "pagerank-tolerance": (lambda job: job.graph.pagerank(), flatten_values),
    "bfs": (run_igraph_search, flatten_values),
    "sssp": (run_igraph_search, flatten_values),
    "wcc": (lambda job: job.base.connected_components(job.graph, "weak"), flatten_values),
    "scc": (lambda job: job.base.connected_components(job.graph, "strong"), flatten_values),
    "kcore": (lambda job: job.graph.coreness(), flatten_values),
    "lcc": (run_igraph_lcc, flatten_values),
    "triangles": (run_igraph_lcc, count_triangles),
    "degree": (lambda job: job.graph.degree(), flatten_values),
    "leiden": (lambda job: job.graph.community_leiden("modularity"), label_groups),
    "louvain": (lambda job: job.graph.community_multilevel(), label_groups),
    "betweenness": (lambda job: job.graph.betweenness(), flatten_values),
    "betweenness-64": (lambda job: job.graph.betweenness(sources=job.sources), flatten_values),
    "closeness": (lambda job: job.graph.closeness(), scale_closeness),
    "harmonic": (lambda job: job.graph.harmonic_centrality(), flatten_values),
    "eigenvector": (lambda job: job.graph.eigenvector_centrality(), flatten_values),
    "hits": (lambda job: job.graph.hub_score(), flatten_values),
    "path": (
        lambda job: job.graph.get_shortest_path(
            job.source, job.target, job.weights, output="epath"
        ),
        lambda job, edges: [sum(job.weights[edge] for edge in edges)],
    ),
    "distances": (lambda job: job.graph.distances(job.sources, job.sources), flatten_values),
    "ppr": (run_igraph_ppr, flatten_values),
    "similarity": (
        lambda job: job.graph.similarity_jaccard(pairs=job.pairs, loops=False),
        flatten_values,
    ),
    "walks": (run_igraph_walks, flatten_values),
    "msf": (
        lambda job: job.graph.spanning_tree(job.weights, return_tree=False),
        lambda job, edges: np.asarray(job.weights)[edges],
    ),
    "cycles": (
        lambda job: job.graph.simple_cycles(max=job.max_cycle_length),
        lambda _, cycles: [vertex for cycle in cycles for vertex in cycle],
    ),
}


def build_rustworkx_graph(job: Job) -> None:
    import rustworkx

    job.rx = rustworkx
    job.graph = rustworkx.PyDiGraph() if job.directed else rustworkx.PyGraph()
    job.graph.add_nodes_from(range(job.vertex_count))
    weights = np.ones(job.endpoints.shape[1]) if job.weights is None else job.weights
    job.graph.add_edges_from(list(zip(*job.endpoints.tolist(), weights.tolist(), strict=True)))


def run_rustworkx_wcc(job: Job) -> Any:
    rx = job.rx
    return (rx.weakly_connected_components if job.directed else rx.connected_components)(job.graph)


_CONVERGENCE = {"max_iter": 10_000, "tol": 1e-9}

RUSTWORKX: dict[str, Operation] = {
    "wcc": (run_rustworkx_wcc, label_groups),
    "scc": (lambda job: job.rx.strongly_connected_components(job.graph), label_groups),
    "kcore": (lambda job: job.rx.core_number(job.graph), order_mapping),
    "betweenness": (lambda job: job.rx.betweenness_centrality(job.graph), order_mapping),
    "closeness": (lambda job: job.rx.closeness_centrality(job.graph), order_mapping),
    "eigenvector": (
        lambda job: job.rx.eigenvector_centrality(job.graph, **_CONVERGENCE),
        order_mapping,
    ),
    "katz": (
        lambda job: job.rx.katz_centrality(job.graph, alpha=job.alpha, **_CONVERGENCE),
        order_mapping,
    ),
    "hits": (lambda job: job.rx.hits(job.graph, **_CONVERGENCE)[0], order_mapping),
    "toposort": (lambda job: job.rx.topological_generations(job.graph), label_groups),
    "path": (
        lambda job: job.rx.dijkstra_shortest_path_lengths(job.graph, job.source, float, job.target),
        lambda _, lengths: list(lengths.values()),
    ),
    "msf": (
        lambda job: job.rx.minimum_spanning_edges(job.graph, float),
        lambda _, edges: [weight for _, _, weight in edges],
    ),
}

LIBRARIES: dict[str, tuple[Callable[[Job], None], dict[str, Operation]]] = {
    "NetworKit": (build_networkit_graph, NETWORKIT),
    "igraph": (build_igraph_graph, IGRAPH),
    "rustworkx": (build_rustworkx_graph, RUSTWORKX),
}


def load_inputs(job: Job) -> None:
    if hasattr(job, "text_path"):
        import pandas  # Faster than the libraries' own readers.

        frame = pandas.read_csv(job.text_path, sep=" ", header=None, dtype=np.int32)
        job.endpoints = frame.to_numpy().T
    else:
        job.endpoints = np.load(job.endpoints_path)
    job.weights = np.load(job.weights_path).astype(float) if hasattr(job, "weights_path") else None
    if hasattr(job, "sources"):
        job.sources = np.loadtxt(job.sources, dtype=int, ndmin=1).tolist()
    if hasattr(job, "pairs"):
        job.pairs = list(map(tuple, np.loadtxt(job.pairs, dtype=int, ndmin=2).tolist()))


def main() -> None:
    job = Job(**json.loads(sys.argv[1]))
    load_inputs(job)
    build_graph, operations = LIBRARIES[job.library]
    build_graph(job)
    compute, convert_result = operations[job.operation]
    deadline = time.perf_counter() + job.budget_seconds
    for _ in range(job.repeat_count):
        start = time.perf_counter()
        result = compute(job)
        print("seconds", time.perf_counter() - start)
        if time.perf_counter() > deadline:
            break
    np.save(job.result_path, np.asarray(convert_result(job, result), dtype=float))


if __name__ == "__main__":
    main()

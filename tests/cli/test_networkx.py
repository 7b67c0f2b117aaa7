"""The algorithms in REFERENCES against NetworkX, on graphs of different structure."""

import math
import random
from collections import Counter

import networkx as nx
import pytest


def make_directed_grid():
    """A grid with a random subset of its arcs: many strong components of all sizes."""
    rng = random.Random(1)
    grid = nx.grid_2d_graph(40, 40, create_using=nx.DiGraph)
    return nx.DiGraph(edge for edge in grid.edges if rng.random() < 0.55)


def make_cycle_chain():
    """Each cycle leads to the next, so that a search from one end finds one at a time."""
    graph = nx.path_graph(1500, create_using=nx.DiGraph)
    graph.add_edges_from((first + 2, first) for first in range(0, 1400, 4))
    return graph


GRAPH_FACTORIES = {
    "hubs": lambda: nx.powerlaw_cluster_graph(700, 9, 0.5, seed=1),
    "directed hubs": lambda: nx.DiGraph(nx.scale_free_graph(1500, 0.1, 0.8, 0.1, seed=2)),
    "dense": lambda: nx.gnp_random_graph(130, 0.4, seed=3, directed=True),
    "directed grid": make_directed_grid,
    "cycles": make_cycle_chain,
}


def remove_self_loops(graph):
    graph = graph.copy()
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    return graph


def label_by_min_id(components):
    labels = {}
    for component in components:
        labels |= dict.fromkeys(component, min(component))
    return labels


def compute_distances(graph, source, weight):
    lengths = nx.shortest_path_length(graph, source, weight=weight)
    return {vertex: lengths.get(vertex, math.inf) for vertex in graph}


def propagate_labels(graph, round_count):
    """NetworkX's own label propagation breaks ties at random."""
    graph = remove_self_loops(graph)
    labels = {vertex: vertex for vertex in graph}

    def find_mode(vertex):
        label_counts = Counter(labels[neighbor] for neighbor in nx.all_neighbors(graph, vertex))
        return min(
            label_counts, key=lambda label: (-label_counts[label], label), default=labels[vertex]
        )

    for _ in range(round_count):
        labels = {vertex: find_mode(vertex) for vertex in graph}
    return labels


def compute_clustering(graph):
    """NetworkX's directed coefficient has a different definition, so that case is computed here."""
    if not graph.is_directed():
        return nx.clustering(graph)
    graph = remove_self_loops(graph)

    def compute_density(neighbors):
        arc_count = sum(len(neighbors.intersection(graph[vertex])) for vertex in neighbors)
        return arc_count / max(len(neighbors) * (len(neighbors) - 1), 1)

    return {vertex: compute_density(set(nx.all_neighbors(graph, vertex))) for vertex in graph}


REFERENCES = {
    "pagerank": lambda graph, _: nx.pagerank(graph, weight=None, tol=1e-15, max_iter=1000),
    "bfs": lambda graph, source: compute_distances(graph, source, None),
    "sssp": lambda graph, source: compute_distances(graph, source, "weight"),
    "wcc": lambda graph, _: label_by_min_id(nx.connected_components(nx.Graph(graph))),
    "cdlp": lambda graph, _: propagate_labels(graph, 10),
    "lcc": lambda graph, _: compute_clustering(graph),
    "triangles": lambda graph, _: nx.triangles(nx.Graph(graph)),
    "kcore": lambda graph, _: nx.core_number(remove_self_loops(nx.Graph(graph))),
    "scc": lambda graph, _: label_by_min_id(nx.strongly_connected_components(nx.DiGraph(graph))),
}


@pytest.fixture(scope="module", params=GRAPH_FACTORIES)
def sample_graph(request, tmp_path_factory):
    """A graph with shuffled, sparse ids and weights, and the arguments that name it."""
    rng = random.Random(4)
    graph = GRAPH_FACTORIES[request.param]()
    ids = rng.sample(range(10**6), len(graph))
    graph = nx.relabel_nodes(graph, dict(zip(graph, ids, strict=True)))
    nx.set_edge_attributes(graph, {edge: rng.random() for edge in graph.edges}, "weight")
    path = tmp_path_factory.mktemp("networkx") / "graph.txt"
    nx.write_weighted_edgelist(graph, path)
    return graph, [path, "--directed" if graph.is_directed() else "--undirected"]


@pytest.mark.parametrize(
    ("algorithm", "ranks"), [*((name, 1) for name in REFERENCES), ("lcc", 3), ("scc", 3)]
)
def test_algorithm_agrees_with_networkx(hubwire, sample_graph, algorithm, ranks):
    graph, arguments = sample_graph
    source = max(graph, key=graph.degree)
    expected = REFERENCES[algorithm](graph, source)
    options = {"pagerank": ["--tolerance", 1e-12], "bfs": ["--source", source]}
    options["sssp"] = options["bfs"]
    launch_options = ["--ranks", ranks, "--threads", 2]
    stdout = hubwire(
        "run", algorithm, *arguments, *options.get(algorithm, []), *launch_options
    ).stdout
    rows = (line.split("\t") for line in stdout.splitlines()[1:])
    values = {int(vertex): float(value) for vertex, value in rows}
    assert values == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize(("round_count", "ranks"), [(1, 1), (6, 2)])
def test_cdlp_reports_changed_label_count(hubwire, sample_graph, round_count, ranks):
    graph, arguments = sample_graph
    before, after = propagate_labels(graph, round_count - 1), propagate_labels(graph, round_count)
    changed_count = sum(before[vertex] != after[vertex] for vertex in graph)
    stderr = hubwire(
        "run", "cdlp", *arguments, "--iterations", round_count, "--ranks", ranks
    ).stderr
    assert f"; {changed_count} label" in stderr
    assert f"still changing in round {round_count}" in stderr


def test_cdlp_with_oscillating_labels_skips_remaining_rounds(hubwire):
    for round_count, labels in ((999_999_999, ["2", "1"]), (1_000_000_000, ["1", "2"])):
        stdout = hubwire("run", "cdlp", "-", "--iterations", round_count, input="1 2\n").stdout
        assert stdout.split()[3::2] == labels

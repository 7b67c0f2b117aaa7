"""Graphs on which a plain implementation is quadratic. The bounds are on counters, not on time."""

import json
import math
import random

import networkx as nx
import pytest


@pytest.fixture
def run_graph(hubwire, tmp_path):
    """Runs an algorithm on a list of edges, and returns the values and the --stats."""

    def run(algorithm, edges, *options):
        (tmp_path / "graph.txt").write_text("".join(" ".join(map(str, e)) + "\n" for e in edges))
        process = hubwire("run", algorithm, "graph.txt", "--stats", "stats.json", *options)
        rows = map(str.split, process.stdout.splitlines()[1:])
        values = {int(vertex): float(value) for vertex, value in rows}
        return values, json.loads((tmp_path / "stats.json").read_text())

    return run


def compute_distances(edges, graph_type=nx.Graph):
    graph = graph_type()
    graph.add_weighted_edges_from(edges)
    return dict.fromkeys(graph, math.inf) | nx.single_source_dijkstra_path_length(graph, 0)


@pytest.mark.parametrize("mode", ["auto", "async"])
def test_sssp_on_fan_is_linear(run_graph, hubwire_path, mode):
    count = 100_000
    edges = [(i, i + 1, 1) for i in range(count - 1)] + [(0, i, 2 * i) for i in range(2, count)]
    options = ["--source", 0, "--ranks", 1, "--threads", 2, "--mode", mode]
    values, stats = run_graph("sssp", edges, *options)
    assert values == {i: i for i in range(count)}
    assert stats["edges_examined"] < 30 * len(edges)
    # AddressSanitizer's shadow memory and quarantine count as resident too.
    if b"__asan_init" not in hubwire_path.read_bytes():
        assert max(stats["peak_rss_bytes_by_rank"]) < 100e6


@pytest.mark.parametrize("ranks", [1, 2])
def test_sssp_with_log_uniform_weights_takes_few_rounds(run_graph, ranks):
    rng = random.Random(1)
    edges = [(i, 12 + j, 10 ** rng.uniform(-9, 9)) for i in range(12) for j in range(5_000)]
    edges += [(target, source, 1e12) for source, target, _ in edges[:5_000]]
    values, stats = run_graph("sssp", edges, "--source", 0, "--ranks", ranks)
    assert values == compute_distances(edges, nx.DiGraph)
    assert stats["rounds"] < 5_000 / 2


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_sssp_with_bimodal_weights_examines_few_edges(run_graph, mode):
    rng = random.Random(1)
    side = 200
    pairs = [(v, v + 1) for v in range(side * side) if (v + 1) % side]
    pairs += [(v, v + side) for v in range(side * side - side)]
    edges = [(*p, 1000 ** rng.random() * (1e9 if rng.random() < 0.45 else 1)) for p in pairs]
    options = ["--source", 0, "--undirected", "--mode", mode, "--threads", 1]
    values, stats = run_graph("sssp", edges, *options)
    assert values == compute_distances(edges)
    assert stats["edges_examined"] < 3 * len(edges)
    assert stats["rounds"] < 3_000


@pytest.mark.parametrize("mode", ["auto", "sync"])
@pytest.mark.parametrize("leaf_count", [0, 3_000])
def test_wcc_on_zigzag_across_ranks_takes_logarithmic_rounds(run_graph, mode, leaf_count):
    half = 10_000
    path = [vertex for i in range(half) for vertex in (i, half + i)]
    cut = len(path) * 3 // 4
    edges = [(path[i - 1], path[i]) for i in range(1, len(path)) if i != cut]
    edges += [(path[half // 2], 2 * half + leaf) for leaf in range(leaf_count)]
    options = ["--ranks", 2, "--placement", "range", "--mode", mode]
    values, stats = run_graph("wcc", edges, *options)
    assert values == dict.fromkeys(range(2 * half + leaf_count), 0) | dict.fromkeys(
        path[cut:], min(path[cut:])
    )
    assert stats["rounds"] < 80
    assert stats["edges_examined"] < 5 * len(edges)
    assert stats["bytes_sent"] < 300 * len(edges)


def test_bfs_on_chain_of_bicliques_stops_pulling(run_graph):
    width, depth = 150, 9
    edges = [
        (level * width + i, (level + 1) * width + j)
        for level in range(depth)
        for i in range(width)
        for j in range(width)
    ]
    sources = [option for i in range(width) for option in ("--source", i)]
    values, stats = run_graph("bfs", edges, *sources)
    assert values == {vertex: vertex // width for vertex in range(width * (depth + 1))}
    assert stats["edges_examined"] < 3 * len(edges)

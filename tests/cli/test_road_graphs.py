"""The strategies for graphs of high diameter, against NetworkX, and their counters."""

import json
import random

import networkx as nx
import pytest

SIDE = 140


def generate_road_edges(rng):
    """A grid with gaps and a few diagonals, in which half of the edges have a midpoint."""
    edges = []
    for vertex in range(SIDE * SIDE):
        for slot, (step, probability) in enumerate([(1, 0.85), (SIDE, 0.85), (SIDE + 1, 0.2)]):
            if rng.random() > probability or vertex + step >= SIDE * SIDE:
                continue
            source, midpoint, target = 4 * vertex, 4 * vertex + slot + 1, 4 * (vertex + step)
            is_split = rng.random() < 0.5
            edges += [(source, midpoint), (midpoint, target)] if is_split else [(source, target)]
    return edges


@pytest.fixture(scope="module")
def roads(tmp_path_factory):
    """A directed graph with some one-way streets, and its file."""
    rng = random.Random(1)
    edges = generate_road_edges(rng)
    edges += [(target, source) for source, target in edges if rng.random() < 0.7]
    path = tmp_path_factory.mktemp("roads") / "roads.txt"
    path.write_text("".join(f"{u} {v} {rng.randrange(1, 256)}\n" for u, v in edges))
    return nx.DiGraph(edges), path


def parse_values(process):
    return {int(v): int(value) for v, value in map(str.split, process.stdout.splitlines()[1:])}


@pytest.mark.parametrize(("ranks", "threads"), [(1, 4), (3, 1)])
def test_kcore_matches_networkx(hubwire, roads, ranks, threads):
    graph, path = roads
    process = hubwire("run", "kcore", path, "--ranks", ranks, "--threads", threads)
    assert parse_values(process) == nx.core_number(nx.Graph(graph))


def test_scc_over_vertex_ranges_matches_networkx(hubwire, roads):
    graph, path = roads
    components = [(min(members), members) for members in nx.strongly_connected_components(graph)]
    expected = {vertex: label for label, members in components for vertex in members}
    assert parse_values(hubwire("run", "scc", path, "--ranks", 1, "--threads", 4)) == expected


@pytest.mark.parametrize("algorithm", ["bfs", "sssp"])
def test_async_work_and_memory_do_not_grow_with_threads(hubwire, tmp_path, algorithm):
    hubwire("generate", "grid", "grid.txt", "--scale", 18, "--weighted")
    stats = []
    for threads in (1, 64):
        options = ["--source", 65, "--ranks", 1, "--threads", threads, "--stats", "stats.json"]
        hubwire("run", algorithm, "grid.txt", "--undirected", *options, "--output", "none")
        stats.append(json.loads((tmp_path / "stats.json").read_text()))
    assert stats[1]["mode"] == "async"
    assert stats[1]["edges_examined"] < 1.5 * stats[0]["edges_examined"]
    assert stats[1]["peak_rss_bytes"] < 1.25 * stats[0]["peak_rss_bytes"] + 64 * 2e6


@pytest.mark.parametrize("algorithm", ["bfs", "sssp"])
def test_forced_async_on_small_world_switches_to_bulk_rounds(hubwire, tmp_path, algorithm):
    hubwire("generate", "kronecker", "graph.txt", "--scale", 15, "--weighted")
    source = (tmp_path / "graph.txt").read_text().splitlines()[-1].split()[0]
    results = {}
    for mode in ("sync", "async"):
        options = ["--source", source, "--ranks", 2, "--mode", mode, "--stats", "stats.json"]
        rows = hubwire("run", algorithm, "graph.txt", "--undirected", *options).stdout
        results[mode] = rows, json.loads((tmp_path / "stats.json").read_text())["edges_examined"]
    assert results["async"][0] == results["sync"][0]
    # Each rank may push 32,768 edges before it switches.
    assert results["async"][1] < 2 * results["sync"][1] + 2 * 32_768

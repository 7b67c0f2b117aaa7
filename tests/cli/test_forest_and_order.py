"""`msf` and `toposort` against NetworkX."""

import json
import random
import re
from itertools import pairwise

import networkx as nx
import pytest

WEIGHTS = {
    "real": lambda rng: rng.uniform(-1, 1),
    "tied": lambda rng: rng.randrange(3),
    "absent": None,
}


def write_edges(path, edges):
    path.write_text("".join(" ".join(map(str, edge)) + "\n" for edge in edges))


def parse_rows(process):
    return [row.split("\t") for row in process.stdout.splitlines()[1:]]


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize(("weights", "degree"), [("real", 1), ("tied", 9), ("absent", 6)])
def test_msf_matches_networkx(hubwire, tmp_path, ranks, weights, degree):
    rng = random.Random(degree)
    # Three components, with parallel edges and self-loops.
    pairs = [(v, v % 3 + 3 * rng.randrange(200)) for v in range(600) for _ in range(degree)]
    draw_weight = WEIGHTS[weights]
    edges = [(*pair, draw_weight(rng)) if draw_weight else pair for pair in pairs]
    write_edges(tmp_path / "graph.txt", edges)
    process = hubwire("run", "msf", "graph.txt", "--ranks", ranks, "--stats", "stats.json")

    keys = sorted((e[2] if draw_weight else 1, min(e[:2]), max(e[:2])) for e in edges)
    graph = nx.MultiGraph()
    graph.add_edges_from((u, v, {"order": i, "weight": w}) for i, (w, u, v) in enumerate(keys))
    forest = nx.minimum_spanning_edges(graph, weight="order", keys=False)
    expected = sorted((min(u, v), max(u, v), data["weight"]) for u, v, data in forest)
    assert [(int(u), int(v), float(w)) for u, v, w in parse_rows(process)] == expected
    total_weight = json.loads((tmp_path / "stats.json").read_text())["total_weight"]
    assert total_weight == pytest.approx(nx.minimum_spanning_tree(graph).size("weight"))


def make_dag(rng):
    order = rng.sample(range(800), 800)
    spans = [(i, i + 1 + rng.randrange(40)) for i in range(759) for _ in range(rng.randrange(4))]
    return [(order[i], order[j]) for i, j in spans]


@pytest.mark.parametrize(("ranks", "mode"), [(1, "sync"), (3, "sync"), (3, "async")])
def test_toposort_matches_networkx_generations(hubwire, tmp_path, ranks, mode):
    edges = make_dag(random.Random(1))
    write_edges(tmp_path / "graph.txt", edges)
    process = hubwire("run", "toposort", "graph.txt", "--ranks", ranks, "--mode", mode)
    generations = nx.topological_generations(nx.DiGraph(edges))
    expected = {vertex: depth for depth, vertices in enumerate(generations) for vertex in vertices}
    assert {int(vertex): int(depth) for vertex, depth in parse_rows(process)} == expected


def test_toposort_error_shows_same_cycle_on_any_ranks(hubwire, tmp_path):
    edges = make_dag(random.Random(2))
    path = nx.dag_longest_path(nx.DiGraph(edges))
    edges.append((path[12], path[5]))
    write_edges(tmp_path / "graph.txt", edges)
    errors = [
        hubwire("run", "toposort", "graph.txt", "--ranks", ranks, status=2).stderr
        for ranks in (1, 3)
    ]
    (cycle,) = {re.search(r"the cycle (.*)", error)[1] for error in errors}
    vertices = [int(vertex) for vertex in cycle.split(" -> ")]
    assert vertices[0] == vertices[-1] == min(vertices)
    assert set(pairwise(vertices)) <= set(edges)


@pytest.mark.parametrize(
    ("edges", "options", "expected"),
    [
        ([("a", "b"), ("b", "b")], [], "the cycle b -> b\n"),
        ([(i, (i + 1) % 500) for i in range(500)], [], "498 -> 499 -> 0 -> ...\n"),
        ([("a", "b")], ["--undirected"], "is undirected\n"),
    ],
)
def test_toposort_rejects_graph_without_order(hubwire, tmp_path, edges, options, expected):
    write_edges(tmp_path / "graph.txt", edges)
    assert hubwire("run", "toposort", "graph.txt", *options, status=2).stderr.endswith(expected)

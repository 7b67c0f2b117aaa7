"""bfs and sssp with their options, path and distances, against NetworkX."""

import itertools
import math
import random

import networkx as nx
import pytest
from path_graphs import RANK_OPTIONS, GraphFile, build_networkx_graph, generate_records

WEIGHTS = {
    "unweighted": None,
    "zeros": (0, 0, 0.5, 1, 2),
    "rounded": (1e-20, 0.1, 0.2, 0.3, 0.7, 1e9),
}
CASES = [
    ("hubs", "unweighted", True),
    ("hubs", "zeros", False),
    ("hubs", "rounded", True),
    ("components", "unweighted", False),
    ("components", "zeros", True),
    ("ladder", "unweighted", True),
    ("ladder", "zeros", True),
    ("ladder", "rounded", False),
]


@pytest.fixture(params=CASES, ids=str)
def case(request, hubwire, tmp_path):
    """A graph as a file and in NetworkX, and a random generator."""
    shape, weights, is_directed = request.param
    records = generate_records(shape, WEIGHTS[weights], 1)
    file = GraphFile(hubwire, tmp_path, records, is_directed)
    return file, build_networkx_graph(records, is_directed), random.Random(str(request.param))


def generate_grid(side, is_weighted):
    rng = random.Random(2)
    pairs = [(v, v + 1) for v in range(side * side) if (v + 1) % side]
    pairs += [(v, v + side) for v in range(side * side - side)]
    return [(*pair, rng.randrange(1, 4)) for pair in pairs] if is_weighted else pairs


@pytest.mark.parametrize(("algorithm", "weight"), [("bfs", None), ("sssp", "weight")])
@pytest.mark.parametrize("max_distance", [None, 2.5])
def test_predecessors_lead_to_a_source_on_any_ranks(case, algorithm, weight, max_distance):
    file, graph, rng = case
    sources = rng.sample(sorted(graph), 2)
    options = ["--sources", file.write_list("sources", sources), "--predecessors"]
    options += ["--max-distance", max_distance] if max_distance else []
    rows = file.compute_rows(algorithm, *options, *RANK_OPTIONS["1 rank"])
    assert rows == file.compute_rows(algorithm, *options, *RANK_OPTIONS["3 ranks"])

    expected = nx.multi_source_dijkstra_path_length(graph, sources, max_distance, weight)
    assert {row[0]: row[1] for row in rows} == dict.fromkeys(graph, math.inf) | expected
    predecessors = {vertex: parent for vertex, _, parent in rows if parent is not None}
    assert predecessors.keys() == expected.keys() - sources
    assert nx.is_directed_acyclic_graph(nx.DiGraph(list(predecessors.items())))
    for vertex, predecessor in predecessors.items():
        tight = [
            parent
            for parent, distance in expected.items()
            if graph.has_edge(parent, vertex)
            and distance + graph[parent][vertex].get(weight, 1) == expected[vertex]
        ]
        nearer = [parent for parent in tight if expected[parent] < expected[vertex]]
        assert predecessor == min(nearer) if nearer else predecessor in tight


@pytest.mark.parametrize("mode", ["sync", "async"])
@pytest.mark.parametrize("algorithm", ["bfs", "sssp"])
def test_max_distance_stops_early(hubwire, tmp_path, algorithm, mode):
    records = generate_grid(100, is_weighted=True)
    file = GraphFile(hubwire, tmp_path, records, is_directed=False)
    values = file.compute_values(algorithm, "--source", 0, "--max-distance", 10, "--mode", mode)
    weight = "weight" if algorithm == "sssp" else None
    graph = build_networkx_graph(records, is_directed=False)
    reached = {vertex: value for vertex, value in values.items() if value < math.inf}
    assert reached == nx.single_source_dijkstra_path_length(graph, 0, 10, weight)
    assert file.read_stats()["edges_examined"] < 500


def test_bfs_with_split_hub_lists_examines_as_many_edges_on_64_threads(hubwire, tmp_path):
    rng = random.Random(4)
    count = 40_000
    records = [(0, vertex) for vertex in range(1, count)]
    records += [(rng.randrange(1, 3 * count), rng.randrange(3 * count)) for _ in range(6 * count)]
    file = GraphFile(hubwire, tmp_path, records, is_directed=True)
    graph = nx.DiGraph(records)
    expected = dict.fromkeys(graph, math.inf) | nx.single_source_shortest_path_length(graph, 0)
    examined_counts = []
    for ranks, threads in [(1, 1), (1, 4), (1, 64), (2, 3), (2, 9)]:
        options = ["--ranks", ranks, "--threads", threads, "--placement", "hash"]
        assert file.compute_values("bfs", "--source", 0, *options) == expected
        examined_counts.append(file.read_stats()["edges_examined"])
    assert examined_counts[2] <= 1.5 * examined_counts[0]


def find_canonical_path(graph, source, target):
    """Of the shortest paths, those with the fewest edges, and of them the first by ids."""
    distances = nx.single_source_dijkstra_path_length(graph, source)
    if target not in distances:
        return []
    tight = nx.DiGraph()
    tight.add_node(source)
    for tail, head, weight in graph.to_directed().edges(data="weight"):
        if tail in distances and distances[tail] + weight == distances[head]:
            tight.add_edge(tail, head)
    hops = nx.single_source_shortest_path_length(tight.reverse(), target)
    path = [source]
    while path[-1] != target:
        path.append(min(v for v in tight[path[-1]] if hops.get(v) == hops[path[-1]] - 1))
    return [(vertex, distances[vertex]) for vertex in path]


@pytest.mark.parametrize("ranks", RANK_OPTIONS)
def test_path_is_the_canonical_shortest_path(case, ranks):
    file, graph, rng = case
    pairs = [rng.sample(sorted(graph), 2) for _ in range(3)] + [[max(graph)] * 2]
    for source, target in pairs:
        rows = file.compute_rows(
            "path", "--source", source, "--target", target, *RANK_OPTIONS[ranks]
        )
        assert rows == find_canonical_path(graph, source, target)


@pytest.mark.parametrize("is_weighted", [False, True])
def test_path_and_distances_stop_near_close_targets(hubwire, tmp_path, is_weighted):
    file = GraphFile(hubwire, tmp_path, generate_grid(100, is_weighted), is_directed=False)
    options = ["--source", 5050, "--target", 5353, "--ranks", 1]
    length = file.compute_rows("path", *options)[-1][1]
    assert file.read_stats()["edges_examined"] < 1500
    assert file.compute_rows("distances", *options) == [(5050, 5353, length)]
    assert file.read_stats()["edges_examined"] < 8000


def test_path_rejects_several_targets(hubwire, tmp_path):
    file = GraphFile(hubwire, tmp_path, [(0, 1), (1, 2)], is_directed=True)
    process = file.run("path", "--source", 0, "--target", 1, "--target", 2, status=2)
    assert "one source and one target, but got 1 and 2" in process.stderr


@pytest.mark.parametrize("ranks", RANK_OPTIONS)
def test_distances_has_every_pair_in_order(case, ranks):
    file, graph, rng = case
    lengths = dict(nx.all_pairs_dijkstra_path_length(graph))
    for source_count, target_count in [(70, None), (3, 5), (30, 2)]:
        sources = sorted(rng.sample(sorted(graph), source_count))
        targets = sorted(rng.sample(sorted(graph), target_count or len(graph)))
        options = ["--sources", file.write_list("sources", sources), *RANK_OPTIONS[ranks]]
        options += ["--targets", file.write_list("targets", targets)] if target_count else []
        rows = file.compute_rows("distances", *options)
        pairs = list(itertools.product(sources, targets))
        assert [row[:2] for row in rows] == pairs
        expected = [lengths[source].get(target, math.inf) for source, target in pairs]
        assert [row[2] for row in rows] == pytest.approx(expected, rel=1e-12, abs=0)


def test_distances_streams_several_batches(hubwire, tmp_path):
    count = 30_000
    records = [(vertex, (vertex + 1) % count) for vertex in range(count)]
    file = GraphFile(hubwire, tmp_path, records, is_directed=True)
    sources = range(0, count, 400)
    options = ["--sources", file.write_list("sources", sources), "--top", 1, "--ranks", 1]
    expected = [(source, (source - 1) % count, count - 1) for source in sources]
    assert file.compute_rows("distances", *options) == expected


def test_distances_rejects_too_many_rows(hubwire, tmp_path):
    count = 320_000
    records = [(vertex, vertex + 1) for vertex in range(0, count, 2)]
    file = GraphFile(hubwire, tmp_path, records, is_directed=True)
    process = file.run("distances", "--sources", file.write_list("sources", range(count)), status=2)
    assert "320000 sources and 320000 targets exceed the limit" in process.stderr

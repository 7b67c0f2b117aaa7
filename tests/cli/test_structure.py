"""`ktruss`, `similarity` and `cycles` against NetworkX."""

import gzip
import itertools
import json
import math
import random
import subprocess

import networkx as nx
import pytest
from random_graphs import generate_edges, write_graph

METRICS = ["jaccard", "overlap", "cosine", "adamic-adar"]
SHAPES = [["--ranks", 1, "--threads", 3], ["--ranks", 3, "--threads", 1, "--placement", "hash"]]


def parse_rows(process):
    rows = map(str.split, process.stdout.splitlines()[1:])
    return [(int(first), int(second), float(third)) for first, second, third in rows]


def run_on_all_shapes(hubwire, *arguments):
    """The rows, which must be identical on one and three ranks."""
    single_rank, multi_rank = (hubwire("run", *arguments, *shape) for shape in SHAPES)
    assert single_rank.stdout == multi_rank.stdout
    return parse_rows(single_rank)


def simplify_graph(graph):
    simple = nx.Graph(graph)
    simple.remove_edges_from(list(nx.selfloop_edges(simple)))
    return simple


def compute_truss_rows(graph):
    truss = simplify_graph(graph)
    numbers = {}
    for k in itertools.count(2):
        truss = nx.k_truss(truss, k)
        if not truss.edges:
            return sorted((*edge, number) for edge, number in numbers.items())
        numbers |= {tuple(sorted(edge)): k for edge in truss.edges}


def compute_similarity(graph, metric, a, b):
    common_count = len(nx.common_neighbors(graph, a, b))
    if common_count == 0:
        return 0
    if metric == "overlap":
        return common_count / min(graph.degree(a), graph.degree(b))
    if metric == "cosine":
        return common_count / math.sqrt(graph.degree(a) * graph.degree(b))
    function = nx.jaccard_coefficient if metric == "jaccard" else nx.adamic_adar_index
    return next(function(graph, [(a, b)]))[2]


def compute_top_rows(graph, metric, top_count, sources):
    rows = []
    for source in sorted(sources):
        targets = {target for middle in graph[source] for target in graph[middle]} - {source}
        values = {target: compute_similarity(graph, metric, source, target) for target in targets}
        best = sorted(targets, key=lambda target: (-round(values[target], 11), target))
        rows += [(source, t, pytest.approx(values[t], rel=1e-12)) for t in best[:top_count]]
    return rows


def group_cycles(rows):
    groups = [list(group) for _, group in itertools.groupby(rows, key=lambda row: row[0])]
    for number, group in enumerate(groups):
        assert [row[:2] for row in group] == [(number, step) for step in range(len(group))]
    return sorted([int(row[2]) for row in group] for group in groups)


def compute_cycles(graph, max_length):
    def normalize_cycle(cycle):
        first = cycle.index(min(cycle))
        cycle = cycle[first:] + cycle[:first]
        return cycle if graph.is_directed() else min(cycle, cycle[:1] + cycle[:0:-1])

    return sorted(map(normalize_cycle, nx.simple_cycles(graph, length_bound=max_length)))


@pytest.mark.parametrize(("seed", "edge_count"), [(0, 60), (1, 300), (2, 700), (3, 1500)])
def test_ktruss_matches_networkx(hubwire, tmp_path, seed, edge_count):
    edges = generate_edges(seed, 80, edge_count)
    arguments, graph = write_graph(tmp_path / "graph.txt", edges, seed % 2 == 0, seed >= 2)
    assert run_on_all_shapes(hubwire, "ktruss", *arguments) == compute_truss_rows(graph)


def test_ktruss_resumes_on_other_ranks(hubwire, tmp_path):
    arguments, graph = write_graph(tmp_path / "graph.txt", generate_edges(1, 80, 700), True, False)
    command = ["run", "ktruss", *arguments, "--checkpoint", "saved", "--checkpoint-every", 0]
    # Writing the result fails, so the last checkpoint stays.
    with open("/dev/full", "w") as full:
        streams = {"capture_output": False, "stdout": full, "stderr": subprocess.PIPE}
        hubwire(*command, *SHAPES[1], status=1, **streams)
    resumed = hubwire(*command, *SHAPES[0])
    assert "resumed" in resumed.stderr
    assert parse_rows(resumed) == compute_truss_rows(graph)


@pytest.mark.parametrize("metric", METRICS)
def test_similarity_top_rows_match_networkx(hubwire, tmp_path, metric):
    seed = METRICS.index(metric)
    rng = random.Random(seed)
    edges = generate_edges(seed, 300, 350)
    # These lists are long enough to be pruned, on three ranks too.
    for hub, degree in enumerate([290, 240, 100, 70], start=400):
        edges += [(hub, vertex, 1) for vertex in rng.sample(range(300), degree)]
    arguments, graph = write_graph(tmp_path / "graph.txt", edges, seed % 2 == 0, seed >= 2)
    graph = simplify_graph(graph)
    rows = run_on_all_shapes(hubwire, "similarity", *arguments, "--metric", metric)
    assert rows == compute_top_rows(graph, metric, 10, graph)
    options = ["--metric", metric, "--top", 10**9, "--source", 7, "--source", 401]
    rows = parse_rows(hubwire("run", "similarity", *arguments, *options))
    assert rows == compute_top_rows(graph, metric, 10**9, [7, 401])


@pytest.mark.parametrize("metric", METRICS)
def test_similarity_of_pairs_matches_networkx(hubwire, tmp_path, metric):
    rng = random.Random(metric)
    edges = [*generate_edges(5, 90, 900), (99, 99, 1)]
    arguments, graph = write_graph(tmp_path / "graph.txt", edges, metric == "cosine", False)
    graph = simplify_graph(graph)
    pairs = [tuple(rng.sample(sorted(graph), 2)) for _ in range(600)]
    (tmp_path / "pairs.txt").write_text("".join(f"{a} {b}\n" for a, b in pairs))
    options = ["--metric", metric, "--pairs", "pairs.txt"]
    assert run_on_all_shapes(hubwire, "similarity", *arguments, *options) == [
        (a, b, pytest.approx(compute_similarity(graph, metric, a, b), rel=1e-12))
        for a, b in sorted(set(pairs))
    ]


def test_similarity_finds_targets_in_several_windows(hubwire, tmp_path):
    count = 140_000
    sources = [0, 70_000, count - 1]
    rng = random.Random(1)
    edges = [(vertex, vertex + 1, 1) for vertex in range(0, count, 2)]
    for middle in range(10, 20):
        edges += [(middle, vertex, 1) for vertex in sources + rng.sample(range(count), 30)]
    arguments, graph = write_graph(tmp_path / "graph.txt", edges, False, False)
    options = [option for source in sources for option in ("--source", source)]
    process = hubwire("run", "similarity", *arguments, *options, "--top", 400, "--ranks", 1)
    assert parse_rows(process) == compute_top_rows(graph, "jaccard", 400, sources)


def test_similarity_of_bipartite_graph_compares_one_side(hubwire, tmp_path):
    (tmp_path / "graph.csv").write_text("source,target\n1,1\n1,2\n2,2\n3,3\n")
    process = hubwire("run", "similarity", "graph.csv", "--bipartite")
    header, *rows = map(str.split, process.stdout.splitlines())
    columns = [header.index(name) for name in ("source", "target", "value")]
    assert [[row[i] for i in columns] for row in rows] == [["1", "2", "0.5"], ["2", "1", "0.5"]] * 2


@pytest.mark.parametrize("metric", METRICS)
def test_similarity_with_two_hubs_is_linear(hubwire, tmp_path, metric):
    edges = [(hub, leaf, 1) for hub in (0, 1) for leaf in range(2, 3000)]
    edges += [(leaf, leaf + 1, 1) for leaf in range(2, 1500)]
    arguments, _ = write_graph(tmp_path / "graph.txt", edges, False, False)
    hubwire("run", "similarity", *arguments, "--metric", metric, "--stats", "stats.json")
    assert json.loads((tmp_path / "stats.json").read_text())["edges_examined"] < 20 * len(edges)


@pytest.mark.parametrize(
    ("is_directed", "max_length", "edge_count"),
    [
        (True, 1, 150),
        (True, 2, 400),
        (True, 5, 300),
        (True, 8, 150),
        (True, 1000, 90),
        (False, 2, 150),
        (False, 3, 400),
        (False, 6, 120),
        (False, 1000, 50),
    ],
)
def test_cycles_match_networkx(hubwire, tmp_path, is_directed, max_length, edge_count):
    edges = generate_edges(max_length, 60, edge_count)
    arguments, graph = write_graph(tmp_path / "graph.txt", edges, is_directed, max_length % 2 == 0)
    rows = run_on_all_shapes(hubwire, "cycles", *arguments, "--max-length", max_length)
    assert group_cycles(rows) == compute_cycles(graph, max_length)


def test_cycles_of_acyclic_graph_search_no_paths(hubwire, tmp_path):
    edges = [(a, b, 1) for a, b in itertools.combinations(range(100), 2)]
    arguments, _ = write_graph(tmp_path / "graph.txt", edges, True, False)
    process = hubwire("run", "cycles", *arguments, "--max-length", 50, "--stats", "stats.json")
    assert process.stdout == "cycle\tstep\tvertex\n"
    assert json.loads((tmp_path / "stats.json").read_text())["edges_examined"] < 5 * len(edges)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("cycles --max-length 30", "--max-rows is 10000000000; lower --max-length"),
        ("cycles --max-length 3 --max-rows 29639", "at least 29640 rows"),
        ("cycles", "cycles needs --max-length"),
        ("walks --length 1000000 --walks-per-vertex 1000000", "up to 40000000000000 rows"),
        ("walks --p 0", "--p must be a finite number above 0"),
        ("similarity --max-rows 399", "up to 400 rows"),
        ("similarity --pairs graph.txt --source 1", "exclude each other"),
    ],
)
def test_invalid_or_oversized_job_is_rejected(hubwire, tmp_path, options, expected):
    edges = [(a, b, 1) for a, b in itertools.combinations(range(40), 2)]
    arguments, _ = write_graph(tmp_path / "graph.txt", edges, False, False)
    name, *options = options.split()
    assert expected in hubwire("run", name, *arguments, *options, "-o", "out.tsv", status=2).stderr
    assert not (tmp_path / "out.tsv").exists()


@pytest.mark.parametrize("command", ["ktruss", "similarity", "walks", "cycles --max-length 3"])
def test_empty_graph_gives_only_the_header(hubwire, tmp_path, command):
    (tmp_path / "graph.csv").write_text("source,target\n")
    name, *options = command.split()
    assert run_on_all_shapes(hubwire, name, "graph.csv", *options) == []


def test_real_graph_matches_networkx(hubwire, shared_data, tmp_path):
    """The first 6,000 edges of SNAP's web-Google sample."""
    with gzip.open(shared_data / "graphs" / "web-Google_10k.txt.gz", "rt") as lines:
        edges = [(*map(int, line.split()), 1) for line in lines if not line.startswith("#")]
    arguments, graph = write_graph(tmp_path / "graph.txt", edges[:6_000], True, False)
    assert run_on_all_shapes(hubwire, "ktruss", *arguments) == compute_truss_rows(graph)
    rows = run_on_all_shapes(hubwire, "cycles", *arguments, "--max-length", 3)
    assert group_cycles(rows) == compute_cycles(graph, 3)
    rows = run_on_all_shapes(hubwire, "similarity", *arguments)
    assert rows == compute_top_rows(simplify_graph(graph), "jaccard", 10, graph)

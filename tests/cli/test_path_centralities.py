"""betweenness, closeness and harmonic, against NetworkX and closed forms."""

import gzip
import itertools
import random
from collections import Counter
from fractions import Fraction

import networkx as nx
import pytest
from path_graphs import (
    POSITIVE_WEIGHTS,
    RANK_OPTIONS,
    GraphFile,
    build_networkx_graph,
    generate_records,
)

ALL_THREE = "betweenness,closeness,harmonic"


def approximate(values):
    return pytest.approx(values, rel=1e-9, abs=1e-15)


def split_columns(rows):
    return [{row[0]: row[column] for row in rows} for column in range(1, len(rows[0]))]


class FixedSample(random.Random):
    """Makes NetworkX draw the given sample."""

    vertices = ()

    def sample(self, population, k):
        return list(self.vertices)


def compute_sampled_betweenness(graph, sources, weight=None):
    rng = FixedSample()
    rng.vertices = sources
    return nx.betweenness_centrality(graph, k=len(sources), seed=rng, weight=weight)


@pytest.mark.parametrize("shape", ["hubs", "components", "ladder"])
@pytest.mark.parametrize("is_directed", [False, True], ids=["undirected", "directed"])
@pytest.mark.parametrize("weight", [None, "weight"])
def test_exact_values_match_networkx(hubwire, tmp_path, shape, is_directed, weight):
    records = generate_records(shape, POSITIVE_WEIGHTS, is_directed)
    graph = build_networkx_graph(records, is_directed)
    expected = [
        approximate(nx.betweenness_centrality(graph, weight=weight)),
        approximate(nx.closeness_centrality(graph, distance=weight)),
        approximate(nx.harmonic_centrality(graph, distance=weight)),
    ]
    file = GraphFile(hubwire, tmp_path, records, is_directed)
    for options in RANK_OPTIONS.values():
        rows = file.compute_rows(ALL_THREE, *options, *(["--weighted"] if weight else []))
        assert split_columns(rows) == expected


@pytest.mark.parametrize("ranks", RANK_OPTIONS)
@pytest.mark.parametrize(
    ("records", "expected"),
    [([], []), ([(4, 4)], [(4, 0, 0, 0)]), ([(1, 2)], [(1, 0, 0, 0), (2, 0, 1, 1)])],
    ids=["empty", "one vertex", "one edge"],
)
def test_tiny_graphs(hubwire, tmp_path, records, expected, ranks):
    file = GraphFile(hubwire, tmp_path, records, is_directed=True)
    assert file.compute_rows(ALL_THREE, *RANK_OPTIONS[ranks]) == expected


@pytest.mark.parametrize("ranks", RANK_OPTIONS)
def test_closeness_with_zero_weights_matches_networkx(hubwire, tmp_path, ranks):
    records = generate_records("components", (0, 0, 1, 2), 1)
    graph = build_networkx_graph(records, is_directed=False)
    file = GraphFile(hubwire, tmp_path, records, is_directed=False)
    rows = file.compute_rows("closeness,harmonic", "--weighted", *RANK_OPTIONS[ranks])
    assert split_columns(rows) == [
        approximate(nx.closeness_centrality(graph, distance="weight")),
        approximate(nx.harmonic_centrality(graph, distance="weight")),
    ]


@pytest.mark.parametrize("ranks", RANK_OPTIONS)
def test_betweenness_counts_all_paths_over_acyclic_zero_weights(hubwire, tmp_path, ranks):
    """NetworkX's own result depends on the order of the edges here, so paths are enumerated."""
    rng = random.Random(5)
    pairs = [rng.sample(range(25), 2) for _ in range(90)]
    records = [(a, b, rng.choice((0, 0, 1) if a < b else (1, 2))) for a, b in pairs]
    graph = build_networkx_graph(records, is_directed=True)
    expected = dict.fromkeys(graph, 0.0)
    for source, target in itertools.permutations(graph, 2):
        if nx.has_path(graph, source, target):
            paths = list(nx.all_shortest_paths(graph, source, target, weight="weight"))
            for vertex, count in Counter(v for path in paths for v in path[1:-1]).items():
                expected[vertex] += count / len(paths) / (len(graph) - 1) / (len(graph) - 2)
    file = GraphFile(hubwire, tmp_path, records, is_directed=True)
    values = file.compute_values("betweenness", "--weighted", *RANK_OPTIONS[ranks])
    assert values == approximate(expected)


@pytest.mark.parametrize("ranks", RANK_OPTIONS)
@pytest.mark.parametrize("weight", [0, 1e-30])
def test_betweenness_rejects_cycle_that_adds_no_distance(hubwire, tmp_path, weight, ranks):
    records = [(0, 1, 1), (1, 2, weight), (2, 3, 1), (3, 4, 1)]
    file = GraphFile(hubwire, tmp_path, records, is_directed=False)
    process = file.run("betweenness", "--weighted", *RANK_OPTIONS[ranks], status=2)
    assert "a cycle has total weight 0" in process.stderr


def compute_exact_dependencies(graph, source):
    """Brandes' algorithm with integer path counts, which cannot overflow."""
    predecessors = nx.predecessor(graph, source)
    counts = {}
    for vertex, parents in predecessors.items():
        counts[vertex] = sum(counts[parent] for parent in parents) or 1
    dependencies = dict.fromkeys(graph, 0.0)
    for vertex, parents in reversed(predecessors.items()):
        for parent in parents:
            fraction = float(Fraction(counts[parent], counts[vertex]))
            dependencies[parent] += fraction * (1 + dependencies[vertex])
    assert max(counts.values()) > 2**1024
    return dependencies | {source: 0.0}


@pytest.mark.parametrize("ranks", RANK_OPTIONS)
@pytest.mark.parametrize("options", [[], ["--weighted"]], ids=["unweighted", "weighted"])
@pytest.mark.parametrize(("width", "depth"), [(2, 1100), (12, 300)], ids=["narrow", "wide"])
def test_betweenness_with_more_paths_than_a_double_holds(
    hubwire, tmp_path, width, depth, options, ranks
):
    """A chain of bicliques, beside a path whose counts stay 1 and which joins it at the end."""
    source, target = width * depth, (width + 1) * depth + 1
    pairs = [(v, (v // width + 1) * width + i) for v in range(source - width) for i in range(width)]
    pairs += [(source, i) for i in range(width)] + [(source - 1, target)]
    pairs += [(vertex, vertex + 1) for vertex in range(source, target)]
    graph = nx.DiGraph(pairs)
    dependencies = compute_exact_dependencies(graph, source)
    file = GraphFile(hubwire, tmp_path, [(*pair, 1) for pair in pairs], is_directed=True)
    values = file.compute_values("betweenness", "--source", source, *options, *RANK_OPTIONS[ranks])
    assert values == approximate({v: d / (len(graph) - 2) for v, d in dependencies.items()})


@pytest.mark.parametrize("ranks", RANK_OPTIONS)
def test_betweenness_with_split_hub_lists(hubwire, tmp_path, ranks):
    pairs = [(hub, leaf) for hub in (0, 1) for leaf in range(2 + 3000 * hub, 12_000)]
    sources = [0, 5, 6, 7000, 7001]
    file = GraphFile(hubwire, tmp_path, pairs, is_directed=False)
    options = ["--sources", file.write_list("sources", sources), *RANK_OPTIONS[ranks]]
    expected = compute_sampled_betweenness(nx.Graph(pairs), sources)
    assert file.compute_values("betweenness", *options) == approximate(expected)


@pytest.mark.parametrize("sample_count", [2, 12, 70])
def test_samples_give_networkx_estimates_on_any_ranks(hubwire, tmp_path, sample_count):
    graph = nx.gnm_random_graph(100, 400, seed=1, directed=True)
    options = ["--samples", sample_count, "--seed", 9]
    # A sample depends only on the vertex count. In a perfect matching, it shows at the partners.
    matching = GraphFile(hubwire, tmp_path, [(v, v ^ 1) for v in graph], is_directed=True)
    partners = matching.compute_values("harmonic", *options)
    sources = [vertex for vertex in graph if partners[vertex ^ 1] > 0]
    assert len(sources) == sample_count
    assert partners != matching.compute_values("harmonic", "--samples", sample_count)

    closeness, harmonic = {}, {}
    for vertex in graph:
        lengths = nx.shortest_path_length(graph, target=vertex)
        others = [source for source in sources if source != vertex]
        found = [lengths[source] for source in others if source in lengths]
        closeness[vertex] = len(found) ** 2 / sum(found) / len(others) if found else 0
        harmonic[vertex] = sum(1 / length for length in found) * (len(graph) - 1) / len(others)
    expected = [compute_sampled_betweenness(graph, sources), closeness, harmonic]
    file = GraphFile(hubwire, tmp_path, graph.edges, is_directed=True)
    for ranks in RANK_OPTIONS.values():
        rows = file.compute_rows(ALL_THREE, *options, *ranks)
        assert split_columns(rows) == list(map(approximate, expected))


def test_more_samples_than_vertices_is_exact(hubwire, tmp_path):
    file = GraphFile(hubwire, tmp_path, generate_records("hubs", None, 1), is_directed=True)
    assert file.compute_rows(ALL_THREE, "--samples", 1000) == file.compute_rows(ALL_THREE)


def test_invalid_sampling_options_are_rejected(hubwire, tmp_path):
    file = GraphFile(hubwire, tmp_path, [(0, 1), (1, 2)], is_directed=True)
    assert "--samples must be" in file.run("closeness", "--samples", 0, status=2).stderr
    process = file.run("betweenness", "--samples", 1, "--source", 0, status=2)
    assert "--samples and --sources exclude each other" in process.stderr


def test_many_small_components_cost_linear_work(hubwire, tmp_path):
    records = [(v, v + 1, 1) for v in range(6000) if v % 3 != 2]
    file = GraphFile(hubwire, tmp_path, records, is_directed=False)
    for options in ([], ["--weighted"]):
        values = file.compute_values("betweenness", "--ranks", 1, *options)
        assert values == approximate({v: (v % 3 == 1) * 2 / 5999 / 5998 for v in range(6000)})
        assert file.read_stats()["edges_examined"] < 30 * len(records)


@pytest.mark.parametrize("ranks", RANK_OPTIONS)
def test_betweenness_on_real_graph_matches_networkx(hubwire, tmp_path, shared_data, ranks):
    """Uses SNAP's web-Google sample from the shared data."""
    with gzip.open(shared_data / "graphs" / "web-Google_10k.txt.gz", "rt") as lines:
        graph = nx.parse_edgelist(lines, nodetype=int, create_using=nx.DiGraph)
    sources = random.Random(1).sample(sorted(graph), 40)
    file = GraphFile(hubwire, tmp_path, graph.edges, is_directed=True)
    options = ["--sources", file.write_list("sources", sources), *RANK_OPTIONS[ranks]]
    values = file.compute_values("betweenness", *options)
    assert values == approximate(compute_sampled_betweenness(graph, sources))


def test_closeness_on_real_graph_matches_networkx(hubwire, tmp_path, shared_data):
    """Uses SNAP's web-Google sample from the shared data."""
    with gzip.open(shared_data / "graphs" / "web-Google_10k.txt.gz", "rt") as lines:
        graph = nx.parse_edgelist(lines, nodetype=int, create_using=nx.DiGraph)
    file = GraphFile(hubwire, tmp_path, graph.edges, is_directed=True)
    closeness, harmonic = split_columns(file.compute_rows("closeness,harmonic", "--ranks", 1))
    vertices = random.Random(1).sample(sorted(graph), 3)
    expected = nx.harmonic_centrality(graph, vertices)
    assert {vertex: harmonic[vertex] for vertex in vertices} == approximate(expected)
    for vertex in vertices:
        assert closeness[vertex] == approximate(nx.closeness_centrality(graph, vertex))

"""`walks` has node2vec's transition probabilities, and one result on any ranks and threads."""

import itertools
from collections import Counter, defaultdict

import pytest
from random_graphs import generate_edges, write_graph
from scipy.stats import chi2

MIN_P_VALUE = 1e-6


def parse_walks(process):
    walks = []
    for line in process.stdout.splitlines()[1:]:
        number, step, vertex = map(int, line.split())
        if step == 0:
            walks.append([])
        assert (number, step) == (len(walks) - 1, len(walks[-1]))
        walks[-1].append(vertex)
    return walks


def compute_probabilities(graph, previous, current, p, q):
    def get_bias(vertex):
        if previous is None:
            return 1
        return 1 / p if vertex == previous else 1 if graph.has_edge(previous, vertex) else 1 / q

    weights = {vertex: edge["weight"] * get_bias(vertex) for vertex, edge in graph[current].items()}
    return {vertex: weight / sum(weights.values()) for vertex, weight in weights.items() if weight}


def compute_p_value(graph, walks, p, q):
    """Pearson's test of the next vertex, given the last two. Rare outcomes are pooled."""
    counts = defaultdict(Counter)
    for walk in walks:
        for previous, current, following in zip([None, *walk], walk, walk[1:], strict=False):
            counts[previous, current][following] += 1
    statistic = degrees_of_freedom = 0
    for (previous, current), observed in counts.items():
        probabilities = compute_probabilities(graph, previous, current, p, q)
        assert observed.keys() <= probabilities.keys()
        cells = [[0, 0]]
        for vertex in sorted(probabilities, key=probabilities.get):
            if cells[-1][1] >= 5:
                cells.append([0, 0])
            cells[-1][0] += observed[vertex]
            cells[-1][1] += probabilities[vertex] * observed.total()
        statistic += sum((count - expected) ** 2 / expected for count, expected in cells)
        degrees_of_freedom += len(cells) - 1
    assert degrees_of_freedom > 20
    return chi2.sf(statistic, degrees_of_freedom)


@pytest.mark.parametrize(
    ("is_directed", "is_weighted", "p", "q"),
    [
        (False, False, 1, 1),
        (True, True, 1, 1),
        (False, False, 0.25, 2),
        (True, False, 0.2, 0.5),
        (False, True, 4, 0.3),
        (True, True, 0.5, 3),
        # Rejection sampling fails for most steps here.
        (False, True, 200, 100),
        (True, False, 1e12, 1e12),
    ],
)
def test_transitions_have_node2vec_probabilities(hubwire, tmp_path, is_directed, is_weighted, p, q):
    edges = generate_edges(2, 20, 45)
    arguments, graph = write_graph(tmp_path / "graph.txt", edges, is_directed, is_weighted)
    arguments += ["--length", 10, "--walks-per-vertex", 300, "--p", p, "--q", q]
    arguments += ["--weighted"] * is_weighted
    process = hubwire("run", "walks", *arguments, "--ranks", 1, "--threads", 3)
    assert hubwire("run", "walks", *arguments, "--ranks", 3).stdout == process.stdout
    walks = parse_walks(process)
    assert [walk[0] for walk in walks] == sorted(list(graph) * 300)
    for walk in walks:
        is_dead_end = not compute_probabilities(graph, None, walk[-1], p, q)
        assert len(walk) == 10 or (len(walk) < 10 and is_dead_end)
    assert compute_p_value(graph, walks, p, q) > MIN_P_VALUE
    # The test detects a sampler with another bias.
    assert compute_p_value(graph, walks, p / 2 if p < 100 else 1, q) < MIN_P_VALUE


def test_walk_depends_only_on_seed_source_and_repetition(hubwire, tmp_path):
    edges = [(a, b, 1) for a, b in itertools.combinations(range(12), 2)]
    arguments, _ = write_graph(tmp_path / "graph.txt", edges, False, False)
    walks = parse_walks(hubwire("run", "walks", *arguments))
    assert [len(walk) for walk in walks] == [80] * 120
    assert len({tuple(walk[1:]) for walk in walks}) == 120
    options = ["--source", 5, "--walks-per-vertex", 3]
    assert parse_walks(hubwire("run", "walks", *arguments, *options)) == walks[50:53]
    assert parse_walks(hubwire("run", "walks", *arguments, *options, "--seed", 1)) != walks[50:53]


def test_walks_are_numbered_across_batches(hubwire, tmp_path):
    """The maximum length gives each walk its own batch."""
    arguments, _ = write_graph(tmp_path / "graph.txt", [(0, 1, 1), (1, 2, 1)], True, False)
    for ranks in (1, 2):
        options = ["--length", 10**7, "--walks-per-vertex", 1, "--ranks", ranks]
        assert parse_walks(hubwire("run", "walks", *arguments, *options)) == [
            [0, 1, 2],
            [1, 2],
            [2],
        ]


@pytest.mark.parametrize(
    ("weights", "expected"), [((2, -1), "negative"), ((1e308, 1e308), "finite")]
)
def test_invalid_weight_is_rejected(hubwire, tmp_path, weights, expected):
    arguments, _ = write_graph(tmp_path / "graph.txt", [(0, 1, w) for w in weights], True, True)
    assert expected in hubwire("run", "walks", *arguments, "--weighted", status=2).stderr

"""Degree, PageRank, personalised PageRank, eigenvector, Katz and HITS against NetworkX."""

import json
import random

import networkx as nx
import numpy as np
import pytest
from random_graphs import generate_edges, parse_columns, write_graph

EACH_KIND = pytest.mark.parametrize(
    ("is_directed", "is_weighted", "ranks"),
    [(True, False, 1), (True, True, 3), (False, False, 3), (False, True, 1)],
)
TIGHT = {"tol": 1e-13, "max_iter": 20_000}


def assert_close(actual, expected, tolerance=1e-7):
    assert actual == pytest.approx(dict(expected), abs=tolerance)


@EACH_KIND
@pytest.mark.parametrize("seed", [1, 2])
def test_centralities_match_networkx(hubwire, tmp_path, seed, is_directed, is_weighted, ranks):
    arguments, graph = write_graph(tmp_path / "g", generate_edges(seed), is_directed, is_weighted)
    options = ["--tolerance", 1e-11, "--alpha", 0.05, "--ranks", ranks] + [
        "--weighted"
    ] * is_weighted
    columns = parse_columns(hubwire("run", "degree,eigenvector,katz,hits", *arguments, *options))

    assert list(columns) == [
        "degree",
        "in_degree",
        "out_degree",
        "eigenvector",
        "katz",
        "hub",
        "authority",
    ]
    assert_close(columns["degree"], graph.degree(weight="weight"))
    for name in ("in_degree", "out_degree"):
        assert_close(columns[name], getattr(graph, name, graph.degree)(weight="weight"))
    assert_close(columns["eigenvector"], nx.eigenvector_centrality(graph, weight="weight", **TIGHT))
    assert_close(columns["katz"], nx.katz_centrality(graph, 0.05, weight="weight", **TIGHT))
    hubs, authorities = nx.hits(graph, **TIGHT)
    assert_close(columns["hub"], hubs)
    assert_close(columns["authority"], authorities)


@EACH_KIND
def test_ppr_matches_pagerank_for_each_source(hubwire, tmp_path, is_directed, is_weighted, ranks):
    # The path keeps some batches sparse for many iterations.
    edges = generate_edges(3) + [(v, v + 1, 1) for v in range(100, 900)]
    arguments, graph = write_graph(tmp_path / "g", edges, is_directed, is_weighted)
    sources = [*range(8), 55, 56, 59, *range(100, 900, 60)]
    (tmp_path / "sources").write_text("".join(f"{source}\n" for source in sources))
    options = ["--sources", "sources", "--top", 5, "--tolerance", 1e-10, "--ranks", ranks]
    output = hubwire("run", "ppr", *arguments, *options, *["--weighted"] * is_weighted).stdout

    header, *rows = (line.split("\t") for line in output.splitlines())
    assert header == ["source", "vertex", "value"]
    assert list(dict.fromkeys(int(row[0]) for row in rows)) == sources
    for source in sources:
        expected = nx.pagerank(graph, personalization={source: 1}, nstart={source: 1}, **TIGHT)
        actual = {int(vertex): float(value) for key, vertex, value in rows if int(key) == source}
        assert_close(actual, {vertex: expected[vertex] for vertex in actual})
        largest = sorted(filter(None, expected.values()), reverse=True)[:5]
        assert list(actual.values()) == pytest.approx(largest, abs=1e-7)


@pytest.mark.parametrize("is_directed", [True, False])
def test_accelerated_pagerank_meets_tolerance_in_fewer_rounds(hubwire, tmp_path, is_directed):
    rng = random.Random(4)
    edges = [(v, (v + rng.randint(-9, 9)) % 5000, 1) for v in range(5000) for _ in range(2)]
    arguments, graph = write_graph(tmp_path / "g", edges, is_directed, False)
    results = [
        parse_columns(
            hubwire(
                "run", "pagerank", *arguments, "--source", 0, "--ranks", ranks, "--stats", "s.json"
            )
        )["value"]
        for ranks in (1, 3)
    ]
    assert results[1] == pytest.approx(results[0], rel=1e-9, abs=1e-14)

    ranks = np.array([results[0][vertex] for vertex in graph])
    matrix = nx.to_scipy_sparse_array(graph)

    def apply_round(values):
        return 0.85 * (values / matrix.sum(axis=1)) @ matrix + 0.15 * (np.array(graph) == 0)

    assert np.abs(apply_round(ranks) - ranks).sum() < 1e-6
    assert ranks.min() >= 0
    assert ranks.sum() == pytest.approx(1, abs=1e-12)
    round_count = json.loads((tmp_path / "s.json").read_text())["rounds"]
    # Power iteration has not met the tolerance in a third more rounds.
    powers = np.full(len(graph), 1 / len(graph))
    for _ in range(round_count * 4 // 3):
        previous, powers = powers, apply_round(powers)
    assert np.abs(powers - previous).sum() > 1e-6


@pytest.mark.parametrize("alpha", [0.5, 0.51, 3])
def test_divergent_katz_is_an_error(hubwire, tmp_path, alpha):
    # A cycle's largest eigenvalue is 2, and the path makes the iteration non-trivial.
    edges = [(v, (v + 1) % 9, 1) for v in range(9)] + [(v, v + 1, 1) for v in range(10, 20)]
    arguments, _ = write_graph(tmp_path / "g", edges, False, False)
    assert "--alpha" in hubwire("run", "katz", *arguments, "--alpha", alpha, status=1).stderr


def test_tiny_weights_do_not_pass_for_convergence(hubwire, tmp_path):
    edges = generate_edges(5)
    _, graph = write_graph(tmp_path / "g", edges, True, True)
    arguments, _ = write_graph(tmp_path / "g", [(a, b, w * 1e-9) for a, b, w in edges], True, True)
    actual = parse_columns(hubwire("run", "eigenvector", *arguments, "--weighted"))["value"]
    assert_close(actual, nx.eigenvector_centrality(graph, weight="weight", **TIGHT), 1e-4)


@pytest.mark.parametrize("vertex_count", [0, 4])
def test_graph_without_edges_gives_equal_scores(hubwire, tmp_path, vertex_count):
    header = "%%MatrixMarket matrix coordinate pattern general\n"
    (tmp_path / "g.mtx").write_text(f"{header}{vertex_count} {vertex_count} 0\n")
    columns = parse_columns(
        hubwire("run", "degree,eigenvector,katz,hits,leiden", "g.mtx", "--ranks", 2)
    )
    for name, value in {"degree": 0, "eigenvector": 0.5, "katz": 0.5, "hub": 0.25}.items():
        assert_close(columns[name], dict.fromkeys(range(1, vertex_count + 1), value))
    assert columns["leiden"] == {vertex: vertex for vertex in range(1, vertex_count + 1)}


def test_real_graph_matches_networkx(hubwire, shared_data):
    """Uses third-party data."""
    path = shared_data / "graphs" / "as-caida20071105.txt.gz"
    graph = nx.read_edgelist(path, nodetype=int, data=False)
    options = ["--undirected", "--columns", "1,2", "--alpha", 0.01, "--ranks", 3]
    columns = parse_columns(hubwire("run", "eigenvector,katz,hits", path, *options))
    eigenvector = nx.eigenvector_centrality_numpy(graph)
    assert_close(columns["eigenvector"], eigenvector, 1e-5)
    total = sum(eigenvector.values())
    assert_close(columns["hub"], {vertex: value / total for vertex, value in eigenvector.items()})
    katz = np.array([columns["katz"][vertex] for vertex in graph])
    constant = katz - 0.01 * nx.to_scipy_sparse_array(graph) @ katz
    assert constant == pytest.approx(constant.mean(), rel=1e-3)

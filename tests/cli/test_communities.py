"""Louvain and Leiden against NetworkX's modularity and its own Louvain."""

import json
from collections import defaultdict

import networkx as nx
import pytest
from random_graphs import generate_edges, parse_columns, write_graph


def find_communities(hubwire, tmp_path, algorithm, *arguments):
    """Returns the labels by vertex, the communities, and the reported modularity."""
    labels = parse_columns(hubwire("run", algorithm, *arguments, "--stats", "s.json"))["value"]
    members = defaultdict(set)
    for vertex, label in labels.items():
        members[label].add(vertex)
    assert all(label == min(community) for label, community in members.items())
    return (
        labels,
        list(members.values()),
        json.loads((tmp_path / "s.json").read_text())["modularity"],
    )


@pytest.mark.parametrize("algorithm", ["louvain", "leiden"])
@pytest.mark.parametrize(
    ("seed", "is_directed", "is_weighted", "resolution"),
    [(1, False, False, 1), (2, True, True, 1), (3, True, False, 2), (4, False, True, 0.5)],
)
def test_modularity_is_high_and_independent_of_ranks(
    hubwire, tmp_path, algorithm, seed, is_directed, is_weighted, resolution
):
    edges = generate_edges(seed, 400, 900)
    _, graph = write_graph(tmp_path / "g", edges, False, is_weighted)
    arguments, _ = write_graph(tmp_path / "g", edges, is_directed, is_weighted)
    arguments += ["--resolution", resolution, "--seed", seed]
    labels, communities, modularity = find_communities(
        hubwire, tmp_path, algorithm, *arguments, "--ranks", 1, "--threads", 4
    )

    assert modularity == pytest.approx(
        nx.community.modularity(graph, communities, resolution=resolution)
    )
    reference = nx.community.louvain_communities(graph, resolution=resolution, seed=seed)
    assert modularity > 0.985 * nx.community.modularity(graph, reference, resolution=resolution)
    if algorithm == "leiden":
        assert all(nx.is_connected(graph.subgraph(community)) for community in communities)
    distributed = ["--ranks", 3, "--threads", 1, "--placement", "hash"]
    assert find_communities(hubwire, tmp_path, algorithm, *arguments, *distributed)[0] == labels


@pytest.mark.parametrize("algorithm", ["louvain", "leiden"])
def test_cliques_and_lone_edges_become_communities(hubwire, tmp_path, algorithm):
    graph = nx.ring_of_cliques(12, 6)
    graph.add_edges_from((v, v + 1) for v in range(100, 700, 2))
    arguments, _ = write_graph(tmp_path / "g", [(*edge, 1) for edge in graph.edges], False, False)
    labels, _, _ = find_communities(hubwire, tmp_path, algorithm, *arguments, "--resolution", 3)
    assert labels == {v: v - v % (6 if v < 100 else 2) for v in graph}


def test_seed_changes_the_result(hubwire, tmp_path):
    arguments, _ = write_graph(tmp_path / "g", generate_edges(1, 400, 900), False, False)
    assert (
        len({hubwire("run", "leiden", *arguments, "--seed", seed).stdout for seed in range(3)}) > 1
    )


def test_real_graph_reaches_the_reference_modularity(hubwire, tmp_path, shared_data):
    """Uses third-party data. igraph's Leiden reaches about 0.68 on it."""
    arguments = [shared_data / "graphs" / "as-caida20071105.txt.gz", "--columns", "1,2"]
    labels, _, modularity = find_communities(
        hubwire, tmp_path, "leiden", *arguments, "--threads", 4
    )
    assert modularity > 0.672
    assert find_communities(hubwire, tmp_path, "leiden", *arguments, "--ranks", 3)[0] == labels

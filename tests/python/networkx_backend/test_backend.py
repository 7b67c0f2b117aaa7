"""The backend matches NetworkX on random graphs, caches conversions, and declines the rest."""

import copy
import inspect
import random

import networkx as nx
import pytest
from networkx.utils.backends import _registered_algorithms

from hubwire import _core, _networkx
from hubwire._networkx.registry import FUNCTIONS

pytestmark = pytest.mark.filterwarnings("ignore:Note. conversions to backend graphs")

NODES = [f"n{index}" for index in range(25)]
PAIRS = [(NODES[0], NODES[1]), (NODES[5], NODES[2]), (NODES[0], NODES[1])]
WEIGHTED = {"weight": "weight"}
#: The function, its arguments, and how to make its result comparable.
CALLS = [
    (nx.pagerank, {}, dict),
    (nx.pagerank, {"weight": None, "personalization": {"n1": 2, "n2": 2}, "alpha": 0.6}, dict),
    (nx.hits, {"tol": 1e-12}, lambda pair: [*pair[0].values(), *pair[1].values()]),
    (nx.eigenvector_centrality, WEIGHTED | {"max_iter": 2000}, dict),
    (nx.katz_centrality, WEIGHTED | {"alpha": 0.01, "beta": 2}, dict),
    (nx.degree_centrality, {}, dict),
    (nx.in_degree_centrality, {}, dict),
    (nx.betweenness_centrality, WEIGHTED | {"normalized": False}, dict),
    (nx.betweenness_centrality, {"k": 7, "seed": 3}, dict),
    (nx.betweenness_centrality, {"k": 7, "seed": 3, "normalized": False}, dict),
    (nx.closeness_centrality, {"distance": "weight"}, dict),
    (nx.harmonic_centrality, {}, dict),
    (nx.single_source_dijkstra_path_length, {"source": "n0", "cutoff": 9}, dict),
    (nx.single_target_shortest_path_length, {"target": "n0"}, dict),
    (nx.ancestors, {"source": "n0"}, sorted),
    (nx.connected_components, {}, lambda sets: str(list(map(sorted, sets)))),
    (nx.strongly_connected_components, {}, lambda sets: str(sorted(map(sorted, sets)))),
    (nx.triangles, {}, dict),
    (nx.clustering, {}, dict),
    (nx.transitivity, {}, float),
    (nx.core_number, {}, dict),
    (nx.k_truss, {"k": 3}, lambda graph: str(sorted(map(sorted, graph.edges)))),
    (nx.minimum_spanning_edges, {}, lambda edges: str(list(edges))),
    (nx.jaccard_coefficient, {"ebunch": PAIRS}, lambda rows: [row[2] for row in rows]),
    (nx.adamic_adar_index, {"ebunch": PAIRS}, lambda rows: [row[2] for row in rows]),
    (nx.simple_cycles, {"length_bound": 4}, lambda cycles: str(sorted(map(sorted, cycles)))),
]


def generate_graph(graph_class, has_self_loops):
    rng = random.Random(7)
    graph = graph_class()
    graph.add_nodes_from(rng.sample(NODES, len(NODES)))
    for _ in range(80):
        source, target = rng.choices(NODES[:-1], k=2)
        if source != target or has_self_loops:
            graph.add_edge(
                source, target, **({"weight": rng.randint(1, 5)} if rng.random() < 0.8 else {})
            )
    return graph


@pytest.mark.parametrize(
    ("function", "arguments", "normalize"), CALLS, ids=[c[0].__name__ for c in CALLS]
)
def test_function_matches_networkx_or_declines(function, arguments, normalize):
    served_count = 0
    for graph_class in (nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph):
        for has_self_loops in (False, True):
            graph = generate_graph(graph_class, has_self_loops)
            try:
                actual = normalize(function(graph, **arguments, backend="hubwire"))
            except NotImplementedError:
                continue
            except nx.NetworkXException as error:
                with pytest.raises(type(error)):
                    normalize(function(graph, **arguments))
                continue
            expected = normalize(function(graph, **arguments))
            assert actual == pytest.approx(expected, abs=1e-5), (graph_class, has_self_loops)
            served_count += 1
    assert served_count > 0


@pytest.mark.parametrize("name", FUNCTIONS)
def test_signature_matches_networkx(name):
    def list_parameters(function):
        parameters = inspect.signature(function).parameters.values()
        return [(p.name, p.default) for p in parameters if not p.name.startswith("backend")]

    assert list_parameters(FUNCTIONS[name].call) == list_parameters(_registered_algorithms[name])


def test_backend_info_lists_the_registered_functions():
    assert nx.utils.backends.backend_info["hubwire"]["functions"].keys() == FUNCTIONS.keys()


def test_strong_components_are_in_reverse_topological_order():
    graph = nx.gnm_random_graph(60, 80, seed=1, directed=True)
    components = list(nx.strongly_connected_components(graph, backend="hubwire"))
    assert all(source > target for source, target in nx.condensation(graph, components).edges)


def test_conversion_is_cached_until_the_graph_changes(monkeypatch):
    conversions = []
    read_adjacency = _core.read_adjacency
    monkeypatch.setattr(
        _core, "read_adjacency", lambda *a: conversions.append(1) or read_adjacency(*a)
    )
    graph = nx.path_graph(4)
    assert nx.is_connected(graph, backend="hubwire")
    assert nx.triangles(graph, backend="hubwire")[0] == 0
    assert len(conversions) == 1
    assert nx.is_connected(copy.deepcopy(graph), backend="hubwire")
    graph.add_edge(0, 2)
    assert nx.triangles(graph, backend="hubwire")[0] == 1


def test_graph_views_convert():
    view = nx.path_graph(6, nx.DiGraph).subgraph([4, 1, 2, 5]).reverse(copy=False)
    assert nx.pagerank(view, backend="hubwire") == pytest.approx(nx.pagerank(view))


def test_priority_dispatches_only_graphs_large_enough_to_gain(monkeypatch):
    monkeypatch.setattr(nx.config.backend_priority, "algos", ["hubwire"])
    small, large = nx.cycle_graph(10), nx.cycle_graph(6000)
    for graph in (small, large):
        assert nx.pagerank(graph)[0] == pytest.approx(1 / len(graph))
    assert "backends" not in small.__networkx_cache__
    assert large.__networkx_cache__["backends"]["hubwire"]
    assert _networkx.should_run("triangles", (large, [0]), {}) is not True


@pytest.mark.parametrize("weight", [-1, float("nan"), 2**60, None, "1"])
def test_unsupported_weight_is_declined(weight):
    graph = nx.Graph([(0, 1, {"weight": weight})])
    with pytest.raises(NotImplementedError):
        nx.single_source_dijkstra_path_length(graph, 0, backend="hubwire")

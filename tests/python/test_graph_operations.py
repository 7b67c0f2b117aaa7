"""Queries and derived graphs match pandas and NetworkX on one and three ranks."""

import datetime

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from programs import random_edges

import hubwire as hw


@pytest.fixture(scope="module", params=["signed", "string"])
def frame(request):
    frame = pd.DataFrame(random_edges(60, 150))
    frame[["source", "target"]] -= 30
    if request.param == "string":
        frame[["source", "target"]] = frame[["source", "target"]].map("v{}".format)
    rows = np.arange(len(frame))
    frame["day"] = [datetime.date(2026, 1, 1) + datetime.timedelta(int(row)) for row in rows]
    frame["is_even"] = rows % 2 == 0
    frame["kind"] = np.where(rows % 3 == 0, "card", "wire")
    return frame.sort_values(["source", "target"], ignore_index=True)


@pytest.fixture(scope="module", params=[1, 3])
def graph(request, frame):
    ids = sorted({*frame.source, *frame.target})
    vertices = {"id": ids[1:], "age": range(1, len(ids))}
    with hw.from_pandas(frame, vertices=vertices, ranks=request.param) as graph:
        yield graph


def assert_edges_equal(graph, frame):
    expected = frame.assign(day=frame.day.astype(str)).sort_values(["source", "target"])
    assert graph.get_edges().to_arrow().to_pydict() == expected.to_dict("list")


def test_edges_and_vertices_keep_their_columns(graph, frame):
    assert_edges_equal(graph, frame)
    ids = sorted({*frame.source, *frame.target})
    ages = [None, *range(1, len(ids))]
    assert graph.get_vertices().to_arrow().to_pydict() == {"vertex": ids, "age": ages}


@pytest.mark.parametrize(
    ("conditions", "select_rows"),
    [
        (["day >= 2026-03-01"], lambda f: f.day >= datetime.date(2026, 3, 1)),
        (["weight < 2", "kind = card"], lambda f: (f.weight < 2) & (f.kind == "card")),
        (["is_even = True"], lambda f: f.is_even),
        (["weight > 99"], lambda f: f.weight > 99),
    ],
)
def test_filter_edges_matches_pandas(graph, frame, conditions, select_rows):
    expected = frame[select_rows(frame)]
    filtered = graph.filter_edges(*conditions)
    assert_edges_equal(filtered, expected)
    assert filtered.get_vertices().to_dict() == graph.get_vertices().to_dict()
    compact = graph.filter_edges(*conditions, drop_isolated=True)
    assert compact.wcc().to_dict() == hw.from_pandas(expected).wcc().to_dict()


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("cost > 1", "no column 'cost'"),
        ("weight > abc", "cannot be compared"),
        ("kind > 3", "kind"),
    ],
)
def test_invalid_condition_is_rejected(graph, condition, message):
    with pytest.raises(hw.InputError, match=message):
        graph.filter_edges(condition)


def test_extract_subgraph_matches_networkx(graph, frame):
    members = list(graph.get_vertices())[::2]
    subgraph = graph.extract_subgraph(members)
    assert_edges_equal(subgraph, frame[frame.source.isin(members) & frame.target.isin(members)])
    assert nx.utils.graphs_equal(subgraph.to_networkx(), graph.to_networkx().subgraph(members))
    assert graph.extract_subgraph([]).vertex_count == 0
    with pytest.raises(hw.InputError, match="'999' is not in the graph"):
        graph.extract_subgraph([999])


def test_reverse_edges_exchanges_endpoints(graph, frame):
    assert_edges_equal(
        graph.reverse_edges(), frame.assign(source=frame.target, target=frame.source)
    )


@pytest.mark.parametrize("direction", ["out", "in", "both"])
def test_get_neighbors_matches_networkx(graph, frame, direction):
    reference = nx.from_pandas_edgelist(frame, create_using=nx.DiGraph)
    reference = {"out": reference, "in": reference.reverse(), "both": nx.Graph(reference)}[
        direction
    ]
    vertex = frame.source[9]
    assert set(graph.get_neighbors(vertex, direction=direction)) == set(reference[vertex])
    neighbors = graph.get_neighbors(vertex, 3, direction=direction, include_self=True)
    assert neighbors.to_dict() == nx.single_source_shortest_path_length(reference, vertex, 3)


def test_to_networkx_round_trips_parallel_edges_and_object_ids():
    reference = nx.MultiDiGraph([((0, 1), "a", {"weight": 2.0}), ((0, 1), "a", {"weight": 3.0})])
    reference.add_node("", color="red")
    assert nx.utils.graphs_equal(hw.from_networkx(reference).to_networkx(), reference)


def test_bipartite_subgraph_keeps_sides():
    graph = hw.from_edges([(1, 1), (1, 2), (2, 2)], bipartite=True)
    neighborhood = graph.get_neighbors(("target", 2), direction="in", include_self=True)
    assert list(graph.extract_subgraph(neighborhood).get_edges()) == [
        (("source", 1), ("target", 2)),
        (("source", 2), ("target", 2)),
    ]

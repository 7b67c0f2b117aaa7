"""Creating graphs from files and other libraries' objects, and running the built-in algorithms."""

import datetime
import gc
import math
import os
import signal
import threading
import uuid
import weakref

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from programs import Formula, random_edges
from scipy import sparse

import hubwire as hw


@pytest.fixture(scope="module")
def frame():
    return pd.DataFrame(random_edges(60, 150))


def label_by_minimum(components):
    return {vertex: min(members) for members in components for vertex in members}


def test_algorithms_match_networkx(frame):
    graph, undirected = hw.from_pandas(frame), hw.from_pandas(frame, directed=False)
    reference = nx.from_pandas_edgelist(frame, edge_attr=True, create_using=nx.DiGraph)
    simple = reference.to_undirected()
    unreached = dict.fromkeys(reference, math.inf)

    def approximate_pagerank(**options):
        return pytest.approx(nx.pagerank(reference, tol=1e-12, max_iter=999, **options), abs=1e-6)

    assert (graph.vertex_count, graph.edge_count) == (len(reference), len(frame))
    assert graph.pagerank().to_dict() == approximate_pagerank(weight=None)
    assert graph.pagerank(weighted=True, damping=0.5).to_dict() == approximate_pagerank(alpha=0.5)
    assert graph.pagerank(source=3).to_dict() == approximate_pagerank(
        weight=None, personalization={3: 1}
    )
    assert graph.bfs(3).to_dict() == unreached | nx.shortest_path_length(reference, 3)
    paths = nx.multi_source_dijkstra_path_length(reference, [3, 4])
    assert graph.sssp(sources=[3, 4]).to_dict() == unreached | paths
    assert graph.wcc().to_dict() == label_by_minimum(nx.connected_components(simple))
    assert graph.scc().to_dict() == label_by_minimum(nx.strongly_connected_components(reference))
    assert graph.triangles().to_dict() == nx.triangles(simple)
    assert graph.kcore().to_dict() == nx.core_number(simple)
    assert undirected.lcc().to_dict() == pytest.approx(nx.clustering(simple))
    assert undirected.cdlp(iterations=1).to_dict() == {v: min(simple[v]) for v in simple}


def test_ranks_match_one_rank_after_the_file_is_deleted(frame, tmp_path):
    path = tmp_path / "edges.csv"
    frame.assign(source="v" + frame.source.astype(str)).to_csv(path, index=False)
    in_process, distributed = hw.read(path), hw.read(path, ranks=2, folder=tmp_path / "jobs")
    path.unlink()
    assert distributed.wcc().to_dict() == in_process.wcc().to_dict()
    result = in_process.bfs("v3", ranks=3, provider="tcp")
    assert result.to_dict() == in_process.bfs("v3").to_dict()
    assert (result.stats["ranks"], result.stats["provider"][:3]) == (3, "tcp")
    with pytest.raises(hw.InputError, match="nobody"):
        distributed.bfs("nobody")
    del distributed
    gc.collect()
    assert list((tmp_path / "jobs").iterdir()) == []


def test_result_conversions_agree():
    result = hw.from_arrow({"from": ["b", "b", "é", "d"], "to": ["a", "é", "c", "b"]}).bfs("b")
    columns = {"vertex": ["a", "b", "c", "d", "é"], "value": [1, 0, 2, math.inf, 1]}
    assert result.to_pandas().to_dict("list") == result.to_arrow().to_pydict() == columns
    assert [result.vertices.tolist(), result.to_numpy().tolist()] == list(columns.values())
    assert result.top(2) == [("c", 2), ("a", 1)]
    assert len(result) == 5


@pytest.mark.parametrize(
    "ids",
    [
        pd.Series([5, 7, 9], dtype="int32"),
        pd.Series([1, 2**63, 2**64 - 1], dtype="uint64"),
        pd.Series([-10, -2, 3]),
        pd.Series([0.5, 1.0, 2.0]),
        pd.Series(["007", "08", "7"]),
        pd.Series(["a", "b", "c"], dtype="category"),
        pd.Series([(0, 1), (0, 2), (1, 0)]),
        pd.Series([uuid.UUID(int=i) for i in (1, 2, 2**127)]),
        pd.Series([b"a", b"b", b"\xff"]),
        pd.Series([datetime.date(2026, 1, day) for day in (1, 2, 3)]),
    ],
    ids=lambda ids: str(ids[0]),
)
@pytest.mark.parametrize("rank_count", [1, 2])
def test_ids_keep_their_type(ids, rank_count):
    frame = pd.DataFrame({"source": ids[1:].values, "target": ids[:2].values})
    graph = hw.from_pandas(frame, "source", "target", ranks=rank_count)
    assert graph.wcc()[ids[2]] == ids[0]
    assert graph.wcc().to_dict() == dict.fromkeys(ids, ids[0])
    assert graph.bfs(ids[2]).to_dict() == dict(zip(ids, [2, 1, 0], strict=True))
    components = graph.wcc().to_pandas()
    assert components.vertex.tolist() == ids.tolist()
    if rank_count == 1 or isinstance(ids[0], uuid.UUID):
        assert hw.pregelX(graph, Formula(lambda id, _: id)).to_dict() == {id: id for id in ids}
    if ids.dtype.kind in "iu":
        assert list(graph.wcc().to_pandas().dtypes) == [ids.dtype] * 2


def test_networkx_keeps_isolated_nodes_and_attributes():
    reference = nx.MultiGraph([(1, "1", {"cost": 5}), (1, "1", {"cost": 2}), ("1", (2, 3))])
    reference.add_node("isolated", age=4)
    graph = hw.from_networkx(reference, weight="cost")
    assert graph.sssp("1").to_dict() == {1: 2, "1": 0, (2, 3): 1, "isolated": math.inf}
    ages = hw.pregelX(graph, Formula(lambda _, record: record.age))
    assert ages.to_dict() == {1: None, "1": None, (2, 3): None, "isolated": 4}
    assert hw.from_networkx(nx.Graph()).pagerank().to_dict() == {}


def test_columns_are_chosen_by_name():
    table = {"weight": [5.0], "x": [1], "y": [2], "source": [7], "km": [3]}
    assert hw.from_arrow(table, "x", "y").sssp(1).to_dict() == {1: 0, 2: 5}
    assert hw.from_arrow(table, "y", "x", "km").sssp(2).to_dict() == {1: 3, 2: 0}
    assert hw.from_arrow(table, columns=("source", 2)).sssp(7).to_dict() == {1: 1, 7: 0}


def test_scipy_matrix_entries_become_edges():
    matrix = sparse.csr_array(np.array([[0, 2, 0], [2, 0, 0], [0, 0, 0]]))
    assert hw.from_scipy(matrix).sssp(0).to_numpy().tolist() == [0, 2, math.inf]
    assert hw.from_scipy(matrix, directed=False).record_count == 1
    with pytest.raises(hw.InputError, match="square"):
        hw.from_scipy(matrix[:2])


def test_parquet_parts_match_sliced_tables(frame, tmp_path):
    table = pa.table(
        {"w": frame.weight, "dst": frame.target.astype(str), "src": frame.source.astype(str)}
    )
    pq.write_table(table[:70], tmp_path / "0.parquet")
    pq.write_table(table[70:], tmp_path / "1.parquet")
    expected = {str(id): value for id, value in hw.from_pandas(frame).sssp(3).to_dict().items()}
    assert hw.read(tmp_path).sssp("3").to_dict() == expected
    assert hw.read(tmp_path / "*.parquet").sssp("3").to_dict() == expected
    tail = hw.read(tmp_path / "1.parquet").pagerank().to_dict()
    assert hw.from_arrow(table[70:]).pagerank().to_dict() == tail


def test_file_accepts_vertex_table(tmp_path):
    (tmp_path / "edges.txt").write_text("ann bob\nbob cy\n")
    graph = hw.read(
        tmp_path / "edges.txt", vertices=pd.DataFrame({"id": ["bob", "di"], "age": [3, 4]})
    )
    ages = hw.pregelX(graph, Formula(lambda _, record: record.age)).to_dict()
    assert ages == {"ann": None, "bob": 3, "cy": None, "di": 4}


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: hw.read("/no/such/file.txt"), "no/such"),
        (lambda: hw.from_arrow({"a": [1, None], "b": [2, 3]}), "row 1.*'a' has no id"),
        (lambda: hw.from_arrow({"a": [1.0, math.nan], "b": [2, 3]}), "row 1.*no id"),
        (lambda: hw.from_arrow({"a": ["x"], "b": [""]}), "row 0.*'b' has no id"),
        (lambda: hw.from_arrow(dict.fromkeys("abcd", (1,))), "columns="),
        (lambda: hw.from_arrow({"a": [1], "b": [2]}, "a", "c"), "no column 'c'"),
        (lambda: hw.from_arrow({"a": [1], "b": [2], "weight": ["x"]}).sssp(1), "not a number"),
        (lambda: hw.from_arrow({"a": [1], "b": [2], "weight": [-1]}).sssp(1), "negative"),
        (lambda: hw.from_arrow(dict.fromkeys("abcd", (1,)), "a", "b").sssp(1), "'c' holds numbers"),
        (lambda: hw.from_arrow({"a": [1], "b": [2]}).bfs(3), "not in the graph"),
        (lambda: hw.from_arrow({"a": [1], "b": [2]}).bfs(), "needs a source"),
        (lambda: hw.from_arrow({"a": [1], "b": [2]}).wcc(ranks=0), "ranks"),
        (lambda: hw.from_arrow({"a": [1], "b": [2]}).wcc(mode="fast"), "mode"),
    ],
)
def test_invalid_input_error_names_its_cause(action, message):
    with pytest.raises(hw.InputError, match=message):
        action()


def test_ctrl_c_stops_run_and_preserves_graph(frame):
    graph = hw.from_pandas(frame)
    # The timer's thread can run only if the computation releases the GIL.
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        graph.pagerank(iterations=10**9)
    assert graph.pagerank().to_numpy().sum() == pytest.approx(1)


def test_dropped_graph_is_freed_while_its_result_lives(frame):
    graph = hw.from_pandas(frame)
    result, graph_reference = graph.wcc(), weakref.ref(graph)
    del graph
    assert graph_reference() is None
    assert len(result.to_dict()) == len(result)


def test_from_edges_accepts_pairs_triples_and_arrays():
    assert hw.from_edges(iter([("a", "b"), ("b", "c")])).bfs("a")["c"] == 2
    triples = [(1, 2, 0.5), (2, 3, 2.0)]
    for edges in (triples, np.array(triples)):
        distances = hw.from_edges(edges, directed=False).sssp(3)
        assert distances.to_dict() == {1: 2.5, 2: 2, 3: 0}
        assert distances.vertices.dtype == np.int64
    assert hw.from_edges([]).vertex_count == 0
    with pytest.raises(hw.InputError, match="all pairs or all triples"):
        hw.from_edges([(1, 2), (2, 3, 4)])


def test_numeric_column_labels_precede_positions():
    frame = pd.DataFrame([[9, 1, 2], [9, 2, 3]])
    assert hw.from_pandas(frame, 1, 2, weights=False).bfs(1).to_dict() == {1: 0, 2: 1, 3: 2}


@pytest.mark.parametrize("is_file", [False, True])
def test_reading_options_apply_to_tables_and_files(tmp_path, is_file):
    table = pa.table({"user": [1, 2, 2, None], "item": [1, 1, 2, 2], "stars": [5, 4, 1, 5]})
    pq.write_table(table, tmp_path / "ratings.parquet")
    load = hw.read if is_file else hw.from_arrow
    options = {"where": "stars >= 4", "bipartite": True, "drop_missing": True}
    source = tmp_path / "ratings.parquet" if is_file else table
    graph = load(source, source="user", target="item", weight="stars", **options)
    distances = graph.sssp(2)
    assert distances.to_dict() == {("source", 1): math.inf, ("source", 2): 0, ("target", 1): 4}
    assert (distances[2], distances["target", 1]) == (0, 4)
    assert graph.wcc().get_members(1) == list(distances)


def test_record_batch_reader_is_consumed_as_a_stream(frame):
    reader = pa.Table.from_pandas(frame).to_reader(max_chunksize=7)
    assert hw.from_arrow(reader).sssp(3).to_dict() == hw.from_pandas(frame).sssp(3).to_dict()


def test_arrow_backed_uuids_keep_their_dtype():
    ids = pd.arrays.ArrowExtensionArray(pa.array([bytes(15) + b"a", bytes(16)]).cast(pa.binary(16)))
    frame = pd.DataFrame({"source": ids[:1], "target": ids[1:]})
    assert list(hw.from_pandas(frame).wcc().to_pandas().dtypes) == [ids.dtype] * 2

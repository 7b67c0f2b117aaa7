"""Tables are validated as strictly as files, and errors use Python's names."""

import math

import networkx as nx
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import hubwire as hw


def test_fraction_column_is_not_a_default_endpoint():
    table = {"score": [0.25, 0.5], "a": [1, 2], "b": [2, 3]}
    assert list(hw.from_arrow(table).get_vertices()) == [1, 2, 3]
    with pytest.raises(hw.InputError, match=r"fraction.*columns="):
        hw.from_arrow({"a": [1, 2], "score": [0.25, 0.5]})


def test_integer_and_string_forms_of_one_id_are_not_split():
    table = {"source": [1, 2], "target": ["2", "3"]}
    for options in ({}, {"ids": "name"}):
        assert hw.from_arrow(table, **options).bfs("1").to_dict() == {"1": 0, "2": 1, "3": 2}
    mixed = {"source": [1, "2"], "target": [2, 3]}
    assert hw.from_arrow(mixed).bfs("1").to_dict() == {"1": 0, "2": 1, "3": 2}


def test_disjoint_integer_and_string_ids_keep_their_types():
    graph = hw.from_arrow({"source": [1, 2], "target": ["a", "a"]})
    assert graph.bfs(1).to_dict() == {1: 0, 2: math.inf, "a": 1}


@pytest.mark.parametrize(("dtype", "value"), [("float64", 2**53 + 1), ("float32", 2**24 + 1)])
def test_rounded_float_ids_are_rejected(dtype, value):
    frame = pd.DataFrame({"source": [1, value], "target": [2, 3]}, dtype=dtype)
    with pytest.raises(hw.InputError, match="source"):
        hw.from_pandas(frame)


def test_vertex_table_uses_its_id_column():
    vertices = pd.DataFrame({"age": [30, 40, 50], "id": [1, 2, 7]})
    graph = hw.from_arrow({"source": [1], "target": [2]}, vertices=vertices)
    assert graph.wcc().to_dict() == {1: 1, 2: 1, 7: 7}


def test_missing_networkx_weights_are_reported():
    graph = hw.from_networkx(nx.Graph([(1, 2, {"weight": 5}), (2, 3)]))
    assert "weight 1 for 1 of 2 edges without 'weight'" in graph.assumptions


@pytest.mark.parametrize("weight", [math.nan, None, -1.0])
def test_invalid_table_weight_is_reported_with_its_row(weight):
    graph = hw.from_arrow({"source": [1, 2, 3], "target": [2, 3, 4], "weight": [1, 1, weight]})
    assert graph.bfs(1).to_dict()[4] == 3
    with pytest.raises(hw.InputError, match="row 2"):
        graph.sssp(1)
    with pytest.raises(hw.InputError, match="row 2"):
        graph.pagerank(weighted=True)


def test_invalid_file_weight_is_reported_with_its_line(tmp_path):
    (tmp_path / "edges.txt").write_text("1 2 1\n2 3 1\n3 4 nan\n")
    with pytest.raises(hw.InputError, match=r"edges\.txt(:|, line )3"):
        hw.read(tmp_path / "edges.txt").sssp(1)


@pytest.mark.parametrize("pattern", ["", "*/*.parquet"])
def test_hive_partition_key_is_not_a_weight(tmp_path, pattern):
    table = pa.table({"source": [1, 2, 3], "target": [2, 3, 4], "day": [10, 10, 20]})
    pq.write_to_dataset(table, tmp_path, partition_cols=["day"])
    graph = hw.read(tmp_path / pattern)
    assert not graph.weighted
    assert graph.bfs(1).to_dict() == {1: 0, 2: 1, 3: 2, 4: 3}


@pytest.mark.parametrize("dtype", [pl.Categorical, pl.Enum(["a", "b", "c"])], ids=["cat", "enum"])
def test_polars_dictionary_columns_load(dtype):
    frame = pl.DataFrame({"source": ["a", "b"], "target": ["b", "c"], "kind": ["a", None]})
    assert hw.from_arrow(frame.cast(dtype)).bfs("a").to_dict() == {"a": 0, "b": 1, "c": 2}


def test_unused_interval_columns_load():
    frame = pd.DataFrame({"source": [1, 2], "target": [2, 3]})
    frame["bin"], frame["span"] = pd.cut([1, 9], 2), pd.interval_range(0, 2)
    assert hw.from_pandas(frame).bfs(1).to_dict() == {1: 0, 2: 1, 3: 2}


@pytest.mark.parametrize("rank_count", [1, 2])
def test_errors_name_python_keywords(tmp_path, rank_count):
    path = tmp_path / "a--header.csv"
    path.write_text("source,target\n1,2\n")
    with pytest.raises(hw.InputError, match="columns=") as raised:
        hw.read(path, columns=["source", "source"], ranks=rank_count)
    assert "--columns" not in str(raised.value)


def test_flag_translation_preserves_user_data():
    from hubwire._errors import translate_flags

    message = "a--top.csv: '--header' isn't an id; use --no-header, --ids name or --columns 2,b"
    expected = (
        "a--top.csv: '--header' isn't an id; use header=False, ids=\"name\" or columns=(2, 'b')"
    )
    assert translate_flags(message) == expected

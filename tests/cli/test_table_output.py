"""Typed and JSON Lines output, and round trips through pandas, Polars, DuckDB and Spark."""

import json
import os
import subprocess
import uuid

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ID_LISTS = {
    "signed": [-(2**63), -1, 0, 7, 2**63 - 1],
    "string": ["007", "7", "@a", 'b,"c"', "\N{SNOWMAN}"],
}
EDGES = [(0, 1, "2026-03-01"), (1, 2, "2026-03-02"), (3, 4, "2026-03-02"), (0, 4, "2026-02-28")]
OPTIONS = ["--where", "day>=2026-03-01"]


def make_frame(ids):
    rows = [(ids[source], ids[target], day) for source, target, day in EDGES]
    return pd.DataFrame(rows, columns=["payer", "payee", "day"], index=[9, 3, 5, 4])


def get_expected_rows(ids):
    return [(id, ids[0 if index < 3 else 3]) for index, id in enumerate(ids)]


def write_with_pandas(frame, directory):
    extra = {"band": pd.Categorical(list("abab")), "span": pd.interval_range(0, 4).array}
    frame.assign(**extra).to_parquet(directory, partition_cols=["day"])


def write_with_polars(frame, directory):
    table = pl.from_pandas(frame).with_columns(
        pl.col("day").str.to_date(), kind=pl.lit("a", pl.Enum(["a"]))
    )
    table.cast({pl.String: pl.Categorical}).write_parquet(directory, partition_by="day")


def write_with_duckdb(frame, directory):
    duckdb.from_df(frame).write_parquet(str(directory), partition_by=["day"])


def read_with_all_tools(path):
    pattern = f"{path}/*.parquet" if path.is_dir() else str(path)
    yield list(pd.read_parquet(path).itertuples(index=False, name=None))
    yield pl.read_parquet(path).rows()
    yield duckdb.read_parquet(pattern).fetchall()


@pytest.mark.parametrize("write", [write_with_pandas, write_with_polars, write_with_duckdb])
@pytest.mark.parametrize("id_kind", ID_LISTS)
def test_partitioned_directory_round_trips(hubwire, tmp_path, write, id_kind):
    ids = ID_LISTS[id_kind]
    write(make_frame(ids), tmp_path / "payments")
    for ranks, output in [(1, "one.parquet"), (3, "three.parquet"), (3, "parts/")]:
        hubwire("run", "wcc", "payments", *OPTIONS, "--ranks", ranks, "-o", output)
        for rows in read_with_all_tools(tmp_path / output):
            assert rows == get_expected_rows(ids)


def test_duckdb_uuids_round_trip(hubwire, tmp_path):
    ids = [uuid.UUID(int=number << 125) for number in range(5)]
    edges = duckdb.from_df(make_frame([str(id) for id in ids]))
    edges.select("payer::UUID payer, payee::UUID payee, day").write_parquet(f"{tmp_path}/g.parquet")
    hubwire("run", "wcc", "g.parquet", *OPTIONS, "--ranks", 3, "-o", "out.parquet")
    assert duckdb.read_parquet(f"{tmp_path}/out.parquet").fetchall() == get_expected_rows(ids)


def test_arrow_file_is_readable_as_file_and_as_stream(hubwire, tmp_path):
    ids = ID_LISTS["string"]
    pl.from_pandas(make_frame(ids)).write_ipc(tmp_path / "g.arrow", compression="zstd")
    hubwire("run", "wcc", "g.arrow", *OPTIONS, "--ranks", 3, "-o", "out.arrow")
    assert pl.read_ipc(tmp_path / "out.arrow").rows() == get_expected_rows(ids)
    contents = (tmp_path / "out.arrow").read_bytes()
    table = pa.ipc.open_file(contents).read_all()
    table.validate(full=True)
    assert table == pa.ipc.open_stream(contents[8:]).read_all()


def test_json_lines_escape_strings_and_have_null_for_infinity(hubwire, tmp_path):
    names = ['a"\\', "b\n\x01", "\N{SNOWMAN}"]
    pq.write_table(pa.table({"source": names[::2], "target": names[1:2] * 2}), tmp_path / "g.pq")
    hubwire("run", "bfs", "g.pq", "--source", names[0], "-o", "out.jsonl.zst", "--ranks", 2)
    lines = pa.input_stream(tmp_path / "out.jsonl.zst").read().splitlines()
    expected = zip(names, [0, 1, None], strict=True)
    assert list(map(json.loads, lines)) == [{"vertex": v, "value": d} for v, d in expected]


def test_row_group_statistics_are_exact(hubwire, tmp_path):
    hubwire("run", "wcc", "-", "-o", "out.parquet", "--ranks", 3, input="1 2\n3 4\n5 6\n")
    file = pq.ParquetFile(tmp_path / "out.parquet")
    for index in range(file.num_row_groups):
        vertices = file.read_row_group(index)["vertex"].to_pylist()
        statistics = file.metadata.row_group(index).column(0).statistics
        assert (statistics.min, statistics.max) == (vertices[0], vertices[-1])
    assert file.metadata.num_rows == 6


@pytest.mark.parametrize("output", ["out.parquet", "out.arrow", "out/"])
def test_empty_table_has_a_schema_and_is_valid_input(hubwire, tmp_path, output):
    hubwire("convert", "-", output, "--where", "source>5", input="source,target\n1,2\n")
    read = pl.read_ipc if output.endswith("arrow") else pl.read_parquet
    assert read(tmp_path / output).shape == (0, 2)
    assert hubwire("run", "wcc", output).stdout == "vertex\tvalue\n"


def test_parquet_directory_replaces_only_its_own_parts(hubwire, tmp_path):
    for ranks in (3, 2):
        hubwire("run", "wcc", "-", "-o", "out/", "--ranks", ranks, input="1 2\n")
        assert len(list((tmp_path / "out").iterdir())) == ranks
    pq.write_table(pa.table({"a": [1]}), tmp_path / "out/part-00002.parquet")
    assert "not replaced" in hubwire("run", "wcc", "-", "-o", "out/", input="", status=2).stderr
    assert pq.read_table(tmp_path / "out/part-00002.parquet").num_rows == 1


def test_text_job_does_not_load_arrow(hubwire):
    environment = os.environ | {"LD_DEBUG": "files"}
    for output, is_loaded in [("out.tsv", False), ("out.parquet", True)]:
        stderr = hubwire("run", "wcc", "-", "-o", output, input="1 2\n", env=environment).stderr
        assert ("libarrow.so" in stderr) == is_loaded
        assert "libarrow_s3" not in stderr


def test_terminal_gets_summary_or_top_rows(hubwire_path):
    def run_on_terminal(*arguments):
        controller, terminal = os.openpty()
        command = [hubwire_path, "run", *arguments, "-", "--quiet"]
        subprocess.run(command, input=b"a b\nb c\nx y\n", stdout=terminal, check=True, timeout=60)
        os.close(terminal)
        with open(controller, "rb", buffering=0) as screen:
            return [line.split() for line in screen.read(65536).decode().splitlines()]

    lines = run_on_terminal("wcc,kcore")
    assert lines[1:4] == [["label", "vertices"], ["a", "3"], ["x", "2"]]
    assert ["vertex", "kcore"] in lines
    assert run_on_terminal("wcc", "--top", "2")[1:] == [["vertex", "value"], ["a", "a"], ["b", "a"]]

"""Parquet and Arrow IPC input."""

import datetime
import decimal
import json
import random
import uuid

import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest

SOURCES, TARGETS = [1, 2, 4], [2, 3, 5]
LABELS = {1: 1, 2: 1, 3: 1, 4: 4, 5: 4}


def write_table(path, table, row_group_size=None, **options):
    table = pa.table(table)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        pq.write_table(table, path, row_group_size=row_group_size, **options)
    else:
        open_writer = pa.ipc.new_stream if path.suffix == ".arrows" else pa.ipc.new_file
        with open_writer(path, table.schema) as writer:
            writer.write_table(table, row_group_size)


@pytest.fixture
def run_table(hubwire, tmp_path):
    """Runs an algorithm and returns its result as an Arrow table."""

    def run(*arguments):
        hubwire("run", *arguments, "-o", "result.parquet")
        return pq.read_table(tmp_path / "result.parquet")

    return run


@pytest.fixture
def read_edges(hubwire):
    """The rows that `convert` reads, as dicts."""

    def read(tmp_path, *arguments):
        hubwire("convert", *arguments, "edges.jsonl")
        return [json.loads(line) for line in (tmp_path / "edges.jsonl").read_text().splitlines()]

    return read


def to_dict(table):
    return dict(zip(table["vertex"].to_pylist(), table["value"].to_pylist(), strict=True))


def make_long_name(number):
    return f"a name that no string view can inline {number}"


ID_TYPES = {
    "int8": (pa.int8(), lambda n: n - 100, pa.int64()),
    "int16": (pa.int16(), int, pa.int64()),
    "int32": (pa.int32(), lambda n: n - 2**31, pa.int64()),
    "int64": (pa.int64(), lambda n: (n - 3) * 2**61, pa.int64()),
    "uint8": (pa.uint8(), lambda n: n + 250, pa.uint64()),
    "uint16": (pa.uint16(), lambda n: n + 65000, pa.uint64()),
    "uint32": (pa.uint32(), lambda n: n + 2**31, pa.uint64()),
    "uint64": (pa.uint64(), lambda n: n * 3 * 2**60, pa.uint64()),
    "float32": (pa.float32(), lambda n: n - 3.0, pa.int64()),
    "float64": (pa.float64(), lambda n: n + 2.0**52, pa.int64()),
    "decimal": (pa.decimal128(20), lambda n: n + 2**63, pa.uint64()),
    "digits": (pa.string(), str, pa.string()),
    "large_string": (pa.large_string(), make_long_name, pa.string()),
    "string_view": (pa.string_view(), lambda n: "v" * (4 * n), pa.string()),
    "dictionary": (pa.dictionary(pa.int8(), pa.string()), make_long_name, pa.string()),
    "uuid": (pa.uuid(), lambda n: uuid.UUID(int=n << 125), pa.uuid()),
}


@pytest.mark.parametrize("name", ID_TYPES)
def test_id_type_is_preserved(hubwire, run_table, tmp_path, name):
    input_type, make_id, output_type = ID_TYPES[name]
    columns = {"src": SOURCES, "dst": TARGETS}
    table = {key: pa.array(map(make_id, ids), input_type) for key, ids in columns.items()}
    write_table(tmp_path / "g.parquet", table, 2)
    write_table(tmp_path / "g.arrow", table, 2)
    hubwire("convert", "g.arrow", "g.gb")
    for graph in ("g.parquet", "g.gb"):
        result = run_table("wcc", graph)
        assert result.schema.types == [output_type, output_type]
        assert to_dict(result) == {make_id(v): make_id(label) for v, label in LABELS.items()}


@pytest.mark.parametrize("extension", ["parquet", "arrow", "arrows"])
def test_random_table_equals_text_on_any_rank_count(hubwire, tmp_path, extension):
    rng = random.Random(1)
    rows = [(rng.randrange(300), rng.randrange(300), rng.randrange(9) / 4) for _ in range(2000)]
    text = "".join(f"{source} {target} {weight}\n" for source, target, weight in rows)
    table = dict(zip(["weight", "to", "from"], list(zip(*rows, strict=True))[::-1], strict=True))
    write_table(tmp_path / f"g.{extension}", table, 70)
    expected = hubwire("run", "sssp", "-", "--source", rows[0][0], input=text).stdout
    for ranks in (1, 3):
        options = ["--source", rows[0][0], "--ranks", ranks, "--threads", 2]
        assert hubwire("run", "sssp", f"g.{extension}", *options).stdout == expected


@pytest.mark.parametrize("extension", ["parquet", "arrow"])
def test_threads_share_one_row_group_and_keep_row_order(hubwire, tmp_path, extension):
    ids = pa.array(range(300_000))
    write_table(tmp_path / f"g.{extension}", {"source": ids, "target": ids[::-1]})
    hubwire("convert", f"g.{extension}", "copy.parquet", "--threads", 4)
    copy = pq.read_table(tmp_path / "copy.parquet", page_checksum_verification=True)
    assert copy == pa.table({"source": ids, "target": ids[::-1]})


def test_other_columns_of_any_type_are_harmless_and_convert_keeps_scalars(
    run_table, read_edges, tmp_path
):
    table = {
        "nested": [{"a": [1], "b": "x"}] * 3,
        "source": SOURCES,
        "list": [[1, 2], [], None],
        "target": TARGETS,
        "bytes": [b"\xff"] * 3,
        "duration": [datetime.timedelta(1)] * 3,
        "null": [None] * 3,
        "flag": [True, None, False],
        "day": [datetime.date(1969, 12, 31)] * 3,
        "at": pa.array([-1] * 3, pa.timestamp("ms", "UTC")),
        "price": [decimal.Decimal("-0.05")] * 3,
        "count": [1, 2, None],
    }
    write_table(tmp_path / "g.parquet", table, 1)
    assert to_dict(run_table("wcc", "g.parquet")) == LABELS
    rows = read_edges(tmp_path, "g.parquet", "--ranks", 2)
    common = {"null": None, "day": "1969-12-31", "at": "1969-12-31T23:59:59.999Z", "price": -0.05}
    assert rows[1] == {"source": 2, "target": 3, "flag": None, "count": 2, **common}
    assert (rows[2]["flag"], rows[2]["count"]) == (False, None)


def test_unneeded_columns_and_row_groups_are_not_read(hubwire, run_table, tmp_path):
    path = tmp_path / "g.parquet"
    table = {"source": [8, 8, 8, *SOURCES], "target": [9, 9, 9, *TARGETS]}
    write_table(path, table | {"year": [1, 1, 1, 2, 2, 2], "note": ["x"] * 6}, 3)
    metadata = pq.read_metadata(path)
    with path.open("r+b") as file:
        for row_group, column in [(0, 0), (1, 3)]:
            file.seek(metadata.row_group(row_group).column(column).data_page_offset)
            file.write(b"\xff" * 16)
    assert to_dict(run_table("wcc", "g.parquet", "--where", "year>1")) == LABELS
    assert "cannot read g.parquet" in hubwire("run", "wcc", "g.parquet", status=2).stderr


@pytest.mark.parametrize(
    ("conditions", "expected_sources"),
    [
        (["count=2"], [2]),
        (["count!=2"], [1, 4]),
        (["count>1", "count<=3.5"], [2]),
        (["ratio=0.1"], [1]),
        (["price>=1.1"], [2, 3]),
        (["day>=2026-03-01"], [2, 3, 4]),
        (["day<2026-03-01T12:00"], [1, 2]),
        (["at=2026-03-01T02:00:00.5+02:00"], [2]),
        (["name>b"], [3, 4]),
        (["name='b'"], [2]),
        (["flag=TRUE"], [1, 4]),
        (["count>9"], []),
    ],
)
def test_where_compares_typed_values(read_edges, tmp_path, conditions, expected_sources):
    midnight = datetime.datetime(2026, 3, 1, tzinfo=datetime.UTC)
    table = {
        "source": [1, 2, 3, 4],
        "target": [2, 3, 4, 5],
        "count": [1, 2, None, 4],
        "ratio": pa.array([0.1, 0.2, float("nan"), 0.4], pa.float32()),
        "price": [decimal.Decimal(text) for text in ("1.09", "1.10", "7.00", "-2.00")],
        "day": [midnight.date() + datetime.timedelta(days) for days in (-1, 0, 1, 2)],
        "at": [midnight + datetime.timedelta(seconds=seconds) for seconds in (0, 0.5, 1, 2)],
        "name": ["a", "b", "c", "d"],
        "flag": [True, False, None, True],
    }
    options = [text for condition in conditions for text in ("--where", condition)]
    for row_group_size in (1, 3):
        write_table(tmp_path / "g.parquet", table, row_group_size)
        rows = read_edges(tmp_path, "g.parquet", *options)
        assert [row["source"] for row in rows] == expected_sources


def test_hive_partition_keys_are_columns_but_not_weights(hubwire, run_table, read_edges, tmp_path):
    table = pa.table({"a": SOURCES, "b": TARGETS, "year": [9, 10, 10], "tag": ["x/y", "z", None]})
    options = {"format": "parquet", "partitioning": ["year", "tag"], "partitioning_flavor": "hive"}
    pyarrow.dataset.write_dataset(table, tmp_path / "k=v", **options)
    (tmp_path / "k=v/_SUCCESS").touch()
    for graph in ("k=v", "k=v/*/*/*.parquet"):
        rows = read_edges(tmp_path, graph)
        assert sorted(tuple(row.values()) for row in rows) == [
            tuple(row.values()) for row in table.to_pylist()
        ]
        assert to_dict(run_table("sssp", graph, "--source", 1))[3] == 2
    assert to_dict(run_table("sssp", "k=v", "--source", 1, "--columns", "a,b,year"))[3] == 19
    next((tmp_path / "k=v/year=9").rglob("*.parquet")).write_text("not Parquet")
    process = hubwire("run", "wcc", "k=v", "--where", "year>9", "--ranks", 3)
    assert process.stdout == "vertex\tvalue\n2\t2\n3\t2\n4\t4\n5\t4\n"
    assert "skipped 1 parts" in process.stderr


def test_parts_may_differ_in_column_order_and_number_type(run_table, tmp_path):
    write_table(tmp_path / "g/0.parquet", {"source": pa.nulls(0), "target": pa.nulls(0)})
    write_table(tmp_path / "g/1.parquet", {"source": pa.array([1, 2], pa.int8()), "target": [2, 3]})
    write_table(tmp_path / "g/2.parquet", {"target": [5.0], "source": [4]})
    assert to_dict(run_table("wcc", "g", "--ranks", 2)) == LABELS


@pytest.mark.parametrize(
    ("second_part", "message"),
    [
        ({"source": ["a"], "target": ["b"]}, "g/1.parquet: column 'source' has strings"),
        ({"source": [1], "dst": [2]}, "has no column 'dst', but g/1.parquet does"),
        ({"source": [1], "target": [2], "weight": [3]}, "no column 'weight', but g/1.parquet"),
        (b"PAR1\x15 truncated", "cannot read g/1.parquet"),
        (b"1 2\n", "cannot read g/1.parquet"),
    ],
)
def test_invalid_part_is_named_and_leaves_no_output(hubwire, tmp_path, second_part, message):
    write_table(tmp_path / "g/0.parquet", {"source": range(2000), "target": range(2000)})
    if isinstance(second_part, bytes):
        (tmp_path / "g/1.parquet").write_bytes(second_part)
    else:
        write_table(tmp_path / "g/1.parquet", second_part)
    assert message in hubwire("run", "wcc", "g", "-o", "out/", "--ranks", 2, status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["g"]


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"target": [2, 3, None]}, [], "row 2, counting from 0: column 'target' has no id"),
        ({"target": [2, float("nan"), 5]}, [], "row 1, counting from 0: column 'target' has no"),
        ({"target": [2.0, 3.0, 2.0**53]}, [], "may have been rounded"),
        ({"target": [0.1, 0.2, 0.3]}, [], "--columns"),
        ({"target": [True, False, True]}, [], "has booleans, not ids"),
        ({"target": [b"a", b"b", b"\xff"]}, [], "is not UTF-8"),
        ({"target": ["2", "3", "x"]}, ["--ids", "integer"], "'x' in column 'target' is not a"),
        ({"source": [1, 2, -4], "target": pa.array([2, 3, 2**63], pa.uint64())}, [], "--ids name"),
        ({"weight": [1, 1, float("nan")]}, [], "row 2, counting from 0: the weight 'nan'"),
        ({"weight": [1, -1, None]}, [], "row 1, counting from 0: the weight '-1'"),
        ({"weight": [1, 1, None]}, [], "the weight in column 'weight' is missing"),
        ({}, ["--where", "source=x"], "must be an unquoted number"),
        ({}, ["--where", "absent=1"], "absent"),
    ],
)
def test_invalid_value_is_reported_with_file_and_row(hubwire, tmp_path, columns, options, message):
    for name in ("g.parquet", "g.arrow"):
        write_table(tmp_path / name, {"source": SOURCES, "target": TARGETS} | columns, 1)
        stderr = hubwire("run", "sssp", name, "--source", 1, *options, status=2).stderr
        assert message in stderr
        assert name in stderr


def test_drop_missing_skips_and_counts_rows(hubwire, tmp_path):
    table = {"source": ["a", None, "", "NA"], "target": ["b", "c", None, "a"]}
    write_table(tmp_path / "g.parquet", table)
    process = hubwire("run", "wcc", "g.parquet", "--drop-missing")
    assert process.stdout == "vertex\tvalue\nNA\tNA\na\tNA\nb\tNA\n"
    assert "2 rows with a missing id dropped" in process.stderr


def test_integer_and_string_columns_share_one_id_space(run_table, tmp_path):
    write_table(tmp_path / "g.parquet", {"source": SOURCES, "target": ["2", "3", "x"]})
    assert to_dict(run_table("wcc", "g.parquet")) == dict(zip("1234x", "11144", strict=True))


@pytest.mark.parametrize("make_id", [int, lambda n: n - 2, str, lambda n: uuid.UUID(int=n)])
def test_bipartite_ids_have_sides_in_every_storage_form(hubwire, run_table, tmp_path, make_id):
    one, two, three = map(make_id, (1, 2, 3))
    write_table(tmp_path / "g.parquet", {"user_id": [one, two], "item_id": [two, one]})
    write_table(tmp_path / "v.parquet", {"id": [three], "side": ["target"]})
    options = ["--bipartite", "--vertices", "v.parquet"]
    hubwire("convert", "g.parquet", "g.gb", *options)
    hubwire("convert", "g.gb", "e.arrow", "--output-vertices", "v.arrow")
    copies = [["g.gb"], ["e.arrow", "--bipartite", "--vertices", "v.arrow"]]
    for graph in [["g.parquet", *options], *copies]:
        result = run_table("wcc", *graph)
        assert result["vertex"].to_pylist() == [one, two, one, two, three]
        assert result["side"].to_pylist() == ["source"] * 2 + ["target"] * 3
        assert result["value"].to_pylist() == [one, two, two, one, three]


@pytest.mark.parametrize(
    ("edges", "vertices", "expected"),
    [
        ("integers.parquet", [7, 1], [1, 2, 7]),
        ("integers.parquet", [-7], [-7, 1, 2]),
        ("integers.parquet", ["1", "x"], ["1", "2", "x"]),
        ("integers.parquet", "7\n1\n", [1, 2, 7]),
        ("integers.txt", ["7"], [1, 2, 7]),
        ("names.parquet", ["a", "c"], ["a", "b", "c"]),
        ("names.parquet", [7], ["7", "a", "b"]),
        ("names.parquet", "id\na\n007\n", ["007", "a", "b"]),
    ],
)
def test_vertex_list_joins_edges_of_other_type(run_table, tmp_path, edges, vertices, expected):
    write_table(tmp_path / "integers.parquet", {"source": [1], "target": [2]})
    write_table(tmp_path / "names.parquet", {"source": ["a"], "target": ["b"]})
    (tmp_path / "integers.txt").write_text("1 2\n")
    name = "v.txt" if isinstance(vertices, str) else "v.parquet"
    if isinstance(vertices, str):
        (tmp_path / name).write_text(vertices)
    else:
        write_table(tmp_path / name, {"age": [30] * len(vertices), "id": vertices})
    assert run_table("wcc", edges, "--vertices", name)["vertex"].to_pylist() == expected


def test_sources_may_be_parquet(run_table, tmp_path):
    write_table(tmp_path / "g.parquet", {"source": SOURCES, "target": TARGETS})
    write_table(tmp_path / "s.parquet", {"id": [2, 4]})
    result = run_table("bfs", "g.parquet", "--sources", "s.parquet")
    assert to_dict(result) == {1: float("inf"), 2: 0, 3: 1, 4: 0, 5: 1}


@pytest.mark.parametrize("extension", ["parquet", "arrow"])
def test_corrupt_bytes_never_crash(hubwire, tmp_path, extension):
    path = tmp_path / f"g.{extension}"
    names = pa.array(map(make_long_name, range(20)))
    write_table(
        path, {"source": names, "target": names.dictionary_encode(), "weight": range(20)}, 8
    )
    original, rng = path.read_bytes(), random.Random(2)
    statuses = set()
    for _ in range(15):
        corrupt = bytearray(original)
        for offset in rng.sample(range(8, len(corrupt)), 4):
            corrupt[offset] = rng.randrange(256)
        path.write_bytes(corrupt)
        statuses.add(hubwire("convert", path, "-", status=None, errors="replace").returncode)
    assert {2} <= statuses <= {0, 2}

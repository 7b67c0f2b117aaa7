"""Reading users' files through the command, and converting them."""

import csv
import gzip
import json
import struct
import subprocess
import zlib
from pathlib import Path

import pytest

DATA_DIRECTORY = Path(__file__).resolve().parents[3] / "shared" / "data"
COUNT_KEYS = (
    "vertices",
    "vertices_in_edges",
    "simple_edges",
    "simple_undirected_edges",
    "max_undirected_degree",
)
FRIENDS_CSV = "source,target,weight,since\nann,bob,0.5,2020\nbob,cy d,2,\nann,bob,1,2021\n"


def list_third_party_files(*directories):
    """The rows of each directory's expected.tsv; none if the data is not beside the checkout."""
    tables = [DATA_DIRECTORY / directory / "expected.tsv" for directory in directories]
    return [
        pytest.param(table.parent / row["file"], row, id=row["file"])
        for table in tables
        if table.exists()
        for row in csv.DictReader(table.read_text().splitlines(), delimiter="\t")
    ]


def get_direction_flags(row):
    """Only edge lists and CSV do not declare their direction."""
    is_undeclared = row["format"] in ("edgelist", "csv")
    return ["--undirected"] if is_undeclared and row["directed"] == "no" else []


def assert_counts(info, row):
    assert {name: info[name] for name in COUNT_KEYS} == {
        name: int(row[name]) for name in COUNT_KEYS
    }
    assert info["directed"] == (row["directed"] == "yes")
    assert info["weighted"] == (row["weighted"] == "yes")
    # A METIS file lists each edge at both endpoints, and the two make one record.
    assert info["edge_records"] * (2 if row["format"] == "metis" else 1) == int(row["edge_records"])


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize(("path", "row"), list_third_party_files("formats", "graphs"))
def test_third_party_files_give_their_counts(hubwire, path, row, ranks):
    info = hubwire("info", path, "--json", "--ranks", ranks, *get_direction_flags(row))
    assert_counts(json.loads(info.stdout), row)


@pytest.mark.parametrize(("path", "row"), list_third_party_files("formats"))
def test_third_party_files_survive_conversion(hubwire, path, row):
    hubwire("convert", path, "g.gb", *get_direction_flags(row))
    hubwire("convert", "g.gb", "g.txt", "--output-vertices", "v.txt")
    assert_counts(json.loads(hubwire("info", "g.txt", "--vertices", "v.txt", "--json").stdout), row)
    labels = {line.split("\t")[1] for line in hubwire("run", "wcc", "g.gb").stdout.splitlines()[1:]}
    assert len(labels) == int(row["weak_components"])


@pytest.mark.parametrize("ranks", [1, 3])
def test_standard_input_may_be_compressed(hubwire, ranks):
    compressed = gzip.compress(FRIENDS_CSV.encode())
    run = hubwire(
        "run", "sssp", "-", "--source", "ann", "--ranks", ranks, input=compressed, text=False
    )
    assert run.stdout == b"vertex\tvalue\nann\t0\nbob\t0.5\ncy d\t2.5\n"


def test_invalid_line_is_reported_and_leaves_no_output(hubwire, tmp_path):
    (tmp_path / "g.txt").write_text("1 2\n" * 100_000 + "3\n")
    for output in ("out.gb", "out.csv"):
        failed = hubwire("convert", "g.txt", output, "--ranks", 2, status=2)
        assert "g.txt:100001: expected 2 fields" in failed.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["g.txt"]


def test_convert_keeps_every_record_and_column(hubwire, tmp_path):
    (tmp_path / "g.csv").write_text(FRIENDS_CSV)
    hubwire("convert", "g.csv", "g.gb", "--ranks", 2)
    hubwire("convert", "g.gb", "copy.csv", "--ranks", 3)
    assert (tmp_path / "copy.csv").read_text() == FRIENDS_CSV


def test_graphbuffer_matches_its_documented_layout(hubwire, tmp_path):
    hubwire("convert", "-", "g.gb", input="from,to,km\nab,c,7\n")
    meta = json.loads((tmp_path / "g.gb/.meta").read_text())
    [part] = meta["edge"]["parts"]
    records = (tmp_path / "g.gb/edge" / part["file"]).read_bytes()
    assert [column["type"] for column in meta["edge"]["columns"]] == ["string", "string", "int64"]
    assert meta["weight"] == "km"
    assert records == struct.pack("<iqii", 23, 7, 20, 22) + b"abc"
    assert part["blocks"] == [[1, 23, zlib.crc32(records)]]


@pytest.mark.parametrize(
    ("output", "message"),
    [("g.csv", "would overwrite"), ("g.mtx", "not .mtx"), ("g.csv.xz", "not .xz")],
)
def test_convert_rejects_conflicting_or_misleading_output_name(hubwire, tmp_path, output, message):
    (tmp_path / "g.csv").write_text(FRIENDS_CSV)
    assert message in hubwire("convert", "g.csv", output, status=2).stderr
    assert (tmp_path / "g.csv").read_text() == FRIENDS_CSV


@pytest.mark.parametrize("magic", [0x184D2A50, 0x184D2A53, 0x184D2A5F])
def test_zstd_file_may_start_with_any_skippable_frame(hubwire, magic):
    frame = subprocess.run(["zstd", "-c"], input=b"1 2\n", capture_output=True, check=True).stdout
    run = hubwire("run", "wcc", "-", input=struct.pack("<II", magic, 2) + b"xy" + frame, text=False)
    assert run.stdout == b"vertex\tvalue\n1\t1\n2\t1\n"


@pytest.mark.parametrize("ranks", [1, 3])
def test_dynamic_konect_network_is_read_in_its_final_state(hubwire, tmp_path, ranks):
    events = ["1 2 1 10", "2 1 -1 20", "3 4 1 50", "3 4 -1 40", "3 4 +1 30", "5 6 1 7", "5 6 -1 7"]
    (tmp_path / "out.g").write_text("% sym dynamic\n% 7 6 6\n" + "\n".join(events))
    assert hubwire("run", "wcc", "out.g", "--ranks", ranks).stdout == "vertex\tvalue\n3\t3\n4\t3\n"


def test_formula_guards_are_removed_from_csv_only(hubwire, tmp_path):
    text = "source,target\n'@bob,''=x\n'tis,'-1\n"
    (tmp_path / "g.csv").write_text(text)
    (tmp_path / "v.csv").write_text("id\n'+a\n")
    (tmp_path / "g.tsv").write_text(text.replace(",", "\t"))

    def read_ids(*arguments):
        lines = hubwire("run", "wcc", *arguments).stdout.splitlines()[1:]
        return {line.split("\t")[0] for line in lines}

    assert read_ids("g.csv", "--vertices", "v.csv") == {"@bob", "'=x", "'tis", "'-1", "+a"}
    assert read_ids("g.tsv") == {"'@bob", "''=x", "'tis", "'-1"}


def test_encoding_applies_to_vertex_and_source_lists(hubwire, tmp_path):
    for name, text in {"g.csv": "from,to\nZoë,Bo\n", "v.txt": "Åsa\n", "s.txt": "Zoë\n"}.items():
        (tmp_path / name).write_text(text, encoding="cp1252")
    options = ["--vertices", "v.txt", "--sources", "s.txt", "--encoding", "cp1252"]
    stdout = hubwire("run", "bfs", "g.csv", *options).stdout
    assert [line.split("\t")[0] for line in stdout.splitlines()] == ["vertex", "Bo", "Zoë", "Åsa"]
    assert "Bo\t1\nZoë\t0\n" in stdout

"""Outputs never destroy or alter an input, and their names select the format."""

import ctypes
import errno
import gzip
import json
import os
import platform
import signal
import struct
import subprocess
import time

import pyarrow as pa
import pytest

EDGES = "1 2\n2 3\n4 5\n"
COMPONENTS = "vertex\tvalue\n1\t1\n2\t1\n3\t1\n4\t4\n5\t4\n"


def snapshot_directory(directory):
    return {path: path.is_file() and path.read_bytes() for path in directory.rglob("*")}


@pytest.fixture
def inputs(hubwire, tmp_path):
    (tmp_path / "parts/nested").mkdir(parents=True)
    for name in ("graph.txt", "linked.txt", "parts/a.tsv", "parts/nested/b.tsv"):
        (tmp_path / name).write_text(EDGES)
    (tmp_path / "parts/c.tsv").symlink_to("../linked.txt")
    (tmp_path / "alias").symlink_to("parts")
    (tmp_path / "dangling.tsv").symlink_to("parts/new.tsv")
    (tmp_path / "hard.txt").hardlink_to(tmp_path / "graph.txt")
    hubwire("convert", "graph.txt", "g.gb")
    hubwire("prepare", "graph.txt", "prepared", "--ranks", 1)


@pytest.mark.parametrize(
    "command",
    [
        "run wcc parts -o parts/a.tsv",
        "run wcc parts -o parts/new.tsv",
        "run wcc parts -o alias/nested/new.tsv",
        "run wcc parts -o dangling.tsv",
        "run wcc parts -o linked.txt",
        "run wcc parts/*.tsv -o parts/a.tsv",
        "run wcc alias/*.{csv,tsv} -o parts/new.tsv",
        "run wcc p*s -o parts/nested/new.tsv",
        "run wcc graph.txt -o hard.txt",
        "run wcc graph.txt --vertices parts -o parts/a.tsv",
        "run wcc prepared -o prepared/part-00000.hw",
        "run wcc prepared -o prepared/result.tsv",
        "run wcc g.gb -o g.gb/edge/part-00000",
        "run wcc g.gb -o g.gb/.meta",
        "run wcc parts --stats parts/stats.json",
        "run wcc parts --report parts/run.html",
        "run wcc parts --checkpoint parts/saved --ranks 2",
        "run wcc parts/*/* --checkpoint parts/saved",
        "run wcc graph.txt --checkpoint saved --stats saved/hubwire-checkpoint.json",
        "convert parts parts/all.tsv",
        "convert parts parts/all.gb",
        "convert g.gb/edge/part-00000 g.gb",
        "convert graph.txt copy.txt --output-vertices hard.txt",
        "prepare parts parts/prepared",
        "prepare graph.txt prepared --vertices prepared/manifest.hw",
    ],
)
def test_output_that_overlaps_input_is_rejected(hubwire, tmp_path, inputs, command):
    before = snapshot_directory(tmp_path)
    stderr = hubwire(*command.split(), status=2).stderr
    assert any(text in stderr for text in ("the input", "same path", "not .hw"))
    assert snapshot_directory(tmp_path) == before


def test_output_that_the_next_run_would_not_read_is_accepted(hubwire, tmp_path, inputs):
    for graph, output in [("parts/*.tsv", "parts/out.txt"), ("parts/nested", "parts/nested/_out")]:
        hubwire("run", "wcc", graph, "-o", output, "--checkpoint", ".")
        assert (tmp_path / output).read_text() == COMPONENTS


def test_redirected_streams_are_compared_by_identity(hubwire, tmp_path, inputs):
    with (tmp_path / "graph.txt").open("a+") as file:
        hubwire("run", "wcc", "-", "-o", "graph.txt", stdin=file, status=2)
        hubwire("run", "wcc", "graph.txt", capture_output=False, stdout=file, status=2)
    assert (tmp_path / "graph.txt").read_text() == EDGES


@pytest.mark.parametrize(
    ("command", "path"),
    [
        ("convert", "g.gb/edge/notes.txt"),
        ("convert", "g.gb/vertex/part-00007"),
        ("prepare", "prepared/part-notes.hw"),
        ("prepare", "prepared/part-00007.hw"),
        ("prepare", "prepared/part-00008.hw/notes.txt"),
    ],
)
def test_replacing_directory_preserves_foreign_file(hubwire, tmp_path, inputs, command, path):
    directory = path.split("/")[0]
    hubwire(command, "graph.txt", directory)
    (tmp_path / path).parent.mkdir(exist_ok=True)
    (tmp_path / path).write_text("user data")
    assert "not replaced" in hubwire(command, "graph.txt", directory, status=2).stderr
    assert (tmp_path / path).read_text() == "user data"


@pytest.mark.parametrize(
    "command",
    [
        "run wcc - -o out.json",
        "run wcc - -o out.XLSX",
        "run wcc - -o out.tsv.bz2",
        "run wcc - -o out.parquet.gz",
        "run wcc - -o out.tar.gz",
        "run wcc - --stats stats.csv",
        "run wcc - --report run.pdf",
        "convert - out.graphml.gz",
        "convert - out.txt --output-vertices vertices.gb",
        "generate grid out.mtx --scale 4",
    ],
)
def test_name_of_unsupported_format_is_rejected(hubwire, tmp_path, command):
    assert "the format must be" in hubwire(*command.split(), input=EDGES, status=2).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("extension", ["gz", "zst"])
def test_compression_follows_the_name(hubwire, tmp_path, extension):
    def decompress(name):
        return pa.input_stream(tmp_path / f"{name}.{extension}").read().decode()

    outputs = ["-o", f"out.csv.{extension}", "--stats", f"stats.json.{extension}"]
    hubwire("run", "wcc", "-", *outputs, "--ranks", 3, input=EDGES)
    assert decompress("out.csv") == COMPONENTS.replace("\t", ",")
    assert json.loads(decompress("stats.json"))["vertices"] == 5
    hubwire("convert", "-", f"copy.{extension}", input=EDGES)
    assert decompress("copy") == EDGES
    hubwire("generate", "grid", f"grid.csv.{extension}", "--scale", 6)
    edges = hubwire("generate", "grid", "-", "--scale", 6).stdout
    assert decompress("grid.csv") == "source,target\n" + edges.replace(" ", ",")


def test_gzip_output_is_readable_by_the_standard_library(hubwire, tmp_path):
    hubwire("run", "wcc", "-", "-o", "out.GZ", input=EDGES)
    assert gzip.decompress((tmp_path / "out.GZ").read_bytes()).decode() == COMPONENTS


def test_formula_guards_are_counted_and_skip_numbers(hubwire, tmp_path):
    edges = "source\ttarget\n@bob\t-1e5\n'@bob\t+7\n'plain\t-3\n"
    stderr = hubwire("run", "kcore", "-", "-o", "out.csv", input=edges).stderr
    ids = {line.split(",")[0] for line in (tmp_path / "out.csv").read_text().splitlines()[1:]}
    assert ids == {"'@bob", "''@bob", "'plain", "-1e5", "+7", "-3"}
    assert "2 ids got a leading apostrophe" in stderr
    assert ".tsv and .parquet" in stderr
    assert "2 values got" in hubwire("convert", "-", "copy.csv", input=edges).stderr
    assert "apostrophe" not in hubwire("run", "kcore", "-", "-o", "out.tsv", input=edges).stderr


def disable_anonymous_files():
    """Makes openat(O_TMPFILE) fail in this process and its children, as it does on NFS."""
    openat = {"x86_64": 257, "aarch64": 56}[platform.machine()]
    load_word, jump_if_equal, jump_if_set, return_value = 0x20, 0x15, 0x45, 0x06
    instructions = [
        (load_word, 0, 0, 0),  # The system call's number.
        (jump_if_equal, 0, 3, openat),
        (load_word, 0, 0, 32),  # Its third argument.
        (jump_if_set, 0, 1, os.O_TMPFILE & ~os.O_DIRECTORY),
        (return_value, 0, 0, 0x50000 | errno.EOPNOTSUPP),
        (return_value, 0, 0, 0x7FFF0000),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *i) for i in instructions))
    program = struct.pack("HP", len(instructions), ctypes.addressof(code))
    set_no_new_privileges, set_seccomp, filter_mode = 38, 22, 2
    prctl = ctypes.CDLL(None).prctl
    assert prctl(set_no_new_privileges, 1, 0, 0, 0) == 0
    assert prctl(set_seccomp, filter_mode, program, 0, 0) == 0


@pytest.mark.parametrize(
    "command",
    [
        "run wcc - -o out/result.tsv --stats out/stats.json",
        "generate uniform out/graph.txt --scale 26",
        "convert graph.txt out/g.gb --ranks 2",
        "prepare graph.txt out/prepared --ranks 2",
    ],
)
def test_sigterm_without_o_tmpfile_removes_staging_files(hubwire, hubwire_path, tmp_path, command):
    (tmp_path / "out").mkdir()
    hubwire("generate", "uniform", "graph.txt", "--scale", 14)
    with subprocess.Popen(
        [hubwire_path, *command.split()],
        cwd=tmp_path,
        stdin=subprocess.PIPE,
        preexec_fn=disable_anonymous_files,
    ) as process:
        while not os.listdir(tmp_path / "out") and process.poll() is None:
            time.sleep(0.0002)
        process.send_signal(signal.SIGTERM)
        process.wait(timeout=30)
    assert not list((tmp_path / "out").glob(".*"))


def test_directories_are_replaced_without_o_tmpfile(hubwire, tmp_path, inputs):
    before = set(tmp_path.iterdir())
    for command, directory in [("convert", "g.gb"), ("prepare", "prepared")]:
        hubwire(command, "graph.txt", directory, "--ranks", 2, preexec_fn=disable_anonymous_files)
        assert hubwire("run", "wcc", directory).stdout == COMPONENTS
    assert set(tmp_path.iterdir()) == before

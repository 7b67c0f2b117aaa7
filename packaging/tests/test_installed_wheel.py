"""Runs in the minimal root file system of packaging/test_wheel.sh, against the installed wheel."""

import ctypes
import json
import lzma
import math
import os
import shutil
import subprocess
import zipfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import hubwire as hw

PACKAGE_DIRECTORY = Path(hw.__file__).parent
LIBRARY_DIRECTORY = PACKAGE_DIRECTORY.with_name("hubwire.libs")
FOLLOWS = "source,target\nalice,bob\nbob,alice\ncarol,alice\n"
# The solution of c = 0.05, b = 0.05 + 0.85 a, a = 0.05 + 0.85 (b + c).
EXPECTED_RANKS = pytest.approx({"alice": 18 / 37, "bob": 343 / 740, "carol": 0.05}, abs=1e-4)


@pytest.fixture(autouse=True)
def create_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("follows.csv").write_text(FOLLOWS)


def run_command(arguments, expected_status=0, **environment):
    process = subprocess.run(
        ["hubwire", *arguments.split()],
        capture_output=True,
        text=True,
        env=os.environ | environment,
    )
    assert process.returncode == expected_status, process.stderr
    return process


def read_values(path):
    rows = [line.replace("\t", ",").split(",") for line in Path(path).read_text().splitlines()]
    return {vertex: float(value) for vertex, value in rows[1:]}


def test_root_file_system_has_no_build_dependencies():
    assert os.confstr("CS_GNU_LIBC_VERSION") == "glibc 2.28"
    assert shutil.which("c++", path="/bin:/usr/bin:/python/bin") is None
    for name in ("libfabric.so.1", "libhwloc.so.15"):
        with pytest.raises(OSError, match="No such file"):
            ctypes.CDLL(name)


def test_command_is_a_native_executable():
    assert Path(shutil.which("hubwire")).read_bytes().startswith(b"\x7fELF")


@pytest.mark.parametrize("provider", ["shm", "tcp"])
def test_command_runs_pagerank_on_two_ranks(provider):
    options = f"--ranks 2 --provider {provider} --stats stats.json"
    run_command(f"run pagerank follows.csv --output ranks.csv {options}")
    assert read_values("ranks.csv") == EXPECTED_RANKS
    stats = json.loads(Path("stats.json").read_text())
    assert (stats["ranks"], stats["provider"]) == (2, provider)


def test_command_runs_sssp_on_xz_input():
    Path("roads.gr.xz").write_bytes(lzma.compress(b"p sp 3 3\na 1 2 4\na 2 3 5\na 1 3 10\n"))
    run_command("run sssp roads.gr.xz --source 1 --ranks 2 --output distances.tsv")
    assert read_values("distances.tsv") == {"1": 0, "2": 4, "3": 9}


def test_command_runs_wcc_on_zstd_parts():
    Path("edges").mkdir()
    for index, edges in enumerate([b"0 1\n2 3\n", b"1 4\n"]):
        Path(f"edges/part-{index}.zst").write_bytes(pa.compress(edges, "zstd", asbytes=True))
    run_command("run wcc edges/part-*.zst --ranks 2 --output components.tsv")
    assert read_values("components.tsv") == {"0": 0, "1": 0, "2": 2, "3": 2, "4": 0}


def test_command_finds_its_libraries_after_pip_install_target():
    run_command("run pagerank follows.csv --ranks 2 --output ranks.parquet", PATH="/target/bin")
    assert pq.read_table("ranks.parquet").num_rows == 3


@pytest.mark.parametrize("rank_count", [1, 2])
def test_python_runs_pagerank(rank_count):
    result = hw.read("follows.csv", ranks=rank_count).pagerank()
    assert dict(result.top(10)) == EXPECTED_RANKS
    assert result.stats["ranks"] == rank_count


def test_python_runs_a_vertex_program_on_two_ranks():
    class Distance(hw.PregelX):
        def init_vertex(self, id, out_degree, record):
            return 0.0 if id == 0 else math.inf

        def empty_message(self):
            return math.inf

        def merge_messages(self, a, b):
            return min(a, b)

        def vertex_compute(self, value, message, iteration):
            return min(value, message), message < value or (iteration == 1 and value == 0.0)

        def emit_message(self, source, target, value, edge):
            return True, value + edge.weight

    Path("roads.txt").write_text("0 1 4\n1 2 5\n0 2 10\n")
    assert hw.pregelX(hw.read("roads.txt"), Distance(), ranks=2).to_dict() == {0: 0, 1: 4, 2: 9}


def test_parquet_round_trip_with_another_pyarrow_version():
    major_version = pa.__version__.split(".")[0]
    assert not (PACKAGE_DIRECTORY / "arrow" / f"libarrow.so.{major_version}00").exists()
    edges = {"source": ["alice", "bob", "carol"], "target": ["bob", "alice", "alice"]}
    pq.write_table(pa.table(edges), "follows.parquet")

    run_command("run pagerank follows.parquet --ranks 2 --output ranks.parquet")
    columns = pq.read_table("ranks.parquet").to_pydict()
    assert dict(zip(*columns.values(), strict=True)) == EXPECTED_RANKS
    assert hw.read("follows.parquet").pagerank().to_dict() == EXPECTED_RANKS


def test_exceptions_propagate_from_the_arrow_module():
    """Arrow, the module and its caller each have their own libstdc++."""
    Path("corrupt.parquet").write_bytes(b"PAR1" + b"\xff" * 60 + b"\x10\0\0\0PAR1")
    assert "corrupt.parquet" in run_command("run wcc corrupt.parquet", expected_status=2).stderr
    with pytest.raises(hw.InputError, match=r"corrupt\.parquet"):
        hw.read("corrupt.parquet").wcc()


def test_reads_zip_archives():
    with zipfile.ZipFile("follows.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write("follows.csv")
    run_command("run pagerank follows.zip --output ranks.csv")
    assert read_values("ranks.csv") == EXPECTED_RANKS
    assert hw.read("follows.zip").pagerank().to_dict() == EXPECTED_RANKS


@pytest.mark.parametrize("encoding", ["cp1252", "latin1", "utf8"])
def test_converts_encodings(encoding):
    Path("names.csv").write_text("source,target\nzoë,andré\n", encoding=encoding)
    run_command(f"run bfs names.csv --encoding {encoding} --source zoë --output depths.csv")
    assert read_values("depths.csv") == {"zoë": 0, "andré": 1}


@pytest.mark.parametrize(
    ("site_library", "expects_bundled_library"),
    [("libhubwire_fabric.so", False), ("libhubwire_atomic.so", True)],
    ids=["usable", "without_fi_version"],
)
def test_prefers_a_usable_site_libfabric(site_library, expects_bundled_library):
    site_directory = shutil.copytree(LIBRARY_DIRECTORY, Path("site").absolute())
    (site_directory / site_library).replace(site_directory / "libfabric.so.1")
    (site_directory / "libhubwire_fabric.so").unlink(missing_ok=True)
    loader_log = run_command(
        "run pagerank follows.csv --ranks 2 --provider tcp --output ranks.csv",
        LD_LIBRARY_PATH=str(site_directory),
        LD_DEBUG="files",
    ).stderr
    assert read_values("ranks.csv") == EXPECTED_RANKS
    assert f"calling init: {site_directory}/libfabric.so.1" in loader_log
    assert ("libhubwire_fabric.so" in loader_log) == expects_bundled_library

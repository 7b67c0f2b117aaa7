"""`hubwire prepare`, and running on what it writes."""

import json
import random
import resource
import shutil
import signal
import struct
from pathlib import Path

import pytest

STORED = Path(__file__).parent / "stored" / "prepared-1"
RUNS = [
    ("pagerank", "--iterations", 5),
    ("pagerank", "--iterations", 5, "--weighted"),
    ("sssp", "--source", "ann"),
    ("bfs", "--source", "ann"),
    ("kcore",),
]


@pytest.fixture
def prepared(hubwire, tmp_path):
    """A directory for two ranks, from graph.csv: names, weights, duplicate edges and self-loops."""
    rng = random.Random(1)
    names = ["ann", *(f"p{number}" for number in range(199))]
    rows = [
        f"{names[rng.randrange(200) >> rng.randrange(7)]},{rng.choice(names)},{rng.randrange(9)}\n"
        for _ in range(1500)
    ]
    (tmp_path / "graph.csv").write_text("source,target,weight\n" + "".join(rows))
    hubwire("prepare", "graph.csv", "ready", "--ranks", 2, "--threads", 1)
    return tmp_path / "ready"


def run_algorithm(hubwire, graph, run, ranks=1):
    output = hubwire("run", run[0], graph, *run[1:], "--ranks", ranks, "--threads", 1).stdout
    rows = map(str.split, output.splitlines()[1:])
    return {name: float(value) for name, value in rows}


def read_section_offsets(path):
    """Each section's offset by name, read as docs/prepared-graphs.md says."""
    data = path.read_bytes()
    count, _ = struct.unpack("<QQ", data[-16:])
    entries = struct.iter_unpack("<40sQQQ", data[-16 - 64 * count : -16])
    return {name.rstrip(b"\0").decode(): offset for name, offset, _, _ in entries}


def flip_bit(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 2
    path.write_bytes(data)


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_any_rank_count_gives_results_of_text(hubwire, prepared, ranks):
    for run in RUNS:
        expected = run_algorithm(hubwire, "graph.csv", run)
        assert run_algorithm(hubwire, prepared, run, ranks) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("ranks", [1, 2])
def test_format_version_1_opens(hubwire, ranks):
    for run in RUNS[1:3]:
        expected = run_algorithm(hubwire, STORED.with_suffix(".csv"), run)
        assert run_algorithm(hubwire, STORED, run, ranks) == pytest.approx(expected, rel=1e-12)


def test_info_shows_stored_placement_unless_another_is_requested(hubwire, prepared):
    def read_info(graph, *options):
        info = json.loads(hubwire("info", graph, "--json", "--ranks", 2, *options).stdout)
        del info["memory_bytes_per_rank"], info["placement_seconds"]
        return info

    assert read_info(prepared) == read_info("graph.csv")
    assert read_info(prepared, "--placement", "hash") == read_info(
        "graph.csv", "--placement", "hash"
    )


def test_vertices_without_edges_and_huge_ids_are_kept(hubwire, tmp_path):
    (tmp_path / "edges.txt").write_text(f"5 {2**64 - 1}\n")
    (tmp_path / "vertices.txt").write_text(f"5\n9\n{2**64 - 1}\n")
    hubwire("prepare", "edges.txt", "ready", "--vertices", "vertices.txt", "--ranks", 4)
    hubwire("prepare", "ready", "ready", "--ranks", 1)
    assert run_algorithm(hubwire, "ready", ("wcc",)) == {"5": 5, "9": 9, str(2**64 - 1): 5}


@pytest.mark.parametrize(
    "options",
    [
        ("--undirected",),
        ("--ids", "integer"),
        ("--columns", "2,1"),
        ("--format", "csv"),
        ("--header",),
        ("--where", "weight>1"),
        ("--encoding", "latin1"),
        ("--bipartite",),
        ("--vertices", "graph.csv"),
    ],
)
def test_contradicting_options_are_errors(hubwire, prepared, options):
    assert "is a prepared graph" in hubwire("run", "wcc", prepared, *options, status=2).stderr


def test_negative_weights_are_stored_and_rejected_only_when_used(hubwire, tmp_path):
    (tmp_path / "signed.txt").write_text("1 2 -1\n2 3 4\n")
    hubwire("prepare", "signed.txt", "ready")
    assert run_algorithm(hubwire, "ready", ("bfs", "--source", 1)) == {"1": 0, "2": 1, "3": 2}
    assert "negative" in hubwire("run", "sssp", "ready", "--source", 1, status=2).stderr


def test_run_verifies_only_sections_that_it_uses(hubwire, prepared):
    part = prepared / "part-00001.hw"
    flip_bit(part, read_section_offsets(part)["records/0/ends"])
    assert run_algorithm(hubwire, prepared, RUNS[0], 2)
    for options in (("--ranks", 2, "--weighted"), ("--ranks", 1)):
        assert "corrupt" in hubwire("run", "pagerank", prepared, *options, status=2).stderr


def test_corrupt_file_is_rejected_with_its_cause(hubwire, prepared, tmp_path):
    part, manifest = prepared / "part-00001.hw", prepared / "manifest.hw"
    offsets = read_section_offsets(part)
    shutil.copytree(prepared, tmp_path / "intact")
    for corrupt_file, message in [
        (lambda: flip_bit(part, offsets["dictionary/keys/bytes"]), "corrupt"),
        (lambda: flip_bit(part, offsets["local/degrees"]), "corrupt"),
        (lambda: flip_bit(part, offsets["layouts/tiles0/3"]), "corrupt"),
        (lambda: part.write_bytes(part.read_bytes()[:-100]), "corrupt"),
        (lambda: shutil.copy(prepared / "part-00000.hw", part), "does not belong"),
        (part.unlink, "part-00001.hw"),
        (lambda: flip_bit(manifest, read_section_offsets(manifest)["figures"]), "corrupt"),
        (lambda: flip_bit(manifest, 9), "use a newer release"),
        (lambda: manifest.write_bytes(b""), "corrupt"),
        (manifest.unlink, "manifest.hw"),
    ]:
        corrupt_file()
        assert message in hubwire("run", "pagerank", prepared, "--ranks", 2, status=2).stderr
        shutil.copytree(tmp_path / "intact", prepared, dirs_exist_ok=True)


def test_other_files_are_never_replaced(hubwire, prepared, tmp_path):
    (prepared / "notes.txt").write_text("mine")
    for directory in (prepared, "graph.csv", "."):
        assert "not replaced" in hubwire("prepare", "graph.csv", directory, status=2).stderr
    assert (prepared / "notes.txt").read_text() == "mine"


def test_failed_write_preserves_existing_directory(hubwire, prepared, tmp_path):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    def read_tree():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    before = read_tree()
    hubwire("prepare", "graph.csv", prepared, "--ranks", 1, status=1, preexec_fn=limit_file_size)
    assert read_tree() == before


def test_cdlp_on_undirected_prepared_graph_matches_text(hubwire, tmp_path):
    (tmp_path / "graph.txt").write_text("1 2\n2 3\n3 1\n3 4\n4 5\n5 6\n6 4\n")
    hubwire("prepare", "graph.txt", "prepared", "--undirected", "--ranks", 1)
    rows = hubwire("run", "cdlp", "prepared", "--ranks", 1).stdout.splitlines()[1:]
    assert [row.split()[1] for row in rows] == ["1", "1", "1", "3", "3", "3"]

"""What `hubwire run`, `info` and `generate` print, write and reject."""

import gzip
import json
import os
import pty
import random

import pytest

TRIANGLE_AND_TAIL = "1 2 0.5\n2 3 0.25\n3 1 4\n3 10 1\n1 2 0.125\n20 20 1\n"


@pytest.fixture
def graph_file(tmp_path):
    (tmp_path / "graph.txt").write_text(TRIANGLE_AND_TAIL)
    return "graph.txt"


def format_table(*rows):
    return "".join(f"{vertex}\t{value}\n" for vertex, value in [("vertex", "value"), *rows])


@pytest.mark.parametrize("ranks", [1, 7])
def test_result_rows_are_in_id_order(hubwire, graph_file, ranks):
    run = hubwire("run", "sssp", graph_file, "--source", 1, "--ranks", ranks)
    assert run.stdout == format_table((1, 0), (2, 0.125), (3, 0.375), (10, 1.375), (20, "inf"))
    assert len(run.stderr.splitlines()) == 1
    assert "1 repeat merged" in run.stderr


def test_sources_from_option_and_file_are_merged(hubwire, graph_file, tmp_path):
    (tmp_path / "sources.txt").write_text("3\n3\n")
    run = hubwire("run", "bfs", graph_file, "--source", 20, "--sources", "sources.txt", "--quiet")
    assert run.stdout == format_table((1, 1), (2, 2), (3, 0), (10, 1), (20, 0))
    assert run.stderr == ""


def test_result_preserves_external_ids(hubwire):
    max_id = 2**64 - 1
    run = hubwire("run", "wcc", "-", input=f"{max_id} 9\n10 {max_id}\n")
    assert run.stdout == format_table((9, 9), (10, 9), (max_id, 9))
    run = hubwire("run", "wcc", "-", "--ranks", 2, input="7 8\n007 8\n")
    assert run.stdout == format_table(("007", "007"), (7, "007"), (8, "007"))


def test_output_to_terminal_is_summary(hubwire, tmp_path):
    (tmp_path / "star.txt").write_text("".join(f"{leaf} 777\n" for leaf in range(500)))
    master_fd, terminal_fd = pty.openpty()
    hubwire("run", "pagerank", "star.txt", "--quiet", capture_output=False, stdout=terminal_fd)
    stdout = os.read(master_fd, 1 << 16).decode()
    os.close(master_fd)
    os.close(terminal_fd)
    assert "777" in stdout
    assert len(stdout.splitlines()) < 20


def test_stats_with_repeat_describe_one_computation(hubwire, tmp_path):
    hubwire("generate", "kronecker", "graph.txt", "--scale", 8)

    def collect_stats(repeat):
        job = ["--ranks", 2, "--threads", 1, "--provider", "tcp", "--placement", "hash"]
        output = ["--repeat", repeat, "--output", "none", "--stats", "stats.json"]
        hubwire("run", "pagerank", "graph.txt", "--iterations", 4, *job, *output)
        return json.loads((tmp_path / "stats.json").read_text())

    single_stats, repeated_stats = collect_stats(1), collect_stats(3)
    info = json.loads(hubwire("info", "graph.txt", "--json").stdout)
    expected_settings = {
        "ranks": 2,
        "threads": 1,
        "provider": "tcp",
        "mode": "sync",
        "placement": "hash",
    }
    expected_counters = {
        "rounds": 4,
        "vertices": info["vertices"],
        "edges_examined": 4 * info["edges"],
    }
    assert (expected_settings | expected_counters).items() <= repeated_stats.items()
    assert repeated_stats["bytes_sent"] == pytest.approx(single_stats["bytes_sent"], rel=0.2)
    assert len(repeated_stats["seconds"]["compute"]) == 3
    assert set(repeated_stats["seconds"]) == {"read", "prepare", "compute", "write", "total"}


@pytest.mark.parametrize(("kind", "mode"), [("grid", "async"), ("kronecker", "sync")])
def test_auto_mode_follows_graph_diameter(hubwire, tmp_path, kind, mode):
    hubwire("generate", kind, "graph.txt", "--scale", 12)
    source = (tmp_path / "graph.txt").read_text().split()[0]
    hubwire("run", "bfs", "graph.txt", "--undirected", "--source", source, "--stats", "stats.json")
    assert json.loads((tmp_path / "stats.json").read_text())["mode"] == mode


def test_pagerank_without_convergence_fails(hubwire):
    run = hubwire("run", "pagerank", "-", "--damping", 1, input="1 2\n2 1\n3 1\n", status=1)
    assert "still changed" in run.stderr
    assert run.stdout == ""


def make_truncated_gzip():
    rng = random.Random(1)
    text = "".join(f"{rng.randrange(9999)} {rng.randrange(9999)}\n" for _ in range(5000))
    return gzip.compress(text.encode())[:-200]


INVALID_INPUTS = {
    "missing file": (None, ["wcc"], "bad.txt"),
    "bad id": (b"1 2\n3 x\n", ["wcc", "--ids", "integer"], "bad.txt:2"),
    "bad weight": (b"1 2 1\n3 4 x\n", ["sssp", "--source", 1], "bad.txt:2"),
    "short row": (b"1 2\n# note\n3\n", ["wcc"], "bad.txt:3"),
    "unknown source": (b"1 2\n", ["bfs", "--source", "01"], "source '01'"),
    "negative weight": (b"1 2 1\n2 3 -1\n", ["sssp", "--source", 1], "bad.txt:2"),
    "truncated gzip": (make_truncated_gzip(), ["wcc"], "bad.txt"),
    "no weights": (b"1 2\n", ["pagerank", "--weighted"], "has none"),
}


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("case", INVALID_INPUTS)
def test_invalid_input_preserves_output_file(hubwire, tmp_path, case, ranks):
    contents, (algorithm, *options), expected_message = INVALID_INPUTS[case]
    if contents is not None:
        (tmp_path / "bad.txt").write_bytes(contents)
    (tmp_path / "out.tsv").write_text("previous")
    paths_before = set(tmp_path.iterdir())
    outputs = ["--output", "out.tsv", "--stats", "stats.json"]
    run = hubwire("run", algorithm, "bad.txt", *options, *outputs, "--ranks", ranks, status=2)
    assert expected_message in run.stderr
    assert len(run.stderr.splitlines()) == 1
    assert (tmp_path / "out.tsv").read_text() == "previous"
    assert set(tmp_path.iterdir()) == paths_before


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["rank"], "unknown algorithm"),
        (["bfs"], "needs a source"),
        (["wcc", "--source", 1], "takes no source"),
        (["pagerank", "--damping", 1.5], "damping"),
        (["pagerank", "--iterations", "-1"], "whole number"),
        (["wcc", "--directed", "--undirected"], "excludes"),
        (["wcc", "--output", "nowhere/out.tsv"], "cannot write nowhere/out.tsv"),
        (["wcc", "--output", "./graph.txt"], "would overwrite"),
        (["wcc", "--output", "same", "--stats", "same"], "have the same path"),
    ],
)
def test_invalid_usage_reports_cause_and_preserves_input(
    hubwire, graph_file, tmp_path, arguments, expected_message
):
    assert (
        expected_message
        in hubwire("run", arguments[0], graph_file, *arguments[1:], status=2).stderr
    )
    assert (tmp_path / graph_file).read_text() == TRIANGLE_AND_TAIL

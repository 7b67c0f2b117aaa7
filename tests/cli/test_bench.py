"""The benchmark tools, on the real command."""

import json
import shlex

import pytest

from bench.__main__ import main
from bench.graphs import open_graph


@pytest.fixture
def run_bench(hubwire_path, tmp_path):
    def run_tool(*arguments, hubwire=hubwire_path):
        options = ["--hubwire", hubwire, "--cache", tmp_path, "--graphs", "grid:8"]
        return main([str(argument) for argument in (*arguments, *options, "--kernels", "pagerank")])

    return run_tool


def test_race_writes_every_trial(run_bench, tmp_path):
    assert run_bench("race", "--trials", 2, "--append", "--output", tmp_path) == 0
    (row,) = json.loads((tmp_path / "race.json").read_text())
    assert (row["graph"], row["kernel"], row["shape"]) == ("grid:8", "pagerank", "1x2")
    assert [seconds > 0 for seconds in row["ours"]["seconds"]] == [True, True]


def test_counters_detect_increased_work(run_bench, hubwire_path, tmp_path, capsys):
    slow_build = tmp_path / "slow_build"
    # It runs 12 rounds where it is asked for 10.
    slow_build.write_text(
        "#!/bin/bash\nfor word; do [[ $last == --iterations ]] && word=12; last=$word\n"
        f'words+=("$word"); done\nexec {shlex.quote(str(hubwire_path))} "${{words[@]}}"\n'
    )
    slow_build.chmod(0o755)
    counters = ("counters", "--baseline", tmp_path / "counters.json", "--shapes", "1x1")
    assert run_bench(*counters, "--update") == 0
    assert run_bench(*counters) == 0
    assert run_bench(*counters, hubwire=slow_build) == 1
    assert run_bench("gate", hubwire_path, hubwire=slow_build) == 1
    assert capsys.readouterr().out.count("regressed: edges_examined") == 2


def test_open_graph_renumbers_string_ids(hubwire_path, tmp_path):
    (tmp_path / "in.csv").write_text("from,to,note\n007,10,a\n7,007,b\n9,a b,c\n")
    graph = open_graph(str(tmp_path / "in.csv"), hubwire_path, tmp_path)
    assert graph.directed
    assert graph.get_text_path("none").read_text() == "3 2\n0 3\n1 4\n"


def test_gate_estimate_reports_each_kernel(hubwire_path, tmp_path, capsys):
    kernels = ["pagerank", "bfs", "sssp", "wcc", "cdlp", "lcc", "triangles", "kcore", "scc"]
    options = ["--hubwire", hubwire_path, "--cache", tmp_path, "--graphs", "geometric:6"]
    arguments = ["gate", hubwire_path, *options, "--estimate", 1, "--kernels", *kernels]
    assert main([str(argument) for argument in arguments]) == 3
    lines = capsys.readouterr().out.splitlines()
    assert [line.split()[1] for line in lines[:-1]] == kernels
    assert lines[-2].startswith("geometric:6,directed scc")

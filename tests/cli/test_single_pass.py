"""A single-pass job, which builds no sorted view, gives the results and counts of any other."""

import json

import pytest


@pytest.mark.parametrize("direction", ["--directed", "--undirected"])
@pytest.mark.parametrize("ranks", [1, 2])
def test_single_pass_matches_repeated_run(hubwire, tmp_path, direction, ranks):
    # 131,072 records, with duplicates and self-loops.
    hubwire("generate", "kronecker", "graph.txt", "--scale", 13)
    source = (tmp_path / "graph.txt").read_text().split()[0]

    def run_with_stats(*arguments):
        result = hubwire("run", *arguments, "--stats", "stats.json")
        return result.stdout, json.loads((tmp_path / "stats.json").read_text())["edges"]

    for name, *options in [("bfs", "--source", source), ("wcc",)]:
        arguments = (name, "graph.txt", direction, *options, "--ranks", ranks, "--threads", 2)
        assert run_with_stats(*arguments) == run_with_stats(*arguments, "--repeat", 2)


def test_summary_counts_records_if_edges_were_not_sorted(hubwire):
    hubwire("generate", "kronecker", "graph.txt", "--scale", 13)
    arguments = ("run", "wcc", "graph.txt", "--ranks", 1, "--output", "none")
    assert "vertices, 131072 edge records" in hubwire(*arguments).stderr
    assert "repeats merged" in hubwire(*arguments, "--stats", "stats.json").stderr

"""The LDBC Graphalytics validation cases. They are outside data, and skipped if it is absent."""

import csv
import math

import pytest

UNREACHABLE = {"9223372036854775807", "Infinity", "inf"}


def parse_values(lines):
    rows = (line.split() for line in lines if line.strip())
    return {vertex: math.inf if value in UNREACHABLE else float(value) for vertex, value in rows}


def group_by_label(labels):
    return {frozenset(v for v in labels if labels[v] == label) for label in labels.values()}


def make_arguments(case, directory):
    arguments = [
        directory / case["input"],
        "--directed" if case["directed"] == "yes" else "--undirected",
    ]
    if case["format"] == "adjacency":
        arguments += ["--format", "adjacency"]
    if case["vertex_file"] != "-":
        arguments += ["--vertices", directory / case["vertex_file"]]
    if case["parameters"] != "-":
        arguments += [f"--{setting}" for setting in case["parameters"].split(",")]
    return arguments


@pytest.mark.parametrize("algorithm", ["pagerank", "bfs", "sssp", "wcc", "cdlp", "lcc"])
@pytest.mark.parametrize(
    ("ranks", "provider"), [(1, "auto"), (2, "tcp"), (2, "shm"), (3, "tcp"), (3, "shm")]
)
def test_validation_cases_match_expected_output(hubwire, shared_data, algorithm, ranks, provider):
    directory = shared_data / "graphalytics"
    table = csv.DictReader((directory / "cases.tsv").read_text().splitlines(), delimiter="\t")
    cases = [case for case in table if case["algorithm"] == algorithm.replace("pagerank", "pr")]
    assert len(cases) == 4
    for case in cases:
        job = ["--ranks", ranks, "--provider", provider]
        output = hubwire("run", algorithm, *make_arguments(case, directory), *job).stdout
        actual = parse_values(output.splitlines()[1:])
        expected = parse_values((directory / case["expected"]).read_text().splitlines())
        if case["match"] == "equivalence":
            assert group_by_label(actual) == group_by_label(expected), case["input"]
        else:
            # The tolerance is that of Graphalytics' own validator.
            tolerance = 1e-4 if case["match"] == "epsilon" else 0
            assert actual == pytest.approx(expected, rel=tolerance, abs=0), case["input"]

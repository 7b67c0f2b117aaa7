"""Prepared graphs, GraphBuffers and checkpoints of format version 1 still open."""

import shutil
from pathlib import Path

import pytest

STORED = Path(__file__).parent / "stored"
# The stored graph, its rank count, and the arguments that read its source text.
GRAPHS = [
    ("prepared-1-directed", 1, ["hubs.csv"]),
    ("prepared-1-undirected", 2, ["hubs.csv", "--undirected"]),
    ("prepared-1-undirected", 1, ["hubs.csv", "--undirected"]),
    ("prepared-1-path", 1, ["path.csv", "--undirected"]),
    ("prepared-1-columns", 1, ["columns.csv", "--vertices", "columns-vertices.csv"]),
    ("graphbuffer-1-undirected.gb", 1, ["hubs.csv", "--undirected"]),
    ("graphbuffer-1-columns.gb", 1, ["columns.csv", "--vertices", "columns-vertices.csv"]),
]
CHECKPOINTS = {
    "bfs": "bfs --source 3",
    "cdlp": "cdlp",
    "kcore": "kcore",
    "lcc": "lcc",
    "pagerank": "pagerank",
    "pagerank-personalized": "pagerank --source 3 --weighted --damping 0.7 --tolerance 1e-9",
    "scc": "scc",
    "sssp": "sssp --source 3",
    "triangles": "triangles",
    "wcc": "wcc",
}


def parse_result(text):
    """Maps each vertex to its value: a float, or a name."""

    def parse_value(cell):
        return cell if cell.isalpha() else float(cell)

    rows = (line.split("\t") for line in text.splitlines()[1:])
    return {vertex: parse_value(value) for vertex, value in rows}


def approximate(result, **tolerance):
    return {
        vertex: value if isinstance(value, str) else pytest.approx(value, **tolerance)
        for vertex, value in result.items()
    }


@pytest.mark.parametrize(("graph", "ranks", "text_arguments"), GRAPHS)
def test_stored_graph_gives_the_results_of_its_text(hubwire, graph, ranks, text_arguments):
    def run_algorithm(*arguments):
        return parse_result(hubwire("run", *arguments, "--threads", 1, cwd=STORED).stdout)

    source = "ann" if "columns" in graph else "3"
    # Between them, these read every cached layout and the records.
    for name, *options in [
        ("pagerank", "--iterations", 5),
        ("pagerank", "--iterations", 5, "--weighted"),
        ("bfs", "--source", source),
        ("sssp", "--source", source),
        ("cdlp",),
        ("scc",),
        ("lcc",),
    ]:
        expected = run_algorithm(name, *text_arguments, *options, "--ranks", 1)
        actual = run_algorithm(name, graph, *options, "--ranks", ranks)
        assert actual == approximate(expected, rel=1e-12), name


def test_stored_graphbuffer_keeps_edge_and_vertex_columns(hubwire, tmp_path):
    graph = STORED / "graphbuffer-1-columns.gb"
    hubwire("convert", graph, "edges.csv", "--output-vertices", "vertices.csv", "--ranks", 1)
    for output, source in [("edges.csv", "columns.csv"), ("vertices.csv", "columns-vertices.csv")]:
        assert (tmp_path / output).read_bytes() == (STORED / source).read_bytes()


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("name", CHECKPOINTS)
def test_stored_checkpoint_resumes_to_the_uninterrupted_result(hubwire, tmp_path, name, ranks):
    shutil.copytree(STORED / f"checkpoint-1-{name}", tmp_path / "saved")
    algorithm, *options = CHECKPOINTS[name].split()
    arguments = ["run", algorithm, STORED / "hubs.csv", *options, "--threads", 1]
    expected = parse_result(hubwire(*arguments, "--ranks", 1).stdout)
    resumed = hubwire(*arguments, "--checkpoint", "saved", "--ranks", ranks)
    # PageRank stops at a residual of 1e-6, so two correct results can differ by that much.
    tolerance = 1e-5 if algorithm == "pagerank" else 1e-12
    assert parse_result(resumed.stdout) == approximate(expected, abs=tolerance)
    # On one rank, WCC has no rounds to skip and does not read the checkpoint.
    assert "resumed" in resumed.stderr or (name, ranks) == ("wcc", 1)

"""Every registered algorithm gives one result on every storage form and rank count."""

import json
import math
import random

import pytest

SOURCE = 5
REQUIRED_VALUES = {"count": 4, "real": 0.5}
EXTRA_OPTIONS = {
    "bfs": ["--predecessors"],
    "sssp": ["--predecessors"],
    "ppr": ["--source", SOURCE + 3 * 51],
    "katz": ["--alpha", 0.002],
    "walks": ["--length", 8, "--walks-per-vertex", 2, "--p", 0.5, "--q", 2],
    "distances": ["--source", SOURCE + 3 * 51],
}
# These reject a graph with a cycle, and so run on an acyclic one.
ACYCLIC_ALGORITHMS = {"toposort"}


def generate_edges():
    """A hub, cycles, a long path, a second component, duplicate edges and self-loops."""
    rng = random.Random(12)
    edges = [(0, vertex) if vertex % 3 else (vertex, 0) for vertex in range(1, 40)]
    edges += [(rng.randrange(1, 40), rng.randrange(1, 40)) for _ in range(50)]
    edges += [(vertex, vertex + 1) for vertex in range(39, 50)]
    edges += [(51, 52), (52, 53), (53, 51), (53, 54), (7, 7), (0, 1), (1, 0)]
    rng.shuffle(edges)
    return [(SOURCE + 3 * a, SOURCE + 3 * b, rng.randrange(1, 64) / 4) for a, b in edges]


def make_options(spec, is_weighted):
    """The options that the algorithm requires, and --weighted if it applies."""
    options = list(EXTRA_OPTIONS.get(spec["name"], []))
    if spec["sources"] == "always":
        options += ["--source", SOURCE]
    if spec["targets"] == "always":
        options += ["--target", SOURCE + 3 * 45]
    if is_weighted and spec["weights"] in ("if_given", "if_named"):
        options.append("--weighted")
    for option in spec["options"]:
        if option["required"]:
            value = REQUIRED_VALUES.get(option["type"]) or option["choices"][0]
            options += ["--" + option["name"].replace("_", "-"), value]
    return tuple(options)


def list_commands(specs, is_weighted, ranks):
    """Starting ranks is slow, so there algorithms with vertex rows and equal options share a run.

    A single-pass algorithm runs alone, because only then does it get unsorted views.
    """
    groups = {}
    for spec in specs:
        is_alone = ranks == 1 or spec["row_key"] != "vertex" or spec["single_pass"]
        key = (spec["name"] if is_alone else "", make_options(spec, is_weighted))
        groups.setdefault(key, []).append(spec["name"])
    return [(",".join(names), options) for (_, options), names in groups.items()]


def assert_same_table(actual, expected, description):
    """Compares two TSV texts cell by cell, allowing for floating-point rounding."""
    for row, expected_row in zip(actual.splitlines(), expected.splitlines(), strict=True):
        for cell, expected_cell in zip(row.split("\t"), expected_row.split("\t"), strict=True):
            assert cell == expected_cell or math.isclose(
                float(cell), float(expected_cell), rel_tol=1e-9, abs_tol=1e-12
            ), f"{description}: row {row!r}, expected {expected_row!r}"


@pytest.mark.parametrize("is_weighted", [False, True], ids=["unweighted", "weighted"])
@pytest.mark.parametrize("kind", ["directed", "undirected", "acyclic"])
def test_result_is_independent_of_storage_form(hubwire, tmp_path, kind, is_weighted):
    edges = generate_edges()
    specs = json.loads(hubwire("algorithms").stdout)
    specs = [spec for spec in specs if (spec["name"] in ACYCLIC_ALGORITHMS) == (kind == "acyclic")]
    assert specs
    if kind == "acyclic":
        edges = [(min(a, b), max(a, b), weight) for a, b, weight in edges if a != b]
    rows = [" ".join(map(str, edge[: 2 + is_weighted])) + "\n" for edge in edges]
    (tmp_path / "graph.txt").write_text("".join(rows))
    text = ["graph.txt", "--undirected" if kind == "undirected" else "--directed"]
    hubwire("convert", *text, "graph.gb", "--ranks", 1)
    for ranks in (1, 3):
        hubwire("prepare", *text, f"prepared-{ranks}", "--ranks", ranks, "--threads", 1)

    for ranks in (1, 3):
        for names, options in list_commands(specs, is_weighted, ranks):
            expected = hubwire("run", names, *text, *options, "--ranks", 1).stdout
            for graph in (text, ["graph.gb"], ["prepared-1"], ["prepared-3"]):
                result = hubwire("run", names, *graph, *options, "--ranks", ranks, "--threads", 1)
                assert_same_table(result.stdout, expected, f"{names}, {graph[0]}, {ranks} ranks")

"""The example of docs/cpp.md, which is built beside the command with the tests."""

import subprocess


def test_widest_path(hubwire_path, tmp_path):
    graph = tmp_path / "pipes.txt"
    graph.write_text("a b 5\nb c 3\na c 2\nc d 9\ne a 1\n")
    example = hubwire_path.parent / "examples" / "cpp" / "widest_path"
    output = subprocess.check_output([example, graph, "a", "2"], text=True)
    assert output == "vertex\tvalue\na\tinf\nb\t5\nc\t3\nd\t3\ne\t0\n"


def test_widest_path_uses_widest_parallel_edge(hubwire_path, tmp_path):
    graph = tmp_path / "pipes.txt"
    graph.write_text("a b 1\na b 7\na b 4\nb c 9\nb c 2\n")
    example = hubwire_path.parent / "examples" / "cpp" / "widest_path"
    output = subprocess.check_output([example, graph, "a", "2"], text=True)
    assert output == "vertex\tvalue\na\tinf\nb\t7\nc\t7\n"


def test_widest_path_on_unweighted_prepared_graph_uses_unit_weights(
    hubwire, hubwire_path, tmp_path
):
    (tmp_path / "pipes.txt").write_text("a b\nb c\n")
    hubwire("prepare", "pipes.txt", "prepared", "--ranks", 1)
    example = hubwire_path.parent / "examples" / "cpp" / "widest_path"
    output = subprocess.check_output([example, tmp_path / "prepared", "a", "1"], text=True)
    assert output == "vertex\tvalue\na\tinf\nb\t1\nc\t1\n"


def test_neighbor_degree_has_an_option_and_two_columns(hubwire_path, tmp_path):
    graph = tmp_path / "graph.txt"
    graph.write_text("1 2\n1 3\n1 4\n3 4\n")
    example = hubwire_path.parent / "examples" / "cpp" / "neighbor_degree"
    output = subprocess.check_output([example, graph, "2", "2"], text=True)
    assert output == "vertex\tvalue\tneighbor_count\n1\t2\t2\n2\t3\t1\n3\t2.5\t2\n4\t2.5\t2\n"

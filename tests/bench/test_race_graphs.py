from pathlib import Path

import pytest

from bench.graphs import get_or_create, open_graph


@pytest.fixture
def make_graph(tmp_path):
    def make(text, direction):
        (tmp_path / "in.wel").write_text(text)
        return open_graph(f"{tmp_path}/in.wel,{direction}", Path("unused"), tmp_path / "cache")

    return make


@pytest.mark.parametrize("max_id", [9, 10**15])
def test_import_drops_loops_duplicates_and_id_gaps_and_keeps_min_weight(make_graph, max_id):
    graph = make_graph(f"{max_id} 2 5\n4 4 1\n2 {max_id} 3\n2 7 8\n2 7 9\n", "directed")
    assert graph.get_text_path("integer").read_text() == "2 0 5\n0 2 3\n0 1 8\n"
    assert (graph.vertex_count, graph.edge_count, graph.has_dangling_vertices) == (3, 3, True)
    assert graph.to_undirected().get_text_path("none").read_text() == "2 0\n0 1\n"


def test_missing_weights_are_generated(make_graph):
    graph = make_graph("0 1 0.25\n1 2 0.5\n", "undirected")
    assert list(graph.load_weights("fractional")) == [0.25, 0.5]
    assert graph.load_weights("integer").min() >= 1


def test_sources_lie_in_the_largest_component(make_graph):
    graph = make_graph("0 1\n2 3\n3 4\n4 2\n4 5\n", "directed")
    assert {graph.get_source(trial) for trial in range(64)} == {2, 3, 4}


def test_modified_file_invalidates_cache(make_graph):
    assert make_graph("0 1\n", "undirected").edge_count == 1
    assert make_graph("0 1\n1 2\n", "undirected").edge_count == 2


def test_failed_conversion_is_not_cached(tmp_path):
    def write_and_fail(path):
        path.write_text("partial")
        raise OSError

    with pytest.raises(OSError):
        get_or_create(tmp_path / "file", write_and_fail)
    assert list(tmp_path.iterdir()) == []

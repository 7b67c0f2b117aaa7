"""Looking into results, converting them and writing them."""

import math
import sys
import types

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import hubwire as hw
from hubwire._ranks import progress

EDGES = [("<b>", "b"), ("c", "d"), ("d", "e"), ("x", "y")]


@pytest.fixture(scope="module", params=[1, 3])
def graph(request):
    with hw.from_edges(EDGES, ranks=request.param) as graph:
        yield graph


def test_lookup_finds_ids_and_rejects_others(graph):
    result = graph.bfs("c")
    assert (result["e"], result["x"]) == (2, math.inf)
    assert "d" in result and "dd" not in result and "z" not in result and 3 not in result
    with pytest.raises(KeyError):
        result["a"]


def test_repr_shows_rows_and_escapes_html(graph):
    result = graph.wcc()
    lines = [line.split() for line in repr(result).splitlines()]
    assert lines[1:4] == [["vertex", "value"], ["<b>", "<b>"], ["b", "<b>"]]
    assert "<td>&lt;b&gt;</td>" in result._repr_html_() and "<b>" not in result._repr_html_()


def test_large_string_result_passes_through_arrow():
    ids = [f"v{index:05}" for index in range(10_002)]
    result = hw.from_arrow({"source": ids[::2], "target": ids[1::2]}).wcc()
    assert (result["v00007"], result.get_members("v00006")) == ("v00006", ids[6:8])
    assert result.to_pandas().vertex.tolist() == result.vertices.tolist() == ids
    assert result.to_arrow().schema == hw.from_edges(EDGES).wcc().to_arrow().schema


def test_repr_of_long_result_is_truncated():
    lines = repr(hw.from_edges([(i, i + 1) for i in range(99)]).wcc()).splitlines()
    assert (lines[0], len(lines)) == ("<Result for 100 vertices>", 13)
    assert lines[-1].split() == ["...", "..."]


def test_labels_are_counted_largest_first(graph):
    result = graph.wcc()
    counts = result.count_labels()
    assert counts.to_arrow().to_pydict() == {"label": ["c", "<b>", "x"], "vertex_count": [3, 2, 2]}
    assert result.get_members("c") == ["c", "d", "e"]
    assert result.get_members("d") == result.get_members(5) == []


def test_arrow_polars_and_parquet_agree(graph, tmp_path):
    result = graph.bfs("c")
    expected = result.to_pandas().to_dict("list")
    result.to_parquet(tmp_path / "hops.parquet")
    assert pq.read_table(tmp_path / "hops.parquet").to_pydict() == expected
    assert pa.table(result).to_pydict() == expected
    assert result.to_polars().equals(pl.DataFrame(expected))
    assert [path.name for path in tmp_path.iterdir()] == ["hops.parquet"]


def test_changing_a_frame_does_not_change_the_graph():
    graph = hw.from_edges([(1, 2)])
    frame = graph.wcc().to_pandas()
    frame.loc[0, ["vertex", "value"]] = 7
    assert graph.wcc().to_dict() == {1: 1, 2: 1}


def test_writing_never_replaces_the_input(tmp_path):
    path = tmp_path / "edges.parquet"
    pq.write_table(pa.table({"source": [1], "target": [2]}), path)
    graph = hw.read(path)
    for write in (graph.wcc().to_parquet, lambda path: graph.wcc(output=path)):
        with pytest.raises(hw.InputError, match=r"edges\.parquet"):
            write(path)
    assert pq.read_table(path).column_names == ["source", "target"]


@pytest.mark.parametrize("rank_count", [1, 2])
def test_report_is_written_after_the_graph_is_closed(tmp_path, rank_count):
    with hw.from_edges(EDGES, ranks=rank_count) as graph:
        result = graph.run(["pagerank", "wcc"])
    result.write_report(tmp_path / "run.html")
    page = (tmp_path / "run.html").read_text()
    assert "&lt;b&gt;" in page and "pagerank" in page and "timeline" in page.lower()


def test_edge_rows_are_keyed_by_pairs():
    forest = hw.from_edges([(1, 2, 5.0), (2, 3, 1.0), (1, 3, 2.0)], directed=False).msf()
    assert forest.to_dict() == {(1, 3): 2, (2, 3): 1}
    assert (forest[2, 3], forest.top(1)) == (1, [((1, 3), 2)])


def test_drawing_colors_groups_and_keeps_text_literal(tmp_path):
    import matplotlib

    matplotlib.use("agg")
    graph = hw.from_edges([*EDGES, ("$\\bad{$", "y")])
    ax = graph.draw(graph.wcc(), path=tmp_path / "graph.png")
    colors = dict(
        zip(graph.get_vertices(), map(tuple, ax.collections[0].get_facecolor()), strict=True)
    )
    assert colors["c"] == colors["e"] != colors["x"] == colors["y"] != colors["b"]
    assert (tmp_path / "graph.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(hw.InputError, match="extract_subgraph"):
        hw.from_edges([(i, i + 1) for i in range(3000)]).draw()


class InterruptingDisplay:
    """Records what is shown, and acts as Ctrl-C once the computation is shown."""

    def __init__(self):
        self.texts = []

    def write(self, text):
        self.texts.append(text)
        if "computing" in text:
            raise KeyboardInterrupt

    def update(self, bundle, **options):
        self.write(bundle["text/plain"])
        return self

    def isatty(self):
        return True

    def flush(self):
        pass


def test_terminal_shows_and_erases_progress(graph, monkeypatch):
    terminal = InterruptingDisplay()
    monkeypatch.setattr(sys, "stderr", terminal)
    with pytest.raises(KeyboardInterrupt):
        graph.pagerank(iterations=10**9)
    shown = list(filter(None, terminal.texts))
    assert "computing" in shown[-2] and shown[-1] == "\r\033[K"
    assert len(graph.wcc()) == 7


def test_notebook_shows_progress(monkeypatch):
    cell = InterruptingDisplay()
    shell = types.SimpleNamespace(kernel=None)
    monkeypatch.setitem(sys.modules, "IPython", types.SimpleNamespace(get_ipython=lambda: shell))
    monkeypatch.setitem(sys.modules, "IPython.display", types.SimpleNamespace(display=cell.update))
    with pytest.raises(KeyboardInterrupt):
        hw.from_edges(EDGES).pagerank(iterations=10**9)
    assert "computing" in cell.texts[-1]


def test_progress_estimates_the_time_left(monkeypatch):
    times = iter([0, 1, 3])
    terminal = InterruptingDisplay()
    monkeypatch.setattr(progress, "time", types.SimpleNamespace(monotonic=lambda: next(times)))
    monkeypatch.setattr(sys, "stderr", terminal)
    display = progress.ProgressDisplay(is_quiet=False)
    display.update("reading", 10, 100)
    display.update("reading", 50, 100)
    assert "".join(terminal.texts).endswith(f"3 s  reading [{'#' * 15:30}] 50%, 2 s left")


def test_walks_are_a_matrix_padded_after_dead_ends():
    walks = hw.from_edges([(1, 2), (2, 3)]).walks(length=3, walks_per_vertex=1)
    assert walks.to_numpy().tolist() == [[1, 2, 3], [2, 3, -1], [3, -1, -1]]
    assert walks.to_dict() == {0: [1, 2, 3], 1: [2, 3], 2: [3]}
    cycle = hw.from_edges([("a", "b"), ("b", "a")]).walks(length=3, walks_per_vertex=1)
    assert cycle.to_numpy()[:, :3].tolist() == [["a", "b", "a"], ["b", "a", "b"]]


@pytest.mark.parametrize("rank_count", [1, 2])
@pytest.mark.parametrize("ids", [[-3, 0, 4], ["a", "b", "c"], [(0,), (1,), (2,)]], ids=str)
def test_predecessors_are_nullable_ids(ids, rank_count):
    table = {"source": ids[:2], "target": ids[1:]}
    result = hw.from_arrow(table, ranks=rank_count).bfs(ids[1], predecessors=True)
    assert result.to_dict("predecessor") == dict(zip(ids, [None, None, ids[1]], strict=True))
    assert result.to_pandas().predecessor.isna().tolist() == [True, True, False]

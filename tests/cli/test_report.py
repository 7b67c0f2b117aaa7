"""The page that --report writes."""

import json
import re
from html.parser import HTMLParser

import pytest


class Page(HTMLParser):
    """The tags and attributes used, and the cells' text of each table that has an id."""

    def __init__(self, path):
        super().__init__()
        self.names, self.tables, self.rows = set(), {}, None
        self.feed(path.read_text())

    def handle_starttag(self, tag, attrs):
        self.names |= {tag, *dict(attrs)}
        if tag == "table":
            self.rows = self.tables[dict(attrs)["id"]] = []
        elif tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.rows[-1].append("")

    def handle_endtag(self, tag):
        if tag == "table":
            self.rows = None

    def handle_data(self, data):
        if self.rows:
            self.rows[-1][-1] += data.strip("\n")

    def get_counts(self, table):
        return {row[0]: int(row[1].replace(",", "")) for row in self.tables[table][1:]}


@pytest.fixture
def make_report(hubwire, tmp_path):
    def run(algorithm, edges, *options, name="graph.tsv"):
        (tmp_path / name).write_text("".join("\t".join(map(str, edge)) + "\n" for edge in edges))
        hubwire("run", algorithm, name, "--no-header", "--report", "run.html", *options)
        return Page(tmp_path / "run.html")

    return run


def test_values_and_degrees_are_counted_over_all_ranks(make_report):
    edges = [(0, leaf) for leaf in range(1, 101)] + [(100, 101), (200, 201)]
    page = make_report(
        "bfs", edges, "--source", 0, "--ranks", 3, "--placement", "hash", "-o", "none"
    )
    assert page.get_counts("values") == {"0": 1, "1": 100, "2": 1, "unreachable": 2}
    degrees = {bin_range: count for bin_range, count in page.get_counts("degrees").items() if count}
    assert degrees == {"1": 102, "2 \N{EN DASH} 3": 1, "64 \N{EN DASH} 127": 1}
    assert page.tables["top"][1:4] == [["101", "2", "1"], ["1", "1", "1"], ["2", "1", "1"]]
    assert len(page.tables["top"]) == 21


def test_labels_are_reported_as_groups(make_report):
    edges = [("b", "c"), ("c", "d"), ("a", "z"), ("x", "y")]
    page = make_report("wcc", edges, "--ranks", 2, "--placement", "hash")
    assert page.tables["top"][1:] == [["b", "3"], ["a", "2"], ["x", "2"]]
    assert page.get_counts("values") == {"2": 2, "3": 1}


@pytest.mark.parametrize(
    "weights",
    [[0, 0], [0.1, 0.3], [5e-324, 1.7e308], [1e300, 1e300], [*[1e-9] * 50, 1e9], [*[1] * 50, 1e30]],
)
def test_histogram_bin_count_is_bounded(make_report, weights):
    page = make_report(
        "sssp", [(0, i + 1, weight) for i, weight in enumerate(weights)], "--source", 0
    )
    assert sum(page.get_counts("values").values()) == len(weights) + 1
    assert len(page.tables["values"]) <= 24


def test_ids_are_html_escaped(make_report):
    names = ["<script>alert(1)</script>", "</table><img src=x>", "a&amp;b", '\'x" onclick="y']
    page = make_report("pagerank", [(name, "hub") for name in names], name="<img src=x>.tsv")
    assert {row[0] for row in page.tables["top"][1:]} == {*names, "hub"}
    assert not page.names & {"script", "img", "link", "src", "href", "onclick"}


def test_traffic_matches_stats_and_page_size_is_bounded(make_report, tmp_path):
    ring = [(vertex, (vertex + 1) % 500) for vertex in range(500)]
    options = ["--iterations", 2000, "--ranks", 2, "--placement", "hash", "--stats", "stats.json"]
    page = make_report("pagerank", ring, *options)
    units = {"B": 1, "kB": 1e3, "MB": 1e6}
    cells = [cell.split() for row in page.tables["traffic"][1:] for cell in row[1:] if cell]
    bytes_sent = json.loads((tmp_path / "stats.json").read_text())["bytes_sent"]
    assert sum(float(amount) * units[unit] for amount, unit in cells) == pytest.approx(
        bytes_sent, 0.01
    )
    for row in page.tables["timeline"][1:3]:
        assert sum(int(percentage.rstrip("%")) for percentage in row[2:]) == pytest.approx(
            100, abs=2
        )
    assert (tmp_path / "run.html").stat().st_size < 20_000


def test_edgeless_graph_has_finite_report(hubwire, tmp_path):
    (tmp_path / "graph.mtx").write_text("%%MatrixMarket matrix coordinate pattern general\n0 0 0\n")
    hubwire("run", "kcore", "graph.mtx", "--report", "run.html")
    assert Page(tmp_path / "run.html").get_counts("values") == {}
    assert not re.search(r"\b(nan|inf)\b", (tmp_path / "run.html").read_text())


def test_report_path_equal_to_input_is_rejected(hubwire, tmp_path):
    (tmp_path / "graph.txt").write_text("1 2\n")
    hubwire("run", "wcc", "graph.txt", "--report", "graph.txt", status=2)
    assert (tmp_path / "graph.txt").read_text() == "1 2\n"


def test_each_algorithm_gets_its_own_tables(make_report):
    page = make_report("wcc,kcore", [(1, 2), (2, 3), (3, 1), (4, 5)], "--ranks", 2)
    assert page.tables["top"][1:] == [["1", "3"], ["4", "2"]]
    assert page.get_counts("values-2") == {"1": 2, "2": 3}


def test_edge_rows_show_both_endpoints_and_negative_values(make_report):
    page = make_report("msf", [("a", "b", -2), ("b", "c", -1), ("a", "c", 5)], "--undirected")
    assert page.tables["top"] == [["Source", "Target", "Value"], ["b", "c", "-1"], ["a", "b", "-2"]]
    assert page.get_counts("values") == {"-2": 1, "-1": 1}


def test_top_option_keeps_degrees_of_selected_rows(make_report):
    page = make_report("pagerank", [(1, 9), (2, 9), (3, 9), (3, 4)], "--top", 1, "--ranks", 2)
    assert [[row[0], row[2]] for row in page.tables["top"][1:]] == [["9", "3"]]

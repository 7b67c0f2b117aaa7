"""Graphs large enough for the strategies that small ones never use, checked against SciPy.

Those are push-pull delta-stepping, multi-threaded BFS levels and rounds, tiles in several row
blocks, column blocks and column panels, ELL rows, and the reordering of a graph without locality.
"""

import json

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import csv
from scipy import sparse
from scipy.sparse import csgraph


def shuffle_ids(rows):
    ids = np.random.default_rng(1).permutation(rows[:, :2].max() + 1)
    return np.column_stack([ids[rows[:, :2]], rows[:, 2]])


def add_shortcuts(rows, stride):
    """Adds an edge for every `stride`-th one, so that some neighbor lists exceed the ELL width."""
    return np.vstack([rows, rows[::stride] + np.array([0, 2, 0])])


def add_reverse_edges(rows):
    return np.vstack([rows, np.delete(rows, np.s_[::7], axis=0)[::-1, [1, 0, 2]]])


GRAPHS = {
    "hubs": ("kronecker", 16, False, np.asarray),
    "directed hubs": ("kronecker", 15, True, np.asarray),
    "no hubs": ("uniform", 14, False, np.asarray),
    "high diameter": ("grid", 19, False, lambda rows: add_shortcuts(rows, 50)),
    "high diameter, shuffled": ("grid", 18, False, shuffle_ids),
    "high diameter, long lists": ("grid", 16, False, lambda rows: add_shortcuts(rows, 1)),
    "high diameter, directed": ("grid", 16, True, add_reverse_edges),
}


def build_matrix(rows, directed):
    """The ids that occur, and the matrix of minimum-weight edges between them."""
    ids, endpoints = np.unique(rows[:, :2], return_inverse=True)
    arcs = np.column_stack([endpoints.reshape(-1, 2), rows[:, 2]])
    if not directed:
        arcs = np.vstack([arcs, arcs[:, [1, 0, 2]]])
    keys = np.sort((arcs[:, 0] * len(ids) + arcs[:, 1]) * 256 + arcs[:, 2])
    keys = keys[np.diff(keys // 256, prepend=-1) > 0]
    sources, targets = (endpoint.astype(np.int32) for endpoint in np.divmod(keys // 256, len(ids)))
    return ids, sparse.csr_array((keys % 256.0, (sources, targets)), shape=(len(ids), len(ids)))


def write_rows(path, rows):
    table = pa.table({str(index): column for index, column in enumerate(rows.T)})
    csv.write_csv(table, path, csv.WriteOptions(include_header=False, delimiter=" "))


def read_result(path):
    table = csv.read_csv(path, parse_options=csv.ParseOptions(delimiter="\t"))
    return [column.to_numpy() for column in table.columns]


def compute_pagerank(matrix, round_count):
    degrees = np.diff(matrix.indptr)
    ranks = np.full(len(degrees), 1 / len(degrees))
    for _ in range(round_count):
        teleport = (0.15 + 0.85 * ranks[degrees == 0].sum()) / len(ranks)
        ranks = teleport + 0.85 * (matrix.sign().T @ (ranks / np.maximum(degrees, 1)))
    return ranks


@pytest.mark.parametrize("graph", GRAPHS)
def test_large_graph_results_agree_with_scipy(hubwire, tmp_path, graph):
    kind, scale, directed, transform_rows = GRAPHS[graph]
    hubwire("generate", kind, "graph.txt", "--scale", scale, "--weighted")
    rows = transform_rows(np.loadtxt(tmp_path / "graph.txt", dtype=np.int64))
    write_rows(tmp_path / "graph.txt", rows)
    ids, matrix = build_matrix(rows, directed)
    source = np.flatnonzero(np.diff(matrix.indptr) >= 4)[-1]
    components = csgraph.connected_components(matrix, connection="weak")[1]
    expected = {
        ("pagerank", "--iterations", 3): compute_pagerank(matrix, 3),
        ("bfs", "--source", ids[source]): csgraph.dijkstra(matrix, indices=source, unweighted=True),
        ("sssp", "--source", ids[source]): csgraph.dijkstra(matrix, indices=source),
        ("wcc",): ids[np.unique(components, return_index=True)[1]][components],
    }
    edge_count = matrix.nnz if directed else sparse.triu(matrix).nnz
    files = ["graph.txt", "--output", "result.tsv", "--stats", "stats.json"]
    files.append("--directed" if directed else "--undirected")
    for (algorithm, *options), values in expected.items():
        for job in (["--threads", 3], ["--ranks", 2, "--threads", 2]):
            hubwire("run", algorithm, *files, *options, *job)
            actual_ids, actual_values = read_result(tmp_path / "result.tsv")
            np.testing.assert_array_equal(actual_ids, ids)
            np.testing.assert_allclose(
                actual_values, values, rtol=1e-11, err_msg=f"{algorithm} {job}"
            )
            assert json.loads((tmp_path / "stats.json").read_text())["edges"] == edge_count


def test_pagerank_over_several_column_panels_agrees_with_scipy(hubwire, tmp_path):
    size = 2_200_000
    targets = np.random.default_rng(1).integers(size, size=size)
    write_rows(tmp_path / "graph.txt", np.column_stack([np.arange(size), targets]))
    hubwire("run", "pagerank", "graph.txt", "--directed", "--iterations", 2, "--output", "r.tsv")
    matrix = sparse.csr_array((np.ones(size), targets, np.arange(size + 1)), shape=(size, size))
    np.testing.assert_allclose(
        read_result(tmp_path / "r.tsv")[1], compute_pagerank(matrix, 2), rtol=1e-11
    )

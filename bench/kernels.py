"""The table of computations that can be timed."""

from dataclasses import dataclass, replace
from typing import Literal

from bench.answers import Comparison, Statistic
from bench.graphs import Weights

ITERATION_COUNT = 10
"""Of fixed-length PageRank and of label propagation."""
TOLERANCE = 1e-6
TOP_COUNT = 20
WALK_LENGTH = 20
MAX_CYCLE_LENGTH = 3


@dataclass(frozen=True)
class Kernel:
    name: str
    algorithm: str
    relative_cost: int
    """Approximate, in breadth-first searches."""
    options: str = ""
    """For `hubwire run`. `{name}` is replaced by the trial's parameter of that name."""
    comparison: Comparison = "exact"
    statistic: Statistic | None = None
    """If the result does not have one row per vertex, the statistic that is compared."""
    value_column: int = 1
    weights: Weights = "none"
    graph_form: Literal["any", "undirected", "directed", "acyclic"] = "any"
    scope: Literal["compute", "job", "text"] = "compute"
    """What is timed: the computation, file to answer in memory, or file to written result."""

    @property
    def to_tolerance(self) -> bool:
        return "--tolerance" in self.options


def _make_undirected_kernel(
    name: str, relative_cost: int, options: str = "", comparison: Comparison = "exact"
) -> Kernel:
    algorithm = name.partition("-")[0]
    return Kernel(name, algorithm, relative_cost, options, comparison, graph_form="undirected")


def _make_row_kernel(
    name: str, relative_cost: int, options: str, statistic: Statistic, weights: Weights = "none"
) -> Kernel:
    """A kernel whose rows are edges, pairs or steps, with the value in the third column."""
    kernel = _make_undirected_kernel(name, relative_cost, options)
    return replace(kernel, statistic=statistic, value_column=2, weights=weights)


_SOURCE = "--source {source}"
_SOURCES = "--sources {sources}"
_ITERATIONS = f"--iterations {ITERATION_COUNT}"
_TOLERANCE = f"--tolerance {TOLERANCE}"

_PAGERANK = Kernel("pagerank", "pagerank", 10, _ITERATIONS, "rounded")
_PAGERANK_TO_TOLERANCE = Kernel("pagerank-tolerance", "pagerank", 50, _TOLERANCE, "proportional")
_BFS = Kernel("bfs", "bfs", 1, _SOURCE)
_WCC = Kernel("wcc", "wcc", 1, comparison="partition")

KERNELS = {
    kernel.name: kernel
    for kernel in (
        _PAGERANK,
        _PAGERANK_TO_TOLERANCE,
        _BFS,
        Kernel("sssp", "sssp", 5, _SOURCE, "rounded", weights="integer"),
        Kernel("sssp-fractional", "sssp", 5, _SOURCE, "rounded", weights="fractional"),
        _WCC,
        Kernel("cdlp", "cdlp", 50, _ITERATIONS),
        Kernel("lcc", "lcc", 50, comparison="rounded"),
        _make_undirected_kernel("triangles", 50),
        _make_undirected_kernel("kcore", 10),
        Kernel("scc", "scc", 10, comparison="partition", graph_form="directed"),
        replace(_PAGERANK, name="text-pagerank", scope="text"),
        replace(_BFS, name="text-bfs", scope="text"),
        replace(_PAGERANK_TO_TOLERANCE, name="job-pagerank", scope="job"),
        replace(_BFS, name="job-bfs", scope="job"),
        replace(_WCC, name="job-wcc", scope="job"),
        _make_undirected_kernel("degree", 1),
        _make_undirected_kernel("leiden", 500, comparison="modularity"),
        _make_undirected_kernel("louvain", 500, comparison="modularity"),
        _make_undirected_kernel("betweenness-64", 500, _SOURCES, "proportional"),
        _make_undirected_kernel("betweenness", 100_000, comparison="proportional"),
        _make_undirected_kernel("closeness", 100_000, comparison="proportional"),
        _make_undirected_kernel("harmonic", 100_000, comparison="proportional"),
        _make_undirected_kernel("eigenvector", 100, "--tolerance 1e-9", "proportional"),
        _make_undirected_kernel("katz", 50, "--tolerance 1e-9 --alpha {alpha}", "proportional"),
        Kernel("hits", "hits", 200, "--tolerance 1e-9", "proportional", graph_form="directed"),
        Kernel("toposort", "toposort", 10, graph_form="acyclic"),
        Kernel(
            "path",
            "path",
            1,
            f"{_SOURCE} --target {{target}}",
            statistic="highest",
            weights="integer",
        ),
        _make_row_kernel("distances", 64, f"{_SOURCES} --targets {{sources}}", "total"),
        _make_row_kernel("ppr", 3000, f"{_SOURCES} --top {TOP_COUNT} {_TOLERANCE}", "sum"),
        _make_row_kernel("similarity", 200, "--metric jaccard --pairs {pairs}", "sum"),
        _make_row_kernel("walks", 100, f"--length {WALK_LENGTH} --walks-per-vertex 1", "rows"),
        _make_row_kernel("msf", 20, "", "total", "integer"),
        replace(
            _make_row_kernel("cycles", 500, f"--max-length {MAX_CYCLE_LENGTH}", "rows"),
            graph_form="directed",
        ),
    )
}

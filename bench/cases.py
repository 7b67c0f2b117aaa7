"""A benchmark case: a kernel, on a graph, with some ranks and threads."""

from dataclasses import dataclass
from pathlib import Path

from bench.graphs import Graph
from bench.kernels import Kernel

MIN_KERNEL_REPEAT_COUNT = 2
"""A single `bfs` or `wcc` builds no sorted view, which moves work into the kernel."""


@dataclass(frozen=True)
class RunShape:
    ranks: int
    threads: int

    @staticmethod
    def parse(text: str) -> "RunShape":
        ranks, threads = map(int, text.split("x"))
        if min(ranks, threads) < 1:
            raise ValueError(f"ranks and threads must be at least 1, not {text!r}")
        return RunShape(ranks, threads)

    @property
    def core_count(self) -> int:
        return self.ranks * self.threads

    def __str__(self) -> str:
        return f"{self.ranks}x{self.threads}"


@dataclass(frozen=True)
class BenchmarkCase:
    graph: Graph
    kernel: Kernel
    shape: RunShape

    @property
    def text_path(self) -> Path:
        return self.graph.get_text_path(self.kernel.weights)

    @property
    def repeat_count(self) -> int:
        """Computations per process: several if one is too short to time."""
        if self.kernel.scope != "compute":
            return 1
        affordable_count = 200_000_000 // (self.graph.edge_count * self.kernel.relative_cost)
        return max(
            MIN_KERNEL_REPEAT_COUNT if self.kernel.algorithm in ("bfs", "wcc") else 1,
            min(9, affordable_count),
        )

    def __str__(self) -> str:
        return f"{self.graph.name} {self.kernel.name} {self.shape}"


def make_case(graph: Graph, kernel: Kernel, shape: RunShape) -> BenchmarkCase:
    """Converts `graph` to the form that `kernel` requires."""
    if kernel.graph_form == "undirected":
        graph = graph.to_undirected()
    elif kernel.graph_form == "acyclic":
        graph = graph.to_acyclic()
    return BenchmarkCase(graph, kernel, shape)

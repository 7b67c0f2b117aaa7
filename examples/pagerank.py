"""PageRank with a named tuple for a value, and a helper method.

A vertex without out-edges drops its rank here, where the built-in spreads it over all vertices.
"""

from typing import Any, NamedTuple

import hubwire as hw


class Page(NamedTuple):
    rank: float
    links: int


class PageRank(hw.PregelX):
    def __init__(self, vertices: int, rounds: int, damping: float = 0.85) -> None:
        self.vertices = vertices
        self.rounds = rounds
        self.damping = damping

    def damped(self, received: float) -> float:
        return (1 - self.damping) / self.vertices + self.damping * received

    def init_vertex(self, id: Any, out_degree: int, record: Any) -> Page:
        return Page(1 / self.vertices, out_degree)

    def empty_message(self) -> float:
        return 0.0

    def merge_messages(self, a: float, b: float) -> float:
        return a + b

    def vertex_compute(self, value: Page, message: float, iteration: int) -> tuple[Page, bool]:
        if iteration > 1:
            value = value._replace(rank=self.damped(message))
        return value, iteration <= self.rounds

    def emit_message(self, source: Any, target: Any, value: Page, edge: Any) -> tuple[bool, float]:
        return True, value.rank / value.links


if __name__ == "__main__":
    graph = hw.from_arrow({"source": ["a", "b", "c", "c"], "target": ["b", "c", "a", "b"]})
    result = hw.pregelX(graph, PageRank(graph.vertex_count, rounds=30), compile=True)
    print("compiled:", result.compiled)
    print(result.top(1))

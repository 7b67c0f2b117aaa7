"""Distances from one vertex. Numeric programs like this one are compiled as they stand."""

import math
from typing import Any

import hubwire as hw


class Distance(hw.PregelX):
    def __init__(self, source: Any) -> None:
        self.source = source

    def init_vertex(self, id: Any, out_degree: int, record: Any) -> float:
        return 0.0 if id == self.source else math.inf

    def empty_message(self) -> float:
        return math.inf

    def merge_messages(self, a: float, b: float) -> float:
        return min(a, b)

    def vertex_compute(self, value: float, message: float, iteration: int) -> tuple[float, bool]:
        return min(value, message), message < value or (iteration == 1 and value == 0.0)

    def emit_message(self, source: Any, target: Any, value: float, edge: Any) -> tuple[bool, float]:
        return True, value + edge.weight


if __name__ == "__main__":
    roads = {"from": [1, 1, 2, 3], "to": [2, 3, 4, 4], "weight": [7, 2, 1, 3]}
    result = hw.pregelX(hw.from_arrow(roads), Distance(1), ranks=2)
    print(result.to_dict())

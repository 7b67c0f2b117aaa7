"""Label spreading, with a NumPy vector of class scores in each value and message."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import hubwire as hw

Vector = NDArray[np.float64]


class Belief(NamedTuple):
    label: int
    scores: Vector
    prior: Vector
    degree: int


class LabelSpreading(hw.PregelX):
    """`seeds` maps some vertices of an undirected graph to their classes."""

    def __init__(
        self, seeds: dict[Any, int], class_count: int, iterations: int, alpha: float = 0.8
    ) -> None:
        self.seeds = seeds
        self.class_count = class_count
        self.iterations = iterations
        self.alpha = alpha

    def init_vertex(self, id: Any, out_degree: int, record: Any) -> Belief:
        prior = np.zeros(self.class_count)
        if id in self.seeds:
            prior[self.seeds[id]] = 1.0
        return Belief(int(prior.argmax()), prior, prior, max(out_degree, 1))

    def empty_message(self) -> Vector:
        return np.zeros(self.class_count)

    def merge_messages(self, a: Vector, b: Vector) -> Vector:
        a += b
        return a

    def vertex_compute(self, value: Belief, message: Vector, iteration: int) -> tuple[Belief, bool]:
        if iteration > 1:
            scores = self.alpha * message / np.sqrt(value.degree) + (1 - self.alpha) * value.prior
            value = value._replace(label=int(scores.argmax()), scores=scores)
        return value, iteration <= self.iterations

    def emit_message(
        self, source: Any, target: Any, value: Belief, edge: Any
    ) -> tuple[bool, Vector]:
        return True, value.scores / np.sqrt(value.degree)


if __name__ == "__main__":
    path = hw.from_arrow({"source": [1, 2, 3], "target": [2, 3, 4]}, directed=False)
    result = hw.pregelX(path, LabelSpreading({1: 0, 4: 15}, 16, iterations=20), compile=True)
    print("compiled:", result.compiled)
    print({vertex: belief.label for vertex, belief in result.to_dict().items()})

"""Programs and graphs that several tests use."""

import numpy as np

import hubwire as hw


class Components(hw.PregelX):
    def init_vertex(self, id, out_degree, record):
        return id

    def empty_message(self):
        return None

    def merge_messages(self, a, b):
        return b if a is None or b < a else a

    def vertex_compute(self, value, message, iteration):
        if message is not None and message < value:
            return message, True
        return value, iteration == 1

    def emit_message(self, source, target, value, edge):
        return True, value


class Formula(hw.PregelX):
    """Gives each vertex `formula(id, record)`, and stops."""

    def __init__(self, formula):
        self.formula = formula

    def init_vertex(self, id, out_degree, record):
        return self.formula(id, record)

    def empty_message(self):
        return 0

    def merge_messages(self, a, b):
        return a + b

    def vertex_compute(self, value, message, iteration):
        return value, False

    def emit_message(self, source, target, value, edge):
        return False, 0


def random_edges(vertices, edges, seed=1):
    """Distinct pairs without loops, so that built-ins and programs see the same graph."""
    rng = np.random.default_rng(seed)
    pairs = np.unique(np.sort(rng.integers(0, vertices, (edges, 2)), axis=1), axis=0)
    pairs = rng.permuted(pairs[pairs[:, 0] != pairs[:, 1]], axis=1)
    weights = rng.integers(1, 20, len(pairs)) / 4
    return {"source": pairs[:, 0], "target": pairs[:, 1], "weight": weights}

"""Programs with the optional members, and dense-matrix references for every engine."""

import numpy as np
import pytest

import hubwire as hw
from examples.hits import Hits
from examples.label_spreading import LabelSpreading

VERTEX_COUNT = 40
CLASS_COUNT = 16
SEEDS = {2 * label: label for label in range(CLASS_COUNT)}


def generate_edges():
    """A ring that touches every vertex, and random edges with duplicates and self-loops."""
    rng = np.random.default_rng(7)
    ring = np.arange(VERTEX_COUNT)
    sources = np.concatenate([ring, [3, 5, 5], rng.integers(0, VERTEX_COUNT, 300)])
    targets = np.concatenate([np.roll(ring, 1), [3, 9, 9], rng.integers(0, VERTEX_COUNT, 300)])
    return {"source": sources, "target": targets, "weight": rng.integers(1, 9, len(sources)) / 2}


EDGES = generate_edges()


def build_adjacency_matrix(weights):
    matrix = np.zeros((VERTEX_COUNT, VERTEX_COUNT))
    np.add.at(matrix, (EDGES["source"], EDGES["target"]), weights)
    return matrix


def check_hits(run_program, tolerance):
    """The scores and the iteration count equal those of a power iteration."""
    matrix = build_adjacency_matrix(EDGES["weight"])
    hubs = authorities = np.ones(VERTEX_COUNT)
    iteration_count, change = 1, np.inf
    while change >= tolerance:
        previous = hubs, authorities
        hubs, authorities = matrix @ authorities / authorities.sum(), hubs @ matrix / hubs.sum()
        change = np.abs(np.subtract((hubs, authorities), previous)).sum()
        iteration_count += 1
    result = run_program(hw.from_arrow(EDGES), Hits(tolerance))
    assert (result.converged, result.iterations) == (True, iteration_count)
    assert result.to_numpy()["hub"] == pytest.approx(hubs, rel=1e-10)
    assert result.to_numpy()["authority"] == pytest.approx(authorities, rel=1e-10)
    return result


def compute_label_scores(iterations):
    matrix = build_adjacency_matrix(1)
    matrix = matrix + matrix.T - np.diag(matrix.diagonal())
    scale = matrix.sum(axis=1) ** -0.5
    scores = prior = np.zeros((VERTEX_COUNT, CLASS_COUNT))
    prior[list(SEEDS), list(SEEDS.values())] = 1
    for _ in range(iterations):
        scores = 0.8 * (scale[:, None] * matrix * scale) @ scores + 0.2 * prior
    return scores


def check_label_spreading(run_program, iterations):
    program = LabelSpreading(SEEDS, CLASS_COUNT, iterations)
    result = run_program(hw.from_arrow(EDGES, directed=False), program)
    scores = np.stack([belief.scores for belief in result.to_dict().values()])
    assert scores == pytest.approx(compute_label_scores(iterations), rel=1e-10)
    assert result.to_numpy()["label"].tolist() == scores.argmax(axis=1).tolist()
    return result


class SenderSums(hw.PregelX):
    """Each value is the out-degree, and the sums of the senders' ids by `edge.is_reversed`."""

    def __init__(self, message_direction):
        self.message_direction = message_direction

    def init_vertex(self, id, out_degree, record):
        return out_degree, 0, 0

    def empty_message(self):
        return 0, 0

    def merge_messages(self, a, b):
        return a[0] + b[0], a[1] + b[1]

    def vertex_compute(self, value, message, iteration):
        return (value[0], message[0], message[1]), iteration == 1

    def emit_message(self, source, target, value, edge):
        return True, (0, source) if edge.is_reversed else (source, 0)


def check_message_direction(run_program, graph, direction):
    """`graph` has EDGES."""
    matrix, ids = build_adjacency_matrix(1), np.arange(VERTEX_COUNT)
    has_forward, has_reverse = direction != "in", direction != "out"
    if not graph.directed:
        matrix = matrix + matrix.T - np.diag(matrix.diagonal())
        has_forward, has_reverse = True, False
    expected = zip(
        matrix.sum(axis=1), ids @ matrix * has_forward, matrix @ ids * has_reverse, strict=True
    )
    result = run_program(graph, SenderSums(direction))
    assert result.to_dict() == dict(enumerate(expected))
    return result

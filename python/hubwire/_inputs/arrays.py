"""Graphs from arrays of vertex indices, which need neither pyarrow nor the column resolver."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from hubwire._graph import Graph, GraphInput
from hubwire._ids import IdMap
from hubwire._ranks.backend import GraphBackend
from hubwire._ranks.config import LaunchConfig
from hubwire._ranks.session import MemoryInput


def from_index_arrays(
    sources: NDArray[np.uint32],
    targets: NDArray[np.uint32],
    weights: NDArray[np.float64] | None,
    vertex_count: int,
    directed: bool,
) -> Graph:
    """The arrays have one length, and the vertices are 0 to `vertex_count` - 1."""
    memory_input = MemoryInput((sources, targets, weights, vertex_count, directed))
    backend = GraphBackend.load({}, LaunchConfig(), memory_input)
    return Graph(backend, {}, GraphInput(IdMap()))

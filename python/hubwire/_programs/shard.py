"""The part of a graph that one interpreter owns, on any engine."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Arcs(NamedTuple):
    """Parallel arrays. Messages travel from `sources` to `targets`."""

    sources: NDArray[Any]
    targets: NDArray[Any]
    record_indexes: NDArray[Any]
    is_reversed: NDArray[Any]

    @staticmethod
    def from_records(
        sources: NDArray[Any], targets: NDArray[Any], is_directed: bool, direction: str
    ) -> Arcs:
        """An undirected record makes two arcs in every direction, unless it is a self-loop."""
        endpoints = np.stack([sources, targets], axis=1)
        is_kept = np.empty(endpoints.shape, bool)
        is_kept[:, 0] = direction != "in" or not is_directed
        is_kept[:, 1] = direction != "out" if is_directed else sources != targets
        indexes, flat = np.flatnonzero(is_kept), endpoints.ravel()
        is_reversed = (indexes & 1 != 0) & is_directed
        return Arcs(flat[indexes], flat[indexes ^ 1], indexes >> 1, is_reversed)

    def take(self, indexes: NDArray[Any]) -> Arcs:
        return Arcs(*(array[indexes] for array in self))


class Shard(NamedTuple):
    """Some vertices and their arcs. All vertices, including remote targets, are indexed from 0."""

    #: By vertex: the user's id, the runner that owns it, and its key on that runner.
    ids: NDArray[Any]
    runners: NDArray[Any]
    keys: NDArray[Any]
    #: The vertices that this runner owns. Their keys are ascending.
    owned: range
    #: By owned vertex.
    out_degrees: NDArray[Any]
    vertex_columns: Mapping[str, NDArray[Any]]
    arcs: Arcs
    edge_columns: Mapping[str, NDArray[Any]]

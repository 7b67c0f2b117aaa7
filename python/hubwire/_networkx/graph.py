"""A NetworkX graph with its conversions to engine graphs."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from hubwire import _core
from hubwire._graph import Graph
from hubwire._inputs.arrays import from_index_arrays
from hubwire._networkx.registry import require


class EdgeArrays(NamedTuple):
    """The edges in the order of `G.edges`, with each node as its index in `list(G)`."""

    sources: NDArray[np.uint32]
    targets: NDArray[np.uint32]
    #: 1 for an edge without the attribute.
    weights: NDArray[np.float64]
    has_integer_weights: bool


class BackendGraph:
    """Converts on first use for each weight attribute. NetworkX caches it until `G` changes."""

    __networkx_backend__ = "hubwire"

    def __init__(self, original: Any) -> None:
        self.original = original
        self._edges: dict[Hashable, EdgeArrays] = {}
        self._graphs: dict[tuple[Hashable, bool, bool], Graph] = {}

    def __reduce__(self) -> Any:
        # Pickling or deep-copying a NetworkX graph includes its cache.
        return BackendGraph, (self.original,)

    def __len__(self) -> int:
        return len(self.original)

    def is_directed(self) -> bool:
        return bool(self.original.is_directed())

    def is_multigraph(self) -> bool:
        return bool(self.original.is_multigraph())

    @cached_property
    def nodes(self) -> list[Any]:
        return list(self.original)

    @cached_property
    def indices(self) -> dict[Any, int]:
        return dict(zip(self.nodes, range(len(self.nodes)), strict=True))

    def get_edges(self, weight: Hashable = None) -> EdgeArrays:
        require(not callable(weight), "an attribute name as the weight, not a function")
        if weight not in self._edges:
            arguments = (self.indices, weight, self.is_directed(), self.is_multigraph())
            arrays = None
            if type(self.original._adj) is dict:
                arrays = _core.read_adjacency(self.original._adj, *arguments)
            arrays = arrays or _core.read_adjacency(self._copy_adjacency(), *arguments)
            require(arrays is not None, "weights that are floats, or integers up to 2^53")
            assert arrays is not None
            self._edges[weight] = EdgeArrays(*arrays)
        return self._edges[weight]

    def _copy_adjacency(self) -> dict[Any, dict[Any, Any]]:
        """Views and subclasses use other mappings than `dict`."""
        copy_edge = (
            (lambda keys: {k: dict(keys[k]) for k in keys}) if self.is_multigraph() else dict
        )
        adjacency = self.original._adj
        return {u: {v: copy_edge(data) for v, data in adjacency[u].items()} for u in self.nodes}

    def get_graph(
        self, weight: Hashable = None, *, reverse: bool = False, count_parallel: bool = False
    ) -> Graph:
        """An engine graph on the node indices, weighted only if some weight is not 1.

        With `count_parallel` a multigraph is always weighted, so that parallel edges add up.
        """
        key = (weight, reverse and self.is_directed(), count_parallel and self.is_multigraph())
        if key not in self._graphs:
            sources, targets, weights, _ = self.get_edges(weight)
            require(((weights >= 0) & (weights < np.inf)).all(), "finite, non-negative weights")
            if key[1]:
                sources, targets = targets, sources
            is_weighted = key[2] or (weights != 1).any()
            self._graphs[key] = from_index_arrays(
                sources, targets, weights if is_weighted else None, len(self), self.is_directed()
            )
        return self._graphs[key]

    def has_self_loops(self) -> bool:
        return any(node in neighbors for node, neighbors in self.original._adj.items())

    def get_index(self, node: Any, message: str, error: type[Exception] = nx.NodeNotFound) -> int:
        """Raises `error(message.format(node))` for a node that is not in the graph."""
        if node not in self.original:
            raise error(message.format(node))
        return self.indices[node]

    def get_nodes(self, indices: NDArray[Any]) -> list[Any]:
        return list(map(self.nodes.__getitem__, indices.tolist()))

    def to_dict(self, values: NDArray[Any], nodes: Iterable[Any] | None = None) -> dict[Any, Any]:
        """`values` by node, for all nodes or for those of `nodes` that are in the graph."""
        if nodes is None:
            return dict(zip(self.nodes, values.tolist(), strict=True))
        return {n: values[self.indices[n]].item() for n in self.original.nbunch_iter(nodes)}

    def group_nodes(self, keys: NDArray[Any]) -> list[list[Any]]:
        """The nodes with each finite key, in ascending order of key."""
        order = np.argsort(keys, kind="stable")[: np.isfinite(keys).sum()]
        nodes = self.get_nodes(order)
        ends = [*(np.flatnonzero(np.diff(keys[order])) + 1).tolist(), len(nodes)] if nodes else []
        return [nodes[begin:end] for begin, end in zip([0, *ends], ends, strict=False)]

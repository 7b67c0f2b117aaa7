"""A rank's part of the graph, as a runner sees it in shared memory."""

from __future__ import annotations

import mmap
from enum import IntEnum
from functools import cached_property
from itertools import pairwise
from typing import Any
from uuid import UUID

import numpy as np
from numpy.typing import DTypeLike, NDArray

from hubwire import _core
from hubwire._columns import Column, make_columns
from hubwire._results.columns import make_object_array


class IdType(IntEnum):
    """As in io/vertex_ids.hpp."""

    INTEGER = 0
    STRING = 1
    INT64 = 2
    UINT64 = 3
    UUID = 4


class Fragment:
    def __init__(
        self, memory_descriptor: int, metadata: dict[str, Any], originals: NDArray[Any] | None
    ) -> None:
        self._memory_descriptor = memory_descriptor
        self.metadata = metadata
        self.originals = originals
        self.owned_count: int = metadata["owned_count"]
        self.is_directed: bool = metadata["is_directed"]
        self.id_type = IdType(metadata["id_type"])
        self.is_bipartite: bool = metadata["is_bipartite"]
        #: The ids are plain strings.
        self.is_named = self.id_type == IdType.STRING and not self.is_bipartite
        self.vertex_schema = _core.Schema(bytes.fromhex(metadata["vertex_schema"]))
        self.edge_schema = _core.Schema(bytes.fromhex(metadata["edge_schema"]))
        self._arrays: dict[str, NDArray[np.uint8]] = {}
        self.map_arrays(metadata["arrays"])

    def map_arrays(self, regions: dict[str, tuple[int, int]]) -> None:
        for name, (offset, size) in regions.items():
            buffer = mmap.mmap(self._memory_descriptor, size, offset=offset) if size else b""
            self._arrays[name] = np.frombuffer(buffer, np.uint8)

    def get_array(self, name: str, dtype: DTypeLike = np.uint8) -> NDArray[Any]:
        return self._arrays[name].view(dtype)

    @cached_property
    def ids(self) -> NDArray[Any]:
        """The user's ids of the owned vertices, followed by those of the ghosts."""
        if self.is_bipartite or self.id_type in (IdType.STRING, IdType.UUID):
            data = self.get_array("names.bytes").tobytes()
            spans = pairwise([0, *self.get_array("names.ends", np.uint64).tolist()])
            decode_key = bytes.decode if self.is_named else self._decode_key
            return make_object_array([decode_key(data[start:end]) for start, end in spans])
        ids = self.get_array("ids", np.int64 if self.id_type == IdType.INT64 else np.uint64)
        return ids if self.originals is None else self.originals[ids]

    def _decode_key(self, key: bytes) -> Any:
        """A bipartite graph's id is a pair of the side and the id within it."""
        data = key[self.is_bipartite :]
        id: Any
        if self.id_type == IdType.UUID:
            id = UUID(bytes=data)
        elif self.id_type == IdType.STRING:
            id = data.decode()
        else:
            id = int.from_bytes(data, "big") - (2**63 if self.id_type == IdType.INT64 else 0)
        return (("source", "target")[key[0]], id) if self.is_bipartite else id

    @cached_property
    def vertex_columns(self) -> dict[str, Column]:
        if not self.vertex_schema.columns:
            return {}
        ends = self.get_array("vertex_fields.ends", np.uint64)
        decoded = self.vertex_schema.decode_records(self.get_array("vertex_fields.bytes"), ends)
        return {column.name: column for column in make_columns(decoded)}

    @cached_property
    def edge_columns(self) -> dict[str, Column]:
        """Indexed by record."""
        columns = make_columns(self.edge_schema.decode_records(self.get_array("edge_fields")))
        if self.metadata["is_weighted"]:
            columns = [self.weights, *(column for column in columns if column.name != "weight")]
        return {column.name: column for column in columns}

    @property
    def weights(self) -> Column:
        return Column("weight", "double", self.get_array("weights"))

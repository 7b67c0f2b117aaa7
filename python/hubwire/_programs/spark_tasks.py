"""The tasks that Spark executors run. Each partition is a runner, and the key of its items."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from hubwire import _graphbuffer
from hubwire._columns import Column
from hubwire._pregel import has_aggregator
from hubwire._programs.failures import MethodError
from hubwire._programs.interpreter import Interpreter
from hubwire._programs.program_file import ProgramFile
from hubwire._programs.shard import Arcs, Shard
from hubwire._programs.values import Values
from hubwire._results.columns import make_object_array

#: A partition index, and a tagged payload for it.
Item = tuple[int, tuple[str, Any]]
#: A table name, its encoded schema, a block's index and the block.
BlockTask = tuple[str, bytes, int, _graphbuffer.Block]


class IterationSummary(NamedTuple):
    """All that the driver receives from a partition in one iteration."""

    active_count: int
    arc_count: int
    partial_aggregates: list[bytes]


@dataclass(frozen=True)
class SparkJob:
    program_path: str
    job_directory: Path
    output_directory: Path
    partition_count: int
    is_directed: bool
    weight_column: str
    has_uuid_ids: bool
    message_direction: str

    def _compute_partitions(self, ids: NDArray[Any]) -> NDArray[np.intp]:
        if ids.dtype == object:
            ids = np.fromiter((zlib.crc32(name.encode()) for name in ids), np.uint64, len(ids))
        hashes = ids.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)
        return np.asarray(hashes % np.uint64(self.partition_count), np.intp)

    def distribute_block(self, task: BlockTask) -> Iterator[Item]:
        """Sends a block's vertices, or its arcs and out-degrees, to their partitions."""
        table, schema, block_index, block = task
        columns = _graphbuffer.read_blocks(schema, [block])
        keys = [column.to_numpy() for column in columns[: 1 if table == "vertex" else 2]]
        fields = {column.name: column.to_numpy() for column in columns[len(keys) :]}
        if table == "edge":
            if self.weight_column:
                weights = fields[self.weight_column].astype(float)
                fields.pop("weight", None)
                fields = {"weight": weights} | fields
            arcs = Arcs.from_records(keys[0], keys[1], self.is_directed, self.message_direction)
            degrees = np.unique(keys[0] if self.is_directed else arcs.sources, return_counts=True)
            yield from self._split_rows("degree", block_index, list(degrees), {})
            keys = [arcs.sources, arcs.targets, arcs.is_reversed]
            fields = {name: column[arcs.record_indexes] for name, column in fields.items()}
        yield from self._split_rows(table, block_index, keys, fields)

    def _split_rows(
        self, tag: str, block_index: int, keys: list[NDArray[Any]], fields: dict[str, NDArray[Any]]
    ) -> Iterator[Item]:
        partitions = self._compute_partitions(keys[0])
        for partition in np.unique(partitions).tolist():
            mask = partitions == partition
            rows = [key[mask] for key in keys], {name: c[mask] for name, c in fields.items()}
            yield partition, (tag, (block_index, rows))

    def build_shard(self, partition: int, items: Iterable[Item]) -> Iterator[Item]:
        payloads = _group_by_tag(items)
        if "vertex" not in payloads:
            return
        (owned,), vertex_columns = _concatenate_rows(payloads["vertex"])
        order = np.argsort(owned)
        owned = owned[order]
        out_degrees = np.zeros(len(owned), np.int64)
        for _, ((ids, counts), _) in payloads.get("degree", []):
            out_degrees[np.searchsorted(owned, ids)] += counts
        sources, targets, is_reversed, edge_columns = owned[:0], owned[:0], np.zeros(0, bool), {}
        if "edge" in payloads:
            (sources, targets, is_reversed), edge_columns = _concatenate_rows(payloads["edge"])
        distinct, inverse = np.unique(targets, return_inverse=True)
        is_remote = self._compute_partitions(distinct) != partition
        remote_indexes = len(owned) + np.cumsum(is_remote) - 1
        indexes = np.where(is_remote, remote_indexes, np.searchsorted(owned, distinct))
        keys = np.concatenate([owned, distinct[is_remote]])
        rows = np.arange(len(sources))
        shard = Shard(
            ids=keys,
            runners=self._compute_partitions(keys),
            keys=keys,
            owned=range(len(owned)),
            out_degrees=out_degrees,
            vertex_columns={name: column[order] for name, column in vertex_columns.items()},
            arcs=Arcs(np.searchsorted(owned, sources), indexes[inverse], rows, is_reversed),
            edge_columns=edge_columns,
        )
        yield partition, ("shard", shard)

    def run_iteration(
        self,
        iteration: int,
        should_emit: bool,
        aggregate: bytes,
        partition: int,
        items: Iterable[Item],
    ) -> Iterator[Item]:
        """Iteration 0 only initializes. All output, even message batches, stays in `partition`."""
        payloads = _group_by_tag(items)
        if "shard" not in payloads:
            return
        file = ProgramFile.load(self.program_path)
        (shard,) = payloads["shard"]
        if file.originals is not None:
            shard = shard._replace(ids=file.originals[shard.ids])
        elif self.has_uuid_ids:
            shard = shard._replace(ids=make_object_array(list(map(UUID, shard.ids))))
        interpreter = Interpreter(file, shard)
        interpreter.aggregate = file.loads(aggregate)
        try:
            if "state" in payloads:
                interpreter.set_state(file.loads(payloads["state"][0]))
                interpreter.merge_messages(batch for _, batch in sorted(payloads.get("batch", [])))
            else:
                interpreter.init_vertices()
            batches, arc_count = (
                interpreter.compute_vertices(iteration, should_emit) if iteration else ([], 0)
            )
            partials = interpreter.aggregate_values() if has_aggregator(file.program) else []
        except MethodError as error:
            error.write_error_file(self.job_directory, file)
            raise
        yield partition, ("summary", IterationSummary(len(interpreter.active), arc_count, partials))
        yield partition, ("state", file.dumps(interpreter.get_state()))
        for index, (receiver, batch) in enumerate(batches):
            yield partition, ("outgoing", (receiver, ("batch", ((partition, index), batch))))

    def summarize_types(self, item: Item) -> bytes:
        file = ProgramFile.load(self.program_path)
        return file.dumps(Values.from_list(file.loads(item[1][1]).values).summarize_types())

    def write_part(
        self, value_schema: bytes, id_type: str, partition: int, items: Iterable[Item]
    ) -> Iterator[Any]:
        payloads = _group_by_tag(items)
        file = ProgramFile.load(self.program_path)
        keys, values = np.zeros(0, np.intp), []
        if "shard" in payloads:
            (shard,) = payloads["shard"]
            keys, values = shard.keys[: len(shard.owned)], file.loads(payloads["state"][0]).values
        ids = None if file.originals is None else file.originals[keys].tolist()
        columns = Values.from_list(values).build_columns(file.loads(value_schema), file, ids)
        yield _graphbuffer.write_vertex_part(
            self.output_directory, partition, [Column.from_items("id", id_type, keys), *columns]
        )


def _group_by_tag(items: Iterable[Item]) -> dict[str, list[Any]]:
    payloads: dict[str, list[Any]] = {}
    for _, (tag, payload) in items:
        payloads.setdefault(tag, []).append(payload)
    return payloads


def _concatenate_rows(payloads: list[Any]) -> Any:
    """The key columns and the field columns, in block order."""
    chunks = [rows for _, rows in sorted(payloads, key=lambda payload: payload[0])]
    keys = [np.concatenate(column) for column in zip(*(keys for keys, _ in chunks), strict=True)]
    return keys, {name: np.concatenate([f[name] for _, f in chunks]) for name in chunks[0][1]}

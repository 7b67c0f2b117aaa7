"""Reads the rows of a task's output, from this process or from the ranks' part files."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from hubwire import _core
from hubwire._directories import TempDirectory
from hubwire._errors import RunError
from hubwire._ids import IdMap
from hubwire._ranks.session import TaskOutput
from hubwire._results.columns import (
    Batch,
    Column,
    concatenate_columns,
    convert_to_numpy,
    is_number_array,
)

_STREAM_BATCH_ROW_COUNT = 1 << 18


@dataclass
class Rows:
    """A table that is read on demand, since a cluster's result may not fit this process."""

    #: Yields at least one batch. With a true argument, batches may be windows on mapped files.
    read_batches: Callable[[bool], Iterator[Batch]]
    row_count: int
    #: Conversions from the engine's representation, by column name.
    converters: dict[str, Callable[[Column], Column]] = field(default_factory=dict)

    def read_all(self) -> Batch:
        batches = list(self.read_batches(False))
        names = batches[0]
        return self._convert({n: concatenate_columns([b[n] for b in batches]) for n in names})

    def stream_batches(self, max_row_count: int = _STREAM_BATCH_ROW_COUNT) -> Iterator[Batch]:
        """Yields no empty batch, except one for an empty table."""
        for batch in self.read_batches(True):
            if self.row_count == 0:
                yield self._convert(batch)
                return
            for begin in range(0, len(next(iter(batch.values()))), max_row_count):
                yield self._convert({n: c[begin : begin + max_row_count] for n, c in batch.items()})

    def _convert(self, batch: Batch) -> Batch:
        return batch | {
            n: convert(batch[n]) for n, convert in self.converters.items() if n in batch
        }


def make_memory_rows(batch: Batch) -> Rows:
    return Rows(lambda _: iter([batch]), len(next(iter(batch.values()))))


def _read_native_batch(table: _core.ResultTable) -> Batch:
    batch: Batch = table.get_numpy_columns()
    if any(column is None for column in batch.values()):
        import pyarrow as pa

        arrow_table = pa.RecordBatchReader.from_stream(table).read_all()
        for name in [name for name, column in batch.items() if column is None]:
            batch[name] = _combine_chunks(arrow_table[name])
    return batch


def _combine_chunks(column: Any) -> Any:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _read_part_files(directory: TempDirectory, should_map: bool) -> Iterator[Batch]:
    import pyarrow as pa

    paths = sorted(directory.path.glob("*.arrow"))
    if not paths:
        raise RunError(f"the result's job directory {directory.uri!r} has been removed")
    for path in paths:
        with (pa.memory_map if should_map else pa.OSFile)(str(path)) as file:
            table = pa.ipc.open_file(file).read_all()
        for batch in table.to_batches() or [pa.RecordBatch.from_pylist([], table.schema)]:
            yield {
                name: convert_to_numpy(column) if is_number_array(column) else column
                for name, column in zip(batch.column_names, batch.columns, strict=True)
            }


def open_rows(output: TaskOutput, ids: IdMap, id_columns: Iterable[str]) -> Rows:
    def read_batches(should_map: bool) -> Iterator[Batch]:
        if output.directory is not None:
            return _read_part_files(output.directory, should_map)
        return map(_read_native_batch, output.tables)

    return Rows(read_batches, output.reply["row_count"], dict.fromkeys(id_columns, ids.restore_ids))

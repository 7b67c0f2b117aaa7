"""The result of a vertex program."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from hubwire import _graphbuffer
from hubwire._columns import Column, make_columns
from hubwire._directories import TempDirectory
from hubwire._graph import Graph
from hubwire._ranks.session import TaskOutput
from hubwire._results.columns import Batch, make_object_array
from hubwire._results.result import Result, ResultLayout
from hubwire._results.rows import Rows, open_rows

#: Creating this many strings is quicker than importing pyarrow.
_MAX_PYTHON_STRING_COUNT = 10_000

ColumnDecoder = Callable[[list[Column]], dict[str, Column | NDArray[Any]]]


@dataclass(frozen=True, eq=False)
class Compiled:
    """True if a program ran as machine code. If not, `reason` says why."""

    reason: str = ""

    def __bool__(self) -> bool:
        return not self.reason

    def __eq__(self, other: object) -> bool:
        return bool(self) == other if isinstance(other, bool) else self is other

    def __repr__(self) -> str:
        return f"False ({self.reason})" if self.reason else "True"


def _convert_record_column(column: Column | NDArray[Any]) -> Any:
    if not isinstance(column, Column):
        return column
    is_small = column.ends is None or 0 < column.row_count <= _MAX_PYTHON_STRING_COUNT
    return column.to_numpy() if is_small and column.nulls is None else column.to_arrow()


def _read_vertex_records(directory: Path) -> list[Column]:
    return _graphbuffer.read_blocks(*_graphbuffer.list_blocks(directory / "values.gb", "vertex"))


def _read_spark_output(graph: Graph, directory: TempDirectory) -> tuple[Batch, list[Column]]:
    """Spark's partitions are by hash, so the rows must be sorted."""
    columns = _read_vertex_records(directory.path)
    order = np.argsort(columns[0].to_numpy(), kind="stable")
    id_column, *values = (column.take(order) for column in columns)
    ids = _convert_record_column(id_column)
    if graph._backend.metadata["has_uuid_ids"]:
        ids = make_object_array(list(map(UUID, id_column.to_numpy())))
    elif id_column.type == "uint64" and ids.max(initial=0) < 2**63:
        ids = ids.view(np.int64)
    return {"vertex": graph._input.ids.restore_ids(ids)}, values


def _read_output(graph: Graph, output: TaskOutput) -> tuple[Batch, list[Column]]:
    """The key columns, and the values as they are stored."""
    if output.directory is not None and output.reply["stats"].get("engine") == "spark":
        return _read_spark_output(graph, output.directory)
    keys = open_rows(output, graph._input.ids, ["vertex"]).read_all()
    if output.directory is not None:
        return keys, _read_vertex_records(output.directory.path)[len(keys) :]
    assert output.program_values is not None
    return keys, make_columns(output.program_values.decode_columns())


class ProgramResult(Result):
    """What `pregelX` returns."""

    def __init__(
        self,
        graph: Graph,
        output: TaskOutput,
        decode_columns: ColumnDecoder,
        tuple_class: type[Any] | None,
        write_graphbuffer: Callable[[], str],
    ) -> None:
        @cache
        def read_batch() -> Batch:
            batch, values = _read_output(graph, output)
            for name, column in decode_columns(values).items():
                batch[f"{name}_" if name in batch else name] = _convert_record_column(column)
            return batch

        def read_batches(should_map: bool) -> Iterator[Batch]:
            yield read_batch()

        stats = output.reply["stats"]
        layout = ResultLayout(
            is_bipartite=graph.bipartite,
            is_sorted=graph._input.ids.originals is None,
            tuple_class=tuple_class,
        )
        super().__init__(Rows(read_batches, stats["vertices"]), layout, stats, graph._input.paths)
        self._write_graphbuffer = write_graphbuffer
        #: No vertex was active at the end, or `should_stop` returned true.
        self.converged: bool = stats.pop("converged")
        self.iterations: int = stats["rounds"]
        self.compiled = Compiled(stats.pop("not_compiled"))

    @cached_property
    def path(self) -> str:
        """A GraphBuffer directory with the values and the graph's edges.

        Without `output` it is written on first access. It is never deleted automatically.
        """
        return self._write_graphbuffer()

"""The table that an algorithm or a graph query returns."""

from __future__ import annotations

import os
from bisect import bisect_left
from collections import namedtuple
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hubwire import _core
from hubwire._directories import TempDirectory
from hubwire._errors import InputError
from hubwire._results import columns as column_ops
from hubwire._results.columns import Batch, Column, convert_to_arrow, convert_to_numpy
from hubwire._results.formatting import format_html, format_text
from hubwire._results.rows import Rows, make_memory_rows

_NOUNS = {"vertex": "vertices", "edge": "edges", "pair": "pairs", "label": "labels"}


@dataclass(frozen=True)
class ResultLayout:
    """What the columns of a result mean."""

    #: An AlgorithmSpec's RowKey, or "label".
    row_key: str = "vertex"
    #: The columns whose values name groups of vertices.
    label_columns: Collection[str] = ()
    is_bipartite: bool = False
    #: The rows are in ascending order of their vertex ids, which Python orders alike.
    is_sorted: bool = False
    #: The class of a vertex program's values, if they are tuples with a column for each field.
    tuple_class: type[Any] | None = None
    #: UUIDs go to pandas as a pandas.ArrowDtype, not as objects.
    has_arrow_dtype: bool = False
    #: A phrase for the repr.
    remark: str = ""


class Result:
    """A table of key columns, such as `vertex`, and value columns.

    It is indexed like a dict from keys to values. A key is a vertex id, or a tuple for edge and
    pair rows. The value is the column `value`, or else a named tuple of the value columns.
    """

    def __init__(
        self,
        rows: Rows,
        layout: ResultLayout,
        stats: dict[str, Any],
        input_paths: Mapping[str, str],
        reply: Mapping[str, Any] | None = None,
    ) -> None:
        self._rows = rows
        self._layout = layout
        self._input_paths = input_paths
        self._reply = reply or {}
        #: `rounds`, `ranks`, `threads`, `seconds` and more, named as by `--stats`.
        self.stats = stats

    @cached_property
    def _table(self) -> Batch:
        return self._rows.read_all()

    @cached_property
    def columns(self) -> list[str]:
        """The names of the columns."""
        return list(next(self._rows.stream_batches(1)))

    def _get_side_name(self, name: str) -> str | None:
        """The column that says on which side of a bipartite graph the ids in `name` are."""
        side_name = "side" if name == "vertex" else f"{name}_side"
        return side_name if self._layout.is_bipartite and side_name in self.columns else None

    @cached_property
    def _key_and_value_names(self) -> tuple[list[str], list[str]]:
        side_names = set(map(self._get_side_name, self.columns))
        names = [name for name in self.columns if name not in side_names]
        key_count = 2 if self._layout.row_key in ("edge", "pair", "step") else 1
        return names[:key_count], names[key_count:]

    def _select_values(self, column: str | None) -> list[str]:
        if column is not None and column not in self.columns:
            raise InputError(f"column must be one of {self.columns}, but is {column!r}")
        names = self._key_and_value_names[1]
        if column is None and (self._layout.tuple_class is not None or "value" not in names):
            return names
        return [column or "value"]

    def _select_one_value(self, column: str | None) -> str:
        if not (names := self._select_values(column)):
            raise InputError(f"the result has no value column, only {self.columns}")
        return names[0]

    def _list_items(self, name: str, rows: NDArray[np.intp] | None = None) -> list[Any]:
        """The ids of a bipartite graph are (side, id) tuples."""
        column = self._table[name]
        items = column_ops.convert_to_list(
            column if rows is None else column_ops.take_rows(column, rows)
        )
        if side_name := self._get_side_name(name):
            sides = self._list_items(side_name, rows)
            return [pair if pair[0] else None for pair in zip(sides, items, strict=True)]
        return items

    def _list_keys(self, rows: NDArray[np.intp] | None = None) -> list[Any]:
        lists = [self._list_items(name, rows) for name in self._key_and_value_names[0]]
        return lists[0] if len(lists) == 1 else list(zip(*lists, strict=True))

    def _list_values(self, column: str | None, rows: NDArray[np.intp] | None = None) -> list[Any]:
        lists = [self._list_items(name, rows) for name in self._select_values(column)]
        if not lists:
            return [None] * len(self if rows is None else rows)
        if len(lists) == 1 and (column is not None or self._layout.tuple_class is None):
            return lists[0]
        return list(map(partial(tuple.__new__, self._value_class), zip(*lists, strict=True)))

    def _list_attributes(self) -> Iterator[tuple[Any, dict[str, Any]]]:
        """Each row's key, with its values that are not null by column name."""
        names = self._key_and_value_names[1]
        for key, *values in zip(self._list_keys(), *map(self._list_items, names), strict=True):
            yield key, {n: v for n, v in zip(names, values, strict=True) if v is not None}

    @cached_property
    def _value_class(self) -> type[Any]:
        return self._layout.tuple_class or namedtuple("Row", self._select_values(None), rename=True)

    @cached_property
    def _row_indices(self) -> dict[Any, int]:
        return {key: row for row, key in enumerate(self._list_keys())}

    def _find_row(self, key: Any) -> int | None:
        if self._layout.is_bipartite and not isinstance(key, tuple):
            key = ("source", key)
        if not self._layout.is_sorted or self._layout.is_bipartite:
            return self._row_indices.get(key)
        get_vertex = partial(column_ops.get_item, self._table["vertex"])
        with suppress(TypeError):
            row = bisect_left(range(len(self)), key, key=get_vertex)
            if row < len(self) and get_vertex(row) == key:
                return row
        return None

    def __len__(self) -> int:
        return self._rows.row_count

    def __iter__(self) -> Iterator[Any]:
        return iter(self._list_keys())

    def __contains__(self, key: Any) -> bool:
        return self._find_row(key) is not None

    def __getitem__(self, key: Any) -> Any:
        if (row := self._find_row(key)) is None:
            raise KeyError(key)
        return self._list_values(None, np.array([row]))[0]

    def _get_title(self) -> str:
        noun = _NOUNS.get(self._layout.row_key, "rows")
        remark = self._layout.remark and f", {self._layout.remark}"
        return f"{type(self).__name__} for {len(self)} {noun}{remark}"

    def __repr__(self) -> str:
        return format_text(self._get_title(), self._rows)

    def _repr_html_(self) -> str:
        return format_html(self._get_title(), self._rows)

    @cached_property
    def vertices(self) -> NDArray[Any]:
        """The column `vertex`."""
        return convert_to_numpy(self._table[self._select_one_value("vertex")])

    def to_numpy(self, column: str | None = None) -> NDArray[Any]:
        """One column, by default the values. Several value columns make a record array.

        Walks and cycles make a 2-D array with a row for each. Short rows are padded with -1 if
        the ids are non-negative signed integers, and otherwise with None.
        """
        if column is None and self._layout.row_key == "step":
            return self._build_sequence_matrix()
        names = self._select_values(column) or self._key_and_value_names[0]
        arrays = [convert_to_numpy(self._table[name]) for name in names]
        if len(arrays) == 1 and (column is not None or self._layout.tuple_class is None):
            return arrays[0].copy()
        fields = [(name, array.dtype) for name, array in zip(names, arrays, strict=True)]
        return np.rec.fromarrays(arrays, dtype=fields)

    def _build_sequence_matrix(self) -> NDArray[Any]:
        steps, vertices = self.to_numpy(self.columns[1]).astype(np.intp), self.vertices
        shape = (int((steps == 0).sum()), int(steps.max(initial=-1)) + 1)
        if shape[0] * shape[1] == len(vertices):
            return vertices.reshape(shape).copy()
        is_natural = vertices.dtype.kind == "i" and vertices.min() >= 0
        matrix = np.full(shape, -1, vertices.dtype) if is_natural else np.full(shape, None)
        matrix[np.cumsum(steps == 0) - 1, steps] = vertices
        return matrix

    def to_dict(self, column: str | None = None) -> dict[Any, Any]:
        """The values, or one column, by key. Walks and cycles are lists by their number."""
        if column is None and self._layout.row_key == "step":
            sequences: dict[int, list[Any]] = {}
            for (number, _), vertex in self.to_dict("vertex").items():
                sequences.setdefault(number, []).append(vertex)
            return sequences
        return dict(zip(self._list_keys(), self._list_values(column), strict=True))

    def to_arrow(self) -> Any:
        """A pyarrow.Table."""
        return _build_arrow_table(self._table)

    def __arrow_c_stream__(self, requested_schema: object = None) -> Any:
        return self.to_arrow().__arrow_c_stream__(requested_schema)

    def to_pandas(self) -> Any:
        """A pandas.DataFrame."""
        import pandas as pd

        convert = partial(
            column_ops.convert_to_pandas, has_arrow_dtype=self._layout.has_arrow_dtype
        )
        columns = {name: convert(column) for name, column in self._table.items()}
        return pd.DataFrame(columns, copy=False)

    def to_polars(self) -> Any:
        """A polars.DataFrame."""
        import polars as pl

        return pl.from_arrow(self.to_arrow())

    def to_parquet(self, path: str | os.PathLike[str]) -> None:
        """Writes one Parquet file, without holding the whole result in memory."""
        import pyarrow.parquet as pq

        def write_row_groups(staged_path: Path) -> None:
            tables = map(_build_arrow_table, self._rows.stream_batches())
            first = next(tables)
            with pq.ParquetWriter(staged_path, first.schema) as writer:
                for table in chain([first], tables):
                    writer.write_table(table.cast(first.schema))

        self._write_file(path, write_row_groups)

    def write_report(self, path: str | os.PathLike[str]) -> None:
        """Writes the HTML page of `--report`."""
        if "report" not in self._reply:
            raise InputError("only the result of a built-in algorithm has a report")
        table = _build_arrow_table(
            {n: column_ops.format_objects(c) for n, c in self._table.items()}
        )
        roles = [self._reply["roles"][name] for name in self.columns]
        html = _core.render_report(self._reply["report"], table, roles)
        self._write_file(path, lambda staged_path: staged_path.write_text(html, "utf-8"))

    def _write_file(self, path: str | os.PathLike[str], write: Callable[[Path], object]) -> None:
        """Replaces `path` only with a complete file, and never replaces the graph's input."""
        destination = Path(path).resolve()
        if destination.is_dir() or not destination.parent.is_dir():
            raise InputError(f"path must name a file in an existing directory: {str(path)!r}")
        _core.validate_output_path(list(self._input_paths.values()), str(destination))
        staging_directory = TempDirectory(str(destination.parent))
        try:
            write(staging_directory.path / "output")
            (staging_directory.path / "output").replace(destination)
        finally:
            staging_directory.remove()

    def top(self, n: int = 10, by: str | None = None) -> list[tuple[Any, Any]]:
        """The (key, value) pairs with the largest values, without None, NaN and `inf`.

        Rows are ranked by the column `by`, or by the first value column. Ties go to the earlier
        row. For labels, members of the largest groups come first.
        """
        if n < 0:
            raise InputError(f"n must be at least 0, but is {n}")
        name = self._select_one_value(by)
        if name in self._layout.label_columns:
            rows = np.argsort(self._rank_groups(name)[0], kind="stable")[:n]
        else:
            rows = _find_largest(convert_to_numpy(self._table[name]), n)
        is_whole_value = name in self._select_values(None)
        values = self._list_values(None if is_whole_value else by, rows)
        return list(zip(self._list_keys(rows), values, strict=True))

    def _rank_groups(self, name: str) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """Each row's group, and each group's first row and size. Group 0 is the largest."""
        codes = column_ops.factorize_column(self._table[name])
        if side_name := self._get_side_name(name):
            codes = 2 * codes + column_ops.find_equal_rows(self._table[side_name], "target")
        _, first_rows, codes, sizes = np.unique(codes, True, True, True)
        order = np.lexsort((first_rows, -sizes))
        return np.argsort(order)[codes], first_rows[order], sizes[order]

    def count_labels(self, column: str | None = None) -> Result:
        """The columns `label` and `vertex_count`, largest group first."""
        name = self._select_label_column(column)
        _, first_rows, sizes = self._rank_groups(name)
        table = {"label": column_ops.take_rows(self._table[name], first_rows)}
        if side_name := self._get_side_name(name):
            table["label_side"] = column_ops.take_rows(self._table[side_name], first_rows)
        rows = make_memory_rows(table | {"vertex_count": sizes})
        layout = ResultLayout("label", is_bipartite=side_name is not None)
        return Result(rows, layout, self.stats, self._input_paths)

    def get_members(self, label: Any, column: str | None = None) -> list[Any]:
        """The vertices whose value is `label`."""
        name = self._select_label_column(column)
        is_member = np.ones(len(self), bool)
        if side_name := self._get_side_name(name):
            side, label = label if isinstance(label, tuple) else ("source", label)
            is_member = column_ops.find_equal_rows(self._table[side_name], side)
        is_member = is_member & column_ops.find_equal_rows(self._table[name], label)
        return self._list_keys(np.flatnonzero(is_member))

    def _select_label_column(self, column: str | None) -> str:
        return self._select_one_value(column or next(iter(self._layout.label_columns), None))


def _build_arrow_table(batch: dict[str, Column]) -> Any:
    import pyarrow as pa

    try:
        return pa.Table.from_arrays(list(map(convert_to_arrow, batch.values())), list(batch))
    except (pa.ArrowException, OverflowError) as error:
        raise InputError(f"a column has no Arrow type; use to_pandas(): {error}") from None


def _find_largest(keys: NDArray[Any], count: int) -> NDArray[np.intp]:
    is_ranked = (keys == keys) & (keys != np.inf)
    if keys.dtype == object:
        is_ranked &= keys != np.array(None)
    rows = np.flatnonzero(is_ranked)[::-1]
    if keys.dtype != object and 0 < count < len(rows):
        rows = rows[keys[rows] >= np.partition(keys[rows], -count)[-count]]
    return rows[np.argsort(keys[rows], kind="stable")][::-1][:count]

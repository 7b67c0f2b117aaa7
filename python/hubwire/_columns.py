"""The columns of GraphBuffer records, as vertex programs read and write them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hubwire._results.columns import make_object_array

DTYPES = {"bool": np.bool_, "int64": np.int64, "uint64": np.uint64, "double": np.float64}


def build_tuples(cls: type[Any], fields: list[list[Any]]) -> list[Any]:
    return list(map(partial(tuple.__new__, cls), zip(*fields, strict=True)))


class Column(NamedTuple):
    name: str
    #: A key of DTYPES, or "string".
    type: str
    data: NDArray[np.uint8]
    #: The end offset of each string in `data`.
    ends: NDArray[np.uint64] | None = None
    nulls: NDArray[np.uint8] | None = None

    @staticmethod
    def from_items(name: str, type: str, items: Sequence[Any] | NDArray[Any]) -> Column:
        """`items` have no None."""
        if type != "string":
            return Column(name, type, np.ascontiguousarray(items, DTYPES[type]).view(np.uint8))
        encoded = [item.encode() for item in items]
        ends = np.cumsum(np.fromiter(map(len, encoded), np.uint64, len(encoded)))
        return Column(name, type, np.frombuffer(b"".join(encoded), np.uint8), ends)

    @property
    def numbers(self) -> NDArray[Any]:
        """Nulls read as zero."""
        return self.data.view(DTYPES[self.type])

    @property
    def row_count(self) -> int:
        return len(self.numbers if self.ends is None else self.ends)

    def take(self, rows: NDArray[np.intp]) -> Column:
        nulls = None if self.nulls is None else self.nulls[rows]
        if self.ends is None:
            return self._replace(data=self.numbers[rows].view(np.uint8), nulls=nulls)
        old_ends = self.ends.view(np.int64)
        lengths = old_ends[rows] - np.where(rows > 0, old_ends[rows - 1], 0)
        ends = np.cumsum(lengths)
        byte_indexes = np.repeat(old_ends[rows] - ends, lengths) + np.arange(lengths.sum())
        return self._replace(data=self.data[byte_indexes], ends=ends.view(np.uint64), nulls=nulls)

    def to_numpy(self) -> NDArray[Any]:
        """Strings, and a column with nulls, become objects."""
        if self.ends is None:
            items = self.numbers
        else:
            data = self.data.tobytes()
            spans = pairwise([0, *self.ends.tolist()])
            items = make_object_array([data[start:end].decode() for start, end in spans])
        if self.nulls is not None:
            items = items.astype(object)
            items[self.nulls != 0] = None
        return items

    def to_arrow(self) -> Any:
        import pyarrow as pa

        if self.ends is None:
            return pa.array(self.numbers, mask=None if self.nulls is None else self.nulls != 0)
        offsets = np.concatenate([np.zeros(1, np.uint64), self.ends])
        valid = None if self.nulls is None else np.packbits(self.nulls == 0, bitorder="little")
        buffers = [None if b is None else pa.py_buffer(b) for b in (valid, offsets, self.data)]
        return pa.Array.from_buffers(pa.large_string(), self.row_count, buffers)


def make_columns(parts: Iterable[Any]) -> list[Column]:
    return [Column(*column) for column in parts]

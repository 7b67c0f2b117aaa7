"""The `record` and `edge` arguments of a program's methods."""

from __future__ import annotations

from collections import namedtuple
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hubwire._columns import build_tuples
from hubwire._results.columns import make_object_array


class Record(tuple[Any, ...]):
    """A row's columns, as `row.name` or `row["name"]`."""

    __slots__ = ()
    _fields: tuple[str, ...] = ()
    #: None for a vertex.
    _is_reversed: bool | None = None

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            if key not in self._fields:
                raise KeyError(key)
            key = self._fields.index(key)
        return super().__getitem__(key)

    def __reduce__(self) -> Any:
        return _rebuild_record, (self._fields, tuple(self), self._is_reversed)

    def __repr__(self) -> str:
        pairs = (f"{name}={item!r}" for name, item in zip(self._fields, self, strict=True))
        return f"Record({', '.join(pairs)})"


@cache
def _get_record_class(names: tuple[str, ...], is_reversed: bool | None) -> type[Record]:
    # A named tuple's getters are the fastest descriptors, and work on any tuple.
    getters = vars(namedtuple("Getters", [f"f{index}" for index in range(len(names))]))
    members: dict[str, Any] = {} if is_reversed is None else {"is_reversed": is_reversed}
    members |= {name: getters[f"f{index}"] for index, name in enumerate(names) if name[:2] != "__"}
    members |= {"__slots__": (), "_fields": names, "_is_reversed": is_reversed}
    # The class name lists the columns in an AttributeError. __getattr__ would slow every access.
    return type(f"Record({', '.join(names)})", (Record,), members)


def _rebuild_record(
    names: tuple[str, ...], items: Iterable[Any], is_reversed: bool | None = None
) -> Record:
    return _get_record_class(names, is_reversed)(items)


def build_vertex_records(columns: Mapping[str, NDArray[Any]], rows: NDArray[Any]) -> list[Any]:
    cls = _get_record_class(tuple(columns), None)
    if not columns:
        return [cls()] * len(rows)
    return build_tuples(cls, [column[rows].tolist() for column in columns.values()])


def build_edge_records(
    columns: Mapping[str, NDArray[Any]], rows: NDArray[Any], is_reversed: NDArray[Any]
) -> list[Any]:
    """In an unweighted graph, every edge has the weight 1.0."""
    names = tuple(columns) if "weight" in columns else ("weight", *columns)
    classes = [_get_record_class(names, flag) for flag in (False, True)]
    class_indexes = is_reversed.astype(np.uint8)
    if not columns:
        return list(make_object_array([cls([1.0]) for cls in classes])[class_indexes].tolist())
    fields = [column[rows].tolist() for column in columns.values()]
    if "weight" not in columns:
        fields.insert(0, [1.0] * len(rows))
    row_classes = make_object_array(classes)[class_indexes].tolist()
    return list(map(tuple.__new__, row_classes, zip(*fields, strict=True)))

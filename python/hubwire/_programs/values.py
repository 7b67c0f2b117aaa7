"""Converts a program's values to typed columns with one schema on all runners, and back."""

from __future__ import annotations

from base64 import b64decode, b64encode
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hubwire._columns import Column, build_tuples
from hubwire._programs.program_file import ProgramFile
from hubwire._results.columns import make_object_array

#: The file in the job directory that has the pickled ValueSchema.
SCHEMA_FILE_NAME = "value_schema"

Field: TypeAlias = list[Any] | NDArray[Any]
#: The values' tuple class, or None, and the traits of each field.
TypeSummary: TypeAlias = tuple[type[Any] | None, list[set[str]]]

_TRAITS = {bool: "bool", int: "int", float: "float", str: "string", type(None): "none"}
_NUMPY_TRAITS = {"b": "bool", "i": "int", "u": "int", "f": "float", "U": "string"}


def _collect_traits(field: Field) -> set[str]:
    types = {field.dtype.type} if isinstance(field, np.ndarray) else set(map(type, field))
    class_traits = {
        cls: _NUMPY_TRAITS.get(np.dtype(cls).kind, "other")
        if issubclass(cls, np.generic)
        else _TRAITS.get(cls, "other")
        for cls in types
    }
    traits = set(class_traits.values())
    if "int" in traits:
        if isinstance(field, np.ndarray):
            minimum, maximum = int(field.min()), int(field.max())
        else:
            integers = [int(item) for item in field if class_traits[type(item)] == "int"]
            minimum, maximum = min(integers), max(integers)
        range_errors = {
            "not double": max(-minimum, maximum) > 2**53,
            "not int64": minimum < -(2**63) or maximum >= 2**63,
            "not uint64": minimum < 0 or maximum >= 2**64,
        }
        traits |= {trait for trait, applies in range_errors.items() if applies}
    return traits


def _select_column_type(traits: set[str]) -> str:
    """The lossless column type, or "pickle"."""
    kinds = traits & {"bool", "int", "float", "string", "other"}
    if kinds == {"int"}:
        candidates = ["int64", "uint64"]
    elif kinds <= {"int", "float"}:
        candidates = ["double"]
    else:
        candidates = list(kinds) if kinds in ({"bool"}, {"string"}) else []
    return next((type for type in candidates if f"not {type}" not in traits), "pickle")


class ValueSchema(NamedTuple):
    """The column layout of all values of a run."""

    tuple_class: type[Any] | None
    types: list[str]
    nullable: list[bool]

    @staticmethod
    def from_summaries(summaries: Iterable[TypeSummary | None]) -> ValueSchema:
        non_empty = [summary for summary in summaries if summary is not None] or [(None, [set()])]
        if len({(cls, len(fields)) for cls, fields in non_empty}) > 1:
            return ValueSchema(None, ["pickle"], [False])
        traits = [set().union(*each) for each in zip(*(f for _, f in non_empty), strict=True)]
        return ValueSchema(
            non_empty[0][0], list(map(_select_column_type, traits)), ["none" in t for t in traits]
        )

    @property
    def names(self) -> list[str]:
        if self.tuple_class is None:
            return ["value"]
        numbered = [f"value_{index}" for index in range(len(self.types))]
        return list(getattr(self.tuple_class, "_fields", numbered))

    def decode_columns(
        self, file: ProgramFile, columns: list[Column]
    ) -> dict[str, Column | NDArray[Any]]:
        fields: dict[str, Column | NDArray[Any]] = {}
        for name, type, column in zip(self.names, self.types, columns, strict=False):
            fields[name] = column
            if type == "pickle":
                strings = column.to_numpy().tolist()
                fields[name] = make_object_array(
                    [file.loads(b64decode(string)) for string in strings]
                )
        return fields


class Values(NamedTuple):
    """One runner's values, field by field."""

    tuple_class: type[Any] | None
    fields: list[Field]

    @staticmethod
    def from_list(values: list[Any]) -> Values:
        classes = set(map(type, values))
        if len(classes) == 1:
            (cls,) = classes
            is_tuple = cls is tuple or (issubclass(cls, tuple) and hasattr(cls, "_fields"))
            if is_tuple and len(set(map(len, values))) == 1 and len(values[0]):
                return Values(cls, [list(field) for field in zip(*values, strict=True)])
        return Values(None, [values])

    def summarize_types(self) -> TypeSummary | None:
        if len(self.fields[0]) == 0:
            return None
        return self.tuple_class, [_collect_traits(field) for field in self.fields]

    def build_columns(
        self, schema: ValueSchema, file: ProgramFile, ids: list[Any] | None
    ) -> list[Column]:
        """`ids` become a last column. They are given if the engine has only their indexes."""
        fields = self.fields
        if len(fields[0]) == 0:
            fields = [[] for _ in schema.types]
        elif schema.tuple_class is None and self.tuple_class is not None:
            fields = [build_tuples(self.tuple_class, list(map(_convert_to_list, fields)))]
        layout = zip(schema.names, schema.types, schema.nullable, fields, strict=True)
        columns = [_build_column(*each, file) for each in layout]
        if ids is not None:
            columns.append(Column.from_items("label", "string", list(map(str, ids))))
        return columns


def _convert_to_list(field: Field) -> list[Any]:
    return field if isinstance(field, list) else list(field.tolist())


def _build_column(name: str, type: str, nullable: bool, field: Field, file: ProgramFile) -> Column:
    if type == "pickle":
        strings = [b64encode(file.dumps(item)).decode() for item in _convert_to_list(field)]
        return Column.from_items(f"{name}.pickle", "string", strings)
    if not nullable:
        return Column.from_items(name, type, field)
    items = _convert_to_list(field)
    placeholder = "" if type == "string" else 0
    column = Column.from_items(
        name, type, [placeholder if item is None else item for item in items]
    )
    return column._replace(nulls=np.array([item is None for item in items], np.uint8))

"""The static types of Python values in compiled code."""

from __future__ import annotations

import struct
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

#: Operations on a vector are unrolled, so compile time grows with its length.
MAX_VECTOR_LENGTH = 128


class UnsupportedError(Exception):
    """Its message is a noun phrase for the construct that is not compiled."""


class Kind(IntEnum):
    """A scalar's type tag. Checkpoints store these numbers."""

    NONE = 0
    BOOL = 1
    INT = 2
    #: An integer from 2**63 to 2**64, such as an id. It can be compared and copied.
    UINT = 3
    FLOAT = 4
    #: A vertex name as its global id, or a negative code for another string constant.
    STRING = 5


DTYPE_KINDS = {np.dtype(bool): Kind.BOOL, np.dtype(np.int64): Kind.INT, np.dtype(float): Kind.FLOAT}


@dataclass(frozen=True)
class ScalarType:
    """Represented by two words: the kind and the bits."""

    kinds: frozenset[Kind]
    #: The value of a small integer constant, which can be a vector's length.
    literal: int | None = None

    @staticmethod
    def from_kinds(*kinds: Kind) -> ScalarType:
        return ScalarType(frozenset(kinds))


@dataclass(frozen=True)
class CompositeType:
    """A tuple, list, array or other object of fixed length: a presence word, then the items."""

    cls: type[Any]
    items: tuple[ValueType, ...]
    #: The value may be None instead.
    is_optional: bool = False


@dataclass(frozen=True, eq=False)
class ConstantType:
    """One object that exists at compile time, such as `self` or a function. It has no words."""

    instance: Any

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ConstantType) and other.instance is self.instance

    def __hash__(self) -> int:
        return id(self.instance)

    @cached_property
    def expansion(self) -> tuple[CompositeType, list[int]] | None:
        """The type and words of an equal composite, if this is a short sequence of numbers."""
        cls = type(self.instance)
        is_vector = cls is np.ndarray and self.instance.ndim == 1
        if not (cls in (list, tuple) or (is_vector and self.instance.dtype in DTYPE_KINDS)):
            return None
        if not 0 < len(self.instance) <= MAX_VECTOR_LENGTH:
            return None
        scalars = [scalar for item in self.instance if (scalar := encode_scalar(item))]
        if len(scalars) < len(self.instance):
            return None
        items = tuple(ScalarType.from_kinds(kind) for kind, _ in scalars)
        return CompositeType(cls, items), [1, *(int(word) for pair in scalars for word in pair)]


ValueType: TypeAlias = ScalarType | CompositeType | ConstantType

#: The result type of an operation that always fails.
NEVER = ScalarType.from_kinds()
NONE = ScalarType.from_kinds(Kind.NONE)


class VertexRecord:
    """The class of the composite for `record`. Its item is the vertex index."""


class EdgeRecord:
    """The class of the composite for `edge`. Its item is the arc index."""


def encode_scalar(instance: Any) -> tuple[Kind, int] | None:
    """The kind and signed bits of None or of a number with Python's semantics."""
    cls = type(instance)
    if instance is None or cls in (bool, np.bool_):
        return (Kind.NONE, 0) if instance is None else (Kind.BOOL, int(instance))
    if cls in (float, np.float64):
        return Kind.FLOAT, struct.unpack("q", struct.pack("d", instance))[0]
    if cls in (int, np.int64) and -(2**63) <= instance < 2**64:
        return (Kind.INT, int(instance)) if instance < 2**63 else (Kind.UINT, instance - 2**64)
    return None


def expand_constant_type(value_type: ValueType) -> ValueType:
    if isinstance(value_type, ConstantType) and value_type.expansion:
        return value_type.expansion[0]
    return value_type


def get_storage_type(value_type: ValueType) -> ValueType:
    """`value_type` without literals and with constant vectors expanded."""
    match expand_constant_type(value_type):
        case ScalarType(kinds):
            return ScalarType(kinds)
        case CompositeType(cls, items, is_optional):
            return CompositeType(cls, tuple(map(get_storage_type, items)), is_optional)
    return value_type


def unify_types(a: ValueType, b: ValueType) -> ValueType:
    """The narrowest type that includes `a` and `b`."""
    if a == b or b == NEVER:
        return a
    if a == NEVER:
        return b
    a, b = expand_constant_type(a), expand_constant_type(b)
    if isinstance(a, ScalarType) and isinstance(b, ScalarType):
        return ScalarType(a.kinds | b.kinds)
    for composite, other in ((a, b), (b, a)):
        if isinstance(composite, CompositeType) and other == NONE:
            return CompositeType(composite.cls, composite.items, is_optional=True)
    match a, b:
        case CompositeType(), CompositeType() if (a.cls, len(a.items)) == (b.cls, len(b.items)):
            items = tuple(map(unify_types, a.items, b.items))
            # An array has one dtype.
            if a.cls is not np.ndarray or a.items == b.items:
                return CompositeType(a.cls, items, a.is_optional or b.is_optional)
    raise UnsupportedError(f"a value that may be {describe_type(a)} or {describe_type(b)}")


def contains_class(value_type: ValueType, *classes: type[Any]) -> bool:
    """Whether the value, or an item at any depth, is an instance of one of `classes`."""
    if isinstance(value_type, CompositeType):
        return issubclass(value_type.cls, classes) or any(
            contains_class(item, *classes) for item in value_type.items
        )
    return isinstance(value_type, ConstantType) and isinstance(value_type.instance, classes)


def count_words(value_type: ValueType) -> int:
    if isinstance(value_type, CompositeType):
        return 1 + sum(map(count_words, value_type.items))
    return 2 if isinstance(value_type, ScalarType) else 0


def describe_type(value_type: ValueType) -> str:
    if isinstance(value_type, ScalarType):
        names = {Kind.NONE: "None", Kind.UINT: "int over 2**63", Kind.STRING: "str"}
        return " or ".join(names.get(kind, kind.name.lower()) for kind in sorted(value_type.kinds))
    if isinstance(value_type, CompositeType):
        return value_type.cls.__name__
    return str(getattr(value_type.instance, "__name__", type(value_type.instance).__name__))

"""Hashes everything that the compiler can read from a program.

The compiler reaches objects only through container items, closures, defaults and names that occur
in bytecode, so following those covers helpers and globals in any module. A pickle would not: it
refers to imported functions by name.
"""

from __future__ import annotations

import hashlib
import io
import os
import pickle
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from types import CodeType, FunctionType, MemberDescriptorType, MethodType
from typing import Any

import numpy as np

#: Hashing more objects than this takes about as long as compiling.
MAX_OBJECT_COUNT = 100_000

_PRIMITIVES = (type(None), bool, int, float, complex, str, bytes)
_CONTAINERS = (list, tuple, set, frozenset, dict)
_CODE_ATTRIBUTES = (
    *("co_code", "co_names", "co_varnames", "co_freevars", "co_cellvars", "co_flags", "co_name"),
    *("co_argcount", "co_posonlyargcount", "co_kwonlyargcount"),
)
#: Read by the compiler although no bytecode names them.
_IMPLICIT_NAMES = ("__new__", "_fields")


class _PlainDataPickler(pickle.Pickler):
    """Serializes built-in containers of primitives by value, and rejects all else."""

    def reducer_override(self, value: Any) -> Any:
        if value is complex or type(value) is complex:
            return NotImplemented
        raise pickle.PicklingError


def _serialize_plain_data(value: Any) -> bytes:
    file = io.BytesIO()
    pickler = _PlainDataPickler(file, protocol=4)
    pickler.fast = True
    pickler.dump(value)
    return file.getvalue()


def _iterate_names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iterate_names(constant)


def _get_namespace(instance: Any) -> Mapping[str, Any]:
    """Its own attributes and slots, read without running its code."""
    namespace: dict[str, Any] = {}
    with suppress(AttributeError):
        namespace.update(object.__getattribute__(instance, "__dict__"))
    for base in type(instance).__mro__:
        for name, descriptor in vars(base).items():
            if isinstance(descriptor, MemberDescriptorType):
                with suppress(AttributeError):
                    namespace[name] = descriptor.__get__(instance)
    return namespace


class ProgramHasher:
    def __init__(self, method_names: Iterable[str]) -> None:
        #: The objects visited, in an order that is equal whenever the hash is.
        self.objects: list[Any] = []
        self._indexes: dict[int, int] = {}
        self._names = {*method_names, *_IMPLICIT_NAMES}
        self._unread_attributes: list[dict[str, Any]] = []
        self._queue: deque[Any] = deque()
        self._hash = hashlib.sha256()

    def compute_hash(self, program: Any) -> str | None:
        """None if `program` refers to more than MAX_OBJECT_COUNT objects."""
        self._add_references(program)
        while self._queue:
            while self._queue:
                if len(self.objects) > MAX_OBJECT_COUNT:
                    return None
                self._visit_object(self._queue.popleft())
            for index, attributes in enumerate(self._unread_attributes):
                for name in sorted(attributes.keys() & self._names):
                    self._add_references(index, name, attributes.pop(name))
        return self._hash.hexdigest()

    def get_index(self, instance: Any) -> int | None:
        return self._indexes.get(id(instance))

    def _add_data(self, *values: Any) -> None:
        self._hash.update(_serialize_plain_data(values))

    def _add_references(self, *instances: Any) -> None:
        references: list[Any] = []
        for instance in instances:
            if type(instance) in _PRIMITIVES:
                references.append(instance)
                continue
            if id(instance) not in self._indexes:
                self._indexes[id(instance)] = len(self.objects)
                self.objects.append(instance)
                self._queue.append(instance)
            references.append([self._indexes[id(instance)]])
        self._add_data(references)

    def _visit_object(self, instance: Any) -> None:
        cls = type(instance)
        if cls in _CONTAINERS:
            with suppress(pickle.PicklingError, ValueError, RecursionError):
                return self._add_data(instance)
        self._add_references(cls)
        self._unread_attributes.append(dict(_get_namespace(instance)))
        if cls is dict:
            self._add_references(*instance, *instance.values())
        elif cls in _CONTAINERS:
            self._add_references(*instance)
        elif issubclass(cls, tuple):
            self._add_references(*tuple.__iter__(instance))
        elif cls is np.ndarray or issubclass(cls, np.generic):
            self._add_data(str(instance.dtype), instance.shape, instance.flags.c_contiguous)
            if instance.dtype.kind in "bif":
                self._hash.update(np.ascontiguousarray(instance).data)
        elif cls is CodeType:
            self._visit_code(instance)
        elif cls is FunctionType:
            self._visit_function(instance)
        elif cls is MethodType:
            self._add_references(instance.__func__, instance.__self__)
        elif issubclass(cls, staticmethod | classmethod):
            self._add_references(instance.__func__)
        elif cls is property:
            self._add_references(instance.fget)
        elif issubclass(cls, type):
            # Which special methods a class defines decides whether it has tuple semantics.
            special_methods = sorted(
                name for name, member in vars(instance).items() if callable(member) and "__" in name
            )
            self._add_data(instance.__module__, instance.__qualname__, special_methods)
            self._add_references(*instance.__mro__)
        elif cls.__module__.partition(".")[0] in ("builtins", "numpy"):
            names = (getattr(instance, name, "") for name in ("__module__", "__name__"))
            self._add_data(*map(str, names))

    def _visit_code(self, code: CodeType) -> None:
        self._add_data(*(getattr(code, name) for name in _CODE_ATTRIBUTES))
        # Failure reasons have file names and line numbers.
        self._add_data(os.path.basename(code.co_filename), list(code.co_lines()))
        self._add_references(*code.co_consts)
        self._names.update(code.co_names)

    def _visit_function(self, function: FunctionType) -> None:
        self._add_references(function.__code__, function.__defaults__, function.__kwdefaults__)
        for cell in function.__closure__ or ():
            with suppress(ValueError):
                self._add_references(cell.cell_contents)
        for name in _iterate_names(function.__code__):
            if name in function.__globals__:
                self._add_references(name, function.__globals__[name])

"""The program file, and pickling the values that it makes."""

from __future__ import annotations

import hashlib
import io
import marshal
import pickle
import shutil
import sys
import sysconfig
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import cloudpickle
from numpy.typing import NDArray

from hubwire._directories import open_file
from hubwire._errors import InputError
from hubwire._pregel import PregelX

#: Part of every checkpoint key. It is fixed, so that a checkpoint resumes in later releases.
_FINGERPRINT_VERSION = "0.1.0"
#: The functions that the pickles in checkpoints of release 0.1.0 name, and their present names.
_MIGRATED_GLOBALS = {
    ("hubwire._program_file", "_program_class"): (__name__, "_get_program_class"),
    ("hubwire._records", "_rebuild"): ("hubwire._programs.records", "_rebuild_record"),
}

_registry_lock = threading.Lock()


class ProgramFile:
    """A program, as the driver stores it and a runner loads it.

    Classes from a script or notebook are copied into each process, so values and messages name
    them by their index in this file.
    """

    def __init__(
        self, program: PregelX, originals: NDArray[Any] | None, classes: list[type[Any]]
    ) -> None:
        self.program = program
        #: See IdType.
        self.originals = originals
        self._classes = classes
        self._class_indexes = {cls: index for index, cls in enumerate(classes)}

    @staticmethod
    def store(path: str, program: PregelX, originals: NDArray[Any] | None) -> ProgramFile:
        with open_file(path, "wb") as file, _register_user_modules(program):
            pickler = _ClassCollector(file)
            try:
                pickler.dump((program, originals))
            except (pickle.PicklingError, TypeError) as error:
                raise InputError(f"program cannot be pickled for its runners: {error}") from error
            classes = list(pickler.classes)
            pickler.dump(classes)
        return ProgramFile(program, originals, classes)

    @staticmethod
    def load(path: str) -> ProgramFile:
        with tempfile.TemporaryFile() as local:
            with open_file(path, "rb") as shared:
                shutil.copyfileobj(shared, local)
            local.seek(0)
            unpickler = pickle.Unpickler(local)
            program, originals = unpickler.load()
            return ProgramFile(program, originals, unpickler.load())

    def compute_fingerprint(self) -> str:
        """A hash of the program's code and attributes, equal in all processes."""
        with _register_user_modules(self.program):
            key = _FINGERPRINT_VERSION, self.program, self.originals
            return hashlib.sha256(_pickle_canonically(key)).hexdigest()

    def dumps(self, value: Any) -> bytes:
        file = io.BytesIO()
        _ValuePickler(file, self._class_indexes).dump(value)
        return file.getvalue()

    def loads(self, data: bytes | memoryview) -> Any:
        return _ValueUnpickler(io.BytesIO(data), self._classes).load()


class _ClassCollector(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: Any) -> None:
        super().__init__(file)
        self.classes: dict[type[Any], None] = {}

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type):
            self.classes[value] = None
        if isinstance(value, CodeType):
            # cloudpickle drops the file's name, which tracebacks need.
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


def _get_program_class(index: int) -> type[Any]:
    raise pickle.UnpicklingError(f"class index {index} is valid only with its ProgramFile")


class _ValuePickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: Any, class_indexes: dict[type[Any], int]) -> None:
        super().__init__(file)
        self._class_indexes = class_indexes

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type) and value in self._class_indexes:
            return _get_program_class, (self._class_indexes[value],)
        return super().reducer_override(value)


class _ValueUnpickler(pickle.Unpickler):
    def __init__(self, file: Any, classes: list[type[Any]]) -> None:
        super().__init__(file)
        self._classes = classes

    def find_class(self, module: str, name: str) -> Any:
        module, name = _MIGRATED_GLOBALS.get((module, name), (module, name))
        if (module, name) == (__name__, _get_program_class.__name__):
            return self._classes.__getitem__
        return super().find_class(module, name)


class _CanonicalPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Omits what differs between processes: set order, code locations and random class ids."""

    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, set | frozenset):
            return sorted(map(_pickle_canonically, value))
        if isinstance(value, CodeType):
            return value.co_code, value.co_consts, value.co_names
        # As bytes, a string is serialized identically whether or not it is memoized.
        return value.encode(errors="surrogatepass") if type(value) is str else None

    def reducer_override(self, value: Any) -> Any:
        reduction = super().reducer_override(value)
        if isinstance(value, type) and reduction is not NotImplemented and len(reduction) > 2:
            return reduction[0], (value.__qualname__, value.__bases__), *reduction[2:]
        return reduction


def _pickle_canonically(value: Any) -> bytes:
    file = io.BytesIO()
    _CanonicalPickler(file).dump(value)
    return file.getvalue()


def _is_user_module(module: ModuleType | None) -> bool:
    file = getattr(module, "__file__", None)
    if file is None or {"site-packages", "dist-packages"} & set(Path(file).parts):
        return False
    installed = (Path(__file__).parents[1], sysconfig.get_path("stdlib"))
    return not any(Path(file).is_relative_to(directory) for directory in installed)


@contextmanager
def _register_user_modules(program: PregelX) -> Iterator[None]:
    """Pickles user modules by value, since the files on a runner's host may differ."""
    with _registry_lock, ExitStack() as registered:
        names = {cls.__module__ for cls in type(program).__mro__}
        for name in names - cloudpickle.list_registry_pickle_by_value():
            if _is_user_module(module := sys.modules.get(name)):
                cloudpickle.register_pickle_by_value(module)
                registered.callback(cloudpickle.unregister_pickle_by_value, module)
        yield

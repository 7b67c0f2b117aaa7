"""Keeps compiled programs in the user's cache directory, since every run has new runners."""

from __future__ import annotations

import hashlib
import io
import os
import pickle
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm
import numpy as np

from hubwire._pregel import PregelX
from hubwire._programs.compiled.artifact import CompiledProgram
from hubwire._programs.compiled.cache_key import ProgramHasher
from hubwire._programs.compiled.graph_schema import GraphSchema

MAX_CACHE_BYTES = 256 << 20
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_COMPILED_METHODS = (*PregelX.__abstractmethods__, "aggregate_value", "merge_aggregates")


def get_or_compile_program(
    program: PregelX, schema: GraphSchema, compile_program: Callable[[], CompiledProgram]
) -> CompiledProgram:
    """An unusable cache directory or a corrupt entry only causes a compilation."""
    hasher = ProgramHasher(_COMPILED_METHODS)
    program_hash = hasher.compute_hash(program)
    directory = _open_cache_directory()
    if program_hash is None or directory is None:
        return compile_program()
    key = repr((program_hash, schema, _describe_toolchain()))
    path = directory / hashlib.sha256(key.encode()).hexdigest()
    if cached := _read_entry(path, hasher):
        return cached
    compiled = compile_program()
    if compiled.code.is_standalone:
        with suppress(OSError):
            _write_entry(path, compiled, hasher)
            _evict_entries(directory)
    return compiled


def _open_cache_directory() -> Path | None:
    """Entries are executed, so nobody else may be able to write them."""
    root = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    directory = Path(root, "hubwire", "programs")
    with suppress(OSError):
        if directory.is_absolute():
            directory.mkdir(0o700, parents=True, exist_ok=True)
            status = directory.stat()
            if status.st_uid == os.geteuid() and not status.st_mode & 0o022:
                return directory
    return None


def _describe_toolchain() -> tuple[Any, ...]:
    sources = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        sources.update(path.read_bytes())
    # Identifies the installation without the time that importing it takes.
    numba = find_spec("numba")
    numba_version = numba and numba.origin and (numba.origin, os.stat(numba.origin).st_mtime_ns)
    settings = sorted(item for item in os.environ.items() if item[0].startswith("NUMBA_"))
    cpu = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    versions = sys.version, np.__version__, llvmlite.__version__, numba_version
    return sources.hexdigest(), versions, settings, cpu


class _EntryPickler(pickle.Pickler):
    """Refers to the program's own classes and arrays by their index in the hasher."""

    def __init__(self, file: Any, hasher: ProgramHasher) -> None:
        super().__init__(file)
        self._hasher = hasher

    def persistent_id(self, value: Any) -> int | None:
        return self._hasher.get_index(value) if isinstance(value, type | np.ndarray) else None


class _EntryUnpickler(pickle.Unpickler):
    def __init__(self, file: Any, hasher: ProgramHasher) -> None:
        super().__init__(file)
        self._hasher = hasher

    def persistent_load(self, index: Any) -> Any:
        return self._hasher.objects[index]


def _read_entry(path: Path, hasher: ProgramHasher) -> CompiledProgram | None:
    try:
        with path.open("rb") as file:
            if os.fstat(file.fileno()).st_uid != os.geteuid():
                return None
            checksum, data = file.read(_CHECKSUM_BYTES), file.read()
    except OSError:
        return None
    if hashlib.sha256(data).digest() != checksum:
        return None
    with suppress(OSError):
        os.utime(path)
    compiled: CompiledProgram = _EntryUnpickler(io.BytesIO(data), hasher).load()
    return compiled


def _write_entry(path: Path, compiled: CompiledProgram, hasher: ProgramHasher) -> None:
    """Atomic, since all ranks may write the same entry."""
    data = io.BytesIO()
    _EntryPickler(data, hasher).dump(compiled)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        file.write(hashlib.sha256(data.getbuffer()).digest())
        file.write(data.getbuffer())
    os.replace(file.name, path)


def _evict_entries(directory: Path) -> None:
    """Removes the least recently used entries beyond MAX_CACHE_BYTES."""
    entries = [(path, path.stat()) for path in directory.iterdir()]
    total_bytes = 0
    for path, status in sorted(entries, key=lambda entry: -entry[1].st_mtime_ns):
        total_bytes += status.st_size
        if total_bytes > MAX_CACHE_BYTES:
            path.unlink(missing_ok=True)

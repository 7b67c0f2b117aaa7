"""The compiler's output, and loading it into this process."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import llvmlite.binding as llvm
import numpy as np
from numpy.typing import NDArray

from hubwire._programs.compiled.layout import Buffer, RowLayout
from hubwire._programs.compiled.value_types import ValueType

#: A failed guard writes the call site, the vertex index and the words of the arguments here.
FAILURE_RECORD = Buffer("private", "failure_record")
#: The counts of active vertices, and of vertices that have arcs but send nothing.
COUNTERS = Buffer("private", "counters")
#: Row 0 is the aggregate, and row 1 the second operand of a merge.
AGGREGATES = Buffer("private", "aggregates")
#: The vertex index of a call that belongs to no vertex.
NO_VERTEX = -1

_KERNEL_PROTOTYPE = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_int64, ctypes.c_int64)


@dataclass
class PrivateData:
    """The constant tables and scratch arrays of a program."""

    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)
    #: The index of each string constant.
    strings: dict[str, int] = field(default_factory=lambda: {"": 0})
    #: By array: the positions that hold the index of a string.
    string_positions: dict[str, NDArray[np.intp]] = field(default_factory=dict)
    #: By array: the array of keys whose sort order it holds.
    sort_orders: dict[str, str] = field(default_factory=dict)

    def assign_string_codes(self, vertex_ids: NDArray[np.int64]) -> dict[int, str]:
        """`vertex_ids` has the global id that each of `strings` names, or -1. Call it once."""
        # In sorted order, so that the codes in a checkpoint do not depend on the order of a set.
        sorted_indexes = np.argsort(np.argsort(np.array(list(self.strings), object)))
        codes = np.where(vertex_ids >= 0, vertex_ids, -1 - sorted_indexes)
        for name, positions in self.string_positions.items():
            self.arrays[name][positions] = codes[self.arrays[name][positions]]
        for name, keys_name in self.sort_orders.items():
            self.arrays[name][:] = np.argsort(self.arrays[keys_name])
        return dict(zip(codes.tolist(), self.strings, strict=True))


@dataclass
class ObjectCode:
    """Relocatable machine code."""

    object_file: bytes
    #: By kernel name.
    kernel_symbols: dict[str, str]
    #: By symbol.
    buffers: dict[str, Buffer]
    private_data: PrivateData
    #: By status, from 1.
    failure_reasons: list[str]
    #: It calls none of Numba's run-time helpers, so it loads in a process without Numba.
    is_standalone: bool


@dataclass
class CompiledProgram:
    code: ObjectCode
    #: "values", "inbox", "outbox" and "aggregates".
    layouts: dict[str, RowLayout]
    #: The method and the argument types of each call in a kernel, or None if one is a constant.
    call_sites: list[tuple[str, list[ValueType] | None]]


class LoadedCode:
    """Object code that is linked to its arrays."""

    def __init__(self, code: ObjectCode, get_array: Callable[[Buffer], NDArray[Any]]) -> None:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        self._arrays = {
            symbol: code.private_data.arrays[buffer.name]
            if buffer.source == "private"
            else get_array(buffer)
            for symbol, buffer in code.buffers.items()
        }
        for symbol, array in self._arrays.items():
            llvm.add_symbol(symbol, array.ctypes.data)
        machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(jit=True)
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code.object_file))
        self._engine.finalize_object()
        self._kernels = {
            name: _KERNEL_PROTOTYPE(self._engine.get_function_address(symbol))
            for name, symbol in code.kernel_symbols.items()
        }

    def run_kernel(self, name: str, first: int = 0, second: int = 0) -> int:
        """Returns 0, or the status of the guard that failed."""
        status: int = self._kernels[name](first, second)
        return status

"""A runner's steps for a compiled program."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hubwire._columns import Column
from hubwire._programs.compiled.artifact import (
    AGGREGATES,
    COUNTERS,
    FAILURE_RECORD,
    NO_VERTEX,
    CompiledProgram,
    LoadedCode,
)
from hubwire._programs.compiled.cache import get_or_compile_program
from hubwire._programs.compiled.graph_schema import (
    GraphSchema,
    build_graph_array,
    decode_edge_record,
    decode_vertex_record,
)
from hubwire._programs.compiled.layout import StringDecoder, decode_values
from hubwire._programs.compiled.value_types import (
    CompositeType,
    EdgeRecord,
    UnsupportedError,
    ValueType,
    VertexRecord,
)
from hubwire._programs.failures import CompilationFallback, MethodError
from hubwire._programs.fragment import Fragment
from hubwire._programs.program_file import ProgramFile
from hubwire._programs.values import Field, Values
from hubwire._results.columns import make_object_array


@contextmanager
def _fall_back_on_error() -> Iterator[None]:
    """Whatever stops the compiler, the interpreter still gives the correct result."""
    try:
        yield
    except UnsupportedError as reason:
        raise CompilationFallback(f"{reason} is not compiled") from None
    except Exception as error:
        raise CompilationFallback(f"the compiler failed: {error!r}") from None


class CompiledSteps:
    def __init__(self, file: ProgramFile, fragment: Fragment) -> None:
        self._program = file.program
        self._fragment = fragment
        self._schema = GraphSchema.from_fragment(fragment, file.program.message_direction)

    def plan_layout(self) -> bytes:
        """The width of each row layout, and the strings that may be vertex names."""
        with _fall_back_on_error():
            compiled = get_or_compile_program(self._program, self._schema, self._compile_program)
        self._compiled = compiled
        self._private_data = compiled.code.private_data
        widths = {name: layout.width for name, layout in compiled.layouts.items()}
        return json.dumps(widths | {"strings": list(self._private_data.strings)}).encode()

    def _compile_program(self) -> CompiledProgram:
        from hubwire._programs.compiler.kernels import KernelCompiler

        return KernelCompiler(self._program, self._schema).compile_program()

    def start(self) -> None:
        vertex_ids = self._fragment.get_array("string_ids", np.int64)
        if not self._fragment.is_named:
            vertex_ids = np.full(len(self._private_data.strings), -1)
        self._strings = self._private_data.assign_string_codes(vertex_ids)
        with _fall_back_on_error():
            self._code = LoadedCode(self._compiled.code, partial(build_graph_array, self._fragment))

    def assign_shard(self, runner_index: int, runner_count: int) -> range:
        """The range applies to aggregating and encoding. Other work is scheduled dynamically."""
        count = self._fragment.owned_count
        begin, end = (count * index // runner_count for index in (runner_index, runner_index + 1))
        self._owned = range(begin, end)
        return self._owned

    def init_vertices(self) -> None:
        self._run_kernel("init")

    def compute_vertices(self, iteration: int, should_emit: bool) -> tuple[int, int, bytes]:
        self._run_kernel("compute", iteration, should_emit)
        active_count, non_sender_count = self._private_data.arrays[COUNTERS.name].tolist()
        return active_count, non_sender_count, b""

    def merge_messages(self, all_send: bool, batches: Iterable[memoryview]) -> None:
        self._run_kernel("merge", all_send)

    def aggregate_values(self) -> list[bytes]:
        if not self._owned:
            return []
        self._run_kernel("aggregate", self._owned.start, self._owned.stop)
        return [self._get_aggregate_rows()[0].tobytes()]

    def merge_aggregates(self, partials: Iterable[memoryview]) -> list[bytes]:
        rows = self._get_aggregate_rows()
        count = 0
        for count, words in enumerate(partials, 1):
            rows[int(count > 1)] = np.frombuffer(words, np.int64)
            if count > 1:
                self._run_kernel("merge_aggregates")
        return [rows[0].tobytes()] if count else []

    def _get_aggregate_rows(self) -> NDArray[Any]:
        return self._private_data.arrays[AGGREGATES.name].reshape(2, -1)

    def get_aggregate(self) -> Any:
        layout = self._compiled.layouts["aggregates"]
        words = layout.get_word_columns(self._get_aggregate_rows().copy(), range(1))
        try:
            return decode_values(layout.type, words, self._decode_strings).tolist()[0]
        except KeyError:
            reason = "passing a vertex name to should_stop is not compiled"
            raise CompilationFallback(reason) from None

    def _run_kernel(self, name: str, first: int = 0, second: int = 0) -> None:
        if status := self._code.run_kernel(name, first, second):
            self._replay_failed_call()
            raise CompilationFallback(self._compiled.code.failure_reasons[status - 1])

    def _replay_failed_call(self) -> None:
        """Repeats the call in Python, and raises MethodError if it raises there."""
        record, fragment = self._private_data.arrays[FAILURE_RECORD.name], self._fragment
        call_site, vertex = record[:2].tolist()
        method, argument_types = self._compiled.call_sites[call_site]
        if argument_types is None:
            return
        if fragment.is_named:
            codes = fragment.get_array("ids", np.int64).tolist()
            self._strings |= zip(codes, fragment.ids, strict=True)
        words = iter(record[2:, None])
        try:
            arguments = [self._decode_argument(each, words) for each in argument_types]
        except KeyError:
            return
        try:
            getattr(self._program, method)(*arguments)
        except BaseException as error:
            id = None if vertex == NO_VERTEX else fragment.ids[vertex : vertex + 1].tolist()[0]
            raise MethodError(method, id) from error

    def _decode_argument(self, value_type: ValueType, words: Iterator[NDArray[np.int64]]) -> Any:
        if isinstance(value_type, CompositeType) and value_type.cls in (VertexRecord, EdgeRecord):
            _, _, row = (int(next(words)[0]) for _ in range(3))
            if value_type.cls is VertexRecord:
                return decode_vertex_record(self._fragment, row)
            return decode_edge_record(self._fragment, self._schema, row)
        return decode_values(value_type, words, self._decode_strings).tolist()[0]

    def _decode_strings(self, codes: NDArray[np.int64]) -> NDArray[Any]:
        return make_object_array(list(map(self._strings.__getitem__, codes.tolist())))

    def _find_labels(self) -> NDArray[np.int64]:
        """The global ids of the vertices whose names are in any of the rank's values."""
        labels = [np.zeros(0, np.int64)]

        def collect_labels(codes: NDArray[np.int64]) -> NDArray[Any]:
            labels.append(codes[codes >= 0])
            return codes

        self._decode_rows(range(self._fragment.owned_count), collect_labels)
        return np.unique(np.concatenate(labels))

    def list_labels(self) -> bytes:
        return self._find_labels().tobytes()

    def get_values(self, label_names: bytes) -> Values:
        if label_names:
            labels = self._find_labels()
            data = np.frombuffer(label_names, np.uint8)
            ends = data[: labels.nbytes].view(np.uint64)
            names = Column("", "string", data[labels.nbytes :], ends)
            self._strings |= zip(labels.tolist(), names.to_numpy(), strict=True)
        cls, arrays = self._decode_rows(self._owned, self._decode_strings)
        if cls is None and arrays[0].dtype == object:
            return Values.from_list(arrays[0].tolist())
        fields: list[Field] = [a.tolist() if a.dtype == object else a for a in arrays]
        return Values(cls, fields)

    def _decode_rows(
        self, rows: range, decode_strings: StringDecoder
    ) -> tuple[type[Any] | None, list[NDArray[Any]]]:
        """A tuple's fields stay separate, so that numbers need not become objects."""
        layout = self._compiled.layouts["values"]
        words = layout.get_word_columns(self._fragment.get_array("values", np.int64), rows)
        match layout.type:
            case CompositeType(cls, items, is_optional=False) if items and issubclass(cls, tuple):
                next(words)
                return cls, [decode_values(item, words, decode_strings) for item in items]
        return None, [decode_values(layout.type, words, decode_strings)]

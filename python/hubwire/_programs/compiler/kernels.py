"""The batch loops around a program's methods. The rank schedules their tasks."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from numba.core import cgutils

from hubwire._pregel import PregelX, has_aggregator
from hubwire._programs.compiled.artifact import (
    AGGREGATES,
    COUNTERS,
    FAILURE_RECORD,
    CompiledProgram,
)
from hubwire._programs.compiled.graph_schema import ANY_ARC, GraphSchema
from hubwire._programs.compiled.layout import Buffer, RowLayout
from hubwire._programs.compiled.value_types import Kind
from hubwire._programs.compiler.compilation import Compilation, KernelBody
from hubwire._programs.compiler.emitter import Emitter
from hubwire._programs.compiler.methods import ARC_COUNTS, MethodCalls
from hubwire._programs.compiler.values import WORD, Value, make_scalar, widen_value

# The arrays of the rank's CompiledRounds and ProgramArcs.
_NEXT_TASK = Buffer("shared", "next_task")
_TASK_BOUNDS = Buffer("shared", "task_bounds")
_VERTICES = Buffer("shared", "vertices", 4)
_IS_SCHEDULED = Buffer("shared", "is_scheduled", 1)
_IS_SENDING = Buffer("shared", "is_sending", 1)
_ARC_CODES = Buffer("shared", "arc_codes", 4)
_ARC_RUNS = Buffer("shared", "arc_runs")
_ARC_RUN_WORDS = 4
_OFFSET_BITS = 16


class KernelCompiler:
    def __init__(self, program: PregelX, schema: GraphSchema) -> None:
        self._compilation = Compilation(schema)
        self._has_aggregator = has_aggregator(program)
        self._calls = MethodCalls(program)
        types = self._calls.infer_types(Emitter(self._compilation))
        self._emits_per_vertex = types.emits_per_vertex
        outbox_type = types.message if self._emits_per_vertex else types.value
        self._values = RowLayout(types.value, Buffer("shared", "values"), "a value")
        self._inbox = RowLayout(types.merged_message, Buffer("shared", "inbox"), "a message")
        self._outbox = RowLayout(outbox_type, Buffer("shared", "outbox"), "a message")
        self._aggregates = RowLayout(types.aggregate, AGGREGATES, "an aggregate")

    def compile_program(self) -> CompiledProgram:
        bodies: dict[str, KernelBody] = {
            "init": self._emit_init,
            "compute": self._emit_compute,
            "merge": self._emit_merge,
        }
        if self._has_aggregator:
            bodies["aggregate"] = self._emit_aggregate
            bodies["merge_aggregates"] = self._emit_merge_aggregates
        code = self._compilation.build_object_code(bodies)
        sizes = {
            FAILURE_RECORD: self._calls.failure_record_size,
            COUNTERS: 2,
            AGGREGATES: 2 * self._aggregates.width,
        }
        for buffer, size in sizes.items():
            code.private_data.arrays[buffer.name] = np.zeros(size, np.int64)
        layouts = self._values, self._inbox, self._outbox, self._aggregates
        by_name = {layout.buffer.name: layout for layout in layouts}
        return CompiledProgram(code, by_name, self._calls.call_sites)

    def _emit_init(self, emitter: Emitter, *_: Any) -> None:
        with _loop_over_tasks(emitter) as item:
            vertex = emitter.load_word(_VERTICES, item)
            emitter.store_row(self._values, vertex, self._calls.init_vertex(emitter, vertex))
            emitter.store_row(self._inbox, vertex, self._calls.empty_message(emitter, vertex))
            emitter.store_word(_IS_SCHEDULED, vertex, WORD(1))

    def _emit_compute(self, emitter: Emitter, iteration: Any, should_emit: Any) -> None:
        builder = emitter.builder
        counters = [cgutils.alloca_once_value(builder, WORD(0)) for _ in range(2)]
        aggregate = emitter.load_row(self._aggregates, WORD(0))
        with _loop_over_tasks(emitter) as item:
            vertex = emitter.load_word(_VERTICES, item)
            with builder.if_then(_test_nonzero(emitter, _IS_SCHEDULED, vertex)):
                value, message = (emitter.load_row(x, vertex) for x in (self._values, self._inbox))
                value, is_active = self._calls.vertex_compute(
                    emitter, vertex, value, message, iteration, aggregate
                )
                value = widen_value(value, self._values.type)
                emitter.store_row(self._values, vertex, value)
                emitter.store_row(self._inbox, vertex, self._calls.empty_message(emitter, vertex))
                has_arcs = _test_nonzero(emitter, ARC_COUNTS, vertex)
                is_emitting = builder.and_(is_active, emitter.compare_words("!=", should_emit, 0))
                is_sending = emitter.emit_if_else(
                    builder.and_(is_emitting, has_arcs),
                    partial(self._fill_outbox, emitter, vertex, value),
                    lambda: make_scalar(Kind.BOOL, WORD(0)),
                )
                emitter.store_word(_IS_SCHEDULED, vertex, builder.zext(is_active, WORD))
                emitter.store_word(_IS_SENDING, vertex, is_sending.bits)
                sends_nothing = builder.not_(emitter.to_condition(is_sending))
                flags = is_active, builder.and_(has_arcs, sends_nothing)
                for counter, flag in zip(counters, flags, strict=True):
                    count = builder.add(builder.load(counter), builder.zext(flag, WORD))
                    builder.store(count, counter)
        for index, counter in enumerate(counters):
            emitter.store_word(COUNTERS, index, builder.load(counter))

    def _fill_outbox(self, emitter: Emitter, vertex: Any, value: Value) -> Value:
        """Returns whether the vertex sends."""
        if not self._emits_per_vertex:
            emitter.store_row(self._outbox, vertex, value)
            return make_scalar(Kind.BOOL, WORD(1))
        should_send, message = self._calls.emit_message(
            emitter, vertex, vertex, value, WORD(ANY_ARC)
        )
        with emitter.builder.if_then(should_send):
            emitter.store_row(self._outbox, vertex, self._calls.narrow_message(emitter, message))
        return emitter.make_bool(should_send)

    def _emit_merge(self, emitter: Emitter, all_send: Any, _: Any) -> None:
        builder = emitter.builder
        with builder.if_else(emitter.compare_words("!=", all_send, 0)) as (dense, filtered):
            with dense, _loop_over_arcs(emitter) as (source, target, arc):
                self._deliver_message(emitter, source, target, arc, should_schedule=False)
            with (
                filtered,
                _loop_over_arcs(emitter) as (source, target, arc),
                builder.if_then(_test_nonzero(emitter, _IS_SENDING, source)),
            ):
                self._deliver_message(emitter, source, target, arc, should_schedule=True)

    def _deliver_message(
        self, emitter: Emitter, source: Any, target: Any, arc: Any, should_schedule: bool
    ) -> None:
        def merge_into_inbox(message: Value) -> None:
            previous = emitter.load_row(self._inbox, target)
            merged = self._calls.merge_messages(emitter, target, previous, message)
            emitter.store_row(self._inbox, target, merged)
            if should_schedule:
                emitter.store_word(_IS_SCHEDULED, target, WORD(1))

        row = emitter.load_row(self._outbox, source)
        if self._emits_per_vertex:
            merge_into_inbox(row)
        else:
            should_send, message = self._calls.emit_message(emitter, source, target, row, arc)
            with emitter.builder.if_then(should_send):
                merge_into_inbox(self._calls.narrow_message(emitter, message))

    def _emit_aggregate(self, emitter: Emitter, begin: Any, end: Any) -> None:
        """Reduces the non-empty range of vertices into row 0."""

        def load_term(vertex: Any) -> Value:
            value = emitter.load_row(self._values, vertex)
            term = self._calls.aggregate_value(emitter, vertex, value)
            return widen_value(term, self._aggregates.type)

        emitter.store_row(self._aggregates, WORD(0), load_term(begin))
        with _loop_over_range(emitter, emitter.builder.add(begin, WORD(1)), end) as vertex:
            self._accumulate_aggregate(emitter, load_term(vertex))

    def _emit_merge_aggregates(self, emitter: Emitter, *_: Any) -> None:
        self._accumulate_aggregate(emitter, emitter.load_row(self._aggregates, WORD(1)))

    def _accumulate_aggregate(self, emitter: Emitter, term: Value) -> None:
        total = emitter.load_row(self._aggregates, WORD(0))
        merged = self._calls.merge_aggregates(emitter, total, term)
        emitter.store_row(self._aggregates, WORD(0), merged)


def _test_nonzero(emitter: Emitter, buffer: Buffer, index: Any) -> Any:
    return emitter.compare_words("!=", emitter.load_word(buffer, index), 0)


@contextmanager
def _loop_over_range(emitter: Emitter, begin: Any, end: Any) -> Iterator[Any]:
    with cgutils.for_range(emitter.builder, end, start=begin) as loop:
        yield loop.index


@contextmanager
def _loop_over_tasks(emitter: Emitter) -> Iterator[Any]:
    """Claims tasks until none is left, and loops over the items of each."""
    builder = emitter.builder
    claim, body, end = (builder.append_basic_block() for _ in range(3))
    builder.branch(claim)
    builder.position_at_end(claim)
    task = builder.atomic_rmw("add", emitter.get_pointer(_NEXT_TASK), WORD(1), "monotonic")
    builder.cbranch(emitter.compare_words("<", task, emitter.load_word(_NEXT_TASK, 1)), body, end)
    builder.position_at_end(body)
    bounds = (emitter.load_word(_TASK_BOUNDS, builder.add(task, WORD(step))) for step in (0, 1))
    with _loop_over_range(emitter, *bounds) as item:
        yield item
    builder.branch(claim)
    builder.position_at_end(end)


@contextmanager
def _loop_over_arcs(emitter: Emitter) -> Iterator[tuple[Any, Any, Any]]:
    """Yields the source, target and index of each arc in the claimed runs."""
    builder = emitter.builder
    with _loop_over_tasks(emitter) as run:
        first_source, first_target, begin, end = (
            emitter.load_word(_ARC_RUNS, emitter.get_element_index(run, _ARC_RUN_WORDS, column))
            for column in range(_ARC_RUN_WORDS)
        )
        with _loop_over_range(emitter, begin, end) as arc:
            code = emitter.load_word(_ARC_CODES, arc)
            source = builder.add(first_source, builder.lshr(code, WORD(_OFFSET_BITS)))
            target = builder.add(first_target, builder.and_(code, WORD(2**_OFFSET_BITS - 1)))
            yield source, target, arc

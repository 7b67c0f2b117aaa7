"""Emits calls of a program's methods, and infers the types that they exchange."""

from __future__ import annotations

from typing import Any, NamedTuple

from hubwire._pregel import PregelX, has_aggregator
from hubwire._programs.compiled.artifact import FAILURE_RECORD, NO_VERTEX
from hubwire._programs.compiled.layout import Buffer
from hubwire._programs.compiled.value_types import (
    NEVER,
    NONE,
    CompositeType,
    EdgeRecord,
    Kind,
    ScalarType,
    UnsupportedError,
    ValueType,
    VertexRecord,
    get_storage_type,
    unify_types,
)
from hubwire._programs.compiler import objects, sequences
from hubwire._programs.compiler.emitter import Emitter
from hubwire._programs.compiler.inputs import load_id
from hubwire._programs.compiler.values import (
    WORD,
    Value,
    make_composite,
    make_constant,
    make_placeholder,
    make_scalar,
    widen_value,
)
from hubwire._programs.emit_analysis import may_read_target

#: By vertex: the arcs along which it sends.
ARC_COUNTS = Buffer("shared", "arc_counts")
#: Exists only if some arcs oppose their records.
_OUT_DEGREES = Buffer("shared", "out_degrees")
_MAX_INFERENCE_ROUNDS = 16
_MAX_ARGUMENT_WORDS = 4096


class ProgramTypes(NamedTuple):
    value: ValueType
    message: ValueType
    merged_message: ValueType
    aggregate: ValueType
    #: A vertex's message is the same on all its arcs, so emit_message runs once for it.
    emits_per_vertex: bool


def _is_decodable(value_type: ValueType) -> bool:
    if isinstance(value_type, CompositeType):
        return all(map(_is_decodable, value_type.items))
    return isinstance(value_type, ScalarType)


class MethodCalls:
    """Each method emits a call of the program's method of that name. Vertices are local indexes."""

    def __init__(self, program: PregelX) -> None:
        self._program = program
        self._has_aggregator = has_aggregator(program)
        self._reads_target = may_read_target(program)
        #: See CompiledProgram.
        self.call_sites: list[tuple[str, list[ValueType] | None]] = []
        self.failure_record_size = 0

    def infer_types(self, emitter: Emitter) -> ProgramTypes:
        """Widens the types until they reach a fixpoint."""
        index = WORD(0)
        value = self.init_vertex(emitter, index).type
        merged = self.empty_message(emitter, index).type
        aggregate: ValueType = NEVER if self._has_aggregator else NONE
        for _ in range(_MAX_INFERENCE_ROUNDS):
            previous = value, merged, aggregate
            if self._has_aggregator:
                term = self.aggregate_value(emitter, index, make_placeholder(value))
                operand = make_placeholder(unify_types(aggregate, term.type))
                total = self.merge_aggregates(emitter, operand, operand)
                aggregate = unify_types(operand.type, total.type)
            old_value, old_merged, total = map(make_placeholder, (value, merged, aggregate))
            new_value, _ = self.vertex_compute(emitter, index, old_value, old_merged, index, total)
            value = unify_types(value, new_value.type)
            _, message = self.emit_message(emitter, index, index, make_placeholder(value), index)
            message = self.narrow_message(emitter, message)
            new_merged = self.merge_messages(emitter, index, old_merged, message)
            merged = unify_types(merged, new_merged.type)
            if (value, merged, aggregate) == previous:
                break
        else:
            raise UnsupportedError("a value whose type reaches no fixpoint")
        if emitter.context.depends_on_python_bool and emitter.context.constants.has_numpy_scalars:
            raise UnsupportedError("arithmetic on bools that may be NumPy's")
        emits_per_vertex = not (self._reads_target or emitter.context.reads_arc_data)
        return ProgramTypes(value, message.type, merged, aggregate, emits_per_vertex)

    def init_vertex(self, emitter: Emitter, vertex: Any) -> Value:
        id = load_id(emitter, vertex)
        degrees = ARC_COUNTS if emitter.context.schema.is_reversed is False else _OUT_DEGREES
        out_degree = make_scalar(Kind.INT, emitter.load_word(degrees, vertex))
        record = make_composite(VertexRecord, [make_scalar(Kind.INT, vertex)])
        return self._call_method(emitter, vertex, "init_vertex", id, out_degree, record)

    def empty_message(self, emitter: Emitter, vertex: Any) -> Value:
        return self._call_method(emitter, vertex, "empty_message")

    def merge_messages(self, emitter: Emitter, vertex: Any, a: Value, b: Value) -> Value:
        emitter.mutable_argument = a
        merged = self._call_method(emitter, vertex, "merge_messages", a, b)
        emitter.mutable_argument = None
        return merged

    def vertex_compute(
        self,
        emitter: Emitter,
        vertex: Any,
        value: Value,
        message: Value,
        iteration: Any,
        aggregate: Value,
    ) -> tuple[Value, Any]:
        arguments = [value, message, make_scalar(Kind.INT, iteration)]
        arguments += [aggregate] if self._has_aggregator else []
        value, is_active = self._call_for_pair(emitter, vertex, "vertex_compute", *arguments)
        return value, sequences.test_truth(emitter, is_active)

    def emit_message(
        self, emitter: Emitter, source: Any, target: Any, value: Value, arc: Any
    ) -> tuple[Any, Value]:
        target_id = load_id(emitter, target) if self._reads_target else make_placeholder(NONE)
        edge = make_composite(EdgeRecord, [make_scalar(Kind.INT, arc)])
        arguments = load_id(emitter, source), target_id, value, edge
        should_send, message = self._call_for_pair(emitter, source, "emit_message", *arguments)
        return sequences.test_truth(emitter, should_send), message

    def aggregate_value(self, emitter: Emitter, vertex: Any, value: Value) -> Value:
        return self._call_method(emitter, vertex, "aggregate_value", value)

    def merge_aggregates(self, emitter: Emitter, a: Value, b: Value) -> Value:
        return self._call_method(emitter, WORD(NO_VERTEX), "merge_aggregates", a, b)

    @staticmethod
    def narrow_message(emitter: Emitter, message: Value) -> Value:
        """None is usually returned with send=False. Excluding it gives sent messages one type."""

        def reject_none(emitter: Emitter, variant: Value) -> Value:
            if variant.kind == Kind.NONE and message.type != NONE:
                raise UnsupportedError("sending both None and other messages")
            return variant

        return emitter.dispatch_kinds(reject_none, message)

    def _call_for_pair(
        self, emitter: Emitter, vertex: Any, method: str, *arguments: Value
    ) -> list[Value]:
        pair = emitter.dispatch_kinds(
            lambda _, result: make_composite(tuple, sequences.get_items(result, 2)),
            self._call_method(emitter, vertex, method, *arguments),
        )
        return [pair, pair] if pair.type == NEVER else pair.items

    def _call_method(self, emitter: Emitter, vertex: Any, method: str, *arguments: Value) -> Value:
        words = [WORD(len(self.call_sites)), vertex, *(w for each in arguments for w in each.words)]
        if len(words) > _MAX_ARGUMENT_WORDS:
            raise UnsupportedError(f"a call of {method} with {len(words)} words of arguments")
        if not emitter.is_inference:
            types = [argument.type for argument in arguments]
            self.call_sites.append((method, types if all(map(_is_decodable, types)) else None))
            self.failure_record_size = max(self.failure_record_size, len(words))

        def emit_failure_record() -> None:
            for index, word in enumerate(words):
                emitter.store_word(FAILURE_RECORD, index, word)

        def emit_call() -> Value:
            callee = objects.get_attribute(method, emitter, make_constant(self._program))
            result = objects.emit_call(emitter, callee, arguments, {})
            return widen_value(result, get_storage_type(result.type))

        emitter.emit_failure_record = emit_failure_record
        return emitter.emit_or_fail(emit_call)

"""Runs a program's methods as plain Python, for the vertices of one runner on any engine."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property, reduce
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from hubwire._pregel import has_aggregator
from hubwire._programs.emit_analysis import are_plain_values, is_emit_uniform
from hubwire._programs.failures import MethodError
from hubwire._programs.program_file import ProgramFile
from hubwire._programs.records import build_edge_records, build_vertex_records
from hubwire._programs.shard import Shard

ARCS_PER_BATCH = 1 << 16
#: Marks an inbox entry that has received no message.
_EMPTY = object()


class State(NamedTuple):
    """All that changes in a run. Indexes are relative to the runner's first vertex."""

    values: list[Any]
    active: list[int]
    messages: dict[int, Any]


class _RemoteMessages(NamedTuple):
    targets: list[int]
    messages: list[Any]


def merge_aggregates(file: ProgramFile, partials: Iterable[bytes | memoryview]) -> list[Any]:
    """The merged aggregate as a list of one item, or an empty list if there are no partials."""
    program: Any = file.program
    aggregates = list(map(file.loads, partials))
    try:
        return [reduce(program.merge_aggregates, aggregates)] if aggregates else []
    except BaseException as error:
        raise MethodError("merge_aggregates") from error


def evaluate_stop_condition(program: Any, aggregate: Any, iteration: int) -> bool:
    try:
        return bool(program.should_stop(aggregate, iteration))
    except BaseException as error:
        raise MethodError("should_stop") from error


class Interpreter:
    """Merges a message for an owned vertex as it is emitted, and batches the others."""

    def __init__(self, file: ProgramFile, shard: Shard) -> None:
        self._file = file
        self._shard = shard
        start, stop = shard.owned.start, shard.owned.stop
        self._ids: list[Any] = shard.ids[start:stop].tolist()
        # Segment 2v has the arcs from vertex v to owned vertices, and segment 2v + 1 the others.
        is_remote = (shard.arcs.targets < start) | (shard.arcs.targets >= stop)
        segments = 2 * (shard.arcs.sources.astype(np.int64) - start) + is_remote
        order = np.argsort(segments, kind="stable")
        arcs = shard.arcs.take(order)
        offsets = np.searchsorted(segments[order], np.arange(2 * len(shard.owned) + 1))
        self._offsets: list[int] = offsets.tolist()
        self._arc_counts = np.diff(offsets[::2])
        self._arcs = arcs
        self._has_plain_ids = are_plain_values(self._ids)
        # Built now, so that the caller can exclude them from garbage collection.
        _ = self._target_segments if is_emit_uniform(file.program) else self._arc_segments
        #: The argument `aggregate` of vertex_compute.
        self.aggregate: Any = None
        self.set_state(State([], [], {}))

    def _list_targets(self) -> list[int]:
        # Through an object array, so that the arcs into a vertex share one integer object.
        indexes = (np.arange(len(self._shard.ids)) - self._shard.owned.start).astype(object)
        return list(indexes[self._arcs.targets].tolist())

    def _split_segments(self, rows: list[Any]) -> list[tuple[list[Any], list[Any]]]:
        """By vertex: the rows of its arcs to owned vertices, and those of its other arcs."""
        segments = [rows[begin:end] for begin, end in pairwise(self._offsets)]
        return list(zip(segments[::2], segments[1::2], strict=True))

    @cached_property
    def _target_segments(self) -> list[tuple[list[int], list[int]]]:
        return self._split_segments(self._list_targets())

    @cached_property
    def _arc_segments(self) -> list[tuple[list[Any], list[Any]]]:
        """A row is an arc's target index, target id and edge record."""
        shard, arcs = self._shard, self._arcs
        target_ids = shard.ids.astype(object)[arcs.targets].tolist()
        edges = build_edge_records(shard.edge_columns, arcs.record_indexes, arcs.is_reversed)
        return self._split_segments(list(zip(self._list_targets(), target_ids, edges, strict=True)))

    def get_state(self) -> State:
        messages = {vertex: m for vertex, m in enumerate(self._inbox) if m is not _EMPTY}
        return State(self.values, self.active, messages)

    def set_state(self, state: State) -> None:
        self.values, self.active = state.values, state.active
        self._receivers = list(state.messages)
        self._inbox = [state.messages.get(vertex, _EMPTY) for vertex in range(len(self._ids))]

    def init_vertices(self) -> None:
        init_vertex, shard = self._file.program.init_vertex, self._shard
        rows = np.arange(shard.owned.start, shard.owned.stop)
        records = build_vertex_records(shard.vertex_columns, rows)
        values = []
        for id, degree, record in zip(self._ids, shard.out_degrees.tolist(), records, strict=True):
            try:
                values.append(init_vertex(id, degree, record))
            except BaseException as error:
                raise MethodError("init_vertex", id) from error
        self.set_state(State(values, list(range(len(values))), {}))

    def compute_vertices(
        self, iteration: int, should_emit: bool
    ) -> tuple[list[tuple[int, bytes]], int]:
        """Returns message batches, each with its destination runner, and the arcs examined."""
        program: Any = self._file.program
        vertex_compute, empty_message = program.vertex_compute, program.empty_message
        values, inbox = self.values, self._inbox
        takes_aggregate, aggregate = has_aggregator(program), self.aggregate
        all_active = len(self.active) == len(values)
        scheduled = self.active if all_active else sorted({*self.active, *self._receivers})
        active: list[int] = []
        self.active, self._receivers = active, []
        for vertex in scheduled:
            message = inbox[vertex]
            inbox[vertex] = _EMPTY
            try:
                if message is _EMPTY:
                    message = empty_message()
                if takes_aggregate:
                    result = vertex_compute(values[vertex], message, iteration, aggregate)
                else:
                    result = vertex_compute(values[vertex], message, iteration)
                values[vertex], is_active = result
                if is_active:
                    active.append(vertex)
            except BaseException as error:
                method = "empty_message" if message is _EMPTY else "vertex_compute"
                raise MethodError(method, self._ids[vertex]) from error
        return self._emit_messages() if should_emit else ([], 0)

    def _emit_messages(self) -> tuple[list[tuple[int, bytes]], int]:
        # If all vertices run next anyway, the loops need not detect a vertex's first message.
        is_dense = len(self.active) == len(self.values)
        if is_dense:
            self._fill_inbox()
        active = np.array(self.active, np.intp)
        senders = active[self._arc_counts[active] > 0]
        arc_counts = self._arc_counts[senders]
        chunk_starts = np.flatnonzero(np.diff(np.cumsum(arc_counts) // ARCS_PER_BATCH)) + 1
        may_emit_once = self._has_plain_ids and is_emit_uniform(self._file.program)
        batches: list[tuple[int, bytes]] = []
        for chunk in np.split(senders, chunk_starts):
            vertices, remote = chunk.tolist(), _RemoteMessages([], [])
            if may_emit_once and are_plain_values([*map(self.values.__getitem__, vertices)]):
                self._emit_per_vertex(vertices, remote)
            else:
                self._emit_per_arc(vertices, is_dense, remote)
            batches += self._pack_batches(*remote) if remote.targets else []
        return batches, int(arc_counts.sum())

    def _fill_inbox(self) -> None:
        empty_message, inbox = self._file.program.empty_message, self._inbox
        try:
            for vertex in self.active:
                inbox[vertex] = empty_message()
        except BaseException as error:
            raise MethodError("empty_message", self._ids[vertex]) from error

    def _emit_per_vertex(self, vertices: list[int], remote: _RemoteMessages) -> None:
        emit_message, segments = self._file.program.emit_message, self._target_segments
        ids, values = self._ids, self.values
        local_targets: list[int] = []
        local_messages: list[Any] = []
        for vertex in vertices:
            try:
                should_send, message = emit_message(ids[vertex], None, values[vertex], None)
            except BaseException as error:
                raise MethodError("emit_message", ids[vertex]) from error
            if should_send:
                owned_targets, other_targets = segments[vertex]
                local_targets += owned_targets
                local_messages += [message] * len(owned_targets)
                if other_targets:
                    remote.targets.extend(other_targets)
                    remote.messages.extend([message] * len(other_targets))
        self._deliver_messages(local_targets, local_messages)

    def _emit_per_arc(self, vertices: list[int], is_dense: bool, remote: _RemoteMessages) -> None:
        program, segments, inbox = self._file.program, self._arc_segments, self._inbox
        emit_message, merge_messages = program.emit_message, program.merge_messages
        ids, values, (remote_targets, remote_messages) = self._ids, self.values, remote
        for vertex in vertices:
            id, value = ids[vertex], values[vertex]
            owned_arcs, other_arcs = segments[vertex]
            try:
                for target, target_id, edge in owned_arcs:
                    should_send, message = emit_message(id, target_id, value, edge)
                    if should_send:
                        try:
                            if not is_dense and inbox[target] is _EMPTY:
                                self._receivers.append(target)
                                inbox[target] = program.empty_message()
                            inbox[target] = merge_messages(inbox[target], message)
                        except BaseException as error:
                            raise MethodError("merge_messages", ids[target]) from error
                for target, target_id, edge in other_arcs:
                    should_send, message = emit_message(id, target_id, value, edge)
                    if should_send:
                        remote_targets.append(target)
                        remote_messages.append(message)
            except MethodError:
                raise
            except BaseException as error:
                raise MethodError("emit_message", id) from error

    def _deliver_messages(self, targets: list[int], messages: list[Any]) -> None:
        program, inbox, empty = self._file.program, self._inbox, _EMPTY
        merge_messages = program.merge_messages
        for target, message in zip(targets, messages, strict=True):
            merged = inbox[target]
            try:
                if merged is empty:
                    self._receivers.append(target)
                    merged = program.empty_message()
                inbox[target] = merge_messages(merged, message)
            except BaseException as error:
                raise MethodError("merge_messages", self._ids[target]) from error

    def _pack_batches(self, indexes: list[int], messages: list[Any]) -> list[tuple[int, bytes]]:
        shard = self._shard
        targets = np.array(indexes, np.intp) + shard.owned.start
        order = np.argsort(shard.runners[targets], kind="stable")
        runners, starts = np.unique(shard.runners[targets[order]], return_index=True)
        batches = []
        for runner, selected in zip(runners.tolist(), np.split(order, starts[1:]), strict=False):
            batch = shard.keys[targets[selected]], [*map(messages.__getitem__, selected.tolist())]
            batches.append((runner, self._file.dumps(batch)))
        return batches

    def merge_messages(self, batches: Iterable[bytes | memoryview]) -> None:
        owned = self._shard.owned
        owned_keys = self._shard.keys[owned.start : owned.stop]
        for batch in batches:
            keys, messages = self._file.loads(batch)
            is_contiguous = keys.dtype.kind == "u" and owned_keys[-1] - owned_keys[0] < len(owned)
            targets = keys - owned_keys[0] if is_contiguous else np.searchsorted(owned_keys, keys)
            self._deliver_messages(targets.tolist(), messages)

    def aggregate_values(self) -> list[bytes]:
        """The pickled aggregate of the owned vertices, or nothing if there are none."""
        program: Any = self._file.program
        aggregate = _EMPTY
        for id, value in zip(self._ids, self.values, strict=True):
            try:
                term = program.aggregate_value(value)
            except BaseException as error:
                raise MethodError("aggregate_value", id) from error
            try:
                is_first = aggregate is _EMPTY
                aggregate = term if is_first else program.merge_aggregates(aggregate, term)
            except BaseException as error:
                raise MethodError("merge_aggregates") from error
        return [] if aggregate is _EMPTY else [self._file.dumps(aggregate)]

    def save_states(self) -> Iterator[bytes]:
        """One pickle for each vertex, so that any set of runners can restore them."""
        active = set(self.active)
        for vertex, (value, message) in enumerate(zip(self.values, self._inbox, strict=True)):
            yield self._file.dumps(
                (value, vertex in active, [] if message is _EMPTY else [message])
            )

    def restore_states(self, pickles: Iterable[bytes | memoryview]) -> None:
        state = State([], [], {})
        for vertex, (value, is_active, messages) in enumerate(map(self._file.loads, pickles)):
            state.values.append(value)
            if is_active:
                state.active.append(vertex)
            if messages:
                state.messages[vertex] = messages[0]
        self.set_state(state)

"""A runner's steps for an interpreted program."""

from __future__ import annotations

import gc
from collections.abc import Iterable

import numpy as np

from hubwire._programs.fragment import Fragment
from hubwire._programs.interpreter import Interpreter, merge_aggregates
from hubwire._programs.program_file import ProgramFile
from hubwire._programs.protocol import encode_frame
from hubwire._programs.shard import Arcs, Shard
from hubwire._programs.values import Values


class InterpretedSteps:
    def __init__(self, file: ProgramFile, fragment: Fragment) -> None:
        self._file = file
        self._fragment = fragment

    def plan_layout(self) -> bytes:
        return b""

    def start(self) -> None:
        """Runs before the fork, so that all runners of the rank share the arrays."""
        fragment = self._fragment
        endpoints = fragment.get_array("edges", np.uint32)
        sources, targets = endpoints[0::2], endpoints[1::2]
        direction = self._file.program.message_direction
        arcs = Arcs.from_records(sources, targets, fragment.is_directed, direction)
        out_sources = sources if fragment.is_directed else arcs.sources
        self._rank_shard = Shard(
            ids=fragment.ids,
            runners=fragment.get_array("vertex_runners", np.uint32),
            keys=fragment.get_array("owner_local_ids", np.uint32),
            owned=range(fragment.owned_count),
            out_degrees=np.bincount(out_sources, minlength=fragment.owned_count),
            vertex_columns={name: c.to_numpy() for name, c in fragment.vertex_columns.items()},
            arcs=arcs,
            edge_columns={name: c.to_numpy() for name, c in fragment.edge_columns.items()},
        )

    def assign_shard(self, runner_index: int, runner_count: int) -> range:
        bounds = self._fragment.get_array("runner_bounds", np.uint32)
        start, stop = bounds[runner_index : runner_index + 2].tolist()
        arcs = self._rank_shard.arcs
        shard = self._rank_shard._replace(
            owned=range(start, stop),
            out_degrees=self._rank_shard.out_degrees[start:stop],
            arcs=arcs.take(np.flatnonzero((arcs.sources >= start) & (arcs.sources < stop))),
        )
        # The garbage collector would scan the edge records repeatedly, and never free one.
        gc.disable()
        self.interpreter = Interpreter(self._file, shard)
        gc.freeze()
        gc.enable()
        return shard.owned

    def init_vertices(self) -> None:
        self.interpreter.init_vertices()

    def compute_vertices(self, iteration: int, should_emit: bool) -> tuple[int, int, bytes]:
        batches, arc_count = self.interpreter.compute_vertices(iteration, should_emit)
        frames = b"".join(encode_frame(runner, batch) for runner, batch in batches)
        return len(self.interpreter.active), arc_count, frames

    def merge_messages(self, all_send: bool, batches: Iterable[memoryview]) -> None:
        self.interpreter.merge_messages(batches)

    def aggregate_values(self) -> list[bytes]:
        return self.interpreter.aggregate_values()

    def merge_aggregates(self, partials: Iterable[memoryview]) -> list[bytes]:
        merged = merge_aggregates(self._file, partials)
        self.interpreter.aggregate = merged[0] if merged else None
        return list(map(self._file.dumps, merged))

    def get_aggregate(self) -> object:
        return self.interpreter.aggregate

    def list_labels(self) -> bytes:
        return b""

    def get_values(self, label_names: bytes) -> Values:
        return Values.from_list(self.interpreter.values)

"""The messages between a rank and its runners. The C++ class Runners is the other side."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import NamedTuple, Protocol

from hubwire._programs.values import Values

#: A method or status, two numbers, and the size of the body that follows.
CALL_HEADER = struct.Struct("<4Q")
#: The destination runner and the size of a frame.
_FRAME_HEADER = struct.Struct("<2Q")


class Method(IntEnum):
    LOAD = 1
    START = 2
    INIT_VERTICES = 3
    COMPUTE = 4
    MERGE = 5
    LIST_LABELS = 6
    SUMMARIZE_VALUES = 7
    ENCODE_VALUES = 8
    SAVE = 9
    RESTORE = 10
    DESCRIBE_PROGRAM = 11
    AGGREGATE_VALUES = 12
    MERGE_AGGREGATES = 13
    SHOULD_STOP = 14


class Status(IntEnum):
    OK = 0
    FAILED = 1
    FALLBACK = 2


class Reply(NamedTuple):
    first: int = 0
    second: int = 0
    body: bytes = b""


def encode_frame(runner: int, payload: bytes) -> bytes:
    return _FRAME_HEADER.pack(runner, len(payload)) + payload


def encode_frames(payloads: Iterable[bytes]) -> bytes:
    """Frames that have no destination."""
    return b"".join(encode_frame(0, payload) for payload in payloads)


def decode_frames(data: bytes) -> Iterator[memoryview]:
    remaining = memoryview(data)
    while remaining:
        end = _FRAME_HEADER.size + _FRAME_HEADER.unpack_from(remaining)[1]
        yield remaining[_FRAME_HEADER.size : end]
        remaining = remaining[end:]


class Steps(Protocol):
    """The compiled or the interpreted implementation of the methods."""

    def plan_layout(self) -> bytes: ...
    def start(self) -> None: ...
    def assign_shard(self, runner_index: int, runner_count: int) -> range: ...
    def init_vertices(self) -> None: ...
    def compute_vertices(self, iteration: int, should_emit: bool) -> tuple[int, int, bytes]: ...
    def merge_messages(self, all_send: bool, batches: Iterable[memoryview]) -> None: ...
    def aggregate_values(self) -> list[bytes]: ...
    def merge_aggregates(self, partials: Iterable[memoryview]) -> list[bytes]: ...
    def get_aggregate(self) -> object: ...
    def list_labels(self) -> bytes: ...
    def get_values(self, label_names: bytes) -> Values: ...

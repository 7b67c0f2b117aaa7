from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Column: TypeAlias = tuple[
    str, str, NDArray[np.uint8], NDArray[np.uint64] | None, NDArray[np.uint8] | None
]
_Block: TypeAlias = tuple[int, int, int]

version: str

class ResidentGraph:
    def perform(self, task: str, threads: int, /) -> tuple[str, list[_Column]]: ...

def graph_from_file(task: str, vertices: Sequence[_Column], threads: int, /) -> ResidentGraph: ...
def graph_from_tables(
    edges: Sequence[_Column],
    weights: _Column | None,
    vertices: Sequence[_Column],
    directed: bool,
    task: str,
    threads: int,
    /,
) -> ResidentGraph: ...
def is_prepared(address: str, /) -> bool: ...
def usual_role(name: str, /) -> Literal["source", "target", "weight", "other"]: ...
def become_runner() -> None: ...

class Schema:
    def __init__(self, encoded: bytes, /) -> None: ...
    def encode(self) -> bytes: ...
    @property
    def columns(self) -> list[tuple[str, str, bool]]: ...
    def decode_records(
        self, records: NDArray[np.uint8], ends: NDArray[np.uint64] | None = None
    ) -> list[_Column]: ...

def encode_records(columns: Sequence[_Column], rows: int, /) -> tuple[Schema, bytes]: ...
def describe_block(records: int, data: bytes, /) -> _Block: ...

class RecordTable:
    schema: Schema
    parts: list[tuple[str, list[_Block]]]

class GraphBufferMeta:
    vertex: RecordTable
    edge: RecordTable
    @property
    def directed(self) -> bool: ...
    @property
    def weight(self) -> str: ...
    @staticmethod
    def from_json(text: str, folder: str, /) -> GraphBufferMeta: ...
    def to_json(self) -> str: ...

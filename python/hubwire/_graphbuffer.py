"""Reads and writes GraphBuffer blocks and parts. The engine encodes the records and .meta."""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from hubwire import _core
from hubwire._columns import Column, make_columns
from hubwire._errors import InputError

BLOCK_RECORDS = 65536


class Block(NamedTuple):
    path: Path
    offset: int
    #: The record count, byte count and checksum.
    entry: tuple[int, int, int]

    def read(self) -> bytes:
        with self.path.open("rb") as file:
            file.seek(self.offset)
            data = file.read(self.entry[1])
        if _core.describe_block(self.entry[0], data) != self.entry:
            raise InputError(f"{self.path} has a corrupt block at byte {self.offset}")
        return data


class Part(NamedTuple):
    schema: bytes
    name: str
    blocks: list[tuple[int, int, int]]


def read_meta(directory: Path) -> _core.GraphBufferMeta:
    return _core.GraphBufferMeta.from_json((directory / ".meta").read_text("utf-8"), str(directory))


def list_blocks(directory: Path, table: Literal["vertex", "edge"]) -> tuple[bytes, list[Block]]:
    """The table's encoded schema, and its blocks."""
    records: _core.RecordTable = getattr(read_meta(directory), table)
    blocks = []
    for name, entries in records.parts:
        offset = 0
        for entry in entries:
            blocks.append(Block(directory / table / name, offset, entry))
            offset += entry[1]
    return records.schema.encode(), blocks


def read_blocks(schema: bytes, blocks: Sequence[Block]) -> list[Column]:
    data = b"".join(block.read() for block in blocks)
    return make_columns(_core.Schema(schema).decode_records(np.frombuffer(data, np.uint8)))


def write_vertex_part(directory: Path, part_index: int, columns: Sequence[Column]) -> Part:
    """Writing the same part twice at once, as Spark may, is safe."""
    path = directory / "vertex" / f"part-{part_index:05}"
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = directory / f".{os.urandom(8).hex()}"
    row_count = columns[0].row_count
    blocks = []
    with temporary_path.open("wb") as file:
        for begin in range(0, max(row_count, 1), BLOCK_RECORDS):
            end = min(row_count, begin + BLOCK_RECORDS)
            block_columns = [column.take(np.arange(begin, end)) for column in columns]
            schema, data = _core.encode_records(block_columns, end - begin)
            file.write(data)
            blocks.append(_core.describe_block(end - begin, data))
    temporary_path.replace(path)
    return Part(schema.encode(), path.name, blocks if row_count else [])


def write_vertex_meta(directory: Path, parts: Sequence[Part], template: Path) -> None:
    """Completes `directory` as a GraphBuffer of these vertices alone."""
    meta = read_meta(template)
    meta.vertex.schema = _core.Schema(parts[0].schema)
    meta.vertex.parts = [(part.name, part.blocks) for part in parts]
    meta.edge.parts = []
    (directory / "edge").mkdir()
    (directory / ".meta").write_text(meta.to_json(), "utf-8")


def combine_tables(vertices_from: Path, edges_from: Path, directory: Path) -> None:
    """Makes a GraphBuffer from two others. Parts are immutable, so they are hard-linked."""
    meta = read_meta(edges_from)
    meta.vertex = read_meta(vertices_from).vertex
    shutil.copytree(vertices_from / "vertex", directory / "vertex", copy_function=_link_or_copy)
    shutil.copytree(edges_from / "edge", directory / "edge", copy_function=_link_or_copy)
    (directory / ".meta").write_text(meta.to_json(), "utf-8")


def _link_or_copy(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)

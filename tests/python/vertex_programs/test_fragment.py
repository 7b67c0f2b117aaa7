"""A runner converts the engine's keys to the ids that methods receive."""

import os
from uuid import UUID

import numpy as np
import pytest

from hubwire._programs.compiled.graph_schema import GraphSchema
from hubwire._programs.compiled.value_types import Kind
from hubwire._programs.fragment import Fragment, IdType

SAMPLE_UUID = UUID("12345678-1234-5678-1234-567812345678")
MINUS_TWO = np.int64(-2).tobytes()


@pytest.mark.parametrize(
    ("id_type", "is_bipartite", "key", "expected_id", "expected_kinds"),
    [
        (IdType.INT64, False, MINUS_TWO, -2, (Kind.INT,)),
        (IdType.UINT64, False, MINUS_TWO, 2**64 - 2, (Kind.INT, Kind.UINT)),
        (IdType.UUID, False, SAMPLE_UUID.bytes, SAMPLE_UUID, ()),
        (IdType.STRING, True, b"\1ann", ("target", "ann"), ()),
        (IdType.INT64, True, b"\0" + (2**63 - 2).to_bytes(8, "big"), ("source", -2), ()),
    ],
)
def test_key_decodes_to_id(id_type, is_bipartite, key, expected_id, expected_kinds):
    page_size = os.sysconf("SC_PAGE_SIZE")
    metadata = {
        "owned_count": 1,
        "is_directed": True,
        "is_weighted": False,
        "id_type": id_type,
        "is_bipartite": is_bipartite,
        "has_large_ids": key == MINUS_TWO,
        "has_unlisted_vertices": False,
        "vertex_schema": "",
        "edge_schema": "",
        "arrays": {"ids": (0, 8), "names.bytes": (0, len(key)), "names.ends": (page_size, 8)},
    }
    with open(os.memfd_create("fragment"), "wb", buffering=0) as memory:
        memory.write(key.ljust(page_size) + np.uint64(len(key)).tobytes())
        fragment = Fragment(memory.fileno(), metadata, None)
    assert fragment.ids.tolist() == [expected_id]
    assert GraphSchema.from_fragment(fragment, "out").id_kinds == expected_kinds

"""An unchanged program is compiled once, and a changed one never gets stale code."""

import sys
from types import ModuleType
from typing import NamedTuple

import numpy as np
import pytest
from programs import Components, Formula

import hubwire as hw
from hubwire._programs.compiled import cache
from hubwire._programs.compiled.cache_key import ProgramHasher


class Entry(NamedTuple):
    score: float
    is_source: bool


class DetectsCompiler(Components):
    """Stops after iteration 1 if its runner has imported Numba, and otherwise after 2."""

    def __init__(self):
        self.scores = np.array([0.25, 0.5, 0.75])

    def init_vertex(self, id, out_degree, record):
        return Entry(self.scores[out_degree], id == "b")

    def vertex_compute(self, value, message, iteration):
        return value, True

    def emit_message(self, source, target, value, edge):
        return False, 0

    def should_stop(self, aggregate, iteration):
        return iteration == 2 or "numba" in sys.modules


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "hubwire" / "programs"


def run_and_detect_compilation(source, target):
    graph = hw.from_arrow({"source": [source], "target": [target]})
    result = hw.pregelX(graph, DetectsCompiler(), compile=True, threads=1)
    assert result.compiled
    assert result.to_dict() == {source: (0.5, source == "b"), target: (0.25, target == "b")}
    assert type(result.to_dict()[source]) is Entry
    return result.iterations == 1


def test_unchanged_program_is_compiled_once_for_graphs_of_one_schema(cache_directory):
    assert run_and_detect_compilation("a", "b")
    assert not run_and_detect_compilation("b", "c")
    (entry,) = cache_directory.iterdir()
    entry.write_bytes(entry.read_bytes()[:-1])
    assert run_and_detect_compilation("a", "b")
    assert run_and_detect_compilation(1, 2)


def test_directory_that_others_can_write_is_not_used(cache_directory):
    assert cache._open_cache_directory() == cache_directory
    cache_directory.chmod(0o777)
    assert cache._open_cache_directory() is None


def test_eviction_bounds_the_cache_size(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MAX_CACHE_BYTES", 25)
    for name in "abc":
        (tmp_path / name).write_bytes(bytes(10))
    cache._evict_entries(tmp_path)
    assert len(list(tmp_path.iterdir())) == 2


HELPER_SOURCE = """
import math
import numpy as np
from typing import NamedTuple
SCALE, TABLE, ARRAY, UNUSED = 2, {1: (1.5, 2)}, np.array([1.0, 2.0]), 0
class Pair(NamedTuple):
    first: float
    second: float = 3.0
class Settings:
    __slots__ = ("offset",)
    LIMIT = 9
    def __init__(self): self.offset = 4
    @property
    def bound(self): return self.LIMIT + 5
def bind(captured): return lambda: captured
settings, get_captured, transform = Settings(), bind(6), math.sin
def compute(x, step=7):
    total = sum(SCALE * item for item in TABLE[x]) + ARRAY[x] + Pair(x).second
    return transform(total + settings.offset + settings.bound + get_captured() + step)
"""


def hash_program(source):
    helper = ModuleType("helper")
    exec(source, vars(helper))
    program = Formula(lambda id, record: helper.compute(id))
    return ProgramHasher(["init_vertex"]).compute_hash(program)


def test_hash_ignores_object_identity_and_unused_globals():
    expected = hash_program(HELPER_SOURCE)
    assert expected is not None
    assert hash_program(HELPER_SOURCE.replace("2.0]), 0", "2.0]), 1")) == expected


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("= 2, {", "= 2.0, {"),
        ("(1.5, 2)", "(1.5, 3)"),
        ("[1.0, 2.0]", "[1.0, 2.5]"),
        ("= 3.0", "= 3.5"),
        ("LIMIT = 9", "LIMIT = 8"),
        ("offset = 4", "offset = 5"),
        ("+ 5", "- 5"),
        ("bind(6)", "bind(7)"),
        ("math.sin", "math.cos"),
        ("step=7", "step=8"),
        ("SCALE * item", "SCALE + item"),
    ],
)
def test_hash_covers_everything_reachable_in_another_module(old, new):
    assert hash_program(HELPER_SOURCE.replace(old, new)) != hash_program(HELPER_SOURCE)

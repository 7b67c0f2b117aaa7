"""Compiled code returns Python's result, or falls back to the interpreter."""

import itertools
import math
import sys
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest
from compiled_function import GuardFailure, compile_function
from programs import Components, Formula

import hubwire as hw
from hubwire._programs.compiled.value_types import Kind

NUMBERS = [
    *(None, False, True, 0, 1, -1, 2, -7, 63, 64, 2**31, 2**53 + 1, 2**63 - 1, -(2**63), 2**63 + 5),
    *(0.0, -0.0, 0.5, 2.5, -3.0, 2.0**53, 2.0**63, 1e308, math.inf, -math.inf, math.nan),
]
NON_STRING_KINDS = set(Kind) - {Kind.STRING}


def count_collatz_steps(a, b):
    number, steps = abs(int(a)) % 50 + 1, 0
    while number != 1:
        number, steps = number // 2 if number % 2 == 0 else 3 * number + 1, steps + 1
    for extra in range(steps, -3, -2):
        steps += extra
    return steps


TABLE, LOOKUP, MEMBERS = [1.5, 2, None], {2: 0.5, -7: 3, 1: True}, {63, -1, 0}

FORMULAS = {
    "sums": lambda a, b: (a + b, a - b, -a),
    "product": lambda a, b: a * b,
    "quotient": lambda a, b: a / b,
    "floored": lambda a, b: divmod(a, b),
    "power": lambda a, b: a**b,
    "bits": lambda a, b: (a & b, a | b, a ^ b, a >> b),
    "shift": lambda a, b: a << b,
    "order": lambda a, b: (a < b, a >= b, min(a, b), max(a, b), (a, 1) < (b, 2)),
    "logic": lambda a, b: (a == b, a != b, a and b, not a, a is None, b is True, a in (b, 2)),
    "rounding": lambda a, b: (int(a), round(a), math.floor(a), math.ceil(a), abs(b), float(b)),
    "math": lambda a, b: (math.sqrt(a), math.log(a), math.exp(b), math.isinf(b), math.isnan(b)),
    "containers": lambda a, b: (TABLE[a], LOOKUP.get(b, 9), b in MEMBERS, (a, 2.5, b)[a]),
    "loops": count_collatz_steps,
}


@pytest.mark.parametrize("name", FORMULAS)
def test_operation_equals_python_or_falls_back(name):
    formula = FORMULAS[name]
    compiled = compile_function(formula, NON_STRING_KINDS, NON_STRING_KINDS)
    assert not isinstance(compiled(2, 1), GuardFailure)
    for a, b in itertools.product(NUMBERS, repeat=2):
        if not isinstance(result := compiled(a, b), GuardFailure):
            # repr distinguishes 1 from 1.0 and True, and 0.0 from -0.0.
            assert repr(result) == repr(formula(a, b)), (a, b)


@pytest.fixture(scope="module")
def graph():
    return hw.from_arrow({"source": [1, 2, 3], "target": [2, 3, 1]})


class Point(NamedTuple):
    x: float
    y: float = 7

    @property
    def total(self):
        return self.x + self.y


@dataclass
class Settings:
    scale: float
    weights: np.ndarray


def divide(number, by=2):
    return number / by


class Base(Formula):
    OFFSET = 100

    def __init__(self):
        self.settings = Settings(3, np.array([0.0, 0.25, 0.5, 0.75]))
        self.mode = "sum"

    @staticmethod
    def weight(weights, id):
        return weights[id]

    def init_vertex(self, id, out_degree, record):
        return Point(x=self.weight(self.settings.weights, id) * self.settings.scale)


class Derived(Base):
    def init_vertex(self, id, out_degree, record):
        point = Base.init_vertex(self, id, out_degree, record)
        if self.mode != "sum":
            raise ValueError(f"unknown mode {self.mode}")
        return (
            None
            if id == 3
            else Point(divide(point.total, by=4), self.OFFSET if id == 1 else math.inf)
        )


class ThroughSuper(Derived):
    def init_vertex(self, id, out_degree, record):
        return super().init_vertex(id, out_degree, record)


def test_ordinary_python_compiles(graph):
    # Numba does not implement the bytecode of super() in Python 3.12 and later.
    program = ThroughSuper() if sys.version_info < (3, 12) else Derived()
    result = hw.pregelX(graph, program, compile=True)
    assert result.compiled
    assert result.to_dict() == {id: Derived().init_vertex(id, 1, None) for id in (1, 2, 3)}


class MutatesSelf(Formula):
    def init_vertex(self, id, out_degree, record):
        self.seen = id
        return self.seen


class OverflowsLate(Components):
    def vertex_compute(self, value, message, iteration):
        return value * 1000, iteration < 10


def read_conditionally_assigned(id, record):
    if id > 0:
        result = id
    return result


@pytest.mark.parametrize(
    ("program", "reason", "expected_value"),
    [
        (MutatesSelf(None), "mutating an object", 3),
        (OverflowsLate(), "overflowed 64 bits", 3 * 1000**10),
        (Formula(lambda id, _: f"v{id}"), "str", "v3"),
        (Formula(read_conditionally_assigned), "may leave unassigned", 3),
    ],
)
def test_unsupported_program_is_interpreted(graph, program, reason, expected_value):
    result = hw.pregelX(graph, program, compile=True)
    assert not result.compiled
    assert reason in result.compiled.reason
    assert result.to_dict()[3] == expected_value


@pytest.mark.parametrize("ids", [[5, 2**63, 2**64 - 1], ["Z", "a", "é"], [-9, -1, 4]], ids=str)
def test_ids_of_every_type_compile(ids):
    graph = hw.from_arrow({"source": [ids[2], ids[1]], "target": [ids[1], ids[0]]}, directed=False)
    result = hw.pregelX(graph, Components(), compile=True)
    assert result.compiled
    assert result.to_dict() == dict.fromkeys(ids, ids[0])

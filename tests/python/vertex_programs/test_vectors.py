"""Fixed-length arrays, tuples and lists compile with Python's and NumPy's semantics."""

import operator
import sys

import numpy as np
import pytest
from compiled_function import GuardFailure, compile_function
from reference_programs import CLASS_COUNT, EDGES, SEEDS, compute_label_scores

import hubwire as hw
from hubwire._programs.compiled.value_types import Kind

MATRIX = np.random.default_rng(1).normal(size=(4, 19))
SHORT = np.array([0.5, -2.0, 3.0])
ROWS = {0: (1.0, 2), 1: (3.0, 4), 2: (5.0, 6), -1: (7.0, 8)}
ARGUMENTS = [(0, 1.5), (2, -0.25), (-1, 1e9), (1, 0.1)]


def mutate_new_objects(index, x):
    vector, counts, items = np.zeros(3), np.zeros(3, dtype=int), [0] * 3
    vector[index] = x
    for position in range(len(vector)):
        vector[position] += position
    vector /= vector.sum()
    counts[index] += 2
    items[index] = x
    copy = SHORT.copy()
    copy[0] = x
    return vector, counts, items, copy


def reduce_vector(index, x):
    row = MATRIX[index] * x
    return row.sum(), np.mean(row), row.max(), np.argmin(row), (row > 0).sum(), row[:3].sum()


def iterate_tuples(index, x):
    a, b = (x,) * 2 + (index,), tuple(float(k == index) for k in range(3))
    total = tuple(p + q * x for p, q in zip(a, b, strict=True))
    best = max(range(3), key=lambda k: total[k])
    return total, best, sum(map(operator.mul, a, b)), any(p < 0 for p in a), total.index(max(total))


FUNCTIONS = {
    "mutation": mutate_new_objects,
    "reductions": reduce_vector,
    "tuples": iterate_tuples,
    "arithmetic": lambda i, x: (-SHORT * x + i, 1 / SHORT, np.abs(SHORT - x), SHORT[i], x > SHORT),
    "selection": lambda i, x: (np.maximum(SHORT, x), np.where(i < SHORT, x, 0), np.eye(3)[i]),
    "construction": lambda i, x: (np.array([i, x]), np.full(2, i), SHORT if i else np.ones(3)),
    "constants": lambda i, x: (ROWS[i], MATRIX[i, 2], SHORT @ np.array([i, 1, 2]), SHORT.tolist()),
}
if sys.version_info < (3, 12):
    FUNCTIONS["lists"] = lambda i, x: [k * v + x for k, v in enumerate(reversed([i, x, 2]))]


def describe_result(value):
    """Exact, including types, except that NumPy's scalars equal Python's."""
    if isinstance(value, np.ndarray):
        return str(value.dtype), describe_result(value.tolist())
    if isinstance(value, tuple | list):
        return type(value), list(map(describe_result, value))
    return repr(value.item() if isinstance(value, np.generic) else value)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_vector_operation_equals_python(name):
    compiled = compile_function(FUNCTIONS[name], [Kind.INT], [Kind.FLOAT])
    for arguments in ARGUMENTS:
        assert describe_result(compiled(*arguments)) == describe_result(FUNCTIONS[name](*arguments))


def mutate_alias(index, x):
    vector = np.zeros(3)
    alias = vector
    alias[index] = x
    return vector


def mutate_view(index, x):
    vector = np.zeros(3)
    view = vector[:2]
    vector += x
    return view


def mutate_constant(index, x):
    row = MATRIX[index]
    row += x
    return row


def set_first_item(items, x):
    items[0] = x


def mutate_argument(index, x):
    items = [0.0, 0.0]
    set_first_item(items, x)
    return items


def mutate_while_iterating(index, x):
    items, total = [1.0, 2.0], 0.0
    for item in items:
        items[1] = x
        total += item
    return total


def consume_generator_twice(index, x):
    items = (x * k for k in range(3))
    return sum(items), sum(items)


def change_dtype_in_place(index, x):
    counts = np.zeros(3, int)
    counts += x
    return counts


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (mutate_alias, "another reference"),
        (mutate_view, "another reference"),
        (mutate_constant, "another reference"),
        (mutate_while_iterating, "another reference"),
        (mutate_argument, "mutating an argument"),
        (consume_generator_twice, "iterator or closure in a variable"),
        (change_dtype_in_place, "changes the dtype"),
        (lambda i, x: tuple(k for k in range(3) if k != i), "omits items"),
        (lambda i, x: 1 if np.ones(3) * x else 0, "truth value"),
        (lambda i, x: np.zeros(i), "array length"),
        (lambda i, x: SHORT + np.ones(2), "broadcasting"),
    ],
)
def test_operation_without_value_semantics_falls_back(function, reason):
    failure = compile_function(function, [Kind.INT], [Kind.FLOAT])(1, 2.5)
    assert isinstance(failure, GuardFailure)
    assert reason in failure


class TupleLabelSpreading(hw.PregelX):
    def init_vertex(self, id, out_degree, record):
        prior = tuple(1.0 if label == SEEDS.get(id) else 0.0 for label in range(CLASS_COUNT))
        return prior, prior, out_degree**-0.5

    def empty_message(self):
        return (0.0,) * CLASS_COUNT

    def merge_messages(self, a, b):
        return tuple(x + y for x, y in zip(a, b, strict=True))

    def vertex_compute(self, value, message, iteration):
        scores, prior, scale = value
        if iteration > 1:
            scores = tuple(0.8 * scale * m + 0.2 * p for m, p in zip(message, prior, strict=True))
        return (scores, prior, scale), iteration <= 5

    def emit_message(self, source, target, value, edge):
        return True, tuple(score * value[2] for score in value[0])


def test_label_spreading_with_tuples_compiles():
    result = hw.pregelX(hw.from_arrow(EDGES, directed=False), TupleLabelSpreading(), compile=True)
    assert result.compiled
    scores = np.array([value[0] for value in result.to_dict().values()])
    assert scores == pytest.approx(compute_label_scores(5), rel=1e-10)

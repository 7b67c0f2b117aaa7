"""The built-in functions that iterate, unrolled over iterables of fixed length."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

from hubwire._programs.compiled.value_types import Kind, UnsupportedError
from hubwire._programs.compiler import objects, sequences, vectors
from hubwire._programs.compiler.emitter import Emitter, Rule
from hubwire._programs.compiler.sequences import get_items
from hubwire._programs.compiler.values import (
    WORD,
    EagerIterator,
    Value,
    make_composite,
    make_scalar,
    make_type_error,
)


def _zip_items(iterables: Sequence[Value], is_strict: bool = False) -> list[tuple[Value, ...]]:
    columns = list(map(get_items, iterables))
    if is_strict and len(set(map(len, columns))) > 1:
        raise UnsupportedError("zip with strict and unequal lengths")
    return list(zip(*columns, strict=False))


def _zip_iterables(emitter: Emitter, *iterables: Value, strict: Value | None = None) -> Value:
    rows = _zip_items(iterables, is_strict=strict is not None)
    return make_composite(EagerIterator, [make_composite(tuple, row) for row in rows])


def _enumerate_items(emitter: Emitter, iterable: Value) -> Value:
    pairs = [
        make_composite(tuple, [make_scalar(Kind.INT, WORD(index)), item])
        for index, item in enumerate(get_items(iterable))
    ]
    return make_composite(EagerIterator, pairs)


def _map_items(emitter: Emitter, function: Value, first: Value, *others: Value) -> Value:
    rows = _zip_items([first, *others])
    return make_composite(
        EagerIterator, [objects.emit_call(emitter, function, r, {}) for r in rows]
    )


def _reverse_items(emitter: Emitter, sequence: Value) -> Value:
    if sequence.cls is EagerIterator:
        raise make_type_error("the reverse", sequence)
    return make_composite(EagerIterator, get_items(sequence)[::-1])


def _select_extremum(
    comparison: str, emitter: Emitter, first: Value, *others: Value, key: Value | None = None
) -> Value:
    """min or max. Among equal items the first is selected."""
    candidates = [first, *others] if others else get_items(first)
    if not candidates:
        raise UnsupportedError("min or max of an empty sequence")
    keys = candidates
    if key is not None:
        keys = [objects.emit_call(emitter, key, [candidate], {}) for candidate in candidates]
    compare = partial(sequences.compare_values, comparison)
    best, best_key = candidates[0], keys[0]
    for candidate, candidate_key in zip(candidates[1:], keys[1:], strict=True):
        is_better = emitter.to_condition(emitter.dispatch_kinds(compare, candidate_key, best_key))
        best = emitter.select_value(is_better, candidate, best)
        best_key = best if key is None else emitter.select_value(is_better, candidate_key, best_key)
    return best


def _sum_items(emitter: Emitter, iterable: Value, start: Value | None = None) -> Value:
    add = partial(emitter.dispatch_kinds, vectors.RULES[operator.add])
    return reduce(add, get_items(iterable), start or make_scalar(Kind.INT, WORD(0)))


RULES: dict[Any, Rule] = {
    tuple: lambda emitter, iterable: make_composite(tuple, get_items(iterable)),
    zip: _zip_iterables,
    enumerate: _enumerate_items,
    map: _map_items,
    reversed: _reverse_items,
    sum: _sum_items,
    min: partial(_select_extremum, "<"),
    max: partial(_select_extremum, ">"),
    any: lambda emitter, iterable: vectors.reduce_truth(False, emitter, get_items(iterable)),
    all: lambda emitter, iterable: vectors.reduce_truth(True, emitter, get_items(iterable)),
}

"""Checks that value semantics give Python's result for a function.

Compiled code copies lists and arrays, and a mutation rebinds one variable. That is correct only if
no other reference to the object is used afterwards.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from types import MethodType
from typing import Any, NamedTuple

import numpy as np
from numba.core import analysis, ir

from hubwire._programs.compiled.value_types import (
    CompositeType,
    ConstantType,
    UnsupportedError,
    ValueType,
    contains_class,
)
from hubwire._programs.compiler import vectors
from hubwire._programs.compiler.objects import COMPREHENSION_CLASSES
from hubwire._programs.compiler.values import Closure, EagerIterator

_MUTABLE_CLASSES = (list, np.ndarray)
#: The origin of an object that something outside the function may refer to.
_EXTERNAL = "external"
#: Parameter indexes, allocating statements and _EXTERNAL.
_Origins = frozenset[Any]


class _Statement(NamedTuple):
    """A copy of what the analysis needs, since Numba modifies its statements."""

    operation: str
    target: str | None
    #: The first is the callee of a call, or the object that is mutated.
    operands: tuple[str, ...]
    parameter_index: int | None = None


def _summarize_statement(statement: Any) -> _Statement:
    if isinstance(statement, ir.SetItem):
        variables = statement.target, statement.index, statement.value
        return _Statement("setitem", statement.target.name, tuple(v.name for v in variables))
    if not isinstance(statement, ir.Assign):
        return _Statement("use", None, tuple(variable.name for variable in statement.list_vars()))
    value, target = statement.value, statement.target.name
    if isinstance(value, ir.Arg):
        return _Statement("parameter", target, (), value.index)
    if isinstance(value, ir.Var):
        return _Statement("copy", target, (value.name,))
    if not isinstance(value, ir.Expr):
        return _Statement("constant", target, ())
    first = {"call": "func", "inplace_binop": "lhs"}.get(value.op)
    operands = [getattr(value, first)] if first else []
    return _Statement(value.op, target, tuple(v.name for v in (*operands, *value.list_vars())))


def compute_live_variables(blocks: Mapping[int, Any]) -> dict[int, set[str]]:
    """By block: the variables that may be read before they are assigned, from its start on."""
    uses, definitions = analysis.compute_use_defs(blocks)
    live = {label: set(uses[label]) for label in blocks}
    while True:
        previous_count = sum(map(len, live.values()))
        for label, block in reversed(list(blocks.items())):
            for successor in block.terminator.get_targets():
                live[label] |= live[successor] - definitions[label]
        if sum(map(len, live.values())) == previous_count:
            return live


class AliasAnalysis:
    """Created before a function is rewritten, and run after its types are inferred."""

    def __init__(self, blocks: Mapping[int, Any]) -> None:
        self._statements = {
            label: list(map(_summarize_statement, block.body)) for label, block in blocks.items()
        }
        self._successors = {
            label: list(block.terminator.get_targets()) for label, block in blocks.items()
        }
        self._live_on_entry = compute_live_variables(blocks)
        self._types: dict[str, list[ValueType]] = defaultdict(list)
        self._mutated_parameters: set[int] = set()

    def find_mutated_parameters(self, typemap: Mapping[str, Any]) -> set[int]:
        """Raises UnsupportedError if a mutation or an iterator could be observed twice."""
        for name, numba_type in typemap.items():
            if value_type := getattr(numba_type, "value_type", None):
                # Eager evaluation and capture by value are correct only within one expression.
                if name[0] != "$" and contains_class(value_type, EagerIterator, Closure):
                    raise UnsupportedError("an iterator or closure in a variable")
                # The SSA versions of a variable have numeric suffixes.
                while name:
                    self._types[name].append(value_type)
                    name = name.rpartition(".")[0]
        entry_states: dict[int, dict[str, _Origins]] = {min(self._statements): {}}
        pending = [min(self._statements)]
        while pending:
            label = pending.pop()
            state = self._analyze_block(label, dict(entry_states[label]))
            for successor in self._successors[label]:
                previous = entry_states.get(successor)
                merged = dict(previous or {})
                for name, origins in state.items():
                    merged[name] = merged.get(name, frozenset()) | origins
                if merged != previous:
                    entry_states[successor] = merged
                    pending.append(successor)
        return self._mutated_parameters

    def _analyze_block(self, label: int, state: dict[str, _Origins]) -> dict[str, _Origins]:
        live = set().union(*(self._live_on_entry[each] for each in self._successors[label]))
        live_after: list[set[str]] = []
        for statement in reversed(self._statements[label]):
            live = live - {statement.target}
            live_after.append(live)
            live = live | set(statement.operands)
        for index, statement in enumerate(self._statements[label]):
            if statement.operation in ("setitem", "inplace_binop"):
                self._validate_mutation(statement.operands[0], state, live_after[-1 - index])
            if statement.target is not None:
                origins = self._find_origins(statement, (label, index), state)
                state[statement.target] = origins
        return state

    def _validate_mutation(self, name: str, state: dict[str, _Origins], live: set[str]) -> None:
        if not any(
            isinstance(each, CompositeType) and each.cls in _MUTABLE_CLASSES
            for each in self._types[name]
        ):
            return
        origins = state.get(name, frozenset())
        if _EXTERNAL in origins or any(origins & state.get(other, frozenset()) for other in live):
            raise UnsupportedError("mutating a list or array that may have another reference")
        self._mutated_parameters.update(origin for origin in origins if isinstance(origin, int))

    def _find_origins(
        self, statement: _Statement, site: tuple[int, int], state: dict[str, _Origins]
    ) -> _Origins:
        operation, target, operands, parameter_index = statement
        types = self._types[target or ""]
        if not any(contains_class(each, *_MUTABLE_CLASSES) for each in types):
            return frozenset()
        if operation == "parameter":
            return frozenset([parameter_index])
        inherited = frozenset().union(*(state.get(name, frozenset()) for name in operands))
        if operation in ("copy", "cast"):
            return inherited
        is_nested = any(
            contains_class(item, *_MUTABLE_CLASSES)
            for each in types
            if isinstance(each, CompositeType)
            for item in each.items
        )
        if not is_nested and operation in ("setitem", "inplace_binop"):
            return state.get(operands[0], frozenset()) | {site}
        allocates = operation in ("binop", "unary", "build_list") or (
            operation == "call" and all(map(_is_allocating_callee, self._types[operands[0]]))
        )
        return frozenset([site]) if allocates and not is_nested else inherited | {site, _EXTERNAL}


def _is_allocating_callee(callee: ValueType) -> bool:
    if isinstance(callee, CompositeType) and callee.cls in (MethodType, Closure):
        callee = callee.items[0]
    if not isinstance(callee, ConstantType):
        return False
    code_name = getattr(getattr(callee.instance, "__code__", None), "co_name", "")
    return code_name in COMPREHENSION_CLASSES or any(
        callee.instance is function for function in vectors.ALLOCATING_FUNCTIONS
    )

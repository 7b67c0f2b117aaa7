"""Finds when emit_message can run once for a vertex instead of once for each of its arcs."""

from __future__ import annotations

import dis
import inspect
from functools import cache
from itertools import chain
from types import CodeType, FunctionType
from typing import Any

from hubwire._pregel import PregelX

#: Parameter indexes of emit_message, where `self` is 0.
_TARGET_INDEX, _EDGE_INDEX = 2, 4

_PRIMITIVES = frozenset([type(None), bool, int, float, str])
#: Prefixes of the instructions that have no side effect on primitives, and read no global.
_PURE_INSTRUCTIONS = (
    *("RESUME", "NOP", "LOAD_FAST", "STORE_FAST", "LOAD_CONST", "LOAD_ATTR", "RETURN_", "POP_"),
    *("BINARY_", "UNARY_", "COMPARE_OP", "IS_OP", "TO_BOOL", "BUILD_TUPLE", "UNPACK_SEQUENCE"),
    *("JUMP", "SWAP"),
)
_NAMED_TUPLE_METHODS = {"_replace", "_asdict", "__repr__", "__getnewargs__", "__replace__"}


def _get_emit_code(program: PregelX) -> CodeType | None:
    code = getattr(getattr(program.emit_message, "__func__", None), "__code__", None)
    return code if code is not None and code.co_argcount > _EDGE_INDEX else None


@cache
def _may_read_local(code: CodeType, index: int) -> bool:
    for instruction in dis.get_instructions(code):
        if "FAST" in instruction.opname or instruction.opcode in dis.hasfree:
            names = instruction.argval
            if code.co_varnames[index] in (names if isinstance(names, tuple) else [names]):
                return True
    return False


@cache
def _has_only_pure_instructions(code: CodeType) -> bool:
    return all(each.opname.startswith(_PURE_INSTRUCTIONS) for each in dis.get_instructions(code))


def may_read_target(program: PregelX) -> bool:
    code = _get_emit_code(program)
    return code is None or _may_read_local(code, _TARGET_INDEX)


def is_emit_uniform(program: PregelX) -> bool:
    """Whether emit_message returns one immutable result on all arcs, given plain arguments."""
    code, cls = _get_emit_code(program), type(program)
    if code is None or may_read_target(program) or _may_read_local(code, _EDGE_INDEX):
        return False
    attributes = (inspect.getattr_static(program, name, None) for name in code.co_names)
    return (
        _has_only_pure_instructions(code)
        and not hasattr(cls, "__getattr__")
        and not isinstance(cls.__getattribute__, FunctionType)
        and _PRIMITIVES.issuperset(map(type, attributes))
    )


def are_plain_values(values: list[Any]) -> bool:
    """Whether all are primitives, or all tuples of them. Their operations run no user code."""
    classes = set(map(type, values))
    return classes <= _PRIMITIVES or (
        all(map(_is_plain_tuple, classes))
        and _PRIMITIVES.issuperset(map(type, chain.from_iterable(values)))
    )


@cache
def _is_plain_tuple(cls: Any) -> bool:
    return cls is tuple or (
        cls.__bases__ == (tuple,)
        and "_fields" in vars(cls)
        and not any(
            isinstance(member, FunctionType | property) and name not in _NAMED_TUPLE_METHODS
            for name, member in vars(cls).items()
        )
    )

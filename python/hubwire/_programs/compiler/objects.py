"""Attributes and calls: `self`, helper methods, inner functions, named tuples and records."""

from __future__ import annotations

import inspect
from collections.abc import Mapping, Sequence
from functools import partial
from types import FunctionType, MemberDescriptorType, MethodType
from typing import Any

import numpy as np

from hubwire._programs.compiled.value_types import (
    ConstantType,
    EdgeRecord,
    UnsupportedError,
    VertexRecord,
    describe_type,
)
from hubwire._programs.compiler import sequences, vectors
from hubwire._programs.compiler.constant_pool import has_tuple_semantics
from hubwire._programs.compiler.constants import load_constant
from hubwire._programs.compiler.emitter import Emitter, Rule
from hubwire._programs.compiler.inputs import load_field
from hubwire._programs.compiler.values import (
    Closure,
    Cursor,
    EagerIterator,
    Value,
    is_composite,
    make_composite,
    make_constant,
    make_integer,
)

#: By the name of its code object: the class of a comprehension's result.
COMPREHENSION_CLASSES: dict[str, type[Any]] = {"<genexpr>": EagerIterator, "<listcomp>": list}

_MISSING = object()
#: The parameters of rules that have the name of the Python function's parameter.
_RULE_KEYWORDS = {"dtype", "key", "ord", "strict"}


def get_attribute(name: str, emitter: Emitter, owner: Value) -> Value:
    if is_composite(owner, VertexRecord, EdgeRecord):
        return load_field(emitter, owner, name, is_attribute=True)
    if owner.cls is np.ndarray and name in ("size", "shape"):
        if owner.instance is not None:
            return load_constant(emitter, getattr(owner.instance, name))
        length = make_integer(len(owner.items))
        return length if name == "size" else make_composite(tuple, [length])
    if owner.cls is np.ndarray and name in vectors.ARRAY_METHODS:
        return _bind_method(vectors.ARRAY_METHODS[name], owner)
    if (owner.cls is list and name in vectors.LIST_METHODS) or (
        owner.cls is tuple and name == "index"
    ):
        return _bind_method(vectors.LIST_METHODS[name], owner)
    if is_composite(owner, tuple):
        return _get_tuple_attribute(name, emitter, owner)
    if isinstance(owner.type, ConstantType):
        return _get_constant_attribute(name, emitter, owner)
    raise UnsupportedError(f"the attribute {name} of {describe_type(owner.type)}")


def _get_tuple_attribute(name: str, emitter: Emitter, owner: Value) -> Value:
    fields = getattr(owner.cls, "_fields", ())
    defining_class = next((base for base in owner.cls.__mro__ if name in vars(base)), None)
    is_generated = defining_class is not None and "_fields" in vars(defining_class)
    if is_generated and name in fields:
        return owner.items[fields.index(name)]
    if is_generated and name == "_replace":
        return _bind_method(_replace_fields, owner)
    member = vars(defining_class)[name] if defining_class else _MISSING
    return _resolve_class_member(emitter, member, name, owner, owner.cls)


def _get_constant_attribute(name: str, emitter: Emitter, owner: Value) -> Value:
    instance = owner.instance
    if owner.cls is dict and name == "get":
        return _bind_method(sequences.get_dict_item, owner)
    if owner.cls is super:
        bases = type(instance.__self__).__mro__
        later_bases = bases[bases.index(instance.__thisclass__) + 1 :]
        member = next((vars(base)[name] for base in later_bases if name in vars(base)), _MISSING)
        receiver = make_constant(instance.__self__)
        return _resolve_class_member(emitter, member, name, receiver, receiver.cls)
    member = inspect.getattr_static(instance, name, _MISSING)
    if isinstance(owner.cls.__getattribute__, FunctionType):
        member = _MISSING
    if isinstance(member, MemberDescriptorType) and hasattr(instance, name):
        return load_constant(emitter, getattr(instance, name))
    if isinstance(instance, type):
        if isinstance(member, FunctionType | property):
            return make_constant(member)
        return _resolve_class_member(emitter, member, name, owner, instance)
    if member is not _MISSING and getattr(instance, "__dict__", {}).get(name, _MISSING) is member:
        return load_constant(emitter, member)
    return _resolve_class_member(emitter, member, name, owner, owner.cls)


def _resolve_class_member(
    emitter: Emitter, member: Any, name: str, owner: Value, cls: type[Any]
) -> Value:
    if isinstance(member, FunctionType):
        return _bind_method(member, owner)
    if type(member) is property:
        return emit_call(emitter, make_constant(member.fget), [owner], {})
    if isinstance(member, staticmethod):
        return make_constant(member.__func__)
    if isinstance(member, classmethod):
        return _bind_method(member.__func__, make_constant(cls))
    if member is _MISSING or hasattr(type(member), "__get__"):
        raise UnsupportedError(f"{cls.__name__}.{name}")
    return load_constant(emitter, member)


def _bind_method(function: Any, owner: Value) -> Value:
    return make_composite(MethodType, [make_constant(function), owner])


def _replace_fields(owner: Value, /, **changes: Value) -> Value:
    fields = dict(zip(owner.cls._fields, owner.items, strict=True))
    if not changes.keys() <= fields.keys():
        raise UnsupportedError(f"replacing the unknown field {min(changes.keys() - fields.keys())}")
    return make_composite(owner.cls, list((fields | changes).values()))


def _make_super(emitter: Emitter, cls: Value, receiver: Value) -> Value:
    if not isinstance(cls.instance, type) or receiver.instance is None:
        raise UnsupportedError("this use of super")
    if not isinstance(receiver.instance, cls.instance):
        raise UnsupportedError("super in a class method")
    key = cls.instance, id(receiver.instance)
    proxy = super(cls.instance, receiver.instance)
    return make_constant(emitter.context.super_objects.setdefault(key, proxy))


RULES: dict[Any, Rule] = {super: _make_super}


def emit_call(
    emitter: Emitter, callee: Value, positional: Sequence[Value], keywords: Mapping[str, Value]
) -> Value:
    if is_composite(callee, MethodType):
        method, owner = callee.items
        return emit_call(emitter, method, [owner, *positional], keywords)
    if is_composite(callee, Closure):
        return _call_closure(emitter, callee, positional, keywords)
    function = callee.instance
    if function is _replace_fields and len(positional) == 1:
        replaced: Value = _replace_fields(positional[0], **keywords)
        return replaced
    rule = emitter.context.find_rule(function)
    if rule is not None and keywords.keys() <= _RULE_KEYWORDS:
        _bind_signature(rule, [emitter, *positional], keywords)
        return emitter.dispatch_kinds(partial(rule, **keywords), *positional)
    if rule is None and isinstance(function, FunctionType):
        arguments = _bind_arguments(emitter, function, positional, keywords)
        return emitter.context.call_function(emitter, function, arguments)
    if function is not tuple and has_tuple_semantics(function):
        arguments = _bind_arguments(emitter, function.__new__, [callee, *positional], keywords)
        return make_composite(function, arguments[1:])
    raise UnsupportedError(f"this call of {describe_type(callee.type)}")


def _call_closure(
    emitter: Emitter, closure: Value, positional: Sequence[Value], keywords: Mapping[str, Value]
) -> Value:
    """The captures are packed with the first argument. A comprehension is called for each item."""
    function, captures = closure.items[0].instance, closure.items[1].items

    def call(first: Value, *others: Value) -> Value:
        packed = make_composite(tuple, [first, *captures])
        return emitter.context.call_function(emitter, function, [packed, *others])

    if result_class := COMPREHENSION_CLASSES.get(function.__code__.co_name):
        iterable = positional[0].items[0] if is_composite(positional[0], Cursor) else positional[0]
        return emitter.dispatch_kinds(
            lambda _, each: make_composite(result_class, [*map(call, sequences.get_items(each))]),
            iterable,
        )
    return call(*_bind_arguments(emitter, function, positional, keywords))


def _bind_signature(
    function: Any, positional: Sequence[Any], keywords: Mapping[str, Any]
) -> inspect.BoundArguments:
    try:
        return inspect.signature(function, follow_wrapped=False).bind(*positional, **keywords)
    except TypeError:
        raise UnsupportedError("a call with these arguments") from None


def _bind_arguments(
    emitter: Emitter, function: Any, positional: Sequence[Value], keywords: Mapping[str, Value]
) -> list[Value]:
    """One value for each parameter."""
    bound = _bind_signature(function, positional, keywords)
    arguments = []
    for name, parameter in bound.signature.parameters.items():
        if parameter.kind == parameter.VAR_KEYWORD:
            raise UnsupportedError(f"**{name}")
        if parameter.kind == parameter.VAR_POSITIONAL:
            arguments.append(make_composite(tuple, bound.arguments.get(name, ())))
        elif name in bound.arguments:
            arguments.append(bound.arguments[name])
        else:
            arguments.append(load_constant(emitter, parameter.default))
    return arguments

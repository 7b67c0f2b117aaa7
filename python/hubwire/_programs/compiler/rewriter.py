"""Rewrites each operation in a function's Numba IR into the application of a rule."""

from __future__ import annotations

import inspect
import os
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np
from numba.core import ir, ir_utils

from hubwire._programs.compiled.value_types import (
    NEVER,
    EdgeRecord,
    UnsupportedError,
    VertexRecord,
)
from hubwire._programs.compiler import objects, sequences, vectors
from hubwire._programs.compiler.constants import load_constant
from hubwire._programs.compiler.emitter import CompilationContext, Emitter, Rule
from hubwire._programs.compiler.inputs import load_field
from hubwire._programs.compiler.numba_types import Operation, apply_operation, convert_to_condition
from hubwire._programs.compiler.values import (
    Closure,
    Value,
    is_composite,
    make_composite,
    make_constant,
    make_placeholder,
)


class FunctionRewriter:
    """A closure takes its captures packed with its first argument. A comprehension becomes a
    function from one item of its iterable to one item of its result.
    """

    def __init__(
        self, context: CompilationContext, function: FunctionType, code: Any, is_closure: bool
    ) -> None:
        self._context = context
        self._function = function
        self._code = code
        self._is_closure = is_closure
        self._is_comprehension = function.__code__.co_name in objects.COMPREHENSION_CLASSES
        self._body: list[Any] = []

    def rewrite_function(self) -> None:
        blocks = self._code.blocks
        if self._is_comprehension:
            self._remove_loop()
        for label in sorted(blocks):
            block = blocks[label]
            self._body, self._scope = [], block.scope
            for statement in block.body:
                self._loc = statement.loc
                self._rewrite_statement(statement)
                if self._body and self._body[-1].is_terminator:
                    break
            block.body = self._body
        self._code._definitions = ir_utils.build_definitions(blocks)

    def _remove_loop(self) -> None:
        """Redirects the jumps that continue the loop to its exit, which becomes a failure."""
        blocks = self._code.blocks
        headers = [label for label, block in blocks.items() if any(block.find_exprs("iternext"))]
        if len(headers) != 1:
            raise UnsupportedError("a comprehension with several loops")
        header, exit_label = headers[0], blocks[headers[0]].terminator.falsebr
        for label, block in blocks.items():
            for attribute in ("target", "truebr", "falsebr"):
                if label > header and getattr(block.terminator, attribute, None) == header:
                    setattr(block.terminator, attribute, exit_label)
        self._code.is_generator = self._code.func_id.is_generator = False
        self._code.generator_info = None

    def _rewrite_statement(self, statement: Any) -> None:
        if isinstance(statement, ir.Assign):
            self._rewrite_assignment(statement.target, statement.value)
        elif isinstance(statement, ir.SetItem):
            operands = statement.target, statement.index, statement.value
            replaced = self._apply_rule(partial(_dispatch_kinds, vectors.replace_item), *operands)
            self._body.append(ir.Assign(replaced, statement.target, self._loc))
        elif isinstance(statement, ir.Branch):
            rule = partial(_dispatch_kinds, sequences.convert_to_bool)
            boolean = self._assign_temporary(self._apply_rule(rule, statement.cond))
            condition = self._assign_temporary(self._call_intrinsic(convert_to_condition, boolean))
            self._body.append(ir.Branch(condition, statement.truebr, statement.falsebr, self._loc))
        elif isinstance(statement, ir.Return) and self._is_comprehension:
            self._emit_return(self._emit_rejection("a comprehension that omits items"))
        elif isinstance(statement, ir.Jump | ir.Return):
            self._body.append(statement)
        elif statement.is_terminator:
            self._emit_return(self._emit_rejection("raise"))
        else:
            self._emit_rejection("mutating an object")

    def _rewrite_assignment(self, target: Any, value: Any) -> None:
        operation = getattr(value, "op", None)
        if self._is_comprehension and isinstance(value, ir.Yield):
            return self._emit_return(value.value)
        if self._is_comprehension and "list_append" in target.name and target.is_temp:
            return self._emit_return(value.args[0]) if operation == "call" else None
        if self._is_closure and isinstance(value, ir.Arg) and value.index == 0:
            self._packed_argument = self._assign_temporary(value)
            value = self._apply_rule(partial(_get_fixed_item, 0), self._packed_argument)
        elif operation == "getiter" and value.value.name == "implicit0":
            value = value.value
        elif not (isinstance(value, ir.Arg | ir.Var) or operation == "cast"):
            value = self._apply_rule(*self._select_rule(value))
        self._body.append(ir.Assign(value, target, self._loc))

    def _emit_rejection(self, construct: str) -> Any:
        return self._assign_temporary(self._apply_rule(partial(_reject_construct, construct)))

    def _emit_return(self, variable: Any) -> None:
        result = self._assign_temporary(ir.Expr.cast(variable, self._loc))
        self._body.append(ir.Return(result, self._loc))

    def _select_rule(self, value: Any) -> tuple[Any, ...]:
        """A rule, followed by its operands."""
        if self._is_closure and isinstance(value, ir.FreeVar):
            return partial(_get_fixed_item, value.index + 1), self._packed_argument
        if isinstance(value, ir.Const | ir.Global | ir.FreeVar):
            return (partial(_load_constant, value.value),)
        match getattr(value, "op", None):
            case "binop":
                return partial(_apply_operator, value.fn), value.lhs, value.rhs
            case "inplace_binop":
                rule = partial(vectors.apply_in_place, value.immutable_fn)
                return partial(_dispatch_kinds, rule), value.lhs, value.rhs
            case "unary":
                return partial(_apply_operator, value.fn), value.value
            case "getattr":
                rule = partial(objects.get_attribute, value.attr)
                return partial(_dispatch_kinds, rule), value.value
            case "call" if value.varkwarg is None:
                return self._select_call_rule(value)
            case "build_tuple" | "build_list":
                cls = tuple if value.op == "build_tuple" else list
                return partial(_build_sequence, cls), *value.items
            case "exhaust_iter":
                return partial(_dispatch_kinds, partial(_unpack_items, value.count)), value.value
            case "static_getitem" | "pair_first" | "pair_second":
                index = {"pair_first": 0, "pair_second": 1}.get(value.op)
                index = value.index if index is None else index
                return partial(_dispatch_kinds, partial(_get_fixed_item, index)), value.value
            case "getitem":
                index = self._find_constant(value.index)
                if type(index) in (int, str):
                    return partial(_dispatch_kinds, partial(_get_fixed_item, index)), value.value
                return partial(_dispatch_kinds, vectors.get_item), value.value, value.index
            case "getiter":
                return partial(_dispatch_kinds, sequences.begin_loop), value.value
            case "iternext" if self._is_comprehension:
                return _yield_only_item, value.value
            case "iternext":
                return partial(_dispatch_kinds, sequences.advance_loop), value.value
            case "make_function" if value.defaults is None:
                function = self._context.get_inner_function(self._function, value.code)
                return partial(_make_closure, function), *filter(None, [value.closure])
        names = {"build_set": "a set", "build_map": "a dict", "make_function": "an inner function"}
        return (partial(_reject_construct, names.get(getattr(value, "op", ""), "this expression")),)

    def _select_call_rule(self, call: Any) -> tuple[Any, ...]:
        positional = list(call.args)
        if self._find_constant(call.func) is super and not positional:
            cls = inspect.getclosurevars(self._function).nonlocals.get("__class__", object)
            receiver = self._scope.get_exact(self._code.arg_names[0])
            cls_variable = self._assign_temporary(self._apply_rule(partial(_load_constant, cls)))
            positional = [cls_variable, receiver]
        keywords = dict(call.kws)
        starred = [] if call.vararg is None else [call.vararg]
        rule = partial(_emit_call, len(positional), list(keywords))
        return rule, call.func, *positional, *keywords.values(), *starred

    def _find_constant(self, variable: Any) -> Any:
        definitions = self._code._definitions[variable.name]
        if len(definitions) == 1 and isinstance(definitions[0], ir.Const | ir.Global):
            return definitions[0].value
        return None

    def _apply_rule(self, rule: Rule, *operands: Any) -> Any:
        location = f"{os.path.basename(self._loc.filename)}:{self._loc.line}: "
        operation = ir.Global("operation", Operation(self._context, rule, location), self._loc)
        packed = ir.Expr.build_tuple([self._assign_temporary(operation), *operands], self._loc)
        return self._call_intrinsic(apply_operation, self._assign_temporary(packed))

    def _call_intrinsic(self, function: Any, argument: Any) -> Any:
        callee = self._assign_temporary(ir.Global("function", function, self._loc))
        return ir.Expr.call(callee, [argument], (), self._loc)

    def _assign_temporary(self, expression: Any) -> Any:
        variable = self._scope.redefine("$rewritten", self._loc)
        self._body.append(ir.Assign(expression, variable, self._loc))
        return variable


def _dispatch_kinds(rule: Rule, emitter: Emitter, *operands: Value) -> Value:
    return emitter.dispatch_kinds(rule, *operands)


def _reject_construct(construct: str, emitter: Emitter) -> Value:
    raise UnsupportedError(construct)


def _load_constant(instance: Any, emitter: Emitter) -> Value:
    return load_constant(emitter, instance)


def _apply_operator(function: Any, emitter: Emitter, *operands: Value) -> Value:
    return objects.emit_call(emitter, make_constant(function), operands, {})


def _build_sequence(cls: type[Any], emitter: Emitter, *items: Value) -> Value:
    return make_composite(cls, items)


def _unpack_items(count: int, emitter: Emitter, sequence: Value) -> Value:
    return make_composite(tuple, sequences.get_items(sequence, count))


def _yield_only_item(emitter: Emitter, item: Value) -> Value:
    return make_composite(tuple, [item, load_constant(emitter, True)])


def _make_closure(function: FunctionType, emitter: Emitter, captures: Value | None = None) -> Value:
    if captures is None and function.__code__.co_name not in objects.COMPREHENSION_CLASSES:
        return make_constant(function)
    if function.__code__.co_argcount == 0:
        raise UnsupportedError("a closure without parameters")
    return make_composite(Closure, [make_constant(function), captures or make_composite(tuple, [])])


def _get_fixed_item(index: int | str, emitter: Emitter, container: Value) -> Value:
    """Keeps the item's own type, where a variable index gives the union of all items' types."""
    if isinstance(index, str) and is_composite(container, VertexRecord, EdgeRecord):
        return load_field(emitter, container, index, is_attribute=False)
    if isinstance(index, int) and is_composite(container, tuple, list, np.ndarray):
        items = container.items
        if -len(items) <= index < len(items):
            return items[index]
        return emitter.emit_failure(f"the index {index} was out of range")
    return vectors.get_item(emitter, container, load_constant(emitter, index))


def _emit_call(
    positional_count: int, names: list[str], emitter: Emitter, callee: Value, *operands: Value
) -> Value:
    """`operands` are the positional arguments, one for each of `names`, and any starred one."""
    if any(value.type == NEVER for value in operands):
        return make_placeholder(NEVER)
    keywords = dict(zip(names, operands[positional_count:], strict=False))

    def call(emitter: Emitter, callee: Value, *starred: Value) -> Value:
        unpacked = [item for sequence in starred for item in sequences.get_items(sequence)]
        positional = [*operands[:positional_count], *unpacked]
        return objects.emit_call(emitter, callee, positional, keywords)

    return emitter.dispatch_kinds(call, callee, *operands[positional_count + len(names) :])

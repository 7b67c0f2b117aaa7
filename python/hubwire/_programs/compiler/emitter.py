"""Emits LLVM code for typed values: guards, branches on kinds, and memory access."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial, reduce
from itertools import product
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from hubwire._programs.compiled.graph_schema import GraphSchema
from hubwire._programs.compiled.layout import Buffer, RowLayout, ScalarTable
from hubwire._programs.compiled.value_types import (
    NEVER,
    NONE,
    CompositeType,
    Kind,
    ScalarType,
    UnsupportedError,
    count_words,
    unify_types,
)
from hubwire._programs.compiler.constant_pool import ConstantPool
from hubwire._programs.compiler.values import (
    BIT,
    DOUBLE,
    STATUS,
    WORD,
    Value,
    make_partial_composite,
    make_placeholder,
    make_scalar,
    widen_value,
)

#: Lowers one operation. It takes an Emitter and the operands.
Rule = Callable[..., Value]


class CompilationContext(ABC):
    """The state that all functions of one program share."""

    def __init__(self, target: Any, rules: Mapping[Any, Rule], schema: GraphSchema) -> None:
        self.target = target
        self.schema = schema
        self.constants = ConstantPool()
        #: The program adds bools or tests their identity, where NumPy's bools differ.
        self.depends_on_python_bool = False
        #: The program reads a field of `edge` that is not the same for all arcs.
        self.reads_arc_data = False
        self.failure_statuses: dict[str, int] = {}
        self.buffer_symbols: dict[Buffer, str] = {}
        #: `super` objects, which must be identical for equal arguments.
        self.super_objects: dict[tuple[type[Any], int], Any] = {}
        # By identity, since not every callable is hashable.
        self._rules = {id(function): rule for function, rule in rules.items()}

    def find_rule(self, function: Any) -> Rule | None:
        return self._rules.get(id(function))

    @abstractmethod
    def call_function(self, emitter: Emitter, function: Any, arguments: Sequence[Value]) -> Value:
        """Compiles a Python function for the types of `arguments`, and emits a call."""

    @abstractmethod
    def get_inner_function(self, outer: Any, code: Any) -> Any:
        """The function for a lambda or comprehension in `outer`, whose captures are arguments."""


class Emitter:
    """Without a builder it writes to a scratch function, which serves to infer a result type.

    A generated function returns 0, or the status of the guard that failed.
    """

    def __init__(
        self, context: CompilationContext, builder: Any = None, location: str = ""
    ) -> None:
        self.context = context
        self.is_inference = builder is None
        if builder is None:
            scratch = ir.Function(ir.Module(), ir.FunctionType(STATUS, []), "scratch")
            builder = ir.IRBuilder(scratch.append_basic_block())
        self.builder = builder
        #: The prefix of failure reasons: a file name and line.
        self.location = location
        #: Emits the code that runs before a failure is returned.
        self.emit_failure_record: Callable[[], None] = lambda: None
        #: The argument that the function about to be called may mutate.
        self.mutable_argument: Value | None = None

    def emit_failure(self, reason: str) -> Value:
        self.emit_guard(BIT(0), reason)
        return make_placeholder(NEVER)

    def emit_guard(self, condition: Any, reason: str) -> None:
        statuses = self.context.failure_statuses
        status = statuses.setdefault(self.location + reason, len(statuses) + 1)
        self.return_unless(condition, STATUS(status))

    def return_unless(self, condition: Any, status: Any) -> None:
        with self.builder.if_then(self.builder.not_(condition), likely=False):
            self.emit_failure_record()
            self.builder.ret(status)

    def emit_or_fail(self, emit: Callable[[], Value]) -> Value:
        """Turns an UnsupportedError into a failure at run time."""
        try:
            return emit()
        except UnsupportedError as reason:
            return self.emit_failure(f"{reason} is not compiled")

    def emit_branches(self, *branches: tuple[Any, Callable[[], Value]]) -> Value:
        """The first branch whose condition is true. The last condition is ignored."""
        if len(branches) <= 1:
            return self.emit_or_fail(branches[0][1]) if branches else make_placeholder(NEVER)
        builder = self.builder
        end = builder.append_basic_block()
        results = []
        for number, (condition, emit) in enumerate(branches, 1):
            otherwise = None
            if number < len(branches):
                taken, otherwise = builder.append_basic_block(), builder.append_basic_block()
                builder.cbranch(condition, taken, otherwise)
                builder.position_at_end(taken)
            results.append((self.emit_or_fail(emit), builder.block))
            builder.branch(end)
            builder.position_at_end(otherwise or end)
        result_type = reduce(unify_types, (value.type for value, _ in results))
        words = tuple(builder.phi(WORD) for _ in range(count_words(result_type)))
        for value, block in results:
            for phi, word in zip(words, widen_value(value, result_type).words, strict=True):
                phi.add_incoming(word, block)
        return Value(result_type, words)

    def emit_if_else(
        self, condition: Any, then: Callable[[], Value], otherwise: Callable[[], Value]
    ) -> Value:
        return self.emit_branches((condition, then), (None, otherwise))

    def select_value(self, condition: Any, if_true: Value, if_false: Value) -> Value:
        result_type = unify_types(if_true.type, if_false.type)
        operands = (widen_value(value, result_type).words for value in (if_true, if_false))
        words = (
            a if isinstance(a, ir.Constant) and a == b else self.builder.select(condition, a, b)
            for a, b in zip(*operands, strict=True)
        )
        return Value(result_type, tuple(words))

    def dispatch_kinds(self, rule: Rule, *values: Value) -> Value:
        """Applies `rule` to each combination of the kinds that `values` may have."""
        branches = []
        for combination in product(*(list(self._iterate_variants(value)) for value in values)):
            condition = reduce(self.builder.and_, (test for test, _ in combination), BIT(1))
            branches.append((condition, partial(rule, self, *(value for _, value in combination))))
        return self.emit_branches(*branches)

    def _iterate_variants(self, value: Value) -> Iterator[tuple[Any, Value]]:
        match value.type:
            case ScalarType(kinds, literal=None):
                for kind in sorted(kinds):
                    has_kind = self.compare_words("==", value.words[0], int(kind))
                    yield has_kind, make_scalar(kind, value.bits)
            case CompositeType(cls, is_optional=True):
                yield self.compare_words("==", value.words[0], 0), make_placeholder(NONE)
                is_present = self.compare_words("!=", value.words[0], 0)
                yield is_present, make_partial_composite(cls, value.items)
            case _:
                yield BIT(1), value

    def compare_words(self, comparison: str, a: Any, b: Any) -> Any:
        """As signed integers."""
        return self.builder.icmp_signed(comparison, a, a.type(b) if isinstance(b, int) else b)

    def make_bool(self, condition: Any) -> Value:
        return make_scalar(Kind.BOOL, self.builder.zext(condition, WORD))

    def to_condition(self, boolean: Value) -> Any:
        return self.compare_words("!=", boolean.bits, 0)

    def make_float(self, number: Any) -> Value:
        return make_scalar(Kind.FLOAT, self.builder.bitcast(number, WORD))

    def call_c(self, name: str, *numbers: Any) -> Any:
        """Calls a function of the C library, as Python does."""
        signature = ir.FunctionType(DOUBLE, [DOUBLE] * len(numbers))
        function = cgutils.get_or_insert_function(self.builder.module, signature, name)
        return self.builder.call(function, numbers)

    def call_numba(self, function: Any, signature: Any, *arguments: Any) -> Any:
        """Numba's version of an operator or function, for arguments on which it equals Python's."""
        target = self.context.target
        if self.is_inference:
            return target.get_value_type(signature.return_type)(0)
        if hasattr(function, "__code__"):
            return target.compile_internal(self.builder, function, signature, arguments)
        return target.get_function(function, signature)(self.builder, arguments)

    def get_pointer(self, buffer: Buffer, index: Any = 0) -> Any:
        """Each buffer is an external global, which also tells LLVM that no two alias."""
        symbols, module = self.context.buffer_symbols, self.builder.module
        symbol = symbols.setdefault(buffer, f"hubwire_buffer_{len(symbols)}")
        if symbol not in module.globals:
            ir.GlobalVariable(module, ir.ArrayType(ir.IntType(8 * buffer.item_size), 0), symbol)
        index = WORD(index) if isinstance(index, int) else index
        return self.builder.gep(module.globals[symbol], [WORD(0), index])

    def load_word(self, buffer: Buffer, index: Any) -> Any:
        return self.builder.zext(self.builder.load(self.get_pointer(buffer, index)), WORD)

    def store_word(self, buffer: Buffer, index: Any, word: Any) -> None:
        item = self.builder.trunc(word, ir.IntType(8 * buffer.item_size))
        self.builder.store(item, self.get_pointer(buffer, index))

    def load_scalar(self, table: ScalarTable, index: Any) -> Value:
        if table.kinds is None:
            kind = WORD(int(min(table.type.kinds, default=0)))
        else:
            kind = self.load_word(table.kinds, index)
        return Value(table.type, (kind, self.load_word(table.bits, index)))

    def get_element_index(self, row: Any, width: int, column: int) -> Any:
        """The index of an element in a row-major table."""
        return self.builder.add(self.builder.mul(row, WORD(width)), WORD(column))

    def load_row(self, layout: RowLayout, row: Any) -> Value:
        words = [WORD(word or 0) for word in layout.fixed_words]
        for column, index in enumerate(layout.stored_indexes):
            element = self.get_element_index(row, layout.width, column)
            words[index] = self.load_word(layout.buffer, element)
        return Value(layout.type, tuple(words))

    def store_row(self, layout: RowLayout, row: Any, value: Value) -> None:
        words = widen_value(value, layout.type).words
        for column, index in enumerate(layout.stored_indexes):
            element = self.get_element_index(row, layout.width, column)
            self.store_word(layout.buffer, element, words[index])

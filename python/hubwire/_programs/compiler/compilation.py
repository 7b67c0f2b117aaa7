"""Compiles Python functions with Numba, and links them with kernels into object code."""

from __future__ import annotations

import ctypes
import dis
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from types import CellType, CodeType, FunctionType
from typing import Any, NamedTuple

import llvmlite.binding
from llvmlite import ir
from numba.core import callconv, compiler, errors, registry
from numba.core.compiler_lock import global_compiler_lock

from hubwire._programs.compiled.artifact import ObjectCode
from hubwire._programs.compiled.graph_schema import GraphSchema
from hubwire._programs.compiled.value_types import NEVER, UnsupportedError, ValueType
from hubwire._programs.compiler import iteration, numbers, objects, sequences, vectors
from hubwire._programs.compiler.aliasing import AliasAnalysis, compute_live_variables
from hubwire._programs.compiler.emitter import CompilationContext, Emitter
from hubwire._programs.compiler.numba_types import get_numba_type, pack_value, unpack_value
from hubwire._programs.compiler.rewriter import FunctionRewriter
from hubwire._programs.compiler.values import STATUS, WORD, Value, make_placeholder

#: Emits the body of a kernel, given its two integer parameters.
KernelBody = Callable[[Emitter, Any, Any], None]

_RULES = numbers.RULES | sequences.RULES | vectors.RULES | iteration.RULES | objects.RULES

#: Bytecode whose semantics Numba changes or does not implement, and its description.
_UNSUPPORTED_BYTECODE = {
    "STORE_GLOBAL": "assigning to a global",
    "DELETE_FAST": "del",
    "DELETE_DEREF": "del",
    "PUSH_EXC_INFO": "try or with",
    "SETUP_FINALLY": "try",
    "SETUP_WITH": "with",
}


class _CompiledFunction(NamedTuple):
    #: Numba's CompileResult.
    result: Any
    mutated_parameters: set[int]


def _validate_bytecode(function: FunctionType) -> None:
    code = function.__code__
    for previous, instruction in pairwise(dis.get_instructions(code)):
        construct = _UNSUPPORTED_BYTECODE.get(instruction.opname)
        if instruction.opname == "YIELD_VALUE" and code.co_name != "<genexpr>":
            construct = "yield"
        # Closures capture by value, so a cell must not change within an expression.
        in_expression = previous.opname in ("COPY", "DUP_TOP")
        if instruction.opname == "STORE_DEREF" and (
            in_expression or instruction.argval in code.co_freevars
        ):
            construct = "assigning to a closure's variable"
        if construct:
            raise UnsupportedError(f"{construct} in {function.__qualname__}")


class Compilation(CompilationContext):
    """All the code of one program, in one library."""

    def __init__(self, schema: GraphSchema) -> None:
        # The rules guard divisors themselves, so Numba's operators must never raise.
        target = registry.cpu_target.target_context.subtarget()
        target.error_model = callconv.create_error_model("numpy", target)
        super().__init__(target, _RULES, schema)
        self._library = target.codegen().create_library("program")
        self._library.enable_object_caching()
        #: A string is the reason why the function is not compiled.
        self._functions: dict[tuple[Any, tuple[ValueType, ...]], _CompiledFunction | str] = {}
        self._call_stack: set[FunctionType] = set()
        self._inner_functions: dict[tuple[Any, int], FunctionType] = {}
        self._closures: set[FunctionType] = set()

    def get_inner_function(self, outer: Any, code: CodeType) -> FunctionType:
        if (outer, id(code)) not in self._inner_functions:
            cells = tuple(CellType(None) for _ in code.co_freevars)
            function = FunctionType(code, outer.__globals__, closure=cells)
            self._inner_functions[outer, id(code)] = function
            if cells or code.co_name in objects.COMPREHENSION_CLASSES:
                self._closures.add(function)
        return self._inner_functions[outer, id(code)]

    def call_function(self, emitter: Emitter, function: Any, arguments: Sequence[Value]) -> Value:
        argument_types = tuple(argument.type for argument in arguments)
        if NEVER in argument_types:
            return make_placeholder(NEVER)
        compiled, mutated_parameters = self._get_or_compile_function(function, argument_types)
        if any(arguments[index] is not emitter.mutable_argument for index in mutated_parameters):
            raise UnsupportedError(f"mutating an argument of {function.__qualname__}")
        result_type = compiled.signature.return_type.value_type
        if emitter.is_inference:
            return make_placeholder(result_type)
        packed = [pack_value(emitter.builder, argument) for argument in arguments]
        status, result = self.target.call_internal_no_propagate(
            emitter.builder, compiled.fndesc, compiled.signature, packed
        )
        emitter.return_unless(emitter.compare_words("==", status.code, 0), status.code)
        return unpack_value(emitter.builder, result_type, result)

    def _get_or_compile_function(
        self, function: FunctionType, argument_types: tuple[ValueType, ...]
    ) -> _CompiledFunction:
        key = function, argument_types
        if key not in self._functions:
            if function in self._call_stack:
                raise UnsupportedError("recursion")
            self._call_stack.add(function)
            try:
                self._functions[key] = self._compile_function(function, argument_types)
            except UnsupportedError as reason:
                self._functions[key] = str(reason)
            finally:
                self._call_stack.remove(function)
        compiled = self._functions[key]
        if isinstance(compiled, str):
            raise UnsupportedError(compiled)
        return compiled

    def _compile_function(
        self, function: FunctionType, argument_types: tuple[ValueType, ...]
    ) -> _CompiledFunction:
        name = function.__qualname__
        _validate_bytecode(function)
        flags = compiler.Flags()
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        flags.no_rewrites = flags.forceinline = True
        try:
            code = compiler.run_frontend(function)
            # Python raises for an unassigned variable, where Numba would read zero.
            if unassigned := compute_live_variables(code.blocks)[min(code.blocks)]:
                raise UnsupportedError(f"{min(unassigned)}, which {name} may leave unassigned,")
            aliases = AliasAnalysis(code.blocks)
            FunctionRewriter(self, function, code, function in self._closures).rewrite_function()
            result = compiler.compile_ir(
                registry.cpu_target.typing_context,
                self.target,
                code,
                tuple(map(get_numba_type, argument_types)),
                None,
                flags,
                {},
                library=self._library,
            )
        except errors.TypingError:
            raise UnsupportedError(f"a variable or result of {name} with several types") from None
        except (errors.NumbaError, errors.UnsupportedBytecodeError):
            raise UnsupportedError(f"{name}, which Numba rejects,") from None
        mutated_parameters = aliases.find_mutated_parameters(result.type_annotation.typemap)
        return _CompiledFunction(result, mutated_parameters)

    def build_object_code(self, bodies: Mapping[str, KernelBody]) -> ObjectCode:
        module = self.target.create_module("kernels")
        symbols = {name: f"hubwire_kernel_{id(self)}_{name}" for name in bodies}
        with global_compiler_lock, self.target.push_code_library(self._library):
            for name, emit_body in bodies.items():
                function = ir.Function(module, ir.FunctionType(STATUS, [WORD, WORD]), symbols[name])
                builder = ir.IRBuilder(function.append_basic_block())
                emit_body(Emitter(self, builder), *function.args)
                builder.ret(STATUS(0))
            self._library.add_ir_module(module)
            # Inlined and unused functions then get no machine code of their own.
            for function in self._library._final_module.functions:
                if not function.is_declaration and function.name not in symbols.values():
                    function.linkage = "internal"
            # Numba also links the code, although that copy never runs.
            for symbol in self.buffer_symbols.values():
                llvmlite.binding.add_symbol(symbol, 1)
            self._library.finalize()
        linked = self._library._final_module
        used_symbols = {variable.name for variable in linked.global_variables}
        process = ctypes.CDLL(None)
        return ObjectCode(
            self._library._get_compiled_object(),
            symbols,
            {name: buffer for buffer, name in self.buffer_symbols.items() if name in used_symbols},
            self.constants.data,
            list(self.failure_statuses),
            is_standalone=all(
                function.name.startswith("llvm.") or hasattr(process, function.name)
                for function in linked.functions
                if function.is_declaration
            ),
        )

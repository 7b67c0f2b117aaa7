"""Compiles a single function of two scalars in this process."""

import numpy as np

from hubwire._programs.compiled.artifact import LoadedCode
from hubwire._programs.compiled.graph_schema import GraphSchema
from hubwire._programs.compiled.layout import Buffer, RowLayout, decode_values
from hubwire._programs.compiled.value_types import (
    Kind,
    ScalarType,
    encode_scalar,
    get_storage_type,
)
from hubwire._programs.compiler import objects
from hubwire._programs.compiler.compilation import Compilation
from hubwire._programs.compiler.emitter import Emitter
from hubwire._programs.compiler.values import WORD, make_constant


class GuardFailure(str):
    """The reason why a call fell back to the interpreter."""


def compile_function(function, first_kinds, second_kinds):
    compilation = Compilation(GraphSchema((Kind.INT,), {}, {}, False))
    layouts = [
        RowLayout(ScalarType.from_kinds(*kinds), Buffer("shared", name), "an argument")
        for name, kinds in (("first", first_kinds), ("second", second_kinds))
    ]

    def emit_call(emitter):
        arguments = [emitter.load_row(layout, WORD(0)) for layout in layouts]
        callee = make_constant(function)
        return emitter.emit_or_fail(lambda: objects.emit_call(emitter, callee, arguments, {}))

    result_type = get_storage_type(emit_call(Emitter(compilation)).type)
    result = RowLayout(result_type, Buffer("shared", "result"), "a result")
    code = compilation.build_object_code(
        {"call": lambda emitter, *_: emitter.store_row(result, WORD(0), emit_call(emitter))}
    )
    assert code.is_standalone
    code.private_data.assign_string_codes(np.full(len(code.private_data.strings), -1))
    arrays = {layout.buffer: np.zeros(layout.width, np.int64) for layout in (*layouts, result)}
    loaded = LoadedCode(code, arrays.__getitem__)

    def call(*arguments):
        for layout, argument in zip(layouts, arguments, strict=True):
            arrays[layout.buffer][:] = encode_scalar(argument)[-layout.width :]
        if status := loaded.run_kernel("call"):
            return GuardFailure(code.failure_reasons[status - 1])
        words = result.get_word_columns(arrays[result.buffer].copy(), range(1))
        return decode_values(result.type, words, None).tolist()[0]

    return call

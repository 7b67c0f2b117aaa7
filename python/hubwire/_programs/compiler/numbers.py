"""Python's operators and numeric functions. Each operand of a rule has one kind."""

from __future__ import annotations

import math
import operator
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from hubwire._programs.compiled.value_types import Kind
from hubwire._programs.compiler.emitter import Emitter, Rule
from hubwire._programs.compiler.values import (
    BIT,
    DOUBLE,
    WORD,
    Value,
    make_composite,
    make_scalar,
    make_type_error,
)

_INTEGER_KINDS = (Kind.BOOL, Kind.INT)
_NUMBER_KINDS = (*_INTEGER_KINDS, Kind.UINT, Kind.FLOAT)
OVERFLOW_REASON = "an integer overflowed 64 bits"
_INTEGER_SIGNATURE = types.int64(types.int64, types.int64)
_FLOAT_SIGNATURE = types.float64(types.float64, types.float64)


def get_integer_bits(value: Value) -> Any:
    if value.kind not in _INTEGER_KINDS:
        raise make_type_error("this use", value)
    return value.bits


def _convert_to_double(emitter: Emitter, value: Value) -> Any:
    if value.kind not in _NUMBER_KINDS:
        raise make_type_error("arithmetic", value)
    converters = {Kind.FLOAT: emitter.builder.bitcast, Kind.UINT: emitter.builder.uitofp}
    return converters.get(value.kind, emitter.builder.sitofp)(value.bits, DOUBLE)


def _is_exact(emitter: Emitter, value: Value) -> Any:
    """Whether a float represents `value` exactly."""
    if value.kind in _INTEGER_KINDS:
        return emitter.builder.and_(
            emitter.compare_words(">=", value.bits, -(2**53)),
            emitter.compare_words("<=", value.bits, 2**53),
        )
    return BIT(value.kind == Kind.FLOAT)


def _compare_magnitude(emitter: Emitter, comparison: str, number: Any, bound: float) -> Any:
    return emitter.builder.fcmp_ordered(
        comparison, emitter.call_c("llvm.fabs.f64", number), DOUBLE(bound)
    )


def _is_nan(emitter: Emitter, number: Any) -> Any:
    return emitter.builder.fcmp_unordered("uno", number, number)


def _apply_checked(name: str, emitter: Emitter, a: Value, b: Value) -> Value:
    """Addition, subtraction or multiplication."""
    if Kind.FLOAT in (a.kind, b.kind):
        return emitter.make_float(
            getattr(emitter.builder, f"f{name}")(
                _convert_to_double(emitter, a), _convert_to_double(emitter, b)
            )
        )
    if a.kind == b.kind == Kind.BOOL:
        emitter.context.depends_on_python_bool = True
    pair = getattr(emitter.builder, f"s{name}_with_overflow")(
        get_integer_bits(a), get_integer_bits(b)
    )
    emitter.emit_guard(
        emitter.builder.not_(emitter.builder.extract_value(pair, 1)), OVERFLOW_REASON
    )
    return make_scalar(Kind.INT, emitter.builder.extract_value(pair, 0))


def _guard_divisor(emitter: Emitter, b: Value) -> None:
    emitter.emit_guard(emitter.to_condition(convert_to_bool(emitter, b)), "division by zero")


def _divide(emitter: Emitter, a: Value, b: Value) -> Value:
    x, y = _convert_to_double(emitter, a), _convert_to_double(emitter, b)
    _guard_divisor(emitter, b)
    if Kind.FLOAT not in (a.kind, b.kind):
        emitter.emit_guard(
            emitter.builder.and_(_is_exact(emitter, a), _is_exact(emitter, b)),
            "dividing an integer over 2**53 is not compiled",
        )
    return emitter.make_float(emitter.builder.fdiv(x, y))


def _apply_floor_division(function: Any, emitter: Emitter, a: Value, b: Value) -> Value:
    """Floor division or its remainder."""
    if Kind.FLOAT in (a.kind, b.kind):
        x, y = _convert_to_double(emitter, a), _convert_to_double(emitter, b)
        _guard_divisor(emitter, b)
        return emitter.make_float(emitter.call_numba(function, _FLOAT_SIGNATURE, x, y))
    x, y = get_integer_bits(a), get_integer_bits(b)
    _guard_divisor(emitter, b)
    emitter.emit_guard(emitter.compare_words("!=", x, -(2**63)), OVERFLOW_REASON)
    return make_scalar(Kind.INT, emitter.call_numba(function, _INTEGER_SIGNATURE, x, y))


def _compute_divmod(emitter: Emitter, a: Value, b: Value) -> Value:
    return make_composite(
        tuple,
        [_apply_floor_division(part, emitter, a, b) for part in (operator.floordiv, operator.mod)],
    )


def _compute_integer_power(base: int, exponent: int) -> int:
    power = 1
    while exponent:
        power *= base if exponent & 1 else 1
        base *= base
        exponent >>= 1
    return power


def _compute_power(emitter: Emitter, a: Value, b: Value) -> Value:
    approximation = _call_math("pow", emitter, a, b)
    if Kind.FLOAT in (a.kind, b.kind):
        return approximation
    base, exponent = get_integer_bits(a), get_integer_bits(b)
    emitter.emit_guard(_is_exact(emitter, b), OVERFLOW_REASON)

    def compute_exact_power() -> Value:
        emitter.emit_guard(
            _compare_magnitude(emitter, "<", _convert_to_double(emitter, approximation), 9.2e18),
            OVERFLOW_REASON,
        )
        return make_scalar(
            Kind.INT, emitter.call_numba(_compute_integer_power, _INTEGER_SIGNATURE, base, exponent)
        )

    return emitter.emit_if_else(
        emitter.compare_words(">=", exponent, 0), compute_exact_power, lambda: approximation
    )


def _apply_bitwise(name: str, emitter: Emitter, a: Value, b: Value) -> Value:
    kind = Kind.BOOL if a.kind == b.kind == Kind.BOOL else Kind.INT
    return make_scalar(
        kind, getattr(emitter.builder, name)(get_integer_bits(a), get_integer_bits(b))
    )


def _shift_right(emitter: Emitter, a: Value, b: Value) -> Value:
    x, shift_count = get_integer_bits(a), get_integer_bits(b)
    emitter.emit_guard(emitter.compare_words(">=", shift_count, 0), "a shift count was negative")
    shift_count = emitter.builder.select(
        emitter.compare_words(">", shift_count, 63), WORD(63), shift_count
    )
    return make_scalar(Kind.INT, emitter.builder.ashr(x, shift_count))


def _shift_left(emitter: Emitter, a: Value, b: Value) -> Value:
    x, shift_count = get_integer_bits(a), get_integer_bits(b)
    emitter.emit_guard(emitter.builder.icmp_unsigned("<", shift_count, WORD(64)), OVERFLOW_REASON)
    shifted = emitter.builder.shl(x, shift_count)
    emitter.emit_guard(
        emitter.compare_words("==", emitter.builder.ashr(shifted, shift_count), x), OVERFLOW_REASON
    )
    return make_scalar(Kind.INT, shifted)


def _invert(emitter: Emitter, a: Value) -> Value:
    if a.kind != Kind.INT:
        raise make_type_error("~", a)
    return make_scalar(Kind.INT, emitter.builder.not_(a.bits))


def _negate(emitter: Emitter, a: Value) -> Value:
    if a.kind == Kind.FLOAT:
        return emitter.make_float(emitter.builder.fneg(_convert_to_double(emitter, a)))
    return _apply_checked("sub", emitter, make_scalar(Kind.INT, WORD(0)), a)


def _apply_plus(emitter: Emitter, a: Value) -> Value:
    return a if a.kind in (Kind.FLOAT, Kind.UINT) else make_scalar(Kind.INT, get_integer_bits(a))


def _compute_abs(emitter: Emitter, a: Value) -> Value:
    if a.kind == Kind.FLOAT:
        return emitter.make_float(emitter.call_c("llvm.fabs.f64", _convert_to_double(emitter, a)))
    is_negative = emitter.compare_words("<", get_integer_bits(a), 0)
    return emitter.emit_if_else(
        is_negative, lambda: _negate(emitter, a), lambda: _apply_plus(emitter, a)
    )


def _convert_to_int(rounding: str, emitter: Emitter, a: Value) -> Value:
    if a.kind != Kind.FLOAT:
        return _apply_plus(emitter, a)
    number = emitter.call_c(f"llvm.{rounding}.f64", _convert_to_double(emitter, a))
    emitter.emit_guard(_compare_magnitude(emitter, "<", number, 2.0**63), OVERFLOW_REASON)
    return make_scalar(Kind.INT, emitter.builder.fptosi(number, WORD))


def _convert_to_float(emitter: Emitter, a: Value) -> Value:
    return emitter.make_float(_convert_to_double(emitter, a))


def _call_math(name: str, emitter: Emitter, *values: Value) -> Value:
    """Python raises if finite arguments give an infinite result, or numbers give NaN."""
    numbers = [_convert_to_double(emitter, value) for value in values]
    result = emitter.call_c(name, *numbers)
    is_valid = _compare_magnitude(emitter, "<", result, math.inf)
    for number in numbers:
        infinite = (_compare_magnitude(emitter, "==", each, math.inf) for each in (number, result))
        is_valid = emitter.builder.or_(
            is_valid, emitter.builder.or_(_is_nan(emitter, number), emitter.builder.and_(*infinite))
        )
    emitter.emit_guard(is_valid, f"{name} was out of range")
    return emitter.make_float(result)


def _call_unary_math(name: str, emitter: Emitter, a: Value) -> Value:
    return _call_math(name, emitter, a)


def _call_binary_math(name: str, emitter: Emitter, a: Value, b: Value) -> Value:
    return _call_math(name, emitter, a, b)


def _compute_log(emitter: Emitter, a: Value, base: Value | None = None) -> Value:
    natural = _call_math("log", emitter, a)
    return natural if base is None else _divide(emitter, natural, _call_math("log", emitter, base))


def _classify_float(comparison: str, emitter: Emitter, a: Value) -> Value:
    return emitter.make_bool(
        _compare_magnitude(emitter, comparison, _convert_to_double(emitter, a), math.inf)
    )


def convert_to_bool(emitter: Emitter, a: Value) -> Value:
    """Of a scalar."""
    if a.kind == Kind.FLOAT:
        return emitter.make_bool(
            emitter.builder.fcmp_unordered("!=", _convert_to_double(emitter, a), DOUBLE(0))
        )
    if a.kind == Kind.NONE:
        return emitter.make_bool(BIT(0))
    # The empty string sorts first and is no vertex name, so its code is -1.
    return emitter.make_bool(
        emitter.compare_words("!=", a.bits, -1 if a.kind == Kind.STRING else 0)
    )


def compare_scalars(comparison: str, emitter: Emitter, a: Value, b: Value) -> Value:
    """Of scalars, or of a scalar and a tuple."""
    builder = emitter.builder
    is_equality = comparison in ("==", "!=")
    if a.kind == b.kind == Kind.STRING:
        if not is_equality:
            are_names = emitter.compare_words(">=", builder.or_(a.bits, b.bits), 0)
            emitter.emit_guard(
                are_names, "ordering strings that are not vertex names is not compiled"
            )
        return emitter.make_bool(emitter.compare_words(comparison, a.bits, b.bits))
    if a.kind not in _NUMBER_KINDS or b.kind not in _NUMBER_KINDS:
        if not is_equality:
            raise make_type_error(comparison, a, b)
        return emitter.make_bool(BIT((a.kind == b.kind) == (comparison == "==")))
    if Kind.FLOAT not in (a.kind, b.kind):
        x, y = (
            (builder.zext if v.kind == Kind.UINT else builder.sext)(v.bits, ir.IntType(128))
            for v in (a, b)
        )
        return emitter.make_bool(emitter.compare_words(comparison, x, y))
    x, y = _convert_to_double(emitter, a), _convert_to_double(emitter, b)
    # Rounding keeps the order of numbers, unless it makes them equal.
    are_exact = builder.and_(_is_exact(emitter, a), _is_exact(emitter, b))
    is_decidable = builder.or_(are_exact, builder.fcmp_unordered("!=", x, y))
    emitter.emit_guard(is_decidable, "comparing an integer over 2**53 with a float is not compiled")
    compare_floats = builder.fcmp_unordered if comparison == "!=" else builder.fcmp_ordered
    return emitter.make_bool(compare_floats(comparison, x, y))


RULES: dict[Any, Rule] = {
    operator.add: partial(_apply_checked, "add"),
    operator.sub: partial(_apply_checked, "sub"),
    operator.mul: partial(_apply_checked, "mul"),
    operator.truediv: _divide,
    operator.floordiv: partial(_apply_floor_division, operator.floordiv),
    operator.mod: partial(_apply_floor_division, operator.mod),
    operator.pow: _compute_power,
    operator.and_: partial(_apply_bitwise, "and_"),
    operator.or_: partial(_apply_bitwise, "or_"),
    operator.xor: partial(_apply_bitwise, "xor"),
    operator.lshift: _shift_left,
    operator.rshift: _shift_right,
    operator.invert: _invert,
    operator.neg: _negate,
    operator.pos: _apply_plus,
    abs: _compute_abs,
    divmod: _compute_divmod,
    pow: _compute_power,
    float: _convert_to_float,
    int: partial(_convert_to_int, "trunc"),
    round: partial(_convert_to_int, "rint"),
    math.trunc: partial(_convert_to_int, "trunc"),
    math.floor: partial(_convert_to_int, "floor"),
    math.ceil: partial(_convert_to_int, "ceil"),
    math.log: _compute_log,
    math.isinf: partial(_classify_float, "=="),
    math.isfinite: partial(_classify_float, "<"),
    math.isnan: lambda emitter, a: emitter.make_bool(
        _is_nan(emitter, _convert_to_double(emitter, a))
    ),
}
for _name in (
    *("sqrt", "exp", "expm1", "log2", "log10", "log1p", "erf", "fabs"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"),
):
    RULES[getattr(math, _name)] = partial(_call_unary_math, _name)
for _name in ("atan2", "copysign", "fmod", "pow"):
    RULES[getattr(math, _name)] = partial(_call_binary_math, _name)


def _apply_numpy_function(rule: Rule, emitter: Emitter, a: Value) -> Value:
    """NumPy computes in float16 for a bool, and its scalars differ from Python's."""
    if a.kind == Kind.BOOL:
        raise make_type_error("a NumPy function", a)
    emitter.context.constants.has_numpy_scalars = True
    return rule(emitter, a)


NUMPY_FUNCTIONS = (np.sqrt, np.exp, np.log, np.tanh, np.isinf, np.isfinite, np.isnan)
for _function in NUMPY_FUNCTIONS:
    RULES[_function] = partial(_apply_numpy_function, RULES[getattr(math, _function.__name__)])

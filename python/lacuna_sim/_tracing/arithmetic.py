"""NumPy's ufuncs on traced numbers. NumPy itself says in which type each computes."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from .._errors import UsageError
from . import integers
from .kinds import select_number
from .numbers import (
    BOOL,
    FLOAT32,
    INT64,
    UINT64,
    DType,
    Number,
    as_integer,
    bounds_of,
    cast,
    fits,
    number,
    operation,
    require,
    truth,
    type_of,
)
from .small_arrays import apply_elementwise
from .trace import current
from .values import apply, is_python_number

_SAME_NAME = "add subtract multiply sqrt cbrt floor ceil trunc sin cos tan sinh cosh tanh exp exp2 expm1 log log2"
_SAME_NAME += " log10 log1p hypot copysign equal not_equal less less_equal"
_OPERATIONS: dict[np.ufunc, str] = {getattr(np, name): name for name in _SAME_NAME.split()} | {
    np.true_divide: "divide",
    np.negative: "negate",
    np.absolute: "abs",
    np.fabs: "abs",
    np.minimum: "min",
    np.maximum: "max",
    np.invert: "not",
    np.bitwise_and: "and",
    np.bitwise_or: "or",
    np.bitwise_xor: "xor",
    np.left_shift: "shift_left",
    np.right_shift: "shift_right",
    np.arcsin: "asin",
    np.arccos: "acos",
    np.arctan: "atan",
    np.arctan2: "atan2",
    np.arctanh: "atanh",
}
_ON_BOOLS: dict[np.ufunc, str] = {np.add: "or", np.multiply: "and", np.absolute: "max"}
_LOGIC: dict[np.ufunc, str] = {np.logical_and: "and", np.logical_or: "or", np.logical_xor: "xor", np.logical_not: "not"}
_MIRRORED: dict[np.ufunc, np.ufunc] = {np.greater: np.less, np.greater_equal: np.less_equal}
_COMPARISONS = (np.equal, np.not_equal, np.less, np.less_equal)
_KEEP_BOOLS = (np.bitwise_and, np.bitwise_or, np.bitwise_xor, np.minimum, np.maximum, *_COMPARISONS)
_MOST_MULTIPLIED_POWER = 4


def apply_to_numbers(ufunc: np.ufunc, operands: tuple[Any, ...]) -> Any:
    if any(isinstance(operand, tuple | list | np.ndarray) for operand in operands):
        if all(is_python_number(operand) or isinstance(operand, tuple | list) for operand in operands):
            return NotImplemented  # so that `[0] * n` means what it does in Python
        return apply_elementwise(ufunc, operands)
    if ufunc in _MIRRORED:
        return apply_to_numbers(_MIRRORED[ufunc], operands[::-1])
    is_python = all(map(is_python_number, operands))
    if ufunc in _LOGIC:
        return operation(_LOGIC[ufunc], BOOL, *map(truth, operands), is_python=is_python)

    dtype = _computing_type(ufunc, operands, is_python)
    if is_python and ufunc in _COMPARISONS and dtype.kind == "f" and any(map(_may_round, operands)):
        return _compare_exactly(ufunc, *operands)
    divides_ints = is_python and ufunc is np.true_divide and all(type_of(x).kind == "i" for x in operands)
    if divides_ints and any(map(_may_round, operands)):
        return _divide_exactly(*operands)
    if dtype == INT64 and ufunc in integers.RULES:
        return integers.RULES[ufunc](*map(_as_int64, operands))
    if ufunc in _COMPOSED:
        return _COMPOSED[ufunc](*(_promoted(operand, dtype, is_python) for operand in operands))
    if dtype == BOOL and ufunc in _ON_BOOLS:
        return operation(_ON_BOOLS[ufunc], BOOL, operands[0], operands[-1])
    if dtype.kind != "f" and ufunc in (np.floor, np.ceil, np.trunc):
        return operands[0]
    if ufunc not in _OPERATIONS:
        raise UsageError(f"a kernel cannot compute np.{ufunc.__name__}")
    return operation(_OPERATIONS[ufunc], dtype, *operands, is_python=is_python)


def _may_round(x: Any) -> bool:
    """Whether it is an int that no float may equal."""
    return type_of(x).kind == "i" and max(map(abs, bounds_of(x))) > 2**53 and (isinstance(x, Number) or float(x) != x)


def _split(whole: Any) -> tuple[Any, Any]:
    """The float that is nearest to an int, and what rounding to it has lost."""
    rounded = whole * 1.0
    if not isinstance(whole, Number):
        return rounded, float(whole - int(rounded))
    low_bits = whole & 0xFFFFFFFF
    return rounded, ((whole - low_bits) * 1.0 - rounded) + low_bits * 1.0


def _divide_exactly(a: Any, b: Any) -> Any:
    """Python rounds the quotient of two ints only once. So that of their floats is corrected by its residual."""
    (dividend, dividend_lost), (divisor, divisor_lost) = _split(a), _split(b)
    quotient = _same_kind("divide", dividend, divisor)
    residual = _same_kind("fma", -quotient, divisor, dividend) + dividend_lost - quotient * divisor_lost
    return select_number(divisor == 0, quotient, quotient + residual / divisor)


def _compare_exactly(ufunc: np.ufunc, a: Any, b: Any) -> Any:
    """Python compares an int with a float by their exact values. Rounding the int can only turn that into a tie."""
    whole, real = (a, b) if type_of(a).kind == "i" else (b, a)
    rounded, lost = _split(whole)
    left, right = select_number(rounded == real, lost, rounded), select_number(rounded == real, 0.0, real)
    return apply(ufunc, left, right) if whole is a else apply(ufunc, right, left)


def _as_int64(x: Any) -> Any:
    return as_integer(x) if is_python_number(x) else cast(x, INT64, checked=True)


def _promoted(x: Any, dtype: DType, is_python: bool) -> Any:
    if not is_python:
        return cast(x, dtype)
    return replace(cast(x, dtype), is_python=True) if isinstance(x, Number) else dtype.type(x).item()


def _computing_type(ufunc: np.ufunc, operands: tuple[Any, ...], is_python: bool) -> DType:
    types = [type_of(operand) for operand in operands]
    if is_python and not (ufunc in _KEEP_BOOLS and all(each == BOOL for each in types)):
        return _resolve(ufunc, tuple(INT64 if each == BOOL else each for each in types))
    weak = {"i": int, "f": float}
    described = [weak.get(t.kind, t) if is_python_number(x) else t for x, t in zip(operands, types, strict=True)]
    dtype = _resolve(ufunc, tuple(described))
    if ufunc in _COMPARISONS and dtype.kind in "iu" and not all(fits(*bounds_of(x), dtype) for x in operands):
        return INT64  # NumPy compares integers exactly
    return dtype


@functools.cache
def _resolve(ufunc: np.ufunc, types: tuple[Any, ...]) -> DType:
    dtype: DType = ufunc.resolve_dtypes((*types, *[None] * ufunc.nout))[0]
    return FLOAT32 if dtype == np.float16 else dtype


def _same_kind(name: str, *operands: Any) -> Number:
    """An operation on numbers that all have one type."""
    return operation(name, type_of(operands[0]), *operands, is_python=all(map(is_python_number, operands)))


def _truncated_remainder(a: Any, b: Any) -> Number:
    return _same_kind("fmod" if type_of(a).kind == "f" else "remainder", a, b)


def _remainder(a: Any, b: Any) -> Any:
    if type_of(a).kind in "iu" and not isinstance(b, Number) and b > 0 and int(b).bit_count() == 1:
        return a & (b - 1)
    rest = _truncated_remainder(a, b)
    return rest if type_of(a).kind == "u" else select_number(integers.rounded_wrong_way(rest, b), rest + b, rest)


def _floor_divide(a: Any, b: Any) -> Any:
    if type_of(a).kind == "u":
        return _same_kind("divide", a, b)
    rest = _truncated_remainder(a, b)
    quotient = _same_kind("divide", a, b) if type_of(a).kind == "i" else _same_kind("round", (a - rest) / b)
    rounded_down = select_number(integers.rounded_wrong_way(rest, b), quotient - 1, quotient)
    return rounded_down if type_of(a).kind == "i" else select_number(b == 0, a / b, rounded_down)


def _multiplied_power(base: Any, exponent: int) -> Any:
    if exponent == 1:
        return base
    half = _multiplied_power(base, exponent // 2)
    return half * half * base if exponent % 2 else half * half


def _integer_power(base: Any, exponent: Any) -> Any:
    """This is itself traced."""
    result = base * 0 + 1
    while exponent > 0:
        if exponent & 1:
            result *= base
        exponent >>= 1
        if exponent > 0:
            base *= base
    return result


def _power(base: Any, exponent: Any) -> Any:
    is_real = type_of(base).kind == "f"
    if not isinstance(exponent, Number):
        if is_real and exponent == 0.5:
            return apply(np.sqrt, base)
        if is_real and exponent == -1:
            return 1 / base
        if exponent == 0:
            return _promoted(1, base.dtype, base.is_python)
        if exponent < 0 and not is_real and base.is_python:
            return apply(np.true_divide, base, 1) ** exponent
        if exponent > 0 and (not is_real or exponent in range(_MOST_MULTIPLIED_POWER + 1)):
            return _multiplied_power(base, int(exponent))
    if is_real:
        return _same_kind("pow", base, exponent)
    require(exponent >= 0, "an integer was raised to a negative power; make the base a float")
    return current().interpreter.interpret(_integer_power, (base, exponent), {})


def _round_half_to_even(x: Any) -> Any:
    away = _same_kind("round", x)
    return select_number(abs(away - x) == 0.5, 2 * _same_kind("round", x / 2), away)


def _sign(x: Number) -> Any:
    one = _promoted(1, x.dtype, x.is_python)
    return select_number(x > 0, one, x if x.dtype.kind == "u" else select_number(x < 0, -one, x))


def _inverse_hyperbolic(name: str) -> Callable[[Number], Number]:
    return lambda x: number(current().builder.inverse_hyperbolic(name, x.value), x.is_python, x.origins)


def _skipping_nan(ufunc: np.ufunc) -> Callable[[Any, Any], Any]:
    return lambda a, b: select_number(a != a, b, select_number(b != b, a, apply(ufunc, a, b)))


def _count_bits(x: Any) -> Any:
    magnitude = abs(x) if x.dtype.kind == "i" else x
    return cast(operation("popcount", UINT64 if x.dtype == UINT64 else INT64, magnitude), np.dtype(np.uint8))


_COMPOSED: dict[np.ufunc, Callable[..., Any]] = {
    np.floor_divide: _floor_divide,
    np.remainder: _remainder,
    np.fmod: _truncated_remainder,
    np.power: _power,
    np.positive: lambda x: x,
    np.reciprocal: lambda x: _same_kind("divide", _promoted(1, x.dtype, x.is_python), x),
    np.square: lambda x: x * x,
    np.rint: _round_half_to_even,
    np.sign: _sign,
    np.isnan: lambda x: x != x,
    np.isinf: lambda x: abs(x) == math.inf,
    np.isfinite: lambda x: abs(x) < math.inf,
    np.arcsinh: _inverse_hyperbolic("asinh"),
    np.arccosh: _inverse_hyperbolic("acosh"),
    np.fmin: _skipping_nan(np.minimum),
    np.fmax: _skipping_nan(np.maximum),
    np.radians: lambda x: x * (math.pi / 180),
    np.deg2rad: lambda x: x * (math.pi / 180),
    np.degrees: lambda x: x * (180 / math.pi),
    np.rad2deg: lambda x: x * (180 / math.pi),
    np.bitwise_count: _count_bits,
}

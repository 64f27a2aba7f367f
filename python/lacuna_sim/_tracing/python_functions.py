"""What Python's builtins and `math` do when an argument is traced."""

from __future__ import annotations

import builtins
import copy
import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .._errors import UsageError
from . import sequences
from .accumulators import Accumulator
from .kinds import Kind, select_number
from .merging import MaybeUnbound, usable
from .numbers import (
    FLOAT32,
    FLOAT64,
    INT32,
    INT64,
    Number,
    as_integer,
    as_python,
    cast,
    integer,
    negation,
    operation,
    range_of,
    truth,
    type_of,
    value_as,
)
from .small_arrays import ArrayLike
from .trace import UNBOUND, Cell, current
from .values import apply


def _fold(
    combine: Callable[[Any, Any], Any],
    items: Any,
    start: Any,
    is_final: Callable[[Any], Any] | None = None,
    default: Any = UNBOUND,
) -> Any:
    """Unlike `functools.reduce`, this can loop in the kernel. A generator stops once the total `is_final`."""
    trace = current()
    total = Cell(trace.adopt({}), "the total")
    total.put(start)

    def include(item: Any) -> None:
        trace.write(*total, combine(total.read(), item))

    def is_done() -> Any:
        return is_final is not None and not isinstance(total.read(), Accumulator) and is_final(total.read())

    if isinstance(items, sequences.Generator):
        items.run(include, is_done)
    else:
        trace.interpreter.for_each(items, include)
    result = total.read()
    if result is UNBOUND and default is UNBOUND:
        raise ValueError("the sequence is empty")
    if result is UNBOUND:
        return default
    if isinstance(result, MaybeUnbound) and default is not UNBOUND:
        if not isinstance(default, Number | int | float | np.number):
            raise UsageError(f"in a kernel, the default of `min` or `max` must be a number, and not {default!r}")
        return select_number(result.is_bound, result.value, default)
    return usable(result, "the least or greatest of the items")


def _to_float(x: Any) -> Any:
    x = as_python(x)
    return x if type_of(x).kind == "f" else as_python(cast(x, FLOAT64))


def _to_int(x: Any, rounding: np.ufunc | None = None) -> Any:
    x = x if isinstance(x, Number) else as_python(x)
    if type_of(x).kind != "f":
        return as_integer(x)
    x = apply(rounding, x) if rounding else x
    if isinstance(x, Number) and x.dtype == FLOAT32:  # it has no whole numbers to tell apart beyond 32 bits
        return integer(value_as(x, INT32), *range_of(INT32), origins=x.origins)
    return as_python(cast(x, INT64))


def _keeping_first_zero(ufunc: np.ufunc, a: Any, b: Any) -> Any:
    """Of 0.0 and -0.0, Python keeps the first. Adding a zero mends the sign, and unlike a branch keeps the slopes."""
    extreme = apply(ufunc, a, b)
    if not isinstance(extreme, Number) or any(not isinstance(x, Number) and x != 0 for x in (a, b)):
        return extreme
    first = operation("straight_through", extreme.dtype, a, 0, is_python=extreme.is_python)
    if ufunc is np.minimum:
        return extreme + select_number(first == 0, first, -0.0)
    return -(select_number(first == 0, -first, -0.0) - extreme)


def _extreme(ufunc: np.ufunc) -> Callable[..., Any]:
    def of_two(a: Any, b: Any) -> Any:
        if isinstance(a, MaybeUnbound):
            return select_number(a.is_bound, of_two(a.value, b), b)
        if a is UNBOUND or isinstance(a, Accumulator) or isinstance(b, Accumulator):
            return b if a is UNBOUND else apply(ufunc, a, b)
        a = usable(a, "the least or greatest of the items")
        if isinstance(a, ArrayLike) or isinstance(b, ArrayLike):
            raise TypeError(f"Python's min and max take numbers; use np.{ufunc.__name__} for arrays")
        if Kind.of(a).join(Kind.of(b)).is_python:
            a, b = as_python(a), as_python(b)
        if "f" not in (type_of(a).kind, type_of(b).kind):
            return apply(ufunc, a, b)
        # Python keeps the first unless the second is beyond it.
        extreme = _keeping_first_zero(ufunc, a, b)
        return select_number(b != b, a, extreme) if type_of(b).kind == "f" else extreme

    def extreme_of(*items: Any, default: Any = UNBOUND) -> Any:
        if len(items) == 1:
            return _fold(of_two, items[0], UNBOUND, default=default)
        if default is not UNBOUND:
            raise TypeError("`min` and `max` take a default only with one sequence")
        return functools.reduce(of_two, items)

    return extreme_of


def _math(ufunc: np.ufunc) -> Callable[..., Any]:
    return lambda *operands: apply(ufunc, *map(_to_float, operands))


def _log(x: Any, base: Any = None) -> Any:
    return _math(np.log)(x) if base is None else _log(x) / _log(base)


def _is_close(a: Any, b: Any, *, rel_tol: Any = 1e-9, abs_tol: Any = 0.0) -> Any:
    a, b = _to_float(a), _to_float(b)
    tolerance = apply(np.maximum, rel_tol * apply(np.maximum, abs(a), abs(b)), abs_tol)
    return (a == b) | ((abs(a - b) <= tolerance) & (abs(a - b) < math.inf))


def _copy(value: Any) -> Any:
    return value.copy() if isinstance(value, ArrayLike | list | dict) else value


def _deep_copy(value: Any) -> Any:
    return type(value)(map(_deep_copy, value)) if type(value) in (tuple, list) else _copy(value)


def _text(value: Any) -> str:
    if isinstance(value, Number):
        return format(value)  # which makes it plain
    raise UsageError("a kernel can `print` what is traced, but cannot make a string of it")


_MATH = "sqrt cbrt exp exp2 expm1 log2 log10 log1p sin cos tan sinh cosh tanh fabs fmod copysign isnan isinf isfinite"
_MATH += " degrees radians asin acos atan atan2 asinh acosh atanh pow"

SUBSTITUTES: dict[Any, Callable[..., Any]] = {
    builtins.all: lambda items: _fold(lambda total, item: total & truth(item), items, True, negation),
    builtins.any: lambda items: _fold(lambda total, item: total | truth(item), items, False, truth),
    builtins.bool: truth,
    builtins.enumerate: sequences.enumerated,
    builtins.float: _to_float,
    builtins.int: lambda x: _to_int(x),
    builtins.len: sequences.length,
    builtins.max: _extreme(np.maximum),
    builtins.min: _extreme(np.minimum),
    builtins.range: sequences.Counted.of_range,
    builtins.repr: _text,
    builtins.reversed: sequences.in_reverse,
    builtins.round: lambda x: _to_int(x, np.rint),
    builtins.str: _text,
    builtins.sum: lambda items, start=0: _fold(operator.add, items, start),
    builtins.zip: sequences.zipped,
    copy.copy: _copy,
    copy.deepcopy: _deep_copy,
    operator.index: as_integer,
    operator.not_: negation,
    **{getattr(math, name): _math(getattr(np, name)) for name in _MATH.split()},
    math.ceil: lambda x: _to_int(x, np.ceil),
    math.erf: lambda x: operation("erf", FLOAT64, x, is_python=True),
    math.floor: lambda x: _to_int(x, np.floor),
    math.hypot: lambda *sides: functools.reduce(_math(np.hypot), sides[1:], abs(_to_float(sides[0]))),
    math.isclose: _is_close,
    math.log: _log,
    math.prod: lambda items, start=1: _fold(operator.mul, items, start),
    math.trunc: lambda x: _to_int(x),
}

"""Numbers in kernels follow Python's rules, and NumPy's where they meet data."""

import itertools
import math
import operator
import random

import lacuna_sim as lc
import numpy as np
import pytest
from both_ways import both_ways

INTEGERS = [0, 1, -1, 7, -7, 40000, -(2**31), 2**31 - 1, 2**31]


def all_integer_operators(a, b):
    quotients = (a // b, a % b, a / b) if b != 0 else (0, 0, 0.0)
    return a + b, a - b, a * b, *quotients, a & b, a | b, a ^ b, -a, ~a, abs(a), min(a, b), max(a, b), a < b, a == b


def test_python_ints_never_wrap_and_round_down():
    kernel = lc.kernel(all_integer_operators)
    for a, b in itertools.product(INTEGERS, [0, -7, 3, 2**31]):
        assert kernel(a, b) == all_integer_operators(a, b)


def test_operators_with_constants():
    def function(a):
        return a // 4, a % 8, a // 3, a % -3, a // -4, a >> 2, a << 3, a**2, 2 ** (a % 9), a & 0xFFFFFFFF, divmod(a, 5)

    kernel = lc.kernel(function)
    for a in INTEGERS:
        assert kernel(a) == function(a)


def test_a_collatz_sequence_passes_32_bits():
    def highest(n):
        top = n
        while n != 1:
            n = n // 2 if n % 2 == 0 else 3 * n + 1
            top = max(top, n)
        return top

    assert both_ways(highest, 113383) > 2**31


def test_a_masked_hash_is_exact_although_its_products_pass_64_bits():
    def hashes(out):
        for i in lc.parallel(len(out)):
            h = (i * 2654435761) & 0xFFFFFFFF
            out[i] = ((h ^ (h >> 15)) * 4294967291 + 12345) % 2**32

    both_ways(hashes, np.zeros(100, np.int64))


@pytest.mark.parametrize(
    "function",
    [
        lambda a: a * a * a,
        lambda a: (a << 31) + (a << 31),
        lambda a: sum(a * a for _ in lc.parallel(8)),
        lambda a: 3**a,
    ],
)
def test_an_int_beyond_64_bits_is_a_fault(function):
    with pytest.raises(lc.KernelError, match="does not fit 64 bits"):
        lc.kernel(function)(2**31)


DTYPES = [np.bool_, np.uint8, np.int16, np.int32, np.uint32, np.int64, np.float32, np.float64]


@pytest.mark.parametrize("left", DTYPES)
def test_types_and_values_are_those_of_numpy(left):
    def function(x, ys, n, r):
        a = x[0]
        results = [a + n, a * r, a / n, a // n, a % n, a > n, a == r, 2 * a, a < 300, a > -1]
        for y in ys:
            results += [a + y[0], a * y[0], a // y[0], a % y[0], a / y[0], a <= y[0], np.maximum(a, y[0])]
        return results

    ys = [np.array([value]).astype(dtype) for dtype, value in ((np.int8, -3), (np.uint32, 5), (np.float32, -2.5))]
    arguments = (
        np.array([-77.25]).astype(int if left not in (np.float32, np.float64) else left).astype(left),
        ys,
        3,
        0.5,
    )
    found = both_ways(function, *arguments)
    assert [type(each) for each in found] == [type(each) for each in function(*arguments)]


def test_python_floats_have_double_precision_until_they_meet_data():
    def function(x, out, r):
        for i in lc.parallel(len(x)):
            out[i, 0] = i * r + 1e-12
            out[i, 1] = x[i] * r
            out[i, 2] = math.sqrt(x[i])

    both_ways(function, np.linspace(1, 2, 20, dtype=np.float32), np.zeros((20, 3)), 0.1, tolerance=1e-15)


def test_floats_divide_and_round_as_in_python():
    def function(x, y, out):
        for i in lc.parallel(len(x)):
            a, b = x[i], y[i]
            out[i] = a // b, a % b, round(a), int(a), math.floor(a), math.ceil(a), a**2, abs(b) ** 0.5, b**-1, a**3

    x = np.array([0.5, 1.5, 2.5, -0.5, -7.5, 1.0, 6.0, 1e10 + 0.5])
    both_ways(function, x, np.array([0.1, -2, 2.5, 3, -2, 0.1, -3, 7]), np.zeros((8, 10)), tolerance=1e-14)


def test_a_float32_can_be_scaled_by_a_float64_that_it_could_not_hold():
    def scale(x, factor):
        x[0] *= factor[0]
        x[1] /= 1 / factor[0]

    both_ways(scale, np.full(2, 1e-30, np.float32), np.array([1e40]))


def test_min_and_max_keep_their_first_argument_beside_nan():
    both_ways(
        lambda x: (max(x[0], x[1]), max(x[1], x[0]), min(x[0], x[1]), np.maximum(x[0], x[1])), np.array([1, np.nan])
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_min_and_max_keep_the_first_of_two_zeros(dtype):
    def extremes(x):
        pairs = (x[0], x[1]), (x[0], 0.0), (-0.0, x[0]), (0, x[0]), (x[0], 0), (float(x[0]), x[1])
        return [choose(*pair) for choose in (min, max) for pair in pairs]

    kernel = lc.kernel(extremes)
    for pair in itertools.product([0.0, -0.0, 2.0, -2.0], repeat=2):
        x = np.array(pair, dtype)
        assert np.array(kernel(x), float).tobytes() == np.array(extremes(x), float).tobytes(), pair


def test_min_and_max_share_the_slope_at_a_tie_of_zeros():
    x, loss = lc.array([0.0, -0.0], differentiable=True), lc.scalar(0.0, differentiable=True)

    @lc.kernel
    def measure():
        loss.value += min(x[0], x[1]) + 4 * max(x[0], 0.0)

    with lc.Tape() as tape:
        measure()
    tape.backward(loss)
    assert x.grad.tolist() == [2.5, 0.5]


UNARY = "sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh atanh floor ceil"


def test_functions_of_math_numpy_and_lacuna():
    functions = [getattr(module, name) for name in UNARY.split() for module in (math, np, lc)]
    functions += [math.erf, lc.erf, np.sign, np.rint, np.square, math.isnan, np.isfinite, math.degrees, np.float32]
    both_ways(lambda x: [function(x[0]) for function in functions], np.array([0.3]), tolerance=1e-14)
    of_two = [
        math.atan2,
        math.hypot,
        math.copysign,
        math.fmod,
        math.pow,
        math.log,
        np.fmin,
        lc.minimum,
        operator.sub,
        pow,
    ]
    both_ways(lambda x: [function(x[0], x[1]) for function in of_two], np.array([0.3, 0.2]), tolerance=1e-14)


@pytest.mark.parametrize("value", [300, -1])
def test_an_integer_that_does_not_fit_its_array_is_a_fault(value):
    def store(out, n):
        out[0] = n

    with pytest.raises(lc.KernelError, match=r"test_kernel_numbers\.py:\d+.*convert"):
        lc.kernel(store)(np.zeros(1, np.uint8), value)


def test_dividing_an_integer_by_zero_is_a_fault():
    with pytest.raises(lc.KernelError, match="divided by zero"):
        lc.kernel(lambda a, b: a // b)(1, 0)


def test_a_quotient_of_large_ints_is_rounded_once():
    def divide(a, b):
        return a / b, a / 3, (2**53 + 1) / b

    kernel, draw = lc.kernel(divide), random.Random(0)
    pairs = [(2**53 + 1, 3), (3 * 2**53 + 3, 3), (3 * 2**53 + 9, -3), (-(2**63), 2**63 - 1), (0, -(2**60))]
    pairs += [(draw.randrange(-(2**63), 2**63), draw.randrange(1, 2**bits)) for bits in (10, 63) for _ in range(100)]
    for a, b in pairs:
        assert kernel(a, b) == divide(a, b), (a, b)


def test_an_int_and_a_float_are_compared_exactly():
    def compare(n, r):
        return n == r, n < r, n <= r, r < n, r != n, r < 2**53 + 1

    kernel = lc.kernel(compare)
    for n in 2**53 + 1, 2**53 + 3, 2**60, -(2**60) - 1, 2**63 - 1, 2**40:
        for r in float(n), float(n) * 2, -float(n), 0.5, float("nan"), float("inf"):
            assert kernel(n, r) == compare(n, r), (n, r)

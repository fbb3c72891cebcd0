"""Operations that C lacks, written once in the kernel language for every type, back end and vector form.

`native` has C's own operators, whose preconditions are the caller's to meet. Signed `+` and `-` must not overflow here.
Parameters have no types, so that each function is compiled for the types that it is used with.
"""

import math

import native
import numpy as np
from pykern import f32, f64, i32, i64, u64

# Integers


def floor_divide(a, b):
    """a // b: the quotient rounded down."""
    if b == -1:
        return -a
    quotient = native.divide(a, b)
    return quotient - 1 if native.remainder(a, b) != 0 and (a < 0) != (b < 0) else quotient


def modulo(a, b):
    """a % b: the remainder with the sign of b."""
    rest = native.remainder(a, 1 if b == -1 else b)
    return rest + b if rest != 0 and (rest < 0) != (b < 0) else rest


def modulo_positive(a, b):
    """a % b for a positive b: never negative."""
    rest = native.remainder(a, b)
    return rest + b if rest < 0 else rest


def floor_divide_positive(a, b):
    """a // b for a positive b: the quotient rounded down."""
    return ~native.divide(~a, b) if a < 0 else native.divide(a, b)


def divide(a, b):
    """a / b rounded toward zero, with no overflow."""
    return -a if b == -1 else native.divide(a, b)


def remainder(a, b):
    """C's a % b, with no overflow."""
    return native.remainder(a, 1 if b == -1 else b)


def power(base, exponent):
    """base ** exponent, by repeated squaring."""
    result = type(base)(1)
    while exponent > 0:
        if exponent & 1:
            result *= base
        base *= base
        exponent = native.shift_right(exponent, 1)
    return result


def shift_left(a, count):
    """a << count, which is 0 once every bit has gone."""
    return native.shift_left(a, count) if count < (64 if type(a) is u64 else 32) else 0


def shift_right(a, count):
    """a >> count for an unsigned a, which is 0 once every bit has gone."""
    return native.shift_right(a, count) if count < (64 if type(a) is u64 else 32) else 0


def product_overflows(a, b):
    """Whether a * b is outside their type, which has 64 bits."""
    first = -u64(a) if a < 0 else u64(a)
    second = -u64(b) if b < 0 else u64(b)
    small, large = min(first, second), max(first, second)
    upper = (large >> 32) * small + ((large & 0xFFFFFFFF) * small >> 32)
    most = u64(native.most(type(a))) + ((a < 0) != (b < 0))
    return (small | upper) >> 32 != 0 or small * large > most


def shift_overflows(a, count):
    """Whether a << count loses any of 64 bits."""
    return a != 0 and (count > 63 or (a << count) >> count != a)


def power_overflows(base, exponent):
    """Whether base ** exponent is outside their type, which has 64 bits."""
    result = type(base)(1)
    while exponent > 0:
        if exponent & 1:
            if product_overflows(result, base):
                return True
            result *= base
        exponent = native.shift_right(exponent, 1)
        if exponent > 0 and product_overflows(base, base):
            return True
        base *= base
    return False


def wrap(index, length):
    """A negative index counts from the end."""
    return index + length if index < 0 else index


def range_length(start, stop, step):
    """How many values range(start, stop, step) has, at most the largest i64."""
    if step > 0 and start < stop:
        steps = native.divide(u64(stop) - u64(start) - 1, u64(step))
    elif step < 0 and start > stop:
        steps = native.divide(u64(start) - u64(stop) - 1, -u64(step))
    else:
        return i64(0)
    return i64(min(steps, 0x7FFFFFFFFFFFFFFE) + 1)


def absolute(a):
    return -a if a < 0 else a


def lesser(a, b):
    """Python's min: a, unless b is less."""
    return b if b < a else a


def greater(a, b):
    """Python's max: a, unless b is greater."""
    return b if b > a else a


# Floats


def to_integer(x, integer):
    """Truncates toward zero and saturates; NaN gives 0."""
    too_large = type(x)(native.most(integer))
    x = max(x, type(x)(native.least(integer)))
    whole = native.convert(x if x < too_large else 0, integer)
    return native.most(integer) if x >= too_large else whole


def nearest_whole(x):
    """rint, which is given no large number: PoCL's crashes on one that its optimiser knows."""
    is_small = abs(x) < (2.0**23 if type(x) is f32 else 2.0**52)
    whole = np.rint(x if is_small else 0)
    return whole if is_small else x


def ratio(a, b):
    """Python's a / b for integers, which rounds once however large they are."""
    top = -u64(a) if a < 0 else u64(a)
    bottom = -u64(b) if b < 0 else u64(b)
    if top | bottom <= 1 << 53 or top == 0 or bottom == 0:
        return f64(a) / f64(b)
    quotient = native.divide(top, bottom)
    rest = top - quotient * bottom
    scale = f64(1 if (a < 0) == (b < 0) else -1)
    while quotient < 1 << 55:
        rest *= 2
        quotient = quotient * 2 + (rest >= bottom)
        rest -= bottom if rest >= bottom else 0
        scale /= 2
    return f64(quotient | (rest != 0)) * scale


def excess(integer, x):
    """A float with the sign of integer - x, where converting the integer might round."""
    if f64(integer) != x:
        return f64(1 if f64(integer) > x else -1 if f64(integer) < x else math.nan)
    return f64(-1) if x >= 2.0**63 else f64(integer - native.convert(x, i64))


def float_modulo(a, b):
    """a % b: the remainder with the sign of b."""
    rest = math.fmod(a, b)
    if rest == 0:
        return math.copysign(0, b)
    return rest + b if (rest < 0) != (b < 0) else rest


def float_floor_divide(a, b):
    """a // b, consistent with a % b."""
    if b == 0:
        return a / b
    rest = math.fmod(a, b)
    quotient = (a - rest) / b
    if rest != 0 and (rest < 0) != (b < 0):
        quotient -= 1
    if quotient == 0:
        return math.copysign(0, a / b)
    whole = np.floor(quotient)
    return whole + 1 if quotient - whole > 0.5 else whole


def isinf(x):
    return abs(x) == math.inf


def isfinite(x):
    return abs(x) < math.inf


def signbit(x):
    return math.copysign(1, x) < 0


def isclose(a, b, *, rel_tol=1e-09, abs_tol=0.0):
    gap = abs(a - b)
    return a == b or (gap < math.inf and gap <= max(rel_tol * max(abs(a), abs(b)), abs_tol))


def degrees(x):
    return x * (180 / math.pi)


def radians(x):
    return x * (math.pi / 180)


def modf(x):
    """The fractional and the whole part."""
    whole = type(x)(np.trunc(x))
    return math.copysign(0 if abs(x) == math.inf else x - whole, x), whole


def ulp(x):
    """The distance to the next larger float."""
    size = abs(x)
    above = math.nextafter(size, math.inf)
    if above == math.inf and size < math.inf:
        return size - math.nextafter(size, 0)
    return above - size if size < math.inf else size


def scaled(x, exponent):
    """x * 2 ** exponent in two steps, so that neither power overflows."""
    half = exponent >> 1
    base = type(x)(2 if exponent > 0 else 0.5)
    return x * power(base, abs(half)) * power(base, abs(exponent - half))


def frexp(x):
    """The fraction, from a half to one, and the power of two."""
    if x == 0 or not abs(x) < math.inf:
        return x, 0
    exponent = math.floor(math.log2(abs(x))) + 1
    fraction = scaled(x, -exponent)
    if abs(fraction) >= 1:
        return fraction / 2, exponent + 1
    return (fraction * 2, exponent - 1) if abs(fraction) < 0.5 else (fraction, exponent)


def numpy_frexp(x):
    fraction, exponent = frexp(x)
    return fraction, i32(exponent)


def ldexp(x, exponent):
    """x * 2 ** exponent, rounded once."""
    if x == 0 or not abs(x) < math.inf:
        return x
    fraction, own = frexp(x)
    return scaled(fraction, min(max(exponent, -4000), 4000) + own)


def sign(x):
    if x > 0:
        return type(x)(1)
    if x < 0:
        return type(x)(i32(-1))
    return type(x)(0) if x == 0 else x


def square(x):
    return x * x


def minimum(a, b):
    """NumPy's minimum, which keeps a NaN."""
    return a if a < b or a != a else b


def maximum(a, b):
    """NumPy's maximum, which keeps a NaN."""
    return a if a > b or a != a else b


def clip(x, low, high):
    return minimum(maximum(x, low), high)


def heaviside(x, at_zero):
    """The unit step, which keeps a NaN."""
    if x == 0:
        return at_zero
    return x if x != x else type(x)(x > 0)


def logaddexp(a, b):
    """log(exp(a) + exp(b)), which overflows only if it must."""
    # NumPy works on an f16 as an f32, and rounds once.
    x, y = a * f32(1), b * f32(1)
    # Equal infinities have no difference.
    gap = 0 if x == y else abs(x - y)
    return type(a)(max(x, y) + math.log1p(math.exp(-gap)))


def logaddexp2(a, b):
    """log2(2**a + 2**b), which overflows only if it must."""
    x, y = a * f32(1), b * f32(1)
    gap = 0 if x == y else abs(x - y)
    return type(a)(max(x, y) + math.log1p(math.exp2(-gap)) * (1 / math.log(2)))


def is_integer(x):
    return np.floor(x) == x and isfinite(x)


def is_near(a, b, rtol=1e-05, atol=1e-08, equal_nan=False):
    """NumPy's isclose."""
    wanted = b if isinstance(b, np.inexact) else f64(b)
    is_close = abs(a - wanted) <= atol + rtol * abs(wanted) and isfinite(wanted)
    return is_close or a == wanted or (bool(equal_nan) and a != a and b != b)


def isposinf(x):
    return x == math.inf


def isneginf(x):
    return x == -math.inf


def nan_to_num(x, *, nan=0.0, posinf=None, neginf=None):
    if not isinstance(x, np.inexact):
        return x
    if x != x:
        return type(x)(nan)
    if x > np.finfo(x).max:
        return np.finfo(x).max if posinf is None else type(x)(posinf)
    return x if x >= np.finfo(x).min else np.finfo(x).min if neginf is None else type(x)(neginf)


def sinc(x):
    turned = math.pi * x
    return type(turned)(1) if x == 0 else np.sin(turned) / turned


def negative(x):
    return -x


def positive(x):
    return +x


def invert(x):
    return ~x


def reciprocal(x):
    """Of an integer, NumPy gives the integer part."""
    if isinstance(x, np.inexact):
        return 1 / x
    return x if x == 1 or x == -1 else type(x)(0)


def float_power(base, exponent):
    return (base * f64(1)) ** (exponent * f64(1))

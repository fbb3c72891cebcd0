"""Operations that C lacks, written once in the kernel language for every type, back end and vector form.

`native` has C's own operators, whose preconditions are the caller's to meet. Signed `+` and `-` must not overflow here.
Parameters have no types, so that each function is compiled for the types that it is used with.
"""

import math

import native
import numpy as np
from pykern import f32, f64, i32, i64, u16, u32, u64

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


# Half precision is stored as bits, and worked on as f32.


def half_to_float(half):
    """The value of an f16's bits."""
    size = u32(half & 0x7FFF)
    if size < 0x400:
        value = f32(size) * 2.0**-24
    else:
        value = native.reinterpret((size << 13) + (0x70000000 if size >= 0x7C00 else 0x38000000), f32)
    return -value if half & 0x8000 else value


def half_bits(x):
    """The bits of an f16 that is held in an f32."""
    bits = native.reinterpret(x, u32)
    size = bits & 0x7FFFFFFF
    if size < 0x38800000:
        half = native.convert(abs(x) * 2.0**24, u32)
    elif size < 0x7F800000:
        half = (size - 0x38000000) >> 13
    else:
        half = 0x7C00 if size == 0x7F800000 else 0x7E00
    return u16(bits >> 16 & 0x8000 | half)


def round_to_half(x):
    """The nearest f16 to an f32, ties to even."""
    bits = native.reinterpret(x, u32)
    if abs(x) < 2.0**-14:
        return math.copysign(np.rint(x * 2.0**24) * 2.0**-24, x)
    if abs(x) < 65520:
        return native.reinterpret(bits + 0xFFF + (bits >> 13 & 1) & 0xFFFFE000, f32)
    return x * math.inf


def round_double_to_half(x):
    """The nearest f16 to an f64, ties to even."""
    bits = native.reinterpret(x, u64)
    if abs(x) < 2.0**-14:
        return f32(math.copysign(np.rint(x * 2.0**24) * 2.0**-24, x))
    if abs(x) < 65520:
        return f32(native.reinterpret(bits + 0x1FFFFFFFFFF + (bits >> 42 & 1) & 0xFFFFFC0000000000, f64))
    return f32(x * math.inf)


# Complex numbers


def complex_add(a, b):
    return type(a)(a.real + b.real, a.imag + b.imag)


def complex_subtract(a, b):
    return type(a)(a.real - b.real, a.imag - b.imag)


def complex_multiply(a, b):
    return type(a)(a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real)


def complex_divide(a, b):
    """Smith's method, which does not overflow where the result does not."""
    if abs(b.real) >= abs(b.imag):
        if b.real == 0:
            return type(a)(a.real / abs(b.real), a.imag / abs(b.real))
        ratio = b.imag / b.real
        scale = 1 / (b.real + b.imag * ratio)
        return type(a)((a.real + a.imag * ratio) * scale, (a.imag - a.real * ratio) * scale)
    ratio = b.real / b.imag
    scale = 1 / (b.imag + b.real * ratio)
    return type(a)((a.real * ratio + a.imag) * scale, (a.imag * ratio - a.real) * scale)


def complex_power(base, exponent):
    """Small whole exponents are multiplied out, as NumPy does."""
    if exponent == 0:
        return type(base)(1)
    if base == 0:
        return type(base)(0) if exponent.real > 0 else type(base)(math.nan, math.nan)
    if exponent.imag != 0 or exponent.real != np.rint(exponent.real) or abs(exponent.real) >= 100:
        return complex_exp(exponent * complex_log(base))
    result = type(base)(1)
    count = native.convert(abs(exponent.real), i32)
    while count > 0:
        if count & 1:
            result *= base
        base *= base
        count >>= 1
    return 1 / result if exponent.real < 0 else result


def complex_negate(z):
    return type(z)(-z.real, -z.imag)


def complex_absolute(z):
    return math.hypot(z.real, z.imag)


def complex_equal(a, b):
    return a.real == b.real and a.imag == b.imag


def complex_convert(z, wanted):
    return wanted(z.real, z.imag)


def conjugate(z):
    return type(z)(z.real, -z.imag) if type(z) is not type(z.real) else z


def real_part(z):
    return z.real


def imaginary_part(z):
    return z.imag


def angle(z):
    return np.arctan2(z.imag, z.real)


def complex_isinf(z):
    return isinf(z.real) or isinf(z.imag)


def complex_isfinite(z):
    # After `and` with a constant, gcc 12 may merge two tests of the real part into one that NaN passes.
    return isfinite(z.real) & isfinite(z.imag)


def complex_isnan(z):
    return math.isnan(z.real) or math.isnan(z.imag)


def overflows_exp(x):
    return x > (88 if type(x) is f32 else 709)


def times_exp(factor, x, scale):
    """factor * exp(x) * scale, where exp(x) alone would overflow."""
    root = math.exp(x / 4)
    return factor * root * scale * root * root * root


def times_cosh(factor, x):
    """factor * cosh(x), which is zero for a factor of zero, and overflows only if it must."""
    if factor == 0:
        return factor
    return times_exp(factor, abs(x), 0.5) if overflows_exp(abs(x)) else factor * math.cosh(x)


def times_sinh(factor, x):
    """factor * sinh(x), which is zero if either is, and overflows only if it must."""
    if factor == 0 or x == 0:
        return math.copysign(0, factor) * math.copysign(1, x)
    return times_exp(factor, abs(x), math.copysign(0.5, x)) if overflows_exp(abs(x)) else factor * math.sinh(x)


def complex_exp(z):
    if z.imag == 0:
        return type(z)(math.exp(z.real), z.imag)
    if isinf(z.real) and not isfinite(z.imag):
        return type(z)(z.real, math.nan) if z.real > 0 else type(z)(0, math.copysign(0, z.imag))
    cosine, sine = math.cos(z.imag), math.sin(z.imag)
    if overflows_exp(z.real):
        return type(z)(times_exp(cosine, z.real, 1), times_exp(sine, z.real, 1))
    size = math.exp(z.real)
    return type(z)(size * cosine, size * sine)


def root_of_scale(z):
    """A power of two whose square brings z well within the range of its parts."""
    largest = max(abs(z.real), abs(z.imag))
    far = 2.0**100 if type(largest) is f32 else 2.0**1000
    return type(largest)(0.25 if largest > far else 2.0**32 if largest < 1 / far else 1)


def complex_log(z):
    larger, smaller = max(abs(z.real), abs(z.imag)), min(abs(z.imag), abs(z.real))
    root = root_of_scale(z)
    size = math.hypot(z.real * root * root, z.imag * root * root)
    angle = math.atan2(z.imag, z.real)
    if root == 1 and 0.75 < size < 1.5:
        # The logarithm of a rounded size would keep few digits here.
        return type(z)(math.log1p((larger - 1) * (larger + 1) + smaller * smaller) / 2, angle)
    return type(z)(math.log(size) - 2 * math.log(root), angle)


def complex_sqrt(z):
    if z == 0 or isinf(z.imag):
        return type(z)(abs(z.imag), z.imag)
    root = root_of_scale(z)
    real, imaginary = z.real * root * root, z.imag * root * root
    larger = math.sqrt(abs(real) / 2 + math.hypot(real, imaginary) / 2) / root
    smaller = abs(z.imag) / (2 * larger)
    if z.real >= 0:
        return type(z)(larger, math.copysign(smaller, z.imag))
    return type(z)(smaller, math.copysign(larger, z.imag))


def complex_sin(z):
    if isinf(z.imag) and not isfinite(z.real):
        return type(z)(math.nan, math.inf)
    return type(z)(times_cosh(math.sin(z.real), z.imag), times_sinh(math.cos(z.real), z.imag))


def complex_cos(z):
    if isinf(z.imag) and not isfinite(z.real):
        return type(z)(math.inf, math.nan)
    return type(z)(times_cosh(math.cos(z.real), z.imag), -times_sinh(math.sin(z.real), z.imag))


def complex_log10(z):
    natural = complex_log(z)
    return type(z)(natural.real / math.log(10), natural.imag / math.log(10))


def complex_log2(z):
    natural = complex_log(z)
    return type(z)(natural.real / math.log(2), natural.imag / math.log(2))


def complex_rect(size, angle):
    if not isfinite(angle) and (size == 0 or isinf(size)):
        return complex(abs(size), math.nan if size else 0)
    if angle == 0:
        return complex(size, math.copysign(1, size) * angle if size == size else 0)
    return complex(size * math.cos(angle), size * math.sin(angle))


def precedes(a, b, or_equal):
    """NumPy's order of complex numbers, which is by their real parts first."""
    if a.real == b.real:
        return a.imag < b.imag or or_equal and a.imag == b.imag
    return a.real < b.real and a.imag == a.imag and b.imag == b.imag


def complex_minimum(a, b):
    return a if precedes(a, b, True) or a != a else b


def complex_maximum(a, b):
    return a if precedes(b, a, True) or a != a else b


def complex_fmin(a, b):
    return a if precedes(a, b, True) or b != b else b


def complex_fmax(a, b):
    return a if precedes(b, a, True) or b != b else b


def times_i(z):
    return type(z)(-z.imag, z.real)


def over_i(z):
    return type(z)(z.imag, -z.real)


def complex_sinh(z):
    return over_i(complex_sin(times_i(z)))


def complex_cosh(z):
    return complex_cos(times_i(z))


def complex_tan(z):
    return over_i(complex_tanh(times_i(z)))


# The rest follow Kahan's "Branch cuts for complex elementary functions", so the sign of a zero picks the side of a cut.


def complex_tanh(z):
    if z.real != z.real and z.imag == 0:
        return z
    if isinf(z.real) and not isfinite(z.imag):
        return type(z)(math.copysign(1, z.real), 0)
    if abs(z.real) > 20:
        vanishing = 4 * math.sin(z.imag) * math.cos(z.imag) * math.exp(-2 * abs(z.real))
        return type(z)(math.copysign(1, z.real), vanishing)
    slope, rise = math.tan(z.imag), math.sinh(z.real)
    secant = 1 + slope * slope
    below = 1 + secant * rise * rise
    return type(z)(secant * math.cosh(z.real) * rise / below, slope / below)


def is_vast(z):
    """Whether 1 is nothing beside z."""
    return abs(z.real) > 2.0**40 or abs(z.imag) > 2.0**40


def log_of_twice(z):
    return complex_log(z).real + math.log(2)


def complex_asin(z):
    if z.real == 0 and z.imag != z.imag:
        return z
    if is_vast(z):
        return type(z)(math.atan2(z.real, abs(z.imag)), math.copysign(log_of_twice(z), z.imag))
    a, b = complex_sqrt(type(z)(1 - z.real, -z.imag)), complex_sqrt(type(z)(1 + z.real, z.imag))
    return type(z)(math.atan2(z.real, a.real * b.real - a.imag * b.imag), math.asinh(a.real * b.imag - a.imag * b.real))


def complex_acos(z):
    if z.real == 0 and z.imag != z.imag:
        return type(z)(math.pi / 2, z.imag)
    if is_vast(z):
        return type(z)(math.atan2(abs(z.imag), z.real), -math.copysign(log_of_twice(z), z.imag))
    a, b = complex_sqrt(type(z)(1 - z.real, -z.imag)), complex_sqrt(type(z)(1 + z.real, z.imag))
    return type(z)(2 * math.atan2(a.real, b.real), math.asinh(b.real * a.imag - b.imag * a.real))


def complex_asinh(z):
    return over_i(complex_asin(times_i(z)))


def complex_acosh(z):
    turned = complex_acos(z)
    return type(z)(abs(turned.imag), math.copysign(turned.real, z.imag) if z.imag == z.imag else z.imag)


def complex_atanh(z):
    x, y = abs(z.real), z.imag
    if y != y and (x == 0 or isinf(x)):
        return type(z)(math.copysign(0, z.real), y)
    if is_vast(z):
        half = math.hypot(x / 2, y / 2)
        return type(z)(math.copysign(0 if isinf(half) else x / 4 / half / half, z.real), math.copysign(math.pi / 2, y))
    gap = math.hypot(1 - x, y)
    real = math.log1p(4 * x / gap / gap) / 4 if gap > 2.0**-40 else (math.log(2) - math.log(gap)) / 2
    return type(z)(math.copysign(real, z.real), math.atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2)


def complex_atan(z):
    return over_i(complex_atanh(times_i(z)))

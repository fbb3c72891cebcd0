"""Complex numbers. This text is appended to `support.py`, whose rules hold here too."""

import math

import native
import numpy as np
from pykern import f32, i32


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
    return math.isinf(z.real) or math.isinf(z.imag)


def complex_isfinite(z):
    # After `and` with a constant, gcc 12 may merge two tests of the real part into one that NaN passes.
    return math.isfinite(z.real) & math.isfinite(z.imag)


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
    if math.isinf(z.real) and not math.isfinite(z.imag):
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
    if z == 0 or math.isinf(z.imag):
        return type(z)(abs(z.imag), z.imag)
    root = root_of_scale(z)
    real, imaginary = z.real * root * root, z.imag * root * root
    larger = math.sqrt(abs(real) / 2 + math.hypot(real, imaginary) / 2) / root
    smaller = abs(z.imag) / (2 * larger)
    if z.real >= 0:
        return type(z)(larger, math.copysign(smaller, z.imag))
    return type(z)(smaller, math.copysign(larger, z.imag))


def complex_sin(z):
    if math.isinf(z.imag) and not math.isfinite(z.real):
        return type(z)(math.nan, math.inf)
    return type(z)(times_cosh(math.sin(z.real), z.imag), times_sinh(math.cos(z.real), z.imag))


def complex_cos(z):
    if math.isinf(z.imag) and not math.isfinite(z.real):
        return type(z)(math.inf, math.nan)
    return type(z)(times_cosh(math.cos(z.real), z.imag), -times_sinh(math.sin(z.real), z.imag))


def complex_log10(z):
    natural = complex_log(z)
    return type(z)(natural.real / math.log(10), natural.imag / math.log(10))


def complex_log2(z):
    natural = complex_log(z)
    return type(z)(natural.real / math.log(2), natural.imag / math.log(2))


def complex_rect(size, angle):
    if not math.isfinite(angle) and (size == 0 or math.isinf(size)):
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
    if math.isinf(z.real) and not math.isfinite(z.imag):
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
    if y != y and (x == 0 or math.isinf(x)):
        return type(z)(math.copysign(0, z.real), y)
    if is_vast(z):
        half = math.hypot(x / 2, y / 2)
        return type(z)(
            math.copysign(0 if math.isinf(half) else x / 4 / half / half, z.real), math.copysign(math.pi / 2, y)
        )
    gap = math.hypot(1 - x, y)
    real = math.log1p(4 * x / gap / gap) / 4 if gap > 2.0**-40 else (math.log(2) - math.log(gap)) / 2
    return type(z)(math.copysign(real, z.real), math.atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2)


def complex_atan(z):
    return over_i(complex_atanh(times_i(z)))

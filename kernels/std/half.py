"""Half precision, which is stored as bits and worked on as `f32`.

This text is appended to `support.py`, whose rules hold here too.
"""

import math

import native
import numpy as np
from pykern import f32, f64, u16, u32, u64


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

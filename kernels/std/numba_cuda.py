"""The functions of `numba.cuda` that are written on pykern's. A `mask` has a bit for each lane that takes part."""

import math

import native
import numpy as np
from pykern import f32, f64, i32, i64, u32, u64

LANES = 32
ALL_LANES = 0xFFFFFFFF


def array_like(array):
    return array


def syncthreads_count(predicate):
    holds = bool(predicate)
    native.barrier_for_those_here()
    return i32(native.count_those_here(holds))


def syncthreads_and(predicate):
    return i32(syncthreads_count(not predicate) == 0)


def syncthreads_or(predicate):
    return i32(syncthreads_count(predicate) != 0)


def syncwarp(mask=ALL_LANES):
    native.barrier_among(mask)


def lane_or_own(lane):
    return lane if 0 <= lane < LANES else i64(native.lane)


def shfl_sync(mask, value, src_lane):
    return native.shuffle_among(value, i64(src_lane) & LANES - 1, mask)


def shfl_up_sync(mask, value, delta):
    return native.shuffle_among(value, lane_or_own(native.lane - i64(delta)), mask)


def shfl_down_sync(mask, value, delta):
    return native.shuffle_among(value, lane_or_own(native.lane + i64(delta)), mask)


def shfl_xor_sync(mask, value, lane_mask):
    return native.shuffle_among(value, lane_or_own(native.lane ^ i64(lane_mask)), mask)


def votes(mask, predicate):
    return native.ballot_among(predicate, mask) & u32(mask)


def ballot_sync(mask, predicate):
    return i32(votes(mask, predicate))


def all_sync(mask, predicate):
    return votes(mask, not predicate) == 0


def any_sync(mask, predicate):
    return votes(mask, predicate) != 0


def eq_sync(mask, predicate):
    return any_sync(mask, predicate) != any_sync(mask, not predicate)


def match_any_sync(mask, value):
    own = value.view(u64) if value.dtype.itemsize == 8 else value.view(u32)
    equal = u32(0)
    for lane in range(LANES):
        equal |= u32(shfl_sync(mask, own, lane) == own) << u32(lane)
    return i32(equal & votes(mask, True))


def match_all_sync(mask, value):
    equal, present = match_any_sync(mask, value), ballot_sync(mask, True)
    return (present if equal == present else i32(0)), equal == present


def activemask():
    return native.ballot_among(True, 0)


def lanemask_lt():
    return (u32(1) << u32(native.lane)) - u32(1)


def bits_of(x):
    """Its own bits, with zeros above them."""
    return u64(x) << u64(64 - 8 * x.dtype.itemsize) >> u64(64 - 8 * x.dtype.itemsize)


def popc(x):
    return type(x)(bits_of(x).bit_count())


def clz(x):
    smeared = bits_of(x)
    for distance in (1, 2, 4, 8, 16, 32):
        smeared |= smeared >> distance
    return type(x)(8 * x.dtype.itemsize - smeared.bit_count())


def ffs(x):
    bits = bits_of(x)
    return u32((bits ^ bits - 1).bit_count()) if bits else u32(0)


def brev(x):
    bits, low_halves = u64(x), u64(0xFFFFFFFFFFFFFFFF)
    for width in (32, 16, 8, 4, 2, 1):
        low_halves ^= low_halves << width
        bits = (bits & low_halves) << width | bits >> width & low_halves
    return type(x)(bits >> 64 - 8 * x.dtype.itemsize)


def selp(condition, a, b):
    return a if condition else b


def fma(a, b, c):
    return math.fma(a, b, c)


def cbrt(x):
    return math.cbrt(x)


def nanosleep(nanoseconds):
    pass


def integer_power(base, exponent):
    """`**` of two `i64`s, which truncates where Python gives a fraction."""
    if exponent >= 0:
        return base**exponent
    return base ** (exponent & 1) if abs(base) == 1 else i64(0)


def round_to_digits(x, digits):
    """`round(x, digits)`. The scale is split in two, since it may be past the greatest float."""
    kind = f32 if isinstance(x, f32) else f64
    small, large = 10.0 ** max(abs(digits) - 22, 0), 10.0 ** min(abs(digits), 22)
    if digits < 0:
        return kind(np.rint(x / large / small) * large * small) if math.isfinite(large * small) else kind(0 * x)
    scaled = f64(x) * large * small
    return kind(np.rint(scaled) / small / large) if math.isfinite(scaled) else kind(x)

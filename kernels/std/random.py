"""`pk.Random`. The compiler and the host run this same text, so it converts by hand and lets no sized integer overflow.

The generator is Philox 4x32-10 (Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3", 2011).
Its key is the seed, and its counter is the number of the block followed by the stream, each with its low word first.

A draw of 32 bits keeps no wider value in a variable, so that it fills a kernel's vector lanes.
"""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from pykern import f32, f64, i32, i64, matrix, u32, u64, vector

LOW_32 = 2**32 - 1
LOW_64 = 2**64 - 1
PHILOX_MULTIPLIER_A = 0xD2511F53
PHILOX_MULTIPLIER_C = 0xCD9E8D57
PHILOX_LOW_KEY_STEP = 0x9E3779B9
PHILOX_HIGH_KEY_STEP = 0xBB67AE85


@dataclass
class Random:
    """A stream of random numbers, which are the same on the host and on every back end.

    `seed` and `stream` are integers, whose low 64 bits count, and each pair of them gives an independent stream. The
    methods are those of NumPy's `Generator`. In a kernel, `size` is a constant, and gives a vector or a matrix.
    """

    # These keep their types, which may be narrow.
    seed: Any
    stream: Any = 0
    _: KW_ONLY
    # The number of the next block, and the words of the last one, of which the first `_left` are unused.
    _low_count: u32 = 0
    _high_count: u32 = 0
    _left: u32 = 0
    _first: u32 = 0
    _second: u32 = 0
    _third: u32 = 0
    _fourth: u32 = 0

    def random(self, size: Any = None, dtype: Any = f64) -> Any:
        """A float that is at least 0 and less than 1."""
        return _each(_random, self, 0, 0, size, _float_type(dtype))

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None, dtype: Any = f64) -> Any:
        """A float that is at least `low` and less than `high`."""
        return _each(_uniform, self, low, high, size, _float_type(dtype))

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None, dtype: Any = f64) -> Any:
        """A float from the normal distribution with mean `loc` and standard deviation `scale`."""
        return _each(_normal, self, loc, scale, size, _float_type(dtype))

    def standard_normal(self, size: Any = None, dtype: Any = f64) -> Any:
        """A float from the normal distribution with mean 0 and standard deviation 1."""
        return self.normal(0.0, 1.0, size, dtype)

    def integers(self, low: Any, high: Any = None, size: Any = None, dtype: Any = i64, endpoint: Any = False) -> Any:
        """An integer from `low` up to `high`, or else from 0 up to `low`. `endpoint` includes the upper end."""
        draw = _up_to_and_including if endpoint else _up_to
        if high is None:
            return _each(draw, self, 0, low, size, np.dtype(dtype).type)
        return _each(draw, self, low, high, size, np.dtype(dtype).type)

    def _refill(self) -> None:
        low, high = u32(self._low_count), u32(self._high_count)
        self._first, self._second, self._third, self._fourth = _philox(self.seed, self.stream, low, high)
        self._low_count, self._left = _successor(low), u32(4)
        self._high_count = _successor(high) if low == LOW_32 else high

    def _bits32(self) -> u32:
        if self._left == 0:
            self._refill()
        word = self._first
        self._first, self._second, self._third, self._left = self._second, self._third, self._fourth, self._left - 1
        return word

    def _bits64(self) -> u64:
        # To pass over an odd word keeps this to one copy of the generator.
        if self._left < 2:
            self._refill()
        word = u64(self._first) | u64(self._second) << 32
        self._first, self._second, self._left = self._third, self._fourth, self._left - 2
        return word


def _philox(seed: Any, stream: Any, a: u32, b: u32) -> tuple[u32, u32, u32, u32]:
    """The four words of block number (a, b) of a stream, by Philox 4x32-10."""
    low_key, high_key = _words(seed)
    c, d = _words(stream)
    for _ in range(10):
        next_a = u32(u64(c) * PHILOX_MULTIPLIER_C >> 32) ^ b ^ low_key
        next_c = u32(u64(a) * PHILOX_MULTIPLIER_A >> 32) ^ d ^ high_key
        b = u32(u64(c) * PHILOX_MULTIPLIER_C & LOW_32)
        d = u32(u64(a) * PHILOX_MULTIPLIER_A & LOW_32)
        a, c = next_a, next_c
        low_key = u32(u64(low_key) + PHILOX_LOW_KEY_STEP & LOW_32)
        high_key = u32(u64(high_key) + PHILOX_HIGH_KEY_STEP & LOW_32)
    return a, b, c, d


def _words(integer: Any) -> tuple[u32, u32]:
    """The low word and the high word."""
    # The shift refuses a float.
    if 0 <= integer >> 0 <= LOW_32:
        return u32(integer), u32(0)
    bits = u64(int(integer) & LOW_64)
    return u32(bits & LOW_32), u32(bits >> 32)


def _successor(word: u32) -> u32:
    return u32(u64(word) + 1 & LOW_32)


def _product(a: u32, b: u32) -> tuple[u32, u32]:
    """Its high word and its low word."""
    return u32(u64(a) * u64(b) >> 32), u32(u64(a) * u64(b) & LOW_32)


def _float_type(dtype: Any) -> Any:
    kind = np.dtype(dtype).type
    if kind is not f32 and kind is not f64:
        raise TypeError("the `dtype` of a random float is `f32` or `f64`")
    return kind


def _each(draw: Any, generator: Any, first: Any, second: Any, size: Any, kind: Any) -> Any:
    """One draw; or one for each element, if there is a size or the parameters have a shape."""
    if size is None and len(np.shape(first)) == len(np.shape(second)) == 0:
        return draw(generator, first, second, kind)
    if size is None:
        values = np.zeros_like(first, kind) + np.zeros_like(second, kind)
    else:
        values = np.zeros(size, kind)
    firsts, seconds = _spread(first, values), _spread(second, values)
    for index in np.ndindex(values.shape):
        values[index] = draw(generator, _element(firsts, index), _element(seconds, index), kind)
    # Only the host has other shapes, and needs this for `.x`.
    if values.ndim == 1 and 1 <= values.size <= 256:
        return vector(len(values), kind)(values)
    if values.ndim == 2 and 1 <= values.size <= 256:
        return matrix(values.shape[0], values.shape[1], kind)(values)
    return values


def _spread(parameter: Any, values: Any) -> Any:
    """A number stays as it is, since it may fit no array."""
    return parameter if len(np.shape(parameter)) == 0 else np.full(values.shape, parameter)


def _element(parameter: Any, index: Any) -> Any:
    return parameter if len(np.shape(parameter)) == 0 else parameter[index]


def _random(generator: Any, _: Any, __: Any, kind: Any) -> Any:
    if kind is f32:
        return f32(i32(generator._bits32() >> 8)) * 2.0**-24
    return f64(i64(generator._bits64() >> 11)) * 2.0**-53


def _uniform(generator: Any, low: Any, high: Any, kind: Any) -> Any:
    low, high = kind(low), kind(high)
    if not (low <= high and high / 2 - low / 2 <= np.finfo(kind).max / 2):
        raise ValueError("`uniform` takes a finite range, with low <= high")
    # Statements of their own are never fused.
    offset = (high - low) * _random(generator, 0, 0, kind)
    value = low + offset
    return value if value < high else low


def _normal(generator: Any, loc: Any, scale: Any, kind: Any) -> Any:
    """By Box and Muller's method, which has no loop for vector lanes to wait on."""
    loc, scale = kind(loc), kind(scale)
    if scale < 0:
        raise ValueError("`normal` takes a scale that is not negative")
    # Every bit of the word counts near zero, which gives the tails.
    if kind is f32:
        near_zero = (f32(i32(generator._bits32() >> 1)) + 0.5) * 2.0**-31
    else:
        near_zero = (f64(i64(generator._bits64() >> 1)) + 0.5) * 2.0**-63
    angle = (_random(generator, 0, 0, kind) - 0.5) * math.tau
    return loc + scale * (np.sqrt(-2 * np.log(near_zero)) * np.cos(angle))


def _up_to(generator: Any, low: Any, high: Any, kind: Any) -> Any:
    if low >= high:
        raise ValueError("`integers` takes a range that is not empty, with low < high")
    if low < np.iinfo(kind).min or high > np.iinfo(kind).max + 1:
        raise ValueError("`integers` takes a range that fits in its `dtype`")
    return _from(generator, low, u64(int(high) - int(low) - 1 & LOW_64), kind)


def _up_to_and_including(generator: Any, low: Any, high: Any, kind: Any) -> Any:
    if low > high:
        raise ValueError("`integers` takes a range that is not empty, with low <= high")
    if low < np.iinfo(kind).min or high > np.iinfo(kind).max:
        raise ValueError("`integers` takes a range that fits in its `dtype`")
    return _from(generator, low, u64(int(high) - int(low) & LOW_64), kind)


def _from(generator: Any, low: Any, last: u64, kind: Any) -> Any:
    """Each number from `low` to `low + last` is equally likely."""
    if np.iinfo(kind).bits <= 32 or last <= LOW_32:
        offset = _at_most32(generator, u32(last))
        return u64(low) + u64(offset) if kind is u64 else kind(int(low) + int(offset))
    bits: Any = u64(int(low) + int(_at_most64(generator, last)) & LOW_64)
    return bits.view(kind)


def _at_most32(generator: Any, last: u32) -> u32:
    """By Lemire's method, which seldom divides or draws again."""
    while True:
        word = generator._bits32()
        if last == LOW_32:
            return word
        high, low = _product(word, last + 1)
        if low > last:
            return high
        if low >= (LOW_32 - last) % (last + 1):
            return high


def _at_most64(generator: Any, last: u64) -> u64:
    mask = last | LOW_32
    for shift in range(5):
        mask |= mask >> (1 << shift)
    while True:
        value = generator._bits64() & mask
        if value <= last:
            return value

"""Bit counts and number theory. This text is appended to `support.py`, whose rules hold here too."""

import math

import native
from pykern import f64, i64, u8, u32, u64


def magnitude(a):
    """abs(a) as a u64, which holds it for any integer."""
    return u64(a) if type(a) is u64 else -u64(a) if a < 0 else u64(a)


def unsigned_size(a):
    """abs(a), in 32 bits where they hold it."""
    if type(a) is u64 or type(a) is i64:
        return magnitude(a)
    return -u32(a) if a < 0 else u32(a)


def bitwise_count(a):
    """The ones in abs(a), added in pairs, fours and bytes. C compilers know this form, and it runs in lanes."""
    bits = unsigned_size(a)
    bits -= bits >> 1 & type(bits)(u64(0x5555555555555555))
    bits = (bits & type(bits)(u64(0x3333333333333333))) + (bits >> 2 & type(bits)(u64(0x3333333333333333)))
    bits = bits + (bits >> 4) & type(bits)(u64(0x0F0F0F0F0F0F0F0F))
    return u8(bits * type(bits)(u64(0x0101010101010101)) >> (56 if type(bits) is u64 else 24))


def bit_length(a):
    """The ones that there are once every bit below the highest has been set."""
    bits = magnitude(a)
    bits |= bits >> 1
    bits |= bits >> 2
    bits |= bits >> 4
    bits |= bits >> 8
    bits |= bits >> 16
    return bitwise_count(bits | bits >> 32)


def euclid(a, b):
    """The greatest common divisor of two unsigned integers."""
    while b != 0:
        a, b = b, native.remainder(a, b)
    return a


def cofactor(a, b):
    """What b must be multiplied by to give the least common multiple."""
    return native.divide(a, max(euclid(a, b), 1))


def least_multiple(a, b):
    """The least common multiple of two u64s, or the greatest u64 if that cannot hold it."""
    factor = cofactor(a, b)
    return native.most(u64) if factor > native.divide(native.most(u64), max(b, 1)) else factor * b


def gcd(a, b):
    """NumPy's. `| 0` refuses a float."""
    return type(a)(euclid(unsigned_size(a | 0), unsigned_size(b)))


def lcm(a, b):
    return type(a)(cofactor(unsigned_size(a | 0), unsigned_size(b)) * unsigned_size(b))


def isqrt(n):
    """One step of Newton's method leaves at most one too many, even if the float has only 24 bits."""
    root = u64(min(max(math.sqrt(f64(n)), 1), 2.0**32))
    root = min(root + native.divide(n, root) >> 1, 0xFFFFFFFF)
    return root - 1 if root * root > n else root


def combinations(n, k):
    """The ways to pick k of n, or the greatest u64 if they are more than the greatest i64."""
    if k > n:
        return u64(0)
    ways, taken = u64(1), u64(0)
    while taken < min(k, n - k):
        shared = euclid(ways, taken + 1)
        ways = native.divide(ways, shared)
        factor = native.divide(n - taken, native.divide(taken + 1, shared))
        if ways > native.divide(u64(native.most(i64)), factor):
            return native.most(u64)
        ways *= factor
        taken += 1
    return ways


def permutations(n, k):
    """As `combinations`, where the order counts."""
    if k > n:
        return u64(0)
    ways, factor = u64(1), n
    while factor > n - k:
        if ways > native.divide(u64(native.most(i64)), factor):
            return native.most(u64)
        ways *= factor
        factor -= 1
    return ways


def modular_product(a, b, modulus):
    """a * b % modulus, for factors below a modulus that is below 2**63."""
    if (a | b) >> 32 == 0:
        return native.remainder(a * b, modulus)
    total = u64(0)
    while b != 0:
        total += a if b & 1 else 0
        total -= modulus if total >= modulus else 0
        a += a
        a -= modulus if a >= modulus else 0
        b >>= 1
    return total


def modular_power(base, exponent, modulus):
    """pow(base, exponent, modulus), for a base below the modulus."""
    result = u64(modulus > 1)
    while exponent != 0:
        if exponent & 1:
            result = modular_product(result, base, modulus)
        base = modular_product(base, base, modulus)
        exponent >>= 1
    return result

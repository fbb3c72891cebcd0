"""Python `int`s that pass 64 bits, or come near a limit, in programs that CPython runs without complaint."""

import math

import numpy as np
from pykern import Array, Array2D, c128, f32, f64, global_id, i8, i16, i32, i64, kernel, u8, u32, u64

from harness import Case

MULTIPLIER = 6364136223846793005


def mixed(h, value):
    return (h ^ value) * 1099511628211


@kernel
def low_bits(seeds: Array[i64], out: Array2D[i64], size: int, modulus: int):
    i = global_id(0)
    seed, mask = int(seeds[i]), 0xFFFFFFFF
    state = seed * MULTIPLIER + 1442695040888963407
    out[0, i], out[1, i], out[2, i] = state & mask, state % 2**48, state >> 33 & 0xFFFF
    out[3, i], out[4, i], out[5, i] = u32(state), i64(-state), state // 256 % 256
    out[6, i], out[7, i] = state * state & (size - 1), (state << 70 | seed**5) % modulus
    h = 2166136261
    for k in range(9):
        h = mixed(h, k + i)
    out[8, i] = (h if i % 2 else ~h) & 0xFFFFFF
    out[9, i] = int(u64(seeds[i])) & 0xFF


@kernel
def all_64_bits(boards: Array[u64]):
    i = global_id(0)
    bit = 1 << i
    boards[i] ^= bit | 1 << (63 - i)
    boards[i] += i * 2**57 + 2**62


MASK = 2**64 - 1


def split_mix(state):
    z = (state + 0x9E3779B97F4A7C15) & MASK
    z = ((z ^ (z >> 30)) * 0xBF58476D1CE4E5B9) & MASK
    z = (0x94D049BB133111EB * (z ^ (z >> 27))) % 2**64
    return z ^ (z >> 31)


@kernel
def hashes_of_64_bits(seeds: Array[i64], words: Array2D[u64], fractions: Array2D[f64], buckets: int):
    i = global_id(0)
    z = split_mix(int(seeds[i]))
    fnv, shifted, congruent = 0xCBF29CE484222325, i + 1, int(seeds[i])
    for k in range(9):
        fnv = ((fnv ^ (k + i)) * 0x100000001B3) & MASK
        shifted ^= (shifted << 13) & MASK
        shifted ^= shifted >> 7
        congruent = (congruent * MULTIPLIER + 1) % 2**63
    words[0, i], words[1, i], words[2, i], words[3, i] = z, fnv, shifted, congruent
    words[4, i], words[5, i], words[6, i] = z % buckets, z // 3, 0xFFFFFFFF00000000 & z * 5
    words[7, i] = (z < 2**63) + 2 * (z > shifted) + 4 * (z > -i) + 8 * bool(z)
    fractions[0, i], fractions[1, i], fractions[2, i] = z / 2**64, (z >> 11) * 2.0**-53, float(z)


@kernel
def hashes_of_any_int(seeds: Array[i64], words: Array2D[u64]):
    """The seeds are not masked. The last may be negative, since only its low bits are used before it is."""
    i = global_id(0)
    congruent = shifted = int(seeds[i]) >> 1 ^ int(seeds[i]) >> 63
    low = int(seeds[i])
    for _ in range(i % 5):
        congruent = (congruent * MULTIPLIER + 1) & MASK
        low = (low * MULTIPLIER + 1) & MASK
        words[4, i] = low >> 33
        for _ in range(2):
            shifted ^= shifted >> 7
            shifted ^= (shifted << 17) & MASK
    words[0, i], words[1, i], words[2, i], words[3, i] = congruent >> 33, shifted, shifted % 1000, low & 0xFFFF


@kernel
def clipped(x: Array[u8], signed: Array[i16], wide: Array[u64], low: int, high: int):
    i = global_id(0)
    x[i] = np.clip(x[i], low, high) // 2 + np.clip(x[i], -5, 300) // 4 + np.clip(x[i], 9, high) // 4
    signed[i] = np.clip(signed[i], low * 1000, high * 1000)
    wide[i] = np.clip(wide[i], low, high)


@kernel
def at_the_limits(x: Array[f64], narrow: Array[f32], small: Array[i8], words: Array[i32], wide: Array[i64]):
    i = global_id(0)
    small[i] = x[i]
    words[i] = narrow[i]
    wide[i] = int(narrow[i] * 2**32) + (2**63 - 1) * (i == 2)
    small[i] += 127 - i * 85


@kernel
def there_and_back(x: Array[f64], z: Array[c128], n: Array[i64]):
    """An integer has no negative zero, and a bound keeps its value beside one that is checked."""
    i = global_id(0)
    z[i] = round(float(z[i].real))
    x[i] = math.copysign(1, int(x[i]))
    for k in range(int(n[i] > 0) % 3, abs(int(n[i])) % 6):
        x[i] += k + 1


@kernel
def assigned_on_the_paths_taken(x: Array[i32], out: Array[i32]):
    i = global_id(0)
    half: i32
    if x[i] % 2 == 0:
        half = x[i] / 2
    for k in range(x[i]):
        last = k
    out[i] = (x[i] % 2 == 0 and half > 3) + (last + k if x[i] > 0 else 0)


def cases():
    seeds = np.random.default_rng(3).integers(-(2**63), 2**63, 37)
    yield Case(low_bits, seeds, np.zeros((10, 37), i64), 1 << 20, 1 << 40)
    yield Case(hashes_of_64_bits, seeds, np.zeros((8, 37), u64), np.zeros((3, 37)), 1000)
    yield Case(hashes_of_any_int, seeds, np.zeros((5, 37), u64))
    for low, high in (-40, 300), (3, 20):
        yield Case(clipped, *(seeds.astype(kind) for kind in (u8, i16, u64)), low, high, label=f"{high}")
    yield Case(all_64_bits, np.arange(64, dtype=u64))
    x, narrow = f64([-128.9, 127.9, 0.5, -0.9]), f32([-(2**31), 2**31 - 128, 0, -0.9])
    yield Case(at_the_limits, x, narrow, *(np.zeros(4, kind) for kind in (i8, i32, i64)))
    yield Case(there_and_back, np.linspace(-1, 1, 9), c128(np.linspace(-1, 1, 9)), np.arange(-4, 5))
    yield Case(assigned_on_the_paths_taken, i32(range(-3, 20)), np.zeros(23, i32))

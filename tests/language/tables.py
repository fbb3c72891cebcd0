"""Tuples as short tables, indexed at run time and looped over."""

import numpy as np
from pykern import Array, Array2D, f32, f64, global_id, i32, i64, kernel, u8, u32, u64

from harness import Case

STEPS = ((0, 1), (1, 0), (0, -1), (-1, 0))
WEIGHTS = (4 / 9, 1 / 9, 1 / 36, 0.1)
PRIMES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59, 61, 67, 71, 73, 79, 83, 89, 97, 101, 103)
KEYS = (0x428A2F98, 0xB5C0FBCF, 0xE9B5DBA5)
WIDE_KEYS = (0x428A2F98D728AE22, 0xB5C0FBCFEC4D3B2F, 3)


@kernel
def neighbours(out: Array2D[f32], u: Array2D[f32]):
    i, j = global_id(0), global_id(1)
    total = f32(0)
    for di, dj in STEPS:
        total += u[(i + di) % u.shape[0], (j + dj) % u.shape[1]]
    for q in range(4):
        total += WEIGHTS[q] * u[(i + STEPS[q][0]) % u.shape[0], j]
    for q, weight in enumerate(WEIGHTS):
        total -= u[i, j] * weight * q
    out[i, j] = total


def nth(values, n):
    return values[n]


@kernel
def picks(at: Array[i32], out: Array2D[i64], scaled: Array[f64]):
    i = global_id(0)
    out[0, i] = PRIMES[at[i]]
    out[1, i] = STEPS[i % 4][i // 4 % 2]
    out[2, i] = nth((i, at[i], -5), i % 3) + (10, 20)[at[i] > 0]
    out[3, i] = out.shape[i % 2] + PRIMES[u8(i % 27)] + PRIMES[u64(i % 5)]
    scaled[i] = (1, 2.5, f64(i))[i % 3 - 3] + (0.5, 10**19, -1)[i % 3]


@kernel
def items_are_fixed_before_the_loop(out: Array[i64], x: Array[i64]):
    i = global_id(0)
    a = i
    for value in (a, x[i], a + 1):
        a += 100
        x[i] = 0
        if value == 7:
            break
        out[i] = out[i] * 50 + value
    else:
        out[i] += a


@kernel
def rounds(narrow: Array[u32], wide: Array[u64]):
    i = global_id(0)
    for key in KEYS:
        narrow[i] = narrow[i] * 31 + key
    wide[i] = (wide[i] ^ WIDE_KEYS[i % 3]) * 3


def cases():
    random = np.random.default_rng(5)
    yield Case(neighbours, np.zeros((5, 37), f32), random.random((5, 37), f32))
    yield Case(picks, np.arange(-27, 27, dtype=i32), np.zeros((4, 54), i64), np.zeros(54))
    yield Case(items_are_fixed_before_the_loop, np.zeros(21, i64), random.integers(0, 9, 21))
    yield Case(rounds, np.arange(19, dtype=u32), np.arange(19, dtype=u64))

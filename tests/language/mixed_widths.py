"""Work in 32 bits with a little in 64, which vectors do without halving their lanes."""

import numpy as np
from pykern import Array, Array2D, f32, f64, global_id, i32, i64, kernel, u32, u64

from harness import Case


def churned(x):
    for _ in range(20):
        for _ in range(20):
            x = (((x * f32(0.75) + 1) * f32(0.5) - 2) * f32(1.25) + 3) / (x * x + 1)
    return x


@kernel
def labelled(x: Array[f32], labels: Array[i64], weights: Array[f64], totals: Array2D[f64], counts: Array[i64]):
    i = global_id(0)
    label = labels[i]
    y = churned(x[i] + f32(weights[label % 7]))
    if label < -(2**40) or label == 3:
        counts[i] = max(label, i64(y) - 2**41) // 3
        totals[1, i] = f32(f64(y) / 3)
    x[i] = y + f32(label)
    totals[0, i] = np.sqrt(abs(f64(label))) + np.floor(weights[i % 7] * y)


@kernel
def hashed(x: Array[u32], signed: Array[i32], out: Array2D[u32], factor: u32):
    i = global_id(0)
    out[0, i] = u32(u64(x[i]) * 0xD2511F53 >> 32)
    out[1, i] = u32(u64(x[i]) * u64(factor) >> 32) ^ u32(u64(x[i]) * u64(factor) & 0xFFFFFFFF)
    out[2, i] = u32((i64(signed[i]) * 3 - i * 2**31 ^ i64(x[i])) & 0xFFFFFFFF)


@kernel
def high_word_of_a_signed_product(x: Array[u32], signed: Array[i32]):
    i = global_id(0)
    x[i] = u32(i64(signed[i]) * i64(x[i] >> 1) >> 32 & 0xFFFFFFFF)


def cases():
    random = np.random.default_rng(2)
    labels = random.choice(i64([3, 5, -1, 2**45, -(2**50)]), 19)
    yield Case(labelled, random.random(19, f32), labels, random.random(7), np.zeros((2, 19)), np.zeros(19, i64))
    words = random.integers(0, 2**32, 37, u32)
    yield Case(hashed, words, i32(words[::-1]), np.zeros((3, 37), u32), u32(0xFFFFFFF1))
    yield Case(high_word_of_a_signed_product, words, i32(words[::-1]))

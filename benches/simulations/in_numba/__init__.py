"""The examples' simulations in Numba. Vectors are tuples, which stay in registers, and every number is a `float32`."""

import os

import numba
import numpy as np

OPTIONS = {"fastmath": os.environ.get("SIMULATIONS_NUMBA") == "fastmath", "error_model": "numpy"}
helper, parallel = numba.njit(forceinline=True, **OPTIONS), numba.njit(parallel=True, **OPTIONS)
f32 = np.float32
ZERO, HALF, ONE, TWO = f32([0, 0.5, 1, 2])


@helper
def load(row):
    return row[0], row[1], row[2]


@helper
def store(row, v):
    row[0], row[1], row[2] = v


@helper
def add(a, b):
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@helper
def sub(a, b):
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@helper
def mul(a, b):
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@helper
def scale(s, a):
    return s * a[0], s * a[1], s * a[2]


@helper
def dot(a, b):
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@helper
def unit(a):
    return scale(ONE / np.sqrt(dot(a, a)), a)

"""Functions as values, packed arguments, `:=`, and constant lists and dictionaries."""

import functools
import operator
from functools import partial
from typing import NamedTuple

import numpy as np
from pykern import Array, Array2D, f32, f64, global_id, i32, kernel, u8, vec3

from harness import Case


class Line(NamedTuple):
    slope: f64
    offset: f64

    def at(self, x):
        return self.slope * x + self.offset


def affine(scale, x, shift=0.5):
    return scale * x + shift


def integral(function, n):
    total = 0.0
    for k in range(n):
        total += function(k / 4)
    return total


def multiplier(factor):
    def multiply(x):
        return x * factor

    return multiply


def polynomial(x, *coefficients, scale=1):
    total = 0
    for coefficient in coefficients:
        total = total * x + coefficient
    return total * scale + len(coefficients)


def forward(function, *arguments):
    return function(*arguments)


TRIPLE = partial(affine, 3)
SHIFTED = functools.partial(TRIPLE, shift=-1)
DIAGONAL = Line(1, 0.25).at
WEIGHTS = [0.25, 0.5, 0.125]
OFFSETS = [[0, 1], [1, 0], [-1, -1]]
SETTINGS = {"gain": 2.5, "turns": 3, "shape": (2, 5), "filter": lambda x: x * x}
PRICES = {2: 10, 3: 20, 7: 45}


@kernel
def nested_functions(x: Array[f64], out: Array2D[f64]):
    i = global_id(0)
    gain = 2

    def neighbour(step=1):
        return x[(i + step) % len(x)] * gain

    def put(row, value):
        out[row, i] = value

    def narrow(value: u8, scale: f32 = 0.1) -> i32:
        def inner():
            return value * scale * 77 + i

        return inner()

    put(0, neighbour() - neighbour(step=-1))
    # A function sees a variable's value when it is called, and a default's when it is defined.
    then = lambda value=gain: value  # noqa: E731
    gain = x[i]
    put(1, neighbour(0) + then() * 100)
    put(2, narrow(x[i] * 99))
    put(3, integral(lambda t: t * gain + neighbour(), i % 4))
    put(4, multiplier(x[i])(3) + integral(multiplier(i), 3))
    for _ in range(i % 3):
        gain += neighbour()
    put(5, gain)

    def hides(i):
        gain = i * 2
        return gain

    put(6, hides(7) + i + gain + (lambda a, b: a - b)(b=i, a=1))
    factor = x[i]
    fixed = multiplier(factor)
    factor = 0
    put(7, fixed(2))


@kernel
def packed_and_bound(x: Array[f64], out: Array2D[f64]):
    i = global_id(0)
    pair, v = (x[i], i), vec3(1, x[i], 3)
    out[0, i] = polynomial(x[i]) + polynomial(x[i], 1, i, f32(0.1), scale=2)
    out[1, i] = affine(*pair) + affine(2, *pair) + polynomial(*pair, 3, *pair) + max(*pair, 0.7)
    out[2, i] = affine(*v) + forward(affine, *pair) + vec3(*pair, 1).y + forward(operator.mul, i, 3)
    first, *rest = *pair, 5, 6
    out[3, i] = first + polynomial(2, *rest)
    out[4, i] = TRIPLE(x[i]) + SHIFTED(i) + SHIFTED(i, shift=x[i]) + integral(TRIPLE, 3)
    scale = x[i]
    scaled = partial(affine, scale, shift=i)
    scale = 0
    out[5, i] = scaled(2) + integral(scaled, 2) + partial(min, 0.5)(x[i])
    line = Line(x[i], i)
    at = line.at
    line = Line(0, 0)
    out[6, i] = at(3) + integral(at, 3) + DIAGONAL(x[i]) + integral(line.at, 2)


@kernel
def assignment_expressions(x: Array[f64], out: Array2D[f64]):
    i = global_id(0)
    if (d := x[i] - 0.5) > 0 and (d := d * 2) > 0.5:
        out[0, i] = 1
    out[1, i] = d
    n = i
    while (n := n // 2) > 1:
        out[2, i] += n
    out[3, i] = n + (n := n + 10) * n
    out[4, i] = affine(n, (n := 3), n) + ((n := 7) if i % 2 else 0) + n
    out[(row := 5), i] = n
    small: u8 = 0
    out[row + 1, i] = (small := x[i] * 99) + (v := vec3(i, 1, 2)).x * v.z + small


@kernel
def lists_and_dictionaries(x: Array[f64], out: Array2D[f64]):
    i = global_id(0)
    out[0, i] = WEIGHTS[i % 3] + WEIGHTS[-1] * len(WEIGHTS) + sum(WEIGHTS[1:])
    for (dx, dy), weight in zip(OFFSETS, WEIGHTS, strict=True):
        out[1, i] += weight * x[(i + dx) % len(x)] + dy
    out[2, i] = OFFSETS[i % 3][i % 2] + [5, 6, 7][i % 3] + (i in [1, 4]) * 100
    out[3, i] = SETTINGS["filter"](x[i]) * SETTINGS["gain"] + SETTINGS["shape"][i % 2] + len(SETTINGS)
    out[4, i] = ("gain" in SETTINGS) + SETTINGS.get("loss", 0.5) + SETTINGS.get("turns")
    out[5, i] = PRICES[i] if i in PRICES else PRICES.get(i - 9, -1)
    for key, price in PRICES.items():
        out[6, i] += price * x[key]
    a, b = [x[i], i]
    out[7, i] = np.array([[a, b], [1, 2]]).sum() + (np.array(WEIGHTS) * a).z + polynomial(b, *WEIGHTS)


def cases():
    x = np.random.default_rng(3).random(21)
    for function in (nested_functions, packed_and_bound, assignment_expressions, lists_and_dictionaries):
        yield Case(function, x, np.zeros((8, 21)))

"""`match`, `isinstance`, a `raise` that is not reached, and other libraries' annotations."""

from __future__ import annotations

import collections.abc
import math
from fractions import Fraction
from typing import Annotated, TypeVar

import numpy as np
import numpy.typing as npt
from pykern import Array, Array2D, f32, f64, global_id, i32, i64, kernel, local_barrier, u8

from harness import Case

MODE = "edge"
Floats = npt.NDArray[np.floating]
T = TypeVar("T")


def bump(counts, i):
    counts[i] += 1
    return counts[i] + i


def kind_of(v):
    match v:
        case None:
            return 1
        case True:
            return 2
        case False:
            return 3
        case "text":
            return 4
        case (a, *rest) if a > 3:
            return 5 + len(rest)
        case (_, _):
            return 10
        case int(n) if n % 2:
            return 11
        case float() | np.float32():
            return 12
    return 13


@kernel
def matches(out: Array2D[i64], counts: Array[i64], x: Array[f32]):
    i = global_id(0)
    match bump(counts, i):
        case 1 | 2 | 3:
            out[0, i] = 10
        # A comment between cases.
        case 4:
            pass
        case (5 | 7) as n:
            out[0, i] = n
        case n if n % 3 == 0:
            out[0, i] = -n
        case _:
            out[0, i] = 99
    v = -1
    match i % 3, i % 4:
        case 0, 0:
            out[1, i] = 1
        case (0, v) | (v, 0):
            out[1, i] = 10 + v
        case 1, v if bump(counts, i) % 2:
            out[1, i] = 20 + v
        case (1, 2, 3) | 7:
            out[1, i] = 30
    out[2, i] = v
    for k in range(6):
        match k - i:
            case -2:
                continue
            case 3:
                break
        out[3, i] = out[3, i] * 7 + k
    match x[i]:
        case 0.5 | -1:
            out[4, i] = 1
        case math.inf:
            out[4, i] = 2
    match MODE:
        case "wrap":
            out[5, i] = x[i, i]
        case "edge":
            out[5, i] = kind_of(None) + 20 * kind_of(i > 4) + 400 * kind_of("text")
    out[6, i] = kind_of((i, 2)) + 20 * kind_of((i, 1, 1)) + 400 * kind_of(i) + 8000 * kind_of(x[i])
    match i:
        case i if i > 30:
            out[7, i] = 1
        case j:
            i += 1
            out[7, j] = i + j


def classes(v):
    of_python = (int, float, bool, complex, tuple, str, (f32, u8), np.complexfloating)
    of_numpy = (np.generic, np.number, np.integer, np.signedinteger, np.unsignedinteger, np.floating, np.inexact)
    found = int(isinstance(v, float | None))
    for kinds in (of_python, of_numpy):
        for kind in kinds:
            found = 2 * found + isinstance(v, kind)
    return found


@kernel
def instances(out: Array[i64], x: Array[f32]):
    for k, v in enumerate((1, 0.5, True, 1j, x[0], f64(1), i64(1), u8(1), np.bool_(1), np.complex128(1), (1, 2), None)):
        out[k] = classes(v)
    out[12] = (
        np.issubdtype(x.dtype, np.floating) + 2 * np.issubdtype(u8, np.signedinteger) + 4 * np.issubdtype(i64, int)
    )
    out[13] = isinstance(x, np.ndarray) + 2 * isinstance(x[0], np.ndarray)


def root(v):
    if v >= 0:
        result = math.sqrt(v)
    else:
        raise ValueError(f"{v} is negative")
    return result


def signed(v):
    if v > 0:
        return 1
    if v == 0:
        return 0
    raise np.linalg.LinAlgError


@kernel
def raises_nothing(out: Array[f64], k: Array[i32]):
    i = global_id(0)
    if k[i] < 0:
        # This parts no group.
        raise ValueError("negative")
    local_barrier()
    out[i] = root(k[i]) + signed(k[i])


def scaled(x: Floats, i: T, by: Fraction | None, shape: collections.abc.Sequence[int]) -> np.floating | float:
    value: np.number = x[i] * shape[0]
    whole: Annotated[f32, "metres"] = f32(i)
    return value + whole if by is None else value


@kernel
def untyped(out: Array[f64], x: Array[f32]):
    i = global_id(0)
    out[i] = scaled(x, i, None, x.shape) * 0.1


def cases():
    x = np.resize(f32([0.5, -1, 0.1, np.inf, np.nan, 2, 0.7]), 37)
    yield Case(matches, np.zeros((8, 37), i64), np.zeros(37, i64), x, size=37)
    yield Case(instances, np.zeros(14, i64), x, size=1)
    yield Case(raises_nothing, np.zeros(32), np.arange(32, dtype=i32), group=16)
    yield Case(untyped, np.zeros(37), x)

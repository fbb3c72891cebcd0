"""Vectors, matrices and the dtypes of records in plain host code, against NumPy."""

import copy
import ctypes
import enum
import operator
import pickle
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pykern as pk
import pytest
from numpy.testing import assert_array_equal
from pykern import dmat2, dvec3, f32, f64, ivec2, ivec3, mat2, mat3, u8, vec2, vec3, vec4


def same(got, kind, want):
    assert type(got) is kind
    assert_array_equal(np.asarray(got), np.asarray(want, kind.dtype), strict=True)


def test_each_way_to_make_one():
    same(vec3(), vec3, [0, 0, 0])
    same(mat2(0.1), mat2, [[0.1, 0.1], [0.1, 0.1]])
    for parts in [(1, 2, 3), ([1, 2, 3],), (range(1, 4),), (np.arange(1, 4),), (vec2(1, 2), 3), (1, (2, 3.0))]:
        same(vec3(*parts), vec3, [1, 2, 3])
    for parts in [(1, 2, 3, 4), (vec2(1, 2), [3, 4]), ([[1, 2], [3, 4]],), (dmat2(1, 2, 3, 4),)]:
        same(mat2(*parts), mat2, [[1, 2], [3, 4]])
    same(ivec3(-1.7, f32(2.9), np.int64(2**32 + 5)), ivec3, [-1, 2, 5])
    same(pk.vector(2, pk.u64)(2**64 - 1, 1.0), pk.vector(2, pk.u64), [2**64 - 1, 1])
    assert pk.vector(3, f32) is vec3 and pk.matrix(2, 2, float) is dmat2
    assert (pk.matrix(2, 3, u8).shape, pk.matrix(2, 3, u8).dtype) == ((2, 3), u8)


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda: vec3(1, 2), TypeError, "`vec3` takes 3 numbers or one number for all, but was given 2 numbers"),
        (lambda: vec4(vec3(), 1, 2), TypeError, "`vec4` takes 4 numbers"),
        (lambda: vec4(mat2()), TypeError, r"`vec4`.*shape \(2, 2\)"),
        (lambda: mat2(vec3(), 1), TypeError, "`mat2`.*2 rows of 2"),
        (lambda: mat2([[1, 2, 3], [4]]), TypeError, "`mat2` was given rows of different lengths"),
        (lambda: vec2("12"), TypeError, "`vec2` is made of numbers"),
        (lambda: vec2(np.complex64(1j)), TypeError, "`vec2` cannot hold"),
        (lambda: ivec2(2**31), OverflowError, "int32"),
        (lambda: ivec2(np.nan), ValueError, "NaN"),
        (lambda: pk.matrix(16, 17, f32), ValueError, "1 to 256 elements, not 16 x 17"),
        (lambda: pk.vector(0, f32), ValueError, "1 to 256"),
        (lambda: pk.vector(2, vec3), TypeError, "type of number"),
        (lambda: vec2().z, AttributeError, "has no `z`"),
        (lambda: mat2().x, AttributeError, "has no `x`"),
    ],
)
def test_mistakes_are_refused_by_name(make, error, words):
    with pytest.raises(error, match=words):
        make()


def test_an_update_makes_a_new_value_and_a_write_to_a_part_does_not():
    p = q = ivec2(1, 2)
    p += 0.5
    same(p, pk.dvec2, [1.5, 2.5])
    same(q, ivec2, [1, 2])
    for name in "sub mul truediv floordiv mod pow lshift rshift and or xor".split():
        assert getattr(operator, f"i{name}")(q, 3) is not q
    m = n = mat2(1, 2, 3, 4)
    m[0].y += 10
    m[1] *= 2
    m @= m
    same(n, mat2, [[1, 12], [6, 8]])
    rows = view = np.zeros((2, 2), f32)
    rows += q
    assert rows is view and type(rows) is np.ndarray


def test_numpy_computes_and_results_keep_their_parts():
    given = vec3(1, -2, 3), dvec3(4, 5, 6), ivec3(7, 8, 9), mat3(2, 1, 0, 1, 3, 1, 0, 5, 4)
    texts = """
        v * 2; 0.5 * i; v + d; v * i; -v; abs(v); v < d; i // 2; m @ v; v @ m; m.T; m[1]; m[:, 0]; m[:2].T; v[1:];
        v[:, None] * d; np.sqrt(d); np.cross(v, v); np.outer(v, d); np.where(v > 0, v, 0); np.clip(v, 0, 2); v.copy();
        v.astype(np.int32); m.sum(axis=0); np.dot(m, v); np.linalg.inv(m); np.linalg.solve(m, v); np.linalg.svd(m).S;
        np.linalg.eigh(m)[1]; np.zeros_like(v); np.eye(3) @ v; np.transpose(m[:2]); np.maximum(v, (0, 0, 0));
        divmod(i, 2)[1]; v.sum(); v @ d; np.linalg.norm(v); np.trace(m); m.trace(); np.linalg.det(m); v.argmax();
        (v > 0).all(); v.mean()
    """
    for text in map(str.strip, texts.split(";")):
        got, want = (
            eval(text, {"np": np}, dict(zip("vdim", map(f, given), strict=True))) for f in (copy.copy, np.array)
        )
        if want.ndim:
            same(got, (pk.vector if want.ndim == 1 else pk.matrix)(*want.shape, want.dtype), want)
            assert (got if got.ndim == 1 else got[0]).x == want.flat[0]
        else:
            assert type(got) is type(want) and got == want, text


def test_an_array_of_them_is_a_plain_array():
    for made in (np.zeros((5, 3)) + vec3(1), np.tile(vec3(1), (5, 1)), np.array([vec3(1)] * 5)):
        assert type(made) is np.ndarray and made.shape == (5, 3)


def test_pickled_copied_and_shown():
    odd = pk.matrix(1, 2, u8)
    for value in (vec3(0.1, 2, 3), odd(1, 2), mat2(1, 2, 3, 4).T):
        assert pickle.loads(pickle.dumps(type(value))) is type(value)
        for again in (pickle.loads(pickle.dumps(value, 5)), copy.deepcopy(value), eval(repr(value), vars(pk).copy())):
            same(again, type(value), value)
    assert repr(vec3(0.1, 2, 3)) == "vec3(0.1, 2.0, 3.0)"


class Kind(enum.IntEnum):
    A = 1


class Inner(NamedTuple):
    flag: bool
    position: "vec3"


@dataclass
class Base:
    tag: u8


@dataclass
class Outer(Base):
    weight: float
    inner: Inner
    pair: tuple[f32, int]
    kind: Kind
    frame: "pk.matrix(2, 3, f64)"


def test_a_records_dtype_is_a_c_structs():
    def struct(**fields):
        return type("", (ctypes.Structure,), {"_fields_": list(fields.items())})

    c = ctypes
    inner, pair = struct(flag=c.c_bool, position=c.c_float * 3), struct(**{"0": c.c_float, "1": c.c_int64})
    outer = struct(tag=c.c_uint8, weight=c.c_double, inner=inner, pair=pair, kind=c.c_int64, frame=c.c_double * 6)
    got, want = pk.dtype(Outer), np.dtype(outer)
    assert got.itemsize == want.itemsize and got["frame"] == np.dtype((f64, (2, 3)))
    assert [got.fields[name] for name in got.names[:-1]] == [want.fields[name] for name in want.names[:-1]]
    assert np.zeros(5, pk.dtype(vec3)).shape == (5, 3)

    class Holder(NamedTuple):
        data: pk.Array[f32]

    with pytest.raises(TypeError, match="`Holder.data`"):
        pk.dtype(Holder)


def test_a_view_as_another_dtype_has_the_type_of_that_dtype():
    bits = pk.vec3(0.1, 1, 2).view(np.int32)

    @pk.function
    def first():
        return bits[0]

    assert type(bits) is pk.ivec3
    assert int(first()) == int(np.float32(0.1).view(np.int32))

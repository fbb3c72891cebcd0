"""Vectors, records, views and random numbers where a kernel file cannot take them. CPython runs the same functions."""

import copy
import warnings
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

import numpy as np
import pykern as pk
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pykern import Array, Array2D, dvec3, f32, f64, i32, i64, u8, u64, vec3


def whole(*shape, dtype=f64):
    """Small whole numbers, whose sums are the same in any order."""
    return np.random.default_rng(shape).integers(-9, 10, shape).astype(dtype)


@pk.kernel
def combine(y, x):
    i = pk.global_id(0)
    y[i, 0] = x[i, 0]
    y[i, 1, 1:] += x[i, 1, :-1] * 2
    y[i, 2:, 2:] -= x[i, 2:, 2:]


def test_arguments_that_share_memory_give_numpys_result_or_are_refused(backend):
    a, want = whole(19, 6, 6), whole(19, 6, 6)
    combine(a, a, global_size=19)
    want[:, 1, 1:] += want[:, 1, :-1] * 2
    want[:, 2:, 2:] = 0
    for pair in (a[:, :, 1:], a[:, :, :-1]), (a, a[:, :, ::-1]), (a, a.transpose(0, 2, 1)):
        with pytest.raises(ValueError, match="`y` and `x` overlap"):
            combine(*pair, global_size=19)
    assert_array_equal(a, want)


class Particle(NamedTuple):
    position: vec3
    velocity: vec3
    mass: f32

    def speed(self):
        return np.linalg.norm(self.velocity)


@pk.kernel
def step(particles: Array[Particle], force: Array[vec3], gravity: vec3, dt: f32, seed: int):
    i = pk.global_id(0)
    p, noise = particles[i], pk.Random(seed, i)
    v = p.velocity + dt * (force[i] / p.mass + gravity) * min(1, 10 / p.speed())
    v.y += 0.01 * noise.normal(dtype=f32)
    particles[i] = Particle(p.position + dt * v, v, p.mass)


def particles(count):
    return np.random.default_rng(count).uniform(1, 9, 7 * count).astype(f32).view(pk.dtype(Particle))


def test_records_and_vectors_take_any_strides(backend):
    storage, force = particles(74), np.asfortranarray(whole(37, 3, dtype=f32))
    want = storage.copy()
    step(storage[::-2], force, [0, -9.8, 0], 0.1, 7)
    moved = want[::-2]
    brake = np.minimum(1, 10 / np.linalg.norm(moved["velocity"], axis=1))
    moved["velocity"] += 0.1 * (force / moved["mass"][:, None] + (0, -9.8, 0)) * brake[:, None]
    moved["velocity"][:, 1] += [0.01 * pk.Random(7, i).normal(dtype=f32) for i in range(37)]
    moved["position"] += 0.1 * moved["velocity"]
    assert_allclose(storage.view(f32), want.view(f32), atol=1e-5)


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("force", np.zeros((4, 2), f32), "3"),
        ("force", np.zeros(12, f32), "dimension|shape"),
        ("force", np.zeros((4, 3)), "f64|float64"),
        ("gravity", (1, 2), "3"),
        ("gravity", "abc", "str"),
        ("particles", np.zeros((4, 7), f32), "Particle"),
        ("particles", np.zeros(4, [("position", "f4", 3), ("velocity", "f4", 3)]), "mass"),
        ("particles", np.zeros(4, [("position", "f4", 3), ("velocity", "f4", 2), ("mass", "f4")]), "velocity"),
        ("particles", np.zeros(4, [("position", "f4", 3), ("velocity", "f4", 3), ("mass", "f8")]), "mass"),
    ],
)
def test_a_wrong_shape_field_or_dtype_is_refused_by_name(name, value, words):
    given = {"particles": particles(4), "force": np.zeros((4, 3), f32), "gravity": (0, 0, 0), "dt": 1, "seed": 0}
    with pytest.raises((TypeError, ValueError), match=words) as raised:
        step(**given | {name: value}, backend="c")
    assert name in str(raised.value)


class Mode(Enum):
    ADD = "add"
    SCALE = "scale"


@dataclass
class Field:
    values: Array[f64]
    weight: f32


class Simulation:
    def __init__(self):
        self.x, self.dt, self.mode = whole(9), 0.5, Mode.ADD

    def change(self, i):
        return self.dt if self.mode is Mode.ADD else self.x[i] * self.dt

    @pk.kernel
    def advance(self, field: Field, pair, mask, function, kind):
        i = pk.global_id(0)
        table, shift = pair
        if mask is None or mask[i]:
            self.x[i] += self.change(i) + field.values[i] * field.weight + kind(function(table[i]) + shift)


def test_objects_are_arguments_and_are_read_at_each_launch(backend):
    simulation, field, table = Simulation(), Field(whole(9), 2), whole(9) / 4
    want = simulation.x + 0.5 + field.values * 2 + np.trunc(abs(table) + 1)
    simulation.advance(field, (table, 1), None, abs, i32)
    assert_array_equal(simulation.x, want)

    simulation.x, simulation.dt, simulation.mode, field.weight = np.ones(9), 0.25, Mode.SCALE, 3
    simulation.advance(field, (table, 0.5), table > 0, lambda value: -value, f32)
    assert_array_equal(simulation.x, np.where(table > 0, 1.25 + field.values * 3 - table + 0.5, 1))


class Extent(NamedTuple):
    low: f64
    high: f64


def moments(x: Array[dvec3]):
    total, spread, furthest, at, reach = dvec3(0), np.zeros((3, 3)), dvec3(0), -1, 0.0
    for i in pk.prange(len(x)):
        total += x[i]
        spread += np.outer(x[i], x[i])
    for i in pk.prange(len(x)):
        square = x[i] @ x[i]
        if square > reach:
            furthest, at, reach = x[i].copy(), i, square
    for i in pk.prange(len(x)):
        x[i] = np.cross(x[i], total) + spread[i % 3]
    return total[0], spread[1, 2], furthest[2], at


def sweeps(a, b, sums):
    for _ in range(3):
        for i in pk.prange(1, len(a) - 1):
            b[i, 1:-1] = a[i - 1, 1:-1] + a[i + 1, 1:-1] - a[i, :-2] - a[i, 2:]
            b[i, 1:] += b[i, :-1]
        a, b = b, a
    total = 0.0
    for i in pk.prange(len(a)):
        extent = Extent(a[i].min(), a[i].max())
        total += extent.high - extent.low + np.dot(a[i], b[i])
        sums[i % 2] += a[i]
    a[1:] = a[:-1]
    b[:] = b[::-1] - b.sum()
    return total


@pytest.mark.parametrize(
    ("function", "arguments"),
    [(moments, [whole(3001, 3)]), (sweeps, [whole(700, 9), np.ones((700, 9)), np.zeros((2, 9))])],
    ids=["moments", "sweeps"],
)
def test_cpu_functions_run_them_in_parallel(function, arguments):
    ours, theirs = copy.deepcopy(arguments), copy.deepcopy(arguments)
    # A loop that runs in order warns.
    with warnings.catch_warnings(action="error"):
        assert pk.function(function)(*ours) == function(*theirs)
    for got, want in zip(ours, theirs, strict=True):
        assert_array_equal(got, want)


def test_vectorize_takes_and_gives_vectors(backend):
    @pk.vectorize
    def reflect(v: vec3, normal: vec3, bounce: f32) -> vec3:
        return v - bounce * np.dot(v, normal) * normal

    v, normal = whole(21, 3, dtype=f32), f32([0, 1, 2])
    assert_array_equal(reflect(v, normal, 2), v - 2 * (v @ normal)[:, None] * normal)


def in_the_disc(generator):
    while True:
        x, y = generator.uniform(-1, 1), generator.uniform(-1, 1)
        if x * x + y * y < 0.5:
            return x


def draw(seed, stream, exact, integers, near):
    generator = pk.Random(seed, stream)
    exact[0], exact[1] = generator.random(), generator.random(dtype=f32)
    # Neighbours take different numbers of draws.
    for _ in range(stream % 5):
        exact[2] += generator.uniform(-2, stream, dtype=f32)
    exact[3] = in_the_disc(generator)
    exact[4:7] = generator.random(3) + generator.uniform(vec3(0), vec3(1, 2, 3))
    integers[0], integers[1] = generator.integers(6), generator.integers(-5, stream, dtype=i32)
    integers[2] = generator.integers(0, 255, dtype=u8, endpoint=True) if stream % 2 else -1
    integers[3] = generator.integers(2**63 + 1, dtype=u64) >> 1
    near[0], near[1] = generator.normal(), generator.normal(stream, 0.5, dtype=f32)
    exact[7] = generator.random()


@pk.kernel
def draw_all(exact: Array2D[f64], integers: Array2D[i64], near: Array2D[f64], seed: int):
    i = pk.global_id(0) * pk.global_size(1) + pk.global_id(1)
    draw(seed, i, exact[i], integers[i], near[i])


def test_random_numbers_are_the_hosts_in_any_launch(backend):
    def blank():
        return np.zeros((60, 8)), np.zeros((60, 4), i64), np.zeros((60, 2))

    for seed, size, place in [(0, (1, 60), backend), (2**62 + 5, (12, 5), backend), (9, (60, 1), "python")]:
        got, want = blank(), blank()
        draw_all(*got, seed, global_size=size, backend=place)
        for stream in range(60):
            draw(seed, stream, *(array[stream] for array in want))
        assert_array_equal(got[0], want[0])
        assert_array_equal(got[1], want[1])
        assert_allclose(got[2], want[2], atol=1e-5)


def test_random_numbers_run_in_vector_lanes():
    arguments = particles(100_000), np.zeros((100_000, 3), f32), (0, 0, 0), 0.1, 0
    assert "lanes" in step.explain(*arguments, backend="c")


def test_a_captured_array_of_records_has_its_methods(backend):
    class Weight(NamedTuple):
        mass: pk.f32

        def share(self):
            return self.mass / weights[0].mass

    shares = np.zeros(2)

    @pk.kernel
    def divide(out):
        out[pk.global_id(0)] = weights[pk.global_id(0)].share()

    for where in (backend, "python"):
        weights, shares[:] = pk.asarray([Weight(4), Weight(1)], Weight, where), 0
        divide(shares, backend=where)
        assert shares.tolist() == [1, 0.25]


def test_an_update_that_no_atomic_can_make_is_a_fault_if_its_element_may_be_shared(backend):
    @pk.kernel
    def add(turns: Array[pk.Quaternion], pick):
        turns[pick(pk.global_id(0))] += pk.Quaternion(1, 2, 3, 4)

    @pk.kernel
    def shear(frames: Array[pk.mat2], pick):
        frames[pick(pk.global_id(0))] @= pk.mat2(1, 1, 0, 1)

    turns, frames = np.zeros(9, pk.dtype(pk.Quaternion)), np.ones((9, 2, 2), f32)
    add(turns, lambda i: 8 - i)
    shear(frames, lambda i: i)
    assert turns.tolist() == [(1, 2, 3, 4)] * 9 and (frames == [[1, 2], [1, 2]]).all()
    for kernel, array in ((add, turns), (shear, frames)):
        with pytest.raises(pk.KernelFault, match=r"no atomic(.|\n)*s\[pick"):
            kernel(array, lambda i: i // 2)


def test_a_search_and_an_elimination_are_as_precise_as_numpys(backend):
    def work(out, x, m: pk.mat2):
        out[:] = np.searchsorted(x, 0.7), np.linalg.det(m), np.linalg.inv(m)[0, 0], np.linalg.solve(m, pk.vec2(x))[1]

    (got, want), x, m = np.zeros((2, 4)), f32([0.7, 0.8]), f32([[10001, 10000], [10000, 9999]])
    pk.kernel(work)(got, x, m)
    work(want, x, m)
    assert_allclose(got, want, rtol=1e-6)

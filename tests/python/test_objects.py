"""Objects, arrays and changing numbers that a live function captures or is given. None of them may be stale."""

import functools
import itertools
import pickle
from dataclasses import dataclass, field, replace
from enum import Enum, IntEnum
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import numpy.typing as npt
import pykern as pk
import pytest
from numpy.testing import assert_array_equal
from pykern import Array, f32, f64, i32, mat2, vec2, vec3
from pykern.distributed import distributed_array, zeros


class Body(NamedTuple):
    position: vec3
    mass: f32

    @property
    def moment(self):
        return self.position * self.mass

    def __add__(self, other):
        return Body(self.position + other.position, self.mass + other.mass)


class Phase(Enum):
    SOLID = "solid"
    FLUID = "fluid"

    def stiffness(self):
        return 8 if self is Phase.SOLID else 1


class Side(IntEnum):
    LEFT = 1
    RIGHT = 2


@dataclass
class Material:
    density: f64
    phase: Phase = Phase.SOLID
    drift: vec2 = field(default_factory=lambda: vec2(1, 2))


def bodies(count, align=True):
    made = np.zeros(count, pk.dtype(Body, align=align))
    made["position"], made["mass"] = np.arange(3 * count).reshape(count, 3) % 7, np.arange(count) % 3 + 1
    return made


def builds():
    from pykern._kernels import _function, _kernel

    return _kernel._build.cache_info().misses + _function._build.cache_info().misses


@pytest.fixture(params=["c", "python"])
def host(request):
    with pk.use_backend(request.param):
        yield


def test_a_captured_array_is_never_stale(backend):
    table, state = np.arange(4.0), SimpleNamespace(counts=np.zeros(2, i32), bodies=bodies(4))

    def look_up(i):
        return table[i] + state.bodies[i].mass

    @pk.kernel
    def use(y):
        i = pk.global_id(0)
        y[i] = look_up(i) + len(table)
        state.counts[i % 2] += 1

    y = np.zeros(4)
    use(y)
    table[1], state.bodies["mass"][2] = 50, 9
    use(y)
    assert_array_equal(y, table + state.bodies["mass"] + 4)
    assert state.counts.tolist() == [4, 4]
    table, state.counts = pk.asarray(np.ones(6, f32)), np.zeros(2, i32)
    use(y)
    assert_array_equal(y, state.bodies["mass"] + 7)
    assert state.counts.tolist() == [2, 2]


def test_a_number_that_keeps_changing_stops_causing_builds(host):
    clock = SimpleNamespace(time=0.0, wind=vec2(0), width=1)

    @pk.kernel
    def stamp(y):
        y[pk.global_id(0)] = clock.time + clock.wind.y + np.ones(clock.width).sum()

    y = np.zeros(2)
    for step in range(8):
        before = builds()
        clock.time, clock.wind.y = step / 2, step
        stamp(y)
        assert y[0] == 1.5 * step + 1
        assert step < 3 or builds() == before
    # A shape must stay a constant.
    for clock.width in 2, 3, 4:
        stamp(y)
        assert y[0] == 10.5 + clock.width


def test_containers_and_partial_functions_follow_their_changes(host):
    weights, options, material = [1.0, 2.0], {"shift": 3}, Material(2.0)

    class Scale:
        factor = 2

        def of(self, v):
            return v * self.factor

    scale = Scale()
    scaled, power = scale.of, functools.partial(pow, 2)

    def value(i):
        return sum(weights) + options["shift"] + scaled(i) + power(i) + material.density * material.phase.stiffness()

    @pk.kernel
    def fill(y):
        y[pk.global_id(0)] = value(pk.global_id(0))

    for change in [
        lambda: None,
        lambda: weights.append(4.0),
        lambda: options.update(shift=5),
        lambda: setattr(scale, "factor", 7),
        lambda: setattr(material, "phase", Phase.FLUID),
    ]:
        change()
        fill(y := np.zeros(3))
        assert y.tolist() == [value(i) for i in range(3)]


class Swarm:
    def __init__(self, count):
        self.bodies, self.steps = pk.asarray(bodies(count), Body), pk.zeros(1, i32)
        self.material, self.side, self.name = Material(3.0), Side.LEFT, "unused"

    @property
    def pull(self):
        return vec3(self.material.drift, self.side)

    @pk.kernel
    def step(self, dt: f32):
        i = pk.global_id(0)
        pk.atomic_add(self.steps, 0, 1)
        self.bodies[i].position += dt * self.pull + self.bodies[i].moment * self.material.phase.stiffness()


def test_a_method_reads_its_instance_at_each_launch(backend):
    few, many = Swarm(3), Swarm(5)
    many.material.drift.x, many.material.phase, many.side = 4, Phase.FLUID, Side.RIGHT
    for swarm in few, many:
        want = swarm.bodies.numpy()
        want["position"] += 2 * swarm.pull + want["position"] * want["mass"][:, None] * swarm.material.phase.stiffness()
        swarm.step(2)
        assert_array_equal(swarm.bodies.numpy(), want)
        assert swarm.steps[0] == len(want)
    assert "dt" in few.step.source()


class Cloth:
    x: Array[vec2]

    def __init__(self, width):
        self.x, self.moved, self.width = np.ones((3, 2), f32), np.zeros((3, width)), width
        self.masses = None

    def move(self, i):
        before = self.x[i]
        self.x[i] *= 3
        self.moved[i] = np.ones(self.width) * (self.x[i] - before).y
        if self.masses is not None:
            self.moved[i] /= self.masses[i]

    @pk.kernel
    def step(self):
        self.move(pk.global_id(0))


def test_a_class_types_its_arrays_and_an_attribute_can_be_a_shape(host):
    given, captured = Cloth(2), Cloth(5)
    given.step()
    pk.kernel(lambda: captured.move(pk.global_id(0)))()
    assert given.moved.tolist() == [[2] * 2] * 3 and captured.moved.tolist() == [[2] * 5] * 3


def test_a_property_sees_what_the_code_has_written():
    class Tank:
        def __init__(self):
            self.levels, self.name = np.full(3, 64.0), "reserves"

        @property
        def fullest(self):
            return self.levels.max()

        @property
        def limit(self):
            return float(f"{len(self.name)}")

        @pk.function
        def drain(self, steps=0):
            while self.fullest > self.limit and steps < 9:
                self.levels[:] /= 2
                steps += 1
            return steps

    def empty():
        tank.levels[:] = 0
        return tank.fullest

    assert (tank := Tank()).drain() == 3
    assert pk.function(empty)() == 0


def test_mistakes_in_a_method_show_only_the_users_lines():
    class Clock(Cloth):
        @pk.kernel
        def tick(self):
            self.width += 1

        @pk.kernel
        def step(self):
            super().move(0)

    with pytest.raises(TypeError, match="`self.width` is assigned"):
        Clock(1).tick()
    with pytest.raises(pk.CompileError, match="Base.method") as refusal:
        Clock(1).step()
    assert "_captured" not in str(refusal.value)


def test_untyped_parameters_take_records_vectors_and_foreign_annotations(host):
    @pk.kernel
    def weigh(y: npt.NDArray[np.float32], all: np.ndarray, extra: "torch.Tensor", offset):  # noqa: F821
        i = pk.global_id(0)
        y[i] = (all[i] + extra).moment + offset

    for align, offset in (True, vec3(1, 2, 3)), (False, 2):
        given = bodies(4, align)
        weigh(y := np.zeros((4, 3), f32), given, Body(vec3(1), 2), offset)
        assert_array_equal(y, (given["position"] + 1) * (given["mass"][:, None] + 2) + offset)


def test_a_cpu_function_takes_and_gives_any_value():
    @pk.function
    def survey(all: Array[Body], material: Material):
        total = Body(vec3(0), 0)
        for body in all:
            total = total + body
        return total, (np.outer(material.drift, material.drift), Material(1, material.phase)), Phase.FLUID

    given = bodies(50)
    total, (square, material), phase = survey(given, Material(2, Phase.FLUID))
    assert type(total) is Body and type(total.position) is vec3 and total.mass == given["mass"].sum()
    assert_array_equal(total.position, given["position"].sum(0))
    assert type(square) is mat2 and square.tolist() == [[1, 2], [2, 4]]
    assert type(material) is Material and material.phase is phase is Phase.FLUID


def test_vectorize_takes_and_gives_records_and_reads_tables(backend):
    table = np.arange(5.0, dtype=f32)

    @pk.vectorize
    def heavier(body: Body, shift: vec3, extra=1):
        return Body(body.moment + shift, table[int(body.mass)] + extra), body.mass

    given = bodies(6)
    table[2] = 20
    for place in np.asarray, pk.asarray:
        got, masses = heavier(place(given), (1, 2, 3))
        assert_array_equal(got["position"], given["position"] * given["mass"][:, None] + (1, 2, 3))
        assert_array_equal(got["mass"], table[given["mass"].astype(int)] + 1)
    heavier(given, vec3(1, 2, 3), out=(given, masses))
    assert_array_equal(got.numpy(), given)
    one, _ = heavier(Body(vec3(1), 2), (1, 2, 3))
    assert type(one) is Body and one.position.tolist() == [3, 4, 5]
    with pytest.raises(TypeError, match="`out`.*fields"):
        heavier(given, vec3(0), out=(np.zeros(6), masses))


def product(a: mat2, b: mat2):
    return a @ b


def test_reductions_and_scans_combine_matrices_and_records_in_order():
    x = np.random.default_rng(0).integers(-1, 2, (11, 2, 2)).astype(f32) + np.eye(2, dtype=f32)
    running = np.array([functools.reduce(np.matmul, x[: k + 1]) for k in range(11)])
    assert type(total := pk.reduce(x, product)) is mat2
    assert_array_equal(total, running[-1])
    assert_array_equal(pk.scan(x, product), running)
    assert_array_equal(pk.scan(x, product, np.eye(2), exclusive=True)[1:], running[:-1])
    given = bodies(9)
    assert pk.reduce(pk.asarray(given, Body), Body.__add__, Body(vec3(0), 5))["mass"] == given["mass"].sum() + 5
    with pytest.raises(TypeError, match="must be a function"):
        pk.reduce(given)


@pk.kernel
def drift(all: Array[Body], by: vec3):
    all[pk.global_id(0)].position += by


def test_a_graph_sets_a_vector(backend):
    given = pk.asarray(bodies(5))
    with pk.graph() as graph:
        drift(given, (1, 0, 0))
        drift(given, vec3(1, 0, 0))
    graph.run()
    graph.run(by=vec3(0, 1, 2))
    graph.run(by=(0, 0, 1))
    assert_array_equal(given["position"], bodies(5)["position"] + (2, 2, 6))


def test_distributed_arrays_hold_vectors_and_records():
    chunks, table = {"c": [np.s_[:3], np.s_[3:]]}, np.arange(7.0)
    all, x = distributed_array(bodies(7), chunks, halo=1), zeros(7, vec3, chunks)

    @pk.kernel
    def spread(x: Array[vec3], all: Array[Body], along: vec3):
        i = pk.global_id(0)
        x[i] = all[max(i - 1, 0)].mass * along + table[i]

    spread(x, all, (1, 2, 3))
    assert_array_equal(x.get(), np.outer(bodies(7)["mass"][[0, *range(6)]], (1, 2, 3)) + table[:, None])
    drift(all, (0, 1, 0))
    assert_array_equal(all.get()["position"], bodies(7)["position"] + (0, 1, 0))


def test_a_bound_method_becomes_a_kernel_and_may_use_the_standard_library(host):
    class Grid:
        def __init__(self):
            self.cells, self.owner = pk.asarray([Body(vec3(1), 2)] * 2), self

        def count(self):
            for a, b in itertools.product(range(2), range(3)):
                self.owner.cells[pk.global_id(0)].mass += replace(Material(1, drift=vec2(0)), density=a * b).density

    pk.kernel((grid := Grid()).count)()
    assert grid.cells["mass"].tolist() == [5, 5]


def test_a_function_is_pickled_with_the_array_that_it_captured():
    table = np.arange(3.0)
    assert pickle.loads(pickle.dumps(pk.function(lambda i: Body(vec3(table[i]), 1))))(2).position.x == 2

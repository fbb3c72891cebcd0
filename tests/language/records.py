"""Named tuples, dataclasses, arrays of them, and enums."""

import dataclasses
from dataclasses import dataclass
from enum import Enum, IntEnum, IntFlag, auto
from typing import NamedTuple

import numpy as np
import pykern as pk
from pykern import Array, Array2D, dvec3, f32, f64, global_id, i16, i32, kernel, mat2, u8, vec2, vec3

from harness import Case


class Particle(NamedTuple):
    position: vec3
    velocity: vec3
    mass: f32 = 1

    def momentum(self):
        return self.velocity * self.mass

    def moved(self, dt=0.5):
        return self._replace(position=self.position + dt * self.velocity)

    @property
    def height(self):
        return self.position.y

    @staticmethod
    def at_rest(position):
        return Particle(position, vec3(0))


@dataclass(frozen=True)
class Dual:
    value: f64
    slope: f64 = 0.0

    SMALL = 0.125

    def __add__(self, other):
        return Dual(self.value + other.value, self.slope + other.slope)

    def __mul__(self, other):
        return Dual(self.value * other.value, self.value * other.slope + self.slope * other.value)

    def __rmul__(self, number):
        return Dual(number) * self

    def __matmul__(self, other):
        return self.slope * other.value + self.SMALL

    def __neg__(self):
        return -1 * self


@dataclass
class Tally:
    count: i32
    total: f32
    extent: vec2

    def add(self, value):
        self.count += 1
        self.total += value
        self.extent[1] = max(self.extent[1], value)


class Tag(NamedTuple):
    is_set: bool
    level: u8
    code: i16


@dataclass
class Body:
    tag: Tag
    centre: Particle
    inertia: mat2
    age: int
    charge: float


class Material(Enum):
    WATER = 10
    SNOW = 20
    JELLY = 35
    ICE = 20

    def stiffness(self):
        return 0.5 if self is Material.WATER else self.value * 2.0


class Axis(IntEnum):
    X = 0
    Y = auto()
    Z = auto()


class Wall(IntFlag):
    LEFT = auto()
    RIGHT = auto()
    TOP = auto()


SUN = Particle(vec3(1, 2, 3), vec3(0, 0.1, 0), 0.1)
PLANETS = (SUN, Particle(vec3(4), vec3(5)), Particle(mass=7, velocity=vec3(6), position=vec3(-1)))


def heavier(a: Particle, b: Particle) -> Particle:
    if a.mass > b.mass:
        return a
    return b


@kernel
def named_tuples(x: Array[vec3], out: Array2D[dvec3]):
    i = global_id(0)
    p = Particle(x[i], dvec3(0.1, i, 0.3), mass=i / 7)
    out[0, i] = p.position + p.velocity + p.mass
    out[1, i] = p.momentum() + p.height + Particle.momentum(SUN)
    out[2, i] = p.moved().moved(dt=0.1).position + p.position
    position, _, mass = p
    out[3, i] = position * mass + p[1] + p[-1] + len(p)
    out[4, i] = Particle.at_rest(x[i]).moved().position * Particle(*p[:2]).mass
    out[5, i] = heavier(p, PLANETS[2]._replace(mass=1.1)).velocity + (p if i % 2 else SUN).position
    out[6, i] = PLANETS[i % 3].momentum()
    best = p
    for planet in PLANETS:
        if planet.position[i % 3] > best.position.x * 5:
            best = planet.moved()
    out[7, i] = best.position + best.mass
    tag = Tag(i % 3, i * 3.7, code=-i)
    out[8, i] = dvec3(tag.is_set, tag.level + u8(250), tag.code)
    out[9, i] = dvec3(tag == Tag(True, 3, -1), tag != Tag(False, 0, 0), isinstance(p, Particle))


@kernel
def dataclass_values(x: Array[f64], out: Array2D[dvec3]):
    i = global_id(0)
    t = Dual(x[i], 1)
    y = t * t + 3 * -t
    for _ in range(i % 3):
        y *= t
        y += Dual(Dual.SMALL)
    out[0, i] = dvec3(y.value, y.slope, y @ t)
    flat = dataclasses.replace(y, slope=i)
    out[1, i] = dvec3(flat.value, flat.slope, t == Dual(x[i], i % 2))
    tally = Tally(0, 0, vec2(0))
    for k in range(i % 5):
        tally.add(x[k])
    out[2, i] = dvec3(tally.count, tally.total, tally.extent.y)
    tally.count = x[i] * 99
    tally.extent.x -= 0.1
    if i % 2:
        tally.extent = tally.extent[::-1] * f64(0.3)
        tally.total /= 3
    out[3, i] = dvec3(tally.count, tally.total, tally.extent.x)


@kernel
def arrays_of_records(particles: Array[Particle], bodies: Array2D[Body], out: Array2D[dvec3]):
    i = global_id(0)
    before = particles[i]
    particles[i] = before.moved()
    particles[i].velocity += before.position
    particles[i].position.x = 0
    particles[i].mass *= 2
    out[0, i] = before.position + before.momentum()
    out[1, i] = particles[i].momentum() + particles[i].height + particles.mass[i] + particles["velocity"][i]
    particles.position[i].z += len(particles)
    row = bodies[i]
    body = row[i % 3]
    body.age += 5
    body.inertia[0, 1] = body.tag.level
    body.centre = before
    row[i % 3 - 1] = body
    bodies[i, 0].tag = Tag(not body.tag.is_set, i, -i)
    bodies[i, 1].centre.velocity[i % 3] -= body.charge
    row[2].inertia[1] *= 2
    row[0], row[1] = row[1], row[0]
    for each in row[::-1]:
        out[2, i] = out[2, i] * 2 + each.centre.momentum() + each.tag.code
    out[3, i] = dvec3(row.age.sum(), row.centre.mass[1:].max(), bodies["tag"]["level"][i, -1])
    row.charge[:] = row.centre.mass * 3


@kernel
def records_in_fixed_arrays(particles: Array[Particle], totals: Array[Tally]):
    i, lane = global_id(0), pk.local_id(0)
    tile = pk.local_array(8, Particle)
    stack = pk.private_array(3, Particle)
    mine = particles[i]
    tile[lane] = mine
    pk.local_barrier()
    stack[lane % 3] = tile[lane - 1]
    stack[1].mass += mine.mass
    particles[i] = heavier(stack[0], stack[1])
    totals[i % 2].count += i
    totals[0].extent += vec2(1, i)
    pk.atomic_add(totals.total, 1, 0.5)


@kernel
def enums(x: Array[f32], codes: Array[i32], out: Array2D[f64]):
    i = global_id(0)
    material = Material.SNOW if i % 3 else Material.WATER
    if i % 5 == 0:
        material = Material.JELLY
    out[0, i] = material.value + material.stiffness() * 100
    out[1, i] = (material == Material.ICE) + 2 * (material is not Material.JELLY) + 4 * (material == 20)
    out[2, i] = material in (Material.WATER, Material.JELLY)
    out[3, i] = Material(10 + i % 2 * 10) == material
    match material:
        case Material.WATER:
            out[4, i] = 1
        case Material.SNOW | Material.JELLY:
            out[4, i] = 2
    axis = Axis(codes[i] % 3)
    out[5, i] = vec3(x[i], 5, 6)[axis] + axis * 10 + Axis.Z / 8 + int(axis) + axis.value
    out[6, i] = (axis == 1) + 2 * (axis < Axis.Z) + 4 * (codes[i] == Axis.Y) + 8 * bool(axis) + 16 * len(Axis)
    # NumPy does not take a subclass of `int` as a Python scalar.
    out[7, i] = x[i] * Axis.Z * 0.1
    for each in Axis:
        out[8, i] += each * x[each]
    walls = Wall.LEFT | Wall.TOP if i % 2 else Wall.RIGHT
    walls ^= Wall.TOP
    out[9, i] = walls + 10 * bool(walls & Wall.TOP) + 100 * (Wall.LEFT in walls) + 1000 * (~walls).value
    codes[i] = axis if i % 2 else Axis.Z


def filled(random, shape, dtype):
    records = np.zeros(shape, dtype)
    for name in dtype.names:
        field = records[name]
        field[...] = filled(random, shape, field.dtype) if field.dtype.names else random.random(field.shape) * 9
    return records


def cases():
    random = np.random.default_rng(3)
    yield Case(named_tuples, random.random((21, 3), f32), np.zeros((10, 21, 3)))
    yield Case(dataclass_values, random.random(21), np.zeros((4, 21, 3)))
    particles = filled(random, 24, pk.dtype(Particle))
    for label, align in (("packed", False), ("aligned", True)):
        bodies = filled(random, (24, 3), pk.dtype(Body, align=align))
        yield Case(arrays_of_records, particles, bodies, np.zeros((4, 24, 3)), label=label)
    yield Case(records_in_fixed_arrays, particles, np.zeros(2, pk.dtype(Tally)), group=8)
    yield Case(enums, random.random(31, f32), random.integers(0, 5, 31, i32), np.zeros((10, 31)))

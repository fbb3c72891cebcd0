from enum import Enum
from typing import NamedTuple

from pykern import Array, Array2D, Local, f32, function, global_id, kernel, local_barrier, local_id, u8, vec3
from shapes import doubled


class Phase(Enum):
    SOLID = "solid"
    GAS = "gas"


class Particle(NamedTuple):
    kind: u8
    position: vec3
    mass: float


class Field(NamedTuple):
    values: Array2D[f32]
    scale: f32


@kernel
def saxpy(y: Array[f32], x: Array[f32], a: f32):
    """Adds a multiple of x to y."""
    i = global_id(0)
    y[i] += a * x[i]


@kernel
def move(particles: Array[Particle], like: Particle, by: vec3, type: Phase):
    i = global_id(0)
    if particles[i].kind == like.kind and type == Phase.GAS:
        particles[i].position += doubled(by)


@kernel
def rotate(field: Field, scratch: Local[f32], turns=1):
    i, j = global_id(0), global_id(1)
    scratch[local_id(1)] = field.values[i, j]
    local_barrier()
    field.values[i, j] = field.scale * scratch[(j + turns) % len(scratch)]


@function
def total_mass(particles: Array[Particle], scale: f32):
    return doubled(scale) * sum(particle.mass for particle in particles), len(particles)


@function
def take_squares(x: Array2D[f32], offsets: Array[f32]):
    """Gives the squares, and clears x."""
    squares = (x + offsets) ** 2
    x[:] = 0
    return squares


@function
def untyped(x):
    return x

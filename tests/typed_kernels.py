"""Kernels that mypy checks, and that nothing runs. Each ignored line is a mistake that it must find."""

# mypy: warn-unused-ignores, warn-return-any, disallow-any-generics, disallow-untyped-calls

from typing import NamedTuple

import numpy as np
import pykern as pk
from pykern import Array, Array2D, Array4D, f32, i32, ivec3, mat3, vec3


class Particle(NamedTuple):
    position: vec3
    velocity: vec3
    mass: f32

    def speed(self) -> f32:
        return f32(np.linalg.norm(self.velocity))


def normal(a: vec3, b: vec3) -> vec3:
    return np.cross(a, b)


@pk.kernel
def step(particles: Array[Particle], force: Array[vec3], gravity: vec3, dt: f32, seed: int) -> None:
    i = pk.global_id(0)
    p, noise = particles[i], pk.Random(seed, i)
    v = p.velocity + dt * (force[i] / p.mass + gravity) * min(1, 10 / p.speed())
    v.y += 0.01 * noise.normal(dtype=f32)
    particles[i] = Particle(p.position + dt * v, v, p.mass)
    force[i].y += particles.mass[i] + particles["mass"][i]
    pk.atomic_add(force, i, np.cross(v, normal(v, pk.Quaternion.identity().rotate(v))))
    force[i] = particles[i].charge  # type: ignore[attr-defined]


@pk.kernel
def rows(y: Array2D[f32], x: Array2D[f32], grid: Array4D[f32], f: Array[mat3], bits: Array[i32], a: f32) -> None:
    i = pk.global_id(0)
    y[i, :] += a * x[i]
    y[i] = 0
    y[i] = np.sqrt(abs(-x[i, ::2]) / 2)
    y[i, 0] = x[i, 1:].sum() + np.dot(x[i], y.T[i]) + np.sum(x[..., i]) + x[i].x + (x[i] > 0).any()
    y[:3, :3] = x[i][:3, None] * x[None, i, :3] + np.linalg.inv(f[i])
    cell = ivec3(i)
    grid[cell.x, cell.y, cell.z] += f[i] @ vec3(grid[0, 0, 0, :])
    u, _, vh = np.linalg.svd(f[i])
    f[i] = u @ vh
    pk.atomic_or(bits, i, 1)
    bits[i] = x[i, 0, 0.5]  # type: ignore[index]

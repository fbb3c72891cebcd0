"""`python/examples/snow.py` in Taichi."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import picture
import taichi as ti
from taichi.math import clamp, mat3, vec3, vec4

ti.init(arch=ti.cpu)
GRAVITY = vec3(0, -2e-5, 0)
SHEAR, BULK, HARDENING = 0.012, 0.008, 10
LEAST, MOST = 0.975, 1.0075


@ti.dataclass
class Particle:
    position: vec3
    velocity: vec3
    gradient: mat3
    deformation: mat3
    packing: float

    @ti.func
    def spline(self):
        corner = int(self.position - 0.5)
        d = self.position - corner
        return corner, d, ti.Matrix.rows([0.5 * (1.5 - d) ** 2, 0.75 - (d - 1) ** 2, 0.5 * (d - 0.5) ** 2])


@ti.func
def diagonal(v: vec3) -> mat3:
    return mat3(v.x, 0, 0, 0, v.y, 0, 0, 0, v.z)


@ti.kernel
def step(particles: ti.template(), grid: ti.template()):
    for i in particles:
        p = particles[i]
        u, s, v = ti.svd(p.deformation + p.gradient @ p.deformation)
        trial = vec3(s[0, 0], s[1, 1], s[2, 2])
        stretch = clamp(trial, LEAST, MOST)
        volume = stretch.x * stretch.y * stretch.z
        packing = p.packing + ti.log(volume / (trial.x * trial.y * trial.z))
        particles[i].deformation, particles[i].packing = u @ diagonal(stretch) @ v.transpose(), packing
        stress = 2 * SHEAR * stretch * (stretch - 1) + BULK * volume * (volume - 1)
        affine = p.gradient - u @ diagonal(4 * ti.exp(min(HARDENING * packing, 2)) * stress) @ u.transpose()
        corner, d, w = p.spline()
        for o in ti.static(ti.grouped(ti.ndrange(3, 3, 3))):
            grid[corner + o] += w[o.x, 0] * w[o.y, 1] * w[o.z, 2] * vec4(p.velocity + affine @ (o - d), 1)
    for node in ti.grouped(grid):
        if grid[node].w > 0:
            inside = 2 < node.min() <= node.max() < grid.shape[0] - 3
            grid[node].xyz = (grid[node].xyz / grid[node].w + GRAVITY) * inside
    for i in particles:
        velocity, gradient = vec3(0), mat3(0)
        corner, d, w = particles[i].spline()
        for o in ti.static(ti.grouped(ti.ndrange(3, 3, 3))):
            share = w[o.x, 0] * w[o.y, 1] * w[o.z, 2] * grid[corner + o].xyz
            velocity += share
            gradient += share.outer_product(o - d)
        particles[i].velocity, particles[i].gradient = velocity, 4 * gradient
        particles[i].position += velocity


def simulate(size: int, positions: np.ndarray, velocities: np.ndarray) -> Iterator[ti.Field]:
    particles, grid = Particle.field(shape=len(positions)), vec4.field(shape=(size, size, size))
    particles.position.from_numpy(positions)
    particles.velocity.from_numpy(velocities)
    particles.deformation.fill(np.eye(3).tolist())
    while True:
        grid.fill(0)
        step(particles, grid)
        yield particles.position


def snowballs(size: int, count: int) -> np.ndarray:
    points = np.random.default_rng(0).normal(size=(count, 5))
    ball = points[:, :3] / np.linalg.norm(points, axis=1, keepdims=True)
    side = np.sign(np.arange(count) - count / 2 + 0.5)[:, None]
    return np.array([size * (0.11 * ball + side * (0.11, 0.03, 0.01) + 0.5), side * (-0.1, 0, 0)], np.float32)


if __name__ == "__main__":
    positions, velocities = snowballs(64, 60_000)
    final = next(islice(simulate(64, positions, velocities), 460, None)).to_numpy()
    picture.save_points("snow.png", final, np.where(velocities[:, :1] > 0, (1, 1, 1), (0.4, 0.7, 1)), radius=2)

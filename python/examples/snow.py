"""Throws two snowballs at each other, and draws them into snow.png.

The method is MLS-MPM (Hu and others, 2018), with the snow of Stomakhin and others (2013). Lengths are in cells of the
grid, and times are in steps.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import picture
import pykern as pk
from pykern import Array, Array3D, f32, ivec3, mat3, vec3, vec4

GRAVITY = vec3(0, -2e-5, 0)
SHEAR, BULK, HARDENING = 0.012, 0.008, 10
# Snow yields when it is squeezed or stretched past these.
LEAST, MOST = 0.975, 1.0075


@dataclass
class Particle:
    position: vec3
    velocity: vec3
    gradient: mat3  # of the velocity
    deformation: mat3  # the elastic part
    packing: f32  # the logarithm of the plastic gain in density

    def nodes(self) -> list[tuple[tuple[int, ...], vec3, f32]]:
        """The 27 nodes around it, each with the way there and its weight in a quadratic spline."""
        corner = np.floor(self.position - 0.5)
        d = self.position - corner
        w = mat3(0.5 * (1.5 - d) ** 2, 0.75 - (d - 1) ** 2, 0.5 * (d - 0.5) ** 2)
        return [
            (tuple(ivec3(corner) + ivec3(i, j, k)), vec3(i, j, k) - d, w[i].x * w[j].y * w[k].z)
            for i, j, k in np.ndindex(3, 3, 3)
        ]


@pk.kernel
def scatter(particles: Array[Particle], grid: Array3D[vec4]) -> None:
    """Deforms each particle, and adds its momentum and mass to the grid."""
    i = pk.global_id(0)
    p = particles[i]
    u, trial, vh = np.linalg.svd(p.deformation + p.gradient @ p.deformation)
    stretch = trial.clip(LEAST, MOST)
    volume = stretch.prod()
    particles[i].deformation = u * stretch @ vh
    particles[i].packing = packing = p.packing + np.log(volume / trial.prod())
    stress = 2 * SHEAR * stretch * (stretch - 1) + BULK * volume * (volume - 1)
    affine = p.gradient - 4 * np.exp(min(HARDENING * packing, 2)) * u * stress @ u.T
    for node, way, weight in p.nodes():
        grid[node] += weight * vec4(p.velocity + affine @ way, 1)


@pk.kernel
def accelerate(grid: Array3D[vec4]) -> None:
    """Turns momentum into velocity, which is zero in the walls."""
    node = pk.global_id(0), pk.global_id(1), pk.global_id(2)
    if mass := grid[node].w:
        grid[node][:3] = (grid[node][:3] / mass + GRAVITY) * (2 < min(node) <= max(node) < len(grid) - 3)


@pk.kernel
def gather(particles: Array[Particle], grid: Array3D[vec4]) -> None:
    """Moves each particle with the grid."""
    i = pk.global_id(0)
    velocity, gradient = vec3(0), mat3(0)
    for node, way, weight in particles[i].nodes():
        share = weight * grid[node][:3]
        velocity += share
        gradient += np.outer(share, way)
    particles[i].velocity, particles[i].gradient = velocity, 4 * gradient
    particles[i].position += velocity


def simulate(size: int, positions: np.ndarray, velocities: np.ndarray) -> Iterator[pk.DeviceArray]:
    """The positions after each step."""
    particles, grid = pk.zeros(len(positions), Particle), pk.zeros((size, size, size), vec4)
    particles["position"], particles["velocity"], particles["deformation"] = positions, velocities, np.eye(3, dtype=f32)
    while True:
        grid.fill(0)
        scatter(particles, grid)
        accelerate(grid)
        gather(particles, grid)
        yield particles["position"]


def snowballs(size: int, count: int) -> np.ndarray:
    """The positions and the velocities of their particles."""
    # Points that cover a sphere in five dimensions evenly have a shadow that fills a ball evenly.
    points = np.random.default_rng(0).normal(size=(count, 5))
    ball = points[:, :3] / np.linalg.norm(points, axis=1, keepdims=True)
    side = np.sign(np.arange(count) - count / 2 + 0.5)[:, None]
    return np.array([size * (0.11 * ball + side * (0.11, 0.03, 0.01) + 0.5), side * (-0.1, 0, 0)], np.float32)


if __name__ == "__main__":
    positions, velocities = snowballs(64, 60_000)
    final = next(islice(simulate(64, positions, velocities), 460, None))
    picture.save_points("snow.png", final.numpy(), np.where(velocities[:, :1] > 0, (1, 1, 1), (0.4, 0.7, 1)), radius=2)

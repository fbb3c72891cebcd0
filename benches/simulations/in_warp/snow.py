"""`python/examples/snow.py` in Warp."""

import numpy as np
import warp as wp
from snow import BULK, HARDENING, LEAST, MOST, SHEAR
from snow import GRAVITY as ACCELERATION

GRAVITY = wp.vec3(*ACCELERATION)


@wp.struct
class Particle:
    position: wp.vec3
    velocity: wp.vec3
    gradient: wp.mat33
    deformation: wp.mat33
    packing: float


@wp.func
def spline(position: wp.vec3):
    corner = wp.vec3i(position - wp.vec3(0.5))
    d = position - wp.vec3(corner)
    a, b, c = wp.vec3(1.5) - d, d - wp.vec3(1.0), d - wp.vec3(0.5)
    return corner, d, wp.matrix_from_rows(0.5 * wp.cw_mul(a, a), wp.vec3(0.75) - wp.cw_mul(b, b), 0.5 * wp.cw_mul(c, c))


@wp.kernel
def scatter(particles: wp.array(dtype=Particle), grid: wp.array3d(dtype=wp.vec4)):
    n = wp.tid()
    p = particles[n]
    u, trial, v = wp.svd3(p.deformation + p.gradient @ p.deformation)
    stretch = wp.min(wp.max(trial, wp.vec3(LEAST)), wp.vec3(MOST))
    volume = stretch.x * stretch.y * stretch.z
    p.deformation = u @ wp.diag(stretch) @ wp.transpose(v)
    p.packing += wp.log(volume / (trial.x * trial.y * trial.z))
    particles[n] = p
    stress = 2.0 * SHEAR * wp.cw_mul(stretch, stretch - wp.vec3(1.0)) + wp.vec3(BULK * volume * (volume - 1.0))
    hardness = wp.exp(wp.min(float(HARDENING) * p.packing, 2.0))
    affine = p.gradient - u @ wp.diag(4.0 * hardness * stress) @ wp.transpose(u)
    corner, d, w = spline(p.position)
    for i in range(3):
        for j in range(3):
            for k in range(3):
                momentum = p.velocity + affine @ (wp.vec3(float(i), float(j), float(k)) - d)
                share = w[i, 0] * w[j, 1] * w[k, 2] * wp.vec4(momentum.x, momentum.y, momentum.z, 1.0)
                wp.atomic_add(grid, corner.x + i, corner.y + j, corner.z + k, share)


@wp.kernel
def accelerate(grid: wp.array3d(dtype=wp.vec4)):
    i, j, k = wp.tid()
    node = grid[i, j, k]
    if node.w > 0.0:
        inside = wp.min(i, wp.min(j, k)) > 2 and wp.max(i, wp.max(j, k)) < grid.shape[0] - 3
        v = wp.where(inside, wp.vec3(node.x, node.y, node.z) / node.w + GRAVITY, wp.vec3())
        grid[i, j, k] = wp.vec4(v.x, v.y, v.z, node.w)


@wp.kernel
def gather(particles: wp.array(dtype=Particle), grid: wp.array3d(dtype=wp.vec4)):
    n = wp.tid()
    p = particles[n]
    velocity, gradient = wp.vec3(), wp.mat33()
    corner, d, w = spline(p.position)
    for i in range(3):
        for j in range(3):
            for k in range(3):
                node = grid[corner.x + i, corner.y + j, corner.z + k]
                share = w[i, 0] * w[j, 1] * w[k, 2] * wp.vec3(node.x, node.y, node.z)
                velocity += share
                gradient += wp.outer(share, wp.vec3(float(i), float(j), float(k)) - d)
    p.velocity = velocity
    p.gradient = 4.0 * gradient
    p.position += velocity
    particles[n] = p


def simulate(size, positions, velocities):
    particles, grid = wp.zeros(len(positions), dtype=Particle), wp.zeros((size, size, size), dtype=wp.vec4)
    fields = particles.numpy()
    fields["position"], fields["velocity"], fields["deformation"] = positions, velocities, np.eye(3)
    launches = [
        wp.launch(scatter, len(positions), [particles, grid], record_cmd=True),
        wp.launch(accelerate, grid.shape, [grid], record_cmd=True),
        wp.launch(gather, len(positions), [particles, grid], record_cmd=True),
    ]
    while True:
        grid.zero_()
        for launch in launches:
            launch.launch()
        yield fields["position"]

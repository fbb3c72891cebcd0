"""Stencils in 3-D at odd sizes."""

import math

from words import f32, f64, helper, job, rand, u8, zeros

TANK = (91, 77, 103)
ROCK = (63, 85, 79)
LEVEL_SET = (59, 73, 67)


def smoke_tank():
    solid = u8(rand(*TANK, seed=5) < 0.08)
    return tuple(n - 2 for n in TANK), [zeros(*TANK), rand(*TANK), rand(*TANK, seed=2) - 0.5, solid], 1e-5


def aquifer():
    head, conductivity = rand(2, *ROCK, dtype=f64)
    return ROCK, [zeros(*ROCK, dtype=f64), head, 0.1 + conductivity, 0.05], 1e-12


@job(smoke_tank)
def relax_pressure(a, b, c, p_new, p, divergence, solid):
    """A Jacobi sweep over the interior, in which solid neighbours do not count."""
    i, j, k = a + 1, b + 1, c + 1
    if solid[i, j, k]:
        p_new[i, j, k] = 0.0
        return
    total = f32(0.0)
    open_faces = 0
    for step in range(-1, 2, 2):
        if not solid[i + step, j, k]:
            total += p[i + step, j, k]
            open_faces += 1
        if not solid[i, j + step, k]:
            total += p[i, j + step, k]
            open_faces += 1
        if not solid[i, j, k + step]:
            total += p[i, j, k + step]
            open_faces += 1
    p_new[i, j, k] = (total - divergence[i, j, k]) / max(open_faces, 1)


@helper
def harmonic_mean(a, b):
    return 2.0 * a * b / (a + b)


@job(aquifer)
def groundwater(i, j, k, h_new, h, conductivity, dt):
    """Darcy flow through uneven rock, with the head fixed on the boundary."""
    ni, nj, nk = h.shape
    here = h[i, j, k]
    if i == 0 or j == 0 or k == 0 or i == ni - 1 or j == nj - 1 or k == nk - 1:
        h_new[i, j, k] = here
        return
    own = conductivity[i, j, k]
    flow = (
        harmonic_mean(own, conductivity[i - 1, j, k]) * (h[i - 1, j, k] - here)
        + harmonic_mean(own, conductivity[i + 1, j, k]) * (h[i + 1, j, k] - here)
        + harmonic_mean(own, conductivity[i, j - 1, k]) * (h[i, j - 1, k] - here)
        + harmonic_mean(own, conductivity[i, j + 1, k]) * (h[i, j + 1, k] - here)
        + harmonic_mean(own, conductivity[i, j, k - 1]) * (h[i, j, k - 1] - here)
        + harmonic_mean(own, conductivity[i, j, k + 1]) * (h[i, j, k + 1] - here)
    )
    h_new[i, j, k] = here + dt * flow


@helper
def upwind_squared(before, centre, after, sign):
    backward, forward = centre - before, after - centre
    if sign > 0:
        return max(max(backward, 0.0) ** 2, min(forward, 0.0) ** 2)
    return max(min(backward, 0.0) ** 2, max(forward, 0.0) ** 2)


@job(lambda: (LEVEL_SET, [zeros(*LEVEL_SET), rand(*LEVEL_SET) * 4 - 2, 0.3], 1e-5))
def redistance(x, y, z, phi_new, phi, dtau):
    """Moves a level set towards a signed distance, by Godunov's scheme."""
    nx, ny, nz = phi.shape
    centre = phi[x, y, z]
    sign = centre / math.sqrt(centre * centre + 1.0)
    gx = upwind_squared(phi[max(x - 1, 0), y, z], centre, phi[min(x + 1, nx - 1), y, z], sign)
    gy = upwind_squared(phi[x, max(y - 1, 0), z], centre, phi[x, min(y + 1, ny - 1), z], sign)
    gz = upwind_squared(phi[x, y, max(z - 1, 0)], centre, phi[x, y, min(z + 1, nz - 1)], sign)
    phi_new[x, y, z] = centre - dtau * sign * (math.sqrt(gx + gy + gz) - 1.0)

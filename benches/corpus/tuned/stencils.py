"""Stencils in 3-D at odd sizes, and wide ones in 2-D."""

import math

from words import f32, f64, helper, i32, job, rand, u8, zeros

# The second derivative, to eighth order.
WEIGHTS = (-205 / 72, 8 / 5, -1 / 5, 8 / 315, -1 / 560)
GRID = (101, 123, 131)
FIELD = (75, 89, 95)
SCAN = (33, 71, 85)


@helper
def clamp(at, length):
    return min(max(at, 0), length - 1)


@job(lambda: (GRID, [zeros(*GRID), rand(*GRID), rand(*GRID, seed=2), rand(*GRID, seed=3), f32(0.1)], 1e-5))
def acoustic_wave(i, j, k, out, u, previous, speed, dt):
    nx, ny, nz = u.shape
    if i < 4 or j < 4 or k < 4 or i >= nx - 4 or j >= ny - 4 or k >= nz - 4:
        return
    laplacian = 3 * WEIGHTS[0] * u[i, j, k]
    for r in range(1, 5):
        laplacian += WEIGHTS[r] * (
            u[i - r, j, k] + u[i + r, j, k] + u[i, j - r, k] + u[i, j + r, k] + u[i, j, k - r] + u[i, j, k + r]
        )
    out[i, j, k] = 2 * u[i, j, k] - previous[i, j, k] + (speed[i, j, k] * dt) ** 2 * laplacian


@job(lambda: ((97, 97, 97), [zeros(97, 97, 97, dtype=f64), rand(97, 97, 97, dtype=f64) - 0.5, 0.05], 1e-12))
def periodic_allen_cahn(i, j, k, out, u, dt):
    nx, ny, nz = u.shape
    here = u[i, j, k]
    around = u[(i + 1) % nx, j, k] + u[(i - 1) % nx, j, k]
    around += u[i, (j + 1) % ny, k] + u[i, (j - 1) % ny, k]
    around += u[i, j, (k + 1) % nz] + u[i, j, (k - 1) % nz]
    out[i, j, k] = here + dt * (around - 6.0 * here + here - here**3)


@job(lambda: ((99, 109, 119), [zeros(101, 111, 121, dtype=u8), u8(rand(101, 111, 121) < 0.2)], 0))
def life_3d(i, j, k, out, cells):
    """A cell is born with five neighbours, and survives with four or five."""
    here = cells[i + 1, j + 1, k + 1]
    alive = -i32(here)
    for a in range(3):
        for b in range(3):
            for c in range(3):
                alive += cells[i + a, j + b, k + c]
    out[i + 1, j + 1, k + 1] = 1 if alive == 5 or (here == 1 and alive == 4) else 0


@job(lambda: ((487, 651), [zeros(487, 651), rand(487, 651), rand(9, 9)], 1e-5))
def convolve_clamped(i, j, out, image, weights):
    height, width = image.shape
    radius = weights.shape[0] // 2
    total = f32(0)
    for di in range(-radius, radius + 1):
        for dj in range(-radius, radius + 1):
            total += weights[di + radius, dj + radius] * image[clamp(i + di, height), clamp(j + dj, width)]
    out[i, j] = total


@job(lambda: (FIELD, [zeros(*FIELD, dtype=f64), *rand(3, *FIELD, dtype=f64), 0.01], 1e-12))
def vorticity(x, y, z, magnitude, u, v, w, dx):
    nx, ny, nz = u.shape
    if 0 < x < nx - 1 and 0 < y < ny - 1 and 0 < z < nz - 1:
        dw_dy = (w[x, y + 1, z] - w[x, y - 1, z]) / (2.0 * dx)
        dv_dz = (v[x, y, z + 1] - v[x, y, z - 1]) / (2.0 * dx)
        du_dz = (u[x, y, z + 1] - u[x, y, z - 1]) / (2.0 * dx)
        dw_dx = (w[x + 1, y, z] - w[x - 1, y, z]) / (2.0 * dx)
        dv_dx = (v[x + 1, y, z] - v[x - 1, y, z]) / (2.0 * dx)
        du_dy = (u[x, y + 1, z] - u[x, y - 1, z]) / (2.0 * dx)
        magnitude[x, y, z] = math.sqrt((dw_dy - dv_dz) ** 2 + (du_dz - dw_dx) ** 2 + (dv_dx - du_dy) ** 2)
    else:
        magnitude[x, y, z] = 0.0


@helper
def flux(difference, kappa):
    return difference * math.exp(-((difference / kappa) ** 2))


@job(lambda: (SCAN, [zeros(*SCAN), rand(*SCAN), 0.4, 0.12], 1e-5))
def perona_malik(z, y, x, smoothed, scan, kappa, rate):
    """A step of diffusion that keeps edges. Nothing flows through the faces."""
    depth, height, width = scan.shape
    centre = scan[z, y, x]
    inflow = 0.0
    if z > 0:
        inflow += flux(scan[z - 1, y, x] - centre, kappa)
    if z + 1 < depth:
        inflow += flux(scan[z + 1, y, x] - centre, kappa)
    if y > 0:
        inflow += flux(scan[z, y - 1, x] - centre, kappa)
    if y + 1 < height:
        inflow += flux(scan[z, y + 1, x] - centre, kappa)
    if x > 0:
        inflow += flux(scan[z, y, x - 1] - centre, kappa)
    if x + 1 < width:
        inflow += flux(scan[z, y, x + 1] - centre, kappa)
    smoothed[z, y, x] = centre + rate * inflow

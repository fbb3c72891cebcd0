"""Stencils in 3-D at odd sizes."""

import math

from words import f64, helper, job, rand, zeros

FIELD = (75, 89, 95)
SCAN = (33, 71, 85)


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

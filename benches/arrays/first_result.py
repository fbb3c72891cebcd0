"""Times the first result of a 50-line function of array code, with an empty cache, on small and on large arrays."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from typing import Any

import numpy as np
import pykern as pk
from numpy.typing import NDArray

Field = NDArray[np.float64]
SIDES = (40, 500)
ROUNDS = 5


def shallow_water(h: Any, u: Any, v: Any, dye: Any, steps: Any) -> Any:
    """A dyed sheet of water in a closed, rotating basin, on a staggered grid."""
    gravity, depth, spin, drag = 9.81, 10.0, 1e-3, 1e-4
    rows, columns = h.shape
    dx = 100.0 / columns
    dt = 0.2 * dx / np.sqrt(gravity * depth)
    wind = 1e-4 * np.cos(np.linspace(0, np.pi, rows))[:, None]
    energy = np.zeros(steps)
    for step in range(steps):
        # The slope of the surface, the rotation, the wind and the bed push the water.
        slope_x = (h[:, 1:] - h[:, :-1]) / dx
        slope_y = (h[1:] - h[:-1]) / dx
        v_at_u = 0.25 * (v[1:, 1:] + v[1:, :-1] + v[:-1, 1:] + v[:-1, :-1])
        u[:, 1:-1] += dt * (spin * v_at_u - gravity * slope_x + wind - drag * u[:, 1:-1])
        u_at_v = 0.25 * (u[1:, 1:] + u[1:, :-1] + u[:-1, 1:] + u[:-1, :-1])
        v[1:-1] -= dt * (spin * u_at_v + gravity * slope_y + drag * v[1:-1])

        # Nothing passes the walls.
        u[:, 0] = 0
        u[:, -1] = 0
        v[0] = 0
        v[-1] = 0

        # Each face carries the water and the dye of the cell upstream.
        flow_x = u[:, 1:-1] * (depth + np.where(u[:, 1:-1] > 0, h[:, :-1], h[:, 1:]))
        flow_y = v[1:-1] * (depth + np.where(v[1:-1] > 0, h[:-1], h[1:]))
        dye_x = flow_x * np.where(flow_x > 0, dye[:, :-1], dye[:, 1:])
        dye_y = flow_y * np.where(flow_y > 0, dye[:-1], dye[1:])
        mass = dye * (depth + h)
        h[:, :-1] -= dt / dx * flow_x
        h[:, 1:] += dt / dx * flow_x
        h[:-1] -= dt / dx * flow_y
        h[1:] += dt / dx * flow_y
        mass[:, :-1] -= dt / dx * dye_x
        mass[:, 1:] += dt / dx * dye_x
        mass[:-1] -= dt / dx * dye_y
        mass[1:] += dt / dx * dye_y
        dye[:] = np.clip(mass / (depth + h), 0, 1)

        speed_x = 0.5 * (u[:, 1:] + u[:, :-1])
        speed_y = 0.5 * (v[1:] + v[:-1])
        kinetic = 0.5 * (depth + h) * (speed_x**2 + speed_y**2)
        energy[step] = (kinetic + 0.5 * gravity * h * h).sum()

    curl = (v[1:-1, 1:] - v[1:-1, :-1]) / dx - (u[1:, 1:-1] - u[:-1, 1:-1]) / dx
    strongest = np.abs(curl).max()
    loss = 1 - energy / energy[0]
    return loss, curl / strongest


def start(side: int) -> tuple[Field, Field, Field, Field, int]:
    random = np.random.default_rng(0)
    h, dye = random.uniform(-0.1, 0.1, (side, side)), random.uniform(size=(side, side))
    return h, np.zeros((side, side + 1)), np.zeros((side + 1, side)), dye, 5


def first_result(side: int) -> float:
    args, began = start(side), time.perf_counter()
    results = pk.function(shallow_water)(*args)
    seconds = time.perf_counter() - began
    assert all(np.allclose(ours, theirs) for ours, theirs in zip(results, shallow_water(*start(side)), strict=True))
    return seconds


def in_a_new_process(side: int) -> float:
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"PYKERN_CACHE_DIR": cache}
        return float(subprocess.check_output([sys.executable, __file__, str(side)], env=environment))


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(first_result(int(sys.argv[1])))
    else:
        for side in SIDES:
            print(f"{side} by {side}: {statistics.median(in_a_new_process(side) for _ in range(ROUNDS)):.2f} s")

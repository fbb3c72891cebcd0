"""The examples' first states, for the versions whose length is not compared."""

import flow
import numpy as np


def flat_cloth(size: int) -> np.ndarray:
    x, z = np.indices((size, size), np.float32) - 0.48 * size
    return np.dstack([0.8 * x + 0.6 * z, np.full_like(x, size / 5), 0.8 * z - 0.6 * x])


def cylinder(height: int, width: int) -> np.ndarray:
    y, x = np.indices((height, width))
    return np.hypot(y - 0.48 * height, x - height / 2) < height / 12


def steady_wind(height: int, width: int) -> np.ndarray:
    return np.tile(flow.equilibrium(1, flow.WIND)[:, None, None], (height + 2, width + 2))

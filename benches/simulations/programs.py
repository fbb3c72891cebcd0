"""The jobs, and how a contender's process runs one for `peers/worker.py`.

Every version of an example has its `simulate`, which gives the state after each step.
"""

import importlib
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from contender import Prepared


@dataclass(frozen=True)
class Job:
    # The arguments of `simulate`, when each side is divided by this number.
    arguments: Callable[[int], tuple[Any, ...]]
    # In one timed run
    steps: int
    # What is compared, from the first state and the last, and the relative error that it may have
    measure: Callable[[np.ndarray, np.ndarray], np.ndarray] = lambda first, last: last - first
    tolerance: float = 0.01


def stirred_snowballs(shrink: int) -> tuple[int, np.ndarray, np.ndarray]:
    """Snow that has not yet been struck would make every decomposition trivial."""
    import snow

    size = 64 // shrink
    positions, velocities = snow.snowballs(size, 2**16 // shrink**3)
    return size, positions, velocities + 0.02 * np.sin(0.5 * positions[:, [1, 2, 0]] + 0.3 * positions)


def patches(_: np.ndarray, image: np.ndarray) -> np.ndarray:
    """The means of 6 x 12 patches, since the peers have other random numbers."""
    return image.reshape(6, len(image) // 6, 12, -1, 3).mean(axis=(1, 3))


def dent(_: np.ndarray, cloth: np.ndarray) -> np.ndarray:
    """Heights above a corner, since a free fall would hide what the springs do."""
    return cloth[..., 1] - cloth[0, 0, 1]


def planes(first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """The change in each of the nine directions, which Taichi's version has on the last axis."""
    return np.moveaxis(last - first, last.shape.index(9), 0)


JOBS = {
    "snow": Job(stirred_snowballs, steps=8),
    "path_tracer": Job(lambda shrink: (288 // shrink, 576 // shrink), steps=4, measure=patches, tolerance=0.05),
    "cloth": Job(lambda shrink: (256 // shrink,), steps=100, measure=dent),
    "flow": Job(lambda shrink: (200 // shrink, 720 // shrink), steps=100, measure=planes),
}


def on_host(state: Any) -> np.ndarray:
    for name in ("numpy", "to_numpy"):
        if hasattr(state, name):
            return np.array(getattr(state, name)(), float)
    return np.array(state, float)


def prepare(name: str, package: str, shrink: int, fp: str | None = None) -> Prepared:
    job, module = JOBS[name], importlib.import_module(f"{package}.{name}".lstrip("."))
    if fp:
        for key, value in vars(module).items():
            if isinstance(value, module.pk.Kernel):
                setattr(module, key, module.pk.kernel(value, fp=fp))
    states = module.simulate(*job.arguments(shrink))
    state = next(states)
    first = on_host(state)

    def run() -> None:
        nonlocal state
        for _ in range(job.steps):
            state = next(states)
        if taichi := sys.modules.get("taichi"):
            taichi.sync()

    return Prepared(run, lambda: [job.measure(first, on_host(state))])

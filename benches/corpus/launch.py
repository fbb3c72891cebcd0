"""Wraps a job's body in a system's launch. It runs in that system's process, for `peers/worker.py`."""

import importlib
import importlib.util
import tempfile
from typing import Any

import numpy as np

from contender import Prepared
from words import JOBS, NUMBA, NUMBA_OPTIONS, Function, Job

IDS = "ijk"


def load(job: Job, lines: list[str], folder: str) -> Function:
    """The function `run` of these lines. pykern reads a kernel's source, so they go through a file."""
    with tempfile.NamedTemporaryFile("w", suffix=".py", dir=folder, delete=False) as file:
        print(f"from {job.body.__module__} import {job.name} as body", *lines, sep="\n", file=file)
    spec = importlib.util.spec_from_file_location(f"run_{job.name}", file.name)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.run


def names(arguments: list[Any]) -> str:
    return ", ".join(f"a{n}" for n in range(len(arguments)))


def by_numba(job: Job, folder: str) -> Prepared:
    size, arguments, _ = job.make()
    ids = IDS[: len(size)]
    lines = [
        "import numba",
        f"@numba.njit(parallel={not job.atomics}, **{NUMBA_OPTIONS})",
        f"def run(size, {names(arguments)}):",
        "    for first in numba.prange(size[0]):",
        # The counter of a prange is unsigned, which would make a float of its sum with a signed integer.
        "        i = numba.int64(first)",
        *(f"{'    ' * (axis + 1)}for {ids[axis]} in range(size[{axis}]):" for axis in range(1, len(ids))),
        f"{'    ' * (len(ids) + 1)}body({', '.join(ids)}, {names(arguments)})",
    ]
    function = load(job, lines, folder)
    return Prepared(lambda: function(size, *arguments), lambda: arguments[:1])


def by_pykern(job: Job, folder: str, backend: str = "c", **settings: str) -> Prepared:
    import pykern as pk

    size, arguments, _ = job.make()
    ids = IDS[: len(size)]
    lines = [
        "import pykern as pk",
        f"@pk.kernel({', '.join(f'{name}={value!r}' for name, value in settings.items())})",
        f"def run({names(arguments)}):",
        *(f"    {name} = pk.global_id({axis})" for axis, name in enumerate(ids)),
        f"    body({', '.join(ids)}, {names(arguments)})",
    ]
    kernel = load(job, lines, folder)
    pk.set_backend(backend)
    if backend == "c":
        return Prepared(lambda: kernel(*arguments, global_size=size), lambda: arguments[:1])
    on_device = [pk.asarray(value) if isinstance(value, np.ndarray) else value for value in arguments]

    def run() -> None:
        kernel(*on_device, global_size=size)
        pk.synchronize()

    return Prepared(run, lambda: [on_device[0].numpy()])


def prepare(key: str, folder: str, **options: str) -> Prepared:
    importlib.import_module(key.rpartition(".")[0])
    return by_numba(JOBS[key], folder) if NUMBA else by_pykern(JOBS[key], folder, **options)

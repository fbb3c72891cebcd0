"""Runs one program in one system, and prints its times, its peak memory and a summary of its answer as JSON."""

import ctypes
import importlib
import inspect
import json
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import array_programs
import numpy as np

BUILT = Path(sys.prefix) / "pythran"
random = np.random.default_rng(0)
uniform, normal = random.uniform, random.standard_normal

# The arguments of each program, whose arrays grow by `k`.
INPUTS: dict[str, Callable[[int], tuple[Any, ...]]] = {
    "relax": lambda k: (uniform(size=(1000 * k, 1000)), 10),
    "reaction": lambda k: (uniform(size=(500 * k, 1000)), uniform(0, 0.3, (500 * k, 1000)), 10),
    "life": lambda k: (random.integers(0, 2, (2000 * k, 2000), np.uint8), 10),
    "options": lambda k: tuple(uniform(low, high, 1_000_000 * k) for low, high in [(5, 30), (1, 100), (0.25, 10)]),
    "haversine": lambda k: (uniform(-1, 1, 1_000_000 * k), uniform(-3, 3, 1_000_000 * k)),
    "standardise": lambda k: (normal((40_000 * k, 100)),),
    "log_softmax": lambda k: (normal((4000 * k, 1000), np.float32),),
    "nearest": lambda k: (normal((20_000 * k, 8)), normal((32, 8))),
    "logistic": lambda k: (normal((50_000 * k, 40)), random.integers(0, 2, 50_000 * k).astype(float), 10),
    "conjugate_gradients": lambda k: (normal(500_000 * k), 20),
    "two_layers": lambda k: tuple(normal(shape, np.float32) / 20 for shape in [(4096 * k, 512), (512, 512), (512, 64)]),
    "outliers": lambda k: (normal(4_000_000 * k),),
    "bilinear": lambda k: (uniform(size=(512, 512)), uniform(0, 511, 1_000_000 * k), uniform(0, 511, 1_000_000 * k)),
    "deciles": lambda k: (normal(2_000_000 * k),),
    "tridiagonal": lambda k: (uniform(3, 4, (20_000 * k, 32)), normal((20_000 * k, 32))),
}


def helpers_of(function: Callable[..., Any]) -> list[Callable[..., Any]]:
    return [found for name in function.__code__.co_names if inspect.isfunction(found := vars(array_programs).get(name))]


def by_numba(function: Callable[..., Any], parallel: bool) -> Callable[..., Any]:
    import numba

    for helper in helpers_of(function):
        setattr(array_programs, helper.__name__, numba.njit(helper, parallel=parallel))
    return numba.njit(function, parallel=parallel)


def by_pythran(function: Callable[..., Any], args: tuple[Any, ...]) -> Callable[..., Any]:
    """Its module is kept, since it takes the C++ compiler half a minute."""
    name, spell = function.__name__, lambda arg: f"{arg.dtype}{'[]' * arg.ndim}" if np.ndim(arg) else "int"
    sources = [inspect.getsource(part) for part in [*helpers_of(function), function]]
    text = f"import numpy as np\n#pythran export {name}({', '.join(map(spell, args))})\n" + "\n".join(sources)
    path = BUILT / f"{name}_by_pythran.py"
    if not path.exists() or path.read_text() != text:
        BUILT.mkdir(exist_ok=True)
        path.write_text(text)
        command = [sys.executable, "-m", "pythran.run", "-O3", "-march=native", "-fopenmp", "-DUSE_XSIMD"]
        command += ["--config", "compiler.blas=scipy-openblas"]
        subprocess.run([*command, path, "-o", path.with_suffix(".so")], stdout=sys.stderr, check=False)
    if not path.with_suffix(".so").exists():
        raise RuntimeError("Pythran does not compile it")
    sys.path.insert(0, str(BUILT))
    return getattr(importlib.import_module(path.stem), name)


def compiled(system: str, function: Callable[..., Any], args: tuple[Any, ...]) -> Callable[..., Any]:
    if system == "pykern":
        import pykern

        return pykern.function(function)
    if system.startswith("numba"):
        return by_numba(function, system == "numba-parallel")
    return by_pythran(function, args) if system == "pythran" else function


def kibibytes(field: str) -> int:
    return next(int(line.split()[1]) for line in Path("/proc/self/status").read_text().splitlines() if field in line)


def main(system: str, job: str, scale: str, rounds: str) -> None:
    args = INPUTS[job](int(scale))
    function = compiled(system, getattr(array_programs, job), args)

    def call(is_weighed: bool = False) -> tuple[float, int, Any]:
        own = [arg.copy() if np.ndim(arg) else arg for arg in args]
        if is_weighed:
            # What the allocator has kept from earlier calls would be free to this one.
            ctypes.CDLL(None).malloc_trim(0)
            Path("/proc/self/clear_refs").write_text("5")
        before, start = kibibytes("VmRSS"), time.perf_counter()
        answer = function(*own)
        return time.perf_counter() - start, kibibytes("VmHWM") - before, answer

    first, _, answer = call()
    summary = [float(np.mean(part, dtype=float)) for part in (np.abs(answer), np.abs(answer[::3]), np.abs(answer[-1]))]
    del answer
    seconds = min((call()[0] for _ in range(int(rounds))), default=first)
    print(json.dumps({"first": first, "seconds": seconds, "mebibytes": call(True)[1] / 1024, "summary": summary}))


if __name__ == "__main__":
    main(*sys.argv[1:])

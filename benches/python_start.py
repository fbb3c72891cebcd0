"""Times starting from Python: the import, the first result of a small kernel, and each launch after it.

Each round is a new process. Run it on an optimised build: `scripts/build-python --release`, or `pip install .`.
"""

import importlib.util
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

ROUNDS = 15
SCRIPT = """
import json, sys, time, timeit
import numpy as np

x, y, z = (np.ones(16, np.float32) for _ in range(3))
start = time.perf_counter()
import pykern as pk
imported = time.perf_counter()

@pk.kernel
def add(z: pk.Array[pk.f32], x: pk.Array[pk.f32], y: pk.Array[pk.f32]):
    i = pk.global_id(0)
    z[i] = x[i] + y[i]

add(z, x, y)
first = time.perf_counter()
assert (z == 2).all()

def each(statement):
    return min(timeit.repeat(statement, globals=globals(), number=5000, repeat=5)) / 5000

times = {"import": imported - start, "first": first - imported, "launch": each("add(z, x, y)")}
times |= {"sized": each("add(z, x, y, global_size=16)"), "numpy": each("np.add(x, y, z)")}
x, y, z = map(pk.asarray, (x, y, z))
times["device"] = each("add(z, x, y)")
if "torch" in sys.argv:
    import torch

    x, y, z = (torch.ones(16) for _ in range(3))
    times |= {"tensors": each("add(z, x, y)"), "torch": each("torch.add(x, y, out=z)")}
print(json.dumps(times))
"""


def run(script: Path, cache: Path, *words: str) -> dict[str, float]:
    environment = os.environ | {"PYKERN_CACHE_DIR": str(cache), "PYKERN_BACKEND": "c"}
    return json.loads(subprocess.check_output([sys.executable, script, *words], env=environment))


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        script = Path(name, "start.py")
        script.write_text(SCRIPT)
        rounds = [[run(script, Path(name, f"cache{turn}")) for _ in ("empty", "warm")] for turn in range(ROUNDS)]
        has_torch = importlib.util.find_spec("torch")
        with_torch = [run(script, Path(name, "cache0"), "torch") for _ in range(ROUNDS if has_torch else 0)]
    empty, warm = zip(*rounds, strict=True)
    for label, runs, key, unit, scale in [
        ("import pykern, after NumPy", warm, "import", "ms", 1e3),
        ("first result, empty cache", empty, "first", "ms", 1e3),
        ("first result, warm cache", warm, "first", "ms", 1e3),
        ("launch on three NumPy arrays", warm, "launch", "ns", 1e9),
        ("  with global_size", warm, "sized", "ns", 1e9),
        ("launch on three device arrays", warm, "device", "ns", 1e9),
        ("np.add, for scale", warm, "numpy", "ns", 1e9),
        ("launch on three CPU tensors", with_torch, "tensors", "ns", 1e9),
        ("torch.add, for scale", with_torch, "torch", "ns", 1e9),
    ]:
        if not runs:
            print(f"{label:30} needs PyTorch")
            continue
        times = [each[key] * scale for each in runs]
        print(f"{label:30} {statistics.median(times):7.1f} {unit}  ({min(times):.1f} to {max(times):.1f})")


if __name__ == "__main__":
    main()

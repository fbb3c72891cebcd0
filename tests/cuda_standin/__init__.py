"""A stand-in for NVIDIA's driver, which executes PTX on the CPU. It is not a GPU, and says nothing about speed.

The real NVRTC compiles each kernel with the caller's options. ptxas's figures decide the kernel's limits, and `ptx/`
executes the PTX. The stand-in refuses what the driver's documents forbid, and says why on standard error:

- a call with no current context, a handle from another context, or any call in a forked child;
- a grid, a block or shared memory past the limits of the device, of `__launch_bounds__` or of the registers;
- memory or a module freed while queued work still needs it: nothing runs until it is waited for;
- an event or a wait on a stream that is being captured, or on its whole context;
- a kernel that uses a host address, another device's memory, a misaligned address, or a byte outside an
  allocation, a shared array or a private one;
- a barrier that only some threads of a block reach, or a warp's instruction that only some lanes of its mask reach;
- an integer division with no defined result;
- an instruction, a modifier or a directive that it does not know, when the module is loaded.

Blocks, warps and lanes take turns in a seeded random order, and a turn can end between a load and a store.
A graph's nodes run in the order that is furthest from the one they were added in, so a missing dependency shows.
A stream runs only as far as something waits for it, so a missing event shows. `standin_host_waits()` counts the waits.
The host cannot read device addresses. New memory and shared memory hold rubbish. These variables change the machine:

| Variable | Default | Meaning |
|---|---|---|
| `CUDA_STANDIN_DEVICES` | 2 | How many devices there are |
| `CUDA_STANDIN_VERSION` | 13000 | The driver's CUDA version; 12080 makes pykern use NVRTC 12 |
| `CUDA_STANDIN_ARCH` | 90 | The compute capability |
| `CUDA_STANDIN_MEMORY` | 4 GiB | The bytes of each device's memory |
| `CUDA_STANDIN_SEED` | 0 | The seed of the order of threads |
| `CUDA_STANDIN_INIT_ERROR` | 0 | What `cuInit` returns |
| `CUDA_STANDIN_TRACE` | | A file that gets a line for each call to the driver, and for each compilation |
| `CUDA_STANDIN_TRAFFIC` | | A file that gets each launch's global bytes, and each shared access's bank conflicts |

`PYTHONPATH=tests python -m cuda_standin COMMAND...` runs a command on the stand-in.
"""

import fcntl
import functools
import hashlib
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nvrtc

_SOURCES = Path(__file__).resolve().parent
_COMPILE = ["g++", "-std=c++17", "-O1", "-Wall", "-Wextra", "-Werror", "-fPIC", "-fvisibility=hidden"]
# Each op of the executor jumps to the next, and computes just what it says, in the current rounding mode.
_COMPILE += ["-foptimize-sibling-calls", "-ffp-contract=off", "-frounding-math", "-fno-math-errno"]


@functools.cache
def home() -> Path:
    """A folder laid out like a CUDA toolkit, built on first use."""
    real = {major: nvrtc.library_path(major).resolve() for major in nvrtc.MAJORS}
    sources = sorted(path for path in _SOURCES.rglob("*") if path.suffix in (".py", ".cpp", ".h"))
    digest = hashlib.sha256(repr(real).encode() + b"".join(path.read_bytes() for path in sources))
    target = Path(os.environ.get("CARGO_TARGET_DIR") or _SOURCES.parent.parent / "target").resolve()
    folder = target / "cuda-standin" / digest.hexdigest()[:16]
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "built").exists():
            _build(folder, real)
            (folder / "built").touch()
    return folder


def _build(folder: Path, real: dict[int, Path]) -> None:
    def link(path: Path, to: Path) -> None:
        path.parent.mkdir(exist_ok=True)
        path.unlink(missing_ok=True)
        path.symlink_to(to)

    def compile(*words: str | Path) -> None:
        if subprocess.run([*_COMPILE, *words], cwd=_SOURCES).returncode:
            raise RuntimeError("g++ could not build the CUDA stand-in")

    libraries, shared = folder / "lib64", ["-shared", "-ldl", "-pthread"]
    libraries.mkdir(exist_ok=True)
    sources = [Path("driver.cpp"), Path("module.cpp"), *_SOURCES.glob("ptx/*.cpp")]
    objects = [folder / f"{source.stem}.o" for source in sources]
    commands = [["-c", source, "-o", output] for source, output in zip(sources, objects, strict=True)]
    for major, path in real.items():
        link(folder / f"nvrtc{major}", path.parent)
        commands.append([f"-DMAJOR={major}", "nvrtc_shim.cpp", "-o", libraries / f"libnvrtc.so.{major}", *shared])
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda words: compile(*words), commands))
    compile(*objects, "-o", libraries / "libcuda.so.1", "-Wl,-soname,libcuda.so.1", *shared)
    link(libraries / "libcuda.so", Path("libcuda.so.1"))


def environment() -> dict[str, str]:
    """The variables to add so that a program finds the stand-in."""
    search = [str(home() / "lib64"), os.environ.get("LD_LIBRARY_PATH", "")]
    return {"CUDA_HOME": str(home()), "LD_LIBRARY_PATH": os.pathsep.join(filter(None, search))}

"""The ways of running a kernel, and which of them a test uses.

By default a test runs on `c`, `opencl` and `cuda` (the stand-in), and on one variant of `c`.
`PYKERN_TEST_CONFIGURATIONS=c-clang,cuda-gpu` runs every test on just those, and `all` on all that need no GPU.
Those in `STANDALONE` build what `pykern compile` makes into a C program. Only tests that name them get them.
"""

import functools
import os
import subprocess
import zlib
from collections.abc import Callable
from dataclasses import dataclass

PLAIN, LIBRARY = "c-plain", "c-library"
STANDALONE = [PLAIN, "c-header", "opencl-header", "cuda-header", LIBRARY]


@dataclass(frozen=True)
class Configuration:
    backend: str
    variables: Callable[[], dict] = dict
    wrapper: tuple = ()
    # Its driver is slow to start, so commands share a process: see resident.py.
    is_resident: bool = False


@functools.cache
def _stand_in():
    # Imported late: a machine with a real driver need not have it.
    import cuda_standin

    return cuda_standin.environment()


@functools.cache
def _sanitizers():
    runtime = subprocess.run(["gcc", "-print-file-name=libasan.so"], capture_output=True, text=True, check=True)
    return {
        "CC": "gcc -fsanitize=undefined,float-cast-overflow,address -fno-sanitize-recover=all",
        "LD_PRELOAD": runtime.stdout.strip(),
        "ASAN_OPTIONS": "detect_leaks=0",
    }


def _c(**variables):
    return Configuration("c", lambda: {"CC": os.environ.get("CC", "gcc")} | variables)


CONFIGURATIONS = {
    "c": _c(),
    "c-scalar": _c(PYKERN_C_FORM="scalar"),
    "c-vector": _c(PYKERN_C_FORM="vector"),
    "c-avx2": _c(PYKERN_C_FORM="vector", PYKERN_C_ISA="avx2"),
    "c-portable": _c(PYKERN_C_FORM="vector", PYKERN_C_ISA="portable"),
    "c-clang": _c(CC="clang"),
    "c-clang-vector": _c(CC="clang", PYKERN_C_FORM="vector"),
    "c-sanitized": Configuration("c", _sanitizers),
    PLAIN: Configuration("c"),
    LIBRARY: Configuration("c"),
    "c-header": Configuration("c"),
    "opencl-header": Configuration("opencl"),
    "cuda-header": Configuration("cuda", _stand_in),
    "opencl": Configuration("opencl", is_resident=True),
    "oclgrind": Configuration("opencl", wrapper=("oclgrind", "--data-races")),
    "opencl-as-gpu": Configuration("opencl", lambda: {"PYKERN_OPENCL_AS": "gpu"}, is_resident=True),
    "oclgrind-as-gpu": Configuration("opencl", lambda: {"PYKERN_OPENCL_AS": "gpu"}, ("oclgrind", "--data-races")),
    "cuda": Configuration("cuda", _stand_in),
    "cuda-gpu": Configuration("cuda"),
}
BACK_ENDS = ["c", "opencl", "cuda"]
C_VARIANTS = ["c-scalar", "c-vector", "c-avx2", "c-portable", "c-clang"]


def parse(text):
    names = [*BACK_ENDS, *C_VARIANTS, *STANDALONE] if text == "all" else text.split(",")
    if unknown := set(names) - set(CONFIGURATIONS):
        raise ValueError(f"no configuration is called {', '.join(unknown)}; there are {', '.join(CONFIGURATIONS)}")
    return names


def requested():
    text = os.environ.get("PYKERN_TEST_CONFIGURATIONS")
    return parse(text) if text else None


def chosen(default):
    """`default`, or else the requested configurations that use one of its back ends."""
    if not requested():
        return list(default)
    backends = {CONFIGURATIONS[name].backend for name in default}
    names = [name for name in requested() if CONFIGURATIONS[name].backend in backends]
    return [name for name in names if name not in STANDALONE or PLAIN in default]


def spread(label):
    """Every back end, and a variant of `c` that depends only on the label."""
    return chosen([*BACK_ENDS, C_VARIANTS[zlib.crc32(label.encode()) % len(C_VARIANTS)]])


def one(label):
    """One configuration, which depends only on the label."""
    names = BACK_ENDS + C_VARIANTS
    return chosen(names) if requested() else [names[zlib.crc32(label.encode()) % len(names)]]


def plain(by_default=True):
    """`c-plain`, nothing, or those of its kind that were requested, for a kernel that does not fault, print or race."""
    return [name for name in requested() or [PLAIN] * by_default if name in STANDALONE]
